//! Densities and scores that are learned by a network. docs/networks.md gives the methods.

mod adam;
mod batch;
mod deep;
mod display;
mod experts;
mod frame;
mod jets;
mod mlp;
mod model;
mod noise;
mod options;
mod predict;
mod real;
mod sample;
mod saved;
mod setup;
#[cfg(test)]
mod tests;
mod train;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::error::Warning;
use crate::fit::RowValues;
use crate::rows::{ColumnNames, transposed};
use batch::{Batch, Level};
use experts::Unpacked;
use frame::Frame;
use model::{Body, Design, Model, Outputs, Workspace};
pub use options::{Loss, Net, Sampler, TrainOptions};
use real::{Real, converted};
pub use train::train;

/// A trained network. It prints as a summary, and holds all that is needed to use it again.
#[derive(Clone, Debug)]
pub struct Network {
    record: Record,
    frame: Frame,
    model: Model,
    params: Vec<f32>,
}

/// What is saved beside the tensors. docs/networks.md describes each field.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Record {
    format: u32,
    kind: String,
    #[serde(flatten)]
    design: Design,
    columns: Vec<String>,
    n: usize,
    objective: f64,
    iterations: u64,
    best_step: u64,
    information: f64,
    warnings: Vec<Warning>,
    settings: Settings,
    loss_curve: Curve,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Settings {
    seed: u64,
    batch: usize,
    step: f64,
    steps: usize,
    held_out: usize,
    noise_levels: Vec<f64>,
}

impl Settings {
    /// From the highest down. A network that is trained without noise has one level, at 0.
    fn levels<T: Real>(&self, frame: &Frame) -> Vec<Level<T>> {
        let sigmas = if self.noise_levels.is_empty() { &[0.0][..] } else { &self.noise_levels };
        sigmas.iter().map(|sigma| Level::new(*sigma, &frame.variances)).collect()
    }

    fn lowest_noise(&self) -> f64 {
        self.noise_levels.last().copied().unwrap_or(0.0)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Curve {
    step: Vec<u64>,
    training: Vec<f64>,
    held_out: Vec<f64>,
}

/// One expert of a product.
#[derive(Serialize)]
struct Expert {
    weight: f64,
    sharpness: f64,
    filter: Vec<f64>,
}

impl Network {
    /// The modelled columns, in order.
    pub fn columns(&self) -> &[String] {
        &self.record.columns
    }

    /// The `training` and `held_out` losses of the averaged weights at each check, with the steps as its lines.
    pub fn loss_curve(&self) -> RowValues {
        let Curve { step, training, held_out } = self.record.loss_curve.clone();
        RowValues {
            lines: step,
            names: vec!["training".into(), "held_out".into()],
            columns: vec![training, held_out],
        }
    }

    /// Each expert's filter, the weightiest first; none for other networks. A filter has a coefficient for each
    /// column, and its product with the rows has variance 1. With one for each column they are ICA's unmixing matrix.
    pub fn filters(&self) -> Vec<Vec<f64>> {
        self.experts().into_iter().map(|expert| expert.filter).collect()
    }

    /// What to know before relying on the network.
    pub fn warnings(&self) -> &[Warning] {
        &self.record.warnings
    }

    fn experts(&self) -> Vec<Expert> {
        let (Body::Experts(shape), mut unpacked) = (&self.model.body, Unpacked::<f64>::default()) else {
            return Vec::new();
        };
        shape.unpack(&converted(&self.params), &mut unpacked);
        let axes = || unpacked.directions.chunks_exact(shape.count).zip(&self.frame.variances);
        let along_axes: Vec<f64> = (0..shape.count)
            .flat_map(|k| axes().map(move |(axis, variance)| axis[k] / variance.sqrt()))
            .collect();
        let filters = transposed(&self.frame.decode_gradients(&along_axes)).into_iter().enumerate();
        let mut experts: Vec<Expert> = filters
            .map(|(k, filter)| Expert {
                weight: unpacked.weights[k],
                sharpness: unpacked.sharpness[k],
                filter,
            })
            .collect();
        experts.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        experts
    }

    fn has_density(&self) -> bool {
        self.record.design.net != Net::Score
    }
}

/// A network with one thread's buffers.
struct Field<'a, T> {
    model: &'a Model,
    params: &'a [T],
    batch: Batch<T>,
    work: Workspace<T>,
}

impl<'a, T: Real> Field<'a, T> {
    fn new(model: &'a Model, params: &'a [T]) -> Self {
        Self { model, params, batch: Batch::default(), work: Workspace::default() }
    }

    /// At points that are whitened for the level, as the scores are.
    fn at(&mut self, level: &Level<T>, points: &[T]) -> &Outputs<T> {
        self.batch.set_points(level, points);
        self.model.evaluate(self.params, &self.batch, &mut self.work);
        &self.work.out
    }
}

pub(crate) fn column_names(columns: &[String]) -> ColumnNames {
    ColumnNames {
        columns: columns.to_vec(),
        covariates: Vec::new(),
        weights: None,
        cluster: None,
        coding: Default::default(),
    }
}

fn stream(seed: u64, index: usize) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(index as u64);
    random
}

/// Takes this many training steps a call, and returns their mean loss.
#[cfg(feature = "benchmark-internals")]
pub fn training_steps(
    table: &crate::Table,
    options: &TrainOptions,
    count: usize,
) -> crate::error::Result<impl FnMut() -> f64 + use<>> {
    // Adam borrows the rows, and a benchmark needs them until it exits.
    let mut adam = Box::leak(Box::new(setup::Setup::new(table, options)?)).adam();
    Ok(move || rayon::scope(|_| (0..count).map(|_| adam.step()).sum::<f64>() / count as f64))
}
