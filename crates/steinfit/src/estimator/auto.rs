//! The default: the likelihood wherever it exists and its cost is within a fixed budget, and else a Stein estimate.

use super::likelihood::{Measure, completion_cost, round_cost};
use super::{Method, MethodOptions, Problem};
use crate::base::{Cause, Failure, Setting};
use crate::domain::Domain;

/// The most operations in a stated constant times free parameters, which is about the size of its Hessian.
const MAX_STATED_WORK: usize = 300_000;
/// The most operations of a tape in one round of particles. A fit takes about ten rounds, and then at most its own
/// budget to bring the Monte Carlo error down.
const MAX_ROUND_COST: f64 = 8e9;
/// The most operations for the rows with missing cells in one Hessian, of which a fit takes about ten.
const MAX_COMPLETION_COST: f64 = 2e10;
/// The most rows that each get an integral or a sum in two dimensions.
const MAX_ROWS_IN_A_PLANE: usize = 2000;

/// A method, and why `auto` chose it.
pub(crate) struct Choice {
    pub method: Method,
    pub reason: &'static str,
}

/// The method that the options imply, if any of them belongs to a Stein method.
pub(super) fn implied(options: &MethodOptions) -> Option<Choice> {
    let (mut given, of_matching) = (options.given().peekable(), Method::Sm.estimator().takes());
    given.peek()?;
    Some(
        match given.any(|it| !of_matching.contains(&it) && it != Setting::Sweeps && it != Setting::Persistent)
        {
            true => Choice { method: Method::Ksd, reason: "the options set a kernel" },
            false => Choice { method: Method::Sm, reason: "the options are those of score matching" },
        },
    )
}

pub(crate) fn first_choice(problem: &Problem, options: &MethodOptions) -> Choice {
    let model = &problem.model;
    if let Some(choice) = implied(options) {
        return choice;
    } else if let Some(reason) = needs_likelihood(problem) {
        return Choice { method: Method::Mle, reason };
    } else if model.definition.diffusion.is_some() && !model.domain.is_discrete() {
        return Choice { method: Method::Sm, reason: "the model states a diffusion" };
    } else if let Some(reason) = likelihood_cost(problem) {
        return stein(problem, reason);
    }
    let reason = match Measure::of(problem) {
        Measure::Stated => "the model states its constant",
        Measure::Sum => "the constant can be summed",
        Measure::Integral => "the constant can be integrated",
        Measure::Particles => "particles can estimate the constant",
    };
    Choice { method: Method::Mle, reason }
}

/// Why no Stein method applies, if none does.
fn needs_likelihood(Problem { names, model, .. }: &Problem) -> Option<&'static str> {
    let mixed = model.domain.is_mixed().then_some("no other method takes this mix of columns");
    mixed.or(names.is_censored().then_some("some rows are censored"))
}

/// Whether the rows with missing cells are past the budget.
pub(crate) fn are_gaps_too_dear(problem: &Problem) -> bool {
    problem.names.counts().is_some_and(|it| it.missing > 0) && completion_cost(problem) > MAX_COMPLETION_COST
}

/// What to try after this failure of the problem's method.
pub(crate) fn next_choice(problem: &Problem, failure: &Failure) -> Option<Choice> {
    let is_many_counts = problem.model.domain.is_counts() && problem.model.dimension > 1;
    match (problem.method, failure.cause) {
        _ if needs_likelihood(problem).is_some() => None,
        (Method::Mle, Cause::NotFinite) if !problem.rows.edge_rows.is_empty() => {
            Some(stein(problem, "the likelihood does not exist for these rows, as some lie on the boundary"))
        }
        (Method::Mle, Cause::NotFinite) => {
            Some(stein(problem, "the likelihood does not exist for these rows"))
        }
        (Method::Mle, Cause::NotSmooth | Cause::NotConverged | Cause::NotADensity)
            if Measure::of(problem) == Measure::Particles =>
        {
            Some(stein(problem, "particles found no maximum of the likelihood"))
        }
        (Method::Mle, Cause::NotSmooth) if !problem.model.domain.is_small(problem.model.dimension) => {
            Some(stein(problem, "the likelihood has poles"))
        }
        (Method::Mle, Cause::NotADensity) if is_many_counts => {
            Some(stein(problem, "the states are too many to sum over"))
        }
        (Method::Pseudo, Cause::NotFinite) if problem.model.domain.is_counts() => {
            Some(Choice { method: Method::Mpf, reason: "no count can be summed over, given the others" })
        }
        (Method::Sm, cause)
            if cause == Cause::NotSmooth || (cause == Cause::NotConverged && may_have_kink(problem)) =>
        {
            Some(Choice { method: Method::Ksd, reason: "neither the likelihood nor score matching applies" })
        }
        _ => None,
    }
}

/// Whether a parameter may move a place where the density is not smooth.
fn may_have_kink(problem: &Problem) -> bool {
    let mut form = problem.model.form();
    let switches = form.graph.switches(form.log_density);
    switches.into_iter().any(|it| form.graph.varies_with_params(it))
}

fn stein(problem: &Problem, reason: &'static str) -> Choice {
    Choice { method: if problem.model.domain.is_discrete() { Method::Pseudo } else { Method::Sm }, reason }
}

/// The method whose ψ serves as control variates. It must need no sum of its own.
pub(super) fn control_method(domain: &Domain) -> Method {
    match domain {
        Domain::Binary => Method::Pseudo,
        _ if domain.is_counts() => Method::Mpf,
        _ => Method::Sm,
    }
}

/// Why the likelihood is past the budget, if it is.
fn likelihood_cost(problem: &Problem) -> Option<&'static str> {
    let (model, has_covariates) = (&problem.model, problem.has_covariates());
    if let Some(stated) = model.definition.log_normalizer {
        let work = model.definition.graph.postorder(&[stated], |_| true).len() * model.free.len();
        return (work > MAX_STATED_WORK).then_some("the likelihood has too many parameters");
    }
    if Measure::of(problem) == Measure::Particles {
        return (round_cost(problem, usize::MAX) > MAX_ROUND_COST).then_some("particles would cost too much");
    }
    let is_plane = model.domain != Domain::Binary && model.domain.freedom(model.dimension) == 2;
    (is_plane && has_covariates && problem.rows.len() > MAX_ROWS_IN_A_PLANE)
        .then_some("a constant for each row would cost too much")
}
