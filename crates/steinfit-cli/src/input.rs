//! Opens the tables that the command is given.

use std::io;
use std::path::Path;

use clap::Args;
use steinfit::{Error, Table};

#[derive(Args)]
pub struct Input {
    /// The encoding of tables in text, such as windows-1252 [default: UTF-8, or as a byte-order mark says]
    #[arg(long, global = true, value_name = "NAME", help_heading = "Input", display_order = 99)]
    encoding: Option<String>,
}

impl Input {
    pub fn open(&self, path: &Path) -> Result<Table, Error> {
        if path == Path::new("-") {
            Table::from_reader_with_encoding(io::stdin().lock(), "standard input", self.encoding.as_deref())
        } else {
            Table::open_with_encoding(path, self.encoding.as_deref())
        }
    }
}
