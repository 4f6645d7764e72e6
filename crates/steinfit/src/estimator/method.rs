//! The methods by name, and the choice among them.

use super::neighbour_loss::Profile;
use super::{Estimator, MethodOptions, Problem, divergence, efficient, ksd, likelihood, score_matching};
use crate::base::choice::named_choice;
use crate::domain::Domain;

named_choice! {
    /// An estimator.
    Method, "method" {
        /// Score matching.
        Sm = "sm",
        /// Minimum kernel Stein discrepancy; with a diffusion, DKSD.
        Ksd = "ksd" | "dksd",
        /// Optimally weighted Stein moments, or score matching where they cannot beat it.
        Efficient = "efficient",
        /// Maximum likelihood, with the normalising constant found by quadrature or by a sum over states.
        Mle = "mle",
        /// Contrastive divergence.
        Cd = "cd",
        /// Minimum probability flow, on a discrete domain.
        Mpf = "mpf",
        /// The pseudolikelihood of spins.
        Pseudo = "pseudo",
        /// Ratio matching of spins.
        Ratio = "ratio",
    }
}

impl Method {
    pub(crate) fn estimator(self) -> &'static dyn Estimator {
        match self {
            Self::Sm => &score_matching::Unit,
            Self::Ksd => &ksd::Unit,
            Self::Efficient => &efficient::Unit,
            Self::Mle => &likelihood::Unit,
            Self::Cd => &divergence::Unit,
            Self::Mpf => &Profile::Flow,
            Self::Pseudo => &Profile::Pseudolikelihood,
            Self::Ratio => &Profile::Ratio,
        }
    }

    pub(crate) fn default_on(domain: &Domain) -> Self {
        if domain.is_discrete() { Self::Mpf } else { Self::Sm }
    }

    /// What to use if the default fails. A stated model is there to be tested or sampled, so it is not refused for
    /// lacking a score-matching loss.
    pub(crate) fn fallback(problem: &Problem, options: &MethodOptions) -> Option<Self> {
        (problem.model.free.is_empty() && problem.method == Self::Sm && options.method.is_none())
            .then_some(Self::Ksd)
    }

    /// The methods that pass a test, each once.
    pub(crate) fn all(test: impl Fn(&dyn Estimator) -> bool) -> Vec<Self> {
        let mut methods: Vec<Self> = Self::NAMES.iter().flat_map(|name| name.parse()).collect();
        methods.dedup();
        methods.into_iter().filter(|it| test(it.estimator())).collect()
    }
}
