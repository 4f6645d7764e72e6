//! Refuses options that are out of range, or that the method would ignore.

use super::{Method, Optimizer, Options, Rank};
use crate::base::error::{Error, Result, listed};
use crate::base::setting::Setting;
use crate::domain::Domain;

/// The whole path is kept.
const MAX_STEPS: usize = 1_000_000;
pub(crate) const MAX_SWEEPS: usize = 1000;

impl Options {
    pub(crate) fn check(&self, method: Method, domain: &Domain) -> Result<()> {
        self.check_ranges()?;
        if !method.works_on(domain) {
            let others = Method::NAMES.iter().filter(|name| {
                name.parse().is_ok_and(|it: Method| it.works_on(domain) && it.to_string() == **name)
            });
            return Err(invalid!(
                "{} {method} does not work on {domain}; the methods there are {}",
                Setting::Method,
                listed(others)
            ));
        }
        let (is_stochastic, kernels) =
            (self.optimizer != Optimizer::Auto, self.kernel.len().max(self.bandwidth.len()));
        let ksd = (method == Method::Ksd, "applies only to --method ksd");
        let stein = (matches!(method, Method::Sm | Method::Ksd), "applies only to --method sm and ksd");
        let cd = (method == Method::Cd, "applies only to --method cd");
        let stochastic = (is_stochastic, "applies only to --optimizer natural-sgd or sgd");
        let rules = [
            ("--diffusion", self.diffusion.is_some(), stein),
            ("--robust", self.robust, stein),
            ("--optimizer", is_stochastic, stein),
            ("--joint", self.joint, ksd),
            ("--kernel", !self.kernel.is_empty(), ksd),
            ("--bandwidth", !self.bandwidth.is_empty(), ksd),
            ("--kernel-matrix", self.kernel_matrix.is_some(), ksd),
            ("--rank", self.rank != Rank::Auto, ksd),
            ("--sweeps", self.sweeps.is_some(), cd),
            ("--persistent", self.persistent, cd),
            ("--batch", self.batch.is_some(), stochastic),
            ("--step", self.step.is_some(), stochastic),
            ("--steps", self.steps.is_some(), stochastic),
            (
                "--kernel-matrix",
                self.kernel_matrix.is_some(),
                (kernels <= 1, "cannot be combined with a list of kernels"),
            ),
            (
                "--weights",
                self.spec.weights.is_some(),
                (!is_stochastic, "cannot be combined with minibatches; use --optimizer auto"),
            ),
        ];
        match rules.into_iter().find(|(_, is_given, (is_allowed, _))| *is_given && !is_allowed) {
            Some((flag, _, (_, rule))) => Err(invalid!("{flag} {rule}")),
            None => Ok(()),
        }
    }

    pub(crate) fn check_ranges(&self) -> Result<()> {
        self.rank.check()?;
        let fault = if !(0.0 < self.level && self.level < 1.0) {
            format!("--level must lie between 0 and 1, as 0.95 does, but is {}", self.level)
        } else if let Some(bandwidth) = self.bandwidth.iter().find(|it| !(1e-70..=1e70).contains(*it)) {
            format!("--bandwidth must be positive, between 1e-70 and 1e70, but is {bandwidth:?}")
        } else if self.step.is_some_and(|step| !(step > 0.0 && step.is_finite())) {
            "--step must be a positive number".into()
        } else if self.batch.is_some_and(|batch| batch < 2) {
            "--batch must be 2 or more".into()
        } else if self.steps.is_some_and(|steps| !(1..=MAX_STEPS).contains(&steps)) {
            format!("--steps must lie between 1 and the limit of {MAX_STEPS}")
        } else if self.sweeps.is_some_and(|sweeps| !(1..=MAX_SWEEPS).contains(&sweeps)) {
            format!("--sweeps must lie between 1 and the limit of {MAX_SWEEPS}")
        } else {
            return Ok(());
        };
        Err(Error::Input(String::into(fault)))
    }
}
