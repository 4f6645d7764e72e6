//! Runs a stochastic optimiser, and measures on all rows how near the minimum it ended.

use rand::SeedableRng;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use super::problem::Problem;
use super::setup::Setup;
use super::solution::{Found, Solver};
use crate::base::error::{Result, Warning};
use crate::base::linalg::Factor;
use crate::base::setting::Setting;
use crate::estimator::Estimator;
use crate::solve::{Minimum, Schedule};

impl<'a> Solver<'_, 'a> {
    pub fn by_minibatches(
        &mut self,
        schedule: &Schedule,
        mut estimator: Box<dyn Estimator + 'a>,
        start: &[f64],
    ) -> Result<Found<'a>> {
        if self.treatment.descent.is_search() {
            return Err(invalid!(
                "this model is too rough for a gradient to lead anywhere; use {}",
                Setting::Optimizer.to("auto")
            ));
        }
        let Setup { problem: Problem { rows, settings, .. }, form, .. } = self.setup;
        let mut random = ChaCha8Rng::seed_from_u64(settings.seed);
        let mut on_batch = |index: usize, theta: &[f64]| {
            rows.monitor().report("minibatch steps", index as f64 / schedule.steps as f64)?;
            estimator.hold(self.setup.held_at(self.model, theta));
            let batch = rows.gather(&sample(&mut random, rows.len(), schedule.batch).into_vec())?;
            estimator.expand_sample(&batch.block(), theta)
        };
        let (theta, path) = schedule.run(&mut on_batch, &form.unknowns, start)?;
        self.held = self.setup.held_at(self.model, &theta);
        estimator.hold(self.held.clone());

        let end = estimator.expand(&theta)?;
        if !end.is_finite() {
            return Err(failure!(NotConverged, "the fit diverged; try a smaller {}", Setting::Step));
        }
        let hessian = Factor::new(&end.hessian);
        let remaining = hessian.as_ref().map(|hessian| hessian.solve(&end.gradient));
        let minimum =
            Minimum { theta, value: end.value, hessian, iterations: schedule.steps, path, moved: 0.0 };
        let mut found = (estimator, minimum);
        let errors = self.rough_errors(&found)?;
        let distance = remaining
            .map(|it| it.iter().zip(errors).map(|(step, error)| step.abs() / error).fold(0.0, f64::max));
        let advice = "Try another --step with more --steps, a larger --batch, or --optimizer auto";
        let message = match distance {
            Some(..=0.3) => return Ok(found),
            Some(distance @ ..=1.0) => {
                format!("the steps ended {distance:.1} standard errors from the minimum. {advice}")
            }
            _ => {
                found.1.hessian = None;
                format!(
                    "the steps ended far from any minimum, so this is no estimate and has no errors. {advice}"
                )
            }
        };
        self.warnings.push(Warning::new("not-converged", message));
        Ok(found)
    }
}
