//! `steinfit train`

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, Progress};
use steinfit_front::options::Job;
use steinfit_report::Report;

use crate::console::Console;
use crate::flags::{Flags, Jobs};
use crate::outputs::Outputs;
use crate::report_flags::ReportArguments;
use crate::rows::Rows;
use crate::signals;

#[derive(Args)]
#[command(after_help = "Ctrl-C stops the training and saves the network that it has so far.")]
pub struct Arguments {
    /// Delimited text, .npy, Parquet or xlsx; - for standard input
    data: PathBuf,
    #[command(flatten)]
    flags: Flags<Arguments>,
    /// Save the network as safetensors, for sample, predict and report
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: PathBuf,
    /// Write the loss curve as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArguments,
}

impl Jobs for Arguments {
    const JOBS: &[Job] = &[Job::Train];
}

pub fn run(console: &Console, arguments: &Arguments) -> Result<(), Error> {
    let Arguments { data, flags, out, trace, report } = arguments;
    // Until the table is here, there is no progress for Ctrl-C to keep.
    let table = console.input.open(data)?;
    signals::keep_progress()?;
    let mut outputs = Outputs::apart_from([data]);
    let report = report.prepare(&mut outputs)?;
    let (mut out, mut trace) =
        (outputs.file_as("safetensors", Some(out))?, outputs.file_as("csv", trace.as_ref())?);
    let bar = console.bar();
    let show = bar.callback();
    let watch =
        move |progress: Progress| if signals::is_stopped() { ControlFlow::Break(()) } else { show(progress) };
    let network = steinfit::train(&table, &flags.train()?.progress(watch))?;
    drop(bar);
    out.write_with(|out| out.write_all(&network.to_bytes()))?;
    trace.write_with(|out| Rows::numbered("step", &network.loss_curve()).write_csv(out, true))?;
    report.write(&mut outputs, || Report::of_network(&network, &table, flags.seed()))?;
    console.print(&network, || network.to_json())?;
    console.warn(network.warnings());
    outputs.commit()
}
