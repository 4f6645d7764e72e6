//! Held parameters and starting values.

use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn a_held_mean_makes_the_sd_a_root_mean_square_about_it() {
    let squares = map(&column("student", "x"), |x| (x - 20.0).powi(2));
    for method in [Method::Sm, Method::Mle] {
        let fit = fit(&data("student"), &Options::model("normal").fix("mean", 20.0).method(method));
        Textbook::mean(&squares).through(f64::sqrt, |it| 0.5 / it.sqrt()).assert_matches(&fit, "sd");
        let held = get(&fit, "mean");
        assert_eq!((held.estimate, held.fixed, held.std_error, held.ci), (20.0, true, None, None));
        assert_eq!(fit.covariance().unwrap().len(), 1);
    }
}

#[test]
fn holding_an_off_diagonal_at_zero_fits_each_column_alone() {
    let fit = fit(&data("plane"), &Options::model("multivariate-normal").fix("K[1,2]", 0.0));
    for (name, entry) in [("u", "K[1,1]"), ("v", "K[2,2]")] {
        let variance = Textbook::variance(&column("plane", name));
        variance.through(f64::recip, |it| -it.powi(-2)).assert_matches(&fit, entry);
    }
}

#[test]
fn a_whole_array_can_be_held() {
    let (u, v) = (column("plane", "u"), column("plane", "v"));
    let fit = fit(&data("plane"), &Options::model("multivariate-normal").fix("mean", 0.0));
    let [uu, uv, vv] = [(&u, &u), (&u, &v), (&v, &v)].map(|(a, b)| mean(&zip(a, b, |a, b| a * b)));
    assert_close(get(&fit, "K[1,2]").estimate, -uv / (uu * vv - uv * uv), 1e-9);
    assert!(get(&fit, "mean[1]").fixed && get(&fit, "mean[2]").fixed);
}

#[test]
fn the_start_chooses_between_two_minima() {
    // The density depends on the square of s, so both signs fit.
    let sd = Textbook::sd(&column("student", "x"));
    for sign in [-1.0, 1.0] {
        let options = Options::formula("-((x - m)/s)^2/2").init("m", 20.0).init("s", 8.0 * sign);
        assert_estimate(&fit(&data("student"), &options), "s", sign * sd.estimate, sd.std_error());
    }
}

#[test]
fn a_misspelt_parameter_gets_a_suggestion() {
    let model = Options::model("student-t");
    for options in [model.clone().fix("scal", 1.0), model.init("scal", 1.0)] {
        assert_contains(&input_error(&data("student"), &options), &["`scal`", "did you mean `scale`"]);
    }
}

#[test]
fn a_value_outside_the_bounds_is_refused() {
    let model = Options::model("student-t");
    for value in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        for options in [model.clone().fix("nu", value), model.clone().init("nu", value)] {
            assert_contains(&input_error(&data("student"), &options), &["`nu`"]);
        }
    }
}

#[test]
fn a_formula_finds_its_location_and_scale_far_from_one() {
    let x = map(&column("student", "x"), |x| 5e5 + 40.0 * x);
    let rows = table([("x", &x)]);
    let normal = fit(&rows, &Options::formula("-(x - m)^2/(2*s^2)"));
    Textbook::mean(&x).assert_matches(&normal, "m");
    Textbook::sd(&x).assert_matches(&normal, "s");

    let typed = Options::formula("-(nu + 1)/2 * log(1 + ((x - loc)/scale)^2/nu)");
    assert_same_estimates(
        &fit(&data("student"), &typed),
        &fit(&data("student"), &Options::model("student-t")),
    );
}
