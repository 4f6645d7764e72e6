//! F(b, z) = log ₀F₁(; b; z), for b > 0 and z ≥ 0.
//!
//! It is log I_ν(r) less its leading power, with ν = b − 1 and r = 2√z, and so is smooth at 0.
//! Its slope S = ∂F/∂z has ∂S/∂z = S·(S(b + 1) − S(b)), which gives every higher derivative.

use std::f64::consts::TAU;

/// Beyond this √(ν² + r²), three terms of Debye's expansion are exact to rounding. Within it, the
/// power series cannot overflow.
const DEBYE_FROM: f64 = 500.0;
/// Below this z/b the power series is short at any order, where Debye's expansion would cancel.
const SHORT_SERIES: f64 = 100.0;

pub(super) fn value(b: f64, z: f64) -> f64 {
    let order = b - 1.0;
    let s = order.hypot(2.0 * z.sqrt());
    if !(b > 0.0 && z >= 0.0) {
        f64::NAN
    } else if z == f64::INFINITY {
        z
    } else if s < DEBYE_FROM || z < SHORT_SERIES * b {
        let (mut term, mut total, mut k) = (z / b, 0.0, 1.0);
        while term > f64::EPSILON / 8.0 * total {
            total += term;
            term *= z / ((b + k) * (k + 1.0));
            k += 1.0;
        }
        total.ln_1p()
    } else {
        let p = (order / s).powi(2);
        let first = (3.0 - 5.0 * p) / 24.0;
        let second = (81.0 + p * (-462.0 + p * 385.0)) / 1152.0;
        let third = (30375.0 + p * (-369603.0 + p * (765765.0 - p * 425425.0))) / 414720.0;
        let correction = ((first + (second + third / s) / s) / s).ln_1p();
        xsf::gammaln(b) + s - order * order.midpoint(s).ln() - (TAU * s).ln() / 2.0 + correction
    }
}

pub(super) fn slope(b: f64, z: f64) -> f64 {
    let root = z.sqrt();
    if b > 0.0 { (b + root * xsf::iv_ratio(b + 1.0, 2.0 * root)).recip() } else { f64::NAN }
}

/// S(b + 1) − S(b). The Bessel ratios tend to 1, so their complements are subtracted instead.
pub(super) fn slope_step(b: f64, z: f64) -> f64 {
    let root = z.sqrt();
    let gap = xsf::iv_ratio_c(b + 2.0, 2.0 * root) - xsf::iv_ratio_c(b + 1.0, 2.0 * root);
    slope(b, z) * slope(b + 1.0, z) * (root * gap - 1.0)
}
