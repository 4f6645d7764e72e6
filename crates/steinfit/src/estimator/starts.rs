//! Chooses where each estimator starts.

use super::improve::improve;
use super::problem::Problem;
use super::setup::Setup;
use super::slips::likely_slips;
use super::solution::{Solution, solve_from};
use super::trend::Residuals;
use crate::base::error::{Error, Result};
use crate::base::setting::Setting;
use crate::data::Spread;
use crate::domain::Domain;
use crate::estimator::{Contrast, Derivatives};
use crate::kernel::median_distance;
use crate::model::{Density, Model};
use crate::options::{Method, Options, Rank};
use crate::solve::{Unknown, minimize};

/// Values of every declared parameter.
#[derive(Clone, Copy)]
pub(super) enum Start<'a> {
    Stated(&'a [f64]),
    /// From another estimator, so that residuals mean something.
    Fitted(&'a [f64]),
}

pub(super) fn solve<'a>(problem: &'a Problem, model: &mut Model) -> Result<Solution<'a>> {
    let stated = model.starts();
    match problem.method {
        Method::Sm => solve_matching(problem, model),
        Method::Efficient => improve(solve_matching(problem, model)?, model),
        Method::Mle => {
            let start = likelihood_start(problem, model)?;
            solve_from(problem, Method::Mle, model, Start::Fitted(&start))
        }
        Method::Cd => {
            let first = match form.domain {
                // What stops that estimator on spins would make this one drift.
                Domain::Binary => Some(solve_discrete(problem, Method::Mpf, model)?.declared),
                Domain::Counts => solve_discrete(problem, Method::Mpf, model).ok().map(|it| it.declared),
                _ => first_estimate(problem, model),
            }
            .unwrap_or(stated);
            solve_from(problem, Method::Cd, model, Start::Fitted(&first))
        }
        Method::Ratio => {
            let first = solve_discrete(problem, Method::Pseudo, model)?.declared;
            solve_from(problem, Method::Ratio, model, Start::Fitted(&first))
        }
        Method::Mpf | Method::Pseudo => solve_discrete(problem, problem.method, model),
        Method::Ksd if problem.settings.minibatches.is_some() => {
            solve_from(problem, Method::Ksd, model, Start::Stated(&stated))
        }
        Method::Ksd => solve_discrepancy(problem, model),
    }
}

fn solve_matching<'a>(problem: &'a Problem, model: &mut Model) -> Result<Solution<'a>> {
    let stated = model.starts();
    solve_from(problem, Method::Sm, model, Start::Stated(&stated)).or_else(|error| {
        let may_help = matches!(error, Error::Estimation(_)) && problem.settings.minibatches.is_none();
        let start = may_help.then(|| contrastive_estimate(problem, model)).flatten();
        start.and_then(|it| solve_from(problem, Method::Sm, model, Start::Stated(&it)).ok()).ok_or(error)
    })
}

/// A linear model's objective is convex, and at zero no term of it can overflow.
fn solve_discrete<'a>(problem: &'a Problem, method: Method, model: &mut Model) -> Result<Solution<'a>> {
    let (mut start, form) = (model.starts(), model.declared_form());
    if model.is_linear(&form) && !form.unknowns.iter().any(Unknown::is_bounded) {
        model.free.iter().for_each(|index| start[*index] = 0.0);
    }
    solve_from(problem, method, model, Start::Stated(&start))
}

/// A kernel sees little of a model that is far from the data, and with covariates it has false minima there.
fn solve_discrepancy<'a>(problem: &'a Problem, model: &mut Model) -> Result<Solution<'a>> {
    let (stated, is_regression) = (model.starts(), !problem.names.covariates.is_empty());
    let mut first = problem.settings.kernel.as_ref().and_then(|kernel| kernel.reference.clone());
    if first.is_none() && is_regression {
        first = first_estimate(problem, model);
    }
    let attempt = |model: &mut Model, start: Start| {
        let solution = solve_from(problem, Method::Ksd, model, start)?;
        if solution.treatment.has_pole && !solution.began_with_pole {
            return Err(failure!(
                NotConverged,
                "the fit did not converge: the search left the smooth part of the model for one where the score has \
                 a pole, beside which the objective is too irregular to trust. Hold the shape with {}, start it \
                 there with {}, or use {}",
                Setting::Fix,
                Setting::Init,
                Setting::Method.to("mle")
            ));
        }
        Ok(solution)
    };
    if let Some(first) = first {
        return attempt(model, Start::Fitted(&first));
    }
    attempt(model, Start::Stated(&stated)).or_else(|error| {
        let first = (matches!(error, Error::Estimation(_)) && !is_regression)
            .then(|| first_estimate(problem, model))
            .flatten();
        first.and_then(|first| attempt(model, Start::Fitted(&first)).ok()).ok_or(error)
    })
}

/// The score-matching fit or, where that fails, a contrastive one.
fn first_estimate(problem: &Problem, model: &mut Model) -> Option<Vec<f64>> {
    // The contrast sees from further away, but outliers sway it.
    let contrastive =
        problem.settings.robust.is_none().then(|| contrastive_estimate(problem, model)).flatten();
    let start = contrastive.clone().unwrap_or_else(|| model.starts());
    let matched = solve_from(problem, Method::Sm, model, Start::Stated(&start)).ok().map(|it| it.declared);
    matched
        .or(contrastive)
        .or_else(|| problem.settings.robust.as_ref().and_then(|_| contrastive_estimate(problem, model)))
}

fn contrastive_estimate(problem: &Problem, model: &mut Model) -> Option<Vec<f64>> {
    const MOST_UNKNOWNS: usize = 50;
    if form.domain != Domain::Real || !(1..=MOST_UNKNOWNS).contains(&model.free.len()) {
        return None;
    }
    let (form, start) = (model.declared_form(), model.free_values(&model.starts()));
    let contrast =
        Contrast::new(model, &form, &problem.rows.pilot(), &problem.scales(), problem.settings.seed).ok()?;
    let minimum = minimize(&contrast, &form.unknowns, &start, true).ok()?;
    Some(model.declared_values(&form, &minimum.theta))
}

/// Gives a regression's default kernel the residuals as its coordinates.
pub(super) fn centre_kernel(
    problem: &mut Problem,
    model: &mut Model,
    options: &Options,
    estimate: Option<Vec<f64>>,
) {
    let applies =
        options.bandwidth.is_empty() && !problem.names.covariates.is_empty() && form.domain.is_flat();
    if !applies {
        return;
    }
    let reference = estimate.or_else(|| first_estimate(problem, model)).unwrap_or_else(|| model.starts());
    let pilot = problem.rows.pilot();
    let residuals = Residuals::new(model, &reference, &pilot);
    let scales = &mut problem.settings.scales;
    for (scale, column) in scales.iter_mut().zip(&residuals.columns).filter(|_| options.standardize) {
        *scale = Spread::of(column, pilot.weights()).scale;
    }
    let bandwidth = median_distance(
        &residuals.columns.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        scales,
        pilot.weights(),
    );
    if let Some(kernel) = &mut problem.settings.kernel {
        kernel.bandwidths.fill(bandwidth);
        kernel.reference = Some(reference);
    }
    problem.residuals = Some(residuals.nodes);
}

/// The default method's fit or the stated start, whichever is more likely.
fn likelihood_start(problem: &Problem, model: &mut Model) -> Result<Vec<f64>> {
    let (form, stated) = (model.declared_form(), model.starts());
    let likelihood =
        Setup::new(problem, Method::Mle, model, form)?.estimator(model, &Derivatives::First, Rank::Auto)?;
    let matched = match problem.names.covariates.is_empty() {
        _ if form.domain.is_discrete() => {
            solve_discrete(problem, Method::Mpf, model).ok().map(|it| it.declared)
        }
        true => solve_from(problem, Method::Sm, model, Start::Stated(&stated)).ok().map(|it| it.declared),
        false => first_estimate(problem, model),
    };
    let mut best: Option<(f64, Vec<f64>)> = None;
    for candidate in matched.into_iter().chain([stated.clone()]) {
        let value = likelihood.value(&model.free_values(&candidate))?;
        if value.is_finite() && best.as_ref().is_none_or(|(lowest, _)| value < *lowest) {
            best = Some((value, candidate));
        }
    }
    if let Some((_, start)) = best {
        return Ok(start);
    }
    Err(failure!(
        NotFinite,
        "the likelihood does not exist at the starting values or at the default method's fit: the density's \
         integral is infinite there, or it is zero on some row. Give other values with {}{}",
        Setting::Init,
        likely_slips(problem, &Density::new(model, &stated)?)
    ))
}
