//! Single passes, for benchmarks/ to time. Not part of the stable interface.

use crate::error::Result;
use crate::estimator::Loss;
use crate::fit::Problem;
use crate::rows::Plan;
use crate::{Options, Table};

/// A function that makes one pass over the rows for the score-matching objective and its gradient.
pub fn score_matching_pass(
    table: &Table,
    options: &Options,
) -> Result<impl Fn(&[f64]) -> Result<(f64, Vec<f64>)> + use<>> {
    let (problem, mut model, _) = Problem::new(table, options)?;
    let (form, diffusion) = (model.declared_form(), problem.diffusion(&mut model));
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
