//! What incomplete rows could have been: for each, the model's mass on the set where it is known to lie.
//!
//! Rows that differ only in where they were censored have nested sets. They form a chain, in which each adds only the slice
//! between its limit and the one before, and equal sets add nothing.

use std::cmp::Ordering;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Node, Tape};

use super::Nodes;
use super::region::Region;
use crate::base::linalg::dot;
use crate::base::{Error, ParallelMap, Random};
use crate::data::{Block, Columns, Layout, at_columns};
use crate::mcmc::LogIntegrand;
use crate::model::{Form, components};

/// Gauss and Legendre's three points on [0, 1], and their weights.
const GAUSS: [(f64, f64); 3] =
    [(0.112_701_665_379_258_31, 5.0 / 18.0), (0.5, 4.0 / 9.0), (0.887_298_334_620_741_7, 5.0 / 18.0)];
/// Those serve for a slice that is thinner than this share of the column's scale, if the midpoint alone comes this near.
const THIN: [f64; 2] = [0.1, 2e-3];
/// If it comes this near, it serves for the derivatives.
const STRAIGHT: f64 = 1e-6;
/// Chains in one task.
const BATCH: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Completer {
    region: Region,
    whole: Tape,
    /// The log density of each component of a mixture; none if it is no mixture.
    terms: Vec<Tape>,
}

/// Some rows' possible values, as weighted points.
#[derive(Default)]
pub(crate) struct Completed {
    /// The inputs, with the covariates.
    pub points: Columns,
    /// Each point's share of the mass of the row that added it.
    weights: Vec<f64>,
    pub links: Vec<Link>,
}

pub(crate) struct Link {
    pub row: usize,
    pub log_mass: f64,
    pub error: f64,
    /// The points that it adds, and the share of its mass that the link before holds.
    points: Range<usize>,
    carried: f64,
}

impl Completer {
    /// `log_density` may differ from the form's by terms without the modelled columns.
    pub fn new(form: &mut Form, log_density: Node, extent: &[[f64; 2]]) -> Self {
        let parts: Vec<Node> = components(form).into_iter().map(|it| it[0]).collect();
        let (graph, mut terms) = (&mut form.graph, Vec::new());
        // Each takes its share of the density, so they add up to it however the mixture was written.
        for part in parts.iter().filter(|_| parts.len() > 1) {
            let total = graph.log_sum_exp(&parts);
            let log_share = graph.sub(*part, total);
            let term = graph.add(log_density, log_share);
            terms.push(Tape::compile(graph, &[], &[term]));
        }
        Self {
            region: Region::new(&form.domain, extent),
            whole: Tape::compile(graph, &[], &[log_density]),
            terms,
        }
    }

    fn with_terms<T>(&self, params: &[f64], job: impl FnOnce(&[LogIntegrand]) -> T) -> T {
        let tapes = if self.terms.is_empty() { std::slice::from_ref(&self.whole) } else { &self.terms };
        let tapes: Vec<BoundTape> = tapes.iter().map(|it| it.bind(params)).collect();
        let terms: Vec<_> = tapes.iter().map(|it| move |x: &[Vec<f64>]| at_columns(it, x)).collect();
        job(&terms.iter().map(|it| it as LogIntegrand).collect::<Vec<_>>())
    }

    /// About how many points a row takes.
    pub fn cost(&self, block: &Block, row: usize) -> f64 {
        self.region.cost(&block.point(row), &block.bounds(row)) * self.terms.len().max(1) as f64
    }

    /// So many completions of a row.
    pub fn draw(
        &self,
        params: &[f64],
        (block, row): (&Block, usize),
        count: usize,
        random: &mut Random,
    ) -> Option<Columns> {
        self.with_terms(params, |terms| {
            Some(self.region.part(terms, &block.point(row), &block.bounds(row))?.draw(terms, count, random))
        })
    }

    /// What `job` makes of the block's incomplete rows, some at a time and in a fixed order. `None` if the mass of one is
    /// zero, infinite or out of reach.
    pub fn map<T: Send>(
        &self,
        params: &[f64],
        block: &Block,
        job: impl Fn(&Completed) -> T + Sync,
    ) -> Option<Vec<T>> {
        let Layout { dimension, .. } = block.layout;
        let mut rows: Vec<usize> = (0..block.len()).filter(|row| !block.is_exact(*row)).collect();
        let covariates = &block.columns[dimension..block.layout.inputs()];
        let shared: Vec<&[f64]> =
            covariates.iter().copied().chain((1..dimension).flat_map(|it| block.limits(it))).collect();
        let rest = |a: usize, b: usize| {
            shared.iter().map(|it| it[a].total_cmp(&it[b])).find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
        };
        // Sets that are open above come with the smallest first, and so do those that are open below.
        let [lower, upper] = if rows.is_empty() { [&[][..]; 2] } else { block.limits(0) };
        let key = |row: usize| {
            if upper[row] == f64::INFINITY { (upper[row], -lower[row]) } else { (lower[row], upper[row]) }
        };
        let mut keyed: Vec<_> = rows.iter().map(|row| (key(*row), *row)).collect();
        keyed.sort_unstable_by(|a, b| {
            a.0.0.total_cmp(&b.0.0).then(a.0.1.total_cmp(&b.0.1)).then(a.1.cmp(&b.1))
        });
        rows = keyed.into_iter().map(|it| it.1).collect();
        rows.sort_by(|a, b| rest(*a, *b));
        let is_line = dimension == 1 && !self.region.is_discrete(0);
        let is_nested = |a: &usize, b: &usize| {
            let (first, next) = (key(*a), key(*b));
            rest(*a, *b).is_eq() && (first == next || (is_line && first.0 == next.0 && first.0.is_infinite()))
        };
        let chains: Vec<&[usize]> = rows.chunk_by(is_nested).collect();
        let of_batch = |chains: &[&[usize]]| {
            let mut completed =
                Completed { points: vec![Vec::new(); block.layout.inputs()], ..Completed::default() };
            self.with_terms(params, |terms| {
                chains.iter().try_for_each(|it| self.chain(params, terms, block, it, &mut completed))
            })?;
            Some(job(&completed))
        };
        chains.chunks(BATCH).par_map(of_batch).collect()
    }

    fn chain(
        &self,
        params: &[f64],
        terms: &[LogIntegrand],
        block: &Block,
        rows: &[usize],
        all: &mut Completed,
    ) -> Option<()> {
        let (point, [lower, upper]) = (block.point(rows[0]), block.limits(0));
        all.push(rows[0], Some(self.region.part(terms, &point, &block.bounds(rows[0]))?.nodes), false);
        let between =
            |pair: &[usize]| match (lower[pair[1]] < lower[pair[0]], upper[pair[0]] < upper[pair[1]]) {
                (true, _) => self.region.clipped(0, [lower[pair[1]], lower[pair[0]]]),
                (_, true) => self.region.clipped(0, [upper[pair[0]], upper[pair[1]]]),
                _ => [0.0; 2],
            };
        let slices: Vec<[f64; 2]> = rows.windows(2).map(between).collect();
        let wide = slices.iter().filter(|it| it[0] < it[1]);
        let x: Vec<f64> =
            wide.flat_map(|[low, high]| GAUSS.map(|(share, _)| low + share * (high - low))).collect();
        let inputs: Columns =
            [x.clone()].into_iter().chain(point[1..].iter().map(|it| vec![*it; x.len()])).collect();
        let logs = if x.is_empty() { Vec::new() } else { at_columns(&self.whole.bind(params), &inputs) };
        let mut triples = x.chunks(3).zip(logs.chunks(3));
        for (row, slice @ [low, high]) in rows[1..].iter().copied().zip(slices) {
            let Some((x, logs)) = (low < high).then(|| triples.next()).flatten() else {
                all.push(row, None, true);
                continue;
            };
            let parts = [0, 1, 2].map(|k| GAUSS[k].1 * if k == 1 { 1.0 } else { (logs[k] - logs[1]).exp() });
            let total: f64 = parts.iter().sum();
            if high - low < THIN[0] * self.region.scale(0) && (total - 1.0).abs() < THIN[1] {
                let (shares, bend) = (parts.map(|it| it / total), (total - 1.0).abs());
                let (x, shares) = if bend < STRAIGHT { (&x[1..2], &[1.0][..]) } else { (x, &shares[..]) };
                all.points[0].extend(x);
                all.points[1..]
                    .iter_mut()
                    .zip(&point[1..])
                    .for_each(|(column, it)| column.extend(x.iter().map(|_| *it)));
                all.link(
                    row,
                    shares,
                    [logs[1] + ((high - low) * total).ln(), 1e-3 * bend.min(STRAIGHT)],
                    true,
                );
            } else {
                all.push(row, self.region.part(terms, &point, &[slice]).map(|it| it.nodes), true);
            }
        }
        Some(())
    }
}

impl Completed {
    fn push(&mut self, row: usize, nodes: Option<Nodes>, is_chained: bool) {
        let Some(Nodes { coordinates, weights, log_mass, error }) = nodes.map(Nodes::without_weightless)
        else {
            return self.link(row, &[], [f64::NEG_INFINITY, 0.0], is_chained);
        };
        self.points.iter_mut().zip(coordinates).for_each(|(column, more)| column.extend(more));
        self.link(row, &weights, [log_mass, error], is_chained);
    }

    /// For the last points, whose `weights` add up to 1.
    fn link(&mut self, row: usize, weights: &[f64], [added, error]: [f64; 2], is_chained: bool) {
        let (before, earlier) = self
            .links
            .last()
            .filter(|_| is_chained)
            .map_or((f64::NEG_INFINITY, 0.0), |it| (it.log_mass, it.error));
        let odds = (-(before - added).abs()).exp();
        let (log_mass, larger) = (before.max(added) + odds.ln_1p(), (1.0 + odds).recip());
        let [own, carried] = if added > before { [larger, odds * larger] } else { [odds * larger, larger] };
        let points = self.weights.len()..self.weights.len() + weights.len();
        self.weights.extend(weights.iter().map(|it| own * it));
        self.links.push(Link { row, log_mass, error: own * error + carried * earlier, points, carried });
    }

    /// For each link, the mean of a function that has these values at the points.
    pub fn means(&self, values: &[f64]) -> Vec<f64> {
        let mut mean = 0.0;
        let next = |it: &Link| {
            let earlier = if it.carried == 0.0 { 0.0 } else { it.carried * mean };
            mean = earlier + dot(&self.weights[it.points.clone()], &values[it.points.clone()]);
            mean
        };
        self.links.iter().map(next).collect()
    }

    /// The same, but NaN where points with next to no mass still move it, as they do if it is infinite.
    pub fn finite_means(&self, values: &[f64], centre: f64) -> Vec<f64> {
        let distances: Vec<f64> = values.iter().map(|it| (it - centre).abs()).collect();
        let rare: Vec<f64> =
            distances.iter().zip(&self.weights).map(|(it, weight)| it * f64::from(*weight < 1e-8)).collect();
        let shares = self.means(&rare).into_iter().zip(self.means(&distances)).map(|(rare, all)| rare / all);
        self.means(values)
            .into_iter()
            .zip(shares)
            .map(|(mean, share)| if share > 0.03 { f64::NAN } else { mean })
            .collect()
    }

    /// The points' weights in a sum of those means over the weighted rows.
    pub fn pooled(&self, block: &Block) -> Vec<f64> {
        let (mut weights, mut later) = (self.weights.clone(), 0.0);
        for link in self.links.iter().rev() {
            let total = block.weight(link.row) + later;
            weights[link.points.clone()].iter_mut().for_each(|it| *it *= total);
            later = link.carried * total;
        }
        weights
    }
}

pub(crate) fn no_completion() -> Error {
    failure!(NotADensity, "the model gives an incomplete row no mass, or one that is out of reach")
}
