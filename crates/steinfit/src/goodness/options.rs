//! The settings of a test of fit.

use std::ops::ControlFlow;

use crate::base::choice::setters;
use crate::base::{Observer, Progress, Result, Setting};
use crate::domain::Domain;
use crate::estimator::{MethodOptions, Rank};
use crate::kernel::Kernel;

/// Fewer could not give a p-value of 0.05.
const FEWEST_DRAWS: usize = 19;

/// How to test a fit. The defaults need no tuning.
#[derive(Clone, Debug)]
#[must_use]
pub struct TestOptions {
    pub(crate) kernel: MethodOptions,
    pub(crate) weights: Option<String>,
    pub(crate) cluster: Option<String>,
    pub(crate) serial: Option<Option<usize>>,
    pub(super) draws: usize,
}

impl Default for TestOptions {
    fn default() -> Self {
        Self { kernel: MethodOptions::default(), weights: None, cluster: None, serial: None, draws: 1999 }
    }
}

impl TestOptions {
    pub(crate) fn check(&self, domain: &Domain) -> Result<()> {
        self.kernel.check()?;
        if self.draws < FEWEST_DRAWS {
            return Err(invalid!("{} must be {FEWEST_DRAWS} or more", Setting::Draws));
        }
        if domain.is_discrete() && self.kernel.kernel_matrix.is_some() {
            return Err(invalid!("{} does not apply on {domain}", Setting::KernelMatrix));
        }
        Ok(())
    }

    setters! {
        /// A column of frequency weights. By default: the fit's own, if the table has it.
        weights(column: impl Into<String>) => weights = Some(column.into());
        /// A column that marks groups of dependent rows. By default: the fit's own, if the table has it.
        cluster(column: impl Into<String>) => cluster = Some(column.into());
        /// Says that the rows are in time order, with so many lags; `None` is about √n. By default: as in the fit.
        serial(lags: impl Into<Option<usize>>) => serial = Some(lags.into());
        /// One kernel, or one for each modelled column. By default: the inverse multiquadric, or on spins the Gaussian.
        kernel(kernels: impl IntoIterator<Item = Kernel>) => kernel.kernel = kernels.into_iter().collect();
        /// One bandwidth, or one for each modelled column's kernel, in the data's own units. By default the test
        /// combines ½, 1 and 2 times the median distance between scaled rows.
        bandwidth(bandwidths: impl IntoIterator<Item = f64>) => kernel.bandwidth = bandwidths.into_iter().collect();
        /// B in the matrix kernel k·B, as a formula. It must be positive definite.
        kernel_matrix(formula: impl Into<String>) => kernel.kernel_matrix = Some(formula.into());
        /// How the discrepancy is summed over pairs of rows. The p-value always comes from landmarks.
        rank(rank: Rank) => kernel.rank = rank;
        /// Whether the kernel allows for each column's scale, so that units do not matter. It does by default.
        standardize(standardize: bool) => kernel.own_units = !standardize;
        /// The number of bootstrap draws, 1,999 by default. The smallest p-value is 1/(draws + 1).
        draws(draws: usize) => draws = draws;
        /// The seed of the landmarks and the draws, 0 by default.
        seed(seed: u64) => kernel.seed = seed;
        /// A function that is told how the work is going, and may stop it. It can be called from any thread.
        progress(callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) => kernel.observer = Observer::new(callback);
    }
}
