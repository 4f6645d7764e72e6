//! A change of units or of origin changes the estimates only as it must.

use steinfit::{Fit, Method, Options};

use crate::common::*;

/// Checks that `name` in `changed` is `factor` times its value in `original`, plus `shift`.
#[track_caller]
fn assert_moved(changed: &Fit, original: &Fit, name: &str, factor: f64, shift: f64) {
    let it = get(original, name);
    assert_estimate(changed, name, factor * it.estimate + shift, factor * it.std_error.unwrap());
}

/// Values rounded so that adding 10⁹ to them is exact.
fn rounded(name: &str, column_name: &str) -> Vec<f64> {
    map(&column(name, column_name), |x| (x + 1e9) - 1e9)
}

#[test]
fn a_location_and_scale_follow_the_units() {
    let x = column("student", "x");
    for method in [Method::Sm, Method::Mle] {
        let options = Options::model("student-t").method(method);
        let original = fit(&table([("x", &x)]), &options);
        for factor in [1e-9, 1e9] {
            let changed = fit(&table([("x", &map(&x, |x| factor * x))]), &options);
            assert_moved(&changed, &original, "loc", factor, 0.0);
            assert_moved(&changed, &original, "scale", factor, 0.0);
            assert_moved(&changed, &original, "nu", 1.0, 0.0);
        }
    }
}

#[test]
fn the_units_of_one_column_do_not_change_its_say_in_a_shared_parameter() {
    let (u, v) = (column("plane", "u"), column("plane", "v"));
    let original = fit(&table([("u", &u), ("v", &v)]), &Options::formula("-k*(u^2 + v^2)/2"));
    let in_millimetres = table([("u", &u), ("v", &map(&v, |v| 1000.0 * v))]);
    assert_same_estimates(&fit(&in_millimetres, &Options::formula("-k*(u^2 + (v/1000)^2)/2")), &original);
}

#[test]
fn without_standardizing_columns_count_in_their_own_units() {
    // Hyvärinen's objective is k²·mean ‖x‖²/2 − 2k.
    let squares = zip(&column("plane", "u"), &column("plane", "v"), |u, v| u * u + v * v);
    let fit = fit(&data("plane"), &Options::formula("-k*(u^2 + v^2)/2").standardize(false));
    Textbook::mean(&squares).through(|it| 2.0 / it, |it| -2.0 / (it * it)).assert_matches(&fit, "k");
}

#[test]
fn a_shift_of_a_billion_moves_only_the_location() {
    let x = rounded("student", "x");
    let (near, far) = (table([("x", &x)]), table([("x", &map(&x, |x| x + 1e9))]));
    for method in [Method::Sm, Method::Mle] {
        for (model, location, scale) in [("normal", "mean", "sd"), ("student-t", "loc", "scale")] {
            let options = Options::model(model).method(method);
            let (original, changed) = (fit(&near, &options), fit(&far, &options));
            assert_moved(&changed, &original, location, 1.0, 1e9);
            assert_moved(&changed, &original, scale, 1.0, 0.0);
        }
    }
}

#[test]
fn a_shift_of_a_billion_leaves_a_precision_matrix_alone() {
    let (u, v) = (rounded("plane", "u"), rounded("plane", "v"));
    let far = table([("u", &map(&u, |u| u + 1e9)), ("v", &map(&v, |v| v - 1e9))]);
    let fit = fit(&far, &Options::model("multivariate-normal"));
    for ((name, expected), shift) in bivariate_normal(&u, &v).iter().zip([1e9, -1e9, 0.0, 0.0, 0.0]) {
        assert_estimate(&fit, name, expected.estimate + shift, expected.std_error());
    }
}
