//! Single passes, for benchmarks/ to time. Not part of the stable interface.

use crate::error::Result;
use crate::estimator::{Derivatives, Loss};
use crate::fit::{Problem, Setup};
use crate::rows::Plan;
use crate::{Options, Table};

/// A function that makes one pass over the rows for the score-matching objective and its gradient.
pub fn score_matching_pass(
    table: &Table,
    options: &Options,
) -> Result<impl Fn(&[f64]) -> Result<(f64, Vec<f64>)> + use<>> {
    let (problem, mut model, _) = Problem::new(table, options)?;
    let form = model.declared_form();
    let Setup { form, diffusion, .. } = Setup::new(&problem, problem.method, &mut model, form)?;
    let loss = Loss::new(&mut model, &form, &diffusion);
    let mut plan = Plan::new(model.graph(), problem.rows.layout());
    let (square, divergence, gradient) =
        (plan.scalar(loss.square), plan.scalar(loss.divergence), plan.vector(&loss.gradient));
    let sums = plan.compile()?;
    Ok(move |theta: &[f64]| {
        let (totals, mean) = (problem.rows.fold(&sums.at(theta))?, problem.rows.n().recip());
        Ok((mean * (totals[square] / 2.0 + totals[divergence]), gradient.read(&totals, theta.len(), mean)))
    })
}

/// A function that evaluates the kernel Stein discrepancy once, features included.
pub fn ksd_pass(table: &Table, options: &Options) -> Result<impl Fn(&[f64]) -> Result<f64> + use<>> {
    let (problem, mut model, _) = Problem::new(table, options)?;
    // The estimator borrows the rows, and a benchmark needs them until it exits.
    let (problem, form) = (Box::leak(Box::new(problem)), model.declared_form());
    let setup = Setup::new(problem, problem.method, &mut model, form)?;
    let estimator = setup.estimator(&mut model, &Derivatives::Second, options.rank)?;
    Ok(move |theta: &[f64]| estimator.value(theta))
}
