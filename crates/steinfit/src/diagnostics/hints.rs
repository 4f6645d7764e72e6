//! What the user may have mistyped or left out, when a fit fails or is no density.

use std::f64::consts::TAU;

use super::problem::Problem;
use crate::base::error::Error;
use crate::data::Table;
use crate::domain::{Domain, Surface};
use crate::model::{Density, ModelText};
use crate::options::{ModelChoice, Options};

/// A doubt about a formula that may be the density itself.
fn unlogged(formula: &str) -> Option<&'static str> {
    formula.trim_start().starts_with("exp(").then_some("--formula takes the log of the density")
}

/// A failure has no warnings, so a doubt about the formula's text joins its message.
pub(super) fn with_formula_slips(mut error: Error, table: &Table, options: &Options) -> Error {
    let ModelChoice::Formula(formula) = &options.spec.model else {
        return error;
    };
    if let Ok((_, warnings)) =
        (ModelText::Formula { formula: formula.clone() }).choose_columns(table, &options.spec)
    {
        let misspelt = warnings.iter().filter(|it| it.code == "name").map(|it| it.message.as_str());
        error = misspelt.chain(unlogged(formula)).fold(error, |it, doubt| it.noting(&doubt.into()));
    }
    error
}

/// Sentences to follow a message, each after its full stop.
pub(super) fn likely_slips(problem: &Problem, density: &Density) -> String {
    if let ModelText::Formula { formula } = &problem.text
        && let Some(doubt) = unlogged(formula)
    {
        return format!(". Note that {doubt}");
    }
    if problem.names.coding.domain != Domain::Real {
        return String::new();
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
        angles.iter().map(|angle| angle + turn).chain(covariates.iter().copied()).collect()
    });
    let turned = density.at_points(&turned);
    let domain = if (turned[0][0] - turned[1][0]).abs() < 1e-9 * turned[0][0].abs() {
        Some(if values().any(|it| it.abs() > TAU) { "torus and --degrees" } else { "torus" })
    } else if all_have_length(Surface::Sphere, 1.0) {
        Some("sphere")
    } else if values().any(|it| *it < 0.0) {
        None
    } else if all_have_length(Surface::Simplex, points[0][..dimension].iter().sum()) {
        Some("simplex")
    } else {
        Some(if values().all(|it| it.fract() == 0.0) { "counts or positive" } else { "positive" })
    };
    let mut slips = String::new();
    if dimension > 1
        && matches!(problem.text, ModelText::Formula { .. })
        && domain.is_none_or(|it| it.ends_with("positive"))
    {
        slips += ". For a regression, give the response alone to --columns";
    }
    slips + &domain.map_or_else(String::new, |it| format!(". These data may need --domain {it}"))
}
