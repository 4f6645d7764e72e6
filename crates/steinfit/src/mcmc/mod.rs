//! Markov chains: their moves, and one driver for warm-up, thinning and diagnostics.

mod climb;
mod diagnostics;
mod driver;
mod sweep;

use crate::base::{Result, Setting, Warning};
pub(crate) use climb::{LogIntegrand, Mode, climb};
pub use diagnostics::ChainDiagnostics;
pub(crate) use driver::{Run, Schedule};
pub(crate) use sweep::{BoundSweep, Sweep};

/// The most draws times columns, which are all held in memory.
const MAX_VALUES: usize = 100_000_000;

pub(crate) fn check_draw_count(count: usize, columns: usize) -> Result<()> {
    if count == 0 {
        return Err(invalid!("the number of draws must be 1 or more"));
    } else if count.saturating_mul(columns) > MAX_VALUES {
        let remedy = message!("draw in batches, each with its own {}", Setting::Seed);
        return Err(invalid!("draws times columns pass the limit of {MAX_VALUES}; {}", remedy));
    }
    Ok(())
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
