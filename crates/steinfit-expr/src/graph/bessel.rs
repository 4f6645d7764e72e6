//! N(ν, w) = log(r^ν K_ν(r)) with w = r², and its derivatives in the order ν.
//!
//! As a function of w it has ∂N/∂w = −½ exp(N(ν − 1, w) − N(ν, w)), so no derivative divides by r.
//! Since K_ν(r) = ½ ∫ exp(νt − r cosh t) dt, the derivatives of log K in ν are the cumulants of t.

use std::f64::consts::LN_2;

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
    if !(order.is_finite() && r.is_finite()) {
        return f64::NAN;
    }
    // Outside these ranges the library's routine overflows or loses digits.
    if derivative == 0 && order.abs() < 50.0 && r < 1e4 {
        let scaled = xsf::bessel_ke(order.abs(), r);
        if scaled.is_normal() {
            return scaled.ln();
        }
    }
    by_trapezoid(derivative, order, r)
}

/// The integrand is analytic and falls doubly exponentially, so the trapezoid rule is exact to rounding.
fn by_trapezoid(derivative: usize, order: f64, r: f64) -> f64 {
    const NEGLIGIBLE: f64 = -45.0;
    const MAX_STEPS: i32 = 5000;
    let peak = (order / r).asinh();
    let spacing = (0.6 / order.hypot(r).sqrt()).min(0.2);
    // cosh(a + s) − cosh a = 2 sinh(a + s/2) sinh(s/2)
    let log_height = |s: f64| order * s - 2.0 * r * (peak + s / 2.0).sinh() * (s / 2.0).sinh();
    let mut moments = vec![0.0; derivative + 1];
    for (direction, first) in [(1.0, 0), (-1.0, 1)] {
        let offsets = (first..MAX_STEPS).map(|step| direction * spacing * f64::from(step));
        for (s, height) in offsets.map(|s| (s, log_height(s))).take_while(|(_, height)| *height > NEGLIGIBLE)
        {
            let mut term = height.exp();
            for moment in &mut moments {
                *moment += term;
                term *= s;
            }
        }
    }
    match derivative {
        0 => order * peak - 2.0 * r * (peak / 2.0).sinh().powi(2) + (moments[0] * spacing / 2.0).ln(),
        1 => peak + moments[1] / moments[0],
        _ => last_cumulant(&moments),
    }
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
