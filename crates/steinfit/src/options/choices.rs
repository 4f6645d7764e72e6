//! The options that are chosen by name.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::choice::named_choice;
use crate::base::error::{Error, Result};
use crate::base::setting::Setting;
use crate::domain::Domain;

/// Whitening takes the square of this in memory, and the cube in time.
const MAX_RANK: usize = 4096;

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
    pub(crate) fn default_on(domain: &Domain) -> Self {
        if domain.is_discrete() { Self::Mpf } else { Self::Sm }
    }

    pub(crate) fn works_on(self, domain: &Domain) -> bool {
        match self {
            Self::Sm | Self::Ksd | Self::Efficient => !domain.is_discrete(),
            Self::Mpf => domain.is_discrete(),
            Self::Pseudo | Self::Ratio => *domain == Domain::Binary,
            Self::Mle | Self::Cd => true,
        }
    }

    /// Whether it rests on integration by parts, and so has a diffusion.
    pub(crate) fn is_stein(self) -> bool {
        matches!(self, Self::Sm | Self::Ksd | Self::Efficient)
    }
}

named_choice! {
    /// A kernel, as a function of r: the distance over the bandwidth.
    Kernel, "kernel" {
        /// The inverse multiquadric, (1 + r²)^−½.
        Imq = "imq",
        /// exp(−r²/2)
        Gaussian = "gaussian",
        /// (1 + √5·r + 5r²/3)·exp(−√5·r)
        Matern52 = "matern52",
    }
}

named_choice! {
    /// A way to minimise the objective.
    Optimizer, "optimizer" {
        /// A closed form, Newton's method or a search without derivatives, as the model allows.
        Auto = "auto",
        /// Stochastic natural gradient on minibatches.
        NaturalSgd = "natural-sgd",
        /// Plain stochastic gradient on minibatches.
        Sgd = "sgd",
    }
}

/// How a kernel discrepancy is summed over pairs of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Rank {
    /// All pairs for few rows; otherwise as many landmarks as the estimate needs to settle.
    Auto,
    /// All pairs, in quadratic time.
    Exact,
    /// At most this many landmarks, in linear time.
    #[serde(untagged)]
    Landmarks(usize),
}

impl Rank {
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Landmarks(count) if !(1..=MAX_RANK).contains(&count) => Err(invalid!(
                "{} must lie between 1 and the limit of {MAX_RANK}, but is {count}",
                Setting::Rank
            )),
            _ => Ok(()),
        }
    }
}

impl FromStr for Rank {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "exact" => Ok(Self::Exact),
            number => (number.parse().map(Self::Landmarks))
                .map_err(|_| invalid!("a rank is `auto`, `exact` or a whole number, not `{text}`")),
        }
    }
}
