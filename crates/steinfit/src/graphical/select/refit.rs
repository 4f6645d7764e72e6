//! A step is judged by its edges alone, refitted with no penalty and no multiplier. Judging the shrunken estimate
//! would favour small penalties, and so false edges.

use std::ops::Range;

use super::{Path, best};
use crate::base::Result;
use crate::graphical::loss::Loss;
use crate::graphical::parameters::{Pair, Parameters};
use crate::graphical::solve::{Problem, Ridge, Solver};

/// Steps are judged up to so many edges a node, and further while the best is among the last `PATIENCE`.
const EDGES_A_NODE: usize = 5;
const PATIENCE: usize = 5;
/// A refit needs so many rows for each coupling of the average node.
const ROWS_A_COUPLING: f64 = 4.0;

/// Gives the criterion of a refit from its parameters and its loss.
type Criterion<'a> = &'a mut dyn FnMut(&Parameters, f64) -> Result<f64>;

pub(super) struct Refits<'a, const G: usize>(pub Problem<'a>);

impl<'a, const G: usize> Refits<'a, G> {
    pub fn new(problem: Problem<'a>, loss: &'a Loss<'a>) -> Self {
        Self(Problem { loss, ridge: Ridge::NONE, ..problem })
    }

    fn most_edges(&self) -> usize {
        ((self.0.loss.rows.n() * self.0.names.len() as f64 / (2.0 * G as f64 * ROWS_A_COUPLING)) as usize)
            .max(1)
    }

    /// How many steps are judged in any case.
    pub fn first_steps(&self, path: &mut Path<G>) -> Result<usize> {
        let end = path.end_within(0..usize::MAX, self.most_edges().min(EDGES_A_NODE * self.0.names.len()))?;
        let has_edges = path.kept[..end].iter().any(|it| !it.pairs.is_empty());
        if has_edges { Ok(end) } else { path.end_within(end..end + 1, self.most_edges()) }
    }

    /// The refit of the last of those steps that has one, unless it has no edge.
    pub fn densest(&self, path: &mut Path<G>) -> Result<Option<Parameters>> {
        let mut found = None;
        for step in (0..self.first_steps(path)?).rev() {
            self.judge(&path.kept[step..=step], &mut |refit, loss| {
                found = Some(refit.pruned());
                Ok(loss)
            })?;
            if found.is_some() {
                break;
            }
        }
        Ok(found.filter(|it| !it.pairs.is_empty()))
    }

    /// The criterion of each step that is judged.
    pub fn criteria(&self, path: &mut Path<G>, criterion: Criterion) -> Result<Vec<f64>> {
        let (mut criteria, mut end) = (Vec::new(), self.first_steps(path)?);
        while criteria.len() < end {
            criteria.extend(self.judge(&path.kept[criteria.len()..end], criterion)?);
            if criteria.len() < end {
                break;
            }
            end = path.end_within(end..best(&criteria) + PATIENCE + 1, self.most_edges())?;
        }
        Ok(criteria)
    }

    /// Stops at a step whose refit has no minimum.
    fn judge(&self, steps: &[Parameters], criterion: Criterion) -> Result<Vec<f64>> {
        let mut pairs: Vec<Pair> = steps.iter().flat_map(|it| &it.pairs).copied().collect();
        pairs.sort_unstable();
        pairs.dedup();
        let (n, mut criteria) = (self.0.loss.rows.n(), Vec::new());
        if !self.0.loss.has_room_for(&pairs) {
            return Ok(criteria);
        }
        let mut solver = Solver::<G>::confined(self.0, steps[0].on(pairs.clone()))?;
        // Spins that are perfectly separated have no minimum. This gives them one, and moves 2n·loss by far less
        // than 1.
        let free = if self.0.loss.is_quadratic() { 0.0 } else { 1e-3 / n };
        for (index, step) in steps.iter().enumerate() {
            if index > 0 && step.pairs == steps[index - 1].pairs {
                criteria.push(criteria[index - 1]);
                continue;
            }
            let threshold = |pair| if step.pairs.binary_search(pair).is_ok() { free } else { f64::INFINITY };
            solver.stage = ("refitting each step", index as f64 / steps.len() as f64);
            if !solver.minimize(&pairs.iter().map(threshold).collect::<Vec<_>>(), 1e-3 / n.sqrt())? {
                break;
            }
            criteria.push(criterion(&solver.current.on(step.pairs.clone()), solver.value())?);
        }
        Ok(criteria)
    }
}

impl<const G: usize> Path<'_, G> {
    /// The first of `steps` that has more than `edges`, or that the path lacks.
    fn end_within(&mut self, mut steps: Range<usize>, edges: usize) -> Result<usize> {
        while !steps.is_empty() && self.reach(steps.start)?.is_some_and(|it| it.pairs.len() <= edges) {
            steps.start += 1;
        }
        Ok(steps.start)
    }
}
