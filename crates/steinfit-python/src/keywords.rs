//! The shared table's options, as keywords.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use steinfit_front::options::{Declaration, Given, Job as Work, Kind};

use crate::errors::InputError;
use crate::job::Job;

/// Python reserves `lambda`.
pub fn keyword(name: &str) -> &str {
    if name == "lambda" { "lambda_" } else { name }
}

/// Gives the options of `work`, and the job with its own keywords set. Any other keyword is an error, and `None`
/// stands for the default.
pub fn read(keywords: &Bound<PyDict>, work: Work, mut job: Job) -> PyResult<(Given, Job)> {
    let mut given = Given::default();
    for (key, value) in keywords.copy()? {
        let name = key.to_string();
        match (name.as_str(), work.options().find(|it| it.name == name || keyword(it.name) == name)) {
            ("threads", _) => job.threads = convert(&name, &value)?,
            // The package has opened the table with it.
            ("encoding", _) => {}
            ("quiet", _) => job.quiet = convert::<Option<bool>>(&name, &value)? == Some(true),
            (_, None) => return Err(PyTypeError::new_err(format!("unexpected keyword argument {key:?}"))),
            (_, Some(_)) if value.is_none() => {}
            (_, Some(it)) if it.kind == Kind::CountOrAuto && value.extract().ok() == Some(false) => {}
            (_, Some(option)) => given.insert(option, items(option, &value)?),
        }
    }
    Ok((given, job))
}

fn unusable(name: &str, value: &Bound<PyAny>, why: impl std::fmt::Display) -> PyErr {
    InputError::new_err(format!("{name}={value:?} cannot be used: {why}"))
}

fn convert<'py, T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<T> {
    value.extract().map_err(|error| unusable(name, value, Into::<PyErr>::into(error)))
}

fn items(option: &Declaration, value: &Bound<PyAny>) -> PyResult<Vec<String>> {
    let name = keyword(option.name);
    let list = match option.kind {
        // In their order, so that an element can follow its whole array.
        Kind::Assignment => value
            .call_method0("items")
            .map_err(|_| InputError::new_err(format!("{name} must map names to numbers")))?,
        _ => value.clone(),
    };
    // One item stands for a list of one.
    let objects = match (option.is_list && !list.is_instance_of::<PyString>()).then(|| list.try_iter()) {
        Some(Ok(objects)) => objects.collect::<PyResult<_>>()?,
        _ => vec![list],
    };
    // A double's text reads back as the same double.
    let text = |item: &Bound<PyAny>| match option.kind {
        Kind::Switch => convert::<bool>(name, item).map(|it| it.to_string()),
        Kind::CountOrAuto if item.extract::<bool>().is_ok() => Ok("auto".into()),
        Kind::Count | Kind::CountOrAuto => convert::<u64>(name, item).map(|it| it.to_string()),
        Kind::Number => convert::<f64>(name, item).map(|it| it.to_string()),
        Kind::Assignment => convert::<(String, f64)>(name, item).map(|(name, it)| format!("{name}={it}")),
        Kind::Text | Kind::Formula if item.is_instance_of::<PyString>() => Ok(item.to_string()),
        // A path or a number will do too.
        Kind::Text | Kind::Formula => {
            Ok(item.extract::<PathBuf>().map_or_else(|_| item.to_string(), |path| path.display().to_string()))
        }
    };
    let items: Vec<String> = objects.iter().map(text).collect::<PyResult<_>>()?;
    (option.check)(&items).map_err(|why| unusable(name, value, why))?;
    Ok(items)
}

/// Each job's name, and one of its keywords with its kind and whether it is a list. A test holds the package's
/// type hints to these.
#[pyfunction]
pub fn declared() -> Vec<(String, &'static str, String, bool)> {
    let of = |work: Work| {
        work.options()
            .map(move |it| (format!("{work:?}"), keyword(it.name), format!("{:?}", it.kind), it.is_list))
    };
    [Work::Fit, Work::Sample, Work::Test, Work::Graph, Work::Train].into_iter().flat_map(of).collect()
}
