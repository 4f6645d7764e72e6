//! `steinfit sample`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use steinfit::{ChainDiagnostics, Error, Sampler, Saved};

use crate::console::Console;
use crate::flag_values::parse_count;
use crate::input::open;
use crate::model_flags::ModelArguments;
use crate::outputs::Outputs;
use crate::row_writer::RowArguments;
use crate::rows::Rows;
use crate::saved::sample;

const COLUMNS_HELP: &str =
    "Names for the columns [default: as many as the model has, or as the largest index in --fix]";
const FIX_HELP: &str = "Every parameter's value, such as mean=0,sd=1; an array's name sets all its elements";

#[derive(Args)]
#[command(mut_arg("columns", |it| it.help(COLUMNS_HELP)), mut_arg("fix", |it| it.help(FIX_HELP)))]
pub struct Arguments {
    /// A fit, a graph or a network, saved with --out
    #[arg(group = "which", conflicts_with_all = ["columns", "domain", "degrees", "lat_lon", "fix"])]
    saved: Option<PathBuf>,
    /// The number of draws; with --at, for each of its rows [default with --at: 1]
    #[arg(short = 'n', value_name = "N", required_unless_present = "at", value_parser = parse_count)]
    count: Option<usize>,
    /// For a model with covariates: a table of their values
    #[arg(long, value_name = "POINTS")]
    at: Option<PathBuf>,
    /// For a network: annealed or plain Langevin steps [default: annealed]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["model", "formula"])]
    sampler: Option<Sampler>,
    /// The seed of the draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    rows: RowArguments,
}

pub fn run(console: &Console, arguments: &Arguments) -> Result<(), Error> {
    let Arguments { saved, count, at, sampler, seed, model, rows } = arguments;
    let mut outputs = Outputs::apart_from(model.inputs().chain(saved.as_deref()).chain(at.as_deref()));
    let mut writer = rows.prepare("sample", console, &mut outputs)?;
    let (count, at) = (count.unwrap_or(1), at.as_deref().map(open).transpose()?);
    let draws = match saved {
        Some(path) => sample(&Saved::load(path)?, count, *seed, at.as_ref(), *sampler)?,
        None => steinfit::sample(&model.options().seed(*seed), count, at.as_ref())?,
    };
    writer.fields["n"] = json!(draws.columns[0].len());
    writer.fields["warnings"] = json!(draws.warnings);
    writer.fields["chains"] = json!(null);
    if let Some(ChainDiagnostics { r_hat, effective_size, divergent, .. }) = draws.diagnostics {
        console
            .note(format_args!("Markov chains: R-hat {r_hat:.3}, effective sample size {effective_size:.0}"));
        writer.fields["chains"] =
            json!({"r_hat": r_hat, "effective_size": effective_size, "divergent": divergent});
    }
    console.warn(&draws.warnings);
    let _ = writer.write(&Rows {
        index: None,
        names: &draws.names,
        columns: &draws.columns,
        labels: &draws.labels,
    });
    writer.finish()?;
    outputs.commit()
}
