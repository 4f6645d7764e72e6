//! Densities with kinks and poles.

use rand_distr::{Gamma, StandardNormal};
use steinfit::{Method, Options, Table};

use crate::common::*;

/// With location 0 and scale 1.
fn bessel(s: f64, dimension: u64, n: usize) -> Table {
    let variances = draws(Gamma::new(s, 2.0).unwrap(), n, 0);
    let column =
        |axis| (format!("x{axis}"), zip(&variances, &draws(StandardNormal, n, axis), |v, z| v.sqrt() * z));
    Table::from_columns((1..=dimension).map(column)).unwrap()
}

#[test]
fn score_matching_refuses_by_limits_and_not_by_spelling() {
    let data = data("bessel2");
    for options in [
        Options::model("laplace"),
        Options::model("bessel").fix("s", 1.0),
        Options::model("bessel").fix("s", 1.5),
        Options::model("generalized-normal").fix("power", 1.9),
        Options::formula("-sqrt((x - m)^2)"),
        Options::formula("-max(x - m, m - x)"),
        Options::formula("-x^2/2 - a*abs(x)"),
        // Smooth at the start, where a = b.
        Options::formula("-x^2/8 + where(x < 0, a*x, b*x)"),
    ] {
        assert_contains(&estimation_error(&data, &options.method(Method::Sm)), &["rough", "Method::Ksd"]);
    }
    for formula in
        ["-abs(x - m)^2/2", "where(x < m, -(x - m)^2/2, -(m - x)^2/2)", "-(x - m)^2/2 - abs(x - 500)*1e-9"]
    {
        Textbook::mean(&column("bessel2", "x")).assert_matches(&fit(&data, &Options::formula(formula)), "m");
    }
}

#[test]
fn a_kink_is_found_far_from_the_origin() {
    let shifted = table([("x", &map(&column("bessel2", "x"), |x| x + 1e9))]);
    assert_contains(&estimation_error(&shifted, &Options::model("laplace").method(Method::Sm)), &["rough"]);
    let [near, far] =
        [data("bessel2"), shifted].map(|data| fit(&data, &Options::model("laplace").method(Method::Ksd)));
    let scale = get(&near, "scale");
    assert_estimate_within(&far, "scale", scale.estimate, scale.std_error.unwrap(), 0.1);
}

#[test]
fn a_jump_in_the_density_is_refused() {
    for method in [Method::Sm, Method::Ksd] {
        let options = Options::formula("-(x - m)^2/2 + where(x < 0, 1, 0)").method(method);
        assert_contains(&estimation_error(&data("bessel2"), &options), &["jumps"]);
    }
}

#[test]
fn ksd_recovers_rough_bessel_densities_with_the_right_kind_of_interval() {
    for (s, dimension, method) in
        [(0.9, 1, "bootstrap"), (1.0, 1, "bootstrap"), (1.4, 1, "sandwich"), (1.2, 2, "bootstrap")]
    {
        let fit = fit(&bessel(s, dimension, 300), &Options::model("bessel").method(Method::Ksd).fix("s", s));
        assert_contains(&fit.to_json(), &[&format!(r#""se_method": "{method}""#)]);
        for it in fit.parameters().iter().filter(|it| !it.fixed) {
            let (truth, error) = (f64::from(it.name == "scale"), it.std_error.unwrap());
            assert!(error < 0.15 && (it.estimate - truth).abs() < 4.0 * error, "{fit}");
        }
    }
}

#[test]
fn no_interval_is_given_where_the_score_is_not_square_integrable() {
    let fit = fit(&bessel(0.6, 1, 500), &Options::model("bessel").fix("s", 0.6));
    assert_eq!((warning_codes(&fit), get(&fit, "loc").ci), (vec!["no-interval"], None));
    // Four times the standard error of the sample mean.
    assert!(get(&fit, "loc").estimate.abs() < 4.0 * (1.2f64 / 500.0).sqrt());
}

#[test]
fn a_kink_that_moves_puts_the_metric_in_place_of_the_hessian() {
    // At s = 2 the score is −z/(1 + |z|). With the scale fixed, ψ = −(s·s′ + s″) and the metric is mean s′².
    let fit =
        fit(&data("bessel2"), &Options::model("bessel").fix("s", 2.0).fix("scale", 1.0).method(Method::Sm));
    let z = map(&column("bessel2", "x"), |x| x - get(&fit, "loc").estimate);
    let psi = map(&z, |z| (z + 2.0 * z.signum()) / (1.0 + z.abs()).powi(3));
    let metric = mean(&map(&z, |z| (1.0 + z.abs()).powi(-4)));
    let expected = (mean(&map(&psi, |it| it * it)) / z.len() as f64).sqrt() / metric;
    assert_close(get(&fit, "loc").std_error.unwrap(), expected, 1e-6);
}

#[test]
fn the_laplace_likelihood_gives_the_median_and_the_mean_deviation() {
    let mut x = column("student", "x")[..299].to_vec();
    let fit = fit(&table([("x", &x)]), &Options::model("laplace").se(steinfit::StandardErrors::Model));
    x.sort_by(f64::total_cmp);
    let (median, scale) = (x[149], mean(&map(&x, |value| (value - x[149]).abs())));
    assert_estimate_within(&fit, "loc", median, scale / 299f64.sqrt(), 1e-2);
    assert_close(get(&fit, "scale").estimate, scale, 1e-4);
}

#[test]
fn rounded_rows_at_a_kink_leave_no_interval() {
    let rounded = table([("x", &map(&column("bessel2", "x"), f64::round))]);
    let fit = fit(&rounded, &Options::model("laplace").method(Method::Ksd));
    assert_eq!((warning_codes(&fit), get(&fit, "loc").estimate), (vec!["no-interval"], 0.0));
}

#[test]
fn a_peak_that_has_settled_on_one_row_gets_a_warning() {
    let fit = fit(&data("bessel2"), &Options::formula("-sqrt((x - m)^2 + 1e-8)/s").method(Method::Sm));
    assert_eq!(warning_codes(&fit), ["dominant-row"]);
}
