//! Newton's method, damped in the manner of Levenberg and Marquardt, on the unconstrained scale.
//!
//! Many of these objectives fall without bound as a scale collapses onto a data point, so the estimate
//! is a local minimum. No step may change the model by more than a share of its own size, measured in
//! the estimator's metric, which is free of units and of the choice of parameters.

use faer::Mat;

use super::{Expansion, Minimum, Objective, Unknown, not_identifiable};
use crate::error::{Error, Result, listed};
use crate::linalg::{Factor, dot, quadratic_form};

const MAX_ITERATIONS: usize = 500;
/// The longest step, as a share of the model's size.
const REACH: f64 = 0.7;
/// The longest step on a log or logit scale.
const MAX_BOUNDED_STEP: f64 = 1.0;
/// Squared distances to the minimum, in standard errors: close enough, and as good as flat.
const CONVERGED: f64 = 1e-10;
const FLAT: f64 = 1e-4;
/// So many long steps on a flat objective mean that the minimum is at a bound or at infinity.
const MAX_FLAT_STRIDES: usize = 8;

pub(super) fn minimize(objective: &dyn Objective, unknowns: &[Unknown], start: &[f64]) -> Result<Minimum> {
    let mut search = Search::begin(objective, unknowns, start)?;
    let (mut flat_strides, mut last_distance) = (0, f64::INFINITY);
    for iteration in 1..=MAX_ITERATIONS {
        let local = Local::new(&search.here, unknowns, search.theta());
        if let Some(step) = local.step(0.0) {
            let decrement = -dot(&step, &local.gradient);
            let distance = decrement * objective.n() / search.here.size;
            let stride = local.stride(&step, unknowns, search.theta());
            // Rounding can stop the distance from falling, as when a location is near 1e9.
            let settled = distance <= CONVERGED || (distance <= FLAT && distance > last_distance / 2.0);
            if settled && stride < 0.01 {
                return search.finish(&step, decrement, iteration);
            }
            flat_strides = if distance <= FLAT && stride > 0.1 { flat_strides + 1 } else { 0 };
            last_distance = distance;
        }
        if flat_strides > MAX_FLAT_STRIDES || !search.descend(&local)? {
            break;
        }
    }
    Err(search.diagnose())
}

/// An expansion on the unconstrained scale.
struct Local {
    gradient: Vec<f64>,
    hessian: Mat<f64>,
    metric: Mat<f64>,
    size: f64,
}

impl Local {
    fn new(at: &Expansion, unknowns: &[Unknown], theta: &[f64]) -> Self {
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

    fn step(&self, damping: f64) -> Option<Vec<f64>> {
        let factor = Factor::new(&(&self.hessian + damping * &self.metric))?;
        Some(factor.solve(&self.gradient).into_iter().map(|it| -it).collect())
    }

    fn predicted_fall(&self, step: &[f64]) -> f64 {
        -dot(step, &self.gradient) - quadratic_form(&self.hessian, step) / 2.0
    }

    fn is_within_reach(&self, step: &[f64], unknowns: &[Unknown]) -> bool {
        let bounded =
            unknowns.iter().zip(step).all(|(it, step)| !it.is_bounded() || step.abs() <= MAX_BOUNDED_STEP);
        // A model with no score at all has no size to compare with.
        bounded && (self.size == 0.0 || quadratic_form(&self.metric, step) <= REACH * REACH * self.size)
    }

    /// The largest relative change that a step makes in any unknown, beyond rounding error.
    fn stride(&self, step: &[f64], unknowns: &[Unknown], theta: &[f64]) -> f64 {
        let is_real = |k: &usize| step[*k].powi(2) * self.hessian[(*k, *k)] > 1e-26 * self.size;
        (0..step.len()).filter(is_real).map(|k| unknowns[k].relative(theta[k], step[k])).fold(0.0, f64::max)
    }
}

struct Search<'a> {
    objective: &'a dyn Objective,
    unknowns: &'a [Unknown],
    path: Vec<Vec<f64>>,
    here: Expansion,
    damping: f64,
}

impl<'a> Search<'a> {
    fn begin(objective: &'a dyn Objective, unknowns: &'a [Unknown], start: &[f64]) -> Result<Self> {
        // A start such as the median can put a singular point exactly on a row.
        let nudged = unknowns
            .iter()
            .zip(start)
            .map(|(it, value)| it.moved(*value, 1e-9 + 1e-13 * value.abs().min(1e9)));
        for theta in [start.to_vec(), nudged.collect()] {
            let here = objective.expand(&theta)?;
            if here.is_finite() {
                return Ok(Self { objective, unknowns, path: vec![theta], here, damping: 0.0 });
            }
        }
        let values = listed(unknowns.iter().zip(start).map(|(it, value)| format!("{}={value:.6}", it.name)));
        Err(Error::Estimation(format!(
            "the objective is not finite at the start, {values}; give other values with --init"
        )))
    }

    fn theta(&self) -> &[f64] {
        &self.path[self.path.len() - 1]
    }

    fn after(&self, step: &[f64]) -> Vec<f64> {
        self.unknowns
            .iter()
            .zip(self.theta())
            .zip(step)
            .map(|((it, value), step)| it.moved(*value, *step))
            .collect()
    }

    /// Takes one step downhill, if there is one to take.
    fn descend(&mut self, local: &Local) -> Result<bool> {
        let negligible = 1e-6 * CONVERGED * local.size / self.objective.n();
        while self.damping < 1e30 {
            if let Some(step) =
                local.step(self.damping).filter(|step| local.is_within_reach(step, self.unknowns))
            {
                let (predicted, theta) = (local.predicted_fall(&step), self.after(&step));
                if (predicted <= negligible && self.damping > 0.0) || theta == self.theta() {
                    break;
                }
                let there = self.objective.expand(&theta)?;
                let fall = self.here.value - there.value + self.here.noise;
                if there.is_finite() && fall >= 0.1 * predicted {
                    self.damping = if self.damping < 1e-3 { 0.0 } else { self.damping / 10.0 };
                    self.here = there;
                    self.path.push(theta);
                    return Ok(true);
                }
                self.damping = self.damping.max(0.03) * 2.0;
            }
            self.damping = (2.0 * self.damping).max(1e-4);
        }
        Ok(false)
    }

    fn finish(self, step: &[f64], decrement: f64, iterations: usize) -> Result<Minimum> {
        let hessian = Factor::new(&self.here.hessian).filter(|_| Factor::new(self.here.metric()).is_some());
        let hessian = hessian.ok_or_else(|| self.diagnose())?;
        Ok(Minimum { theta: self.after(step), value: self.here.value - decrement / 2.0, hessian, iterations })
    }

    fn diagnose(&self) -> Error {
        let earlier = &self.path[self.path.len().saturating_sub(40)];
        let escaping: Vec<String> = (self.unknowns.iter().zip(earlier).zip(self.theta()))
            .filter_map(|((unknown, from), to)| escape(unknown, *from, *to))
            .collect();
        if !escaping.is_empty() {
            return Error::Estimation(format!(
                "the fit did not converge: {}. The objective has no minimum near the start: hold such a parameter \
                 with --fix, start nearer with --init, or try another --method",
                escaping[..escaping.len().min(6)].join(", ")
            ));
        }
        not_identifiable(self.here.metric(), self.unknowns).unwrap_or_else(|| {
            let values = listed(
                self.unknowns.iter().zip(self.theta()).map(|(it, value)| format!("{}={value:.4e}", it.name)),
            );
            Error::Estimation(format!(
                "the fit did not converge: it stopped at {values}. Start nearer with --init"
            ))
        })
    }
}

/// Describes an unknown that has moved by orders of magnitude towards a bound, zero or infinity.
fn escape(unknown: &Unknown, from: f64, to: f64) -> Option<String> {
    const FACTOR: f64 = 300.0;
    let name = &unknown.name;
    let limits = if unknown.is_bounded() { vec![unknown.lower, unknown.upper] } else { vec![0.0] };
    match limits.into_iter().find(|limit| FACTOR * (to - limit).abs() < (from - limit).abs()) {
        Some(limit) => Some(format!("`{name}` collapses to {limit}")),
        None => (from != 0.0 && to.abs() > FACTOR * from.abs())
            .then(|| format!("`{name}` runs away (it reached {to:.2e})")),
    }
}
