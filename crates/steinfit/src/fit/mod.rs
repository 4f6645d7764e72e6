//! The result of a fit, and the steps that lead to it.

mod checks;
mod display;
mod estimates;
mod goodness;
mod guess;
mod improve;
mod influence;
mod mass;
mod minibatches;
mod predict;
mod problem;
mod reopened;
mod rough;
mod run;
mod saved;
mod settings;
mod setup;
mod slips;
mod solution;
mod start;
mod treatment;
mod trend;
mod validity;
mod without_data;

use serde::{Deserialize, Serialize};
use steinfit_expr::Constants;

use crate::base::error::{Result, Warning};
use crate::data::{ColumnNames, RowValues, Table};
use crate::inference::Estimate;
use crate::mcmc::Draws;
use crate::model::ModelText;
use crate::normalize::Law;
use crate::options::Method;
pub(crate) use goodness::serve;
pub use goodness::{Discrepancy, Test, TestOptions, discrepancy};
pub(crate) use problem::Problem;
pub use run::fit;
use settings::Settings;
pub(crate) use setup::Setup;
pub use without_data::sample;

/// A fitted model. It prints as a table, and holds all that is needed to use it again.
#[derive(Clone, Debug)]
pub struct Fit(Record);

/// A fit as it is saved. docs/formats.md describes each field.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Record {
    format: u32,
    kind: String,
    method: Method,
    #[serde(serialize_with = "crate::base::saved::whole_if_possible")]
    n: f64,
    rows: usize,
    fingerprint: String,
    #[serde(deserialize_with = "crate::base::saved::nan_for_null")]
    objective: f64,
    iterations: usize,
    level: f64,
    se_method: Option<String>,
    parameters: Vec<Estimate>,
    derived: Vec<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covariance: Option<Vec<Vec<f64>>>,
    warnings: Vec<Warning>,
    model: ModelText,
    constants: Constants,
    #[serde(flatten)]
    names: ColumnNames,
    settings: Settings,
    #[serde(skip)]
    trace: RowValues,
}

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

    /// The estimator that was used.
    pub fn method(&self) -> Method {
        self.0.method
    }

    /// The estimator's objective at the estimate; NaN if it has none.
    pub fn objective(&self) -> f64 {
        self.0.objective
    }

    /// The sample size: the number of rows used, or the sum of their weights.
    pub fn n(&self) -> f64 {
        self.0.n
    }

    /// Draws from the fitted model: `count` in all or, if it has covariates, for each row of `at`.
    pub fn sample(&self, count: usize, seed: u64, at: Option<&Table>) -> Result<Draws> {
        self.law()?.sample(count, seed, at)
    }

    pub(crate) fn law(&self) -> Result<Law> {
        let Record { names, settings, .. } = &self.0;
        Law::new(self.model()?, names.clone(), &settings.extent, settings.unsigned_angles)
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
