//! The values of each row whose outer products the selection and the tests need.

use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, Par};
use serde::{Deserialize, Serialize};

use super::loss::Point;
use super::parameters::{Parameters, all_pairs};
use crate::base::linalg::as_matrix;
use crate::data::{Block, Matrix};

#[derive(Serialize, Deserialize)]
pub(super) enum RowTerms {
    /// The slopes in each node's own two parameters.
    OwnSlopes,
    /// Each pair's slopes, whitened and with the own parameters profiled out. This holds each of them as a
    /// combination of the slopes in the two nodes' own parameters, and then in the pair's.
    Profiled(Vec<Vec<f64>>),
    /// The influence on each reported parameter over n, after so many zeros.
    Influence(Curvature, usize),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Curvature {
    /// L, where the Hessian is LLᵀ.
    Root(Matrix),
    /// S⁻¹. With z = S⁻¹T, a row's influence is z on a and Θ + zzᵀ on Θ.
    Gaussian(Matrix),
}

impl RowTerms {
    /// One row after another.
    pub fn at(&self, point: &Point, block: &Block) -> Vec<f64> {
        let (parameters, rows, own) = (&point.parameters, block.len(), 2 * point.parameters.own.len());
        match self {
            Self::OwnSlopes => {
                let slopes = point.row_slopes(block);
                (0..rows * own).map(|place| slopes[place % own * rows + place / own]).collect()
            }
            Self::Profiled(combinations) => {
                let (slopes, count) = (point.row_slopes(block), combinations.len());
                let combine = |place: usize| {
                    let (row, edge) = (place / count, place % count / parameters.group);
                    let values = profiled_values(parameters, edge).map(|value| slopes[value * rows + row]);
                    values.zip(&combinations[place % count]).map(|(slope, factor)| slope * factor).sum()
                };
                (0..rows * count).map(combine).collect()
            }
            Self::Influence(curvature, padding) => {
                let (mut row, mut all) = ((**parameters).clone(), Vec::new());
                for values in curvature.influence(point, block).chunks_exact(parameters.len()) {
                    row.values_mut().zip(values).for_each(|(to, from)| *to = from / point.n);
                    point.basis.to_reported(&mut row);
                    all.extend(std::iter::repeat_n(0.0, *padding).chain(row.values()));
                }
                all
            }
        }
    }
}

/// The places, among all values, of those that an edge's profiled slopes combine.
pub(super) fn profiled_values(parameters: &Parameters, edge: usize) -> impl Iterator<Item = usize> + use<> {
    let ([j, k], first) = (parameters.pairs[edge], 2 * parameters.own.len() + edge * parameters.group);
    [2 * j, 2 * j + 1, 2 * k, 2 * k + 1].into_iter().chain(first..first + parameters.group)
}

impl Curvature {
    /// On every fitted value, for one row after another.
    fn influence(&self, point: &Point, block: &Block) -> Vec<f64> {
        let rows = block.len();
        let by_row = |columns: Vec<f64>| -> Mat<f64> { as_matrix(&columns, rows).transpose().to_owned() };
        match self {
            Self::Root(Matrix(root)) => {
                let mut solved = by_row(point.row_slopes(block));
                solve_lower_triangular_in_place(root.as_ref(), solved.as_mut(), Par::Seq);
                solve_upper_triangular_in_place(root.transpose(), solved.as_mut(), Par::Seq);
                (0..rows).flat_map(|row| solved.col_as_slice(row)).copied().collect()
            }
            Self::Gaussian(Matrix(inverse)) => {
                let (solved, nodes, mut all) =
                    (inverse * by_row(point.basis.features(block)), inverse.nrows(), Vec::new());
                for z in (0..rows).map(|row| solved.col_as_slice(row)) {
                    all.extend((0..nodes).flat_map(|j| [z[j], z[j] * z[j] - inverse[(j, j)]]));
                    all.extend(all_pairs(nodes).map(|[j, k]| z[j] * z[k] - inverse[(k, j)]));
                }
                all
            }
        }
    }
}
