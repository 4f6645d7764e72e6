//! Sums over a table's partitions: the request that goes out, and the work that is done beside each.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use steinfit::Error;
use steinfit::api::bindings::{self, Partitions};

use crate::errors::InputError;
use crate::job::{Job, on_caller};
use crate::table::Table;

/// An object with the method of [`Partitions`]. It keeps any other exception than an `InputError`, to raise it itself.
pub struct Cluster(pub Arc<Py<PyAny>>);

impl Partitions for Cluster {
    fn sum(&self, columns: &[String], request: &[u8], recount: bool) -> Result<Option<Vec<u8>>, Error> {
        let (cluster, arguments) = (self.0.clone(), (columns.to_vec(), request.to_vec(), recount));
        let call = move |py: Python| match cluster.call_method1(py, "sum", arguments) {
            Ok(answer) => answer.extract(py).map_err(|_| Error::Interrupted),
            // The library may have another way to read the rows.
            Err(error) if error.is_instance_of::<InputError>(py) => {
                Err(Error::Input(error.value(py).to_string().into()))
            }
            Err(_) => Err(Error::Interrupted),
        };
        on_caller(call).unwrap_or(Err(Error::Interrupted))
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
