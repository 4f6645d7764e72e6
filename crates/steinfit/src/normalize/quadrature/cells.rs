//! Adaptive integration over boxes in one or two coordinates t.
//!
//! A cell is halved where two nested Clenshaw–Curtis rules disagree. Those rules include a cell's ends, so a
//! narrow peak on the border between two cells is seen from both.

use std::f64::consts::PI;
use std::sync::LazyLock;

use rand::distr::{Distribution, weighted::WeightedIndex};
use rand::{Rng, RngExt};

use super::{Columns, LogIntegrand, MAX_DIMENSION};
use crate::normalize::highest;

pub(super) const NODES: usize = 17;
/// The coarse rule's relative error, for each dimension. The fine rule is far better on a smooth density.
const TOLERANCE: [f64; MAX_DIMENSION] = [1e-10, 1e-6];
const LARGEST_ERROR: f64 = 1e-4;
/// A log density as large as this has no digits left after the point.
const LARGEST_LOG: f64 = 1e15;
const MAX_NEW_CELLS: usize = 4000;
const MAX_ROUNDS: usize = 200;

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

/// The start and the width along each axis.
pub(super) type Sides = Vec<(f64, f64)>;

/// A point in t, and the log of the integrand there.
pub(super) type Seed = (Vec<f64>, f64);

struct Cell {
    sides: Sides,
    /// The log of the integrand at each node, the first axis running fastest.
    log_values: Vec<f64>,
    peak: f64,
    /// The integral and its error along each axis, over exp(peak).
    mass: f64,
    errors: [f64; MAX_DIMENSION],
}

/// Cells on each of which the integrand is resolved.
pub(crate) struct Partition {
    cells: Vec<Cell>,
    pub log_mass: f64,
    /// A bound on the error in `log_mass`.
    pub error: f64,
}

impl Partition {
    /// `None` if the integral is infinite, zero or out of reach, or if the integrand has not vanished at ±`rim`.
    /// No mode that holds a seed is missed, however narrow.
    pub(super) fn refine(
        integrand: LogIntegrand,
        first: Vec<Sides>,
        seeds: &[Seed],
        rim: f64,
    ) -> Option<Self> {
        let (tolerance, most) = (TOLERANCE[first.first()?.len() - 1], first.len() + MAX_NEW_CELLS);
        let (mut cells, mut seeds) = (evaluate(integrand, first, seeds), seeds.to_vec());
        for round in 0.. {
            let top = cells.iter().map(|cell| cell.peak).fold(f64::NEG_INFINITY, f64::max);
            let unit = |cell: &Cell| (cell.peak - top).exp();
            let mass: f64 = cells.iter().map(|cell| cell.mass * unit(cell)).sum();
            let error_of = |cell: &Cell| cell.errors.iter().sum::<f64>() * unit(cell) / mass;
            let error: f64 = cells.iter().map(error_of).sum();
            if top.abs() >= LARGEST_LOG
                || cells.iter().any(|cell| cell.rim_peak(rim) - top > (tolerance * mass).ln())
            {
                break;
            }
            if error <= tolerance || cells.len() > most || round == MAX_ROUNDS {
                // A thin ridge can pass into a coarse neighbour between its nodes.
                let missed = missed_crossings(&cells, top + (tolerance * mass).ln());
                if !missed.is_empty() && round < MAX_ROUNDS && cells.len() <= most {
                    seeds.extend(missed);
                    cells = cells.into_iter().map(|it| Cell::new(it.sides, it.log_values, &seeds)).collect();
                    continue;
                }
                let is_resolved = error < LARGEST_ERROR && missed.is_empty();
                return is_resolved.then(|| Self { cells, log_mass: top + mass.ln(), error });
            }
            let worst = cells.iter().map(error_of).fold(0.0, f64::max);
            let threshold = (tolerance / cells.len() as f64).max(worst / 1e3);
            let halves =
                cells.extract_if(.., |cell| error_of(cell) >= threshold).flat_map(Cell::halves).collect();
            cells.extend(evaluate(integrand, halves, &seeds));
        }
        None
    }

    /// Over one finite range of t.
    pub fn on_line(integrand: LogIntegrand, [low, high]: [f64; 2], seeds: &[Seed]) -> Option<Self> {
        const CELLS: usize = 8;
        let width = (high - low) / CELLS as f64;
        let first = (0..CELLS).map(|k| vec![(low + k as f64 * width, width)]).collect();
        Self::refine(integrand, first, seeds, f64::INFINITY)
    }

    /// Points in t, with weights that add up to 1.
    pub fn nodes(&self) -> (Columns, Vec<f64>) {
        self.nodes_of(self.cells.iter())
    }

    /// On a line, the same for the mass below `t`, or else above it.
    pub(super) fn beside(&self, integrand: LogIntegrand, t: f64, is_low: bool) -> (Columns, Vec<f64>) {
        let (mut whole, mut cut) = (Vec::new(), Vec::new());
        for cell in &self.cells {
            let (start, width) = cell.sides[0];
            if start < t && t < start + width {
                cut.push(vec![if is_low { (start, t - start) } else { (t, start + width - t) }]);
            } else if is_low == (start < t) {
                whole.push(cell);
            }
        }
        self.nodes_of(whole.into_iter().chain(&evaluate(integrand, cut, &[])))
    }

    /// On a line, the t below which this share of the mass lies: by Newton's steps, kept within a bracket.
    pub(super) fn quantile(&self, integrand: LogIntegrand, mut share: f64) -> f64 {
        let share_of = |cell: &Cell| cell.mass * (cell.peak - self.log_mass).exp();
        let mut cells: Vec<&Cell> = self.cells.iter().filter(|it| share_of(it) > 0.0).collect();
        cells.sort_by(|a, b| a.sides[0].0.total_cmp(&b.sides[0].0));
        let mut place = 0;
        while place + 1 < cells.len() && share > share_of(cells[place]) {
            share -= share_of(cells[place]);
            place += 1;
        }
        let (start, width) = cells[place].sides[0];
        let (mut bracket, mut length) = ([0.0, width], width / 2.0);
        for _ in 0..60 {
            let part = evaluate(integrand, vec![vec![(start, length)]], &[]).remove(0);
            let excess = share_of(&part) - share;
            bracket[usize::from(excess > 0.0)] = length;
            let step = excess / (part.log_values[NODES - 1] - self.log_mass).exp();
            if step.abs() < 1e-12 * width {
                break;
            }
            let next = Some(length - step).filter(|it| bracket[0] < *it && *it < bracket[1]);
            length = next.unwrap_or(bracket[0].midpoint(bracket[1]));
        }
        start + length
    }

    fn nodes_of<'a>(&self, cells: impl Iterator<Item = &'a Cell>) -> (Columns, Vec<f64>) {
        const NEGLIGIBLE: f64 = -50.0;
        let (mut points, mut weights) = (vec![Vec::new(); self.cells[0].sides.len()], Vec::new());
        for cell in cells.filter(|cell| cell.peak - self.log_mass > NEGLIGIBLE) {
            let log_values = cell.log_values.iter().map(|it| it - self.log_mass).enumerate();
            for (node, log_value) in log_values.filter(|(_, it)| *it > NEGLIGIBLE) {
                weights.push(weight(&cell.sides, node, None) * log_value.exp());
                place(&cell.sides, node, &mut points);
            }
        }
        (points, weights)
    }

    /// Independent points in t, by rejection under a step function that clears each cell's highest node.
    pub(super) fn draw(&self, integrand: LogIntegrand, count: usize, random: &mut impl Rng) -> Columns {
        // Between the nodes of a resolved cell, the integrand rises by a few per cent at most.
        const HEADROOM: f64 = 0.25;
        let volume = |cell: &Cell| {
            (cell.peak - self.log_mass).exp() * cell.sides.iter().map(|side| side.1).product::<f64>()
        };
        let chances =
            WeightedIndex::new(self.cells.iter().map(volume)).expect("the mass is positive and finite");
        let mut draws = vec![Vec::new(); self.cells[0].sides.len()];
        while draws[0].len() < count {
            let batch = (4 * (count - draws[0].len())).min(8192);
            let cells: Vec<&Cell> = (0..batch).map(|_| &self.cells[chances.sample(random)]).collect();
            let mut along = |axis: usize| {
                let sides = cells.iter().map(|cell| cell.sides[axis]);
                sides.map(|(start, width)| start + width * random.random::<f64>()).collect()
            };
            let proposals: Columns = (0..draws.len()).map(&mut along).collect();
            for (row, (cell, log_value)) in cells.iter().zip(integrand(&proposals)).enumerate() {
                if random.random::<f64>() < (log_value - cell.peak - HEADROOM).exp() && draws[0].len() < count
                {
                    draws.iter_mut().zip(&proposals).for_each(|(to, from)| to.push(from[row]));
                }
            }
        }
        draws
    }
}

/// The highest node on a side of a cell whose log mass exceeds `least`, where a neighbour has seen nothing so high.
fn missed_crossings(cells: &[Cell], least: f64) -> Vec<Seed> {
    let mut missed = Vec::new();
    for cell in cells.iter().filter(|cell| cell.sides.len() == 2 && cell.peak + cell.mass.ln() > least) {
        for (first, stride) in [(0, 1), (NODES * (NODES - 1), 1), (0, NODES), (NODES - 1, NODES)] {
            let side = (0..NODES).map(|k| (first + k * stride, cell.log_values[first + k * stride]));
            let top = side.max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((node, value)) = top.filter(|it| it.1 > cell.peak - 5.0) else { continue };
            let mut point = vec![Vec::new(); 2];
            place(&cell.sides, node, &mut point);
            let point = point.concat();
            if cells.iter().any(|other| value > other.peak + 0.5 && holds(&other.sides, &point)) {
                missed.push((point, value));
            }
        }
    }
    missed
}

fn holds(sides: &[(f64, f64)], t: &[f64]) -> bool {
    sides.iter().zip(t).all(|((start, width), t)| (*start..=start + width).contains(t))
}

/// Appends one of a cell's nodes.
fn place(sides: &[(f64, f64)], node: usize, points: &mut [Vec<f64>]) {
    for ((column, (start, width)), index) in points.iter_mut().zip(sides).zip([node % NODES, node / NODES]) {
        column.push(start + width * RULE[index].0);
    }
}

fn evaluate(integrand: LogIntegrand, all: Vec<Sides>, seeds: &[Seed]) -> Vec<Cell> {
    let mut cells = Vec::with_capacity(all.len());
    for group in all.chunks(256) {
        let (mut points, nodes) = (vec![Vec::new(); group[0].len()], NODES.pow(group[0].len() as u32));
        group.iter().for_each(|sides| (0..nodes).for_each(|node| place(sides, node, &mut points)));
        let log_values = integrand(&points);
        let build = |(sides, log_values): (&Sides, &[f64])| {
            Cell::new(sides.clone(), log_values.iter().map(|it| it.max(f64::NEG_INFINITY)).collect(), seeds)
        };
        cells.extend(group.iter().zip(log_values.chunks(nodes)).map(build));
    }
    cells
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
    fn new(sides: Sides, log_values: Vec<f64>, seeds: &[Seed]) -> Self {
        let seen = highest(&log_values);
        let unseen = seeds.iter().filter(|(t, value)| *value > seen + 0.5 && holds(&sides, t));
        let unseen = unseen.map(|(_, value)| *value).reduce(f64::max);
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

    fn halves(self) -> [Sides; 2] {
        let axis = usize::from(self.errors[1] > self.errors[0]);
        let (start, width) = self.sides[axis];
        [start, start + width / 2.0].map(|start| {
            let mut sides = self.sides.clone();
            sides[axis] = (start, width / 2.0);
            sides
        })
    }

    /// The largest log value on the outer border of the whole region.
    fn rim_peak(&self, reach: f64) -> f64 {
        let rims = self.sides.iter().enumerate().filter_map(|(axis, (start, width))| {
            (*start == -reach).then_some((axis, 0)).or((start + width == reach).then_some((axis, NODES - 1)))
        });
        let on_rim = |(axis, end): (usize, usize)| {
            let nodes = self.log_values.iter().enumerate();
            nodes.filter(move |(node, _)| [node % NODES, node / NODES][axis] == end)
        };
        rims.flat_map(on_rim).map(|(_, value)| *value).fold(f64::NEG_INFINITY, f64::max)
    }
}
