//! Results with one row for each row of a table.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::Fit;
use crate::error::{Error, Result};
use crate::model::Density;
use crate::rows::{Block, Chunk, ColumnNames};
use crate::table::Table;

/// Named columns, with one row for each row of the input.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RowValues {
    /// Each row's line in its file, or its number counted from 1 where there are no lines.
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

    pub(super) fn append(&mut self, next: Self) -> ControlFlow<()> {
        self.lines.extend(next.lines);
        self.columns.resize(next.columns.len(), Vec::new());
        self.columns.iter_mut().zip(next.columns).for_each(|(column, more)| column.extend(more));
        self.names = next.names;
        ControlFlow::Continue(())
    }
}

/// Ends a scan early.
enum Stop {
    Asked,
    Failed(Error),
}

impl From<steinfit_io::Error> for Stop {
    fn from(error: steinfit_io::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl Fit {
    /// Each row's unnormalised `log_density`, and its `score`: for several columns, `score_NAME` for each.
    pub fn predict(&self, table: &Table) -> Result<RowValues> {
        let mut all = RowValues::default();
        self.predict_blocks(table, |block| all.append(block))?;
        Ok(all)
    }

    /// Like [`Fit::predict`], but hands over a block of rows at a time, until `sink` breaks.
    pub fn predict_blocks(
        &self,
        table: &Table,
        sink: impl FnMut(RowValues) -> ControlFlow<()>,
    ) -> Result<()> {
        let estimates: Vec<f64> = self.0.parameters.iter().map(|parameter| parameter.estimate).collect();
        let density = Density::new(&mut self.model()?, &estimates)?;
        let mut names = vec!["log_density".to_string()];
        match &self.0.names.columns[..] {
            [_] => names.push("score".into()),
            columns => names.extend(columns.iter().map(|column| format!("score_{column}"))),
        }
        map_rows(
            table,
            &self.0.names.for_points(),
            &names,
            &|block| Ok(density.columns(&block.columns)),
            sink,
        )
    }
}

/// Runs `compute`, which gives one column for each of `names`, on the table's complete rows.
pub(super) fn map_rows(
    table: &Table,
    used: &ColumnNames,
    names: &[String],
    compute: &(dyn Fn(&Block) -> Result<Vec<f64>> + Sync),
    mut sink: impl FnMut(RowValues) -> ControlFlow<()>,
) -> Result<()> {
    const PIECE_ROWS: usize = 512;
    let layout = used.layout();
    let scanned = table.0.scan(&used.fields(table)?, |batch| {
        let chunk = Chunk { layout, columns: batch.values };
        let size = ((1 << 22) / names.len().max(1)).max(PIECE_ROWS);
        for (block, lines) in chunk.block().pieces(size).zip(batch.lines.chunks(size)) {
            let is_complete = |row: &usize| block.columns.iter().all(|column| !column[*row].is_nan());
            let complete: Vec<usize> = (0..block.len()).filter(is_complete).collect();
            let pieces: Result<Vec<Vec<f64>>> =
                complete.par_chunks(PIECE_ROWS).map(|rows| compute(&block.gather(rows).block())).collect();
            let mut columns = vec![vec![f64::NAN; block.len()]; names.len()];
            for (rows, piece) in complete.chunks(PIECE_ROWS).zip(pieces.map_err(Stop::Failed)?) {
                for (column, values) in columns.iter_mut().zip(piece.chunks(rows.len())) {
                    rows.iter().zip(values).for_each(|(row, value)| column[*row] = *value);
                }
            }
            if sink(RowValues { lines: lines.to_vec(), names: names.to_vec(), columns }).is_break() {
                return Err(Stop::Asked);
            }
        }
        Ok(())
    });
    match scanned {
        Err(Stop::Failed(error)) => Err(error),
        Ok(_) | Err(Stop::Asked) => Ok(()),
    }
}
