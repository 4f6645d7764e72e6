//! Integrates a density over a domain of one or two dimensions, and draws from it.
//!
//! Cells in t map to a chart's coordinates y, and those to points x of the domain.

mod cells;
mod modes;
mod substitution;
mod tails;

use rand::Rng;
use steinfit_expr::{Graph, Tape};

use super::Nodes;
use crate::base::linalg::add_to;
use crate::data::{Block, Columns, Spread, append_rows, stored_columns, transposed};
use crate::domain::{Chart, Domain, Purpose};
use crate::mcmc::LogIntegrand;
pub(super) use cells::Partition;
use substitution::Substitution;

const MAX_DIMENSION: usize = 2;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Quadrature {
    chart: Chart,
    /// From y to x and log |dx/dy|.
    map: Tape,
    substitution: Substitution,
}

impl Quadrature {
    /// Placed by each coordinate's centre and scale.
    pub fn new(domain: &Domain, extent: &[[f64; 2]]) -> Self {
        let (chart, mut graph) = (Chart::new(domain, extent.len(), Purpose::Quadrature), Graph::default());
        let (x, log_slope) = chart.nodes(&mut graph);
        let substitution = match domain {
            Domain::Polygon(polygon) => Substitution::Pieces(polygon.trapezoids()),
            _ => {
                let centres = chart.locate(&extent.iter().map(|[centre, _]| *centre).collect::<Vec<_>>());
                let spread = |(axis, centre): (usize, f64)| {
                    Spread::new(centre, if chart.keeps(axis) { extent[axis][1] } else { 1.0 })
                };
                let spreads = centres.into_iter().enumerate().map(spread).collect();
                Substitution::Sinh { spreads, shear: 0.0 }
            }
        };
        Self { chart, map: Tape::compile(&graph, &[], &[x, vec![log_slope]].concat()), substitution }
    }

    /// The y of each row.
    pub fn locate(&self, rows: &Block) -> Vec<Vec<f64>> {
        (0..rows.len()).map(|row| self.chart.locate(&rows.point(row))).collect()
    }

    /// Placed over the data instead.
    pub fn over(mut self, data: &Block) -> Self {
        if matches!(self.substitution, Substitution::Sinh { .. }) {
            self.substitution = Substitution::over(&transposed(&self.locate(data)));
        }
        self
    }

    /// x, and log |dx/dy|.
    fn onto_domain(&self, y: &[Vec<f64>]) -> (Columns, Vec<f64>) {
        let mut columns = stored_columns(&self.map.bind(&[]), y);
        let log_slopes = columns.pop().expect("the map stores its slope");
        (columns, log_slopes)
    }

    fn clamped(&self, y: &[Vec<f64>]) -> Columns {
        y.iter()
            .enumerate()
            .map(|(axis, column)| column.iter().copied().map(self.chart.clamp(axis)).collect())
            .collect()
    }

    /// The log density of y. Where x would round onto the boundary, it goes on as the power law that it has
    /// become, so that the mass beside a pole is not lost.
    fn in_chart(&self, log_density: LogIntegrand, y: &[Vec<f64>]) -> Vec<f64> {
        /// No power law is this low. In a far corner, a quadratic may well rise along one axis.
        const VANISHED: f64 = -1e12;
        if self.chart.is_identity() {
            return log_density(y);
        }
        let plain = |y: &[Vec<f64>]| -> Vec<f64> {
            let (x, log_slopes) = self.onto_domain(y);
            log_density(&x).into_iter().zip(log_slopes).map(|(value, slope)| value + slope).collect()
        };
        let clamped = self.clamped(y);
        let at_limit = plain(&clamped);
        let mut values = at_limit.clone();
        for axis in 0..y.len() {
            let beyond: Vec<usize> = (0..values.len())
                .filter(|row| y[axis][*row] != clamped[axis][*row] && at_limit[*row] > VANISHED)
                .collect();
            if beyond.is_empty() {
                continue;
            }
            let limits = self.chart.limits(axis);
            let ends = |row: usize| limits[usize::from(y[axis][row] > clamped[axis][row])];
            let mut inner: Columns =
                clamped.iter().map(|column| beyond.iter().map(|row| column[*row]).collect()).collect();
            inner[axis] = beyond.iter().map(|row| ends(*row)[1]).collect();
            for (row, inner_value) in beyond.into_iter().zip(plain(&inner)) {
                let ([last, inner], rise) = (ends(row), at_limit[row] - inner_value);
                // Rounding must not make 1/x integrable.
                values[row] +=
                    if rise.abs() < 1e-9 { 0.0 } else { rise * (y[axis][row] - last) / (last - inner) };
            }
        }
        values
    }

    fn in_cells(&self, log_density: LogIntegrand, t: &[Vec<f64>]) -> Vec<f64> {
        let (y, log_slopes) = self.substitution.apply(t);
        let mut values = self.in_chart(log_density, &y);
        add_to(&mut values, &log_slopes);
        values
    }

    /// `None` if the integral is infinite, zero or out of reach. No mode that holds one of the points y in
    /// `seeds` is missed, however narrow.
    pub fn integrate(&self, log_density: LogIntegrand, seeds: &[Vec<f64>]) -> Option<Partition> {
        let integrand = |t: &[Vec<f64>]| self.in_cells(log_density, t);
        let places: Vec<Vec<f64>> = seeds.iter().filter_map(|y| self.substitution.locate(y)).collect();
        let values = if places.is_empty() { Vec::new() } else { integrand(&transposed(&places)) };
        let seeds: Vec<_> = places.into_iter().zip(values).filter(|(_, value)| value.is_finite()).collect();
        Partition::refine(&integrand, self.substitution.first_cells(), &seeds, self.substitution.rim())
    }

    /// `None` if much of the mass lies within rounding of the boundary, where points cannot stand for it.
    pub fn nodes(&self, partition: &Partition) -> Option<Nodes> {
        let (t, weights) = partition.nodes();
        let y = self.substitution.apply(&t).0;
        let clamped = self.clamped(&y);
        let is_lost = |row: &usize| y.iter().zip(&clamped).any(|(y, clamped)| y[*row] != clamped[*row]);
        let lost: f64 = (0..weights.len()).filter(is_lost).map(|row| weights[row]).sum();
        let Partition { log_mass, error, .. } = *partition;
        (lost < 1e-3).then(|| Nodes { coordinates: self.onto_domain(&clamped).0, weights, log_mass, error })
    }

    /// At least one independent point x.
    pub fn draw(
        &self,
        log_density: LogIntegrand,
        partition: &Partition,
        count: usize,
        random: &mut impl Rng,
    ) -> Columns {
        // In pieces, as each point passes through several forms.
        const PIECE: usize = 1 << 16;
        let mut all = Columns::new();
        for first in (0..count).step_by(PIECE) {
            let t = partition.draw(&|t| self.in_cells(log_density, t), PIECE.min(count - first), random);
            append_rows(&mut all, self.onto_domain(&self.substitution.apply(&t).0).0);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    fn log_mass(dimension: usize, seed: f64, log_density: impl Fn(f64, f64) -> f64) -> Option<f64> {
        let quadrature = Quadrature::new(&Domain::Real, &vec![[0.0, 1.0]; dimension]);
        let integrand =
            |x: &[Vec<f64>]| (0..x[0].len()).map(|i| log_density(x[0][i], x[dimension - 1][i])).collect();
        let partition = quadrature.integrate(&integrand, &[vec![seed; dimension]])?;
        assert!((quadrature.nodes(&partition)?.weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        Some(partition.log_mass)
    }

    #[test]
    fn heavy_tails_kinks_and_edges_have_their_known_masses() {
        assert!((log_mass(1, 0.0, |x, _| -(x * x).ln_1p()).unwrap() - PI.ln()).abs() < 1e-11);
        // At a kink the two rules can agree by chance, so the error may pass the tolerance a little.
        assert!((log_mass(1, 0.0, |x, _| -(x - 0.37).abs()).unwrap() - 2f64.ln()).abs() < 1e-9);
        assert!((log_mass(1, 0.0, |x, _| 2.0 * (x - 0.3).ln() - x + 0.3).unwrap() - 2f64.ln()).abs() < 1e-10);
    }

    #[test]
    fn a_narrow_distant_mode_is_found_through_its_seed() {
        let mixture =
            |x: f64, _| ((-x * x / 2.0).exp() + 1e3 * (-((x - 40.0) * 1e3).powi(2) / 2.0).exp()).ln();
        assert!((log_mass(1, 40.001, mixture).unwrap() - (2.0 * (2.0 * PI).sqrt()).ln()).abs() < 1e-9);
    }

    #[test]
    fn a_ring_and_a_banana_in_the_plane() {
        let ring = log_mass(2, 1.0, |x, y| -((x * x + y * y - 9.0).powi(2))).unwrap();
        assert!((ring - 1.5 * PI.ln()).abs() < 1e-8);
        let banana = log_mass(2, 1.0, |x, y| -x * x - 4.0 * (y - x * x).powi(2)).unwrap();
        assert!((banana - (PI / 2.0).ln()).abs() < 1e-8);
    }

    #[test]
    fn an_infinite_integral_is_refused() {
        assert_eq!(log_mass(1, 0.0, |x, _| -x * x + 1e-6 * x.powi(3)), None);
        assert_eq!(log_mass(1, 0.0, |x, _| -(x * x).ln_1p() / 2.0), None);
        assert_eq!(log_mass(2, 0.0, |x, _| -x * x), None);
    }
}
