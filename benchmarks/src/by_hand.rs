//! Score matching for Student's t as one loop, simplified by hand. No interpreter of formulas could be faster.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use rayon::prelude::*;

/// The objective, and its derivatives by the location and the scale.
pub fn student_pass(x: &[f64], nu: f64, [loc, scale]: [f64; 2]) -> Vec<f64> {
    let of_chunk = |x: &[f64]| dispatch!(Level::new(), simd => sums(simd, x, nu, loc, scale.recip()));
    let add = |a: [f64; 3], b: [f64; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
    let [loss, slope, moment] = x.par_chunks(8192).map(of_chunk).reduce(|| [0.0; 3], add);
    let divisor = x.len() as f64 * scale * scale;
    vec![loss / divisor, -slope / (divisor * scale), -(moment + 2.0 * loss) / (divisor * scale)]
}

/// With r = 1/(ν + z²), the loss is (A·z²r² − B·r)/scale². This sums its numerator, the slope of that in z, and z times
/// the slope. The rows are a multiple of eight.
#[inline(always)]
fn sums<S: Simd>(simd: S, x: &[f64], nu: f64, loc: f64, reciprocal: f64) -> [f64; 3] {
    let (a, b) = ((nu + 1.0) * (nu + 5.0) / 2.0, nu + 1.0);
    let [mut losses, mut slopes, mut moments] = [f64x8::splat(simd, 0.0); 3];
    for x in x.chunks_exact(8) {
        let z = (f64x8::from_slice(simd, x) - loc) * reciprocal;
        let r = f64x8::splat(simd, 1.0) / (z * z + nu);
        let share = z * z * r * a;
        let slope = z * r * r * (share * -4.0 + 2.0 * (a + b));
        losses += (share - b) * r;
        slopes += slope;
        moments += z * slope;
    }
    [losses.reduce_sum(), slopes.reduce_sum(), moments.reduce_sum()]
}
