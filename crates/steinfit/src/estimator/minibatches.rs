//! Runs a stochastic optimiser, and measures on all rows how near the minimum it ended.

use rand::seq::index::sample;

use super::{Criterion, Found, Loss, Problem, Setup};
use crate::base::linalg::Factor;
use crate::base::{Result, Setting, Stream};
use crate::solve::{Minimum, Optimizer, Schedule};

impl<'a> Setup<'a> {
    pub(super) fn by_minibatches(
        &mut self,
        schedule: &Schedule,
        mut loss: Box<dyn Loss + 'a>,
        start: &[f64],
    ) -> Result<Found<'a>> {
        let auto = Setting::Optimizer.to(Optimizer::Auto);
        if self.smoothness.descent.is_search() {
            return Err(invalid!("this model is too rough for a gradient to lead anywhere; use {}", auto));
        }
        let (Problem { rows, settings, .. }, unknowns) = (self.problem, self.form.unknowns.clone());
        let mut random = Stream::Minibatches.generator(settings.seed, 0);
        let mut on_batch = |index: usize, theta: &[f64]| {
            rows.monitor().report("minibatch steps", index as f64 / schedule.steps as f64)?;
            loss.hold(self.hold_at(theta));
            let batch = rows.gather(&sample(&mut random, rows.len(), schedule.batch).into_vec())?;
            loss.expand_sample(&batch.block(), theta)
        };
        let (theta, path) = schedule.run(&mut on_batch, &unknowns, start)?;
        loss.hold(self.hold_at(&theta));

        let end = loss.expand(&theta)?;
        if !end.is_finite() {
            return Err(failure!(NotConverged, "the fit diverged; try a smaller {}", Setting::Step));
        }
        let hessian = Factor::new(&end.hessian);
        let remaining = hessian.as_ref().map(|hessian| hessian.solve(&end.gradient));
        let minimum = Minimum { value: end.value, hessian, path, ..Minimum::at(theta, schedule.steps) };
        let mut found = (Criterion::Loss(loss), minimum);
        let errors = self.pilot_errors(&found)?;
        let distance = remaining
            .map(|it| it.iter().zip(errors).map(|(step, error)| step.abs() / error).fold(0.0, f64::max));
        let place = match distance {
            Some(..=0.3) => return Ok(found),
            Some(distance @ ..=1.0) => format!("{distance:.1} standard errors from the minimum"),
            _ => {
                found.1.hessian = None;
                "far from any minimum, so this is no estimate and has no errors".into()
            }
        };
        self.search_warnings.push(warning!(
            "not-converged",
            "the steps ended {place}. Try another {} with more {}, a larger {}, or {}",
            Setting::Step,
            Setting::Steps,
            Setting::Batch,
            auto
        ));
        Ok(found)
    }
}
