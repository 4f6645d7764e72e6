//! The hand-written gradients against finite differences, and training from a wrong start.

use super::adam::Adam;
use super::batch::{Batch, Level};
use super::model::{Design, Field, Model, Workspace};
use super::real::{dot, normal};
use super::{Loss, Net, Settings};
use crate::base::Stream;

const KINDS: [(Net, Loss); 5] = [
    (Net::Score, Loss::Denoising),
    (Net::Energy, Loss::Denoising),
    (Net::Energy, Loss::Sliced),
    (Net::Energy, Loss::Exact),
    (Net::Experts, Loss::Exact),
];

/// A small model with no parameter at zero, and a batch for it.
struct Case {
    model: Model,
    params: Vec<f64>,
    levels: Vec<Level<f64>>,
    batch: Batch<f64>,
}

impl Case {
    fn new(net: Net, loss: Loss, dimension: usize) -> Self {
        let hidden = if net == Net::Experts { vec![dimension + 6] } else { vec![7, 5, 6] };
        let (model, mut random) =
            (Model::new(&Design { net, loss, dimension, hidden }), Stream::Draws.generator(1, 0));
        let mut params: Vec<f64> = model.initial(&mut random);
        params.iter_mut().for_each(|it| *it += 0.4 * normal::<f64>(&mut random));
        let variances: Vec<f64> = (1..=dimension).map(|axis| 2.0 / axis as f64).collect();
        let sigmas = if loss == Loss::Denoising { &[1.5, 0.2][..] } else { &[0.0] };
        let levels: Vec<_> = sigmas.iter().map(|sigma| Level::new(*sigma, &variances)).collect();
        let (rows, mut batch) =
            ((0..5 * dimension).map(|_| normal(&mut random)).collect::<Vec<f64>>(), Batch::default());
        batch.draw(rows.chunks(dimension), &levels, loss, &mut random);
        Self { model, params, levels, batch }
    }

    fn gradient(&self) -> (f64, Vec<f64>) {
        let mut gradient = vec![0.0; self.params.len()];
        (self.model.gradient(&self.params, &self.batch, &mut Workspace::default(), &mut gradient), gradient)
    }
}

/// By central differences.
fn slope(f: impl Fn(&[f64]) -> f64, at: &[f64], index: usize) -> f64 {
    let shifted = |by: f64| {
        let mut point = at.to_vec();
        point[index] += by;
        f(&point)
    };
    (8.0 * (shifted(1e-4) - shifted(-1e-4)) - (shifted(2e-4) - shifted(-2e-4))) / 12e-4
}

#[track_caller]
fn assert_agree(actual: f64, expected: f64, what: impl std::fmt::Debug) {
    assert!(
        (actual - expected).abs() < 1e-7 * (1.0 + expected.abs()),
        "{what:?}: {actual} is not {expected}"
    );
}

#[test]
fn every_gradient_agrees_with_finite_differences() {
    for ((net, loss), dimension) in KINDS.into_iter().flat_map(|kind| [(kind, 1), (kind, 3)]) {
        let case = Case::new(net, loss, dimension);
        let total = |params: &[f64]| case.model.losses(params, &case.batch, &mut Workspace::default());
        let (_, gradient) = case.gradient();
        assert!(dot(&gradient, &gradient) > 1e-2);
        for (index, actual) in gradient.into_iter().enumerate() {
            assert_agree(actual, slope(total, &case.params, index), (net, loss, dimension, index));
        }
    }
}

#[test]
fn scores_are_the_slopes_of_the_log_density() {
    for (net, loss) in KINDS.into_iter().skip(1) {
        let (Case { model, params, levels, .. }, point) = (Case::new(net, loss, 3), [0.3, -1.2, 2.0]);
        let log_density = |point: &[f64]| Field::new(&model, &params).at(&levels[0], point).log_densities[0];
        for (axis, score) in Field::new(&model, &params).at(&levels[0], &point).scores.iter().enumerate() {
            assert_agree(*score, slope(log_density, &point, axis), (net, loss, axis));
        }
    }
}

#[test]
fn the_exact_loss_is_the_divergence_and_half_the_squared_score() {
    for net in [Net::Energy, Net::Experts] {
        let case = Case::new(net, Loss::Exact, 3);
        let scores =
            |point: &[f64]| Field::new(&case.model, &case.params).at(&case.levels[0], point).scores.clone();
        let row_loss = |point: &[f64]| {
            let divergence: f64 = (0..3).map(|axis| slope(|it| scores(it)[axis], point, axis)).sum();
            divergence + dot(&scores(point), &scores(point)) / 2.0
        };
        assert_agree(case.gradient().0, case.batch.points().map(row_loss).sum(), net);
    }
}

#[test]
fn in_ten_dimensions_the_sliced_loss_averages_to_the_exact_one() {
    let mut case = Case::new(Net::Energy, Loss::Exact, 10);
    let (exact, exact_gradient) = case.gradient();
    let (mut mean, mut mean_gradient) = (0.0, vec![0.0; exact_gradient.len()]);
    case.model.loss = Loss::Sliced;
    for signs in 0..1024 {
        case.batch.noise = (0..50).map(|index| f64::from(signs >> (index % 10) & 1) * 2.0 - 1.0).collect();
        let (loss, gradient) = case.gradient();
        mean += loss / 1024.0;
        mean_gradient.iter_mut().zip(gradient).for_each(|(mean, it)| *mean += it / 1024.0);
    }
    assert_agree(mean, exact, "the loss");
    mean_gradient
        .into_iter()
        .zip(exact_gradient)
        .for_each(|(mean, exact)| assert_agree(mean, exact, "the gradient"));
}

/// A network starts at the fitted normal, so here it is told that the rows are white when they are not.
#[test]
fn each_network_learns_the_score_of_a_normal_that_it_does_not_start_at() {
    let mut random = Stream::Draws.generator(2, 0);
    let mut draw = |_| {
        let (a, b): (f32, f32) = (normal(&mut random), normal(&mut random));
        [0.8 * a, 0.6 * a + 0.5 * b]
    };
    let rows: Vec<[f32; 2]> = (0..100_000).map(&mut draw).collect();
    for (net, loss) in KINDS {
        let (hidden, step) = if net == Net::Experts { (vec![2], 0.1) } else { (vec![16; 3], 0.01) };
        let model = Model::new(&Design { net, loss, dimension: 2, hidden });
        let sigma = if loss == Loss::Denoising { 0.3 } else { 0.0 };
        let levels = [Level::new(f64::from(sigma), &[1.0, 1.0])];
        let settings =
            Settings { seed: 0, batch: 256, step, steps: 1500, held_out: 0, noise_levels: Vec::new() };
        let mut adam = Adam::new(&model, &settings, &levels, rows.iter().map(|row| &row[..]).collect());
        (0..settings.steps).for_each(|_| assert!(adam.step().is_finite()));

        let (level, points) = (&levels[0], rows[..1000].concat());
        let learned =
            level.whitened(&Field::new(&model, &adam.average).at(level, &level.whitened(&points)).scores);
        // Noise adds σ² to the variances.
        let (xx, xy, yy) = (0.64 + sigma * sigma, 0.48, 0.61 + sigma * sigma);
        let truth = |[x, y]: &[f32; 2]| [xy * y - yy * x, xy * x - xx * y].map(|it| it / (xx * yy - xy * xy));
        let truth: Vec<f32> = rows[..1000].iter().flat_map(truth).collect();
        let errors: Vec<f32> = learned.iter().zip(&truth).map(|(a, b)| a - b).collect();
        // The start is off by over 0.6, and a wrong sign by 2.
        let error = (dot(&errors, &errors) / dot(&truth, &truth)).sqrt();
        println!("{net} by the {loss} loss: {error:.3}");
        assert!(error < 0.06, "{net} by the {loss} loss is off by {error}");
    }
}
