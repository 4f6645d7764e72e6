//! Which graph to fit, and how.

use std::ops::ControlFlow;

use super::GraphModel;
use crate::base::choice::{named_choice, setters};
use crate::base::{Observer, Progress, Result, Setting};
use crate::data::Missing;
use crate::inference::check_level;
use crate::model::{ModelChoice, Specification};

const MAX_STEPS: usize = 1000;
const MAX_RESAMPLES: usize = 100_000;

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
    /// Its model states only the domain.
    pub(super) spec: Specification,
    pub(super) domain: Option<String>,
    pub(super) stability: Option<usize>,
    pub(super) diffusion: Option<String>,
    pub(super) lambda: Option<f64>,
    pub(super) path: Option<usize>,
    pub(super) select: Option<Selection>,
    pub(super) multiplier: Option<f64>,
    pub(super) standardize: bool,
    pub(super) level: f64,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

impl GraphOptions {
    /// Fits this model along a penalty path, and chooses a step.
    pub fn new(model: GraphModel) -> Self {
        let source = format!("x: {}[d]\nlog_density = sum(x)", model.domain());
        let (spec, standardize, level) = (Specification::new(ModelChoice::Text(source)), true, 0.95);
        let (diffusion, lambda, path, select, multiplier, seed, observer) = Default::default();
        let (domain, stability) = Default::default();
        Self {
            model,
            spec,
            domain,
            stability,
            diffusion,
            lambda,
            path,
            select,
            multiplier,
            standardize,
            level,
            seed,
            observer,
        }
    }

    setters! {
        /// The nodes, in order. By default: every number column, and for spins or the mixed model those of a few labels too.
        columns(names: impl IntoIterator<Item = impl Into<String>>)
            => spec.columns = Some(names.into_iter().map(Into::into).collect());
        /// A column of frequency weights: a weight of 3 is the same as three equal rows.
        weights(column: impl Into<String>) => spec.weights = Some(column.into());
        /// A column whose values mark groups of dependent rows, for the choice of a step and for tests.
        cluster(column: impl Into<String>) => spec.cluster = Some(column.into());
        /// How the mixed model reads some columns, as in `age=gaussian,pain=ordinal,site=categorical`.
        domain(kinds: impl Into<String>) => domain = Some(kinds.into());
        /// Whether rows that lack some cells are used, as they are by default, or dropped.
        missing(missing: Missing) => spec.incomplete.uses_missing = missing == Missing::Use;
        /// Refits so many resamples, which give each pair its share of selections and an interval for its weight.
        stability(resamples: usize) => stability = Some(resamples);
        /// A column of groups, between which each edge is tested for a difference.
        group(column: impl Into<String>) => spec.group = Some(column.into());
        /// Whether the angles of a torus graph are in degrees.
        degrees(degrees: bool) => spec.degrees = degrees;
        /// The diffusion m(x), as a formula for a vector in which each entry depends only on its own column.
        diffusion(formula: impl Into<String>) => diffusion = Some(formula.into());
        /// One penalty, in place of a path. At 0 every edge gets a test.
        lambda(lambda: f64) => lambda = Some(lambda);
        /// The number of steps from the largest penalty down to 1% of it. By default they are as close
        /// as 50 would be, and the path ends once a step has been chosen.
        path(steps: usize) => path = Some(steps);
        /// How a step of the path is chosen: by default the extended BIC, or cross-validation if rows are few.
        select(selection: Selection) => select = Some(selection);
        /// The factor on the Gram blocks' diagonals, which keeps the loss bounded. By default it is 1, unless rows
        /// are few.
        multiplier(multiplier: f64) => multiplier = Some(multiplier);
        /// Whether the loss and the penalty allow for each column's scale, so that units do not matter. They do by
        /// default.
        standardize(standardize: bool) => standardize = standardize;
        /// The level of the confidence intervals, from resamples or at a penalty of 0; 0.95 by default.
        level(level: f64) => level = level;
        /// The seed of the folds, the resamples and the draws of missing cells; 0 by default.
        seed(seed: u64) => seed = seed;
        /// A function that is told how the work is going, and may stop it. It can be called from any thread.
        progress(callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static)
            => observer = Observer::new(callback);
    }

    pub(super) fn check(&self) -> Result<()> {
        use Setting::{Degrees, Diffusion, Lambda, Model, Multiplier, Path, Select};
        let Self { model, lambda, path, multiplier, .. } = *self;
        check_level(self.level)?;
        Lambda.require(lambda.is_none_or(|it| it >= 0.0 && it.is_finite()), "be a number, 0 or more")?;
        Path.check_count(path, 2, MAX_STEPS)?;
        Setting::Stability.check_count(self.stability, 20, MAX_RESAMPLES)?;
        Multiplier
            .require(multiplier.is_none_or(|it| (1.0..=100.0).contains(&it)), "lie between 1 and 100")?;
        Err(if lambda.is_some() && (path.is_some() || self.select.is_some()) {
            let finding = "fixes the penalty, so it cannot be combined with";
            invalid!("{} {finding} {} or {}; leave one out", Lambda, Path, Select)
        } else if !model.is_quadratic() && multiplier.is_some_and(|it| it != 1.0) {
            invalid!(
                "{} does not apply to {model}, which is fitted by pseudolikelihood; leave it out",
                Multiplier
            )
        } else if !model.is_quadratic() && self.diffusion.is_some() {
            invalid!("{} does not apply to {model}, whose levels have no derivative; leave it out", Diffusion)
        } else if self.domain.is_some() && model != GraphModel::Mixed {
            invalid!(
                "{} applies only to {}; choose that, or leave it out",
                Setting::Domain,
                Model.to("mixed")
            )
        } else if self.spec.degrees && model != GraphModel::Torus {
            invalid!("{} applies only to {}; choose that, or leave it out", Degrees, Model.to("torus"))
        } else {
            return Ok(());
        })
    }
}
