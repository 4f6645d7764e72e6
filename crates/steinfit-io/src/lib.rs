//! Tables in and out: delimited text, `.npy`, Parquet and `.xlsx`.
//!
//! This crate is internal to steinfit, and its interface may change in any release.

mod cell;
mod detect;
mod error;
mod labels;
mod names;
mod output;
mod sheet;
mod source;
mod table;
mod tally;
mod text;
mod typed;
mod whole;

pub use error::Error;
pub use output::OutputFile;
pub use table::{Batch, Column, Field, Labels, Limit, Table};
pub use typed::memory::{Numbers, Values};
pub use whole::{read_bytes, read_text};

/// The most columns a table may have.
const MAX_COLUMNS: usize = 100_000;
