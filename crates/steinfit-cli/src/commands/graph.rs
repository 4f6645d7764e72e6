//! `steinfit graph`

use std::path::PathBuf;

use clap::Args;
use steinfit::Error;
use steinfit_front::GraphFormat;
use steinfit_front::options::Job;
use steinfit_report::Report;

use crate::console::Console;
use crate::flags::{Flags, Jobs};
use crate::outputs::Outputs;
use crate::report_flags::ReportArguments;

#[derive(Args)]
pub struct Arguments {
    /// Delimited text, .npy, Parquet or xlsx; - for standard input
    data: PathBuf,
    #[command(flatten)]
    flags: Flags<Arguments>,
    /// Save the graph (.json), or its edges (.csv or .graphml); may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    out: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportArguments,
}

impl Jobs for Arguments {
    const JOBS: &[Job] = &[Job::Graph];
}

pub fn run(console: &Console, arguments: &Arguments) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from([&arguments.data]);
    let report = arguments.report.prepare(&mut outputs)?;
    let create = |path: &PathBuf| Ok((GraphFormat::of(path)?, outputs.file(path)?));
    let files = arguments.out.iter().map(create).collect::<Result<Vec<_>, Error>>()?;
    let (table, bar) = (console.input.open(&arguments.data)?, console.bar());
    let graph = steinfit::graph(&table, &arguments.flags.graph()?.progress(bar.callback()))?;
    drop(bar);
    for (format, mut file) in files {
        file.write_with(|out| format.write(out, &graph))?;
    }
    report.write(&mut outputs, || Report::of_graph(&graph, &table, arguments.flags.seed()))?;
    console.print(&graph, || graph.to_json())?;
    console.warn(graph.warnings());
    outputs.commit()
}
