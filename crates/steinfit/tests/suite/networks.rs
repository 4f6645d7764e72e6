//! What networks learn, against laws whose scores and densities are known.

use std::sync::LazyLock;

use rand_distr::{StandardNormal, StandardUniform};
use steinfit::{Loss, Net, Network, Sampler, Table, TrainOptions};

use crate::common::*;

const ROWS: usize = 4000;

fn train(table: &Table, options: TrainOptions) -> Network {
    steinfit::train(table, &options).unwrap()
}

fn sd(values: &[f64]) -> f64 {
    covariance(values, values).sqrt()
}

/// The root mean square of the errors, over that of the truth.
fn relative_error(actual: &[f64], truth: &[f64]) -> f64 {
    (mean(&zip(actual, truth, |a, b| (a - b).powi(2))) / mean(&map(truth, |it| it * it))).sqrt()
}

/// 0.8 N((5, 5), I) + 0.2 N((−5, −5), I), with `v` in other units.
fn two_modes(unit: f64) -> Table {
    let centres: Vec<f64> = (0..ROWS).map(|row| if row % 5 == 0 { -5.0 } else { 5.0 }).collect();
    let [u, v] = [1, 2].map(|seed| zip(&centres, &draws(StandardNormal, ROWS, seed), |a, b| a + b));
    table([("u", &u), ("v", &map(&v, |it| it * unit))])
}

fn small(net: Net) -> TrainOptions {
    TrainOptions::new(net).width(32).steps(2500)
}

static TWO_MODES: LazyLock<Network> = LazyLock::new(|| train(&two_modes(1000.0), small(Net::Score)));

/// Standard logistic draws.
fn logistic(n: usize, seed: u64) -> Vec<f64> {
    map(&draws(StandardUniform, n, seed), |p| (p / (1.0 - p)).ln())
}

/// u = a + 3 and v = 100(a/2 + b), for logistic sources a and b.
fn mixed(a: &[f64], b: &[f64]) -> Table {
    table([("u", &map(a, |a| a + 3.0)), ("v", &zip(a, b, |a, b| 100.0 * (a / 2.0 + b)))])
}

static SOURCES: LazyLock<Network> = LazyLock::new(|| {
    train(&mixed(&logistic(40_000, 1), &logistic(40_000, 2)), TrainOptions::new(Net::Experts).steps(3000))
});

#[test]
fn annealing_finds_the_weights_of_separated_modes_and_plain_steps_do_not() {
    let heavy = |sampler: Sampler, count: usize| {
        let drawn = TWO_MODES.sample(count, 0, sampler).unwrap();
        assert_eq!(drawn.warnings.iter().any(|it| it.code == "modes"), sampler == Sampler::Plain);
        let points = drawn.columns[0].iter().zip(&drawn.columns[1]).map(|(u, v)| [*u, v / 1000.0]);
        points.partition::<Vec<_>, _>(|[u, v]| u + v > 0.0)
    };
    let (heavy_mode, light_mode) = heavy(Sampler::Annealed, 4000);
    // Six standard errors of the share, and four of the light mode's standard deviation.
    assert_close(heavy_mode.len() as f64 / 4000.0, 0.8, 0.05);
    for (mode, axis) in [(&heavy_mode, 0), (&heavy_mode, 1), (&light_mode, 0), (&light_mode, 1)] {
        assert_close(sd(&mode.iter().map(|it| it[axis]).collect::<Vec<_>>()), 1.0, 0.15);
    }
    assert!(heavy(Sampler::Plain, 1000).0.len() < 740);
}

#[test]
fn denoising_moves_a_row_to_its_posterior_mean() {
    // Both columns have a standard deviation of √17 units, so this noise has variance 1, as a mode does.
    let rows = table([("u", &[6.0, 4.0, f64::NAN, -6.0]), ("v", &[5000.0, 6000.0, 0.0, -4000.0])]);
    let values = TWO_MODES.predict(&rows, false, Some(17f64.sqrt().recip())).unwrap();
    assert_eq!(values.names, ["score_u", "score_v", "denoised_u", "denoised_v"]);
    let [u, v] = ["denoised_u", "denoised_v"].map(|name| values.column(name).unwrap());
    assert!(u[2].is_nan() && v[2].is_nan());
    for (row, expected) in [(0, [5.5, 5.0]), (1, [4.5, 5.5]), (3, [-5.5, -4.5])] {
        assert!((u[row] - expected[0]).hypot(v[row] / 1000.0 - expected[1]) < 0.15, "{u:?} {v:?}");
    }
}

#[test]
fn units_change_nothing_but_units() {
    let [plain, scaled] = [1.0, 1000.0].map(|unit| {
        train(&two_modes(unit), small(Net::Energy).steps(50))
            .sample(20, 0, Sampler::Annealed)
            .unwrap()
            .columns
    });
    assert!(relative_error(&scaled[0], &plain[0]) < 1e-3);
    assert!(relative_error(&map(&scaled[1], |it| it / 1000.0), &plain[1]) < 1e-3);
}

#[test]
fn every_energy_learns_a_skewed_density_and_draws_from_it() {
    // The log of a gamma(3) has log density 3x − eˣ − log 2, mean ψ(3) = 0.9228 and variance ψ′(3) = 0.3949.
    let logs = |n, seed| map(&draws(rand_distr::Gamma::new(3.0, 1.0).unwrap(), n, seed), f64::ln);
    let (rows, x) = (table([("x", &logs(20_000, 1))]), logs(1000, 2));
    for loss in [Loss::Denoising, Loss::Sliced, Loss::Exact] {
        let network = train(&rows, small(Net::Energy).width(16).loss(loss));
        let values = network.predict(&table([("x", &x)]), true, None).unwrap();
        // The best normal's score is off by √(1 − 1/(3ψ′(3))) = 0.39.
        let error = relative_error(values.column("score").unwrap(), &map(&x, |x| 3.0 - x.exp()));
        let gaps =
            zip(values.column("log_density").unwrap(), &x, |it, x| it - (3.0 * x - x.exp() - 2f64.ln()));
        let gap = mean(&map(&gaps, f64::abs));
        assert!(error < 0.2 && gap < 0.1, "{loss}: {error}, {gap}");
        let grid: Vec<f64> = (-500..500).map(|it| f64::from(it) / 50.0).collect();
        let on_grid = network.predict(&table([("x", &grid)]), true, None).unwrap();
        assert_close(20.0 * mean(&map(&on_grid.columns[0], f64::exp)), 1.0, 1e-6);
        let drawn = &network.sample(2000, 0, Sampler::Annealed).unwrap().columns[0];
        assert!((mean(drawn) - 0.9228).abs() < 4.0 * (0.3949f64 / 2000.0).sqrt(), "{loss}: {}", mean(drawn));
        assert_close(sd(drawn), 0.3949f64.sqrt(), 0.08);
    }
}

#[test]
fn complete_experts_unmix_logistic_sources() {
    // The sources' standard deviation is π/√3, and a coefficient's standard error is about √(10/n) = 0.016 of that.
    let mut found = [false; 2];
    for filter in SOURCES.filters() {
        let on_sources = [filter[0] + 50.0 * filter[1], 100.0 * filter[1]].map(|it| it.abs() * 1.8138);
        let source = usize::from(on_sources[1] > on_sources[0]);
        assert!((on_sources[source] - 1.0).abs() < 0.02 && on_sources[1 - source] < 0.064, "{on_sources:?}");
        found[source] = true;
    }
    assert_eq!(found, [true, true]);
}

#[test]
fn experts_give_the_sources_density_and_score() {
    let (a, b) = (logistic(500, 3), logistic(500, 4));
    let values = SOURCES.predict(&mixed(&a, &b), true, None).unwrap();
    let log_logistic = |x: f64| -2.0 * (2.0 * (x / 2.0).cosh()).ln();
    let truth = zip(&a, &b, |a, b| log_logistic(a) + log_logistic(b) - 100f64.ln());
    assert!(relative_error(values.column("log_density").unwrap(), &truth) < 0.005);
    let truth = zip(&a, &b, |a, b| (b / 2.0).tanh() / 2.0 - (a / 2.0).tanh());
    assert!(relative_error(values.column("score_u").unwrap(), &truth) < 0.04);
    assert!(
        relative_error(values.column("score_v").unwrap(), &map(&b, |b| -(b / 2.0).tanh() / 100.0)) < 0.04
    );
}

#[test]
fn draws_from_experts_have_logistic_tails() {
    for sampler in [Sampler::Annealed, Sampler::Plain] {
        let drawn = SOURCES.sample(10_000, 0, sampler).unwrap();
        assert_eq!(drawn.warnings, []);
        // P(|a| > 5) = 2/(1 + e⁵) = 0.0134, where a normal has 0.0058.
        let far = drawn.columns[0].iter().filter(|u| (*u - 3.0).abs() > 5.0).count() as f64;
        assert!((far - 134.0).abs() < 4.0 * 134f64.sqrt(), "{sampler}: {far}");
        assert_close(sd(&drawn.columns[0]), 1.8138, 0.04);
    }
}

#[test]
fn a_row_that_experts_denoise_is_the_posterior_mode() {
    let (a, b) = (logistic(40_000, 1), logistic(40_000, 2));
    let noise_variance =
        [covariance(&a, &a), sd(&zip(&a, &b, |a, b| 100.0 * (a / 2.0 + b))).powi(2)].map(|it| it / 4.0);
    let noisy = [[9.0, 2.0, -3.0], [100.0, -700.0, 0.0]];
    let clean =
        SOURCES.predict(&table([("u", &noisy[0]), ("v", &noisy[1])]), false, Some(0.5)).unwrap().columns;
    let scores = SOURCES.predict(&table([("u", &clean[3]), ("v", &clean[4])]), false, None).unwrap().columns;
    for axis in 0..2 {
        let pull = zip(&clean[3 + axis], &noisy[axis], |x, y| (x - y) / noise_variance[axis]);
        assert!(relative_error(&scores[1 + axis], &pull) < 1e-3);
    }
}

#[test]
fn early_stopping_keeps_the_lowest_held_out_loss() {
    let network = train(&data("galaxies"), small(Net::Energy).loss(Loss::Exact).steps(20_000));
    let (curve, json) = (network.loss_curve(), network.to_json());
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let lowest = curve.column("held_out").unwrap().iter().copied().fold(f64::MAX, f64::min);
    assert_eq!(json["objective"], lowest);
    assert!(
        json["best_step"].as_u64() < json["iterations"].as_u64() && *curve.lines.last().unwrap() < 20_000
    );
}

#[test]
fn threads_change_no_bit() {
    for options in [
        small(Net::Score),
        small(Net::Energy).loss(Loss::Sliced),
        TrainOptions::new(Net::Experts).experts(600),
    ] {
        let [one, three] = [1, 3].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let network = train(&two_modes(1.0), options.clone().steps(30));
                (network.to_bytes(), network.sample(300, 0, Sampler::Annealed).unwrap().columns)
            })
        });
        assert!(one == three);
    }
}

/// Over draws of a wider law, the mean ratio of the two densities is the network's mass.
#[test]
fn an_energy_in_four_columns_has_unit_mass() {
    let four = |columns: [Vec<f64>; 4]| {
        table([
            ("a", &columns[0]),
            ("b", &columns[1]),
            ("c", &columns[2]),
            ("d", &map(&columns[3], |it| 50.0 * it)),
        ])
    };
    let network = train(
        &four([1, 2, 3, 4].map(|seed| draws(StandardNormal, ROWS, seed))),
        small(Net::Energy).steps(300),
    );
    let points = [5, 6, 7, 8].map(|seed| logistic(20_000, seed));
    let values = network.predict(&four(points.clone()), true, None).unwrap();
    let log_logistic = |x: f64| -x - 2.0 * (-x).exp().ln_1p();
    let ratio = |row: usize| {
        50.0 * (values.columns[0][row] - points.iter().map(|it| log_logistic(it[row])).sum::<f64>()).exp()
    };
    let mass = Textbook::mean(&(0..20_000).map(ratio).collect::<Vec<_>>());
    assert!((mass.estimate - 1.0).abs() < 4.0 * mass.std_error().hypot(0.01), "{}", mass.estimate);
}
