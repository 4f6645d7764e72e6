//! Intervals for functions of a saved fit's parameters, by the delta method.

use faer::Mat;
use steinfit_expr::Range;

use super::Fit;
use crate::base::linalg::quadratic_form;
use crate::inference::{Estimate, Sample, Spread};
use crate::normalize::Sloped;

pub(super) struct Delta {
    /// Of the parameters that are neither held nor at a limit.
    pub covariance: Option<Mat<f64>>,
    /// Theirs. A fit that was tested against the normal has none.
    dfs: Vec<Option<f64>>,
    /// The places of the coefficients that are at a limit, on which no interval may depend.
    runaways: Vec<usize>,
    pub sample: Sample,
    level: f64,
}

/// A variance that is a smaller share of its terms has lost its digits.
const CANCELLED: f64 = 1e-14;

impl Fit {
    /// The same, but with any coefficient that is at a limit among the unknowns. A shape at its limit leaves a model of its
    /// own, but coefficients run away together, and what they leave is not held at all.
    pub(super) fn with_runaways(&self) -> (Self, Delta) {
        let (mut fit, mut runaways) = (self.clone(), Vec::new());
        let unknowns =
            fit.0.parameters.iter_mut().filter(|it| !it.fixed && (!it.at_limit || it.name.contains('~')));
        for (place, it) in unknowns.enumerate() {
            runaways.extend(std::mem::take(&mut it.at_limit).then_some(place));
        }
        let delta = Delta { runaways, ..Delta::new(&fit) };
        (fit, delta)
    }
}

impl Delta {
    pub fn new(Fit(record): &Fit) -> Self {
        let free: Vec<&Estimate> = record.parameters.iter().filter(|it| !it.fixed).collect();
        let inner: Vec<usize> = (0..free.len()).filter(|it| !free[*it].at_limit).collect();
        let covariance = match &record.covariance {
            Some(all) => Some(Mat::from_fn(inner.len(), inner.len(), |i, j| all[inner[i]][inner[j]])),
            None => inner.is_empty().then(Mat::new),
        };
        let layout = record.names.layout();
        let (units, dependence, dimension) =
            (record.units.unwrap_or(record.n), layout.dependence, layout.dimension);
        let sample = Sample { units, dependence, free: free.len(), dimension };
        Self {
            covariance,
            runaways: Vec::new(),
            dfs: inner.iter().map(|it| free[*it].df).collect(),
            sample,
            level: record.level,
        }
    }

    /// Its degrees of freedom are those of the parameters, weighted by what each adds to the variance.
    pub fn estimate(&self, name: &str, Sloped { value, slopes, noise }: &Sloped, range: Range) -> Estimate {
        let Some(covariance) = &self.covariance else { return Estimate::new(name, *value, None) };
        let variance = quadratic_form(covariance, slopes).max(0.0) + noise;
        let parts: Vec<f64> = slopes.iter().enumerate().map(|(k, it)| it * it * covariance[(k, k)]).collect();
        let is_known = value.is_finite()
            && variance >= CANCELLED * parts.iter().sum::<f64>()
            && self.runaways.iter().all(|it| slopes[*it] == 0.0);
        let std_error = is_known.then(|| variance.sqrt());
        let inverse_df =
            parts.iter().zip(&self.dfs).map(|(part, df)| part / df.unwrap_or(f64::INFINITY)).sum::<f64>();
        let spread = match self.sample.spread(variance, f64::NAN) {
            Some(_) if inverse_df == 0.0 => Some(Spread::normal(variance.sqrt())),
            spread => spread.map(|it| Spread { df: parts.iter().sum::<f64>() / inverse_df, ..it }),
        };
        let estimate = Estimate::new(name, *value, std_error);
        match spread.filter(|_| std_error.is_some()) {
            Some(spread) => estimate.with_interval(range, spread, self.level),
            None => estimate,
        }
    }

    /// The value, and then the ends of its interval, which are NaN if it has none.
    pub fn ends(&self, quantity: &Sloped, range: Range) -> [f64; 3] {
        let [lower, upper] = self.estimate("", quantity, range).ci.unwrap_or([f64::NAN; 2]);
        [quantity.value, lower, upper]
    }
}
