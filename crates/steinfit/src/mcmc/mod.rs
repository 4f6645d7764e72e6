//! Markov chains: their moves, and one driver for warm-up, thinning and diagnostics.

mod climb;
mod diagnostics;
mod driver;
mod gibbs;
mod nuts;
mod sweep;

use crate::base::{Result, Setting, Warning};
use crate::domain::Domain;
use crate::model::Density;
pub(crate) use climb::{LogIntegrand, Mode, climb};
pub use diagnostics::ChainDiagnostics;
pub(crate) use diagnostics::correlation_time;
pub(crate) use driver::{Run, Schedule};
pub(crate) use nuts::Nuts;
pub(crate) use sweep::{BoundSweep, Sweep};

/// The density that chains are to draw from.
pub(crate) struct Target<'a> {
    pub density: &'a Density,
    pub domain: &'a Domain,
    /// A first guess at each coordinate's centre and scale.
    pub extent: &'a [[f64; 2]],
    pub covariates: &'a [f64],
    /// Their values, for a message.
    pub given: String,
    pub check_mass: MassCheck<'a>,
}

/// Fails if the mass is infinite, as seen from a point at some scales. Chains would run away.
type MassCheck<'a> = &'a dyn Fn(&[f64], &[f64]) -> Result<()>;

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
