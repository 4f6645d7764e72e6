//! `steinfit._native`. The package in python/ gives it its names, labels and types.

mod arrays;
mod commands;
mod errors;
mod files;
mod job;
mod keywords;
mod model;
mod partitions;
mod results;
mod table;

use std::ffi::OsString;

use pyo3::prelude::*;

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

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::commands::{compare, discrepancy, fit, graph, sample, train};
    #[pymodule_export]
    use super::files::write;
    #[pymodule_export]
    use super::keywords::declared;
    #[pymodule_export]
    use super::model::Model;
    #[pymodule_export]
    use super::partitions::{count, merge, reduce};
    #[pymodule_export]
    use super::table::Table;
    #[pymodule_export]
    use super::{builtin_models, command};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
