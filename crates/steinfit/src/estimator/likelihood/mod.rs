//! Maximum likelihood, with a normalising constant that is stated, computed or simulated.

mod centring;
mod collapse;
mod conditional;
mod constant;
mod explore;
mod groups;
mod incomplete;
mod loss;
mod measure;
pub(crate) mod mixture;
mod refine;
mod report;
mod rounds;
mod simulation;
mod step;

use std::sync::Arc;

use steinfit_expr::{Node, Wrt};

use super::smoothness::{Descent, Verdict};
use super::starts::{self, Route, Start};
use super::{Criterion, Estimator, Method, Problem, Settings, Setup, Solution};
use crate::base::linalg::Factor;
use crate::base::setting::{Advice, Setting};
use crate::base::{Error, Message, Result, Warning, listed, listed_where};
use crate::data::{Missing, Served, Task, median};
use crate::domain::Domain;
use crate::inference::{MonteCarlo, OuterProducts};
use crate::model::{Flaw, Form, Probe, dense};
use crate::normalize::MAX_AXES;
use crate::normalize::particles::Pools;
use crate::solve::{Descended, Minimum, Runaway, Unknown, not_identifiable, stopped};
use conditional::RowConstants;
use constant::Order;
use explore::{Climber, explore};
use groups::Tallies;
use incomplete::SplitSums;
pub(crate) use incomplete::completion_cost;
use loss::{Likelihood, Scores};
pub(crate) use measure::{Measure, round_cost};
use measure::{Precision, loss, loss_near};
pub(crate) use report::{check_stated_constant, log_likelihood, near_stated};
pub(crate) use step::{Step, is_mass_cheap, scoring_step};

const METHOD: Method = Method::Mle;

/// The highest point of the likelihood, in the unknowns of its form.
struct Maximum<'a> {
    form: Form,
    order: Order,
    likelihood: Likelihood<'a>,
    found: Descended,
    doubt: Option<Warning>,
    simulated: Option<(Arc<Pools>, MonteCarlo)>,
}

fn maximize(problem: &Problem) -> Result<Maximum<'_>> {
    if Measure::of(problem) == Measure::Particles {
        return rounds::maximize(problem);
    }
    let (Climber { form, order, likelihood, .. }, found, doubt) =
        explore(problem, &|form, order| loss(problem, form, order))?;
    Ok(Maximum { form, order, likelihood, found, doubt, simulated: None })
}

pub(super) fn pseudolikelihood_of_counts<'a>(setup: &mut Setup<'a>) -> Result<Criterion<'a>> {
    Ok(Criterion::Loss(Box::new(Likelihood::of_each_count(&mut setup.form, &setup.problem.rows)?)))
}

pub(super) struct Unit;

impl Estimator for Unit {
    fn label(&self, _: &Settings) -> &'static str {
        "maximum likelihood"
    }

    fn works_on(&self, _: &Domain) -> bool {
        true
    }

    /// It ranks many starts, and does not try them in turn.
    fn routes(&self, _: &Problem) -> Vec<Route> {
        vec![starts::stated]
    }

    fn criterion<'a>(&self, setup: &mut Setup<'a>, theta: &[f64]) -> Result<Criterion<'a>> {
        let order = match order_at(setup.problem, &mut setup.form, &[theta.to_vec()]) {
            Order::First if setup.smoothness.descent == Descent::Newton => Order::Second,
            order => order,
        };
        let precision = setup.pools.clone().map_or(Precision::Fine, Precision::Known);
        Ok(Criterion::Loss(Box::new(loss_near(setup.problem, &mut setup.form, order, theta, precision)?)))
    }

    fn estimate<'a>(&self, problem: &'a Problem) -> Result<Solution<'a>> {
        check_rows(problem)?;
        let Maximum { form, order, likelihood, found, doubt, simulated } = maximize(problem)?;
        let limits = limits(problem, &form, &found);
        let Descended { mut minimum, walls, runaway, last, .. } = found;
        if simulated.is_none() {
            incomplete::check_precision(&problem.rows, last.noise)?;
        }
        if problem.model.domain == Domain::Binary && runaway.is_some() {
            // This is perfect separation, where the limit is no model of the other columns.
            let names = listed(limits.iter().map(|(index, _)| &problem.model.parameters()[*index].name));
            return Err(failure!(
                NotConverged,
                "the fit did not converge: the likelihood keeps rising with the size of {names}"
            ));
        }
        let (start, has_information) = (minimum.path[0].0.clone(), likelihood.has_information());
        // Unknowns that run away together leave one combination fewer to estimate.
        let held: Vec<usize> = walls
            .into_iter()
            .chain(runaway.into_iter().flat_map(|it| [it.pinned, vec![it.leader]].concat()))
            .collect();
        let without_held = |theta: &[f64]| {
            (0..theta.len()).filter(|k| !held.contains(k)).map(|k| theta[k]).collect::<Vec<_>>()
        };
        let (theta, unknowns) = (without_held(&minimum.theta), form.unknowns.clone());
        let declared = Start::fitted(form.declared_values(&minimum.theta));
        let mut setup = Setup::new(problem, problem.method, form.holding(&held, &minimum.theta), &declared)?;
        let monte_carlo;
        (setup.pools, monte_carlo) = simulated.map(|(pools, noise)| (pools, noise.without(&held))).unzip();
        let mut warnings = setup.check_boundary(&theta)?;
        warnings.extend(doubt);
        setup.smoothness = setup.smoothness_at(&theta)?;

        let mut criterion = Criterion::Loss(Box::new(likelihood));
        if !held.is_empty() {
            criterion = self.criterion(&mut setup, &theta)?;
            let hessian = criterion
                .loss()
                .map(|it| it.expand(&theta))
                .transpose()?
                .and_then(|it| Factor::new(&it.hessian));
            minimum =
                Minimum { value: minimum.value, hessian, ..Minimum::at(theta.clone(), minimum.iterations) };
            minimum.path[0].1 = minimum.value;
        }
        if order == Order::First && !theta.is_empty() {
            let next;
            (criterion, next) = setup.until_smoothness_holds(&theta)?;
            minimum = minimum.followed_by(next);
        } else if theta.is_empty() {
            minimum.iterations *= usize::from(!held.is_empty());
        } else if minimum.hessian.is_none()
            || (held.is_empty() && has_information && Factor::new(last.metric()).is_none())
        {
            let singular = not_identifiable(last.metric(), &unknowns)
                .or_else(|| not_identifiable(&last.hessian, &unknowns));
            match singular {
                _ if !held.is_empty() => {
                    setup.smoothness.no_interval =
                        Some("the limiting fit does not determine every parameter".into())
                }
                Some(error) => return Err(step_function(&mut setup.form).unwrap_or(error)),
                None => return Err(stopped(&unknowns, &start, &theta)),
            }
        }
        let declared = setup.form.declared_values(&minimum.theta);
        report::check_tails(problem, &declared)?;
        if !limits.is_empty() {
            let places = limits
                .iter()
                .map(|(index, limit)| format!("{} = {limit}", problem.model.parameters()[*index].name));
            warnings.push(warning!(
                "at-limit",
                "the likelihood is highest at the limit {}. This is the limiting fit, and a parameter at its limit has no \
                 standard error or interval",
                listed(places)
            ));
        }
        let limits = limits.into_iter().map(|(index, _)| index).collect();
        Ok(Solution {
            setup,
            criterion,
            minimum,
            declared,
            began_with_pole: false,
            limits,
            monte_carlo,
            warnings,
        })
    }

    fn is_likelihood(&self) -> bool {
        true
    }
}

/// Each declared parameter that is at a limit, with that limit.
fn limits(
    problem: &Problem,
    form: &Form,
    Descended { minimum, walls, runaway, .. }: &Descended,
) -> Vec<(usize, String)> {
    let at = |theta: &[f64]| problem.model.free_values(&form.declared_values(theta));
    let (values, further) =
        (at(&minimum.theta), at(runaway.as_ref().map_or(&minimum.theta, |it| &it.further)));
    let first = at(&minimum.path[0].0);
    let stride = |k: usize| {
        let (unknown, change) = (&form.unknowns[k], further[k] - values[k]);
        let slope = (unknown.slopes(values[k]).0 * unknown.slopes(further[k]).0).sqrt();
        if unknown.is_bounded() { change.abs() / slope } else { (change / values[k]).max(0.0) }
    };
    let longest = (0..values.len()).map(stride).fold(0.0, f64::max);
    let limit = |(k, unknown): (usize, &Unknown)| {
        let limit = match runaway {
            // A wall at 0 is found only to within the search's steps.
            _ if walls.contains(&k) && values[k].abs() < 1e-9 * first[k].abs() => 0.0,
            _ if walls.contains(&k) => values[k],
            Some(Runaway { pinned, .. }) if pinned.contains(&k) => values[k],
            Some(Runaway { leader, .. }) if k == *leader || stride(k) > 0.1 * longest => {
                if further[k] > values[k] { unknown.upper } else { unknown.lower }
            }
            _ => return None,
        };
        let text = if limit.is_finite() { (limit as f32).to_string() } else { format!("{limit}inity") };
        Some((problem.model.free[k], text))
    };
    form.unknowns.iter().enumerate().filter_map(limit).collect()
}

/// The refusal for unknowns that only a comparison holds, which no derivative can see.
fn step_function(form: &mut Form) -> Option<Error> {
    let slopes = dense(form.statistics(), form.unknowns.len());
    let names: Vec<String> = form.unknowns.iter().map(|it| it.name.clone()).collect();
    let names = listed_where(&names, |k| slopes[k] == Node::ZERO)?;
    let error =
        failure!(NotSmooth, "the likelihood is a step function of {names}, so no search can climb it");
    Some(
        error.advise([message!(
            "Hold it at a few values with {}, and compare the log-likelihoods",
            Setting::Fix
        )]),
    )
}

/// Refuses at once the rows on which no search could succeed.
fn check_rows(problem: &Problem) -> Result<()> {
    let Problem { model, rows, .. } = problem;
    let is_constant = |column: &&[f64]| column.iter().all(|it| *it == column[0]);
    let is_one_point = rows.pilot().columns[..model.dimension].iter().all(is_constant);
    if rows.layout().bounded && completion_cost(problem).is_infinite() {
        let drop = Setting::Missing.to(Missing::Drop);
        return Err(invalid!(
            "a row lacks more than the limit of {MAX_AXES} continuous cells; leave it out, or use {}",
            drop
        ));
    } else if is_one_point && model.free.len() > 1 && !model.domain.is_discrete() && !rows.layout().bounded {
        return Err(failure!(
            TooLittleData,
            "the likelihood has no maximum: the modelled values are the same in every row"
        ));
    }
    report::check_edge_rows(problem)
}

/// How the likelihood can be differentiated, judged at a few points.
fn order_at(problem: &Problem, form: &mut Form, points: &[Vec<f64>]) -> Order {
    /// A difference changes log q on a typical row by this much.
    const STEP: f64 = 1e-3;
    let (pilot, domain, count) = (problem.rows.pilot(), &problem.model.domain, form.unknowns.len());
    let switches = form.graph.switches(form.log_density);
    if domain.is_discrete() || form.graph.mentioned(&switches, &Wrt::Params(0..count)).is_empty() {
        return Order::Second;
    }
    let (scales, log_density) = (problem.scales(), form.log_density);
    let probe = |params| Probe {
        pilot: pilot.clone(),
        domain,
        scales: scales.clone(),
        params,
        unknowns: count,
        log_density,
    };
    let ends_support: Vec<bool> =
        points.iter().flat_map(|theta| probe(theta).moving_places(&mut form.graph)).collect();
    if ends_support.contains(&false) {
        return Order::First;
    } else if ends_support.is_empty() || form.log_normalizer.is_some() {
        return Order::Second;
    }
    let gradient = dense(form.statistics(), count);
    let step = |(slopes, value): (Vec<f64>, &f64)| {
        let typical = median(&slopes.iter().map(|it| it.abs()).collect::<Vec<_>>(), None);
        if typical > 0.0 { STEP / typical } else { STEP * value.abs().min(scales[0]) }
    };
    Order::Differences(
        form.columns(&gradient, &points[0], &pilot.head(200)).into_iter().zip(&points[0]).map(step).collect(),
    )
}

/// Whether a density that has kinks at some values is smooth enough for a Hessian at these.
fn is_smooth_at(problem: &Problem, form: &mut Form, theta: &[f64]) -> Result<bool> {
    let (pilot, domain, scales, log_density) =
        (problem.rows.pilot(), &problem.model.domain, problem.scales(), form.log_density);
    let probe = Probe { pilot, domain, scales, params: theta, unknowns: theta.len(), log_density };
    let flaws = probe.flaws(&mut form.graph, log_density)?;
    Ok(!probe.moving_places(&mut form.graph).contains(&true)
        && flaws.iter().all(|flaw| !flaw.moves || flaw.order > 2))
}

pub(super) fn judge(flaw: &Flaw) -> Result<Verdict> {
    let (descent, no_interval) = match (flaw.order, flaw.unbounded) {
        _ if !flaw.moves || flaw.ends_support => (Descent::Newton, None),
        (0, _) => {
            let error = failure!(
                NotSmooth,
                "the density is not smooth: it jumps or has a pole at a place that moves with the parameters"
            );
            return Err(error.advise([message!("Hold that place with {}", Setting::Fix)]));
        }
        (1, true) => (Descent::Search, Some("the likelihood has a cusp at every row".into())),
        (1, false) | (2, true) => (Descent::GaussNewton, None),
        _ => (Descent::Newton, None),
    };
    // A likelihood's kink is harmless on a row, and its maximum often lies there.
    Ok(Verdict { descent, no_interval, avoids_rows: false })
}

pub(super) fn fault_on_boundary() -> Message {
    message!("the likelihood is zero or infinite; use {}", Setting::Method.to(Method::Sm))
}

/// The advice to use the likelihood, where that is possible and is not the method already.
pub(crate) fn advice(problem: &Problem) -> Option<Advice> {
    (problem.method != METHOD && report::check_edge_rows(problem).is_ok()).then(|| Setting::Method.to(METHOD))
}

pub(super) fn serve(task: &Task) -> Served {
    task.serve::<OuterProducts<Scores>>()
        .or_else(|| task.serve::<RowConstants>())
        .or_else(|| task.serve::<Tallies>())
        .or_else(|| task.serve::<SplitSums>())
}
