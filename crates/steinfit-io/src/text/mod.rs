//! Delimited text. Opening settles the layout from the start of the file; a scan holds every row to it.

mod decimal;
mod header;
mod pieces;
mod plain;
mod records;
mod sample;
mod scan;
mod totals;

use self::pieces::{MAX_RECORD_BYTES, Pieces};
use self::records::{Cell, Dialect, Malformed, Place, Record, Records, Separator, count_line_ends};
use self::sample::Sample;
use crate::cell::Mark;
use crate::error::quote;
use crate::names::{default_name, is_index_name};
use crate::source::Source;
use crate::table::Opened;
use crate::tally::Tally;
use crate::{Column, Error};

const SAMPLE_BYTES: usize = 1 << 20;
const SAMPLE_LINES: u64 = 32;

struct Text {
    source: Source,
    dialect: Dialect,
    data_start: Place,
    /// The cells in a row, not counting empty ones at its end.
    width: usize,
    has_header: bool,
    /// For each of the table's columns, its position in a row and its decimal mark.
    positions: Vec<(usize, Mark)>,
    /// Words such as "total" label ordinary rows of this table.
    has_total_category: bool,
}

/// `sheet_width` is given for the tab-separated copy of a sheet.
pub(crate) fn open(source: &Source, sheet_width: Option<usize>) -> Result<Opened, Error> {
    let name = &source.name;
    let head = read_head(source)?;
    let mut notes = Vec::new();
    let sample = match sheet_width {
        Some(pad_to) => {
            Sample::new(&head, Dialect { separator: Separator::Byte(b'\t'), pad_to }, Place::default())
        }
        None => Sample::detect(&head, name, &mut notes)?,
    };
    if sample.rows.is_empty() {
        let malformed = sample.malformed.map(|(place, malformed)| malformed.error(name, place.lines + 1));
        return Err(malformed.unwrap_or_else(|| Error::no_rows(name)));
    }
    let header::Header { mut names, data_start } = header::find(&sample, &mut notes);
    let data = || sample.rows.iter().filter(|row| row.start.offset >= data_start.offset);
    let named_width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let stated_width = if names.is_empty() { sample.width } else { names.len() };
    let used_width = data().map(|row| row.used()).filter(|&used| used <= stated_width).max().unwrap_or(0);
    let total_in_body = data()
        .rev()
        .skip(totals::FOOTER_ROWS)
        .filter_map(|row| Some((row.line(), totals::label(&row.cells)?)))
        .last();
    if let Some((line, label)) = total_in_body {
        notes.push(format!(
            "rows such as {} on line {line} were read as data; delete them if they summarise others",
            quote(label)
        ));
    }
    let mut text = Text {
        source: source.clone(),
        dialect: sample.dialect,
        data_start,
        width: named_width.max(used_width),
        has_header: !names.is_empty(),
        positions: Vec::new(),
        has_total_category: total_in_body.is_some(),
    };
    notes.extend(commented_rows_note(&sample, &text));
    names.resize(text.width, String::new());
    let tallies = text.tally(&names)?;

    // Empty columns on the left are a margin. The first after it is an index if it has no name.
    let margin = (0..text.width)
        .take_while(|&at| names[at].is_empty() && tallies[at].is_empty() && text.dialect.pad_to > 0)
        .count();
    let mut columns = Vec::new();
    for (at, name) in names.into_iter().enumerate().skip(margin) {
        let is_unnamed = text.has_header && name.is_empty();
        if is_index_name(&name) || (is_unnamed && (at == margin || tallies[at].is_empty())) {
            continue;
        }
        let name = if name.is_empty() { default_name(at - margin) } else { name };
        text.positions.push((at, Mark::Point));
        columns.push(Column { name, is_number: tallies[at].is_number() });
    }
    text.choose_marks(&tallies, &columns, &mut notes);
    Ok(Opened { columns, notes, format: Box::new(text) })
}

fn read_head(source: &Source) -> Result<Vec<u8>, Error> {
    let mut pieces = Pieces::new(source, 0, SAMPLE_BYTES)?;
    let mut head = Vec::new();
    while let Some(piece) = pieces.next()? {
        head.extend(piece.text);
        // A long preamble of comments must not use up the sample.
        let is_row = |line: &&[u8]| !matches!(line.trim_ascii(), [] | [b'#', ..]);
        let rows =
            head.split(|&byte| byte == b'\n' || byte == b'\r').filter(is_row).take(SAMPLE_LINES as usize);
        if rows.count() as u64 == SAMPLE_LINES
            || (head.len() > MAX_RECORD_BYTES / 2 && count_line_ends(&head) > 2)
        {
            break;
        }
    }
    Ok(head)
}

/// A row whose first cell is `#12`, `# 1` or `#ff0000` is lost as a comment.
fn commented_rows_note(sample: &Sample, text: &Text) -> Option<String> {
    let header_end = if text.has_header { text.data_start.offset } else { 0 };
    let is_row = |comment: &[u8]| {
        let rows = Sample::new(comment, text.dialect, Place::default()).rows;
        let is_tight = comment.first().is_some_and(|byte| !byte.is_ascii_whitespace());
        // Prose can split at its spaces into as many cells as a row has.
        (is_tight || matches!(text.dialect.separator, Separator::Byte(_)))
            && text.width > 1
            && rows.iter().any(|row| text.fits(&row.cells) && row.has_number())
    };
    let (place, _) =
        sample.comments.iter().find(|(place, comment)| place.offset >= header_end && is_row(comment))?;
    Some(format!(
        "line {} starts with # and was skipped, as are all such lines; if it is data, quote its first cell",
        place.lines + 1
    ))
}

impl Text {
    #[inline]
    fn fits(&self, cells: &[Cell]) -> bool {
        cells.get(self.width..).is_some_and(|extra| extra.iter().all(|cell| cell.text.is_empty()))
    }

    fn ragged(&self, line: u64, cells: usize) -> Error {
        let others = if self.has_header { "the header has" } else { "other rows have" };
        let remedy = match self.dialect.separator {
            _ if self.dialect.pad_to > 0 => {
                return self
                    .error(line, "a value lies outside the table's columns; delete it or name its column");
            }
            _ if cells < self.width => "write NA for a missing value, and start a title or note with #",
            Separator::Byte(b',') => {
                "quote any cell with a comma in it, such as a number with a decimal comma"
            }
            _ => "quote any cell with the separator in it, and start a title or note with #",
        };
        let plural = if cells == 1 { "" } else { "s" };
        self.error(line, format!("the row has {cells} cell{plural} but {others} {}; {remedy}", self.width))
    }

    fn error(&self, line: u64, problem: impl std::fmt::Display) -> Error {
        Error::new(format!("{}, line {line}", self.source.name), problem)
    }

    /// Counts what each column holds in the first piece, and further on while a named one has held nothing.
    fn tally(&self, names: &[String]) -> Result<Vec<Tally>, Error> {
        let mut tallies = vec![Tally::default(); self.width];
        let mut pieces = Pieces::new(&self.source, self.data_start.offset, SAMPLE_BYTES)?;
        let (mut text, mut lines, mut rows) = (Vec::new(), self.data_start.lines, 0);
        let mut pending: Vec<usize> = (0..self.width).collect();
        while let Some(piece) = pieces.next()? {
            text.extend(piece.text);
            let mut records = Records::new(&text, self.dialect, Place { offset: 0, lines });
            let (mut cells, mut open_quote) = (Vec::new(), None);
            while let Some((start, record)) = records.next(&mut cells) {
                match record {
                    Ok(Record::Row) if !self.fits(&cells) => {
                        return Err(self.ragged(start.lines + 1, cells.len()));
                    }
                    Ok(Record::Row) => {
                        rows += 1;
                        pending.iter().for_each(|&at| tallies[at].add(cells[at].text));
                    }
                    Ok(_) => {}
                    Err(Malformed::OpenQuote) if text.len() - start.offset <= MAX_RECORD_BYTES => {
                        open_quote = Some(start);
                        break;
                    }
                    Err(malformed) => return Err(malformed.error(&self.source.name, start.lines + 1)),
                }
            }
            let end = open_quote.unwrap_or(records.place);
            lines = end.lines;
            text.drain(..end.offset);
            if rows >= SAMPLE_LINES {
                pending.retain(|&at| tallies[at].is_empty() && !(self.has_header && names[at].is_empty()));
                if pending.is_empty() {
                    return Ok(tallies);
                }
            }
        }
        if !text.is_empty() {
            return Err(Malformed::OpenQuote.error(&self.source.name, lines + 1));
        }
        if rows == 0 { Err(Error::no_rows(&self.source.name)) } else { Ok(tallies) }
    }

    /// A column's own unambiguous numbers decide its mark, or else those of the other columns.
    fn choose_marks(&mut self, tallies: &[Tally], columns: &[Column], notes: &mut Vec<String>) {
        let numbers = || tallies.iter().filter(|tally| tally.is_number());
        let has_commas = numbers().any(|tally| tally.commas > tally.points);
        let has_points = numbers().any(|tally| tally.points > tally.commas);
        let has_semicolons = self.dialect.separator == Separator::Byte(b';');
        for ((at, mark), column) in self.positions.iter_mut().zip(columns) {
            let tally = &tallies[*at];
            let name = || quote(&column.name);
            if tally.commas + tally.points > 0 {
                *mark = if tally.commas > tally.points { Mark::Comma } else { Mark::Point };
            } else if has_commas && (!has_points || tally.ambiguous_points > 0) {
                *mark = Mark::Comma;
            } else if has_semicolons && !has_points && column.is_number {
                if tally.ambiguous_commas == tally.numbers {
                    *mark = Mark::Comma;
                    notes.push(format!(
                        "in column {}, a number such as 1,234 was read as 1.234, not 1234",
                        name()
                    ));
                } else if tally.ambiguous_points > 0 && tally.whole > 0 {
                    notes.push(format!("in column {}, a number such as 1.234 was not read as 1234", name()));
                }
            }
        }
    }
}
