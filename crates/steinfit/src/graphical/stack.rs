//! The rows in memory, as nodes' values. A row with missing cells is there several times, with a share of its weight and
//! with those cells drawn from the model. Draws and fits then alternate, as in Monte Carlo EM (Wei and Tanner 1990).

use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::basis::Basis;
use super::density::Density;
use super::gibbs::Chain;
use super::nodes::{Node, Nodes};
use super::parameters::Parameters;
use super::solve::Problem;
use crate::base::linalg::{add_gram, dot, range};
use crate::base::{Monitor, Random, Result, Setting};
use crate::data::{Block, Chunk, Dependence, Layout, Rows, transposed};

/// There are so many copies of a row, times the share of the information that is missing; if they fit in `MOST_CELLS`.
const COPIES: f64 = 20.0;
const MOST_CELLS: usize = 20_000_000;
const MOST_ROUNDS: i32 = 100;
/// The copies that a resample keeps.
const RESAMPLED_COPIES: usize = 2;
/// In each round. A copy keeps its cells, so its chain runs on from one round to the next.
const SWEEPS: usize = 4;
/// The largest share that a round is believed to leave.
const SLOWEST: f64 = 0.93;
/// Fewer rows than this tell too little of a level, or of a pair of columns.
pub(super) const FEWEST_ROWS: f64 = 10.0;
const PIECE_ROWS: usize = 256;

/// A copy of a row.
#[derive(Clone)]
pub(super) struct Case {
    point: Vec<f64>,
    /// The columns that were missing.
    gaps: Vec<usize>,
    weight: f64,
    /// Its place among its row's copies, and their number.
    copy: [usize; 2],
    /// The row or cluster, counted from 0.
    pub unit: usize,
    pub group: usize,
}

impl Case {
    /// The factor on its weight in a resample with these `counts` of the units.
    pub fn resampled(&self, counts: &[f64]) -> f64 {
        let [place, copies] = self.copy;
        counts[self.unit] * f64::from(place < RESAMPLED_COPIES) * copies as f64
            / copies.min(RESAMPLED_COPIES) as f64
    }
}

#[derive(Clone)]
pub(super) struct Stack {
    pub cases: Vec<Case>,
    pub is_clustered: bool,
    /// The share of the information that is missing, which is also the share of its error that a round leaves. It starts as the
    /// mean share of the rows that lack either of two columns, or the worst column's, and rises if the rounds are seen to be slower.
    lost: f64,
    /// Of each node's observed values.
    ranges: Vec<[f64; 2]>,
}

/// Each row's missing columns.
fn gaps(block: &Block) -> Vec<Vec<usize>> {
    let columns = 0..if block.layout.bounded { block.layout.dimension } else { 0 };
    let lower: Vec<&[f64]> = columns.map(|it| block.limits(it)[0]).collect();
    (0..block.len())
        .map(|row| (0..lower.len()).filter(|it| lower[*it][row].is_infinite()).collect())
        .collect()
}

/// For each two columns, the share of the rows that have both. It is empty if no cell is missing.
pub(super) fn shares_seen(block: &Block) -> Vec<f64> {
    let size = if block.layout.bounded { block.layout.dimension } else { return Vec::new() };
    let mut shares = vec![0.0; size * size];
    for piece in block.pieces(PIECE_ROWS) {
        let mut seen: Vec<f64> =
            (0..size).flat_map(|it| piece.limits(it)[0]).map(|it| f64::from(it.is_finite())).collect();
        piece.weigh_by_roots(&mut seen);
        add_gram(&mut shares, &seen, piece.len());
    }
    let total = block.total_weight();
    (0..size * size)
        .map(|it| shares[(it / size).min(it % size) * size + (it / size).max(it % size)] / total)
        .collect()
}

/// The share of its error that a round leaves, from how the last two thirds of these fits compare. Noise alone gives 0.
fn rate(fits: &[Parameters]) -> f64 {
    let (last, span) = (fits.len() - 1, fits.len() / 3);
    let [a, b, c] =
        [2, 1, 0].map(|it| fits[last - it * span].on(fits[last].pairs.clone()).values().collect::<Vec<_>>());
    let [before, after] = [(&a, &b), (&b, &c)]
        .map(|(from, to)| to.iter().zip(from).map(|(to, from)| to - from).collect::<Vec<_>>());
    (dot(&before, &after) / dot(&before, &before)).max(0.0).powf((span as f64).recip())
}

impl Stack {
    /// A missing cell starts at the value of a random row. `shares` are those of [`shares_seen`].
    pub fn new(
        block: &Block,
        nodes: &Nodes,
        shares: &[f64],
        names: &[String],
        random: &mut Random,
    ) -> Result<Self> {
        let (size, gaps, clusters) = (block.layout.dimension, gaps(block), block.clusters());
        if let Some(empty) = (0..size).find(|it| shares.get(it * size + it) == Some(&0.0)) {
            return Err(invalid!(
                "column `{}` has no values; leave it out with {}",
                names[empty],
                Setting::Columns
            ));
        }
        let lost = shares.iter().map(|it| 1.0 - it).sum::<f64>() / shares.len().max(1) as f64;
        let copies =
            ((COPIES * lost).ceil() as usize).clamp(2, 10).min(1 + MOST_CELLS / (block.len() * size));
        let mut cases = Vec::new();
        for (row, gaps) in gaps.into_iter().enumerate() {
            let (mut cells, copies) = (block.point(row), if gaps.is_empty() { 1 } else { copies });
            let (unit, group) =
                (clusters.map_or(row, |it| it[row] as usize), cells.get(size).map_or(0, |it| *it as usize));
            for place in 0..copies {
                gaps.iter()
                    .for_each(|it| cells[*it] = block.columns[*it][random.random_range(0..block.len())]);
                let (point, weight) = (nodes.point(&cells), block.weight(row) / copies as f64);
                cases.push(Case { point, gaps: gaps.clone(), weight, copy: [place, copies], unit, group });
            }
        }
        let ranges = (0..nodes.all.len()).map(|node| range(cases.iter().map(|it| it.point[node]))).collect();
        let lost = (0..size)
            .filter_map(|it| shares.get(it * size + it))
            .fold(lost, |most, it| most.max(1.0 - it))
            .min(SLOWEST);
        Ok(Self { cases, is_clustered: clusters.is_some(), lost, ranges })
    }

    pub fn has_gaps(&self) -> bool {
        self.lost > 0.0
    }

    /// The total weight of each unit.
    pub fn unit_weights(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.cases.iter().map(|it| it.unit + 1).max().unwrap_or(0)];
        self.cases.iter().for_each(|it| totals[it.unit] += it.weight);
        totals
    }

    /// With the units as clusters, if they are clusters or if that is asked for.
    pub fn rows(&self, with_units: bool, monitor: &Monitor) -> Result<Rows> {
        let (dimension, with_units) = (self.cases[0].point.len(), with_units || self.is_clustered);
        let column = |value: &dyn Fn(&Case) -> f64| self.cases.iter().map(value).collect::<Vec<f64>>();
        let mut columns: Vec<_> = (0..dimension).map(|node| column(&|it| it.point[node])).collect();
        columns.push(column(&|it| it.weight));
        columns.extend(with_units.then(|| column(&|it| it.unit as f64)));
        let dependence = if with_units { Dependence::Clustered } else { Dependence::Independent };
        let layout = Layout { dimension, covariates: 0, weighted: true, bounded: false, dependence };
        Rows::of_chunk(&Chunk { layout, columns }, monitor.clone())
    }

    /// With each case's weight times a factor. `None` if they are all zero.
    pub fn reweighted(&self, basis: &Basis, factor: impl Fn(&Case) -> f64) -> Option<Self> {
        let mut factors: Vec<f64> = self.cases.iter().map(factor).collect();
        factors.iter().find(|it| **it > 0.0)?;
        basis.keep_levels(&mut factors, |row, node| self.cases[row].point[node]);
        let kept = self.cases.iter().zip(factors).filter(|it| it.1 > 0.0);
        let cases = kept.map(|(it, factor)| Case { weight: it.weight * factor, ..it.clone() }).collect();
        Some(Self { cases, ranges: self.ranges.clone(), ..*self })
    }

    /// What `job` makes of the problem on these rows.
    pub fn solve<T>(&self, problem: Problem, job: impl FnOnce(Problem) -> Result<T>) -> Result<T> {
        let rows = self.rows(false, problem.monitor)?;
        job(Problem { loss: &problem.loss.over(&rows)?, ..problem })
    }

    /// Draws the missing cells from each `fit` in turn, until the start has only this share of its influence `left`, or
    /// until a fit is no density.
    pub fn complete(
        &mut self,
        problem: Problem,
        (left, random): (f64, &mut Random),
        mut fit: impl FnMut(Problem) -> Result<Option<Parameters>>,
    ) -> Result<()> {
        let mut latest: Vec<Parameters> = Vec::new();
        for round in 0..MOST_ROUNDS {
            if !self.has_gaps() || self.lost.powi(round) < left {
                break;
            }
            let Some(fitted) = self.solve(problem, &mut fit)? else { break };
            let Some(density) = problem.density(&fitted) else { break };
            self.draw(&density, SWEEPS, random);
            latest.push(fitted);
            self.lost = self.lost.max(rate(&latest).min(SLOWEST));
        }
        Ok(())
    }

    /// For each node, whether a group's rows, or all, have too few values or too few of its rarer levels for a test.
    pub fn scarce(&self, basis: &Basis, group: Option<usize>) -> Vec<bool> {
        let is_scarce = |(node, own): (usize, &Node)| {
            let seen = || {
                self.cases.iter().filter(|it| {
                    group.is_none_or(|group| it.group == group) && !it.gaps.contains(&own.column)
                })
            };
            let weight =
                |level: &f64| seen().filter(|it| it.point[node] == *level).map(|it| it.weight).sum::<f64>();
            let counts: Vec<f64> = basis.columns[node].levels.iter().map(weight).collect();
            let rarer = counts.iter().copied().reduce(f64::max).map(|most| counts.iter().sum::<f64>() - most);
            seen().map(|it| it.weight).sum::<f64>() < 3.0 * FEWEST_ROWS
                || rarer.is_some_and(|it| it < FEWEST_ROWS)
        };
        basis.nodes.all.iter().enumerate().map(is_scarce).collect()
    }

    pub fn draw(&mut self, density: &Density, sweeps: usize, random: &mut Random) {
        let pieces: Vec<_> =
            self.cases.chunks_mut(PIECE_ROWS).map(|it| (it, Random::from_rng(random))).collect();
        let ranges = &self.ranges;
        pieces.into_par_iter().for_each(|(cases, random)| {
            let mut chain = Chain::new(density, random);
            for Case { point, gaps, .. } in cases.iter_mut().filter(|it| !it.gaps.is_empty()) {
                chain.fill(point, gaps, sweeps);
                // A model that barely is a density would otherwise feed on its own wild draws.
                for (x, [low, high]) in point.iter_mut().zip(ranges).filter(|_| density.model.has_units()) {
                    *x = x.max(low - (high - low) / 2.0).min(high + (high - low) / 2.0);
                }
            }
        });
    }

    /// One copy of each row, as columns of cells. The units must be the rows.
    pub fn first_copies(&self, nodes: &Nodes) -> Vec<Vec<f64>> {
        transposed(
            &self
                .cases
                .chunk_by(|a, b| a.unit == b.unit)
                .map(|it| nodes.cells(&it[0].point))
                .collect::<Vec<_>>(),
        )
    }
}
