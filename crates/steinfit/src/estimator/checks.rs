//! Checks that an estimate is one.

use super::{Problem, Solution};
use crate::base::{Cause, Error, Result, Setting, attempt};
use crate::model::{Form, Model};

/// The estimate by the problem's method, unless a matrix that must be definite is not, or is only just.
pub(crate) fn definite_estimate(problem: &Problem) -> Result<Solution<'_>> {
    let (model, estimator) = (&problem.model, problem.method.estimator());
    match attempt(estimator.estimate(problem))? {
        Ok(solution) => check_definite(model, &solution.declared, &solution.limits).map(|()| solution),
        Err(failure) if model.definition.definite.is_empty() || failure.cause != Cause::NotConverged => {
            Err(failure.into())
        }
        // A search that the constraint stopped cannot tell so, but one without the constraint can.
        Err(failure) => {
            let open = Problem { model: model.without_definiteness().into(), ..problem.clone() };
            if let Ok(solution) = attempt(estimator.estimate(&open))? {
                check_definite(model, &solution.declared, &[])?;
            }
            let advice = "A definite matrix has no estimate if some columns determine another";
            Err(Error::from(failure).advise((model.dimension > 1).then(|| advice.into())))
        }
    }
}

fn check_definite(model: &Model, declared: &[f64], limits: &[usize]) -> Result<()> {
    let at_limit = || model.definition.definite.iter().find(|it| it.indices().any(|k| limits.contains(&k)));
    let Some(matrix) = model.indefinite(declared).or_else(at_limit) else { return Ok(()) };
    let error = failure!(
        NotConverged,
        "there is no valid estimate: the `{}` that fits best is not positive definite",
        matrix.name
    );
    Err(error.advise([message!(
        "The model may not suit these data, or some columns may determine another; choose them with {}",
        Setting::Columns
    )]))
}

/// A closed form knows nothing of bounds.
pub(super) fn check_bounds(model: &Model, declared: &[f64]) -> Result<()> {
    check_definite(model, declared, &[])?;
    let mut values = model.parameters().iter().zip(declared);
    match values.find(|(it, value)| !(it.lower < **value && **value < it.upper)) {
        None => Ok(()),
        Some((it, value)) if value.is_nan() => Err(failure!(
            NotConverged,
            "there is no valid estimate: no value of `{}` gives the shape that fits best. The model may not suit these data",
            it.name
        )),
        Some((it, value)) => Err(failure!(
            NotConverged,
            "there is no valid estimate: the best `{}` is {value:.4e}, which is not between {} and {}. The model \
             may not suit these data",
            it.name,
            it.lower,
            it.upper
        )),
    }
}

/// A slip in a `natural` block would give wrong estimates in silence, so its score is compared with the model's.
pub(super) fn check_natural(
    problem: &Problem,
    form: &mut Form,
    theta: &[f64],
    declared: &[f64],
) -> Result<()> {
    let rows = problem.rows.pilot().head(32);
    let [natural, stated] = [(form.log_density, theta), (problem.model.definition.log_density, declared)]
        .map(|(log_density, params)| {
            let score = form.tangent_score(log_density);
            form.columns(&score, params, &rows)
        });
    for ((natural, stated), spread) in natural.iter().zip(&stated).zip(&problem.spreads) {
        let size = stated.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
        let tolerance = size * (1e-4 + 1e-13 * spread.centre.abs() / spread.scale);
        if natural.iter().zip(stated).any(|(a, b)| (a - b).abs() > tolerance) {
            let finding = "the model's `natural` block does not give the same density as its `log_density`";
            return Err(Error::Input(finding.into()));
        }
    }
    Ok(())
}
