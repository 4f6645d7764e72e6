//! Adam (Kingma and Ba 2015) on minibatches, with a running average of the weights.
//!
//! A batch is cut into a fixed number of shards, whose gradients are added in order, so threads never change a result.

use std::f64::consts::PI;

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::Settings;
use super::batch::{Batch, Level, rows_for};
use super::model::{Model, Workspace};
use super::real::{add_columns, vectorized};
use crate::base::{Random, Stream};

const SHARDS: usize = 4;
const DECAYS: [f32; 2] = [0.9, 0.99];
const WARM_UP: f64 = 100.0;
/// The average reaches back over about this share of the steps so far.
const AVERAGED_SHARE: f64 = 0.1;
/// The parameters that one task updates. A model with fewer is not worth waking a thread for.
const SLAB: usize = 2048;

struct Shard {
    random: Random,
    batch: Batch<f32>,
    work: Workspace<f32>,
    gradient: Vec<f32>,
    loss: f64,
}

/// Adam's moments for a run of the parameters.
struct Moments {
    gradient: Vec<f32>,
    mean: Vec<f32>,
    square: Vec<f32>,
}

pub(super) struct Adam<'a> {
    model: &'a Model,
    settings: &'a Settings,
    levels: &'a [Level<f32>],
    /// The training rows, which are shuffled whenever they run out.
    rows: Vec<&'a [f32]>,
    unused: usize,
    random: Random,
    shards: Vec<Shard>,
    moments: Vec<Moments>,
    params: Vec<f32>,
    pub average: Vec<f32>,
    pub steps: usize,
}

impl<'a> Adam<'a> {
    pub fn new(
        model: &'a Model,
        settings: &'a Settings,
        levels: &'a [Level<f32>],
        rows: Vec<&'a [f32]>,
    ) -> Self {
        let generator = |index| Stream::TrainingSteps.generator(settings.seed, index);
        let mut random = generator(0);
        let params: Vec<f32> = model.initial(&mut random);
        let shard = |index: usize| {
            let (batch, work) = Default::default();
            Shard { random: generator(1 + index), batch, work, gradient: vec![0.0; params.len()], loss: 0.0 }
        };
        let moments = |slab: &[f32]| {
            let zeros = || vec![0.0; slab.len()];
            Moments { gradient: zeros(), mean: zeros(), square: zeros() }
        };
        let (shards, average) = ((0..SHARDS).map(shard).collect(), params.clone());
        let moments = params.chunks(SLAB).map(moments).collect();
        Self { model, settings, levels, rows, unused: 0, random, shards, moments, params, average, steps: 0 }
    }

    /// Takes one step, and returns the batch's mean loss before it.
    pub fn step(&mut self) -> f64 {
        let count = rows_for(self.settings.batch, self.model.loss);
        let rows: Vec<&[f32]> = (0..count).map(|_| self.next_row()).collect();
        let (model, levels, params) = (self.model, self.levels, &self.params);
        let work = |(shard, rows): (&mut Shard, &[&[f32]])| {
            shard.batch.draw(rows.iter().copied(), levels, model.loss, &mut shard.random);
            shard.loss = model.gradient(params, &shard.batch, &mut shard.work, &mut shard.gradient);
        };
        let together = if params.len() <= SLAB { SHARDS } else { 1 };
        self.shards.par_iter_mut().zip(rows.par_chunks(count / SHARDS)).with_min_len(together).for_each(work);
        self.steps += 1;
        self.update();
        self.shards.iter().map(|shard| shard.loss).sum::<f64>() / self.settings.batch as f64
    }

    fn next_row(&mut self) -> &'a [f32] {
        if self.unused == 0 {
            self.rows.shuffle(&mut self.random);
            self.unused = self.rows.len();
        }
        self.unused -= 1;
        self.rows[self.unused]
    }

    fn update(&mut self) {
        let t = self.steps as f64;
        let schedule =
            (t / WARM_UP).min(1.0) * (1.0 + (PI * (t - 1.0) / self.settings.steps as f64).cos()) / 2.0;
        let [first, second] = DECAYS.map(|decay| 1.0 - f64::from(decay).powf(t));
        let size = (self.settings.step * schedule * second.sqrt() / first) as f32;
        let share = (1.0 / (1.0 + AVERAGED_SHARE * (t - 1.0))) as f32;
        let gradients: Vec<&[f32]> = self.shards.iter().map(|shard| shard.gradient.as_slice()).collect();
        let slabs = self.params.par_chunks_mut(SLAB).zip(self.average.par_chunks_mut(SLAB));
        slabs.zip(&mut self.moments).enumerate().for_each(|(index, ((params, average), moments))| {
            moments.gradient.fill(0.0);
            for gradient in &gradients {
                add_columns(&mut moments.gradient, &gradient[index * SLAB..][..params.len()]);
            }
            moments.apply(params, average, size, share);
        });
    }
}

impl Moments {
    fn apply(&mut self, params: &mut [f32], average: &mut [f32], size: f32, share: f32) {
        vectorized!({
            for ((gradient, mean), square) in
                self.gradient.iter_mut().zip(&mut self.mean).zip(&mut self.square)
            {
                *mean += (1.0 - DECAYS[0]) * (*gradient - *mean);
                // The floor is Adam's ε², and keeps the square from becoming subnormal.
                *square += (1.0 - DECAYS[1]) * (*gradient * *gradient + 1e-12 - *square);
                *gradient = *mean / square.sqrt();
            }
            for ((param, average), direction) in params.iter_mut().zip(average).zip(&self.gradient) {
                *param -= size * direction;
                *average += share * (*param - *average);
            }
        });
    }
}
