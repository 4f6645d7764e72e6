//! N(ν, w) = log(r^ν K_ν(r)) with w = r², and its derivatives in the order ν.
//!
//! As a function of w it has ∂N/∂w = −½ exp(N(ν − 1, w) − N(ν, w)), so no derivative divides by r.
//! Since K_ν(r) = ½ ∫ exp(νt − r cosh t) dt, the derivatives of log K in ν are the cumulants of t.

use std::f64::consts::LN_2;

use elem_simd_math::f64x::u10 as math;
use fearless_simd::{Level, dispatch, prelude::*};

/// No estimator differentiates a density by its parameters more often.
const MAX_DERIVATIVE: usize = 7;
/// Stands in for r = 0 in derivatives that are infinite there, so that a vanishing factor gives the right limit.
const NEAR_ZERO: f64 = 1e-30;

pub(super) fn matern(derivative: usize, order: f64, w: f64) -> f64 {
    match (derivative, w) {
        (0, 0.0) if order > 0.0 => (order - 1.0) * LN_2 + xsf::gammaln(order),
        (1, 0.0) if order > 0.0 => LN_2 + xsf::digamma(order),
        (_, 0.0) if order > 0.0 => xsf::polygamma(derivative as u32 - 1, order),
        (0, 0.0) => f64::INFINITY,
        (0, f64::INFINITY) => f64::NEG_INFINITY,
        _ => {
            let r = radius(w);
            let rest = [order * r.ln() - r, r.ln()].get(derivative).copied().unwrap_or(0.0);
            log_scaled_k(derivative, order, r) + rest
        }
    }
}

pub(super) fn matern_step(derivative: usize, order: f64, w: f64) -> f64 {
    // At 0 the step is −log(2(ν − 1)), which small r approaches too slowly when ν is near 1.
    if w == 0.0 && order > 1.0 {
        return match derivative {
            0 => -(2.0 * (order - 1.0)).ln(),
            n => (1..n).fold((1.0 - order).recip(), |product, k| product * k as f64 / (1.0 - order)),
        };
    }
    let r = radius(w);
    let step = log_scaled_k(derivative, order - 1.0, r) - log_scaled_k(derivative, order, r);
    if derivative == 0 { step - r.ln() } else { step }
}

fn radius(w: f64) -> f64 {
    if w == 0.0 { NEAR_ZERO } else { w.sqrt() }
}

/// ∂ⁿ/∂νⁿ log(eʳ K_ν(r)).
fn log_scaled_k(derivative: usize, order: f64, r: f64) -> f64 {
    if order.is_finite() && r.is_finite() { by_trapezoid(derivative, order, r) } else { f64::NAN }
}

/// The integrand is analytic and falls doubly exponentially, so the trapezoid rule is exact to rounding.
fn by_trapezoid(derivative: usize, order: f64, r: f64) -> f64 {
    // K is even in its order.
    let (size, sign) = (order.abs(), if order < 0.0 && derivative % 2 == 1 { -1.0 } else { 1.0 });
    let (height, peak) = (size.hypot(r), (size / r).asinh());
    let spacing = (0.6 / height.sqrt()).min(0.2);
    // At s from its peak, the log of the integrand has changed by νs − A(eˢ − 1) − B(e⁻ˢ − 1), where A − B = ν.
    let rates = [size, r / 4.0 * (r / height.midpoint(size))];
    let mut moments = [0.0; MAX_DERIVATIVE + 1];
    let Some(moments) = moments.get_mut(..=derivative) else { return f64::NAN };
    dispatch!(Level::new(), simd => add_moments(simd, rates, spacing, moments));
    sign * match derivative {
        0 => size * (peak - size / (height + r)) + (moments[0] * spacing / 2.0).ln(),
        1 => peak + moments[1] / moments[0],
        _ => last_cumulant(moments),
    }
}

/// Σ sⁿ·exp(νs − A(eˢ − 1) − B(e⁻ˢ − 1)) over the multiples s of `spacing`.
#[inline(always)]
fn add_moments<S: Simd>(simd: S, [order, falling]: [f64; 2], spacing: f64, moments: &mut [f64]) {
    const NEGLIGIBLE: f64 = -45.0;
    const MAX_STEPS: usize = 5000;
    let (width, mut sums) = (S::f64s::LEN, [S::f64s::splat(simd, 0.0); MAX_DERIVATIVE + 1]);
    // The nodes lie half a step off the peak, so that the two sides mirror each other.
    let mut first = S::f64s::splat(simd, 0.0);
    first.as_mut_slice().iter_mut().zip(0..).for_each(|(it, k)| *it = spacing * (f64::from(k) + 0.5));
    for sign in [1.0, -1.0] {
        for step in (0..MAX_STEPS).step_by(width) {
            let distance = first + spacing * step as f64;
            let growth = math::expm1(simd, distance);
            let s = distance * sign;
            // In this form no two large terms cancel.
            let shrinkage = growth / (growth + 1.0);
            let change = if sign > 0.0 { growth } else { -shrinkage };
            let log_height = (s - change) * order - growth * shrinkage * falling;
            let mut term = math::exp(simd, log_height.max(S::f64s::splat(simd, 2.0 * NEGLIGIBLE)));
            for sum in &mut sums[..moments.len()] {
                *sum += term;
                term *= s;
            }
            if log_height.as_slice()[width - 1] <= NEGLIGIBLE {
                break;
            }
        }
    }
    moments.iter_mut().zip(sums).for_each(|(moment, sum)| *moment = sum.reduce_sum());
}

/// κₙ = μₙ − Σ C(n−1, k−1) κₖ μₙ₋ₖ, from moments that are not yet divided by the mass.
pub(super) fn last_cumulant(moments: &[f64]) -> f64 {
    let mut cumulants = vec![0.0];
    for n in 1..moments.len() {
        let lower: f64 = (1..n).map(|k| binomial(n - 1, k - 1) * cumulants[k] * moments[n - k]).sum();
        cumulants.push((moments[n] - lower) / moments[0]);
    }
    cumulants[moments.len() - 1]
}

pub(super) fn binomial(n: usize, k: usize) -> f64 {
    (0..k).fold(1.0, |product, i| product * (n - i) as f64 / (i + 1) as f64)
}
