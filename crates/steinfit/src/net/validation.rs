//! The loss on fixed batches, so that two checks differ by their weights alone.

use rayon::prelude::*;

use super::Loss;
use super::batch::{Batch, rows_for};
use super::model::Workspace;
use super::real::converted;
use super::setup::Setup;
use crate::base::Stream;

const PIECE_ROWS: usize = 128;
/// Rows are repeated with fresh noise until a check has about this many.
const CHECK_ROWS: usize = 8192;

/// Batches whose noise is drawn once.
pub(super) struct FixedBatches {
    batches: Vec<Batch<f32>>,
    rows: usize,
}

impl FixedBatches {
    pub fn new(setup: &Setup, rows: &[&[f32]]) -> Self {
        let (loss, mut random) = (setup.model.loss, Stream::TrainingChecks.generator(setup.settings.seed, 0));
        let most = rows_for(CHECK_ROWS, loss).max(setup.settings.held_out);
        let repeats = if loss == Loss::Exact { 1 } else { most.div_ceil(rows.len()) };
        let batch = |rows: &[&[f32]]| {
            let mut batch = Batch::default();
            batch.draw(rows.iter().copied(), &setup.levels, loss, &mut random);
            batch
        };
        let rows = &rows[..rows.len().min(most)];
        let batches = rows.repeat(repeats).chunks(rows_for(PIECE_ROWS, loss)).map(batch).collect();
        Self { batches, rows: rows.len() }
    }

    /// Each row's mean loss, over its noises.
    pub fn losses(&self, setup: &Setup, params: &[f32]) -> Vec<f64> {
        let losses = |work: &mut Workspace<f32>, batch| -> Vec<f64> {
            setup.model.losses(params, batch, work);
            converted(&work.out.losses)
        };
        let all = self.batches.par_iter().map_init(Workspace::default, losses).collect::<Vec<_>>().concat();
        let (copies, mut means) = (PIECE_ROWS / rows_for(PIECE_ROWS, setup.model.loss), vec![0.0; self.rows]);
        for (index, loss) in all.iter().enumerate() {
            means[index / copies % self.rows] += loss / (all.len() / self.rows) as f64;
        }
        means
    }
}
