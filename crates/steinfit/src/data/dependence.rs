//! How rows depend on each other. Covariances, bootstraps, folds and the test all work on the independent units that
//! this gives.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Dependence {
    Independent,
    /// Rows with the same code, in their last column, form one unit.
    Clustered,
}

impl Dependence {
    pub fn is_clustered(self) -> bool {
        self == Self::Clustered
    }

    /// The code of a warning that the independent units are few, and what to call them.
    pub fn units(self) -> (&'static str, &'static str) {
        match self {
            Self::Independent => ("few-rows", "rows"),
            Self::Clustered => ("few-clusters", "clusters"),
        }
    }
}
