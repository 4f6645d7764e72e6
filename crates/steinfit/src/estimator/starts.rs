//! One list of starts: each of the estimator's routes from the stated values, and then from a guess at the data's
//! units. The first start that leads to an estimate wins.

use super::contrast::Contrast;
use super::guess;
use super::search::solve_from;
use super::{Method, Problem, Solution};
use crate::base::{Result, attempt};
use crate::domain::Domain;
use crate::solve::{Unknown, minimize};

/// Values of every declared parameter.
pub(crate) struct Start {
    pub values: Vec<f64>,
    /// Whether they come from another estimator, so that residuals mean something.
    pub is_fitted: bool,
}

impl Start {
    pub fn stated(values: Vec<f64>) -> Self {
        Self { values, is_fitted: false }
    }

    pub fn fitted(values: Vec<f64>) -> Self {
        Self { values, is_fitted: true }
    }
}

/// A way from some values to a start. `None` passes on to the next.
pub(crate) type Route = fn(&Problem, &[f64]) -> Result<Option<Start>>;

pub(super) fn first_solution(problem: &Problem, method: Method) -> Result<Solution<'_>> {
    match attempt(by_routes(problem, method, &problem.model.stated()))? {
        Ok(solution) => Ok(solution),
        Err(failure) => by_routes(problem, method, &guess::typical(problem).ok_or(failure)?),
    }
}

/// If every route fails, the first one says why.
fn by_routes<'a>(problem: &'a Problem, method: Method, origin: &[f64]) -> Result<Solution<'a>> {
    let mut first_failure = None;
    for route in method.estimator().routes(problem) {
        let Some(start) = route(problem, origin)? else { continue };
        match attempt(solve_from(problem, method, &start))? {
            Ok(solution) => return Ok(solution),
            Err(failure) => first_failure = first_failure.or(Some(failure)),
        }
    }
    Err(first_failure.expect("some route always gives a start").into())
}

pub(super) fn matching_solution(problem: &Problem) -> Result<Solution<'_>> {
    first_solution(problem, Method::Sm)
}

pub(super) fn stated(_: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    Ok(Some(Start::stated(origin.to_vec())))
}

/// On a discrete domain a linear model's objective is convex, and at zero no term of it can overflow.
pub(super) fn zero_if_linear(problem: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    let (mut values, mut form) = (origin.to_vec(), problem.model.form());
    if form.is_linear() && !form.unknowns.iter().any(Unknown::is_bounded) {
        problem.model.free.iter().for_each(|index| values[*index] = 0.0);
    }
    Ok(Some(Start::stated(values)))
}

/// What stops these two on spins would make an estimator that starts from them drift, so their failure is final.
pub(super) fn probability_flow(problem: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    Ok(Some(Start::fitted(by_routes(problem, Method::Mpf, origin)?.declared)))
}

pub(super) fn pseudolikelihood(problem: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    Ok(Some(Start::fitted(by_routes(problem, Method::Pseudo, origin)?.declared)))
}

/// The noise-contrastive estimate. It converges from further away than score matching, but is not robust to outliers.
pub(super) fn contrastive(problem: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    const MOST_UNKNOWNS: usize = 50;
    let Problem { model, rows, settings, .. } = problem;
    if model.domain != Domain::Real || !(1..=MOST_UNKNOWNS).contains(&model.free.len()) {
        return Ok(None);
    }
    let mut form = model.form();
    let contrast = Contrast::new(&mut form, &rows.pilot(), &problem.scales(), settings.seed)?;
    let minimum = attempt(minimize(&contrast, &form.unknowns, &model.free_values(origin), true))?;
    Ok(minimum.ok().map(|it| Start::stated(form.declared_values(&it.theta))))
}

/// The estimate of the cheapest method on this domain, from these values.
pub(super) fn cheapest(problem: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    let solution = match problem.model.domain.is_discrete() {
        _ if problem.model.domain.is_mixed() => return Ok(None),
        true => by_routes(problem, Method::Mpf, origin),
        false => solve_from(problem, Method::Sm, &Start::stated(origin.to_vec())),
    };
    Ok(attempt(solution)?.ok().map(|it| Start::fitted(it.declared)))
}

/// The cheapest estimate, from the contrastive one unless the fit must be robust. Failing that, the contrastive one.
pub(super) fn first_estimate(problem: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    let contrast = contrastive(problem, origin)?.map(|it| it.values);
    let from = contrast.as_deref().filter(|_| problem.settings.robust.is_none()).unwrap_or(origin);
    Ok(cheapest(problem, from)?.or(contrast.map(Start::fitted)))
}

pub(super) fn first_estimate_or_stated(problem: &Problem, origin: &[f64]) -> Result<Option<Start>> {
    Ok(first_estimate(problem, origin)?.or_else(|| Some(Start::stated(origin.to_vec()))))
}
