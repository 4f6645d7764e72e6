//! A scalar to solve for, and its unconstrained scale: log for one bound, logit for two.

#[derive(Clone, Debug)]
pub(crate) struct Unknown {
    /// Empty if it has no name that users know.
    pub name: String,
    pub lower: f64,
    pub upper: f64,
}

impl Unknown {
    pub fn unbounded() -> Self {
        Self { name: String::new(), lower: f64::NEG_INFINITY, upper: f64::INFINITY }
    }

    pub fn is_bounded(&self) -> bool {
        self.lower.is_finite() || self.upper.is_finite()
    }

    /// A value's place on the scale along which [`Self::moved`] steps.
    pub fn unconstrained(&self, value: f64) -> f64 {
        match (self.lower.is_finite(), self.upper.is_finite()) {
            (false, false) => value,
            (true, false) => (value - self.lower).ln(),
            (false, true) => -(self.upper - value).ln(),
            (true, true) => ((value - self.lower) / (self.upper - value)).ln(),
        }
    }

    pub fn admits(&self, value: f64) -> bool {
        self.lower < value && value < self.upper
    }

    /// The first and second derivatives of the value along its unconstrained scale.
    pub fn slopes(&self, value: f64) -> (f64, f64) {
        let (above, below) = (value - self.lower, self.upper - value);
        match (self.lower.is_finite(), self.upper.is_finite()) {
            (false, false) => (1.0, 0.0),
            (true, false) => (above, above),
            (false, true) => (below, -below),
            (true, true) => {
                let slope = above * below / (above + below);
                (slope, slope * (below - above) / (above + below))
            }
        }
    }

    /// The value after a step along the unconstrained scale.
    pub fn moved(&self, value: f64, step: f64) -> f64 {
        let (above, below) = (value - self.lower, self.upper - value);
        match (self.lower.is_finite(), self.upper.is_finite()) {
            (false, false) => value + step,
            (true, false) => self.lower + above * step.exp(),
            (false, true) => self.upper - below * (-step).exp(),
            (true, true) => self.lower + (above + below) / (1.0 + below / above * (-step).exp()),
        }
    }

    /// The size of a step, relative to the value or to its distance from a bound.
    pub fn relative(&self, value: f64, step: f64) -> f64 {
        if self.is_bounded() { step.abs() } else { step.abs() / value.abs() }
    }
}

/// Each of `theta` after its own part of `step`.
pub(super) fn moved(unknowns: &[Unknown], theta: &[f64], step: &[f64]) -> Vec<f64> {
    unknowns.iter().zip(theta).zip(step).map(|((it, value), step)| it.moved(*value, *step)).collect()
}
