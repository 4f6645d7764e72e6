//! The p-value of a likelihood ratio that holds under a wrong model too.
//!
//! Twice the ratio is then a sum of χ²s, weighted by the eigenvalues of B·(H⁻¹ − J(JᵀHJ)⁻¹Jᵀ) (Kent, 1982), where H and B
//! are the larger model's bread and meat, and J embeds the smaller one. The smaller one's scores are Jᵀ times the
//! larger's, so least squares finds J however the two were written. An F with the sum's two moments gives the p-value.

use faer::Mat;

use super::Fit;
use super::delta::Delta;
use crate::base::Result;
use crate::base::linalg::{Factor, add_product, as_matrix};
use crate::data::Block;
use crate::estimator::{Points, Problem, Solution};
use crate::inference::Meat;

const PIECE_ROWS: usize = 4096;

/// `None` if the rows cannot tell it.
pub(super) fn p_value(ratio: f64, smaller: &Problem, (fit, larger): (&Fit, &Problem)) -> Result<Option<f64>> {
    let (inner, outer) = (smaller.model.free.len(), larger.model.free.len());
    // What the larger model adds is all at a limit.
    if outer <= inner {
        return Ok((ratio < 1e-2).then_some(1.0));
    }
    let (own, other) =
        (Solution::reopen(larger)?, (inner > 0).then(|| Solution::reopen(smaller)).transpose()?);
    let equations = own.criterion.equations(&own.minimum.theta, Points::OfTheFit)?;
    let (hessian, mut meat) = (own.jacobian()?, Meat::new(&larger.rows, &*equations, outer)?);
    meat.fill_blind_directions(&hessian);
    let mut outside = hessian.inverse();
    if let Some(other) = &other {
        let others = other.criterion.equations(&other.minimum.theta, Points::OfTheFit)?;
        let (mut gram, mut cross) = (Mat::zeros(outer, outer), Mat::zeros(outer, inner));
        for first in (0..larger.rows.len()).step_by(PIECE_ROWS) {
            let rows: Vec<usize> = (first..larger.rows.len().min(first + PIECE_ROWS)).collect();
            let scores = |problem: &Problem, equations: &dyn crate::inference::Equations| {
                let chunk = problem.rows.gather(&rows)?;
                let block = Block { first_row: Some(first), ..chunk.block() };
                let mut psi = equations.psi(&block)?;
                block.weigh_by_roots(&mut psi);
                Result::<_>::Ok(psi)
            };
            let (own, other) = (scores(larger, &*equations)?, scores(smaller, &*others)?);
            let own = as_matrix(&own, rows.len());
            add_product(gram.as_mut(), 1.0, own.transpose(), own);
            add_product(cross.as_mut(), 1.0, own.transpose(), as_matrix(&other, rows.len()));
        }
        // A row that is fitted exactly has no score, so a slight ridge keeps its coefficient out.
        gram += 1e-10 * larger.rows.n() * hessian.root() * hessian.root().transpose();
        let Some(embedding) = Factor::new(&gram).map(|it| it.solve_columns(cross)) else { return Ok(None) };
        let root = hessian.root().transpose() * &embedding;
        let Some(within) = Factor::new(&(root.transpose() * &root)) else { return Ok(None) };
        outside -= &embedding * within.solve_columns(embedding.transpose().to_owned());
    }
    let weights = larger.rows.n() * (&meat.matrix * outside);
    let [sum, squares] = [&weights, &(&weights * &weights)].map(|it| it.diagonal().column_vector().sum());
    let spread = Delta::new(fit).sample.spread(sum, f64::NAN);
    Ok(spread
        .map(|it| xsf::fdtrc(sum * sum / squares, it.df, ratio / it.scale.powi(2)))
        .filter(|it| it.is_finite()))
}
