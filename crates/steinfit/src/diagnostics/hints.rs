//! What the user may have mistyped or left out, when a fit fails or is no density.

use std::f64::consts::TAU;

use crate::base::{Error, Message, Setting};
use crate::data::Table;
use crate::domain::{Domain, Surface};
use crate::estimator::Problem;
use crate::model::{Density, ModelChoice, ModelText, Specification};

/// A doubt about a formula that may be the density itself.
fn unlogged(formula: &str) -> Option<Message> {
    formula
        .trim_start()
        .starts_with("exp(")
        .then(|| message!("{} takes the log of the density", Setting::Formula))
}

/// A failure has no warnings, so a doubt about the formula's text joins its message.
pub(crate) fn with_formula_doubts(error: Error, table: &Table, spec: &Specification) -> Error {
    let (ModelChoice::Formula(formula), false) = (&spec.model, matches!(error, Error::Interrupted)) else {
        return error;
    };
    let Ok((_, warnings)) = (ModelText::Formula { formula: formula.clone() }).choose_columns(table, spec)
    else {
        return error;
    };
    let misspelt = warnings.into_iter().filter(|it| it.code == "name").map(|it| it.parts);
    misspelt.chain(unlogged(formula)).fold(error, |it, doubt| it.noting(&doubt))
}

/// Sentences of advice on a model that is no density.
pub(super) fn likely_mistakes(problem: &Problem, density: &Density) -> Vec<Message> {
    if let ModelText::Formula { formula } = &problem.text
        && let Some(doubt) = unlogged(formula)
    {
        return vec![message!("Note that {}", doubt)];
    }
    if problem.model.domain != Domain::Real {
        return Vec::new();
    }
    let dimension = density.dimension;
    let points = problem.rows.pilot().head(200).points();
    let rows = || points.iter().map(|point| &point[..dimension]);
    let values = || rows().flatten();
    let all_have_length = |surface: Surface, length: f64| {
        dimension > 1 && rows().all(|row| (surface.length(row) - length).abs() < 0.02 * length)
    };
    let turned = [0.0, TAU].map(|turn| {
        let (angles, covariates) = points[0].split_at(dimension);
        angles
            .iter()
            .zip(1..)
            .map(|(angle, turns)| angle + f64::from(turns) * turn)
            .chain(covariates.iter().copied())
            .collect()
    });
    let turned = density.at_points(&turned);
    let (is_periodic, domain) =
        ((turned[0][0] - turned[1][0]).abs() < 1e-9 * turned[0][0].abs(), |it| Setting::Domain.to(it));
    let (needed, is_curved) = if is_periodic && values().any(|it| it.abs() > TAU) {
        (Some(message!("{} and {}", domain("torus"), Setting::Degrees)), true)
    } else if is_periodic {
        (Some(message!("{}", domain("torus"))), true)
    } else if all_have_length(Surface::Sphere, 1.0) {
        (Some(message!("{}", domain("sphere"))), true)
    } else if values().any(|it| *it < 0.0) {
        (None, false)
    } else if all_have_length(Surface::Simplex, points[0][..dimension].iter().sum()) {
        (Some(message!("{}", domain("simplex"))), true)
    } else if values().all(|it| it.fract() == 0.0) {
        (Some(message!("{} or {}", domain("counts"), domain("positive"))), false)
    } else {
        (Some(message!("{}", domain("positive"))), false)
    };
    let may_be_regression = dimension > 1 && matches!(problem.text, ModelText::Formula { .. }) && !is_curved;
    let regression = may_be_regression
        .then(|| message!("For a regression, give the response alone to {}", Setting::Columns));
    regression.into_iter().chain(needed.map(|it| message!("These data may need {}", it))).collect()
}
