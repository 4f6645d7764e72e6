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

