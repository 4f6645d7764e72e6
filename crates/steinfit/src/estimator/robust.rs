//! The weight of a robust fit: 1/(1 + (z/c)⁴), with z a distance in robust scales and c a cut-off.
//!
//! It keeps influence bounded for any score that grows no faster than a quartic. Without covariates, z is the
//! distance from the median. With them, the centre moves from row to row, and z is the held fit's score over its
//! typical size: in a normal regression, the standardised residual.

use steinfit_expr::{Graph, Node, Tape};

use crate::base::linalg::dot;
use crate::data::{Block, MAD_TO_SD, Spread, median};
use crate::model::Model;

/// A typical row lies √d scales out, so these are multiplied by that.
const CUTOFF: f64 = 2.0;
/// Rows with unusual covariates tell most about a slope, so they are given more room.
const COVARIATE_CUTOFF: f64 = 3.0;

/// `residuals` are the modelled columns, and `leverages` the covariates, each in robust scales from its centre.
pub(crate) fn robust_weight(graph: &mut Graph, residuals: &[Node], leverages: &[Node]) -> Node {
    let mut weight = Node::ONE;
    for (distances, cutoff) in [(residuals, CUTOFF), (leverages, COVARIATE_CUTOFF)] {
        let square = graph.dot(distances, distances);
        let ratio = graph.scale((cutoff * cutoff * distances.len().max(1) as f64).recip(), square);
        let fourth = graph.mul(ratio, ratio);
        let divisor = graph.shift(fourth, 1.0);
        weight = graph.div(weight, divisor);
    }
    weight
}

/// A centre and one scale for all columns, which turn with the data as a curved domain needs: the spatial median,
/// by Weiszfeld's iteration, and the median distance from it.
pub(crate) fn spatial_extent(columns: &[Vec<f64>], weights: Option<&[f64]>) -> Vec<[f64; 2]> {
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let (mut distances, mut centre) = (vec![1.0; columns[0].len()], Vec::new());
    for _ in 0..100 {
        let shares: Vec<f64> =
            distances.iter().enumerate().map(|(row, it): (_, &f64)| weight(row) / it.max(1e-12)).collect();
        centre = columns.iter().map(|column| dot(column, &shares) / shares.iter().sum::<f64>()).collect();
        for (row, distance) in distances.iter_mut().enumerate() {
            let squares = columns.iter().zip(&centre).map(|(column, it)| (column[row] - it).powi(2));
            *distance = squares.sum::<f64>().sqrt();
        }
    }
    let typical = Some(MAD_TO_SD * median(&distances, weights)).filter(|it| *it > 1e-9);
    let scale =
        typical.unwrap_or_else(|| Spread::of(&distances, weights).scale) / (columns.len() as f64).sqrt();
    centre.into_iter().map(|centre| [centre, scale]).collect()
}

/// Measures the typical size of each coordinate of the score.
pub(crate) struct ResidualScales(Tape);

impl ResidualScales {
    pub fn new(model: &Model) -> Self {
        let mut form = model.whole_form();
        let score = form.tangent_score(form.log_density);
        Self(Tape::compile(&form.graph, &[], &score))
    }

    /// The reciprocal of each size, or 0 where there is none. Under the model, a score is centred on 0.
    pub fn reciprocals(&self, declared: &[f64], pilot: &Block) -> Vec<f64> {
        let mut sizes = self.0.bind(declared).columns(&pilot.columns, pilot.len());
        sizes.iter_mut().for_each(|score| *score = score.abs());
        let reciprocals =
            sizes.chunks(pilot.len()).map(|it| (MAD_TO_SD * median(it, pilot.weights())).recip());
        reciprocals.map(|it| if it.is_finite() { it } else { 0.0 }).collect()
    }
}
