//! Functions whose derivatives would cancel if they were written out. Each takes the order of the derivative.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, TAU};

use super::bessel::{binomial, last_cumulant};

/// ∂ⁿ/∂zⁿ log Φ(z).
pub(super) fn log_normal_cdf(n: usize, z: f64) -> f64 {
    /// Below this, z + φ/Φ cancels, and the continued fraction is short.
    const LOWER_TAIL: f64 = -4.0;
    let hazard = || FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / xsf::erfcx(-z * FRAC_1_SQRT_2);
    match n {
        0 => xsf::log_ndtr(z),
        1 => hazard(),
        // Φ/φ = ∫₀^∞ exp(zt − t²/2) dt, so the derivatives of its logarithm are the cumulants of t.
        // The ratios of successive moments are the tails of Laplace's continued fraction.
        _ if z < LOWER_TAIL => {
            let (mut moments, mut ratio) = (vec![1.0; n + 1], 0.0);
            for k in (1..n + 50).rev() {
                ratio = k as f64 / (ratio - z);
                moments.iter_mut().skip(k).for_each(|moment| *moment *= ratio);
            }
            last_cumulant(&moments) - f64::from(n == 2)
        }
        // Leibniz's rule on h′ = −h·(z + h), for h = φ/Φ.
        _ => {
            let mut h = vec![hazard()];
            for m in 0..n - 1 {
                let factor = |k: usize| h[k] + [z, 1.0].get(k).unwrap_or(&0.0);
                h.push(-(0..=m).map(|k| binomial(m, k) * h[m - k] * factor(k)).sum::<f64>());
            }
            h[n - 1]
        }
    }
}

/// ∂ⁿ/∂uⁿ of L(u) = log(1 + u)/u.
pub(super) fn log1p_ratio(n: usize, u: f64) -> f64 {
    /// Each derivative by the recurrence loses a factor of 1/u; within this, 40 terms of the series suffice.
    const NEAR_ZERO: f64 = 0.25;
    if u == 0.0 || (n > 0 && u.abs() < NEAR_ZERO) {
        let (mut term, mut total) = (falling(-1.0, n), 0.0);
        for j in 1..=40 {
            total += term / (n + j) as f64;
            term *= -u * (n + j) as f64 / j as f64;
        }
        return total;
    }
    // Leibniz's rule on u·L = log(1 + u).
    (1..=n).fold(u.ln_1p() / u, |lower, k| (power_derivative(k - 1, -1, 1.0 + u) - k as f64 * lower) / u)
}

/// ∂ⁿ/∂aⁿ of log Γ(a) less Stirling's approximation, (a − ½) log a − a + ½ log 2π.
pub(super) fn stirling_error(n: usize, a: f64) -> f64 {
    /// From here on the series is exact to rounding.
    const LARGE: f64 = 15.0;
    const SERIES: [f64; 6] = [12.0, -360.0, 1260.0, -1680.0, 1188.0, -360360.0 / 691.0];
    match n {
        _ if a >= LARGE => {
            SERIES.iter().zip(0..).map(|(divisor, j)| power_derivative(n, -2 * j - 1, a) / divisor).sum()
        }
        _ if a.is_nan() || a <= 0.0 => f64::NAN,
        0 => xsf::gammaln(a) - (a - 0.5) * a.ln() + a - TAU.ln() / 2.0,
        1 => xsf::digamma(a) - a.ln() + 0.5 / a,
        _ => {
            let approximation = power_derivative(n - 2, -1, a) - power_derivative(n - 1, -1, a) / 2.0;
            xsf::polygamma(n as u32 - 1, a) - approximation
        }
    }
}

/// ∂ⁿ/∂aⁿ of a^power.
fn power_derivative(n: usize, power: i32, a: f64) -> f64 {
    falling(power.into(), n) * a.recip().powi(n as i32 - power)
}

/// a(a − 1)…(a − n + 1)
fn falling(a: f64, n: usize) -> f64 {
    (0..n).map(|k| a - k as f64).product()
}
