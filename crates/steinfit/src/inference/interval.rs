//! Wald intervals and tests, against Student's t.

use serde::{Deserialize, Serialize};
use steinfit_expr::Range;

use crate::base::choice::named_choice;
use crate::base::{Result, Setting};
use crate::solve::Unknown;

named_choice! {
    /// Which standard errors a fit has. `true` stands for `Auto`, and `false` for `None`.
    StandardErrors, "kind of standard errors" {
        /// The sandwich, which holds under a wrong model too; or the bootstrap, for a model too rough for that.
        Auto = "auto" | "true",
        /// The inverse observed information, which assumes that the model is right. Only the likelihood has it.
        Model = "model",
        /// No standard errors.
        None = "none" | "false",
    }
}

impl From<bool> for StandardErrors {
    fn from(wanted: bool) -> Self {
        if wanted { Self::Auto } else { Self::None }
    }
}

/// One parameter or derived quantity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Its name, with indices if it is part of an array: `K[1,2]`.
    pub name: String,
    /// Its value. A derived quantity that is not defined at the estimate is NaN.
    #[serde(deserialize_with = "crate::base::saved::nan_for_null")]
    pub estimate: f64,
    /// Its standard error, where there is one. It has no correction for small samples.
    pub std_error: Option<f64>,
    /// The standard deviation that simulation adds to it, if it was found by particles. `std_error` includes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub monte_carlo_error: Option<f64>,
    /// Its confidence interval, where there is one. An end beyond the range of numbers is left out with it.
    pub ci: Option<[f64; 2]>,
    /// The degrees of freedom of its interval and p-value; `None` if it has neither, or they come from the normal.
    pub df: Option<f64>,
    /// The statistic that gives its p-value, where that comes from Student's t.
    pub t: Option<f64>,
    /// The two-sided p-value for its being 0, unless its bounds rule 0 out.
    pub p_value: Option<f64>,
    /// Whether it was held, not estimated.
    pub fixed: bool,
    /// Whether the likelihood is highest at a limit of this parameter, for which `estimate` stands.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub at_limit: bool,
}

/// What an interval and a test are made from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    /// The standard error, widened for a small sample.
    pub scale: f64,
    /// Infinite for the normal.
    pub df: f64,
}

impl Spread {
    pub fn normal(std_error: f64) -> Self {
        Self { scale: std_error, df: f64::INFINITY }
    }

    /// Half the width of an interval, in scales.
    fn reach(self, level: f64) -> f64 {
        let tail = (1.0 - level) / 2.0;
        -if self.df.is_finite() { xsf::stdtri(self.df, tail) } else { xsf::ndtri(tail) }
    }

    fn p_value(self, t: f64) -> f64 {
        2.0 * if self.df.is_finite() { xsf::stdtr(self.df, -t.abs()) } else { xsf::ndtr(-t.abs()) }
    }
}

impl Estimate {
    /// With no interval yet.
    pub(crate) fn new(name: &str, estimate: f64, std_error: Option<f64>) -> Self {
        let name = name.into();
        Self {
            name,
            estimate,
            std_error,
            monte_carlo_error: None,
            ci: None,
            df: None,
            t: None,
            p_value: None,
            fixed: false,
            at_limit: false,
        }
    }

    /// The interval and the test are both made on the unconstrained scale of the range's limits, so they agree. The
    /// interval is then cut at the range's bounds.
    pub(crate) fn with_interval(self, Range { bounds, limits }: Range, spread: Spread, level: f64) -> Self {
        let estimate = self.estimate;
        let link = Unknown { lower: limits[0], upper: limits[1], ..Unknown::unbounded() };
        let link = if link.admits(estimate) { link } else { Unknown::unbounded() };
        let scale = spread.scale / link.slopes(estimate).0;
        let reach = spread.reach(level) * scale;
        // Rounding can leave an estimate just outside its bounds.
        let (lowest, highest) = (bounds[0].min(estimate), bounds[1].max(estimate));
        let ci = [-reach, reach].map(|step| link.moved(estimate, step).clamp(lowest, highest));
        let t = (bounds[0] < 0.0 && 0.0 < bounds[1] && scale > 0.0)
            .then(|| (link.unconstrained(estimate) - link.unconstrained(0.0)) / scale)
            .filter(|it| it.is_finite());
        let df = spread.df.is_finite().then_some(spread.df);
        let ci = ci.iter().all(|end| end.is_finite()).then_some(ci);
        Self { ci, df, t: df.and(t), p_value: t.map(|t| spread.p_value(t)), ..self }
    }
}

pub(crate) fn check_level(level: f64) -> Result<()> {
    Setting::Level
        .require(0.0 < level && level < 1.0, &format!("lie between 0 and 1, as 0.95 does, but is {level}"))
}

#[cfg(test)]
mod tests {
    use super::Spread;

    #[test]
    fn quantiles_and_tails_are_scipys() {
        let student = |df| Spread { scale: 1.0, df };
        for (df, level, expected) in [
            (1.0, 0.95, 12.706204736174694),
            (2.5, 0.95, 3.5746548420036817),
            (7.3, 0.99, 3.451031655622185),
            (18.0, 0.5, 0.6883638064662002),
            (1e3, 0.95, 1.9623390808264083),
            (1e7, 0.95, 1.959964221767205),
            (1e12, 0.95, 1.9599639845424262),
        ] {
            assert!((student(df).reach(level) / expected - 1.0).abs() < 1e-9, "{df}");
        }
        for (df, t, expected) in [
            (2.5, 3.0, 0.07257609554903183),
            (7.3, -0.1, 0.9230354971398295),
            (18.0, 40.0, 4.865261692304997e-19),
            (1e3, 30.0, 1.5374687444043095e-141),
            (1e7, 5.0, 5.733128075008536e-07),
        ] {
            assert!((student(df).p_value(t) / expected - 1.0).abs() < 1e-7, "{df}");
        }
    }
}
