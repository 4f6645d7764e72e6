//! Markov chains: their moves, and one driver for warm-up, thinning and diagnostics.

mod climb;
mod diagnostics;
mod driver;
mod sweep;

use crate::base::{Result, Setting, Warning};
use crate::data::{ColumnNames, Columns};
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
    /// For each column that is a factor of text, the labels that its 0, 1, 2, … stand for. Other columns have none.
    pub levels: Vec<Vec<String>>,
    /// How well the Markov chains mixed; `None` if the draws are independent.
    pub diagnostics: Option<ChainDiagnostics>,
    /// What to know before relying on the draws.
    pub warnings: Vec<Warning>,
}

impl Draws {
    /// From columns of a model's inputs.
    pub(crate) fn of(own: &ColumnNames, mut inputs: Columns, unsigned_angles: bool) -> Self {
        let covariates = inputs.split_off(own.layout().dimension);
        let (mut names, mut columns) = (own.columns.clone(), own.coding.encode(inputs, unsigned_angles));
        let mut levels: Vec<_> =
            names.iter().zip(&mut columns).map(|(name, it)| own.restore_levels(name, it)).collect();
        for (name, values, labels) in own.covariates_as_read(covariates) {
            names.push(name);
            columns.push(values);
            levels.push(labels);
        }
        Self { names, columns, labels: own.coding.labels(), levels, diagnostics: None, warnings: Vec::new() }
    }

    /// For each column, the labels that its values stand for; none if it holds numbers.
    pub fn all_labels(&self) -> Vec<Vec<String>> {
        let of = |column: usize| match self.labels.get(column) {
            Some(Some(pair)) => pair.to_vec(),
            _ => self.levels.get(column).cloned().unwrap_or_default(),
        };
        (0..self.columns.len()).map(of).collect()
    }
}
