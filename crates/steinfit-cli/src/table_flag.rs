//! The flag that exports a result's table.

use std::path::PathBuf;

use clap::Args;
use steinfit::{Error, Tabular};
use steinfit_front::extension;

use crate::outputs::Outputs;
use crate::sink::Sink;

#[derive(Args)]
pub struct TableArgument {
    /// Write the table as Markdown (.md) or LaTeX (.tex)
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    table: Option<PathBuf>,
}

pub struct TableFile(Sink, fn(&Tabular) -> String);

impl TableArgument {
    pub fn prepare(&self, outputs: &mut Outputs) -> Result<TableFile, Error> {
        let Some(path) = &self.table else { return Ok(TableFile(Sink::default(), Tabular::to_string)) };
        let format = match extension(path).as_str() {
            "md" | "markdown" => Tabular::to_markdown,
            "tex" => Tabular::to_latex,
            _ => {
                let name = path.display();
                return Err(Error::Input(
                    format!("--table needs a name in .md or .tex, but got {name}").into(),
                ));
            }
        };
        Ok(TableFile(outputs.file(path)?, format))
    }
}

impl TableFile {
    pub fn write(mut self, table: impl FnOnce() -> Tabular) -> Result<(), Error> {
        self.0.write_with(|out| out.write_all(self.1(&table()).as_bytes()))
    }
}
