//! Where a model and the data disagree, in plain words.

use faer::Mat;
use serde::Serialize;
use steinfit_expr::Sparse;

use super::features::{Evidence, Part};
use crate::base::show::to_precision;
use crate::data::transposed;
use crate::domain::{Domain, Level};
use crate::estimator::Problem;

const MAX_DISAGREEMENTS: usize = 3;

/// A place where the model's mass, or its slope along one column, differs from the data's.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Disagreement {
    /// Each column's name and value there.
    near: Vec<(String, Level)>,
    /// `None` for the mass itself.
    column: Option<String>,
    /// Positive if the model puts more mass there, or towards higher values of the column, than the data does.
    z: f64,
    pub message: String,
}

/// A standardised feature, the column that it looks along, and its landmark.
type Finding = (f64, Option<usize>, Vec<f64>);

/// The largest standardised features of the narrowest kernel, leaving out those that repeat a finding.
pub(super) fn disagreements(problem: &Problem, parts: &[Part], evidence: &[Evidence]) -> Vec<Disagreement> {
    let (pilot, mut found): (_, Vec<Finding>) = (problem.rows.pilot(), Vec::new());
    for (part, [sum, replicates]) in
        parts.iter().zip(evidence).filter_map(|(part, it)| Some((part, it.sums.as_ref()?)))
    {
        let landmarks = part.moments.landmark_rows();
        for (index, point) in landmarks.iter().map(|row| pilot.point(*row)).enumerate() {
            for (column, direction) in directions(problem, part, &point) {
                let along = |sums: &Mat<f64>| {
                    let terms = direction
                        .iter()
                        .map(|(component, it)| *it * sums.col(component * landmarks.len() + index));
                    terms.reduce(|total, next| total + next).expect("a direction has a component")
                };
                let z = along(sum)[0] * (replicates.nrows() as f64).sqrt() / along(replicates).norm_l2();
                found.extend((z.abs() > 2.0 && z.is_finite()).then(|| (z, column, point.clone())));
            }
        }
    }
    found.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let mut kept: Vec<Finding> = Vec::new();
    for (z, column, point) in found {
        let is_new = kept.iter().all(|(other, same, _)| *same != column || other * z < 0.0);
        if is_new && kept.len() < MAX_DISAGREEMENTS {
            kept.push((z, column, point));
        }
    }
    kept.into_iter().map(|finding| describe(problem, finding)).collect()
}

/// The user's columns that a part can look along at a point, each as a combination of its components.
fn directions(problem: &Problem, part: &Part, point: &[f64]) -> Vec<(Option<usize>, Sparse<f64>)> {
    let (coding, components) =
        (&problem.names.coding, part.moments.width() / part.moments.landmark_rows().len());
    match (part.first_column, point) {
        (None, _) => vec![(None, vec![(0, -1.0)])],
        (_, &[x, y, z, ..]) if coding.lat_lon => {
            let north_and_east = [[-z * x, -z * y, x * x + y * y], [-y, x, 0.0]].into_iter().enumerate();
            let direction =
                |(column, it): (usize, [f64; 3])| (Some(column), it.into_iter().enumerate().collect());
            north_and_east.filter(|_| components == 3).map(direction).collect()
        }
        (Some(first), _) => {
            // A spin's feature measures the flow towards the landmark's own value.
            let sign = |column: usize| {
                if *coding.domain.axis(column) == Domain::Binary { point[column] } else { 1.0 }
            };
            (0..components).map(|k| (Some(first + k), vec![(k, sign(first + k))])).collect()
        }
    }
}

fn describe(problem: &Problem, (z, column, point): Finding) -> Disagreement {
    const MOST_NAMED: usize = 6;
    let (names, (coordinates, covariates)) =
        (&problem.names, point.split_at(problem.rows.layout().dimension));
    let encoded = names.coding.encode(transposed(&[coordinates.to_vec()]), problem.settings.unsigned_angles);
    let level =
        |(index, value): (usize, f64)| match (names.coding.pair(index), index.checked_sub(encoded.len())) {
            (Some(pair), _) => pair[usize::from(point[index] > 0.0)].clone(),
            (_, covariate) => {
                let level = covariate.and_then(|it| names.levels(&names.covariates[it]).get(value as usize));
                level.cloned().unwrap_or(Level::Number(value))
            }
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
    let name = column.map(|it| names.columns[it].clone());
    let excess = match (&name, column.and_then(|it| names.coding.pair(it))) {
        (None, _) => format!("has {} mass", if z > 0.0 { "more" } else { "less" }),
        (Some(name), Some(pair)) => format!("gives {name} = {} more often", pair[usize::from(z > 0.0)]),
        (Some(name), None) => {
            format!("puts more mass towards {} {name}", if z > 0.0 { "higher" } else { "lower" })
        }
    };
    let more = if near.len() > MOST_NAMED { ", …" } else { "" };
    let message =
        format!("near {}{more} the model {excess} than the data does (z = {:.1})", place.join(", "), z.abs());
    Disagreement { near, column: name, z, message }
}
