//! Single passes of the estimators, for benchmarks/ to time.

use crate::base::Result;
use crate::estimator::{Criterion, Problem, Solution};
pub use crate::net::training_steps;
use crate::{Options, Table};

/// A function of the free parameters.
pub type Pass<T> = Box<dyn Fn(&[f64]) -> Result<T>>;

/// Makes one pass over the rows for the method's objective and its gradient.
pub fn gradient_pass(table: &Table, options: &Options) -> Result<Pass<(f64, Vec<f64>)>> {
    let criterion = criterion(table, options)?;
    Ok(Box::new(move |theta| {
        criterion.loss().expect("the method has an objective").value_and_gradient(theta)
    }))
}

/// Evaluates the objective once: for a kernel discrepancy, with its features.
pub fn value_pass(table: &Table, options: &Options) -> Result<Pass<f64>> {
    let criterion = criterion(table, options)?;
    Ok(Box::new(move |theta| criterion.loss().expect("the method has an objective").value(theta)))
}

fn criterion(table: &Table, options: &Options) -> Result<Criterion<'static>> {
    let (mut problem, _) = Problem::new(table, &options.spec, &options.estimator)?;
    problem.method.estimator().configure(&mut problem, &options.estimator)?;
    // It borrows the rows, and a benchmark needs them until it exits.
    Ok(Solution::reopen(Box::leak(Box::new(problem)))?.criterion)
}
