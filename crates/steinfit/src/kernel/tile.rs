//! Inner products between the rows of two panels, in the kernel's Hilbert space.
//!
//! A row at z stands for k(z,·), or with an [`Element`] (u, t) for u·k(z,·) + t·∇k(z,·). With δ = z − z′,
//! two elements have the inner product
//!
//! f·uu′ + 2f′·(u′(t·δ) − u(t′·δ) − t·t′) − 4f″·(t·δ)(t′·δ).
//!
//! The loops must inline into the dispatched functions, which are compiled once for each SIMD level.

use faer::reborrow::ReborrowMut;
use faer::{ColRef, Mat, MatMut, MatRef};
use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use serde::{Deserialize, Serialize};

use super::{Lanes, Panel, RadialKernel, TILE, profile};
use crate::base::linalg::add_product;

/// The columns of a panel that hold u, and each entry of t with its axis.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Element {
    pub value: usize,
    pub tangent: Vec<(usize, usize)>,
}

/// A panel, and the element that each of its rows stands for.
pub(crate) type Side<'a> = (&'a Panel, Option<&'a Element>);

/// f, 2f′ and 4f″ for each left row (down) and right row (across), times the right row's weight.
pub(crate) struct Tile {
    profiles: [Mat<f64>; 3],
    products: Mat<f64>,
}

impl Tile {
    pub fn new() -> Self {
        let square = || Mat::zeros(TILE, TILE);
        Self { profiles: [square(), square(), square()], products: square() }
    }

    pub fn fill(&mut self, kernel: &RadialKernel, left: &Panel, right: &Panel) {
        dispatch!(Level::new(), simd => self.fill_with(simd, kernel, left, right));
    }

    #[inline(always)]
    fn fill_with<S: Simd>(&mut self, simd: S, kernel: &RadialKernel, left: &Panel, right: &Panel) {
        let RadialKernel { family, bandwidth, axes, covariates } = *kernel;
        let (stretch, width) = (bandwidth.powi(-2), S::f64s::LEN);
        for row in 0..right.rows {
            let mut factors = [right.weights[row]; TILE];
            if covariates > 0 {
                let squares = square_distances(left, right, row, axes..axes + covariates);
                for (square, factor) in squares.chunks_exact(width).zip(factors.chunks_exact_mut(width)) {
                    let [height, ..] = profile(simd, family, 1.0, S::f64s::from_slice(simd, square));
                    (height * right.weights[row]).store_slice(factor);
                }
            }
            let squares = square_distances(left, right, row, 0..axes);
            let [heights, slopes, bends] = &mut self.profiles;
            let mut outputs = [lanes_mut(heights, row), lanes_mut(slopes, row), lanes_mut(bends, row)];
            for start in (0..TILE).step_by(width) {
                let lanes = start..start + width;
                let factor = S::f64s::from_slice(simd, &factors[lanes.clone()]);
                let values =
                    profile(simd, family, stretch, S::f64s::from_slice(simd, &squares[lanes.clone()]));
                for (value, output) in values.into_iter().zip(&mut outputs) {
                    (value * factor).store_slice(&mut output[lanes.clone()]);
                }
            }
        }
    }

    /// Changes the weight of one pair.
    pub fn scale(&mut self, left_row: usize, right_row: usize, factor: f64) {
        self.profiles.iter_mut().for_each(|profile| profile[(left_row, right_row)] *= factor);
    }

    /// Adds the inner products, times `columns`, to `target`. It has a row for each left row, and `columns` one
    /// for each right row.
    pub fn apply(&mut self, left: Side, right: Side, columns: MatRef<f64>, mut target: MatMut<f64>) {
        // A general matrix product is slow to start.
        if columns.ncols() > 2 {
            return add_product(target, 1.0, self.products(left, right), columns);
        }
        let products = self.padded_products(left, right);
        for (index, factors) in columns.col_iter().enumerate() {
            let sums = dispatch!(Level::new(), simd => weighted_sum(simd, products, factors));
            target.rb_mut().col_mut(index).iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
    }

    /// The inner products for the panels that filled the tile.
    pub fn products(&mut self, left: Side, right: Side) -> MatRef<'_, f64> {
        self.padded_products(left, right).submatrix(0, 0, left.0.rows, right.0.rows)
    }

    fn padded_products(&mut self, left: Side, right: Side) -> &Mat<f64> {
        if left.1.is_none() && right.1.is_none() {
            return &self.profiles[0];
        }
        dispatch!(Level::new(), _simd => self.combine(left, right));
        &self.products
    }

    #[inline(always)]
    fn combine(&mut self, (left, ours): Side, (right, theirs): Side) {
        let shared_axes: Vec<(&Lanes, &Lanes)> = (ours.iter().flat_map(|ours| &ours.tangent))
            .flat_map(|(axis, column)| {
                let (_, other) = theirs?.tangent.iter().find(|(other_axis, _)| other_axis == axis)?;
                Some((left.column(*column), right.column(*other)))
            })
            .collect();
        let our_terms: Vec<[&Lanes; 3]> = (ours.iter().flat_map(|it| &it.tangent))
            .map(|(axis, column)| [left.column(*axis), right.column(*axis), left.column(*column)])
            .collect();
        let their_terms: Vec<[&Lanes; 3]> = (theirs.iter().flat_map(|it| &it.tangent))
            .map(|(axis, column)| [left.column(*axis), right.column(*axis), right.column(*column)])
            .collect();
        let values = (ours.map(|it| left.column(it.value)), theirs.map(|it| right.column(it.value)));
        let [heights, slopes, bends] = &self.profiles;
        for row in 0..right.rows {
            let (height, slope, bend) = (lanes(heights, row), lanes(slopes, row), lanes(bends, row));
            *lanes_mut(&mut self.products, row) = match (values.0, values.1.map(|it| it[row])) {
                (None, None) => *height,
                (Some(u), None) => {
                    let our_drift = drift(&our_terms, row, |tangent, i| tangent[i]);
                    each_lane(|i| height[i] * u[i] + slope[i] * our_drift[i])
                }
                (None, Some(v)) => {
                    let their_drift = drift(&their_terms, row, |tangent, _| tangent[row]);
                    each_lane(|i| height[i] * v - slope[i] * their_drift[i])
                }
                (Some(u), Some(v)) => {
                    let our_drift = drift(&our_terms, row, |tangent, i| tangent[i]);
                    let their_drift = drift(&their_terms, row, |tangent, _| tangent[row]);
                    let mut first_order = each_lane(|i| v * our_drift[i] - u[i] * their_drift[i]);
                    for (ours, theirs) in &shared_axes {
                        first_order = each_lane(|i| first_order[i] - ours[i] * theirs[row]);
                    }
                    each_lane(|i| {
                        height[i] * u[i] * v + slope[i] * first_order[i]
                            - bend[i] * our_drift[i] * their_drift[i]
                    })
                }
            };
        }
    }
}

/// t·δ against one right row. Each term holds the left z, the right z and t on one axis.
#[inline(always)]
fn drift(terms: &[[&Lanes; 3]], row: usize, entry: impl Fn(&Lanes, usize) -> f64) -> Lanes {
    let mut sum = [0.0; TILE];
    for [z, other, tangent] in terms {
        sum = each_lane(|i| sum[i] + entry(tangent, i) * (z[i] - other[row]));
    }
    sum
}

#[inline(always)]
fn weighted_sum<S: Simd>(simd: S, matrix: &Mat<f64>, factors: ColRef<f64>) -> Lanes {
    let mut sums = [f64x8::splat(simd, 0.0); TILE / 8];
    for (column, factor) in factors.iter().enumerate() {
        for (sum, values) in sums.iter_mut().zip(lanes(matrix, column).chunks_exact(8)) {
            *sum = f64x8::from_slice(simd, values).mul_add(f64x8::splat(simd, *factor), *sum);
        }
    }
    let mut totals = [0.0; TILE];
    sums.iter().zip(totals.chunks_exact_mut(8)).for_each(|(sum, totals)| sum.store_slice(totals));
    totals
}

/// Coordinates are subtracted directly, because ‖z‖² + ‖z′‖² − 2z·z′ cancels.
#[inline(always)]
fn square_distances(left: &Panel, right: &Panel, row: usize, axes: std::ops::Range<usize>) -> Lanes {
    let mut squares = [0.0; TILE];
    for axis in axes {
        let (z, other) = (left.column(axis), right.column(axis)[row]);
        squares = each_lane(|i| squares[i] + (z[i] - other) * (z[i] - other));
    }
    squares
}

#[inline(always)]
fn each_lane(value: impl Fn(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; TILE];
    for (index, lane) in lanes.iter_mut().enumerate() {
        *lane = value(index);
    }
    lanes
}

#[inline(always)]
fn lanes(matrix: &Mat<f64>, column: usize) -> &Lanes {
    matrix.col_as_slice(column).try_into().expect("a tile has TILE rows")
}

#[inline(always)]
fn lanes_mut(matrix: &mut Mat<f64>, column: usize) -> &mut Lanes {
    matrix.col_as_slice_mut(column).try_into().expect("a tile has TILE rows")
}
