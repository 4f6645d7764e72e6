//! `steinfit train`

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Args;
use steinfit::{Loss, Net, TrainOptions};
use steinfit_io::OutputFile;
use steinfit_report::Report;

use super::report::ReportArguments;
use crate::files::{check_distinct, open};
use crate::flag_values::{List, given, items, parse_list};
use crate::progress_bar::Bar;
use crate::row_writer::{RowWriter, Rows};
use crate::{Failure, Output};

static IS_STOPPED: AtomicBool = AtomicBool::new(false);

#[derive(Args)]
#[command(after_help = "Ctrl-C stops the training and saves the best weights so far.")]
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
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Save the network as safetensors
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
        options =
            given(options, (!self.columns.is_empty()).then(|| items(&self.columns)), TrainOptions::columns);
        options = given(options, self.loss, TrainOptions::loss);
        options = given(options, self.width, TrainOptions::width);
        options = given(options, self.experts, TrainOptions::experts);
        options = given(options, self.steps, TrainOptions::steps);
        given(options, self.step, TrainOptions::step)
    }
}

pub fn run(output: &Output, arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { data, out, trace, .. } = arguments;
    for path in trace.iter().chain([out]) {
        check_distinct(Some(path), &[data])?;
    }
    let report = arguments.report.prepare(&[data], trace.iter().chain([out]))?;
    let table = open(data)?;
    ctrlc::set_handler(|| IS_STOPPED.store(true, Ordering::Relaxed)).map_err(io::Error::other)?;
    // A path that cannot be written should not cost a whole training.
    let mut file = OutputFile::create(out)?;
    let trace = trace.as_deref().map(|path| RowWriter::new(Some(path), None)).transpose()?;
    let bar = Bar::new(output.quiet);
    let show = bar.callback();
    let options = arguments.options().progress(move |progress| {
        if IS_STOPPED.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { show(progress) }
    });
    let network = steinfit::train(&table, &options)?;
    drop(bar);
    file.write_all(&network.to_bytes())?;
    file.commit()?;
    if let Some(mut writer) = trace {
        let _ = writer.write(&Rows::numbered("step", &network.loss_curve()));
        writer.finish()?;
    }
    let printed =
        writeln!(io::stdout(), "{}", if output.json { network.to_json() } else { network.to_string() });
    output.warn(network.warnings())?;
    report.write(|| Report::of_network(&network, &table, arguments.seed))?;
    Ok(printed?)
}
