//! Minimises an objective. Nothing here knows an estimator.

mod newton;
mod unknown;

use faer::Mat;

use crate::error::{Error, Result, listed};
use crate::linalg::{Factor, dot, null_coordinates};
pub(crate) use unknown::Unknown;

/// An objective to second order at one point.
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

    fn is_quadratic(&self) -> bool;

    /// The sample size, which sets how closely the minimum must be found.
    fn n(&self) -> f64;
}

pub(crate) struct Minimum {
    pub theta: Vec<f64>,
    pub value: f64,
    pub hessian: Factor,
    /// 0 for a closed form.
    pub iterations: usize,
}

/// The minimum of a quadratic objective, or else the local minimum that bounded steps reach from `start`.
pub(crate) fn minimize(objective: &dyn Objective, unknowns: &[Unknown], start: &[f64]) -> Result<Minimum> {
    if objective.is_quadratic() || unknowns.is_empty() {
        closed_form(objective, unknowns)
    } else {
        newton::minimize(objective, unknowns, start)
    }
}

fn closed_form(objective: &dyn Objective, unknowns: &[Unknown]) -> Result<Minimum> {
    let mut theta = vec![0.0; unknowns.len()];
    let origin = objective.expand(&theta)?;
    if !origin.is_finite() {
        return Err(Error::Estimation("the objective is not finite on these rows".into()));
    }
    let hessian = Factor::new(&origin.hessian).ok_or_else(|| {
        not_identifiable(&origin.hessian, unknowns).unwrap_or_else(|| {
            Error::Estimation(
                "the objective has no minimum: there are too few rows for this many parameters".into(),
            )
        })
    })?;
    let descend = |theta: &mut [f64], from: &Expansion| {
        let step = hessian.solve(&from.gradient);
        theta.iter_mut().zip(&step).for_each(|(value, step)| *value -= step);
        from.value - dot(&step, &from.gradient) / 2.0
    };
    let mut value = descend(&mut theta, &origin);
    // Forming the matrix squared the features' condition number. A second pass wins the digits back.
    if hessian.smallest_eigenvalue() < 1e-7 {
        let near = objective.expand(&theta)?;
        value = descend(&mut theta, &near);
    }
    Ok(Minimum { theta, value, hessian, iterations: 0 })
}

/// The error for a singular matrix; `None` if it is not singular.
fn not_identifiable(matrix: &Mat<f64>, unknowns: &[Unknown]) -> Option<Error> {
    let mut names: Vec<&str> =
        null_coordinates(matrix)?.into_iter().map(|k| unknowns[k].name.as_str()).collect();
    names.retain(|name| !name.is_empty());
    let culprits = if names.is_empty() { "the parameters".into() } else { listed(names) };
    Some(Error::Estimation(format!(
        "not identifiable: {culprits} can change without changing the fit to these rows. Remove a term or hold a \
         parameter with --fix. If the terms are only nearly alike, as powers of values far from zero are, write \
         them about a centre, as in (x - 2000)^2"
    )))
}
