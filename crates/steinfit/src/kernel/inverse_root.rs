//! 1/√x on vectors. A root and a division hold the divider for 25 cycles, in which a processor with AVX-512 can
//! refine its own estimate three times over.

use fearless_simd::prelude::*;

/// To within 2 ULP, for x of 1 or more. `None` on processors that have no estimate.
#[inline(always)]
pub(super) fn without_divider<S: Simd>(simd: S, x: S::f64s) -> Option<S::f64s> {
    let splat = |value: f64| S::f64s::splat(simd, value);
    let guess = estimate(simd, x)?;
    // (1 − e)^−½ = 1 + e/2 + 3e²/8 + 5e³/16 + …, and |e| < 2⁻¹³.
    let e = (x * guess).mul_add(-guess, splat(1.0));
    let series = e.mul_add(splat(5.0 / 16.0), splat(3.0 / 8.0)).mul_add(e, splat(0.5));
    Some((guess * e).mul_add(series, guess))
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn estimate<S: Simd>(simd: S, x: S::f64s) -> Option<S::f64s> {
    use fearless_simd::{Avx512, f64x8};

    fearless_simd::kernel!(
        #[inline(always)]
        fn fourteen_bits(avx: Avx512, x: f64x8<Avx512>) -> f64x8<Avx512> {
            core::arch::x86_64::_mm512_rsqrt14_pd(x.into()).simd_into(avx)
        }
    );
    let avx = simd.level().as_avx512().filter(|_| S::f64s::LEN == 8)?;
    Some(S::f64s::from_slice(simd, fourteen_bits(avx, f64x8::from_slice(avx, x.as_slice())).as_slice()))
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn estimate<S: Simd>(_: S, _: S::f64s) -> Option<S::f64s> {
    None
}

#[inline(always)]
pub(super) fn inverse_root<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    // Refining the estimate at infinity would give NaN.
    match without_divider(simd, x.min(S::f64s::splat(simd, f64::MAX))) {
        Some(root) => root,
        None => S::f64s::splat(simd, 1.0) / x.sqrt(),
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    fn first_lane<S: Simd>(simd: S, x: f64) -> f64 {
        inverse_root(simd, S::f64s::splat(simd, x)).as_slice()[0]
    }

    #[test]
    fn it_agrees_with_scalar_division() {
        let at = |x: f64| dispatch!(Level::new(), simd => first_lane(simd, x));
        for x in (0..200_000).map(|step| (f64::from(step) * 3.4e-3).exp()) {
            assert!((at(x) * x.sqrt() - 1.0).abs() <= 3.0 * f64::EPSILON, "{x}");
        }
        assert!(at(f64::INFINITY) < 1e-150);
    }
}
