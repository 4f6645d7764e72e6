//! Warnings about how to read an estimate.

mod gamma;
mod tails;

use super::GraphModel;
use super::basis::Basis;
use super::parameters::{Pair, Parameters, all_pairs};
use super::stack::FEWEST_ROWS;
use crate::base::{Setting, Warning, listed, listed_where};
pub(super) use gamma::{edges_of_shape, narrow_columns};
pub(super) use tails::Tails;

/// A smaller multiplier inflates the variances by less than a twentieth.
const NOTICEABLE: f64 = 1.05;

/// With fewer units than this for each regressor of a node, a 5% test of independent columns rejects over 6%.
fn ample(model: GraphModel) -> usize {
    match model {
        GraphModel::Torus | GraphModel::Ising | GraphModel::Ordinal | GraphModel::Mixed => 10,
        GraphModel::Gaussian | GraphModel::SquareRoot | GraphModel::Gamma => 20,
        GraphModel::TruncatedGaussian => 40,
    }
}

/// The units of a test are clusters, if there are any, and otherwise the `n` rows.
pub(super) fn few_units(basis: &Basis, n: f64, clusters: Option<usize>) -> Option<Warning> {
    let (count, noun) = clusters.map_or((n, "rows"), |count| (count as f64, "clusters"));
    let needed = ample(basis.model) * basis.block_size();
    let message = message!(
        "{count} {noun} are few for {} columns, whose tests need {needed}: expect the p-values to be too small, and \
         false edges. Choose fewer {}, or leave out {}",
        basis.nodes(),
        Setting::Columns,
        Setting::Lambda.to("0")
    );
    (count < needed as f64).then(|| Warning::new("few-rows", message))
}

pub(super) fn many_zeros(basis: &Basis, names: &[String]) -> Option<Warning> {
    const MANY: f64 = 0.2;
    let crowded = listed_where(names, |node| basis.columns[node].share_on_edge > MANY)?;
    Some(warning!(
        "boundary",
        "over a fifth of the values of {crowded} are 0, where they carry little or no weight. A density describes such data \
         poorly if those values are exact"
    ))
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
    let is_undefined = |node: usize| {
        model.has_units() && reported.own[node][1] < 0.0 && reported.pairs.as_flattened().contains(&node)
    };
    Some(warning!(
        "no-weight",
        "the edges of {} have no weight (NaN), since the diagonal of K is negative there: the model does not suit \
         these data. If the columns have long tails, fit their logarithms; or try another {}",
        listed_where(names, is_undefined)?,
        Setting::Model
    ))
}

/// `shares` are those of the `n` rows that have each two columns.
pub(super) fn unseen_pairs(shares: &[f64], n: f64, names: &[String]) -> Option<Warning> {
    let is_unseen =
        |[j, k]: &Pair| shares.get(j * names.len() + k).is_some_and(|it| n * it < FEWEST_ROWS && *it < 0.5);
    let mut pairs = all_pairs(names.len()).filter(is_unseen);
    let (first, others) = (listed(pairs.next()?.map(|it| &names[it])), pairs.count());
    let others = if others > 0 { format!(" (or any of {others} more pairs)") } else { String::new() };
    Some(warning!(
        "few-rows",
        "fewer than {FEWEST_ROWS} rows have both {first}{others}, so an edge there cannot be found, and may show as false ones nearby"
    ))
}
