//! The loss is not a log-likelihood, so the variance of a row's slope is not its curvature. Their ratio is the
//! loss's noise: a false edge lowers 2n·loss by about the noise times χ².

use crate::base::Result;
use crate::graphical::loss::Point;
use crate::graphical::outer_products::OuterProducts;
use crate::graphical::parameters::Parameters;
use crate::graphical::row_terms::{RowTerms, profiled_values};
use crate::graphical::solve::Problem;

/// Each node's noise, in its own parameters. It is large where the other columns predict a column well.
pub(super) fn of_nodes<const G: usize>(problem: Problem, refit: &Parameters) -> Result<Vec<f64>> {
    let (loss, count) = (problem.loss, 2 * refit.own.len());
    let model = problem.quadratic::<G>(refit, &loss.slopes(refit)?)?;
    let sums = OuterProducts::new(loss.rows, count, 2, Point::new(loss, refit), RowTerms::OwnSlopes)?;
    let ratio = |(node, products): (usize, &[f64])| {
        model.own_inverse(node).as_flattened().iter().zip(products).map(|(a, b)| a * b).sum::<f64>()
            / (2.0 * loss.rows.n())
    };
    Ok(sums.products.chunks_exact(4).enumerate().map(ratio).collect())
}

/// The mean noise of the edges, with the nodes' own parameters profiled out, and the sums that it came from.
pub(super) fn of_edges<const G: usize>(problem: Problem, refit: &Parameters) -> Result<(f64, OuterProducts)> {
    let (loss, edges) = (problem.loss, refit.pairs.len());
    let model = problem.quadratic::<G>(refit, &loss.slopes(refit)?)?;
    let combinations = |edge: usize| {
        let responses: Vec<[f64; G]> = profiled_values(refit, edge)
            .map(|one| model.whitened_slope(edge, |value| f64::from(value == one)))
            .collect();
        (0..G).map(move |slope| responses.iter().map(|it| it[slope]).collect())
    };
    let whitened = RowTerms::Profiled((0..edges).flat_map(combinations).collect());
    let sums = OuterProducts::new(loss.rows, G * edges, 1, Point::new(loss, refit), whitened)?;
    Ok((sums.products.iter().sum::<f64>() / (loss.rows.n() * (G * edges) as f64), sums))
}
