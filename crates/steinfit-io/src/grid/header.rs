//! Tells titles, the header and the data apart.
//!
//! Skipping a row of data is the fault to avoid. When in doubt a row is data, where a word is an error.

use std::collections::HashSet;

use super::sample::{Cell, Place, Row, Sample};
use crate::cell::{self, Mark, Reading};
use crate::error::quote;
use crate::tally::Tally;

/// How far down a header is looked for.
const MAX_TITLE_ROWS: usize = 200;
/// How far down an empty row can mark the end of the titles.
const MAX_SET_OFF_ROW: usize = 10;

pub(super) struct Header {
    /// Empty if the file has no header. An unnamed column has an empty name.
    pub names: Vec<String>,
    pub data_start: Place,
}

pub(super) fn find(sample: &Sample, notes: &mut Vec<String>) -> Header {
    let shape = Shape::new(sample);
    let rows = &sample.rows;
    let first_fitting = rows.iter().position(|row| shape.fits(row)).unwrap_or(0);
    let named = shape.row_of_names(notes).or_else(|| shape.numbers_as_names(first_fitting, notes));
    let row_header = |at: usize| Header {
        names: rows[at].cells.iter().map(Cell::name).collect(),
        data_start: rows[at].end,
    };
    let (skipped, header) = if let Some(at) = first_fitting.checked_sub(1)
        && (named.is_none() || shape.number_columns.is_empty())
        && shape.lacks_row_name_column(at, notes)
    {
        let mut header = row_header(at);
        header.names.insert(0, String::new());
        (at, header)
    } else if let Some(at) = named {
        (at, row_header(at))
    } else if let Some(at) = rows[..first_fitting].iter().position(Row::has_number) {
        // Ragged rows, which are an error later, must not pass for titles.
        match at.checked_sub(1) {
            Some(above) => (above, row_header(above)),
            None => (0, Header { names: Vec::new(), data_start: rows[0].start }),
        }
    } else if let Some(at) = first_fitting.checked_sub(1).filter(|&at| rows[at].used() > 1) {
        (at, row_header(at))
    } else {
        let first = &rows[first_fitting];
        if let Some(title) = rows[..first_fitting].last() {
            let line = title.line();
            notes.push(format!("line {line} was skipped as a title, and the columns have no names"));
        }
        if shape.number_columns.iter().any(|&column| first.readings[column] == Reading::Word) {
            let line = first.line();
            notes.push(format!(
                "line {line} was read as data; if it is a header, start each name with a letter"
            ));
        }
        (first_fitting, Header { names: Vec::new(), data_start: first.start })
    };
    if let Some(row) = rows[..skipped].iter().find(|row| row.has_number()) {
        let (line, header_line) = (row.line(), rows[skipped].line());
        notes.push(format!(
            "line {line} holds numbers but is above the header on line {header_line}, so it was skipped"
        ));
    }
    header
}

/// What the rows of data in a sample look like.
struct Shape<'a> {
    sample: &'a Sample<'a>,
    /// The columns that hold anything lie in `first_used..width`.
    first_used: usize,
    width: usize,
    number_columns: Vec<usize>,
}

impl<'a> Shape<'a> {
    fn new(sample: &'a Sample) -> Self {
        let usual = || sample.rows.iter().filter(|row| row.cells.len() == sample.width);
        let width = usual().map(Row::used).max().unwrap_or(1);
        let first_used =
            usual().filter_map(|row| row.cells.iter().position(|cell| !cell.text.is_empty())).min();
        let mut tallies = vec![Tally::default(); width];
        for row in usual().skip_while(|row| !row.has_number()) {
            tallies.iter_mut().zip(&row.readings).for_each(|(tally, &reading)| tally.add_reading(reading));
        }
        let number_columns = (0..width).filter(|&column| tallies[column].is_number()).collect();
        Self { sample, first_used: first_used.unwrap_or(0), width, number_columns }
    }

    fn fits(&self, row: &Row) -> bool {
        row.cells.len() >= self.width && row.used() <= self.sample.width
    }

    /// The cells that hold anything. The first always counts, since an index has no name.
    fn filled(&self, row: &Row) -> usize {
        1 + row.cells.iter().skip(self.first_used + 1).filter(|cell| !cell.text.is_empty()).count()
    }

    fn is_full(&self, row: &Row) -> bool {
        self.filled(row) >= self.width - self.first_used
    }

    /// Whether the number columns hold more names than values in this row.
    fn is_names(&self, row: &Row) -> bool {
        let (mut names, mut values) = (0, 0);
        for &column in &self.number_columns {
            match row.readings[column] {
                Reading::Missing => {}
                Reading::Word if !is_spoilt_number(row.text(column)) => names += 1,
                _ => values += 1,
            }
        }
        names > values
    }

    fn row_of_names(&self, notes: &mut Vec<String>) -> Option<usize> {
        if self.number_columns.is_empty() {
            return self.names_above_words();
        }
        let rows = &self.sample.rows;
        let (mut found, mut most_filled) = (None, 0);
        for (at, row) in rows.iter().enumerate().take(MAX_TITLE_ROWS).filter(|(_, row)| self.fits(row)) {
            if self.is_names(row) && !self.has_label_of_data(at) {
                let is_set_off = at <= MAX_SET_OFF_ROW
                    && row.follows_empty_row
                    && rows.get(at + 1).is_some_and(|next| !next.follows_empty_row);
                let above = found.map(|above: usize| &rows[above]);
                let is_one_column = self.width - self.first_used == 1;
                let is_below_title =
                    is_set_off && self.is_full(row) && above.is_none_or(|above| most_words(above) > 1);
                if self.filled(row) > most_filled || is_below_title {
                    (found, most_filled) = (Some(at), self.filled(row));
                } else if is_one_column
                    && above.is_some_and(|above| is_set_off || is_sentence_above_name(above, row))
                {
                    let (line, name) = (row.line(), quote(row.text(self.first_used)));
                    notes.push(format!(
                        "{name} on line {line} was read as the header, and the line above as a title"
                    ));
                    found = Some(at);
                }
            } else if row.has_number() {
                // Only details such as `Year,2020` can stand above a header.
                let has_header =
                    found.is_some_and(|at| self.filled(&rows[at]) > 1 || self.is_full(&rows[at]));
                if has_header || row.readings[self.first_used] != Reading::Word {
                    break;
                }
                most_filled = most_filled.max(self.filled(row));
            }
        }
        let row = &rows[found?];
        if let [column] = self.number_columns[..]
            && starts_as_number(row.text(column))
        {
            let (name, line) = (quote(row.text(column)), row.line());
            notes.push(format!("{name} on line {line} was read as a column's name"));
        }
        found
    }

    /// Whether a row with one stray word has a label like those of the data, as `S0` is like `S1`.
    fn has_label_of_data(&self, at: usize) -> bool {
        let (row, below) = (&self.sample.rows[at], &self.sample.rows[at + 1..]);
        let pattern = |text: &[u8]| -> Vec<u8> {
            text.iter().map(|&it| if it.is_ascii_digit() { b'0' } else { it }).collect()
        };
        let is_label = |&column: &usize| {
            row.readings[column] == Reading::Word && self.number_columns.binary_search(&column).is_err()
        };
        if self.number_columns.len() != 1 {
            return false;
        }
        let data: Vec<&Row> = below.iter().filter(|row| self.fits(row) && row.has_number()).collect();
        (0..self.width).filter(is_label).any(|column| {
            let own = pattern(row.text(column));
            own.contains(&b'0') && data.iter().any(|row| pattern(row.text(column)) == own)
        })
    }

    /// In a table of words the first row is the header, unless each of its cells recurs below.
    fn names_above_words(&self) -> Option<usize> {
        let rows = &self.sample.rows;
        let at = rows
            .iter()
            .position(|row| self.fits(row) && 2 * self.filled(row) > self.width - self.first_used)?;
        let recurs = |column: usize| {
            let text = rows[at].text(column);
            cell::is_missing(text) || rows[at + 1..].iter().any(|row| row.text(column) == text)
        };
        (!(0..self.width).all(recurs)).then_some(at)
    }

    /// A header such as pandas' `0,1,2` or `country,2019,2020`.
    fn numbers_as_names(&self, at: usize, notes: &mut Vec<String>) -> Option<usize> {
        let (row, below) = self.sample.rows[at..].split_first()?;
        let columns: Vec<usize> = (0..self.width).filter(|&column| row.is_number(column)).collect();
        let whole = |&column: &usize| str::from_utf8(row.text(column)).ok()?.parse::<u32>().ok();
        let labels: Vec<u32> = columns.iter().map(whole).collect::<Option<_>>()?;
        if labels.is_empty() || below.is_empty() || !labels.is_sorted_by(|a, b| a < b) {
            return None;
        }
        let any_below = |test: &dyn Fn(&Cell, Reading) -> bool| {
            let fitting = below.iter().filter(|row| self.fits(row));
            fitting.into_iter().any(|row| columns.iter().any(|&at| test(&row.cells[at], row.readings[at])))
        };
        let is_year = |value: f64| (1800.0..2200.0).contains(&value);
        let counts_from_zero = labels.iter().copied().eq(0..labels.len() as u32);
        let are_years = labels.len() > 1 && labels.iter().all(|&label| is_year(label.into()));
        let has_index = self.width == labels.len() + 1
            && row.text(0).is_empty()
            && below.iter().all(|row| !row.text(0).is_empty());
        let only_quoted =
            columns.iter().all(|&column| row.cells[column].quoted) && !any_below(&|cell, _| cell.quoted);
        if (has_index && counts_from_zero) || only_quoted {
            return Some(at);
        }
        let counts_from_zero = counts_from_zero && labels.len() == self.width;
        let only_whole = !any_below(&|_, reading| matches!(reading, Reading::Number { mark: None, .. }));
        let is_header = (only_whole && (counts_from_zero || labels.len() >= 3))
            || (counts_from_zero && labels.len() >= 4)
            || (are_years
                && !any_below(
                    &|_, reading| matches!(reading, Reading::Number { value, .. } if is_year(value)),
                ));
        if is_header || are_years || (counts_from_zero && labels.len() > 1) {
            let choice = if is_header { "column names" } else { "data" };
            notes.push(format!("line {} could be column names or data, and was read as {choice}; give the columns names that start with a letter to settle it", row.line()));
        }
        is_header.then_some(at)
    }

    /// R's `write.table` puts no name above its row names.
    fn lacks_row_name_column(&self, at: usize, notes: &mut Vec<String>) -> bool {
        let (header, below) = (&self.sample.rows[at], &self.sample.rows[at + 1..]);
        let mut seen = HashSet::new();
        let is_row_name = |row: &Row| !matches!(row.readings[0], Reading::Number { mark: Some(_), .. });
        if header.cells.len() + 1 != self.sample.width
            || header.has_number()
            || !below.iter().all(|row| self.fits(row) && is_row_name(row) && seen.insert(row.text(0)))
        {
            return false;
        }
        if header.cells.iter().all(|cell| cell.quoted) && below.iter().all(|row| row.cells[0].quoted) {
            return true;
        }
        // `site,depth` above `S0,12,5` is a decimal comma that has split a cell.
        let is_split = |row: &Row| {
            (1..row.cells.len())
                .any(|at| cell::number(&[row.text(at - 1), row.text(at)].join(&b','), Mark::Comma).is_some())
        };
        let counts_rows = below.len() >= 5
            && below.iter().zip(1..).all(|(row, count)| row.cells[0].name() == count.to_string());
        let may_be_split = self.sample.separator == b',' && below.iter().all(is_split);
        let is_index =
            counts_rows || (!may_be_split && !below[0].is_number(0) && !self.number_columns.is_empty());
        if is_index {
            notes.push(format!(
                "the header on line {} is one name short, so the first column was read as row names",
                header.line()
            ));
        }
        is_index
    }
}

fn most_words(row: &Row) -> usize {
    row.cells.iter().map(|cell| cell.name().split_whitespace().count()).max().unwrap_or(0)
}

/// With one column, little else tells a title above a header from a header above a stray word.
fn is_sentence_above_name(above: &Row, row: &Row) -> bool {
    let has_unit = above.cells.iter().any(|cell| cell.text.iter().any(|byte| b"([".contains(byte)));
    most_words(above) >= 4 && !has_unit && most_words(row) <= 2
}

fn starts_as_number(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', ..] | [b'<' | b'>' | b'~', b'0'..=b'9', ..]) || cell::is_adorned_number(text)
}

/// A value such as `<0.5`, `12..5` or `#DIV/0!`, which is a fault in the data and no name.
fn is_spoilt_number(text: &[u8]) -> bool {
    let is_bound = matches!(text, [b'<' | b'>' | b'~', ..]) && cell::is_adorned_number(text);
    let is_mistyped = text.iter().all(|byte| byte.is_ascii_digit() || b".,*? ".contains(byte));
    is_bound || is_mistyped || text == b"-" || cell::starts_with_hash_value(text)
}
