//! Warnings that a gamma graph's edges describe the shapes of columns, and not their dependence. The model has no
//! term in √xⱼ, so edges stand in for one. In every other model, independent columns of any shape have no edge.

use crate::error::{Warning, listed};
use crate::graph::basis::Basis;
use crate::graph::penalty::{added_curvature, variations};

/// No penalty helps if the other columns are not quite of the gamma model's shape, since the edges then mend that.
pub(in crate::graph) fn narrow_columns(basis: &Basis, names: &[String]) -> Option<Warning> {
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
