//! `steinfit report`

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde_json::json;
use steinfit::{Error, Saved};
use steinfit_front::saved::report;

use crate::console::Console;
use crate::outputs::Outputs;
use crate::report_flags::PlotArguments;
use crate::sink::Sink;

#[derive(Args)]
#[command(group = ArgGroup::new("destination").required(true).multiple(true).args(["out", "plots"]))]
pub struct Arguments {
    /// A fit, a graph or a network, saved with --out
    saved: PathBuf,
    /// A table with its columns; - for standard input
    data: PathBuf,
    /// The seed of the draws and the test
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the report, as one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Option<PathBuf>,
    #[command(flatten)]
    plots: PlotArguments,
}

pub fn run(console: &Console, Arguments { saved, data, seed, out, plots }: &Arguments) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from([saved, data]);
    let files = plots.prepare(out.as_ref(), &mut outputs)?;
    let plots =
        files.write(&mut outputs, || report(&Saved::load(saved)?, &console.input.open(data)?, *seed))?;
    if console.json {
        let files: Vec<_> = out.iter().chain(&plots).map(|path| path.to_string_lossy()).collect();
        Sink::standard_output()
            .write_line(|| format!("{:#}", json!({"format": 1, "kind": "report", "files": files})))?;
    }
    outputs.commit()
}
