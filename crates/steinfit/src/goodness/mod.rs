//! The kernel Stein test of fit.

mod blocks;
mod disagreement;
mod features;
mod mass;
mod multipliers;
mod of_scores;
mod options;
mod run;

use serde::Serialize;

use crate::base::Warning;
use crate::estimator::Rank;
use crate::kernel::Kernel;
use disagreement::Disagreement;
pub(crate) use features::serve;
pub use of_scores::{Discrepancy, Scored, discrepancy};
pub use options::TestOptions;
pub(crate) use run::{comparable_loss, test};

#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub ksd2: f64,
    pub p_value: f64,
    pub loss: f64,
    pub details: Details,
    pub disagreements: Vec<Disagreement>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Details {
    kernels: Vec<Kernel>,
    bandwidths: Vec<f64>,
    /// Of each bandwidth, for the p-value.
    multiples: Vec<f64>,
    scales: Vec<f64>,
    rank: Rank,
    pub draws: usize,
    seed: u64,
}
