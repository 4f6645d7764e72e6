//! Inner products between the rows of two panels, in the kernel's Hilbert space.
//!
//! A row at z stands for k(z,·), or with an [`Element`] (u, t) for u·k(z,·) + t·∇k(z,·). With δ = z − z′,
//! two elements have the inner product
//!
//! f·uu′ + 2f′·(u′(t·δ) − u(t′·δ) − t·t′) − 4f″·(t·δ)(t′·δ).
//!
//! The loops must inline into the dispatched functions, which are compiled once for each SIMD level.

use faer::{Mat, MatRef};
use fearless_simd::{Level, dispatch, prelude::*};

use super::{Lanes, Panel, RadialKernel, TILE, profile};

/// The columns of a panel that hold u, and each entry of t with its axis.
#[derive(Clone, Debug)]
pub(crate) struct Element {
    pub value: usize,
    pub tangent: Vec<(usize, usize)>,
}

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

    /// The inner products for the panels that filled the tile, without their padding.
    pub fn products(
        &mut self,
        left: (&Panel, Option<&Element>),
        right: (&Panel, Option<&Element>),
    ) -> MatRef<'_, f64> {
        let products = if left.1.is_none() && right.1.is_none() {
            &self.profiles[0]
        } else {
            dispatch!(Level::new(), _simd => self.combine(left, right));
            &self.products
        };
        products.submatrix(0, 0, left.0.rows, right.0.rows)
    }

    #[inline(always)]
    fn combine(
        &mut self,
        (left, ours): (&Panel, Option<&Element>),
        (right, theirs): (&Panel, Option<&Element>),
    ) {
        let shared_axes: Vec<(&Lanes, &Lanes)> = (ours.iter().flat_map(|ours| &ours.tangent))
            .flat_map(|(axis, column)| {
                let (_, other) = theirs?.tangent.iter().find(|(other_axis, _)| other_axis == axis)?;
                Some((left.column(*column), right.column(*other)))
            })
            .collect();
        for row in 0..right.rows {
            let [heights, slopes, bends] = &self.profiles;
            let (height, slope, bend) = (lanes(heights, row), lanes(slopes, row), lanes(bends, row));
            let (mut our_drift, mut their_drift) = ([0.0; TILE], [0.0; TILE]);
            for (axis, column) in ours.map_or(&[][..], |element| &element.tangent) {
                let (z, other, tangent) =
                    (left.column(*axis), right.column(*axis)[row], left.column(*column));
                our_drift = each_lane(|i| our_drift[i] + tangent[i] * (z[i] - other));
            }
            for (axis, column) in theirs.map_or(&[][..], |element| &element.tangent) {
                let (z, other, tangent) =
                    (left.column(*axis), right.column(*axis)[row], right.column(*column)[row]);
                their_drift = each_lane(|i| their_drift[i] + tangent * (z[i] - other));
            }
            let their_value = theirs.map(|element| right.column(element.value)[row]);
            *lanes_mut(&mut self.products, row) = match (ours.map(|it| left.column(it.value)), their_value) {
                (None, None) => *height,
                (Some(u), None) => each_lane(|i| height[i] * u[i] + slope[i] * our_drift[i]),
                (None, Some(v)) => each_lane(|i| height[i] * v - slope[i] * their_drift[i]),
                (Some(u), Some(v)) => {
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
