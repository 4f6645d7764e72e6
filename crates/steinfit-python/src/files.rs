//! Writes files as the command does.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use steinfit_front::{cannot_write, check_extension};
use steinfit_io::OutputFile;

use crate::errors::raise;

/// An earlier file is replaced only once the new one is whole.
pub fn write_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> PyResult<()> {
    let written = OutputFile::create(path).and_then(|mut file| write(&mut file).and_then(|()| file.commit()));
    written.map_err(|error| raise(cannot_write(path.display(), error)))
}

/// `format` is the usual extension of such a file.
#[pyfunction]
pub fn write(path: PathBuf, format: &str, bytes: &[u8]) -> PyResult<()> {
    check_extension(&path, format).map_err(raise)?;
    write_with(&path, |out| out.write_all(bytes))
}
