//! From a table to a fit.

use steinfit_expr::Tape;

use super::estimates::Quantities;
use super::problem::Problem;
use super::saved::FORMAT;
use super::{Fit, Record};
use crate::error::{Error, Result, listed};
use crate::estimator::Estimator;
use crate::inference::{Scatter, Uncertainty, check_normalizable};
use crate::model::{Density, Form, Model};
use crate::options::{Method, Options};
use crate::solve::{Minimum, minimize};
use crate::table::Table;

/// Fits a model to a table.
///
/// The work runs on rayon's current thread pool, and gives the same bits on any number of threads.
pub fn fit(table: &Table, options: &Options) -> Result<Fit> {
    let (problem, mut model, mut warnings) = Problem::new(table, options)?;
    let Solution { form, estimator, minimum, declared } =
        solve(&problem, problem.method, &mut model).map_err(|error| blame_columns(error, &problem))?;
    let density = Density::new(&mut model, &declared)?;
    check_defined(&problem, &density)?;
    if problem.method != Method::Mle {
        warnings.extend(check_normalizable(
            &density,
            &problem.rows.pilot(),
            &problem.spreads,
            &problem.names.columns,
        ));
    }

    let quantities = Quantities::new(&mut model, &form, &minimum.theta)?;
    let (mut uncertainty, mut se_method) = (Uncertainty::default(), None);
    if options.standard_errors && !form.unknowns.is_empty() {
        let scatter =
            Scatter::new(&problem.rows, &*estimator.equations(&minimum.theta)?, form.unknowns.len())?;
        warnings.extend(scatter.warning());
        if !scatter.is_degenerate() {
            uncertainty = scatter.uncertainty(&minimum.hessian, &quantities.jacobian, model.free.len());
            se_method = Some("sandwich".into());
        }
    }
    let (parameters, derived) = quantities.tabulate(&model, &declared, &uncertainty, options.level);
    Ok(Fit(Record {
        format: FORMAT,
        kind: "fit".into(),
        method: problem.method,
        n: problem.rows.n(),
        rows: problem.rows.len(),
        objective: minimum.value,
        iterations: minimum.iterations,
        level: options.level,
        se_method,
        parameters,
        derived,
        covariance: uncertainty.covariance.filter(|matrix| matrix.iter().flatten().all(|it| it.is_finite())),
        warnings,
        model: problem.text.clone(),
        constants: model.definition.constants,
        names: problem.names.clone(),
        settings: problem.settings.clone(),
    }))
}

struct Solution<'a> {
    form: Form,
    estimator: Box<dyn Estimator + 'a>,
    minimum: Minimum,
    /// The value of every declared parameter.
    declared: Vec<f64>,
}

fn solve<'a>(problem: &'a Problem, method: Method, model: &mut Model) -> Result<Solution<'a>> {
    let natural = if method == Method::Mle { None } else { model.natural_form() };
    let form = natural.unwrap_or_else(|| model.declared_form());
    let estimator = problem.estimator(method, model, &form)?;
    if form.is_natural && !estimator.is_quadratic() {
        return Err(Error::Input("the model's `natural` block must be linear in its own parameters".into()));
    }
    let mut start: Vec<f64> = form.unknowns.iter().map(|unknown| unknown.start).collect();
    if method == Method::Mle {
        start = likelihood_start(problem, model, &*estimator, start)?;
    }
    let minimum = minimize(&*estimator, &form.unknowns, &start)?;
    let declared = model.graph().evaluate(&form.declared, &[], &minimum.theta);
    check_bounds(model, &declared)?;
    if form.is_natural {
        check_natural(problem, model, &form, &minimum.theta, &declared)?;
    }
    Ok(Solution { form, estimator, minimum, declared })
}

/// The score-matching fit or the stated start, whichever is more likely.
fn likelihood_start(
    problem: &Problem,
    model: &mut Model,
    likelihood: &dyn Estimator,
    stated: Vec<f64>,
) -> Result<Vec<f64>> {
    let matched =
        solve(problem, Method::Sm, model).ok().map(|it| model.free.iter().map(|k| it.declared[*k]).collect());
    let mut best: Option<(f64, Vec<f64>)> = None;
    for candidate in matched.into_iter().chain([stated]) {
        let value = likelihood.expand(&candidate)?.value;
        if value.is_finite() && best.as_ref().is_none_or(|(lowest, _)| value < *lowest) {
            best = Some((value, candidate));
        }
    }
    best.map(|(_, start)| start).ok_or_else(|| {
        Error::Estimation(
            "the likelihood does not exist at the starting values or at the score-matching fit: the density's \
             integral is infinite there, or it is zero on some row. Give other values with --init"
                .into(),
        )
    })
}

/// A closed form knows nothing of bounds.
fn check_bounds(model: &Model, declared: &[f64]) -> Result<()> {
    match model
        .parameters()
        .iter()
        .zip(declared)
        .find(|(it, value)| !(it.lower < **value && **value < it.upper))
    {
        None => Ok(()),
        Some((it, value)) => Err(Error::Estimation(format!(
            "there is no valid estimate: the best `{}` is {value:.4e}, which is not between {} and {}. The model \
             may not suit these data",
            it.name, it.lower, it.upper
        ))),
    }
}

/// A slip in a `natural` block would give wrong estimates in silence, so its score is compared with the model's.
fn check_natural(
    problem: &Problem,
    model: &mut Model,
    form: &Form,
    theta: &[f64],
    declared: &[f64],
) -> Result<()> {
    let rows = problem.rows.pilot().head(32);
    let [natural, stated] =
        [(form.log_density, theta), (model.definition.log_density, declared)].map(|(log_density, params)| {
            let score = model.score(log_density);
            Tape::compile(model.graph(), &[], &score).bind(params).columns(&rows.columns, rows.len())
        });
    for ((natural, stated), spread) in
        natural.chunks(rows.len()).zip(stated.chunks(rows.len())).zip(&problem.spreads)
    {
        let size = stated.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
        let tolerance = size * (1e-4 + 1e-13 * spread.centre.abs() / spread.scale);
        if natural.iter().zip(stated).any(|(a, b)| (a - b).abs() > tolerance) {
            return Err(Error::Input(
                "the model's `natural` block does not give the same density as its `log_density`".into(),
            ));
        }
    }
    Ok(())
}

/// A score can be finite where the density is not: the derivative of log(x) exists for negative x.
fn check_defined(problem: &Problem, density: &Density) -> Result<()> {
    let pilot = problem.rows.pilot();
    let undefined = pilot.pieces(1024).find_map(|piece| {
        let log_density = &density.columns(&piece.columns)[..piece.len()];
        log_density.iter().position(|value| value.is_nan()).map(|row| piece.point(row))
    });
    let Some(point) = undefined else { return Ok(()) };
    let row = listed(problem.names.inputs().zip(point).map(|(name, value)| format!("{name} = {value}")));
    Err(Error::Estimation(format!(
        "there is no valid estimate: the fitted log density is not defined at the row with {row}"
    )))
}

/// Adds the likeliest cause to a failure, if some column is constant or repeats another.
fn blame_columns(error: Error, problem: &Problem) -> Error {
    let Error::Estimation(message) = &error else { return error };
    let pilot = problem.rows.pilot();
    let columns: Vec<(&String, &[f64])> = problem.names.inputs().zip(pilot.columns.iter().copied()).collect();
    let cause = columns.iter().enumerate().find_map(|(index, (name, values))| {
        let twin = columns[..index].iter().find(|(_, other)| other == values);
        let constant =
            values.iter().all(|value| *value == values[0]).then(|| format!("column `{name}` is constant"));
        constant.or_else(|| twin.map(|(other, _)| format!("columns `{other}` and `{name}` are identical")))
    });
    let finding = message.split(". ").next().unwrap_or(message);
    cause.map_or(error.clone(), |cause| {
        Error::Estimation(format!(
            "{finding}. The likely cause is that {cause}; choose others with --columns"
        ))
    })
}
