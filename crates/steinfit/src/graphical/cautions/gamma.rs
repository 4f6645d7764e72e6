//! Warnings that a gamma graph's edges describe the shapes of columns, and not their dependence. The model has no
//! term in √xⱼ, so edges stand in for one. In every other model, independent columns of any shape have no edge.

use crate::base::linalg::Factor;
use crate::base::{Setting, Warning, listed, listed_where};
use crate::graphical::basis::Basis;
use crate::graphical::loss::Products;
use crate::graphical::parameters::Pair;
use crate::graphical::penalty::{added_curvature, variations};

/// No penalty helps if the other columns are not quite of the gamma model's shape, since the edges then mend that.
pub(in crate::graphical) fn narrow_columns(basis: &Basis, names: &[String]) -> Option<Warning> {
    const MOSTLY_SHAPE: f64 = 10.0;
    let variations = variations(basis)?;
    let widest = variations.iter().copied().fold(0.0, f64::max);
    let narrow = listed_where(names, |node| added_curvature(widest, variations[node]) > MOSTLY_SHAPE)?;
    Some(warning!(
        "narrow-column",
        "the values of {narrow} vary so little beside their mean that, in the gamma model, their edges say more of the other \
         columns' shapes than of any dependence. Use {}, or leave them out",
        Setting::Model.to("square-root")
    ))
}

/// Finds the edges whose columns show no dependence: the partial correlation of their square roots is within chance.
pub(in crate::graphical) fn edges_of_shape(
    products: &Products,
    n: f64,
    edges: &[Pair],
    names: &[String],
) -> Option<Warning> {
    /// In standard errors. An edge that dependence made is seldom this weak, and one that shapes made mostly is.
    const CHANCE: f64 = 2.5;
    /// A smaller share of the edges can be so weak by accident.
    const TELLING_SHARE: f64 = 0.1;
    let (covariances, nodes) = (products.covariances(), names.len());
    // With few rows, the plain correlation has to do.
    let (matrix, spare) = match (n > 2.0 * nodes as f64).then(|| Factor::new(&covariances)).flatten() {
        Some(factor) => (factor.inverse(), n - nodes as f64),
        None => (covariances, n),
    };
    let is_weak = |&&[j, k]: &&Pair| {
        matrix[(j, k)].abs() * spare.sqrt() < CHANCE * (matrix[(j, j)] * matrix[(k, k)]).sqrt()
    };
    let weak: Vec<&Pair> = edges.iter().filter(is_weak).collect();
    let message = message!(
        "the columns of {} of the {} edges, such as {}, show little partial correlation. The gamma model makes false \
         edges where a column's shape is not a gamma's; compare {}, which does not",
        weak.len(),
        edges.len(),
        listed(weak.first()?.map(|node| &names[node])),
        Setting::Model.to("square-root")
    );
    (weak.len() as f64 >= TELLING_SHARE * edges.len() as f64).then(|| Warning::new("shape", message))
}
