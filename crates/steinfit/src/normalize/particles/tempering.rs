//! Tempered sequential Monte Carlo from the reference r to the target q (Del Moral, Doucet and Jasra 2006).
//!
//! A pilot run chooses the temperatures and the moves. Later runs keep those fixed, so each gives an unbiased Z, and
//! they are independent: their spread is the Monte Carlo error.

use faer::Mat;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::frame::gather;
use super::moves::{Move, Swarm, Tempered};
use super::pool::drop_negligible;
use super::reference::{Component, Reference, Shape};
use super::target::{Space, Target};
use super::tuning::Stage;
use crate::base::linalg::dot;
use crate::base::{FastRandom, Monitor, Result};
use crate::data::median;
use crate::normalize::normalized;

/// Each temperature leaves this share of the effective size. Going to q at once needs no moves, so less will do.
const KEPT: f64 = 0.5;
const KEPT_AT_ONCE: f64 = 0.25;
/// With more temperatures than this, the particles are running after an infinite mass.
const MAX_STAGES: usize = 600;
/// A step is split, in at most so many parts, if its divergence is this much above what was aimed at.
const MAX_PARTS: f64 = 4.0;
const LENIENCE: f64 = 0.4;
/// A reference is fitted to the particles at most so often, and not once its difficulty is below `EASY`.
const MAX_REFITS: usize = 6;
const EASY: f64 = 0.45;

/// Weighted particles that follow the target.
pub(crate) struct Cloud {
    pub(super) swarm: Swarm,
    /// They add up to 1.
    pub weights: Vec<f64>,
    pub log_mass: f64,
}

impl Cloud {
    pub fn y(&self) -> &Mat<f64> {
        &self.swarm.y
    }

    /// The clouds of independent runs as one.
    pub fn merged(clouds: &[Self]) -> Option<Self> {
        let (shares, log_total) = normalized(&clouds.iter().map(|it| it.log_mass).collect::<Vec<_>>())?;
        let weights =
            clouds.iter().zip(shares).flat_map(|(it, share)| it.weights.iter().map(move |it| it * share));
        let swarm = Swarm::joined(clouds.iter().map(|it| &it.swarm));
        Some(Self { swarm, weights: weights.collect(), log_mass: log_total - (clouds.len() as f64).ln() })
    }
}

/// How to reach a target, or one like it.
#[derive(Clone)]
pub(crate) struct Sampler {
    pub reference: Reference,
    pub(super) stages: Vec<Stage>,
    /// Every move, as it was tuned on the target itself.
    pub(super) moves: Vec<Move>,
    /// About the variance of log Z from one particle.
    difficulty: f64,
}

impl Sampler {
    /// From pilot runs of `count` particles, between which the reference is fitted to them. `None` if the mass is
    /// infinite or zero.
    pub fn adapt(
        target: &dyn Target,
        reference: Reference,
        count: usize,
        random: &mut FastRandom,
        monitor: &Monitor,
    ) -> Result<Option<(Self, Cloud)>> {
        let Some((mut best, mut cloud)) = Self::pilot(target, reference, count, random, monitor)? else {
            return Ok(None);
        };
        let (mut latest, mut most) =
            (cloud.swarm.clone(), if best.is_abrupt(target) { 1 } else { usize::MAX });
        for _ in 0..MAX_REFITS {
            if best.difficulty < EASY {
                break;
            }
            let points = best.spread(target, &mut latest, random);
            let reference = Reference::fit_at_most(most, &points, target.space(), random).covering(
                &best.reference,
                target,
                cloud.log_mass,
            );
            let Some((next, next_cloud)) = Self::pilot(target, reference, count, random, monitor)? else {
                break;
            };
            if next.is_abrupt(target) {
                most = 1;
                continue;
            }
            // A reference that has lost a mode looks easy, but finds less mass.
            let noise = 0.05 + 4.0 * ((best.difficulty + next.difficulty) / count as f64).sqrt();
            let [old, new] = [&best, &next].map(|it| {
                if it.is_abrupt(target) { f64::INFINITY } else { it.difficulty * it.cost(target, 1) }
            });
            let rise = next_cloud.log_mass - cloud.log_mass;
            if rise > noise || (new < old && rise > -noise) {
                (best, latest, cloud) = (next, next_cloud.swarm.clone(), next_cloud);
            }
            if old < 1.3 * new && rise.abs() < noise {
                break;
            }
        }
        Ok(Some((best, cloud)))
    }

    /// A mixture of products suits a few separate groups of states. Where it is still far from the target, its components
    /// are arbitrary, and tempering leaves them so abruptly that a pilot cannot see the error.
    fn is_abrupt(&self, target: &dyn Target) -> bool {
        target.space() != Space::Continuous && self.reference.components.len() > 2 && self.stages.len() > 3
    }

    /// Points to fit a better reference to. Tempering is slow to reach where the reference is too low, so the particles
    /// move on until they have forgotten where they were, and those in such places count for more.
    fn spread(&self, target: &dyn Target, swarm: &mut Swarm, random: &mut FastRandom) -> Mat<f64> {
        const MOST_ROUNDS: usize = 12;
        const MOST_POINTS: usize = 4096;
        let density = Tempered { target, reference: &self.reference, beta: 1.0 };
        self.stages[self.stages.len() - 1].run_until_mixed(&density, swarm, MOST_ROUNDS, random);
        let ratios = swarm.log_ratios();
        let typical = median(&ratios, None);
        let stress =
            normalized(&ratios.iter().map(|it| ((it - typical) / 2.0).clamp(0.0, 1.5)).collect::<Vec<_>>());
        gather(&swarm.y, &resample(&stress.expect("it is bounded").0, swarm.len().min(MOST_POINTS), random))
    }

    fn pilot(
        target: &dyn Target,
        reference: Reference,
        count: usize,
        random: &mut FastRandom,
        monitor: &Monitor,
    ) -> Result<Option<(Self, Cloud)>> {
        let mut density = Tempered { target, reference: &reference, beta: 0.0 };
        let (mut swarm, mut moves) = (density.draw_reference(count, random), Move::all(target, &reference));
        let (mut stages, mut log_mass, mut difficulty) = (Vec::<Stage>::new(), 0.0, 0.0);
        let mut ancestors: Vec<usize> = (0..count).collect();
        while density.beta < 1.0 {
            monitor.check()?;
            let ratios = swarm.log_ratios();
            let beta = next_temperature(&ratios, density.beta);
            let Some((weights, rise)) =
                reweigh(&ratios, beta - density.beta).filter(|_| stages.len() < MAX_STAGES)
            else {
                return Ok(None);
            };
            let (step, forwards) = (beta - density.beta, (count as f64 * dot(&weights, &weights)).ln());
            (density.beta, log_mass) = (beta, log_mass + rise);
            let rows = resample(&weights, count, random);
            (swarm, ancestors) = (swarm.gather(&rows), rows.iter().map(|row| ancestors[*row]).collect());
            let stage = Stage::choose(&density, &mut moves, &mut swarm, random);
            stage.run(&density, &mut swarm, random);
            // The weights' second moment is also their mean at the new temperature, where the moves have reached places
            // that the old one seldom visits. If it is large there, later runs take this step in several.
            let backwards = reweigh(&swarm.log_ratios(), step).map_or(0.0, |it| it.1 - rise);
            let divergence = forwards.max(backwards);
            let is_gentle = divergence < if step == 1.0 { -KEPT_AT_ONCE.ln() } else { -KEPT.ln() } + LENIENCE;
            let parts =
                if is_gentle { 1 } else { (divergence / -KEPT.ln()).sqrt().ceil().min(MAX_PARTS) as usize };
            difficulty += divergence / parts as f64;
            stages.extend(stage.split(beta - step, parts));
        }
        // Slow moves add to the variance, which shows in how few of the first particles have descendants (Chan and Lai 2013).
        let mut families = vec![0.0; count];
        ancestors.into_iter().for_each(|first| families[first] += 1.0);
        let variance = f64::max(difficulty, dot(&families, &families) / count as f64 - 1.2);
        // Then a few lucky runs would hold most of the mass. Shorter steps cost no more for the same error.
        let parts = (variance / (2.0 * difficulty + 4.0)).clamp(1.0, MAX_PARTS) as usize;
        let earlier = [0.0].into_iter().chain(stages.iter().map(|it| it.beta));
        let (stages, difficulty) = (
            stages.iter().zip(earlier).flat_map(|(it, from)| it.split(from, parts)).collect(),
            variance / parts as f64,
        );
        let cloud = Cloud { swarm, weights: vec![(count as f64).recip(); count], log_mass };
        Ok(Some((Self { reference, stages, moves, difficulty }, cloud)))
    }

    /// The fewest particles in a run, if the runs' masses are to differ by a modest factor.
    pub fn run_size(&self, least: usize) -> usize {
        least.max((20.0 * self.difficulty).min(4096.0) as usize)
    }

    /// How many rounds of moves on the target itself are worth keeping. They cost at most as much as the tempering.
    pub fn rounds(&self) -> usize {
        (self.stages.len() - 1).min(8)
    }

    /// For each particle of a run, in operations of a tape.
    pub fn cost(&self, target: &dyn Target, rounds: usize) -> f64 {
        let (last, earlier) = self.stages.split_last().expect("there is a temperature");
        target.costs().value
            + 2.0 * self.reference.cost()
            + earlier.iter().map(|it| it.cost).sum::<f64>()
            + rounds as f64 * last.cost
    }

    /// One independent run of `count` particles. With `rounds`, it keeps them after each of so many rounds of moves.
    pub fn run(&self, target: &dyn Target, count: usize, rounds: usize, random: &mut FastRandom) -> Cloud {
        let mut density = Tempered { target, reference: &self.reference, beta: 0.0 };
        let (mut swarm, mut log_mass, mut kept) = (density.draw_reference(count, random), 0.0, Vec::new());
        for stage in &self.stages {
            let Some((weights, rise)) = reweigh(&swarm.log_ratios(), stage.beta - density.beta) else {
                return Cloud { swarm, weights: vec![0.0; count], log_mass: f64::NEG_INFINITY };
            };
            (density.beta, log_mass) = (stage.beta, log_mass + rise);
            if stage.beta == 1.0 && rounds == 0 {
                return Cloud { swarm, weights, log_mass };
            }
            swarm = swarm.gather(&resample(&weights, count, random));
            for _ in 0..if stage.beta == 1.0 { rounds } else { 1 } {
                stage.run(&density, &mut swarm, random);
                kept.extend((stage.beta == 1.0).then(|| swarm.clone()));
            }
        }
        Cloud {
            swarm: Swarm::joined(kept.iter()),
            weights: vec![((count * rounds) as f64).recip(); count * rounds],
            log_mass,
        }
    }
}

impl Reference {
    /// With the Students of `other` too, which take most of the weight.
    pub fn with(&self, other: &Self) -> Self {
        let students = other.components.iter().filter(|it| matches!(it.shape, Shape::Student(_)));
        let heavier = students.map(|it| Component { weight: 3.0 * it.weight, ..it.clone() });
        Self::new(self.bins.clone(), self.components.iter().cloned().chain(heavier).collect())
    }

    /// With each Student of `old` at whose centre the target is much higher than this reference.
    fn covering(self, old: &Self, target: &dyn Target, log_mass: f64) -> Self {
        const UNCOVERED: f64 = 3.0;
        const SHARE: f64 = 0.03;
        let students: Vec<&Component> =
            old.components.iter().filter(|it| matches!(it.shape, Shape::Student(2.0..))).collect();
        let centres = Mat::from_fn(students.len(), self.size(), |k, axis| students[k].frame.centre[axis]);
        let [q, r, old_r] =
            [target.log_density(&centres), self.log_density(&centres), old.log_density(&centres)];
        // A component far higher than the target stands for next to no mass.
        let is_missed = |k: &usize| {
            q[*k] - log_mass > (r[*k] + UNCOVERED).max(old_r[*k] - 4.0 * UNCOVERED)
                && old_r[*k] > r[*k] + UNCOVERED
        };
        let missed =
            (0..students.len()).filter(is_missed).map(|k| Component { weight: SHARE, ..students[k].clone() });
        Self::new(self.bins, self.components.into_iter().chain(missed).collect())
    }
}

/// The weights after a step in temperature, and the log of the factor by which the mass grows.
fn reweigh(log_ratios: &[f64], step: f64) -> Option<(Vec<f64>, f64)> {
    let (mut weights, log_total) = normalized(&log_ratios.iter().map(|it| step * it).collect::<Vec<_>>())?;
    drop_negligible(&mut weights);
    Some((weights, log_total - (log_ratios.len() as f64).ln()))
}

fn next_temperature(log_ratios: &[f64], beta: f64) -> f64 {
    let alive = log_ratios.iter().filter(|it| it.is_finite()).count() as f64;
    let kept = |step: f64| reweigh(log_ratios, step).map_or(1.0, |(it, _)| (alive * dot(&it, &it)).recip());
    if kept(1.0 - beta) >= if beta == 0.0 { KEPT_AT_ONCE } else { 0.8 * KEPT } {
        return 1.0;
    }
    // By bisection on the logarithm, since a reference in the wrong units needs a tiny first step.
    let [mut low, mut high] = [beta.max(1e-250).ln() - 20.0, (1.0 - beta).ln()];
    while high - low > 0.03 {
        let middle = low.midpoint(high);
        *(if kept(middle.exp()) >= KEPT { &mut low } else { &mut high }) = middle;
    }
    beta + low.exp()
}

/// Systematic resampling, in random order.
pub(super) fn resample(weights: &[f64], count: usize, random: &mut FastRandom) -> Vec<usize> {
    let (mut rows, mut reached) = (Vec::with_capacity(count + 1), random.random::<f64>());
    for (row, weight) in weights.iter().enumerate() {
        reached += weight * count as f64;
        rows.resize(reached as usize, row);
    }
    rows.resize(count, rows.last().copied().unwrap_or(0));
    rows.shuffle(random);
    rows
}
