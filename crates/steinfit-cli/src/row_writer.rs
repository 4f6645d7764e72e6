//! Sends rows, block by block, where `--out` and `--json` say.

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use steinfit::Error;

use crate::console::Console;
use crate::outputs::Outputs;
use crate::rows::Rows;
use crate::sink::Sink;

#[derive(Args)]
pub struct RowArguments {
    /// Write the CSV to this file, and not to standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
}

pub struct RowWriter {
    csv: Sink,
    json: Sink,
    /// What the JSON object holds besides its rows.
    pub fields: Value,
    has_begun: bool,
    failure: Option<Error>,
}

impl RowArguments {
    pub fn prepare(&self, kind: &str, console: &Console, outputs: &mut Outputs) -> Result<RowWriter, Error> {
        let (file, standard) = (outputs.file_as("csv", self.out.as_ref())?, Sink::standard_output());
        let (csv, json) = match (console.json, file.is_open()) {
            (true, _) => (file, standard),
            (false, true) => (file, Sink::default()),
            (false, false) => (standard, Sink::default()),
        };
        Ok(RowWriter {
            csv,
            json,
            fields: json!({"format": 1, "kind": kind}),
            has_begun: false,
            failure: None,
        })
    }
}

impl RowWriter {
    /// Breaks once there is no reader left, or if an output has failed; `finish` then tells why.
    pub fn write(&mut self, rows: &Rows) -> ControlFlow<()> {
        self.failure = self.try_write(rows).err();
        let is_wanted = self.failure.is_none() && (self.csv.is_open() || self.json.is_open());
        if is_wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn try_write(&mut self, rows: &Rows) -> Result<(), Error> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        self.csv.write_with(|out| rows.write_csv(out, is_first))?;
        self.json.write_with(|out| {
            if is_first {
                let object = self.fields.to_string();
                write!(out, r#"{},"rows":["#, &object[..object.len() - 1])?;
            }
            rows.write_json(out, is_first)
        })
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.failure.map_or(Ok(()), Err)?;
        self.json.write_with(|out| writeln!(out, "\n]}}"))
    }
}
