//! Minimises the loss plus 2λ·Σ ωⱼωₖ‖Θⱼₖ‖.
//!
//! Descent runs on a working set of pairs. The strong rule (Tibshirani et al. 2012) says when that must grow, and
//! the KKT conditions of all other pairs are checked at the end. A loss that is not quadratic takes proximal Newton
//! steps, which keep a Hessian for as long as it serves.

mod descent;
mod group;
mod quadratic;
mod warm;

use super::loss::{Gradient, Loss};
use super::parameters::{Pair, Parameters, all_pairs, pair_count};
use super::penalty::Penalty;
use crate::base::{Monitor, Result, Setting};
pub(super) use quadratic::Quadratic;
use quadratic::penalty;

const MAX_NEWTON_STEPS: usize = 200;
/// Pairs are visited in tiles of so many nodes a side, whose parts of the state then stay in cache.
const TILE: usize = 8;

/// What is added to the Gram blocks' diagonals.
#[derive(Clone, Copy)]
pub(super) struct Ridge {
    pub multiplier: f64,
    /// Whether the diagonals are those of centred statistics, so that a column's zero does not matter.
    pub is_centred: bool,
}

impl Ridge {
    pub const NONE: Self = Self { multiplier: 1.0, is_centred: true };
}

/// All but the size of the penalty.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub loss: &'a Loss<'a>,
    pub penalty: &'a Penalty,
    pub ridge: Ridge,
    pub names: &'a [String],
    pub monitor: &'a Monitor,
}

/// Why a penalty has no solution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Obstacle {
    NoRoom,
    NoMinimum,
}

impl Problem<'_> {
    pub fn quadratic<const G: usize>(&self, centre: &Parameters, slopes: &Gradient) -> Result<Quadratic<G>> {
        Quadratic::new(self.loss.basis, self.loss.blocks(centre)?, self.ridge, centre, slopes).map_err(|node| {
            failure!(NotIdentifiable, "not identifiable: column `{}` has too few different values where the diffusion gives weight; leave \
                 it out with {}, or use {} for columns of two values", self.names[node], Setting::Columns, Setting::Model.to("ising"))
        })
    }
}

/// `G` is the number of parameters in an edge.
pub(super) struct Solver<'a, const G: usize> {
    problem: Problem<'a>,
    /// On the working set.
    pub current: Parameters,
    /// At `current`, unless the working set is closed and the loss quadratic.
    slopes: Gradient,
    /// Absent once it is out of date.
    model: Option<Quadratic<G>>,
    /// Whether no more pairs can join.
    is_closed: bool,
    /// The penalty that `current` solves, and an earlier one with the model's state there.
    lambda: f64,
    earlier: Option<(f64, Vec<f64>)>,
    /// What the monitor is told.
    pub stage: (&'static str, f64),
}

impl<'a, const G: usize> Solver<'a, G> {
    /// A solver for the pairs that `start` lists, and no others.
    pub fn confined(problem: Problem<'a>, start: Parameters) -> Result<Self> {
        let slopes = problem.loss.slopes(&start)?;
        slopes.check_finite()?;
        let stage = ("the penalty path", 0.0);
        let (model, earlier) = (None, None);
        Ok(Self { problem, current: start, slopes, model, is_closed: true, lambda: 0.0, earlier, stage })
    }

    /// A solver at the empty graph, and so at the largest penalty.
    pub fn new(problem: Problem<'a>) -> Result<Self> {
        let mut solver = Self { is_closed: false, ..Self::confined(problem, problem.loss.basis.origin())? };
        solver.minimize(&[], 1e-12)?;
        solver.lambda = solver.inactive().iter().map(|(entry, _)| *entry).fold(0.0, f64::max);
        Ok(solver)
    }

    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// How many pairs of columns are joined.
    pub fn edge_count(&self) -> usize {
        let nodes = &self.problem.loss.basis.nodes;
        let mut pairs: Vec<Pair> = self.current.edges().map(|(pair, _)| nodes.columns(pair)).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs.len()
    }

    /// Goes back to a solution that was found before.
    pub fn return_to(&mut self, lambda: f64, solution: &Parameters) -> Result<()> {
        self.current = solution.on(std::mem::take(&mut self.current.pairs));
        (self.slopes, self.lambda, self.earlier) = (self.problem.loss.slopes(&self.current)?, lambda, None);
        if let Some(model) = &mut self.model {
            model.recentre(&self.current, &self.slopes);
        }
        Ok(())
    }

    pub fn solve(&mut self, lambda: f64, tolerance: f64) -> Result<Option<Obstacle>> {
        // If the likely pairs do not fit, the necessary ones may.
        self.admit((2.0 * lambda - self.lambda).min(lambda));
        loop {
            let thresholds: Vec<f64> =
                self.current.pairs.iter().map(|it| self.problem.penalty.threshold(*it, lambda)).collect();
            self.follow_trend(lambda, &thresholds);
            if !self.minimize(&thresholds, tolerance)? {
                return Ok(Some(Obstacle::NoMinimum));
            }
            self.lambda = lambda;
            match self.admit(lambda) {
                None => return Ok(Some(Obstacle::NoRoom)),
                Some(false) => return Ok(None),
                Some(true) => {}
            }
        }
    }

    /// While the edges stay the same, a quadratic loss's solution is linear in λ.
    fn follow_trend(&mut self, lambda: f64, thresholds: &[f64]) {
        let Some(model) = self.model.as_mut().filter(|_| self.problem.loss.is_quadratic()) else { return };
        if let Some((before, state)) = self.earlier.replace((self.lambda, model.state.clone())) {
            let share = (lambda - self.lambda) / (self.lambda - before);
            let guess = model.state.iter().zip(state).map(|(now, then)| now + share * (now - then));
            model.try_state(guess.collect(), thresholds);
        }
    }

    /// The pairs outside the working set, each with the penalty below which it would enter.
    fn inactive(&self) -> Vec<(f64, Pair)> {
        let nodes = self.current.own.len();
        let mut is_inside = vec![false; nodes * nodes];
        self.current.pairs.iter().for_each(|[j, k]| is_inside[j * nodes + k] = true);
        let length = |pair| self.slopes.of_pair(pair).map(|it| it * it).sum::<f64>().sqrt();
        let entry = |pair: Pair| (length(pair) / self.problem.penalty.rate(pair), pair);
        all_pairs(nodes).filter(|[j, k]| !is_inside[j * nodes + k]).map(entry).collect()
    }

    /// Grows the working set if a pair outside it would enter above `lambda`. `None` if there is no room.
    fn admit(&mut self, lambda: f64) -> Option<bool> {
        let mut inactive = if self.is_closed { Vec::new() } else { self.inactive() };
        let needed = inactive.iter().filter(|(entry, _)| *entry > lambda).count();
        if needed == 0 {
            return Some(false);
        }
        inactive.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        // New blocks take a pass over the rows, so the set grows by a factor, and soon takes in all pairs.
        let (nodes, known) = (self.current.own.len(), self.current.pairs.len());
        let generous = (2 * known).max(4 * nodes);
        let takes_all = 3 * (known + generous) >= pair_count(nodes) || self.problem.loss.has_cheap_blocks();
        let eager = if takes_all { inactive.len() } else { generous };
        let grown = |count: usize| -> Vec<Pair> {
            let joining = inactive.iter().take(count).map(|(_, pair)| pair);
            self.current.pairs.iter().chain(joining).copied().collect()
        };
        let counts = [eager, generous, generous / 8, needed.min(generous)];
        let mut choices = counts.into_iter().filter(|it| *it > 0).map(grown);
        let mut pairs = choices.find(|it| self.problem.loss.has_room_for(it))?;
        pairs.sort_unstable_by_key(|&[j, k]| (j / TILE, k / TILE, j, k));
        (self.is_closed, self.model, self.earlier) = (pairs.len() == pair_count(nodes), None, None);
        self.current = self.current.on(pairs);
        Some(true)
    }

    /// Minimises over the working set, with a threshold for each of its pairs. Tells whether that succeeded.
    pub fn minimize(&mut self, thresholds: &[f64], tolerance: f64) -> Result<bool> {
        let (problem, (stage, fraction)) = (self.problem, self.stage);
        let go_on = || problem.monitor.report(stage, fraction);
        let mut last_step = f64::INFINITY;
        for _ in 0..MAX_NEWTON_STEPS {
            go_on()?;
            let model = match &mut self.model {
                Some(model) => model,
                none => none.insert(problem.quadratic(&self.current, &self.slopes)?),
            };
            // An early Newton step need not be exact.
            let slack = if problem.loss.is_quadratic() { 0.0 } else { 1e-3 * last_step.min(0.1) };
            if !model.descend(thresholds, tolerance.max(slack), &go_on)? {
                return Ok(false);
            }
            let mut target = model.parameters();
            if problem.loss.is_quadratic() {
                if !self.is_closed {
                    self.slopes = problem.loss.slopes(&target)?;
                }
                self.current = target;
                return Ok(true);
            }
            self.slopes.move_offsets(problem.loss.basis, &mut target);
            let step =
                target.values().zip(self.current.values()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
            let is_whole = self.search(&target, thresholds)?;
            let is_done = step <= 10.0 * tolerance && slack <= tolerance;
            match &mut self.model {
                Some(model) if is_done || (is_whole && step < 0.3 * last_step) => {
                    model.recentre(&self.current, &self.slopes)
                }
                model => *model = None,
            }
            if is_done {
                return Ok(true);
            }
            last_step = step.max(tolerance);
        }
        Ok(false)
    }

    /// Moves towards `target` as far as lowers the objective, and tells whether that was all the way.
    fn search(&mut self, target: &Parameters, thresholds: &[f64]) -> Result<bool> {
        let objective =
            |slopes: &Gradient, at: &Parameters| slopes.value + penalty::<G>(&at.couplings, thresholds);
        let before = objective(&self.slopes, &self.current);
        for halvings in 0..40 {
            let trial = self.current.towards(target, 0.5f64.powi(halvings));
            let slopes = self.problem.loss.slopes(&trial)?;
            if objective(&slopes, &trial) <= before + 1e-12 * before.abs() {
                (self.current, self.slopes) = (trial, slopes);
                return Ok(halvings == 0);
            }
        }
        Ok(false)
    }

    /// The loss at the last minimum, with any ridge.
    pub fn value(&self) -> f64 {
        match &self.model {
            Some(model) if self.problem.loss.is_quadratic() => model.value_at(&model.state),
            _ => self.slopes.value,
        }
    }
}
