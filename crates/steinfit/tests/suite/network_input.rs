//! Awkward tables, bad options and interruptions, in training and after it.

use std::ops::ControlFlow;

use rand_distr::StandardNormal;
use steinfit::{Error, Loss, Net, Network, Sampler, Table, TrainOptions, train};

use crate::common::*;

fn brief(net: Net) -> TrainOptions {
    TrainOptions::new(net).steps(5)
}

fn normals(rows: usize, columns: u64) -> Table {
    Table::from_columns((0..columns).map(|seed| (format!("x{seed}"), draws(StandardNormal, rows, seed))))
        .unwrap()
}

fn has_warning(network: &Network, code: &str) -> bool {
    network.warnings().iter().any(|it| it.code == code)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, reason: &str) {
    assert!(matches!(&result, Err(it @ Error::Input(_)) if it.to_string().contains(reason)), "{result:?}");
}

#[test]
fn options_that_cannot_serve_are_refused() {
    for (options, reason) in [
        (brief(Net::Score).loss(Loss::Sliced), "needs `TrainOptions::new(Net::Energy)`"),
        (brief(Net::Experts).loss(Loss::Denoising), "by the exact loss"),
        (brief(Net::Experts).width(8), "`.width(…)` is for"),
        (brief(Net::Score).experts(8), "needs `TrainOptions::new(Net::Experts)`"),
        (brief(Net::Experts).experts(1), "2 or more"),
        (brief(Net::Experts).experts(usize::MAX), "limit"),
        (brief(Net::Score).width(0), "limit"),
        (brief(Net::Score).steps(0), ".steps("),
        (brief(Net::Score).step(f64::NAN), "`.step(…)` must"),
        (brief(Net::Score).columns(["waiting", "Waiting"]), "twice"),
        (brief(Net::Score).columns(["wating"]), "did you mean `waiting`"),
    ] {
        assert_refused(train(&data("faithful"), &options), reason);
    }
}

#[test]
fn tables_that_cannot_serve_are_refused() {
    let (x, options) = (draws(StandardNormal, 50, 1), brief(Net::Score));
    assert_refused(train(&table([("x", &x), ("c", &[0.1; 50])]), &options), "leave out `c`");
    assert_refused(train(&table([("x", &map(&x, |it| it.signum() * 1.7e308))]), &options), "too large");
    assert_refused(train(&csv("name\na\nb\n"), &options), "no number column");
    assert_refused(train(&normals(19, 1), &options), "there are 19");
    assert_refused(train(&normals(50, 30), &options), "twice as many");
    assert_refused(train(&normals(2, 1001), &options), "limit of 1000");
    assert_refused(train(&normals(200, 65), &brief(Net::Energy).loss(Loss::Exact)), "Loss::Sliced");
}

#[test]
fn doubtful_columns_are_named() {
    let mut x = draws(StandardNormal, 200, 1);
    let clipped = map(&draws(StandardNormal, 200, 2), |it| it.max(0.0));
    (x[0], x[1]) = (1e6, f64::NAN);
    let network = train(&table([("x", &x), ("clipped", &clipped)]), &brief(Net::Score)).unwrap();
    for (code, part) in [("missing", "1 row"), ("ties", "`clipped`"), ("outliers", "`x`")] {
        assert_contains(&network.warnings().iter().find(|it| it.code == code).unwrap().message, &[part]);
    }
}

#[test]
fn draws_keep_a_linear_constraint() {
    let [u, v] = [1, 2].map(|seed| draws(StandardNormal, 500, seed));
    let rows = table([("u", &u), ("v", &v), ("total", &zip(&u, &v, |u, v| u + 2.0 * v + 1.0))]);
    for net in [Net::Score, Net::Experts] {
        let network = train(&rows, &brief(net)).unwrap();
        assert!(has_warning(&network, "collinear"));
        let drawn = network.sample(5, 0, Sampler::Annealed).unwrap().columns;
        (0..5).for_each(|row| assert_close(drawn[2][row], drawn[0][row] + 2.0 * drawn[1][row] + 1.0, 1e-9));
    }
}

#[test]
fn a_row_that_breaks_a_linear_constraint_has_no_density_but_can_be_denoised() {
    let [u, v] = [1, 2].map(|seed| draws(StandardNormal, 500, seed));
    let rounded = zip(&u, &v, |u, v| (1e4 * (u + v)).round() / 1e4);
    let rows = table([("u", &u), ("v", &v), ("total", &rounded)]);
    let new = table([("u", &[1.0, 1.0]), ("v", &[0.5, 0.5]), ("total", &[1.5, 1.52])]);
    for net in [Net::Score, Net::Energy] {
        let network = train(&rows, &brief(net)).unwrap();
        assert!(
            network.predict(&rows, false, None).unwrap().columns.concat().iter().all(|it| it.is_finite())
        );
        let values = network.predict(&new, false, Some(0.1)).unwrap();
        for (name, column) in values.names.iter().zip(&values.columns) {
            let is_right = match name.split('_').next().unwrap() {
                "log" => column[1] == f64::NEG_INFINITY,
                "score" => column[1].is_nan(),
                _ => (column[1] - column[0]).abs() < 0.02,
            };
            assert!(column[0].is_finite() && is_right, "{name}: {column:?}");
        }
    }
}

#[test]
fn experts_that_have_not_settled_say_so() {
    let logistic = |seed| map(&draws(rand_distr::StandardUniform, 5000, seed), |p| (p / (1.0 - p)).ln());
    let (a, b) = (logistic(1), logistic(2));
    let rows = table([("u", &a), ("v", &zip(&a, &b, |a, b| a + b))]);
    let short = train(&rows, &TrainOptions::new(Net::Experts).steps(50)).unwrap();
    assert_contains(&short.warnings()[0].message, &["not settled by step 50", "more `.steps("]);
    assert_eq!(train(&rows, &TrainOptions::new(Net::Experts)).unwrap().warnings(), []);
}

#[test]
fn a_few_held_out_rows_that_favour_the_random_start_do_not_fail_the_experts() {
    for seed in 0..8 {
        assert!(has_warning(&train(&data("precip"), &brief(Net::Experts).seed(seed)).unwrap(), "few-rows"));
    }
}

#[test]
fn a_loss_that_is_not_finite_is_no_estimate() {
    for net in [Net::Score, Net::Energy, Net::Experts] {
        let result = train(&data("faithful"), &brief(net).step(1e30));
        assert!(
            matches!(&result, Err(it @ Error::Estimation(_)) if it.to_string().contains("not finite")),
            "{result:?}"
        );
    }
}

#[test]
fn stopping_keeps_the_best_weights_so_far() {
    let options = TrainOptions::new(Net::Score).width(16).progress(|progress| {
        let is_enough = progress.stage.starts_with("training") && progress.fraction >= 0.02;
        if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let network = train(&data("faithful"), &options).unwrap();
    let curve = network.loss_curve();
    assert!(has_warning(&network, "interrupted") && !has_warning(&network, "normal"));
    assert_eq!(curve.lines.last(), Some(&400));
    assert!(curve.columns[0].last() < curve.columns[0].first());

    let at_once = options.progress(|_| ControlFlow::Break(()));
    assert!(matches!(train(&data("faithful"), &at_once), Err(Error::Interrupted)));
}

#[test]
fn requests_that_a_network_cannot_meet_are_refused() {
    let (rows, score) = (data("faithful"), train(&data("faithful"), &brief(Net::Score)).unwrap());
    assert_refused(score.sample(0, 0, Sampler::Annealed), "1 or more");
    assert_refused(score.sample(usize::MAX, 0, Sampler::Annealed), "limit");
    assert_refused(score.predict(&rows, true, None), "no density");
    assert_refused(score.predict(&rows, false, Some(-1.0)), "positive");
    assert_refused(score.predict(&rows, false, Some(50.0)), "highest level");
    assert_refused(score.predict(&data("chem"), false, None), "no column `eruptions`");
    let energy = train(&normals(50, 3), &brief(Net::Energy)).unwrap();
    assert!(energy.predict(&normals(5, 3), true, None).unwrap().columns[0].iter().all(|it| it.is_finite()));
}

#[test]
fn modes_that_are_wide_beside_the_noise_are_not_called_smoothed() {
    // The narrower mode of the eruptions has a standard deviation of seven times the lowest noise.
    assert_eq!(train(&data("faithful"), &TrainOptions::new(Net::Energy).steps(500)).unwrap().warnings(), []);
}

#[test]
fn what_a_network_cannot_see_is_said() {
    let (a, b) = (draws(rand_distr::StandardUniform, 2000, 0), draws(rand_distr::StandardUniform, 2000, 1));
    let thin = zip(&a, &b, |a, b| a + 1e-3 * b);
    for (data, net, code) in [
        (table([("a", &a), ("b", &thin)]), Net::Score, "smoothed"),
        (table([("a", &a), ("b", &b)]), Net::Experts, "sources"),
        (table([("a", &a[..30])]), Net::Score, "few-rows"),
    ] {
        let steps = if net == Net::Experts { 3000 } else { 50 };
        let network = steinfit::train(&data, &TrainOptions::new(net).steps(steps)).unwrap();
        assert!(network.warnings().iter().any(|it| it.code == code), "{network} {:?}", network.warnings());
    }
}
