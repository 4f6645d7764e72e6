//! The one source of random numbers. Each purpose has streams of its own, so that no two share their draws.

use rand::{Rng, SeedableRng};

pub(crate) type Random = rand_chacha::ChaCha8Rng;
/// For particles, which spend much of their time on random numbers.
pub(crate) type FastRandom = rand::rngs::Xoshiro256PlusPlus;

/// A generator for one independent piece of work.
pub(crate) fn spawn(parent: &mut impl Rng) -> FastRandom {
    FastRandom::from_rng(parent)
}

/// Saved results depend on these numbers: add new purposes at the end.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Landmarks,
    Minibatches,
    Starts,
    Bootstrap,
    Multipliers,
    EstimationError,
    Tuning,
    Steps,
    Spreads,
    Metric,
    Jacobian,
    Influence,
    Draws,
    Rays,
    GraphFolds,
    TrainingRows,
    TrainingChecks,
    TrainingSteps,
    Particles,
    Centres,
    Expectations,
    Imputation,
}

impl Stream {
    /// The generator with this index, for work that is split into independent pieces.
    pub fn generator(self, seed: u64, index: usize) -> Random {
        let mut random = Random::seed_from_u64(seed);
        random.set_stream((self as u64) << 48 | index as u64);
        random
    }
}

/// SplitMix64's output for this counter. It is spelled out because saved fits depend on it.
#[inline(always)]
pub(crate) fn mix(counter: u64) -> u64 {
    let z = counter.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
