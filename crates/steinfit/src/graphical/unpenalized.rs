//! The fit with no penalty, by Newton's method.

use std::collections::BTreeSet;

use faer::Mat;

use super::loss::{Loss, Products};
use super::parameters::{Parameters, all_pairs, pair_count};
use super::row_terms::Curvature;
use super::wald::Tests;
use crate::base::linalg::{Factor, null_coordinates};
use crate::base::{Error, Result, Setting, Warning, listed};
use crate::data::Matrix;

/// The most parameters with tests: where their Hessian is formed, and for the Gaussian's closed form.
const MAX_TESTED: usize = 8000;
const MAX_TESTED_GAUSSIAN: usize = 200_000;
/// Newton's method needs about ten where there is a minimum.
const MAX_STEPS: usize = 30;

/// The limit on parameters, if this loss has more.
pub(super) fn passed_limit(loss: &Loss) -> Option<usize> {
    let nodes = loss.basis.nodes();
    let limit = if loss.shared_products().is_some() { MAX_TESTED_GAUSSIAN } else { MAX_TESTED };
    (2 * nodes + loss.basis.model.group() * pair_count(nodes) > limit).then_some(limit)
}

/// The estimate, on all pairs, and its tests.
pub(super) fn fit(loss: &Loss, names: &[String], warnings: &mut Vec<Warning>) -> Result<(Parameters, Tests)> {
    let basis = loss.basis;
    let mut estimate =
        Parameters::zero(basis.nodes(), all_pairs(basis.nodes()).collect(), basis.model.group());
    let curvature = match loss.shared_products() {
        Some(products) => Curvature::Gaussian(Matrix(invert(products, &mut estimate, names)?)),
        None => Curvature::Root(Matrix(newton(loss, &mut estimate, names)?.root())),
    };
    let tests = Tests::new(loss, &estimate, curvature, warnings)?;
    Ok((estimate, tests))
}

/// Sets Θ = −S⁻¹, and gives S⁻¹.
fn invert(products: &Products, estimate: &mut Parameters, names: &[String]) -> Result<Mat<f64>> {
    let nodes = names.len();
    let factor = Factor::new(&products.covariances()).ok_or_else(|| not_identifiable(names))?;
    let inverse = factor.inverse();
    estimate.own = (0..nodes).map(|node| [0.0, -inverse[(node, node)]]).collect();
    estimate.couplings = all_pairs(nodes).map(|[j, k]| -inverse[(k, j)]).collect();
    Ok(inverse)
}

/// Moves `estimate` to the minimum, and gives the Hessian there.
fn newton(loss: &Loss, estimate: &mut Parameters, names: &[String]) -> Result<Factor> {
    let (mut slopes, mut target, mut step) = (loss.slopes(estimate)?, estimate.clone(), Vec::new());
    slopes.check_finite()?;
    for iteration in 0..MAX_STEPS {
        loss.rows.monitor().report("solving", 0.0)?;
        let hessian = loss.blocks(estimate)?.dense(&estimate.pairs, estimate.group);
        let factor = match Factor::new(&hessian) {
            Some(factor) => factor,
            None if iteration > 0 => break,
            None => {
                let values = null_coordinates(&hessian).unwrap_or_else(|| (0..estimate.len()).collect());
                return Err(not_identifiable(&columns_of(estimate, values, names)));
            }
        };
        step = factor.solve(&slopes.like(estimate).values().collect::<Vec<_>>());
        target.clone_from(estimate);
        target.values_mut().zip(&step).for_each(|(value, step)| *value -= step);
        if loss.is_quadratic() || step.iter().all(|step| step.abs() < 1e-9) {
            *estimate = target;
            return Ok(factor);
        }
        for halvings in 0..30 {
            let trial = estimate.towards(&target, 0.5f64.powi(halvings));
            let there = loss.slopes(&trial)?;
            if there.value <= slopes.value * (1.0 + 1e-12) {
                (*estimate, slopes) = (trial, there);
                break;
            }
        }
    }
    let longest = step.iter().fold(0.0, |longest: f64, step| longest.max(step.abs()));
    let running = (0..step.len()).filter(|value| step[*value].abs() > 0.1 * longest);
    Err(failure!(
        NotConverged,
        "perfect separation: some pattern of {} never occurs, so without a penalty their couplings are infinite. Use a \
         {} above 0, or leave a column out",
        listed(columns_of(estimate, running, names)),
        Setting::Lambda
    ))
}

/// The columns that these values belong to.
fn columns_of(
    parameters: &Parameters,
    values: impl IntoIterator<Item = usize>,
    names: &[String],
) -> Vec<String> {
    let nodes = |value: usize| match value.checked_sub(2 * names.len()) {
        Some(coupling) => parameters.pairs[coupling / parameters.group],
        None => [value / 2; 2],
    };
    let involved: BTreeSet<usize> = values.into_iter().flat_map(nodes).collect();
    involved.into_iter().map(|node| names[node].clone()).collect()
}

fn not_identifiable(names: &[String]) -> Error {
    failure!(
        NotIdentifiable,
        "not identifiable without a penalty: the rows are too few, or too alike in {}. Leave out {}, or some \
         columns",
        listed(names),
        Setting::Lambda.to("0")
    )
}
