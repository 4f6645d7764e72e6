//! The library's errors and warnings, as Python's.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use steinfit::{Advice, Error, Setting, Takes, Warning};

use crate::keywords::keyword;

pyo3::import_exception!(steinfit._errors, InputError);
pyo3::import_exception!(steinfit._errors, EstimationError);

/// As a Python program would follow it.
fn in_python(Advice { setting, value, .. }: &Advice) -> String {
    let name = keyword(setting.name());
    let Some(value) = value else {
        return if setting.takes() == Takes::Nothing { format!("{name}=True") } else { format!("`{name}`") };
    };
    match (setting, setting.takes(), value.split_once('=')) {
        (Setting::Job, ..) => format!("`steinfit.{value}()`"),
        (Setting::Fix | Setting::Init, _, Some((parameter, number))) => {
            format!("{name}={{{parameter:?}: {number}}}")
        }
        (Setting::Rank, ..) if value.parse::<usize>().is_ok() => format!("{name}={value}"),
        (_, Takes::Number, _) => format!("{name}={value}"),
        _ => format!("{name}={value:?}"),
    }
}

pub fn raise(error: Error) -> PyErr {
    let message = error.message().worded(in_python);
    match error {
        Error::Estimation(_) => EstimationError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => InputError::new_err(message),
    }
}

/// Each one's code and message.
pub type Warnings = Vec<(String, String)>;

pub fn listed(warnings: &[Warning]) -> Warnings {
    warnings.iter().map(|it| (it.code.clone(), it.parts.worded(in_python))).collect()
}
