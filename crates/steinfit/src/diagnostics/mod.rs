//! What is checked after a fit, whatever its method: one file for each thing.

mod causes;
mod defined;
mod hints;
mod mass;
mod placement;

pub(crate) use causes::explain;
pub(crate) use defined::check_defined;
pub(crate) use hints::with_formula_doubts;
pub(crate) use mass::check_mass;
