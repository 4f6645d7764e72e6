//! Standard errors, and their correction for small samples.
//!
//! With n independent units and k free parameters for each modelled column, an interval is widened by √(n/(n − k))
//! and uses Student's t. A variance estimated from influences of kurtosis κ is as noisy as a χ² with 2n/(κ − 1)
//! degrees of freedom, so the t has that many, or n − k if that is fewer.

use faer::Mat;
use rayon::prelude::*;
use steinfit_expr::Sparse;

use super::{Meat, Spread, sensitivity};
use crate::base::Warning;
use crate::base::linalg::{Factor, dot, quadratic_form};
use crate::data::Dependence;

/// The covariance matrix is left out above this many free parameters.
const MAX_COVARIANCE: usize = 500;
/// With fewer independent units than this, what rests on a normal limit is in doubt.
pub(crate) const FEW_UNITS: f64 = 20.0;

/// Standard errors of reported quantities, and the covariance of the first few.
#[derive(Default)]
pub(crate) struct Uncertainty {
    pub method: Option<&'static str>,
    pub units: Option<f64>,
    pub std_errors: Vec<f64>,
    /// Empty if the units are too few for any interval.
    pub spreads: Vec<Spread>,
    pub covariance: Option<Vec<Vec<f64>>>,
    /// The part of each standard error that simulation adds; empty if there was none.
    pub monte_carlo_errors: Vec<f64>,
    /// By how much fitting lowers the sum of the losses, on average, if that was asked for.
    pub optimism: Option<f64>,
}

/// The size of a sample, against that of the model.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub units: f64,
    pub dependence: Dependence,
    /// The free parameters, which are the first of the reported quantities.
    pub free: usize,
    /// The modelled columns.
    pub dimension: usize,
}

impl Sample {
    /// n − k, if that is at least 1.
    fn spare(self) -> Option<f64> {
        Some(self.units - self.free as f64 / self.dimension as f64).filter(|it| *it >= 1.0)
    }

    pub fn warning(self, fewest_units: f64) -> Option<Warning> {
        let (Self { units, free, .. }, dependence) = (self, self.dependence);
        let (code, noun) =
            if dependence == Dependence::Clustered { dependence } else { Dependence::Independent }.units();
        let message = if self.spare().is_none() {
            format!(
                "{units} {noun} are too few for {free} free parameters: the standard errors are too small, and \
                 there are no intervals or p-values"
            )
        } else if units < fewest_units || units <= free as f64 {
            format!(
                "{units} {noun} are few for a fit of this size: the standard errors are likely to be too small. \
                 Intervals and p-values allow for that, but only roughly"
            )
        } else {
            return None;
        };
        Some(Warning::new(code, message))
    }

    /// A kurtosis that is NaN is unknown.
    pub fn spread(self, variance: f64, kurtosis: f64) -> Option<Spread> {
        let spare = self.spare()?;
        let df = spare.min(2.0 * self.units / (kurtosis - 1.0).max(0.0));
        let Dependence::Serial(lags @ 1..) = self.dependence else {
            return Some(Spread { scale: (variance * (self.units / spare)).sqrt(), df });
        };
        // A series of n rows is worth n/(L + 1) sums, whose overlap adds half as much again.
        let sums = self.units / (lags + 1) as f64;
        Some(Spread {
            scale: (variance * (self.units / spare) / (1.0 - sums.recip())).sqrt(),
            df: df.min(1.5 * sums),
        })
    }
}

/// What is known of one quantity's error.
struct Moments {
    variance: f64,
    /// What its interval allows for besides.
    second_order: f64,
    kurtosis: f64,
}

impl Uncertainty {
    /// `jacobian` has a row for each reported quantity.
    pub fn sandwich(meat: &Meat, hessian: &Factor, jacobian: &[Sparse<f64>], sample: Sample) -> Self {
        let moments = in_strips(jacobian, |rows| meat.moments(hessian, rows));
        Self::new("sandwich", moments, sample, || meat.covariance(hessian, &jacobian[..sample.free]))
    }

    /// `resampled` holds the covariance of the unknowns. Approximate `influences`, as their meat and H, give the
    /// kurtosis.
    pub fn bootstrap(
        resampled: &Meat,
        influences: Option<(Meat, Factor)>,
        jacobian: &[Sparse<f64>],
        sample: Sample,
    ) -> Self {
        let identity = Factor::identity(resampled.matrix.nrows());
        let mut moments = in_strips(jacobian, |rows| resampled.moments(&identity, rows));
        if let Some((meat, hessian)) = influences {
            let others = in_strips(jacobian, |rows| meat.moments(&hessian, rows));
            moments.iter_mut().zip(others).for_each(|(it, other)| it.kurtosis = other.kurtosis);
        }
        Self::new("bootstrap", moments, sample, || resampled.covariance(&identity, &jacobian[..sample.free]))
    }

    /// The inverse observed information. `hessian` is that of minus the mean log-likelihood, in `count` unknowns.
    pub fn model(hessian: &Factor, count: usize, jacobian: &[Sparse<f64>], sample: Sample) -> Self {
        let entry = |row: &Sparse<f64>, solved: &[f64]| {
            row.iter().map(|(unknown, slope)| slope * solved[*unknown]).sum::<f64>() / sample.units
        };
        let moments = in_strips(jacobian, |rows| {
            let solved = sensitivity(hessian, rows, count);
            let variances = rows.iter().enumerate().map(|(k, row)| entry(row, solved.col_as_slice(k)));
            variances.map(|variance| Moments { variance, second_order: 0.0, kurtosis: f64::NAN }).collect()
        });
        Self::new("model", moments, sample, || {
            let solved = sensitivity(hessian, &jacobian[..sample.free], count);
            Mat::from_fn(sample.free, sample.free, |i, j| entry(&jacobian[i], solved.col_as_slice(j)))
        })
    }

    fn new(
        method: &'static str,
        moments: Vec<Moments>,
        sample: Sample,
        covariance: impl FnOnce() -> Mat<f64>,
    ) -> Self {
        let covariance = (sample.free <= MAX_COVARIANCE).then(covariance).map(|matrix| {
            let entry =
                |i: usize, j: usize| if i == j { moments[i].variance } else { matrix[(i.max(j), i.min(j))] };
            (0..sample.free).map(|i| (0..sample.free).map(|j| entry(i, j)).collect()).collect()
        });
        let spread = |it: &Moments| sample.spread(it.variance + it.second_order, it.kurtosis);
        Self {
            method: Some(method),
            units: Some(sample.units),
            std_errors: moments.iter().map(|it| it.variance.sqrt()).collect(),
            spreads: moments.iter().filter_map(spread).collect(),
            covariance,
            monte_carlo_errors: Vec::new(),
            optimism: None,
        }
    }
}

impl Meat {
    /// tr(H⁻¹·mean ψψᵀ), for `n` rows. With many unknowns it would take as long as the fit.
    pub fn optimism(&self, hessian: &Factor, n: f64) -> Option<f64> {
        const MAX_UNKNOWNS: usize = 2000;
        let trace = || hessian.solve_columns(self.matrix.clone()).diagonal().column_vector().sum();
        (self.matrix.nrows() <= MAX_UNKNOWNS).then(|| n * trace())
    }

    fn moments(&self, hessian: &Factor, rows: &[Sparse<f64>]) -> Vec<Moments> {
        let sensitivity = sensitivity(hessian, rows, self.matrix.nrows());
        let spread = &self.matrix * &sensitivity;
        let of = |(k, kurtosis): (usize, f64)| {
            let column = sensitivity.col_as_slice(k);
            let second_order =
                self.second_order.as_ref().map_or(0.0, |it| quadratic_form(it, column).max(0.0));
            Moments { variance: dot(column, spread.col_as_slice(k)), second_order, kurtosis }
        };
        self.kept.kurtosis(&sensitivity).into_iter().enumerate().map(of).collect()
    }

    fn covariance(&self, hessian: &Factor, rows: &[Sparse<f64>]) -> Mat<f64> {
        let sensitivity = sensitivity(hessian, rows, self.matrix.nrows());
        sensitivity.transpose() * (&self.matrix * &sensitivity)
    }
}

fn in_strips(jacobian: &[Sparse<f64>], of: impl Fn(&[Sparse<f64>]) -> Vec<Moments> + Sync) -> Vec<Moments> {
    const STRIP: usize = 256;
    if jacobian.len() <= STRIP {
        of(jacobian)
    } else {
        jacobian.par_chunks(STRIP).flat_map_iter(&of).collect()
    }
}
