//! Landmarks by randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber): each is drawn in proportion to
//! the part of k(z,z) that the earlier ones leave unexplained.

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par};
use rand::Rng;
use rand::distr::{Distribution, weighted::WeightedIndex};
use serde::{Deserialize, Serialize};

use super::{Panel, RadialKernel, TILE, Tile};
use crate::base::linalg::add_product;

/// Whitening multiplies rounding error by the reciprocal root of a pivot, so smaller ones are left out.
const SMALLEST_PIVOT: f64 = 1e-9;
/// A point whose kernel with every other is below this adds only to the diagonal, which is then taken away
/// again. An outlier would lose every digit in that.
const ISOLATED: f64 = 0.01;

/// Features φ(z) = `whitening` · k(landmarks, z), with φ(z)·φ(z′) ≈ k(z,z′).
#[derive(Serialize, Deserialize)]
pub(crate) struct Basis {
    pub landmarks: Vec<Panel>,
    #[serde(with = "crate::data::remote::matrix")]
    pub whitening: Mat<f64>,
    /// Each landmark's place among the candidates.
    pub pivots: Vec<usize>,
}

impl Basis {
    /// Has fewer than `rank` landmarks if those explain the candidates to rounding error.
    pub fn choose(kernel: &RadialKernel, candidates: &[Panel], rank: usize, random: &mut impl Rng) -> Self {
        let coordinate = |index: usize, column: usize| candidates[index / TILE].column(column)[index % TILE];
        let gather = |indices: &[usize]| {
            Panel::from_fn(indices.len(), kernel.axes + kernel.covariates, |row, at| {
                coordinate(indices[row], at)
            })
        };
        let weights: Vec<f64> =
            candidates.iter().flat_map(|panel| &panel.weights[..panel.rows]).copied().collect();
        let (count, mut tile) = (weights.len(), Tile::new());
        let (mut residuals, mut pivots) = (vec![1.0; count], Vec::new());
        let mut factor = Mat::zeros(count, rank.min(count));
        while pivots.len() < factor.ncols() {
            let chance = |(it, weight): (&f64, &f64)| f64::from(*it > SMALLEST_PIVOT) * it * weight;
            let chances = residuals.iter().zip(&weights).map(chance);
            let Ok(chances) = WeightedIndex::new(chances) else { break };
            let pivot = chances.sample(random);
            let (point, mut column) = (gather(&[pivot]), Mat::zeros(count, 1));
            for (index, panel) in candidates.iter().enumerate() {
                tile.fill(kernel, panel, &point);
                let values = tile.products((panel, None), (&point, None));
                column.subrows_mut(index * TILE, panel.rows).copy_from(values);
            }
            let neighbours: f64 =
                (0..count).filter(|row| column[(*row, 0)] > ISOLATED).map(|row| weights[row].max(1.0)).sum();
            let earlier = factor.subcols(0, pivots.len());
            add_product(column.as_mut(), -1.0, earlier, earlier.subrows(pivot, 1).transpose());
            let height = column[(pivot, 0)];
            if neighbours > 1.0 && height > SMALLEST_PIVOT {
                for (row, residual) in residuals.iter_mut().enumerate() {
                    let entry = column[(row, 0)] / height.sqrt();
                    factor[(row, pivots.len())] = entry;
                    *residual -= entry * entry;
                }
                pivots.push(pivot);
            }
            residuals[pivot] = 0.0;
        }
        let size = pivots.len();
        let mut whitening = Mat::zeros(size, size);
        let triangle = Mat::from_fn(size, size, |row, column| factor[(pivots[row], column)]);
        invert_lower_triangular(whitening.as_mut(), triangle.as_ref(), Par::Seq);
        Self { landmarks: pivots.chunks(TILE).map(gather).collect(), whitening, pivots }
    }

    pub fn rank(&self) -> usize {
        self.whitening.nrows()
    }
}
