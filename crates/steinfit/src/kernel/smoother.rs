//! Sums of many columns of one panel against the kernel, or its slope along an axis, for each row of another.
//!
//! The loops must inline into the dispatched function, which is compiled once for each SIMD level.

#![expect(clippy::needless_range_loop, reason = "indexed loops over small arrays unroll into registers")]

use std::collections::BTreeMap;

use fearless_simd::{Level, dispatch, prelude::*};

use super::{Kernel, Lanes, Panel, RadialKernel, TILE, profile};

/// The vectors of left rows that are worked on at once.
const VECTORS: usize = 4;

/// A left row, a right row, and a factor on the weight of that pair.
pub(crate) type Discount = (usize, usize, f64);

/// The sums that are wanted. With δ = z − z′, each is Σ w′·f·c′ or Σ w′·2f′δₐ·c′ over the right rows, for a column c.
#[derive(Default)]
pub(crate) struct Smoother {
    /// By the axis: each column, and the place of its sum.
    wanted: BTreeMap<Option<usize>, Vec<(usize, usize)>>,
    places: BTreeMap<(Option<usize>, usize), usize>,
}

/// f and 2f′ for a few left rows and every right row. It stays in the first cache.
#[repr(align(64))]
pub(crate) struct Strip([[[f64; 8 * VECTORS]; TILE]; 2]);

impl Strip {
    pub fn new() -> Box<Self> {
        Box::new(Self([[[0.0; 8 * VECTORS]; TILE]; 2]))
    }
}

impl Smoother {
    /// The place of a sum. One that is asked for twice is computed once.
    pub fn place(&mut self, axis: Option<usize>, column: usize) -> usize {
        let next = self.places.len();
        *self.places.entry((axis, column)).or_insert_with(|| {
            self.wanted.entry(axis).or_default().push((column, next));
            next
        })
    }

    pub fn zeros(&self) -> Vec<Lanes> {
        vec![[0.0; TILE]; self.places.len()]
    }

    pub fn add(
        &self,
        kernel: &RadialKernel,
        panels: [&Panel; 2],
        discounts: &[Discount],
        strip: &mut Strip,
        sums: &mut [Lanes],
    ) {
        if !self.places.is_empty() {
            dispatch!(Level::new(), simd => self.add_with(simd, kernel, panels, discounts, strip, sums));
        }
    }

    #[inline(always)]
    fn add_with<S: Simd>(
        &self,
        simd: S,
        kernel: &RadialKernel,
        [left, right]: [&Panel; 2],
        discounts: &[Discount],
        strip: &mut Strip,
        sums: &mut [Lanes],
    ) {
        let coordinates: Vec<[&Lanes; 2]> = (0..kernel.axes + kernel.covariates)
            .map(|axis| [left.column(axis), right.column(axis)])
            .collect();
        // The sums of so many columns fit in the registers.
        let (width, most) = (VECTORS * S::f64s::LEN, if S::f64s::LEN == 8 { 6 } else { 2 });
        for start in (0..left.rows).step_by(width) {
            match kernel.family {
                // Naming the family takes its branch out of the loop.
                Kernel::Imq => fill(
                    simd,
                    RadialKernel { family: Kernel::Imq, ..*kernel },
                    &coordinates,
                    right,
                    start,
                    strip,
                ),
                _ => fill(simd, *kernel, &coordinates, right, start, strip),
            }
            for (ours, theirs, factor) in discounts.iter().filter(|it| (start..start + width).contains(&it.0))
            {
                strip.0.iter_mut().for_each(|weights| weights[*theirs][ours - start] *= factor);
            }
            for (axis, wanted) in &self.wanted {
                let along = axis.map(|axis| coordinates[axis]);
                for wanted in wanted.chunks(wanted.len().div_ceil(wanted.len().div_ceil(most))) {
                    match wanted.len() {
                        1 => accumulate::<S, 1>(simd, strip, along, right, wanted, start, sums),
                        2 => accumulate::<S, 2>(simd, strip, along, right, wanted, start, sums),
                        3 => accumulate::<S, 3>(simd, strip, along, right, wanted, start, sums),
                        4 => accumulate::<S, 4>(simd, strip, along, right, wanted, start, sums),
                        5 => accumulate::<S, 5>(simd, strip, along, right, wanted, start, sums),
                        _ => accumulate::<S, 6>(simd, strip, along, right, wanted, start, sums),
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f64]) -> [S::f64s; VECTORS] {
    let (width, mut vectors) = (S::f64s::LEN, [S::f64s::splat(simd, 0.0); VECTORS]);
    let values = &values[..VECTORS * width];
    for k in 0..VECTORS {
        vectors[k] = S::f64s::from_slice(simd, &values[k * width..][..width]);
    }
    vectors
}

/// Coordinates are subtracted directly, because ‖z‖² + ‖z′‖² − 2z·z′ cancels.
#[inline(always)]
fn square_distances<S: Simd>(simd: S, axes: &[[&Lanes; 2]], start: usize, row: usize) -> [S::f64s; VECTORS] {
    let mut squares = [S::f64s::splat(simd, 0.0); VECTORS];
    for [ours, theirs] in axes {
        for (square, z) in squares.iter_mut().zip(load(simd, &ours[start..])) {
            let delta = z - theirs[row];
            *square = delta.mul_add(delta, *square);
        }
    }
    squares
}

#[inline(always)]
fn fill<S: Simd>(
    simd: S,
    kernel: RadialKernel,
    coordinates: &[[&Lanes; 2]],
    right: &Panel,
    start: usize,
    strip: &mut Strip,
) {
    let ((axes, covariates), width) = (coordinates.split_at(kernel.axes), S::f64s::LEN);
    let stretch = kernel.bandwidth.powi(-2);
    for row in 0..right.rows.min(TILE) {
        let mut factors = [S::f64s::splat(simd, right.weights[row]); VECTORS];
        if !covariates.is_empty() {
            for (factor, square) in factors.iter_mut().zip(square_distances(simd, covariates, start, row)) {
                *factor *= profile(simd, kernel.family, 1.0, square)[0];
            }
        }
        let squares = square_distances(simd, axes, start, row);
        for k in 0..VECTORS {
            let [height, slope, _] = profile(simd, kernel.family, stretch, squares[k]);
            (height * factors[k]).store_slice(&mut strip.0[0][row][k * width..][..width]);
            (slope * factors[k]).store_slice(&mut strip.0[1][row][k * width..][..width]);
        }
    }
}

#[inline(always)]
fn accumulate<S: Simd, const COLUMNS: usize>(
    simd: S,
    strip: &Strip,
    along: Option<[&Lanes; 2]>,
    right: &Panel,
    wanted: &[(usize, usize)],
    start: usize,
    sums: &mut [Lanes],
) {
    let columns: [&Lanes; COLUMNS] = std::array::from_fn(|c| right.column(wanted[c].0));
    let (mut totals, width) = ([[S::f64s::splat(simd, 0.0); VECTORS]; COLUMNS], S::f64s::LEN);
    for c in 0..COLUMNS {
        totals[c] = load(simd, &sums[wanted[c].1][start..]);
    }
    if let Some([ours, theirs]) = along {
        let z = load(simd, &ours[start..]);
        for row in 0..right.rows.min(TILE) {
            let mut weights = load(simd, &strip.0[1][row]);
            for k in 0..VECTORS {
                weights[k] *= z[k] - theirs[row];
            }
            add_row(simd, &mut totals, weights, &columns, row);
        }
    } else {
        for row in 0..right.rows.min(TILE) {
            add_row(simd, &mut totals, load(simd, &strip.0[0][row]), &columns, row);
        }
    }
    for c in 0..COLUMNS {
        for k in 0..VECTORS {
            totals[c][k].store_slice(&mut sums[wanted[c].1][start + k * width..][..width]);
        }
    }
}

#[inline(always)]
fn add_row<S: Simd, const COLUMNS: usize>(
    simd: S,
    totals: &mut [[S::f64s; VECTORS]; COLUMNS],
    weights: [S::f64s; VECTORS],
    columns: &[&Lanes; COLUMNS],
    row: usize,
) {
    for c in 0..COLUMNS {
        let value = S::f64s::splat(simd, columns[c][row]);
        for k in 0..VECTORS {
            totals[c][k] = weights[k].mul_add(value, totals[c][k]);
        }
    }
}
