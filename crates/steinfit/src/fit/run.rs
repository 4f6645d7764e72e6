//! From a table to a fit.

use super::checks::{blame_columns, check_defined, dominant_row};
use super::estimates::Quantities;
use super::guess::start_at_the_data;
use super::mass::check_mass;
use super::problem::Problem;
use super::rough::{Gaps, Gauge};
use super::slips::with_formula_slips;
use super::solution::Solution;
use super::start::{centre_kernel, solve};
use super::{Fit, Record};
use crate::base::error::{Error, Result, Warning};
use crate::base::linalg::Factor;
use crate::base::saved::FORMAT;
use crate::data::{RowValues, Table};
use crate::estimator::{MAX_UNKNOWNS_WITH_ERRORS, Points};
use crate::inference::{Scatter, Uncertainty, bootstrap};
use crate::model::{Density, LONGITUDE, Model};
use crate::options::{Method, Options};
use crate::solve::Simplex;

/// With this many rows, the intervals of `ksd` cover about as often as those of `sm` do with 20.
const FEW_FOR_PAIRS: f64 = 50.0;

/// Fits a model to a table.
///
/// The work runs on rayon's current thread pool, and gives the same bits on any number of threads.
pub fn fit(table: &Table, options: &Options) -> Result<Fit> {
    estimate(table, options).map_err(|error| with_formula_slips(error, table, options))
}

fn estimate(table: &Table, options: &Options) -> Result<Fit> {
    let (mut problem, mut model, mut warnings) = Problem::new(table, options)?;
    // A stated model is there to be tested or sampled, so it is not refused for lacking a score-matching loss.
    if model.free.is_empty()
        && problem.method == Method::Sm
        && options.method.is_none()
        && solve(&problem, &mut model).is_err()
    {
        return estimate(table, &options.clone().method(Method::Ksd));
    }
    if problem.method == Method::Ksd {
        centre_kernel(&mut problem, &mut model, options, None);
    }
    let mut solution = match solve(&problem, &mut model) {
        Err(Error::Estimation(_)) if start_at_the_data(&problem, &mut model, options) => {
            solve(&problem, &mut model)
        }
        first => first,
    }
    .map_err(|error| blame_columns(error, &problem))?;
    warnings.append(&mut solution.warnings);
    let Solution { setup, estimator, minimum, declared, .. } = &solution;
    let density = Density::new(&mut model, declared)?;
    check_defined(&problem, &density)?;
    warnings.extend(dominant_row(setup, &mut model, &minimum.theta, estimator.is_quadratic()));
    if problem.method != Method::Mle {
        warnings.extend(check_mass(&problem, &mut model, &density, &warnings)?);
    }

    let quantities = Quantities::new(&mut model, &setup.form, &minimum.theta)?;
    let mut uncertainty = Uncertainty::default();
    if options.standard_errors && !minimum.theta.is_empty() {
        uncertainty = measure_uncertainty(&solution, &mut model, &quantities, &mut warnings)?;
    }
    let (mut parameters, mut derived) = quantities.tabulate(&model, declared, &uncertainty, options.level);
    let (coding, unsigned) = (&problem.names.coding, problem.settings.unsigned_angles);
    let angles =
        parameters.iter_mut().zip(model.parameters()).filter(|(it, declared)| declared.is_angle && !it.fixed);
    let longitudes = derived.iter_mut().filter(|it| coding.lat_lon && it.name == LONGITUDE);
    for angle in angles.map(|(it, _)| it).chain(longitudes) {
        let turns = coding.wrap(angle.estimate, unsigned) - angle.estimate;
        // Zero is no special direction, so there is nothing to test.
        (angle.estimate, angle.ci, angle.p_value) =
            (angle.estimate + turns, angle.ci.map(|ci| ci.map(|end| end + turns)), None);
    }
    let mut settings = problem.settings.clone();
    if let Some((kernel, rank)) = settings.kernel.as_mut().zip(estimator.rank()) {
        kernel.rank = rank;
    }
    Ok(Fit(Record {
        format: FORMAT,
        kind: "fit".into(),
        method: setup.method,
        n: problem.rows.n(),
        rows: problem.rows.len(),
        fingerprint: problem.rows.fingerprint.clone(),
        objective: minimum.value,
        iterations: minimum.iterations,
        level: options.level,
        se_method: uncertainty.method.map(Into::into),
        parameters,
        derived,
        covariance: uncertainty.covariance.filter(|matrix| matrix.iter().flatten().all(|it| it.is_finite())),
        warnings,
        trace: trace(&solution, &model),
        model: problem.text.clone(),
        constants: model.definition.constants,
        names: problem.names.clone(),
        settings,
    }))
}

fn measure_uncertainty(
    solution: &Solution,
    model: &mut Model,
    quantities: &Quantities,
    warnings: &mut Vec<Warning>,
) -> Result<Uncertainty> {
    let Solution { setup, treatment, estimator, minimum, .. } = solution;
    let mut refuse = |reason: &str| {
        warnings
            .push(Warning::new("no-interval", format!("no standard error or interval is valid: {reason}")));
        Ok(Uncertainty::default())
    };
    if Gaps::new(treatment, &setup.problem.rows.pilot()).are_coarse(&minimum.theta) {
        return refuse(
            "the data is rounded, and so many rows are tied beside the density's kink that they decide its place. The \
             estimates may be biased too",
        );
    }
    let count = minimum.theta.len();
    let identity =
        (treatment.descent.is_search() && setup.method != Method::Cd).then(|| Factor::identity(count));
    let (scatter, hessian, method) = match (treatment.no_interval, &identity, &minimum.hessian) {
        (Some(reason), ..) => return refuse(reason),
        (None, Some(identity), _) => match resample(solution, model)? {
            Some(scatter) => (scatter, identity, "bootstrap"),
            None => return refuse("the estimate runs away on many bootstrap samples"),
        },
        (None, None, Some(hessian)) => {
            let equations = estimator.equations(&minimum.theta, Points::OfTheFit)?;
            (Scatter::new(&setup.problem.rows, &*equations, count)?, hessian, "sandwich")
        }
        (None, None, None) if setup.method == Method::Cd => {
            return refuse(&format!(
                "--method cd has none above {MAX_UNKNOWNS_WITH_ERRORS} parameters; use another method"
            ));
        }
        // Minibatch steps that ended far away have their own warning.
        (None, None, None) => return Ok(Uncertainty::default()),
    };
    let is_over_pairs = setup.method == Method::Ksd;
    warnings.extend(if is_over_pairs { scatter.warning_below(FEW_FOR_PAIRS) } else { scatter.warning() });
    if scatter.is_degenerate() {
        return Ok(Uncertainty::default());
    }
    Ok(Uncertainty {
        method: Some(method),
        ..scatter.uncertainty(hessian, &quantities.jacobian, model.free.len())
    })
}

/// The covariance of the unknowns over searches on bootstrap samples.
fn resample(solution: &Solution, model: &mut Model) -> Result<Option<Scatter>> {
    let Solution { setup, treatment, estimator, minimum, .. } = solution;
    let (Problem { rows, settings, .. }, unknowns) = (setup.problem, &setup.form.unknowns);
    let axes = Gauge::new(model, &setup.form, &rows.pilot()).axes(&minimum.theta)?;
    bootstrap(rows, settings.seed, &|sample| {
        let (gaps, error) = (Gaps::new(treatment, sample), sample.total_weight().sqrt().recip());
        // A resample has few distinct rows, and without the diagonal its scale often collapses.
        let value = |theta: &[f64]| estimator.search_value(Some(sample), theta, true);
        let simplex = Simplex { value: &value, unknowns, snap: &|theta| gaps.snap(theta) };
        let best = simplex.descend(&axes, &minimum.theta, (2.0 * error).min(0.5), 0.1 * error)?;
        Ok((best.value.is_finite() && !best.is_far()).then_some(best.theta))
    })
}

/// The objective and the free parameters at each step.
fn trace(solution: &Solution, model: &Model) -> RowValues {
    let (path, parameters) = (&solution.minimum.path, model.parameters());
    let mut names = vec!["objective".to_string()];
    names.extend(model.free.iter().map(|index| parameters[*index].name.clone()));
    let mut columns = vec![Vec::new(); names.len()];
    for (theta, value) in path {
        let values = [*value]
            .into_iter()
            .chain(model.free_values(&model.declared_values(&solution.setup.form, theta)));
        columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
    }
    RowValues { lines: (0..path.len() as u64).collect(), names, columns }
}
