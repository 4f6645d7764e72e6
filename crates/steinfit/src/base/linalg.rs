//! Dense symmetric systems and Gram matrices. Work is split by size alone, never by the number of
//! threads, so results are the same on any number of them.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::{Llt, Solve};
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use rayon::prelude::*;

/// A matrix with a unit diagonal and a smaller eigenvalue than this counts as singular: a solution
/// would keep fewer than four digits.
const RANK_TOLERANCE: f64 = 1e-12;

/// The Cholesky factor of a positive definite matrix, scaled to a unit diagonal.
pub(crate) struct Factor {
    scales: Vec<f64>,
    cholesky: Llt<f64>,
}

impl Factor {
    /// `None` unless the matrix is positive definite by a safe margin.
    pub fn new(matrix: &Mat<f64>) -> Option<Self> {
        Self::with_ridge(matrix, 0.0).filter(|factor| factor.smallest_eigenvalue() > RANK_TOLERANCE)
    }

    pub fn identity(size: usize) -> Self {
        Self::with_ridge(&Mat::identity(size, size), 0.0).expect("the identity is definite")
    }

    fn with_ridge(matrix: &Mat<f64>, ridge: f64) -> Option<Self> {
        let size = matrix.nrows();
        let scale = |k: usize| if matrix[(k, k)] == 0.0 { 1.0 } else { matrix[(k, k)].abs().sqrt().recip() };
        let scales: Vec<f64> = (0..size).map(scale).collect();
        let scaled = Mat::from_fn(size, size, |i, j| {
            matrix[(i, j)] * scales[i] * scales[j] + ridge * f64::from(i == j)
        });
        Some(Self { cholesky: scaled.llt(Side::Lower).ok()?, scales })
    }

    /// An estimate of the scaled matrix's smallest eigenvalue.
    pub fn smallest_eigenvalue(&self) -> f64 {
        self.weakest_direction().0
    }

    /// Inverse iteration, from a vector with no special direction.
    fn weakest_direction(&self) -> (f64, Mat<f64>) {
        let mut vector = Mat::from_fn(self.scales.len(), 1, |i, _| 1.0 + (1.7 * i as f64 + 0.3).sin() / 2.0);
        let mut growth = 1.0;
        for _ in 0..4 {
            vector = &vector / vector.norm_l2();
            self.cholesky.solve_in_place(&mut vector);
            growth = vector.norm_l2();
        }
        (growth.recip(), vector)
    }

    /// L, where the matrix is LLᵀ.
    pub fn root(&self) -> Mat<f64> {
        let size = self.scales.len();
        Mat::from_fn(size, size, |i, j| if j <= i { self.cholesky.L()[(i, j)] / self.scales[i] } else { 0.0 })
    }

    /// L⁻ᵀ, whose columns are orthonormal in the matrix.
    pub fn inverse_root(&self) -> Mat<f64> {
        self.solve_columns(self.root())
    }

    pub fn inverse(&self) -> Mat<f64> {
        self.solve_columns(Mat::identity(self.scales.len(), self.scales.len()))
    }

    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        self.solve_columns(Mat::from_fn(right.len(), 1, |i, _| right[i])).col_as_slice(0).to_vec()
    }

    pub fn solve_columns(&self, mut right: Mat<f64>) -> Mat<f64> {
        let rescale = |matrix: &mut Mat<f64>| {
            (0..matrix.ncols()).for_each(|column| multiply(matrix.col_as_slice_mut(column), &self.scales));
        };
        rescale(&mut right);
        self.cholesky.solve_in_place(&mut right);
        rescale(&mut right);
        right
    }
}

/// The coordinates that take part in the null space; `None` if the matrix is definite or indefinite.
pub(crate) fn null_coordinates(matrix: &Mat<f64>) -> Option<Vec<usize>> {
    let ridge = 100.0 * RANK_TOLERANCE;
    let (smallest, direction) = Factor::with_ridge(matrix, ridge)?.weakest_direction();
    let cutoff = 1e-4 * direction.norm_max();
    (smallest < 2.0 * ridge)
        .then(|| (0..matrix.nrows()).filter(|k| direction[(*k, 0)].abs() > cutoff).collect())
}

/// Columns of `rows` values each, as a matrix.
pub(crate) fn as_matrix(columns: &[f64], rows: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(columns, rows, columns.len() / rows.max(1))
}

pub(crate) fn as_matrix_mut(columns: &mut [f64], rows: usize) -> MatMut<'_, f64> {
    let count = columns.len() / rows.max(1);
    MatMut::from_column_major_slice_mut(columns, rows, count)
}

/// `target` += `factor`·`left`·`right`
pub(crate) fn add_product(target: MatMut<f64>, factor: f64, left: MatRef<f64>, right: MatRef<f64>) {
    matmul(target, Accum::Add, left, right, factor, Par::Seq);
}

/// Adds PᵀP to the lower triangle of `gram`. Both are laid out by columns, and P has `rows` rows.
pub(crate) fn add_gram(gram: &mut [f64], panel: &[f64], rows: usize) {
    let size = panel.len() / rows;
    if size <= 8 {
        for (j, right) in panel.chunks_exact(rows).enumerate() {
            for (i, left) in panel.chunks_exact(rows).enumerate().skip(j) {
                gram[j * size + i] += dot(left, right);
            }
        }
        return;
    }
    let panel = MatRef::from_column_major_slice(panel, rows, size);
    let strip = if size < 1024 { 64 } else { 256 };
    gram.par_chunks_mut(strip * size).enumerate().for_each(|(index, columns)| {
        let (first, width) = (index * strip, columns.len() / size);
        let lower = as_matrix_mut(columns, size).subrows_mut(first, size - first);
        let left = panel.subcols(first, size - first).transpose();
        matmul(lower, Accum::Add, left, panel.subcols(first, width), 1.0, Par::Seq);
    });
}

/// The symmetric matrix whose lower triangle `add_gram` filled, times `factor`.
pub(crate) fn from_lower(gram: &[f64], size: usize, factor: f64) -> Mat<f64> {
    Mat::from_fn(size, size, |i, j| factor * gram[i.min(j) * size + i.max(j)])
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    dispatch!(Level::new(), simd => dot_with(simd, a, b))
}

#[inline(always)]
fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let (a, b) = (a.chunks_exact(8), b.chunks_exact(8));
    let tail: f64 = a.remainder().iter().zip(b.remainder()).map(|(a, b)| a * b).sum();
    let mut sum = f64x8::splat(simd, 0.0);
    for (a, b) in a.zip(b) {
        sum += f64x8::from_slice(simd, a) * f64x8::from_slice(simd, b);
    }
    sum.reduce_sum() + tail
}

pub(crate) fn add_to(total: &mut [f64], part: &[f64]) {
    total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
}

pub(crate) fn add_scaled(total: &mut [f64], factor: f64, part: &[f64]) {
    total.iter_mut().zip(part).for_each(|(total, part)| *total += factor * part);
}

/// Entry by entry.
pub(crate) fn multiply(values: &mut [f64], factors: &[f64]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

/// The least value and the greatest, leaving NaN aside.
pub(crate) fn range(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], it| [low.min(it), high.max(it)])
}

/// vᵀAv
pub(crate) fn quadratic_form(matrix: &Mat<f64>, vector: &[f64]) -> f64 {
    vector.iter().enumerate().map(|(j, value)| value * dot(matrix.col_as_slice(j), vector)).sum()
}
