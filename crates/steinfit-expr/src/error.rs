//! Errors that point at a place in the text, and suggestions of near names.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::MAX_OPERATIONS;

/// A fault in a formula or model file. It displays as the finding, then the place.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{finding}{}{place}", if place.is_empty() { "" } else { "\n" })]
pub struct Error {
    /// What is wrong.
    pub finding: String,
    /// What would help outside the text. The caller words it, after the finding.
    pub remedy: Option<Remedy>,
    /// The quoted line with the fault underlined, or nothing.
    pub place: String,
}

/// A way out of an [`Error`] that each interface words differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Say which columns are modelled.
    ChooseColumns,
    /// Use a built-in model in place of the formula.
    BuiltinModel,
}

impl Error {
    pub(crate) fn new(finding: String) -> Self {
        Self { finding, remedy: None, place: String::new() }
    }

    pub(crate) fn with_remedy(self, remedy: Option<Remedy>) -> Self {
        Self { remedy, ..self }
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.finding == Self::too_large().finding
    }

    pub(crate) fn too_large() -> Self {
        Self::new(format!(
            "the model is too large: with its derivatives it passes the limit of {MAX_OPERATIONS} \
             operations. Use fewer columns, or a form that is linear in its parameters"
        ))
    }
}

pub(crate) type Span = Range<usize>;

/// A text, and the file or flag that it came from.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub text: String,
    pub origin: String,
}

impl Source {
    pub fn error(&self, span: &Span, message: impl AsRef<str>) -> Error {
        let snippet = Snippet::source(&self.text)
            .path(&self.origin)
            .annotation(AnnotationKind::Primary.span(span.clone()));
        let place = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Error { finding: message.as_ref().into(), remedy: None, place }
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let allowed = if length < 2 { 0 } else { (length / 3).clamp(1, 4) };
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * allowed && name.len() < 200)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, candidate)| (*distance, candidate.len().abs_diff(name.len()), *candidate))
        .map(|(_, candidate)| candidate)
}

/// Whether two names differ by one edit, or only in case.
pub fn one_edit_apart(a: &str, b: &str) -> bool {
    a.len().abs_diff(b.len()) <= 4
        && (a.to_lowercase() == b.to_lowercase() || strsim::osa_distance(a, b) <= 1)
}

/// "; did you mean `…`?", or nothing.
pub(crate) fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates).map_or_else(String::new, |near| format!("; did you mean `{near}`?"))
}
