//! What steinfit's own command, reports, Python package and benchmarks need. It is no part of the interface, and
//! may change in any release.

pub mod benchmark;
pub mod bindings;
mod data;
mod density;
mod outline;
mod streams;

pub use crate::per_row::{Sink, collect};
pub use crate::show::show_p_value;
pub use data::{Data, Space, Variables};
pub use density::Density;
pub use outline::{GraphOutline, Outline};
pub use streams::{influence, predict};
