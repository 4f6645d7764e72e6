//! `steinfit report`, and the flags that ask other commands for a report.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, ValueEnum};
use steinfit::{Error, Saved};
use steinfit_io::OutputFile;
use steinfit_report::Report;

use crate::Failure;
use crate::files::{check_apart, check_distinct, open};

#[derive(Args)]
#[command(group = ArgGroup::new("destination").required(true).multiple(true).args(["out", "plots"]))]
pub struct Arguments {
    /// A fit, a graph or a network, saved with --out
    saved: PathBuf,
    /// A table with its columns; - for standard input
    data: PathBuf,
    /// The seed of the draws and the test
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the report, as one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
    #[command(flatten)]
    plots: PlotArguments,
}

#[derive(Args)]
pub struct ReportArguments {
    /// Write a report with plots, as one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
    #[command(flatten)]
    plots: PlotArguments,
}

#[derive(Args)]
struct PlotArguments {
    /// Save each of the report's plots in this folder
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    plots: Option<PathBuf>,
    /// The format of those plots
    #[arg(long, value_name = "FORMAT", help_heading = "Output", requires = "plots")]
    #[arg(value_enum, default_value_t = Format::Svg, ignore_case = true)]
    plot_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Svg,
    Png,
}

/// Where a report will go. It is made first, so that a bad path costs no work.
pub struct Destination<'a> {
    page: Option<(&'a Path, OutputFile)>,
    plots: &'a PlotArguments,
}

impl ReportArguments {
    /// `others` are the command's other outputs.
    pub fn prepare<'a>(
        &'a self,
        inputs: &[&Path],
        others: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Destination<'a>, Error> {
        check_apart(others.into_iter().chain(&self.report))?;
        Destination::new(self.report.as_deref(), &self.plots, inputs)
    }
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Input(format!("cannot write {}: {error}", path.display()))
}

fn finish(path: &Path, mut file: OutputFile, bytes: &[u8]) -> Result<(), Error> {
    file.write_all(bytes).and_then(|()| file.commit()).map_err(cannot_write(path))
}

impl<'a> Destination<'a> {
    fn new(page: Option<&'a Path>, plots: &'a PlotArguments, inputs: &[&Path]) -> Result<Self, Error> {
        check_distinct(page, inputs)?;
        if let Some(file) = plots.plots.as_ref().filter(|it| it.exists() && !it.is_dir()) {
            return Err(Error::Input(format!("--plots needs a folder, but {} is a file", file.display())));
        }
        let create =
            |path: &'a Path| OutputFile::create(path).map(|it| (path, it)).map_err(cannot_write(path));
        Ok(Self { page: page.map(create).transpose()?, plots })
    }

    /// `make` runs only if a page or its plots were asked for.
    pub fn write(self, make: impl FnOnce() -> Result<Report, Error>) -> Result<(), Error> {
        if self.page.is_none() && self.plots.plots.is_none() {
            return Ok(());
        }
        let report = make()?;
        if let Some(folder) = &self.plots.plots {
            std::fs::create_dir_all(folder).map_err(cannot_write(folder))?;
            for plot in report.plots() {
                let (extension, bytes) = match self.plots.plot_format {
                    Format::Svg => ("svg", plot.svg().into_bytes()),
                    Format::Png => ("png", plot.png()),
                };
                let path = folder.join(plot.name()).with_extension(extension);
                finish(&path, OutputFile::create(&path).map_err(cannot_write(&path))?, &bytes)?;
            }
        }
        self.page.map_or(Ok(()), |(path, file)| finish(path, file, report.html().as_bytes()))
    }
}

pub fn run(Arguments { saved, data, seed, out, plots }: &Arguments) -> Result<(), Failure> {
    let destination = Destination::new(out.as_deref(), plots, &[saved, data])?;
    Ok(destination.write(|| match (Saved::load(saved)?, open(data)?) {
        (Saved::Fit(fit), table) => Report::of_fit(&fit, &table, None, *seed),
        (Saved::Graph(graph), table) => Report::of_graph(&graph, &table, *seed),
        (Saved::Network(network), table) => Report::of_network(&network, &table, *seed),
        _ => Err(Error::Input("this kind of saved file has no report".into())),
    })?)
}
