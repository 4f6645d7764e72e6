//! What steinfit's own command, reports, Python package and benchmarks need. It is no part of the interface, and
//! may change in any release.

pub mod benchmark;
pub mod bindings;
mod data;
mod density;
mod outline;
mod saved;
mod streams;
mod worker;

pub use crate::base::show::show_p_value;
pub use crate::data::{Sink, collect};
pub use data::{Data, Space, Variables};
pub use density::{Density, normal_quantile};
pub use outline::{GraphOutline, Outline};
pub use saved::Saved;
pub use streams::{fill, influence, predict, summarize};
