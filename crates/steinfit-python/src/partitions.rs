//! Sums over a table's partitions: the request that goes out, and the work that is done beside each.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use steinfit::Error;
use steinfit::api::bindings::{self, Partitions};

use crate::job::Job;
use crate::table::Table;

/// An object with the method of [`Partitions`]. It keeps any exception, to raise it itself.
pub struct Cluster(pub Py<PyAny>);

impl Partitions for Cluster {
    fn sum(&self, columns: &[String], request: &[u8], recount: bool) -> Result<Option<Vec<u8>>, Error> {
        let call = |py: Python| {
            self.0.call_method1(py, "sum", (columns, request, recount))?.extract::<Option<Vec<u8>>>(py)
        };
        Python::attach(call).map_err(|_| Error::Interrupted)
    }
}

#[pyfunction]
pub fn count(py: Python, request: PyBackedBytes, partition: &Table) -> PyResult<usize> {
    let table = partition.table.clone();
    Job::default().run(py, move || bindings::count(&request, &table))
}

#[pyfunction]
pub fn reduce(
    py: Python,
    request: PyBackedBytes,
    partition: &Table,
    first_row: usize,
) -> PyResult<Option<Vec<u8>>> {
    let table = partition.table.clone();
    Job::default().run(py, move || bindings::reduce(&request, &table, first_row))
}

#[pyfunction]
pub fn merge(py: Python, request: PyBackedBytes, answers: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    Job::default()
        .run(py, move || bindings::merge(&request, &answers.iter().map(|it| &**it).collect::<Vec<_>>()))
}
