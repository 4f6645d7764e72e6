//! `steinfit predict`

use std::path::PathBuf;

use clap::Args;
use steinfit::api::{self, predict, summarize};
use steinfit::{Error, Saved};
use steinfit_front::saved::as_fit;

use crate::console::Console;
use crate::outputs::Outputs;
use crate::row_writer::RowArguments;
use crate::rows::Rows;

#[derive(Args)]
pub struct Arguments {
    /// A fit, a graph or a network, saved with --out
    saved: PathBuf,
    /// A table with its columns, or for a mean or a quantile only its covariates; - for standard input
    #[arg(required_unless_present_any = ["mean", "quantile"])]
    data: Option<PathBuf>,
    /// For a fit: give its mean, or mean direction, with an interval
    #[arg(long, conflicts_with_all = ["normalize", "noise"])]
    mean: bool,
    /// For a fit: give the quantiles at these shares, with intervals
    #[arg(long, value_name = "0.05,0.5", value_delimiter = ',', conflicts_with_all = ["normalize", "noise"])]
    quantile: Vec<f64>,
    /// For a fit: give the modelled columns, with each censored or missing cell at its mean given the rest of its row
    #[arg(long, conflicts_with_all = ["mean", "quantile", "normalize", "noise"])]
    fill: bool,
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
    let Arguments { saved, data, mean, quantile, fill, normalize, noise, rows } = arguments;
    let mut outputs = Outputs::apart_from([saved].into_iter().chain(data));
    let mut writer = rows.prepare("predict", console, &mut outputs)?;
    let (saved, table) = (Saved::load(saved)?, data.as_deref().map(|it| console.input.open(it)).transpose()?);
    let sink = &mut |block| writer.write(&Rows::numbered("line", &block));
    match &table {
        Some(table) if *fill => api::fill(as_fit(&saved)?, table, sink)?,
        Some(table) if !mean && quantile.is_empty() => predict(&saved, table, *normalize, *noise, sink)?,
        _ => summarize(&saved, table.as_ref(), *mean, quantile, sink)?,
    }
    writer.finish()?;
    outputs.commit()
}
