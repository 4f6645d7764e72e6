//! A few rows, laid out for the loops over pairs.

use std::ops::Range;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};
use steinfit_expr::BoundTape;

use crate::data::Block;

/// The rows in a panel. A matrix of pairs then takes 32 kB, which stays in cache.
pub(crate) const TILE: usize = 64;

pub(crate) type Lanes = [f64; TILE];

/// Up to [`TILE`] rows, padded with zeros of no weight.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Panel {
    #[serde(with = "crate::data::remote::matrix")]
    values: Mat<f64>,
    #[serde(with = "serde_arrays")]
    pub weights: Lanes,
    pub rows: usize,
}

impl Panel {
    /// Rows of weight 1.
    pub fn from_fn(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        let values =
            Mat::from_fn(TILE, columns, |row, column| if row < rows { value(row, column) } else { 0.0 });
        Self { values, weights: unit_weights(rows), rows }
    }

    /// The columns that `tape` stores, for each run of rows in `block`.
    pub fn split<'a>(tape: &'a BoundTape, block: &'a Block) -> impl Iterator<Item = Self> + 'a {
        block.pieces(TILE).map(|piece| {
            let (rows, stored) = (piece.len(), tape.columns(&piece.columns, piece.len()));
            let (mut values, weights) = (Mat::zeros(TILE, stored.len() / rows), unit_weights(rows));
            for (index, column) in stored.chunks_exact(rows).enumerate() {
                values.col_as_slice_mut(index)[..rows].copy_from_slice(column);
            }
            let mut panel = Self { values, weights, rows };
            if let Some(weights) = piece.weights() {
                panel.weights[..rows].copy_from_slice(weights);
            }
            panel
        })
    }

    /// These rows, each of weight 1.
    pub fn gather(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.values.ncols(), |row, column| self.values[(rows[row], column)])
    }

    #[inline(always)]
    pub fn column(&self, index: usize) -> &Lanes {
        self.values.col_as_slice(index).try_into().expect("a panel has TILE rows")
    }

    /// These columns, without the padding.
    pub fn columns(&self, indices: &Range<usize>) -> MatRef<'_, f64> {
        self.values.submatrix(0, indices.start, self.rows, indices.len())
    }

    /// A row's squared length in the first `columns` columns.
    pub fn square_norm(&self, row: usize, columns: usize) -> f64 {
        (0..columns).map(|column| self.values[(row, column)].powi(2)).sum()
    }
}

fn unit_weights(rows: usize) -> Lanes {
    std::array::from_fn(|row| f64::from(row < rows))
}
