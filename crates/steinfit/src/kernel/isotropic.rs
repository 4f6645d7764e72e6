//! The Stein kernel in one fused loop, where the tangent of element j is τ·eⱼ, with one τ for each row.
//! That covers the default diffusion and every scalar one. With v = u/τ, the sum over j is
//!
//! ττ′·(f·v·v′ − 2f′·((v − v′)·δ + d) − 4f″·‖δ‖²).

use fearless_simd::{Level, dispatch, prelude::*};

use super::Kernel;
use super::inverse_root::without_divider;
use super::{Element, Lanes, Panel, RadialKernel, TILE, profile};

/// Panels in units of the bandwidth, with τ folded into the weights.
pub(crate) struct Isotropic {
    family: Kernel,
    panels: Vec<Packed>,
}

struct Packed {
    axes: Vec<Axis>,
    weights: Lanes,
}

#[repr(align(64))]
struct Axis {
    z: Lanes,
    v: Lanes,
}

impl Isotropic {
    /// `None` unless the elements have this form on every panel, with τ not zero.
    pub fn recognize(kernel: RadialKernel, elements: &[&Element], panels: &[Panel]) -> Option<Self> {
        let (_, tau) = *elements.first()?.tangent.first()?;
        let pack = |panel: &Panel| {
            let taus = panel.column(tau);
            let axis = |(j, element): (usize, &&Element)| {
                let [(along, tangent)] = element.tangent[..] else { return None };
                let is_tau =
                    panel.column(tangent).iter().zip(taus).all(|(a, b)| (a - b).abs() <= 1e-14 * b.abs());
                let u = panel.column(element.value);
                let scaled = |i: usize| u[i] * kernel.bandwidth / taus[i];
                let v = std::array::from_fn(|i| if i < panel.rows { scaled(i) } else { 0.0 });
                let z = panel.column(j).map(|z| z / kernel.bandwidth);
                // Products of four of these must not overflow.
                (along == j && is_tau && v.iter().chain(&z).all(|it| it.abs() < 1e70))
                    .then_some(Axis { z, v })
            };
            let weights = std::array::from_fn(|i| panel.weights[i] * taus[i] / kernel.bandwidth);
            Some(Packed { axes: elements.iter().enumerate().map(axis).collect::<Option<_>>()?, weights })
        };
        if kernel.covariates > 0 || elements.len() != kernel.axes {
            return None;
        }
        Some(Self { family: kernel.family, panels: panels.iter().map(pack).collect::<Option<_>>()? })
    }

    /// The weighted sum over the pairs of a row of this panel and a row of any later one.
    pub fn sum_with_later(&self, index: usize) -> f64 {
        let (left, later) = (&self.panels[index], &self.panels[index + 1..]);
        dispatch!(Level::new(), simd => match (self.family, width(simd)) {
            // Naming the family takes its branch out of the loop.
            (Kernel::Imq, 8) => sum_pairs::<_, 8>(simd, Kernel::Imq, left, later),
            // More would spill from AVX2's 16 registers.
            (Kernel::Imq, 4) => sum_pairs::<_, 2>(simd, Kernel::Imq, left, later),
            (Kernel::Imq, _) => sum_pairs::<_, 4>(simd, Kernel::Imq, left, later),
            (family, _) => sum_pairs::<_, 4>(simd, family, left, later),
        })
    }
}

#[inline(always)]
fn width<S: Simd>(_: S) -> usize {
    S::f64s::LEN
}

/// `UNROLL` vectors are in flight, which hides the latency of the root.
#[inline(always)]
fn sum_pairs<S: Simd, const UNROLL: usize>(simd: S, family: Kernel, left: &Packed, others: &[Packed]) -> f64 {
    let splat = |value: f64| S::f64s::splat(simd, value);
    // The inverse multiquadric needs 1 + ‖δ‖², and then 4f″‖δ‖² = 3f³(1 − f²).
    let (first_square, first_cross) = if family == Kernel::Imq { (1.0, -3.0) } else { (0.0, 0.0) };
    let first_cross = first_cross + left.axes.len() as f64;
    let mut total = 0.0;
    for right in others {
        for start in (0..TILE).step_by(UNROLL * S::f64s::LEN) {
            let mut sums = [splat(0.0); UNROLL];
            for row in 0..TILE {
                let [mut square, mut cross, mut product] =
                    [[splat(first_square); UNROLL], [splat(first_cross); UNROLL], [splat(0.0); UNROLL]];
                for (ours, theirs) in left.axes.iter().zip(&right.axes) {
                    let (other_z, other_v) = (splat(theirs.z[row]), splat(theirs.v[row]));
                    for k in 0..UNROLL {
                        let (delta, v) =
                            (load(simd, &ours.z, start, k) - other_z, load(simd, &ours.v, start, k));
                        square[k] = delta.mul_add(delta, square[k]);
                        cross[k] = (v - other_v).mul_add(delta, cross[k]);
                        product[k] = v.mul_add(other_v, product[k]);
                    }
                }
                let weight = splat(right.weights[row]);
                if family == Kernel::Imq {
                    for k in (0..UNROLL).step_by(2) {
                        let roots = inverse_roots(simd, [square[k], square[k + 1]], k >= UNROLL / 2);
                        for (k, [root, ratio]) in [(k, roots[0]), (k + 1, roots[1])] {
                            let rest = ratio.mul_add(ratio.mul_add(splat(3.0), cross[k]), product[k]);
                            sums[k] = (rest * weight).mul_add(root, sums[k]);
                        }
                    }
                    continue;
                }
                for k in 0..UNROLL {
                    let [height, slope, bend] = profile(simd, family, 1.0, square[k]);
                    let pair = height * product[k] - slope.mul_add(cross[k], bend * square[k]);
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

/// 1/√x and 1/x for two vectors. The divider and the multipliers work side by side, so each takes some of them.
#[inline(always)]
fn inverse_roots<S: Simd>(simd: S, [a, b]: [S::f64s; 2], spare_divider: bool) -> [[S::f64s; 2]; 2] {
    if spare_divider && let (Some(a), Some(b)) = (without_divider(simd, a), without_divider(simd, b)) {
        return [[a, a * a], [b, b * b]];
    }
    let shared = S::f64s::splat(simd, 1.0) / (a * b);
    let (a, b) = (shared * b, shared * a);
    [[a.sqrt(), a], [b.sqrt(), b]]
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &Lanes, start: usize, vector: usize) -> S::f64s {
    S::f64s::from_slice(simd, &lanes[start + vector * S::f64s::LEN..][..S::f64s::LEN])
}
