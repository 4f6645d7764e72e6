//! The work that starts from data or from a stated model.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use steinfit::Saved;
use steinfit::api::bindings;

use crate::arrays::numbers;
use crate::errors::{Warnings, listed};
use crate::job::Job;
use crate::keywords::Keywords;
use crate::model::Model;
use crate::results::{Array, Sample, drawn};
use crate::table::{Table, shared};

#[pyfunction]
pub fn fit(py: Python, table: &Table, keywords: &Bound<PyDict>) -> PyResult<Model> {
    let (options, job) = Keywords::read(keywords, Keywords::fit_options, Job::on(table))?;
    let (options, table) = (options.progress(job.progress()), table.table.clone());
    job.run(py, move || steinfit::fit(&table, &options).map(Saved::Fit)).map(Model::from)
}

#[pyfunction]
pub fn graph(py: Python, table: &Table, keywords: &Bound<PyDict>) -> PyResult<Model> {
    let (options, job) = Keywords::read(keywords, Keywords::graph_options, Job::on(table))?;
    let (options, table) = (options.progress(job.progress()), table.table.clone());
    job.run(py, move || steinfit::graph(&table, &options).map(Saved::Graph)).map(Model::from)
}

#[pyfunction]
pub fn train(py: Python, table: &Table, keywords: &Bound<PyDict>) -> PyResult<Model> {
    let (options, mut job) = Keywords::read(keywords, Keywords::train_options, Job::on(table))?;
    let (options, table) = (options.progress(job.progress()), table.table.clone());
    job.keeps_progress = true;
    job.run(py, move || steinfit::train(&table, &options).map(Saved::Network)).map(Model::from)
}

#[pyfunction]
pub fn sample<'py>(
    py: Python<'py>,
    count: usize,
    at: Option<&Table>,
    keywords: &Bound<PyDict>,
) -> PyResult<Sample<'py>> {
    let (options, job) = Keywords::read(keywords, Keywords::model_options, Job::default())?;
    let at = shared(at);
    Ok(drawn(py, job.run(py, move || steinfit::sample(&options, count, at.as_deref()))?))
}

/// The discrepancy, the p-value, the gradient and the warnings.
#[pyfunction]
pub fn discrepancy<'py>(
    py: Python<'py>,
    points: Vec<PyReadonlyArray1<f64>>,
    scores: Vec<PyReadonlyArray1<f64>>,
    test: bool,
    gradient: bool,
    keywords: &Bound<PyDict>,
) -> PyResult<(f64, Option<f64>, Option<Array<'py>>, Warnings)> {
    let (options, job) = Keywords::read(keywords, Keywords::test_options, Job::default())?;
    let (options, [points, scores]) =
        (options.progress(job.progress()), [points, scores].map(|it| it.iter().map(numbers).collect()));
    let it = job.run(py, move || bindings::discrepancy(points, scores, &options, test, gradient))?;
    Ok((it.ksd2, it.p_value, it.gradient.map(|it| PyArray1::from_vec(py, it)), listed(&it.warnings)))
}
