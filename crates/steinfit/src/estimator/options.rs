//! What users may ask of an estimator. Options that are out of range, or that the method would ignore, are refused.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Method;
use super::divergence::MAX_SWEEPS;
use crate::base::{Error, Message, Observer, Result, Setting, listed};
use crate::domain::Domain;
use crate::kernel::Kernel;
use crate::solve::Optimizer;

/// The whole path is kept.
const MAX_STEPS: usize = 1_000_000;
/// Whitening takes the square of this in memory, and the cube in time.
const MAX_RANK: usize = 4096;

/// [`Options`](crate::Options) describes each.
#[derive(Clone, Debug, Default)]
pub(crate) struct MethodOptions {
    pub method: Option<Method>,
    pub diffusion: Option<String>,
    pub joint: bool,
    pub robust: bool,
    pub kernel: Vec<Kernel>,
    pub bandwidth: Vec<f64>,
    pub kernel_matrix: Option<String>,
    pub rank: Rank,
    /// `None` unless it works on minibatches.
    pub optimizer: Option<Optimizer>,
    pub batch: Option<usize>,
    pub step: Option<f64>,
    pub steps: Option<usize>,
    pub sweeps: Option<usize>,
    pub persistent: bool,
    pub own_units: bool,
    pub seed: u64,
    pub observer: Observer,
}

impl MethodOptions {
    /// Those that were given, of the settings that only some methods read.
    pub fn given(&self) -> impl Iterator<Item = Setting> {
        let settings = [
            (Setting::Diffusion, self.diffusion.is_some()),
            (Setting::Robust, self.robust),
            (Setting::Optimizer, self.optimizer.is_some()),
            (Setting::Joint, self.joint),
            (Setting::Kernel, !self.kernel.is_empty()),
            (Setting::Bandwidth, !self.bandwidth.is_empty()),
            (Setting::KernelMatrix, self.kernel_matrix.is_some()),
            (Setting::Rank, self.rank != Rank::Auto),
            (Setting::Sweeps, self.sweeps.is_some()),
            (Setting::Persistent, self.persistent),
        ];
        settings.into_iter().filter_map(|(setting, is_given)| is_given.then_some(setting))
    }

    pub fn check_for(&self, method: Method, domain: &Domain) -> Result<()> {
        self.check()?;
        if method != Method::Auto && !method.estimator().works_on(domain) {
            let others = listed(Method::all(|it| it.works_on(domain)).iter().map(Method::to_string));
            let method = Setting::Method.to(method);
            return Err(invalid!("{} does not work on {domain}; the methods there are {others}", method));
        }
        let Some(ignored) = self.given().find(|it| !method.estimator().takes().contains(it)) else {
            return Ok(());
        };
        let takers = Method::all(|it| it.takes().contains(&ignored)).into_iter();
        let takers = takers.map(|it| message!("{}", Setting::Method.to(it)));
        let takers: Option<Message> = takers.reduce(|all, next| message!("{} and {}", all, next));
        Err(invalid!("{} applies only to {}", ignored, takers.unwrap_or_default()))
    }

    pub fn check(&self) -> Result<()> {
        self.rank.check()?;
        if let Some(odd) = self.bandwidth.iter().find(|it| !(1e-70..=1e70).contains(*it)) {
            return Err(invalid!(
                "{} must be positive, between 1e-70 and 1e70, but is {odd:?}",
                Setting::Bandwidth
            ));
        }
        Setting::Step.check_positive(self.step)?;
        Setting::Batch.require(self.batch.is_none_or(|batch| batch >= 2), "be 2 or more")?;
        Setting::Steps.check_count(self.steps, 1, MAX_STEPS)?;
        Setting::Sweeps.check_count(self.sweeps, 1, MAX_SWEEPS)?;
        let schedule = [
            (Setting::Batch, self.batch.is_some()),
            (Setting::Step, self.step.is_some()),
            (Setting::Steps, self.steps.is_some()),
        ];
        if let Some((setting, _)) =
            schedule.into_iter().find(|(_, is_given)| *is_given && self.optimizer.is_none())
        {
            let [natural, plain] =
                [Optimizer::NaturalSgd, Optimizer::Sgd].map(|it| Setting::Optimizer.to(it));
            return Err(invalid!("{} applies only to {} or {}", setting, natural, plain));
        }
        if self.kernel_matrix.is_some() && self.kernel.len().max(self.bandwidth.len()) > 1 {
            return Err(invalid!("{} cannot be combined with a list of kernels", Setting::KernelMatrix));
        }
        Ok(())
    }
}

/// How a kernel discrepancy is summed over pairs of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Rank {
    /// All pairs for few rows; otherwise as many landmarks as the estimate needs to settle.
    #[default]
    Auto,
    /// All pairs, in quadratic time.
    Exact,
    /// At most this many landmarks, in linear time.
    #[serde(untagged)]
    Landmarks(usize),
}

impl Rank {
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Landmarks(count) if !(1..=MAX_RANK).contains(&count) => Err(invalid!(
                "{} must lie between 1 and the limit of {MAX_RANK}, but is {count}",
                Setting::Rank
            )),
            _ => Ok(()),
        }
    }
}

impl FromStr for Rank {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "exact" => Ok(Self::Exact),
            number => (number.parse().map(Self::Landmarks))
                .map_err(|_| invalid!("a rank is `auto`, `exact` or a whole number, not `{text}`")),
        }
    }
}
