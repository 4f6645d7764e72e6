//! A start for many rows: the minimum on a sample, and then steps with the sample's Hessian, which need only
//! the gradient from all rows. Newton's method is left with one pass, which costs three of those.

use super::{Expansion, Objective, Unknown, newton};
use crate::base::linalg::dot;
use crate::base::{Result, attempt};

/// A sample of `n` rows as an objective.
struct OnSample<'a> {
    expand: &'a dyn Fn(&[f64]) -> Result<Expansion>,
    n: f64,
}

impl Objective for OnSample<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        (self.expand)(theta)
    }

    fn n(&self) -> f64 {
        self.n
    }
}

/// A point near the minimum of `objective`, or `start` if the sample has no minimum.
pub(crate) fn approach(
    objective: &dyn Objective,
    on_sample: &dyn Fn(&[f64]) -> Result<Expansion>,
    sample_size: f64,
    unknowns: &[Unknown],
    start: &[f64],
) -> Result<Vec<f64>> {
    let sample = OnSample { expand: on_sample, n: sample_size };
    let Ok(minimum) = attempt(newton::minimize(&sample, unknowns, start, false))? else {
        return Ok(start.to_vec());
    };
    let (mut theta, Some(hessian)) = (minimum.theta, minimum.hessian) else { return Ok(start.to_vec()) };
    // Squared steps, relative to the model's size. A long first one means that the sample misleads.
    let (size, mut last_length) = (on_sample(&theta)?.size, 1.0);
    loop {
        let (_, gradient) = objective.value_and_gradient(&theta)?;
        let step = hessian.solve(&gradient);
        let length = dot(&step, &gradient) / size;
        let next: Vec<f64> = theta.iter().zip(&step).map(|(value, step)| value - step).collect();
        if length < last_length / 20.0 && unknowns.iter().zip(&next).all(|(it, value)| it.admits(*value)) {
            theta = next;
        } else {
            return Ok(theta);
        }
        // The next step would be shorter by the same factor again.
        if length * length / last_length < newton::CLOSE && last_length < 1.0 {
            return Ok(theta);
        }
        last_length = length;
    }
}
