//! The test of fit.

use steinfit::{Fit, Kernel, Method, Options, Rank, Table, TestOptions};

use crate::common::*;

fn quick() -> TestOptions {
    TestOptions::default().draws(199)
}

fn p_value(data: &Table, options: &Options) -> f64 {
    fit(data, options).test(data, &quick()).unwrap().p_value()
}

#[test]
fn the_discrepancy_is_that_of_other_packages() {
    let formula = "-(4.2592592592592595*(eruptions - 3.5)^2 - 0.6481481481481483*(eruptions - 3.5)*(waiting - 71) \
                   + 0.030092592592592598*(waiting - 71)^2)/2";
    let (data, options) = (data("faithful"), quick().bandwidth([5.0]));
    let stated = fit(&data, &Options::formula(formula));
    // From kernel-gof and stein-thinning.
    for (kernel, expected) in
        [(Kernel::Gaussian, 0.277_268_888_696_832_7), (Kernel::Imq, 0.158_873_675_857_926_67)]
    {
        for (rank, tolerance) in [(Rank::Exact, 1e-10), (Rank::Landmarks(200), 0.05)] {
            assert_close(
                stated.test(&data, &options.clone().kernel([kernel]).rank(rank)).unwrap().ksd2(),
                expected,
                tolerance,
            );
        }
    }
}

#[test]
fn the_discrepancy_of_spins_follows_its_definition() {
    let rows = [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let data = table([("a", &rows.map(|it| it[0])), ("b", &rows.map(|it| it[1]))]);
    let log_q = |x: [f64; 2]| 0.4 * x[0] - 0.7 * x[0] * x[1];
    let flip = |x: [f64; 2], j: usize| if j == 0 { [-x[0], x[1]] } else { [x[0], -x[1]] };
    let k = |x: [f64; 2], y: [f64; 2]| (-f64::from(x[0] != y[0]) - f64::from(x[1] != y[1])).exp();
    let rate = |x, j| 1.0 / (1.0 + (log_q(x) - log_q(flip(x, j))).exp());
    let term = |x, y, j| {
        rate(x, j) * rate(y, j) * (k(flip(x, j), flip(y, j)) - k(flip(x, j), y) - k(x, flip(y, j)) + k(x, y))
    };
    let pairs = (0..5).flat_map(|a| (0..5).filter(move |b| *b != a).map(move |b| (rows[a], rows[b])));
    let expected = pairs.map(|(x, y)| term(x, y, 0) + term(x, y, 1)).sum::<f64>() / 20.0;
    let test =
        fit(&data, &Options::formula("0.4*a - 0.7*a*b").domain("binary")).test(&data, &quick()).unwrap();
    assert_close(test.ksd2(), expected, 1e-12);
}

/// Their mean lies within four standard errors of a uniform's.
#[track_caller]
fn assert_uniform(p_values: &[f64]) {
    assert!((mean(p_values) - 0.5).abs() < 4.0 / (12.0 * p_values.len() as f64).sqrt(), "{p_values:?}");
}

#[test]
fn p_values_are_uniform_after_fitting() {
    for (name, values, method) in [
        ("normal", "mean=0 sd=1", Method::Sm),
        ("laplace", "loc=0 scale=1", Method::Mle),
        ("gamma", "shape=2 rate=1", Method::Ksd),
        ("conway-maxwell-poisson", "lambda=3 nu=0.8", Method::Mpf),
        ("ising", "h=0.1 J=0.2 J[3,4]=0", Method::Pseudo),
    ] {
        let simulated = |seed| simulate(&fixed(Options::model(name), values).seed(seed), 200);
        assert_uniform(
            &(0..50)
                .map(|seed| p_value(&simulated(seed), &Options::model(name).method(method)))
                .collect::<Vec<_>>(),
        );
    }
}

#[test]
fn new_rows_allow_for_the_error_of_the_saved_fit() {
    let normal = |n, seed| table([("x", &draws(rand_distr::StandardNormal, n, seed))]);
    let on_new_rows = |seed| {
        fit(&normal(150, seed), &Options::model("normal")).test(&normal(1000, 1000 + seed), &quick()).unwrap()
    };
    assert_uniform(&(0..50).map(|seed| on_new_rows(seed).p_value()).collect::<Vec<_>>());
}

#[test]
fn clusters_keep_repeated_rows_from_looking_like_evidence() {
    let copies = |values: Vec<f64>| values.into_iter().flat_map(|it| [it; 6]).collect::<Vec<_>>();
    let data = |seed| {
        table([
            ("x", &copies(draws(rand_distr::StandardNormal, 100, seed))),
            ("g", &copies((0..100).map(f64::from).collect())),
        ])
    };
    assert_uniform(
        &(0..40).map(|seed| p_value(&data(seed), &Options::model("normal").cluster("g"))).collect::<Vec<_>>(),
    );
}

#[test]
fn a_wrong_model_is_rejected_with_the_place_and_a_higher_loss() {
    let (data, x) = (data("bimodal"), column("bimodal", "x"));
    let [normal, quartic] =
        ["normal", "quartic"].map(|name| fit(&data, &Options::model(name)).test(&data, &quick()).unwrap());
    assert_eq!(normal.p_value(), 1.0 / 200.0);
    assert!(quartic.p_value() > 0.05 && quartic.loss() < normal.loss());
    assert_close(normal.loss(), -0.5 / covariance(&x, &x), 1e-10);
    // Between the modes, the normal rises towards the centre where the data falls.
    let json: serde_json::Value = serde_json::from_str(&normal.to_json()).unwrap();
    let worst = json["disagreements"].as_array().unwrap().iter().find(|it| it["column"] == "x").unwrap();
    let (place, z) = (worst["near"][0][1].as_f64().unwrap(), worst["z"].as_f64().unwrap());
    assert_eq!(place * z < 0.0, place.abs() < 1.3, "{worst}");
    assert_eq!(Fit::from_json(&normal.to_json()).unwrap().n(), 500.0);
}

#[test]
fn weights_count_as_rows() {
    let values = [0.0, 1.0, 2.0, 3.0, 4.0, 7.0];
    let counts = [30.0, 41.0, 22.0, 9.0, 3.0, 1.0];
    let repeated: Vec<f64> =
        values.iter().zip(counts).flat_map(|(it, count)| vec![*it; count as usize]).collect();
    let (model, options) =
        (Options::model("conway-maxwell-poisson").fix("nu", 1.0), TestOptions::default().bandwidth([1.5]));
    let (tabulated, listed) = (table([("x", &values), ("n", &counts)]), table([("x", &repeated)]));
    let tabulated = fit(&tabulated, &model.clone().weights("n")).test(&tabulated, &options).unwrap();
    let listed = fit(&listed, &model).test(&listed, &options).unwrap();
    assert_close(tabulated.ksd2(), listed.ksd2(), 1e-8);
    assert!((tabulated.p_value() - listed.p_value()).abs() < 4.0 * (0.5_f64 / 2000.0).sqrt());
}

#[test]
fn a_saturated_model_has_nothing_to_test() {
    let data =
        table([("a", &[0.0, 0.0, 1.0, 1.0]), ("b", &[0.0, 1.0, 0.0, 1.0]), ("n", &[30.0, 12.0, 20.0, 38.0])]);
    let test = fit(&data, &Options::model("ising").weights("n")).test(&data, &quick()).unwrap();
    assert_eq!((test.p_value(), test.warnings()[0].code.as_str()), (1.0, "saturated"));
}

#[test]
fn rare_states_that_the_pilot_misses_do_not_reject_a_true_model() {
    let rare = |seed| table([("x", &draws(rand_distr::Poisson::new(0.01).unwrap(), 100_000, seed))]);
    let options = Options::formula("a*x - lgamma(x + 1)").domain("counts");
    // Two of twelve at the 1% level have a chance of 0.6%.
    assert!((0..12).filter(|seed| p_value(&rare(*seed), &options) <= 0.01).count() < 2);
}
