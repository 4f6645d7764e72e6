//! Results with one row for each row of a table.

use std::ops::ControlFlow;

use super::{Block, Chunk, ColumnNames, Decoder, Table, append_rows};
use crate::base::{Error, ParallelMap, Result};

/// Named columns, with one row for each row of the input.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RowValues {
    /// Each row's line in its file, or its number counted from 1 where there are no lines. In a trace or
    /// a loss curve, its step.
    pub lines: Vec<u64>,
    /// The names of the columns.
    pub names: Vec<String>,
    /// The columns. They hold NaN on rows where an input was missing.
    pub columns: Vec<Vec<f64>>,
}

impl RowValues {
    /// The column with this name.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        self.names.iter().position(|it| it == name).map(|index| self.columns[index].as_slice())
    }
}

/// Takes a block of rows at a time, until it breaks.
pub type Sink<'a> = &'a mut dyn FnMut(RowValues) -> ControlFlow<()>;

/// All the blocks that `run` hands over.
pub fn collect(run: impl FnOnce(Sink) -> Result<()>) -> Result<RowValues> {
    let mut all = RowValues::default();
    run(&mut |next| {
        all.lines.extend(next.lines);
        append_rows(&mut all.columns, next.columns);
        all.names = next.names;
        ControlFlow::Continue(())
    })?;
    Ok(all)
}

/// `prefix` alone for one column, and otherwise before each column's name.
pub(crate) fn titles(prefix: &str, columns: &[String]) -> Vec<String> {
    match columns {
        [_] => vec![prefix.into()],
        _ => columns.iter().map(|column| format!("{prefix}_{column}")).collect(),
    }
}

/// Runs `compute`, which gives one column for each of `names`, on the table's complete rows. With `steps_inside`,
/// rows on the boundary are moved as a fit moves them.
pub(crate) fn map_rows(
    table: &Table,
    used: &ColumnNames,
    steps_inside: bool,
    names: &[String],
    compute: &(dyn Fn(&Block) -> Result<Vec<f64>> + Sync),
    sink: Sink,
) -> Result<()> {
    const PIECE_ROWS: usize = 512;
    let (layout, decoder) = (used.layout(), Decoder::new(used, table)?);
    let mut is_full = false;
    let scanned = table.0.scan(&decoder.fields, |mut batch| {
        decoder.decode(&mut batch)?;
        if steps_inside {
            used.coding.step_inside(&mut batch.values[..layout.dimension]);
        }
        let chunk = Chunk { layout, columns: batch.values };
        let size = ((1 << 22) / names.len().max(1)).max(PIECE_ROWS);
        for (block, lines) in chunk.block().pieces(size).zip(batch.lines.chunks(size)) {
            let is_complete = |row: &usize| block.columns.iter().all(|column| !column[*row].is_nan());
            let complete: Vec<usize> = (0..block.len()).filter(is_complete).collect();
            let pieces: Result<Vec<Vec<f64>>> =
                complete.chunks(PIECE_ROWS).par_map(|rows| compute(&block.gather(rows).block())).collect();
            let mut columns = vec![vec![f64::NAN; block.len()]; names.len()];
            for (rows, piece) in complete.chunks(PIECE_ROWS).zip(pieces?) {
                for (column, values) in columns.iter_mut().zip(piece.chunks(rows.len())) {
                    rows.iter().zip(values).for_each(|(row, value)| column[*row] = *value);
                }
            }
            is_full = sink(RowValues { lines: lines.to_vec(), names: names.to_vec(), columns }).is_break();
            if is_full {
                return Err(Error::Interrupted);
            }
        }
        Ok(())
    });
    // A sink that has had enough ends the scan, and that is no failure.
    if is_full { Ok(()) } else { scanned.map(drop) }
}
