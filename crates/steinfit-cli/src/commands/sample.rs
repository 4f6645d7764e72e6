//! `steinfit sample`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use steinfit::{ChainDiagnostics, Error, Sampler, Saved};
use steinfit_front::options::Job;
use steinfit_front::saved::{as_fit, sample};

use crate::console::Console;
use crate::flags::{Flags, Jobs, WHICH};
use crate::outputs::Outputs;
use crate::row_writer::RowArguments;
use crate::rows::Rows;

#[derive(Args)]
pub struct Arguments {
    /// A fit, a graph or a network, saved with --out
    #[arg(group = WHICH, conflicts_with_all = only_for_a_stated_model())]
    saved: Option<PathBuf>,
    /// The number of draws; with --at or --fill, for each of its rows [default with those: 1]
    #[arg(short = 'n', value_name = "N", required_unless_present_any = ["at", "fill"], value_parser = parse_count)]
    count: Option<usize>,
    /// For a model with covariates: a table of their values
    #[arg(long, value_name = "POINTS")]
    at: Option<PathBuf>,
    /// For a saved fit: give this table's rows, with their censored and missing cells drawn
    #[arg(long, value_name = "DATA", conflicts_with_all = ["at", "sampler", "model", "formula"])]
    fill: Option<PathBuf>,
    /// For a network: annealed or plain Langevin steps [default: annealed]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["model", "formula"])]
    sampler: Option<Sampler>,
    #[command(flatten)]
    flags: Flags<Arguments>,
    #[command(flatten)]
    rows: RowArguments,
}

fn only_for_a_stated_model() -> impl Iterator<Item = &'static str> {
    Job::Sample.options().map(|it| it.name).filter(|name| *name != "seed")
}

/// `1e6` will do too.
fn parse_count(text: &str) -> Result<usize, String> {
    let count = text.parse::<f64>().ok().filter(|it| *it >= 0.0 && it.fract() == 0.0);
    count.map(|it| it as usize).ok_or("expected a whole number".into())
}

impl Jobs for Arguments {
    const JOBS: &[Job] = &[Job::Sample];
}

pub fn run(console: &Console, arguments: &Arguments) -> Result<(), Error> {
    let Arguments { saved, count, at, fill, sampler, flags, rows } = arguments;
    let mut outputs = Outputs::apart_from(
        flags.inputs().chain(saved.as_deref()).chain(at.as_deref()).chain(fill.as_deref()),
    );
    let mut writer = rows.prepare("sample", console, &mut outputs)?;
    let (count, at) = (count.unwrap_or(1), at.as_deref().map(|it| console.input.open(it)).transpose()?);
    let draws = match saved {
        Some(path) if let Some(data) = fill => {
            as_fit(&Saved::load(path)?)?.impute(&console.input.open(data)?, count, flags.seed())?
        }
        Some(path) => sample(&Saved::load(path)?, count, flags.seed(), at.as_ref(), *sampler)?,
        None => steinfit::sample(&flags.sample()?, count, at.as_ref())?,
    };
    writer.fields["n"] = json!(draws.columns[0].len());
    writer.fields["warnings"] = json!(draws.warnings);
    writer.fields["chains"] = json!(null);
    if let Some(ChainDiagnostics { r_hat, effective_size, divergent, .. }) = draws.diagnostics {
        console.note(format_args!("Simulation: R-hat {r_hat:.3}, effective sample size {effective_size:.0}"));
        writer.fields["chains"] =
            json!({"r_hat": r_hat, "effective_size": effective_size, "divergent": divergent});
    }
    console.warn(&draws.warnings);
    let _ = writer.write(&Rows {
        index: None,
        names: &draws.names,
        columns: &draws.columns,
        labels: &draws.all_labels(),
    });
    writer.finish()?;
    outputs.commit()
}
