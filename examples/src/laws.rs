//! Draws from the laws that the experiments fit.

use rand::RngExt;
use rand_distr::{Gamma, StandardNormal, StudentT};
use steinfit::Table;

use crate::Rng;

/// A table with one column, `x`.
pub fn column(values: impl IntoIterator<Item = f64>) -> Table {
    Table::from_columns([("x", values.into_iter().collect())]).expect("the column has rows")
}

/// The standard normal.
pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// Student's t with 5 degrees of freedom, location 25 and scale 10.
pub fn student_t(rng: &mut Rng) -> f64 {
    25.0 + 10.0 * rng.sample(StudentT::new(5.0).expect("5 is positive"))
}

/// The symmetric Bessel law with location 0 and scale 1: a normal whose variance is twice a gamma draw.
pub fn bessel(rng: &mut Rng, s: f64) -> f64 {
    (2.0 * rng.sample(Gamma::new(s, 1.0).expect("s is positive"))).sqrt() * normal(rng)
}
