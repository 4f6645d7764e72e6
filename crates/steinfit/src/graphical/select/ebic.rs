//! The extended BIC (Foygel and Drton 2010) of a loss that is not a log-likelihood:
//!
//! 2n·(loss of the step's refit)/c + edges·(parameters of an edge·log n + 2 log p),
//!
//! where c is the edges' noise at the densest of the first refits. Where only a share of the rows has both of an edge's
//! columns, the drawn cells repeat what those rows say, so that edge's price is divided by the share.

use super::refit::Refits;
use super::{Path, noise};
use crate::base::{Result, Warning};

/// Pseudolikelihood counts each edge twice. Separated spins would make its noise seem less.
const SPIN_NOISE: f64 = 2.0;

pub(super) fn criteria<const G: usize>(
    refits: &Refits<G>,
    path: &mut Path<G>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<f64>> {
    let (problem, mut noise) = (refits.0, 1.0);
    if let Some(densest) = refits.densest(path)? {
        let (mean, sums) = noise::of_edges::<G>(problem, &densest)?;
        noise = if problem.loss.is_quadratic() { mean } else { mean.max(SPIN_NOISE) };
        warnings.extend(sums.warning());
    }
    let n = problem.loss.rows.n();
    let price = G as f64 * n.ln() + 2.0 * (problem.names.len() as f64).ln();
    refits.criteria(path, &mut |refit, loss| {
        Ok(2.0 * n * loss / noise
            + price * refit.pairs.iter().map(|it| problem.penalty.share(*it).recip()).sum::<f64>())
    })
}
