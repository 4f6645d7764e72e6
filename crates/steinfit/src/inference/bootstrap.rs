//! The bootstrap, for estimates that have no Hessian.
//!
//! Each resample has at most about `SAMPLE_ROWS` observations, and the covariance is scaled to the full size,
//! so the cost does not grow with n. Clusters are drawn whole.

use std::collections::BTreeMap;

use faer::Mat;
use rand::RngExt;

use super::Meat;
use super::tails::Kept;
use crate::base::{ParallelMap, Random, Result, Stream};
use crate::data::{Block, Chunk, Rows};

/// These fix a standard error to within 4%.
const RESAMPLES: usize = 320;
const SAMPLE_ROWS: f64 = 1000.0;
const FEWEST_CLUSTERS: f64 = 50.0;

/// `refit` gives the estimate on a resample, whose weights count draws, or `None` if it runs away. The
/// result is `None` if that is common.
pub(crate) fn bootstrap(
    rows: &Rows,
    seed: u64,
    refit: &(dyn Fn(&Block) -> Result<Option<Vec<f64>>> + Sync),
) -> Result<Option<Meat>> {
    let all = rows.layout().dependence.is_clustered().then(|| rows.all()).transpose()?;
    let resampler = Resampler::new(all.as_ref().map_or_else(|| rows.pilot(), Chunk::block), rows.n());
    let mut estimates: Vec<Vec<f64>> = Vec::new();
    for first in (0..RESAMPLES).step_by(32) {
        rows.monitor().report("bootstrap", first as f64 / RESAMPLES as f64)?;
        let draw = |index| refit(&resampler.draw(&mut Stream::Bootstrap.generator(seed, index)).block());
        let wave = (first..first + 32).par_map(draw);
        estimates.extend(wave.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    if estimates.len() < RESAMPLES * 9 / 10 {
        return Ok(None);
    }
    let (draws, count) = (estimates.len() as f64, estimates[0].len());
    let means: Vec<f64> = (0..count).map(|k| estimates.iter().map(|it| it[k]).sum::<f64>() / draws).collect();
    let deviations = Mat::from_fn(estimates.len(), count, |draw, k| estimates[draw][k] - means[k]);
    let matrix = resampler.draws / resampler.units / (draws - 1.0) * (deviations.transpose() * &deviations);
    let (units, dependence) = (resampler.units, rows.layout().dependence);
    Ok(Some(Meat { matrix, units, dependence, kept: Kept::default(), second_order: None }))
}

struct Resampler<'a> {
    rows: Block<'a>,
    /// The rows of each cluster, or each row alone.
    members: Vec<Vec<usize>>,
    /// The running total of their chances.
    cumulative: Vec<f64>,
    /// The independent units in the data, and in a resample.
    units: f64,
    draws: f64,
}

impl<'a> Resampler<'a> {
    fn new(rows: Block<'a>, n: f64) -> Self {
        let mut members: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
        for row in 0..rows.len() {
            members
                .entry(rows.clusters().map_or(row as u64, |codes| codes[row] as u64))
                .or_default()
                .push(row);
        }
        let (members, clustered): (Vec<_>, _) =
            (members.into_values().collect(), rows.layout.dependence.is_clustered());
        let add = |total: &mut f64, member: &Vec<usize>| {
            *total += if clustered { 1.0 } else { rows.weight(member[0]) };
            Some(*total)
        };
        let cumulative = members.iter().scan(0.0, add).collect();
        let units = if clustered { members.len() as f64 } else { n };
        let draws = (SAMPLE_ROWS * units / n).max(FEWEST_CLUSTERS).min(units).ceil();
        Self { rows, members, cumulative, units, draws }
    }

    fn draw(&self, random: &mut Random) -> Chunk {
        // A row of weight 3 is three observations, each of which may be drawn several times.
        let mut counts: BTreeMap<(usize, u64), f64> = BTreeMap::new();
        for _ in 0..self.draws as usize {
            let place = random.random_range(0.0..self.cumulative[self.cumulative.len() - 1]);
            let member = self.cumulative.partition_point(|total| *total <= place);
            *counts.entry((member, place as u64)).or_default() += 1.0;
        }
        let own_weight =
            |row: usize| if self.rows.layout.dependence.is_clustered() { self.rows.weight(row) } else { 1.0 };
        let drawn = counts.iter().flat_map(|((member, _), count)| {
            self.members[*member].iter().map(move |row| (*row, count * own_weight(*row)))
        });
        let (indices, weights): (Vec<usize>, Vec<f64>) = drawn.unzip();
        self.rows.reweighted(&indices, weights)
    }
}
