//! The one error type, and the parts its messages share.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::Column;

/// Why a table could not be read, as a complete message for the user.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(place: impl Display, problem: impl Display) -> Self {
        Self(format!("{place}: {problem}"))
    }

    pub(crate) fn in_cell(row: impl Display, column: &Column, problem: impl Display) -> Self {
        let remedy = if column.is_number {
            ""
        } else {
            ". The column holds labels, which a model can use only as 0/1 columns"
        };
        Self::new(format!("{row}, column {}", quote(&column.name)), format!("{problem}{remedy}"))
    }

    pub(crate) fn unreadable(name: &str, cause: impl Display) -> Self {
        Self(format!("cannot read {name}: {cause}"))
    }

    pub(crate) fn no_rows(name: &str) -> Self {
        Self::new(
            name,
            "there are no data rows; check that this is the right file and that it was saved whole",
        )
    }

    pub(crate) fn too_wide(place: impl Display) -> Self {
        let limit = crate::MAX_COLUMNS;
        Self::new(
            place,
            format!("there are more than {limit} columns; put each observation in a row of its own"),
        )
    }

    pub(crate) fn unpacks_too_far(name: &str) -> Self {
        Self::new(name, "the file would unpack to over 100 times its size; if it is sound, save it as CSV")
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
    thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });
    // A panic that becomes an error is not printed too. All others reach the earlier hook.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_DECODING.get() {
                earlier(info);
            }
        }));
    });
    let was_decoding = IS_DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decoder));
    IS_DECODING.set(was_decoding);
    match outcome {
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
