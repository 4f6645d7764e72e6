//! Opens inputs, and keeps outputs from replacing them.

use std::collections::HashSet;
use std::io;
use std::path::{self, Path, PathBuf};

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

/// One output would replace another.
pub fn check_apart<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Error> {
    let mut places = HashSet::new();
    match outputs.into_iter().find(|output| !places.insert(path::absolute(output).ok())) {
        Some(output) => Err(Error::Input(format!("two outputs name the same file, {}", output.display()))),
        None => Ok(()),
    }
}
