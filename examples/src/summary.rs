//! Summaries of independent replications. Each is a smooth function of means, which gives its error.

use std::fmt;

/// A figure from a simulation. It prints as `value ± error`, right-aligned, with the precision asked for.
#[derive(Clone, Copy, Debug)]
pub struct Measured {
    /// The figure.
    pub value: f64,
    /// Its Monte Carlo standard error.
    pub error: f64,
}

impl fmt::Display for Measured {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (digits, width) = (f.precision().unwrap_or(3), f.width().unwrap_or(0));
        write!(f, "{:>width$}", format!("{:.digits$} ± {:.digits$}", self.value, self.error))
    }
}

/// The mean.
pub fn mean(values: &[f64]) -> Measured {
    let n = values.len() as f64;
    let value = values.iter().sum::<f64>() / n;
    Measured { value, error: (squares(values, value).iter().sum::<f64>() / (n * (n - 1.0))).sqrt() }
}

/// The unbiased variance. Its error does not assume normality.
pub fn variance(values: &[f64]) -> Measured {
    let n = values.len() as f64;
    let Measured { value, error } = mean(&squared_deviations(values));
    Measured { value: value * n / (n - 1.0), error: error * n / (n - 1.0) }
}

/// The root mean squared error.
pub fn rmse(values: &[f64], truth: f64) -> Measured {
    let Measured { value, error } = mean(&squares(values, truth));
    Measured { value: value.sqrt(), error: error / (2.0 * value.sqrt()) }
}

/// The share that are true.
pub fn share(events: impl IntoIterator<Item = bool>) -> Measured {
    mean(&events.into_iter().map(f64::from).collect::<Vec<_>>())
}

/// The variance of `top` over that of `bottom`. They come in pairs from the same data, which narrows the error.
pub fn variance_ratio(top: &[f64], bottom: &[f64]) -> Measured {
    ratio_of_means(&squared_deviations(top), &squared_deviations(bottom))
}

/// The mean of `top` over that of `bottom`, which come in pairs.
pub fn ratio_of_means(top: &[f64], bottom: &[f64]) -> Measured {
    assert_eq!(top.len(), bottom.len(), "the values must come in pairs");
    let divisor = mean(bottom).value;
    let value = mean(top).value / divisor;
    let influence: Vec<f64> = top.iter().zip(bottom).map(|(a, b)| (a - value * b) / divisor).collect();
    Measured { value, error: mean(&influence).error }
}

fn squares(values: &[f64], centre: f64) -> Vec<f64> {
    values.iter().map(|value| (value - centre).powi(2)).collect()
}

fn squared_deviations(values: &[f64]) -> Vec<f64> {
    squares(values, mean(values).value)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::replicate;

    #[test]
    fn figures_and_errors_agree_with_normal_theory() {
        const COUNT: usize = 20_000;
        // Variances 4 and 1, with correlation ρ = 0.8.
        let pairs = replicate(COUNT, 0, |rng| {
            let [u, v]: [f64; 2] = [rng.sample(StandardNormal), rng.sample(StandardNormal)];
            (1.6 * u + 1.2 * v, u)
        });
        let (wide, unit): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
        for (measured, truth, variance_of_one) in [
            (mean(&wide), 0.0, 4.0),
            (variance(&wide), 4.0, 2.0 * 16.0),
            (rmse(&wide, 0.0), 2.0, 4.0 / 2.0),
            (share(wide.iter().map(|it| *it > 0.0)), 0.5, 0.25),
            (variance_ratio(&wide, &unit), 4.0, 16.0 * 4.0 * (1.0 - 0.64)),
        ] {
            let error = (variance_of_one / COUNT as f64).sqrt();
            assert!((measured.value - truth).abs() < 4.0 * error, "{measured} is not {truth}");
            // The least precise error is the variance's, whose own relative error is √(3.5/n).
            let tolerance = 4.0 * (3.5 / COUNT as f64).sqrt();
            assert!(
                (measured.error / error - 1.0).abs() < tolerance,
                "the error in {measured} is not {error}"
            );
        }
    }
}
