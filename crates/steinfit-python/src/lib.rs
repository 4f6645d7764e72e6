//! `steinfit._native`. The package in python/ gives it its names, labels and types.

mod commands;
mod errors;
mod job;
mod keywords;
mod model;
mod results;
mod tables;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use pyo3::prelude::*;
use steinfit_io::OutputFile;

/// Runs the command, and gives its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| steinfit_cli::main(arguments))
}

/// Each built-in model's name and source.
#[pyfunction]
fn builtin_models() -> Vec<(&'static str, &'static str)> {
    steinfit::models().iter().map(|model| (model.name, model.source)).collect()
}

/// An earlier file is replaced only once the new one is whole.
#[pyfunction]
fn write(path: PathBuf, bytes: &[u8]) -> PyResult<()> {
    let written =
        OutputFile::create(&path).and_then(|mut file| file.write_all(bytes).and_then(|()| file.commit()));
    written.map_err(|error| errors::InputError::new_err(format!("cannot write {}: {error}", path.display())))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::commands::{discrepancy, fit, graph, sample, train};
    #[pymodule_export]
    use super::model::Model;
    #[pymodule_export]
    use super::tables::{Table, count, merge, reduce};
    #[pymodule_export]
    use super::{builtin_models, command, write};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
