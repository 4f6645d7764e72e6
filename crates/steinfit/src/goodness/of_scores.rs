//! The discrepancy of points from a model that is known only by its scores there.
//!
//! The scores enter as covariates of the density exp(s·x), which has them as its score, and the kernel ignores them.

use std::sync::Arc;

use faer::Mat;
use steinfit_io::{Numbers, Values};

use super::TestOptions;
use super::features::{Part, p_value, parts, weigh};
use super::multipliers::{Estimation, Multipliers, independent_sample};
use super::run::{EXACT_SIZE, MULTIPLES};
use crate::base::{Result, Warning};
use crate::data::Table;
use crate::domain::Domain;
use crate::estimator::ksd::{KernelSpace, with_kernel};
use crate::estimator::{Derivatives, MethodOptions, Problem, Rank, Setup};
use crate::mcmc::correlation_time;
use crate::model::{ModelChoice, Specification};

/// Draws that are more correlated than this are tested in blocks, each so many correlation times long.
const CORRELATED: f64 = 1.2;
const BLOCK_TIMES: f64 = 10.0;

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

/// `points` and `scores` are equally many columns, with no missing value.
pub fn discrepancy(
    points: Vec<Numbers>,
    scores: Vec<Numbers>,
    options: &TestOptions,
    with_test: bool,
    with_gradient: bool,
) -> Result<Discrepancy> {
    options.check(&Domain::Real)?;
    if points.is_empty() || points.len() != scores.len() || options.kernel.kernel_matrix.is_some() {
        return Err(invalid!("points and scores need the same columns, and take no kernel matrix"));
    }
    let (dimension, n, mut warnings) = (points.len(), (*points[0]).as_ref().len(), Vec::new());
    let time =
        points.iter().filter(|_| with_test).map(|it| correlation_time((**it).as_ref())).fold(1.0, f64::max);
    let names = |prefix: &'static str| (1..=dimension).map(move |j| format!("{prefix}{j}"));
    let mut columns: Vec<(String, Numbers)> = names("x").zip(points).chain(names("s").zip(scores)).collect();
    let formula = names("x").zip(names("s")).map(|(x, s)| format!("{s}*{x}")).collect::<Vec<_>>().join(" + ");
    let (asked, mut spec) = (&options.kernel, Specification::new(ModelChoice::Formula(formula)));
    spec.columns = Some(names("x").collect());
    // The second term is about three standard errors of the time of independent points.
    if time > CORRELATED + 15.0 / (n as f64).sqrt() {
        let length = (BLOCK_TIMES * time) as usize;
        columns
            .push(("block".into(), Arc::new((0..n).map(|row| (row / length) as f64).collect::<Vec<f64>>())));
        spec.cluster = Some("block".into());
        let finding = format!("the points are correlated over about {time:.0} rows");
        warnings.push(warning!("correlated", "{finding}, so the test takes them in blocks of {length}"));
    }
    let columns = columns.into_iter().map(|(name, values)| (name, Values::Numbers(values))).collect();
    let table = Table(steinfit_io::Table::from_values(columns)?, None);
    let plain =
        MethodOptions { seed: asked.seed, observer: asked.observer.clone(), ..MethodOptions::default() };
    let (problem, of_rows) = Problem::new(&table, &spec, &plain)?;
    let (problem, of_kernel) = with_kernel(&problem, asked)?;
    warnings.extend([of_rows, of_kernel].concat());
    let (mut setup, kernel) = (Setup::as_stated(&problem)?.0, problem.kernel());
    let mut space = KernelSpace::new(&mut setup)?;
    space.coordinates.truncate(dimension);
    space.kernels.iter_mut().for_each(|kernel| kernel.covariates = 0);
    let multiples = if with_test && asked.bandwidth.is_empty() { &MULTIPLES[..] } else { &[1.0] };
    let parts = parts(&mut setup.form, &space, &Derivatives::First, multiples, &problem.rows)?;

    let mut result =
        Discrepancy { ksd2: 0.0, p_value: None, gradient: with_gradient.then(Vec::new), warnings };
    if with_test {
        let sample = independent_sample(&problem.rows, &setup.form, &space)?;
        let (estimation, draws, seed) = (&Estimation::default(), options.draws, asked.seed);
        let multipliers = Multipliers { sample: sample.block(), n: n as f64, estimation, draws, seed };
        result.warnings.extend(multipliers.check_units()?);
        result.p_value = p_value(&weigh(&parts, &[], 0, &problem.rows, &multipliers)?);
    }
    let (all, pairs) = (problem.rows.all()?, (n * (n - 1)) as f64);
    let is_exact = kernel.rank == Rank::Exact || (kernel.rank == Rank::Auto && n <= EXACT_SIZE);
    // ∂uⱼ/∂sⱼ is the diffusion's own constant.
    let factors = setup.form.graph.evaluate(&space.diffusion.entries(), &[], &[]);
    for Part { moments, first_column, .. } in parts.iter().filter(|part| part.multiple == 1.0) {
        let (sum, potentials): (f64, Mat<f64>) = match is_exact {
            true => (
                moments.sum_over_pairs(&[], &all.block(), problem.rows.monitor())?,
                if with_gradient { moments.potentials(&all.block()) } else { Mat::new() },
            ),
            false => moments.landmark_potentials(&all.block()),
        };
        result.ksd2 += sum / pairs;
        if let Some(gradient) = &mut result.gradient {
            for (column, factor) in potentials.col_iter().zip(&factors[*first_column..]) {
                gradient.extend(column.iter().map(|it| 2.0 * factor * it / pairs));
            }
        }
    }
    Ok(result)
}
