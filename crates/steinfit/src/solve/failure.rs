//! Says why there is no minimum.

use faer::Mat;

use super::Unknown;
use crate::base::linalg::null_coordinates;
use crate::base::{Error, Setting, listed};

/// The error for a singular matrix; `None` if it is not singular.
pub(crate) fn not_identifiable(matrix: &Mat<f64>, unknowns: &[Unknown]) -> Option<Error> {
    let mut names: Vec<&str> =
        null_coordinates(matrix)?.into_iter().map(|k| unknowns[k].name.as_str()).collect();
    names.retain(|name| !name.is_empty());
    let culprits = if names.is_empty() { "the parameters".into() } else { listed(names) };
    let advice = message!(
        "Remove a term or hold a parameter with {}. If the terms are only nearly alike, as powers of values far from \
         zero are, write them about a centre, as in (x - 2000)^2",
        Setting::Fix
    );
    let error = failure!(
        NotIdentifiable,
        "not identifiable: {culprits} can change without changing the fit to these rows"
    );
    Some(error.advise([advice]))
}

/// Names the unknowns that have moved by `factor` towards a bound, zero or infinity; `None` if none has.
pub(super) fn escaping(unknowns: &[Unknown], from: &[f64], to: &[f64], factor: f64) -> Option<String> {
    let describe = |((unknown, from), to): ((&Unknown, &f64), &f64)| {
        let name = &unknown.name;
        let limits = if unknown.is_bounded() { vec![unknown.lower, unknown.upper] } else { vec![0.0] };
        match limits.into_iter().find(|limit| factor * (to - limit).abs() < (from - limit).abs()) {
            Some(limit) => Some(format!("`{name}` collapses to {limit}")),
            None => (*from != 0.0 && to.abs() > factor * from.abs())
                .then(|| format!("`{name}` runs away (it reached {to:.2e})")),
        }
    };
    let escaping: Vec<String> = unknowns.iter().zip(from).zip(to).filter_map(describe).take(6).collect();
    (!escaping.is_empty()).then(|| escaping.join(", "))
}

/// The error for those.
pub(super) fn escapes(unknowns: &[Unknown], from: &[f64], to: &[f64], factor: f64) -> Option<Error> {
    let error = failure!(NotConverged, "the fit did not converge: {}", escaping(unknowns, from, to, factor)?);
    Some(error.advise([message!(
        "The objective has no minimum near the start: hold such a parameter with {}, or start nearer with {}",
        Setting::Fix,
        Setting::Init
    )]))
}

/// The error for an objective that has become flat while this step stays long.
pub(crate) fn runaway(unknowns: &[Unknown], step: &[f64]) -> Error {
    let longest = step.iter().fold(0.0, |longest: f64, it| longest.max(it.abs()));
    let names =
        unknowns.iter().zip(step).filter(|(_, step)| step.abs() > 0.1 * longest).map(|(it, _)| &it.name);
    let (runs, names) = (if names.clone().count() == 1 { "runs" } else { "run" }, listed(names));
    failure!(NotConverged, "the fit did not converge: the objective keeps falling as {names} {runs} away")
        .advise([message!("Hold such a parameter with {}", Setting::Fix)])
}

/// The error for a search that ended at `to` without a minimum.
pub(crate) fn stopped(unknowns: &[Unknown], from: &[f64], to: &[f64]) -> Error {
    escapes(unknowns, from, to, 300.0).unwrap_or_else(|| {
        let values = listed(unknowns.iter().zip(to).map(|(it, value)| format!("{}={value:.4e}", it.name)));
        failure!(NotConverged, "the fit did not converge: it stopped at {values}")
            .advise([message!("Start nearer with {}", Setting::Init)])
    })
}
