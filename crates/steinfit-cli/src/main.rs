//! The steinfit command: a thin front over the library.

mod arguments;
mod progress_bar;
mod row_writer;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use serde_json::json;
use steinfit::{ChainDiagnostics, Error, Fit, Table, Warning};

use arguments::{Cli, Command, FitArguments, RowArguments, SampleArguments};
use progress_bar::Bar;
use row_writer::{RowWriter, Rows};

/// More threads than this only exhaust the system.
const MAX_THREADS: usize = 1024;

enum Failure {
    Library(Error),
    Output(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

fn main() -> ExitCode {
    let (message, status) = match run(&Cli::parse()) {
        Ok(()) => return ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Err(Failure::Output(error)) => (format!("cannot write the output: {error}"), 2),
        Err(Failure::Library(Error::Estimation(message))) => (message, 3),
        Err(Failure::Library(error)) => (error.to_string(), 2),
    };
    let _ = writeln!(io::stderr(), "error: {message}");
    ExitCode::from(status)
}

fn run(cli: &Cli) -> Result<(), Failure> {
    if let Some(threads) = cli.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get().min(MAX_THREADS));
        pool.build_global()
            .map_err(|error| Error::Input(format!("cannot start {threads} threads: {error}")))?;
    }
    match &cli.command {
        Command::Fit(arguments) => fit(cli, arguments),
        Command::Sample(arguments) => sample(cli, arguments),
        Command::Predict { rows, normalize } => predict(cli, rows, *normalize),
        Command::Influence { rows, at } => influence(cli, rows, at.as_deref()),
        Command::Models { name } => models(cli, name.as_deref()),
    }
}

fn open(path: &Path) -> Result<Table, Error> {
    if path == Path::new("-") {
        Table::from_reader(io::stdin().lock(), "standard input")
    } else {
        Table::open(path)
    }
}

/// An output that replaced an input would lose the user's data.
fn check_distinct(out: Option<&Path>, inputs: &[&Path]) -> Result<(), Error> {
    let target = out.filter(|out| out.is_file()).and_then(|out| out.canonicalize().ok());
    match inputs.iter().find(|input| target.is_some() && input.canonicalize().ok() == target) {
        Some(input) => Err(Error::Input(format!("the output would replace the input {}", input.display()))),
        None => Ok(()),
    }
}

fn fit(cli: &Cli, arguments: &FitArguments) -> Result<(), Failure> {
    check_distinct(arguments.out.as_deref(), &arguments.inputs())?;
    check_distinct(arguments.trace.as_deref(), &arguments.inputs())?;
    if arguments.out.is_some() && arguments.out == arguments.trace {
        Err(Error::Input("--out and --trace name the same file".into()))?;
    }
    let trace = arguments.trace.as_deref().map(|path| RowWriter::new(Some(path), None)).transpose()?;
    let bar = Bar::new(cli.quiet);
    let fit = steinfit::fit(&open(&arguments.data)?, &arguments.options().progress(bar.callback()))?;
    drop(bar);
    if let Some(path) = &arguments.out {
        fit.save(path)?;
    }
    if let Some(mut writer) = trace {
        let _ = writer.write(&Rows::numbered("step", fit.trace()));
        writer.finish()?;
    }
    let printed = writeln!(io::stdout(), "{}", if cli.json { fit.to_json() } else { fit.to_string() });
    warn(cli, fit.warnings())?;
    Ok(printed?)
}

fn warn(cli: &Cli, warnings: &[Warning]) -> io::Result<()> {
    warnings
        .iter()
        .filter(|_| !cli.quiet)
        .try_for_each(|warning| writeln!(io::stderr(), "warning: {}", warning.message))
}

fn sample(cli: &Cli, arguments: &SampleArguments) -> Result<(), Failure> {
    let SampleArguments { saved, count, at, seed, model, out } = arguments;
    check_distinct(
        out.as_deref(),
        &model.inputs().chain(saved.as_deref()).chain(at.as_deref()).collect::<Vec<_>>(),
    )?;
    let (count, at) = (count.unwrap_or(1), at.as_deref().map(open).transpose()?);
    let draws = match saved {
        Some(path) => Fit::load(path)?.sample(count, *seed, at.as_ref())?,
        None => steinfit::sample(&model.options().seed(*seed), count, at.as_ref())?,
    };
    if let Some(ChainDiagnostics { r_hat, effective_size, .. }) = draws.diagnostics.filter(|_| !cli.quiet) {
        writeln!(io::stderr(), "Markov chains: R-hat {r_hat:.3}, effective sample size {effective_size:.0}")?;
    }
    warn(cli, &draws.warnings)?;
    let chains = draws
        .diagnostics
        .map(|it| json!({"r_hat": it.r_hat, "effective_size": it.effective_size, "divergent": it.divergent}));
    let fields = json!({"format": 1, "kind": "sample", "n": draws.columns[0].len(), "chains": chains, "warnings": draws.warnings});
    let mut writer = RowWriter::new(out.as_deref(), cli.json.then_some(fields))?;
    let _ = writer.write(&Rows { index: None, names: &draws.names, columns: &draws.columns });
    Ok(writer.finish()?)
}

fn predict(cli: &Cli, arguments: &RowArguments, normalize: bool) -> Result<(), Failure> {
    check_distinct(arguments.out.as_deref(), &[&arguments.saved, &arguments.data])?;
    let (fit, table) = (Fit::load(&arguments.saved)?, open(&arguments.data)?);
    let mut writer =
        RowWriter::new(arguments.out.as_deref(), cli.json.then(|| json!({"format": 1, "kind": "predict"})))?;
    fit.predict_blocks(&table, normalize, |block| writer.write(&Rows::numbered("line", &block)))?;
    Ok(writer.finish()?)
}

fn influence(cli: &Cli, arguments: &RowArguments, at: Option<&Path>) -> Result<(), Failure> {
    check_distinct(
        arguments.out.as_deref(),
        &[&arguments.saved, &arguments.data, at.unwrap_or(&arguments.data)],
    )?;
    let (fit, data, at) = (Fit::load(&arguments.saved)?, open(&arguments.data)?, at.map(open).transpose()?);
    let mut writer = RowWriter::new(
        arguments.out.as_deref(),
        cli.json.then(|| json!({"format": 1, "kind": "influence"})),
    )?;
    fit.influence_blocks(&data, at.as_ref(), |block| writer.write(&Rows::numbered("line", &block)))?;
    Ok(writer.finish()?)
}

fn models(cli: &Cli, name: Option<&str>) -> Result<(), Failure> {
    let all = steinfit::models();
    let chosen: Vec<_> = all.iter().filter(|model| name.is_none_or(|name| name == model.name)).collect();
    let mut out = io::stdout().lock();
    match (name, &chosen[..]) {
        (Some(name), []) => {
            let known: Vec<&str> = all.iter().map(|model| model.name).collect();
            Err(Error::Input(format!("there is no built-in model `{name}`; they are {}", known.join(", "))))?;
        }
        _ if cli.json => {
            let models: Vec<_> = chosen
                .iter()
                .map(|it| json!({"name": it.name, "summary": it.summary(), "source": it.source}))
                .collect();
            writeln!(out, "{:#}", json!({"format": 1, "kind": "models", "models": models}))?;
        }
        (Some(_), [model, ..]) => write!(out, "{}", model.source)?,
        (None, _) => {
            let width = all.iter().map(|model| model.name.len()).max().unwrap_or(0);
            all.iter().try_for_each(|model| writeln!(out, "{:width$}  {}", model.name, model.summary()))?;
        }
    }
    Ok(())
}
