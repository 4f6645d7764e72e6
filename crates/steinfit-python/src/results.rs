//! Results as plain tuples of arrays, which the package labels.

use numpy::PyArray1;
use pyo3::prelude::*;
use steinfit::{Draws, RowValues, Tabular};

use crate::errors::{Warnings, listed};

pub type Array<'py> = Bound<'py, PyArray1<f64>>;
/// Lines, names and columns.
pub type Rows<'py> = (Bound<'py, PyArray1<u64>>, Vec<String>, Vec<Array<'py>>);
/// Names, columns, labels, warnings, and the chains' R-hat, effective size and divergent share.
pub type Sample<'py> = (Vec<String>, Vec<Array<'py>>, Vec<Vec<String>>, Warnings, Option<[f64; 3]>);

fn arrays(py: Python, columns: Vec<Vec<f64>>) -> Vec<Array> {
    columns.into_iter().map(|column| PyArray1::from_vec(py, column)).collect()
}

pub fn rows(py: Python, values: RowValues) -> Rows {
    (PyArray1::from_vec(py, values.lines), values.names, arrays(py, values.columns))
}

pub fn drawn(py: Python, draws: Draws) -> Sample {
    let chains = draws.diagnostics.map(|it| [it.r_hat, it.effective_size, it.divergent]);
    let labels = draws.all_labels();
    (draws.names, arrays(py, draws.columns), labels, listed(&draws.warnings), chains)
}

/// A table's text, Markdown and LaTeX.
pub fn exported(text: impl ToString, table: &Tabular) -> [String; 3] {
    [text.to_string(), table.to_markdown(), table.to_latex()]
}
