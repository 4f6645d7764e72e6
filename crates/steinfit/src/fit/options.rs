//! What to fit, and how. The names are those of the command's flags.

mod check;
mod choices;

use std::ops::ControlFlow;

use crate::base::progress::{Observer, Progress};
pub(crate) use crate::model::{ModelChoice, Specification};
pub(crate) use check::MAX_SWEEPS;
pub use choices::{Kernel, Method, Optimizer, Rank};

/// A model and the settings for fitting it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) spec: Specification,
    pub(crate) method: Option<Method>,
    pub(crate) diffusion: Option<String>,
    pub(crate) joint: bool,
    pub(crate) robust: bool,
    pub(crate) kernel: Vec<Kernel>,
    pub(crate) bandwidth: Vec<f64>,
    pub(crate) kernel_matrix: Option<String>,
    pub(crate) rank: Rank,
    pub(crate) optimizer: Optimizer,
    pub(crate) batch: Option<usize>,
    pub(crate) step: Option<f64>,
    pub(crate) steps: Option<usize>,
    pub(crate) sweeps: Option<usize>,
    pub(crate) persistent: bool,
    pub(crate) standardize: bool,
    pub(crate) level: f64,
    pub(crate) standard_errors: bool,
    pub(crate) seed: u64,
    pub(crate) observer: Observer,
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
            method: None,
            diffusion: None,
            joint: false,
            robust: false,
            kernel: Vec::new(),
            bandwidth: Vec::new(),
            kernel_matrix: None,
            rank: Rank::Auto,
            optimizer: Optimizer::Auto,
            batch: None,
            step: None,
            steps: None,
            sweeps: None,
            persistent: false,
            standardize: true,
            level: 0.95,
            standard_errors: true,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The modelled columns, in order. By default: those that the formula names, else every number column.
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            spec: Specification { columns: Some(names.into_iter().map(Into::into).collect()), ..self.spec },
            ..self
        }
    }

    /// A column of frequency weights: a weight of 3 is the same as three equal rows.
    pub fn weights(self, column: impl Into<String>) -> Self {
        Self { spec: Specification { weights: Some(column.into()), ..self.spec }, ..self }
    }

    /// A column whose values mark groups of dependent rows, for standard errors.
    pub fn cluster(self, column: impl Into<String>) -> Self {
        Self { spec: Specification { cluster: Some(column.into()), ..self.spec }, ..self }
    }

    /// Where the data lives: `real`, `positive`, `interval:LO:HI`, `polygon:FILE`, `sphere`, `torus`, `simplex`,
    /// `binary` or `counts`. By default: the model's own. A model on a larger set is truncated.
    pub fn domain(self, domain: impl Into<String>) -> Self {
        Self { spec: Specification { domain: Some(domain.into()), ..self.spec }, ..self }
    }

    /// Whether angles are in degrees: the data's, angle parameters and draws.
    pub fn degrees(self, degrees: bool) -> Self {
        Self { spec: Specification { degrees, ..self.spec }, ..self }
    }

    /// Whether two columns, in degrees, are the latitude and longitude of a point on the sphere.
    pub fn lat_lon(self, lat_lon: bool) -> Self {
        Self { spec: Specification { lat_lon, ..self.spec }, ..self }
    }

    /// A starting value for a parameter, or for every element of an array.
    pub fn init(mut self, name: impl Into<String>, value: f64) -> Self {
        self.spec.init.push((name.into(), value));
        self
    }

    /// Holds a parameter, an element such as `K[1,2]`, or a whole array at a value.
    pub fn fix(mut self, name: impl Into<String>, value: f64) -> Self {
        self.spec.fix.push((name.into(), value));
        self
    }

    /// The estimator. By default: the model's own, else score matching or, on a discrete domain, probability flow.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// The diffusion m(x), as a formula: a scalar, a vector for the diagonal, or a matrix. Parameters in it are
    /// held at the estimate.
    pub fn diffusion(self, formula: impl Into<String>) -> Self {
        Self { diffusion: Some(formula.into()), ..self }
    }

    /// Whether a kernel discrepancy is minimised over the parameters inside the diffusion too.
    pub fn joint(self, joint: bool) -> Self {
        Self { joint, ..self }
    }

    /// Whether to multiply the diffusion by a decaying weight, which bounds the influence of outliers.
    pub fn robust(self, robust: bool) -> Self {
        Self { robust, ..self }
    }

    /// One kernel, or one for each modelled column. By default: the inverse multiquadric.
    pub fn kernel(self, kernels: impl IntoIterator<Item = Kernel>) -> Self {
        Self { kernel: kernels.into_iter().collect(), ..self }
    }

    /// One bandwidth, or one for each modelled column's kernel, in the data's own units. By default: the median
    /// distance between scaled rows.
    pub fn bandwidth(self, bandwidths: impl IntoIterator<Item = f64>) -> Self {
        Self { bandwidth: bandwidths.into_iter().collect(), ..self }
    }

    /// B in the matrix kernel k·B, as a formula. It must be positive definite.
    pub fn kernel_matrix(self, formula: impl Into<String>) -> Self {
        Self { kernel_matrix: Some(formula.into()), ..self }
    }

    /// How a kernel discrepancy is summed over pairs of rows.
    pub fn rank(self, rank: Rank) -> Self {
        Self { rank, ..self }
    }

    /// How the objective is minimised.
    pub fn optimizer(self, optimizer: Optimizer) -> Self {
        Self { optimizer, ..self }
    }

    /// The rows in a minibatch, 100 by default.
    pub fn batch(self, rows: usize) -> Self {
        Self { batch: Some(rows), ..self }
    }

    /// The constant step size on minibatches, 0.02 by default.
    pub fn step(self, size: f64) -> Self {
        Self { step: Some(size), ..self }
    }

    /// The number of minibatch steps, 2,000 by default.
    pub fn steps(self, count: usize) -> Self {
        Self { steps: Some(count), ..self }
    }

    /// How many times contrastive divergence's chains visit each coordinate in a step, 1 by default.
    pub fn sweeps(self, count: usize) -> Self {
        Self { sweeps: Some(count), ..self }
    }

    /// Whether contrastive divergence's chains carry on, and do not go back to the rows at each step.
    pub fn persistent(self, persistent: bool) -> Self {
        Self { persistent, ..self }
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

    /// A function that is told how the work is going, and may stop it. It can be called from any thread.
    pub fn progress(self, callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { observer: Observer::new(callback), ..self }
    }
}
