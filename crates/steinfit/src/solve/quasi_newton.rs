//! L-BFGS, for so many unknowns that only one or two Hessians can be afforded. Each Hessian judges the distance
//! that is left, and preconditions the steps after it.

use std::collections::VecDeque;

use super::{Minimum, Objective, Path, Unknown, not_identifiable, runaway};
use crate::base::Result;
use crate::base::linalg::{Factor, add_scaled, dot};

const MEMORY: usize = 30;
/// About as many as a Hessian costs, times two.
const STEPS_PER_ROUND: usize = 60;
const MAX_ROUNDS: usize = 6;
/// A squared distance in standard errors. The last Newton step leaves an error of about its square.
const NEAR: f64 = 1e-4;

pub(super) fn minimize(objective: &dyn Objective, unknowns: &[Unknown], start: &[f64]) -> Result<Minimum> {
    let (mut path, mut hessian, mut step) = (Path::new(), None, Vec::new());
    let mut theta = start.to_vec();
    for round in 0..MAX_ROUNDS {
        theta = descend(objective, hessian.take(), theta, &mut path)?;
        let here = objective.expand(&theta)?;
        if !here.is_finite() {
            return Err(failure!(NotFinite, "the objective is not finite on these rows"));
        }
        let Some(factor) = Factor::new(&here.hessian) else {
            match (not_identifiable(here.metric(), unknowns), Factor::new(here.metric())) {
                (Some(error), _) => return Err(error),
                (None, metric) => hessian = metric,
            }
            continue;
        };
        step = factor.solve(&here.gradient);
        let decrement = dot(&step, &here.gradient);
        let longest = |values: &[f64]| values.iter().fold(0.0, |longest: f64, it| longest.max(it.abs()));
        if decrement * objective.n() / here.size <= NEAR {
            if longest(&step) > 0.02 * longest(&theta) && round > 0 {
                break;
            } else if longest(&step) <= 1e-3 * longest(&theta) {
                add_scaled(&mut theta, -1.0, &step);
                let (value, iterations) = (here.value - decrement / 2.0, path.len());
                path.push((theta.clone(), value));
                return Ok(Minimum {
                    theta,
                    value,
                    hessian: Some(factor),
                    iterations,
                    path,
                    moved: f64::INFINITY,
                });
            }
        }
        hessian = Some(factor);
    }
    Err(runaway(unknowns, &step))
}

/// Goes on until the fall that is left is negligible, or the round is over.
fn descend(
    objective: &dyn Objective,
    hessian: Option<Factor>,
    mut theta: Vec<f64>,
    path: &mut Path,
) -> Result<Vec<f64>> {
    let (mut value, mut gradient) = objective.value_and_gradient(&theta)?;
    let mut history: VecDeque<[Vec<f64>; 2]> = VecDeque::new();
    for _ in 0..STEPS_PER_ROUND {
        let direction = inverse_times(&history, hessian.as_ref(), &gradient);
        let decrement = dot(&direction, &gradient);
        if decrement.is_nan() || decrement * objective.n() <= 1e-3 * NEAR * value.abs() {
            break;
        }
        let (mut length, mut accepted) = (1.0, None);
        while accepted.is_none() && length > 1e-12 {
            let mut trial = theta.clone();
            add_scaled(&mut trial, -length, &direction);
            let there = objective.value_and_gradient(&trial)?;
            accepted = (there.0 <= value - 1e-4 * length * decrement).then_some((trial, there));
            length /= 3.0;
        }
        let Some((next, (next_value, next_gradient))) = accepted else { break };
        let change =
            |to: &[f64], from: &[f64]| to.iter().zip(from).map(|(to, from)| to - from).collect::<Vec<_>>();
        let pair = [change(&next, &theta), change(&next_gradient, &gradient)];
        if dot(&pair[0], &pair[1]) > 0.0 {
            history.push_front(pair);
            history.truncate(MEMORY);
        }
        path.push((std::mem::replace(&mut theta, next), value));
        (value, gradient) = (next_value, next_gradient);
    }
    Ok(theta)
}

/// The two-loop recursion. `history` holds changes in θ and in the gradient, the newest first.
fn inverse_times(history: &VecDeque<[Vec<f64>; 2]>, hessian: Option<&Factor>, gradient: &[f64]) -> Vec<f64> {
    let (mut vector, mut shares) = (gradient.to_vec(), Vec::new());
    for [step, change] in history {
        shares.push(dot(step, &vector) / dot(step, change));
        add_scaled(&mut vector, -shares[shares.len() - 1], change);
    }
    match (hessian, history.front()) {
        (Some(hessian), _) => vector = hessian.solve(&vector),
        (None, newest) => {
            let scale = newest.map_or(0.1, |[step, change]| dot(step, change) / dot(change, change));
            vector.iter_mut().for_each(|it| *it *= scale);
        }
    }
    for ([step, change], share) in history.iter().zip(shares).rev() {
        let excess = dot(change, &vector) / dot(step, change);
        add_scaled(&mut vector, share - excess, step);
    }
    vector
}
