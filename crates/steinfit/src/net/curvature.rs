//! How narrow a trained network's law is at its lowest level of noise, from the mean of ssᵀ.

use faer::{Mat, Side};

use super::batch::Batch;
use super::diverged;
use super::model::Workspace;
use super::real::{add_outer, converted, matrix};
use super::setup::Setup;
use crate::base::{Result, Stream};

const ROWS: usize = 2048;

pub(super) struct Curvature {
    /// The largest eigenvalue in whitened units, which limits a Langevin step. No law with unit variance has under 1.
    pub information: f64,
    /// The noise's share of the variance where the law is narrowest.
    pub noise_share: f64,
}

impl Curvature {
    pub fn new(setup: &Setup, params: &[f32]) -> Result<Self> {
        let ([_, training], d) = (setup.split(), setup.design.dimension);
        let (mut batch, mut work, mut sums) = (Batch::default(), Workspace::default(), vec![0.0; d * d]);
        let (rows, lowest) = (training.iter().copied().take(ROWS), &setup.levels[setup.levels.len() - 1..]);
        let mut random = Stream::TrainingChecks.generator(setup.settings.seed, 0);
        batch.draw(rows, lowest, setup.model.loss, &mut random);
        setup.model.evaluate(params, &batch, &mut work);
        let scores: Vec<f64> = converted(&work.out.scores);
        add_outer(&mut sums, matrix(&scores, d), matrix(&scores, d));
        let moment = |i: usize, j: usize| sums[i + j * d] / batch.gains.len() as f64;
        let noise = |axis: usize| f64::from(lowest[0].sigma * lowest[0].whitening[axis]);
        Ok(Self {
            information: largest_eigenvalue(Mat::from_fn(d, d, moment))?.max(1.0),
            noise_share: match setup.settings.noise_levels.is_empty() {
                true => 0.0,
                false => largest_eigenvalue(Mat::from_fn(d, d, |i, j| noise(i) * moment(i, j) * noise(j)))?,
            },
        })
    }
}

fn largest_eigenvalue(moments: Mat<f64>) -> Result<f64> {
    let largest = moments.self_adjoint_eigenvalues(Side::Lower).ok().and_then(|mut values| values.pop());
    let failure = || diverged("training diverged: the scores are not finite");
    largest.filter(|it| it.is_finite()).ok_or_else(failure)
}
