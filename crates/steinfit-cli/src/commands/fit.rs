//! `steinfit fit`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use steinfit_report::Report;

use super::report::ReportArguments;
use crate::files::{check_distinct, open};
use crate::model_flags::JobArguments;
use crate::progress_bar::Bar;
use crate::row_writer::{RowWriter, Rows};
use crate::{Failure, Output};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// Save the fit as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
    /// Write the optimiser's path as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArguments,
}

pub fn run(output: &Output, arguments: &Arguments) -> Result<(), Failure> {
    check_distinct(arguments.out.as_deref(), &arguments.job.inputs())?;
    check_distinct(arguments.trace.as_deref(), &arguments.job.inputs())?;
    let trace = arguments.trace.as_deref().map(|path| RowWriter::new(Some(path), None)).transpose()?;
    let report =
        arguments.report.prepare(&arguments.job.inputs(), arguments.out.iter().chain(&arguments.trace))?;
    let (table, bar) = (open(&arguments.job.data)?, Bar::new(output.quiet));
    let fit = steinfit::fit(&table, &arguments.job.options().progress(bar.callback()))?;
    drop(bar);
    if let Some(path) = &arguments.out {
        fit.save(path)?;
    }
    if let Some(mut writer) = trace {
        let _ = writer.write(&Rows::numbered("step", fit.trace()));
        writer.finish()?;
    }
    let printed = writeln!(io::stdout(), "{}", if output.json { fit.to_json() } else { fit.to_string() });
    output.warn(fit.warnings())?;
    report.write(|| Report::of_fit(&fit, &table, None, arguments.job.seed()))?;
    Ok(printed?)
}
