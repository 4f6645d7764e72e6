//! Failures and warnings, as values.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use steinfit_expr::Remedy;

use super::message::Message;
use super::setting::{Advice, Setting};

/// Why there is no result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The data, the model or an option cannot be used.
    Input(Message),
    /// The input is valid but has no valid estimate.
    Estimation(Failure),
    /// The progress callback asked to stop.
    Interrupted,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why valid input has no valid estimate.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Its kind.
    pub cause: Cause,
    /// What happened.
    pub finding: Message,
    /// Sentences on what to try, without their full stops.
    pub advice: Vec<Message>,
}

/// The kinds of [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Some parameters can change without changing the fit.
    NotIdentifiable,
    /// The search found no optimum, or it lies outside the parameters' bounds.
    NotConverged,
    /// The model's total mass is infinite or zero.
    NotADensity,
    /// The density or its score is not finite where it is needed.
    NotFinite,
    /// The density is not smooth enough for the method.
    NotSmooth,
    /// The rows are too few, or too much alike.
    TooLittleData,
    /// What was asked for does not exist for this model or these rows.
    Unavailable,
}

/// An [`Error::Input`], with the arguments of `message!`.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::base::error::Error::Input(message!($($message)+)) };
}

/// An [`Error::Estimation`], from a [`Cause`] and the arguments of `message!`.
macro_rules! failure {
    ($cause:ident, $($finding:tt)+) => {
        $crate::base::error::Error::Estimation($crate::base::error::Failure {
            cause: $crate::base::error::Cause::$cause,
            finding: message!($($finding)+),
            advice: Vec::new(),
        })
    };
}

/// A [`Warning`], from its code and the arguments of `message!`.
macro_rules! warning {
    ($code:literal, $($message:tt)+) => { $crate::base::error::Warning::new($code, message!($($message)+)) };
}

impl Error {
    /// The cause, and what to try.
    pub fn message(&self) -> Message {
        match self {
            Self::Input(message) => message.clone(),
            Self::Estimation(it) => {
                it.advice.iter().fold(it.finding.clone(), |all, next| message!("{}. {}", all, next))
            }
            Self::Interrupted => "interrupted".into(),
        }
    }

    /// The same kind of error, with a line after it.
    pub(crate) fn noting(self, note: &Message) -> Self {
        let message = message!("{}\nnote: {}", self.message(), note);
        match self {
            Self::Input(_) => Self::Input(message),
            Self::Estimation(it) => Self::Estimation(Failure { finding: message, advice: Vec::new(), ..it }),
            Self::Interrupted => self,
        }
    }

    /// Adds sentences of advice, if this is a failure to estimate.
    pub(crate) fn advise(mut self, sentences: impl IntoIterator<Item = Message>) -> Self {
        if let Self::Estimation(failure) = &mut self {
            failure.advice.extend(sentences);
        }
        self
    }
}

/// Sets a failure to estimate apart, as the one error that other work may make up for. Bad input and a request to
/// stop pass on.
pub(crate) fn attempt<T>(result: Result<T>) -> Result<Result<T, Failure>> {
    match result {
        Err(Error::Estimation(failure)) => Ok(Err(failure)),
        other => other.map(Ok),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message().worded(Advice::in_rust))
    }
}

impl std::error::Error for Error {}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Estimation(failure)
    }
}

impl From<steinfit_expr::Error> for Error {
    fn from(error: steinfit_expr::Error) -> Self {
        let remedy = match error.remedy {
            Some(Remedy::ChooseColumns) => {
                message!("; choose the modelled columns with {}", Setting::Columns)
            }
            Some(Remedy::BuiltinModel) => message!(", or choose a built-in one with {}", Setting::Model),
            None => Message::default(),
        };
        let gap = if error.place.is_empty() { "" } else { "\n" };
        invalid!("{}{}{gap}{}", error.finding, remedy, error.place)
    }
}

impl From<steinfit_io::Error> for Error {
    fn from(error: steinfit_io::Error) -> Self {
        invalid!("{error}{}", if error.needs_encoding { encoding_advice() } else { Message::default() })
    }
}

pub(crate) fn encoding_advice() -> Message {
    message!(
        "; name the file's encoding, as in {}, or save it as UTF-8",
        Setting::Encoding.to("windows-1252")
    )
}

/// Something to know before relying on a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "SavedWarning", into = "SavedWarning")]
#[non_exhaustive]
pub struct Warning {
    /// A stable name for the kind of warning, such as `missing` or `not-normalizable`.
    pub code: String,
    /// What happened, and what to try, with Rust's builder methods.
    pub message: String,
    /// The same, for another front to word.
    pub parts: Message,
}

impl Warning {
    pub(crate) fn new(code: &str, message: impl Into<Message>) -> Self {
        let parts = message.into();
        Self { code: code.into(), message: parts.worded(Advice::in_rust), parts }
    }
}

/// `parts` lets any front word the advice again. A later release's may name settings that this one lacks.
#[derive(Serialize, Deserialize)]
struct SavedWarning {
    code: String,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parts: Option<Value>,
}

impl From<Warning> for SavedWarning {
    fn from(Warning { code, parts: message, .. }: Warning) -> Self {
        let parts = message.advice().next().map(|_| serde_json::json!(message));
        Self { code, message: message.worded(Advice::in_files), parts }
    }
}

impl From<SavedWarning> for Warning {
    fn from(SavedWarning { code, message, parts }: SavedWarning) -> Self {
        let parts: Option<Message> = parts.and_then(|it| serde_json::from_value(it).ok());
        Self::new(&code, parts.unwrap_or(message.into()))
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

/// The names whose indices pass a test, listed; `None` if none does.
pub(crate) fn listed_where(names: &[String], test: impl Fn(usize) -> bool) -> Option<String> {
    let found: Vec<&String> = (0..names.len()).filter(|index| test(*index)).map(|it| &names[it]).collect();
    (!found.is_empty()).then(|| listed(found))
}

/// "; did you mean `…`?", or else a list of the `kind` that exist.
pub(crate) fn alternatives(name: &str, known: &[&str], kind: &str) -> String {
    match steinfit_expr::nearest(name, known.iter().copied()) {
        Some(near) => format!("; did you mean `{near}`?"),
        None => format!("; the {kind} are {}", listed(known)),
    }
}
