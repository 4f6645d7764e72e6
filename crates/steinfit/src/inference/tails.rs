//! The kurtosis of each quantity's influences, which tells how well its standard error is known.
//!
//! The pass that makes the covariance keeps ψ for all units if they are few, and else for a sample. A unit is
//! chosen by a hash of its number, so threads and partitions do not change the sample.

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::base::linalg::add_product;
use crate::base::random::mix;
use crate::data::Block;

/// Which units to keep.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Sieve {
    /// The chance for each unit of weight; `None` keeps all.
    chance: Option<f64>,
}

impl Sieve {
    /// For so many units, with this total weight, and ψ of length `count`. A kept unit costs `count`² operations.
    pub fn new(units: usize, weight: f64, count: usize) -> Self {
        let most = ((1 << 26) / (count * count).max(1)).clamp(512, 16_384);
        Self { chance: (units > most).then(|| most as f64 / weight) }
    }

    /// The weight that a unit has in the sample, if it is kept.
    pub fn keeps(self, number: usize, weight: f64) -> Option<f64> {
        let chance = self.chance.map_or(1.0, |it| (it * weight).min(1.0));
        let draw = (mix(number as u64) >> 11) as i64 as f64 / (1u64 << 53) as f64;
        (draw < chance).then(|| weight / chance)
    }

    /// The rows of a block that are kept, with their weights in the sample.
    pub fn rows(self, block: &Block) -> Vec<(usize, f64)> {
        let first = block.first_row.unwrap_or(0);
        let kept = |row: usize, weight: f64| Some((row, self.keeps(first + row, weight)?));
        match block.weights() {
            Some(weights) => weights.iter().enumerate().filter_map(|(row, it)| kept(row, *it)).collect(),
            None => (0..block.len()).filter_map(|row| kept(row, 1.0)).collect(),
        }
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
