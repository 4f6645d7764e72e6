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
use crate::normalize::{Nodes, Normalizer, UNKNOWN_EXTENT, find_infinite_mass};

/// Rows at whose covariates the fit is checked for being a density.
const COVARIATE_ROWS: usize = 8;
const COMPARED_ROWS: usize = 2000;
/// The smallest misplaced share that is worth a warning. A robust fit may disown a third of the rows on purpose.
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
    let is_plain = names.covariates.is_empty() && !(domain.is_discrete() && model.dimension > 1);
    if let Some(normalizer) =
        Normalizer::new(domain, &vec![UNKNOWN_EXTENT; model.dimension]).filter(|_| is_plain)
    {
        if let Some(finding) = misplaced_mass(problem, density, normalizer)? {
            return Ok(Some(warning!("misplaced-mass", "{finding}; use {}", advice)));
        } else if domain.freedom(model.dimension) == 1 {
            return Ok(None);
        }
    }
    // In several dimensions, each column's shares can be right while the modes' are wrong. Under a true model an
    // estimate that is a few times as noisy as the likelihood's leaves this much unused.
    let by_chance = INEFFICIENCY * model.free.len() as f64 / (2.0 * problem.rows.n());
    let least = tolerated_gap(problem).powi(2) * 2.0 + by_chance;
    let Some(Step { gain, .. }) = scoring_step(problem, &density.params)?
        .filter(|it| it.gain.is_finite() && it.gain > least + it.noise)
    else {
        return Ok(None);
    };
    Ok(Some(warning!(
        "misplaced-mass",
        "one step towards the likelihood's maximum would raise the log-likelihood by about {}. This method sees only the \
         density's slopes at the rows, so it can misplace mass, above all between modes; use {}",
        to_precision(gain * problem.rows.n(), gain * problem.rows.n()),
        advice
    )))
}

/// The misplaced share that draws no warning.
fn tolerated_gap(problem: &Problem) -> f64 {
    let (settings, rows) = (&problem.settings, problem.rows.pilot().head(COMPARED_ROWS));
    // On the whole space, a stated diffusion is there to discount far rows.
    let is_robust = settings.robust.is_some()
        || (settings.diffusion.is_some() && problem.names.coding.domain == Domain::Real);
    // A sample of weighted rows is worth fewer than their weights add up to (Kish).
    let size = match rows.weights() {
        Some(weights) if rows.len() < problem.rows.len() => {
            rows.total_weight().powi(2) / dot(weights, weights)
        }
        _ => rows.total_weight(),
    };
    (BY_CHANCE / size.sqrt()).max(if is_robust { MISPLACED_IF_ROBUST } else { MISPLACED })
}

fn misplaced_mass(problem: &Problem, density: &Density, normalizer: Normalizer) -> Result<Option<String>> {
    let (names, rows) = (&problem.names, problem.rows.pilot().head(COMPARED_ROWS));
    let cloud = |coordinates, weights| Cloud {
        columns: names.coding.encode(coordinates, problem.settings.unsigned_angles),
        weights,
    };
    let data = cloud(
        rows.columns[..density.dimension].iter().map(|column| column.to_vec()).collect(),
        (0..rows.len()).map(|row| rows.weight(row) / rows.total_weight()).collect(),
    );
    let gap_at = |nodes: Nodes| Gap::widest(&cloud(nodes.coordinates, nodes.weights), &data);
    let least = tolerated_gap(problem);

    // A coarse grid clears most fits, at a small part of an integral's cost.
    let (normalizer, log_density) = (normalizer.over(&rows), density.given(&[]));
    if normalizer.coarse_nodes(&log_density).and_then(gap_at).is_some_and(|gap| gap.width() < 0.8 * least) {
        return Ok(None);
    }
    let found = normalizer.nodes(&log_density, &rows.head(512)).and_then(gap_at);
    let Some(gap) = found.filter(|gap| gap.width() > least) else { return Ok(None) };
    // Moving a share of the mass to its place gains at least twice its square (Pinsker). If the likelihood
    // cannot gain half of that, the model is at fault and not the method.
    if scoring_step(problem, &density.params)?.is_some_and(|it| it.gain < gap.width().powi(2)) {
        return Ok(None);
    }
    let (side, mass, share) = if gap.mass > gap.rows {
        ("below", gap.mass, gap.rows)
    } else {
        ("above", 1.0 - gap.mass, 1.0 - gap.rows)
    };
    let spread = data.columns[gap.column].iter().map(|value| (value - gap.cut).abs()).sum::<f64>();
    Ok(Some(format!(
        "the fit puts {:.0}% of its mass where `{}` is {side} {}, but {:.0}% of the rows lie there. This method sees \
         only the density's slopes at the rows, so it can misplace mass, above all between modes",
        100.0 * mass,
        names.columns[gap.column],
        to_precision(gap.cut, spread / rows.len() as f64),
        100.0 * share,
    )))
}
