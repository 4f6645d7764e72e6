//! The loss is not a log-likelihood, so the variance of a row's slope is not its curvature. Their ratio is the
//! loss's noise: a false edge lowers 2n·loss by about the noise times χ².

use crate::error::Result;
use crate::graph::parameters::Parameters;
use crate::graph::scatter::Scatter;
use crate::graph::solve::Problem;
use crate::rows::Block;

/// Each node's noise, in its own parameters. It is large where the other columns predict a column well.
pub(super) fn of_nodes<const G: usize>(problem: Problem, refit: &Parameters) -> Result<Vec<f64>> {
    let (loss, count) = (problem.loss, 2 * refit.own.len());
    let (model, row_slopes) = (problem.quadratic::<G>(refit, &loss.slopes(refit)?)?, loss.row_slopes(refit));
    let own_slopes = |block: &Block| {
        let (slopes, rows) = (row_slopes(block), block.len());
        (0..rows * count).map(|place| slopes[place % count * rows + place / count]).collect()
    };
    let scatter = Scatter::of_rows(loss.rows, count, 2, &own_slopes)?;
    let ratio = |(node, products): (usize, &[f64])| {
        model.own_inverse(node).as_flattened().iter().zip(products).map(|(a, b)| a * b).sum::<f64>()
            / (2.0 * loss.rows.n())
    };
    Ok(scatter.products.chunks_exact(4).enumerate().map(ratio).collect())
}

/// The mean noise of the edges, with the nodes' own parameters profiled out, and the sums that it came from.
pub(super) fn of_edges<const G: usize>(problem: Problem, refit: &Parameters) -> Result<(f64, Scatter)> {
    let (loss, edges) = (problem.loss, refit.pairs.len());
    let (model, row_slopes) = (problem.quadratic::<G>(refit, &loss.slopes(refit)?)?, loss.row_slopes(refit));
    let whitened = |block: &Block| {
        let (slopes, rows) = (row_slopes(block), block.len());
        let at =
            |place: usize| model.whitened_slope(place % edges, |value| slopes[value * rows + place / edges]);
        (0..rows * edges).flat_map(at).collect()
    };
    let scatter = Scatter::of_units(loss.rows, G * edges, 1, &whitened)?;
    Ok((scatter.products.iter().sum::<f64>() / (loss.rows.n() * (G * edges) as f64), scatter))
}
