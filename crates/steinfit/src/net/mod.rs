//! Densities and scores that are learned by a network. docs/networks.md gives the methods.

mod adam;
mod batch;
mod cautions;
mod curvature;
mod deep;
mod display;
mod experts;
mod filters;
mod frame;
mod jets;
mod langevin;
mod mass;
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
mod validation;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, Setting, Warning};
use crate::data::RowValues;
use batch::Level;
use filters::Expert;
use frame::Frame;
use model::{Design, Model};
pub use options::{Loss, Net, Sampler, TrainOptions};
use real::Real;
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

impl Network {
    /// The modelled columns, in order.
    pub fn columns(&self) -> &[String] {
        &self.record.columns
    }

    /// The `training` and `held_out` losses of the averaged weights at each check, with the steps as its lines.
    pub fn loss_curve(&self) -> RowValues {
        let Curve { step, training, held_out } = self.record.loss_curve.clone();
        let names = vec!["training".into(), "held_out".into()];
        RowValues { lines: step, names, columns: vec![training, held_out] }
    }

    /// What to know before relying on the network.
    pub fn warnings(&self) -> &[Warning] {
        &self.record.warnings
    }

    fn has_density(&self) -> bool {
        self.record.design.net != Net::Score
    }
}

/// Too large a step is the usual cause of a failure to train.
fn diverged(finding: &str) -> Error {
    failure!(NotConverged, "{finding}; try a smaller {}", Setting::Step)
}

/// Takes this many training steps a call, and returns their mean loss.
pub fn training_steps(
    table: &crate::data::Table,
    options: &TrainOptions,
    count: usize,
) -> Result<impl FnMut() -> f64 + use<>> {
    // Adam borrows the rows, and a benchmark needs them until it exits.
    let mut adam = Box::leak(Box::new(setup::Setup::new(table, options)?)).adam();
    Ok(move || rayon::scope(|_| (0..count).map(|_| adam.step()).sum::<f64>() / count as f64))
}
