//! `.xlsx` workbooks. A stored number is read as it is, and only text is interpreted.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use zip::ZipArchive;
use zip::result::ZipResult;

use super::sample::{Cell, Place, Row, Sample};
use super::{Layout, totals};
use crate::Error;
use crate::cell::{self, Mark, Reading};
use crate::error::{decode, quote};
use crate::format::{Format, Found, Opened, Parts, Stored};
use crate::source::{MAX_RATIO, Source};
use crate::typed::{MAX_PART_ROWS, in_parts};
use crate::writer::{MISSING, Value, Writer};

/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
/// Enough cells to tell a sheet of data from a cover sheet.
const SURVEYED_CELLS: usize = 10_000;
/// Each sheet is read as far as its first cells, which can be all of the archive.
const SURVEYED_SHEETS: usize = 100;
const FORMAT: &str = ".xlsx";

type Workbook = Xlsx<BufReader<Source>>;

enum Content {
    Number(f64),
    Truth(bool),
    Text(Box<str>),
}

/// A row's line, and the cells that hold anything, each with its column.
struct SheetRow(u64, Vec<(usize, Content)>);

struct Sheet {
    rows: Vec<SheetRow>,
    /// The empty columns on the table's left.
    margin: usize,
    width: usize,
    skipped_line: Option<u64>,
}

pub(crate) fn open(source: &Source) -> Result<Opened, Error> {
    let (name, limit) = (&source.name, source.max_unpacked(MAX_RATIO));
    let remedy = "unpack it, or save the table as .xlsx or CSV";
    let no_workbook =
        || Error::new(name, format!("this is a zip archive but not a readable .xlsx workbook; {remedy}"));
    let archive = decode(name, FORMAT, || ZipArchive::new(BufReader::new(source.at(0))));
    let archive = archive.ok().filter(|it| it.file_names_raw().any(|name| name.ends_with(b".rels")));
    let mut archive = archive.ok_or_else(no_workbook)?;
    if !decode(name, FORMAT, || unpacks_within(&mut archive, limit))? {
        return Err(Error::unpacks_too_far(name, MAX_RATIO));
    }
    let mut workbook =
        decode(name, FORMAT, || Xlsx::new(BufReader::new(source.at(0)))).map_err(|_| no_workbook())?;
    let sheets = decode(name, FORMAT, || sheets_with_cells(&mut workbook))?;
    let (sheet, _) = sheets.iter().find(|it| it.1).or(sheets.first()).ok_or_else(|| Error::no_rows(name))?;
    let rows = decode(name, FORMAT, || read_rows(&mut workbook, sheet, limit))?;
    let rows = rows.ok_or_else(|| Error::unpacks_too_far(name, MAX_RATIO))?;
    let (count, sheet) = (sheets.len(), quote(sheet));
    let mut opened = find_table(rows, &format!("{name}, sheet {sheet}"))?;
    let note =
        format!("{count} sheets hold data, and {sheet} was read; to read another, move it to the front");
    opened.notes.extend((count > 1).then_some(note));
    Ok(opened)
}

fn find_table(rows: Vec<SheetRow>, name: &str) -> Result<Opened, Error> {
    let (width, mut notes) = (rows.iter().map(SheetRow::width).max().unwrap_or(1), Vec::new());
    let sampled = rows.iter().enumerate().filter(|(_, row)| !row.is_comment()).map(|(at, row)| {
        let (cells, readings) = row.as_text(width);
        let (start, end) = (Place { offset: at, lines: row.0 - 1 }, Place { offset: at + 1, lines: row.0 });
        let follows_empty_row = row.0 > 1 + rows[..at].last().map_or(0, |above| above.0);
        Row { start, end, cells, readings, follows_empty_row }
    });
    let sample = Some(Sample::new(b'\t', sampled))
        .filter(|it| !it.rows.is_empty())
        .ok_or_else(|| Error::no_rows(name))?;
    let Layout { mut names, data_start, mut grid } = Layout::find(&sample, &mut notes);
    // NumPy's header is a comment, also once it has been through a spreadsheet.
    if let Some(above) =
        rows[..data_start.offset].last().filter(|it| !grid.has_header && it.0 == data_start.lines)
        && above.is_comment()
        && above.1.len() == names.len()
        && !above.has_number()
    {
        names =
            above.as_text(names.len()).0.iter().map(|it| it.name().trim_start_matches("# ").into()).collect();
        grid.has_header = true;
    }
    let (comments, rows): (Vec<_>, Vec<_>) =
        rows.into_iter().skip(data_start.offset).partition(SheetRow::is_comment);
    if let Some(SheetRow(line, _)) = rows.iter().find(|row| row.width() > names.len()) {
        let problem = "a value lies outside the table's columns; delete it or name its column";
        return Err(Error::new(format!("{name}, line {line}"), problem));
    }
    let mut stored = vec![None; names.len()];
    for (column, content) in rows.iter().flat_map(|row| &row.1) {
        let own = match content {
            Content::Number(_) => Stored::Numbers,
            Content::Truth(_) => Stored::Truths,
            Content::Text(text) if cell::is_missing(text.as_bytes()) => continue,
            Content::Text(_) => Stored::Text,
        };
        stored[*column] = Some(if stored[*column].is_none_or(|it| it == own) { own } else { Stored::Text });
    }
    let margin =
        names.iter().zip(&stored).take_while(|(name, stored)| name.is_empty() && stored.is_none()).count();
    let (width, skipped_line) = (names.len(), comments.iter().find(|it| it.has_number()).map(|it| it.0));
    let found = names
        .into_iter()
        .zip(stored)
        .skip(margin)
        .map(|(name, it)| Found::new(name, it.unwrap_or(Stored::Empty)));
    if rows.is_empty() {
        return Err(Error::no_rows(name));
    }
    Ok(Opened {
        notes,
        grid: Some(grid),
        ..Opened::new(name, found.collect(), Sheet { rows, margin, width, skipped_line })
    })
}

impl SheetRow {
    fn width(&self) -> usize {
        self.1.last().map_or(0, |(column, _)| column + 1)
    }

    /// `#` and `#12` are ordinary cells.
    fn is_comment(&self) -> bool {
        matches!(&self.1[..], [(0, Content::Text(text)), ..] if text.starts_with("# "))
    }

    fn has_number(&self) -> bool {
        self.1.iter().any(|(_, content)| matches!(content, Content::Number(_)))
    }

    /// As the search for a header sees it.
    fn as_text(&self, width: usize) -> (Vec<Cell<'_>>, Vec<Reading>) {
        let (mut cells, mut readings) = (vec![Cell::default(); width], vec![Reading::Missing; width]);
        for (column, content) in &self.1 {
            let value = match content {
                Content::Number(value) => *value,
                Content::Truth(truth) => f64::from(*truth),
                Content::Text(text) => {
                    cells[*column] = Cell { text: text.as_bytes().into(), quoted: true };
                    readings[*column] = cell::read(text.as_bytes());
                    continue;
                }
            };
            cells[*column].text = value.to_string().into_bytes().into();
            let mark = (value.fract() != 0.0).then_some(Mark::Point);
            readings[*column] = Reading::Number { value, mark, ambiguous: false };
        }
        (cells, readings)
    }
}

impl Format for Sheet {
    fn parts(self: Arc<Self>, blank: Vec<Writer>) -> Parts {
        in_parts(self.rows.len(), MAX_PART_ROWS, blank, move |rows, part| {
            let rows = &self.rows[rows];
            for writer in &mut part.writers {
                for SheetRow(_, cells) in rows {
                    let at = cells.binary_search_by_key(&(self.margin + writer.position), |it| it.0);
                    writer.push(at.map_or(MISSING, |at| match &cells[at].1 {
                        Content::Number(value) => Value::Float(*value),
                        Content::Truth(truth) => Value::Integer((*truth).into()),
                        Content::Text(text) => Value::Text(text.as_bytes()),
                    }));
                }
            }
            let label = |row: &SheetRow| (row.0, totals::label(&row.as_text(self.width).0).map(quote));
            part.footer = rows[rows.len().saturating_sub(totals::FOOTER_ROWS)..].iter().map(label).collect();
            (part.lines, part.skipped_line) = (rows.iter().map(|row| row.0).collect(), self.skipped_line);
            Ok(())
        })
    }
}

/// Unpacking each part to its end also compares its checksum, which the workbook's reader stops short of.
fn unpacks_within(archive: &mut ZipArchive<BufReader<Source>>, mut bytes_left: u64) -> ZipResult<bool> {
    for index in 0..archive.len() {
        let bytes = io::copy(&mut archive.by_index(index)?.take(bytes_left + 1), &mut io::sink())?;
        let Some(left) = bytes_left.checked_sub(bytes) else { return Ok(false) };
        bytes_left = left;
    }
    Ok(true)
}

/// The visible sheets that hold anything, and whether each holds numbers.
fn sheets_with_cells(workbook: &mut Workbook) -> Result<Vec<(String, bool)>, XlsxError> {
    let mut sheets = Vec::new();
    let all = workbook.sheets_metadata().to_vec().into_iter();
    let visible = all.filter(|it| it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible);
    for sheet in visible.take(SURVEYED_SHEETS) {
        let mut reader = workbook.worksheet_cells_reader(&sheet.name)?;
        let (mut cells, mut numbers) = (0, 0);
        while cells < SURVEYED_CELLS
            && let Some(cell) = reader.next_cell()?
        {
            cells += usize::from(*cell.get_value() != DataRef::Empty);
            numbers += usize::from(matches!(
                content(cell.get_value()),
                Some(Content::Number(_) | Content::Truth(_))
            ));
        }
        if cells > 0 {
            sheets.push((sheet.name, numbers > 1));
        }
    }
    Ok(sheets)
}

/// `None` if the table's area and its text pass the `limit`.
fn read_rows(workbook: &mut Workbook, sheet: &str, limit: u64) -> Result<Option<Vec<SheetRow>>, XlsxError> {
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let (mut rows, mut previous, mut width, mut bytes) = (Vec::<SheetRow>::new(), None, 1, 0);
    while let Some(cell) = reader.next_cell()? {
        let ((row, column), Some(content)) = (cell.get_position(), content(cell.get_value())) else {
            continue;
        };
        if row >= MAX_ROWS || column >= MAX_COLUMNS || previous.replace((row, column)) >= Some((row, column))
        {
            return Err(XlsxError::Unexpected("a cell is out of place"));
        }
        width = width.max(column as usize + 1);
        bytes += if let Content::Text(text) = &content { text.len() } else { 0 };
        match (rows.last_mut(), u64::from(row) + 1, (column as usize, content)) {
            (Some(last), line, cell) if last.0 == line => last.1.push(cell),
            (_, line, cell) => rows.push(SheetRow(line, vec![cell])),
        }
        if (rows.len() * width + bytes) as u64 > limit {
            return Ok(None);
        }
    }
    Ok(Some(rows))
}

fn content(cell: &DataRef) -> Option<Content> {
    let text = match cell {
        DataRef::Empty => return None,
        DataRef::Int(value) => return Some(Content::Number(*value as f64)),
        DataRef::Float(value) => return Some(Content::Number(*value)),
        DataRef::Bool(value) => return Some(Content::Truth(*value)),
        DataRef::Error(error) => &error.to_string(),
        DataRef::SharedString(text) => *text,
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        // Dates and durations are labels: their serial numbers have no unit that the user chose.
        DataRef::DateTime(time) if time.is_duration() => &format!("a span of {} days", time.as_f64()),
        DataRef::DateTime(time) => &match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
                    .trim_end_matches(".000")
                    .into()
            }
        },
    };
    Some(text.trim_ascii())
        .filter(|it| !it.is_empty())
        .map(|it| Content::Text(it.replace(['\t', '\r', '\n'], " ").into()))
}
