//! An independent differentiator: dual numbers, with special functions from their definitions.

use std::f64::consts::{FRAC_2_SQRT_PI, TAU};

use num_dual::{DualNum, HyperDual};

/// A number with four infinitesimal parts, and all their products.
pub type Jet = HyperDual<HyperDual<f64>>;

/// A variable, with slope 1 along each of the four directions that `moves` marks.
pub fn variable(value: f64, moves: [bool; 4]) -> Jet {
    let [first, second, third, fourth] = moves.map(f64::from);
    Jet::new(HyperDual::new(value, first, second, 0.0), third.into(), fourth.into(), 0.0.into())
}

pub fn value(jet: Jet) -> f64 {
    jet.re.re
}

/// The value, then the derivatives along the first one, two, three and four directions.
pub fn nested_derivatives(jet: Jet) -> [f64; 5] {
    [jet.re.re, jet.re.eps1, jet.re.eps1eps2, jet.eps1.eps1eps2, jet.eps1eps2.eps1eps2]
}

pub fn largest_part(jet: Jet) -> f64 {
    let parts = [jet.re, jet.eps1, jet.eps2, jet.eps1eps2].map(|it| [it.re, it.eps1, it.eps2, it.eps1eps2]);
    parts.as_flattened().iter().fold(0.0, |largest, part| part.abs().max(largest))
}

/// By the Maclaurin series, for |x| ≤ 2.
pub fn erf(x: Jet) -> Jet {
    let (mut power, mut total) = (x, x);
    for n in (1..40).map(f64::from) {
        power = -power * x * x / n;
        total += power / (2.0 * n + 1.0);
    }
    total * FRAC_2_SQRT_PI
}

/// By Stirling's series at x + 20, for x > 0.
pub fn log_gamma(x: Jet) -> Jet {
    let z = x + 20.0;
    let series = [(1, 12.0), (3, -360.0), (5, 1260.0), (7, -1680.0)].map(|(n, by)| z.powi(-n) / by);
    let shift: Jet = (0..20).map(|k| (x + f64::from(k)).ln()).sum();
    (z - 0.5) * z.ln() - z + TAU.ln() / 2.0 + series.into_iter().sum::<Jet>() - shift
}

/// K_ν(z) = ∫₀^∞ exp(−z cosh t) cosh(νt) dt, for |ν| ≤ 3 and ½ ≤ z ≤ 4.
pub fn log_bessel_k(order: Jet, z: Jet) -> Jet {
    const STEP: f64 = 0.15;
    let height = |t: f64| (-z * t.cosh()).exp() * (order * t).cosh();
    let total: Jet = (1..42).map(|k| height(STEP * f64::from(k))).sum();
    ((total + height(0.0) / 2.0) * STEP).ln()
}
