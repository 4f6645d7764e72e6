//! Writes per-row results block by block, as CSV or as one JSON object.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;

use steinfit::RowValues;
use steinfit_io::OutputFile;

pub struct RowWriter {
    file: Option<OutputFile>,
    /// The title of the column that numbers the rows of a CSV file.
    index: &'static str,
    /// The `kind` of the JSON object; `None` for CSV.
    json_kind: Option<&'static str>,
    rows_written: usize,
    failure: Option<io::Error>,
}

impl RowWriter {
    pub fn new(
        path: Option<&Path>,
        index: &'static str,
        json_kind: Option<&'static str>,
    ) -> io::Result<Self> {
        Ok(Self {
            file: path.map(OutputFile::create).transpose()?,
            index,
            json_kind,
            rows_written: 0,
            failure: None,
        })
    }

    /// Breaks if the output has failed; `finish` then tells why.
    pub fn write(&mut self, block: &RowValues) -> ControlFlow<()> {
        let (kind, index, is_first) = (self.json_kind, self.index, self.rows_written == 0);
        self.rows_written += block.lines.len();
        let written = self.emit(|out| match kind {
            Some(kind) => write_json(out, block, is_first.then_some(kind)),
            None => write_csv(out, block, is_first.then_some(index)),
        });
        self.failure = written.err();
        if self.failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.json_kind.is_some() {
            self.emit(|out| writeln!(out, "\n]}}"))?;
        }
        self.file.map_or(Ok(()), OutputFile::commit)
    }

    fn emit(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        match &mut self.file {
            Some(file) => write(file),
            None => {
                let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
                write(&mut out).and_then(|()| out.flush())
            }
        }
    }
}

fn write_csv(out: &mut dyn Write, block: &RowValues, header_index: Option<&str>) -> io::Result<()> {
    if let Some(index) = header_index {
        // Every name begins with a letter of ours or of the language, so no spreadsheet takes one for a formula.
        let mut header = csv::Writer::from_writer(Vec::new());
        header.write_record([index].into_iter().chain(block.names.iter().map(String::as_str)))?;
        out.write_all(&header.into_inner().map_err(|error| error.into_error())?)?;
    }
    for (row, line) in block.lines.iter().enumerate() {
        write!(out, "{line}")?;
        for value in block.columns.iter().map(|column| column[row]) {
            if value.is_nan() { write!(out, ",")? } else { write!(out, ",{value:?}")? }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_json(out: &mut dyn Write, block: &RowValues, opening_kind: Option<&str>) -> io::Result<()> {
    let keys = block.names.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    for (row, line) in block.lines.iter().enumerate() {
        match opening_kind {
            Some(kind) if row == 0 => writeln!(out, r#"{{"format": 1, "kind": "{kind}", "rows": ["#)?,
            _ => writeln!(out, ",")?,
        }
        write!(out, r#"{{"line": {line}"#)?;
        for (key, column) in keys.iter().zip(&block.columns) {
            write!(out, ", {key}: {}", serde_json::Value::from(column[row]))?;
        }
        write!(out, "}}")?;
    }
    Ok(())
}
