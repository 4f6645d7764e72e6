//! What every layer needs, and that knows no statistics.

// These two come first, for their macros.
#[macro_use]
pub mod message;
#[macro_use]
pub mod error;

pub mod choice;
pub mod linalg;
pub mod progress;
pub mod random;
pub mod saved;
pub mod setting;
pub mod show;
