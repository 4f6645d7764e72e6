//! What both KSD engines promise: weights, clusters, units, covariates and the choice of rank.

use rand_distr::{StandardNormal, StudentT};
use steinfit::{Fit, Kernel, Method, Options, Rank};

use crate::common::*;

const ENGINES: [Rank; 2] = [Rank::Exact, Rank::Landmarks(300)];

fn ksd(model: &str) -> Options {
    Options::model(model).method(Method::Ksd)
}

fn recorded_rank(fit: &Fit) -> serde_json::Value {
    serde_json::from_str::<serde_json::Value>(&fit.to_json()).unwrap()["settings"]["kernel"]["rank"].clone()
}

#[track_caller]
fn assert_near(actual: &Fit, expected: &Fit, tolerance: f64) {
    for it in expected.parameters().iter().filter(|it| !it.fixed) {
        assert_estimate_within(actual, &it.name, it.estimate, it.std_error.unwrap(), tolerance);
    }
}

#[test]
fn weights_equal_repeated_rows() {
    let x = column("student", "x");
    let weights: Vec<f64> = (0..x.len()).map(|row| (1 + row % 4) as f64).collect();
    let repeated: Vec<f64> =
        x.iter().zip(&weights).flat_map(|(x, weight)| vec![*x; *weight as usize]).collect();
    for rank in ENGINES {
        let options = ksd("student-t").fix("nu", 5.0).rank(rank);
        let weighted = fit(&table([("x", &x), ("w", &weights)]), &options.clone().weights("w"));
        assert_near(&weighted, &fit(&table([("x", &repeated)]), &options), 1e-3);
    }
}

#[test]
fn clusters_add_influences_before_squaring() {
    let x = column("student", "x");
    let groups: Vec<f64> = (0..x.len()).map(|row| (row / 10) as f64).collect();
    let data = table([("x", &x), ("g", &groups)]);
    for rank in ENGINES {
        let fit = fit(&data, &ksd("normal").cluster("g").rank(rank));
        let influence = fit.influence(&data, None).unwrap();
        let squares: f64 =
            influence.column("sd").unwrap().chunks(10).map(|it| it.iter().sum::<f64>().powi(2)).sum();
        assert_close(get(&fit, "sd").std_error.unwrap(), squares.sqrt() / x.len() as f64, 1e-6);
    }
}

#[test]
fn defaults_are_free_of_units_and_origins() {
    let (u, v) = (column("plane", "u"), column("plane", "v"));
    for rank in ENGINES {
        let options = ksd("multivariate-normal").rank(rank);
        let plain = fit(&table([("u", &u), ("v", &v)]), &options);
        let moved =
            fit(&table([("u", &map(&u, |u| 1e-6 * u)), ("v", &map(&v, |v| 1e3 * v + 1e9))]), &options);
        for (name, factor) in [("mean[1]", 1e-6), ("K[1,1]", 1e12), ("K[1,2]", 1e3), ("K[2,2]", 1e-6)] {
            let it = get(&plain, name);
            assert_estimate_within(&moved, name, factor * it.estimate, factor * it.std_error.unwrap(), 1e-4);
        }
    }
}

#[test]
fn a_far_outlier_costs_no_digits() {
    // Under a Gaussian kernel the outlier pairs with nothing, and only rescales the objective.
    let x = column("bimodal", "x");
    for rank in ENGINES {
        let options = ksd("quartic").kernel([Kernel::Gaussian]).bandwidth([1.0]).rank(rank);
        let with_outlier = table([("x", &[&x[..], &[1e6]].concat())]);
        assert_near(&fit(&with_outlier, &options), &fit(&table([("x", &x)]), &options), 1e-3);
    }
}

#[test]
fn a_kernel_on_the_covariates_identifies_a_slope() {
    let [t, noise] = [1, 2].map(|seed| draws(StandardNormal, 500, seed));
    let data = table([("y", &zip(&t, &noise, |t, noise| 1.0 + 2.0 * t + noise)), ("t", &t)]);
    for rank in ENGINES {
        let fit =
            fit(&data, &Options::formula("-(y - a - b*t)^2/2").columns(["y"]).method(Method::Ksd).rank(rank));
        // Least squares has the standard error 1/√n.
        let (slope, best_error) = (get(&fit, "b"), 500f64.sqrt().recip());
        assert!(
            slope.std_error.unwrap() < 1.5 * best_error && (slope.estimate - 2.0).abs() < 4.0 * best_error
        );
    }
}

#[test]
fn the_default_rank_is_recorded_and_lands_beside_the_exact_estimate() {
    assert_eq!(recorded_rank(&fit(&data("student"), &ksd("normal"))), "exact");
    let [u, v] = [3, 4].map(|seed| draws(StudentT::new(8.0).unwrap(), 9000, seed));
    let (data, options) = (table([("u", &u), ("v", &zip(&u, &v, |u, v| u + v))]), ksd("multivariate-normal"));
    let automatic = fit(&data, &options);
    let rank = recorded_rank(&automatic).as_u64().unwrap();
    assert_near(&automatic, &fit(&data, &options.clone().rank(Rank::Exact)), 0.1);
    assert_near(&automatic, &fit(&data, &options.rank(Rank::Landmarks(rank as usize))), 1e-6);
}

#[test]
fn ties_get_a_warning_and_a_bandwidth() {
    let x: Vec<f64> = (0..100).map(|row| if row < 80 { 0.0 } else { f64::from(row - 90) }).collect();
    assert_eq!(warning_codes(&fit(&table([("x", &x)]), &ksd("normal"))), ["ties", "misplaced-mass"]);
}

#[test]
fn options_that_cannot_apply_are_refused_by_name() {
    let normal = || ksd("multivariate-normal");
    for (options, parts) in [
        (normal().method(Method::Sm).bandwidth([1.0]), [".bandwidth(", "Method::Ksd"]),
        (normal().method(Method::Sm).joint(true), [".joint(", "Method::Ksd"]),
        (normal().method(Method::Mle).robust(true), [".robust(", "Method::Sm"]),
        (normal().bandwidth([0.0]), [".bandwidth(", "positive"]),
        (normal().bandwidth([1.0, 2.0, 3.0]), [".bandwidth(", "2 modelled columns"]),
        (normal().rank(Rank::Landmarks(1 << 30)), [".rank(", "limit"]),
        (normal().kernel_matrix("[[1, 2], [2, 1]]"), [".kernel_matrix(", "positive definite"]),
        (normal().kernel_matrix("[[2, 1], [0, 2]]"), [".kernel_matrix(", "symmetric"]),
        (normal().steps(10), [".steps(", ".optimizer("]),
    ] {
        assert_contains(&input_error(&data("plane"), &options), &parts);
    }
    assert_contains(&estimation_error(&table([("x", &[1.0])]), &ksd("quartic")), &["two rows"]);
}

#[test]
fn a_regression_that_fits_well_keeps_its_scale() {
    let [t, noise] = [7, 8].map(|seed| draws(StandardNormal, 400, seed));
    let data = table([("y", &zip(&t, &noise, |t, noise| 1.0 + 50.0 * (3.0 * t).sin() + noise)), ("t", &t)]);
    // The Laplace scale that suits normal noise is near its mean absolute value.
    for (formula, scale) in [("-(y - a - b*sin(3*t))^2/(2*s^2)", 1.0), ("-abs(y - a - b*sin(3*t))/s", 0.85)] {
        let fit = fit(&data, &Options::formula(formula).columns(["y"]).method(Method::Ksd));
        for (name, truth) in [("b", 50.0), ("s", scale)] {
            let (it, error) = (get(&fit, name), get(&fit, name).std_error.unwrap());
            assert!(error < 0.15 && (it.estimate - truth).abs() < 4.0 * error, "{fit}");
        }
        assert_eq!(Fit::from_json(&fit.to_json()).unwrap().influence(&data, None).unwrap().lines.len(), 400);
    }
}

#[test]
fn a_bandwidth_in_the_wrong_units_gets_a_warning() {
    assert_eq!(
        warning_codes(&fit(&data("student"), &ksd("normal").fix("sd", 10.0).bandwidth([1e4]))),
        ["bandwidth"]
    );
}

#[test]
fn more_rows_count_as_few_than_under_score_matching() {
    let x = draws(StandardNormal, 50, 0);
    let warns = |rows: usize, options: Options| {
        warning_codes(&fit(&table([("x", &x[..rows])]), &options)).contains(&"few-rows")
    };
    assert!(warns(49, ksd("normal")));
    assert!(!warns(50, ksd("normal")));
    assert!(!warns(49, Options::model("normal")));
}
