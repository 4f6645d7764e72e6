//! What can be said about an estimate: its covariance, its intervals, and where its mass lies.

mod bootstrap;
mod interval;
mod multipliers;
mod placement;
mod sandwich;

pub(crate) use bootstrap::bootstrap;
pub use interval::Estimate;
pub(crate) use interval::{check_level, p_value, wald_interval};
pub(crate) use multipliers::{Estimation, Multipliers, independent_sample, squared_lengths};
pub(crate) use placement::{Cloud, Gap, separated_groups};
pub(crate) use sandwich::{Scatter, Uncertainty, rough_errors, sensitivity, serve};
