//! The flags that ask for a report or its plots, and the files that they name.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use steinfit::Error;
use steinfit_report::Report;

use crate::outputs::Outputs;
use crate::sink::Sink;

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct ReportArguments {
    /// Write a report with plots, as one HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    plots: PlotArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct PlotArguments {
    /// Save each of the report's plots in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// The format of those plots
    #[arg(long, value_name = "FORMAT", requires = "plots")]
    #[arg(value_enum, default_value_t = Format::Svg, ignore_case = true)]
    plot_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Svg,
    Png,
}

pub struct ReportFiles<'a> {
    page: Sink,
    plots: &'a PlotArguments,
}

impl ReportArguments {
    pub fn prepare(&self, outputs: &mut Outputs) -> Result<ReportFiles<'_>, Error> {
        self.plots.prepare(self.report.as_ref(), outputs)
    }
}

impl PlotArguments {
    pub fn prepare(&self, page: Option<&PathBuf>, outputs: &mut Outputs) -> Result<ReportFiles<'_>, Error> {
        if let Some(folder) = &self.plots {
            if folder.exists() && !folder.is_dir() {
                return Err(Error::Input(
                    format!("--plots needs a folder, but {} is a file", folder.display()).into(),
                ));
            }
            outputs.folder(folder)?;
        }
        Ok(ReportFiles { page: outputs.file_as("html", page)?, plots: self })
    }
}

impl ReportFiles<'_> {
    /// Gives the plots' paths. `make` runs only if a page or its plots were asked for.
    pub fn write(
        mut self,
        outputs: &mut Outputs,
        make: impl FnOnce() -> Result<Report, Error>,
    ) -> Result<Vec<PathBuf>, Error> {
        let PlotArguments { plots: folder, plot_format } = self.plots;
        if !self.page.is_open() && folder.is_none() {
            return Ok(Vec::new());
        }
        let report = make()?;
        self.page.write_with(|out| out.write_all(report.html().as_bytes()))?;
        let Some(folder) = folder else { return Ok(Vec::new()) };
        let mut paths = Vec::new();
        for plot in report.plots() {
            let (extension, bytes) = match plot_format {
                Format::Svg => ("svg", plot.svg().into_bytes()),
                Format::Png => ("png", plot.png()),
            };
            let path = folder.join(plot.name()).with_extension(extension);
            outputs.file(&path)?.write_with(|out| out.write_all(&bytes))?;
            paths.push(path);
        }
        Ok(paths)
    }
}
