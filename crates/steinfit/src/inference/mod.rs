//! What can be said about an estimate: its covariance and its intervals.

mod bootstrap;
mod interval;
mod sandwich;

pub(crate) use bootstrap::bootstrap;
pub use interval::Estimate;
pub(crate) use interval::{check_level, p_value, wald_interval};
pub(crate) use sandwich::{
    Equations, FEW_UNITS, Meat, OuterProducts, Uncertainty, pilot_errors, sensitivity,
};
