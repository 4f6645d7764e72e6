//! A table from a file, from arrays or from partitions.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use steinfit::api::bindings::{self, Values};

use crate::arrays::numbers;
use crate::errors::raise;
use crate::job::Job;
use crate::partitions::Cluster;

/// A kind, and numbers; or else each row's place among the labels that follow.
type Column<'py> = (String, PyReadonlyArray1<'py, f64>, Vec<String>);

fn values((kind, array, labels): Column) -> Values {
    let codes = || array.as_array().iter().map(|it| *it as i64).collect();
    match kind.as_str() {
        "numbers" => Values::Numbers(numbers(&array)),
        "truths" => Values::Truths(numbers(&array)),
        "text" => Values::Text(codes(), labels),
        "categories" => Values::Categories(codes(), labels),
        "times" => Values::Times(codes(), labels),
        _ => Values::Other(array.as_array().len()),
    }
}

#[pyclass(frozen)]
pub struct Table {
    pub table: Arc<steinfit::Table>,
    pub is_spread: bool,
}

pub fn shared(table: Option<&Table>) -> Option<Arc<steinfit::Table>> {
    table.map(|it| it.table.clone())
}

#[pymethods]
impl Table {
    /// `index` names the columns that are a data frame's index. With `partitions`, the columns only describe the
    /// table that those hold.
    #[new]
    #[pyo3(signature = (columns, index=Vec::new(), partitions=None))]
    fn new(
        columns: Vec<(String, Column)>,
        index: Vec<String>,
        partitions: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let column = |(name, column): (String, Column)| match index.contains(&name) {
            true => (name, Values::Index(values(column).into())),
            false => (name, values(column)),
        };
        let (is_spread, partitions) =
            (partitions.is_some(), partitions.map(|it| Arc::new(Cluster(it.into())) as _));
        let table = bindings::table(columns.into_iter().map(column).collect(), partitions).map_err(raise)?;
        Ok(Self { table: table.into(), is_spread })
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, encoding: Option<String>) -> PyResult<Self> {
        let table =
            Job::default().run(py, move || steinfit::Table::open_with_encoding(path, encoding.as_deref()))?;
        Ok(Self { table: table.into(), is_spread: false })
    }
}
