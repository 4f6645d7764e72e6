//! The maximum by particles. Each round draws them at the present θ, and climbs the likelihood that they estimate for as
//! long as they can stand for the model (Geyer and Thompson 1992).

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use faer::Col;

use super::centring::centred;
use super::constant::Order;
use super::explore::explore;
use super::loss::Likelihood;
use super::refine::refine;
use super::simulation::{Round, Simulation};
use super::{Maximum, order_at};
use crate::base::{Message, Result, Setting, Warning, attempt};
use crate::estimator::{Method, Problem, starts};
use crate::model::{Density, Form};
use crate::normalize::find_infinite_mass;
use crate::normalize::particles::Pools;
use crate::solve::{Descended, Expansion, FINE, Minimum, Objective, descend};

const MAX_ROUNDS: usize = 40;
/// A pool stands for the model while it keeps this share of its effective size.
const TRUSTED: f64 = 0.12;
/// A climb ends when it has met so many points that its pool cannot stand for.
const REFUSALS: usize = 3;
/// A step to values at which the mass is infinite is halved at most so often.
const HALVINGS: usize = 6;
/// Rounds end when one gains less than this in the mean log-likelihood, beyond its noise.
const SETTLED: f64 = 0.02;

pub(super) fn maximize(problem: &Problem) -> Result<Maximum<'_>> {
    let mut form = problem.model.form();
    let mut simulation = Simulation::new(problem, &form, None)?;
    let (starts, doubt) = candidates(problem, &mut form, &mut simulation)?;
    let (mut form, triangle) = centred(form, &starts[0], &problem.rows.pilot().head(500));
    let to_unknowns =
        |start: &Vec<f64>| (&triangle * Col::from_iter(start.iter().copied())).iter().copied().collect();
    let starts: Vec<Vec<f64>> = starts.iter().map(to_unknowns).collect();
    let order = order_at(problem, &mut form, &starts);
    if let Order::Differences(_) = order {
        let error = failure!(
            NotSmooth,
            "the edge of the support moves with the parameters, which particles cannot follow"
        );
        return Err(error.advise([message!("Hold that edge with {}", Setting::Fix)]));
    }
    simulation.rewrite(&form)?;
    let likelihood = Likelihood::by_particles(&mut form, order.clone(), &problem.rows, &simulation.groups)?;
    let mut search = Search { problem, form, likelihood, simulation };

    let (mut round, mut earlier) = (search.likeliest(&starts)?, None);
    let mut minimum = Minimum { path: Vec::new(), ..Minimum::at(round.theta.clone(), 0) };
    for number in 2.. {
        let pools = search.simulation.pooled(&earlier.iter().chain([&round]).collect::<Vec<_>>())?;
        let climb = search.climb(&search.simulation.pools(pools), &round.theta, 0.1)?;
        let particles: usize = round.clouds.iter().map(|it| it.weights.len()).sum();
        let fall = climb.minimum.path[0].1 - climb.minimum.value;
        let is_settled =
            climb.found.is_some() && fall < SETTLED + 2.0 * round.theta.len() as f64 / particles as f64;
        minimum = minimum.followed_by(climb.minimum);
        if is_settled && search.fault(&minimum.theta)?.is_none() {
            break;
        } else if number > MAX_ROUNDS {
            return Err(unsettled("it still moves after many rounds of particles"));
        }
        let next = search.towards(&minimum.theta, &round, number)?;
        earlier = Some(std::mem::replace(&mut round, next));
    }
    let round = search
        .simulation
        .enlarged(round, &minimum.theta)?
        .ok_or_else(|| unsettled("the particles found no mass"))?;
    let (mut found, pools, noise) = refine(&mut search, &round)?;
    if let Some(fault) = search.fault(&found.minimum.theta)? {
        return Err(beyond_densities(fault));
    }
    found.minimum = minimum.followed_by(found.minimum);
    let (Search { form, likelihood, .. }, simulated) = (search, Some((pools.clone(), noise)));
    Ok(Maximum { form, order, likelihood: likelihood.with_pools(pools), found, doubt, simulated })
}

/// Values of the free parameters: the best by contrast with the reference, which sees how the modes share the mass; the
/// Stein estimate, which needs no good reference; and the stated ones. It bounds the form's shares, as the search does.
fn candidates(
    problem: &Problem,
    form: &mut Form,
    simulation: &mut Simulation,
) -> Result<(Vec<Vec<f64>>, Option<Warning>)> {
    let (model, mut list, mut doubt) = (&problem.model, Vec::new(), None);
    if !model.free.is_empty() {
        let pools = simulation.contrast()?;
        let loss = |form: &mut Form, order: Order| {
            // Only the value matters here, and differences of it would be noise.
            let order = if let Order::Differences(_) = order { Order::First } else { order };
            Ok(Likelihood::by_particles(form, order, &problem.rows, &simulation.groups)?
                .with_pools(pools.clone()))
        };
        if let Ok((climber, found, warning)) = attempt(explore(problem, &loss))? {
            list.push(climber.form.declared_values(&found.minimum.theta));
            (form.unknowns, doubt) = (climber.form.unknowns, warning);
        }
        // In a mixture it would undo the choice of labels, and may lead to a lower maximum.
        if list.is_empty() || crate::model::components(form).is_empty() {
            list.extend(
                starts::cheapest(problem, list.first().unwrap_or(&model.stated()))?.map(|it| it.values),
            );
        }
    }
    let admits = |theta: &Vec<f64>| form.unknowns.iter().zip(theta).all(|(it, value)| it.admits(*value));
    let found = list.iter().map(|it| model.free_values(it)).filter(admits);
    Ok((found.chain([model.free_values(&model.stated())]).collect(), doubt))
}

fn unsettled(reason: &str) -> crate::base::Error {
    failure!(NotConverged, "the fit did not converge: {reason}")
        .advise([message!("Try {}", Setting::Method.to(Method::Auto))])
}

fn beyond_densities(fault: Message) -> crate::base::Error {
    failure!(
        NotConverged,
        "the fit did not converge: the likelihood rises towards values at which the model is {}",
        fault
    )
}

pub(super) struct Search<'a> {
    pub problem: &'a Problem,
    pub form: Form,
    /// It has no pools yet.
    pub likelihood: Likelihood<'a>,
    pub simulation: Simulation<'a>,
}

pub(super) struct Climb {
    pub minimum: Minimum,
    /// The rest of what a descent tells, unless the pool gave out first.
    pub found: Option<Descended>,
}

impl Search<'_> {
    /// Why the mass is infinite at `theta`, if that shows along rays.
    fn fault(&self, theta: &[f64]) -> Result<Option<Message>> {
        let (problem, density) =
            (self.problem, Density::new(&self.problem.model, &self.form.declared_values(theta))?);
        let origins = problem.inner_points(if problem.has_covariates() { 8 } else { 1 });
        Ok(find_infinite_mass(&density, &problem.names, &origins, &problem.scales()))
    }

    /// The first round, at the likeliest start. The last is tried only if no other is a density.
    fn likeliest(&mut self, starts: &[Vec<f64>]) -> Result<Round> {
        let (mut best, mut fault): (Option<(f64, Round)>, _) = (None, None);
        for (index, theta) in starts.iter().enumerate() {
            let mean = self.likelihood.mean_log_density(theta)?;
            if (index + 1 == starts.len() && best.is_some()) || !mean.is_finite() {
                continue;
            } else if let Some(found) = self.fault(theta)? {
                fault = fault.or(Some(found));
            } else if let Some(round) =
                self.simulation.round(theta, best.as_ref().map(|it| &it.1), "particles, round 1")?
            {
                let log_mass: f64 = round
                    .clouds
                    .iter()
                    .zip(self.simulation.groups.iter())
                    .map(|(it, group)| group.share * it.log_mass)
                    .sum();
                best =
                    best.filter(|(height, _)| *height >= mean - log_mass).or(Some((mean - log_mass, round)));
            }
        }
        best.map(|it| it.1).ok_or_else(|| {
            let place = if starts[0].is_empty() { "the stated values" } else { "every start that was tried" };
            let fault = fault.unwrap_or(
                "not a density: its mass is infinite, or it is zero or undefined on some row".into(),
            );
            let advice = message!("If you know values at which it is one, give them with {}", Setting::Init);
            failure!(NotADensity, "at {place} the model is {}", fault)
                .advise((!starts[0].is_empty()).then_some(advice))
        })
    }

    /// The next round: at `theta`, or as far towards it as the mass stays finite.
    fn towards(&mut self, theta: &[f64], last: &Round, number: usize) -> Result<Round> {
        let (mut theta, mut fault) = (theta.to_vec(), None);
        for _ in 0..HALVINGS {
            match self.fault(&theta)? {
                Some(found) => fault = Some(found),
                None => {
                    if let Some(round) =
                        self.simulation.round(&theta, Some(last), &format!("particles, round {number}"))?
                    {
                        return Ok(round);
                    }
                }
            }
            theta.iter_mut().zip(&last.theta).for_each(|(new, old)| *new = new.midpoint(*old));
        }
        Err(beyond_densities(fault.unwrap_or("not a density".into())))
    }

    pub fn climb(&self, pools: &Arc<Pools>, start: &[f64], tolerance: f64) -> Result<Climb> {
        let likelihood = self.likelihood.with_pools(pools.clone());
        let least = self.simulation.log_effective_size(pools, start) + TRUSTED.ln();
        let here = likelihood.expand(start)?;
        if !here.is_finite() {
            return Err(failure!(
                NotFinite,
                "the likelihood or its slope is not finite on every row at the start"
            ));
        }
        let is_trusted = |theta: &[f64]| self.simulation.log_effective_size(pools, theta) >= least;
        let path = RefCell::new(vec![(start.to_vec(), here.value)]);
        let guarded =
            Guarded { likelihood: &likelihood, is_trusted: &is_trusted, path, refusals: Cell::new(0) };
        let result =
            attempt(descend(&guarded, &self.form.unknowns, (start, here), tolerance.max(FINE), &|_| Ok(())))?;
        match result {
            Ok(mut found) => {
                let minimum = std::mem::replace(&mut found.minimum, Minimum::at(Vec::new(), 0));
                Ok(Climb { minimum, found: Some(found) })
            }
            Err(_) if guarded.refusals.get() >= REFUSALS => {
                let path = guarded.path.into_inner();
                let ((theta, value), steps) = (path[path.len() - 1].clone(), path.len() - 1);
                Ok(Climb { minimum: Minimum { value, path, ..Minimum::at(theta, steps) }, found: None })
            }
            Err(failure) => Err(failure.into()),
        }
    }
}

/// A likelihood that is undefined where its pool cannot stand for the model.
struct Guarded<'a> {
    likelihood: &'a Likelihood<'a>,
    is_trusted: &'a dyn Fn(&[f64]) -> bool,
    /// Each point that was the lowest so far.
    path: RefCell<Vec<(Vec<f64>, f64)>>,
    refusals: Cell<usize>,
}

impl Objective for Guarded<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        if !(self.is_trusted)(theta) {
            let has_moved = self.path.borrow().len() > 1;
            self.refusals.set(self.refusals.get() + usize::from(has_moved));
            return if self.refusals.get() < REFUSALS {
                Ok(Expansion::undefined())
            } else {
                Err(unsettled("its pool gave out"))
            };
        }
        let (there, mut path) = (self.likelihood.expand(theta)?, self.path.borrow_mut());
        if there.is_finite() && there.value < path[path.len() - 1].1 {
            path.push((theta.to_vec(), there.value));
        }
        Ok(there)
    }

    fn value(&self, theta: &[f64]) -> Result<f64> {
        self.likelihood.value(theta)
    }

    fn n(&self) -> f64 {
        self.likelihood.n()
    }
}
