//! What to fit, and how. The names are those of the command's flags.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, alternatives};
use crate::progress::{Monitor, Progress};

/// Defines a choice that users make by name.
macro_rules! named_choice {
    ($(#[$doc:meta])* $choice:ident, $kind:literal { $($(#[$item_doc:meta])* $item:ident = $name:literal $(| $alias:literal)?,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $choice {
            $($(#[$item_doc])* #[serde(rename = $name)] $item,)+
        }

        impl $choice {
            pub(crate) const NAMES: &[&str] = &[$($name, $($alias,)?)+];
        }

        impl FromStr for $choice {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                match name.to_lowercase().as_str() {
                    $($name $(| $alias)? => Ok(Self::$item),)+
                    _ => {
                        let hint = alternatives(name, Self::NAMES, "choices");
                        Err(Error::Input(format!("unknown {} `{name}`{hint}", $kind)))
                    }
                }
            }
        }

        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(match self { $(Self::$item => $name,)+ })
            }
        }
    };
}

named_choice! {
    /// An estimator.
    Method, "method" {
        /// Score matching.
        Sm = "sm",
        /// Maximum likelihood, with the normalising constant found by quadrature.
        Mle = "mle",
    }
}

#[derive(Clone, Debug)]
pub(crate) enum ModelChoice {
    NameOrFile(String),
    Text(String),
    Formula(String),
}

/// A model and the settings for fitting it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) model: ModelChoice,
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) weights: Option<String>,
    pub(crate) cluster: Option<String>,
    pub(crate) init: Vec<(String, f64)>,
    pub(crate) fix: Vec<(String, f64)>,
    pub(crate) method: Option<Method>,
    pub(crate) standardize: bool,
    pub(crate) level: f64,
    pub(crate) standard_errors: bool,
    pub(crate) seed: u64,
    pub(crate) monitor: Monitor,
}

impl Options {
    /// Fits a built-in model, or the `.stein` file at this path.
    pub fn model(name_or_path: impl Into<String>) -> Self {
        Self::new(ModelChoice::NameOrFile(name_or_path.into()))
    }

    /// Fits the model that this text describes, in the language of `.stein` files.
    pub fn model_source(text: impl Into<String>) -> Self {
        Self::new(ModelChoice::Text(text.into()))
    }

    /// Fits the model whose log density is this formula, up to a constant.
    pub fn formula(formula: impl Into<String>) -> Self {
        Self::new(ModelChoice::Formula(formula.into()))
    }

    fn new(model: ModelChoice) -> Self {
        Self {
            model,
            columns: None,
            weights: None,
            cluster: None,
            init: Vec::new(),
            fix: Vec::new(),
            method: None,
            standardize: true,
            level: 0.95,
            standard_errors: true,
            seed: 0,
            monitor: Monitor::default(),
        }
    }

    /// The modelled columns, in order. By default: those that the formula names, else every number column.
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// A column of frequency weights: a weight of 3 is the same as three equal rows.
    pub fn weights(self, column: impl Into<String>) -> Self {
        Self { weights: Some(column.into()), ..self }
    }

    /// A column whose values mark groups of dependent rows, for standard errors.
    pub fn cluster(self, column: impl Into<String>) -> Self {
        Self { cluster: Some(column.into()), ..self }
    }

    /// A starting value for a parameter, or for every element of an array.
    pub fn init(mut self, name: impl Into<String>, value: f64) -> Self {
        self.init.push((name.into(), value));
        self
    }

    /// Holds a parameter, an element such as `K[1,2]`, or a whole array at a value.
    pub fn fix(mut self, name: impl Into<String>, value: f64) -> Self {
        self.fix.push((name.into(), value));
        self
    }

    /// The estimator. By default: the model's own, else score matching.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Whether defaults allow for each column's scale, so that units do not matter. They do by default.
    pub fn standardize(self, standardize: bool) -> Self {
        Self { standardize, ..self }
    }

    /// The level of the confidence intervals, 0.95 by default.
    pub fn level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// Whether to compute standard errors. They are computed by default.
    pub fn se(self, standard_errors: bool) -> Self {
        Self { standard_errors, ..self }
    }

    /// The seed of everything random, 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// A function that is told how the work is going. It may be called from any thread.
    pub fn progress(self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { monitor: Monitor::new(callback), ..self }
    }
}
