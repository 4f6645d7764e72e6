//! Maximum likelihood, wherever the normalising constant can be found.

mod loss;

use super::smoothness::{Descent, Verdict};
use super::starts::{self, Route, Start};
use super::{Criterion, Derivatives, Estimator, Method, Problem, Settings, Setup};
use crate::base::error::Result;
use crate::base::linalg::{Factor, dot};
use crate::base::message::Message;
use crate::base::setting::{Advice, Setting};
use crate::data::{Served, Task};
use crate::domain::Domain;
use crate::inference::OuterProducts;
use crate::model::{Flaw, Form};
use crate::normalize::{Normalizer, UNKNOWN_EXTENT};
use crate::solve::Objective;
use loss::{Centred, Likelihood};

const MAX_SPINS_PER_ROW: usize = 12;

pub(super) struct Unit;

impl Estimator for Unit {
    fn label(&self, _: &Settings) -> &'static str {
        "maximum likelihood"
    }

    fn works_on(&self, _: &Domain) -> bool {
        true
    }

    fn routes(&self, _: &Problem) -> Vec<Route> {
        vec![likelier_start]
    }

    fn criterion<'a>(&self, setup: &mut Setup<'a>, _: &[f64]) -> Result<Criterion<'a>> {
        Ok(Criterion::Loss(Box::new(loss(setup.problem, &mut setup.form, &setup.smoothness.derivatives())?)))
    }

    fn is_local(&self) -> bool {
        false
    }

    fn is_likelihood(&self) -> bool {
        true
    }
}

fn loss<'a>(problem: &'a Problem, form: &mut Form, derivatives: &Derivatives) -> Result<Likelihood<'a>> {
    let mle = Setting::Method.to(Method::Mle);
    let cheap = if form.domain.is_discrete() { Method::Mpf } else { Method::Efficient };
    let others = message!("use {} or {}", Setting::Method.to(cheap), Setting::Method.to(Method::Cd));
    let normalizer = Normalizer::new(&form.domain, &vec![UNKNOWN_EXTENT; form.dimension])
        .map_err(|it| it.refusing(message!("{}", mle), others))?;
    if form.domain == Domain::Binary && problem.has_covariates() && form.dimension > MAX_SPINS_PER_ROW {
        return Err(invalid!(
            "with covariates, {} sums over all states for each row, which it can do for {MAX_SPINS_PER_ROW} spins; use {}",
            mle,
            Setting::Method.to(Method::Pseudo)
        ));
    }
    Likelihood::new(form, derivatives, normalizer.over(&problem.rows.pilot()), &problem.rows)
}

/// A cheaper method's fit or the origin itself, whichever is more likely.
fn likelier_start(problem: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    let likelihood = loss(problem, &mut problem.model.form(), &Derivatives::First)?;
    let route = if problem.has_covariates() { starts::first_estimate } else { starts::cheapest };
    let mut best: Option<(f64, Start)> = None;
    for start in route(problem, origin)?.into_iter().chain([Start::stated(origin.to_vec())]) {
        let value = likelihood.value(&problem.model.free_values(&start.values))?;
        if value.is_finite() && best.as_ref().is_none_or(|(lowest, _)| value < *lowest) {
            best = Some((value, start));
        }
    }
    let error = failure!(
        NotADensity,
        "the likelihood does not exist at the starting values or at the default method's fit: the density's \
         integral is infinite there, or it is zero on some row"
    );
    best.map(|it| Some(it.1))
        .ok_or_else(|| error.advise([message!("Give other values with {}", Setting::Init)]))
}

pub(super) fn judge(flaw: &Flaw) -> Result<Verdict> {
    let (descent, no_interval) = match (flaw.order, flaw.unbounded) {
        _ if !flaw.moves => (Descent::Newton, None),
        (0, _) => {
            let error = failure!(
                NotSmooth,
                "the density is not smooth: it jumps or has a pole at a place that moves with the parameters"
            );
            return Err(error.advise([message!("Hold that place with {}", Setting::Fix)]));
        }
        (1, true) => (Descent::Search, Some("the likelihood has a cusp at every row".into())),
        (1, false) | (2, true) => (Descent::GaussNewton, None),
        _ => (Descent::Newton, None),
    };
    // A likelihood's kink is harmless on a row, and its maximum often lies there.
    Ok(Verdict { descent, no_interval, avoids_rows: false })
}

pub(super) fn fault_on_boundary() -> Message {
    message!("the likelihood is zero or infinite; use {}", Setting::Method.to(Method::Sm))
}

/// The advice to use the likelihood, where that is possible and is not the method already.
pub(crate) fn advice(Problem { model, method, .. }: &Problem) -> Option<Advice> {
    let can_normalize = Normalizer::new(&model.domain, &vec![UNKNOWN_EXTENT; model.dimension]).is_ok();
    (can_normalize && *method != Method::Mle).then(|| Setting::Method.to(Method::Mle))
}

/// What one step of Fisher scoring would add to the mean log-likelihood; infinite if there is no such step.
pub(crate) fn scoring_gain(problem: &Problem, declared: &[f64]) -> Result<f64> {
    let here = loss(problem, &mut problem.model.form(), &Derivatives::First)?
        .expand(&problem.model.free_values(declared))?;
    let information = here.is_finite().then(|| Factor::new(here.metric())).flatten();
    Ok(information.map_or(f64::INFINITY, |it| dot(&here.gradient, &it.solve(&here.gradient)) / 2.0))
}

pub(super) fn serve(task: &Task) -> Served {
    task.serve::<OuterProducts<Centred>>()
}
