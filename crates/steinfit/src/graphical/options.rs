//! Which graph to fit, and how. The names are those of the command's flags.

use std::ops::ControlFlow;

use super::GraphModel;
use crate::base::choice::named_choice;
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;
use crate::base::setting::Setting;
use crate::options::Options;

const MAX_STEPS: usize = 1000;

named_choice! {
    /// A way to choose a step of the penalty path.
    Selection, "selection" {
        /// The extended Bayesian information criterion of each step's edges, refitted without a penalty.
        Ebic = "ebic",
        /// The loss of that refit on held-out rows, in five folds.
        Cv = "cv",
    }
}

/// A graphical model and the settings for fitting it.
#[derive(Clone, Debug)]
#[must_use]
pub struct GraphOptions {
    pub(super) model: GraphModel,
    /// The settings that a fit has too. Its model states only the domain.
    pub(super) shared: Options,
    pub(super) lambda: Option<f64>,
    pub(super) path: Option<usize>,
    pub(super) select: Option<Selection>,
    pub(super) multiplier: Option<f64>,
}

impl GraphOptions {
    /// Fits this model along a penalty path, and chooses a step by the extended BIC.
    pub fn new(model: GraphModel) -> Self {
        let shared = Options::model_source(format!("x: {}[d]\nlog_density = sum(x)", model.domain()));
        Self { model, shared, lambda: None, path: None, select: None, multiplier: None }
    }

    fn with(self, set: impl FnOnce(Options) -> Options) -> Self {
        Self { shared: set(self.shared), ..self }
    }

    /// The nodes, in order. By default: every number column, and for spins those of two labels too.
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|it| it.columns(names))
    }

    /// A column of frequency weights: a weight of 3 is the same as three equal rows.
    pub fn weights(self, column: impl Into<String>) -> Self {
        self.with(|it| it.weights(column))
    }

    /// A column whose values mark groups of dependent rows, for the choice of a step and for tests.
    pub fn cluster(self, column: impl Into<String>) -> Self {
        self.with(|it| it.cluster(column))
    }

    /// Whether the angles of a torus graph are in degrees.
    pub fn degrees(self, degrees: bool) -> Self {
        self.with(|it| it.degrees(degrees))
    }

    /// The diffusion m(x), as a formula for a vector in which each entry depends only on its own column.
    pub fn diffusion(self, formula: impl Into<String>) -> Self {
        self.with(|it| it.diffusion(formula))
    }

    /// One penalty, in place of a path. At 0 every edge gets a test.
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }

    /// The number of steps from the largest penalty down to 1% of it. By default there are 50, but the path
    /// ends once a step has been chosen and the graph has more than 50,000 couplings.
    pub fn path(self, steps: usize) -> Self {
        Self { path: Some(steps), ..self }
    }

    /// How a step of the path is chosen.
    pub fn select(self, selection: Selection) -> Self {
        Self { select: Some(selection), ..self }
    }

    /// The factor on the Gram blocks' diagonals, which keeps the loss bounded. By default it is 1, unless rows
    /// are few.
    pub fn multiplier(self, multiplier: f64) -> Self {
        Self { multiplier: Some(multiplier), ..self }
    }

    /// Whether the loss and the penalty allow for each column's scale, so that units do not matter. They do by
    /// default.
    pub fn standardize(self, standardize: bool) -> Self {
        self.with(|it| it.standardize(standardize))
    }

    /// The level of the confidence intervals at a penalty of 0; 0.95 by default.
    pub fn level(self, level: f64) -> Self {
        self.with(|it| it.level(level))
    }

    /// The seed of the folds, 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        self.with(|it| it.seed(seed))
    }

    /// A function that is told how the work is going, and may stop it. It can be called from any thread.
    pub fn progress(self, callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        self.with(|it| it.progress(callback))
    }

    pub(super) fn check(&self) -> Result<()> {
        self.shared.check_ranges()?;
        let is_ising = self.model == GraphModel::Ising;
        let fault = if self.lambda.is_some_and(|it| !(it >= 0.0 && it.is_finite())) {
            message!("{} must be a number, 0 or more", Setting::Lambda)
        } else if self.path.is_some_and(|steps| !(2..=MAX_STEPS).contains(&steps)) {
            message!("{} must lie between 2 and the limit of {MAX_STEPS}", Setting::Path)
        } else if self.multiplier.is_some_and(|it| !(1.0..=100.0).contains(&it)) {
            message!("{} must lie between 1 and 100", Setting::Multiplier)
        } else if self.lambda.is_some() && (self.path.is_some() || self.select.is_some()) {
            message!(
                "{} fixes the penalty, so it cannot be combined with {} or {}; leave one out",
                Setting::Lambda,
                Setting::Path,
                Setting::Select
            )
        } else if is_ising && self.multiplier.is_some_and(|it| it != 1.0) {
            message!(
                "{} does not apply to ising, whose loss is always bounded; leave it out",
                Setting::Multiplier
            )
        } else if is_ising && self.shared.diffusion.is_some() {
            message!(
                "{} does not apply to ising, whose spins have no derivative; leave it out",
                Setting::Diffusion
            )
        } else if self.shared.spec.degrees && self.model != GraphModel::Torus {
            message!(
                "{} applies only to {}; choose that, or leave it out",
                Setting::Degrees,
                Setting::Model.to("torus")
            )
        } else {
            return Ok(());
        };
        Err(Error::Input(fault))
    }
}
