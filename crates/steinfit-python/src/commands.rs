//! The work that starts from data or from a stated model.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use steinfit::api::bindings;
use steinfit::{Error, Saved};
use steinfit_front::options::Job as Work;
use steinfit_front::saved::as_fit;
use steinfit_report::Report;

use crate::arrays::numbers;
use crate::errors::{Warnings, listed, raise};
use crate::job::Job;
use crate::keywords::read;
use crate::model::Model;
use crate::results::{Array, Sample, drawn, exported};
use crate::table::{Table, shared};

#[pyfunction]
pub fn fit(py: Python, table: &Table, keywords: &Bound<PyDict>) -> PyResult<Model> {
    let (given, job) = read(keywords, Work::Fit, Job::on(table))?;
    let options = given.fit().map_err(raise)?;
    let (options, table) = (options.progress(job.progress()), table.table.clone());
    job.run(py, move || steinfit::fit(&table, &options).map(Saved::Fit)).map(Model::from)
}

#[pyfunction]
pub fn graph(py: Python, table: &Table, keywords: &Bound<PyDict>) -> PyResult<Model> {
    let (given, job) = read(keywords, Work::Graph, Job::on(table))?;
    let options = given.graph().map_err(raise)?;
    let (options, table) = (options.progress(job.progress()), table.table.clone());
    job.run(py, move || steinfit::graph(&table, &options).map(Saved::Graph)).map(Model::from)
}

#[pyfunction]
pub fn train(py: Python, table: &Table, keywords: &Bound<PyDict>) -> PyResult<Model> {
    let (given, job) = read(keywords, Work::Train, Job::on(table))?;
    let options = given.train().map_err(raise)?;
    let (options, table) = (options.progress(job.progress()), table.table.clone());
    let trained = job.watch(py, move || steinfit::train(&table, &options).map(Saved::Network), true);
    trained
        .map(Model::from)
        .or_else(|(error, best)| error.value(py).setattr("network", best.map(Model::from)).and(Err(error)))
}

#[pyfunction]
pub fn sample<'py>(
    py: Python<'py>,
    count: usize,
    at: Option<&Table>,
    keywords: &Bound<PyDict>,
) -> PyResult<Sample<'py>> {
    let (given, job) = read(keywords, Work::Sample, Job::default())?;
    let options = given.sample().map_err(raise)?;
    let at = shared(at);
    Ok(drawn(py, job.run(py, move || steinfit::sample(&options, count, at.as_deref()))?))
}

/// As JSON and exported, with its warnings and, if that is asked for, its report.
#[pyfunction]
pub fn compare(
    py: Python,
    data: &Table,
    fits: Vec<(String, PyRef<Model>)>,
    nested: bool,
    report: bool,
) -> PyResult<(String, [String; 3], Warnings, Option<String>)> {
    let (table, saved): (_, Vec<_>) =
        (data.table.clone(), fits.into_iter().map(|it| (it.0, it.1.0.clone())).collect());
    let (comparison, page) = Job::on(data).run(py, move || {
        let fits: Result<Vec<_>, Error> =
            saved.iter().map(|(name, it)| Ok((name.as_str(), as_fit(it)?))).collect();
        let fits = fits?;
        let comparison = steinfit::compare(&table, &fits, nested)?;
        let page = report.then(|| Report::of_comparison(&comparison, &fits, &table)).transpose()?;
        Ok((comparison, page.map(|it| it.html())))
    })?;
    Ok((
        comparison.to_json(),
        exported(&comparison, &comparison.table()),
        listed(comparison.warnings()),
        page,
    ))
}

/// The discrepancy, the p-value, the gradient and the warnings.
#[pyfunction]
pub fn discrepancy<'py>(
    py: Python<'py>,
    columns: (Vec<String>, Vec<PyReadonlyArray1<f64>>, Vec<PyReadonlyArray1<f64>>),
    domain: Option<String>,
    chains: Vec<usize>,
    test: bool,
    gradient: bool,
    keywords: &Bound<PyDict>,
) -> PyResult<(f64, Option<f64>, Option<Array<'py>>, Warnings)> {
    let ((given, job), (names, points, scores)) = (read(keywords, Work::Test, Job::default())?, columns);
    let options = given.test().map_err(raise)?;
    let (options, [points, scores]) =
        (options.progress(job.progress()), [points, scores].map(|it| it.iter().map(numbers).collect()));
    let scored = bindings::Scored { names, points, scores, domain, chains };
    let it = job.run(py, move || bindings::discrepancy(scored, &options, test, gradient))?;
    Ok((it.ksd2, it.p_value, it.gradient.map(|it| PyArray1::from_vec(py, it)), listed(&it.warnings)))
}
