//! Wald intervals and tests.

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::setting::Setting;
use crate::solve::Unknown;

/// One parameter or derived quantity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Its name, with indices if it is part of an array: `K[1,2]`.
    pub name: String,
    /// Its value. A derived quantity that is not defined at the estimate is NaN.
    #[serde(deserialize_with = "crate::base::saved::nan_for_null")]
    pub estimate: f64,
    /// Its standard error, where there is one.
    pub std_error: Option<f64>,
    /// Its confidence interval, where there is one. An end beyond the range of numbers is left out with it.
    pub ci: Option<[f64; 2]>,
    /// The two-sided p-value for its being 0, unless its bounds rule 0 out.
    pub p_value: Option<f64>,
    /// Whether it was held, not estimated.
    pub fixed: bool,
    /// Whether the likelihood is highest at a limit of this parameter, for which `estimate` stands.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub at_limit: bool,
}

/// Built on the unconstrained scale, so that it stays within the bounds.
pub(crate) fn wald_interval(bounds: &Unknown, estimate: f64, std_error: f64, level: f64) -> [f64; 2] {
    let reach = -xsf::ndtri((1.0 - level) / 2.0) * std_error / bounds.slopes(estimate).0;
    [bounds.moved(estimate, -reach), bounds.moved(estimate, reach)]
}

/// The two-sided test of 0, where 0 is a possible value.
pub(crate) fn p_value(bounds: &Unknown, estimate: f64, std_error: f64) -> Option<f64> {
    (bounds.admits(0.0) && std_error > 0.0).then(|| 2.0 * xsf::ndtr(-(estimate / std_error).abs()))
}

pub(crate) fn check_level(level: f64) -> Result<()> {
    Setting::Level
        .require(0.0 < level && level < 1.0, &format!("lie between 0 and 1, as 0.95 does, but is {level}"))
}
