//! From a table to a graph.

use super::basis::Basis;
use super::cautions::{self, Tails};
use super::checks::Checks;
use super::density::Density;
use super::loss::{Loss, Products};
use super::parameters::Pair;
use super::penalty::Penalty;
use super::select::{Choice, along_path, at_penalty};
use super::solve::{Problem, Ridge};
use super::wald::Tests;
use super::weights::Weights;
use super::{Graph, GraphModel, GraphOptions, PathStep, Record, Selection, Settings, tables, unpenalized};
use crate::base::{Result, Setting, listed};
use crate::data::{Rows, Table, load};
use crate::model::ModelText;

/// A matrix of all pairs is held a few times over.
pub(super) const MAX_STATISTICS: usize = 10_000;
/// Beyond so many standard deviations from zero, a quadratic about zero loses half its digits.
const FAR: f64 = 1e4;

/// Fits a sparse graphical model to a table.
///
/// The work runs on rayon's current thread pool, and gives the same bits on any number of threads.
///
/// ```
/// use steinfit::{GraphModel, GraphOptions, Table};
///
/// # std::env::set_current_dir("../..")?;
/// let table = Table::open("examples/data/eustock_logret_pct.csv")?;
/// let graph = steinfit::graph(&table, &GraphOptions::new(GraphModel::Gaussian))?;
/// assert!(graph.edges().iter().any(|edge| edge.from == "DAX" && edge.to == "SMI"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn graph(table: &Table, options: &GraphOptions) -> Result<Graph> {
    options.check()?;
    let model = options.model;
    let text = ModelText::find(&options.spec.model)?;
    let (names, mut warnings) = text.choose_columns(table, &options.spec)?;
    check_column_count(&names.columns, model)?;
    let (rows, load_warnings) = load(table, &names, options.seed, &options.observer.watch())?;
    // A path makes hundreds of passes over the rows, which would hide its own progress.
    let rows = rows.without_pass_reports();
    warnings.extend(load_warnings);
    if rows.len() < 3 {
        return Err(invalid!("a graph needs three rows or more, but there are {}", rows.len()));
    }
    let pilot = rows.pilot();

    let basis =
        Basis::new(model, &rows, &names.columns, names.coding.floors(0).first().map(|[_, floor]| *floor))?;
    let weights = match &options.diffusion {
        Some(formula) => Weights::stated(formula, &text, &names, &basis, &rows)?,
        None => Weights::default_for(&basis, options.standardize)?,
    };
    let (products, multiplier) = (Products::new(&basis, &rows)?, multiplier(options, &basis, &rows));
    let checks = Checks { basis: &basis, products: &products, names: &names.columns };
    warnings.extend(checks.run(&rows, options.lambda == Some(0.0), multiplier)?);
    let tails = Tails { basis: &basis, rows: &rows, names: &names.columns };
    warnings.extend(cautions::many_zeros(&basis, &names.columns));
    warnings.extend(tails.dominant_row());
    warnings.extend(cautions::narrow_columns(&basis, &names.columns));
    warnings.extend(cautions::shrunk(multiplier));

    let mut loss = Loss::new(&basis, &weights, &rows);
    if model == GraphModel::Gaussian && options.diffusion.is_none() {
        loss = loss.sharing(products.clone());
    }
    let problem = Problem {
        loss: &loss,
        penalty: &Penalty::new(&basis, options.standardize),
        ridge: Ridge { multiplier, is_centred: options.standardize },
        names: &names.columns,
        monitor: rows.monitor(),
    };
    let solve = if model == GraphModel::Torus { estimate::<4> } else { estimate::<1> };
    let (Choice { mut parameters, steps, warnings: more }, tests) = solve(problem, options)?;
    warnings.extend(more);
    warnings.extend(match tests {
        Some(_) => tails.heavy_tails(),
        None => checks.separation_warning(&parameters, &pilot),
    });
    let objective = loss.slopes(&parameters)?.value;
    basis.to_reported(&mut parameters);
    if options.diffusion.is_some() {
        warnings.extend(weights.boundary_warning(&basis, &parameters, &names.columns));
    }
    let density = Density::new(model, &parameters);
    warnings.extend(density.fault(&names.columns).map(|it| warning!("not-normalizable", "the fit is {it}")));
    warnings.extend(cautions::undefined_weights(model, &parameters, &names.columns));

    let edges = tables::edges(model, &parameters, tests.as_ref(), &names.columns);
    if model == GraphModel::Gamma {
        let found = parameters.pairs.iter().zip(&edges).filter(|(_, edge)| edge.is_found(tests.is_some()));
        let found: Vec<Pair> = found.map(|(pair, _)| *pair).collect();
        warnings.extend(cautions::edges_of_shape(&products, rows.n(), &found, &names.columns));
    }

    let is_quadratic = matches!(model, GraphModel::Gaussian | GraphModel::TruncatedGaussian);
    let is_far = is_quadratic && basis.columns.iter().any(|it| it.mean.abs() > FAR * it.sd);
    let mut angles = pilot.columns[..names.columns.len()].iter().copied().flatten();
    let settings = Settings {
        seed: options.seed,
        select: options.lambda.is_none().then(|| options.select.unwrap_or(Selection::Ebic)),
        multiplier,
        standardize: options.standardize,
        diffusion: options.diffusion.clone(),
        unsigned_angles: model == GraphModel::Torus && angles.all(|angle| *angle >= 0.0),
        origin: is_far.then(|| basis.columns.iter().map(|it| it.mean).collect()),
    };
    Ok(Graph(Record {
        format: 1,
        kind: "graph".into(),
        model,
        method: if loss.is_quadratic() { "sm" } else { "pseudo" }.into(),
        n: rows.n(),
        rows: rows.len(),
        objective,
        lambda: steps.iter().find(|step| step.chosen).expect("a step was chosen").lambda,
        level: options.level,
        se_method: tests.is_some().then(|| "sandwich".into()),
        parameters: tables::estimates(model, &parameters, tests.as_ref(), options.level),
        edges,
        path: steps,
        warnings,
        names,
        settings,
    }))
}

fn check_column_count(columns: &[String], model: GraphModel) -> Result<()> {
    let most = MAX_STATISTICS / model.width();
    match columns.len() {
        0 | 1 => Err(invalid!(
            "a graph needs two columns or more, but was given {}; list them with {}, or use {} for one column",
            listed(columns),
            Setting::Columns,
            Setting::Job.to("fit")
        )),
        count if count > most => Err(invalid!(
            "{count} columns pass the limit of {most} for this model; choose with {}",
            Setting::Columns
        )),
        _ => Ok(()),
    }
}

/// Yu, Drton and Shojaie's (2019) bound while the rows are no more than a block's regressors. It fades to 1 at
/// twice as many.
fn multiplier(options: &GraphOptions, basis: &Basis, rows: &Rows) -> f64 {
    if options.model == GraphModel::Ising || options.lambda == Some(0.0) {
        return options.multiplier.unwrap_or(1.0);
    }
    let ratio = 6.0 * (basis.nodes() as f64).ln() / rows.n();
    let excess = 1.0 - (1.0 + 4.0 * std::f64::consts::E * ratio.max(ratio.sqrt())).recip();
    options.multiplier.unwrap_or(1.0 + excess * (2.0 - rows.n() / basis.block_size() as f64).clamp(0.0, 1.0))
}

fn estimate<const G: usize>(problem: Problem, options: &GraphOptions) -> Result<(Choice, Option<Tests>)> {
    let Some(lambda) = options.lambda else { return Ok((along_path::<G>(problem, options)?, None)) };
    let untested = match unpenalized::passed_limit(problem.loss) {
        _ if lambda > 0.0 => return Ok((at_penalty::<G>(problem, lambda)?, None)),
        _ if problem.ridge.multiplier > 1.0 => {
            message!("a {} above 1 biases the estimates", Setting::Multiplier)
        }
        Some(limit) => message!("the parameters pass the limit of {limit}"),
        None => {
            let mut warnings = Vec::new();
            let (parameters, tests) = unpenalized::fit(problem.loss, problem.names, &mut warnings)?;
            let steps =
                vec![PathStep { lambda: 0.0, edges: parameters.pairs.len(), criterion: None, chosen: true }];
            return Ok((Choice { parameters, steps, warnings }, Some(tests)));
        }
    };
    let mut choice = at_penalty::<G>(problem, 0.0)?;
    choice.warnings.push(warning!("no-interval", "the edges have no tests: {}", untested));
    Ok((choice, None))
}
