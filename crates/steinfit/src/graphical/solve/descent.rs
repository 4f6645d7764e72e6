//! Cyclic descent over the edges, with Anderson's extrapolation (Bertrand and Massias 2021).

use faer::Mat;
use faer::linalg::solvers::Solve;
use fearless_simd::{Level, dispatch};

use super::quadratic::{Quadratic, penalty};
use crate::base::Result;
use crate::base::linalg::dot;

/// Sweeps between extrapolations.
const DEPTH: usize = 5;
/// Couplings are free of units, so one as large as this has run away.
const RUNAWAY: f64 = 1e13;
/// The sweeps may take about so many operations, or else `FEWEST_SWEEPS`.
const MAX_WORK: usize = 2_000_000_000;
const FEWEST_SWEEPS: usize = 1000;
const MOST_SWEEPS: usize = 200_000;

impl<const G: usize> Quadratic<G> {
    /// Whether every edge's KKT residual came within `tolerance`. `go_on` is asked now and then.
    pub fn descend(
        &mut self,
        thresholds: &[f64],
        tolerance: f64,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<bool> {
        let work = 1 + self.state.len() * (20 + self.state.len() / self.node_count());
        let mut history = vec![self.state.clone()];
        for _ in 0..(MAX_WORK / work).clamp(FEWEST_SWEEPS, MOST_SWEEPS) {
            let moved = dispatch!(Level::new(), _simd => self.sweep(thresholds, tolerance));
            if moved == 0 {
                return Ok(true);
            }
            if !self.couplings().iter().all(|value| value.abs() < RUNAWAY) {
                break;
            }
            history.push(self.state.clone());
            if history.len() > DEPTH {
                go_on()?;
                self.try_state(extrapolated(&history, self.couplings().len()), thresholds);
                history = vec![self.state.clone()];
            }
        }
        Ok(false)
    }

    #[inline(always)]
    fn sweep(&mut self, thresholds: &[f64], tolerance: f64) -> usize {
        let mut moved = 0;
        for (index, threshold) in thresholds.iter().enumerate() {
            moved += usize::from(self.update(index, *threshold, tolerance));
        }
        moved
    }

    /// Goes to `state` if the objective is lower there.
    pub fn try_state(&mut self, state: Vec<f64>, thresholds: &[f64]) {
        let objective = |state: &[f64]| self.value_at(state) + penalty::<G>(state, thresholds);
        if objective(&state) < objective(&self.state) {
            self.state = state;
        }
    }
}

/// The mixture of the states whose same mixture of steps is shortest. The first `count` entries are measured.
fn extrapolated(history: &[Vec<f64>], count: usize) -> Vec<f64> {
    let step = |two: &[Vec<f64>]| two[1][..count].iter().zip(&two[0]).map(|(new, old)| new - old).collect();
    let steps: Vec<Vec<f64>> = history.windows(2).map(step).collect();
    let gram =
        Mat::from_fn(DEPTH, DEPTH, |i, j| dot(&steps[i], &steps[j]) * if i == j { 1.0 + 1e-10 } else { 1.0 });
    let shares = gram.partial_piv_lu().solve(Mat::<f64>::ones(DEPTH, 1));
    let (total, last) = (shares.sum(), &history[DEPTH]);
    // As changes from the last state, since the shares can be large.
    let mut mixed = last.clone();
    for (state, share) in history[1..DEPTH].iter().zip(shares.col_as_slice(0)) {
        let share = share / total;
        for ((mixed, value), last) in mixed.iter_mut().zip(state).zip(last) {
            *mixed += share * (value - last);
        }
    }
    mixed
}
