//! The rows of a fit. Everything that is computed from them is a sum over fixed chunks, merged in order,
//! so the number of threads never changes a result.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::{CHUNK_ROWS, MEMORY_BUDGET};
use super::{
    Block, Chunk, ColumnNames, Counts, Encoded, Layout, Partitions, Request, Store, Tally, needs_all_rows,
};
use crate::base::{Monitor, ParallelMap, Result, mix};

/// The most rows in the pilot sample.
pub(super) const PILOT_ROWS: usize = 10_000;

/// A request for a sum over rows. It holds plain data, and so do its partial sums.
pub(crate) trait Reduction: Sync {
    type Partial: Send + Serialize + DeserializeOwned;

    /// The request as it travels to other machines, if it can. Its type must be known to a `serve` function.
    fn encoded(&self) -> Option<Encoded> {
        None
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial>;

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial);

    /// About how many doubles a partial sum holds.
    fn partial_size(&self) -> usize;
}

pub(super) enum Home {
    Here(Store),
    Spread(Arc<dyn Partitions>, Box<ColumnNames>),
}

/// At least one row, with no missing value and no zero weight.
pub(crate) struct Rows {
    home: Home,
    len: usize,
    total_weight: f64,
    pilot: Chunk,
    /// The first few that lay on the domain's boundary, as they were moved inside.
    pub edge_rows: Vec<Vec<f64>>,
    pub counts: Counts,
    pub(super) dropped: super::Dropped,
    /// Tells these rows from others.
    pub fingerprint: String,
    monitor: Monitor,
    /// `None` if passes go unreported.
    passes: Option<AtomicUsize>,
}

impl Rows {
    pub(super) fn new(home: Home, tally: Tally, pilot: Chunk, monitor: Monitor) -> Self {
        let Tally { rows: len, total_weight, edge_rows, counts, dropped, fingerprint, .. } = tally;
        let (fingerprint, passes) = (format!("{fingerprint:016x}"), Some(AtomicUsize::new(0)));
        Self { home, len, total_weight, pilot, edge_rows, counts, dropped, fingerprint, monitor, passes }
    }

    pub(super) fn held(store: Store, tally: Tally, seed: u64, monitor: Monitor) -> Result<Self> {
        let pilot = store
            .gather(&pilot_rows(0..store.len(), seed).into_iter().map(|(_, row)| row).collect::<Vec<_>>())?;
        Ok(Self::new(Home::Here(store), tally, pilot, monitor))
    }

    pub fn without_pass_reports(self) -> Self {
        Self { passes: None, ..self }
    }

    pub fn layout(&self) -> Layout {
        self.pilot.layout
    }

    pub fn len(&self) -> usize {
        self.len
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
        match &self.home {
            Home::Here(store) => store.gather(rows),
            Home::Spread(..) => Err(needs_all_rows()),
        }
    }

    /// Every row, in memory.
    pub fn all(&self) -> Result<Chunk> {
        self.check_here()?;
        self.gather(&(0..self.len()).collect::<Vec<_>>())
    }

    /// The rows with these numbers, of which there is at least one.
    pub fn subset(&self, rows: &[usize]) -> Result<Self> {
        let (mut store, mut tally) = (Store::new(self.layout(), MEMORY_BUDGET), Tally::default());
        for rows in rows.chunks(CHUNK_ROWS) {
            let chunk = self.gather(rows)?;
            (tally.rows, tally.total_weight) =
                (tally.rows + rows.len(), tally.total_weight + chunk.block().total_weight());
            store.append(&chunk.columns)?;
        }
        Ok(Self::held(store, tally, 0, self.monitor.clone())?.without_pass_reports())
    }

    /// Other rows of the same layout, which stand for these.
    pub fn replaced(&self, rows: Chunk, seed: u64) -> Result<Self> {
        let (mut store, mut tally) = (Store::new(self.layout(), MEMORY_BUDGET), Tally::default());
        (tally.rows, tally.total_weight, tally.counts) = (rows.len(), self.total_weight, self.counts);
        store.append(&rows.columns)?;
        Self::held(store, tally, seed, self.monitor.clone())
    }

    /// Rows that were made here. There is at least one.
    pub fn of_chunk(rows: &Chunk, monitor: Monitor) -> Result<Self> {
        let (mut store, mut tally) = (Store::new(rows.layout, MEMORY_BUDGET), Tally::default());
        (tally.rows, tally.total_weight) = (rows.len(), rows.block().total_weight());
        store.append(&rows.columns)?;
        Ok(Self::held(store, tally, 0, monitor)?.without_pass_reports())
    }

    /// Some rows of the pilot, which is here even if the rest are not. There is at least one.
    pub fn of_pilot(&self, rows: &[usize]) -> Result<Self> {
        let (chunk, mut store) = (self.pilot().gather(rows), Store::new(self.layout(), MEMORY_BUDGET));
        store.append(&chunk.columns)?;
        let mut tally = Tally::default();
        (tally.rows, tally.total_weight) = (rows.len(), chunk.block().total_weight());
        Ok(Self::new(Home::Here(store), tally, chunk, self.monitor.clone()).without_pass_reports())
    }

    /// Fails if the rows are on other machines.
    pub fn check_here(&self) -> Result<()> {
        self.gather(&[]).map(drop)
    }

    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    pub fn fold<R: Reduction>(&self, request: &R) -> Result<R::Partial> {
        let pass = self.passes.as_ref().map(|it| it.fetch_add(1, Ordering::Relaxed) + 1);
        let stage = pass.map(|pass| format!("pass {pass} over the rows"));
        let report = |fraction| {
            stage.as_ref().map_or_else(|| self.monitor.check(), |it| self.monitor.report(it, fraction))
        };
        match &self.home {
            Home::Here(store) => store.fold(request, 0, report),
            Home::Spread(partitions, names) => {
                report(0.0)?;
                Request::Fold(ColumnNames::clone(names), request.encoded().ok_or_else(needs_all_rows)?)
                    .send(partitions)
            }
        }
    }
}

/// The rows with the smallest hashes of seed and row number, each after its hash, and in that order.
pub(super) fn pilot_rows(rows: Range<usize>, seed: u64) -> Vec<(u64, usize)> {
    // A fifth to spare is eighteen standard deviations of the number that pass.
    let threshold = (1.2 * PILOT_ROWS as f64 / rows.len() as f64 * u64::MAX as f64) as u64;
    let salt = mix(seed);
    let pass = |first: usize| -> Vec<(u64, usize)> {
        let hashed =
            (first..rows.end.min(first + CHUNK_ROWS)).map(|row| (mix(salt.wrapping_add(row as u64)), row));
        hashed.filter(|(hash, _)| *hash <= threshold).collect()
    };
    let mut kept: Vec<(u64, usize)> = rows.clone().step_by(CHUNK_ROWS).par_map(pass).flatten().collect();
    kept.sort_unstable();
    kept.truncate(PILOT_ROWS);
    kept
}
