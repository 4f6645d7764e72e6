//! Contrastive divergence's options, starts and checks.

use super::{ContrastiveDivergence, MAX_UNKNOWNS_WITH_ERRORS};
use crate::base::{Result, Setting, Warning};
use crate::domain::Domain;
use crate::estimator::settings::ChainSettings;
use crate::estimator::starts::{self, Route};
use crate::estimator::{Criterion, Estimator, MethodOptions, Problem, Settings, Setup, Solution};

pub(crate) const MAX_SWEEPS: usize = 1000;

pub(crate) struct Unit;

impl Estimator for Unit {
    fn label(&self, settings: &Settings) -> &'static str {
        let is_persistent = settings.chains.is_some_and(|it| it.persistent);
        if is_persistent { "persistent contrastive divergence" } else { "contrastive divergence" }
    }

    fn works_on(&self, domain: &Domain) -> bool {
        !matches!(domain, Domain::Product(_) | Domain::Whole { .. })
    }

    fn takes(&self) -> &'static [Setting] {
        &[Setting::Sweeps, Setting::Persistent]
    }

    fn configure(&self, problem: &mut Problem, options: &MethodOptions) -> Result<Vec<Warning>> {
        problem.settings.chains =
            Some(ChainSettings { sweeps: options.sweeps.unwrap_or(1), persistent: options.persistent });
        Ok(Vec::new())
    }

    fn has_settings(&self, settings: &Settings) -> bool {
        settings.chains.is_some_and(|it| (1..=MAX_SWEEPS).contains(&it.sweeps))
    }

    fn routes(&self, problem: &Problem) -> Vec<Route> {
        vec![if problem.model.domain == Domain::Binary {
            starts::probability_flow
        } else {
            starts::first_estimate_or_stated
        }]
    }

    fn criterion<'a>(&self, setup: &mut Setup<'a>, _: &[f64]) -> Result<Criterion<'a>> {
        Ok(Criterion::Root(Box::new(ContrastiveDivergence::new(setup)?)))
    }

    fn check(&self, solution: &mut Solution) -> Result<()> {
        if solution.minimum.hessian.is_none() {
            solution.setup.smoothness.no_interval = Some(message!(
                "contrastive divergence has none above {MAX_UNKNOWNS_WITH_ERRORS} parameters; use another {}",
                Setting::Method
            ));
        }
        Ok(())
    }
}
