//! Rows that were left out for their gaps. That is safe only if the gaps fell by chance, which their other cells can refute.

use serde::{Deserialize, Serialize};

use super::{ColumnNames, Missing, Rows};
use crate::base::{Result, Setting};

/// How often gaps that fell by chance may be taken for others.
const LEVEL: f64 = 1e-3;

/// For each modelled column: the count, the sum and the sum of squares of the cells that those rows have.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Dropped(Vec<[f64; 3]>);

impl Dropped {
    pub(super) fn add(&mut self, columns: &[Vec<f64>], keep: &[bool]) {
        let sums = |column: &Vec<f64>| {
            let cells = column.iter().zip(keep).filter(|(it, keep)| !**keep && !it.is_nan());
            cells.fold([0.0; 3], |[count, sum, squares], (it, _)| [count + 1.0, sum + it, squares + it * it])
        };
        self.merge(Self(columns.iter().map(sums).collect()));
    }

    pub(super) fn merge(&mut self, next: Self) {
        self.0.resize(self.0.len().max(next.0.len()), [0.0; 3]);
        self.0.as_flattened_mut().iter_mut().zip(next.0.as_flattened()).for_each(|(all, it)| *all += it);
    }
}

impl Rows {
    /// Fails if a column's mean differs between these rows and those that had to be dropped, for this `reason`.
    pub fn check_dropped(&self, names: &ColumnNames, reason: &str) -> Result<()> {
        let (pilot, columns) = (self.pilot(), names.coordinates());
        let (kept, limit) = (pilot.len() as f64, -xsf::ndtri(LEVEL / 2.0 / columns.len() as f64));
        for (([count, sum, squares], cells), name) in self.dropped.0.iter().zip(&pilot.columns).zip(&columns)
        {
            let (mean, other) = (cells.iter().sum::<f64>() / kept, sum / count);
            // The variance of all the rows together, so that one outlier is no evidence.
            let within =
                cells.iter().map(|it| (it - mean).powi(2)).sum::<f64>() + (squares - sum * other).max(0.0);
            let between = (other - mean).powi(2) / (1.0 / kept + 1.0 / count);
            if between * (kept + count) > limit * limit * (within + between) && within > 0.0 {
                return Err(invalid!(
                    "the rows with missing cells cannot be used, since {reason}. Leaving them out would bias the result, as \
                     they differ from the rest in `{name}`. To leave them out all the same, give {}",
                    Setting::Missing.to(Missing::Drop)
                ));
            }
        }
        Ok(())
    }
}
