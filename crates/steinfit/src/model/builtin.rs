//! The built-in models. Each is a model file, whose first line describes it.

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
        "quartic",
        "normal-mixture",
        "laplace",
        "generalized-normal",
        "bessel",
        "gamma",
        "beta",
        "von-mises",
        "torus-graph",
        "von-mises-fisher",
        "bingham",
        "fisher-bingham",
        "dirichlet",
        "ppi",
        "ising",
        "conway-maxwell-poisson",
    ]
}

impl BuiltinModel {
    /// One line that says what it is.
    pub fn summary(&self) -> &'static str {
        self.source.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}
