//! Score matching where theory gives the answer.

use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn a_normal_has_the_sample_moments_and_their_covariance() {
    let x = column("chem", "copper");
    let fit = fit(&data("chem"), &Options::model("normal").method(Method::Sm));
    let (mean, sd) = (Textbook::mean(&x), Textbook::sd(&x));
    mean.assert_matches(&fit, "mean");
    sd.assert_matches(&fit, "sd");
    let matrix = fit.covariance().unwrap();
    assert_close(matrix[0][1], mean.covariance(&sd), 1e-9);
    assert_close(matrix[1][0], mean.covariance(&sd), 1e-9);
    assert_close(fit.objective(), -0.5 / covariance(&x, &x), 1e-12);
}

#[test]
fn a_search_finds_the_same_moments() {
    let x = column("student", "x");
    let fit = fit(&data("student"), &Options::formula("-((x - m)/s)^2/2").init("m", 20.0).init("s", 8.0));
    Textbook::mean(&x).assert_matches(&fit, "m");
    Textbook::sd(&x).assert_matches(&fit, "s");
}

#[test]
fn a_multivariate_normal_inverts_the_sample_covariance() {
    let expected = bivariate_normal(&column("faithful", "eruptions"), &column("faithful", "waiting"));
    for standardize in [true, false] {
        let fit = fit(&data("faithful"), &Options::model("multivariate-normal").standardize(standardize));
        expected.iter().for_each(|(name, expected)| expected.assert_matches(&fit, name));
    }
}

#[test]
fn the_precision_of_four_columns_times_their_covariance_is_the_identity() {
    let columns = ["DAX", "SMI", "CAC", "FTSE"].map(|name| column("eustock_logret_pct", name));
    let fit = fit(&data("eustock_logret_pct"), &Options::model("multivariate-normal"));
    let precision = |i: usize, j: usize| get(&fit, &format!("K[{},{}]", i.min(j) + 1, i.max(j) + 1)).estimate;
    for i in 0..4 {
        for j in 0..4 {
            let product: f64 = (0..4).map(|k| precision(i, k) * covariance(&columns[k], &columns[j])).sum();
            assert!((product - f64::from(i == j)).abs() < 1e-10, "entry ({i}, {j}) is {product}");
        }
    }
}

#[test]
fn the_quartic_solves_two_moment_equations() {
    // a m₂ + b m₄ = 1 and a m₄ + b m₆ = 3 m₂.
    let x = column("bimodal", "x");
    let [m2, m4, m6] = [2, 4, 6].map(|power| mean(&map(&x, |x| x.powi(power))));
    let determinant = m2 * m6 - m4 * m4;
    let fit = fit(&data("bimodal"), &Options::model("quartic").method(Method::Sm));
    assert_close(get(&fit, "a").estimate, (m6 - 3.0 * m2 * m4) / determinant, 1e-11);
    assert_close(get(&fit, "b").estimate, (3.0 * m2 * m2 - m4) / determinant, 1e-11);
    assert_contains(&fit.to_string(), &["closed form"]);
}

#[test]
fn a_normal_with_a_declared_covariate_is_least_squares() {
    let source = "covariate waiting
        param b0 = 0
        param b1 = 0
        param v: positive = sd(x)^2
        log_density = -(x - b0 - b1 * waiting)^2 / (2 * v)";
    let fit = fit(&data("faithful"), &Options::model_source(source));
    let expected = Textbook::regression(&column("faithful", "eruptions"), &column("faithful", "waiting"));
    expected.iter().zip(["b0", "b1", "v"]).for_each(|(expected, name)| expected.assert_matches(&fit, name));
}

#[test]
fn a_model_without_parameters_has_an_objective() {
    let fit = fit(&table([("x", &[1.0, -2.0, 4.0])]), &Options::formula("-x^2/2").method(Method::Sm));
    assert!(fit.parameters().is_empty());
    assert_close(fit.objective(), (1.0 + 4.0 + 16.0) / 6.0 - 1.0, 1e-14);
}

#[test]
fn only_rows_that_miss_a_used_value_are_left_out() {
    let fit = fit(&csv("x,unused\n1,\nNA,5\n2,5\n,5\n6,5\n"), &Options::model("normal").columns(["x"]));
    Textbook::mean(&[1.0, 2.0, 6.0]).assert_matches(&fit, "mean");
    assert_eq!(fit.n(), 3.0);
    let warning = fit.warnings().iter().find(|warning| warning.code == "missing").unwrap();
    assert_contains(&warning.message, &["2 rows"]);
}

#[test]
fn a_search_that_starts_from_the_pilot_ends_at_the_closed_form() {
    let x = map(&draws(rand_distr::StandardNormal, 150_000, 7), |z| 3.0 + 2.0 * z);
    let fit = fit(&table([("x", &x)]), &Options::formula("-(x - m)^2/(2*s^2)"));
    Textbook::mean(&x).assert_matches(&fit, "m");
    Textbook::sd(&x).assert_matches(&fit, "s");
}
