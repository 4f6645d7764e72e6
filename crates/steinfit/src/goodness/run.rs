//! From a fitted model and rows to a p-value.

use faer::Mat;

use super::disagreement::disagreements;
use super::features::{Part, mass_part, p_value, parts, weigh};
use super::mass::Draws;
use super::multipliers::{Estimation, Multipliers, independent_sample};
use super::{Details, Outcome, TestOptions};
use crate::base::linalg::as_matrix;
use crate::base::{Cause, Error, Failure, Result, Setting, Warning, attempt};
use crate::data::{Block, Rows};
use crate::estimator::ksd::{KernelSpace, own_pairs, with_kernel};
use crate::estimator::neighbour_loss::stated_flow;
use crate::estimator::score_matching::stated_loss;
use crate::estimator::{Derivatives, MethodOptions, Points, Problem, Rank, Setup, Solution};

pub(super) const MULTIPLES: [f64; 3] = [0.5, 1.0, 2.0];
/// Up to so many rows, or on a discrete domain rows times columns, all pairs cost less than the bootstrap.
pub(super) const EXACT_SIZE: usize = 5000;
const MAX_EXACT_VALUES: usize = 50_000_000;
/// In standard errors: about how far a stochastic solver may have stopped from the solution.
const SOLVER_ERROR: f64 = 0.15;

/// The model's stated values are the estimates, and `root` is a root of their covariance. `is_new` tells that they
/// came from other rows.
pub(crate) fn test(
    fitted: &Problem,
    options: &TestOptions,
    is_new: bool,
    root: Option<Mat<f64>>,
) -> Result<Outcome> {
    let imputed = fitted.rows.layout().bounded.then(|| fitted.imputed(options.kernel.seed)).transpose()?;
    let fitted = imputed.as_ref().unwrap_or(fitted);
    let Problem { rows, settings, model, .. } = fitted;
    let (diffusion, robust) = (settings.diffusion.clone(), settings.robust.is_some());
    let asked = &MethodOptions { diffusion, robust, ..options.kernel.clone() };
    let (mut problem, mut warnings) = with_kernel(fitted, asked)?;
    problem.stretch_kernel(asked);
    problem.centre_kernel(asked, |_| Ok(model.stated()))?;
    let (mut setup, theta) = Setup::as_stated(&problem)?;
    warnings.extend(setup.check_boundary(&theta)?);
    if setup.smoothness.no_interval.is_some() {
        return Err(untestable(Cause::NotSmooth, "the score has a pole that is not square-integrable"));
    }
    let is_smooth = !setup.smoothness.descent.is_search() || theta.is_empty();
    let derivatives = if is_smooth { Derivatives::First } else { setup.secants(&theta)? };
    let (space, kernel) = (KernelSpace::new(&mut setup)?, problem.kernel());
    let multiples = if asked.bandwidth.is_empty() { &MULTIPLES[..] } else { &[1.0] };
    let mut parts = parts(&mut setup.form, &space, &derivatives, multiples, rows)?;

    let (sample, mut estimation) = (independent_sample(rows, &setup.form, &space)?, Estimation::default());
    if is_new {
        warnings.extend((root.is_none() && !theta.is_empty()).then(|| warning!(
            "no-interval",
            "the fit has no covariance, so the test takes its estimates as exact, and may reject the right family"
        )));
        estimation.independent = root;
    } else if !theta.is_empty() {
        estimation.influence = Some(influence(&Solution::reopen(fitted)?, &sample.block())?);
        let is_stochastic = settings.chains.is_some() || settings.minibatches.is_some();
        estimation.independent = root.filter(|_| is_stochastic).map(|root| SOLVER_ERROR * root);
    }
    if imputed.is_some() && !theta.is_empty() {
        estimation.surprises = Some(fitted.surprises(&sample.block())?);
    }
    let (draws, seed) = (options.draws, asked.seed);
    let multipliers =
        Multipliers { sample: sample.block(), n: rows.n(), estimation: &estimation, draws, seed };
    warnings.extend(multipliers.check_units()?);
    let params = [&theta[..], &setup.held].concat();
    let of_model = Draws::new(fitted, &mut setup.form, &sample.block(), seed)?;
    if of_model.is_some() {
        parts.push(mass_part(&mut setup.form, &space, multiples[0], rows)?);
    }
    let evidence = weigh((&parts, of_model.as_ref()), &params, theta.len(), rows, &multipliers)?;
    if evidence.iter().any(|it| !(it.observed + it.replicated.iter().sum::<f64>()).is_finite()) {
        return Err(untestable(Cause::NotFinite, "the model's score is not finite on every row"));
    }
    let p_value = p_value(&evidence).unwrap_or_else(|| {
        let finding = "the model can fit any data on these columns, so there is nothing to test";
        warnings.push(Warning::new("saturated", finding));
        1.0
    });

    let central = || {
        parts.iter().zip(&evidence).filter(|(part, _)| part.multiple == 1.0 && part.first_column.is_some())
    };
    let size = rows.len() * if model.domain.is_discrete() { model.dimension } else { 1 };
    let is_held = rows.len().saturating_mul(model.dimension * (model.dimension + 3)) <= MAX_EXACT_VALUES;
    if kernel.rank == Rank::Exact && !is_held {
        return Err(invalid!(
            "rows times features pass the limit of {MAX_EXACT_VALUES} for all pairs; give {} a number",
            Setting::Rank
        ));
    }
    let (sum, rank) =
        if kernel.rank == Rank::Exact || (kernel.rank == Rank::Auto && size <= EXACT_SIZE && is_held) {
            (sum_over_pairs(central().map(|(part, _)| part), &params, rows)?, Rank::Exact)
        } else {
            let landmarks = central().map(|(part, _)| part.moments.landmark_rows().len()).max().unwrap_or(0);
            (central().map(|(_, it)| it.observed - it.own).sum(), Rank::Landmarks(landmarks))
        };
    let (kernels, bandwidths, scales) =
        (kernel.families.clone(), kernel.bandwidths.clone(), problem.settings.scales.clone());
    Ok(Outcome {
        ksd2: sum / (rows.n().powi(2) - own_pairs(rows)?),
        p_value,
        loss: attempt(comparable_loss(fitted))?.unwrap_or(f64::NAN),
        disagreements: if p_value <= 0.1 { disagreements(&problem, &parts, &evidence) } else { Vec::new() },
        details: Details { kernels, bandwidths, multiples: multiples.to_vec(), scales, rank, draws, seed },
        warnings,
    })
}

fn untestable(cause: Cause, reason: &str) -> Error {
    Failure { cause, finding: message!("there is no valid test: {reason}"), advice: Vec::new() }.into()
}

/// A loss by which models of the same rows can be compared, however each was fitted.
pub(crate) fn comparable_loss(fitted: &Problem) -> Result<f64> {
    match &fitted.model.domain {
        domain if domain.is_mixed() || fitted.rows.layout().bounded => Err(failure!(
            Unavailable,
            "censored rows and mixed columns have no such loss; compare likelihoods"
        )),
        domain if domain.is_discrete() => stated_flow(fitted),
        _ => stated_loss(fitted),
    }
}

fn influence(solution: &Solution, sample: &Block) -> Result<Mat<f64>> {
    const PIECE_ROWS: usize = 1024;
    let (jacobian, theta) = (solution.jacobian()?, &solution.minimum.theta);
    let equations = solution.criterion.equations(theta, Points::OfTheFit)?;
    let mut influence = Mat::zeros(sample.len(), theta.len());
    for (index, piece) in sample.pieces(PIECE_ROWS).enumerate() {
        let psi = equations.psi(&piece)?;
        let solved = jacobian.solve_columns(-as_matrix(&psi, piece.len()).transpose());
        influence.subrows_mut(index * PIECE_ROWS, piece.len()).copy_from(solved.transpose());
    }
    Ok(influence)
}

fn sum_over_pairs<'a>(parts: impl Iterator<Item = &'a Part>, params: &[f64], rows: &Rows) -> Result<f64> {
    let all = rows.all()?;
    parts.map(|part| part.moments.sum_over_pairs(params, &all.block(), rows.monitor())).sum()
}
