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

#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    /// With whether the labels are a data frame's categories, in their order.
    Text(PyReadonlyArray1<'py, i64>, Vec<String>, bool),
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
    /// With `partitions`, the columns only describe the table that those hold.
    #[new]
    #[pyo3(signature = (columns, partitions=None))]
    fn new(columns: Vec<(String, Column)>, partitions: Option<Py<PyAny>>) -> PyResult<Self> {
        let values = |(name, column)| match column {
            Column::Numbers(array) => (name, Values::Numbers(numbers(&array))),
            Column::Text(codes, labels, false) => (name, Values::Text(codes.as_array().to_vec(), labels)),
            Column::Text(codes, labels, true) => {
                (name, Values::Categories(codes.as_array().to_vec(), labels))
            }
        };
        let (is_spread, partitions) = (partitions.is_some(), partitions.map(|it| Arc::new(Cluster(it)) as _));
        Ok(Self {
            table: bindings::table(columns.into_iter().map(values).collect(), partitions)
                .map_err(raise)?
                .into(),
            is_spread,
        })
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self { table: Job::default().run(py, || steinfit::Table::open(path))?.into(), is_spread: false })
    }
}
