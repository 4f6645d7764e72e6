//! Estimators. Each is one unit, which turns a model and rows into an estimate and an estimating function ψ for each
//! row. None knows a family of densities.

pub(crate) mod auto;
mod boundary;
mod checks;
mod contrast;
mod criterion;
mod derivative_free;
mod diffusion;
mod divergence;
mod efficient;
mod guess;
mod imputation;
mod kinks;
pub(crate) mod ksd;
pub(crate) mod likelihood;
mod mean_loss;
mod method;
mod minibatches;
pub(crate) mod neighbour_loss;
mod options;
mod problem;
mod robust;
pub(crate) mod score_matching;
mod search;
mod settings;
mod setup;
mod smoothness;
mod solution;
mod starts;

use steinfit_expr::BoundTape;

use crate::base::{Message, Result, Setting, Warning};
use crate::data::{Served, Task};
use crate::domain::Domain;
use crate::inference::{FEW_UNITS, OuterProducts};
use crate::model::Flaw;
pub(crate) use checks::definite_estimate;
pub(crate) use criterion::{Criterion, Points};
use criterion::{Estimating, Found, Loss, Root};
use diffusion::Diffusion;
pub use method::Method;
pub(crate) use options::MethodOptions;
pub use options::Rank;
pub(crate) use problem::Problem;
pub(crate) use settings::{KernelSettings, Settings};
pub(crate) use setup::Setup;
pub(crate) use smoothness::Derivatives;
use smoothness::Verdict;
pub(crate) use solution::Solution;
use starts::Route;

/// All that is particular to one method.
pub(crate) trait Estimator: Sync {
    /// Its name in a summary.
    fn label(&self, settings: &Settings) -> &'static str;

    fn works_on(&self, domain: &Domain) -> bool;

    /// Of the settings that only some methods read, those that this one does.
    fn takes(&self) -> &'static [Setting] {
        &[]
    }

    /// Whether it rests on integration by parts, and so has a diffusion.
    fn is_stein(&self) -> bool {
        false
    }

    /// Resolves its own settings from the options and the rows.
    fn configure(&self, _problem: &mut Problem, _options: &MethodOptions) -> Result<Vec<Warning>> {
        Ok(Vec::new())
    }

    /// Whether saved settings hold all that it needs.
    fn has_settings(&self, _settings: &Settings) -> bool {
        true
    }

    /// What it makes of a place where the density is not smooth, or else its refusal.
    fn judge(&self, flaw: &Flaw) -> Result<Verdict> {
        likelihood::judge(flaw)
    }

    /// What goes wrong if rows lie on the boundary and what it computes has no limit there.
    fn fault_on_boundary(&self) -> Message {
        likelihood::fault_on_boundary()
    }

    /// The ways to a start, in the order in which they are tried.
    fn routes(&self, problem: &Problem) -> Vec<Route>;

    /// What it minimises or solves, near `theta`.
    fn criterion<'a>(&self, setup: &mut Setup<'a>, theta: &[f64]) -> Result<Criterion<'a>>;

    /// Whether its criterion has a Jacobian even where a search must do without derivatives.
    fn bridges_kinks(&self) -> bool {
        false
    }

    /// From one start to an estimate.
    fn search<'a>(&self, setup: &mut Setup<'a>, start: &[f64]) -> Result<Found<'a>> {
        let criterion = self.criterion(setup, start)?;
        setup.solve(criterion, start)
    }

    fn estimate<'a>(&self, problem: &'a Problem) -> Result<Solution<'a>> {
        starts::first_solution(problem, problem.method)
    }

    /// Refuses an estimate, or adds warnings to it.
    fn check(&self, _solution: &mut Solution) -> Result<()> {
        Ok(())
    }

    /// Whether its objective is minus the mean log-likelihood, whose Hessian is the observed information.
    /// Any other sees the density only near the rows, so its mass must be checked afterwards.
    fn is_likelihood(&self) -> bool {
        false
    }

    /// Whether its objective, corrected for the fit, can choose between models of the same rows.
    fn has_information_criterion(&self) -> bool {
        false
    }

    /// With fewer independent units than this, its intervals are in doubt.
    fn fewest_units(&self) -> f64 {
        FEW_UNITS
    }
}

pub(crate) fn serve(task: &Task) -> Served {
    let servers = [ksd::serve, efficient::serve, likelihood::serve];
    task.serve::<OuterProducts<BoundTape>>().or_else(|| servers.iter().find_map(|serve| serve(task)))
}
