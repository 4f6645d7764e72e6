//! The discrepancy of points from a model that is known only by its scores there.
//!
//! The scores enter as covariates of the density exp(s·x), which has them as its score, and the kernel ignores them.

use std::sync::Arc;

use faer::Mat;
use steinfit_expr::Tape;
use steinfit_io::{Numbers, Values};

use super::TestOptions;
use super::blocks::blocks;
use super::features::{Part, p_value, parts, weigh};
use super::multipliers::{Estimation, Multipliers, independent_sample};
use super::run::{EXACT_SIZE, MULTIPLES};
use crate::base::{Result, Setting, Warning, listed_where};
use crate::data::{Table, at_columns};
use crate::domain::Domain;
use crate::estimator::ksd::{KernelSpace, with_kernel};
use crate::estimator::{Derivatives, MethodOptions, Problem, Rank, Setup};
use crate::model::{ModelChoice, Specification, dense};

/// Points, with a model's score at each.
pub struct Scored {
    /// The columns' names.
    pub names: Vec<String>,
    /// Columns with no missing value.
    pub points: Vec<Numbers>,
    /// As many again.
    pub scores: Vec<Numbers>,
    /// As [`crate::Options::domain`] takes it.
    pub domain: Option<String>,
    /// The length of each chain. They follow one another in the columns.
    pub chains: Vec<usize>,
}

/// A kernel Stein discrepancy.
pub struct Discrepancy {
    /// The U-statistic.
    pub ksd2: f64,
    /// If a test was asked for.
    pub p_value: Option<f64>,
    /// If it was asked for: the derivative of `ksd2` by each score, column after column.
    pub gradient: Option<Vec<f64>>,
    /// What to know before relying on it.
    pub warnings: Vec<Warning>,
}

/// The discrepancy of the points from the model.
pub fn discrepancy(
    scored: Scored,
    options: &TestOptions,
    with_test: bool,
    with_gradient: bool,
) -> Result<Discrepancy> {
    options.check(&Domain::Real)?;
    let Scored { names, points, scores, domain, chains } = scored;
    let (dimension, n) = (points.len(), chains.iter().sum::<usize>());
    let is_whole = points.iter().chain(&scores).all(|it| (**it).as_ref().len() == n) && n > 1;
    if dimension == 0
        || [scores.len(), names.len()] != [dimension; 2]
        || !is_whole
        || options.kernel.kernel_matrix.is_some()
    {
        return Err(invalid!("points and scores need the same columns and rows, and take no kernel matrix"));
    }
    let coordinates: Vec<&[f64]> = points.iter().map(|it| (**it).as_ref()).collect();
    let positive = listed_where(&names, |it| domain.is_none() && coordinates[it].iter().all(|x| *x >= 0.0));
    let (units, warning) = if with_test { blocks(&coordinates, &chains) } else { (Some(Vec::new()), None) };
    let (with_test, mut warnings) = (with_test && units.is_some(), Vec::from_iter(warning));
    let of_scores: Vec<String> = (1..=dimension).map(|j| format!("score {j}")).collect();
    let formula =
        |j: usize| if dimension == 1 { "`score 1`*x".into() } else { format!("`score {j}`*x[{j}]") };
    let formula = (1..=dimension).map(formula).collect::<Vec<String>>().join(" + ");
    let (asked, mut spec) = (&options.kernel, Specification::new(ModelChoice::Formula(formula)));
    // A column that is called x would hide the vector of all.
    let names = if names.iter().any(|it| it == "x") {
        (1..=dimension).map(|j| format!("x{j}")).collect()
    } else {
        names
    };
    (spec.columns, spec.domain) = (Some(names.clone()), domain);
    let mut columns: Vec<(String, Numbers)> =
        names.into_iter().zip(points).chain(of_scores.into_iter().zip(scores)).collect();
    if let Some(units) = units.filter(|it| !it.is_empty()) {
        columns.push(("block of rows".into(), Arc::new(units)));
        spec.cluster = Some("block of rows".into());
    }
    let columns = columns.into_iter().map(|(name, values)| (name, Values::Numbers(values))).collect();
    let table = Table(steinfit_io::Table::from_values(columns)?, None);
    let plain =
        MethodOptions { seed: asked.seed, observer: asked.observer.clone(), ..MethodOptions::default() };
    let (problem, of_rows) = Problem::new(&table, &spec, &plain)?;
    if problem.model.domain.is_discrete() {
        return Err(invalid!(
            "scores need a continuous {}, but it is {}",
            Setting::Domain,
            problem.model.domain
        ));
    }
    let (mut problem, of_kernel) = with_kernel(&problem, asked)?;
    problem.stretch_kernel(asked);
    warnings.extend([of_rows, of_kernel].concat().into_iter().filter(|it| it.code != "name"));
    let (mut setup, kernel) = (Setup::as_stated(&problem)?.0, problem.kernel());
    let mut space = KernelSpace::new(&mut setup)?;
    space.coordinates.truncate(problem.model.domain.embedded_dimension(dimension));
    space.kernels.iter_mut().for_each(|kernel| kernel.covariates = 0);
    let multiples = if with_test && asked.bandwidth.is_empty() { &MULTIPLES[..] } else { &[1.0] };
    let parts = parts(&mut setup.form, &space, &Derivatives::First, multiples, &problem.rows)?;

    let mut result = Discrepancy { ksd2: 0.0, p_value: None, gradient: None, warnings };
    if with_test {
        let sample = independent_sample(&problem.rows, &setup.form, &space)?;
        let (estimation, draws, seed) = (&Estimation::default(), options.draws, asked.seed);
        let multipliers = Multipliers { sample: sample.block(), n: n as f64, estimation, draws, seed };
        result.warnings.extend(multipliers.check_units()?);
        result.p_value = p_value(&weigh((&parts, None), &[], 0, &problem.rows, &multipliers)?);
        if let Some(columns) = positive.filter(|_| result.p_value.is_some_and(|it| it <= 0.05)) {
            result.warnings.push(warning!(
                "boundary",
                "no value of {columns} is negative, but the test takes the model to be on the whole space. If it has an edge, \
                 give its {}",
                Setting::Domain
            ));
        }
    }
    let (all, pairs) = (problem.rows.all()?, (n * (n - 1)) as f64);
    let is_exact = kernel.rank == Rank::Exact || (kernel.rank == Rank::Auto && n <= EXACT_SIZE);
    let mut columns = Vec::new();
    for Part { moments, .. } in parts.iter().filter(|part| part.multiple == 1.0) {
        let (sum, potentials): (f64, Mat<f64>) = match is_exact {
            true => (
                moments.sum_over_pairs(&[], &all.block(), problem.rows.monitor())?,
                if with_gradient { moments.potentials(&all.block()) } else { Mat::new() },
            ),
            false => moments.landmark_potentials(&all.block()),
        };
        result.ksd2 += sum / pairs;
        columns
            .extend(potentials.col_iter().map(|column| column.iter().map(|it| 2.0 * it / pairs).collect()));
    }
    if with_gradient {
        // Since u = mᵀs + div m, the derivative by s is m times that by u. That takes the place of the scores.
        let graph = &mut setup.form.graph;
        let by_drift: Vec<_> = (dimension..2 * dimension).map(|input| graph.input(input)).collect();
        let by_score = dense(space.diffusion.apply(graph, &by_drift), dimension);
        let inputs = [&all.columns[..dimension], &columns].concat();
        result.gradient = Some(at_columns(&Tape::compile(graph, &[], &by_score).bind(&[]), &inputs));
    }
    Ok(result)
}
