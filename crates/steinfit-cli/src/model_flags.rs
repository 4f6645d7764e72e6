//! The flags that describe a model and its estimator, and their translation into the library's options.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use steinfit::{Kernel, Method, Optimizer, Options, Rank, TestOptions};

use crate::flag_values::{List, given, items, items_if_any, parse_assignments, parse_list, parse_trimmed};

#[derive(Args)]
pub struct JobArguments {
    /// Delimited text, .npy, Parquet or xlsx; - for standard input
    pub data: PathBuf,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    fitting: FittingArguments,
    #[command(flatten)]
    estimator: EstimatorArguments,
    #[command(flatten)]
    kernel: KernelArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Model", group = clap::ArgGroup::new("which").required(true))]
pub struct ModelArguments {
    /// A built-in model (see `steinfit models`) or a .stein file
    #[arg(long, value_name = "NAME|FILE", group = "which")]
    model: Option<String>,
    /// The log density up to a constant, such as '-a*x^2 - b*x^4'. A column's name means that column, x is
    /// the modelled column (a vector if there are several), and any other name is a parameter
    #[arg(long, value_name = "EXPR", group = "which", allow_hyphen_values = true)]
    formula: Option<String>,
    /// The modelled columns, in order; others that the formula names are covariates
    /// [default: those the formula names, else every number column]
    #[arg(long, value_name = "A,B", value_parser = parse_list)]
    columns: Vec<List<String>>,
    /// real, positive, interval:LO:HI, polygon:FILE, sphere, torus, simplex, binary or counts
    /// [default: the model's own]
    #[arg(long, value_name = "D")]
    domain: Option<String>,
    /// Angles are in degrees, in the output too
    #[arg(long)]
    degrees: bool,
    /// Two columns are latitude and longitude on the sphere, in degrees
    #[arg(long)]
    lat_lon: bool,
    /// Parameters to hold fixed, such as nu=5 or K[1,2]=0
    #[arg(long, value_name = "A=1,B=2", value_parser = parse_assignments)]
    fix: Vec<List<(String, f64)>>,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct FittingArguments {
    /// A column of frequency weights, equal to repeating rows
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// A column that marks groups of dependent rows, for standard errors and the test
    #[arg(long, value_name = "COL")]
    cluster: Option<String>,
    /// Starting values [default: the model's own, else 1]
    #[arg(long, value_name = "A=1,B=2", value_parser = parse_assignments)]
    init: Vec<List<(String, f64)>>,
}

#[derive(Args)]
#[command(next_help_heading = "Estimator")]
struct EstimatorArguments {
    /// sm (score matching), ksd (kernel Stein discrepancy), efficient, cd (contrastive divergence) or mle
    /// (likelihood, for few columns); on discrete domains mpf, pseudo, ratio, cd or mle
    /// [default: the model's own, else sm or mpf]
    #[arg(long, value_name = "M")]
    method: Option<Method>,
    /// sm, ksd: the weight m(x) on the score, as a scalar, a vector (the diagonal) or a matrix
    /// [default: one that vanishes on any boundary]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    diffusion: Option<String>,
    /// ksd: minimise over the parameters inside the diffusion too
    #[arg(long)]
    joint: bool,
    /// sm, ksd: bound the influence of outliers
    #[arg(long)]
    robust: bool,
    /// sm, ksd: auto, or natural-sgd or sgd on minibatches [default: auto]
    #[arg(long, value_name = "NAME")]
    optimizer: Option<Optimizer>,
    /// The rows in a minibatch [default: 100]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// The constant step size on minibatches [default: 0.02]
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true)]
    step: Option<f64>,
    /// The number of minibatch steps [default: 2000]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// cd: how often the chains visit each column in a step [default: 1]
    #[arg(long, value_name = "K")]
    sweeps: Option<usize>,
    /// cd: the chains carry on, and do not go back to the rows
    #[arg(long)]
    persistent: bool,
    /// The level of the intervals [default: 0.95]
    #[arg(long, value_name = "P")]
    level: Option<f64>,
    /// none skips the standard errors
    #[arg(long, value_name = "auto|none", hide_possible_values = true)]
    #[arg(value_enum, default_value_t = StandardErrors::Auto)]
    se: StandardErrors,
}

/// What a kernel discrepancy and a test of fit share.
#[derive(Args)]
#[command(next_help_heading = "Kernel, for ksd and the test")]
struct KernelArguments {
    /// imq, gaussian or matern52; a list gives one kernel a column [default: imq]
    #[arg(long, value_name = "K", value_delimiter = ',', value_parser = parse_trimmed::<Kernel>)]
    kernel: Vec<Kernel>,
    /// The kernel's width in the data's own units; a list gives one kernel a column [default: the median distance]
    #[arg(long, value_name = "L", value_delimiter = ',', value_parser = parse_trimmed::<f64>)]
    #[arg(allow_negative_numbers = true)]
    bandwidth: Vec<f64>,
    /// The positive definite B of the matrix kernel kB
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    kernel_matrix: Option<String>,
    /// exact sums over all pairs of rows; a number R uses that many landmarks, in linear time [default: auto]
    #[arg(long, value_name = "auto|exact|R")]
    rank: Option<Rank>,
    /// Use the columns in their own units, not relative to their scales
    #[arg(long, help_heading = "Estimator")]
    no_standardize: bool,
    /// The seed of everything random
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Estimator")]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum StandardErrors {
    Auto,
    None,
}

impl JobArguments {
    pub fn seed(&self) -> u64 {
        self.kernel.seed
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.model.inputs().chain([self.data.as_path()])
    }

    pub fn options(&self) -> Options {
        self.kernel.apply(self.options_without_kernel())
    }

    /// In a test, the kernel flags concern the fit only if it is asked to have a kernel.
    pub fn options_before_test(&self) -> Options {
        if self.estimator.method == Some(Method::Ksd) {
            self.options()
        } else {
            self.options_without_kernel()
        }
    }

    pub fn test_options(&self) -> TestOptions {
        let options = given(self.kernel.test_options(), self.fitting.weights.as_ref(), TestOptions::weights);
        given(options, self.fitting.cluster.as_ref(), TestOptions::cluster)
    }

    fn options_without_kernel(&self) -> Options {
        let FittingArguments { weights, cluster, init } = &self.fitting;
        let mut options = given(self.model.options(), weights.as_ref(), Options::weights);
        options = given(options, cluster.as_ref(), Options::cluster)
            .standardize(!self.kernel.no_standardize)
            .seed(self.kernel.seed);
        self.estimator.apply(items(init).fold(options, |options, (name, value)| options.init(name, value)))
    }
}

impl ModelArguments {
    /// The files that it may read.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let polygon = self.domain.as_deref().and_then(|domain| Some(domain.split_once(':')?.1));
        self.model.as_deref().into_iter().chain(polygon).map(Path::new)
    }

    pub fn options(&self) -> Options {
        let mut options = match &self.formula {
            Some(formula) => Options::formula(formula),
            None => Options::model(self.model.clone().unwrap_or_default()),
        };
        options = given(options, items_if_any(&self.columns), Options::columns);
        options =
            given(options, self.domain.as_ref(), Options::domain).degrees(self.degrees).lat_lon(self.lat_lon);
        items(&self.fix).fold(options, |options, (name, value)| options.fix(name, value))
    }
}

impl EstimatorArguments {
    fn apply(&self, mut options: Options) -> Options {
        options = given(options, self.method, Options::method);
        options = given(options, self.diffusion.as_ref(), Options::diffusion);
        options = options.joint(self.joint).robust(self.robust);
        options = given(options, self.optimizer, Options::optimizer);
        options = given(options, self.batch, Options::batch);
        options = given(options, self.step, Options::step);
        options = given(options, self.steps, Options::steps);
        options = given(options, self.sweeps, Options::sweeps).persistent(self.persistent);
        options = given(options, self.level, Options::level);
        options.se(self.se != StandardErrors::None)
    }
}

impl KernelArguments {
    fn apply(&self, mut options: Options) -> Options {
        options = options.kernel(self.kernel.iter().copied()).bandwidth(self.bandwidth.iter().copied());
        options = given(options, self.kernel_matrix.as_ref(), Options::kernel_matrix);
        given(options, self.rank, Options::rank)
    }

    fn test_options(&self) -> TestOptions {
        let mut options = TestOptions::default()
            .kernel(self.kernel.iter().copied())
            .bandwidth(self.bandwidth.iter().copied());
        options = given(options, self.kernel_matrix.as_ref(), TestOptions::kernel_matrix);
        given(options, self.rank, TestOptions::rank).standardize(!self.no_standardize).seed(self.seed)
    }
}
