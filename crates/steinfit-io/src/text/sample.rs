//! The first rows of a file as one separator splits them, and the choice among separators.

use std::collections::BTreeMap;

use super::records::{Cell, Dialect, Malformed, Place, Record, Records, Separator};
use crate::Error;
use crate::cell::{self, Mark, Reading};
use crate::error::quote;

const MAX_ROWS: usize = 1000;
const MAX_CELLS: usize = 300_000;
/// In order of preference: a later one is more likely to be part of a cell.
const SEPARATORS: [Separator; 5] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b';'),
    Separator::Byte(b'|'),
    Separator::Byte(b','),
    Separator::Spaces,
];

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
    pub dialect: Dialect,
    pub rows: Vec<Row<'a>>,
    pub comments: Vec<(Place, &'a [u8])>,
    /// The usual number of cells in a row.
    pub width: usize,
    pub malformed: Option<(Place, Malformed)>,
}

impl<'a> Sample<'a> {
    pub fn new(text: &'a [u8], dialect: Dialect, start: Place) -> Self {
        let mut sample = Self { dialect, rows: Vec::new(), comments: Vec::new(), width: 0, malformed: None };
        let mut records = Records::new(text, dialect, start);
        let (mut cells, mut cell_count, mut follows_empty_row) = (Vec::new(), 0, false);
        while let Some((start, record)) = records.next(&mut cells) {
            match record {
                Ok(Record::Empty) => follows_empty_row = true,
                Ok(Record::Comment(comment)) => sample.comments.push((start, comment)),
                Ok(Record::Row) => {
                    let readings = cells.iter().map(|cell| cell::read(cell.text)).collect();
                    let end = records.place;
                    sample.rows.push(Row { start, end, cells: cells.clone(), readings, follows_empty_row });
                    cell_count += cells.len();
                    // A spreadsheet of one column writes an empty row as `""`.
                    follows_empty_row = matches!(cells[..], [Cell { text: [], .. }]);
                }
                Err(malformed) => sample.malformed = Some((start, malformed)),
            }
            if sample.malformed.is_some() || sample.rows.len() == MAX_ROWS || cell_count > MAX_CELLS {
                break;
            }
        }
        // Rows with numbers count double, so that a short table outvotes its titles.
        let mut votes = BTreeMap::new();
        for row in &sample.rows {
            *votes.entry(row.cells.len()).or_insert(0) += 1 + usize::from(row.has_number());
        }
        sample.width = votes.into_iter().max_by_key(|&(_, votes)| votes).map_or(0, |(width, _)| width);
        sample
    }

    /// Splits `text` by the separator that makes the best table of it.
    pub fn detect(text: &'a [u8], name: &str, notes: &mut Vec<String>) -> Result<Self, Error> {
        let split = |separator, start| Self::new(text, Dialect { separator, pad_to: 0 }, start);
        let lines = split(Separator::None, Place::default());
        if let Some(first) = lines.rows.first()
            && let Some(&[b's', b'e', b'p', b'=', separator]) = text[first.start.offset..].first_chunk()
            && first.cells[0].text.len() <= 5
            && (separator.is_ascii_punctuation() || separator == b'\t')
        {
            return Ok(split(Separator::Byte(separator), first.end));
        }
        let mut best: Option<(Self, _)> = None;
        for separator in SEPARATORS {
            let sample = split(separator, Place::default());
            if let Some((place, Malformed::TooWide)) = sample.malformed {
                return Err(Malformed::TooWide.error(name, place.lines + 1));
            }
            if let Some(score) = sample.score()
                && best.as_ref().is_none_or(|(_, best)| score > *best)
            {
                best = Some((sample, score));
            }
        }
        let Some((best, _)) = best else { return Ok(lines) };
        let is_comma = best.dialect.separator == Separator::Byte(b',');
        let is_one_column = if is_comma && best.width <= 2 && !best.header_fits() {
            lines.are_decimal_commas(notes)
        } else {
            // One column of words, or of numbers with comments, is not split at its spaces.
            best.dialect.separator == Separator::Spaces && !best.header_fits() && best.number_bytes() == 0
        };
        Ok(if is_one_column { lines } else { best })
    }

    /// The first row of the usual width that has a number.
    fn first_numbers(&self) -> Option<usize> {
        self.rows.iter().position(|row| row.cells.len() == self.width && row.has_number())
    }

    /// Whether a row of words above the numbers has as many cells as they do.
    fn header_fits(&self) -> bool {
        let above = &self.rows[..self.first_numbers().unwrap_or(self.rows.len().min(1))];
        self.width > 1 && above.iter().any(|row| row.cells.len() == self.width && !row.has_number())
    }

    fn number_bytes(&self) -> usize {
        let cells = self.rows.iter().flat_map(|row| row.cells.iter().zip(&row.readings));
        cells
            .filter(|(_, reading)| matches!(reading, Reading::Number { .. }))
            .map(|(cell, _)| cell.text.len())
            .sum()
    }

    /// Higher is better; `None` if the separator does not split the table.
    fn score(&self) -> Option<(bool, bool, bool, usize)> {
        if self.width < 2 {
            // Rows that lack the header's separator are ragged, and not one column with a long name.
            let header = &self.rows[self.first_numbers()?.checked_sub(1)?];
            let is_split = header.cells.len() > 1 && self.dialect.separator != Separator::Spaces;
            return is_split.then_some((false, false, false, 0));
        }
        let ends_in_comma = |row: &Row| row.cells[0].text.ends_with(b",");
        if self.dialect.separator == Separator::Spaces && self.rows.iter().all(ends_in_comma) {
            return None;
        }
        let (number_bytes, header_fits) = (self.number_bytes(), self.header_fits());
        // Where several separators fit the header, the order of preference decides.
        Some((true, number_bytes > 0, header_fits, if header_fits { 0 } else { number_bytes }))
    }

    /// Whether these whole lines, such as `12,5`, are one column and not two.
    fn are_decimal_commas(&self, notes: &mut Vec<String>) -> bool {
        let Some(first) = self.first_numbers() else { return false };
        let body = &self.rows[first..];
        let numbers = || body.iter().filter(|row| row.is_number(0));
        let mark = |row: &Row| match row.readings[0] {
            Reading::Number { mark, .. } => mark,
            _ => None,
        };
        let words = body.iter().filter(|row| row.readings[0] == Reading::Word).count();
        let commas = numbers().filter(|row| mark(row) == Some(Mark::Comma)).count();
        let header = self.rows[..first].last().map(|row| row.cells[0]);
        if commas <= words || header.is_some_and(|cell| !cell.quoted && cell.text.contains(&b',')) {
            return false;
        }
        if let Some(header) = header {
            if body[0].follows_empty_row {
                let name = quote(header.text);
                notes.push(format!(
                    "{name} was read as the name of one column with decimal commas, not as a title"
                ));
            }
            let counts_rows = |(index, row): (usize, &Row)| {
                row.cells[0].text.starts_with(format!("{},", index + 1).as_bytes())
            };
            return body.len() < 5 || !body.iter().enumerate().all(counts_rows);
        }
        let has_leading_zero =
            |row: &Row| matches!(row.cells[0].text.rsplit(|&byte| byte == b',').next(), Some([b'0', _, ..]));
        let is_one_column = numbers().any(|row| mark(row).is_none() || has_leading_zero(row));
        if words == 0 {
            let shown = quote(body[0].cells[0].text);
            let choice = if is_one_column { "one number with a decimal comma" } else { "two whole numbers" };
            notes.push(format!("a line such as {shown} was read as {choice}; add a header row to settle it"));
        }
        is_one_column
    }
}
