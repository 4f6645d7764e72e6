//! Opens inputs, and keeps outputs from replacing them.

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

/// An output that replaced an input would lose the user's data.
pub fn check_distinct(out: Option<&Path>, inputs: &[&Path]) -> Result<(), Error> {
    let target = out.filter(|out| out.is_file()).and_then(|out| out.canonicalize().ok());
    match inputs.iter().find(|input| target.is_some() && input.canonicalize().ok() == target) {
        Some(input) => Err(Error::Input(format!("the output would replace the input {}", input.display()))),
        None => Ok(()),
    }
}
