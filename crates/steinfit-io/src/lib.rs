//! Tables in and out: delimited text, `.npy`, Parquet and `.xlsx`.
//!
//! A format only finds cells. `columns` decides which columns are data, and `writer` what their values are,
//! so a table means the same however it arrives.
//!
//! This crate is internal to steinfit, and its interface may change in any release.

mod cell;
mod columns;
mod detect;
mod error;
mod format;
mod grid;
mod labels;
mod output;
mod source;
mod table;
mod tally;
mod typed;
mod whole;
mod writer;

pub use columns::{Column, Role};
pub use error::Error;
pub use labels::{canonical, printable};
pub use output::OutputFile;
pub use table::{Batch, Field, Labels, Limit, Table};
pub use typed::memory::{Numbers, Values};
pub use whole::{read_bytes, read_text};
