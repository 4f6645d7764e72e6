//! How rows depend on each other. Covariances, bootstraps, folds and the test all work on the independent units that
//! this gives.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Dependence {
    Independent,
    /// Rows with the same code, in their last column, form one unit.
    Clustered,
    /// The rows are in time order, and may depend on those up to so many before. Their last column cuts them into
    /// blocks of one more than that, which stand for clusters in all but the sandwich.
    Serial(usize),
}

impl Dependence {
    pub fn is_clustered(self) -> bool {
        self != Self::Independent
    }

    /// The code of a warning that the independent units are few, and what to call them.
    pub fn units(self) -> (&'static str, &'static str) {
        match self {
            Self::Independent => ("few-rows", "rows"),
            Self::Clustered => ("few-clusters", "clusters"),
            Self::Serial(_) => ("few-clusters", "blocks of rows"),
        }
    }
}
