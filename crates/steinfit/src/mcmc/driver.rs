//! Warm-up, thinning and diagnostics, for any Markov move.

use super::ChainDiagnostics;
use crate::base::Result;
use crate::data::Columns;

const MAX_THINNING: f64 = 50.0;

/// From a correlation time to the steps between draws.
type Thinning = fn(f64) -> f64;

/// How long chains run, in steps of their move.
pub(crate) struct Schedule {
    pub warm_up: usize,
    /// For a move that forgets slowly: the length of a trial, and the thinning for the correlation time that it shows.
    pub trial: Option<(usize, Thinning)>,
    /// In each chain. Fewer would make the diagnostics unreliable, so a small sample is thinned from these.
    pub fewest_draws: usize,
}

/// What every chain is to do next: discard `warm_up` steps, and then keep `length` states, `thinning` steps apart.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub warm_up: usize,
    pub length: usize,
    pub thinning: usize,
}

impl Schedule {
    /// `count` draws from so many chains. `advance` moves them all, and gives each one's kept states.
    pub fn draw(
        &self,
        chains: usize,
        count: usize,
        mut advance: impl FnMut(Run) -> Result<Vec<Columns>>,
        diagnose: impl Fn(&[Columns]) -> ChainDiagnostics,
    ) -> Result<(Columns, ChainDiagnostics)> {
        let rounds = count.div_ceil(chains);
        let mut run = Run { warm_up: self.warm_up, length: rounds.max(self.fewest_draws), thinning: 1 };
        if let Some((length, thinning)) = self.trial {
            let time = (chains * length) as f64 / diagnose(&advance(Run { length, ..run })?).effective_size;
            (run.warm_up, run.thinning) = (0, (thinning(time).clamp(1.0, MAX_THINNING) as usize).max(1));
        }
        let traces = advance(run)?;
        // The chains take turns, so that any part of the output holds all of them.
        let kept = |axis: usize| {
            (0..count).map(|draw| traces[draw % chains][axis][draw / chains * run.length / rounds]).collect()
        };
        Ok(((0..traces[0].len()).map(kept).collect(), diagnose(&traces)))
    }
}
