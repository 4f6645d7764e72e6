//! Wald intervals and tests.

use crate::solve::Unknown;

/// Built on the unconstrained scale, so that it stays within the bounds.
pub(crate) fn wald_interval(bounds: &Unknown, estimate: f64, std_error: f64, level: f64) -> [f64; 2] {
    let reach = -xsf::ndtri((1.0 - level) / 2.0) * std_error / bounds.slopes(estimate).0;
    [bounds.moved(estimate, -reach), bounds.moved(estimate, reach)]
}

/// The two-sided test of 0, where 0 is a possible value.
pub(crate) fn p_value(bounds: &Unknown, estimate: f64, std_error: f64) -> Option<f64> {
    (bounds.admits(0.0) && std_error > 0.0).then(|| 2.0 * xsf::ndtr(-(estimate / std_error).abs()))
}
