//! The law of one coordinate: flat within bins, and falling like a power beyond the outer knots.

use rand::RngExt;

use super::target::Space;
use crate::base::FastRandom;

/// What a bin holds before any point is counted, so that no value is out of reach.
const PRIOR_COUNT: f64 = 0.6;

/// Bin k lies between the knots k − 1 and k. On counts the knots are whole, and a count takes the unit above it.
#[derive(Clone)]
pub(super) struct Bins {
    space: Space,
    knots: Vec<f64>,
    log_widths: Vec<f64>,
    /// The scale of each tail.
    tail: f64,
}

impl Bins {
    pub fn over(values: &[f64], space: Space) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let quantile = |share: f64| sorted[(share * (sorted.len() - 1) as f64).round() as usize];
        let (count, [low, high]) = (1.5 * (sorted.len() as f64).cbrt(), [0.005, 0.995].map(quantile));
        // Quantiles follow the peaks, and even steps the valleys and the tails.
        let shares = (0..=count as usize).map(|k| k as f64 / count.floor());
        let mut knots: Vec<f64> = shares.flat_map(|it| [quantile(it), low + it * (high - low)]).collect();
        let tail = if high > low { (high - low) / 8.0 } else { low.abs().max(1.0) };
        match space {
            Space::Continuous => knots.extend([low - tail / 2.0, high + tail / 2.0]),
            Space::Counts => {
                knots = knots.iter().flat_map(|it| [0.0, it.floor(), it.floor() + 1.0]).collect()
            }
            Space::Spins => knots = vec![0.0],
        }
        knots.sort_unstable_by(f64::total_cmp);
        // A draw from a bin that is only a few roundings wide would often fall outside it.
        knots.dedup_by(|next, kept| *next - *kept <= 1e-11 * kept.abs().max(1e-3 * tail));
        let inner = knots.windows(2).map(|pair| (pair[1] - pair[0]).ln());
        let log_widths = [0.0].into_iter().chain(inner).chain([0.0]).collect();
        Self { space, knots, log_widths, tail: if space == Space::Counts { tail.max(1.0) } else { tail } }
    }

    pub fn is_spin(&self) -> bool {
        self.space == Space::Spins
    }

    pub fn len(&self) -> usize {
        self.knots.len() + 1
    }

    #[inline]
    pub fn find(&self, y: f64) -> usize {
        self.knots.partition_point(|knot| *knot <= y)
    }

    /// The log density of y, given its bin.
    #[inline]
    pub fn log_within(&self, bin: usize, y: f64) -> f64 {
        if 0 < bin && bin < self.knots.len() {
            return -self.log_widths[bin];
        }
        let beyond = (y - self.knots[bin.saturating_sub(1)]).abs() + self.tail;
        // The chance of lying further out is tail/beyond.
        (self.tail / beyond / (beyond + f64::from(self.space == Space::Counts))).ln()
    }

    #[inline]
    pub fn draw_within(&self, bin: usize, random: &mut FastRandom) -> f64 {
        if self.space == Space::Spins {
            return 2.0 * bin as f64 - 1.0;
        }
        let share: f64 = random.random();
        let y = match (bin.checked_sub(1).map(|it| self.knots[it]), self.knots.get(bin)) {
            (Some(low), Some(high)) => low + share * (high - low),
            (Some(low), None) => low + self.tail * share / (1.0 - share),
            (None, _) => self.knots[0] - self.tail * (share + f64::EPSILON) / (1.0 - share),
        };
        if self.space == Space::Counts { y.floor() } else { y }
    }

    /// The chances of the bins, from the weighted points that fall in them.
    pub fn chances(&self, found: &[u8], weights: &[f64]) -> Chances {
        let mut counts = vec![PRIOR_COUNT; self.len()];
        found.iter().zip(weights).for_each(|(bin, weight)| counts[usize::from(*bin)] += weight);
        if self.space == Space::Counts {
            counts[0] = 0.0;
        }
        Chances::new(&counts)
    }
}

/// The law of an index.
#[derive(Clone)]
pub(super) struct Chances {
    pub logs: Vec<f64>,
    running: Vec<f64>,
}

impl Chances {
    pub fn new(weights: &[f64]) -> Self {
        let (total, mut reached) = (weights.iter().sum::<f64>(), 0.0);
        let running = weights[..weights.len() - 1].iter().map(|it| {
            reached += it / total;
            reached
        });
        Self { running: running.collect(), logs: weights.iter().map(|it| (it / total).ln()).collect() }
    }

    /// Of a spin: half its log odds.
    pub fn field(&self) -> f64 {
        (self.logs[1] - self.logs[0]) / 2.0
    }

    #[inline]
    pub fn draw(&self, random: &mut FastRandom) -> usize {
        let share: f64 = random.random();
        self.running.partition_point(|it| *it <= share)
    }
}
