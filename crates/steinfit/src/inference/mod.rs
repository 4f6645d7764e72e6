//! What can be said about an estimate: its covariance and its intervals.

mod bootstrap;
mod interval;
mod monte_carlo;
mod sandwich;
mod serial;
mod tails;
mod uncertainty;

pub(crate) use bootstrap::bootstrap;
pub use interval::{Estimate, StandardErrors};
pub(crate) use interval::{Spread, check_level};
pub(crate) use monte_carlo::MonteCarlo;
pub(crate) use sandwich::{Equations, Meat, OuterProducts, Pass, pilot_errors, sensitivity};
pub(crate) use uncertainty::{FEW_UNITS, Sample, Uncertainty};
