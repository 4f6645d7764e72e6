//! The maximum by particles. Each round draws them at the present θ, and climbs the likelihood that they estimate for as
//! long as they can stand for the model (Geyer and Thompson 1992).

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex};

use faer::Col;

use super::centring::centred;
use super::constant::Order;
use super::explore::explore;
use super::loss::Likelihood;
use super::refine::refine;
use super::simulation::{Round, Simulation};
use super::{Maximum, order_at};
use crate::base::{Error, Message, Result, Setting, Warning, attempt};
use crate::estimator::{Problem, guess, starts};
use crate::model::{Density, Form, components};
use crate::normalize::find_infinite_mass;
use crate::normalize::particles::Pools;
use crate::solve::{Descended, Expansion, FINE, Minimum, Objective, descend, stopped};

const MAX_ROUNDS: usize = 40;
/// With more unknowns than this, a Hessian costs far more than the information.
const FEW_UNKNOWNS: usize = 24;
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
    let likelihood = Likelihood::by_particles(
        &mut form,
        scoring(order.clone(), starts[0].len()),
        &problem.rows,
        &simulation.groups,
    )?;
    let density = Density::new(&problem.model, &problem.model.stated())?.into();
    let mut search = Search { problem, form, likelihood, simulation, density };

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
        if is_settled {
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
    let (mut found, pools, noise) = refine(&mut search, &round, &order)?;
    if !found.is_settled && order != Order::First {
        return Err(stopped(&search.form.unknowns, &starts[0], &found.minimum.theta));
    }
    found.minimum = minimum.followed_by(found.minimum);
    let (Search { form, likelihood, .. }, simulated) = (search, Some((pools.clone(), noise)));
    Ok(Maximum { form, order, likelihood: likelihood.with_pools(pools), found, doubt, simulated })
}

/// Values of the free parameters: the best by contrast with the reference, which sees how the modes share the mass; the
/// Stein estimate, which needs no good reference; a guess; and the stated ones. It bounds the form's shares, as the search does.
fn candidates(
    problem: &Problem,
    form: &mut Form,
    simulation: &mut Simulation,
) -> Result<(Vec<Vec<f64>>, Option<Warning>)> {
    let (model, mut list, mut doubt) = (&problem.model, Vec::new(), None);
    let (is_few, is_mixture) = (form.unknowns.len() <= FEW_UNKNOWNS, !components(form).is_empty());
    if !model.free.is_empty() && (is_few || is_mixture) {
        let pools = simulation.contrast()?;
        let loss = |form: &mut Form, order: Order| {
            let order = scoring(order, form.unknowns.len());
            Ok(Likelihood::by_particles(form, order, &problem.rows, &simulation.groups)?
                .with_pools(pools.clone()))
        };
        if let Ok((climber, found, warning)) = attempt(explore(problem, &loss))? {
            list.push(climber.form.declared_values(&found.minimum.theta));
            (form.unknowns, doubt) = (climber.form.unknowns, warning);
        }
    }
    // In a mixture the Stein estimate would undo the choice of labels. With many unknowns, only its closed form is cheap.
    let is_cheap = is_few || form.is_linear() || model.natural_form().is_some();
    if !model.free.is_empty() && is_cheap && (list.is_empty() || !is_mixture) {
        list.extend(starts::cheapest(problem, list.first().unwrap_or(&model.stated()))?.map(|it| it.values));
    }
    list.extend(guess::typical(problem));
    let admits = |theta: &Vec<f64>| form.unknowns.iter().zip(theta).all(|(it, value)| it.admits(*value));
    let found = list.iter().map(|it| model.free_values(it)).filter(admits);
    Ok((found.chain([model.free_values(&model.stated())]).collect(), doubt))
}

pub(super) fn unsettled(reason: &str) -> Error {
    failure!(NotConverged, "the fit did not converge: {reason}")
}

/// How a search is to differentiate.
fn scoring(order: Order, unknowns: usize) -> Order {
    match order {
        Order::Second if unknowns > FEW_UNKNOWNS => Order::First,
        Order::Differences(_) => Order::First,
        order => order,
    }
}

/// Why the mass is infinite, if that shows along rays.
pub(super) fn infinite_mass(problem: &Problem, density: &Density) -> Option<Message> {
    let origins = problem.inner_points(if problem.has_covariates() { 8 } else { 1 });
    find_infinite_mass(density, &problem.names, &origins, &problem.scales())
}

pub(super) struct Search<'a> {
    pub problem: &'a Problem,
    pub form: Form,
    /// It has no pools yet.
    pub likelihood: Likelihood<'a>,
    pub simulation: Simulation<'a>,
    density: Mutex<Density>,
}

pub(super) struct Climb {
    pub minimum: Minimum,
    /// The rest of what a descent tells, unless the pool gave out first.
    pub found: Option<Descended>,
}

impl Search<'_> {
    fn fault(&self, theta: &[f64]) -> Option<Message> {
        let mut density = self.density.lock().expect("no thread panics with it");
        density.params = self.form.declared_values(theta);
        infinite_mass(self.problem, &density)
    }

    /// The first round, at the likeliest start. One that is no density moves towards the stated values, which are last.
    fn likeliest(&mut self, starts: &[Vec<f64>]) -> Result<Round> {
        let (mut best, stated): (Option<(f64, Round)>, _) = (None, &starts[starts.len() - 1]);
        for (index, start) in starts.iter().enumerate() {
            let towards = |share: f64| {
                start.iter().zip(stated).map(|(from, to)| from + share * (to - from)).collect::<Vec<f64>>()
            };
            let shares = [0.0, 1e-12, 1e-9, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 0.5, 1.0];
            let Some(first) = shares.iter().position(|it| self.fault(&towards(*it)).is_none()) else {
                continue;
            };
            // Just inside the wall, the tails can still be too heavy for particles.
            let theta = towards(shares[if first == 0 { 0 } else { (first + 1).min(shares.len() - 1) }]);
            let (mean, stage) =
                (self.likelihood.mean_log_density(&theta)?, format!("particles at start {}", index + 1));
            // Any particles give a bound below log Z, which often shows that a start cannot be the likeliest.
            let is_beaten = |(height, round): &(f64, Round)| {
                mean - self.simulation.least_log_mass(round, &theta) < *height
            };
            if mean.is_finite()
                && !best.as_ref().is_some_and(is_beaten)
                && let Some(round) = self.simulation.round(&theta, best.as_ref().map(|it| &it.1), &stage)?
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
            let place = if stated.is_empty() { "the stated values" } else { "every start that was tried" };
            let fault = self.fault(stated).unwrap_or(
                "not a density: its mass is infinite, or it is zero or undefined on some row".into(),
            );
            let advice = message!("If you know values at which it is one, give them with {}", Setting::Init);
            failure!(NotADensity, "at {place} the model is {}", fault)
                .advise((!stated.is_empty()).then_some(advice))
        })
    }

    /// The next round: at `theta`, or as far towards it as the particles find a finite mass.
    fn towards(&mut self, theta: &[f64], last: &Round, number: usize) -> Result<Round> {
        let mut theta = theta.to_vec();
        for _ in 0..HALVINGS {
            if let Some(round) =
                self.simulation.round(&theta, Some(last), &format!("particles, round {number}"))?
            {
                return Ok(round);
            }
            theta.iter_mut().zip(&last.theta).for_each(|(new, old)| *new = new.midpoint(*old));
        }
        Err(unsettled("the likelihood rises towards values at which the model's mass is infinite"))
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
        let is_density = |theta: &[f64]| self.fault(theta).is_none();
        let guarded = Guarded {
            likelihood: &likelihood,
            is_density: &is_density,
            is_trusted: &is_trusted,
            path,
            refusals: Cell::new(0),
        };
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

/// A likelihood that is undefined where the mass is infinite, or its pool cannot stand for the model.
struct Guarded<'a> {
    likelihood: &'a Likelihood<'a>,
    is_density: &'a dyn Fn(&[f64]) -> bool,
    is_trusted: &'a dyn Fn(&[f64]) -> bool,
    /// Each point that was the lowest so far.
    path: RefCell<Vec<(Vec<f64>, f64)>>,
    refusals: Cell<usize>,
}

impl Objective for Guarded<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        if !(self.is_density)(theta) {
            return Ok(Expansion::undefined());
        } else if !(self.is_trusted)(theta) {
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
        if (self.is_density)(theta) { self.likelihood.value(theta) } else { Ok(f64::NAN) }
    }

    fn n(&self) -> f64 {
        self.likelihood.n()
    }
}
