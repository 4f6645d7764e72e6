//! What the replicated experiments share: seeded replications, and summaries with Monte Carlo errors.

mod estimates;
mod replication;
mod summary;

pub use estimates::Estimates;
pub use replication::{Rng, replicate, rng};
pub use summary::{Measured, mean, rmse, share, variance, variance_ratio};
