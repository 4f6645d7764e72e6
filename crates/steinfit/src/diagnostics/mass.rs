//! What a method that never integrates cannot see: whether the fit's mass is finite, and where it lies.

use super::hints::likely_mistakes;
use super::placement::{Cloud, Gap};
use crate::base::linalg::dot;
use crate::base::show::to_precision;
use crate::base::{Result, Warning};
use crate::domain::Domain;
use crate::estimator::Problem;
use crate::estimator::likelihood::{self, Step, scoring_step};
use crate::model::Density;
use crate::normalize::{Normalizer, UNKNOWN_EXTENT, find_infinite_mass};

/// Rows at whose covariates the fit is checked for being a density.
const COVARIATE_ROWS: usize = 8;
const COMPARED_ROWS: usize = 2000;
/// A smaller gain for each row is not worth a warning. Moving 7% of the mass to its place gains at least this (Pinsker).
const SLIGHT_GAIN: f64 = 0.01;
/// A misplaced share that is worth naming. A robust fit may disown a third of the rows on purpose.
const MISPLACED: f64 = 0.1;
const MISPLACED_IF_ROBUST: f64 = 0.4;
/// Over √n, this is the 1% point of Kolmogorov's distance.
const BY_CHANCE: f64 = 1.63;
/// Under a true model, the variance of a sound Stein estimate is at most about so many times the likelihood's.
const INEFFICIENCY: f64 = 5.0;
/// After one of these, misplaced mass is only a symptom.
const ALREADY_DISOWNED: [&str; 3] = ["not-converged", "dominant-row", "singular-diffusion"];

pub(crate) fn check_mass(
    problem: &Problem,
    density: &Density,
    earlier: &[Warning],
) -> Result<Option<Warning>> {
    let (Problem { names, model, .. }, domain) = (problem, &problem.model.domain);
    let origins = match (names.covariates.is_empty(), domain) {
        (true, Domain::Real) => vec![problem.spreads.iter().map(|spread| spread.centre).collect()],
        (true, _) => problem.inner_points(1),
        (false, _) => problem.inner_points(COVARIATE_ROWS),
    };
    if let Some(fault) = find_infinite_mass(density, names, &origins, &problem.scales()) {
        let finding = message!("the fit is {}", fault);
        let message =
            likely_mistakes(problem, density).iter().fold(finding, |all, next| message!("{}. {}", all, next));
        return Ok(Some(Warning::new("not-normalizable", message)));
    }
    let is_disowned = earlier.iter().any(|it| ALREADY_DISOWNED.contains(&it.code.as_str()));
    let Some(advice) = likelihood::advice(problem).filter(|_| !model.free.is_empty() && !is_disowned) else {
        return Ok(None);
    };
    // A robust fit gives up the likelihood of the outliers on purpose, so only its shares of the mass are judged.
    let step = if problem.is_robust() { None } else { scoring_step(problem, &density.params)? };
    let (step, n) = (step.filter(|it| it.gain.is_finite()), problem.rows.n());
    // The mean of a χ², and one standard deviation.
    let free = model.free.len() as f64;
    let by_chance = INEFFICIENCY * (free + (2.0 * free).sqrt()) / (2.0 * n);
    if step.as_ref().is_some_and(|Step { gain, noise }| *gain <= SLIGHT_GAIN + by_chance + noise) {
        return Ok(None);
    }
    let unused = |Step { gain, .. }| {
        let total = to_precision(gain * n, gain * n);
        format!("one step towards the likelihood's maximum would raise the log-likelihood by about {total}")
    };
    Ok(misplaced_share(problem, density).or(step.map(unused)).map(|finding| {
        warning!(
            "misplaced-mass",
            "{finding}. This method sees only the density's slopes at the rows, so it can misplace mass, above all \
             between modes; use {}",
            advice
        )
    }))
}

/// The misplaced share that draws no warning.
fn tolerated_gap(problem: &Problem) -> f64 {
    let rows = problem.rows.pilot().head(COMPARED_ROWS);
    // A sample of weighted rows is worth fewer than their weights add up to (Kish).
    let size = match rows.weights() {
        Some(weights) if rows.len() < problem.rows.len() => {
            rows.total_weight().powi(2) / dot(weights, weights)
        }
        _ => rows.total_weight(),
    };
    (BY_CHANCE / size.sqrt()).max(if problem.is_robust() { MISPLACED_IF_ROBUST } else { MISPLACED })
}

/// Where the fit's mass and the rows differ most, if the density can be integrated.
fn misplaced_share(problem: &Problem, density: &Density) -> Option<String> {
    let (names, rows, domain) =
        (&problem.names, problem.rows.pilot().head(COMPARED_ROWS), &problem.model.domain);
    let is_plain = names.covariates.is_empty() && !(domain.is_discrete() && density.dimension > 1);
    let normalizer =
        Normalizer::new(domain, &vec![UNKNOWN_EXTENT; density.dimension]).filter(|_| is_plain)?;
    let cloud = |coordinates, weights| Cloud {
        columns: names.coding.encode(coordinates, problem.settings.unsigned_angles),
        weights,
    };
    let data = cloud(
        rows.columns[..density.dimension].iter().map(|column| column.to_vec()).collect(),
        (0..rows.len()).map(|row| rows.weight(row) / rows.total_weight()).collect(),
    );
    let nodes = normalizer.over(&rows).nodes(&density.given(&[]), &rows.head(512))?;
    let gap = Gap::widest(&cloud(nodes.coordinates, nodes.weights), &data)
        .filter(|gap| gap.width() > tolerated_gap(problem))?;
    let (side, mass, share) = if gap.mass > gap.rows {
        ("below", gap.mass, gap.rows)
    } else {
        ("above", 1.0 - gap.mass, 1.0 - gap.rows)
    };
    let spread = data.columns[gap.column].iter().map(|value| (value - gap.cut).abs()).sum::<f64>();
    Some(format!(
        "the fit puts {:.0}% of its mass where `{}` is {side} {}, but {:.0}% of the rows lie there",
        100.0 * mass,
        names.columns[gap.column],
        to_precision(gap.cut, spread / rows.len() as f64),
        100.0 * share,
    ))
}
