//! The first rows of a grid, from which its layout is found.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::cell::Reading;

const MAX_ROWS: usize = 1000;
const MAX_CELLS: usize = 300_000;

/// A cell's text, without its padding and quotes.
#[derive(Clone, Default)]
pub(super) struct Cell<'a> {
    pub text: Cow<'a, [u8]>,
    pub quoted: bool,
}

impl Cell<'_> {
    pub fn name(&self) -> String {
        let text = String::from_utf8_lossy(&self.text);
        text.split(['\r', '\n']).map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// A byte offset in text, or a place among a sheet's filled rows; and the number of lines before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub offset: usize,
    pub lines: u64,
}

pub(super) struct Row<'a> {
    pub start: Place,
    pub end: Place,
    pub cells: Vec<Cell<'a>>,
    pub readings: Vec<Reading>,
    pub follows_empty_row: bool,
}

impl Row<'_> {
    pub fn line(&self) -> u64 {
        self.start.lines + 1
    }

    pub fn text(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |cell| &cell.text)
    }

    pub fn is_number(&self, column: usize) -> bool {
        matches!(self.readings.get(column), Some(Reading::Number { .. }))
    }

    pub fn has_number(&self) -> bool {
        (0..self.cells.len()).any(|column| self.is_number(column))
    }

    /// The number of cells up to the last that holds anything.
    pub fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(1, |last| last + 1)
    }
}

pub(super) struct Sample<'a> {
    pub separator: u8,
    pub rows: Vec<Row<'a>>,
    /// The usual number of cells in a row.
    pub width: usize,
}

impl<'a> Sample<'a> {
    pub fn new(separator: u8, rows: impl Iterator<Item = Row<'a>>) -> Self {
        let mut cells = 0;
        let has_room = |row: &Row| {
            cells += row.cells.len();
            cells - row.cells.len() <= MAX_CELLS
        };
        let rows: Vec<Row> = rows.take(MAX_ROWS).take_while(has_room).collect();
        // Rows with numbers count double, so that a short table outvotes its titles.
        let mut votes = BTreeMap::new();
        rows.iter()
            .for_each(|row| *votes.entry(row.cells.len()).or_insert(0) += 1 + usize::from(row.has_number()));
        let width = votes.into_iter().max_by_key(|&(_, votes)| votes).map_or(0, |(width, _)| width);
        Self { separator, rows, width }
    }
}
