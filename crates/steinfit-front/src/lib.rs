//! What the command and the Python package share, so that they take the same options and write the same files.
//!
//! This crate is internal to steinfit, and its interface may change in any release.

mod files;
mod graph_format;
pub mod options;
mod progress_bar;
pub mod saved;

pub use files::{cannot_write, check_extension, extension, text_cells};
pub use graph_format::GraphFormat;
pub use progress_bar::Bar;

/// More threads than this only exhaust the system.
pub const MAX_THREADS: usize = 1024;
