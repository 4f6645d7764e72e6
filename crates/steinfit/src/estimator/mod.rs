//! Estimators. Each turns a model and rows into an objective, and into an estimating function ψ for
//! each row. None knows a family of densities.

mod diffusion;
mod likelihood;
mod score_matching;

use steinfit_expr::BoundTape;

use crate::error::Result;
use crate::rows::Block;
use crate::solve::Objective;
pub(crate) use diffusion::Diffusion;
pub(crate) use likelihood::Likelihood;
#[cfg(feature = "benchmark-internals")]
pub(crate) use score_matching::Loss;
pub(crate) use score_matching::ScoreMatching;

pub(crate) trait Estimator: Objective {
    /// The estimating function at `theta`. A row's influence is −H⁻¹ψ, with H the objective's Hessian.
    fn equations(&self, theta: &[f64]) -> Result<Box<dyn Equations + '_>>;
}

pub(crate) trait Equations: Sync {
    /// ψ for each row, whatever its weight: one column for each unknown.
    fn psi(&self, block: &Block) -> Result<Vec<f64>>;
}

impl Equations for BoundTape<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        Ok(self.columns(&block.columns, block.len()))
    }
}
