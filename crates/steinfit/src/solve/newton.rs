//! Newton's method, damped in the manner of Levenberg and Marquardt, on the unconstrained scale.
//!
//! Many of these objectives fall without bound as a scale collapses onto a data point, so the estimate
//! is the local minimum that bounded steps reach.

use super::local::Local;
use super::simplex::{MAX_UNKNOWNS, Simplex};
use super::unknown::moved;
use super::{Expansion, Minimum, Objective, Path, Unknown, escapes, not_identifiable, runaway};
use crate::base::linalg::{Factor, dot};
use crate::base::{Error, Result, Setting, listed};

const MAX_ITERATIONS: usize = 500;
/// A squared step, relative to the model's size, that is the last. It leaves an error of its own square, and
/// changes the Hessian in the sixth digit.
pub(crate) const CLOSE: f64 = 1e-12;
/// A squared distance to the minimum, in standard errors, at which the objective is as good as flat.
const FLAT: f64 = 1e-4;
/// So many long steps on a flat objective mean that the minimum is at a bound or at infinity.
const MAX_FLAT_STRIDES: usize = 8;

pub(super) fn minimize(
    objective: &dyn Objective,
    unknowns: &[Unknown],
    start: &[f64],
    is_kinked: bool,
) -> Result<Minimum> {
    let mut search = Search::begin(objective, unknowns, start)?;
    let (mut flat_strides, mut last_distance) = (0, f64::INFINITY);
    for iteration in 1..=MAX_ITERATIONS {
        let local = Local::new(&search.here, unknowns, search.theta());
        let mut flat_step = None;
        if let Some((step, weakest)) = local.newton_step() {
            let decrement = -dot(&step, &local.gradient);
            let distance = decrement * objective.n() / search.here.size;
            search.moved = if iteration == 1 { distance } else { search.moved };
            let stride = local.stride(&step, unknowns, search.theta());
            // What is left of the gradient bends the Hessian, which matters in a narrow curved valley.
            let (close, flat) = (objective.closeness(), FLAT * (objective.closeness() / CLOSE).min(100.0));
            let is_close = distance <= (close * objective.n()).min(flat) * (100.0 * weakest).powi(2).min(1.0);
            // Rounding can stop the distance from falling, as when a location is near 1e9.
            let is_stalled = distance <= FLAT
                && distance > last_distance / 2.0
                && (is_kinked || search.last_fall() <= search.here.noise);
            if (is_close || is_stalled) && stride < 0.01 {
                return search.finish(&step, decrement, iteration);
            }
            // At a kink the gradient never vanishes.
            if is_kinked && distance <= 1.0 && distance > last_distance / 2.0 {
                return search.polish(iteration);
            }
            flat_strides = if distance <= FLAT && stride >= 0.01 { flat_strides + 1 } else { 0 };
            if flat_strides > MAX_FLAT_STRIDES && !is_kinked {
                return Err(search.escape().unwrap_or_else(|| runaway(unknowns, &step)));
            }
            last_distance = distance;
            flat_step = (distance <= FLAT && stride < 0.01).then_some((step, decrement));
        }
        if flat_strides > MAX_FLAT_STRIDES || !search.descend(&local)? {
            if let Some((step, decrement)) = flat_step {
                return search.finish(&step, decrement, iteration);
            }
            break;
        }
    }
    // Tied rows make a kink sharp enough to stop the steps while the gradient is still large.
    if is_kinked && unknowns.len() <= MAX_UNKNOWNS && search.escape().is_none() {
        let iterations = search.path.len();
        return search.polish(iterations);
    }
    Err(search.diagnose())
}

struct Search<'a> {
    objective: &'a dyn Objective,
    unknowns: &'a [Unknown],
    path: Path,
    here: Expansion,
    damping: f64,
    moved: f64,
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
                return Ok(Self {
                    objective,
                    unknowns,
                    path: vec![(theta, here.value)],
                    here,
                    damping: 0.0,
                    moved: f64::INFINITY,
                });
            }
        }
        let values = listed(unknowns.iter().zip(start).map(|(it, value)| format!("{}={value:.6}", it.name)));
        Err(failure!(
            NotFinite,
            "the objective is not finite at the start, {values}; give other values with {}",
            Setting::Init
        ))
    }

    fn theta(&self) -> &[f64] {
        &self.path[self.path.len() - 1].0
    }

    fn last_fall(&self) -> f64 {
        match &self.path[..] {
            [.., before, last] => before.1 - last.1,
            _ => f64::INFINITY,
        }
    }

    fn after(&self, step: &[f64]) -> Vec<f64> {
        moved(self.unknowns, self.theta(), step)
    }

    /// Takes one step downhill, if there is one to take.
    fn descend(&mut self, local: &Local) -> Result<bool> {
        let negligible = 1e-16 * local.size / self.objective.n();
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
                    self.path.push((theta, there.value));
                    self.here = there;
                    return Ok(true);
                }
                self.damping = self.damping.max(0.03) * 2.0;
            }
            self.damping = (2.0 * self.damping).max(1e-4);
        }
        Ok(false)
    }

    fn hessian(&self) -> Result<Factor> {
        let hessian = Factor::new(&self.here.hessian).filter(|_| Factor::new(self.here.metric()).is_some());
        hessian.ok_or_else(|| self.diagnose())
    }

    fn finish(mut self, step: &[f64], decrement: f64, iterations: usize) -> Result<Minimum> {
        let (theta, value, hessian) =
            (self.after(step), self.here.value - decrement / 2.0, Some(self.hessian()?));
        self.path.push((theta.clone(), value));
        Ok(Minimum { theta, value, hessian, iterations, path: self.path, moved: self.moved })
    }

    /// Goes the last part of a standard error without derivatives.
    fn polish(mut self, iterations: usize) -> Result<Minimum> {
        if self.unknowns.len() <= MAX_UNKNOWNS {
            let root = self.hessian()?.inverse_root();
            let (start, error) = (self.theta().to_vec(), self.objective.n().sqrt().recip());
            let axis = |k: usize, j: usize| {
                self.here.size.sqrt() * root[(k, j)] / self.unknowns[k].slopes(start[k]).0
            };
            let simplex =
                Simplex { value: &|it| self.objective.value(it), unknowns: self.unknowns, snap: &|_| {} };
            // Each further digit costs a simplex dearly in several dimensions.
            let precision = if start.len() <= 2 { 1e-4 } else { 2e-2 };
            let best = simplex.descend(
                &faer::Mat::from_fn(start.len(), start.len(), axis),
                &start,
                0.3 * error,
                precision * error,
            )?;
            if best.is_far() {
                return Err(self.diagnose());
            }
            self.moved =
                if self.path.len() == 1 { best.distance().powi(2) * self.objective.n() } else { self.moved };
            let there = self.objective.expand(&best.theta)?;
            if there.is_finite() {
                self.here = there;
                self.path.push((best.theta, best.value));
            }
        }
        let no_step = vec![0.0; self.unknowns.len()];
        self.finish(&no_step, 0.0, iterations)
    }

    fn escape(&self) -> Option<Error> {
        let since = |steps: usize| &self.path[self.path.len().saturating_sub(steps)].0;
        escapes(self.unknowns, since(40), self.theta(), 300.0)
            .or_else(|| escapes(self.unknowns, since(usize::MAX), self.theta(), 1e8))
    }

    fn diagnose(&self) -> Error {
        let advice = message!("A start far from the data's units does this too: try {}", Setting::Init);
        let singular = || Some(not_identifiable(self.here.metric(), self.unknowns)?.advise([advice]));
        self.escape().or_else(singular).unwrap_or_else(|| {
            let values = listed(
                self.unknowns.iter().zip(self.theta()).map(|(it, value)| format!("{}={value:.4e}", it.name)),
            );
            failure!(NotConverged, "the fit did not converge: it stopped at {values}")
                .advise([message!("Start nearer with {}", Setting::Init)])
        })
    }
}
