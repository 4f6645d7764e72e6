//! Writes rows block by block: as CSV to a file or to standard output, and as one JSON object to the latter.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;

use serde_json::Value;
use steinfit::RowValues;
use steinfit_io::OutputFile;

/// Named columns, perhaps after one that numbers the rows.
pub struct Rows<'a> {
    pub index: Option<(&'a str, &'a [u64])>,
    pub names: &'a [String],
    pub columns: &'a [Vec<f64>],
    /// What 0 and 1 stand for in each column of text.
    pub labels: &'a [Option<[String; 2]>],
}

impl<'a> Rows<'a> {
    pub fn numbered(title: &'a str, values: &'a RowValues) -> Self {
        Self {
            index: Some((title, &values.lines)),
            names: &values.names,
            columns: &values.columns,
            labels: &[],
        }
    }

    fn label(&self, column: usize, row: usize) -> Option<&str> {
        Some(&self.labels.get(column)?.as_ref()?[usize::from(self.columns[column][row] > 0.0)])
    }
}

pub struct RowWriter {
    file: Option<OutputFile>,
    /// The JSON object's other fields, if it is wanted.
    json: Option<Value>,
    has_begun: bool,
    failure: Option<io::Error>,
}

impl RowWriter {
    pub fn new(path: Option<&Path>, json: Option<Value>) -> io::Result<Self> {
        Ok(Self { file: path.map(OutputFile::create).transpose()?, json, has_begun: false, failure: None })
    }

    /// Breaks if the output has failed; `finish` then tells why.
    pub fn write(&mut self, rows: &Rows) -> ControlFlow<()> {
        self.failure = self.try_write(rows).err();
        if self.failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn try_write(&mut self, rows: &Rows) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        match (&mut self.file, &self.json) {
            (Some(file), _) => write_csv(file, rows, is_first)?,
            (None, None) => write_csv(&mut out, rows, is_first)?,
            (None, Some(_)) => {}
        }
        if let Some(fields) = &self.json {
            write_json(&mut out, rows, is_first.then_some(fields))?;
        }
        out.flush()
    }

    pub fn finish(self) -> io::Result<()> {
        self.failure.map_or(Ok(()), Err)?;
        if self.json.is_some() {
            writeln!(io::stdout(), "\n]}}")?;
        }
        self.file.map_or(Ok(()), OutputFile::commit)
    }
}

/// A spreadsheet would run text that begins like a formula.
pub fn as_text(text: &str) -> String {
    format!("{}{text}", if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" })
}

/// One line of CSV, without its end.
fn text_cells<'a>(cells: impl IntoIterator<Item = &'a str>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(as_text))?;
    let mut line = writer.into_inner().map_err(|error| error.into_error())?;
    line.pop();
    Ok(line)
}

fn write_csv(out: &mut dyn Write, rows: &Rows, with_header: bool) -> io::Result<()> {
    if with_header {
        out.write_all(&text_cells(
            rows.index.iter().map(|(title, _)| *title).chain(rows.names.iter().map(String::as_str)),
        )?)?;
        writeln!(out)?;
    }
    for row in 0..rows.columns[0].len() {
        rows.index.iter().try_for_each(|(_, numbers)| write!(out, "{},", numbers[row]))?;
        for (index, value) in rows.columns.iter().map(|column| column[row]).enumerate() {
            let end = if index + 1 < rows.columns.len() { ',' } else { '\n' };
            match rows.label(index, row) {
                Some(label) => out.write_all(&text_cells([label])?)?,
                None if value.is_nan() => {}
                None if value.fract() == 0.0 && value.abs() < 1e15 => write!(out, "{value}")?,
                None => write!(out, "{value:?}")?,
            }
            write!(out, "{end}")?;
        }
    }
    Ok(())
}

fn write_json(out: &mut dyn Write, rows: &Rows, opening: Option<&Value>) -> io::Result<()> {
    let keys = rows.names.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    for row in 0..rows.columns[0].len() {
        match opening.filter(|_| row == 0).map(Value::to_string) {
            Some(object) => writeln!(out, r#"{},"rows":["#, &object[..object.len() - 1])?,
            None => writeln!(out, ",")?,
        }
        write!(out, "{{")?;
        rows.index.iter().try_for_each(|(title, numbers)| write!(out, r#""{title}":{},"#, numbers[row]))?;
        for (index, (key, column)) in keys.iter().zip(rows.columns).enumerate() {
            write!(
                out,
                "{key}:{}{}",
                rows.label(index, row).map_or(Value::from(column[row]), Value::from),
                if index + 1 < keys.len() { ',' } else { '}' }
            )?;
        }
    }
    Ok(())
}
