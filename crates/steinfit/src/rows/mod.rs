//! The rows of a fit. Everything that is computed from them is a sum over fixed chunks, merged in order,
//! so the number of threads never changes a result.

mod block;
mod decoder;
mod load;
mod store;
mod summary;
mod sums;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::error::Result;
use crate::progress::Monitor;
pub(crate) use block::{Block, Chunk, Layout, at_points, transposed};
pub(crate) use decoder::{Decoder, labelled_spins};
pub(crate) use load::{ColumnNames, load};
use store::{CHUNK_ROWS, MEMORY_BUDGET, Store};
pub(crate) use summary::{MAD_TO_SD, Spread, Summarizer, median};
pub(crate) use sums::{GramSlot, Plan, Sums, SymmetricSlot, VectorSlot};

/// The most rows in the pilot sample.
const PILOT_ROWS: usize = 10_000;
/// Doubles that unmerged partial sums may take together.
const WAVE_BUDGET: usize = 1 << 23;

/// A request for a sum over rows. It holds plain data, and so do its partial sums.
pub(crate) trait Reduction: Sync {
    type Partial: Send;

    fn reduce(&self, block: &Block) -> Result<Self::Partial>;

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial);

    /// About how many doubles a partial sum holds.
    fn partial_size(&self) -> usize;
}

/// At least one row, with no missing value and no zero weight.
pub(crate) struct Rows {
    store: Store,
    total_weight: f64,
    pilot: Chunk,
    /// The first few that lay on the domain's boundary, as they were moved inside.
    pub edge_rows: Vec<Vec<f64>>,
    /// Tells these rows from others.
    pub fingerprint: String,
    monitor: Monitor,
    passes: AtomicUsize,
}

impl Rows {
    fn new(
        store: Store,
        total_weight: f64,
        edge_rows: Vec<Vec<f64>>,
        fingerprint: u64,
        seed: u64,
        monitor: Monitor,
    ) -> Result<Self> {
        let pilot = store.gather(&pilot_rows(store.len(), seed))?;
        Ok(Self {
            store,
            total_weight,
            pilot,
            edge_rows,
            fingerprint: format!("{fingerprint:016x}"),
            monitor,
            passes: AtomicUsize::new(0),
        })
    }

    pub fn layout(&self) -> Layout {
        self.pilot.layout
    }

    pub fn len(&self) -> usize {
        self.store.len()
    }

    /// The sample size: the number of rows, or the sum of their weights.
    pub fn n(&self) -> f64 {
        self.total_weight
    }

    /// All rows, or a random sample of them if there are many. Any prefix is a random sample too.
    pub fn pilot(&self) -> Block<'_> {
        self.pilot.block()
    }

    pub fn gather(&self, rows: &[usize]) -> Result<Chunk> {
        self.store.gather(rows)
    }

    /// Every row, in memory.
    pub fn all(&self) -> Result<Chunk> {
        self.gather(&(0..self.len()).collect::<Vec<_>>())
    }

    /// The rows with these numbers, of which there is at least one.
    pub fn subset(&self, rows: &[usize]) -> Result<Self> {
        let (mut store, mut total_weight) = (Store::new(self.layout(), MEMORY_BUDGET), 0.0);
        for rows in rows.chunks(CHUNK_ROWS) {
            let chunk = self.gather(rows)?;
            total_weight += chunk.block().total_weight();
            store.append(&chunk.columns)?;
        }
        Self::new(store, total_weight, Vec::new(), 0, 0, self.monitor.clone())
    }

    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    pub fn fold<R: Reduction>(&self, request: &R) -> Result<R::Partial> {
        let chunks = self.len().div_ceil(CHUNK_ROWS);
        let reduce = |index: usize| {
            request.reduce(&Block { first_row: Some(index * CHUNK_ROWS), ..self.store.chunk(index)?.block() })
        };
        let stage = format!("pass {} over the rows", self.passes.fetch_add(1, Ordering::Relaxed) + 1);
        let wave = (WAVE_BUDGET / request.partial_size().max(1)).clamp(2, 128);
        let mut total = None;
        for first in (0..chunks).step_by(wave) {
            self.monitor.report(&stage, first as f64 / chunks as f64)?;
            let indices = first..chunks.min(first + wave);
            // Waking the other threads would cost a small fit most of its time.
            let partials: Result<Vec<R::Partial>> = if chunks == 1 {
                indices.map(reduce).collect()
            } else {
                indices.into_par_iter().map(reduce).collect()
            };
            for partial in partials? {
                match &mut total {
                    None => total = Some(partial),
                    Some(total) => request.merge(total, partial),
                }
            }
        }
        Ok(total.expect("there is at least one row"))
    }
}

/// The rows with the smallest hashes of seed and row number, in order of hash.
fn pilot_rows(count: usize, seed: u64) -> Vec<usize> {
    // A fifth to spare is eighteen standard deviations of the number that pass.
    let threshold = (1.2 * PILOT_ROWS as f64 / count as f64 * u64::MAX as f64) as u64;
    let salt = mix(seed);
    let hashed = (0..count).map(|row| (mix(salt.wrapping_add(row as u64)), row));
    let mut kept: Vec<(u64, usize)> = hashed.filter(|(hash, _)| *hash <= threshold).collect();
    kept.sort_unstable();
    kept.into_iter().take(PILOT_ROWS).map(|(_, row)| row).collect()
}

/// SplitMix64's output for this counter. It is spelled out because saved fits depend on it.
pub(crate) fn mix(counter: u64) -> u64 {
    let z = counter.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
