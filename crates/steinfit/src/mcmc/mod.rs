//! Draws from a model whose parameters all have values.
//!
//! Where the density can be integrated or summed they are independent, so that separated modes get their true
//! weights. Elsewhere they come from Markov chains.

pub(crate) mod chains;
mod diagnostics;
pub(crate) mod gibbs;
mod sweep;

use crate::base::error::{Result, Warning};
use crate::base::setting::Setting;
pub(crate) use crate::normalize::Law;
pub use diagnostics::ChainDiagnostics;
pub(crate) use diagnostics::correlation_time;
pub(crate) use sweep::{BoundSweep, Sweep};

/// The most draws times columns, which are all held in memory.
const MAX_VALUES: usize = 100_000_000;

pub(crate) fn check_draw_count(count: usize, columns: usize) -> Result<()> {
    if count == 0 {
        Err(invalid!("the number of draws must be 1 or more"))
    } else if count.saturating_mul(columns) > MAX_VALUES {
        Err(invalid!(
            "draws times columns pass the limit of {MAX_VALUES}; draw in batches, each with its own {}",
            Setting::Seed
        ))
    } else {
        Ok(())
    }
}

/// Draws from a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draws {
    /// The names of the modelled columns, and then of any covariates.
    pub names: Vec<String>,
    /// The columns, in the units of the data.
    pub columns: Vec<Vec<f64>>,
    /// For each binary column of text, the labels that its 0 and 1 stand for. Later columns have none.
    pub labels: Vec<Option<[String; 2]>>,
    /// How well the Markov chains mixed; `None` if the draws are independent.
    pub diagnostics: Option<ChainDiagnostics>,
    /// What to know before relying on the draws.
    pub warnings: Vec<Warning>,
}
