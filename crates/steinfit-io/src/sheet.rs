//! `.xlsx` workbooks. A sheet is copied to text, row for line, so that one set of rules finds its table.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use zip::ZipArchive;
use zip::result::ZipResult;

use crate::error::{decode, quote};
use crate::source::Source;
use crate::table::Opened;
use crate::{Error, text};

/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
/// Enough cells to tell a sheet of data from a cover sheet.
const SURVEYED_CELLS: usize = 10_000;
/// Each sheet is read as far as its first cells, which can be all of the archive.
const SURVEYED_SHEETS: usize = 100;
const FORMAT: &str = ".xlsx";

type Workbook = Xlsx<BufReader<Source>>;

pub(crate) fn open(source: &Source) -> Result<Opened, Error> {
    let name = &source.name;
    let no_workbook = || {
        Error::new(
            name,
            "this is a zip archive but not a readable .xlsx workbook; unpack it, or save the table as .xlsx or CSV",
        )
    };
    let archive = decode(name, FORMAT, || ZipArchive::new(BufReader::new(source.at(0))));
    let archive = archive.ok().filter(|it| it.file_names_raw().any(|name| name.ends_with(b".rels")));
    let mut archive = archive.ok_or_else(no_workbook)?;
    if !decode(name, FORMAT, || unpacks_within(&mut archive, source.max_unpacked()))? {
        return Err(Error::unpacks_too_far(name));
    }
    let workbook = decode(name, FORMAT, || Xlsx::new(BufReader::new(source.at(0))));
    let mut workbook = workbook.map_err(|_| no_workbook())?;
    let sheets = decode(name, FORMAT, || sheets_with_cells(&mut workbook))?;
    let with_numbers: Vec<&String> = sheets.iter().filter(|sheet| sheet.1).map(|sheet| &sheet.0).collect();
    let sheet = with_numbers.first().copied().or(sheets.first().map(|sheet| &sheet.0));
    let sheet = sheet.ok_or_else(|| Error::no_rows(name))?;
    let copied = decode(name, FORMAT, || copy_to_text(&mut workbook, sheet, source.max_unpacked()))?;
    let (copy, width) = copied.ok_or_else(|| Error::unpacks_too_far(name))?;
    let mut opened =
        text::open(&Source::new(copy, &format!("{name}, sheet {}", quote(sheet)))?, Some(width))?;
    if sheets.len() > 1 {
        let (count, sheet) = (sheets.len(), quote(sheet));
        opened.notes.push(format!(
            "{count} sheets hold data, and {sheet} was read; to read another, move it to the front"
        ));
    }
    Ok(opened)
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
                cell.get_value(),
                DataRef::Float(_) | DataRef::Int(_) | DataRef::Bool(_)
            ));
        }
        if cells > 0 {
            sheets.push((sheet.name, numbers > 1));
        }
    }
    Ok(sheets)
}

/// The sheet as tab-separated text, and its width; `None` if its cells and shared strings pass `max_bytes`.
fn copy_to_text(
    workbook: &mut Workbook,
    sheet: &str,
    max_bytes: u64,
) -> Result<Option<(File, usize)>, XlsxError> {
    let mut out = BufWriter::new(tempfile::tempfile()?);
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let (mut previous, mut width, mut rows, mut shared_bytes) = (None, 1, 1, 0);
    while let Some(cell) = reader.next_cell()? {
        let (row, column) = cell.get_position();
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        if row >= MAX_ROWS || column >= MAX_COLUMNS || Some((row, column)) <= previous {
            return Err(XlsxError::Unexpected("a cell is out of place"));
        }
        let (last_row, last_column) = previous.replace((row, column)).unwrap_or((0, 0));
        (last_row..row).try_for_each(|_| out.write_all(b"\n"))?;
        (if row == last_row { last_column } else { 0 }..column).try_for_each(|_| out.write_all(b"\t"))?;
        width = width.max(column as usize + 1);
        rows += u64::from(row != last_row);
        if let DataRef::SharedString(text) = cell.get_value() {
            shared_bytes += text.len() as u64;
        }
        if rows * width as u64 + shared_bytes > max_bytes {
            return Ok(None);
        }
        match cell.get_value() {
            DataRef::Empty => Ok(()),
            DataRef::Int(value) => write!(out, "{value}"),
            DataRef::Float(value) => write_number(&mut out, *value),
            DataRef::Bool(value) => write!(out, "{}", u8::from(*value)),
            DataRef::Error(error) => write!(out, "{error}"),
            DataRef::SharedString(text) => write_text(&mut out, text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                write_text(&mut out, text)
            }
            // Dates and durations are labels: their serial numbers have no unit that the user chose.
            DataRef::DateTime(time) if time.is_duration() => write!(out, "{} days", time.as_f64()),
            DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, 0) => write!(out, "{year}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, milli) => {
                    write!(out, "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
                }
            },
        }?;
    }
    Ok(Some((out.into_inner().map_err(io::Error::from)?, width)))
}

/// A stored 1.234 is written `1.2340`: unlike typed text, it cannot mean 1234.
fn write_number(out: &mut impl Write, value: f64) -> io::Result<()> {
    let text = value.to_string();
    let has_three_decimals = text.split_once('.').is_some_and(|(_, fraction)| fraction.len() == 3);
    write!(out, "{text}{}", if has_three_decimals { "0" } else { "" })
}

fn write_text(out: &mut impl Write, text: &str) -> io::Result<()> {
    let text = text.replace(['\t', '\r', '\n'], " ");
    // Left bare, `# note` starts a comment as it does in text; `#` and `#12` are ordinary cells.
    if text.starts_with("# ") {
        write!(out, "{text}")
    } else {
        write!(out, "\"{}\"", text.replace('"', "\"\""))
    }
}
