//! What each edge pays for a unit of its size.
//!
//! The gamma model has no term in √xⱼ, so an edge's √xⱼ√xₖ stands in for one, the more so the less xₖ varies. With
//! v = var(√x)/mean(x), that adds about vⱼ²/2vₖ to the edge's curvature at node j, which is otherwise 1. A
//! standardised penalty grows with the root of the curvature, as the noise in the edge's slope does.

use super::GraphModel;
use super::basis::{Basis, Column};
use super::parameters::Pair;

pub(super) struct Penalty {
    /// ω, such that an edge's penalty is 2λ·ωⱼωₖ‖Θⱼₖ‖.
    factors: Vec<f64>,
    /// Each column's v, if the penalty allows for it.
    variations: Option<Vec<f64>>,
    /// Each node's column, and for each two columns the share of the rows that have both; none if no cell is missing.
    columns: Vec<usize>,
    shares: Vec<f64>,
}

impl Penalty {
    pub fn new(basis: &Basis, standardize: bool, shares: Vec<f64>) -> Self {
        // An angle's four reported parameters have the norm ‖Θ‖/√2.
        let divisor =
            if basis.model == GraphModel::Torus { 2f64.sqrt() } else { basis.model.quadratic_factor() };
        let factor = |column: &Column| if standardize { 1.0 } else { column.scale.recip() } / divisor.sqrt();
        let variations = variations(basis).filter(|_| standardize);
        let columns = basis.nodes.all.iter().map(|it| it.column).collect();
        Self { factors: basis.columns.iter().map(factor).collect(), variations, columns, shares }
    }

    /// The share of the rows that tell of a pair. Two levels of one column have no edge.
    pub fn share(&self, pair: Pair) -> f64 {
        let ([j, k], size) = (pair.map(|it| self.columns[it]), self.columns[self.columns.len() - 1] + 1);
        if j == k { 0.0 } else { self.shares.get(j * size + k).copied().unwrap_or(1.0) }
    }

    /// What a pair's slope must pass at this penalty.
    pub fn threshold(&self, pair: Pair, lambda: f64) -> f64 {
        if self.share(pair) == 0.0 { f64::INFINITY } else { lambda * self.rate(pair) }
    }

    /// The threshold of a pair's slope, for λ = 1.
    pub fn rate(&self, [j, k]: Pair) -> f64 {
        let growth =
            |v: &Vec<f64>| (1.0 + added_curvature(v[j], v[k]).midpoint(added_curvature(v[k], v[j]))).sqrt();
        2.0 * self.factors[j] * self.factors[k] * self.variations.as_ref().map_or(1.0, growth)
            / self.share([j, k]).sqrt()
    }
}

/// Each column's v, in the gamma model.
pub(super) fn variations(basis: &Basis) -> Option<Vec<f64>> {
    (basis.model == GraphModel::Gamma)
        .then(|| basis.columns.iter().map(|it| it.scale.powi(2) / it.mean).collect())
}

pub(super) fn added_curvature(here: f64, there: f64) -> f64 {
    here * here / (2.0 * there)
}
