//! As many independent runs as an error needs, and what they give: log Z, and draws.

use faer::Mat;

use super::frame::stacked;
use super::moves::{Move, Tempered};
use super::target::Target;
use super::tempering::{Cloud, Sampler, resample};
use super::tuning::Features;
use crate::base::linalg::dot;
use crate::base::{FastRandom, Monitor, ParallelMap, Result, spawn};
use crate::mcmc::ChainDiagnostics;
use crate::normalize::{LogMass, normalized};

/// So many runs tell their own error to within an eighth.
pub(crate) const RUNS: usize = 32;
pub(crate) const RUN_SIZE: usize = 512;
/// The most that runs may cost, in operations of a tape. It is some seconds.
pub(crate) const BUDGET: f64 = 8e10;
/// The Monte Carlo error that log Z aims at.
pub(crate) const LOG_MASS_ERROR: f64 = 0.01;

/// What `run` gives for each index, with a generator of its own, on any number of threads.
pub(crate) fn in_parallel<T: Send>(
    count: usize,
    stage: &str,
    random: &mut FastRandom,
    monitor: &Monitor,
    run: impl Fn(usize, &mut FastRandom) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut results, wave) = (Vec::with_capacity(count), count.div_ceil(20).max(RUNS));
    for first in (0..count).step_by(wave) {
        monitor.report(stage, first as f64 / count as f64)?;
        let tasks: Vec<_> = (first..count.min(first + wave)).map(|index| (index, spawn(random))).collect();
        let run = |(index, mut random)| monitor.check().and_then(|()| run(index, &mut random));
        for result in tasks.into_iter().par_map(run).collect::<Vec<_>>() {
            results.push(result?);
        }
    }
    Ok(results)
}

/// Each run's share of the mass, and the log of the mean mass.
pub(crate) fn mean_mass(log_masses: &[f64]) -> Option<(Vec<f64>, LogMass)> {
    let ((shares, log_total), runs) = (normalized(log_masses)?, log_masses.len() as f64);
    let variance = shares.iter().map(|it| (it - runs.recip()).powi(2)).sum::<f64>() * runs / (runs - 1.0);
    Some((shares, LogMass { value: log_total - runs.ln(), error: variance.sqrt() }))
}

impl Sampler {
    /// To this error, or as near as `budget` allows.
    pub fn log_mass(
        &self,
        target: &dyn Target,
        [wanted, budget]: [f64; 2],
        random: &mut FastRandom,
        monitor: &Monitor,
    ) -> Result<Option<LogMass>> {
        let size = self.run_size(RUN_SIZE);
        let affordable = (budget / (size as f64 * self.cost(target, 0))) as usize;
        let (mut log_masses, mut count) = (Vec::new(), affordable.clamp(RUNS / 4, RUNS));
        loop {
            let run = |_, random: &mut FastRandom| Ok(self.run(target, size, 0, random).log_mass);
            log_masses.extend(in_parallel(
                count - log_masses.len(),
                "particles for log Z",
                random,
                monitor,
                run,
            )?);
            let Some((_, found)) = mean_mass(&log_masses) else { return Ok(None) };
            let needed = (count as f64 * (found.error / wanted).powi(2)) as usize;
            if needed <= count || count >= affordable {
                return Ok(Some(found));
            }
            count = (needed + needed / 8 + 1).min(affordable);
        }
    }

    /// `count` points y. Each batch of runs gives half as many as it is worth, unless that would pass the budget.
    pub fn draw(
        &self,
        target: &dyn Target,
        count: usize,
        random: &mut FastRandom,
        monitor: &Monitor,
    ) -> Result<Option<(Mat<f64>, ChainDiagnostics)>> {
        let (size, rounds) = (self.run_size(RUN_SIZE.min(64 + count)), self.rounds().min(3));
        let affordable = (BUDGET / (size as f64 * self.cost(target, rounds))) as usize;
        let runs = affordable.clamp(RUNS / 4, RUNS);
        let fewest = count.div_ceil((affordable / runs).max(1)).min(runs * size * rounds.max(1));
        let (mut parts, mut left, mut effective_size) = (Vec::new(), count, 0.0);
        let density = Tempered { target, reference: &self.reference, beta: 1.0 };
        let last = &self.stages[self.stages.len() - 1];
        let most_rounds = ((BUDGET / 4.0 / (count as f64 * last.cost)) as usize).clamp(2, 40);
        while left > 0 {
            monitor.report("draws", 1.0 - left as f64 / count as f64)?;
            let quiet = monitor.silent();
            let clouds =
                in_parallel(
                    runs,
                    "",
                    random,
                    &quiet,
                    |_, random| Ok(self.run(target, size, rounds, random)),
                )?;
            let Some(cloud) = Cloud::merged(&clouds) else { return Ok(None) };
            let worth = worth(&cloud, &clouds, random);
            let rows = resample(&cloud.weights, left.min(fewest.max((worth / 2.0) as usize)), random);
            let pieces: Vec<&[usize]> = rows.chunks(RUN_SIZE).collect();
            // Resampling made copies, which local moves part.
            let part = |index: usize, random: &mut FastRandom| {
                let mut swarm = cloud.swarm.gather(pieces[index]);
                let local = self.moves.iter().rfind(|it| matches!(it, Move::Walk(_) | Move::Glide(_)));
                last.run_until_mixed(&density, &mut swarm, most_rounds, random);
                for kind in local.into_iter().cycle().take(3) {
                    density.apply(kind, &mut swarm, random);
                }
                Ok(swarm.y)
            };
            parts.extend(in_parallel(pieces.len(), "", random, &quiet, part)?);
            (left, effective_size) = (left - rows.len(), effective_size + worth);
        }
        // As if the runs were pooled into four chains.
        let r_hat = (1.0 + 4.0 / effective_size).sqrt();
        Ok(Some((stacked(parts.iter()), ChainDiagnostics { r_hat, effective_size, divergent: 0.0 })))
    }
}

/// How many independent draws the runs are worth together, on the coordinate where they differ most.
fn worth(all: &Cloud, runs: &[Cloud], random: &mut FastRandom) -> f64 {
    let features = Features::of(&all.swarm.gather(&resample(&all.weights, 128, random)));
    let worth = |axis: usize| {
        let mut values = features.values(axis, &all.swarm);
        values.iter_mut().zip(&all.weights).filter(|it| *it.1 == 0.0).for_each(|it| *it.0 = 0.0);
        let mean = dot(&values, &all.weights);
        let variance: f64 =
            values.iter().zip(&all.weights).map(|(it, weight)| weight * (it - mean).powi(2)).sum();
        let mut terms = values.iter().zip(&all.weights).map(|(it, weight)| weight * (it - mean));
        let noise: f64 =
            runs.iter().map(|run| terms.by_ref().take(run.weights.len()).sum::<f64>().powi(2)).sum();
        if variance > 1e-12 { variance / noise } else { f64::INFINITY }
    };
    // If one run has all the mass, the others cannot show its error.
    let shares =
        mean_mass(&runs.iter().map(|it| it.log_mass).collect::<Vec<_>>()).map_or(vec![1.0], |it| it.0);
    let most = if dot(&shares, &shares) > 0.3 {
        dot(&shares, &shares).recip()
    } else {
        dot(&all.weights, &all.weights).recip()
    };
    (0..all.y().ncols()).map(worth).fold(most, f64::min)
}
