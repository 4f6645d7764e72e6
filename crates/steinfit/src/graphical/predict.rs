//! A graph's density and score at given rows.

use std::f64::consts::TAU;

use super::density::{Density, refit};
use super::{Graph, GraphModel};
use crate::base::linalg::{Factor, dot};
use crate::base::{Result, Setting};
use crate::data::{Block, RowValues, Sink, Table, collect, map_rows, titles, transposed};

impl Graph {
    /// Each row's `log_density` and `score_NAME` for each column. A spin's score is the change in log density
    /// from −1 to +1.
    ///
    /// The log density is up to a constant, unless `normalize` is set, which needs the Gaussian model.
    pub fn predict(&self, table: &Table, normalize: bool) -> Result<RowValues> {
        collect(|sink| self.predict_blocks(table, normalize, sink))
    }

    pub(crate) fn predict_blocks(&self, table: &Table, normalize: bool, sink: Sink) -> Result<()> {
        let (mut density, columns, origin) =
            (self.density()?, self.columns(), self.0.settings.origin.as_deref());
        if let Some(origin) = origin {
            density = density.about(origin);
        }
        let log_mass = if normalize { log_mass(&density)? } else { 0.0 };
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

fn log_mass(density: &Density) -> Result<f64> {
    if density.model != GraphModel::Gaussian {
        let remedy = message!("leave out {} for the log density up to a constant", Setting::Normalize);
        return Err(invalid!("only a gaussian graph has a known normalising constant; {}", remedy));
    }
    let factor = Factor::new(&density.precision()).ok_or_else(|| {
        failure!(NotADensity, "the graph is not a density: K is not positive definite. {}", refit())
    })?;
    let (eta, root): (Vec<f64>, _) = (density.own.iter().map(|own| own[0]).collect(), factor.root());
    let log_volume: f64 = (0..eta.len()).map(|node| 0.5 * TAU.ln() - root[(node, node)].ln()).sum();
    Ok(log_volume + 0.5 * dot(&eta, &factor.solve(&eta)))
}
