//! The fit with no penalty, by Newton's method, and its Wald tests from the sandwich covariance.

use std::collections::BTreeSet;

use faer::Mat;

use super::loss::{Loss, Point, Products};
use super::parameters::{Parameters, all_pairs, pair_count};
use super::row_terms::{Curvature, RowTerms};
use super::scatter::Scatter;
use crate::error::{Error, Result, Warning, listed};
use crate::linalg::{Factor, dot, null_coordinates};
use crate::remote::Matrix;

/// The most parameters with tests: where their Hessian is formed, and for the Gaussian's closed form.
const MAX_TESTED: usize = 8000;
const MAX_TESTED_GAUSSIAN: usize = 200_000;
/// Newton's method needs about ten where there is a minimum.
const MAX_STEPS: usize = 30;

pub(super) struct Tests {
    /// Of the reported parameters, in the order of their values.
    pub std_errors: Vec<f64>,
    /// For each pair.
    pub p_values: Vec<Option<f64>>,
}

/// The limit on parameters, if this loss has more.
pub(super) fn passed_limit(loss: &Loss) -> Option<usize> {
    let nodes = loss.basis.nodes();
    let limit = if loss.shared_products().is_some() { MAX_TESTED_GAUSSIAN } else { MAX_TESTED };
    (2 * nodes + loss.basis.model.group() * pair_count(nodes) > limit).then_some(limit)
}

/// The estimate, on all pairs, and its tests.
pub(super) fn fit(loss: &Loss, names: &[String], warnings: &mut Vec<Warning>) -> Result<(Parameters, Tests)> {
    let (basis, n) = (loss.basis, loss.rows.n());
    let mut estimate =
        Parameters::zero(basis.nodes(), all_pairs(basis.nodes()).collect(), basis.model.group());
    let curvature = match loss.shared_products() {
        Some(products) => Curvature::Gaussian(Matrix(invert(products, &mut estimate, names)?)),
        None => Curvature::Root(Matrix(newton(loss, &mut estimate, names)?.root())),
    };
    // Padding in front lines the edges up with the scatter's groups.
    let (group, own) = (estimate.group, 2 * basis.nodes());
    let padding = own.next_multiple_of(group) - own;
    let (point, influence) = (Point::new(loss, &estimate), RowTerms::Influence(curvature, padding));
    let scatter = Scatter::of_units(loss.rows, padding + estimate.len(), group, point, influence)?;
    warnings.extend(scatter.warning());
    warnings.extend(super::cautions::few_units(basis, n, scatter.clusters));
    let variances =
        scatter.products.chunks_exact(group).enumerate().skip(padding).map(|(index, it)| it[index % group]);
    let mut values = estimate.clone();
    basis.to_reported(&mut values);
    let covariances = scatter.products[(padding + own) * group..].chunks_exact(group * group);
    let p_values = values
        .each_pair()
        .zip(covariances)
        .map(|((_, coupling), covariance)| wald(coupling, covariance))
        .collect();
    Ok((estimate, Tests { std_errors: variances.map(f64::sqrt).collect(), p_values }))
}

/// The test that an edge's one or four parameters are zero.
fn wald(coupling: &[f64], covariance: &[f64]) -> Option<f64> {
    let size = coupling.len();
    let factor = Factor::new(&Mat::from_fn(size, size, |i, j| covariance[i * size + j]))?;
    let statistic = dot(coupling, &factor.solve(coupling));
    Some(if size == 1 {
        2.0 * xsf::ndtr(-statistic.sqrt())
    } else {
        (1.0 + statistic / 2.0) * (-statistic / 2.0).exp()
    })
}

/// Benjamini and Hochberg's (1995) adjustment, for the false discovery rate.
pub(super) fn adjusted(p_values: &[Option<f64>]) -> Vec<Option<f64>> {
    let mut order: Vec<(f64, usize)> =
        p_values.iter().zip(0..).filter_map(|(p, index)| Some(((*p)?, index))).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut adjusted, mut least) = (vec![None; p_values.len()], 1f64);
    for (rank, (p, index)) in order.iter().enumerate().rev() {
        least = least.min(p * order.len() as f64 / (rank + 1) as f64);
        adjusted[*index] = Some(least);
    }
    adjusted
}

/// Sets Θ = −S⁻¹, and gives S⁻¹.
fn invert(products: &Products, estimate: &mut Parameters, names: &[String]) -> Result<Mat<f64>> {
    let nodes = names.len();
    let factor = Factor::new(&Mat::from_fn(nodes, nodes, |j, k| products.covariance(j, k)))
        .ok_or_else(|| not_identifiable(names))?;
    let inverse = factor.solve_columns(Mat::identity(nodes, nodes));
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
        target
            .values_mut()
            .zip(estimate.values())
            .zip(&step)
            .for_each(|((to, from), step)| *to = from - step);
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
    Err(Error::Estimation(format!(
        "perfect separation: some pattern of {} never occurs, so without a penalty their couplings are infinite. Use a \
         --lambda above 0, or leave a column out",
        listed(columns_of(estimate, running, names))
    )))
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
    values
        .into_iter()
        .flat_map(nodes)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|node| names[node].clone())
        .collect()
}

fn not_identifiable(names: &[String]) -> Error {
    Error::Estimation(format!(
        "not identifiable without a penalty: the rows are too few, or too alike in {}. Leave out --lambda 0, or some \
         columns",
        listed(names)
    ))
}
