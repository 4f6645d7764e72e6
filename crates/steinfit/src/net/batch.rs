//! Rows as a network takes them: whitened for their noise level, and followed by features of that level.
//!
//! Along a principal axis with variance λ, a row y with noise σ becomes w = (y + σε)/√(λ + σ²).

use rand::{Rng, RngExt};

use super::options::Loss;
use super::real::{Real, normal};

/// Each feature σ²/(σ² + a²) turns on near its own a. All level off as σ falls, as the score of a smooth law does.
const FEATURE_SCALES: [f64; 4] = [0.02, 0.08, 0.3, 1.2];
pub(super) const NOISE_FEATURES: usize = FEATURE_SCALES.len();
/// What a perceptron's output is multiplied by. At 1, the noise of the first steps can silence every unit.
const GAIN: f64 = 0.25;
/// Below this σ the gain stops growing like 1/σ, which would magnify errors, and the loss's weight stops falling
/// like σ², which would leave the score at the lowest levels unlearned.
const FINE_SCALE: f64 = 0.1;

/// One level of noise, which is 0 for a network that is trained without any.
pub(super) struct Level<T> {
    pub sigma: T,
    /// 1/√(λ + σ²) along each axis.
    pub whitening: Vec<T>,
    features: Vec<T>,
    gain: T,
    /// k = √(1 + 0.1²/σ²), which makes the denoising loss's weight σ² + 0.1².
    emphasis: T,
}

impl<T: Real> Level<T> {
    pub fn new(sigma: f64, variances: &[f64]) -> Self {
        let whitening =
            variances.iter().map(|variance| T::of((variance + sigma * sigma).sqrt().recip())).collect();
        let feature = |scale: &f64| T::of(2.0 * (sigma / sigma.hypot(*scale)).powi(2) - 1.0);
        let (features, gain) = if sigma == 0.0 {
            (Vec::new(), GAIN)
        } else {
            (FEATURE_SCALES.iter().map(feature).collect(), GAIN * sigma.hypot(1.0) / sigma.hypot(FINE_SCALE))
        };
        let emphasis = T::of(1f64.hypot(FINE_SCALE / sigma));
        Self { sigma: T::of(sigma), whitening, features, gain: T::of(gain), emphasis }
    }

    /// Turns rows along the axes into whitened rows, and scores in whitened units into scores along the axes.
    pub fn whitened(&self, vectors: &[T]) -> Vec<T> {
        vectors.iter().zip(self.whitening.iter().cycle()).map(|(value, factor)| *value * *factor).collect()
    }

    pub fn unwhitened(&self, points: &[T]) -> Vec<T> {
        points.iter().zip(self.whitening.iter().cycle()).map(|(value, factor)| *value / *factor).collect()
    }
}

#[derive(Default)]
pub(super) struct Batch<T> {
    pub dimension: usize,
    /// Row after row: w, and then any features.
    pub inputs: Vec<T>,
    pub gains: Vec<T>,
    /// kε for the denoising loss, and v for the sliced one.
    pub noise: Vec<T>,
    /// kσ/√(λ + σ²), for the denoising loss.
    pub ratios: Vec<T>,
}

impl<T: Real> Batch<T> {
    /// The number of inputs in a row.
    pub fn width(&self) -> usize {
        self.inputs.len() / self.gains.len()
    }

    /// Each row's w.
    pub fn points(&self) -> impl Iterator<Item = &[T]> {
        self.inputs.chunks_exact(self.width()).map(|row| &row[..self.dimension])
    }

    fn clear(&mut self, dimension: usize) {
        self.dimension = dimension;
        for values in [&mut self.inputs, &mut self.gains, &mut self.noise, &mut self.ratios] {
            values.clear();
        }
    }

    fn push(&mut self, level: &Level<T>, point: impl Iterator<Item = T>) {
        self.inputs.extend(point);
        self.inputs.extend_from_slice(&level.features);
        self.gains.push(level.gain);
    }

    /// Takes points that are whitened already.
    pub fn set_points(&mut self, level: &Level<T>, points: &[T]) {
        self.clear(level.whitening.len());
        points.chunks_exact(self.dimension).for_each(|point| self.push(level, point.iter().copied()));
    }

    /// Takes rows along the principal axes, and draws what the loss needs.
    ///
    /// For denoising, each row enters twice, with ε and with −ε. That cancels the part of the gradient's noise that
    /// would swamp its signal at low levels.
    pub fn draw<'a>(
        &mut self,
        rows: impl Iterator<Item = &'a [T]>,
        levels: &[Level<T>],
        loss: Loss,
        random: &mut impl Rng,
    ) {
        let d = levels[0].whitening.len();
        self.clear(d);
        for row in rows {
            let level = &levels[random.random_range(0..levels.len() as u32) as usize];
            if loss != Loss::Denoising {
                self.push(level, row.iter().zip(&level.whitening).map(|(y, factor)| *y * *factor));
                if loss == Loss::Sliced {
                    self.noise.extend((0..d).map(|_| if random.random() { T::one() } else { -T::one() }));
                }
                continue;
            }
            let (mut noise, start) = (std::mem::take(&mut self.noise), self.ratios.len());
            noise.extend((0..d).map(|_| normal::<T>(random)));
            noise.extend_from_within(start..);
            noise[start + d..].iter_mut().for_each(|it| *it = -*it);
            for noise in noise[start..].chunks_exact(d) {
                let axes = row.iter().zip(noise).zip(&level.whitening);
                self.push(level, axes.map(|((y, noise), factor)| (*y + level.sigma * *noise) * *factor));
                self.ratios
                    .extend(level.whitening.iter().map(|factor| level.emphasis * level.sigma * *factor));
            }
            noise[start..].iter_mut().for_each(|it| *it *= level.emphasis);
            self.noise = noise;
        }
    }
}

/// How many rows of the data make a batch of this size.
pub(super) fn rows_for(size: usize, loss: Loss) -> usize {
    if loss == Loss::Denoising { size / 2 } else { size }
}
