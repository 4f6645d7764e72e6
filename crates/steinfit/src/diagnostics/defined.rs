//! A score can be finite where the density is not: the derivative of log(x) exists for negative x.

use crate::base::{Result, listed};
use crate::estimator::Problem;
use crate::model::Density;

pub(crate) fn check_defined(Problem { rows, names, .. }: &Problem, density: &Density) -> Result<()> {
    let undefined = rows.pilot().pieces(1024).find_map(|piece| {
        let log_density = &density.columns(&piece.columns)[..piece.len()];
        log_density.iter().position(|value| value.is_nan()).map(|row| piece.point(row))
    });
    let Some(point) = undefined else { return Ok(()) };
    let names = names.coordinates_and_covariates();
    let row = listed(names.iter().zip(point).map(|(name, value)| format!("{name} = {value}")));
    Err(failure!(
        NotFinite,
        "there is no valid estimate: the fitted log density is not defined at the row with {row}"
    ))
}
