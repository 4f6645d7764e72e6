//! From one start to an estimate: descends as the model's smoothness allows, and repeats until held values settle.

use super::checks::{check_bounds, check_natural};
use super::derivative_free::{Gaps, Information};
use super::smoothness::Descent;
use super::starts::Start;
use super::{Criterion, Found, Loss, Method, Points, Problem, Setup, Solution};
use crate::base::{Result, Setting};
use crate::inference::pilot_errors;
use crate::solve::{Minimum, Simplex, Unknown, minimize};

const MAX_HELD_ROUNDS: usize = 200;

pub(super) fn solve_from<'a>(problem: &'a Problem, method: Method, start: &Start) -> Result<Solution<'a>> {
    let (Problem { model, settings, .. }, estimator) = (problem, method.estimator());
    let needs_declared = method == problem.method && (settings.joint || settings.minibatches.is_some());
    let natural = (estimator.is_stein() && !needs_declared).then(|| model.natural_form()).flatten();
    let (theta, form) = match natural {
        Some(form) => (vec![0.0; form.unknowns.len()], form),
        None => (model.free_values(&start.values), model.form()),
    };
    if let Some((Unknown { name, lower, upper }, value)) =
        form.unknowns.iter().zip(&theta).find(|(it, value)| !it.admits(**value))
    {
        return Err(failure!(
            NotFinite,
            "`{name}` would start at {value}, which is not between {lower} and {upper}; give another value with {}",
            Setting::Init
        ));
    }
    let mut setup = Setup::new(problem, method, form, start)?;
    setup.check_boundary(&theta)?;
    setup.smoothness = setup.smoothness_at(&theta)?;
    let began_with_pole = setup.smoothness.has_pole;
    let (criterion, minimum) = setup.until_smoothness_holds(&theta)?;

    let warnings =
        [std::mem::take(&mut setup.search_warnings), setup.check_boundary(&minimum.theta)?].concat();
    let declared = setup.form.declared_values(&minimum.theta);
    check_bounds(model, &declared)?;
    if setup.form.is_natural {
        check_natural(problem, &mut setup.form, &minimum.theta, &declared)?;
    }
    let mut solution = Solution {
        setup,
        criterion,
        minimum,
        declared,
        began_with_pole,
        limits: Vec::new(),
        monte_carlo: None,
        warnings,
    };
    estimator.check(&mut solution)?;
    Ok(solution)
}

impl<'a> Setup<'a> {
    /// A parameter can set how smooth the model is, so that is judged again at the estimate.
    pub(super) fn until_smoothness_holds(&mut self, start: &[f64]) -> Result<Found<'a>> {
        let estimator = self.method.estimator();
        let mut found = estimator.search(self, start)?;
        for round in 0.. {
            let mut smoothness = self.smoothness_at(&found.1.theta)?;
            // On the border between two, the more cautious one is kept.
            if round > 0 {
                smoothness.descent = smoothness.descent.max(self.smoothness.descent);
            }
            if std::mem::replace(&mut self.smoothness, smoothness).descent == self.smoothness.descent {
                break;
            }
            // Without the diagonal, a search that met a pole has fallen into it.
            let from = if self.smoothness.has_pole { start } else { &found.1.theta };
            self.search_warnings.clear();
            let (criterion, next) = estimator.search(self, from)?;
            found = (criterion, found.1.followed_by(next));
        }
        Ok(found)
    }

    pub(super) fn pilot_errors(&self, (criterion, minimum): &Found) -> Result<Vec<f64>> {
        let Some(hessian) = &minimum.hessian else { return Ok(Vec::new()) };
        pilot_errors(&self.problem.rows, &*criterion.equations(&minimum.theta, Points::OfTheFit)?, hessian)
    }

    pub(super) fn solve(&mut self, criterion: Criterion<'a>, start: &[f64]) -> Result<Found<'a>> {
        let mut loss = match criterion {
            Criterion::Loss(loss) => loss,
            Criterion::Root(root) => return root.solve(self, start).map(|it| (Criterion::Root(root), it)),
        };
        if self.form.is_natural && !loss.is_quadratic() {
            return Err(invalid!("the model's `natural` block must be linear in its own parameters"));
        }
        if let Some(schedule) = self.schedule().filter(|_| !start.is_empty()) {
            return self.by_minibatches(&schedule, loss, start);
        }
        // A start of 1 on a high power could swamp the digits of a closed form.
        let start =
            if loss.is_quadratic() { vec![0.0; start.len()] } else { loss.approach(self, start.to_vec())? };
        let mut minimum = self.minimize(&*loss, &start)?;
        if self.holds && !start.is_empty() {
            minimum = self.reach_fixed_point(&mut *loss, minimum)?;
        }
        Ok((Criterion::Loss(loss), minimum))
    }

    fn reach_fixed_point(&mut self, loss: &mut dyn Loss, mut minimum: Minimum) -> Result<Minimum> {
        // In squared standard errors. An objective with kinks places its minimum less exactly.
        let (close, near) =
            if self.smoothness.descent == Descent::Newton { (1e-12, 1e-5) } else { (1e-4, 0.1) };
        let (mut held_theta, mut last_moved, mut share) = (minimum.theta.clone(), f64::INFINITY, 1.0);
        for round in 0..MAX_HELD_ROUNDS {
            loss.hold(self.hold_at(&held_theta));
            minimum = minimum.followed_by(self.minimize(loss, &held_theta)?);
            let stalled = minimum.moved > 0.8 * last_moved;
            // A kink in the diffusion lets one row make the estimate jump a little, so no point is quite fixed.
            let chatters = round > MAX_HELD_ROUNDS / 4 && minimum.moved <= 0.1;
            if minimum.moved <= close || (stalled && minimum.moved <= near) || chatters {
                return Ok(minimum);
            }
            // Shorter moves end an oscillation.
            share = if stalled && round > 3 { f64::max(share / 2.0, 0.25) } else { share };
            held_theta.iter_mut().zip(&minimum.theta).for_each(|(held, new)| *held += share * (new - *held));
            last_moved = minimum.moved;
        }
        let error = failure!(
            NotConverged,
            "the fit did not converge: the estimate and the diffusion that is held at it keep moving each other"
        );
        Err(error
            .advise([message!("Start nearer with {}, or use a diffusion without parameters", Setting::Init)]))
    }

    fn minimize(&mut self, loss: &dyn Loss, start: &[f64]) -> Result<Minimum> {
        let (pilot, descent) = (self.problem.rows.pilot(), self.smoothness.descent);
        let (gaps, avoids_rows) = (Gaps::new(&self.smoothness, &pilot), self.smoothness.avoids_rows);
        let snap = |theta: &mut [f64]| {
            if avoids_rows {
                gaps.snap(theta)
            }
        };
        if descent.is_search() && !start.is_empty() {
            let information = Information::new(&mut self.form, &pilot);
            let value = |theta: &[f64]| loss.search_value(None, theta, descent == Descent::SearchNearPoles);
            let simplex = Simplex { value: &value, unknowns: &self.form.unknowns, snap: &snap };
            let minimum = simplex.minimize(&|theta| information.axes(theta), start, loss.n())?;
            return Ok(Minimum { value: loss.value(&minimum.theta)?, ..minimum });
        }
        let mut start = start.to_vec();
        snap(&mut start);
        minimize(loss, &self.form.unknowns, &start, descent == Descent::GaussNewton)
    }
}
