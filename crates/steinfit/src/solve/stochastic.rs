//! Stochastic gradient descent on the unconstrained scale, with a constant step γ.
//!
//! The natural form is θ ← θ − γ·ĝ⁻¹∇̂ (Barp, Briol, Duncan, Girolami and Mackey 2019). The metric ĝ comes from
//! the minibatch before: with both from the same one they are correlated, and the iterates settle beside the
//! minimum, by a share of order 1/batch. A nearly singular ĝ would throw them far, so steps are bounded.

use serde::{Deserialize, Serialize};

use super::local::Local;
use super::{Expansion, Path, Unknown, escapes};
use crate::base::choice::named_choice;
use crate::base::{Result, Setting};

named_choice! {
    /// A way to minimise the objective.
    Optimizer, "optimizer" {
        /// A closed form, Newton's method or a search without derivatives, as the model allows.
        Auto = "auto",
        /// Stochastic natural gradient on minibatches.
        NaturalSgd = "natural-sgd",
        /// Plain stochastic gradient on minibatches.
        Sgd = "sgd",
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Schedule {
    pub optimizer: Optimizer,
    pub batch: usize,
    pub step: f64,
    pub steps: usize,
}

impl Schedule {
    /// The mean of the second half of the iterates, and the path. `on_batch` draws a new minibatch each time.
    pub fn run(
        &self,
        on_batch: &mut dyn FnMut(usize, &[f64]) -> Result<Expansion>,
        unknowns: &[Unknown],
        start: &[f64],
    ) -> Result<(Vec<f64>, Path)> {
        let (mut theta, mut path, mut earlier) = (start.to_vec(), Path::new(), None);
        for index in 0..=self.steps {
            let here = on_batch(index, &theta)?;
            if !here.is_finite() || unknowns.iter().zip(&theta).any(|(it, value)| !it.admits(*value)) {
                return Err(failure!(
                    NotConverged,
                    "the fit diverged at step {index}; try a smaller {}, or start nearer with {}",
                    Setting::Step,
                    Setting::Init
                ));
            }
            let local = Local::new(&here, unknowns, &theta);
            let step = self.step_from(&local.gradient, earlier.as_ref().unwrap_or(&local), unknowns);
            earlier = Some(local);
            let next =
                unknowns.iter().zip(&theta).zip(step).map(|((it, value), step)| it.moved(*value, step));
            let next = next.collect();
            path.push((std::mem::replace(&mut theta, next), here.value));
        }
        if let Some(error) = escapes(unknowns, start, &theta, 1e8) {
            return Err(error.advise([message!("A smaller {} may help", Setting::Step)]));
        }
        let late = &path[self.steps / 2 + 1..];
        let mean = |k: usize| late.iter().map(|(theta, _)| theta[k] / late.len() as f64).sum();
        Ok(((0..start.len()).map(mean).collect(), path))
    }

    fn step_from(&self, gradient: &[f64], local: &Local, unknowns: &[Unknown]) -> Vec<f64> {
        if self.optimizer == Optimizer::Sgd {
            return gradient.iter().map(|slope| -self.step * slope).collect();
        }
        let mut step: Vec<f64> = local.natural_step(gradient).iter().map(|it| self.step * it).collect();
        while !local.is_within_reach(&step, unknowns) && step.iter().all(|it| it.is_finite()) {
            step.iter_mut().for_each(|it| *it /= 2.0);
        }
        step
    }
}
