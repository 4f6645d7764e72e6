//! Stated, held and robust diffusions.

use rand_distr::StandardNormal;
use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn a_held_diffusion_is_the_plain_one_written_at_the_estimate() {
    for method in [Method::Sm, Method::Ksd] {
        let normal = Options::model("normal").method(method);
        let held = fit(&data("student"), &normal.clone().diffusion("1/(1 + ((x - mean)/sd)^2)"));
        let [mean, sd] = ["mean", "sd"].map(|name| get(&held, name).estimate);
        let plain = normal.diffusion(format!("1/(1 + ((x - {mean})/{sd})^2)"));
        assert_same_estimates(&held, &fit(&data("student"), &plain));
    }
}

#[test]
fn a_model_file_can_state_its_diffusion_and_the_option_replaces_it() {
    let source = "param m\nlog_density = -(x - m)^2/2\ndiffusion = 1/(1 + x^2)";
    let (own, data) = (Options::model_source(source), data("contaminated"));
    assert_same_estimates(
        &fit(&data, &own),
        &fit(&data, &Options::formula("-(x - m)^2/2").diffusion("1/(1 + x^2)")),
    );
    Textbook::mean(&column("contaminated", "x")).assert_matches(&fit(&data, &own.diffusion("1")), "m");
}

#[test]
fn a_robust_fit_ignores_a_quarter_of_the_rows_far_away() {
    let fit = fit(&data("contaminated"), &Options::model("normal").robust(true));
    for (name, truth) in [("mean", 0.0), ("sd", 1.0)] {
        let it = get(&fit, name);
        assert!(
            it.std_error.unwrap() < 0.1 && (it.estimate - truth).abs() < 4.0 * it.std_error.unwrap(),
            "{fit}"
        );
    }
}

#[test]
fn a_robust_regression_ignores_outliers_in_the_response_and_the_covariate() {
    let [mut t, noise] = [5, 6].map(|seed| draws(StandardNormal, 400, seed));
    let mut y = zip(&t, &noise, |t, noise| 1.0 + 20.0 * t + noise);
    y[..40].iter_mut().for_each(|y| *y += 30.0);
    t[40..50].fill(60.0);
    for method in [Method::Sm, Method::Ksd] {
        let line = Options::formula("(a + b*t)*y - y^2/2").columns(["y"]).method(method).robust(true);
        let fit = fit(&table([("y", &y), ("t", &t)]), &line);
        for (name, truth) in [("a", 1.0), ("b", 20.0)] {
            let it = get(&fit, name);
            assert!(
                it.std_error.unwrap() < 0.2 && (it.estimate - truth).abs() < 4.0 * it.std_error.unwrap(),
                "{fit}"
            );
        }
    }
}

#[test]
fn a_singular_diffusion_gets_a_warning() {
    let options =
        |diffusion| Options::formula("a*u - u^2/2 - v^2/2").method(Method::Ksd).diffusion(diffusion);
    for diffusion in ["[1, 0]", "[[1, u], [2, 2*u]]", "max(u - 1, 0)"] {
        assert_eq!(warning_codes(&fit(&data("plane"), &options(diffusion))), ["singular-diffusion"]);
    }
    assert!(fit(&data("plane"), &options("[1e-9, 1]")).warnings().is_empty());
}

#[test]
fn a_diffusion_may_have_kinks_but_no_jumps() {
    let options = |diffusion| Options::formula("-(x - m)^2/2").diffusion(diffusion);
    assert!(fit(&data("bessel2"), &options("min(1, 1/abs(x - m))")).warnings().is_empty());
    assert_contains(&input_error(&data("bessel2"), &options("where(abs(x) < 2, 1, 0.1)")), &["jumps"]);
    assert_contains(&input_error(&data("bessel2"), &options("sqrt(x)")), &["not a finite number"]);
    assert_contains(&input_error(&data("bessel2"), &options("[1, 2]")), &["a vector of length 2"]);
}
