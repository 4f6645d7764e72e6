//! Keeps parsed rows in memory up to a budget, and the rest in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use steinfit_io::Numbers;

use super::{Block, Chunk, Layout, Reduction};
use crate::base::{Error, ParallelMap, Result};

/// Doubles that unmerged partial sums may take together.
const WAVE_BUDGET: usize = 1 << 23;

pub(super) const CHUNK_ROWS: usize = 8192;
pub(super) const MEMORY_BUDGET: usize = 128 << 20;

/// Full chunks in memory, then full chunks in the file, then the chunk that is being filled.
pub(crate) struct Store {
    /// If there are any, these columns of the caller's are all the rows.
    shared: Vec<Numbers>,
    held: Vec<Chunk>,
    most_held: usize,
    spool: Option<Mutex<File>>,
    spooled: usize,
    last: Chunk,
}

impl Store {
    pub fn new(layout: Layout, memory_budget: usize) -> Self {
        let last = Chunk { layout, columns: vec![Vec::new(); layout.columns()] };
        let most_held = memory_budget / chunk_bytes(layout);
        Self { shared: Vec::new(), held: Vec::new(), most_held, spool: None, spooled: 0, last }
    }

    pub fn sharing(layout: Layout, columns: Vec<Numbers>) -> Self {
        Self { shared: columns, ..Self::new(layout, 0) }
    }

    pub fn len(&self) -> usize {
        if let Some(column) = self.shared.first() {
            return (**column).as_ref().len();
        }
        (self.held.len() + self.spooled) * CHUNK_ROWS + self.last.len()
    }

    pub fn append(&mut self, columns: &[Vec<f64>]) -> Result<()> {
        let mut start = 0;
        while start < columns[0].len() {
            if self.last.len() == CHUNK_ROWS {
                self.retire_last().map_err(spool_error)?;
            }
            let end = columns[0].len().min(start + CHUNK_ROWS - self.last.len());
            for (to, from) in self.last.columns.iter_mut().zip(columns) {
                to.extend_from_slice(&from[start..end]);
            }
            start = end;
        }
        Ok(())
    }

    fn retire_last(&mut self) -> io::Result<()> {
        if self.held.len() < self.most_held {
            let fresh = |column: &mut Vec<f64>| std::mem::replace(column, Vec::with_capacity(CHUNK_ROWS));
            let columns = self.last.columns.iter_mut().map(fresh).collect();
            self.held.push(Chunk { layout: self.last.layout, columns });
            return Ok(());
        }
        let spool = match &mut self.spool {
            Some(spool) => spool,
            none => none.insert(Mutex::new(tempfile::tempfile()?)),
        };
        let file = spool.get_mut().unwrap_or_else(PoisonError::into_inner);
        for column in &mut self.last.columns {
            file.write_all(bytemuck::cast_slice(column))?;
            column.clear();
        }
        self.spooled += 1;
        Ok(())
    }

    fn with_chunk<T>(&self, index: usize, visit: impl FnOnce(Block) -> T) -> Result<T> {
        if !self.shared.is_empty() {
            let rows = index * CHUNK_ROWS..self.len().min((index + 1) * CHUNK_ROWS);
            let columns = self.shared.iter().map(|column| &(**column).as_ref()[rows.clone()]).collect();
            return Ok(visit(Block { layout: self.last.layout, columns, first_row: None }));
        }
        Ok(match (index.checked_sub(self.held.len()), &self.spool) {
            (None, _) => visit(self.held[index].block()),
            (Some(place), Some(spool)) if place < self.spooled => {
                visit(self.read(spool, place).map_err(spool_error)?.block())
            }
            _ => visit(self.last.block()),
        })
    }

    /// There must be a row. `report` is told the share that is done.
    pub fn fold<R: Reduction>(
        &self,
        request: &R,
        first_row: usize,
        report: impl Fn(f64) -> Result<()>,
    ) -> Result<R::Partial> {
        let chunks = self.len().div_ceil(CHUNK_ROWS);
        let reduce = |index: usize| {
            self.with_chunk(index, |block| {
                request.reduce(&Block { first_row: Some(first_row + index * CHUNK_ROWS), ..block })
            })?
        };
        let wave = (WAVE_BUDGET / request.partial_size().max(1)).clamp(2, 128);
        let mut total = None;
        for first in (0..chunks).step_by(wave) {
            report(first as f64 / chunks as f64)?;
            let indices = first..chunks.min(first + wave);
            // Waking the other threads would cost a small fit most of its time.
            let partials: Result<Vec<R::Partial>> = if chunks == 1 {
                indices.map(reduce).collect()
            } else {
                indices.into_iter().par_map(reduce).collect()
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

    fn read(&self, spool: &Mutex<File>, place: usize) -> io::Result<Chunk> {
        let layout = self.last.layout;
        let mut columns = vec![vec![0.0; CHUNK_ROWS]; layout.columns()];
        let mut file = spool.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(place as u64 * chunk_bytes(layout) as u64))?;
        columns.iter_mut().try_for_each(|column| file.read_exact(bytemuck::cast_slice_mut(column)))?;
        Ok(Chunk { layout, columns })
    }

    /// The rows with these numbers, in this order. Each chunk is read once at most.
    pub fn gather(&self, rows: &[usize]) -> Result<Chunk> {
        let layout = self.last.layout;
        let mut columns = vec![vec![0.0; rows.len()]; layout.columns()];
        let mut wanted: Vec<(usize, usize)> = rows.iter().copied().zip(0..).collect();
        wanted.sort_by_key(|(row, _)| row / CHUNK_ROWS);
        for run in wanted.chunk_by(|a, b| a.0 / CHUNK_ROWS == b.0 / CHUNK_ROWS) {
            self.with_chunk(run[0].0 / CHUNK_ROWS, |block| {
                for (to, from) in columns.iter_mut().zip(block.columns) {
                    run.iter().for_each(|(row, place)| to[*place] = from[row % CHUNK_ROWS]);
                }
            })?;
        }
        Ok(Chunk { layout, columns })
    }
}

fn chunk_bytes(layout: Layout) -> usize {
    layout.columns() * CHUNK_ROWS * size_of::<f64>()
}

fn spool_error(error: io::Error) -> Error {
    invalid!("cannot keep the rows in a temporary file: {error}. Set TMPDIR to a folder with room")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_from_memory_the_file_and_the_last_chunk() {
        let layout = Layout {
            dimension: 2,
            covariates: 0,
            weighted: false,
            bounded: false,
            dependence: crate::data::Dependence::Independent,
        };
        let mut store = Store::new(layout, chunk_bytes(layout));
        for start in (0..30_000).step_by(3000) {
            let numbers: Vec<f64> = (start..start + 3000).map(f64::from).collect();
            store.append(&[numbers.clone(), numbers.iter().map(|value| -value).collect()]).unwrap();
        }
        assert_eq!((store.len(), store.held.len(), store.spooled), (30_000, 1, 2));
        let gathered = store.gather(&[29_999, 5, 16_384, 8192, 24_575]).unwrap();
        assert_eq!(gathered.columns[0], [29_999.0, 5.0, 16_384.0, 8192.0, 24_575.0]);
        assert_eq!(gathered.columns[1], [-29_999.0, -5.0, -16_384.0, -8192.0, -24_575.0]);
    }
}
