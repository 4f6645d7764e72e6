//! Where there is no valid estimate, or no density, the user is told why.

use steinfit::{Method, Options};

use crate::common::*;

#[test]
fn only_the_parameters_that_trade_off_are_named() {
    for formula in ["a*x + b*x - c*x^2", "a*b*x - c*x^2"] {
        let message = estimation_error(&data("bimodal"), &Options::formula(formula));
        assert_contains(&message, &["not identifiable", "`a`", "`b`"]);
        assert!(!message.contains("`c`"), "{message}");
    }
}

#[test]
fn an_additive_constant_is_not_identifiable() {
    for method in [Method::Sm, Method::Mle] {
        let message = estimation_error(&data("bimodal"), &Options::formula("c - a*x^2").method(method));
        assert_contains(&message, &["not identifiable", "`c`"]);
    }
}

#[test]
fn a_constant_or_repeated_column_is_blamed() {
    let (u, options) = (column("plane", "u"), Options::model("multivariate-normal"));
    let constant = table([("u", &u), ("v", &vec![3.0; u.len()])]);
    assert_contains(&estimation_error(&constant, &options), &["`v` is constant"]);
    assert_contains(&estimation_error(&table([("u", &u), ("v", &u)]), &options), &["identical"]);
}

#[test]
fn a_parameter_that_runs_away_is_named() {
    // Evenly spaced values have lighter tails than any Student-t.
    let x: Vec<f64> = (0..200).map(f64::from).collect();
    let message = estimation_error(&table([("x", &x)]), &Options::model("student-t").method(Method::Sm));
    assert_contains(&message, &["did not converge", "`nu` runs away"]);
}

#[test]
fn a_scale_that_collapses_onto_tied_rows_is_named() {
    let x = [vec![0.0; 90], column("bimodal", "x")[..10].to_vec()].concat();
    let message = estimation_error(&table([("x", &x)]), &Options::model("student-t").fix("nu", 5.0));
    assert_contains(&message, &["did not converge", "`scale` collapses"]);
}

#[test]
fn a_best_value_outside_the_bounds_is_no_estimate() {
    // Two modes need a negative `a`.
    let source = "param a: positive\nparam b\nlog_density = -a*x^2/2 - b*x^4/4";
    assert_contains(
        &estimation_error(&data("bimodal"), &Options::model_source(source).method(Method::Sm)),
        &["`a`"],
    );
}

#[test]
fn a_fit_with_an_infinite_integral_is_returned_with_a_warning() {
    // One rises on one side, one levels off, and one falls only as 1/|x|.
    for formula in ["a*x^2 + b*x^3", "a*exp(-x^2)", "a*exp(-x^2) - log1p(x^2)/2"] {
        let fit = fit(&data("bimodal"), &Options::formula(formula).method(Method::Sm));
        assert_eq!(warning_codes(&fit), ["not-normalizable"], "{formula}");
    }
}

#[test]
fn a_saddle_is_not_a_density() {
    let fit = fit(&data("plane"), &Options::formula("a*u - u^2 - v^2 + 3*u*v").method(Method::Sm));
    assert_eq!(warning_codes(&fit), ["not-normalizable"]);
}

#[test]
fn a_density_with_heavy_tails_gets_no_warning() {
    let x = draws(rand_distr::Cauchy::new(25.0, 10.0).unwrap(), 300, 0);
    let fit = fit(&table([("x", &x)]), &Options::model("student-t").fix("nu", 1.0));
    assert_eq!(warning_codes(&fit), [""; 0]);
}

#[test]
fn there_is_no_likelihood_without_a_finite_integral() {
    let message = estimation_error(&data("bimodal"), &Options::formula("a*x").method(Method::Mle));
    assert_contains(&message, &["infinite"]);
}

#[test]
fn a_natural_block_that_disagrees_with_its_model_is_refused() {
    let source = "param v: positive
        log_density = -x^2 / (2 * v)
        natural {
          param k
          log_density = -k * x^2
          v = 1 / k
        }";
    assert_contains(&input_error(&data("bimodal"), &Options::model_source(source)), &["`natural`"]);
}

#[test]
fn misspelt_names_get_suggestions() {
    let faithful = data("faithful");
    assert_contains(&input_error(&faithful, &Options::model("studentt")), &["did you mean `student-t`"]);
    let options = Options::model("normal").columns(["wating"]);
    assert_contains(&input_error(&faithful, &options), &["did you mean `waiting`"]);
}

#[test]
fn a_model_of_one_column_does_not_guess_among_two() {
    assert_contains(&input_error(&data("faithful"), &Options::model("normal")), &[".columns("]);
}

#[test]
fn a_failure_names_a_misspelt_column_or_a_missing_logarithm() {
    let misspelt = Options::formula("-(eruptions - a - b*wating)^2/(2*s^2)").columns(["eruptions"]);
    assert_contains(&estimation_error(&data("faithful"), &misspelt), &["did you mean the column `waiting`"]);
    let unlogged = Options::formula("exp(-(x - m)^2/(2*s^2)) * c").method(Method::Sm);
    let two_rows = table([("x", &[0.0, 1.0])]);
    assert_contains(&estimation_error(&two_rows, &unlogged), &["the log of the density"]);
}

#[test]
fn another_name_for_a_model_leads_to_it() {
    for (name, advice) in
        [("gaussian", "`normal`"), ("cauchy", ".fix("), ("gama", "`gamma`"), ("zipf", ".formula(")]
    {
        assert_contains(&input_error(&data("precip"), &Options::model(name)), &[advice, "steinfit::models"]);
    }
}
