//! Fits a mixture of copies of a model, gives each component's probability, and draws from it.

use rand::RngExt;
use steinfit_expr::{Node, Tape, Unary};

use super::Fit;
use crate::base::{Result, Stream, attempt, mix};
use crate::data::Table;
use crate::estimator::Problem;
use crate::estimator::likelihood::mixture::{Placed, best_starts, place};
use crate::mcmc::{ChainDiagnostics, Draws};
use crate::model::{Mixture, Model};
use crate::normalize::Law;

/// A tangent that misses log Z by this much leaves that relative error in a weight.
const SETTLED: f64 = 1e-7;
/// A method that simulates never comes to rest, so after a few rounds this will do.
const NEARLY_SETTLED: f64 = 1e-3;
const FEW_ROUNDS: usize = 4;
const MAX_ROUNDS: usize = 30;
/// Beyond the streams of the rows of covariates.
const CHOICES: usize = 1 << 40;

/// What `solve` makes of the problem. A mixture is first put at its best start.
pub(super) fn solved(problem: Problem, solve: &dyn Fn(Problem) -> Result<Fit>) -> Result<Fit> {
    let Some(mixture) = problem.model.several() else { return solve(problem) };
    let mut first_failure = None;
    for start in best_starts(&problem, mixture)? {
        match attempt(
            place(&problem, mixture, &start, false).and_then(|it| settle(&problem, it.model, solve)),
        )? {
            Ok(fit) => return Ok(fit),
            Err(failure) => first_failure = first_failure.or(Some(failure)),
        }
    }
    Err(first_failure.expect("there is a start").into())
}

/// Solves again until the estimate's weights are true shares, and in order.
fn settle(problem: &Problem, mut model: Model, solve: &dyn Fn(Problem) -> Result<Fit>) -> Result<Fit> {
    for round in 1..=MAX_ROUNDS {
        let problem = Problem { model: model.into(), ..problem.clone() };
        let (fit, mixture) = (solve(problem.clone())?, problem.model.several().expect("it stays a mixture"));
        let estimates: Vec<f64> = fit.parameters().iter().map(|it| it.estimate).collect();
        let Placed { model: next, gap, was_in_order } = place(&problem, mixture, &estimates, true)?;
        if was_in_order && gap <= if round < FEW_ROUNDS { SETTLED } else { NEARLY_SETTLED } {
            return Ok(fit);
        }
        model = next;
    }
    Err(failure!(NotConverged, "the fit did not converge: the components' weights keep changing"))
}

/// Each component's probability given a row: the columns' names, and a tape in the declared parameters.
pub(super) fn probabilities(model: &Model) -> (Vec<String>, Tape) {
    let (mut graph, terms) = (model.definition.graph.clone(), model.mixture.as_ref().map(|it| &it.terms[..]));
    let probability = |term: &Node| {
        let total = graph.log_sum_exp(terms.unwrap_or_default());
        let log_share = graph.sub(*term, total);
        graph.unary(Unary::Exp, log_share)
    };
    let stores: Vec<Node> = terms.unwrap_or_default().iter().map(probability).collect();
    ((1..=stores.len()).map(|k| format!("probability_{k}")).collect(), Tape::compile(&graph, &[], &stores))
}

/// Draws from a model at its stated values. A mixture's components are drawn from one by one, so that they get their
/// true shares however far apart they are.
pub(super) fn draw(
    model: Model,
    law: &dyn Fn(Model) -> Result<Law>,
    (count, seed, at): (usize, u64, Option<&Table>),
) -> Result<Draws> {
    let Some(mixture) = model.several() else { return law(model)?.sample(count, seed, at) };
    let of = |k: usize| law(model.component(mixture, k))?.sample(count, mix(mix(seed) ^ k as u64), at);
    let mut draws = of(0)?;
    let chosen = choices(mixture, &model.stated(), draws.columns[0].len(), seed);
    for k in 1..mixture.count {
        let Draws { columns, diagnostics, mut warnings, .. } = of(k)?;
        for (column, own) in draws.columns.iter_mut().zip(columns) {
            (0..own.len()).filter(|row| chosen[*row] == k).for_each(|row| column[row] = own[row]);
        }
        draws.diagnostics = draws.diagnostics.into_iter().chain(diagnostics).reduce(ChainDiagnostics::worse);
        warnings.retain(|new| draws.warnings.iter().all(|it| it.code != new.code));
        draws.warnings.extend(warnings);
    }
    Ok(draws)
}

/// The component of each draw.
fn choices(mixture: &Mixture, declared: &[f64], count: usize, seed: u64) -> Vec<usize> {
    let (weights, mut random) = (mixture.weights(declared), Stream::Draws.generator(seed, CHOICES));
    let choose = |_| {
        let mut left: f64 = random.random();
        let chosen = weights.iter().position(|weight| {
            left -= weight;
            left < 0.0
        });
        chosen.unwrap_or(0)
    };
    (0..count).map(choose).collect()
}
