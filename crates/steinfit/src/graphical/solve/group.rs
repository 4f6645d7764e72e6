//! The exact minimum over one edge's parameters: of slope·Δ + ½ΔᵀHΔ + threshold·‖θ + Δ‖.

use faer::{Mat, Side};

use crate::graphical::parameters::norm;

/// A curvature that is a smaller share of its reference than this is rounding error.
const FLAT: f64 = 1e-14;

/// An edge's H, in its eigenvectors.
pub(in crate::graphical) struct Curvature<const G: usize> {
    values: [f64; G],
    vectors: [[f64; G]; G],
    /// The mean of the diagonal before the nodes' own parameters were profiled out.
    reference: f64,
}

impl<const G: usize> Curvature<G> {
    pub fn new(matrix: [[f64; G]; G], reference: f64) -> Self {
        let mut values = std::array::from_fn(|k| matrix[k][k]);
        let mut vectors = std::array::from_fn(|k| std::array::from_fn(|i| f64::from(i == k)));
        if G > 1
            && let Ok(eigen) = Mat::from_fn(G, G, |i, j| matrix[i][j]).self_adjoint_eigen(Side::Lower)
        {
            values = std::array::from_fn(|k| eigen.S()[k]);
            vectors = std::array::from_fn(|k| std::array::from_fn(|i| eigen.U()[(i, k)]));
        }
        Self { values: values.map(|value| value.max(FLAT * reference)), vectors, reference }
    }

    #[inline(always)]
    fn rotated(&self, vector: [f64; G]) -> [f64; G] {
        if G == 1 { vector } else { self.vectors.map(|axis| (0..G).map(|i| axis[i] * vector[i]).sum()) }
    }

    /// H^−½ times a vector, up to a rotation.
    pub fn whitened(&self, vector: [f64; G]) -> [f64; G] {
        let rotated = self.rotated(vector);
        std::array::from_fn(|k| rotated[k] / self.values[k].sqrt())
    }

    /// The minimum, and the square of the KKT residual that it removes, relative to the edge's scale.
    #[inline(always)]
    pub fn minimum(&self, theta: [f64; G], slope: [f64; G], threshold: f64) -> ([f64; G], f64) {
        let (old, slope) = (self.rotated(theta), self.rotated(slope));
        let pull: [f64; G] = std::array::from_fn(|k| self.values[k] * old[k] - slope[k]);
        let new = if G == 1 {
            pull.map(|pull| (pull.abs() - threshold).max(0.0).copysign(pull) / self.values[0])
        } else if norm(&pull) <= threshold {
            [0.0; G]
        } else {
            let shrinkage = if threshold > 0.0 { threshold / self.length(pull, threshold) } else { 0.0 };
            std::array::from_fn(|k| pull[k] / (self.values[k] + shrinkage))
        };
        let (mut change, mut size) = (0.0, 0.0);
        for k in 0..G {
            change += self.values[k] * (new[k] - old[k]).powi(2);
            size += self.values[k] * old[k] * old[k];
        }
        let unrotated =
            |i: usize| if G == 1 { new[i] } else { (0..G).map(|k| self.vectors[k][i] * new[k]).sum() };
        (std::array::from_fn(unrotated), change / self.reference.max(size))
    }

    /// The minimum's length ν solves φ(ν) = Σ pull²/(value·ν + threshold)² = 1. Since φ^−½ is concave, Newton's
    /// steps on it rise to the root.
    fn length(&self, pull: [f64; G], threshold: f64) -> f64 {
        let mut length = 0.0;
        for _ in 0..100 {
            let (mut sum, mut fall) = (0.0, 0.0);
            for (pull, value) in pull.into_iter().zip(self.values) {
                let divisor = value * length + threshold;
                sum += (pull / divisor).powi(2);
                fall += (pull / divisor).powi(2) * value / divisor;
            }
            let step = sum * (sum.sqrt() - 1.0) / fall;
            length += step.max(0.0);
            if step <= 1e-12 * length {
                break;
            }
        }
        length
    }
}
