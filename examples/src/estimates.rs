//! One parameter over many fits.

use steinfit::Fit;

use crate::summary::{self, Measured};

/// The estimates of a parameter whose true value is known.
#[derive(Clone, Debug)]
pub struct Estimates {
    /// One for each fit, in order.
    pub values: Vec<f64>,
    truth: f64,
    covered: Vec<bool>,
}

impl Estimates {
    /// Collects the parameter with this name, which every fit must have.
    pub fn of<'a>(fits: impl IntoIterator<Item = &'a Fit>, name: &str, truth: f64) -> Self {
        let read = |fit: &Fit| {
            let it = fit.get(name).unwrap_or_else(|| panic!("the fit has no `{name}`"));
            (it.estimate, it.ci.is_some_and(|[lower, upper]| lower <= truth && truth <= upper))
        };
        let (values, covered) = fits.into_iter().map(read).unzip();
        Self { values, truth, covered }
    }

    /// The mean estimate less the truth.
    pub fn bias(&self) -> Measured {
        let mean = summary::mean(&self.values);
        Measured { value: mean.value - self.truth, ..mean }
    }

    /// The variance of the estimates.
    pub fn variance(&self) -> Measured {
        summary::variance(&self.values)
    }

    /// The root mean squared error.
    pub fn rmse(&self) -> Measured {
        summary::rmse(&self.values, self.truth)
    }

    /// The share of intervals that hold the truth. A fit without an interval counts as a miss.
    pub fn coverage(&self) -> Measured {
        summary::share(self.covered.iter().copied())
    }
}
