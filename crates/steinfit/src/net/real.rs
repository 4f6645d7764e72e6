//! The numbers that networks compute with: f32 to train and sample, f64 to predict and to check gradients.
//!
//! Every matrix here is a slice laid out by columns, with one column for each row of the data.

use std::ops::{AddAssign, MulAssign, SubAssign};

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::{Level, dispatch, prelude::*};
use num_traits::Float;

pub(crate) trait Real:
    Float + AddAssign + SubAssign + MulAssign + Default + Send + Sync + 'static
{
    fn of(value: f64) -> Self;

    fn wide(self) -> f64;

    fn tanh_in_place(values: &mut [Self]);

    fn product(target: MatMut<Self>, accumulate: Accum, left: MatRef<Self>, right: MatRef<Self>);
}

macro_rules! real {
    ($real:ident, $vector:ident, $math:ident) => {
        impl Real for $real {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $real
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            fn tanh_in_place(values: &mut [Self]) {
                #[inline(always)]
                fn run<S: Simd>(simd: S, values: &mut [$real]) {
                    let mut chunks = values.chunks_exact_mut(S::$vector::LEN);
                    for chunk in &mut chunks {
                        let vector = S::$vector::from_slice(simd, chunk);
                        elem_simd_math::$math::u35::tanh(simd, vector).store_slice(chunk);
                    }
                    chunks.into_remainder().iter_mut().for_each(|value| *value = value.tanh());
                }
                dispatch!(Level::new(), simd => run(simd, values))
            }

            fn product(target: MatMut<Self>, accumulate: Accum, left: MatRef<Self>, right: MatRef<Self>) {
                matmul(target, accumulate, left, right, 1.0, Par::Seq);
            }
        }
    };
}

real!(f32, f32s, f32x);
real!(f64, f64s, f64x);

/// Compiles plain loops for the processor's widest vectors.
macro_rules! vectorized {
    ($loops:expr) => {
        $crate::net::real::with_widest_vectors(
            #[inline(always)]
            || $loops,
        )
    };
}

pub(super) use vectorized;

#[inline(always)]
pub(super) fn with_widest_vectors<R>(loops: impl FnOnce() -> R) -> R {
    dispatch!(Level::new(), _simd => loops())
}

pub(super) fn matrix<T>(values: &[T], height: usize) -> MatRef<'_, T> {
    MatRef::from_column_major_slice(values, height, values.len() / height)
}

/// `target` = `left`·`right`
pub(super) fn set_product<T: Real>(target: &mut Vec<T>, left: MatRef<T>, right: MatRef<T>) {
    let (height, width) = (left.nrows(), right.ncols());
    let target = MatMut::from_column_major_slice_mut(sized(target, height * width), height, width);
    T::product(target, Accum::Replace, left, right);
}

/// `target` += `left`·`right`ᵀ: a sum over the rows of the data.
pub(super) fn add_outer<T: Real>(target: &mut [T], left: MatRef<T>, right: MatRef<T>) {
    let target = MatMut::from_column_major_slice_mut(target, left.nrows(), right.nrows());
    T::product(target, Accum::Add, left, right.transpose());
}

/// A buffer of this length, to be overwritten.
pub(super) fn sized<T: Real>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.resize(length, T::zero());
    buffer
}

/// Adds every column to `total`.
pub(super) fn add_columns<T: Real>(total: &mut [T], columns: &[T]) {
    vectorized!({
        for column in columns.chunks_exact(total.len()) {
            total.iter_mut().zip(column).for_each(|(total, value)| *total += *value);
        }
    });
}

/// `target` = `left`∘`right`
pub(super) fn set_elementwise<T: Real>(target: &mut [T], left: &[T], right: &[T]) {
    vectorized!(target.iter_mut().zip(left).zip(right).for_each(|((target, a), b)| *target = *a * *b));
}

pub(super) fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    a.iter().zip(b).fold(T::zero(), |sum, (a, b)| sum + *a * *b)
}

pub(super) fn converted<T: Real, U: Real>(values: &[T]) -> Vec<U> {
    values.iter().map(|value| U::of(value.wide())).collect()
}

pub(super) fn normal<T: Real>(random: &mut impl rand::Rng) -> T {
    T::of(rand::RngExt::sample(random, rand_distr::StandardNormal))
}
