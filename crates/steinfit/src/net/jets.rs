//! J = Σₖ vₖᵀ(∇²F)vₖ + u·∇F for a scalar perceptron F, and its gradient in the parameters.
//!
//! With u held at the loss's derivative in the score, J has the gradient of each loss of an energy: the denoising loss
//! takes no vₖ, the sliced loss one and the exact loss every axis. A tangent ż for each vₖ, and one second-order term z̈
//! that starts at u, go forward through the layers:
//!
//! ḣₖ = f′żₖ,   ḧ = f′z̈ + f″Σżₖ².
//!
//! The adjoints of z̈ and ḧ are those of the ordinary backward pass, which has been made already.

use super::mlp::{Mlp, Pass, State, squashed};
use super::real::{Real, matrix, set_elementwise, set_product, sized, vectorized};

/// One layer's terms. `sums` and `values` hold a block for the second-order term, and then one for each tangent.
#[derive(Default)]
struct Jet<T> {
    sums: Vec<T>,
    values: Vec<T>,
    /// f″
    bends: Vec<T>,
    /// ∂ḧ/∂z = f″z̈ + f‴Σżₖ²
    twists: Vec<T>,
}

#[derive(Default)]
pub(super) struct Jets<T> {
    /// u and then each vₖ, as blocks in the shape of the perceptron's inputs.
    pub directions: Vec<T>,
    layers: Vec<Jet<T>>,
    /// A block for z, and then one for each tangent.
    adjoints: Vec<T>,
    spare: Vec<T>,
}

impl<T: Real> Jets<T> {
    /// Each row's J, after a forward pass.
    pub fn forward(&mut self, mlp: &Mlp, params: &[T], pass: &Pass<T>) -> &[T] {
        self.layers.resize_with(mlp.layers.len(), Jet::default);
        let (mut below, last) = (&self.directions, mlp.layers.len() - 1);
        for (index, (layer, jet)) in mlp.layers.iter().zip(&mut self.layers).enumerate() {
            set_product(&mut jet.sums, layer.matrix(params), matrix(below, layer.inputs));
            if index < last {
                jet.activate(&pass.0[index], &mut self.spare);
            }
            below = &jet.values;
        }
        &self.layers[last].sums[..pass.0[last].sums.len()]
    }

    /// Adds the gradient of ΣJ, with each row weighted as it was in the backward pass.
    pub fn add_gradient(
        &mut self,
        mlp: &Mlp,
        params: &[T],
        inputs: &[T],
        pass: &Pass<T>,
        gradient: &mut [T],
    ) {
        let last = mlp.layers.len() - 1;
        for (index, layer) in mlp.layers.iter().enumerate().rev() {
            let (state, inputs) = (&pass.0[index], pass.inputs(index, inputs));
            let below = index.checked_sub(1).map_or(&self.directions, |below| &self.layers[below].values);
            let (second, tangents) = below.split_at(inputs.len());
            layer.add_weight_gradient(gradient, &state.deltas, second);
            if index == last {
                // J reads only the second-order term of the last layer.
                sized(&mut self.adjoints, below.len()).fill(T::zero());
                continue;
            }
            self.layers[index].pull_back(state, &mut self.adjoints);
            let (of_sums, of_tangents) = self.adjoints.split_at(state.sums.len());
            layer.add_gradient(gradient, of_sums, inputs);
            layer.add_weight_gradient(gradient, of_tangents, tangents);
            if index > 0 {
                layer.pull_back(params, &self.adjoints, &mut self.spare);
                std::mem::swap(&mut self.adjoints, &mut self.spare);
            }
        }
    }
}

impl<T: Real> Jet<T> {
    fn activate(&mut self, state: &State<T>, squares: &mut Vec<T>) {
        let n = state.sums.len();
        let (z, slopes, squares) = (&state.sums[..n], &state.slopes[..n], sized(squares, n));
        let (bends, twists) = (sized(&mut self.bends, n), sized(&mut self.twists, n));
        let values = sized(&mut self.values, self.sums.len());
        for (values, sums) in values.chunks_exact_mut(n).zip(self.sums.chunks_exact(n)) {
            set_elementwise(values, sums, slopes);
        }
        let (second, tangents) = self.sums.split_at(n);
        squares.fill(T::zero());
        vectorized!({
            for tangent in tangents.chunks_exact(n) {
                squares.iter_mut().zip(tangent).for_each(|(square, it)| *square += *it * *it);
            }
            for ((z, bend), twist) in z.iter().zip(&mut *bends).zip(&mut *twists) {
                let (t, r) = squashed(*z);
                *bend = r * r * r * (T::of(4.0) - T::of(6.0) * t * t);
                *twist = t * (r * r) * (r * r) * (T::of(30.0) * t * t - T::of(24.0));
            }
            let terms = bends.iter().zip(&*squares).zip(second);
            for ((value, twist), ((bend, square), second)) in values.iter_mut().zip(twists).zip(terms) {
                *value += *bend * *square;
                *twist = *bend * *second + *twist * *square;
            }
        });
    }

    /// Turns the adjoints of h and each ḣₖ into those of z and each żₖ.
    fn pull_back(&self, state: &State<T>, adjoints: &mut [T]) {
        let n = state.sums.len();
        let (of_sums, of_tangents) = adjoints.split_at_mut(n);
        vectorized!({
            let factors = || state.slopes.iter().zip(&state.pulls);
            for ((adjoint, twist), (slope, pull)) in of_sums.iter_mut().zip(&self.twists).zip(factors()) {
                *adjoint = *slope * *adjoint + *pull * *twist;
            }
            for (of_tangent, tangent) in of_tangents.chunks_exact_mut(n).zip(self.sums[n..].chunks_exact(n)) {
                let terms = tangent.iter().zip(&self.bends).zip(factors());
                let targets = of_sums.iter_mut().zip(of_tangent);
                for ((of_sum, adjoint), ((tangent, bend), (slope, pull))) in targets.zip(terms) {
                    let bent = *bend * *tangent;
                    *of_sum += bent * *adjoint;
                    *adjoint = *slope * *adjoint + T::of(2.0) * bent * *pull;
                }
            }
        });
    }
}
