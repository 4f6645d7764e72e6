//! Checks that an estimate is one, and explains a failure.

use steinfit_expr::Tape;

use super::problem::Problem;
use super::setup::Setup;
use crate::base::error::{Error, Result, Warning, listed};
use crate::model::{Density, Form, Model};
use crate::normalize::MAX_DIMENSION;
use crate::options::Method;

/// A closed form knows nothing of bounds.
pub(super) fn check_bounds(model: &Model, declared: &[f64]) -> Result<()> {
    match model
        .parameters()
        .iter()
        .zip(declared)
        .find(|(it, value)| !(it.lower < **value && **value < it.upper))
    {
        None => Ok(()),
        Some((it, value)) if value.is_nan() => Err(failure!(
            Unavailable,
            "there is no valid estimate: no value of `{}` gives the shape that fits best. The model may not suit these data",
            it.name
        )),
        Some((it, value)) => Err(failure!(
            Unavailable,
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
    let [natural, stated] =
        [(form.log_density, theta), (model.definition.log_density, declared)].map(|(log_density, params)| {
            let score = form.tangent_score(log_density);
            Tape::compile(&form.graph, &[], &score).bind(params).columns(&rows.columns, rows.len())
        });
    for ((natural, stated), spread) in
        natural.chunks(rows.len()).zip(stated.chunks(rows.len())).zip(&problem.spreads)
    {
        let size = stated.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
        let tolerance = size * (1e-4 + 1e-13 * spread.centre.abs() / spread.scale);
        if natural.iter().zip(stated).any(|(a, b)| (a - b).abs() > tolerance) {
            return Err(invalid!(
                "the model's `natural` block does not give the same density as its `log_density`"
            ));
        }
    }
    Ok(())
}

/// A score can be finite where the density is not: the derivative of log(x) exists for negative x.
pub(super) fn check_defined(problem: &Problem, density: &Density) -> Result<()> {
    let pilot = problem.rows.pilot();
    let undefined = pilot.pieces(1024).find_map(|piece| {
        let log_density = &density.columns(&piece.columns)[..piece.len()];
        log_density.iter().position(|value| value.is_nan()).map(|row| piece.point(row))
    });
    let Some(point) = undefined else { return Ok(()) };
    let row = listed(
        problem
            .names
            .coordinates_and_covariates()
            .iter()
            .zip(point)
            .map(|(name, value)| format!("{name} = {value}")),
    );
    Err(failure!(
        Unavailable,
        "there is no valid estimate: the fitted log density is not defined at the row with {row}"
    ))
}

/// Adds the likeliest cause to a failure, if some column is constant or repeats another.
pub(super) fn blame_columns(error: Error, problem: &Problem) -> Error {
    let Error::Estimation(failure) = &error else { return error };
    let message = &error.to_string();
    let pilot = problem.rows.pilot();
    let names = problem.names.coordinates_and_covariates();
    let columns: Vec<(&String, &[f64])> = names.iter().zip(pilot.columns.iter().copied()).collect();
    let cause = columns.iter().enumerate().find_map(|(index, (name, values))| {
        let twin = columns[..index].iter().find(|(_, other)| other == values);
        let constant =
            values.iter().all(|value| *value == values[0]).then(|| format!("column `{name}` is constant"));
        constant.or_else(|| twin.map(|(other, _)| format!("columns `{other}` and `{name}` are identical")))
    });
    let cause = cause
        .map(|it| it + "; choose others with --columns")
        .or_else(|| separation(problem, message.contains("converge")));
    let finding = message.split(". ").next().unwrap_or(message);
    let can_integrate = problem.names.coding.domain.freedom(pilot.layout.dimension) <= MAX_DIMENSION;
    Error::Estimation(crate::Failure {
        advice: Vec::new(),
        cause: failure.cause,
        finding: match cause {
            Some(cause) => format!("{finding}. The likely cause is that {cause}"),
            None if can_integrate && problem.method != Method::Mle => {
                message.replace("another --method", "--method mle")
            }
            None => message.clone(),
        }
        .into(),
    })
}

/// On a discrete domain, a failure is most often a state that the other columns predict without fail.
fn separation(problem: &Problem, runs_away: bool) -> Option<String> {
    let (names, pilot) = (&problem.names, problem.rows.pilot());
    let levels = &names.coding.levels;
    let absent = |(i, j): (usize, usize)| {
        let mut seen = [false; 4];
        for (a, b) in pilot.columns[i].iter().zip(pilot.columns[j]) {
            seen[2 * usize::from(*a > 0.0) + usize::from(*b > 0.0)] = true;
        }
        let cell = seen.iter().position(|it| !it)?;
        Some(format!(
            "no row has `{}` = {} with `{}` = {}",
            names.columns[i],
            levels[i][cell / 2],
            names.columns[j],
            levels[j][cell % 2]
        ))
    };
    let pair = (0..levels.len()).flat_map(|j| (0..j).map(move |i| (i, j))).find_map(absent);
    let pattern = pair.or(runs_away.then(|| "some columns predict another without fail".into()))?;
    (!levels.is_empty()).then(|| format!("{pattern}, which is perfect separation. Leave a column out with --columns, hold its parameters with --fix, or use the penalised `steinfit graph --model ising`"))
}

/// Score matching gains without limit from a sharp peak on one row, and its standard errors then collapse too.
pub(super) fn dominant_row(
    setup: &Setup,
    model: &mut Model,
    theta: &[f64],
    is_quadratic: bool,
) -> Option<Warning> {
    const FEWEST_ROWS: usize = 20;
    let pilot = setup.problem.rows.pilot();
    if setup.method != Method::Sm || is_quadratic || pilot.len() < FEWEST_ROWS {
        return None;
    }
    let (score, params) =
        (form.score(setup.form.log_density), [theta, &setup.held_at(model, theta)].concat());
    let graph = &mut form.graph;
    let drift = setup.diffusion.project(graph, &score);
    let divergence = setup.diffusion.divergence(graph, &drift);
    let terms = Tape::compile(graph, &[], &[divergence]).bind(&params).columns(&pilot.columns, pilot.len());
    let row = (0..pilot.len()).min_by(|a, b| terms[*a].total_cmp(&terms[*b]))?;
    let total: f64 =
        terms.iter().enumerate().map(|(row, term)| term.abs() * pilot.weight(row).min(1.0)).sum();
    let message = format!(
        "the row at {:?} carries most of the objective, so neither the estimate nor its standard errors can be \
         trusted. If the density has a sharp peak there, use --method ksd; if the row is an outlier, --robust",
        pilot.point(row)
    );
    (-terms[row] * pilot.weight(row).min(1.0) > 0.4 * total).then(|| Warning::new("dominant-row", message))
}
