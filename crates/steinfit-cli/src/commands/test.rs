//! `steinfit test`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use steinfit::{Fit, TestOptions};
use steinfit_report::Report;

use super::report::ReportArguments;
use crate::files::{check_distinct, open};
use crate::flag_values::given;
use crate::model_flags::JobArguments;
use crate::progress_bar::Bar;
use crate::{Failure, Output};

#[derive(Args)]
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

pub fn run(output: &Output, Arguments { job, saved, draws, out, report }: &Arguments) -> Result<(), Failure> {
    check_distinct(out.as_deref(), &job.inputs())?;
    let report = report.prepare(&[job.inputs(), Vec::from_iter(saved.as_deref())].concat(), out)?;
    let (table, bar) = (open(&job.data)?, Bar::new(output.quiet));
    let fit = match saved {
        Some(path) => Fit::load(path)?,
        None => steinfit::fit(&table, &job.options_before_test().progress(bar.callback()))?,
    };
    let test =
        fit.test(&table, &given(job.test_options(), *draws, TestOptions::draws).progress(bar.callback()))?;
    drop(bar);
    if let Some(path) = out {
        test.save(path)?;
    }
    let printed =
        writeln!(io::stdout(), "{}", if output.json { test.to_json() } else { format!("{fit}\n\n{test}") });
    output.warn(if saved.is_none() { fit.warnings() } else { &[] })?;
    output.warn(test.warnings())?;
    report.write(|| Report::of_fit(&fit, &table, Some(&test), job.seed()))?;
    Ok(printed?)
}
