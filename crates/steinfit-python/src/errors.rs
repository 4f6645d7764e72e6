//! The library's errors and warnings, as Python's.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use steinfit::{Error, Warning};

pyo3::import_exception!(steinfit._errors, InputError);
pyo3::import_exception!(steinfit._errors, EstimationError);

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::Estimation(message) => EstimationError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        other => InputError::new_err(other.to_string()),
    }
}

/// Each one's code and message.
pub type Warnings = Vec<(String, String)>;

pub fn listed(warnings: &[Warning]) -> Warnings {
    warnings.iter().map(|it| (it.code.clone(), it.message.clone())).collect()
}
