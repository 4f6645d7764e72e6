//! What the replicated experiments share: seeded replications, and summaries with Monte Carlo errors.

mod estimates;
mod laws;
mod replication;
mod summary;

pub use estimates::{Estimates, print_accuracy, print_titles};
pub use laws::{bessel, column, normal, student_t};
pub use replication::{Rng, chosen, fit_many, fixed, replicate, rng, samples};
pub use summary::{Measured, mean, ratio_of_means, rmse, share, variance, variance_ratio};
