//! What a fit needs to know of rows that it never sees: their tally, and the pilot sample.

use serde::{Deserialize, Serialize};

use super::{Chunk, ColumnNames, Layout, PILOT_ROWS, Table, Tally, pilot_rows, read, transposed};
use crate::base::{Monitor, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct Survey {
    pub(super) tally: Tally,
    /// The rows with the smallest hashes, in that order: each one's hash, number and values.
    pilot: Vec<(u64, usize, Vec<f64>)>,
}

impl Survey {
    pub fn new(partition: &Table, names: &ColumnNames, seed: u64, first_row: usize) -> Result<Self> {
        let (store, tally) = read(partition, names, &Monitor::default())?;
        let chosen = pilot_rows(first_row..first_row + store.len(), seed);
        let rows = store.gather(&chosen.iter().map(|(_, row)| row - first_row).collect::<Vec<_>>())?;
        let pilot = chosen.into_iter().zip(transposed(&rows.columns));
        Ok(Self { tally, pilot: pilot.map(|((hash, row), values)| (hash, row, values)).collect() })
    }

    pub fn merge(&mut self, next: Self) {
        self.tally.merge(next.tally);
        self.pilot.extend(next.pilot);
        self.pilot.sort_by_key(|(hash, ..)| *hash);
        self.pilot.truncate(PILOT_ROWS);
    }

    /// There must be a row.
    pub(super) fn pilot(&self, layout: Layout) -> Chunk {
        Chunk { layout, columns: transposed(&self.pilot.iter().map(|it| it.2.clone()).collect::<Vec<_>>()) }
    }

    /// Every row in its own order, if the pilot holds them all.
    pub(super) fn whole(&mut self, layout: Layout) -> Option<Chunk> {
        (self.tally.rows == self.pilot.len()).then(|| {
            self.pilot.sort_by_key(|(_, row, _)| *row);
            self.pilot(layout)
        })
    }
}
