//! The settings of a test of fit.

use std::ops::ControlFlow;

use crate::base::error::Result;
use crate::base::progress::Progress;
use crate::base::setting::Setting;
use crate::domain::Domain;
use crate::options::{Kernel, Method, Options, Rank};

/// Fewer could not give a p-value of 0.05.
const FEWEST_DRAWS: usize = 19;

/// How to test a fit. The defaults need no tuning.
#[derive(Clone, Debug)]
#[must_use]
pub struct TestOptions {
    /// Its model and its method are not read.
    pub(super) kernel: Options,
    pub(super) draws: usize,
}

impl Default for TestOptions {
    fn default() -> Self {
        Self { kernel: Options::formula(""), draws: 1999 }
    }
}

impl TestOptions {
    pub(super) fn check(&self, domain: &Domain) -> Result<()> {
        self.kernel.check(Method::Ksd, &Domain::Real)?;
        if self.draws < FEWEST_DRAWS {
            return Err(invalid!("{} must be {FEWEST_DRAWS} or more", Setting::Draws));
        }
        if domain.is_discrete() && self.kernel.kernel_matrix.is_some() {
            return Err(invalid!("{} does not apply on {domain}", Setting::KernelMatrix));
        }
        Ok(())
    }

    /// A column of frequency weights. By default: the fit's own, if the table has it.
    pub fn weights(self, column: impl Into<String>) -> Self {
        Self { kernel: self.kernel.weights(column), ..self }
    }

    /// A column that marks groups of dependent rows. By default: the fit's own, if the table has it.
    pub fn cluster(self, column: impl Into<String>) -> Self {
        Self { kernel: self.kernel.cluster(column), ..self }
    }

    /// One kernel, or one for each modelled column. By default: the inverse multiquadric, or on spins the Gaussian.
    pub fn kernel(self, kernels: impl IntoIterator<Item = Kernel>) -> Self {
        Self { kernel: self.kernel.kernel(kernels), ..self }
    }

    /// One bandwidth, or one for each modelled column's kernel, in the data's own units. By default the test
    /// combines ½, 1 and 2 times the median distance between scaled rows.
    pub fn bandwidth(self, bandwidths: impl IntoIterator<Item = f64>) -> Self {
        Self { kernel: self.kernel.bandwidth(bandwidths), ..self }
    }

    /// B in the matrix kernel k·B, as a formula. It must be positive definite.
    pub fn kernel_matrix(self, formula: impl Into<String>) -> Self {
        Self { kernel: self.kernel.kernel_matrix(formula), ..self }
    }

    /// How the discrepancy is summed over pairs of rows. The p-value always comes from landmarks.
    pub fn rank(self, rank: Rank) -> Self {
        Self { kernel: self.kernel.rank(rank), ..self }
    }

    /// Whether the kernel allows for each column's scale, so that units do not matter. It does by default.
    pub fn standardize(self, standardize: bool) -> Self {
        Self { kernel: self.kernel.standardize(standardize), ..self }
    }

    /// The number of bootstrap draws, 1,999 by default. The smallest p-value is 1/(draws + 1).
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The seed of the landmarks and the draws, 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { kernel: self.kernel.seed(seed), ..self }
    }

    /// A function that is told how the work is going, and may stop it. It can be called from any thread.
    pub fn progress(self, callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { kernel: self.kernel.progress(callback), ..self }
    }
}
