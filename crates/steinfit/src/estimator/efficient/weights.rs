//! Each fold's weights, from the sums over the other folds.
//!
//! They are scaled so that the Jacobian of mean Wᵀξ is the identity. The mean is then the Newton step, and a row's
//! Wᵀξ is minus its influence.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};

use super::folds::Fold;
use crate::base::linalg::{Factor, dot, from_lower, quadratic_form};

/// Times Ω's largest eigenvalue over n, this is added to its diagonal.
const RIDGE: f64 = 4.0;
/// Control variates are shrunk by whichever of these multiples of that does best on the held-out folds.
const CAUTIONS: [f64; 3] = [1.0, 8.0, 64.0];

/// Likewise, so much of the step is taken. With few rows the weights are noisy, and a mixture with score matching
/// beats either.
const SHARES: [f64; 2] = [1.0, 0.6];

pub(super) struct Weights {
    pub by_fold: Vec<Mat<f64>>,
    /// Of Wᵀξ.
    pub mean: Vec<f64>,
    /// The variances over score matching's, on average.
    pub variance_ratio: f64,
}

impl Weights {
    /// `jacobians` are those of the score matchings, whose ψ are the first moments.
    pub fn new(folds: &[Fold], jacobians: &[Mat<f64>]) -> Option<Self> {
        let (n, width, count) =
            (folds.iter().map(|it| it.weight).sum::<f64>(), folds[0].sum.len(), jacobians[0].nrows());
        let grams: Vec<Mat<f64>> = folds.iter().map(|it| from_lower(&it.gram, width, n.recip())).collect();
        let slopes: Vec<Mat<f64>> = folds.iter().map(|it| n.recip() * it.slopes.transpose()).collect();
        let mut plain = Mat::zeros(width, count);
        plain.subrows_mut(0, count).copy_from(jacobians[0].partial_piv_lu().inverse().transpose());
        let variances = |by_fold: &[Mat<f64>]| -> Vec<f64> {
            let folds = || grams.iter().zip(by_fold);
            (0..count)
                .map(|k| folds().map(|(gram, it)| quadratic_form(gram, it.col_as_slice(k))).sum())
                .collect()
        };
        let baseline = variances(&vec![plain.clone(); folds.len()]);
        let judge = |by_fold: Vec<Mat<f64>>| {
            let ratios = variances(&by_fold).into_iter().zip(&baseline).map(|(it, plain)| it / plain);
            let mean = |k: usize| {
                folds.iter().zip(&by_fold).map(|(fold, it)| dot(&fold.sum, it.col_as_slice(k)) / n).sum()
            };
            let mean = (0..count).map(mean).collect();
            Self { variance_ratio: ratios.sum::<f64>() / count as f64, mean, by_fold }
        };
        let mixed = |optimal: Vec<Mat<f64>>| {
            SHARES.map(|share| optimal.iter().map(|it| share * it + (1.0 - share) * &plain).collect())
        };
        let mut candidates: Vec<Vec<Mat<f64>>> =
            optimal(&grams, &slopes, n).into_iter().flat_map(mixed).collect();
        if jacobians.len() > 1 {
            candidates.extend(control_variates(&grams, jacobians, &plain, n).into_iter().flatten());
        }
        let judged = candidates.into_iter().map(judge).filter(|it| it.variance_ratio.is_finite());
        judged.min_by(|a, b| a.variance_ratio.total_cmp(&b.variance_ratio))
    }
}

/// W = Ω⁻¹D on the features, with none on score matching's ψ.
fn optimal(grams: &[Mat<f64>], slopes: &[Mat<f64>], n: f64) -> Option<Vec<Mat<f64>>> {
    let (features, count) = slopes[0].shape();
    let (gram, slope, first) = (total(grams), total(slopes), grams[0].nrows() - features);
    let solve = |(own_gram, own_slope): (&Mat<f64>, &Mat<f64>)| {
        let factor = ridged((&gram - own_gram).submatrix(first, first, features, features), RIDGE / n)?;
        Some(factor.solve_columns(&slope - own_slope))
    };
    let raw: Vec<Mat<f64>> = grams.iter().zip(slopes).map(solve).collect::<Option<_>>()?;
    let jacobians: Vec<Mat<f64>> =
        slopes.iter().zip(&raw).map(|(slope, it)| slope.transpose() * it).collect();
    let inverse = total(&jacobians).partial_piv_lu().inverse();
    let place = |weights: &Mat<f64>| {
        let mut all = Mat::zeros(first + features, count);
        all.subrows_mut(first, features).copy_from(weights * &inverse);
        all
    };
    Some(raw.iter().map(place).collect())
}

/// Score matching's influence, less its ridge regression on the weighted ones' ψ. Those first have their own
/// dependence on θ taken out, so that heavy shrinkage leaves score matching itself. The features stay out of this:
/// the Jacobians here are from all rows, and with so many moments that would bias the step.
fn control_variates(
    grams: &[Mat<f64>],
    jacobians: &[Mat<f64>],
    plain: &Mat<f64>,
    n: f64,
) -> Option<Vec<Vec<Mat<f64>>>> {
    let ((width, count), gram) = (plain.shape(), total(grams));
    let others = (jacobians.len() - 1) * count;
    let jacobian = Mat::from_fn(others, count, |i, k| jacobians[1 + i / count][(i % count, k)]);
    let scale = |i: usize| gram[(count + i, count + i)].sqrt().recip();
    let shift = plain * jacobian.transpose();
    let controls =
        Mat::from_fn(width, others, |row, i| scale(i) * (f64::from(row == count + i) - shift[(row, i)]));
    let normal_equations = |own: &Mat<f64>| {
        let half = controls.transpose() * (&gram - own);
        (&half * &controls, half * plain)
    };
    let systems: Vec<(Mat<f64>, Mat<f64>)> = grams.iter().map(normal_equations).collect();
    let shrunk = |caution: &f64| {
        let solve = |(matrix, right): &(Mat<f64>, Mat<f64>)| {
            let factor = ridged(matrix.as_ref(), caution * RIDGE / n)?;
            Some(plain - &controls * factor.solve_columns(right.clone()))
        };
        systems.iter().map(solve).collect()
    };
    CAUTIONS.iter().map(shrunk).collect()
}

fn total(parts: &[Mat<f64>]) -> Mat<f64> {
    parts[1..].iter().fold(parts[0].clone(), |sum, part| sum + part)
}

/// With this share of the largest eigenvalue added to the diagonal.
fn ridged(matrix: MatRef<f64>, share: f64) -> Option<Factor> {
    let (mut vector, mut largest) = (Mat::from_fn(matrix.nrows(), 1, |i, _| matrix[(i, i)]), 0.0);
    for _ in 0..20 {
        vector = matrix * (&vector / vector.norm_l2());
        largest = vector.norm_l2();
    }
    Factor::new(&(matrix + share.max(1e-10) * largest * Mat::<f64>::identity(matrix.nrows(), matrix.nrows())))
}
