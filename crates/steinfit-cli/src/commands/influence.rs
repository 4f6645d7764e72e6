//! `steinfit influence`

use std::path::PathBuf;

use clap::Args;
use steinfit::api::influence;
use steinfit::{Error, Saved};
use steinfit_front::saved::as_fit;

use crate::console::Console;
use crate::outputs::Outputs;
use crate::row_writer::RowArguments;
use crate::rows::Rows;

#[derive(Args)]
pub struct Arguments {
    /// A fit saved with `fit --out`
    saved: PathBuf,
    /// The table that was fitted; - for standard input
    data: PathBuf,
    /// Give the influence of the rows of this table, in place of the fitted rows'
    #[arg(long, value_name = "POINTS")]
    at: Option<PathBuf>,
    #[command(flatten)]
    rows: RowArguments,
}

pub fn run(console: &Console, Arguments { saved, data, at, rows }: &Arguments) -> Result<(), Error> {
    let mut outputs = Outputs::apart_from([saved, data].into_iter().chain(at));
    let mut writer = rows.prepare("influence", console, &mut outputs)?;
    let (saved, data, at) = (
        Saved::load(saved)?,
        console.input.open(data)?,
        at.as_deref().map(|it| console.input.open(it)).transpose()?,
    );
    influence(as_fit(&saved)?, &data, at.as_ref(), &mut |block| {
        writer.write(&Rows::numbered("line", &block))
    })?;
    writer.finish()?;
    outputs.commit()
}
