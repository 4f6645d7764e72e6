//! What a search without derivatives needs from the model: its axes, and the places to keep away from.

use faer::Mat;
use steinfit_expr::{Tape, Wrt};

use crate::error::{Error, Result};
use crate::linalg::{Factor, dot};
use crate::model::{Form, Model, dense};
use crate::rows::{Block, Spread};
use crate::solve::{Unknown, not_identifiable};

/// Measures steps in θ by the Fisher information, which exists where the objective's metric does not.
pub(super) struct Gauge<'a> {
    gradient: Tape,
    unknowns: &'a [Unknown],
    sample: Block<'a>,
}

impl<'a> Gauge<'a> {
    pub fn new(model: &mut Model, form: &'a Form, pilot: &Block<'a>) -> Self {
        let count = form.unknowns.len();
        let gradient = dense(model.graph().gradient(form.log_density, &Wrt::Params(0..count)), count);
        Self {
            gradient: Tape::compile(model.graph(), &[], &gradient),
            unknowns: &form.unknowns,
            sample: pilot.head(2000),
        }
    }

    /// Steps on the unconstrained scale that are orthonormal in the information.
    pub fn axes(&self, theta: &[f64]) -> Result<Mat<f64>> {
        let rows = self.sample.len();
        let gradient = self.gradient.bind(theta).columns(&self.sample.columns, rows);
        // The few rows beside a pole or far out in a tail would swamp the rest.
        let spreads: Vec<Spread> = gradient.chunks(rows).map(|column| Spread::of(column, None)).collect();
        let size = |row: usize| -> f64 {
            gradient
                .chunks(rows)
                .zip(&spreads)
                .map(|(it, spread)| ((it[row] - spread.centre) / spread.scale).powi(2))
                .sum()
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
            not_identifiable(&information, self.unknowns).unwrap_or_else(|| {
                Error::Estimation("the search cannot start; give other values with --init".into())
            })
        })
    }

    /// Steps for central differences. As in a density estimate, the window shrinks with n but holds ever more rows.
    pub fn secant_steps(&self, theta: &[f64], n: f64) -> Result<Vec<f64>> {
        let axes = self.axes(theta)?;
        let step = |(k, unknown): (usize, &Unknown)| {
            // The length of one unit with the other unknowns held, not allowing for them.
            let unit = Factor::new(&(&axes * axes.transpose())).map_or(1.0, |covariance| {
                covariance.solve(&(0..theta.len()).map(|i| f64::from(i == k)).collect::<Vec<_>>())[k]
                    .sqrt()
                    .recip()
            });
            let step = unit * n.powf(-1.0 / 3.0);
            unknown.slopes(theta[k]).0 * if unknown.is_bounded() { step.min(0.5) } else { step }
        };
        Ok(self.unknowns.iter().enumerate().map(step).collect())
    }
}

/// Keeps locations midway between neighbouring values of their columns. With a pole, the objective falls
/// without bound beside each value; with a jump, it is flat between them.
pub(super) struct Gaps(Vec<(usize, Vec<f64>)>);

impl Gaps {
    pub fn new(locations: &[(usize, usize)], rows: &Block) -> Self {
        let sorted = |(unknown, column): &(usize, usize)| {
            let mut values = rows.columns[*column].to_vec();
            values.sort_by(f64::total_cmp);
            (*unknown, values)
        };
        Self(locations.iter().map(sorted).collect())
    }

    pub fn snap(&self, theta: &mut [f64]) {
        for (unknown, values) in &self.0 {
            let above = values.partition_point(|value| *value <= theta[*unknown]);
            if 0 < above && above < values.len() {
                theta[*unknown] = values[above - 1].midpoint(values[above]);
            }
        }
    }
}
