//! What to fit, and how. The names are those of the command's flags.

use std::ops::ControlFlow;

use crate::base::choice::setters;
use crate::base::{Observer, Progress};
use crate::data::Missing;
use crate::estimator::{Method, MethodOptions, Rank};
use crate::inference::StandardErrors;
use crate::kernel::Kernel;
use crate::model::{ModelChoice, Specification};
use crate::solve::Optimizer;

/// A model and the settings for fitting it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) spec: Specification,
    pub(crate) estimator: MethodOptions,
    pub(super) level: f64,
    pub(super) standard_errors: StandardErrors,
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
            spec: Specification::new(model),
            estimator: MethodOptions::default(),
            level: 0.95,
            standard_errors: StandardErrors::Auto,
        }
    }

    /// A starting value for a parameter, or for every element of an array. In a mixture, a name without `@k` stands for
    /// every component's.
    pub fn init(mut self, name: impl Into<String>, value: f64) -> Self {
        self.spec.init.push((name.into(), value));
        self
    }

    /// Holds a parameter, an element such as `K[1,2]`, or a whole array at a value.
    pub fn fix(mut self, name: impl Into<String>, value: f64) -> Self {
        self.spec.fix.push((name.into(), value));
        self
    }

    /// Gives a parameter a linear predictor, as in `mean ~ wool*tension`. Each call adds one.
    pub fn regress(mut self, regression: impl Into<String>) -> Self {
        self.spec.regress.push(regression.into());
        self
    }

    setters! {
        /// The modelled columns, in order. By default: those that the formula names, else every number column.
        columns(names: impl IntoIterator<Item = impl Into<String>>) => spec.columns = Some(names.into_iter().map(Into::into).collect());
        /// A column of frequency weights: a weight of 3 is the same as three equal rows.
        weights(column: impl Into<String>) => spec.weights = Some(column.into());
        /// A column whose values mark groups of dependent rows, for standard errors.
        cluster(column: impl Into<String>) => spec.cluster = Some(column.into());
        /// Says that the rows are in time order, and may depend on those up to so many before. `None` is about √n.
        serial(lags: impl Into<Option<usize>>) => spec.serial = Some(lags.into());
        /// A column that is 1 where the modelled value was observed, and 0 where the true one is greater.
        event(column: impl Into<String>) => spec.incomplete.event = Some(column.into());
        /// A column of upper ends: the value lies between the modelled column and this one. A blank end is open.
        upper(column: impl Into<String>) => spec.incomplete.upper = Some(column.into());
        /// A value at or beyond either of these limits is censored there. One may be infinite.
        censor_at(limits: [f64; 2]) => spec.incomplete.censor_at = limits.map(|it| it.is_finite().then_some(it));
        /// Whether rows that lack some modelled cells are used, as they are by default.
        missing(missing: Missing) => spec.incomplete.uses_missing = missing == Missing::Use;
        /// Where the data lives: `real`, `positive`, `interval:LO:HI`, `polygon:FILE`, `sphere`, `torus`, `simplex`,
        /// `binary`, `counts` or `counts:LO:HI`; or one for each column, as in `a=torus,b=positive`. By default: the model's own. A model on a larger set is truncated.
        domain(domain: impl Into<String>) => spec.domain = Some(domain.into());
        /// Whether angles are in degrees: the data's, angle parameters and draws.
        degrees(degrees: bool) => spec.degrees = degrees;
        /// Whether two columns, in degrees, are the latitude and longitude of a point on the sphere.
        lat_lon(lat_lon: bool) => spec.lat_lon = lat_lon;
        /// Makes the model a mixture of so many copies of itself. `weight[k]` are their shares, in falling order, and
        /// their other names get `@k`.
        components(count: usize) => spec.components = Some(count);
        /// The estimator. By default: the model's own, else [`Method::Auto`].
        method(method: Method) => estimator.method = Some(method);
        /// The diffusion m(x), as a formula: a scalar, a vector for the diagonal, or a matrix. Parameters in it are
        /// held at the estimate.
        diffusion(formula: impl Into<String>) => estimator.diffusion = Some(formula.into());
        /// Whether a kernel discrepancy is minimised over the parameters inside the diffusion too.
        joint(joint: bool) => estimator.joint = joint;
        /// Whether to multiply the diffusion by a decaying weight, which bounds the influence of outliers.
        robust(robust: bool) => estimator.robust = robust;
        /// One kernel, or one for each modelled column. By default: the inverse multiquadric.
        kernel(kernels: impl IntoIterator<Item = Kernel>) => estimator.kernel = kernels.into_iter().collect();
        /// One bandwidth, or one for each modelled column's kernel, in the data's own units. By default: the median
        /// distance between scaled rows.
        bandwidth(bandwidths: impl IntoIterator<Item = f64>) => estimator.bandwidth = bandwidths.into_iter().collect();
        /// B in the matrix kernel k·B, as a formula. It must be positive definite.
        kernel_matrix(formula: impl Into<String>) => estimator.kernel_matrix = Some(formula.into());
        /// How a kernel discrepancy is summed over pairs of rows.
        rank(rank: Rank) => estimator.rank = rank;
        /// How the objective is minimised.
        optimizer(optimizer: Optimizer) => estimator.optimizer = (optimizer != Optimizer::Auto).then_some(optimizer);
        /// The rows in a minibatch, 100 by default.
        batch(rows: usize) => estimator.batch = Some(rows);
        /// The constant step size on minibatches, 0.02 by default.
        step(size: f64) => estimator.step = Some(size);
        /// The number of minibatch steps, 2,000 by default.
        steps(count: usize) => estimator.steps = Some(count);
        /// How many times contrastive divergence's chains visit each coordinate in a step, 1 by default.
        sweeps(count: usize) => estimator.sweeps = Some(count);
        /// Whether contrastive divergence's chains carry on, and do not go back to the rows at each step.
        persistent(persistent: bool) => estimator.persistent = persistent;
        /// Whether defaults allow for each column's scale, so that units do not matter. They do by default.
        standardize(standardize: bool) => estimator.own_units = !standardize;
        /// The level of the confidence intervals, 0.95 by default.
        level(level: f64) => level = level;
        /// Which standard errors to compute: `true`, the default, for the sandwich; `false` for none; or
        /// [`StandardErrors::Model`].
        se(kind: impl Into<StandardErrors>) => standard_errors = kind.into();
        /// The seed of everything random, 0 by default.
        seed(seed: u64) => estimator.seed = seed;
        /// A function that is told how the work is going, and may stop it. It can be called from any thread.
        progress(callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) => estimator.observer = Observer::new(callback);
    }
}
