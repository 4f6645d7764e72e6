//! Single passes of the estimators, for benchmarks/ to time.

use crate::base::error::Result;
use crate::estimator::{Derivatives, ScoreMatching};
use crate::fit::{Problem, Setup};
use crate::model::Model;
pub use crate::net::training_steps;
use crate::solve::Objective;
use crate::{Options, Table};

/// A function of the free parameters.
pub type Pass<T> = Box<dyn Fn(&[f64]) -> Result<T>>;

/// Makes one pass over the rows for the score-matching objective and its gradient.
pub fn score_matching_pass(table: &Table, options: &Options) -> Result<Pass<(f64, Vec<f64>)>> {
    let (Setup { problem, form, diffusion, .. }, mut model) = set_up(table, options)?;
    let estimator = ScoreMatching::new(&mut model, &form, &diffusion, &Derivatives::Second, &problem.rows)?;
    Ok(Box::new(move |theta| estimator.value_and_gradient(theta)))
}

/// Evaluates the kernel Stein discrepancy once, features included.
pub fn ksd_pass(table: &Table, options: &Options) -> Result<Pass<f64>> {
    let (setup, mut model) = set_up(table, options)?;
    let estimator = setup.estimator(&mut model, &Derivatives::Second, options.rank)?;
    Ok(Box::new(move |theta| estimator.value(theta)))
}

fn set_up(table: &Table, options: &Options) -> Result<(Setup<'static>, Model)> {
    let (problem, mut model, _) = Problem::new(table, options)?;
    // An estimator borrows the rows, and a benchmark needs them until it exits.
    let (problem, form) = (Box::leak(Box::new(problem)), model.declared_form());
    Ok((Setup::new(problem, problem.method, &mut model, form)?, model))
}
