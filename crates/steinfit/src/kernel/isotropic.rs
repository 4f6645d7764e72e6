//! The Stein kernel in one fused loop, where the tangent of element j is τ·eⱼ, with one τ for each row.
//! That covers the default diffusion and every scalar one. Summed over j, the inner product is
//!
//! f·u·u′ + 2f′·(τ u′·δ − τ′ u·δ − dττ′) − 4f″·ττ′‖δ‖².

use fearless_simd::{Level, dispatch, prelude::*};

use super::{Element, Lanes, Panel, RadialKernel, TILE, profile};
use crate::options::Kernel;

/// Vectors in flight, which hide the latency of the root and the division.
const UNROLL: usize = 4;

pub(crate) struct Isotropic {
    kernel: RadialKernel,
    /// The column of each uⱼ.
    values: Vec<usize>,
    /// The column of τ.
    spread: usize,
}

impl Isotropic {
    /// `None` unless the elements have this form on every panel.
    pub fn recognize(kernel: RadialKernel, elements: &[&Element], panels: &[Panel]) -> Option<Self> {
        let (_, spread) = *elements.first()?.tangent.first()?;
        let equals_spread = |column: usize| {
            let mut pairs =
                panels.iter().flat_map(|panel| panel.column(column).iter().zip(panel.column(spread)));
            column == spread || pairs.all(|(a, b)| (a - b).abs() <= 1e-14 * b.abs())
        };
        let is_along_axis = |(j, element): (usize, &&Element)| matches!(element.tangent[..], [(axis, column)] if axis == j && equals_spread(column));
        (kernel.covariates == 0
            && elements.len() == kernel.axes
            && elements.iter().enumerate().all(is_along_axis))
        .then(|| Self { kernel, values: elements.iter().map(|element| element.value).collect(), spread })
    }

    /// The weighted sum over the pairs of a row of `left` and a row of any of `others`.
    pub fn sum(&self, left: &Panel, others: &[Panel]) -> f64 {
        dispatch!(Level::new(), simd => match self.kernel.family {
            // Naming the family takes its branch out of the loop.
            Kernel::Imq => self.sum_with(simd, Kernel::Imq, left, others),
            family => self.sum_with(simd, family, left, others),
        })
    }

    #[inline(always)]
    fn sum_with<S: Simd>(&self, simd: S, family: Kernel, left: &Panel, others: &[Panel]) -> f64 {
        let (stretch, width) = (self.kernel.bandwidth.powi(-2), S::f64s::LEN);
        let (zero, dimension) = (S::f64s::splat(simd, 0.0), self.values.len() as f64);
        let mut total = 0.0;
        let mut axes: Vec<[&Lanes; 4]> = Vec::with_capacity(self.values.len());
        for right in others {
            axes.clear();
            for (axis, value) in self.values.iter().enumerate() {
                axes.push([left.column(axis), left.column(*value), right.column(axis), right.column(*value)]);
            }
            let (our_spreads, their_spreads) = (left.column(self.spread), right.column(self.spread));
            for start in (0..TILE).step_by(UNROLL * width) {
                let mut sums = [zero; UNROLL];
                for row in 0..right.rows.min(TILE) {
                    let [mut square, mut product, mut ours, mut theirs] = [[zero; UNROLL]; 4];
                    for [z, u, other_z, other_u] in &axes {
                        let other_u = S::f64s::splat(simd, other_u[row]);
                        for k in 0..UNROLL {
                            let (delta, u) =
                                (load(simd, z, start, k) - other_z[row], load(simd, u, start, k));
                            square[k] = delta.mul_add(delta, square[k]);
                            product[k] = u.mul_add(other_u, product[k]);
                            ours[k] = u.mul_add(delta, ours[k]);
                            theirs[k] = other_u.mul_add(delta, theirs[k]);
                        }
                    }
                    let weight = S::f64s::splat(simd, right.weights[row]);
                    let minus_spread = S::f64s::splat(simd, -their_spreads[row]);
                    for k in 0..UNROLL {
                        let [height, slope, bend] = profile(simd, family, stretch, square[k]);
                        let spread = load(simd, our_spreads, start, k);
                        let first = spread
                            .mul_add(theirs[k] - dimension * their_spreads[row], ours[k] * minus_spread);
                        let second = spread * minus_spread * square[k];
                        let pair = height.mul_add(product[k], slope.mul_add(first, bend * second));
                        sums[k] = pair.mul_add(weight, sums[k]);
                    }
                }
                for (k, sum) in sums.into_iter().enumerate() {
                    total += (sum * load(simd, &left.weights, start, k)).reduce_sum();
                }
            }
        }
        total
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &Lanes, start: usize, vector: usize) -> S::f64s {
    S::f64s::from_slice(simd, &lanes[start + vector * S::f64s::LEN..][..S::f64s::LEN])
}
