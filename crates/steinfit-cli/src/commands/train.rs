//! `steinfit train`

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, Loss, Net, Progress, TrainOptions};
use steinfit_report::Report;

use crate::console::Console;
use crate::flag_values::{List, given, items_if_any, parse_list};
use crate::input::open;
use crate::outputs::Outputs;
use crate::report_flags::ReportArguments;
use crate::rows::Rows;
use crate::signals;

#[derive(Args)]
#[command(after_help = "Ctrl-C stops the training and saves the network that it has so far.")]
pub struct Arguments {
    /// Delimited text, .npy, Parquet or xlsx; - for standard input
    data: PathBuf,
    /// score (the best for drawing), energy (has a log density too) or experts (a product of experts; ICA)
    #[arg(long, value_name = "KIND")]
    net: Net,
    /// The modelled columns, in order [default: every number column]
    #[arg(long, value_name = "A,B", value_parser = parse_list)]
    columns: Vec<List<String>>,
    /// energy: denoising, sliced or exact [default: denoising]
    #[arg(long)]
    loss: Option<Loss>,
    /// score and energy: the units in each of three hidden layers [default: 128, or more above 64 columns]
    #[arg(long, value_name = "N")]
    width: Option<usize>,
    /// experts: how many [default: one for each column]
    #[arg(long, value_name = "N")]
    experts: Option<usize>,
    /// The most steps; training stops sooner once the held-out loss no longer falls [default: 20000]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Adam's largest step size [default: 0.002, less for wider layers; 0.01 for experts]
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true)]
    step: Option<f64>,
    /// The seed of everything random
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save the network as safetensors, for sample, predict and report
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: PathBuf,
    /// Write the loss curve as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArguments,
}

impl Arguments {
    fn options(&self) -> TrainOptions {
        let mut options = TrainOptions::new(self.net).seed(self.seed);
        options = given(options, items_if_any(&self.columns), TrainOptions::columns);
        options = given(options, self.loss, TrainOptions::loss);
        options = given(options, self.width, TrainOptions::width);
        options = given(options, self.experts, TrainOptions::experts);
        options = given(options, self.steps, TrainOptions::steps);
        given(options, self.step, TrainOptions::step)
    }
}

pub fn run(console: &Console, arguments: &Arguments) -> Result<(), Error> {
    let Arguments { data, seed, out, trace, report, .. } = arguments;
    // Until the table is here, there is no progress for Ctrl-C to keep.
    let table = open(data)?;
    signals::keep_progress()?;
    let mut outputs = Outputs::apart_from([data]);
    let report = report.prepare(&mut outputs)?;
    let (mut out, mut trace) =
        (outputs.file_as("safetensors", Some(out))?, outputs.file_as("csv", trace.as_ref())?);
    let bar = console.bar();
    let show = bar.callback();
    let watch =
        move |progress: Progress| if signals::is_stopped() { ControlFlow::Break(()) } else { show(progress) };
    let network = steinfit::train(&table, &arguments.options().progress(watch))?;
    drop(bar);
    out.write_with(|out| out.write_all(&network.to_bytes()))?;
    trace.write_with(|out| Rows::numbered("step", &network.loss_curve()).write_csv(out, true))?;
    report.write(&mut outputs, || Report::of_network(&network, &table, *seed))?;
    console.print(&network, || network.to_json())?;
    console.warn(network.warnings());
    outputs.commit()
}
