//! Tables from files, from arrays and from partitions, and the work that is done beside a partition.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use steinfit::Error;
use steinfit::bindings::{self, Partitions, Values};
use steinfit_io::Numbers;

use crate::errors::raise;
use crate::job::Job;

/// The memory of a contiguous NumPy array, which stays alive with it.
struct Borrowed {
    _owner: Py<PyAny>,
    address: usize,
    length: usize,
}

impl AsRef<[f64]> for Borrowed {
    #[expect(unsafe_code, reason = "the array is read while the GIL is released")]
    fn as_ref(&self) -> &[f64] {
        // SAFETY: this was a slice of the array, whose memory NumPy neither frees nor moves while it is referenced.
        // As with NumPy's own functions, other threads must not write to it during a call.
        unsafe { std::slice::from_raw_parts(self.address as *const f64, self.length) }
    }
}

pub fn numbers(array: &PyReadonlyArray1<f64>) -> Numbers {
    match array.as_slice() {
        Ok(slice) => Arc::new(Borrowed {
            _owner: array.as_any().clone().unbind(),
            address: slice.as_ptr() as usize,
            length: slice.len(),
        }),
        Err(_) => Arc::new(array.as_array().to_vec()),
    }
}

#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Text(PyReadonlyArray1<'py, i64>, Vec<String>),
}

/// An object with the method of [`Partitions`]. It keeps any exception, to raise it itself.
struct Cluster(Py<PyAny>);

impl Partitions for Cluster {
    fn sum(&self, columns: &[String], request: &[u8], recount: bool) -> Result<Option<Vec<u8>>, Error> {
        let call = |py: Python| {
            self.0.call_method1(py, "sum", (columns, request, recount))?.extract::<Option<Vec<u8>>>(py)
        };
        Python::attach(call).map_err(|_| Error::Interrupted)
    }
}

#[pyclass(frozen)]
pub struct Table {
    pub table: Arc<steinfit::Table>,
    is_spread: bool,
}

impl Table {
    pub fn is_spread(&self) -> bool {
        self.is_spread
    }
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
            Column::Text(codes, labels) => (name, Values::Text(codes.as_array().to_vec(), labels)),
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
