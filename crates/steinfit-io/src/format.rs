//! What each format supplies: its columns as they are stored, and their cells.

use std::sync::Arc;

use crate::writer::Writer;
use crate::{Error, Numbers};

pub(crate) trait Format: Send + Sync {
    /// One pass over the rows. Each part fills its own copy of `blank`.
    fn parts(self: Arc<Self>, blank: Vec<Writer>) -> Parts;

    /// A whole column, if it already lies in memory as numbers.
    fn numbers(&self, _position: usize) -> Option<Numbers> {
        None
    }
}

pub(crate) type Parts = Box<dyn Iterator<Item = Result<Part, Error>> + Send>;

/// Consecutive rows.
#[derive(Default)]
pub(crate) struct Part {
    pub lines: Vec<u64>,
    pub writers: Vec<Writer>,
    pub progress: f64,
    /// Of a grid: the lines of its last rows, each with its label if that says "total".
    pub footer: Vec<(u64, Option<String>)>,
    /// Of a grid: the first comment that could be a row.
    pub skipped_line: Option<u64>,
    /// What is wrong with the row after these.
    pub error: Option<Error>,
}

pub(crate) struct Opened {
    /// The table, as messages call it.
    pub name: String,
    pub found: Vec<Found>,
    pub notes: Vec<String>,
    pub format: Arc<dyn Format>,
    pub grid: Option<Grid>,
}

/// What is known of a table that a person laid out, in text or on a sheet.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub has_header: bool,
    /// Words such as "total" label its ordinary rows.
    pub has_total_category: bool,
    pub has_semicolons: bool,
}

/// A column as its format has it. The name may be empty.
pub(crate) struct Found {
    pub name: String,
    pub stored: Stored,
    pub is_index: bool,
    pub categories: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stored {
    Numbers,
    Truths,
    /// Only its cells can tell what it holds.
    Text,
    /// Dates, times, durations or periods.
    Times,
    /// Lists or complex numbers.
    Other,
    Empty,
}

impl Found {
    pub fn new(name: String, stored: Stored) -> Self {
        Self { name, stored, is_index: false, categories: None }
    }
}

impl Opened {
    pub fn new(name: &str, found: Vec<Found>, format: impl Format + 'static) -> Self {
        Self { name: name.into(), found, notes: Vec::new(), format: Arc::new(format), grid: None }
    }
}
