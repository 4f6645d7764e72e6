//! Every option of a job: its name, its type, and for each job that takes it, its place in the help.

use steinfit::{
    GraphModel, GraphOptions, Kernel, Loss, Method, Missing, Net, Optimizer, Options, Rank, Selection,
    StandardErrors, TrainOptions,
};

use super::value::{Assignment, CountOrAuto, Formula, Limits, Value};
use super::{Declaration, Job, Setter};

const GENERAL: Option<&str> = None;
const MODEL: Option<&str> = Some("Model");
const ESTIMATOR: Option<&str> = Some("Estimator");
const PENALTY: Option<&str> = Some("Penalty");
pub const KERNEL: Option<&str> = Some("Kernel, for ksd and the test");

/// Unless a closure follows the placeholder, the value goes to the library's builder method of the same name.
macro_rules! option {
    ($name:ident: $type:ty, $placeholder:literal; $($jobs:tt)+) => {
        option!($name: $type, $placeholder, |options, value| options.$name(value); $($jobs)+)
    };
    ($name:ident: $type:ty, $placeholder:literal, $set:expr; $($($job:ident)|+ in $heading:ident $help:literal)+) => {
        &[$($(Declaration {
            name: stringify!($name),
            kind: <$type>::KIND,
            is_list: <$type>::IS_LIST,
            placeholder: $placeholder,
            heading: $heading,
            help: $help,
            check: |items| <$type>::read(items).map(drop),
            job: Job::$job,
            setter: Setter::$job(|options, items| set::<_, $type>(options, items, $set)),
        },)+)+]
    };
}

fn set<O, T: Value>(options: O, items: &[String], set: fn(O, T) -> O) -> Result<O, String> {
    Ok(set(options, T::read(items)?))
}

/// No name or path has several lines, and every model's text does.
fn model(model: String) -> Options {
    if model.contains('\n') { Options::model_source(model) } else { Options::model(model) }
}

pub static OPTIONS: &[&[Declaration]] = &[
    option! { model: String, "NAME|FILE", |_, name| model(name);
        Fit | Sample in MODEL "A built-in model (see `steinfit models`) or a .stein file"
    },
    option! { formula: Formula, "EXPR", |_, formula| Options::formula(formula);
        Fit | Sample in MODEL "The log density up to a constant, such as '-a*x^2 - b*x^4'. A column's name means \
            that column, x is the modelled column (a vector if there are several), and any other name is a parameter"
    },
    option! { model: GraphModel, "NAME", |_, model| GraphOptions::new(model);
        Graph in MODEL "gaussian; truncated-gaussian, square-root or gamma, for values of 0 or more; torus, for \
            angles; ising, for two values a column; ordinal, for items with a few levels; or mixed, for any table"
    },
    option! { net: Net, "KIND", |_, net| TrainOptions::new(net);
        Train in GENERAL "score (the best for drawing), energy (has a log density too) or experts (a product of \
            experts; ICA)"
    },
    option! { columns: Vec<String>, "A,B";
        Fit in MODEL "The modelled columns, in order; others that the formula names are covariates \
            [default: those the formula names, else every number column]"
        Sample in MODEL "Names for the columns [default: as many as the model has, or as the largest index in --fix]"
        Graph in MODEL "The nodes, in order [default: every number column]"
        Train in GENERAL "The modelled columns, in order [default: every number column]"
    },
    option! { domain: String, "D";
        Fit | Sample in MODEL "real, positive, interval:LO:HI, polygon:FILE, sphere, torus, simplex, binary, counts \
            or counts:LO:HI; or one for each column, as in a=torus,b=positive [default: the model's own]"
        Graph in MODEL "mixed: how to read some columns, as in age=gaussian,pain=ordinal,site=categorical"
    },
    option! { degrees: bool, "";
        Fit | Sample in MODEL "Angles are in degrees, in the output too"
        Graph in MODEL "torus: angles are in degrees"
    },
    option! { lat_lon: bool, "";
        Fit | Sample in MODEL "Two columns are latitude and longitude on the sphere, in degrees"
    },
    option! { components: usize, "K";
        Fit | Sample in MODEL "A mixture of K copies of the model. weight[k] are their shares, and their other names \
            get @k, as in mean[2]@1"
    },
    option! { regress: Vec<Formula>, "'PARAMETER ~ TERMS'",
        |options, all| all.into_iter().fold(options, |options, it| options.regress(it));
        Fit | Sample in MODEL "Gives a parameter a linear predictor, as in 'mean ~ wool*tension'. Terms are R's, with \
            factor(a), offset(a), I(…), spline(a, df) and lag(a, k). Repeat it for each parameter"
    },
    option! { fix: Vec<Assignment>, "A=1,B=2",
        |options, values| values.into_iter().fold(options, |options, it| options.fix(it.0, it.1));
        Fit in MODEL "Parameters to hold fixed, such as nu=5 or K[1,2]=0"
        Sample in MODEL "Every parameter's value, such as mean=0,sd=1; an array's name sets all its elements"
    },
    option! { weights: String, "COL";
        Fit | Test | Graph in MODEL "A column of frequency weights, equal to repeating rows"
    },
    option! { cluster: String, "COL";
        Fit | Test in MODEL "A column that marks groups of dependent rows, for standard errors and the test"
        Graph in MODEL "A column that marks groups of dependent rows, for choosing the penalty and for tests"
    },
    option! { serial: CountOrAuto, "LAGS", |options, lags| options.serial(lags.0);
        Fit | Test in MODEL "The rows are in time order, and may depend on those up to LAGS before; standard errors \
            and the test allow for it [default: about √n]"
    },
    option! { event: String, "COL";
        Fit in MODEL "A column that is 1 where the modelled value was observed, and 0 where the true one is greater. \
            A cell such as <0.5 or >900 is censored without this"
    },
    option! { upper: String, "COL";
        Fit in MODEL "A column of upper ends: the value lies between the modelled column and this one. A blank end is open"
    },
    option! { censor_at: Limits, "LO:HI", |options, limits| options.censor_at(limits.0);
        Fit in MODEL "A value at or beyond either limit is censored there, as in 0:inf"
    },
    option! { missing: Missing, "use|drop";
        Fit in MODEL "Rows that lack some modelled cells count by their other cells in the likelihood, or are left out \
            [default: use]"
        Graph in MODEL "Rows that lack some cells count by their other cells, or are left out [default: use]"
    },
    option! { init: Vec<Assignment>, "A=1,B=2",
        |options, values| values.into_iter().fold(options, |options, it| options.init(it.0, it.1));
        Fit in MODEL "Starting values [default: the model's own, else 1]"
    },
    option! { method: Method, "M";
        Fit in ESTIMATOR "auto is maximum likelihood wherever that exists and is affordable, and else a \
            Stein estimate; the summary says which. Or insist on mle (likelihood), sm (score matching), ksd (kernel \
            Stein discrepancy), efficient or cd (contrastive divergence); on discrete domains mle, mpf, pseudo, ratio \
            or cd [default: auto]"
    },
    option! { diffusion: Formula, "EXPR";
        Fit in ESTIMATOR "sm, ksd: the weight m(x) on the score, as a scalar, a vector (the diagonal) or a matrix \
            [default: one that vanishes on any boundary]"
        Graph in MODEL "m(x), in which each entry depends only on its own column, such as sqrt(min(x, 3))"
    },
    option! { joint: bool, "";
        Fit in ESTIMATOR "ksd: minimise over the parameters inside the diffusion too"
    },
    option! { robust: bool, "";
        Fit in ESTIMATOR "sm, ksd: bound the influence of outliers; auto then means sm"
    },
    option! { loss: Loss, "LOSS";
        Train in GENERAL "energy: denoising, sliced or exact [default: denoising]"
    },
    option! { width: usize, "N";
        Train in GENERAL "score and energy: the units in each of three hidden layers \
            [default: 128, or more above 64 columns]"
    },
    option! { experts: usize, "N";
        Train in GENERAL "experts: how many [default: one for each column]"
    },
    option! { optimizer: Optimizer, "NAME";
        Fit in ESTIMATOR "sm, ksd: auto, or natural-sgd or sgd on minibatches [default: auto]"
    },
    option! { batch: usize, "N";
        Fit in ESTIMATOR "The rows in a minibatch [default: 100]"
    },
    option! { step: f64, "SIZE";
        Fit in ESTIMATOR "The constant step size on minibatches [default: 0.02]"
        Train in GENERAL "Adam's largest step size [default: 0.002, less for wider layers; 0.01 for experts]"
    },
    option! { steps: usize, "N";
        Fit in ESTIMATOR "The number of minibatch steps [default: 2000]"
        Train in GENERAL "The most steps; training stops sooner once the held-out loss no longer falls \
            [default: 20000]"
    },
    option! { sweeps: usize, "K";
        Fit in ESTIMATOR "cd: how often the chains visit each column in a step [default: 1]"
    },
    option! { persistent: bool, "";
        Fit in ESTIMATOR "cd: the chains carry on, and do not go back to the rows"
    },
    option! { lambda: f64, "L";
        Graph in PENALTY "One penalty, in place of a path; 0 gives each edge a Wald test"
    },
    option! { path: usize, "N";
        Graph in PENALTY "The number of penalties, from the largest down to 1% of it \
            [default: as close as 50 would be, until one is chosen]"
    },
    option! { select: Selection, "ebic|cv";
        Graph in PENALTY "How a penalty is chosen: by the extended BIC, or by cross-validation \
            [default: ebic, unless rows are few]"
    },
    option! { multiplier: f64, "D";
        Graph in PENALTY "The factor, from 1 up, on the diagonal of the loss, which bounds it when rows are few \
            [default: 1, unless rows are few]"
    },
    option! { stability: CountOrAuto, "N", |options, count| options.stability(count.0.unwrap_or(200));
        Graph in PENALTY "Refit N resamples, for each pair's share of selections and an interval for its weight \
            [N by default: 200]"
    },
    option! { group: String, "COL";
        Graph in PENALTY "A column of groups; tests which edges differ between them"
    },
    option! { level: f64, "P";
        Fit in ESTIMATOR "The level of the intervals [default: 0.95]"
        Graph in PENALTY "The level of the intervals, under --stability or at --lambda 0 [default: 0.95]"
    },
    option! { se: StandardErrors, "auto|model|none";
        Fit in ESTIMATOR "The standard errors: auto holds under a wrong model too, model is the likelihood's inverse \
            observed information, and none skips them [default: auto]"
    },
    option! { kernel: Vec<Kernel>, "K";
        Fit | Test in KERNEL "imq, gaussian or matern52; a list gives one kernel a column. In `fit`, any option of \
            the kernel turns auto into ksd; in `test` they are the test's alone, unless the method is ksd [default: imq]"
    },
    option! { bandwidth: Vec<f64>, "L";
        Fit | Test in KERNEL "The kernel's width in the data's own units; a list gives one kernel a column \
            [default: the median distance]"
    },
    option! { kernel_matrix: Formula, "EXPR";
        Fit | Test in KERNEL "The positive definite B of the matrix kernel kB"
    },
    option! { rank: Rank, "auto|exact|R";
        Fit | Test in KERNEL "exact sums over all pairs of rows; a number R uses that many landmarks, in linear \
            time [default: auto]"
    },
    option! { draws: usize, "N";
        Test in KERNEL "The number of bootstrap draws [default: 1999]"
    },
    option! { no_standardize: bool, "", |options, is_off| options.standardize(!is_off);
        Fit | Test in ESTIMATOR "Use the columns in their own units, not relative to their scales"
        Graph in PENALTY "Use the columns in their own units, not relative to their scales"
    },
    option! { seed: u64, "N";
        Fit | Test in ESTIMATOR "The seed of everything random [default: 0]"
        Sample in GENERAL "The seed of the draws [default: 0]"
        Graph in PENALTY "The seed of everything random [default: 0]"
        Train in GENERAL "The seed of everything random [default: 0]"
    },
];
