//! A saved fit's estimator, built again on a table.

use super::Record;
use super::problem::Problem;
use super::rough::Gauge;
use super::setup::Setup;
use super::treatment::Descent;
use crate::base::error::Result;
use crate::base::linalg::Factor;
use crate::estimator::{Derivatives, Estimator};
use crate::model::Model;
use crate::options::{Method, Rank};

/// Its unknowns are the free parameters.
pub(super) struct Reopened<'a> {
    pub setup: Setup<'a>,
    pub theta: Vec<f64>,
    pub estimator: Box<dyn Estimator + 'a>,
    is_differentiable: bool,
}

impl Record {
    pub(super) fn was_fitted_to(&self, problem: &Problem) -> bool {
        self.fingerprint == problem.rows.fingerprint
    }
}

impl<'a> Reopened<'a> {
    pub fn new(problem: &'a Problem, model: &mut Model) -> Result<Self> {
        let (form, theta) = (model.declared_form(), model.free_values(&model.starts()));
        let setup = Setup::new(problem, problem.method, model, form)?;
        let held = setup.held_at(model, &theta);
        let treatment = setup.treatment(model, &theta, &held)?;
        let has_secants = treatment.descent > Descent::GaussNewton && problem.method == Method::Ksd;
        let derivatives = if has_secants { setup.secants(model, &theta)? } else { treatment.derivatives() };
        let rank = problem.settings.kernel.as_ref().map_or(Rank::Exact, |kernel| kernel.rank);
        let mut estimator = setup.estimator(model, &derivatives, rank)?;
        estimator.hold(held);
        Ok(Self { setup, theta, estimator, is_differentiable: has_secants || !treatment.descent.is_search() })
    }

    /// H, in the influence −H⁻¹ψ.
    pub fn hessian(&self) -> Result<Factor> {
        let refusal = |reason: &str| failure!(Unavailable, "this fit has no influence function: {reason}");
        if !self.is_differentiable {
            return Err(refusal("its model is too rough for this estimator; use --method ksd"));
        }
        Factor::new(&self.estimator.expand(&self.theta)?.hessian)
            .ok_or_else(|| refusal("it is not at a minimum"))
    }
}

impl Setup<'_> {
    /// Differences over about a standard error, which see the point mass at a kink.
    pub(super) fn secants(&self, model: &mut Model, theta: &[f64]) -> Result<Derivatives> {
        let rows = &self.problem.rows;
        Ok(Derivatives::Secant(Gauge::new(model, &self.form, &rows.pilot()).secant_steps(theta, rows.n())?))
    }
}
