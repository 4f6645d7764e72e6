//! Adaptive quadrature of a density over the line or the plane.
//!
//! The substitution x = centre + A·sinh(t) turns even power-law tails into exponential ones. Cells in t
//! are halved where two nested Clenshaw–Curtis rules disagree. Those rules include a cell's ends, so a
//! narrow peak on the border between two cells is seen from both.

use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::rows::{Block, Spread};

pub(crate) const MAX_DIMENSION: usize = 2;
const NODES: usize = 17;
/// The first cells' edges on each side of 0. The last is about 10⁵² scales away.
const EDGES: [f64; 9] = [0.0, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0];
/// The coarse rule's relative error, for each dimension. The fine rule is far better on a smooth density.
const TOLERANCE: [f64; MAX_DIMENSION] = [1e-10, 1e-6];
const LARGEST_ERROR: f64 = 1e-4;
const MAX_CELLS: usize = 4000;
const MAX_ROUNDS: usize = 80;

/// Nodes on [0, 1], with the fine rule's weights and the coarse rule's.
static RULE: LazyLock<[(f64, f64, f64); NODES]> = LazyLock::new(|| {
    let weight = |k: usize, n: usize| {
        let term = |j: usize| {
            let multiplicity = if 2 * j == n { 1.0 } else { 2.0 };
            multiplicity * (2.0 * PI * (j * k) as f64 / n as f64).cos() / (4 * j * j - 1) as f64
        };
        (1.0 - (1..=n / 2).map(term).sum::<f64>()) / n as f64 * if k.is_multiple_of(n) { 0.5 } else { 1.0 }
    };
    let n = NODES - 1;
    std::array::from_fn(|k| {
        let coarse = if k % 2 == 0 { weight(k / 2, n / 2) } else { 0.0 };
        ((1.0 - (PI * k as f64 / n as f64).cos()) / 2.0, weight(k, n), coarse)
    })
});

/// The log of an integrand, from columns of coordinates. NaN counts as a density of zero.
pub(crate) type LogIntegrand<'a> = &'a dyn Fn(&[Vec<f64>]) -> Vec<f64>;

/// A density as weighted points.
pub(crate) struct Nodes {
    pub coordinates: Vec<Vec<f64>>,
    /// They add up to 1.
    pub weights: Vec<f64>,
    pub log_mass: f64,
    /// A bound on the error in `log_mass`.
    pub error: f64,
}

/// The substitution, placed over the data.
pub(crate) struct Quadrature {
    spreads: Vec<Spread>,
    /// How the second coordinate follows the first, so that a thin ridge lies along an axis.
    shear: f64,
}

struct Cell {
    /// The start and the width along each axis.
    sides: Vec<(f64, f64)>,
    /// The log of the integrand in t at each node, the first axis running fastest.
    log_values: Vec<f64>,
    peak: f64,
    /// The integral and its error along each axis, over exp(peak).
    mass: f64,
    errors: [f64; MAX_DIMENSION],
}

impl Quadrature {
    pub fn over(data: &Block) -> Self {
        let mut spreads = Spread::of_inputs(data);
        spreads.truncate(data.layout.dimension);
        let mut shear = 0.0;
        if let [first, second] = spreads[..] {
            let centred = data.columns[0]
                .iter()
                .zip(data.columns[1])
                .map(|(a, b)| (a - first.centre, b - second.centre));
            let central =
                centred.clone().filter(|(a, b)| a.abs() < 5.0 * first.scale && b.abs() < 5.0 * second.scale);
            let slope =
                central.clone().map(|(a, b)| a * b).sum::<f64>() / central.map(|(a, _)| a * a).sum::<f64>();
            let residual = Spread::of(&centred.map(|(a, b)| b - slope * a).collect::<Vec<_>>(), None);
            // Shearing would turn a kink along an axis into a slanted one, so it must be worth it.
            if residual.scale < 0.3 * second.scale && !residual.tied {
                shear = slope;
                spreads[1] = Spread { centre: second.centre + residual.centre, ..residual };
            }
        }
        Self { spreads, shear }
    }

    /// `None` if the integral is infinite, zero or out of reach. No mode that holds one of the points
    /// `seeds` is missed, however narrow.
    pub fn integrate(&self, log_integrand: LogIntegrand, seeds: &[Vec<f64>]) -> Option<Nodes> {
        let seeds = self.seeds_in_t(log_integrand, seeds);
        let mut cells = self.evaluate(log_integrand, self.first_cells(), &seeds);
        for round in 0.. {
            let top = cells.iter().map(|cell| cell.peak).fold(f64::NEG_INFINITY, f64::max);
            let unit = |cell: &Cell| (cell.peak - top).exp();
            let mass: f64 = cells.iter().map(|cell| cell.mass * unit(cell)).sum();
            let error_of = |cell: &Cell| cell.errors.iter().sum::<f64>() * unit(cell) / mass;
            let error: f64 = cells.iter().map(error_of).sum();
            let tolerance = TOLERANCE[self.spreads.len() - 1];
            if !top.is_finite() || cells.iter().any(|cell| cell.rim_peak() - top > (tolerance * mass).ln()) {
                break;
            }
            if error <= tolerance || cells.len() > MAX_CELLS || round == MAX_ROUNDS {
                return (error < LARGEST_ERROR).then(|| self.nodes(&cells, top + mass.ln(), error));
            }
            let worst = cells.iter().map(error_of).fold(0.0, f64::max);
            let threshold = (tolerance / cells.len() as f64).max(worst / 1e3);
            let halves =
                cells.extract_if(.., |cell| error_of(cell) >= threshold).flat_map(Cell::halves).collect();
            cells.extend(self.evaluate(log_integrand, halves, &seeds));
        }
        None
    }

    fn first_cells(&self) -> Vec<Vec<(f64, f64)>> {
        let sides =
            EDGES.windows(2).flat_map(|edge| [edge[0], -edge[1]].map(|start| (start, edge[1] - edge[0])));
        match self.spreads.len() {
            1 => sides.map(|side| vec![side]).collect(),
            _ => {
                sides.clone().flat_map(|first| sides.clone().map(move |second| vec![first, second])).collect()
            }
        }
    }

    /// Appends a cell's nodes in x, and returns log |dx/dt| at each.
    fn place(&self, sides: &[(f64, f64)], coordinates: &mut [Vec<f64>]) -> Vec<f64> {
        let along = |axis: usize| {
            let ((start, width), scale) = (sides[axis], self.spreads[axis].scale);
            RULE.map(|(node, ..)| start + width * node).map(|t| (scale * t.sinh(), (scale * t.cosh()).ln()))
        };
        let first = along(0);
        let second = if sides.len() == 2 { along(1).to_vec() } else { vec![(0.0, 0.0)] };
        let mut log_slopes = Vec::with_capacity(first.len() * second.len());
        for (b, log_slope_b) in second {
            for (a, log_slope_a) in first {
                for ((column, spread), offset) in
                    coordinates.iter_mut().zip(&self.spreads).zip([a, b + self.shear * a])
                {
                    column.push(spread.centre + offset);
                }
                log_slopes.push(log_slope_a + log_slope_b);
            }
        }
        log_slopes
    }

    /// Each seed's place in t, and the log of the integrand in t there.
    fn seeds_in_t(&self, log_integrand: LogIntegrand, seeds: &[Vec<f64>]) -> Vec<(Vec<f64>, f64)> {
        let locate = |(row, log_value): (usize, f64)| {
            let along_first = seeds[0][row] - self.spreads[0].centre;
            let offsets = seeds
                .iter()
                .zip([0.0, self.shear * along_first])
                .map(|(column, sheared)| column[row] - sheared);
            let t: Vec<f64> =
                offsets.zip(&self.spreads).map(|(x, it)| ((x - it.centre) / it.scale).asinh()).collect();
            let log_slope: f64 = t.iter().zip(&self.spreads).map(|(t, it)| (it.scale * t.cosh()).ln()).sum();
            (t, log_value + log_slope)
        };
        log_integrand(seeds)
            .into_iter()
            .enumerate()
            .filter(|(_, value)| value.is_finite())
            .map(locate)
            .collect()
    }

    fn evaluate(
        &self,
        log_integrand: LogIntegrand,
        cells: Vec<Vec<(f64, f64)>>,
        seeds: &[(Vec<f64>, f64)],
    ) -> Vec<Cell> {
        let mut coordinates = vec![Vec::new(); self.spreads.len()];
        let log_slopes: Vec<Vec<f64>> =
            cells.iter().map(|sides| self.place(sides, &mut coordinates)).collect();
        let mut values = log_integrand(&coordinates).into_iter();
        let build = |(sides, log_slopes): (Vec<(f64, f64)>, Vec<f64>)| {
            let log_values = log_slopes
                .iter()
                .zip(&mut values)
                .map(|(slope, value)| (value + slope).max(f64::NEG_INFINITY));
            Cell::new(sides, log_values.collect(), seeds)
        };
        cells.into_iter().zip(log_slopes).map(build).collect()
    }

    fn nodes(&self, cells: &[Cell], log_mass: f64, error: f64) -> Nodes {
        const NEGLIGIBLE: f64 = -50.0;
        let mut nodes =
            Nodes { coordinates: vec![Vec::new(); self.spreads.len()], weights: Vec::new(), log_mass, error };
        for cell in cells.iter().filter(|cell| cell.peak - log_mass > NEGLIGIBLE) {
            let mut placed = vec![Vec::new(); self.spreads.len()];
            self.place(&cell.sides, &mut placed);
            for (node, log_value) in
                cell.log_values.iter().enumerate().filter(|(_, it)| *it - log_mass > NEGLIGIBLE)
            {
                nodes.weights.push(weight(&cell.sides, node, None) * (log_value - log_mass).exp());
                nodes.coordinates.iter_mut().zip(&placed).for_each(|(to, from)| to.push(from[node]));
            }
        }
        nodes
    }
}

/// A node's weight, by the coarse rule along `coarse_axis` and the fine rule along any other.
fn weight(sides: &[(f64, f64)], node: usize, coarse_axis: Option<usize>) -> f64 {
    let along = |(axis, (_, width)): (usize, &(f64, f64))| {
        let (_, fine, coarse) = RULE[[node % NODES, node / NODES][axis]];
        width * if coarse_axis == Some(axis) { coarse } else { fine }
    };
    sides.iter().enumerate().map(along).product()
}

impl Cell {
    fn new(sides: Vec<(f64, f64)>, log_values: Vec<f64>, seeds: &[(Vec<f64>, f64)]) -> Self {
        let seen = log_values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let holds =
            |t: &[f64]| sides.iter().zip(t).all(|((start, width), t)| (*start..=start + width).contains(t));
        let unseen = seeds
            .iter()
            .filter(|(t, value)| *value > seen + 0.5 && holds(t))
            .map(|(_, value)| *value)
            .reduce(f64::max);
        let peak = unseen.unwrap_or(seen);
        let (mut mass, mut errors) = (0.0, [0.0; MAX_DIMENSION]);
        for (node, log_value) in log_values.iter().enumerate().filter(|(_, it)| *it - peak > -50.0) {
            let (value, fine) = ((log_value - peak).exp(), weight(&sides, node, None));
            mass += fine * value;
            (0..sides.len())
                .for_each(|axis| errors[axis] += (fine - weight(&sides, node, Some(axis))) * value);
        }
        for (error, (_, width)) in errors.iter_mut().zip(&sides) {
            *error = if unseen.is_some() { *width } else { error.abs() };
        }
        Self { sides, log_values, peak, mass: mass.max(f64::MIN_POSITIVE), errors }
    }

    fn halves(self) -> [Vec<(f64, f64)>; 2] {
        let axis = usize::from(self.errors[1] > self.errors[0]);
        let (start, width) = self.sides[axis];
        [start, start + width / 2.0].map(|start| {
            let mut sides = self.sides.clone();
            sides[axis] = (start, width / 2.0);
            sides
        })
    }

    /// The largest log value on the outer border of the whole region.
    fn rim_peak(&self) -> f64 {
        let reach = EDGES[EDGES.len() - 1];
        let rims = self.sides.iter().enumerate().filter_map(|(axis, (start, width))| {
            (*start == -reach).then_some((axis, 0)).or((start + width == reach).then_some((axis, NODES - 1)))
        });
        let on_rim = |(axis, end): (usize, usize)| {
            self.log_values
                .iter()
                .enumerate()
                .filter(move |(node, _)| [node % NODES, node / NODES][axis] == end)
        };
        rims.flat_map(on_rim).map(|(_, value)| *value).fold(f64::NEG_INFINITY, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_mass(dimension: usize, seed: f64, log_density: impl Fn(f64, f64) -> f64) -> Option<f64> {
        let spreads = vec![Spread { centre: 0.0, scale: 1.0, tied: false }; dimension];
        let integrand =
            |x: &[Vec<f64>]| (0..x[0].len()).map(|i| log_density(x[0][i], x[dimension - 1][i])).collect();
        let nodes = Quadrature { spreads, shear: 0.0 }.integrate(&integrand, &vec![vec![seed]; dimension])?;
        assert!((nodes.weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        Some(nodes.log_mass)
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
