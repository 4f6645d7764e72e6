//! Chooses the moves at one temperature by trying them: those that forget most for their cost.

use super::moves::{Move, Swarm, Tempered};
use crate::base::FastRandom;
use crate::data::Spread;

/// The moves are repeated until they add up to this share of an independent draw, but no more often than the limit.
const FORGETTING: f64 = 0.7;
const MAX_REPEATS: f64 = 10.0;
/// A move is kept if it is at least this efficient, against the best.
const WORTHWHILE: f64 = 0.3;
const MAX_TRIES: usize = 6;

/// What is done at one temperature.
#[derive(Clone)]
pub(super) struct Stage {
    pub beta: f64,
    pub moves: Vec<Move>,
    pub repeats: usize,
    /// For one particle, in operations of a tape.
    pub cost: f64,
}

impl Stage {
    /// Tunes `moves` as it applies them.
    pub fn choose(
        density: &Tempered,
        moves: &mut [Move],
        swarm: &mut Swarm,
        random: &mut FastRandom,
    ) -> Self {
        let features = Features::of(swarm);
        let try_move = |kind: &mut Move| {
            let mut before = swarm.clone();
            for _ in 0..MAX_TRIES {
                let shares = density.apply(kind, swarm, random);
                if retune(kind, &shares, density) {
                    break;
                }
                before = swarm.clone();
            }
            (features.forgetting(&before, swarm), density.cost(kind))
        };
        let trials: Vec<([f64; 2], f64)> = moves.iter_mut().map(try_move).collect();
        let best = [0, 1].map(|k| trials.iter().map(|(rates, cost)| rates[k] / cost).fold(0.0, f64::max));
        let is_kept =
            |(rates, cost): &([f64; 2], f64)| (0..2).any(|k| rates[k] / cost >= WORTHWHILE * best[k]);
        let kept = || moves.iter().zip(&trials).filter(|(_, trial)| is_kept(trial));
        let [coordinates, ratio] = [0, 1].map(|k| kept().map(|(_, (rates, _))| rates[k]).sum::<f64>());
        let repeats = (FORGETTING / coordinates.min(ratio)).round().clamp(1.0, MAX_REPEATS);
        let cost = repeats * kept().map(|(_, (_, cost))| cost).sum::<f64>();
        Self {
            beta: density.beta,
            moves: kept().map(|(kind, _)| kind.clone()).collect(),
            repeats: repeats as usize,
            cost,
        }
    }

    /// Equal steps from the temperature before to this one.
    pub fn split(&self, from: f64, parts: usize) -> impl Iterator<Item = Self> {
        (0..parts).rev().map(move |left| Self {
            beta: self.beta - (self.beta - from) * left as f64 / parts as f64,
            ..self.clone()
        })
    }

    pub fn run(&self, density: &Tempered, swarm: &mut Swarm, random: &mut FastRandom) {
        for kind in self.moves.iter().cycle().take(self.repeats * self.moves.len()) {
            density.apply(kind, swarm, random);
        }
    }

    /// Runs at most so often, until the particles have forgotten where they were.
    pub fn run_until_mixed(
        &self,
        density: &Tempered,
        swarm: &mut Swarm,
        most: usize,
        random: &mut FastRandom,
    ) {
        const FORGOTTEN: f64 = 0.85;
        let (before, features) = (swarm.clone(), Features::of(swarm));
        for _ in 0..most {
            self.run(density, swarm, random);
            if features.forgetting(&before, swarm).iter().all(|it| *it > FORGOTTEN) {
                break;
            }
        }
    }
}

/// Brings each length towards the best share of acceptances, and tells whether most were near it.
fn retune(kind: &mut Move, shares: &[f64], density: &Tempered) -> bool {
    let is_glide = matches!(kind, Move::Glide(_));
    let ((wanted, lengths), mut strain) = (kind.lengths(density.target.space()), 0.0);
    let count = lengths.len() as f64;
    for (k, (length, share)) in lengths.iter_mut().zip(shares).enumerate().filter(|(_, it)| !it.1.is_nan()) {
        let odds = |share: f64| (share + 0.02) / (1.02 - share);
        // A trajectory's error grows like the square of its step, and past a quarter orbit a step gains nothing.
        let (power, longest, weight) = if is_glide {
            (0.4, 1.3, density.reference.components[k].weight)
        } else {
            (0.8, f64::MAX, 1.0 / count)
        };
        let new = (*length * (odds(*share) / odds(wanted)).powf(power)).min(longest);
        strain += weight * (new / *length).ln().abs();
        *length = new;
    }
    strain < 0.4
}

/// Bounded functions of each coordinate and of log (q/r), which heavy tails do not sway.
pub(super) struct Features(Vec<Spread>);

impl Features {
    pub fn of(swarm: &Swarm) -> Self {
        let spread = |values: &[f64]| {
            let spaced = values.iter().step_by(values.len().div_ceil(128));
            Spread::of(&spaced.map(|it| it.max(f64::MIN)).collect::<Vec<_>>(), None)
        };
        let coordinates = (0..swarm.y.ncols()).map(|axis| spread(swarm.y.col_as_slice(axis)));
        Self(coordinates.chain([spread(&swarm.log_ratios())]).collect())
    }

    /// Of the coordinate with this index or, after the last, of the ratio.
    pub fn values(&self, index: usize, swarm: &Swarm) -> Vec<f64> {
        let Spread { centre, scale, .. } = self.0[index];
        let mut values =
            if index < swarm.y.ncols() { swarm.y.col_as_slice(index).to_vec() } else { swarm.log_ratios() };
        values.iter_mut().for_each(|it| *it = ((*it - centre) / scale).clamp(-2.5, 2.5));
        values
    }

    /// One less the correlation across a move: of the slowest coordinate, and of the ratio.
    fn forgetting(&self, before: &Swarm, after: &Swarm) -> [f64; 2] {
        /// A feature that differs on only a few particles says nothing.
        const FEW: f64 = 10.0;
        let rate = |index: usize| {
            let [old, new] = [before, after].map(|it| self.values(index, it));
            let mean = old.iter().sum::<f64>() / old.len() as f64;
            let moved: f64 = old.iter().zip(&new).map(|(old, new)| (old - new).powi(2)).sum();
            let spread: f64 = old.iter().map(|it| 2.0 * (it - mean).powi(2)).sum();
            if spread < FEW * FEW { 1.0 } else { (moved / spread).min(1.0) }
        };
        let size = before.y.ncols();
        [(0..size).map(rate).fold(1.0, f64::min), rate(size)]
    }
}
