//! From a table to a graph.

use std::ops::Range;

use super::basis::Basis;
use super::cautions::{self, Tails};
use super::checks::Checks;
use super::columns::{Chosen, choose};
use super::density::Density;
use super::estimate::{estimate, refitted};
use super::loss::{Loss, Products};
use super::nodes::Nodes;
use super::parameters::{Pair, Parameters};
use super::penalty::Penalty;
use super::resample::Resampler;
use super::select::{Choice, dense_step};
use super::solve::{Problem, Ridge};
use super::stack::{Stack, shares_seen};
use super::weights::Weights;
use super::{Edge, Graph, GraphModel, GraphOptions, Record, Selection, Settings, tables};
use crate::base::{Random, Result, Setting, Stream, Warning, attempt};
use crate::data::{ColumnNames, Rows, Table};
use crate::model::ModelText;

/// A matrix of all pairs is held a few times over.
pub(super) const MAX_STATISTICS: usize = 10_000;
/// Beyond so many standard deviations from zero, a quadratic about zero loses half its digits.
const FAR: f64 = 1e4;
/// With a multiplier and so many rows, the default is cross-validation. Below that there are too few to hold out. Above it the
/// extended BIC has ten for each coupling of the refit that tells it the noise.
const HELD_OUT: Range<usize> = 20..100;
/// The share of their first values' influence that missing cells may keep.
const LEFT: f64 = 3e-3;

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
    let Chosen { mut names, categorical, mut rows, mut warnings } = choose(table, &text, options)?;
    let (n, row_count, monitor) = (rows.n(), rows.len(), rows.monitor().clone());
    let groups = take_groups(&mut names)?;
    let (nodes, mut random) =
        (Nodes::new(&names, &categorical), Stream::Imputation.generator(options.seed, 0));
    let (node_names, mut stack, mut shares) = (nodes.names(&names), None, Vec::new());
    if model.has_levels() || names.incomplete.is_some() || options.stability.is_some() || !groups.is_empty() {
        let all = rows.all()?;
        shares = shares_seen(&all.block());
        warnings.extend(cautions::unseen_pairs(&shares, n, &names.columns));
        rows = stack
            .insert(Stack::new(&all.block(), &nodes, &shares, &names.columns, &mut random)?)
            .rows(false, &monitor)?;
    }

    let floor = names.coding.floors(0).first().map(|[_, floor]| *floor).filter(|_| model.is_positive());
    let basis = Basis::new(model, nodes, &rows, &node_names, floor)?;
    let weights = match &options.diffusion {
        Some(formula) => Weights::stated(
            formula,
            &text,
            &ColumnNames { incomplete: None, ..names.clone() },
            &basis,
            &rows,
        )?,
        None => Weights::default_for(&basis, options.standardize)?,
    };
    let (penalty, multiplier) =
        (Penalty::new(&basis, options.standardize, shares), multiplier(options, &basis, &rows));
    let ridge = Ridge { multiplier, is_centred: options.standardize };
    let has_few_rows = options.multiplier.is_none() && multiplier > 1.0;
    let can_hold_out = HELD_OUT.contains(&row_count) && names.cluster.is_none() && rows.check_here().is_ok();
    let select =
        options.select.unwrap_or(if has_few_rows && can_hold_out { Selection::Cv } else { Selection::Ebic });
    if let Some(stack) = stack.as_mut().filter(|it| it.has_gaps()) {
        let loss = loss_on(&rows, (&basis, &weights, options), &Products::new(&basis, &rows)?);
        complete(
            stack,
            Problem { loss: &loss, penalty: &penalty, ridge, names: &node_names, monitor: &monitor },
            options,
            &mut random,
        )?;
        // A row's copies must share a fold.
        rows = stack.rows(select == Selection::Cv, &monitor)?;
    }

    let (products, pilot) = (Products::new(&basis, &rows)?, rows.pilot());
    let checks = Checks { basis: &basis, products: &products, names: &node_names };
    let tails = Tails { basis: &basis, rows: &rows, names: &node_names };
    warnings.extend(checks.run(&rows, options.lambda == Some(0.0), multiplier)?);
    warnings.extend(cautions::many_zeros(&basis, &node_names));
    warnings.extend(tails.dominant_row());
    warnings.extend(cautions::narrow_columns(&basis, &node_names));

    let loss = loss_on(&rows, (&basis, &weights, options), &products);
    let problem = Problem { loss: &loss, penalty: &penalty, ridge, names: &node_names, monitor: &monitor };
    let resampler =
        stack.as_ref().map(|stack| Resampler { problem, stack, columns: &names.columns, seed: options.seed });
    let solve = if model == GraphModel::Torus { estimate::<4> } else { estimate::<1> };
    let (Choice { parameters: chosen, mut steps, warnings: more }, tests) =
        solve(problem, options, select, resampler.as_ref())?;
    warnings.extend(more);
    warnings.extend(match tests {
        Some(_) => tails.heavy_tails(),
        None => checks.separation_warning(&chosen, &pilot),
    });
    let wants_refit =
        options.stability.is_some() || (options.lambda.is_none() && (has_few_rows || model.has_levels()));
    let refit = if wants_refit && tests.is_none() { refitted(problem, &chosen)? } else { None };
    warnings.extend(cautions::shrunk(multiplier).filter(|_| refit.is_none()));
    let fitted = refit.as_ref().unwrap_or(&chosen);
    let (objective, parameters) = (loss.slopes(fitted)?.value, basis.reported(fitted));
    warnings.extend(doubts(problem, &weights, &parameters, options));

    let mut edges = tables::edges(&basis, fitted, tests.as_ref(), &names.columns);
    if model == GraphModel::Gamma {
        let found = parameters.pairs.iter().zip(&edges).filter(|(_, edge)| edge.is_found(tests.is_some()));
        let found: Vec<Pair> = found.map(|(pair, _)| *pair).collect();
        warnings.extend(cautions::edges_of_shape(&products, n, &found, &node_names));
    }
    let step = steps.iter_mut().find(|step| step.chosen).expect("a step was chosen");
    step.edges = edges.len();
    let (lambda, mut stability, mut differences) = (step.lambda, Vec::new(), Vec::new());
    if let Some((resampler, count)) = resampler.as_ref().zip(options.stability) {
        stability = resampler.stability((&chosen, lambda), (count, options.level), &mut warnings)?;
        join(&mut edges, &mut stability);
    }
    if let Some(resampler) = resampler.as_ref().filter(|_| !groups.is_empty()) {
        differences = resampler.differences(&chosen, groups.len(), &mut warnings)?;
    }

    let mut angles = pilot.columns[..names.columns.len()].iter().copied().flatten();
    let settings = Settings {
        seed: options.seed,
        select: options.lambda.is_none().then_some(select),
        multiplier,
        standardize: options.standardize,
        diffusion: options.diffusion.clone(),
        unsigned_angles: model == GraphModel::Torus && angles.all(|angle| *angle >= 0.0),
        origin: origin(&basis),
        refitted: refit.is_some(),
        categorical,
        resamples: options.stability,
    };
    let is_sandwich = !model.has_levels() && names.incomplete.is_none();
    Ok(Graph(Record {
        format: if model.has_levels() || names.needs_format_2() { 2 } else { 1 },
        kind: "graph".into(),
        model,
        method: if loss.is_quadratic() { "sm" } else { "pseudo" }.into(),
        n,
        rows: row_count,
        objective,
        lambda,
        level: options.level,
        se_method: tests.is_some().then(|| if is_sandwich { "sandwich" } else { "bootstrap" }.into()),
        parameters: tables::estimates(&basis, &parameters, tests.as_ref(), options.level),
        edges,
        stability,
        groups,
        differences,
        path: steps,
        warnings,
        names,
        settings,
    }))
}

/// A column of groups was read as a covariate, but is no part of the model.
fn take_groups(names: &mut ColumnNames) -> Result<Vec<String>> {
    let groups: Vec<String> =
        names.covariates.iter().flat_map(|it| names.levels(it)).map(|it| it.to_string()).collect();
    for group in std::mem::take(&mut names.covariates) {
        names.sources.remove(&group);
        Setting::Group.require(groups.len() > 1, "name a column with two values or more")?;
    }
    Ok(groups)
}

/// What to warn of in the reported parameters.
fn doubts(
    problem: Problem,
    weights: &Weights,
    parameters: &Parameters,
    options: &GraphOptions,
) -> Vec<Warning> {
    let (basis, names, mut warnings) = (problem.loss.basis, problem.names, Vec::new());
    if options.diffusion.is_some() {
        warnings.extend(weights.boundary_warning(basis, parameters, names));
    }
    let fault = Density::new(options.model, &basis.nodes, parameters).fault(names);
    warnings.extend(fault.map(|it| warning!("not-normalizable", "the fit is {it}")));
    warnings.extend(cautions::undefined_weights(options.model, parameters, names));
    warnings
}

/// Where `predict` puts log q = 0, if not at zero.
fn origin(basis: &Basis) -> Option<Vec<f64>> {
    let is_quadratic = matches!(basis.model, GraphModel::Gaussian | GraphModel::TruncatedGaussian);
    let is_far = is_quadratic && basis.columns.iter().any(|it| it.mean.abs() > FAR * it.sd);
    is_far.then(|| basis.columns.iter().map(|it| it.mean).collect())
}

fn loss_on<'a>(
    rows: &'a Rows,
    (basis, weights, options): (&'a Basis, &'a Weights, &GraphOptions),
    products: &Products,
) -> Loss<'a> {
    let loss = Loss::new(basis, weights, rows);
    if basis.model == GraphModel::Gaussian && options.diffusion.is_none() {
        loss.sharing(products.clone())
    } else {
        loss
    }
}

/// Draws the missing cells from a graph that is denser than the one to be chosen. Draws from that one would only confirm it.
fn complete(stack: &mut Stack, problem: Problem, options: &GraphOptions, random: &mut Random) -> Result<()> {
    let dense = if options.model == GraphModel::Torus { dense_step::<4> } else { dense_step::<1> };
    let Some((lambda, mut last)) = dense(problem)? else { return Ok(()) };
    let (largest, mut lambda) = (1e3 * lambda, options.lambda.map_or(lambda, |it| it.min(lambda)));
    stack.complete(problem, (LEFT, random), |problem| {
        // A sparser graph is more surely a density.
        while lambda < largest {
            let refit = attempt(problem.relaxed(lambda, &mut last))?.ok().flatten();
            if let Some(found) =
                refit.into_iter().chain([last.clone()]).find(|it| problem.density(it).is_some())
            {
                return Ok(Some(found));
            }
            lambda = (2.0 * lambda).max(1e-3 * largest);
        }
        Ok(None)
    })
}

/// Gives the edges their resamples' figures, and those pairs their weights.
fn join(edges: &mut [Edge], pairs: &mut [Edge]) {
    let mut edges = edges.iter_mut().peekable();
    for pair in pairs {
        if let Some(edge) = edges.next_if(|it| (&it.from, &it.to) == (&pair.from, &pair.to)) {
            (edge.stability, edge.ci) = (pair.stability, pair.ci);
            pair.clone_from(edge);
        }
    }
}

/// Yu, Drton and Shojaie's (2019) bound while the rows are no more than a block's regressors. It fades to 1 at
/// twice as many.
fn multiplier(options: &GraphOptions, basis: &Basis, rows: &Rows) -> f64 {
    if !options.model.is_quadratic() || options.lambda == Some(0.0) {
        return options.multiplier.unwrap_or(1.0);
    }
    let ratio = 6.0 * (basis.nodes() as f64).ln() / rows.n();
    let excess = 1.0 - (1.0 + 4.0 * std::f64::consts::E * ratio.max(ratio.sqrt())).recip();
    options.multiplier.unwrap_or(1.0 + excess * (2.0 - rows.n() / basis.block_size() as f64).clamp(0.0, 1.0))
}
