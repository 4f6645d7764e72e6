//! Intervals, p-values and the delta method. Stated numbers come from NumPy and SciPy.

use rand_distr::StandardNormal;
use steinfit::{Fit, Method, Options, StandardErrors};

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

/// The 97.5% point of t with 2.2815 degrees of freedom, times √(24/22).
const COPPER_VARIANCE_REACH: f64 = 4.002_251_487;

/// Checks for the interval of `unconstrained`, so many standard errors to each side, mapped through `back`.
#[track_caller]
fn assert_interval(fit: &Fit, name: &str, unconstrained: &Textbook, reach: f64, back: impl Fn(f64) -> f64) {
    for (end, sign) in get(fit, name).ci.unwrap().into_iter().zip([-1.0, 1.0]) {
        assert_close(end, back(unconstrained.estimate + sign * reach * unconstrained.std_error()), 1e-4);
    }
}

#[test]
fn an_unbounded_parameter_has_a_t_interval_and_p_value() {
    // The standard error is 1, and this is √2 times the 97.5% point of t with 2 degrees of freedom.
    const REACH: f64 = 6.084_869_844_593_308;
    let x = map(&[-2.0, -2.0, 2.0, 2.0], |x| x + REACH);
    let fit = fit(&table([("x", &x)]), &Options::model("normal"));
    let mean = get(&fit, "mean");
    let [lower, upper] = mean.ci.unwrap();
    assert!(lower.abs() < 1e-10, "{lower}");
    assert_close(upper, 2.0 * REACH, 1e-10);
    assert_close(mean.p_value.unwrap(), 0.05, 1e-10);
    assert_eq!(mean.df, Some(2.0));
}

#[test]
fn the_level_sets_the_width_and_the_kurtosis_the_degrees_of_freedom() {
    let fit = fit(&data("galaxies"), &Options::model("normal").level(0.5));
    assert_interval(&fit, "mean", &Textbook::mean(&column("galaxies", "velocity")), 0.689_392_316, |end| end);
    assert_close(get(&fit, "mean").df.unwrap(), 38.395_831_184, 1e-9);
}

#[test]
fn clusters_are_the_units_that_degrees_of_freedom_count() {
    let x = column("faithful", "waiting");
    let groups: Vec<f64> = (0..x.len()).map(|row| (row % 11) as f64).collect();
    let fit = fit(&table([("x", &x), ("g", &groups)]), &Options::model("normal").cluster("g"));
    assert_eq!(get(&fit, "mean").df, Some(9.0));
    assert_close(get(&fit, "mean").ci.unwrap()[1] - mean(&x), 1.576_875_223, 1e-9);
}

#[test]
fn with_many_rows_a_sample_gives_the_kurtosis() {
    // A normal's kurtosis is 3, so df is about n. From 16,384 rows it has a relative error of 2%.
    let fit = fit(&table([("x", &draws(StandardNormal, 200_000, 0))]), &Options::model("normal"));
    assert_close(get(&fit, "mean").df.unwrap(), 200_000.0, 0.08);
    // The square of a normal has a kurtosis of 15.
    assert_close(get(&fit, "sd").df.unwrap(), 400_000.0 / 14.0, 0.5);
}

#[test]
fn a_kernel_discrepancy_allows_for_its_second_order_term() {
    let options = Options::model("normal").method(Method::Ksd).bandwidth([15.0]);
    let x = &column("precip", "inches")[..30];
    let fit = fit(&table([("x", x)]), &options);
    assert_estimate(&fit, "sd", 13.709_426_216, 2.028_217_439);
    for (end, expected) in get(&fit, "sd").ci.unwrap().into_iter().zip([8.972_769_772, 20.946_527_323]) {
        assert_close(end, expected, 1e-7);
    }

    let weighted = crate::common::fit(&table([("x", x), ("w", &[2.0; 30])]), &options.clone().weights("w"));
    let repeated = crate::common::fit(&table([("x", &x.repeat(2))]), &options);
    assert_close(get(&weighted, "sd").ci.unwrap()[1], get(&repeated, "sd").ci.unwrap()[1], 1e-9);
}

#[test]
fn no_more_rows_than_parameters_give_no_interval() {
    let fit = fit(&table([("x", &[1.0, 3.0])]), &Options::model("normal"));
    let row = get(&fit, "mean");
    assert_close(row.std_error.unwrap(), 0.5f64.sqrt(), 1e-12);
    assert_eq!((row.ci, row.df, row.p_value), (None, None, None));
    assert_contains(&fit.to_json(), &["few-rows", "no intervals"]);
}

#[test]
fn model_errors_are_the_inverse_information() {
    let x = column("galaxies", "velocity");
    let options = Options::model("normal").method(Method::Mle).se(StandardErrors::Model);
    let (fit, sd) = (fit(&data("galaxies"), &options), covariance(&x, &x).sqrt());
    assert_estimate(&fit, "mean", mean(&x), sd / 82f64.sqrt());
    assert_estimate(&fit, "sd", sd, sd / 164f64.sqrt());
    assert_close(get(&fit, "mean").ci.unwrap()[1] - mean(&x), 1.990_063_421 * sd / 80f64.sqrt(), 1e-4);
    assert_contains(&fit.to_json(), &[r#""se_method": "model""#]);
}

#[test]
fn model_errors_need_a_likelihood_and_independent_rows() {
    let rows = csv("x,g\n1,a\n2,a\n6,b\n4,c\n");
    let options = Options::model("normal").se(StandardErrors::Model);
    assert_contains(&input_error(&rows, &options.clone().method(Method::Sm)), &["`sm`", "Method::Mle"]);
    assert_contains(&input_error(&rows, &options.method(Method::Mle).cluster("g")), &["independent"]);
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
    assert_interval(&fit, "v", &variance.through(f64::ln, f64::recip), COPPER_VARIANCE_REACH, f64::exp);
    assert_eq!(get(&fit, "v").p_value, None);
}

#[test]
fn a_parameter_between_bounds_has_its_interval_on_the_logit_scale() {
    let (fit, variance) = (fit_normal(&copper(), "between(0.1, 1)", ""), Textbook::variance(&copper()));
    variance.assert_matches(&fit, "v");
    let logit = variance.through(|v| ((v - 0.1) / (1.0 - v)).ln(), |v| 1.0 / (v - 0.1) + 1.0 / (1.0 - v));
    assert_interval(&fit, "v", &logit, COPPER_VARIANCE_REACH, |logit| 0.1 + 0.9 / (1.0 + (-logit).exp()));
}

#[test]
fn a_reported_quantity_has_a_delta_method_error() {
    let x = copper();
    let fit = fit_normal(&x, "positive", "report second = m^2 + v\nreport sd = sqrt(v)");
    // The mean of squares needs the covariance of m and v, which the outlier makes large.
    let second = Textbook::mean(&map(&x, |x| x * x));
    second.assert_matches(&fit, "second");
    // Its interval is cut at 0.
    let [lower, upper] = get(&fit, "second").ci.unwrap();
    assert_eq!(lower, 0.0);
    assert_close(upper, second.estimate + 3.997_668_505 * second.std_error(), 1e-4);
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
    let [lower, upper] = kappa.ci.unwrap();
    assert_close(lower * upper, kappa.estimate.powi(2), 1e-12);
    assert_eq!(kappa.p_value, None);
    // The direction is hardly known, but it is still a unit vector.
    let ends = ["mu[1]", "mu[2]", "mu[3]"].map(|name| get(&fit, name).ci.unwrap()).concat();
    assert_eq!(ends.iter().map(|end| end.abs()).fold(0.0, f64::max), 1.0);
}

#[test]
fn a_derived_quantity_takes_its_scale_from_the_parameters_bounds() {
    let fit = fit_normal(&copper(), "positive", "report precision = 1/v\nreport share = v/(1 + v)");
    let [lower, upper] = get(&fit, "v").ci.unwrap();
    for (name, ends) in
        [("precision", [upper, lower].map(f64::recip)), ("share", [lower, upper].map(|v| v / (1.0 + v)))]
    {
        let row = get(&fit, name);
        row.ci.unwrap().into_iter().zip(ends).for_each(|(end, expected)| assert_close(end, expected, 1e-9));
        assert_eq!(row.p_value, None);
    }
}

#[test]
fn a_bounded_parameters_p_value_agrees_with_its_interval() {
    let rows = table([("x", &[0.9, -0.4, 1.3, 0.2, 0.8, 1.1, -0.3, 0.7])]);
    let options = Options::model_source("param m: between(-1, 1) = 0\nlog_density = -(x - m)^2/2");
    let p_value = get(&fit(&rows, &options), "m").p_value.unwrap();
    let lower = get(&fit(&rows, &options.level(1.0 - p_value)), "m").ci.unwrap()[0];
    assert!(lower.abs() < 1e-9, "{lower}");
}
