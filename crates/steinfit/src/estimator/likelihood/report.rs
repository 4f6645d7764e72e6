//! The likelihood at an estimate that any method may have found, and the checks that it exists and is right.

use super::constant::Order;
use super::loss::Likelihood;
use super::measure::{Measure, Precision, exact, loss_near};
use super::simulation::Simulation;
use crate::base::show::to_precision;
use crate::base::{Result, attempt};
use crate::estimator::starts::Start;
use crate::estimator::{Problem, Setup, Solution};
use crate::normalize::particles::BUDGET;

/// The log-likelihood and log Z, each if it exists and is cheap. With covariates there is no single Z.
pub(crate) fn log_likelihood(
    Solution { setup, minimum, declared, .. }: &Solution,
) -> Result<[Option<f64>; 2]> {
    let Problem { model, rows, .. } = setup.problem;
    let (is_known, theta) = (setup.method.estimator().is_likelihood(), model.free_values(declared));
    let is_cheap = match Measure::of(setup.problem) {
        Measure::Stated => true,
        Measure::Particles => false,
        Measure::Integral | Measure::Sum => !setup.problem.has_covariates(),
    };
    let (mut total, mut constant) = (is_known.then(|| -rows.n() * minimum.value), None);
    if is_cheap || (is_known && !setup.problem.has_covariates()) {
        let precision = setup.pools.clone().map_or(Precision::Fine, Precision::Known);
        let likelihood = loss_near(setup.problem, &mut model.form(), Order::Value, &theta, precision)?;
        constant = likelihood.log_constant(&theta, false)?.map(|it| it.value);
        if let Some(constant) = constant
            && !is_known
            && attempt(check_edge_rows_at(setup.problem, declared))?.is_ok()
        {
            total = Some(rows.n() * (likelihood.mean_log_density(&theta)? - constant));
        }
    }
    Ok([total, constant.filter(|_| !setup.problem.has_covariates())]
        .map(|it| it.filter(|value| value.is_finite())))
}

/// Fails if rows lie on the boundary where the density is zero or infinite, as it is at almost any values.
pub(super) fn check_edge_rows(problem: &Problem) -> Result<()> {
    check_edge_rows_at(problem, &near_stated(problem))
}

/// Values near the stated ones, but with nothing special about them.
pub(crate) fn near_stated(problem: &Problem) -> Vec<f64> {
    let mut values = problem.model.stated();
    for index in &problem.model.free {
        let parameter = &problem.model.parameters()[*index];
        values[*index] = Some(1.07 * parameter.start + 0.013)
            .filter(|it| (parameter.lower..parameter.upper).contains(it))
            .unwrap_or(parameter.start);
    }
    values
}

/// An integral cannot see a floor under the density that is too low to matter within its reach.
pub(super) fn check_tails(
    Problem { model, rows, spreads, names, .. }: &Problem,
    declared: &[f64],
) -> Result<()> {
    const FAR: [f64; 2] = [1e20, 1e40];
    let axes = (0..model.dimension).filter(|_| model.definition.log_normalizer.is_none());
    let ends =
        |axis: usize| model.domain.axis(axis).bounds().into_iter().flatten().map(move |end| (axis, end));
    for (axis, end) in axes.flat_map(ends) {
        let [near, far] = FAR.map(|distance| {
            let mut point = rows.pilot().point(0);
            point[axis] = (distance * spreads[axis].scale).copysign(end);
            model.definition.graph.evaluate(&[model.definition.log_density], &point, declared)[0]
        });
        if end.is_infinite() && near.is_finite() && (far - near).abs() < 1e-6 && near.abs() < 1e9 {
            let (domain, column) = (&model.domain, &names.columns[axis]);
            return Err(failure!(
                NotADensity,
                "the model is not a density on {domain}: it levels off far out along `{column}`, so its integral is infinite"
            ));
        }
    }
    Ok(())
}

fn check_edge_rows_at(problem: &Problem, declared: &[f64]) -> Result<()> {
    // On the torus this also checks that the density is periodic, before any search.
    if problem.rows.edge_rows.is_empty() && !problem.model.domain.has_angles() {
        return Ok(());
    }
    let mut setup =
        Setup::new(problem, super::METHOD, problem.model.form(), &Start::stated(declared.to_vec()))?;
    setup.check_boundary(&problem.model.free_values(declared)).map(drop)
}

/// Compares a model file's `log_normalizer` with the computed mass, at these values and on a few rows' covariates.
pub(crate) fn check_stated_constant(problem: &Problem, declared: &[f64]) -> Result<()> {
    const ROWS: usize = 4;
    if problem.model.definition.log_normalizer.is_none() || problem.text.is_builtin() {
        return Ok(());
    }
    let (mut form, pilot) = (problem.model.whole_form(), problem.rows.pilot());
    let Some(stated) = form.log_normalizer else { return Ok(()) };
    let sample = pilot.head(ROWS);
    let claims = form.columns(&[stated], declared, &sample).remove(0);
    let claim = claims.iter().enumerate().map(|(row, it)| sample.weight(row) * it).sum::<f64>()
        / sample.total_weight();
    let computed = match exact(problem) {
        Some(normalizer) => Likelihood::new(&mut form, Some(normalizer), Order::Value, &problem.rows)?
            .on_sample(ROWS)
            .log_constant(declared, false)?
            .map(|it| (it.value, 1e-6 + 100.0 * it.error, 7)),
        // Where the claim is no number, the particles would often run after an infinite mass.
        None if !claim.is_finite() => None,
        None => Simulation::new(problem, &form, Some(&sample))?
            .log_mass(declared, [0.002, BUDGET / 50.0])?
            .map(|it| (it.value, 0.002 + 6.0 * it.error, 3)),
    };
    match computed {
        Some((truth, tolerance, digits))
            if !claim.is_finite() || (claim - truth).abs() > tolerance + 1e-10 * claim.abs() =>
        {
            let values = problem
                .model
                .parameters()
                .iter()
                .zip(declared)
                .map(|(it, value)| format!("{} = {}", it.name, to_precision(*value, *value)));
            Err(invalid!(
                "the model's `log_normalizer` is wrong: at {} it gives {claim:.digits$}, but the log of the density's total mass is \
                 {truth:.digits$}. Mend it, or leave it out",
                crate::base::error::listed(values)
            ))
        }
        _ => Ok(()),
    }
}
