//! The default: the highest maximum of the likelihood, with no starting values, or a refusal.

use std::f64::consts::{PI, TAU};

use rand_distr::{Exp, Gamma, Normal, Poisson, StandardNormal, Uniform, Zeta};
use steinfit::{Fit, Method, Options, TestOptions};

use crate::common::*;

fn log_likelihood(fit: &Fit) -> f64 {
    fit.log_likelihood().unwrap()
}

fn normal_log_likelihood(n: usize, variance: f64) -> f64 {
    -(n as f64) / 2.0 * ((TAU * variance).ln() + 1.0)
}

fn evenly(n: usize) -> Vec<f64> {
    (0..n).map(|row| (row as f64 + 0.5) / n as f64).collect()
}

#[test]
fn student_t_on_the_dax_is_scipys() {
    let formula = Options::formula("-(nu + 1)/2*log(1 + ((x - loc)/scale)^2/nu)");
    for options in [Options::model("student-t"), formula] {
        let fit = fit(&data("eustock_logret_pct"), &options.columns(["DAX"]));
        assert_eq!(fit.method(), Method::Mle);
        assert_estimate_within(&fit, "nu", 4.1945, 0.4402, 0.01);
        assert_estimate_within(&fit, "scale", 0.7539, 0.02398, 0.01);
        assert_close(log_likelihood(&fit), -2577.6895, 1e-7);
        assert_close(fit.aic().unwrap(), 5161.379, 1e-7);
        assert_close(fit.bic().unwrap(), 5155.379 + 3.0 * 1859f64.ln(), 1e-7);
    }
}

#[test]
fn the_method_follows_the_options_the_dimension_and_the_rows() {
    let (normal, returns) = (Options::model("normal"), data("eustock_logret_pct"));
    for (table, options, method) in [
        (&data("precip"), normal.clone().robust(true), Method::Sm),
        (&data("precip"), normal.clone().diffusion("1"), Method::Sm),
        (&data("precip"), normal.bandwidth([10.0]), Method::Ksd),
        (&returns, Options::model("multivariate-normal"), Method::Mle),
        (&returns, Options::formula("-b*sum(sqrt(1 + x^2))"), Method::Mle),
        (&csv("x\n0\n1\n2\n4\n3\n2.5\n1.5\n"), Options::model("gamma"), Method::Sm),
    ] {
        let fit = fit(table, &options);
        assert_eq!(fit.method(), method, "{fit}");
        assert_contains(&fit.to_string(), &["chosen because"]);
    }
}

#[test]
fn a_stein_fit_has_a_log_likelihood_only_where_one_exists() {
    let x = column("precip", "inches");
    let matched = fit(&data("precip"), &Options::formula("a*x - b*x^2").method(Method::Sm));
    assert_close(log_likelihood(&matched), normal_log_likelihood(x.len(), covariance(&x, &x)), 1e-9);
    assert_eq!(fit(&csv("x\n0\n1\n2\n4\n3\n2.5\n1.5\n"), &Options::model("gamma")).log_likelihood(), None);
    let stated = fit(&data("precip"), &Options::formula("-x^2/2000"));
    assert_close(stated.log_normalizer().unwrap(), (2000.0 * PI).ln() / 2.0, 1e-9);
}

#[test]
fn a_slope_on_unix_time_is_that_of_least_squares() {
    // Over ten minutes, so that the intercept and the slope are alike to twelve digits.
    let t = map(&evenly(200), |it| 1.7e9 + 600.0 * it);
    let y = zip(&t, &draws(StandardNormal, 200, 1), |t, noise| (t - 1.7e9) / 100.0 + noise);
    let fit =
        fit(&table([("y", &y), ("t", &t)]), &Options::formula("-(y - a - b*t)^2/(2*s^2)").columns(["y"]));
    let [_, slope, variance] = Textbook::regression(&y, &centred(&t));
    assert_estimate_within(&fit, "b", slope.estimate, slope.std_error(), 1e-3);
    assert_close(log_likelihood(&fit), normal_log_likelihood(200, variance.estimate), 1e-7);
    assert!(get(&fit, "s").estimate > 0.0 && fit.log_normalizer().is_none());
}

#[test]
fn a_mixture_written_by_hand_finds_old_faithfuls_modes() {
    let formula = "log(w*exp(-(x - m1)^2/(2*s1^2))/s1 + (1 - w)*exp(-(x - m2)^2/(2*s2^2))/s2)";
    for options in [Options::formula(formula), Options::model("normal-mixture")] {
        // From scikit-learn's GaussianMixture.
        assert_close(log_likelihood(&fit(&data("faithful"), &options.columns(["eruptions"]))), -276.36, 1e-5);
    }
}

#[test]
fn no_component_collapses_on_tied_rows() {
    // The 73 exact zeros make the likelihood unbounded. The figure is scikit-learn's.
    let fit = fit(&data("eustock_logret_pct"), &Options::model("normal-mixture").columns(["DAX"]));
    assert_close(log_likelihood(&fit), -2589.604, 1e-5);
}

#[test]
fn a_support_may_move_with_a_parameter() {
    let x = map(&draws(Exp::new(0.1).unwrap(), 300, 2), |it| 1000.0 + it);
    let fit = fit(&table([("x", &x)]), &Options::formula("where(x > m, -(x - m)/s, log(0))"));
    let least = x.iter().copied().fold(f64::INFINITY, f64::min);
    assert_close(get(&fit, "m").estimate, least, 1e-8);
    assert_close(get(&fit, "s").estimate, mean(&x) - least, 1e-4);
    assert!(get(&fit, "m").at_limit && get(&fit, "s").ci.is_some());
}

#[test]
fn counts_may_start_at_one_or_be_widely_spread() {
    let x = draws(Zeta::new(3.0).unwrap(), 400, 3);
    let zipf = fit(&table([("x", &x)]), &Options::formula("-a*log(x)").domain("counts").fix("a", 3.0));
    // Apéry's constant.
    assert_close(zipf.log_normalizer().unwrap(), 1.202_056_903_159_594_f64.ln(), 1e-8);
    let x = map(&draws(Exp::new(1e-5).unwrap(), 400, 4), f64::floor);
    let geometric = fit(&table([("x", &x)]), &Options::formula("x*log(m/(m + 1))").domain("counts"));
    assert_estimate_within(&geometric, "m", mean(&x), Textbook::mean(&x).std_error(), 1e-3);
    assert_close(geometric.log_normalizer().unwrap(), (mean(&x) + 1.0).ln(), 1e-6);
}

#[test]
fn a_maximum_at_infinity_is_the_limiting_fit() {
    let x = evenly(200);
    let formula = Options::formula("-(nu + 1)/2*log(1 + ((x - loc)/scale)^2/nu)");
    for options in [Options::model("student-t"), formula] {
        let fit = fit(&table([("x", &x)]), &options);
        assert_eq!(warning_codes(&fit), ["at-limit"]);
        assert!(get(&fit, "nu").at_limit && get(&fit, "nu").ci.is_none());
        let sd = Textbook::sd(&x);
        assert_estimate_within(&fit, "scale", sd.estimate, sd.std_error(), 0.01);
        assert!((log_likelihood(&fit) - normal_log_likelihood(200, covariance(&x, &x))).abs() < 1e-3);
        let saved = Fit::from_json(&fit.to_json()).unwrap();
        assert_eq!(saved.influence(&table([("x", &x)]), None).unwrap().names.len(), 2);
        assert!(saved.test(&table([("x", &x)]), &TestOptions::default()).unwrap().p_value() < 0.05);
    }
}

#[test]
fn counts_wider_than_a_geometric_have_nu_at_zero() {
    let x = map(&draws(Gamma::new(0.4, 20.0).unwrap(), 500, 5), f64::floor);
    let fit = fit(&table([("x", &x)]), &Options::model("conway-maxwell-poisson"));
    assert_eq!((get(&fit, "nu").estimate, warning_codes(&fit)), (0.0, vec!["at-limit"]));
    assert_close(get(&fit, "lambda").estimate, mean(&x) / (1.0 + mean(&x)), 1e-5);
}

#[test]
fn every_parameter_may_be_at_a_limit() {
    let x = draws(Uniform::new(0.0, 37.0).unwrap(), 200, 6);
    let fit = fit(&table([("x", &x)]), &Options::formula("where(x < b, 0, log(0))").domain("positive"));
    assert_close(get(&fit, "b").estimate, x.iter().copied().fold(0.0, f64::max), 1e-7);
    assert_eq!(warning_codes(&fit), ["at-limit"]);
}

#[test]
fn an_infinite_coefficient_gets_no_interval() {
    let group = map(&evenly(100), f64::round);
    let y = zip(&group, &draws(Poisson::new(3.0).unwrap(), 100, 7), |group, count| group * count);
    let options = Options::formula("y*(a + b*g) - lgamma(y + 1)").domain("counts").columns(["y"]);
    let fit = fit(&table([("y", &y), ("g", &group)]), &options);
    assert!(fit.parameters().iter().all(|it| it.at_limit && it.ci.is_none()), "{fit}");

    let t = draws(Normal::new(50.0, 10.0).unwrap(), 200, 8);
    let separated = table([("y", &map(&t, |t| f64::from(t > 52.0))), ("t", &t)]);
    let logistic = Options::formula("y*(a + b*t)/2").domain("binary").columns(["y"]);
    assert_contains(&estimation_error(&separated, &logistic), &["separation"]);
}

#[test]
fn hopeless_input_is_refused_with_its_cause() {
    let same = table([("x", &[3.0; 50])]);
    assert_contains(
        &estimation_error(&same, &Options::model("student-t").init("scale", 1.0)),
        &["same in every row"],
    );
    for (formula, cause) in [
        ("log(l) - l*x", r#".domain("positive")"#),
        ("a*x - b*x^2 + x^3/1000", "not a density"),
        ("a*b*x - c*x^2", "not identifiable"),
    ] {
        assert_contains(&estimation_error(&data("precip"), &Options::formula(formula)), &[cause]);
    }
    let counts = fit(&same, &Options::model("poisson"));
    assert_close(get(&counts, "mean").estimate, 3.0, 1e-9);
    assert_eq!(warning_codes(&counts), ["no-interval"]);
}

#[test]
fn a_stated_constant_is_checked_and_truncation_sets_it_aside() {
    let model = |constant: &str| {
        Options::model_source(format!(
            "param m\nparam s: positive\nlog_density = -((x - m)/s)^2/2\nlog_normalizer = {constant}"
        ))
    };
    let (right, x) = (model("log(s) + log(2*pi)/2"), column("precip", "inches"));
    let plain = log_likelihood(&fit(&data("precip"), &right));
    assert_close(plain, normal_log_likelihood(x.len(), covariance(&x, &x)), 1e-9);
    assert!(log_likelihood(&fit(&data("precip"), &right.domain("interval:6:68"))) > plain + 1.0);
    for wrong in ["log(s)", "-log(s) + log(2*pi)/2"] {
        assert_contains(&input_error(&data("precip"), &model(wrong)), &["`log_normalizer` is wrong"]);
    }
}

#[test]
fn a_parameter_that_a_limit_pins_to_a_row_gets_no_interval() {
    // The skew-normal becomes a half-normal from the least row, and the generalized normal a uniform.
    let half = table([("x", &map(&draws(Exp::new(0.1).unwrap(), 400, 9), |it| 100.0 + it))]);
    let uniform = table([("x", &draws(Uniform::new(0.0, 37.0).unwrap(), 400, 6))]);
    for (table, model, limits) in
        [(half, "skew-normal", ["loc", "shape"]), (uniform, "generalized-normal", ["scale", "power"])]
    {
        let fit = fit(&table, &Options::model(model));
        assert!(limits.iter().all(|name| get(&fit, name).at_limit), "{fit}");
    }
}

#[test]
fn a_change_point_is_refused_as_a_step_function() {
    let t = evenly(100);
    let y = zip(&t, &draws(StandardNormal, 100, 10), |t, noise| 5.0 * t.round() + noise);
    let options = Options::formula("-(y - where(t < k, a, b))^2/(2*s^2)").columns(["y"]);
    assert_contains(&estimation_error(&table([("y", &y), ("t", &t)]), &options), &["step function of `k`"]);
}

#[test]
fn an_inverse_gaussian_does_not_rest_on_the_plateau_of_an_infinite_mean() {
    let options = Options::formula("-1.5*log(x) - l*(x - m)^2/(2*m^2*x)").domain("positive");
    for seed in 0..100 {
        let scale = 10f64.powi(2 + seed as i32 % 3);
        let x = draws(rand_distr::InverseGaussian::new(scale, scale).unwrap(), 200, seed);
        // The sign of m changes only the constant.
        assert_close(get(&fit(&table([("x", &x)]), &options), "m").estimate.abs(), mean(&x), 1e-4);
    }
}
