//! A multilayer perceptron and its backward pass.
//!
//! The activation is f(z) = z(1 + t)/2 with t = z/√(z² + 4): the shape of SiLU, without an exponential. It is smooth,
//! which an energy needs, since the gradient of its sliced loss holds f‴.

use std::ops::Range;

use faer::MatRef;
use rand::Rng;

use super::real::{
    Real, add_columns, add_outer, matrix, normal, set_elementwise, set_product, sized, vectorized,
};

/// t, and r = 1/√(z² + 4).
#[inline(always)]
pub(super) fn squashed<T: Real>(z: T) -> (T, T) {
    let r = (z * z + T::of(4.0)).sqrt().recip();
    (z * r, r)
}

/// Where one layer's weights and biases lie among the parameters.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    pub weights: Range<usize>,
    pub biases: Range<usize>,
}

impl Layer {
    pub fn matrix<'a, T>(&self, params: &'a [T]) -> MatRef<'a, T> {
        matrix(&params[self.weights.clone()], self.outputs)
    }

    /// Adds the weights' gradient, from the adjoints of the layer's sums and the inputs that made them.
    pub fn add_weight_gradient<T: Real>(&self, gradient: &mut [T], adjoints: &[T], inputs: &[T]) {
        let target = &mut gradient[self.weights.clone()];
        add_outer(target, matrix(adjoints, self.outputs), matrix(inputs, self.inputs));
    }

    /// The same, with the biases' gradient.
    pub fn add_gradient<T: Real>(&self, gradient: &mut [T], adjoints: &[T], inputs: &[T]) {
        self.add_weight_gradient(gradient, adjoints, inputs);
        add_columns(&mut gradient[self.biases.clone()], adjoints);
    }

    /// From the adjoints of the layer's sums to those of its inputs.
    pub fn pull_back<T: Real>(&self, params: &[T], adjoints: &[T], target: &mut Vec<T>) {
        set_product(target, self.matrix(params).transpose(), matrix(adjoints, self.outputs));
    }
}

/// What a pass leaves at one layer.
#[derive(Default)]
pub(super) struct State<T> {
    /// z
    pub sums: Vec<T>,
    /// f(z); at the last layer, z.
    pub values: Vec<T>,
    /// f′(z)
    pub slopes: Vec<T>,
    /// The adjoint of f(z).
    pub pulls: Vec<T>,
    /// The adjoint of z.
    pub deltas: Vec<T>,
}

#[derive(Default)]
pub(super) struct Pass<T>(pub Vec<State<T>>);

impl<T> Pass<T> {
    pub fn output(&mut self) -> &mut State<T> {
        self.0.last_mut().expect("a forward pass was made")
    }

    /// What went into this layer.
    pub fn inputs<'a>(&'a self, layer: usize, first: &'a [T]) -> &'a [T] {
        layer.checked_sub(1).map_or(first, |below| &self.0[below].values)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Mlp {
    pub layers: Vec<Layer>,
}

impl Mlp {
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize) -> Self {
        let (sizes, mut end) = ([&[inputs], hidden, &[outputs]].concat(), 0);
        let mut take = |count: usize| {
            end += count;
            end - count..end
        };
        let layer = |&[inputs, outputs]: &[usize; 2]| Layer {
            inputs,
            outputs,
            weights: take(inputs * outputs),
            biases: take(outputs),
        };
        Self { layers: sizes.array_windows().map(layer).collect() }
    }

    /// The last layer starts at zero.
    pub fn initial<T: Real>(&self, random: &mut impl Rng) -> Vec<T> {
        let mut params = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let hidden_gain = if index == 0 { 1.5 } else { 1.2 };
            let gain = if index + 1 == self.layers.len() { 0.0 } else { hidden_gain };
            let spread = gain / (layer.inputs as f64).sqrt();
            params.extend(layer.weights.clone().map(|_| T::of(spread) * normal(random)));
            params.extend(layer.biases.clone().map(|_| T::of(gain * 0.3) * normal(random)));
        }
        params
    }

    pub fn forward<T: Real>(&self, params: &[T], inputs: &[T], pass: &mut Pass<T>) {
        pass.0.resize_with(self.layers.len(), State::default);
        let mut below = inputs;
        for (index, (layer, state)) in self.layers.iter().zip(&mut pass.0).enumerate() {
            let State { sums, values, slopes, .. } = state;
            set_product(sums, layer.matrix(params), matrix(below, layer.inputs));
            add_biases(sums, &params[layer.biases.clone()]);
            if index + 1 == self.layers.len() {
                values.clone_from(sums);
            } else {
                activate(sums, sized(values, sums.len()), sized(slopes, sums.len()));
            }
            below = values;
        }
    }

    /// Carries the last layer's `deltas` down to the first.
    pub fn backward<T: Real>(&self, params: &[T], pass: &mut Pass<T>) {
        for (index, layer) in self.layers.iter().enumerate().skip(1).rev() {
            let [below, above] = pass.0.get_disjoint_mut([index - 1, index]).expect("the layers differ");
            layer.pull_back(params, &above.deltas, &mut below.pulls);
            set_elementwise(sized(&mut below.deltas, below.pulls.len()), &below.pulls, &below.slopes);
        }
    }

    /// After a backward pass.
    pub fn add_gradient<T: Real>(&self, inputs: &[T], pass: &Pass<T>, gradient: &mut [T]) {
        for (index, layer) in self.layers.iter().enumerate() {
            layer.add_gradient(gradient, &pass.0[index].deltas, pass.inputs(index, inputs));
        }
    }
}

fn add_biases<T: Real>(sums: &mut [T], biases: &[T]) {
    vectorized!({
        for column in sums.chunks_exact_mut(biases.len()) {
            column.iter_mut().zip(biases).for_each(|(sum, bias)| *sum += *bias);
        }
    });
}

fn activate<T: Real>(sums: &[T], values: &mut [T], slopes: &mut [T]) {
    vectorized!({
        for ((z, value), slope) in sums.iter().zip(values).zip(slopes) {
            let (t, r) = squashed(*z);
            let gate = T::of(0.5) + T::of(0.5) * t;
            (*value, *slope) = (*z * gate, gate + T::of(2.0) * t * r * r);
        }
    });
}
