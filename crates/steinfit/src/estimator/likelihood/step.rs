//! One step of Fisher scoring from another method's estimate: how much likelihood that estimate leaves unused.

use super::constant::Order;
use super::measure::{Measure, Precision, loss_near, round_cost};
use crate::base::linalg::{Factor, dot};
use crate::base::{Result, attempt};
use crate::estimator::Problem;
use crate::solve::Objective;

/// The most that the step may cost, in operations of a tape: a fraction of a second.
const BUDGET: f64 = 2e9;
/// With covariates, so many rows get a constant, or five times as many in one dimension.
const ROWS: usize = 200;
/// A rough pool is worth about so many independent draws.
const DRAWS: f64 = 1000.0;

pub(crate) struct Step {
    /// What it would add to the mean log-likelihood; infinite if there is no such step.
    pub gain: f64,
    /// The most that chance would give it if the estimate were the likelihood's own: from the particles, and from
    /// taking a sample of the rows.
    pub noise: f64,
}

/// Whether the model's mass can be found in a fraction of a second.
pub(crate) fn is_mass_cheap(problem: &Problem) -> bool {
    let is_small = problem.model.domain.freedom(problem.model.dimension) <= 2 && !problem.has_covariates();
    is_small || round_cost(problem, ROWS) <= BUDGET
}

/// `None` if it would cost too much.
pub(crate) fn scoring_step(problem: &Problem, declared: &[f64]) -> Result<Option<Step>> {
    if !is_mass_cheap(problem) {
        return Ok(None);
    }
    let (measure, theta, pilot) =
        (Measure::of(problem), problem.model.free_values(declared), problem.rows.pilot());
    let is_line = problem.model.domain.freedom(problem.model.dimension) == 1;
    let sample =
        if problem.has_covariates() { pilot.head(if is_line { 5 * ROWS } else { ROWS }) } else { pilot };
    let expand = || {
        let precision = Precision::Rough(Some(&sample));
        loss_near(problem, &mut problem.model.form(), Order::First, &theta, precision)?
            .on_sample(sample.len())
            .expand(&theta)
    };
    let Ok(here) = attempt(expand())? else { return Ok(None) };
    let information = here.is_finite().then(|| Factor::new(here.metric())).flatten();
    let gain = information.map_or(f64::INFINITY, |it| dot(&here.gradient, &it.solve(&here.gradient)) / 2.0);
    let sampled = (sample.len() as f64).recip() - (problem.rows.len() as f64).recip();
    let simulated = if measure == Measure::Particles { DRAWS.recip() } else { 0.0 };
    // About the 0.1% point of χ², halved.
    let count = theta.len() as f64;
    Ok(Some(Step { gain, noise: (sampled + simulated) * (count + 4.5 * count.sqrt() + 6.0) / 2.0 }))
}
