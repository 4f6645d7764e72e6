//! `steinfit predict`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use steinfit::{Error, Saved};

use crate::files::{check_distinct, open};
use crate::row_writer::{RowWriter, Rows};
use crate::{Failure, Output};

#[derive(Args)]
pub struct Arguments {
    /// A fit, a graph or a network, saved with --out
    saved: PathBuf,
    /// A table with its columns; - for standard input
    data: PathBuf,
    /// Make the density integrate to 1, with angles in radians; for one or two dimensions, or few states
    #[arg(long)]
    normalize: bool,
    /// For a network: add the rows with noise taken out. SD is the noise, in standard deviations of each column
    #[arg(long, value_name = "SD", allow_negative_numbers = true)]
    noise: Option<f64>,
    /// Write CSV to a file in place of standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
}

pub fn run(output: &Output, arguments: &Arguments) -> Result<(), Failure> {
    check_distinct(arguments.out.as_deref(), &[&arguments.saved, &arguments.data])?;
    let (saved, table) = (Saved::load(&arguments.saved)?, open(&arguments.data)?);
    let mut writer = RowWriter::new(
        arguments.out.as_deref(),
        output.json.then(|| json!({"format": 1, "kind": "predict"})),
    )?;
    let sink = |block| writer.write(&Rows::numbered("line", &block));
    match saved {
        Saved::Network(network) => {
            network.predict_blocks(&table, arguments.normalize, arguments.noise, sink)?
        }
        _ if arguments.noise.is_some() => Err(Error::Input("--noise needs a saved network".into()))?,
        Saved::Fit(fit) => fit.predict_blocks(&table, arguments.normalize, sink)?,
        Saved::Graph(graph) => graph.predict_blocks(&table, arguments.normalize, sink)?,
        _ => Err(Error::Input("this kind of saved file cannot predict".into()))?,
    }
    Ok(writer.finish()?)
}
