//! A loss by which models of the same rows can be compared, however each was fitted.

use crate::base::error::Result;
use crate::data::Table;
use crate::estimator::{Derivatives, Diffusion, NeighbourLoss, ScoreMatching};
use crate::fit::Fit;
use crate::fit::problem::Problem;
use crate::fit::settings::Settings;
use crate::fit::setup::Setup;
use crate::model::{Form, Model};
use crate::options::{Method, Options};
use crate::solve::Objective;

impl Fit {
    /// The [loss](crate::Test::loss) on these rows, without the test.
    pub fn loss(&self, data: &Table) -> Result<f64> {
        let (mut model, flags) = (self.model()?, Options::formula(""));
        let (problem, _) =
            Problem::reopen(&self.with_roles(data, &flags), &mut model, data, &flags.observer.watch())?;
        let theta = model.free_values(&model.starts());
        comparable_loss(&problem, &mut model, &theta)
    }
}

/// The default method's objective with the default diffusion, which depends on the rows alone.
pub(super) fn comparable_loss(fitted: &Problem, model: &mut Model, theta: &[f64]) -> Result<f64> {
    let (form, domain, dimension) = (model.declared_form(), model.domain.clone(), model.dimension);
    let values: Vec<_> = theta.iter().map(|value| model.graph().constant(*value)).collect();
    let fixed = Form {
        unknowns: Vec::new(),
        log_density: model.graph().substitute(&[form.log_density], &values)[0],
        ..form.clone()
    };
    if domain.is_discrete() {
        return NeighbourLoss::new(model, &fixed, Method::Mpf, &fitted.rows)?.value(&[]);
    }
    let matching = Setup::new(fitted, Method::Sm, model, form)?;
    matching.treatment(model, theta, &matching.held_at(model, theta))?;
    let settings = Settings::resolve(
        &Options::formula(""),
        Method::Sm,
        &fitted.names,
        &fitted.rows,
        &fitted.spreads,
        &mut Vec::new(),
    )?;
    let diffusion = Diffusion::default_on(
        &domain,
        model.graph(),
        &settings.scales[..dimension],
        &settings.edge_distances,
    )
    .on(&domain, model.graph());
    ScoreMatching::new(model, &fixed, &diffusion, &Derivatives::First, &fitted.rows)?.value(&[])
}
