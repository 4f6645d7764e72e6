//! What each edge pays for a unit of its size.
//!
//! The gamma model has no term in √xⱼ, so an edge's √xⱼ√xₖ stands in for one, the more so the less xₖ varies. With
//! v = var(√x)/mean(x), that adds about vⱼ²/2vₖ to the edge's curvature at node j, which is otherwise 1. A
//! standardised penalty grows with the root of the curvature, as the noise in the edge's slope does.

use super::GraphModel;
use super::basis::Basis;
use super::parameters::Pair;
use crate::error::{Warning, listed};

pub(super) struct Penalty {
    factors: Vec<f64>,
    /// Each column's v, if the penalty allows for it.
    variations: Option<Vec<f64>>,
}

impl Penalty {
    pub fn new(basis: &Basis, standardize: bool) -> Self {
        let variations = variations(basis).filter(|_| standardize);
        Self { factors: basis.penalty_factors(standardize), variations }
    }

    /// The threshold of a pair's slope, for λ = 1.
    pub fn rate(&self, [j, k]: Pair) -> f64 {
        let growth =
            |v: &Vec<f64>| (1.0 + added_curvature(v[j], v[k]).midpoint(added_curvature(v[k], v[j]))).sqrt();
        2.0 * self.factors[j] * self.factors[k] * self.variations.as_ref().map_or(1.0, growth)
    }
}

fn variations(basis: &Basis) -> Option<Vec<f64>> {
    (basis.model == GraphModel::Gamma)
        .then(|| basis.columns.iter().map(|it| it.scale.powi(2) / it.mean).collect())
}

fn added_curvature(here: f64, there: f64) -> f64 {
    here * here / (2.0 * there)
}

/// No penalty helps if the other columns are not quite of the gamma model's shape, since the edges then mend that.
pub(super) fn narrow_warning(basis: &Basis, names: &[String]) -> Option<Warning> {
    const MOSTLY_SHAPE: f64 = 10.0;
    let variations = variations(basis)?;
    let widest = variations.iter().copied().fold(0.0, f64::max);
    let is_narrow = |node: &usize| added_curvature(widest, variations[*node]) > MOSTLY_SHAPE;
    let narrow: Vec<&String> = (0..names.len()).filter(is_narrow).map(|node| &names[node]).collect();
    let message = format!(
        "the values of {} vary so little beside their mean that, in the gamma model, their edges say more of the other \
         columns' shapes than of any dependence. Use --model square-root, or leave them out",
        listed(&narrow)
    );
    (!narrow.is_empty()).then(|| Warning::new("narrow-column", message))
}
