//! `steinfit sample`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use steinfit::{ChainDiagnostics, Error, Sampler, Saved};

use crate::files::{check_distinct, open};
use crate::model_flags::ModelArguments;
use crate::row_writer::{RowWriter, Rows};
use crate::{Failure, Output};

#[derive(Args)]
pub struct Arguments {
    /// A fit, a graph or a network, saved with --out
    #[arg(group = "which", conflicts_with_all = ["columns", "domain", "degrees", "lat_lon", "fix"])]
    saved: Option<PathBuf>,
    /// The number of draws; with --at, for each of its rows [default with --at: 1]
    #[arg(short = 'n', value_name = "N", required_unless_present = "at")]
    count: Option<usize>,
    /// A table of the covariates to draw at
    #[arg(long, value_name = "POINTS")]
    at: Option<PathBuf>,
    /// For a network: annealed or plain Langevin steps [default: annealed]
    #[arg(long, value_name = "NAME")]
    sampler: Option<Sampler>,
    /// The seed of the draws
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    model: ModelArguments,
    /// Write CSV to a file in place of standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
}

pub fn run(output: &Output, arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { saved, count, at, sampler, seed, model, out } = arguments;
    check_distinct(
        out.as_deref(),
        &model.inputs().chain(saved.as_deref()).chain(at.as_deref()).collect::<Vec<_>>(),
    )?;
    let (count, at) = (count.unwrap_or(1), at.as_deref().map(open).transpose()?);
    let draws = match saved.as_deref().map(Saved::load).transpose()? {
        Some(Saved::Network(network)) if at.is_none() => {
            network.sample(count, *seed, sampler.unwrap_or(Sampler::Annealed))?
        }
        _ if sampler.is_some() => Err(Error::Input("--sampler needs a saved network, and no --at".into()))?,
        Some(Saved::Fit(fit)) => fit.sample(count, *seed, at.as_ref())?,
        Some(Saved::Graph(graph)) if at.is_none() => graph.sample(count, *seed)?,
        Some(_) => Err(Error::Input("--at gives covariates, but the model has none".into()))?,
        None => steinfit::sample(&model.options().seed(*seed), count, at.as_ref())?,
    };
    if let Some(ChainDiagnostics { r_hat, effective_size, .. }) = draws.diagnostics.filter(|_| !output.quiet)
    {
        writeln!(io::stderr(), "Markov chains: R-hat {r_hat:.3}, effective sample size {effective_size:.0}")?;
    }
    output.warn(&draws.warnings)?;
    let chains = draws
        .diagnostics
        .map(|it| json!({"r_hat": it.r_hat, "effective_size": it.effective_size, "divergent": it.divergent}));
    let fields = json!({"format": 1, "kind": "sample", "n": draws.columns[0].len(), "chains": chains, "warnings": draws.warnings});
    let mut writer = RowWriter::new(out.as_deref(), output.json.then_some(fields))?;
    let _ = writer.write(&Rows {
        index: None,
        names: &draws.names,
        columns: &draws.columns,
        labels: &draws.labels,
    });
    Ok(writer.finish()?)
}
