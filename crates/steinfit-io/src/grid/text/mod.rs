//! Delimited text. Opening settles the layout from the start of the file; a scan holds every row to it.

mod pieces;
mod plain;
mod records;
mod scan;
mod separator;

use self::pieces::{MAX_RECORD_BYTES, Pieces};
use self::records::{LINES, Record, Records, SPACES, blanked, count_line_ends};
use super::Layout;
use super::sample::{Cell, Place, Row};
use crate::Error;
use crate::format::{Found, Opened, Stored};
use crate::source::Source;

const SAMPLE_BYTES: usize = 1 << 20;
const SAMPLE_LINES: usize = 32;

struct Text {
    source: Source,
    separator: u8,
    data_start: Place,
    /// The cells in a row, not counting empty ones at its end.
    width: usize,
    has_header: bool,
}

pub(crate) fn open(source: &Source) -> Result<Opened, Error> {
    let (name, head, mut notes) = (&source.name, read_head(source)?, Vec::new());
    let (separator, start) = separator::detect(&head, name, &mut notes)?;
    let head = blanked(head, separator);
    let (sample, fault) = Records::new(&head, separator, start).sample();
    let no_rows = || fault.map_or_else(|| Error::no_rows(name), |(place, it)| it.error(name, place));
    let (first, last) = sample.rows.first().zip(sample.rows.last()).ok_or_else(no_rows)?;
    let Layout { mut names, mut data_start, mut grid } = Layout::find(&sample, &mut notes);
    if data_start.offset > last.start.offset && (fault.is_some() || head.len() < SAMPLE_BYTES / 2) {
        return Err(no_rows());
    }
    if !grid.has_header {
        let commented = commented_names(&head[..data_start.offset], separator, names.len());
        grid.has_header = commented.is_some();
        names = commented.unwrap_or(names);
        // Comments at the top may be rows too.
        data_start = if data_start.offset == first.start.offset { start } else { data_start };
    }
    let text = Text {
        source: source.clone(),
        separator,
        data_start,
        width: names.len(),
        has_header: grid.has_header,
    };
    let found = names.into_iter().map(|name| Found::new(name, Stored::Text)).collect();
    Ok(Opened { notes, grid: Some(grid), ..Opened::new(name, found, text) })
}

fn read_head(source: &Source) -> Result<Vec<u8>, Error> {
    let mut head = Vec::new();
    for piece in Pieces::new(source, 0, SAMPLE_BYTES) {
        head.extend(piece?.text);
        // A long preamble of comments must not use up the sample.
        let is_row = |line: &&[u8]| !matches!(line.trim_ascii(), [] | [b'#', ..]);
        let mut rows = head.split(|&byte| byte == b'\n' || byte == b'\r').filter(is_row);
        if rows.nth(SAMPLE_LINES - 1).is_some()
            || (head.len() > MAX_RECORD_BYTES / 2 && count_line_ends(&head) > 2)
        {
            break;
        }
    }
    Ok(head)
}

fn as_row(comment: &[u8], separator: u8) -> Option<Row<'_>> {
    Records::new(comment, separator, Place::default()).sample().0.rows.pop()
}

/// NumPy writes its header as a comment on the last line above the data.
fn commented_names(above: &[u8], own: u8, width: usize) -> Option<Vec<String>> {
    let (mut records, mut last) = (Records::new(above, LINES, Place::default()), None);
    while let Some((_, record)) = records.next(&mut Vec::new()) {
        last = record.ok();
    }
    let Record::Comment(comment) = last? else { return None };
    let separators = [if own == LINES { SPACES } else { own }, SPACES, b','];
    separators[..if width == 1 { 1 } else { 3 }].iter().find_map(|&separator| {
        let comment = blanked(comment.to_vec(), separator);
        let row = as_row(&comment, separator).filter(|row| row.used() == width && !row.has_number())?;
        Some(row.cells[..width].iter().map(Cell::name).collect())
    })
}

impl Text {
    fn fits(&self, cells: &[Cell]) -> bool {
        cells.get(self.width..).is_some_and(|extra| extra.iter().all(|cell| cell.text.is_empty()))
    }

    /// A row whose first cell is `#12`, `# 1` or `#ff0000` is lost as a comment.
    fn may_be_row(&self, comment: &[u8]) -> bool {
        // Prose can split at its spaces into as many cells as a row has.
        let is_prose = self.separator == SPACES && comment.starts_with(b" ");
        let is_row = |row: Row| self.fits(&row.cells) && row.has_number();
        let may_split =
            self.width > 1 && comment.contains(&self.separator) && comment.iter().any(u8::is_ascii_digit);
        may_split && !is_prose && as_row(&[b"x", comment].concat(), self.separator).is_some_and(is_row)
    }

    fn ragged(&self, line: u64, cells: usize) -> Error {
        let others = if self.has_header { "the header has" } else { "other rows have" };
        let remedy = match self.separator {
            _ if cells < self.width => "write NA for a missing value, and start a title or note with #",
            b',' => "quote any cell with a comma in it, such as a number with a decimal comma",
            _ => "quote any cell with the separator in it, and start a title or note with #",
        };
        let plural = if cells == 1 { "" } else { "s" };
        let problem = format!("the row has {cells} cell{plural} but {others} {}; {remedy}", self.width);
        Error::new(format!("{}, line {line}", self.source.name), problem)
    }
}
