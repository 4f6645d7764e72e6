//! Score networks and deep energies, as corrections to the fitted normal.
//!
//! In the whitened coordinates w of a noise level, with that level's gain g and a perceptron F,
//!
//! s = −w + g·F(w, σ)   or   log q = −‖w‖²/2 + g·F(w, σ).
//!
//! F grows at most linearly, so an energy always has a finite integral. The losses of a row are:
//!
//! - denoising (Vincent 2011): ½k²(‖ρ∘s + ε‖² − ‖ε‖²), where ρ∘s is σ times the score in standardised units;
//! - sliced (Song, Garg, Shi and Ermon 2019): vᵀ(∇s)v + ½‖s‖²;
//! - exact (Hyvärinen 2005): div s + ½‖s‖².

use super::batch::Batch;
use super::jets::Jets;
use super::mlp::{Mlp, Pass};
use super::model::Outputs;
use super::options::Loss;
use super::real::{Real, dot, sized};

#[derive(Default)]
pub(super) struct Scratch<T> {
    pass: Pass<T>,
    jets: Jets<T>,
    /// g·∇F, in the shape of the inputs.
    slopes: Vec<T>,
    /// The loss's derivative in the score.
    residuals: Vec<T>,
}

#[derive(Clone, Debug)]
pub(super) struct Deep {
    pub mlp: Mlp,
    pub is_energy: bool,
}

impl Deep {
    pub fn evaluate<T: Real>(
        &self,
        params: &[T],
        batch: &Batch<T>,
        scratch: &mut Scratch<T>,
        out: &mut Outputs<T>,
    ) {
        let Scratch { pass, slopes, .. } = scratch;
        self.mlp.forward(params, &batch.inputs, pass);
        out.scores.clear();
        out.log_densities.clear();
        let outputs = pass.output().values.chunks_exact(if self.is_energy { 1 } else { batch.dimension });
        for ((point, gain), output) in batch.points().zip(&batch.gains).zip(outputs) {
            if self.is_energy {
                out.log_densities.push(*gain * output[0] - T::of(0.5) * dot(point, point));
            } else {
                out.scores.extend(point.iter().zip(output).map(|(w, f)| *gain * *f - *w));
            }
        }
        if self.is_energy {
            pass.output().deltas.clone_from(&batch.gains);
            self.mlp.backward(params, pass);
            self.mlp.layers[0].pull_back(params, &pass.0[0].deltas, slopes);
            for (point, slopes) in batch.points().zip(slopes.chunks_exact(batch.width())) {
                out.scores.extend(point.iter().zip(slopes).map(|(w, slope)| *slope - *w));
            }
        }
    }

    /// Each row's loss, after `evaluate`.
    pub fn losses<T: Real>(
        &self,
        params: &[T],
        batch: &Batch<T>,
        loss: Loss,
        scratch: &mut Scratch<T>,
        out: &mut Outputs<T>,
    ) {
        let (Scratch { pass, jets, residuals, .. }, d) = (scratch, batch.dimension);
        residuals.clone_from(&out.scores);
        out.losses.clear();
        if loss == Loss::Denoising {
            let noise = batch.noise.chunks_exact(d).zip(batch.ratios.chunks_exact(d));
            for (residual, (noise, ratios)) in residuals.chunks_exact_mut(d).zip(noise) {
                let mut sum = T::zero();
                for ((residual, noise), ratio) in residual.iter_mut().zip(noise).zip(ratios) {
                    let scaled = *ratio * *residual;
                    sum += scaled * (T::of(0.5) * scaled + *noise);
                    *residual = *ratio * (scaled + *noise);
                }
                out.losses.push(sum);
            }
            return;
        }
        set_directions(&mut jets.directions, batch, loss, residuals);
        let rows = batch.points().zip(out.scores.chunks_exact(d)).zip(&batch.gains);
        for (((point, score), gain), j) in rows.zip(jets.forward(&self.mlp, params, pass)) {
            // g·J holds s·(s + w) beside the perceptron's share of the divergence. The normal's share is −d.
            out.losses
                .push(*gain * *j - dot(score, point) - T::of(0.5) * dot(score, score) - T::of(d as f64));
        }
    }

    /// Adds the gradient of their sum, after `losses`.
    pub fn add_gradient<T: Real>(
        &self,
        params: &[T],
        batch: &Batch<T>,
        loss: Loss,
        scratch: &mut Scratch<T>,
        gradient: &mut [T],
    ) {
        let Scratch { pass, jets, residuals, .. } = scratch;
        if self.is_energy {
            if loss == Loss::Denoising {
                set_directions(&mut jets.directions, batch, loss, residuals);
                jets.forward(&self.mlp, params, pass);
            }
            return jets.add_gradient(&self.mlp, params, &batch.inputs, pass, gradient);
        }
        let deltas = &mut pass.output().deltas;
        deltas.clear();
        for (residual, gain) in residuals.chunks_exact(batch.dimension).zip(&batch.gains) {
            deltas.extend(residual.iter().map(|it| *it * *gain));
        }
        self.mlp.backward(params, pass);
        self.mlp.add_gradient(&batch.inputs, pass, gradient);
    }
}

/// The residuals, and then the loss's tangents. None of them moves the noise level.
fn set_directions<T: Real>(directions: &mut Vec<T>, batch: &Batch<T>, loss: Loss, residuals: &[T]) {
    let (d, width, block) = (batch.dimension, batch.width(), batch.inputs.len());
    let tangents = match loss {
        Loss::Denoising => 0,
        Loss::Sliced => 1,
        Loss::Exact => d,
    };
    sized(directions, (1 + tangents) * block).fill(T::zero());
    let given = [residuals, &batch.noise];
    for (index, block) in directions.chunks_exact_mut(block).enumerate() {
        for (row, direction) in block.chunks_exact_mut(width).enumerate() {
            if loss == Loss::Exact && index > 0 {
                direction[index - 1] = T::one();
            } else {
                direction[..d].copy_from_slice(&given[index][row * d..][..d]);
            }
        }
    }
}
