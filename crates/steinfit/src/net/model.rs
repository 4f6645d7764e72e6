//! The three kinds of network behind one interface: a field on whitened rows, and a loss with its gradient.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::batch::{Batch, Level, NOISE_FEATURES};
use super::deep::{self, Deep};
use super::experts::{self, Experts};
use super::mlp::Mlp;
use super::options::{Loss, Net};
use super::real::Real;

/// What decides a model's shape.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Design {
    pub net: Net,
    pub loss: Loss,
    /// The number of directions in which the rows vary.
    pub dimension: usize,
    /// The units in each hidden layer, or the number of experts.
    pub hidden: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Body {
    Deep(Deep),
    Experts(Experts),
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    pub body: Body,
    pub loss: Loss,
}

#[derive(Default)]
pub(super) struct Outputs<T> {
    /// Row after row.
    pub scores: Vec<T>,
    /// Empty for a score network.
    pub log_densities: Vec<T>,
    pub losses: Vec<T>,
}

/// One thread's buffers.
#[derive(Default)]
pub(super) struct Workspace<T> {
    pub out: Outputs<T>,
    deep: deep::Scratch<T>,
    experts: experts::Scratch<T>,
}

impl Model {
    pub fn new(design: &Design) -> Self {
        let Design { net, loss, dimension, ref hidden } = *design;
        let inputs = dimension + if loss == Loss::Denoising { NOISE_FEATURES } else { 0 };
        let body = match net {
            Net::Score => Body::Deep(Deep { mlp: Mlp::new(inputs, hidden, dimension), is_energy: false }),
            Net::Energy => Body::Deep(Deep { mlp: Mlp::new(inputs, hidden, 1), is_energy: true }),
            Net::Experts => Body::Experts(Experts { count: hidden[0], dimension }),
        };
        Self { body, loss }
    }

    /// The name and shape of each run of the parameters, with the last index running fastest.
    pub fn tensors(&self) -> Vec<(String, Vec<usize>)> {
        match &self.body {
            Body::Deep(deep) => (deep.mlp.layers.iter().enumerate())
                .flat_map(|(index, layer)| {
                    [
                        (format!("layers.{index}.weights"), vec![layer.inputs, layer.outputs]),
                        (format!("layers.{index}.biases"), vec![layer.outputs]),
                    ]
                })
                .collect(),
            Body::Experts(Experts { count, dimension }) => vec![
                ("experts.directions".into(), vec![*dimension, *count]),
                ("experts.log_weights".into(), vec![*count]),
                ("experts.logit_sharpness".into(), vec![*count]),
            ],
        }
    }

    pub fn initial<T: Real>(&self, random: &mut impl Rng) -> Vec<T> {
        match &self.body {
            Body::Deep(deep) => deep.mlp.initial(random),
            Body::Experts(experts) => experts.initial(random),
        }
    }

    /// The scores, and the log densities if there are any.
    pub fn evaluate<T: Real>(&self, params: &[T], batch: &Batch<T>, work: &mut Workspace<T>) {
        match &self.body {
            Body::Deep(deep) => deep.evaluate(params, batch, &mut work.deep, &mut work.out),
            Body::Experts(experts) => {
                experts.evaluate(params, batch, &mut work.experts, &mut work.out);
                experts.log_densities(&work.experts, &mut work.out);
            }
        }
    }

    /// The scores and each row's loss. It returns the losses' sum.
    pub fn losses<T: Real>(&self, params: &[T], batch: &Batch<T>, work: &mut Workspace<T>) -> f64 {
        match &self.body {
            Body::Deep(deep) => {
                deep.evaluate(params, batch, &mut work.deep, &mut work.out);
                deep.losses(params, batch, self.loss, &mut work.deep, &mut work.out);
            }
            Body::Experts(experts) => {
                experts.evaluate(params, batch, &mut work.experts, &mut work.out);
                experts.losses(&mut work.experts, &mut work.out);
            }
        }
        work.out.losses.iter().map(|loss| loss.wide()).sum()
    }

    /// The losses' sum, and its gradient.
    pub fn gradient<T: Real>(
        &self,
        params: &[T],
        batch: &Batch<T>,
        work: &mut Workspace<T>,
        gradient: &mut [T],
    ) -> f64 {
        let total = self.losses(params, batch, work);
        gradient.fill(T::zero());
        match &self.body {
            Body::Deep(deep) => deep.add_gradient(params, batch, self.loss, &mut work.deep, gradient),
            Body::Experts(experts) => {
                experts.set_gradient(batch, &mut work.experts, &work.out.scores, gradient)
            }
        }
        total
    }
}

/// A network with one thread's buffers.
pub(super) struct Field<'a, T> {
    model: &'a Model,
    params: &'a [T],
    batch: Batch<T>,
    work: Workspace<T>,
}

impl<'a, T: Real> Field<'a, T> {
    pub fn new(model: &'a Model, params: &'a [T]) -> Self {
        Self { model, params, batch: Batch::default(), work: Workspace::default() }
    }

    /// At points that are whitened for the level, as the scores are.
    pub fn at(&mut self, level: &Level<T>, points: &[T]) -> &Outputs<T> {
        self.batch.set_points(level, points);
        self.model.evaluate(self.params, &self.batch, &mut self.work);
        &self.work.out
    }
}
