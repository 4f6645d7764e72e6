//! Logarithms and exponentials of many numbers at once.

use elem_simd_math::f64x::u10 as math;
use fearless_simd::{Level, dispatch, prelude::*};

macro_rules! in_place {
    ($name:ident, $inner:ident, $vector:ident, $scalar:ident) => {
        pub(crate) fn $name(values: &mut [f64]) {
            dispatch!(Level::new(), simd => $inner(simd, values));
        }

        #[inline(always)]
        fn $inner<S: Simd>(simd: S, values: &mut [f64]) {
            let mut chunks = values.chunks_exact_mut(S::f64s::LEN);
            for chunk in &mut chunks {
                math::$vector(simd, S::f64s::from_slice(simd, chunk)).store_slice(chunk);
            }
            chunks.into_remainder().iter_mut().for_each(|it| *it = it.$scalar());
        }
    };
}

in_place!(take_logs, logs_with, log, ln);
in_place!(exponentiate, exponentials_with, exp, exp);
