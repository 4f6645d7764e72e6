//! Whatever needs a model's total mass.

mod infinite_mass;
mod law;
mod quadrature;

pub(crate) use infinite_mass::find_infinite_mass;
pub(crate) use law::Law;
pub(crate) use quadrature::*;
