//! Finds the estimate: chooses a start, a treatment and a rank, and repeats until held values settle.

use rand::SeedableRng;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use super::checks::{check_bounds, check_natural};
use super::problem::Problem;
use super::rough::{Gaps, Gauge};
use super::setup::Setup;
use super::treatment::{Descent, Treatment};
use super::validity::check_validity;
use crate::error::{Error, Result, Warning};
use crate::estimator::{Derivatives, Estimator, Points};
use crate::inference::rough_errors;
use crate::linalg::Factor;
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
    pub estimator: Box<dyn Estimator + 'a>,
    pub minimum: Minimum,
    /// The value of every declared parameter.
    pub declared: Vec<f64>,
    pub warnings: Vec<Warning>,
}

pub(super) fn solve<'a>(problem: &'a Problem, model: &mut Model) -> Result<Solution<'a>> {
    let stated = model.starts();
    match problem.method {
        Method::Sm => solve_from(problem, Method::Sm, model, &stated),
        Method::Mle => {
            let start = likelihood_start(problem, model)?;
            solve_from(problem, Method::Mle, model, &start)
        }
        // A kernel sees nothing of a model that starts far from the data.
        Method::Ksd => solve_from(problem, Method::Ksd, model, &stated).or_else(|error| {
            let may_help = matches!(error, Error::Estimation(_)) && problem.settings.minibatches.is_none();
            let mut helpers = [Method::Sm, Method::Mle].into_iter().filter(|_| may_help);
            let start = helpers.find_map(|method| solve_from(problem, method, model, &stated).ok());
            start.and_then(|it| solve_from(problem, Method::Ksd, model, &it.declared).ok()).ok_or(error)
        }),
    }
}

/// The score-matching fit or the stated start, whichever is more likely.
fn likelihood_start(problem: &Problem, model: &mut Model) -> Result<Vec<f64>> {
    let (form, stated) = (model.declared_form(), model.starts());
    let likelihood =
        Setup::new(problem, Method::Mle, model, form)?.estimator(model, &Derivatives::First, Rank::Auto)?;
    let matched = solve_from(problem, Method::Sm, model, &stated).ok().map(|it| it.declared);
    let mut best: Option<(f64, Vec<f64>)> = None;
    for candidate in matched.into_iter().chain([stated]) {
        let value = likelihood.value(&model.free_values(&candidate))?;
        if value.is_finite() && best.as_ref().is_none_or(|(lowest, _)| value < *lowest) {
            best = Some((value, candidate));
        }
    }
    best.map(|(_, start)| start).ok_or_else(|| {
        Error::Estimation(
            "the likelihood does not exist at the starting values or at the score-matching fit: the density's \
             integral is infinite there, or it is zero on some row. Give other values with --init"
                .into(),
        )
    })
}

/// `start` holds every declared parameter.
fn solve_from<'a>(
    problem: &'a Problem,
    method: Method,
    model: &mut Model,
    start: &[f64],
) -> Result<Solution<'a>> {
    let settings = &problem.settings;
    let may_be_natural = method != Method::Mle && !settings.joint && settings.minibatches.is_none();
    let form = model.natural_form().filter(|_| may_be_natural).unwrap_or_else(|| model.declared_form());
    let theta = if form.is_natural { vec![0.0; form.unknowns.len()] } else { model.free_values(start) };
    if let Some((it, value)) =
        form.unknowns.iter().zip(&theta).find(|(it, value)| !form.is_natural && !it.admits(**value))
    {
        return Err(Error::Estimation(format!(
            "`{}` would start at {value}, which is not between {} and {}; give another value with --init",
            it.name, it.lower, it.upper
        )));
    }
    let setup = Setup::new(problem, method, model, form)?;
    // Until there is a fit, no weight falls on residuals.
    let held = [start, &vec![0.0; model.dimension]].concat();
    check_validity(&setup, model, &theta, &held)?;
    let treatment = setup.treatment(model, &theta, &held)?;
    let mut solver = Solver { setup: &setup, model, treatment, held, warnings: Vec::new() };
    let (estimator, minimum) = solver.until_treatment_holds(&theta)?;

    let Solver { treatment, held, mut warnings, .. } = solver;
    warnings.extend(check_validity(&setup, model, &minimum.theta, &held)?);
    let declared = model.declared_values(&setup.form, &minimum.theta);
    check_bounds(model, &declared)?;
    if setup.form.is_natural {
        check_natural(problem, model, &setup.form, &minimum.theta, &declared)?;
    }
    Ok(Solution { setup, treatment, estimator, minimum, declared, warnings })
}

type Found<'a> = (Box<dyn Estimator + 'a>, Minimum);

struct Solver<'s, 'a> {
    setup: &'s Setup<'a>,
    model: &'s mut Model,
    treatment: Treatment,
    held: Vec<f64>,
    warnings: Vec<Warning>,
}

impl<'a> Solver<'_, 'a> {
    /// A parameter can set how smooth the model is, so the treatment is judged again at the estimate.
    fn until_treatment_holds(&mut self, start: &[f64]) -> Result<Found<'a>> {
        let mut found = self.at_some_rank(start);
        let is_fragile = !self.treatment.descent.is_search() && self.setup.method != Method::Sm;
        if matches!(found, Err(Error::Estimation(_))) && is_fragile && self.model.may_be_rough() {
            // Newton's steps fail once they reach a rough region. A search is believed if it ends in one.
            self.treatment.descent = Descent::SearchNearPoles;
            let searched = self.at_some_rank(start).ok().filter(|(_, minimum)| {
                let treatment = self.setup.treatment(self.model, &minimum.theta, &self.held);
                treatment.is_ok_and(|it| it.descent != Descent::Newton)
            });
            found = searched.map_or(found, Ok);
        }
        let mut found = found.map_err(|error| match error {
            Error::Estimation(message) if self.setup.method == Method::Sm && self.model.may_be_rough() => {
                Error::Estimation(format!("{message}. If the density has a kink, use --method ksd"))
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
            let (estimator, next) = self.at_some_rank(&found.1.theta)?;
            found = (estimator, found.1.followed_by(next));
        }
        Ok(found)
    }

    fn at_some_rank(&mut self, start: &[f64]) -> Result<Found<'a>> {
        self.warnings.clear();
        let Problem { rows, settings, .. } = self.setup.problem;
        let asked = settings.kernel.as_ref().filter(|_| self.setup.method == Method::Ksd).map(|it| it.rank);
        if asked != Some(Rank::Auto) || rows.len() <= EXACT_ROWS {
            return self.at_rank(asked.unwrap_or(Rank::Exact), start);
        }
        let needed = (16 * rows.layout().inputs()).max(2 * start.len() / rows.layout().dimension);
        let mut rank = needed.next_power_of_two().clamp(32, MAX_AUTO_RANK / 4);
        // These estimates are too noisy to tell when they settle.
        if self.treatment.descent.is_search() || settings.minibatches.is_some() || start.is_empty() {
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

    fn rough_errors(&self, (estimator, minimum): &Found) -> Result<Vec<f64>> {
        let Some(hessian) = &minimum.hessian else { return Ok(Vec::new()) };
        rough_errors(
            &self.setup.problem.rows,
            &*estimator.equations(&minimum.theta, Points::OfTheFit)?,
            hessian,
        )
    }

    fn at_rank(&mut self, rank: Rank, start: &[f64]) -> Result<Found<'a>> {
        let is_smooth = self.treatment.descent == Descent::Newton;
        let derivatives = if is_smooth { Derivatives::Second } else { Derivatives::First };
        let mut estimator = self.setup.estimator(self.model, &derivatives, rank)?;
        if self.setup.form.is_natural && !estimator.is_quadratic() {
            return Err(Error::Input(
                "the model's `natural` block must be linear in its own parameters".into(),
            ));
        }
        estimator.hold(self.held.clone());
        if let Some(schedule) = self.setup.problem.settings.minibatches.filter(|_| !start.is_empty()) {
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
        Err(Error::Estimation(
            "the fit did not converge: the estimate and the diffusion that is held at it keep moving each other. \
             Start nearer with --init, or use a diffusion without parameters"
                .into(),
        ))
    }

    fn minimize(&mut self, estimator: &dyn Estimator, start: &[f64]) -> Result<Minimum> {
        let Setup { problem, form, .. } = self.setup;
        let gaps = Gaps::new(&self.treatment.locations, &problem.rows.pilot());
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
        gaps.snap(&mut start);
        minimize(estimator, &form.unknowns, &start, self.treatment.descent == Descent::GaussNewton)
    }

    fn by_minibatches(
        &mut self,
        schedule: &Schedule,
        mut estimator: Box<dyn Estimator + 'a>,
        start: &[f64],
    ) -> Result<Found<'a>> {
        if self.treatment.descent.is_search() {
            return Err(Error::Input(
                "this model is too rough for a gradient to lead anywhere; use --optimizer auto".into(),
            ));
        }
        let Setup { problem: Problem { rows, settings, .. }, form, .. } = self.setup;
        let mut random = ChaCha8Rng::seed_from_u64(settings.seed);
        let mut on_batch = |index: usize, theta: &[f64]| {
            rows.monitor().report("minibatch steps", index as f64 / schedule.steps as f64);
            estimator.hold(self.setup.held_at(self.model, theta));
            let batch = rows.gather(&sample(&mut random, rows.len(), schedule.batch).into_vec())?;
            estimator.expand_sample(&batch.block(), theta)
        };
        let (theta, path) = schedule.run(&mut on_batch, &form.unknowns, start)?;
        self.held = self.setup.held_at(self.model, &theta);
        estimator.hold(self.held.clone());

        let end = estimator.expand(&theta)?;
        if !end.is_finite() {
            return Err(Error::Estimation("the fit diverged; try a smaller --step".into()));
        }
        let hessian = Factor::new(&end.hessian);
        let remaining = hessian.as_ref().map(|hessian| hessian.solve(&end.gradient));
        let minimum =
            Minimum { theta, value: end.value, hessian, iterations: schedule.steps, path, moved: 0.0 };
        let mut found = (estimator, minimum);
        let errors = self.rough_errors(&found)?;
        let distance = remaining
            .map(|it| it.iter().zip(errors).map(|(step, error)| step.abs() / error).fold(0.0, f64::max));
        let advice = "Try more --steps, another --step or a larger --batch, or --optimizer auto";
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
