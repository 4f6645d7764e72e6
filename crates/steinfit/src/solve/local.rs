//! Steps from one point. None may change the model by more than a share of its own size, measured in the
//! estimator's metric, which is free of units and of the choice of parameters.

use faer::Mat;

use super::{Expansion, Unknown};
use crate::base::linalg::{Factor, dot, quadratic_form};

/// The longest step, as a share of the model's size.
const REACH: f64 = 0.7;
/// The longest step on a log or logit scale.
const MAX_BOUNDED_STEP: f64 = 1.0;

/// An expansion on the unconstrained scale.
pub(super) struct Local {
    pub gradient: Vec<f64>,
    hessian: Mat<f64>,
    metric: Mat<f64>,
    pub size: f64,
}

impl Local {
    pub fn new(at: &Expansion, unknowns: &[Unknown], theta: &[f64]) -> Self {
        let count = theta.len();
        let (slope, bend): (Vec<f64>, Vec<f64>) =
            unknowns.iter().zip(theta).map(|(it, value)| it.slopes(*value)).unzip();
        let rescaled =
            |matrix: &Mat<f64>| Mat::from_fn(count, count, |i, j| slope[i] * matrix[(i, j)] * slope[j]);
        let (mut hessian, mut metric) = (rescaled(&at.hessian), rescaled(at.metric()));
        for k in 0..count {
            hessian[(k, k)] += bend[k] * at.gradient[k];
            // Damping must act in every direction, also where the metric is singular.
            metric[(k, k)] = if metric[(k, k)] == 0.0 { 1.0 } else { metric[(k, k)].abs() * (1.0 + 1e-7) };
        }
        if Factor::new(&metric).is_none() {
            metric = Mat::from_fn(count, count, |i, j| if i == j { metric[(i, i)] } else { 0.0 });
        }
        let gradient = slope.iter().zip(&at.gradient).map(|(slope, it)| slope * it).collect();
        Self { gradient, hessian, metric, size: at.size }
    }

    pub fn step(&self, damping: f64) -> Option<Vec<f64>> {
        let factor = Factor::new(&(&self.hessian + damping * &self.metric))?;
        Some(factor.solve(&self.gradient).into_iter().map(|it| -it).collect())
    }

    /// The undamped step, and the smallest eigenvalue of the Hessian when it is scaled to a unit diagonal.
    pub fn newton_step(&self) -> Option<(Vec<f64>, f64)> {
        let factor = Factor::new(&self.hessian)?;
        Some((factor.solve(&self.gradient).into_iter().map(|it| -it).collect(), factor.smallest_eigenvalue()))
    }

    /// −g⁻¹∇
    pub fn natural_step(&self, gradient: &[f64]) -> Vec<f64> {
        let descent: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
        Factor::new(&self.metric).map_or_else(|| vec![f64::NAN; descent.len()], |it| it.solve(&descent))
    }

    pub fn predicted_fall(&self, step: &[f64]) -> f64 {
        -dot(step, &self.gradient) - quadratic_form(&self.hessian, step) / 2.0
    }

    pub fn stiffen(&mut self, ridge: f64) {
        (0..self.gradient.len()).for_each(|k| self.metric[(k, k)] *= 1.0 + ridge);
    }

    pub fn bend(&self, step: &[f64]) -> f64 {
        quadratic_form(&self.hessian, step)
    }

    pub fn length(&self, step: &[f64]) -> f64 {
        quadratic_form(&self.metric, step).sqrt()
    }

    pub fn is_within_reach(&self, step: &[f64], unknowns: &[Unknown]) -> bool {
        let bounded =
            unknowns.iter().zip(step).all(|(it, step)| !it.is_bounded() || step.abs() <= MAX_BOUNDED_STEP);
        // A model with no score at all has no size to compare with.
        bounded && (self.size == 0.0 || quadratic_form(&self.metric, step) <= REACH * REACH * self.size)
    }

    /// The largest relative change that a step makes in any unknown, beyond rounding error.
    pub fn stride(&self, step: &[f64], unknowns: &[Unknown], theta: &[f64]) -> f64 {
        let is_real = |k: &usize| step[*k].powi(2) * self.hessian[(*k, *k)] > 1e-26 * self.size;
        (0..step.len()).filter(is_real).map(|k| unknowns[k].relative(theta[k], step[k])).fold(0.0, f64::max)
    }
}
