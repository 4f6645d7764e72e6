//! `steinfit test`

use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, Saved};
use steinfit_front::options::Job;
use steinfit_front::saved::as_fit;
use steinfit_report::Report;

use crate::console::Console;
use crate::flags::{Flags, Jobs, WHICH};
use crate::outputs::Outputs;
use crate::report_flags::ReportArguments;

const EXAMPLES: &str = "\
Examples:
  steinfit test data.csv --model normal
  steinfit test new-rows.csv --saved fit.json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Delimited text, .npy, Parquet or xlsx; - for standard input
    data: PathBuf,
    #[command(flatten)]
    flags: Flags<Arguments>,
    /// Test a saved fit without refitting, and give its loss on these rows
    #[arg(long, value_name = "SAVED", group = WHICH, help_heading = "Model")]
    #[arg(conflicts_with = "out", conflicts_with_all = only_for_fitting())]
    saved: Option<PathBuf>,
    /// Save the fit, with its test, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArguments,
}

fn only_for_fitting() -> impl Iterator<Item = &'static str> {
    Job::Fit.options().map(|it| it.name).filter(|name| Job::Test.options().all(|it| it.name != *name))
}

impl Jobs for Arguments {
    const JOBS: &[Job] = &[Job::Fit, Job::Test];
}

pub fn run(
    console: &Console,
    Arguments { data, flags, saved, out, report }: &Arguments,
) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from(flags.inputs().chain([data.as_path()]).chain(saved.as_deref()));
    let (report, mut out) = (report.prepare(&mut outputs)?, outputs.file_as("json", out.as_ref())?);
    let (table, bar) = (console.input.open(data)?, console.bar());
    let subject = match saved {
        Some(path) => Saved::load(path)?,
        None => Saved::Fit(steinfit::fit(&table, &flags.fit_before_test()?.progress(bar.callback()))?),
    };
    let fit = as_fit(&subject)?;
    let test = fit.test(&table, &flags.test()?.progress(bar.callback()))?;
    drop(bar);
    out.write_line(|| test.to_json())?;
    report.write(&mut outputs, || Report::of_fit(fit, &table, Some(&test), flags.seed()))?;
    console.print(format_args!("{fit}\n\n{test}"), || test.to_json())?;
    console.warn(if saved.is_none() { fit.warnings() } else { &[] });
    console.warn(test.warnings());
    outputs.commit()
}
