//! From inner products of features to the objective, its derivatives and ψ. Both engines end here.
//!
//! For a pair of groups, a row's *potentials* are the inner products of its element in the first with the
//! weighted sum, over other rows, of each feature of the second.

use faer::Mat;

use super::features::{Pair, Part};
use crate::base::linalg::{add_product, multiply};
use crate::kernel::{Lanes, Panel};

/// The kinds of feature that meet in the objective and its first two derivatives.
pub(super) fn in_expansion(left: Part, right: Part) -> bool {
    in_metric(left, right) || (left.min(right) == Part::Value && left.max(right) != Part::Size)
}

pub(super) fn in_metric(left: Part, right: Part) -> bool {
    matches!((left, right), (Part::Size, Part::Size) | (Part::Slope(_), Part::Slope(_)))
}

pub(super) fn in_gradient(left: Part, right: Part) -> bool {
    matches!((left.min(right), left.max(right)), (Part::Value, Part::Slope(_)))
}

/// One matrix for each pair of groups: potentials, or sums over pairs of rows.
pub(super) struct PairMatrices(pub Vec<Mat<f64>>);

impl PairMatrices {
    pub fn sums(pairs: &[Pair]) -> Self {
        Self(pairs.iter().map(|[left, right]| Mat::zeros(left.parts.len(), right.parts.len())).collect())
    }

    pub fn add(&mut self, factor: f64, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(total, part)| *total += factor * part);
    }

    /// Adds up the potentials of a panel's rows, each against its own features.
    pub fn summed(self, panel: &Panel, weights: &Lanes, pairs: &[Pair]) -> Self {
        let mut sums = Self::sums(pairs);
        for ((sum, mut potentials), [left, _]) in sums.0.iter_mut().zip(self.0).zip(pairs) {
            for column in 0..potentials.ncols() {
                multiply(potentials.col_as_slice_mut(column), weights);
            }
            add_product(sum.as_mut(), 1.0, panel.columns(&left.columns).transpose(), potentials.as_ref());
        }
        sums
    }

    /// Turns potentials into Σ ∇θ k₀ for each of a panel's rows, and adds that to `psi`, which has a column for each
    /// unknown. Any potentials between slopes move it by `step` in θ, to first order.
    pub fn add_gradients(&self, panel: &Panel, pairs: &[Pair], step: &[f64], psi: &mut Mat<f64>) {
        for (potentials, [left, right]) in self.0.iter().zip(pairs) {
            for (left_part, column) in left.parts.iter().zip(left.columns.clone()) {
                for (index, right_part) in right.parts.iter().enumerate() {
                    let mut add = |unknown: usize, factor: f64| {
                        let terms = potentials.col_as_slice(index).iter().zip(panel.column(column));
                        let totals = psi.col_as_slice_mut(unknown).iter_mut().zip(terms);
                        totals.for_each(|(total, (potential, own))| *total += factor * potential * own);
                    };
                    match (*left_part, *right_part) {
                        (Part::Value, Part::Slope(k)) | (Part::Slope(k), Part::Value) => add(k, 1.0),
                        (Part::Slope(k), Part::Slope(l)) => {
                            add(k, step[l]);
                            add(l, step[k]);
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}

/// Sums of k₀ and its derivatives over ordered pairs of rows.
pub(super) struct Totals {
    pub value: f64,
    pub size: f64,
    pub gradient: Vec<f64>,
    /// The part of the Hessian that has only first derivatives.
    pub gram: Mat<f64>,
    pub curvature: Mat<f64>,
}

impl Totals {
    pub fn new(count: usize, pairs: &[Pair], sums: &PairMatrices) -> Self {
        let (gram, curvature) = (Mat::zeros(count, count), Mat::zeros(count, count));
        let mut totals = Self { value: 0.0, size: 0.0, gradient: vec![0.0; count], gram, curvature };
        for ([left, right], sums) in pairs.iter().zip(&sums.0) {
            for (column, right) in right.parts.iter().enumerate() {
                for (left, sum) in left.parts.iter().zip(sums.col_as_slice(column)) {
                    totals.add(*left.min(right), *left.max(right), *sum);
                }
            }
        }
        totals
    }

    fn add(&mut self, lower: Part, higher: Part, sum: f64) {
        match (lower, higher) {
            (_, Part::Value) => self.value += sum,
            (_, Part::Size) => self.size += sum,
            (Part::Slope(k), Part::Slope(l)) => {
                self.gram[(k, l)] += sum;
                self.gram[(l, k)] += sum;
            }
            (_, Part::Slope(k)) => self.gradient[k] += sum,
            (_, Part::Bend(k, l)) => {
                self.curvature[(k, l)] += sum;
                self.curvature[(l, k)] = self.curvature[(k, l)];
            }
        }
    }
}
