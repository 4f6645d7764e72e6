//! Parses, checks, differentiates and evaluates steinfit's formulas. It knows no statistics.
//!
//! This crate is internal to `steinfit`, and its names may change in any release.
//!
//! The modules are the pipeline's stages: text becomes a [`Program`], which is lowered to a
//! [`Graph`] of scalar operations; differentiation adds to that graph; and a [`Tape`] runs any part
//! of it over blocks of rows.

mod error;
mod graph;
mod lower;
mod stop;
mod syntax;
mod tape;

pub use error::{Error, Remedy, nearest, one_edit_apart};
pub use graph::op::{Binary, Op, Unary};
pub use graph::{Graph, Move, Node, Range, Sparse, Wrt};
pub use lower::{
    Array, Constants, Context, Definite, Definition, Natural, Parameter, Shape, Summarize, Summary,
};
pub use syntax::{Formula, Mention, Program};
pub use tape::{BoundTape, Tape};

/// The deepest nesting of brackets, calls, signs and powers.
pub const MAX_NESTING: usize = 100;
/// The longest formula or model file, in bytes.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The longest name, in bytes. Each element of an array has a copy of it.
const MAX_NAME_BYTES: usize = 4096;
/// The most scalar operations in a model together with its derivatives.
pub const MAX_OPERATIONS: usize = 4_000_000;
/// The most scalar operations that a `log_normalizer` may add. A larger one is set aside.
pub const MAX_NORMALIZER_OPERATIONS: usize = 100_000;
/// The most scalar parameters in a model.
pub const MAX_PARAMETERS: usize = 12_000;
pub use stop::{checkpoint, stop_when};
