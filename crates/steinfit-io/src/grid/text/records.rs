//! Splits text into records. `csv-core` reads each cell; between cells come padding and comments, which it lacks.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use memchr::{memchr_iter, memchr2, memchr2_iter};

use crate::Error;
use crate::cell::{self, starts_with_hash_value};
use crate::columns::MAX_COLUMNS;
use crate::grid::sample::{Cell, Place, Row, Sample};

/// As a separator, a run of them. Tabs must have been [`blanked`].
pub(super) const SPACES: u8 = b' ';
/// As a separator: each line is one cell.
pub(super) const LINES: u8 = b'\n';

pub(super) enum Record<'a> {
    /// Its cells are in the caller's buffer.
    Row,
    /// The text after the `#`.
    Comment(&'a [u8]),
    Empty,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Malformed {
    /// The text ends inside quotes.
    OpenQuote,
    /// Quotes span lines and then close in the middle of a cell.
    StrayQuote,
    TooWide,
}

impl Malformed {
    pub fn error(self, name: &str, start: Place) -> Error {
        let place = format!("{name}, line {}", start.lines + 1);
        match self {
            Self::TooWide => Error::too_wide(place),
            _ => Error::new(place, "a quotation mark opens a cell and none closes it; close or remove it"),
        }
    }
}

pub(super) struct Records<'a> {
    text: &'a [u8],
    separator: u8,
    reader: Reader,
    unquoted: Vec<u8>,
    /// Where the next record starts.
    pub place: Place,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], separator: u8, place: Place) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        Self { text, separator, reader, unquoted: vec![0; 256], place }
    }

    pub fn restart(&mut self, place: Place) {
        self.reader.reset();
        self.place = place;
    }

    /// The next record, and where it starts.
    pub fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Option<(Place, Result<Record<'a>, Malformed>)> {
        let start = self.place;
        (start.offset < self.text.len()).then(|| (start, self.record(cells)))
    }

    /// The first rows, and what ended them if it is a fault.
    pub fn sample(mut self) -> (Sample<'a>, Option<(Place, Malformed)>) {
        let (separator, mut fault, mut follows_empty_row) = (self.separator, None, false);
        let rows = std::iter::from_fn(|| {
            let mut cells = Vec::new();
            while let Some((start, record)) = self.next(&mut cells) {
                match record.inspect_err(|it| fault = Some((start, *it))).ok()? {
                    Record::Empty => follows_empty_row = true,
                    Record::Comment(_) => {}
                    Record::Row => {
                        // A spreadsheet of one column writes an empty row as `""`.
                        let is_blank = matches!(&cells[..], [only] if only.text.is_empty());
                        let follows_empty_row = std::mem::replace(&mut follows_empty_row, is_blank);
                        let readings = cells.iter().map(|cell| cell::read(&cell.text)).collect();
                        return Some(Row { start, end: self.place, cells, readings, follows_empty_row });
                    }
                }
            }
            None
        });
        (Sample::new(separator, rows), fault)
    }

    fn record(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<Record<'a>, Malformed> {
        cells.clear();
        let comment = loop {
            let tab_pads = self.separator != b'\t';
            self.place.offset +=
                self.rest().iter().take_while(|&&it| it == b' ' || (it == b'\t' && tab_pads)).count();
            if (cells.is_empty() || self.separator == SPACES) && is_comment(self.rest()) {
                let line = &self.rest()[..memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len())];
                self.place.offset += line.len();
                break cells.is_empty().then(|| line.strip_prefix(b"#").unwrap_or_default());
            } else if cells.len() > MAX_COLUMNS {
                return Err(Malformed::TooWide);
            } else if self.at_line_end() {
                cells.extend((self.separator != SPACES).then(Cell::default));
                break None;
            }
            cells.push(self.cell()?);
            if self.at_line_end() {
                break None;
            }
            self.place.offset += 1;
        };
        self.place.offset += if self.rest().starts_with(b"\r\n") { 2 } else { self.rest().len().min(1) };
        self.place.lines += 1;
        // A lone `""` is how pandas writes a missing value in a table of one column.
        let is_blank = |cell: &Cell| cell.text.is_empty() && !(cell.quoted && self.separator == LINES);
        Ok(comment
            .map_or(if cells.iter().all(is_blank) { Record::Empty } else { Record::Row }, Record::Comment))
    }

    /// It stops before the separator or line end.
    fn cell(&mut self) -> Result<Cell<'a>, Malformed> {
        let rest = self.rest();
        let (outcome, read, written) = self.reader.read_field(rest, &mut self.unquoted);
        if outcome == ReadFieldResult::OutputFull {
            self.unquoted.resize(4 * written, 0);
            self.reader.reset();
            return self.cell();
        }
        let is_ended = |outcome| matches!(outcome, ReadFieldResult::Field { .. });
        let raw = if is_ended(outcome) { &rest[..read - 1] } else { rest };
        if raw.len() == rest.len() && !is_ended(self.reader.read_field(b"\n", &mut [0]).0) {
            return Err(Malformed::OpenQuote);
        }
        self.place.offset += raw.len();
        let (raw, unquoted) = (raw.trim_ascii_end(), self.unquoted[..written].trim_ascii());
        let line_ends = if raw.starts_with(b"\"") { count_line_ends(raw) } else { 0 };
        self.place.lines += line_ends;
        let quotes = |text| memchr_iter(b'"', text).count();
        let text = match raw {
            [b'"', inner @ .., b'"'] if quotes(inner) == 0 => Cow::Borrowed(inner.trim_ascii()),
            [b'"', inner @ .., b'"'] if quotes(inner) == 2 * quotes(unquoted) => unquoted.to_vec().into(),
            _ if line_ends > 0 => return Err(Malformed::StrayQuote),
            // Quotes that do not enclose the cell are ordinary characters.
            _ => return Ok(Cell { text: raw.into(), quoted: false }),
        };
        Ok(Cell { text, quoted: true })
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.place.offset..]
    }

    fn at_line_end(&self) -> bool {
        matches!(self.rest(), [] | [b'\n' | b'\r', ..])
    }
}

/// The code fence around a table copied from Markdown counts too.
fn is_comment(text: &[u8]) -> bool {
    (text.starts_with(b"#") && !starts_with_hash_value(text)) || text.starts_with(b"```")
}

/// Where runs of spaces separate cells, tabs are spaces.
pub(super) fn blanked(mut text: Vec<u8>, separator: u8) -> Vec<u8> {
    if separator == SPACES {
        text.iter_mut().for_each(|byte| *byte = if *byte == b'\t' { b' ' } else { *byte });
    }
    text
}

pub(super) fn count_line_ends(text: &[u8]) -> u64 {
    memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).count() as u64
}
