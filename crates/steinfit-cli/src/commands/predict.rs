//! `steinfit predict`

use std::path::PathBuf;

use clap::Args;
use steinfit::api::predict;
use steinfit::{Error, Saved};

use crate::console::Console;
use crate::input::open;
use crate::outputs::Outputs;
use crate::row_writer::RowArguments;
use crate::rows::Rows;

#[derive(Args)]
pub struct Arguments {
    /// A fit, a graph or a network, saved with --out
    saved: PathBuf,
    /// A table with its columns; - for standard input
    data: PathBuf,
    /// Make the density integrate to 1, with angles in radians
    #[arg(long)]
    normalize: bool,
    /// For a network: add the rows with noise taken out. SD is the noise, in standard deviations of each column
    #[arg(long, value_name = "SD", allow_negative_numbers = true)]
    noise: Option<f64>,
    #[command(flatten)]
    rows: RowArguments,
}

pub fn run(console: &Console, arguments: &Arguments) -> Result<(), Error> {
    let Arguments { saved, data, normalize, noise, rows } = arguments;
    let mut outputs = Outputs::apart_from([saved, data]);
    let mut writer = rows.prepare("predict", console, &mut outputs)?;
    let (saved, table) = (Saved::load(saved)?, open(data)?);
    predict(&saved, &table, *normalize, *noise, &mut |block| writer.write(&Rows::numbered("line", &block)))?;
    writer.finish()?;
    outputs.commit()
}
