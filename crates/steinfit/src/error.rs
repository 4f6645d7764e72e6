//! Errors and warnings.

use serde::{Deserialize, Serialize};

/// Why there is no result. The message names the cause and what to try.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data, the model or an option cannot be used.
    #[error("{0}")]
    Input(String),
    /// The input is valid but has no valid estimate: not identifiable, not converged or diverged.
    #[error("{0}")]
    Estimation(String),
    /// The progress callback asked to stop.
    #[error("interrupted")]
    Interrupted,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl From<steinfit_expr::Error> for Error {
    fn from(error: steinfit_expr::Error) -> Self {
        Self::Input(error.to_string())
    }
}

impl From<steinfit_io::Error> for Error {
    fn from(error: steinfit_io::Error) -> Self {
        Self::Input(error.to_string())
    }
}

/// Something to know before relying on a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name for the kind of warning, such as `missing` or `not-normalizable`.
    pub code: String,
    /// What happened, in plain words.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }
}

/// Names for a message: "`a`, `b` and `c`", cut short if there are many.
pub(crate) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST: usize = 12;
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    if names.len() > MOST + 1 {
        let more = names.split_off(MOST).len();
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        None => "none".into(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}

/// "; did you mean `…`?", or else a list of the `kind` that exist.
pub(crate) fn alternatives(name: &str, known: &[&str], kind: &str) -> String {
    match steinfit_expr::nearest(name, known.iter().copied()) {
        Some(near) => format!("; did you mean `{near}`?"),
        None => format!("; the {kind} are {}", listed(known)),
    }
}
