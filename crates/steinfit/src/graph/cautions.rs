//! Warnings about how to read an estimate.

use super::GraphModel;
use super::basis::Basis;
use super::parameters::Parameters;
use crate::error::{Warning, listed};
use crate::rows::Block;

/// With fewer units than this for each regressor of a node, the tests reject too often.
const AMPLE: f64 = 10.0;
/// A smaller multiplier inflates the variances by less than a twentieth.
const NOTICEABLE: f64 = 1.05;

/// The units of a test are clusters, if there are any, and otherwise the `n` rows.
pub(super) fn few_units(basis: &Basis, n: f64, clusters: Option<usize>) -> Option<Warning> {
    let (count, noun) = clusters.map_or((n, "rows"), |count| (count as f64, "clusters"));
    let message =
        format!("{count} {noun} are few for {} columns: expect the p-values to be too small", basis.nodes());
    (count < AMPLE * basis.block_size() as f64).then(|| Warning::new("few-rows", message))
}

pub(super) fn shrunk(multiplier: f64) -> Option<Warning> {
    let message = format!(
        "the multiplier of {multiplier:.2} shrinks every parameter, so the weights understate the dependence and \
         draws are more spread out than the data. Rely on which edges there are, not on their sizes"
    );
    (multiplier > NOTICEABLE).then(|| Warning::new("shrunk", message))
}

/// Explains the weights that are NaN.
pub(super) fn undefined_weights(
    model: GraphModel,
    reported: &Parameters,
    names: &[String],
) -> Option<Warning> {
    if matches!(model, GraphModel::Torus | GraphModel::Ising) {
        return None;
    }
    let mut nodes: Vec<usize> =
        reported.pairs.iter().flatten().copied().filter(|node| reported.own[*node][1] < 0.0).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let message = format!(
        "the edges of {} have no weight (NaN), since the diagonal of K is negative there: the model does not suit \
         these data. If the columns have long tails, fit their logarithms; or try another --model",
        listed(nodes.iter().map(|node| &names[*node]))
    );
    (!nodes.is_empty()).then(|| Warning::new("no-weight", message))
}

/// Describes a spin whose two values the fitted field of its neighbours tells apart without fail.
pub(super) fn joint_separation(
    model: GraphModel,
    parameters: &Parameters,
    pilot: &Block,
    names: &[String],
) -> Option<String> {
    let neighbours = (model == GraphModel::Ising).then(|| parameters.neighbours())?;
    let is_determined = |node: &usize| {
        let field = |row: usize| -> f64 {
            neighbours[*node].iter().map(|it| it.coupling[0][0] * pilot.columns[it.node][row]).sum()
        };
        let fields =
            |spin: f64| (0..pilot.len()).filter(move |row| pilot.columns[*node][*row] == spin).map(field);
        fields(-1.0).reduce(f64::max).zip(fields(1.0).reduce(f64::min)).is_some_and(|(low, high)| low < high)
    };
    let node = (0..names.len()).find(is_determined)?;
    let others = listed(neighbours[node].iter().map(|it| &names[it.node]));
    Some(format!("perfect separation: {others} together determine `{}`", names[node]))
}
