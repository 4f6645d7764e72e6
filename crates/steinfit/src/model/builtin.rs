//! The built-in models. Each is a model file, whose first line describes it.

use crate::base::{Message, Setting};

/// A model that comes with steinfit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BuiltinModel {
    /// The name to give to [`Options::model`](crate::Options::model).
    pub name: &'static str,
    /// Its model file.
    pub source: &'static str,
}

macro_rules! builtin_models {
    ($($name:literal,)+) => {
        &[$(BuiltinModel { name: $name, source: include_str!(concat!("../../models/", $name, ".stein")) },)+]
    };
}

/// The built-in models.
pub fn models() -> &'static [BuiltinModel] {
    builtin_models![
        "normal",
        "multivariate-normal",
        "student-t",
        "multivariate-t",
        "quartic",
        "normal-mixture",
        "laplace",
        "generalized-normal",
        "bessel",
        "skew-normal",
        "generalized-extreme-value",
        "gamma",
        "beta",
        "log-normal",
        "weibull",
        "von-mises",
        "torus-graph",
        "von-mises-fisher",
        "bingham",
        "fisher-bingham",
        "kent",
        "dirichlet",
        "ppi",
        "ising",
        "poisson",
        "negative-binomial",
        "conway-maxwell-poisson",
    ]
}

/// What to type for a model that goes by another name here, or was misspelt.
pub(super) fn suggestion(name: &str) -> Option<Message> {
    let held = |model: &str, value: &str| Some(message!("`{model}` with {}", Setting::Fix.to(value)));
    let known = match name.to_lowercase().replace(['-', '_', ' '], "").as_str() {
        "gaussian" | "gauss" => "`normal` or `multivariate-normal`",
        "t" | "student" => "`student-t`",
        "cauchy" => return held("student-t", "nu=1"),
        "exponential" => return held("gamma", "shape=1"),
        "gev" | "genextreme" => "`generalized-extreme-value`",
        "gumbel" => return held("generalized-extreme-value", "shape=0"),
        "negbin" | "nbinom" => "`negative-binomial`",
        "geometric" => return held("negative-binomial", "size=1"),
        "vmf" | "fisher" => "`von-mises-fisher`",
        "mvt" => "`multivariate-t`",
        "fb5" => "`kent`",
        _ => {
            return steinfit_expr::nearest(name, models().iter().map(|it| it.name))
                .map(|it| message!("`{it}`"));
        }
    };
    Some(known.into())
}

impl BuiltinModel {
    /// One line that says what it is.
    pub fn summary(&self) -> &'static str {
        summary(self.source)
    }
}

/// A model file's first line, if that is a comment.
pub(crate) fn summary(source: &str) -> &str {
    source.lines().next().and_then(|line| line.strip_prefix('#')).unwrap_or_default().trim()
}
