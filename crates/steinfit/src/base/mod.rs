//! What every layer needs, and that knows no statistics.

// These two come first, for their macros.
#[macro_use]
pub mod message;
#[macro_use]
pub mod error;

pub mod as_json;
pub mod choice;
pub mod lanes;
pub mod linalg;
pub mod parallel;
pub mod progress;
pub mod random;
pub mod saved;
pub mod setting;
pub mod show;
pub mod tabular;

pub(crate) use error::{
    Cause, Error, Failure, Result, Warning, alternatives, attempt, encoding_advice, listed, listed_where,
};
pub(crate) use message::Message;
pub(crate) use parallel::ParallelMap;
pub(crate) use progress::{Monitor, Observer, Progress};
pub(crate) use random::{FastRandom, Random, Stream, mix, spawn};
pub(crate) use setting::Setting;
pub(crate) use tabular::Tabular;
