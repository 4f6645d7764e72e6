//! The kurtosis of each quantity's influences, which tells how well its standard error is known.
//!
//! The pass that makes the covariance keeps ψ for all units if they are few, and else for a sample. A unit is
//! chosen by a hash of its number, so threads and partitions do not change the sample.

use std::ops::Range;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::base::linalg::add_product;
use crate::base::mix;
use crate::data::Block;

/// Which units to keep.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Sieve {
    /// One of so many units is kept.
    stride: usize,
    /// With weights, the chance for each unit of weight.
    chance: f64,
}

impl Sieve {
    /// For so many units, with this total weight, and ψ of length `count`. A kept unit costs `count`² operations.
    pub fn new(units: usize, weight: f64, count: usize) -> Self {
        let most = ((1 << 26) / (count * count).max(1)).clamp(512, 16_384);
        let chance = if units > most { most as f64 / weight } else { f64::MAX };
        Self { stride: units.div_ceil(most).max(1), chance }
    }

    /// Those kept of some units of equal weight: one at random from each stride.
    pub fn among(self, numbers: Range<usize>) -> impl Iterator<Item = usize> {
        (numbers.start / self.stride..numbers.end.div_ceil(self.stride))
            .map(move |run| run * self.stride + (mix(run as u64) % self.stride as u64) as usize)
            .filter(move |number| numbers.contains(number))
    }

    /// The rows of a block that are kept, with their weights in the sample.
    pub fn rows(self, block: &Block) -> Vec<(usize, f64)> {
        let first = block.first_row.unwrap_or(0);
        let Some(weights) = block.weights() else {
            return self.among(first..first + block.len()).map(|number| (number - first, 1.0)).collect();
        };
        let kept = |(row, weight): (usize, &f64)| {
            let draw = (mix((first + row) as u64) >> 32) as u32;
            let chance = self.chance * weight;
            (f64::from(draw) < chance * (1u64 << 32) as f64).then(|| (row, weight / chance.min(1.0)))
        };
        weights.iter().enumerate().filter_map(kept).collect()
    }
}

/// ψ for some units.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    /// Unit after unit.
    psi: Vec<f64>,
    weights: Vec<f64>,
}

impl Kept {
    pub(super) fn push(&mut self, psi: impl Iterator<Item = f64>, weight: f64) {
        self.psi.extend(psi);
        self.weights.push(weight);
    }

    pub(super) fn append(&mut self, mut other: Self) {
        self.psi.append(&mut other.psi);
        self.weights.append(&mut other.weights);
    }

    /// mean IF⁴ / (mean IF²)² for each column of H⁻¹Gᵀ; NaN if no kept unit has any influence.
    pub(super) fn kurtosis(&self, sensitivity: &Mat<f64>) -> Vec<f64> {
        let (units, total) = (self.weights.len(), self.weights.iter().sum::<f64>());
        let psi = MatRef::from_row_major_slice(&self.psi, units, sensitivity.nrows());
        let mut influences = Mat::zeros(units, sensitivity.ncols());
        add_product(influences.as_mut(), 1.0, psi, sensitivity.as_ref());
        let of = |column: usize| {
            // Fourth powers in the data's own units could overflow.
            let unit = influences.col(column).norm_max().recip();
            let (mut second, mut fourth) = (0.0, 0.0);
            for (influence, weight) in influences.col_as_slice(column).iter().zip(&self.weights) {
                let square = (influence * unit).powi(2);
                (second, fourth) = (second + weight * square, fourth + weight * square * square);
            }
            (total / second) * (fourth / second)
        };
        (0..sensitivity.ncols()).map(of).collect()
    }
}
