//! The result of a fit, and the steps that lead to it.

mod compare;
mod delta;
mod derive;
pub(crate) mod display;
mod estimates;
mod fill;
mod influence;
mod mixture;
mod nested;
mod options;
mod predict;
mod record;
mod run;
mod saved;
mod summaries;
mod test;
mod without_data;

use crate::base::{Monitor, Result, Warning};
use crate::data::{ColumnNames, RowValues, Spread, Table, load};
use crate::estimator::{Method, Problem};
use crate::inference::Estimate;
use crate::mcmc::Draws;
use crate::model::Model;
use crate::normalize::Law;
pub use compare::{Candidate, Comparison, compare};
pub use derive::{Derived, Wald};
pub use options::Options;
pub(crate) use record::Record;
pub use run::fit;
pub use test::Test;
pub use without_data::sample;

/// A fitted model. It prints as a table, and holds all that is needed to use it again.
#[derive(Clone, Debug)]
pub struct Fit(pub(crate) Record);

impl Fit {
    /// Every parameter, free or fixed, in the model's order.
    pub fn parameters(&self) -> &[Estimate] {
        &self.0.parameters
    }

    /// The model's `report` quantities.
    pub fn derived(&self) -> &[Estimate] {
        &self.0.derived
    }

    /// The parameter or derived quantity with this name.
    pub fn get(&self, name: &str) -> Option<&Estimate> {
        self.0.parameters.iter().chain(&self.0.derived).find(|estimate| estimate.name == name)
    }

    /// The covariance of the free parameters, in their order. It is left out above 500 of them.
    pub fn covariance(&self) -> Option<&[Vec<f64>]> {
        self.0.covariance.as_deref()
    }

    /// The modelled columns, in the order of the parameters' indices.
    pub fn columns(&self) -> &[String] {
        &self.0.names.columns
    }

    /// The estimator that was used, which is never [`Method::Auto`].
    pub fn method(&self) -> Method {
        self.0.method
    }

    /// The estimator's objective at the estimate; NaN if it has none.
    pub fn objective(&self) -> f64 {
        self.0.objective
    }

    /// The log-likelihood, summed over the rows. After a Stein method it is given only if the constant is cheap.
    pub fn log_likelihood(&self) -> Option<f64> {
        self.0.log_likelihood
    }

    /// Akaike's criterion: twice the number of free parameters, less twice the log-likelihood.
    pub fn aic(&self) -> Option<f64> {
        self.0.aic
    }

    /// Schwarz's criterion, in which each free parameter costs log n.
    pub fn bic(&self) -> Option<f64> {
        self.0.bic
    }

    /// After score matching, its information criterion: n times the objective, plus what fitting gains by chance.
    /// It ranks models of the same rows under the same diffusion, and lower is better.
    pub fn smic(&self) -> Option<f64> {
        self.0.smic
    }

    /// log Z at the estimate, if it is known and there are no covariates.
    pub fn log_normalizer(&self) -> Option<f64> {
        self.0.log_normalizer
    }

    /// The standard deviation of log Z, or of its mean over the rows, if it was found by particles. That of the
    /// log-likelihood is n times as large.
    pub fn monte_carlo_error(&self) -> Option<f64> {
        self.0.monte_carlo_error
    }

    /// The sample size: the number of rows used, or the sum of their weights.
    pub fn n(&self) -> f64 {
        self.0.n
    }

    /// Draws from the fitted model: `count` in all or, if it has covariates, for each row of `at`.
    pub fn sample(&self, count: usize, seed: u64, at: Option<&Table>) -> Result<Draws> {
        mixture::draw(self.0.model()?, &|model| self.law_of(model), (count, seed, at))
    }

    pub(crate) fn law(&self) -> Result<Law> {
        self.law_of(self.0.model()?)
    }

    fn law_of(&self, model: Model) -> Result<Law> {
        let Record { names, settings, .. } = &self.0;
        let estimates = model.stated();
        let mut law =
            Law::new(model.into(), &estimates, names.clone(), &settings.extent, settings.unsigned_angles)?;
        law.centres.clone_from(&settings.centres);
        Ok(law)
    }

    /// The problem that this fit solved, on its own rows or on others. The estimates are the model's stated values.
    fn problem(
        &self,
        table: &Table,
        names: ColumnNames,
        monitor: &Monitor,
    ) -> Result<(Problem, Vec<Warning>)> {
        let (text, method, settings) = (self.0.model.clone(), self.0.method, self.0.settings.clone());
        let (model, (rows, warnings)) =
            (self.0.model()?.into(), load(table, &names, settings.seed, monitor)?);
        let spreads = Spread::of_inputs(&rows.pilot());
        Ok((Problem { text, names, model, method, settings, spreads, rows: rows.into() }, warnings))
    }

    /// The optimiser's path: the `objective` and each free parameter, with the steps counted from 0 as its
    /// lines. It is not saved, so a fit that was loaded has none.
    pub fn trace(&self) -> &RowValues {
        &self.0.trace
    }

    /// What to know before relying on the fit.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }
}
