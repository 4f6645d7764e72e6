//! Finds the estimate: chooses a treatment and a rank, and repeats until held values settle.

use super::checks::{check_bounds, check_natural};
use super::problem::Problem;
use super::rough::{Gaps, Gauge};
use super::setup::Setup;
use super::start::Start;
use super::treatment::{Descent, Treatment};
use super::validity::check_validity;
use crate::base::error::{Error, Result, Warning};
use crate::base::linalg::Factor;
use crate::base::setting::Setting;
use crate::estimator::{Estimator, MAX_UNKNOWNS_WITH_ERRORS, Points};
use crate::inference::rough_errors;
use crate::model::Model;
use crate::options::{Method, Rank};
use crate::solve::{Minimum, Schedule, Simplex, approach, minimize};

/// Up to here, all pairs cost less than choosing and testing landmarks.
const EXACT_ROWS: usize = 5000;
const MAX_AUTO_RANK: usize = 2048;
/// The rank is enough once doubling it moves no unknown by more standard errors than this.
const SETTLED: f64 = 0.05;
const MAX_HELD_ROUNDS: usize = 200;

pub(super) struct Solution<'a> {
    pub setup: Setup<'a>,
    pub treatment: Treatment,
    pub began_with_pole: bool,
    pub estimator: Box<dyn Estimator + 'a>,
    pub minimum: Minimum,
    /// The value of every declared parameter.
    pub declared: Vec<f64>,
    pub warnings: Vec<Warning>,
}

pub(super) fn solve_from<'a>(
    problem: &'a Problem,
    method: Method,
    model: &mut Model,
    from: Start,
) -> Result<Solution<'a>> {
    let (settings, Start::Stated(start) | Start::Fitted(start)) = (&problem.settings, from);
    let schedule = settings.minibatches.filter(|_| method == problem.method);
    let may_be_natural =
        method.is_stein() && !(settings.joint && method == Method::Ksd) && schedule.is_none();
    let form = model.natural_form().filter(|_| may_be_natural).unwrap_or_else(|| model.declared_form());
    let theta = if form.is_natural { vec![0.0; form.unknowns.len()] } else { model.free_values(start) };
    if let Some((it, value)) =
        form.unknowns.iter().zip(&theta).find(|(it, value)| !form.is_natural && !it.admits(**value))
    {
        return Err(failure!(
            Unavailable,
            "`{}` would start at {value}, which is not between {} and {}; give another value with {}",
            it.name,
            it.lower,
            it.upper,
            Setting::Init
        ));
    }
    let setup = Setup::new(problem, method, model, form)?;
    let held = setup.held_for(from);
    check_validity(&setup, model, &theta, &held)?;
    let treatment = setup.treatment(model, &theta, &held)?;
    let began_with_pole = treatment.has_pole;
    let mut solver = Solver { setup: &setup, model, schedule, treatment, held, warnings: Vec::new() };
    let (estimator, minimum) = solver.until_treatment_holds(&theta)?;

    let Solver { treatment, held, mut warnings, .. } = solver;
    warnings.extend(check_validity(&setup, model, &minimum.theta, &held)?);
    let declared = model.declared_values(&setup.form, &minimum.theta);
    check_bounds(model, &declared)?;
    if setup.form.is_natural {
        check_natural(problem, model, &setup.form, &minimum.theta, &declared)?;
    }
    Ok(Solution { setup, treatment, began_with_pole, estimator, minimum, declared, warnings })
}

pub(super) type Found<'a> = (Box<dyn Estimator + 'a>, Minimum);

pub(super) struct Solver<'s, 'a> {
    pub setup: &'s Setup<'a>,
    pub model: &'s mut Model,
    schedule: Option<Schedule>,
    pub treatment: Treatment,
    pub held: Vec<f64>,
    pub warnings: Vec<Warning>,
}

impl<'a> Solver<'_, 'a> {
    /// A parameter can set how smooth the model is, so the treatment is judged again at the estimate.
    fn until_treatment_holds(&mut self, start: &[f64]) -> Result<Found<'a>> {
        let mut found = self.at_some_rank(start).map_err(|error| match error {
            Error::Estimation(message) if self.setup.method == Method::Sm && self.model.may_be_rough() => {
                failure!(
                    Unavailable,
                    "{}. If the density has a kink, use {}",
                    Error::from(message).message(),
                    Setting::Method.to("ksd")
                )
            }
            other => other,
        })?;
        for attempt in 0.. {
            let mut treatment = self.setup.treatment(self.model, &found.1.theta, &self.held)?;
            // On the border between two, the more cautious one is kept.
            if attempt > 0 {
                treatment.descent = treatment.descent.max(self.treatment.descent);
            }
            if std::mem::replace(&mut self.treatment, treatment).descent == self.treatment.descent {
                break;
            }
            // Without the diagonal, a search that met a pole has fallen into it.
            let from = if self.treatment.has_pole { start } else { &found.1.theta };
            let (estimator, next) = self.at_some_rank(from)?;
            found = (estimator, found.1.followed_by(next));
        }
        Ok(found)
    }

    fn at_some_rank(&mut self, start: &[f64]) -> Result<Found<'a>> {
        self.warnings.clear();
        let Problem { rows, settings, .. } = self.setup.problem;
        let asked = settings.kernel.as_ref().filter(|_| self.setup.method == Method::Ksd).map(|it| it.rank);
        if let Some(Rank::Landmarks(rank)) = asked
            && rank * self.form.domain.freedom(self.form.dimension) < start.len()
        {
            return Err(invalid!(
                "{} {rank} is too small to identify {} parameters",
                Setting::Rank,
                start.len()
            ));
        }
        if self.setup.method == Method::Cd {
            return self.by_simulation(start);
        }
        if asked != Some(Rank::Auto) || rows.len() <= EXACT_ROWS {
            return self.at_rank(asked.unwrap_or(Rank::Exact), start);
        }
        let needed = (16 * rows.layout().inputs()).max(2 * start.len() / rows.layout().dimension);
        let mut rank = needed.next_power_of_two().clamp(32, MAX_AUTO_RANK / 4);
        // These estimates are too noisy to tell when they settle.
        if self.treatment.descent.is_search() || self.schedule.is_some() || start.is_empty() {
            return self.at_rank(Rank::Landmarks(4 * rank), start);
        }
        let (mut found, mut errors) = (self.at_rank(Rank::Landmarks(rank), start)?, None);
        // With fewer landmarks than were asked for, the kernel is already exact to rounding.
        while found.0.rank() == Some(Rank::Landmarks(rank)) {
            let errors = match &errors {
                Some(errors) => errors,
                None => errors.insert(self.rough_errors(&found)?),
            };
            rank *= 2;
            let (estimator, next) = self.at_rank(Rank::Landmarks(rank), &found.1.theta)?;
            let shifts = next
                .theta
                .iter()
                .zip(&found.1.theta)
                .zip(errors)
                .map(|((a, b), error)| (a - b).abs() / error);
            let shift = shifts.fold(0.0, f64::max);
            found = (estimator, found.1.followed_by(next));
            if shift <= SETTLED {
                break;
            } else if rank >= MAX_AUTO_RANK {
                let message = format!(
                    "the last doubling, to {rank} landmarks, still moved the estimate by {shift:.2} standard errors. \
                     If the model is right the fit is valid as it stands, but it differs from that of --rank exact"
                );
                self.warnings.push(Warning::new("rank", message));
                break;
            }
        }
        Ok(found)
    }

    fn by_simulation(&mut self, start: &[f64]) -> Result<Found<'a>> {
        let divergence = self.setup.divergence(self.model, &self.treatment.derivatives())?;
        let (minimum, warnings) =
            divergence.solve(&self.setup.form.unknowns, start, self.setup.problem.rows.monitor())?;
        self.warnings.extend(warnings);
        let hessian = (start.len() <= MAX_UNKNOWNS_WITH_ERRORS).then(|| Factor::identity(start.len()));
        Ok((Box::new(divergence), Minimum { hessian, ..minimum }))
    }

    pub fn rough_errors(&self, (estimator, minimum): &Found) -> Result<Vec<f64>> {
        let Some(hessian) = &minimum.hessian else { return Ok(Vec::new()) };
        rough_errors(
            &self.setup.problem.rows,
            &*estimator.equations(&minimum.theta, Points::OfTheFit)?,
            hessian,
        )
    }

    fn at_rank(&mut self, rank: Rank, start: &[f64]) -> Result<Found<'a>> {
        let is_smooth = self.treatment.descent == Descent::Newton;
        let mut estimator = self.setup.estimator(self.model, &self.treatment.derivatives(), rank)?;
        if self.setup.form.is_natural && !estimator.is_quadratic() {
            return Err(invalid!("the model's `natural` block must be linear in its own parameters"));
        }
        estimator.hold(self.held.clone());
        if let Some(schedule) = self.schedule.filter(|_| !start.is_empty()) {
            return self.by_minibatches(&schedule, estimator, start);
        }
        // A start of 1 on a high power could swamp the digits of a closed form.
        let mut start = if estimator.is_quadratic() { vec![0.0; start.len()] } else { start.to_vec() };
        let (rows, pilot) = (&self.setup.problem.rows, self.setup.problem.rows.pilot());
        if self.setup.method == Method::Sm
            && is_smooth
            && !estimator.is_quadratic()
            && rows.len() > 10 * pilot.len()
        {
            let on_pilot = |theta: &[f64]| estimator.expand_sample(&pilot, theta);
            start =
                approach(&*estimator, &on_pilot, pilot.total_weight(), &self.setup.form.unknowns, &start)?;
        }
        let mut minimum = self.minimize(&*estimator, &start)?;
        if self.setup.holds && !start.is_empty() {
            minimum = self.reach_fixed_point(&mut *estimator, minimum)?;
        }
        Ok((estimator, minimum))
    }

    fn reach_fixed_point(&mut self, estimator: &mut dyn Estimator, mut minimum: Minimum) -> Result<Minimum> {
        // In squared standard errors. A rough objective places its minimum less exactly.
        let (close, near) =
            if self.treatment.descent == Descent::Newton { (1e-12, 1e-5) } else { (1e-4, 0.1) };
        let (mut held_theta, mut last_moved, mut share) = (minimum.theta.clone(), f64::INFINITY, 1.0);
        for round in 0..MAX_HELD_ROUNDS {
            self.held = self.setup.held_at(self.model, &held_theta);
            estimator.hold(self.held.clone());
            minimum = minimum.followed_by(self.minimize(estimator, &held_theta)?);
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
        Err(failure!(
            NotConverged,
            "the fit did not converge: the estimate and the diffusion that is held at it keep moving each other. \
             Start nearer with {}, or use a diffusion without parameters",
            Setting::Init
        ))
    }

    fn minimize(&mut self, estimator: &dyn Estimator, start: &[f64]) -> Result<Minimum> {
        let Setup { problem, form, .. } = self.setup;
        let gaps = Gaps::new(&self.treatment, &problem.rows.pilot());
        if self.treatment.descent.is_search() && !start.is_empty() {
            let gauge = Gauge::new(self.model, form, &problem.rows.pilot());
            // The likelihood's maximum lies on a row.
            let snap = |theta: &mut [f64]| {
                if self.setup.method == Method::Ksd {
                    gaps.snap(theta)
                }
            };
            let near_poles = self.treatment.descent == Descent::SearchNearPoles;
            let value = |theta: &[f64]| estimator.search_value(None, theta, near_poles);
            let simplex = Simplex { value: &value, unknowns: &form.unknowns, snap: &snap };
            let minimum = simplex.minimize(&|theta| gauge.axes(theta), start, estimator.n())?;
            return Ok(Minimum { value: estimator.value(&minimum.theta)?, ..minimum });
        }
        let mut start = start.to_vec();
        // A likelihood's kink is harmless on a row, and its minimum often lies there.
        if self.setup.method != Method::Mle {
            gaps.snap(&mut start);
        }
        minimize(estimator, &form.unknowns, &start, self.treatment.descent == Descent::GaussNewton)
    }
}
