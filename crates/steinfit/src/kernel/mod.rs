//! Radial kernels k = f(‖z − z′‖²), and their sums over pairs of points.

mod bandwidth;
mod inverse_root;
mod isotropic;
mod panel;
mod pivots;
mod smoother;
mod sweep;
mod tile;

use elem_simd_math::f64x::u10 as math;
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::base::choice::named_choice;
pub(crate) use bandwidth::median_distance;
pub(crate) use isotropic::Isotropic;
pub(crate) use panel::{Lanes, Panel, TILE};
pub(crate) use pivots::Basis;
pub(crate) use smoother::Discount;
pub(crate) use sweep::{Meeting, Scratch, Source, Sweep};
pub(crate) use tile::{Element, Side, Tile};

/// A kernel on the first `axes` columns of a panel, times one of bandwidth 1 on the next `covariates`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct RadialKernel {
    pub family: Kernel,
    pub bandwidth: f64,
    pub axes: usize,
    pub covariates: usize,
}

/// f, 2f′ and 4f″ at the squared distance `square`, for the bandwidth 1/√`stretch`.
#[inline(always)]
fn profile<S: Simd>(simd: S, family: Kernel, stretch: f64, square: S::f64s) -> [S::f64s; 3] {
    let scaled = square * stretch;
    match family {
        Kernel::Imq => {
            let height = inverse_root::inverse_root(simd, scaled + 1.0);
            let ratio = height * height * -stretch;
            let slope = height * ratio;
            [height, slope, slope * ratio * 3.0]
        }
        Kernel::Gaussian => {
            let height = math::exp(simd, scaled * -0.5);
            [height, height * -stretch, height * (stretch * stretch)]
        }
        Kernel::Matern52 => {
            let root = (scaled * 5.0).sqrt();
            let decay = math::exp(simd, -root);
            [
                (root + 1.0 + scaled * (5.0 / 3.0)) * decay,
                (root + 1.0) * decay * (-5.0 / 3.0 * stretch),
                decay * (25.0 / 3.0 * stretch * stretch),
            ]
        }
    }
}

named_choice! {
    /// A kernel, as a function of r: the distance over the bandwidth.
    Kernel, "kernel" {
        /// The inverse multiquadric, (1 + r²)^−½.
        Imq = "imq",
        /// exp(−r²/2)
        Gaussian = "gaussian",
        /// (1 + √5·r + 5r²/3)·exp(−√5·r)
        Matern52 = "matern52",
    }
}
