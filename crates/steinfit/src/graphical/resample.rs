//! What the bootstrap tells of a graph: how sure its edges are, and which of them differ between groups.
//!
//! A resample counts each row or cluster a Poisson number of times, and draws its missing cells again.

use std::collections::{BTreeMap, BTreeSet};

use faer::Mat;
use rand::RngExt;
use rand_distr::Poisson;

use super::parameters::{Pair, Parameters, all_pairs};
use super::solve::Problem;
use super::stack::{Case, Stack};
use super::tables::Link;
use super::wald::{Tests, adjusted};
use super::{Difference, Edge};
use crate::base::linalg::{Factor, dot};
use crate::base::{ParallelMap, Random, Result, Stream, Warning, attempt, listed_where};

/// For a covariance; the test allows for its error.
const TEST_RESAMPLES: usize = 300;
/// Resamples between reports of progress.
const BATCH: usize = 20;
/// The share of the first draws' influence that may be left: in a group's own rows, and in a resample.
const LEFT: [f64; 2] = [0.02, 0.15];
/// Groups are compared on every pair if each has so many rows for a node's couplings.
const ROWS_A_COUPLING: f64 = 5.0;

pub(super) struct Resampler<'a> {
    pub problem: Problem<'a>,
    pub stack: &'a Stack,
    pub columns: &'a [String],
    pub seed: u64,
}

/// The edges' values, by their columns.
type Links = BTreeMap<Pair, Link>;

impl Resampler<'_> {
    /// What `job` gives for each resample that it can fit. It is told each unit's count.
    fn each<T: Send>(
        &self,
        count: usize,
        warnings: &mut Vec<Warning>,
        job: impl Fn(Problem, &[f64], &mut Random) -> Result<Option<T>> + Sync,
    ) -> Result<Vec<T>> {
        let (weights, monitor) = (self.stack.unit_weights(), self.problem.monitor.silent());
        let one = |index: usize| {
            let mut random = Stream::Bootstrap.generator(self.seed, index);
            // A row's weight counts repeats, each of which is resampled by itself.
            let times = |weight: &f64| {
                let mean = if self.stack.is_clustered { 1.0 } else { *weight };
                Poisson::new(mean).map_or(1.0, |law| random.sample::<f64, _>(law) / mean)
            };
            let counts: Vec<f64> = weights.iter().map(times).collect();
            Ok(attempt(job(Problem { monitor: &monitor, ..self.problem }, &counts, &mut random))?
                .ok()
                .flatten())
        };
        let mut found = Vec::new();
        for first in (0..count).step_by(BATCH) {
            self.problem.monitor.report("resampling", first as f64 / count as f64)?;
            let batch: Result<Vec<Option<T>>> = (first..count.min(first + BATCH)).par_map(one).collect();
            found.extend(batch?.into_iter().flatten());
        }
        let failed = count - found.len();
        if 2 * failed > count {
            return Err(failure!(
                TooLittleData,
                "{failed} of {count} resamples have no estimate: the rows or clusters are too few"
            ));
        } else if 20 * failed > count {
            warnings.push(warning!(
                "resamples",
                "{failed} of {count} resamples have no estimate, so the rest may vary too little"
            ));
        }
        Ok(found)
    }

    /// The nodes that some of these groups tell too little of. Resamples would understate their errors.
    fn scarce(
        &self,
        groups: impl IntoIterator<Item = Option<usize>>,
        warnings: &mut Vec<Warning>,
    ) -> Vec<bool> {
        let each: Vec<_> =
            groups.into_iter().map(|it| self.stack.scarce(self.problem.loss.basis, it)).collect();
        let scarce: Vec<bool> =
            (0..self.problem.names.len()).map(|node| each.iter().any(|it| it[node])).collect();
        let place = if each.len() > 1 { " in some group" } else { "" };
        warnings.extend(listed_where(self.problem.names, |node| scarce[node]).map(|names| {
            warning!(
                "few-rows",
                "too few rows{place} have {names}, or vary there, so the tests leave that out"
            )
        }));
        scarce
    }

    /// Each pair that is `chosen`, or that some resample chooses at this penalty. Its interval holds the middle of the
    /// resamples' weights, refitted with no penalty.
    pub fn stability(
        &self,
        (chosen, lambda): (&Parameters, f64),
        (count, level): (usize, f64),
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Edge>> {
        let basis = self.problem.loss.basis;
        let found = self.each(count, warnings, |problem, counts, random| {
            let (factor, mut last) = (|it: &Case| it.resampled(counts), chosen.clone());
            let found =
                estimate(self.stack, problem, factor, (LEFT[1], random), |it| it.relaxed(lambda, &mut last))?;
            Ok(found.map(|it| {
                basis
                    .links(&it.0, &[])
                    .into_iter()
                    .map(|(pair, it)| (pair, it.weight))
                    .collect::<BTreeMap<_, _>>()
            }))
        })?;
        let own = chosen.pairs.iter().map(|it| basis.nodes.columns(*it));
        let pairs: BTreeSet<Pair> = found.iter().flat_map(|it| it.keys().copied()).chain(own).collect();
        let edge = |pair: Pair| {
            let mut weights: Vec<f64> =
                found.iter().map(|it| it.get(&pair).copied().unwrap_or(0.0)).collect();
            let share = weights.iter().filter(|it| **it != 0.0).count() as f64 / weights.len() as f64;
            weights.retain(|it| !it.is_nan());
            weights.sort_by(f64::total_cmp);
            let outside = (((weights.len() + 1) as f64 * (1.0 - level) / 2.0) as usize).saturating_sub(1);
            let ci = weights.get(outside).map(|low| [*low, weights[weights.len() - 1 - outside]]);
            Edge { stability: Some(share), ci, ..Edge::new(self.columns, pair, 0.0) }
        };
        Ok(pairs.into_iter().map(edge).collect())
    }

    /// For an estimate with no penalty, where thresholds or drawn cells leave no sandwich.
    pub fn tests(&self, centre: &Parameters, warnings: &mut Vec<Warning>) -> Result<Tests> {
        let (basis, scarce) = (self.problem.loss.basis, self.scarce([None], warnings));
        let found = self.each(TEST_RESAMPLES, warnings, |problem, counts, random| {
            let found = estimate(
                self.stack,
                problem,
                |it| it.resampled(counts),
                (LEFT[1], random),
                |it| it.refit(centre),
            )?;
            Ok(found.map(|it| it.0))
        })?;
        let values: Vec<Vec<f64>> = found.iter().map(|it| basis.reported(it).values().collect()).collect();
        let error = |place: usize| {
            covariance(&values.iter().map(|it| vec![it[place]]).collect::<Vec<_>>())[(0, 0)].sqrt()
        };
        let links: Vec<Links> = found.iter().map(|it| basis.links(it, &scarce)).collect();
        let test = |(pair, own): (Pair, Link)| {
            p_value(&own.values, &links.iter().map(|it| it[&pair].values.clone()).collect::<Vec<_>>())
        };
        let p_values = basis.links(centre, &scarce).into_iter().map(test).collect();
        Ok(Tests { std_errors: (0..values[0].len()).map(error).collect(), p_values })
    }

    /// Each group is fitted with no penalty: on all pairs or, if its rows are too few, on those `chosen` for all the rows.
    /// Neither set depends on how the groups differ.
    pub fn differences(
        &self,
        chosen: &Parameters,
        groups: usize,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Difference>> {
        let (problem, basis) = (self.problem, self.problem.loss.basis);
        let scarce = self.scarce((0..groups).map(Some), warnings);
        let units = |group: usize| {
            let own = self.stack.cases.iter().filter(|it| it.group == group);
            own.map(|it| it.unit).collect::<BTreeSet<_>>().len()
        };
        let fewest = (0..groups).map(units).min().unwrap_or(0) as f64;
        let start = if fewest >= ROWS_A_COUPLING * basis.block_size() as f64 {
            chosen.on(all_pairs(basis.nodes()).filter(|it| problem.penalty.share(*it) > 0.0).collect())
        } else {
            warnings.push(warning!(
                "few-rows",
                "a group has only {fewest} rows or clusters, so only the graph's own edges are compared, and the tests may be off"
            ));
            chosen.clone()
        };
        let own = |group: usize| {
            let (factor, mut random) = (
                |it: &Case| f64::from(it.group == group),
                Stream::Imputation.generator(self.seed, 1 + group),
            );
            estimate(self.stack, problem, factor, (LEFT[0], &mut random), |it| it.refit(&start))?.ok_or_else(
                || {
                    failure!(
                        TooLittleData,
                        "a group has too few rows for a graph of its own; merge it, or leave it out"
                    )
                },
            )
        };
        let fits: Vec<(Parameters, Stack)> = (0..groups).map(own).collect::<Result<_>>()?;
        let found = self.each(TEST_RESAMPLES, warnings, |problem, counts, random| {
            let one = |(centre, stack): &(Parameters, Stack)| {
                let found = estimate(
                    stack,
                    problem,
                    |it| it.resampled(counts),
                    (LEFT[1], &mut *random),
                    |it| it.refit(centre),
                )?;
                Ok(found.map(|it| basis.links(&it.0, &scarce)))
            };
            fits.iter().map(one).collect::<Result<Option<Vec<Links>>>>()
        })?;
        let links: Vec<Links> = fits.iter().map(|it| basis.links(&it.0, &scarce)).collect();
        let test = |pair: &Pair| {
            p_value(&contrasts(&links, pair), &found.iter().map(|it| contrasts(it, pair)).collect::<Vec<_>>())
        };
        let p_values: Vec<Option<f64>> = links[0].keys().map(test).collect();
        let difference = |((pair, p_value), adjusted_p_value): ((&Pair, &Option<f64>), _)| Difference {
            from: self.columns[pair[0]].clone(),
            to: self.columns[pair[1]].clone(),
            weights: links.iter().map(|it| Some(it[pair].weight).filter(|it| it.is_finite())).collect(),
            p_value: *p_value,
            adjusted_p_value,
        };
        Ok(links[0].keys().zip(&p_values).zip(adjusted(&p_values)).map(difference).collect())
    }
}

/// The `fit` of the reweighted rows, and those rows once their missing cells have been drawn from it.
fn estimate(
    stack: &Stack,
    problem: Problem,
    factor: impl Fn(&Case) -> f64,
    draws: (f64, &mut Random),
    mut fit: impl FnMut(Problem) -> Result<Option<Parameters>>,
) -> Result<Option<(Parameters, Stack)>> {
    let Some(mut stack) = stack.reweighted(problem.loss.basis, factor) else { return Ok(None) };
    stack.complete(problem, draws, &mut fit)?;
    Ok(stack.solve(problem, fit)?.map(|it| (it, stack)))
}

/// Each later group less the first.
fn contrasts(groups: &[Links], pair: &Pair) -> Vec<f64> {
    let values = |links: &Links| links[pair].values.clone();
    let first = values(&groups[0]);
    groups[1..]
        .iter()
        .flat_map(|it| values(it).into_iter().zip(&first).map(|(own, first)| own - first))
        .collect()
}

fn covariance(draws: &[Vec<f64>]) -> Mat<f64> {
    let (count, size) = (draws.len() as f64, draws[0].len());
    let means: Vec<f64> = (0..size).map(|k| draws.iter().map(|it| it[k]).sum::<f64>() / count).collect();
    let entry =
        |i, j| draws.iter().map(|it| (it[i] - means[i]) * (it[j] - means[j])).sum::<f64>() / (count - 1.0);
    Mat::from_fn(size, size, |i: usize, j: usize| entry(i, j))
}

/// Hotelling's test that the true `values` are zero, with the covariance of their resamples.
fn p_value(values: &[f64], resamples: &[Vec<f64>]) -> Option<f64> {
    values.first()?;
    let (size, count) = (values.len() as f64, resamples.len() as f64);
    let square = dot(values, &Factor::new(&covariance(resamples))?.solve(values));
    Some(xsf::fdtrc(size, count - size, square * (count - size) / (size * (count - 1.0))))
        .filter(|it| it.is_finite())
}
