//! `steinfit compare`

use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, Fit};
use steinfit_report::Report;

use crate::console::Console;
use crate::outputs::Outputs;
use crate::report_flags::ReportArguments;
use crate::table_flag::TableArgument;

#[derive(Args)]
pub struct Arguments {
    /// The table that was fitted; - for standard input
    data: PathBuf,
    /// Two fits or more, saved with `fit --out`
    #[arg(required = true, num_args = 2..)]
    saved: Vec<PathBuf>,
    /// Test each fit against the one before, which it must contain
    #[arg(long)]
    nested: bool,
    #[command(flatten)]
    table: TableArgument,
    #[command(flatten)]
    report: ReportArguments,
}

pub fn run(
    console: &Console,
    Arguments { data, saved, nested, table, report }: &Arguments,
) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from(saved.iter().chain([data]));
    let (table, report) = (table.prepare(&mut outputs)?, report.prepare(&mut outputs)?);
    let (fits, data) =
        (saved.iter().map(Fit::load).collect::<Result<Vec<_>, _>>()?, console.input.open(data)?);
    let stem = |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let name = |path: &PathBuf| match saved.iter().filter(|it| stem(it) == stem(path)).count() {
        1 => stem(path),
        _ => path.display().to_string(),
    };
    let names: Vec<String> = saved.iter().map(name).collect();
    let fits: Vec<(&str, &Fit)> = names.iter().map(String::as_str).zip(&fits).collect();
    let comparison = steinfit::compare(&data, &fits, *nested)?;
    table.write(|| comparison.table())?;
    report.write(&mut outputs, || Report::of_comparison(&comparison, &fits, &data))?;
    console.print(&comparison, || comparison.to_json())?;
    console.warn(comparison.warnings());
    outputs.commit()
}
