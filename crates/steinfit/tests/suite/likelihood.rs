//! Maximum likelihood by quadrature, where the normalising constant is known.

use std::f64::consts::{E, PI};

use rand_distr::Gumbel;
use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn a_normal_has_the_sample_moments_and_their_entropy() {
    let x = column("galaxies", "velocity");
    let fit = fit(&data("galaxies"), &Options::model("normal").method(Method::Mle));
    assert_eq!(fit.method(), Method::Mle);
    Textbook::mean(&x).assert_matches(&fit, "mean");
    Textbook::sd(&x).assert_matches(&fit, "sd");
    assert_close(fit.objective(), (2.0 * PI * E * covariance(&x, &x)).ln() / 2.0, 1e-9);
}

// Score matching differs from the likelihood in the next two, so the search has to move.

#[test]
fn a_gumbel_location_is_a_log_mean_exponential() {
    let x = draws(Gumbel::new(2.0, 1.0).unwrap(), 200, 1);
    let fit = fit(&table([("x", &x)]), &Options::formula("m - x - exp(m - x)").method(Method::Mle));
    let expected = Textbook::mean(&map(&x, |x| (-x).exp())).through(|it| -it.ln(), |it| -1.0 / it);
    expected.assert_matches(&fit, "m");
}

#[test]
fn a_student_t_reaches_the_fixed_point_of_reweighted_moments() {
    let x = column("student", "x");
    let (mut loc, mut variance) = (mean(&x), covariance(&x, &x));
    for _ in 0..200 {
        let weights = map(&x, |x| 6.0 / (5.0 + (x - loc).powi(2) / variance));
        loc = mean(&zip(&weights, &x, |weight, x| weight * x)) / mean(&weights);
        variance = mean(&zip(&weights, &x, |weight, x| weight * (x - loc).powi(2)));
    }
    let fit = fit(&data("student"), &Options::model("student-t").fix("nu", 5.0).method(Method::Mle));
    assert_close(get(&fit, "loc").estimate, loc, 1e-8);
    assert_close(get(&fit, "scale").estimate, variance.sqrt(), 1e-8);
}

#[test]
fn the_integral_includes_a_cauchy_tail() {
    let x = column("student", "x");
    let options = Options::model("student-t").fix("nu", 1.0).fix("loc", 25.0).fix("scale", 10.0);
    let fit = fit(&data("student"), &options.method(Method::Mle));
    let losses = map(&x, |x| (10.0 * PI * (1.0 + ((x - 25.0) / 10.0).powi(2))).ln());
    assert_close(fit.objective(), mean(&losses), 1e-8);
}

#[test]
fn a_bivariate_normal_inverts_the_sample_covariance() {
    let (u, v) = (column("plane", "u"), column("plane", "v"));
    let fit = fit(&data("plane"), &Options::model("multivariate-normal").method(Method::Mle));
    bivariate_normal(&u, &v).iter().for_each(|(name, expected)| expected.assert_matches(&fit, name));
    let determinant = covariance(&u, &u) * covariance(&v, &v) - covariance(&u, &v).powi(2);
    assert_close(fit.objective(), (2.0 * PI * E).ln() + determinant.ln() / 2.0, 1e-8);
}

#[test]
fn a_normal_with_a_covariate_is_least_squares() {
    let fit = fit(&data("faithful"), &regression_options().method(Method::Mle));
    let expected = Textbook::regression(&column("faithful", "eruptions"), &column("faithful", "waiting"));
    expected.iter().zip(["b0", "b1", "v"]).for_each(|(expected, name)| expected.assert_matches(&fit, name));
}

#[test]
fn each_row_has_its_own_constant_when_a_covariate_sets_the_spread() {
    let (y, t) = (column("faithful", "eruptions"), column("faithful", "waiting"));
    let options = Options::formula("-k * (eruptions/waiting)^2 / 2").columns(["eruptions"]);
    let fit = fit(&data("faithful"), &options.method(Method::Mle));
    let variance = Textbook::mean(&zip(&y, &t, |y, t| (y / t).powi(2)));
    variance.through(f64::recip, |it| -it.powi(-2)).assert_matches(&fit, "k");
    let entropies = map(&t, |t| (2.0 * PI * E * variance.estimate * t * t).ln() / 2.0);
    assert_close(fit.objective(), mean(&entropies), 1e-8);
}
