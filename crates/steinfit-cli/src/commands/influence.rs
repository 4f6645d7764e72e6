//! `steinfit influence`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use steinfit::Fit;

use crate::files::{check_distinct, open};
use crate::row_writer::{RowWriter, Rows};
use crate::{Failure, Output};

#[derive(Args)]
pub struct Arguments {
    /// A fit saved with `fit --out`
    saved: PathBuf,
    /// A table with the fit's columns; - for standard input
    data: PathBuf,
    /// Give the influence of these new points; DATA is still the data that was fitted
    #[arg(long, value_name = "POINTS")]
    at: Option<PathBuf>,
    /// Write CSV to a file in place of standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
}

pub fn run(output: &Output, arguments: &Arguments) -> Result<(), Failure> {
    let at = arguments.at.as_deref();
    check_distinct(
        arguments.out.as_deref(),
        &[&arguments.saved, &arguments.data, at.unwrap_or(&arguments.data)],
    )?;
    let (fit, data, at) = (Fit::load(&arguments.saved)?, open(&arguments.data)?, at.map(open).transpose()?);
    let mut writer = RowWriter::new(
        arguments.out.as_deref(),
        output.json.then(|| json!({"format": 1, "kind": "influence"})),
    )?;
    fit.influence_blocks(&data, at.as_ref(), |block| writer.write(&Rows::numbered("line", &block)))?;
    Ok(writer.finish()?)
}
