//! Opens the tables that the command is given.

use std::io;
use std::path::Path;

use steinfit::{Error, Table};

pub fn open(path: &Path) -> Result<Table, Error> {
    if path == Path::new("-") {
        Table::from_reader(io::stdin().lock(), "standard input")
    } else {
        Table::open(path)
    }
}
