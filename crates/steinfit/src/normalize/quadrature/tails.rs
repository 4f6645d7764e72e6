//! The mass on either side of a point, in one dimension.

use super::{Partition, Quadrature};
use crate::data::Columns;
use crate::mcmc::LogIntegrand;

impl Quadrature {
    fn point(&self, t: &[Vec<f64>]) -> Columns {
        self.onto_domain(&self.clamped(&self.substitution.apply(t).0)).0
    }

    /// False where the domain has only an upper end, from which t runs downwards.
    fn rises(&self) -> bool {
        let x = self.onto_domain(&[vec![0.0, 1.0]]).0.remove(0);
        x[0] < x[1]
    }

    /// Those below `x`, and above it.
    pub fn shares(&self, log_density: LogIntegrand, cells: &Partition, x: f64) -> [f64; 2] {
        let t = self.substitution.locate(&self.chart.locate(&[x])).map_or(f64::NAN, |it| it[0]);
        let integrand = |t: &[Vec<f64>]| self.in_cells(log_density, t);
        [self.rises(), !self.rises()].map(|is_low| cells.beside(&integrand, t, is_low).1.iter().sum())
    }

    /// The quantile, and nodes for the mass below it.
    pub fn tail(&self, log_density: LogIntegrand, cells: &Partition, share: f64) -> (f64, Columns, Vec<f64>) {
        let (integrand, rises) = (|t: &[Vec<f64>]| self.in_cells(log_density, t), self.rises());
        let t = cells.quantile(&integrand, if rises { share } else { 1.0 - share });
        let (nodes, weights) = cells.beside(&integrand, t, rises);
        (self.point(&[vec![t]])[0][0], self.point(&nodes), weights)
    }
}
