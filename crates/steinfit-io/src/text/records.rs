//! Splits text into records and cells.
//!
//! CSV libraries do not offer runs of spaces, padding around quotes, or `#N/A` beside `#` comments.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3};

use crate::cell::starts_with_hash_value;
use crate::{Error, MAX_COLUMNS};

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Separator {
    Byte(u8),
    /// Runs of spaces and tabs.
    Spaces,
    /// Each line is one cell.
    None,
}

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub separator: Separator,
    /// Shorter records are filled with empty cells, as a sheet's rows are.
    pub pad_to: usize,
}

/// A cell's text, without its padding and outer quotes.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell<'a> {
    pub text: &'a [u8],
    pub quoted: bool,
}

impl<'a> Cell<'a> {
    pub fn unescaped(&self) -> Cow<'a, [u8]> {
        if !self.quoted || !self.text.contains(&b'"') {
            return Cow::Borrowed(self.text);
        }
        let mut after_quote = false;
        let keep = |&byte: &u8| {
            after_quote = byte == b'"' && !after_quote;
            !after_quote
        };
        Cow::Owned(self.text.iter().copied().filter(keep).collect())
    }

    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.unescaped())
            .split(['\r', '\n'])
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// A place in the text: a byte offset, and the number of line ends before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub offset: usize,
    pub lines: u64,
}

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
    pub fn error(self, name: &str, line: u64) -> Error {
        let place = format!("{name}, line {line}");
        match self {
            Self::TooWide => Error::too_wide(place),
            _ => Error::new(place, "a quotation mark opens a cell and none closes it; close or remove it"),
        }
    }
}

pub(super) struct Records<'a> {
    text: &'a [u8],
    dialect: Dialect,
    /// Where the next record starts.
    pub place: Place,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], dialect: Dialect, place: Place) -> Self {
        Self { text, dialect, place }
    }

    /// The next record, and where it starts.
    #[inline]
    pub fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Option<(Place, Result<Record<'a>, Malformed>)> {
        let start = self.place;
        (start.offset < self.text.len()).then(|| (start, self.record(cells)))
    }

    #[inline]
    fn record(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<Record<'a>, Malformed> {
        cells.clear();
        self.skip_padding();
        if self.at_comment() {
            let comment = self.take_line();
            self.skip_line_end();
            return Ok(Record::Comment(comment.strip_prefix(b"#").unwrap_or_default()));
        }
        loop {
            if cells.len() > MAX_COLUMNS {
                return Err(Malformed::TooWide);
            }
            cells.push(self.cell()?);
            if self.dialect.separator == Separator::Spaces {
                self.skip_padding();
                if self.at_comment() {
                    self.take_line();
                }
            }
            if self.at_line_end() {
                break;
            }
            if self.dialect.separator != Separator::Spaces {
                self.place.offset += 1;
                self.skip_padding();
            }
        }
        self.skip_line_end();
        // A lone `""` is how pandas writes a missing value in a table of one column.
        let is_lone_quotes = self.dialect.separator == Separator::None && cells[0].quoted;
        if cells.iter().all(|cell| cell.text.is_empty()) && !is_lone_quotes {
            return Ok(Record::Empty);
        }
        if cells.len() < self.dialect.pad_to {
            cells.resize(self.dialect.pad_to, Cell::default());
        }
        Ok(Record::Row)
    }

    #[inline]
    fn cell(&mut self) -> Result<Cell<'a>, Malformed> {
        let start = self.place.offset;
        if self.rest().first() == Some(&b'"')
            && let Some(cell) = self.quoted_cell()?
        {
            return Ok(cell);
        }
        let rest = self.rest();
        let length = match self.dialect.separator {
            Separator::Byte(separator) => memchr3(separator, b'\n', b'\r', rest),
            Separator::Spaces => rest.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')),
            Separator::None => memchr2(b'\n', b'\r', rest),
        };
        self.place.offset += length.unwrap_or(rest.len());
        Ok(Cell { text: self.text[start..self.place.offset].trim_ascii_end(), quoted: false })
    }

    /// `None` if more text follows the closing quote, which makes the quotes ordinary characters.
    fn quoted_cell(&mut self) -> Result<Option<Cell<'a>>, Malformed> {
        let rest = &self.rest()[1..];
        let mut length = 0;
        loop {
            length += memchr(b'"', &rest[length..]).ok_or(Malformed::OpenQuote)?;
            if rest.get(length + 1) != Some(&b'"') {
                break;
            }
            length += 2;
        }
        let text = &rest[..length];
        let line_ends = count_line_ends(text);
        self.place = Place { offset: self.place.offset + length + 2, lines: self.place.lines + line_ends };
        let after_quote = self.place.offset;
        self.skip_padding();
        let at_separator = match self.dialect.separator {
            Separator::Byte(separator) => self.rest().first() == Some(&separator),
            Separator::Spaces => self.place.offset > after_quote,
            Separator::None => false,
        };
        if at_separator || self.at_line_end() {
            Ok(Some(Cell { text: text.trim_ascii(), quoted: true }))
        } else if line_ends > 0 {
            Err(Malformed::StrayQuote)
        } else {
            Ok(None)
        }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text[self.place.offset..]
    }

    #[inline]
    fn at_comment(&self) -> bool {
        match self.rest() {
            rest @ [b'#', ..] => !starts_with_hash_value(rest),
            // The code fence around a table copied from Markdown.
            rest => rest.starts_with(b"```"),
        }
    }

    #[inline]
    fn at_line_end(&self) -> bool {
        matches!(self.rest(), [] | [b'\n' | b'\r', ..])
    }

    #[inline]
    fn skip_padding(&mut self) {
        let tab_pads = self.dialect.separator != Separator::Byte(b'\t');
        let is_padding = |&&byte: &&u8| byte == b' ' || (byte == b'\t' && tab_pads);
        self.place.offset += self.rest().iter().take_while(is_padding).count();
    }

    fn take_line(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let length = memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.place.offset += length;
        &rest[..length]
    }

    #[inline]
    fn skip_line_end(&mut self) {
        self.place.offset += if self.rest().starts_with(b"\r\n") { 2 } else { self.rest().len().min(1) };
        self.place.lines += 1;
    }
}

pub(super) fn count_line_ends(text: &[u8]) -> u64 {
    let ends_line = |&at: &usize| !text[at..].starts_with(b"\r\n");
    memchr::memchr2_iter(b'\n', b'\r', text).filter(ends_line).count() as u64
}
