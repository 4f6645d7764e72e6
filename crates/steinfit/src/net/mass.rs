//! The mass of an energy network in more dimensions than can be integrated.

use faer::Mat;

use super::batch::Level;
use super::model::{Field, Model};
use super::{Network, Sampler};
use crate::base::Result;
use crate::normalize::particles::{Costs, Space, Target, log_mass_near};

/// The network's own draws show the particles where to start.
const DRAWS: usize = 1024;
const PIECE_ROWS: usize = 256;

impl Network {
    /// In the whitened coordinates of `level`.
    pub(super) fn log_mass_by_particles(&self, params: &[f64], level: &Level<f64>) -> Result<Option<f64>> {
        let (draws, size) = (self.sample(DRAWS, 0, Sampler::Annealed)?.columns, self.frame.dimension());
        let rows = level.whitened(&self.frame.encode(&draws.iter().map(Vec::as_slice).collect::<Vec<_>>()));
        let points = Mat::from_fn(DRAWS, size, |row, axis| rows[row * size + axis]);
        log_mass_near(&Energy { model: &self.model, params, level }, &points)
    }
}

struct Energy<'a> {
    model: &'a Model,
    params: &'a [f64],
    level: &'a Level<f64>,
}

impl Target for Energy<'_> {
    fn space(&self) -> Space {
        Space::Continuous
    }

    fn costs(&self) -> Costs {
        let both = self.params.len() as f64;
        Costs { value: both, score: both, sweep: f64::INFINITY }
    }

    fn log_density(&self, y: &Mat<f64>) -> Vec<f64> {
        let mut values = self.with_score(y);
        values.truncate(y.nrows());
        values
    }

    fn with_score(&self, y: &Mat<f64>) -> Vec<f64> {
        let (rows, size, mut field) = (y.nrows(), y.ncols(), Field::new(self.model, self.params));
        let (points, mut values): (Vec<f64>, _) =
            (y.row_iter().flat_map(|it| it.iter().copied()).collect(), vec![0.0; rows * (1 + size)]);
        for (first, points) in (0..).step_by(PIECE_ROWS).zip(points.chunks(PIECE_ROWS * size)) {
            let out = field.at(self.level, points);
            for (row, (log_density, score)) in
                (first..).zip(out.log_densities.iter().zip(out.scores.chunks(size)))
            {
                values[row] = *log_density;
                score.iter().enumerate().for_each(|(axis, it)| values[(1 + axis) * rows + row] = *it);
            }
        }
        values
    }
}
