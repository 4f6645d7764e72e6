//! A graph's density and score at given rows.

use super::Graph;
use crate::base::Result;
use crate::data::{Block, RowValues, Sink, Table, collect, map_rows, titles, transposed};

impl Graph {
    /// Each row's `log_density` and `score_NAME` for each column. A spin's score is the change in log density
    /// from −1 to +1.
    ///
    /// The log density is up to a constant, unless `normalize` is set.
    pub fn predict(&self, table: &Table, normalize: bool) -> Result<RowValues> {
        collect(|sink| self.predict_blocks(table, normalize, sink))
    }

    pub(crate) fn predict_blocks(&self, table: &Table, normalize: bool, sink: Sink) -> Result<()> {
        let (mut density, columns, origin) =
            (self.density()?, self.columns(), self.0.settings.origin.as_deref());
        if let Some(origin) = origin {
            density = density.about(origin);
        }
        let log_mass = if normalize { self.log_mass(&density)? } else { 0.0 };
        let names = [vec!["log_density".into()], titles("score", columns)].concat();
        let compute = |block: &Block| {
            let at = |mut point: Vec<f64>| {
                point.iter_mut().zip(origin.unwrap_or_default()).for_each(|(x, origin)| *x -= origin);
                let mut values = density.at(&point);
                values[0] -= log_mass;
                values
            };
            Ok(transposed(&block.points().into_iter().map(at).collect::<Vec<_>>()).concat())
        };
        map_rows(table, &self.0.names.for_points(), false, &names, &compute, sink)
    }
}
