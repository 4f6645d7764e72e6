//! One parameter over many fits.

use steinfit::{Error, Fit};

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

    /// The median absolute error, which a few wild fits leave alone.
    pub fn median_error(&self) -> f64 {
        let mut errors: Vec<f64> = self.values.iter().map(|value| (value - self.truth).abs()).collect();
        errors.sort_by(f64::total_cmp);
        errors[errors.len() / 2]
    }

    /// The share of intervals that hold the truth. A fit without an interval counts as a miss.
    pub fn coverage(&self) -> Measured {
        summary::share(self.covered.iter().copied())
    }
}

/// The titles of the columns that [`print_accuracy`] fills.
pub fn print_titles(first: &str) {
    println!(
        "{first:<34}{:>8}{:>17}{:>17}{:>14}{:>17}",
        "failed", "bias", "RMSE", "median error", "95% coverage"
    );
}

/// A line for each parameter, over the fits that succeeded.
pub fn print_accuracy(label: &str, results: &[Result<Fit, Error>], truth: &[(&str, f64)]) {
    let fits: Vec<&Fit> = results.iter().flatten().collect();
    let failed = results.len() - fits.len();
    if fits.len() < 2 {
        return println!("{label:<34}{failed:>8}");
    }
    for (name, value) in truth {
        let it = Estimates::of(fits.iter().copied(), name, *value);
        let has_intervals = fits.iter().any(|fit| fit.get(name).is_some_and(|it| it.ci.is_some()));
        let coverage = if has_intervals { format!("{:.3}", it.coverage()) } else { "none".into() };
        let (bias, rmse, median) = (it.bias(), it.rmse(), it.median_error());
        println!("{label:<26}{name:<8}{failed:>8}{bias:>17.3}{rmse:>17.3}{median:>14.3}{coverage:>17}");
    }
}
