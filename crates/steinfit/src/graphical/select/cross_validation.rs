//! The mean loss of each step's refit on rows that were held out. A cluster stays in one fold.

use rand::seq::SliceRandom;

use super::Path;
use super::refit::Refits;
use crate::base::{Failure, Result, Setting, Stream, attempt};
use crate::data::Rows;
use crate::graphical::solve::{Problem, Solver};

pub(in crate::graphical) const FOLDS: usize = 5;
const PIECE_ROWS: usize = 8192;

/// Each row's fold.
fn folds(rows: &Rows, seed: u64) -> Result<Vec<usize>> {
    rows.check_here()?;
    let is_clustered = rows.layout().dependence.is_clustered();
    let mut codes: Vec<usize> = (0..rows.len()).collect();
    for piece in codes.chunks_mut(PIECE_ROWS).filter(|_| is_clustered) {
        let chunk = rows.gather(piece)?;
        let clusters = chunk.block().clusters().unwrap_or_default();
        piece.iter_mut().zip(clusters).for_each(|(code, cluster)| *code = *cluster as usize);
    }
    let mut units = codes.clone();
    units.sort_unstable();
    units.dedup();
    if units.len() < FOLDS {
        let (_, noun) = rows.layout().dependence.units();
        return Err(invalid!(
            "{} needs {FOLDS} {noun} or more, but there are {}; use {}, or give a {}",
            Setting::Select.to("cv"),
            units.len(),
            Setting::Select.to("ebic"),
            Setting::Lambda
        ));
    }
    let mut fold_of = vec![0; units[units.len() - 1] + 1];
    units.shuffle(&mut Stream::GraphFolds.generator(seed, 0));
    units.iter().enumerate().for_each(|(place, unit)| fold_of[*unit] = place % FOLDS);
    Ok(codes.into_iter().map(|code| fold_of[code]).collect())
}

/// The criterion of each step that all the folds judge.
pub(super) fn criteria<const G: usize>(
    problem: Problem,
    refits: &Refits<G>,
    lambdas: &[f64],
    seed: u64,
) -> Result<Vec<f64>> {
    let (rows, mut criteria) = (problem.loss.rows, vec![0.0; lambdas.len()]);
    let folds = folds(rows, seed)?;
    let basis = problem.loss.basis;
    let discrete = (!basis.model.is_quadratic()).then(|| rows.all()).transpose()?;
    for fold in 0..FOLDS {
        let mut is_used: Vec<f64> = folds.iter().map(|it| f64::from(*it != fold)).collect();
        discrete.iter().for_each(|all| basis.keep_levels(&mut is_used, |row, node| all.columns[node][row]));
        let (held_out, others): (Vec<usize>, Vec<usize>) =
            (0..rows.len()).partition(|row| is_used[*row] == 0.0);
        if held_out.is_empty() {
            continue;
        }
        let (held_out, others) = (rows.subset(&held_out)?, rows.subset(&others)?);
        let (test, training) = (refits.0.loss.over(&held_out)?, problem.loss.over(&others)?);
        let solver = attempt(Solver::<G>::new(Problem { loss: &training, ..problem }))?.map_err(|it| {
            Failure { finding: message!("in a fold of {}: {}", Setting::Select.to("cv"), it.finding), ..it }
        })?;
        let mut path = Path::new(solver, lambdas[..criteria.len()].to_vec());
        path.solver.stage.0 = "cross-validation";
        let training = training.with_weights(refits.0.loss.weights);
        let losses = Refits::new(problem, &training)
            .criteria(&mut path, &mut |refit, _| Ok(test.slopes(refit)?.value))?;
        criteria.truncate(losses.len());
        criteria.iter_mut().zip(losses).for_each(|(total, loss)| *total += loss * held_out.n() / rows.n());
    }
    Ok(criteria)
}
