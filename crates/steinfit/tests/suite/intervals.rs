//! Intervals, p-values and the delta method.

use steinfit::{Fit, Options};

use crate::common::*;

/// Fits a normal with mean `m` and variance `v`, declared with this type.
fn fit_normal(x: &[f64], kind: &str, reports: &str) -> Fit {
    let source =
        format!("param m = mean(x)\nparam v: {kind} = 0.5\nlog_density = -(x - m)^2/(2*v)\n{reports}");
    fit(&table([("x", x)]), &Options::model_source(source))
}

/// Few rows and an outlier: the variance is within two standard errors of both 0 and 1.
fn copper() -> Vec<f64> {
    map(&column("chem", "copper"), |x| x / 6.0)
}

/// Checks for the 95% interval of `unconstrained`, mapped through `back`.
#[track_caller]
fn assert_interval(fit: &Fit, name: &str, unconstrained: &Textbook, back: impl Fn(f64) -> f64) {
    for (end, sign) in get(fit, name).ci.unwrap().into_iter().zip([-1.0, 1.0]) {
        assert_close(end, back(unconstrained.estimate + sign * Z_975 * unconstrained.std_error()), 1e-4);
    }
}

#[test]
fn an_unbounded_parameter_has_a_wald_interval_and_p_value() {
    // The mean is Z_975 and its standard error 1, so the interval just touches 0.
    let x = map(&[-2.0, -2.0, 2.0, 2.0], |x| x + Z_975);
    let fit = fit(&table([("x", &x)]), &Options::model("normal"));
    let [lower, upper] = get(&fit, "mean").ci.unwrap();
    assert!(lower.abs() < 1e-12, "{lower}");
    assert_close(upper, 2.0 * Z_975, 1e-12);
    assert_close(get(&fit, "mean").p_value.unwrap(), 0.05, 1e-10);
}

#[test]
fn the_level_sets_the_width() {
    let fit = fit(&data("galaxies"), &Options::model("normal").level(0.5));
    let [lower, upper] = get(&fit, "mean").ci.unwrap();
    let std_error = Textbook::mean(&column("galaxies", "velocity")).std_error();
    assert_close((upper - lower) / 2.0, 0.674_489_750_196_081_7 * std_error, 1e-10);
}

#[test]
fn a_level_must_be_a_probability() {
    for level in [0.0, 1.0, 95.0, f64::NAN] {
        assert_contains(&input_error(&data("chem"), &Options::model("normal").level(level)), &["level"]);
    }
}

#[test]
fn a_positive_parameter_has_its_interval_on_the_log_scale() {
    let (fit, variance) = (fit_normal(&copper(), "positive", ""), Textbook::variance(&copper()));
    variance.assert_matches(&fit, "v");
    assert_interval(&fit, "v", &variance.through(f64::ln, f64::recip), f64::exp);
    assert_eq!(get(&fit, "v").p_value, None);
}

#[test]
fn a_parameter_between_bounds_has_its_interval_on_the_logit_scale() {
    let (fit, variance) = (fit_normal(&copper(), "between(0.1, 1)", ""), Textbook::variance(&copper()));
    variance.assert_matches(&fit, "v");
    let logit = variance.through(|v| ((v - 0.1) / (1.0 - v)).ln(), |v| 1.0 / (v - 0.1) + 1.0 / (1.0 - v));
    assert_interval(&fit, "v", &logit, |logit| 0.1 + 0.9 / (1.0 + (-logit).exp()));
}

#[test]
fn a_reported_quantity_has_a_delta_method_error() {
    let x = copper();
    let fit = fit_normal(&x, "positive", "report second = m^2 + v\nreport sd = sqrt(v)");
    // The mean of squares needs the covariance of m and v, which the outlier makes large.
    let second = Textbook::mean(&map(&x, |x| x * x));
    second.assert_matches(&fit, "second");
    assert_interval(&fit, "second", &second, |end| end);
    Textbook::sd(&x).assert_matches(&fit, "sd");
    assert_eq!(fit.derived().len(), 2);
}

#[test]
fn standard_errors_can_be_skipped() {
    let fit = fit(&data("galaxies"), &Options::model("normal").se(false));
    let row = get(&fit, "mean");
    assert_close(row.estimate, mean(&column("galaxies", "velocity")), 1e-12);
    assert_eq!((row.std_error, row.ci, row.p_value, fit.covariance()), (None, None, None, None));
}

#[test]
fn a_derived_length_has_a_positive_interval_and_no_test_of_zero() {
    // Nearly uniform directions, for which a z-test of the length would reject far too often.
    let rows = simulate(&fixed(Options::model("von-mises-fisher"), "eta[1]=0.01 eta[2]=0 eta[3]=0"), 100);
    let fit = fit(&rows, &Options::model("von-mises-fisher"));
    let kappa = get(&fit, "kappa");
    let factor = (Z_975 * kappa.std_error.unwrap() / kappa.estimate).exp();
    assert_close(kappa.ci.unwrap()[0], kappa.estimate / factor, 1e-12);
    assert_eq!(kappa.p_value, None);
}
