//! `steinfit derive`

use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, Fit};

use crate::console::Console;
use crate::outputs::Outputs;
use crate::table_flag::TableArgument;

#[derive(Args)]
pub struct Arguments {
    /// A fit saved with `fit --out`
    saved: PathBuf,
    /// Functions of its parameters, such as 'exp(mean~age)' or 'ratio = shape/rate'. Put one that begins with a minus
    /// sign in brackets
    #[arg(required = true, value_name = "EXPR")]
    expressions: Vec<String>,
    #[command(flatten)]
    table: TableArgument,
}

pub fn run(console: &Console, Arguments { saved, expressions, table }: &Arguments) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from([saved]);
    let table = table.prepare(&mut outputs)?;
    let derived = Fit::load(saved)?.derive(expressions)?;
    table.write(|| derived.table())?;
    console.print(&derived, || derived.to_json())?;
    outputs.commit()
}
