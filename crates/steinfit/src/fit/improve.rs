//! Takes the efficient step from a score-matching fit, or keeps that fit and says why.

use super::checks::check_bounds;
use super::solution::{Found, Solution};
use crate::base::error::{Error, Result, Warning};
use crate::base::linalg::Factor;
use crate::estimator::Estimator;
use crate::model::Model;
use crate::options::Method;
use crate::solve::Minimum;

/// A smaller gain than this is within the noise of its own estimate.
const WORTHWHILE: f64 = 0.99;

pub(super) fn improve<'a>(mut matched: Solution<'a>, model: &mut Model) -> Result<Solution<'a>> {
    if matched.minimum.theta.is_empty() {
        return Ok(matched);
    }
    match step(&matched, model) {
        Ok((estimator, minimum)) => {
            matched.setup.method = Method::Efficient;
            let declared = model.declared_values(&matched.setup.form, &minimum.theta);
            Ok(Solution { estimator, minimum: matched.minimum.followed_by(minimum), declared, ..matched })
        }
        Err(Error::Estimation(reason)) => {
            let message = message!(
                "this is the score-matching fit, which the efficient method could not beat: {}",
                reason.finding
            );
            matched.warnings.push(Warning::new("fallback", message));
            Ok(matched)
        }
        Err(other) => Err(other),
    }
}

fn step<'a>(matched: &Solution<'a>, model: &mut Model) -> Result<Found<'a>> {
    let Solution { setup, treatment, minimum, declared, .. } = matched;
    let refuse = |reason: &str| Err(failure!(Unavailable, "{reason}"));
    if treatment.no_interval.is_some() {
        return refuse("the model is too rough");
    }
    let mut efficient = setup.efficient(model, declared, &treatment.derivatives())?;
    efficient.hold(setup.held_at(model, &minimum.theta));
    let (theta, ratio) = efficient.step(&minimum.theta)?;
    if ratio > WORTHWHILE {
        return refuse(&format!("its variances would be {ratio:.2} times as large"));
    } else if check_bounds(model, &model.declared_values(&setup.form, &theta)).is_err() {
        return refuse("its step would take a parameter out of bounds");
    }
    let (path, hessian) = (vec![(theta.clone(), f64::NAN)], Some(Factor::identity(theta.len())));
    Ok((Box::new(efficient), Minimum { theta, value: f64::NAN, hessian, iterations: 1, path, moved: 0.0 }))
}
