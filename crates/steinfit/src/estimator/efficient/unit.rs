//! Takes the efficient step from a score-matching fit, or keeps that fit and says why.

use super::Efficient;
use crate::base::{Message, Result, Warning, attempt};
use crate::domain::Domain;
use crate::estimator::score_matching::Unit as Matching;
use crate::estimator::starts::{Route, matching_solution};
use crate::estimator::{Criterion, Estimator, MethodOptions, Problem, Settings, Setup, Solution, Verdict};
use crate::model::Flaw;

pub(crate) struct Unit;

impl Estimator for Unit {
    fn label(&self, _: &Settings) -> &'static str {
        "efficient Stein moments"
    }

    fn works_on(&self, domain: &Domain) -> bool {
        Matching.works_on(domain) && domain.parts().len() == 1
    }

    fn is_stein(&self) -> bool {
        true
    }

    fn configure(&self, problem: &mut Problem, options: &MethodOptions) -> Result<Vec<Warning>> {
        Matching.configure(problem, options)
    }

    fn judge(&self, flaw: &Flaw) -> Result<Verdict> {
        Matching.judge(flaw)
    }

    fn fault_on_boundary(&self) -> Message {
        Matching.fault_on_boundary()
    }

    fn routes(&self, problem: &Problem) -> Vec<Route> {
        Matching.routes(problem)
    }

    fn criterion<'a>(&self, setup: &mut Setup<'a>, theta: &[f64]) -> Result<Criterion<'a>> {
        Ok(Criterion::Root(Box::new(Efficient::new(setup, theta)?)))
    }

    fn estimate<'a>(&self, problem: &'a Problem) -> Result<Solution<'a>> {
        let mut matched = matching_solution(problem)?;
        let Solution { setup, minimum, warnings, .. } = &mut matched;
        if minimum.theta.is_empty() {
            return Ok(matched);
        }
        setup.hold_at(&minimum.theta);
        let step = match setup.smoothness.no_interval {
            Some(_) => Err(failure!(NotSmooth, "the model is too rough")),
            None => self.search(setup, &minimum.theta),
        };
        match attempt(step)? {
            Ok((criterion, next)) => {
                setup.method = problem.method;
                let declared = setup.form.declared_values(&next.theta);
                Ok(Solution { criterion, minimum: matched.minimum.followed_by(next), declared, ..matched })
            }
            Err(reason) => {
                let finding = "this is the score-matching fit, which the efficient method could not beat";
                warnings.push(warning!("fallback", "{finding}: {}", reason.finding));
                Ok(matched)
            }
        }
    }
}
