//! A fit's density, for a plot.

use crate::base::Result;
use crate::fit::Fit;
use crate::normalize::Law;

/// The density of a fit that has no covariates.
pub struct Density {
    law: Law,
    log_mass: f64,
}

impl Density {
    /// Up to a constant.
    pub fn of(fit: &Fit) -> Result<Self> {
        Ok(Self { law: fit.law()?, log_mass: 0.0 })
    }

    /// Fails if it is no density.
    pub fn normalized(self) -> Result<Self> {
        Ok(Self { log_mass: self.law.log_mass(&self.law.means(&[])?, &[])?, ..self })
    }

    /// Its logarithm, from columns of the domain's coordinates, which are not checked.
    pub fn log_at(&self, coordinates: &[Vec<f64>]) -> Vec<f64> {
        self.law.density.given(&[])(coordinates).into_iter().map(|it| it - self.log_mass).collect()
    }
}
