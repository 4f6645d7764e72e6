//! The error that simulation adds to an estimate.

use faer::Mat;
use steinfit_expr::Sparse;

use super::{Uncertainty, sensitivity};
use crate::base::linalg::Factor;

pub(crate) struct MonteCarlo {
    /// Of the objective's gradient.
    pub covariance: Mat<f64>,
    /// The standard deviation of log Z, or of its mean over the rows.
    pub log_mass_error: f64,
}

impl MonteCarlo {
    /// The same without the unknowns that have these indices.
    pub fn without(self, held: &[usize]) -> Self {
        let kept: Vec<usize> = (0..self.covariance.nrows()).filter(|k| !held.contains(k)).collect();
        Self {
            covariance: Mat::from_fn(kept.len(), kept.len(), |i, j| self.covariance[(kept[i], kept[j])]),
            ..self
        }
    }

    /// Adds it to the sampling error, of which it is independent. `jacobian` has a row for each reported quantity.
    pub fn add_to(&self, uncertainty: &mut Uncertainty, hessian: &Factor, jacobian: &[Sparse<f64>]) {
        let sensitivity = sensitivity(hessian, jacobian, self.covariance.nrows());
        let spread = &self.covariance * &sensitivity;
        let entry = |i: usize, j: usize| sensitivity.col(i.min(j)).transpose() * spread.col(i.max(j));
        let errors: Vec<f64> = (0..jacobian.len()).map(|k| entry(k, k).max(0.0).sqrt()).collect();
        uncertainty.std_errors.iter_mut().zip(&errors).for_each(|(it, error)| *it = it.hypot(*error));
        uncertainty.spreads.iter_mut().zip(&errors).for_each(|(it, error)| it.scale = it.scale.hypot(*error));
        for (i, row) in uncertainty.covariance.iter_mut().flatten().enumerate() {
            row.iter_mut().enumerate().for_each(|(j, it)| *it += entry(i, j));
        }
        uncertainty.monte_carlo_errors = errors;
    }
}
