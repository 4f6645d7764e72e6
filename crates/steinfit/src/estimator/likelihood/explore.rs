//! Looks for the highest maximum. One list of starts is ranked by the likelihood on a sample of the rows, and the best
//! few are climbed from.

use faer::Col;
use rayon::prelude::*;

use super::centring::centred;
use super::collapse::Components;
use super::constant::Order;
use super::loss::Likelihood;
use super::{is_smooth_at, order_at};
use crate::base::linalg::{Factor, range};
use crate::base::{Cause, Failure, ParallelMap, Result, Setting, Warning, attempt};
use crate::estimator::guess::Guesser;
use crate::estimator::{Problem, starts};
use crate::model::{Form, components, shares};
use crate::solve::{Descended, FINE, Objective, descend, stopped};

/// In log-likelihood: how near a maximum a climb on a sample must get.
pub(super) const ROUGH: f64 = 3e-3;
/// Maxima that differ by less are the same.
pub(super) const TIED: f64 = 0.02;
/// On a sample, a maximum this far below the best may still be the best on all rows.
pub(super) const CLOSE: f64 = 6.0;
/// So many failed climbs end the search, and after so many others a maximum that was reached once is in doubt.
const FAILURES: usize = 6;
const MANY_MAXIMA: usize = 6;
/// An unknown has run off if it ends so many times as large as in any start.
const FAR_OFF: f64 = 1e3;

/// How much work the search is worth.
struct Effort {
    rows: usize,
    guesses: usize,
    /// It climbs at least so often, and then goes on until the best has been reached twice.
    climbs: usize,
}

impl Effort {
    fn of(problem: &Problem, is_per_row: bool, is_concave: bool, is_mixture: bool) -> Self {
        // A mixture of copies has had a search of its own, and is at the best start.
        if problem.model.several().is_some() {
            return Self { rows: problem.rows.pilot().len(), guesses: 0, climbs: 1 };
        }
        // A regression's curve can have as many maxima as a mixture.
        let has_many_maxima = is_mixture || (problem.has_covariates() && !is_per_row);
        let (model, factor) = (&problem.model, if has_many_maxima { 4 } else { 1 });
        let is_line = model.domain.freedom(model.dimension) == 1;
        let (rows, guesses, climbs) = match (is_per_row, is_line || model.definition.log_normalizer.is_some())
        {
            (false, true) => (if is_mixture { 4000 } else { 1000 }, 24, 3),
            (false, false) => (1000 * factor, 12, 2),
            (true, true) => (60 * factor + 10 * model.free.len(), 12, 2),
            (true, false) => (20 + 5 * model.free.len(), 6, 1),
        };
        Self { rows, guesses: guesses * factor, climbs: if is_concave { 1 } else { climbs * factor } }
    }
}

pub(super) struct Climber<'a> {
    pub form: Form,
    pub order: Order,
    pub likelihood: Likelihood<'a>,
    components: Option<Components<'a>>,
}

/// The highest maximum on all rows, in the unknowns of the climber's form.
pub(super) fn explore<'a>(
    problem: &'a Problem,
    loss: &dyn Fn(&mut Form, Order) -> Result<Likelihood<'a>>,
) -> Result<(Climber<'a>, Descended, Option<Warning>)> {
    let (mut form, pilot) = (problem.model.form(), problem.rows.pilot());
    let components = components(&mut form);
    let is_mixture = !components.is_empty();
    // Outside these bounds a formula's mixture may be positive on the rows, but it is negative somewhere.
    for k in shares(&form.graph, &components) {
        let (unknown, parameter) =
            (&mut form.unknowns[k], &problem.model.parameters()[problem.model.free[k]]);
        if !unknown.is_bounded() && (!parameter.has_start || (0.0 < parameter.start && parameter.start < 1.0))
        {
            (unknown.lower, unknown.upper) = (0.0, 1.0);
        }
    }
    let is_concave = form.is_linear() || problem.model.natural_form().is_some();
    let values = loss(&mut form, Order::Value)?;
    let has_gaps =
        problem.rows.counts.missing > 0 || (problem.rows.layout().bounded && problem.has_covariates());
    let effort = Effort::of(problem, values.is_per_row() || has_gaps, is_concave, is_mixture);
    let values = values.on_sample(effort.rows);
    let mut starts = ranked_starts(problem, &form, &values, &effort, is_concave, is_mixture)?;
    let ranked = starts.len();
    if components.len() > 2 {
        starts.extend(starts_apart(problem, &form, &values, &effort)?);
    }

    let (mut form, triangle) = centred(form, &starts[0].theta, &pilot.head(500));
    let to_unknowns =
        |start: &Start| (&triangle * Col::from_iter(start.theta.iter().copied())).iter().copied().collect();
    let (has_stated, starts): (_, Vec<Vec<f64>>) =
        (starts.iter().position(|it| it.is_stated), starts.iter().map(to_unknowns).collect());
    let order = order_at(problem, &mut form, &starts[..starts.len().min(3)]);
    let (likelihood, components) =
        (loss(&mut form, order.clone())?, Components::new(&mut form, pilot.head(4000)));
    let mut climber = Climber { form, order, likelihood, components };

    // What the user or the model stated is always tried, and first, so that it wins a tie.
    let is_asked = problem.model.free.iter().any(|it| problem.model.parameters()[*it].has_start);
    let first = has_stated.filter(|_| is_asked && !is_concave);
    let turns = first.into_iter().chain((0..ranked).filter(|it| Some(*it) != first));
    let (sample, mut maxima, mut failure) = (climber.likelihood.on_sample(effort.rows), Vec::new(), None);
    let height = |it: &Descended| -sample.n() * it.minimum.value;
    let turns: Vec<usize> = turns.take(2 + 3 * effort.climbs).collect();
    // The waves are the same on any number of threads.
    let ((certain, later), mut climbed) = (turns.split_at(effort.climbs.min(turns.len())), 0);
    let certain: Vec<usize> = certain.iter().copied().chain(ranked..starts.len()).collect();
    for wave in std::iter::once(&certain[..]).chain(later.chunks(2)) {
        let climbs: Vec<_> =
            wave.iter().par_map(|index| climber.climb(&sample, &starts[*index], ROUGH)).collect();
        climbs.into_iter().try_for_each(|climb| keep(climb, &mut maxima, &mut failure))?;
        climbed += wave.len();
        let [_, best] = range(maxima.iter().map(height));
        // A stated start that is also the likeliest needs no second climb to confirm it.
        let votes =
            |it: &Descended| if first == Some(0) && it.minimum.path[0].0 == starts[0] { 2 } else { 1 };
        let reached: usize =
            maxima.iter().filter(|it| height(it) > best - TIED && is_regular(it)).map(votes).sum();
        // In a mixture many climbs fail. In other models a few failures tell that there is no maximum.
        let is_hopeless = maxima.is_empty() && !is_mixture && climbed >= FAILURES;
        if is_hopeless || reached >= effort.climbs.min(2) {
            break;
        }
    }
    if let Some(start) = back_from_limit(&maxima, &starts, &sample)? {
        keep(climber.climb(&sample, &start, ROUGH), &mut maxima, &mut failure)?;
    }
    let asked = first.and_then(|first| maxima.iter().position(|it| it.minimum.path[0].0 == starts[first]));
    let [_, best] = range(maxima.iter().map(height));
    let tops: Vec<usize> = (0..maxima.len()).filter(|it| height(&maxima[*it]) > best - TIED).collect();
    let doubt = (tops.len() == 1 && Some(tops[0]) != asked && maxima.len() > MANY_MAXIMA).then(|| warning!(
        "many-maxima",
        "the likelihood has many maxima, and only one of {} climbs reached this one, so there may be a higher. If you know \
         roughly where it is, as with a period, start there with {}",
        maxima.len(),
        Setting::Init
    ));
    let margin = if effort.rows < problem.rows.len() { CLOSE } else { TIED };
    let mut finished = Vec::new();
    for rough in climber.distinct(maxima, asked, &height, margin) {
        keep(climber.finish(problem, rough, &starts), &mut finished, &mut failure)?;
    }
    // A sample can lack a maximum that all rows have, as when it misses a rare class.
    if finished.is_empty() && effort.rows < problem.rows.len() {
        keep(climber.climb(&climber.likelihood, &starts[0], FINE), &mut finished, &mut failure)?;
    }
    let is_higher =
        |a: &Descended, b: &Descended| problem.rows.n() * (b.minimum.value - a.minimum.value) > TIED;
    let Some(mut best) =
        finished.into_iter().reduce(|best, next| if is_higher(&next, &best) { next } else { best })
    else {
        return Err(failure.expect("each climb gives a maximum or a failure").into());
    };
    if climber.order == Order::First && is_smooth_at(problem, &mut climber.form, &best.minimum.theta)? {
        let likelihood = loss(&mut climber.form, Order::Second)?;
        if let Ok(next) = attempt(climber.climb(&likelihood, &best.minimum.theta, FINE))?
            && next.is_settled
        {
            (climber.order, climber.likelihood) = (Order::Second, likelihood);
            best = Descended { minimum: best.minimum.followed_by(next.minimum), ..next };
        }
    }
    Ok((climber, best, doubt))
}

/// Every climb can run off to a plateau that is no maximum. The other unknowns are then about right, so this tries
/// each start's value for one that ran, and gives the best such point if it beats every maximum.
fn back_from_limit(
    maxima: &[Descended],
    starts: &[Vec<f64>],
    sample: &Likelihood,
) -> Result<Option<Vec<f64>>> {
    let highest = maxima.iter().min_by(|a, b| a.minimum.value.total_cmp(&b.minimum.value));
    let Some(Descended { minimum, .. }) = highest else { return Ok(None) };
    let has_run = |k: &usize| {
        (f64::MIN_POSITIVE..minimum.theta[*k].abs() / FAR_OFF)
            .contains(&range(starts.iter().map(|it| it[*k].abs()))[1])
    };
    let (mut best, mut lowest) = (None, minimum.value - TIED / sample.n());
    for (k, start) in
        (0..minimum.theta.len()).filter(has_run).flat_map(|k| starts.iter().map(move |it| (k, it)))
    {
        let mut theta = minimum.theta.clone();
        theta[k] = start[k];
        let value = sample.value(&theta)?;
        if value < lowest {
            (best, lowest) = (Some(theta), value);
        }
    }
    Ok(best)
}

/// Climbs also come to rest where the information is all but singular, as at a skew-normal's shape of 0, and on
/// a plateau that only looks like a limit.
fn is_regular(it: &Descended) -> bool {
    it.runaway.is_none()
        && Factor::new(it.last.metric()).is_some_and(|information| information.smallest_eigenvalue() > 1e-7)
}

/// Keeps a maximum, or else the first failure.
fn keep(climb: Result<Descended>, maxima: &mut Vec<Descended>, failure: &mut Option<Failure>) -> Result<()> {
    match attempt(climb)? {
        Ok(maximum) => maxima.push(maximum),
        Err(new) => *failure = failure.take().or(Some(new)),
    }
    Ok(())
}

struct Start {
    theta: Vec<f64>,
    value: f64,
    is_stated: bool,
}

impl Start {
    /// `None` unless the likelihood exists there.
    fn at(theta: Vec<f64>, is_stated: bool, form: &Form, sample: &Likelihood) -> Result<Option<Self>> {
        let is_admitted = form.unknowns.iter().zip(&theta).all(|(it, value)| it.admits(*value));
        let value = if is_admitted { sample.value(&theta)? } else { f64::NAN };
        Ok(value.is_finite().then_some(Self { theta, value, is_stated }))
    }
}

/// A few starts whose components lie far apart. They are not ranked: any that crowd the bulk of the rows would win.
fn starts_apart(problem: &Problem, form: &Form, sample: &Likelihood, effort: &Effort) -> Result<Vec<Start>> {
    let Some(guesser) = Guesser::new(problem, form, true) else { return Ok(Vec::new()) };
    let stated = problem.model.free_values(&problem.model.stated());
    let guesses = (1..=effort.guesses).filter_map(|index| guesser.guess_apart(index, &stated));
    let starts = guesses.filter_map(|theta| Start::at(theta, false, form, sample).transpose());
    starts.take(effort.climbs * 2 / 3).collect()
}

/// At least one start at which the likelihood exists, the likeliest first.
fn ranked_starts(
    problem: &Problem,
    form: &Form,
    sample: &Likelihood,
    effort: &Effort,
    is_concave: bool,
    is_mixture: bool,
) -> Result<Vec<Start>> {
    let (model, mut list) = (&problem.model, Vec::new());
    let stated = model.free_values(&model.stated());
    let rank = |theta: Vec<f64>, is_stated: bool| Start::at(theta, is_stated, form, sample);
    let stein = || match starts::cheapest(problem, &model.stated())? {
        Some(start) => rank(model.free_values(&start.values), false),
        None => Ok(None),
    };
    list.extend(rank(stated.clone(), true)?);
    // With one maximum, any start will do, and a Stein estimate is a closed form. Guesses know nothing of how several
    // columns vary together about their regression.
    let wants_stein = is_concave || (model.dimension > 1 && problem.has_covariates());
    list.extend((wants_stein && !stated.is_empty()).then(stein).transpose()?.flatten());
    let has_enough = stated.is_empty() || (is_concave && list.iter().any(|it| !it.is_stated));
    if let Some(guesser) = Guesser::new(problem, form, is_mixture).filter(|_| !has_enough) {
        const WAVE: usize = 12;
        for first in (0..effort.guesses).map(|wave| wave * WAVE) {
            let guesses =
                (first..first + WAVE).into_par_iter().filter_map(|index| guesser.guess(index, &stated));
            list.extend(
                guesses.map(|theta| rank(theta, false)).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
            );
            if list.len() >= effort.guesses {
                break;
            }
        }
    }
    if list.is_empty() && !wants_stein {
        list.extend(stein()?);
    }
    list.sort_by(|a, b| a.value.total_cmp(&b.value));
    if list.is_empty() {
        let place = if stated.is_empty() { "the stated values" } else { "any start that was tried" };
        let error = failure!(
            NotADensity,
            "the model is not a density on {} at {place}: its integral is infinite, or it is zero or undefined on some row",
            model.domain
        );
        return Err(error
            .advise((!stated.is_empty()).then(|| {
                message!("If you know values at which it is one, give them with {}", Setting::Init)
            })));
    }
    Ok(list)
}

impl Climber<'_> {
    fn climb(&self, likelihood: &Likelihood, start: &[f64], tolerance: f64) -> Result<Descended> {
        let (unknowns, here) = (&self.form.unknowns, likelihood.expand(start)?);
        if !here.is_finite() {
            let error =
                failure!(NotFinite, "the likelihood or its slope is not finite on every row at the start");
            return Err(error.advise([message!("Give other values with {}", Setting::Init)]));
        }
        let check = |theta: &[f64]| self.components.as_ref().map_or(Ok(()), |it| it.check(theta));
        let found = descend(likelihood, unknowns, (start, here), tolerance, &check)?;
        check(&found.minimum.theta)?;
        // A kink stops the steps short of the maximum, and a search without derivatives goes on from there.
        if !found.is_settled && self.order != Order::First {
            return Err(stopped(unknowns, start, &found.minimum.theta));
        }
        Ok(found)
    }

    /// The few highest maxima. Of those that tie, it takes the one that was `asked` for, or else the one with the fewest
    /// negative unknowns, since a scale's sign is often arbitrary.
    fn distinct(
        &self,
        mut maxima: Vec<Descended>,
        asked: Option<usize>,
        height: &dyn Fn(&Descended) -> f64,
        margin: f64,
    ) -> Vec<Descended> {
        let [_, best] = range(maxima.iter().map(height));
        let mut kept: Vec<Descended> =
            Vec::from_iter(asked.map(|it| maxima.remove(it)).filter(|it| height(it) > best - margin));
        while kept.len() < 3 {
            maxima.retain(|it| {
                height(it) > best - margin
                    && kept.iter().all(|other| (height(it) - height(other)).abs() > TIED)
            });
            let [_, top] = range(maxima.iter().map(height));
            let negatives = |it: &Descended| {
                self.form.declared_values(&it.minimum.theta).iter().filter(|it| **it < 0.0).count()
            };
            let tied = (0..maxima.len()).filter(|it| height(&maxima[*it]) > top - TIED);
            let Some(next) = tied.min_by_key(|it| negatives(&maxima[*it])) else { break };
            kept.push(maxima.remove(next));
        }
        kept
    }

    /// Climbs on from a sample's maximum. A row that the sample lacked may be impossible there, and then an earlier
    /// point of its path serves, or another start.
    fn finish(&self, problem: &Problem, mut rough: Descended, starts: &[Vec<f64>]) -> Result<Descended> {
        let rows = problem.rows.len();
        let step = if self.likelihood.is_per_row() { 1000 } else { problem.rows.pilot().len() };
        for (count, tolerance) in
            [(step, ROUGH)].into_iter().filter(|_| rows > 5 * step).chain([(rows, FINE)])
        {
            let likelihood =
                if count < rows { self.likelihood.on_sample(count) } else { self.likelihood.clone() };
            let mut points = rough.minimum.path.iter().rev().map(|it| &it.0).chain(starts);
            let mut next = attempt(self.climb(&likelihood, points.next().unwrap_or(&starts[0]), tolerance))?;
            while next.as_ref().is_err_and(|it| it.cause == Cause::NotFinite)
                && let Some(theta) = points.next()
            {
                if likelihood.mean_log_density(theta)?.is_finite() {
                    next = attempt(self.climb(&likelihood, theta, tolerance))?;
                }
            }
            let next = next?;
            rough = Descended { minimum: rough.minimum.followed_by(next.minimum), ..next };
        }
        Ok(rough)
    }
}
