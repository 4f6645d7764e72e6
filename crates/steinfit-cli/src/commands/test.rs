//! `steinfit test`

use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, Saved, TestOptions};
use steinfit_report::Report;

use crate::console::Console;
use crate::flag_values::given;
use crate::input::open;
use crate::model_flags::JobArguments;
use crate::outputs::Outputs;
use crate::report_flags::ReportArguments;
use crate::saved::as_fit;

const EXAMPLES: &str = "\
Examples:
  steinfit test data.csv --model normal
  steinfit test new-rows.csv --saved fit.json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// Test a saved fit without refitting, and give its loss on these rows
    #[arg(long, value_name = "SAVED", group = "which", help_heading = "Model")]
    #[arg(conflicts_with_all = ["columns", "domain", "degrees", "lat_lon", "fix", "init", "EstimatorArguments", "out"])]
    saved: Option<PathBuf>,
    /// The number of bootstrap draws [default: 1999]
    #[arg(long, value_name = "N", help_heading = "Kernel, for ksd and the test")]
    draws: Option<usize>,
    /// Save the fit, with its test, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArguments,
}

pub fn run(console: &Console, Arguments { job, saved, draws, out, report }: &Arguments) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from(job.inputs().chain(saved.as_deref()));
    let (report, mut out) = (report.prepare(&mut outputs)?, outputs.file_as("json", out.as_ref())?);
    let (table, bar) = (open(&job.data)?, console.bar());
    let subject = match saved {
        Some(path) => Saved::load(path)?,
        None => Saved::Fit(steinfit::fit(&table, &job.options_before_test().progress(bar.callback()))?),
    };
    let fit = as_fit(&subject)?;
    let options = given(job.test_options(), *draws, TestOptions::draws);
    let test = fit.test(&table, &options.progress(bar.callback()))?;
    drop(bar);
    out.write_line(|| test.to_json())?;
    report.write(&mut outputs, || Report::of_fit(fit, &table, Some(&test), job.seed()))?;
    console.print(format_args!("{fit}\n\n{test}"), || test.to_json())?;
    console.warn(if saved.is_none() { fit.warnings() } else { &[] });
    console.warn(test.warnings());
    outputs.commit()
}
