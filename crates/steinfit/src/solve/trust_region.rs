//! Newton's method in a trust region, for a mean negative log-likelihood. Unlike the other objectives, that may have
//! its minimum at a limit: at infinity, at a bound, or at a wall beyond which it is undefined.

use super::local::Local;
use super::unknown::moved;
use super::{Expansion, Minimum, Objective, Path, Unknown, stopped};
use crate::base::linalg::{Factor, dot};
use crate::base::{Error, Result};

/// The tolerance of a final search, in n times the objective.
pub(crate) const FINE: f64 = 1e-4;
const NEGLIGIBLE: f64 = 1e-18;
/// A step that changes an unknown by this share of itself is long.
const LONG: f64 = 0.005;
/// This keeps steps from sliding far along a direction that a singular metric does not see.
const RIDGE: f64 = 1e-3;
const MAX_ITERATIONS: usize = 300;
/// Progress is judged over so many steps.
const WINDOW: usize = 4;
/// The longest step on a log or logit scale, and the least that its square counts in the metric, which vanishes
/// towards a limit.
const MAX_BOUNDED_STEP: f64 = 3.0;
const BOUNDED_METRIC: f64 = 0.02;
/// Once the information has grown by this factor, a scale has collapsed onto some rows.
const COLLAPSED: f64 = 1e19;
/// A wall is looked for once so many steps in a row have met undefined values.
const BUMPS: usize = 3;

pub(crate) struct Descended {
    /// Its Hessian leaves out the unknowns at a wall, and is `None` if it is not definite.
    pub minimum: Minimum,
    pub walls: Vec<usize>,
    pub runaway: Option<Runaway>,
    /// Whether it is a minimum or a limit. If not, the steps stopped for another reason, such as a kink.
    pub is_settled: bool,
    pub last: Expansion,
}

/// The objective falls ever less, and ever flatter, along a line.
pub(crate) struct Runaway {
    /// A point further along it.
    pub further: Vec<f64>,
    /// The unknown that moves most.
    pub leader: usize,
    /// Those on which the objective closes in as it runs, as a location does on the row where a support comes to end.
    pub pinned: Vec<usize>,
}

/// Stops when n times the fall that is left is below `tolerance`. `check` may give up on a point.
pub(crate) fn descend(
    objective: &dyn Objective,
    unknowns: &[Unknown],
    (start, here): (&[f64], Expansion),
    tolerance: f64,
    check: &dyn Fn(&[f64]) -> Result<()>,
) -> Result<Descended> {
    let (n, first) = (objective.n(), here.metric().clone());
    let path = vec![(start.to_vec(), here.value)];
    let (walls, bumps, window_start, last_step) = Default::default();
    let mut search =
        Search { objective, unknowns, path, here, radius: 1.0, walls, bumps, window_start, last_step };
    for iteration in 1..=MAX_ITERATIONS {
        let mut local = Local::new(&search.along_walls(BOUNDED_METRIC), unknowns, search.theta());
        let (step, weakest) = local.newton_step().unzip();
        if step.is_none() && Factor::new(search.along_walls(BOUNDED_METRIC).metric()).is_none() {
            local.stiffen(RIDGE);
        }
        let remaining = step.as_ref().map_or(f64::INFINITY, |step| -n * dot(step, &local.gradient) / 2.0);
        // Towards a limit little remains too, but the steps stay long.
        let runaway = step
            .as_ref()
            .filter(|_| remaining <= tolerance)
            .map(|it| search.runaway(it))
            .transpose()?
            .flatten();
        // What is left of the gradient bends the Hessian, which matters in a narrow curved valley.
        let narrowness =
            if tolerance <= FINE { (100.0 * weakest.unwrap_or(1.0)).powi(2).min(1.0) } else { 1.0 };
        let last_step = step
            .filter(|_| runaway.is_none() && remaining <= narrowness * tolerance.min(tolerance.powi(3) * n));
        let is_stagnant = search.recent_fall() * n < tolerance;
        if runaway.is_some() || last_step.is_some() || is_stagnant || !search.step(&local)? {
            if search.leave_walls()? {
                continue;
            }
            let runaway = if runaway.is_none() && last_step.is_none() {
                search.runaway(&search.last_step.clone())?
            } else {
                runaway
            };
            let runaway = if tolerance <= FINE { search.confirm(runaway)? } else { runaway };
            let fall = -n * dot(&local.natural_step(&local.gradient), &local.gradient) / 2.0;
            let is_settled = runaway.is_some() || remaining.min(fall) < 0.01;
            if let Some(step) = last_step.filter(|_| search.walls.is_empty()) {
                search.path.push((search.after(&step), search.here.value - remaining / n));
            }
            let (hessian, Search { path, here, walls, .. }) =
                (Factor::new(&search.along_walls(0.0).hessian), search);
            let (theta, value) = path[path.len() - 1].clone();
            let minimum = Minimum { theta, value, hessian, iterations: iteration, path, moved: 0.0 };
            let walls = walls.into_iter().map(|(k, _)| k).collect();
            return Ok(Descended { minimum, walls, runaway, is_settled, last: here });
        }
        let has_collapsed = |k: usize| {
            let (before, now) = (first[(k, k)], search.here.metric()[(k, k)]);
            before > 0.0
                && now > COLLAPSED * before
                && now * search.theta()[k].powi(2) > 1e-3
                && search.recent_fall() * n > 1.0
        };
        if iteration > 20 && (0..start.len()).any(has_collapsed) {
            break;
        } else if iteration % 6 == 0 {
            check(search.theta())?;
        }
    }
    Err(stopped(unknowns, start, search.theta()))
}

struct Search<'a> {
    objective: &'a dyn Objective,
    unknowns: &'a [Unknown],
    path: Path,
    here: Expansion,
    /// In the metric.
    radius: f64,
    /// Each unknown that is at a wall, with a move that would cross it.
    walls: Vec<(usize, f64)>,
    bumps: usize,
    /// The first point of the path that progress is judged from.
    window_start: usize,
    last_step: Vec<f64>,
}

impl Search<'_> {
    fn theta(&self) -> &[f64] {
        &self.path[self.path.len() - 1].0
    }

    fn after(&self, step: &[f64]) -> Vec<f64> {
        moved(self.unknowns, self.theta(), step)
    }

    fn with(&self, k: usize, value: f64) -> Vec<f64> {
        let mut theta = self.theta().to_vec();
        theta[k] = value;
        theta
    }

    fn recent_fall(&self) -> f64 {
        self.path
            .len()
            .checked_sub(WINDOW + 1)
            .filter(|at| *at >= self.window_start)
            .map_or(f64::INFINITY, |at| self.path[at].1 - self.here.value)
    }

    /// The expansion in which unknowns at a wall have no reason to move.
    fn along_walls(&self, bounded_metric: f64) -> Expansion {
        let (mut here, mut metric) = (self.here.clone(), self.here.metric().clone());
        for (k, unknown) in self.unknowns.iter().enumerate().filter(|(_, it)| it.is_bounded()) {
            metric[(k, k)] += bounded_metric / unknown.slopes(self.theta()[k]).0.powi(2);
        }
        for (k, _) in &self.walls {
            here.gradient[*k] = 0.0;
            for matrix in [&mut here.hessian, &mut metric] {
                matrix.row_mut(*k).fill(0.0);
                matrix.col_mut(*k).fill(0.0);
                matrix[(*k, *k)] = 1.0;
            }
        }
        Expansion { metric: Some(metric), ..here }
    }

    /// The least damped step that stays within the region.
    fn longest_step(&self, local: &Local) -> Option<Vec<f64>> {
        let within = |damping: f64| {
            let is_short = |(it, step): (&Unknown, &f64)| !it.is_bounded() || step.abs() <= MAX_BOUNDED_STEP;
            local.step(damping).filter(|step| {
                local.length(step) <= self.radius && self.unknowns.iter().zip(step).all(is_short)
            })
        };
        within(0.0).or_else(|| {
            let ([mut low, mut high], mut best) = ([-30.0, 70.0], None);
            while high - low > 0.2 {
                let middle = f64::midpoint(low, high);
                match within(middle.exp()) {
                    Some(step) => (high, best) = (middle, Some(step)),
                    None => low = middle,
                }
            }
            best
        })
    }

    /// Takes one step downhill, if there is one to take.
    fn step(&mut self, local: &Local) -> Result<bool> {
        let mut bumps = 0;
        while let Some(step) = self.longest_step(local) {
            let (predicted, length, theta) =
                (local.predicted_fall(&step), local.length(&step), self.after(&step));
            if predicted <= (0.01 * self.here.noise).min(NEGLIGIBLE) || theta == self.theta() {
                break;
            }
            let is_admitted = self.unknowns.iter().zip(&theta).all(|(it, value)| it.admits(*value));
            let there = if is_admitted { self.objective.expand(&theta)? } else { Expansion::undefined() };
            let agreement = (self.here.value - there.value + self.here.noise) / predicted;
            if there.is_finite() && agreement > 0.01 {
                self.radius = match agreement {
                    ..0.25 => length / 2.0,
                    0.6.. if bumps == 0 => self.radius.max(2.5 * length),
                    _ => self.radius,
                };
                self.bumps = if bumps > 0 { self.bumps + 1 } else { self.bumps.saturating_sub(1) };
                self.path.push((theta, there.value));
                (self.here, self.last_step) = (there, step);
                return Ok(true);
            }
            if !there.is_finite() {
                bumps += 1;
                if self.bumps + bumps > BUMPS && bumps % BUMPS == 1 && self.find_wall(&theta)? {
                    return Ok(true);
                }
            }
            self.radius = length / 3.0;
        }
        Ok(false)
    }

    /// Moves to a wall, if some unknown meets one on its own and downhill, on the way to the undefined point `beyond`.
    fn find_wall(&mut self, beyond: &[f64]) -> Result<bool> {
        let slack = 0.01 / self.objective.n();
        'unknowns: for (k, mut outer) in beyond.iter().copied().enumerate() {
            let (mut inner, mut lowest) = (self.theta()[k], self.here.value);
            let across = outer - inner;
            if across == 0.0 || self.objective.value(&self.with(k, outer))?.is_finite() {
                continue;
            }
            for _ in 0..30 {
                // Most walls are at zero.
                let middle = if inner * outer < 0.0 { 0.0 } else { inner.midpoint(outer) };
                match self.objective.value(&self.with(k, middle))? {
                    value if !value.is_finite() => outer = middle,
                    value if value > lowest + slack => continue 'unknowns,
                    value => (inner, lowest) = (middle, value.min(lowest)),
                }
                if inner == 0.0 {
                    break;
                }
            }
            let theta = self.with(k, inner);
            let there = self.objective.expand(&theta)?;
            let usual = self.here.gradient[k].abs().max(self.here.metric()[(k, k)].sqrt());
            if there.is_finite() && there.gradient[k].abs() > 1e4 * usual {
                // The objective falls without bound there.
                return Err(stopped(self.unknowns, &self.path[0].0, &theta));
            } else if there.is_finite() {
                self.path.push((theta, there.value));
                self.walls.push((k, 1e-6 * across));
                self.window_start = self.path.len() - 1;
                (self.here, self.radius, self.bumps) = (there, self.radius.max(0.1), 0);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Frees the unknowns that no longer press on their walls, and tells whether there were any.
    fn leave_walls(&mut self) -> Result<bool> {
        let (before, mut kept) = (self.walls.len(), Vec::new());
        for (k, across) in self.walls.clone() {
            let presses = self.here.gradient[k] * across < 0.0;
            if presses && !self.objective.value(&self.with(k, self.theta()[k] + across))?.is_finite() {
                kept.push((k, across));
            }
        }
        self.walls = kept;
        if self.walls.len() < before {
            // The steps along the wall say nothing of the progress to come.
            self.window_start = self.path.len() - 1;
        }
        Ok(self.walls.len() < before)
    }

    /// Moves each unknown alone by its standard error, which near a regular minimum costs a half in n times the objective.
    /// That finds a runaway along a curve, and the unknowns that a runaway pins.
    fn confirm(&self, mut runaway: Option<Runaway>) -> Result<Option<Runaway>> {
        let (theta, n) = (self.theta(), self.objective.n());
        let error = |k: usize| {
            (n * self.here.hessian[(k, k)].abs()).sqrt().recip() / self.unknowns[k].slopes(theta[k]).0
        };
        let moved = |k: usize, step: f64| self.with(k, self.unknowns[k].moved(theta[k], step));
        let cost = |theta: &[f64]| Ok::<_, Error>(n * (self.objective.value(theta)? - self.here.value));
        let free = || {
            (0..theta.len()).filter(|k| self.walls.iter().all(|(wall, _)| wall != k) && error(*k).is_finite())
        };
        for k in free() {
            let steps = match (self.unknowns[k].is_bounded(), error(k)) {
                (true, MAX_BOUNDED_STEP..) => vec![MAX_BOUNDED_STEP, -MAX_BOUNDED_STEP],
                (false, error) if error > 10.0 * theta[k].abs() => vec![error.copysign(theta[k])],
                _ => Vec::new(),
            };
            for step in steps {
                let (further, usual) = (moved(k, step), (step / error(k)).powi(2) / 2.0);
                // One that is flat both ways is not identifiable.
                if runaway.is_none()
                    && cost(&further)? < 0.04 * usual
                    && cost(&moved(k, -step))?.min(1.0) > FINE
                {
                    runaway = Some(Runaway { further, leader: k, pinned: Vec::new() });
                }
            }
        }
        let Some(Runaway { further, leader, pinned }) = &mut runaway else { return Ok(None) };
        for k in free().filter(|k| k != leader && self.unknowns[*k].relative(theta[*k], error(*k)) < 0.1) {
            let costs = [cost(&moved(k, error(k)))?, cost(&moved(k, -error(k)))?];
            let is_running = (further[k] - theta[k]).abs() > 0.1 * theta[k].abs();
            pinned.extend((!is_running && !costs.iter().all(|it| (0.05..10.0).contains(it))).then_some(k));
        }
        Ok(runaway)
    }

    /// Near a minimum the curvature along a step is the same two steps on. Towards a limit it fades.
    fn runaway(&self, step: &[f64]) -> Result<Option<Runaway>> {
        let theta = self.theta();
        let stride = |k: &usize| {
            let is_outward = self.unknowns[*k].is_bounded() || step[*k] * theta[*k] > 0.0;
            if is_outward { self.unknowns[*k].relative(theta[*k], step[*k]) } else { 0.0 }
        };
        let leader = (0..step.len()).max_by(|a, b| stride(a).total_cmp(&stride(b)));
        let Some(leader) = leader.filter(|k| stride(k) >= LONG) else { return Ok(None) };
        let further = self.after(&step.iter().map(|it| 2.0 * it).collect::<Vec<_>>());
        let there = self.objective.expand(&further)?;
        if !there.is_finite() || (there.value - self.here.value - self.here.noise) * self.objective.n() > 0.1
        {
            return Ok(None);
        }
        let [near, far] =
            [(&self.here, theta), (&there, &further)].map(|(at, theta)| Local::new(at, self.unknowns, theta));
        Ok((far.bend(step).abs() < 0.6 * near.bend(step).abs()).then_some(Runaway {
            further,
            leader,
            pinned: Vec::new(),
        }))
    }
}
