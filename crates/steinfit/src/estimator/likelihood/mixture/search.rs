//! Looks for a mixture's highest maximum on a sample of the rows. It climbs from many partitions, and then tries to
//! better the best by dissolving one component and splitting another.

use std::cell::Cell;

use rayon::prelude::*;

use super::component::Component;
use super::loss::MixtureLoss;
use super::part::start_on;
use super::partitions::{Labels, Partitioner};
use super::{component_problem, sharing};
use crate::base::{Failure, ParallelMap, Result, Setting, attempt};
use crate::estimator::Problem;
use crate::estimator::likelihood::Measure;
use crate::estimator::likelihood::collapse::Judge;
use crate::estimator::likelihood::explore::{CLOSE, ROUGH, TIED};
use crate::model::Mixture;
use crate::solve::{Objective, descend, stopped};

const SAMPLE_ROWS: usize = 2000;
/// With a stated constant, the climbs together may cost so many rows times squared unknowns for each step.
const WORK: usize = 200_000_000;
const FEWEST_CLIMBS: usize = 6;
/// Where a constant needs more than a quadrature or a sum, so many partitions are ranked, and none is climbed from.
const COSTLY_PARTITIONS: usize = 4;
/// Each step costs quadratures in a plane, and a climb from a poor start can crawl for hundreds of them.
const CHECKS_IN_A_PLANE: usize = 3;
const MAX_ROUNDS_OF_SPLITS: usize = 4;
const FINALISTS: usize = 3;

struct Point {
    theta: Vec<f64>,
    /// The log-likelihood, less the handicap of any component that has few rows.
    height: f64,
}

struct Search<'a> {
    mixture: &'a Mixture,
    loss: MixtureLoss<'a>,
    partitioner: Partitioner,
    costly: bool,
    /// A climb is checked every few steps, and after so many checks it counts as it stands.
    most_checks: usize,
}

/// Values of the declared parameters at the few highest maxima, best first. Their weights are true shares.
pub(crate) fn best_starts(problem: &Problem, mixture: &Mixture) -> Result<Vec<Vec<f64>>> {
    let (model, pilot, stated) = (&problem.model, problem.rows.pilot(), problem.model.stated());
    if model.free.is_empty() {
        return Ok(vec![stated]);
    }
    let problems: Vec<Problem> =
        (0..mixture.count).map(|k| component_problem(problem, model, mixture, k)).collect();
    let components = &problems.iter().map(Component::new).collect::<Result<Vec<_>>>()?;
    let (stated_weights, sharing) = (&mixture.weights(&stated), &sharing(model, mixture));
    let loss = MixtureLoss { components, rows: pilot.head(SAMPLE_ROWS), stated_weights, sharing };
    let is_stated = mixture.tangents.is_empty();
    let costly = Measure::of(problem) == Measure::Particles;
    let climbs = match model.domain.freedom(model.dimension) {
        _ if is_stated => {
            (WORK / (loss.rows.len() * model.free.len().pow(2))).clamp(FEWEST_CLIMBS, 12 * mixture.count)
        }
        _ if costly => COSTLY_PARTITIONS,
        1 => 6 * mixture.count,
        _ => FEWEST_CLIMBS,
    };
    let is_line = model.domain.freedom(model.dimension) == 1;
    let most_checks = if is_stated || is_line { usize::MAX } else { CHECKS_IN_A_PLANE };
    let partitioner = Partitioner::new(&model.domain, &loss.rows, problem.settings.seed);
    let (search, mut failure) = (Search { mixture, loss, partitioner, costly, most_checks }, None);

    let tries = if costly { climbs } else { 2 * climbs };
    let partitions = (0..tries).par_map(|it| search.partitioner.partition(it, mixture.count));
    let mut starts = search.starts(partitions.collect(), climbs)?;
    // What the user stated is tried first, so that it wins a tie.
    if mixture.is_asked.contains(&true) || starts.is_empty() {
        let own: Vec<_> = problems.iter().map(|it| it.model.free_values(&it.model.stated())).collect();
        starts.insert(0, search.loss.joined(&own, stated_weights));
    }
    let mut maxima = search.climb_all(&search.loss, &starts, &mut failure)?;
    for round in 0..if mixture.count > 2 && !costly { MAX_ROUNDS_OF_SPLITS } else { 0 } {
        let Some(best) = highest(&maxima).map(|it| &maxima[it]) else { break };
        let (height, starts) = (best.height, search.starts(search.splits(best, round, climbs)?, climbs / 2)?);
        maxima.extend(search.climb_all(&search.loss, &starts, &mut failure)?);
        if maxima.iter().all(|it| it.height <= height + TIED) {
            break;
        }
    }
    let mut finalists = distinct(maxima);
    if pilot.len() > SAMPLE_ROWS && finalists.len() > 1 && !costly {
        let close = finalists.iter().filter(|it| it.height > finalists[0].height - CLOSE);
        let starts: Vec<_> = close.map(|it| it.theta.clone()).collect();
        let on_pilot = MixtureLoss { rows: pilot, ..search.loss.clone() };
        finalists.splice(0..0, distinct(search.climb_all(&on_pilot, &starts, &mut failure)?));
        finalists.truncate(FINALISTS);
    }
    if finalists.is_empty() {
        return Err(failure.expect("each climb gives a maximum or a failure").into());
    }
    let declared = |Point { theta, .. }: Point| {
        let (mut values, weights) = (stated.clone(), search.loss.weights(&theta));
        values[..mixture.count - 1].copy_from_slice(&weights[..mixture.count - 1]);
        let own = model.free.iter().filter(|index| **index >= mixture.count - 1);
        own.zip(theta).for_each(|(index, value)| values[*index] = value);
        values
    };
    Ok(finalists.into_iter().map(declared).collect())
}

/// The first of those that tie for the highest.
fn highest(points: &[Point]) -> Option<usize> {
    let top = points.iter().map(|it| it.height).reduce(f64::max)?;
    points.iter().position(|it| it.height > top - TIED / 4.0)
}

fn distinct(mut maxima: Vec<Point>) -> Vec<Point> {
    let mut kept = Vec::new();
    while let Some(best) = highest(&maxima).filter(|_| kept.len() < FINALISTS).map(|it| maxima.remove(it)) {
        maxima.retain(|it| it.height < best.height - TIED);
        kept.push(best);
    }
    kept
}

impl Search<'_> {
    /// At most `count` starts. Half are the likeliest; the rest come in turn, since a low start can climb high.
    fn starts(&self, partitions: Vec<Labels>, count: usize) -> Result<Vec<Vec<f64>>> {
        let is_new = |index: &usize| !partitions[..*index].contains(&partitions[*index]);
        let found: Vec<_> = (0..partitions.len())
            .into_par_iter()
            .filter(is_new)
            .map(|it| self.start(&partitions[it]))
            .collect();
        let mut points: Vec<Point> = Vec::new();
        for point in found.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            // The same parts under other labels.
            if points.iter().all(|it| (it.height - point.height).abs() > 1e-6) {
                points.push(point);
            }
        }
        let mut starts = Vec::new();
        while let Some(best) = highest(&points).filter(|_| starts.len() < count) {
            starts.push(points.remove(if 2 * starts.len() < count { best } else { 0 }).theta);
        }
        Ok(starts)
    }

    fn start(&self, labels: &Labels) -> Result<Option<Point>> {
        let (mut own, mut sizes) = (Vec::new(), Vec::new());
        for (k, component) in self.loss.components.iter().enumerate() {
            let rows: Vec<usize> = (0..labels.len()).filter(|it| labels[*it] == k).collect();
            let is_asked = &self.mixture.is_asked[self.mixture.indices(k)];
            let start =
                if rows.is_empty() { None } else { start_on(component, is_asked, &rows, self.costly)? };
            let Some(start) = start else { return Ok(None) };
            own.push(start);
            sizes.push(rows.iter().map(|it| self.loss.rows.weight(*it)).sum());
        }
        let theta = self.loss.joined(&own, &sizes);
        let height = -self.loss.n() * self.loss.value(&theta)?;
        Ok(height.is_finite().then_some(Point { theta, height }))
    }

    /// About `count` partitions, in which one component's rows go to the others, and it takes some of another's.
    fn splits(&self, from: &Point, round: usize, count: usize) -> Result<Vec<Labels>> {
        let Some(mixed) = self.loss.mixed(&from.theta, false)? else { return Ok(Vec::new()) };
        let parts = self.mixture.count;
        let partition = |turn: usize| {
            let index = round * count + turn;
            let dissolved = index % parts;
            let whole = (dissolved + 1 + index / parts % (parts - 1)) % parts;
            let likeliest = |row: usize| {
                let others = (0..parts).filter(|k| *k != dissolved);
                others.max_by(|a, b| mixed.own[*a][row].total_cmp(&mixed.own[*b][row])).unwrap_or(whole)
            };
            let mut labels = (0..self.loss.rows.len()).map(likeliest).collect();
            // Each pair meets another way to split at its next turn.
            self.partitioner.split(&mut labels, whole, dissolved, index + index / (parts * (parts - 1)));
            labels
        };
        Ok((0..count.max((parts * (parts - 1)).min(4 * count))).map(partition).collect())
    }

    /// The maxima. The first failure is kept.
    fn climb_all(
        &self,
        loss: &MixtureLoss,
        starts: &[Vec<f64>],
        failure: &mut Option<Failure>,
    ) -> Result<Vec<Point>> {
        let (judge, mut maxima) =
            (Judge::new(&loss.components[0].problem.model.domain, loss.rows.clone()), Vec::new());
        for climb in starts.iter().par_map(|it| self.climb(loss, &judge, it)).collect::<Vec<_>>() {
            match attempt(climb)? {
                Ok(maximum) => maxima.push(maximum),
                Err(new) => *failure = failure.take().or(Some(new)),
            }
        }
        Ok(maxima)
    }

    fn climb(&self, loss: &MixtureLoss, judge: &Judge, start: &[f64]) -> Result<Point> {
        let undefined = || {
            let error = failure!(NotADensity, "no start was found at which every component is a density");
            error.advise([message!("Use fewer components, or give values with {}", Setting::Init)])
        };
        let judged = |theta: &[f64]| {
            let (mixed, mut handicap) = (loss.mixed(theta, false)?.ok_or_else(undefined)?, 0.0);
            for (component, own) in loss.components.iter().zip(&mixed.own) {
                let Some(freedom) = component.freedom else { continue };
                judge.check(own, &mixed.total, freedom)?;
                judge.check_width(own, &mixed.total)?;
                handicap += judge.handicap(own, &mixed.total, freedom);
            }
            let height =
                mixed.total.iter().enumerate().map(|(row, it)| loss.rows.weight(row) * it).sum::<f64>();
            height
                .is_finite()
                .then(|| Point { theta: theta.to_vec(), height: height - handicap })
                .ok_or_else(undefined)
        };
        if self.costly {
            return judged(start);
        }
        let (unknowns, here) = (loss.unknowns(), loss.expand(start)?);
        if !here.is_finite() {
            return Err(undefined());
        }
        let (checks, cut_short) = (Cell::new(0), Cell::new(None));
        let check = |theta: &[f64]| {
            let point = judged(theta)?;
            if checks.replace(checks.get() + 1) < self.most_checks {
                return Ok(());
            }
            cut_short.set(Some(point));
            Err(stopped(&unknowns, start, theta))
        };
        let found = match (descend(loss, &unknowns, (start, here), ROUGH, &check), cut_short.take()) {
            (_, Some(point)) => return Ok(point),
            (found, None) => found?,
        };
        let maximum = judged(&found.minimum.theta)?;
        if !found.is_settled && !loss.components.iter().any(|it| it.is_kinked) {
            return Err(stopped(&unknowns, start, &maximum.theta));
        }
        Ok(maximum)
    }
}
