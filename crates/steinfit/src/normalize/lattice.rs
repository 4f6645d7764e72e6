//! Sums a density over the states of a discrete domain, and draws from it.

use rand::distr::{Distribution, weighted::WeightedIndex};
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::{Nodes, highest, wide_counts};
use crate::data::Columns;
use crate::domain::Domain;
use crate::mcmc::LogIntegrand;

const MAX_STATES: f64 = (1 << 23) as f64;
/// A state whose log density is this far below the highest adds nothing.
const NEGLIGIBLE: f64 = 36.0;
/// Past this count, a slow tail is integrated. That errs by a 24th of its slope.
const TAIL_START: f64 = 4096.0;
/// Past this count, an integral costs less than the sum.
const WIDE: f64 = 600.0;
/// The tail must have fallen this far by the largest count.
const SLOWEST_TAIL: f64 = 17.0;
const LARGEST_COUNT: f64 = 1e12;
/// Gauss and Legendre's five points on [−1, 1], and their weights.
const GAUSS: [(f64, f64); 5] = [
    (-0.906_179_845_938_664, 0.236_926_885_056_189_1),
    (-0.538_469_310_105_683_1, 0.478_628_670_499_366_5),
    (0.0, 128.0 / 225.0),
    (0.538_469_310_105_683_1, 0.478_628_670_499_366_5),
    (0.906_179_845_938_664, 0.236_926_885_056_189_1),
];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Lattice {
    is_binary: bool,
    dimension: usize,
    pub(super) may_integrate: bool,
}

/// The states that have any mass.
pub(crate) struct States {
    pub nodes: Nodes,
    /// How many counts each of the last nodes stands for.
    tail_widths: Vec<f64>,
}

impl Lattice {
    pub fn new(domain: &Domain, dimension: usize) -> Self {
        Self { is_binary: *domain == Domain::Binary, dimension, may_integrate: false }
    }

    /// `None` if the sum is infinite, zero or out of reach. It takes in every one of `seeds`.
    pub fn sum(self, log_density: LogIntegrand, seeds: &[Vec<f64>]) -> Option<States> {
        if self.is_binary {
            let states = product(&vec![vec![-1.0, 1.0]; self.dimension]);
            let values = log_density(&states);
            return States::new(states, values, Vec::new());
        }
        // A count at which the formula is infinite, as 0 is under a power law, lies outside the support.
        let log_density = &|counts: &[Vec<f64>]| -> Vec<f64> {
            log_density(counts)
                .into_iter()
                .map(|it| if it == f64::INFINITY { f64::NEG_INFINITY } else { it })
                .collect()
        };
        if self.dimension == 1 && rises_in_the_end(log_density) {
            return None;
        }
        let (mut scan, mut scanned) = self.scan(log_density, seeds);
        let grid = scanned.len() - seeds.len();
        let is_single = self.dimension == 1;
        let peaks =
            if is_single { peaks(log_density, &scan[0][..grid], &scanned[..grid]) } else { Vec::new() };
        for (count, value) in &peaks {
            scan[0].push(*count);
            scanned.push(*value);
        }
        let floor = Some(highest(&scanned) - NEGLIGIBLE).filter(|it| it.is_finite())?;
        let matter =
            |axis: usize| scan[axis].iter().zip(&scanned).filter(|(_, it)| **it >= floor).map(|it| *it.0);
        if self.may_integrate && is_single && matter(0).any(|count| count > WIDE) {
            // A point of the grid stands for more counts the further out it lies.
            let masses: Vec<f64> =
                scanned.iter().zip(&scan[0]).map(|(value, count)| value + (0.07 * count).ln_1p()).collect();
            if masses[grid - 1] > highest(&masses) - SLOWEST_TAIL {
                return None;
            }
            let heavy =
                (0..masses.len()).filter(|at| masses[*at] >= floor).map(|at| (scan[0][at], scanned[at]));
            // Where the support ends, the formula need not vanish between the counts.
            let has_end =
                scan[0].iter().zip(&scanned).any(|(count, value)| *count > 1.0 && !value.is_finite());
            if !has_end && let Some(nodes) = wide_counts::integrate(log_density, &heavy.collect::<Vec<_>>()) {
                return Some(States { nodes, tail_widths: Vec::new() });
            }
        }
        // Only a single count may have a slow tail, which begins well past the last mode, or start above zero.
        let last_mode = peaks.iter().filter(|(_, it)| *it >= floor).map(|it| it.0).fold(0.0, f64::max);
        let cut = if is_single { 2.0 * last_mode + TAIL_START } else { f64::INFINITY };
        let lowest = if is_single { matter(0).fold(f64::INFINITY, f64::min) } else { 0.0 };
        let range = |axis| {
            [if lowest < TAIL_START { 0.0 } else { lowest }, matter(axis).fold(1.0, f64::max).min(cut)]
        };
        let mut ranges: Vec<[f64; 2]> = (0..self.dimension).map(range).collect();
        loop {
            if ranges.iter().map(|[low, high]| high - low + 1.0).product::<f64>() > MAX_STATES {
                return None;
            }
            let counts = |[low, high]: &[f64; 2]| (*low as u64..=*high as u64).map(|it| it as f64).collect();
            let states = product(&ranges.iter().map(counts).collect::<Vec<_>>());
            let (values, before) = (log_density(&states), ranges.clone());
            let floor = highest(&values) - NEGLIGIBLE;
            for (column, [low, high]) in states.iter().zip(&mut ranges) {
                // The two last counts, as every other one may be impossible.
                let matters = |end: f64| {
                    column.iter().zip(&values).any(|(x, it)| (x - end).abs() <= 1.0 && *it > floor)
                };
                let growth = ((*high - *low) / 2.0).ceil() + 4.0;
                *high = if matters(*high) { (*high + growth).min(cut) } else { *high };
                *low = if matters(*low) { (*low - growth).max(0.0) } else { *low };
            }
            if ranges == before && ranges[0][1] < cut {
                return States::new(states, values, Vec::new());
            } else if ranges == before {
                return with_tail(log_density, states, values);
            }
        }
    }

    /// The seeds, and a geometric grid along each axis and the diagonal, with the log density on them.
    fn scan(self, log_density: LogIntegrand, seeds: &[Vec<f64>]) -> (Columns, Vec<f64>) {
        let next =
            |count: &f64| Some((count * 1.07).ceil().max(count + 1.0)).filter(|it| *it <= LARGEST_COUNT);
        let grid: Vec<f64> = std::iter::successors(Some(0.0), next).collect();
        let lines = if self.dimension == 1 { 1 } else { self.dimension + 1 };
        let column = |axis: usize| {
            let is_on = |line: usize| f64::from(line == axis || line == self.dimension);
            let lines = (0..lines).flat_map(|line| grid.iter().map(move |count| count * is_on(line)));
            lines.chain(seeds.iter().map(|seed| seed[axis])).collect()
        };
        let points: Columns = (0..self.dimension).map(column).collect();
        let values = log_density(&points);
        (points, values)
    }
}

/// A slight negative power of the factorial overtakes any geometric decay, but only far beyond the scan. It shows as a
/// slope that grows steadily with the logarithm of the count.
fn rises_in_the_end(log_density: LogIntegrand) -> bool {
    let counts = [1e50, 1e150, 1e250];
    let values = log_density(&[counts.to_vec()]);
    let [first, second] = [0, 1].map(|k| values[k + 1] / counts[k + 1] - values[k] / counts[k]);
    first > 1e-9 && second > 0.9 * first
}

/// The highest few local maxima of a scan, each with its log density. A narrow one lies between the scan's points.
fn peaks(log_density: LogIntegrand, counts: &[f64], values: &[f64]) -> Vec<(f64, f64)> {
    const MOST: usize = 6;
    const ZOOM: usize = 16;
    let last = counts.len() - 1;
    let mut tops: Vec<usize> = (1..=last)
        .filter(|at| values[*at] > values[at - 1] && values[*at] >= values[last.min(at + 1)])
        .collect();
    tops.sort_by(|a, b| values[*b].total_cmp(&values[*a]));
    let climb = |at: usize| {
        let (mut best, mut reach) = ((counts[at], values[at]), counts[last.min(at + 1)] - counts[at]);
        while reach > 1.0 {
            reach = (2.0 * reach / ZOOM as f64).ceil();
            let near: Vec<f64> =
                (0..=ZOOM).map(|k| (best.0 + reach * (k as f64 - ZOOM as f64 / 2.0)).max(0.0)).collect();
            let values = log_density(std::slice::from_ref(&near));
            best = near.into_iter().zip(values).fold(best, |best, it| if it.1 > best.1 { it } else { best });
        }
        best
    };
    tops.into_iter().take(MOST).map(climb).collect()
}

/// Adds the counts after the last, in panels that each end √2 times as far out.
fn with_tail(log_density: LogIntegrand, mut states: Columns, mut values: Vec<f64>) -> Option<States> {
    let half_width = std::f64::consts::LN_2 / 4.0;
    let start = (states[0].last()? + 0.5).ln() + half_width;
    let centres = std::iter::successors(Some(start), |it| Some(it + 2.0 * half_width))
        .take_while(|it| it.exp() < LARGEST_COUNT);
    let place =
        |centre: f64| GAUSS.map(|(at, weight)| ((centre + at * half_width).exp(), weight * half_width));
    let (points, widths): (Vec<f64>, Vec<f64>) =
        centres.flat_map(place).map(|(x, weight)| (x, x * weight)).unzip();
    let mut tail = log_density(std::slice::from_ref(&points));
    tail.iter_mut().zip(&widths).for_each(|(value, width)| *value += width.ln());
    if *tail.last()? > highest(&values) - SLOWEST_TAIL {
        return None;
    }
    states[0].extend(points);
    values.extend(tail);
    States::new(states, values, widths)
}

/// Every combination of one value from each axis.
fn product(axes: &[Vec<f64>]) -> Columns {
    let (total, mut run) = (axes.iter().map(Vec::len).product(), 1);
    let column = |axis: &Vec<f64>| {
        let length = run;
        run *= axis.len();
        axis.iter().flat_map(|value| std::iter::repeat_n(*value, length)).cycle().take(total).collect()
    };
    axes.iter().map(column).collect()
}

impl States {
    fn new(coordinates: Columns, values: Vec<f64>, tail_widths: Vec<f64>) -> Option<Self> {
        let nodes = Nodes::new(coordinates, &values, 1e-12)?;
        let tail = &nodes.weights[values.len() - tail_widths.len()..];
        let tail_widths = tail_widths.into_iter().zip(tail).filter(|it| *it.1 > 0.0).map(|it| it.0).collect();
        Some(Self { nodes: nodes.without_weightless(), tail_widths })
    }

    /// Independent states.
    pub fn draw(&self, count: usize, random: &mut impl Rng) -> Columns {
        let Nodes { coordinates, weights, .. } = &self.nodes;
        let chances = WeightedIndex::new(weights).expect("the weights are positive");
        let mut draws = vec![Vec::with_capacity(count); coordinates.len()];
        for _ in 0..count {
            let index = chances.sample(random);
            let in_tail = (index + self.tail_widths.len()).checked_sub(weights.len());
            let offset = in_tail.map_or(0.0, |it| self.tail_widths[it] * random.random_range(-0.5..0.5));
            for (draws, column) in draws.iter_mut().zip(coordinates) {
                draws.push((column[index] + offset).round());
            }
        }
        draws
    }
}
