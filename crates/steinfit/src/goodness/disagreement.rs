//! Where a model and the data disagree, in plain words.

use serde::Serialize;

use super::features::{Evidence, Part};
use crate::base::show::to_precision;
use crate::data::transposed;
use crate::domain::{Domain, Level};
use crate::estimator::Problem;

const MAX_DISAGREEMENTS: usize = 3;

/// A place where the model's slope along one column differs from the data's.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Disagreement {
    /// Each column's name and value there.
    near: Vec<(String, Level)>,
    column: String,
    /// Positive if the model puts more mass towards higher values of the column than the data does.
    z: f64,
    pub message: String,
}

/// The largest standardised features of the narrowest kernel, leaving out those that repeat a finding.
pub(super) fn disagreements(problem: &Problem, parts: &[Part], evidence: &[Evidence]) -> Vec<Disagreement> {
    let (pilot, names) = (problem.rows.pilot(), &problem.names);
    let mut found: Vec<(f64, usize, Vec<f64>)> = Vec::new();
    let narrowest = parts.iter().zip(evidence).filter(|(part, _)| part.multiple == parts[0].multiple);
    for (part, Evidence { z_scores, .. }) in narrowest {
        let landmarks = part.moments.landmark_rows();
        for (index, z) in z_scores.iter().enumerate().filter(|(_, z)| z.abs() > 2.0 && z.is_finite()) {
            let column = part.first_column + index / landmarks.len();
            let point = pilot.point(landmarks[index % landmarks.len()]);
            // A spin's feature measures the flow towards the landmark's own value.
            let sign = if names.coding.domain == Domain::Binary { point[column] } else { 1.0 };
            found.push((z * sign, column, point));
        }
    }
    found.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let mut kept: Vec<(f64, usize, Vec<f64>)> = Vec::new();
    for (z, column, point) in found {
        let is_new = kept.iter().all(|(other, same, _)| *same != column || other * z < 0.0);
        if is_new && kept.len() < MAX_DISAGREEMENTS {
            kept.push((z, column, point));
        }
    }
    kept.into_iter().map(|(z, column, point)| describe(problem, z, column, &point)).collect()
}

fn describe(problem: &Problem, z: f64, column: usize, point: &[f64]) -> Disagreement {
    const MOST_NAMED: usize = 6;
    let (names, (coordinates, covariates)) =
        (&problem.names, point.split_at(problem.rows.layout().dimension));
    let encoded = names.coding.encode(transposed(&[coordinates.to_vec()]), problem.settings.unsigned_angles);
    let level = |(index, value): (usize, f64)| match names.coding.levels.get(index) {
        Some(pair) => pair[usize::from(point[index] > 0.0)].clone(),
        None => Level::Number(value),
    };
    let values = encoded.iter().map(|it| it[0]).chain(covariates.iter().copied()).enumerate().map(level);
    let near: Vec<(String, Level)> = names.inputs().cloned().zip(values).collect();
    let least_scale = if names.coding.angle_unit() == 1.0 { 0.0 } else { 10.0 };
    let shown = |(index, (name, level)): (usize, &(String, Level))| match level {
        Level::Number(value) if value.fract() != 0.0 => {
            let scale = value.abs().min(10.0 * problem.spreads[index].scale).max(least_scale);
            format!("{name} = {}", to_precision(*value, scale))
        }
        level => format!("{name} = {level}"),
    };
    let place: Vec<String> = near.iter().enumerate().take(MOST_NAMED).map(shown).collect();
    let name = names.coordinates().swap_remove(column);
    let excess = match names.coding.levels.get(column) {
        Some(pair) => format!("gives {name} = {} more often", pair[usize::from(z > 0.0)]),
        None => format!("puts more mass towards {} {name}", if z > 0.0 { "higher" } else { "lower" }),
    };
    let more = if near.len() > MOST_NAMED { ", …" } else { "" };
    let message =
        format!("near {}{more} the model {excess} than the data does (z = {:.1})", place.join(", "), z.abs());
    Disagreement { near, column: name, z, message }
}
