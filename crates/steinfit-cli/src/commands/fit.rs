//! `steinfit fit`

use std::path::PathBuf;

use clap::Args;
use steinfit::Error;
use steinfit_front::options::Job;
use steinfit_report::Report;

use crate::console::Console;
use crate::flags::{Flags, Jobs};
use crate::outputs::Outputs;
use crate::report_flags::ReportArguments;
use crate::rows::Rows;
use crate::table_flag::TableArgument;

const EXAMPLES: &str = "\
Examples:
  steinfit fit data.csv --columns height --model student-t --fix nu=5 --out fit.json
  steinfit fit data.csv --columns rain --formula 'a*log(x) - b*x' --domain positive
  steinfit fit data.csv --columns breaks --model poisson --regress 'mean ~ wool*tension'
  steinfit fit data.csv --columns y --formula '-(y - a - b*t)^2/(2*s^2)'    (t is a covariate)";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Delimited text, .npy, Parquet or xlsx; - for standard input
    data: PathBuf,
    #[command(flatten)]
    flags: Flags<Arguments>,
    /// Save the fit as JSON, for sample, predict, influence, report and test --saved
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
    /// Write the objective and the parameters at each step, as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    table: TableArgument,
    #[command(flatten)]
    report: ReportArguments,
}

impl Jobs for Arguments {
    const JOBS: &[Job] = &[Job::Fit];
}

pub fn run(
    console: &Console,
    Arguments { data, flags, out, trace, table, report }: &Arguments,
) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from(flags.inputs().chain([data.as_path()]));
    let (export, report) = (table.prepare(&mut outputs)?, report.prepare(&mut outputs)?);
    let (mut out, mut trace) =
        (outputs.file_as("json", out.as_ref())?, outputs.file_as("csv", trace.as_ref())?);
    let (table, bar) = (console.input.open(data)?, console.bar());
    let fit = steinfit::fit(&table, &flags.fit()?.progress(bar.callback()))?;
    drop(bar);
    out.write_line(|| fit.to_json())?;
    trace.write_with(|out| Rows::numbered("step", fit.trace()).write_csv(out, true))?;
    export.write(|| fit.table())?;
    report.write(&mut outputs, || Report::of_fit(&fit, &table, None, flags.seed()))?;
    console.print(&fit, || fit.to_json())?;
    console.warn(fit.warnings());
    outputs.commit()
}
