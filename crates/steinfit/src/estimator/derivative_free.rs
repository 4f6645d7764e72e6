//! What a search without derivatives needs from the model: its axes, and the places to keep away from.

use faer::Mat;
use steinfit_expr::Tape;

use super::smoothness::{Descent, Smoothness};
use crate::base::linalg::{Factor, dot};
use crate::base::{Result, Setting};
use crate::data::{Block, Spread};
use crate::model::{Form, dense};
use crate::solve::{Unknown, not_identifiable};

/// Measures steps in θ by the Fisher information, which exists where the objective's metric does not.
pub(super) struct Information<'a> {
    gradient: Tape,
    unknowns: Vec<Unknown>,
    sample: Block<'a>,
}

impl<'a> Information<'a> {
    pub fn new(form: &mut Form, pilot: &Block<'a>) -> Self {
        let count = form.unknowns.len();
        let gradient = dense(form.statistics(), count);
        let gradient = Tape::compile(&form.graph, &[], &gradient);
        Self { gradient, unknowns: form.unknowns.clone(), sample: pilot.head(2000) }
    }

    /// Steps on the unconstrained scale that are orthonormal in the information.
    pub fn axes(&self, theta: &[f64]) -> Result<Mat<f64>> {
        let rows = self.sample.len();
        let gradient = self.gradient.bind(theta).columns(&self.sample.columns, rows);
        // The few rows beside a pole or far out in a tail would swamp the rest.
        let spreads: Vec<Spread> = gradient.chunks(rows).map(|column| Spread::of(column, None)).collect();
        let size = |row: usize| -> f64 {
            let columns = gradient.chunks(rows).zip(&spreads);
            columns.map(|(it, spread)| ((it[row] - spread.centre) / spread.scale).powi(2)).sum()
        };
        let mut kept: Vec<(f64, usize)> =
            (0..rows).map(|row| (size(row), row)).filter(|it| it.0.is_finite()).collect();
        kept.sort_by(|a, b| a.0.total_cmp(&b.0));
        kept.truncate(rows - rows / 50);
        let centred = |(k, column): (usize, &[f64])| -> Vec<f64> {
            let deviations = || kept.iter().map(|(_, row)| column[*row] - spreads[k].centre);
            let (mean, slope) =
                (deviations().sum::<f64>() / kept.len() as f64, self.unknowns[k].slopes(theta[k]).0);
            deviations().map(|it| slope * (it - mean)).collect()
        };
        let columns: Vec<Vec<f64>> = gradient.chunks(rows).enumerate().map(centred).collect();
        let information =
            Mat::from_fn(theta.len(), theta.len(), |i, j| dot(&columns[i], &columns[j]) / kept.len() as f64);
        Factor::new(&information).map(|factor| factor.inverse_root()).ok_or_else(|| {
            not_identifiable(&information, &self.unknowns).unwrap_or_else(|| {
                failure!(NotFinite, "the search cannot start; give other values with {}", Setting::Init)
            })
        })
    }

    /// Steps for central differences. As in a density estimate, the window shrinks with n but holds ever more rows.
    pub fn secant_steps(&self, theta: &[f64], n: f64) -> Result<Vec<f64>> {
        let axes = self.axes(theta)?;
        let information = Factor::new(&(&axes * axes.transpose())).map(|covariance| covariance.inverse());
        let step = |(k, unknown): (usize, &Unknown)| {
            // The length of one unit with the other unknowns held, not allowing for them.
            let unit = information.as_ref().map_or(1.0, |it| it[(k, k)].sqrt().recip());
            let step = unit * n.powf(-1.0 / 3.0);
            unknown.slopes(theta[k]).0 * if unknown.is_bounded() { step.min(0.5) } else { step }
        };
        Ok(self.unknowns.iter().enumerate().map(step).collect())
    }
}

/// Keeps locations midway between neighbouring values of their columns. With a pole, the objective falls
/// without bound beside each value; with a jump, it is flat between them.
pub(super) struct Gaps {
    /// Each location, and its column's distinct values in order, with their weights.
    grids: Vec<(usize, Vec<[f64; 2]>)>,
    /// A value with more weight than this is a wider step than the location's standard error.
    heavy: f64,
    allows_heavy: bool,
}

impl Gaps {
    pub fn new(smoothness: &Smoothness, rows: &Block) -> Self {
        let grid = |(unknown, column): &(usize, usize)| {
            let mut values: Vec<[f64; 2]> = (0..rows.len())
                .filter(|row| rows.is_exact(*row))
                .map(|row| [rows.columns[*column][row], rows.weight(row)])
                .collect();
            values.sort_by(|a, b| a[0].total_cmp(&b[0]));
            let ties = values.chunk_by(|a, b| a[0] == b[0]);
            (*unknown, ties.map(|tied| [tied[0][0], tied.iter().map(|it| it[1]).sum()]).collect())
        };
        let (grids, heavy) =
            (smoothness.locations.iter().map(grid).collect(), rows.total_weight().sqrt().max(4.0));
        Self { grids, heavy, allows_heavy: smoothness.descent == Descent::Search }
    }

    /// Each location that lies within its column's range, with the values on either side.
    fn neighbours<'a>(&'a self, theta: &'a [f64]) -> impl Iterator<Item = (usize, [[f64; 2]; 2])> + 'a {
        self.grids.iter().filter_map(|(unknown, values)| {
            let above = values.partition_point(|[value, _]| *value <= theta[*unknown]);
            Some((*unknown, [*values.get(above.checked_sub(1)?)?, *values.get(above)?]))
        })
    }

    /// In rounded data, the best place for a jump may be on the tied rows themselves.
    pub fn snap(&self, theta: &mut [f64]) {
        for (unknown, sides @ [below, above]) in self.neighbours(theta).collect::<Vec<_>>() {
            let attracts = |[value, weight]: &&[f64; 2]| {
                let is_near = (value - theta[unknown]).abs() < (above[0] - below[0]) / 4.0;
                self.allows_heavy && *weight > self.heavy && is_near
            };
            theta[unknown] =
                sides.iter().find(attracts).map_or(below[0].midpoint(above[0]), |[value, _]| *value);
        }
    }

    pub fn are_coarse(&self, theta: &[f64]) -> bool {
        self.neighbours(theta).flat_map(|(_, sides)| sides).any(|[_, weight]| weight > self.heavy)
    }
}
