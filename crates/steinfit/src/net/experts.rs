//! A product of experts on whitened rows z (Hyvärinen 2005), with its exact score-matching loss:
//!
//! log q = −Σₖ aₖ log cosh(bₖuₖ)/bₖ²,   uₖ = wₖ·z,   ‖wₖ‖ = 1,
//!
//! s = −Σₖ (aₖ/bₖ) tₖwₖ,   div s = −Σₖ aₖ(1 − tₖ²),   tₖ = tanh(bₖuₖ).
//!
//! The sharpness b lies between 0, where an expert is normal, and 1, where it is Hyvärinen's. A logistic source has
//! b = π/√12. The parameters are the unnormalised directions, each log a, and each logit b.

use faer::Mat;
use rand::Rng;

use super::batch::Batch;
use super::model::Outputs;
use super::real::{Real, add_outer, dot, matrix, normal, set_product, sized, vectorized};

/// b starts at 0.88.
const FIRST_LOGIT: f64 = 2.0;

#[derive(Clone, Debug)]
pub(super) struct Experts {
    pub count: usize,
    pub dimension: usize,
}

/// The experts as the formulas have them.
#[derive(Default)]
pub(super) struct Unpacked<T> {
    /// One row for each expert.
    pub directions: Vec<T>,
    inverse_norms: Vec<T>,
    pub weights: Vec<T>,
    pub sharpness: Vec<T>,
    /// a/b
    heights: Vec<T>,
}

#[derive(Default)]
pub(super) struct Scratch<T> {
    experts: Unpacked<T>,
    /// u
    sums: Vec<T>,
    /// t
    tanhs: Vec<T>,
    /// −(a/b)t
    forces: Vec<T>,
    /// wₖ·s, and then the loss's derivative in u.
    pulls: Vec<T>,
    radial: Vec<T>,
}

impl Experts {
    /// Random orthogonal bases, one after another, that together have about the normal's score.
    pub fn initial<T: Real>(&self, random: &mut impl Rng) -> Vec<T> {
        let Self { count, dimension: d } = *self;
        let mut basis = |_| Mat::<f64>::from_fn(d, d, |_, _| normal(random)).qr().compute_Q();
        let bases: Vec<Mat<f64>> = (0..count.div_ceil(d)).map(&mut basis).collect();
        let directions =
            (0..d * count).map(|index| bases[index % count / d][(index / count, index % count % d)]);
        let rest = [(1.5 * d as f64 / count as f64).ln(), FIRST_LOGIT];
        directions.chain(rest.into_iter().flat_map(|it| std::iter::repeat_n(it, count))).map(T::of).collect()
    }

    pub fn unpack<T: Real>(&self, params: &[T], into: &mut Unpacked<T>) {
        let (raw, rest) = params.split_at(self.count * self.dimension);
        let (norms, directions) =
            (sized(&mut into.inverse_norms, self.count), sized(&mut into.directions, raw.len()));
        vectorized!({
            dot_rows(norms, raw, raw);
            norms.iter_mut().for_each(|norm| *norm = norm.sqrt().recip());
            for (unit, raw) in directions.chunks_exact_mut(self.count).zip(raw.chunks_exact(self.count)) {
                unit.iter_mut().zip(raw).zip(&*norms).for_each(|((unit, raw), norm)| *unit = *raw * *norm);
            }
        });
        let (log_weights, logits) = rest.split_at(self.count);
        into.weights = log_weights.iter().map(|it| it.exp()).collect();
        into.sharpness = logits.iter().map(|it| (T::one() + (-*it).exp()).recip()).collect();
        into.heights = into.weights.iter().zip(&into.sharpness).map(|(a, b)| *a / *b).collect();
    }

    /// The scores.
    pub fn evaluate<T: Real>(
        &self,
        params: &[T],
        batch: &Batch<T>,
        scratch: &mut Scratch<T>,
        out: &mut Outputs<T>,
    ) {
        let Scratch { experts, sums, tanhs, forces, .. } = scratch;
        self.unpack(params, experts);
        let directions = matrix(&experts.directions, self.count);
        set_product(sums, directions, matrix(&batch.inputs, self.dimension));
        scale_rows(sized(tanhs, sums.len()), sums, &experts.sharpness, T::one());
        T::tanh_in_place(tanhs);
        scale_rows(sized(forces, sums.len()), tanhs, &experts.heights, -T::one());
        set_product(&mut out.scores, directions.transpose(), matrix(forces, self.count));
    }

    /// After `evaluate`. With y = b|u|, log cosh y = y − log(1 + tanh y).
    pub fn log_densities<T: Real>(&self, scratch: &Scratch<T>, out: &mut Outputs<T>) {
        let Unpacked { heights, sharpness, .. } = &scratch.experts;
        let row = |(sums, tanhs): (&[T], &[T])| {
            let terms = sums.iter().zip(tanhs).zip(heights.iter().zip(sharpness));
            terms.fold(T::zero(), |sum, ((u, t), (height, b))| {
                sum - *height * (u.abs() - t.abs().ln_1p() / *b)
            })
        };
        out.log_densities.clear();
        let rows = scratch.sums.chunks_exact(self.count).zip(scratch.tanhs.chunks_exact(self.count));
        out.log_densities.extend(rows.map(row));
    }

    /// Each row's loss, after `evaluate`.
    pub fn losses<T: Real>(&self, scratch: &mut Scratch<T>, out: &mut Outputs<T>) {
        let Scratch { experts, tanhs, pulls: curvatures, .. } = scratch;
        let slots = sized(curvatures, tanhs.len());
        vectorized!(slots.iter_mut().zip(&*tanhs).for_each(|(slot, t)| *slot = *t * *t - T::one()));
        set_product(
            &mut out.losses,
            matrix(curvatures, self.count).transpose(),
            matrix(&experts.weights, self.count),
        );
        for (loss, score) in out.losses.iter_mut().zip(out.scores.chunks_exact(self.dimension)) {
            *loss += T::of(0.5) * dot(score, score);
        }
    }

    /// The gradient of their sum, into zeros.
    pub fn set_gradient<T: Real>(
        &self,
        batch: &Batch<T>,
        scratch: &mut Scratch<T>,
        scores: &[T],
        gradient: &mut [T],
    ) {
        let (Scratch { experts, sums, tanhs, forces, pulls, radial }, count) = (scratch, self.count);
        let (of_directions, rest) = gradient.split_at_mut(count * self.dimension);
        let (of_weights, of_logits) = rest.split_at_mut(count);
        let scores = matrix(scores, self.dimension);
        set_product(pulls, matrix(&experts.directions, count), scores);
        let rows = sums.chunks_exact(count).zip(tanhs.chunks_exact(count));
        for (pulls, (sums, tanhs)) in pulls.chunks_exact_mut(count).zip(rows) {
            vectorized!(pull_back(experts, sums, tanhs, pulls, of_weights, of_logits));
        }
        add_outer(of_directions, matrix(pulls, count), matrix(&batch.inputs, self.dimension));
        add_outer(of_directions, matrix(forces, count), scores);
        let radial = sized(radial, count);
        vectorized!({
            // A direction's length has no effect.
            dot_rows(radial, of_directions, &experts.directions);
            for (slopes, units) in
                of_directions.chunks_exact_mut(count).zip(experts.directions.chunks_exact(count))
            {
                let factors = radial.iter().zip(&experts.inverse_norms);
                for ((slope, unit), (radial, norm)) in slopes.iter_mut().zip(units).zip(factors) {
                    *slope = (*slope - *unit * *radial) * *norm;
                }
            }
        });
    }
}

/// One row's derivatives in u, log a and logit b.
#[inline(always)]
fn pull_back<T: Real>(
    experts: &Unpacked<T>,
    sums: &[T],
    tanhs: &[T],
    pulls: &mut [T],
    of_weights: &mut [T],
    of_logits: &mut [T],
) {
    let inputs =
        sums.iter().zip(tanhs).zip(experts.weights.iter().zip(&experts.sharpness).zip(&experts.heights));
    let outputs = pulls.iter_mut().zip(of_weights.iter_mut().zip(of_logits));
    for (((u, t), ((a, b), height)), (pull, (of_weight, of_logit))) in inputs.zip(outputs) {
        let (curvature, push) = (T::one() - *t * *t, *height * *pull);
        *pull = *b * curvature * (T::of(2.0) * *a * *t - push);
        *of_weight -= *a * curvature + *t * push;
        *of_logit += (T::one() - *b) * (*u * *pull + *t * push);
    }
}

/// The dot product of each row of `left` with the same row of `right`.
#[inline(always)]
fn dot_rows<T: Real>(products: &mut [T], left: &[T], right: &[T]) {
    products.fill(T::zero());
    for (left, right) in left.chunks_exact(products.len()).zip(right.chunks_exact(products.len())) {
        products.iter_mut().zip(left).zip(right).for_each(|((sum, a), b)| *sum += *a * *b);
    }
}

fn scale_rows<T: Real>(target: &mut [T], source: &[T], factors: &[T], sign: T) {
    vectorized!({
        for (target, source) in target.chunks_exact_mut(factors.len()).zip(source.chunks_exact(factors.len()))
        {
            target.iter_mut().zip(source).zip(factors).for_each(|((it, a), b)| *it = sign * *a * *b);
        }
    });
}
