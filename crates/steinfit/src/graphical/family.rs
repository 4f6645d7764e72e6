//! The families of pairwise models, and the statistics that their edges join.

use crate::base::Result;
use crate::base::choice::named_choice;

named_choice! {
    /// A family of pairwise graphical models.
    GraphModel, "graph model" {
        /// log q = η·x − ½xᵀKx
        Gaussian = "gaussian",
        /// The same, on x ≥ 0.
        TruncatedGaussian = "truncated-gaussian",
        /// log q = η·2√x − √xᵀK√x, on x ≥ 0.
        SquareRoot = "square-root",
        /// log q = η·log x − √xᵀK√x, on x ≥ 0.
        Gamma = "gamma",
        /// Angles, coupled through the sines and cosines of their differences and sums.
        Torus = "torus",
        /// log q = h·x + Σ Jⱼₖxⱼxₖ, on spins of ±1.
        Ising = "ising",
        /// log q = Σ μⱼ(xⱼ) + Σ Jⱼₖxⱼxₖ, on items with a few ordered levels, each of which has a threshold.
        Ordinal = "ordinal",
        /// The same, with Gaussian and categorical columns beside ordinal ones.
        Mixed = "mixed",
    }
}

impl GraphModel {
    pub(super) fn domain(self) -> &'static str {
        match self {
            Self::Gaussian | Self::Ordinal | Self::Mixed => "real",
            Self::Ising => "binary",
            Self::TruncatedGaussian | Self::SquareRoot | Self::Gamma => "positive",
            Self::Torus => "torus",
        }
    }

    pub(super) fn is_positive(self) -> bool {
        self.domain() == "positive"
    }

    /// Whether its edges are entries of a matrix K, as they are if every column is continuous and no angle.
    pub(super) fn has_precision(self) -> bool {
        self.is_quadratic() && self != Self::Torus
    }

    /// Whether its columns have units, which the fit divides out.
    pub(super) fn has_units(self) -> bool {
        !matches!(self, Self::Torus | Self::Ising)
    }

    /// Whether its columns are read as places in a list of levels, unless they are Gaussian.
    pub(super) fn has_levels(self) -> bool {
        matches!(self, Self::Ordinal | Self::Mixed)
    }

    /// Whether its loss is score matching alone, with no pseudolikelihood.
    pub(super) fn is_quadratic(self) -> bool {
        self != Self::Ising && !self.has_levels()
    }

    /// How many statistics a column has.
    pub(super) fn width(self) -> usize {
        if self == Self::Torus { 2 } else { 1 }
    }

    /// A column's statistics, before they are centred and scaled.
    pub(super) fn statistics(self, x: f64) -> [f64; 2] {
        match self {
            Self::SquareRoot | Self::Gamma => [x.sqrt(), 0.0],
            Self::Torus => [x.cos(), x.sin()],
            _ => [x, 0.0],
        }
    }

    /// How many parameters an edge has.
    pub(super) fn group(self) -> usize {
        self.width() * self.width()
    }

    /// The f in log q = … − ½f·tᵀKt.
    pub(super) fn quadratic_factor(self) -> f64 {
        if matches!(self, Self::SquareRoot | Self::Gamma) { 2.0 } else { 1.0 }
    }
}
