//! Langevin steps, x ← x + (α/2)s + √α·z.
//!
//! A denoising network is annealed down its noise levels with α ∝ σ² (Song and Ermon 2019). Two refinements let a few
//! steps a level suffice. z is the mean of this step's normal draw and the last one's, which leaves a normal law
//! exactly as it is at any stable α (Leimkuhler and Matthews 2013). And x ← x + (σ² − σ′²)s/2 carries the law from one
//! level to the next, and from the last to no noise.
//!
//! Other networks are annealed from the fitted normal N, through N^(1−β)·q^β, with Metropolis's correction.

use rand::RngExt;

use super::batch::Level;
use super::model::Field;
use super::real::{dot, normal};
use super::{Network, Sampler};
use crate::base::Random;

const STEPS_A_LEVEL: usize = 5;
/// α/σ². Noise keeps the curvature below 1/σ², so steps are stable up to 4.
const RELATIVE_STEP: f32 = 1.0;
/// The sum of α over the steps on one law. The normal's mean forgets its start by a factor exp(−Σα/2).
const DURATION: f32 = 16.0;
/// The least and the most of those steps.
const STEPS: [usize; 2] = [200, 2000];
/// Steps take turns at these shares of the size that suits the mean curvature, to serve wide parts and narrow ones.
const STEP_SHARES: [f32; 4] = [1.0, 4.0, 1.0, 0.2];

/// Chains that step together.
pub(super) struct Chains<'a> {
    pub field: Field<'a, f32>,
    pub random: Random,
    /// Chains times dimensions.
    pub length: usize,
}

/// Whitened points, with the network's outputs there.
struct Points {
    w: Vec<f32>,
    scores: Vec<f32>,
    /// Empty for a score network.
    log_densities: Vec<f32>,
}

impl Chains<'_> {
    fn normals(&mut self) -> Vec<f32> {
        (0..self.length).map(|_| normal(&mut self.random)).collect()
    }

    pub fn down_the_levels(&mut self, levels: &[Level<f32>]) -> Vec<f32> {
        let (mut rows, mut kicks) = (levels[0].unwhitened(&self.normals()), self.normals());
        for (index, level) in levels.iter().enumerate() {
            let variance = level.sigma.powi(2);
            let mut scores =
                |rows: &[f32]| level.whitened(&self.field.at(level, &level.whitened(rows)).scores);
            let alpha = RELATIVE_STEP * variance;
            for _ in 0..STEPS_A_LEVEL {
                for (score, (x, kick)) in scores(&rows).into_iter().zip(rows.iter_mut().zip(&mut kicks)) {
                    let earlier = std::mem::replace(kick, normal(&mut self.random));
                    *x += (alpha * score + alpha.sqrt() * (earlier + *kick)) / 2.0;
                }
            }
            let fall = variance - levels.get(index + 1).map_or(0.0, |next| next.sigma.powi(2));
            scores(&rows).into_iter().zip(&mut rows).for_each(|(score, x)| *x += fall / 2.0 * score);
        }
        rows
    }

    fn evaluate(&mut self, level: &Level<f32>, w: Vec<f32>) -> Points {
        let out = self.field.at(level, &w);
        Points { scores: out.scores.clone(), log_densities: out.log_densities.clone(), w }
    }

    /// The rows, and how many chains had under a tenth of their later steps accepted.
    pub fn on_lowest_level(
        &mut self,
        network: &Network,
        level: &Level<f32>,
        sampler: Sampler,
    ) -> (Vec<f32>, usize) {
        let d = network.frame.dimension();
        // Much further out than this, a score at the lowest level has never been trained.
        let spread = if sampler == Sampler::Plain { 2.0 } else { 1.0 };
        let start = self.normals().into_iter().map(|z| spread * z).collect();
        let (mut here, mut kicks) = (self.evaluate(level, start), self.normals());
        // Metropolis's acceptance rate holds up if α shrinks like the cube root of d.
        let (size, curvature) = ((d as f32).cbrt().recip(), network.record.information as f32);
        let steps = ((DURATION * curvature / size) as usize).clamp(STEPS[0], STEPS[1]);
        let mut refusals = vec![0; self.length / d];
        for step in 0..steps {
            let annealed = (2.0 * step as f32 / steps as f32).min(1.0).powi(2);
            let beta = if sampler == Sampler::Plain { 1.0 } else { annealed };
            let share = if network.has_density() { STEP_SHARES[step % STEP_SHARES.len()] } else { 1.0 };
            let proposal = Proposal { alpha: share * size / (beta * curvature + 1.0 - beta), beta, d };
            let mut noise = self.normals();
            if !network.has_density() {
                for (z, kick) in noise.iter_mut().zip(&mut kicks) {
                    *z = (*z + std::mem::replace(kick, *z)) / 2.0;
                }
            }
            let moved =
                proposal.centres(&here).into_iter().zip(&noise).map(|(it, z)| it + proposal.alpha.sqrt() * z);
            let mut there = self.evaluate(level, moved.collect());
            if network.has_density() {
                for row in proposal.refused(&here, &there, &noise, &mut self.random) {
                    let span = row * d..(row + 1) * d;
                    there.w[span.clone()].copy_from_slice(&here.w[span.clone()]);
                    there.scores[span.clone()].copy_from_slice(&here.scores[span]);
                    there.log_densities[row] = here.log_densities[row];
                    refusals[row] += usize::from(2 * step >= steps);
                }
            }
            here = there;
        }
        (level.unwhitened(&here.w), refusals.iter().filter(|count| 20 * **count > 9 * steps).count())
    }
}

/// A Langevin step on N^(1−β)·q^β.
struct Proposal {
    alpha: f32,
    beta: f32,
    d: usize,
}

impl Proposal {
    /// w + (α/2)s, with the drift cut to three times the noise's length so that a steep place cannot throw a chain.
    fn centres(&self, from: &Points) -> Vec<f32> {
        let Self { alpha, beta, d } = *self;
        let drift = |(w, score): (&f32, &f32)| alpha / 2.0 * (beta * score - (1.0 - beta) * w);
        let mut centres: Vec<f32> = from.w.iter().zip(&from.scores).map(drift).collect();
        for (drift, w) in centres.chunks_exact_mut(d).zip(from.w.chunks_exact(d)) {
            let cut = (3.0 * (alpha * d as f32 / dot(drift, drift)).sqrt()).min(1.0);
            drift.iter_mut().zip(w).for_each(|(it, w)| *it = w + cut * *it);
        }
        centres
    }

    /// The chains whose move Metropolis's rule refuses.
    fn refused(&self, here: &Points, there: &Points, noise: &[f32], random: &mut Random) -> Vec<usize> {
        let Self { alpha, beta, d } = *self;
        let back: Vec<f32> = self.centres(there).iter().zip(&here.w).map(|(centre, w)| w - centre).collect();
        let is_refused = |row: &usize| {
            let square = |values: &[f32]| dot(&values[row * d..][..d], &values[row * d..][..d]);
            let log_target = |it: &Points| beta * it.log_densities[*row] - (1.0 - beta) * square(&it.w) / 2.0;
            let log_ratio =
                log_target(there) - log_target(here) + (square(noise) - square(&back) / alpha) / 2.0;
            log_ratio.is_nan() || log_ratio < random.random::<f32>().ln()
        };
        (0..noise.len() / d).filter(is_refused).collect()
    }
}
