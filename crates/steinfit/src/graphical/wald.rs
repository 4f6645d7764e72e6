//! Standard errors and Wald tests of a fit with no penalty, from the sandwich covariance.

use faer::Mat;

use super::cautions::few_units;
use super::loss::{Loss, Point};
use super::outer_products::OuterProducts;
use super::parameters::Parameters;
use super::row_terms::{Curvature, RowTerms};
use crate::base::linalg::{Factor, dot};
use crate::base::{Result, Warning};

pub(super) struct Tests {
    /// Of the reported parameters, in the order of their values.
    pub std_errors: Vec<f64>,
    /// For each pair.
    pub p_values: Vec<Option<f64>>,
}

impl Tests {
    pub fn new(
        loss: &Loss,
        estimate: &Parameters,
        curvature: Curvature,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let basis = loss.basis;
        // Padding in front lines the edges up with the sums' groups.
        let (group, own) = (estimate.group, 2 * basis.nodes());
        let padding = own.next_multiple_of(group) - own;
        let (point, influence) = (Point::new(loss, estimate), RowTerms::Influence(curvature, padding));
        let sums = OuterProducts::new(loss.rows, padding + estimate.len(), group, point, influence)?;
        warnings.extend(sums.warning());
        warnings.extend(few_units(basis, loss.rows.n(), sums.clusters));
        let variances = (padding..padding + estimate.len()).map(|k| sums.products[k * group + k % group]);
        let mut values = estimate.clone();
        basis.to_reported(&mut values);
        let covariances = sums.products[(padding + own) * group..].chunks_exact(group * group);
        let p_values = values.couplings.chunks_exact(group).zip(covariances).map(p_value).collect();
        Ok(Self { std_errors: variances.map(f64::sqrt).collect(), p_values })
    }
}

/// The test that an edge's one or four parameters are zero.
fn p_value((coupling, covariance): (&[f64], &[f64])) -> Option<f64> {
    let size = coupling.len();
    let factor = Factor::new(&Mat::from_fn(size, size, |i, j| covariance[i * size + j]))?;
    let statistic = dot(coupling, &factor.solve(coupling));
    Some(match size {
        1 => 2.0 * xsf::ndtr(-statistic.sqrt()),
        _ => (1.0 + statistic / 2.0) * (-statistic / 2.0).exp(),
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
