//! The methods by name.

use super::neighbour_loss::Profile;
use super::{Estimator, divergence, efficient, ksd, likelihood, score_matching};
use crate::base::choice::named_choice;

named_choice! {
    /// An estimator.
    Method, "method" {
        /// Maximum likelihood where that exists and is affordable, and else a Stein estimate. A fit tells which it was.
        Auto = "auto",
        /// Score matching.
        Sm = "sm",
        /// Minimum kernel Stein discrepancy; with a diffusion, DKSD.
        Ksd = "ksd" | "dksd",
        /// Optimally weighted Stein moments, or score matching where they cannot beat it.
        Efficient = "efficient",
        /// Maximum likelihood, with the normalising constant stated, or found by quadrature or by a sum over states.
        Mle = "mle",
        /// Contrastive divergence.
        Cd = "cd",
        /// Minimum probability flow, on a discrete domain.
        Mpf = "mpf",
        /// The pseudolikelihood of spins or counts.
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
            Self::Auto | Self::Mle => &likelihood::Unit,
            Self::Cd => &divergence::Unit,
            Self::Mpf => &Profile::Flow,
            Self::Pseudo => &Profile::Pseudolikelihood,
            Self::Ratio => &Profile::Ratio,
        }
    }

    /// The methods that pass a test, each once.
    pub(crate) fn all(test: impl Fn(&dyn Estimator) -> bool) -> Vec<Self> {
        let mut methods: Vec<Self> = Self::NAMES.iter().flat_map(|name| name.parse()).collect();
        methods.dedup();
        methods.into_iter().filter(|it| *it != Self::Auto && test(it.estimator())).collect()
    }
}
