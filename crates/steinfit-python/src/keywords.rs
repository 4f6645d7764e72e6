//! Python's keywords, which are the command's flags, as the library's options.

use std::path::PathBuf;
use std::str::FromStr;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use steinfit::{Error, GraphOptions, Options, TestOptions, TrainOptions};

use crate::errors::{InputError, raise};
use crate::job::Job;

/// Those that have not been read yet. `None` stands for the default.
pub struct Keywords<'py>(Bound<'py, PyDict>);

/// Sets each option whose keyword is there, by the method of the same name.
macro_rules! set {
    ($keywords:ident, $options:ident: $($name:ident: $read:ident),+ $(,)?) => {
        $(if let Some(value) = $keywords.$read(stringify!($name))? {
            $options = $options.$name(value);
        })+
    };
}

impl<'py> Keywords<'py> {
    /// Gives `options`' result, and the job with its own keywords set. Any other keyword is an error.
    pub fn read<O>(
        keywords: &Bound<'py, PyDict>,
        options: fn(&Self) -> PyResult<O>,
        mut job: Job,
    ) -> PyResult<(O, Job)> {
        let keywords = Self(keywords.copy()?);
        let options = options(&keywords)?;
        (job.threads, job.quiet) = (keywords.value("threads")?, keywords.value("quiet")? == Some(true));
        match keywords.0.keys().iter().next() {
            Some(name) => Err(PyTypeError::new_err(format!("unexpected keyword argument {name:?}"))),
            None => Ok((options, job)),
        }
    }

    fn take(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let value = self.0.get_item(name)?;
        if value.is_some() {
            self.0.del_item(name)?;
        }
        Ok(value.filter(|it| !it.is_none()))
    }

    fn convert<T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<T> {
        value.extract().map_err(|error| {
            InputError::new_err(format!("{name}={value:?} cannot be used: {}", Into::<PyErr>::into(error)))
        })
    }

    fn value<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        self.take(name)?.map(|value| Self::convert(name, &value)).transpose()
    }

    /// A number will do too.
    fn text(&self, name: &str) -> PyResult<Option<String>> {
        Ok(self.take(name)?.map(|value| value.to_string()))
    }

    fn choice<T: FromStr<Err = Error>>(&self, name: &str) -> PyResult<Option<T>> {
        self.text(name)?.map(|text| text.parse().map_err(raise)).transpose()
    }

    /// One item stands for a list of one.
    fn items(&self, name: &str) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let list = |value: Bound<'py, PyAny>| match value.try_iter() {
            Ok(items) if !value.is_instance_of::<PyString>() => items.collect(),
            _ => Ok(vec![value]),
        };
        self.take(name)?.map(list).transpose()
    }

    fn texts(&self, name: &str) -> PyResult<Option<Vec<String>>> {
        Ok(self.items(name)?.map(|items| items.iter().map(ToString::to_string).collect()))
    }

    fn numbers(&self, name: &str) -> PyResult<Option<Vec<f64>>> {
        self.items(name)?.map(|items| items.iter().map(|it| Self::convert(name, it)).collect()).transpose()
    }

    fn choices<T: FromStr<Err = Error>>(&self, name: &str) -> PyResult<Option<Vec<T>>> {
        self.texts(name)?.map(|texts| texts.iter().map(|it| it.parse().map_err(raise)).collect()).transpose()
    }

    /// In their order, so that an element can follow its whole array.
    fn assignments(&self, name: &str) -> PyResult<Vec<(String, f64)>> {
        let Some(values) = self.take(name)? else { return Ok(Vec::new()) };
        let items = values
            .call_method0("items")
            .map_err(|_| InputError::new_err(format!("{name} must map names to numbers")))?;
        items.try_iter()?.map(|item| Self::convert(name, &item?)).collect()
    }

    fn standardize(&self) -> PyResult<bool> {
        Ok(self.value("no_standardize")? != Some(true))
    }

    pub fn model_options(&self) -> PyResult<Options> {
        let mut options = match (
            self.value::<PathBuf>("model")?.map(|it| it.display().to_string()),
            self.value::<String>("formula")?,
        ) {
            (Some(source), None) if source.contains('\n') => Options::model_source(source),
            (Some(name), None) => Options::model(name),
            (None, Some(formula)) => Options::formula(formula),
            _ => return Err(InputError::new_err("give either model= or formula=")),
        };
        set!(self, options: columns: texts, domain: text, degrees: value, lat_lon: value, seed: value);
        Ok(self
            .assignments("fix")?
            .into_iter()
            .fold(options, |options, (name, value)| options.fix(name, value)))
    }

    pub fn fit_options(&self) -> PyResult<Options> {
        let mut options = self.model_options()?.standardize(self.standardize()?);
        set!(self, options: weights: text, cluster: text, method: choice, diffusion: text, joint: value, robust: value);
        set!(self, options: kernel: choices, bandwidth: numbers, kernel_matrix: text, rank: choice, level: value);
        set!(self, options: optimizer: choice, batch: value, step: value, steps: value, sweeps: value, persistent: value);
        options = options.se(match self.text("se")?.as_deref() {
            None | Some("auto") => true,
            Some("none") => false,
            Some(other) => return Err(InputError::new_err(format!("se is 'auto' or 'none', not {other}"))),
        });
        Ok(self
            .assignments("init")?
            .into_iter()
            .fold(options, |options, (name, value)| options.init(name, value)))
    }

    fn required<T: FromStr<Err = Error>>(&self, name: &str) -> PyResult<T> {
        self.choice(name)?.ok_or_else(|| InputError::new_err(format!("{name}= must be given")))
    }

    pub fn graph_options(&self) -> PyResult<GraphOptions> {
        let mut options = GraphOptions::new(self.required("model")?).standardize(self.standardize()?);
        set!(self, options: columns: texts, weights: text, cluster: text, degrees: value, diffusion: text, seed: value);
        set!(self, options: lambda: value, path: value, select: choice, multiplier: value, level: value);
        // Python reserves the flag's own name.
        Ok(match self.value("lambda_")? {
            Some(lambda) => options.lambda(lambda),
            None => options,
        })
    }

    pub fn train_options(&self) -> PyResult<TrainOptions> {
        let mut options = TrainOptions::new(self.required("net")?);
        set!(self, options: columns: texts, loss: choice, width: value, experts: value, steps: value, step: value, seed: value);
        Ok(options)
    }

    pub fn test_options(&self) -> PyResult<TestOptions> {
        let mut options = TestOptions::default().standardize(self.standardize()?);
        set!(self, options: kernel: choices, bandwidth: numbers, kernel_matrix: text, rank: choice, draws: value, seed: value);
        set!(self, options: weights: text, cluster: text);
        Ok(options)
    }
}
