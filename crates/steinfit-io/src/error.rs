//! The one error type, and the parts its messages share.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Why a table could not be read.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    /// Whether the remedy, which the message leaves to the caller, is to name the text's encoding.
    pub needs_encoding: bool,
}

impl Error {
    pub(crate) fn new(place: impl Display, problem: impl Display) -> Self {
        Self { message: format!("{place}: {problem}"), needs_encoding: false }
    }

    pub(crate) fn undecoded(place: impl Display, label: &[u8]) -> Self {
        let problem = format!("the label {} has bytes that could not be decoded", quote(label));
        Self { needs_encoding: true, ..Self::new(place, problem) }
    }

    pub(crate) fn unreadable(name: &str, cause: impl Display) -> Self {
        Self::new(format!("cannot read {name}"), cause)
    }

    pub(crate) fn no_rows(name: &str) -> Self {
        Self::new(name, "there are no data rows; check that this is the right file, and that it is whole")
    }

    pub(crate) fn too_wide(place: impl Display) -> Self {
        let (limit, remedy) = (crate::columns::MAX_COLUMNS, "put each observation in a row of its own");
        Self::new(place, format!("there are more than {limit} columns; {remedy}"))
    }

    pub(crate) fn unpacks_too_far(name: &str, ratio: u64) -> Self {
        Self::new(
            name,
            format!("it would unpack to over {ratio} times its size; if it is sound, save it as CSV"),
        )
    }

    pub(crate) fn damaged(name: &str, format: &str, cause: impl Display) -> Self {
        let cause = shorten(&cause.to_string(), 200);
        Self::new(name, format!("this is not a readable {format} file ({cause}); save it again, or as CSV"))
    }
}

/// Runs a format library's decoder, which may fail or panic on a damaged file.
pub(crate) fn decode<T, E: Display>(
    name: &str,
    format: &str,
    decoder: impl FnOnce() -> Result<T, E>,
) -> Result<T, Error> {
    match catch_unwind(AssertUnwindSafe(decoder)) {
        Ok(result) => result.map_err(|cause| Error::damaged(name, format, cause)),
        Err(_) => Err(Error::damaged(name, format, "its contents are inconsistent")),
    }
}

/// Text from a file, made short and safe to print.
pub(crate) fn quote(text: impl AsRef<[u8]>) -> String {
    format!("\"{}\"", shorten(&String::from_utf8_lossy(text.as_ref()), 60))
}

fn shorten(text: &str, limit: usize) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut short: String = characters.by_ref().take(limit).collect();
    short.extend(characters.next().map(|_| '…'));
    short
}
