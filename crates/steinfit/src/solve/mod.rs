//! Minimises an objective. Nothing here knows an estimator.

mod approach;
mod averaged;
mod failure;
mod local;
mod newton;
mod quasi_newton;
mod simplex;
mod stochastic;
mod trust_region;
mod unknown;

use faer::Mat;

use crate::base::Result;
use crate::base::linalg::{Factor, dot};
pub(crate) use approach::approach;
pub(crate) use averaged::{NoisyEquations, Preconditioner, solve_averaged};
use failure::escapes;
pub(crate) use failure::{not_identifiable, runaway, stopped};
pub(crate) use newton::CLOSE;
pub(crate) use simplex::Simplex;
pub use stochastic::Optimizer;
pub(crate) use stochastic::Schedule;
pub(crate) use trust_region::{Descended, FINE, Runaway, descend};
pub(crate) use unknown::Unknown;

/// Up to here, a Hessian at every step costs little.
const FEW_UNKNOWNS: usize = 400;

/// An objective to second order at one point.
#[derive(Clone)]
pub(crate) struct Expansion {
    /// Not finite at a point where the objective is undefined, which a search can recover from.
    pub value: f64,
    pub gradient: Vec<f64>,
    pub hessian: Mat<f64>,
    /// Measures how much a step changes the model, whatever its parameters. `None` if it is the Hessian.
    pub metric: Option<Mat<f64>>,
    /// The squared length, in the metric, of a step that would change the model entirely.
    /// A standard error has a squared length of about this over n.
    pub size: f64,
    /// A bound on the numerical error in `value`.
    pub noise: f64,
}

impl Expansion {
    pub fn undefined() -> Self {
        Self {
            value: f64::NAN,
            gradient: Vec::new(),
            hessian: Mat::new(),
            metric: None,
            size: 0.0,
            noise: 0.0,
        }
    }

    pub fn is_finite(&self) -> bool {
        self.value.is_finite()
            && self.gradient.iter().all(|it| it.is_finite())
            && self.hessian.is_all_finite()
    }

    pub fn metric(&self) -> &Mat<f64> {
        self.metric.as_ref().unwrap_or(&self.hessian)
    }
}

pub(crate) trait Objective {
    fn expand(&self, theta: &[f64]) -> Result<Expansion>;

    fn value(&self, theta: &[f64]) -> Result<f64> {
        Ok(self.expand(theta)?.value)
    }

    /// Often much cheaper than the expansion.
    fn value_and_gradient(&self, theta: &[f64]) -> Result<(f64, Vec<f64>)> {
        self.expand(theta).map(|it| (it.value, it.gradient))
    }

    /// The squared step, relative to the model's size, that is Newton's last.
    fn closeness(&self) -> f64 {
        CLOSE
    }

    fn is_quadratic(&self) -> bool {
        false
    }

    /// Whether it is bounded below and has no false minimum near the start, so that long steps are safe.
    fn is_bowl(&self) -> bool {
        false
    }

    /// The sample size, which sets how closely the minimum must be found.
    fn n(&self) -> f64;
}

/// Each point that was visited, with the objective there.
pub(crate) type Path = Vec<(Vec<f64>, f64)>;

pub(crate) struct Minimum {
    pub theta: Vec<f64>,
    pub value: f64,
    /// `None` if it was found without derivatives.
    pub hessian: Option<Factor>,
    /// 0 for a closed form.
    pub iterations: usize,
    pub path: Path,
    /// About the squared distance from the start, in standard errors.
    pub moved: f64,
}

impl Minimum {
    /// One point, with no objective or Hessian.
    pub fn at(theta: Vec<f64>, iterations: usize) -> Self {
        Self {
            path: vec![(theta.clone(), f64::NAN)],
            theta,
            value: f64::NAN,
            hessian: None,
            iterations,
            moved: 0.0,
        }
    }

    /// `next`, with the steps that led to this one before its own.
    pub fn followed_by(self, next: Self) -> Self {
        Self { iterations: self.iterations + next.iterations, path: [self.path, next.path].concat(), ..next }
    }
}

/// The minimum of a quadratic objective, or else the local minimum that bounded steps reach from `start`.
pub(crate) fn minimize(
    objective: &dyn Objective,
    unknowns: &[Unknown],
    start: &[f64],
    is_kinked: bool,
) -> Result<Minimum> {
    if objective.is_quadratic() || unknowns.is_empty() {
        closed_form(objective, unknowns, start)
    } else if objective.is_bowl()
        && unknowns.len() > FEW_UNKNOWNS
        && !unknowns.iter().any(Unknown::is_bounded)
    {
        quasi_newton::minimize(objective, unknowns, start)
    } else {
        newton::minimize(objective, unknowns, start, is_kinked)
    }
}

fn closed_form(objective: &dyn Objective, unknowns: &[Unknown], start: &[f64]) -> Result<Minimum> {
    let mut theta = start.to_vec();
    let origin = objective.expand(&theta)?;
    if !origin.is_finite() {
        return Err(failure!(NotFinite, "the objective is not finite on these rows"));
    }
    let hessian = Factor::new(&origin.hessian).ok_or_else(|| {
        not_identifiable(origin.metric(), unknowns).unwrap_or_else(|| {
            failure!(
                TooLittleData,
                "the objective has no minimum: there are too few rows for this many parameters"
            )
        })
    })?;
    let descend = |theta: &mut [f64], from: &Expansion| {
        let step = hessian.solve(&from.gradient);
        theta.iter_mut().zip(&step).for_each(|(value, step)| *value -= step);
        dot(&step, &from.gradient)
    };
    let decrement = descend(&mut theta, &origin);
    let (mut value, moved) = (origin.value - decrement / 2.0, decrement * objective.n() / origin.size);
    // Forming the matrix squared the features' condition number. A second pass wins the digits back.
    if hessian.smallest_eigenvalue() < 1e-7 {
        let near = objective.expand(&theta)?;
        value = near.value - descend(&mut theta, &near) / 2.0;
    }
    Ok(Minimum {
        path: vec![(theta.clone(), value)],
        theta,
        value,
        hessian: Some(hessian),
        iterations: 0,
        moved,
    })
}
