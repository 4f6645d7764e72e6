//! `where`, `min` and `max`: what the branch that is not taken may do, and where they switch.

use steinfit_expr::Definition;

use crate::common::{Derivatives, assert_close, constant, scalar_model};

#[test]
fn each_comparison_picks_its_branch() {
    for (comparison, expected) in [
        ("<", [1.0, 0.0, 0.0]),
        ("<=", [1.0, 1.0, 0.0]),
        ("≤", [1.0, 1.0, 0.0]),
        (">", [0.0, 0.0, 1.0]),
        (">=", [0.0, 1.0, 1.0]),
        ("≥", [0.0, 1.0, 1.0]),
        ("==", [0.0, 1.0, 0.0]),
        ("!=", [1.0, 0.0, 1.0]),
    ] {
        assert_eq!(constant(&format!("where([1, 2, 3] {comparison} 2, 1, 0)")).1, expected, "{comparison}");
        let derivatives = Derivatives::of(&format!("where(x {comparison} a, 1, 0)"));
        assert_eq!([1.0, 2.0, 3.0].map(|x| derivatives.at(2.0, x)[0][0]), expected, "{comparison}");
    }
}

#[test]
fn an_undefined_branch_that_is_not_taken_spoils_no_derivative() {
    for untaken in [
        "sqrt(x * a)",
        "a * log(x)",
        "x^a",
        "a / x",
        "exp(a * sqrt(x))^2",
        "exp(1000 * a - x)",
        "lgamma(a * x)",
        "log_bessel_k(a, x)",
        "logsumexp([log(x), a])",
        "where(log(x) < a, sqrt(x), a / x)",
        "max(log(x), a) * x",
    ] {
        for formula in
            [format!("where(x > 0, {untaken}, a * x^3)"), format!("where(x <= 0, a * x^3, {untaken})")]
        {
            let derivatives = Derivatives::of(&formula);
            for x in [-2.0, 0.0] {
                let cube = [x * x * x, 3.0 * x * x, 6.0 * x, 6.0, 0.0];
                let expected: Vec<f64> = derivatives
                    .orders
                    .iter()
                    .map(|(i, j)| [1.5, 1.0, 0.0, 0.0, 0.0][*i] * cube[*j])
                    .collect();
                for values in derivatives.at(1.5, x) {
                    assert_close(&values, &expected, &format!("{formula} at {x}"));
                }
            }
        }
    }
}

#[test]
fn an_undefined_value_that_is_used_is_not_hidden() {
    for formula in [
        "where(x < 0, log(x), 0)",
        "where(log(x) < 0, 1, 2)",
        "min(log(x), 1)",
        "max(1, log(x))",
        "max([log(x), 1])",
    ] {
        for values in Derivatives::of(formula).at(1.0, -1.0) {
            assert!(values[0].is_nan(), "{formula} gave {}", values[0]);
        }
    }
}

#[test]
fn an_undefined_condition_that_is_used_shows_in_the_slope_too() {
    for values in Derivatives::of("where(x < 0, max(log(x), x), 0)").at(1.0, -1.0) {
        assert!(values[1].is_nan(), "{values:?}");
    }
}

/// log(eˣ + e⁻ˣ) = log 2 + x²/2 − x⁴/12 + …
#[test]
fn logsumexp_is_smooth_where_its_terms_tie() {
    for values in Derivatives::of("logsumexp([x, -x])").at(1.0, 0.0) {
        assert_close(&values[..5], &[std::f64::consts::LN_2, 0.0, 1.0, 0.0, -2.0], "a tie");
    }
}

#[test]
fn logsumexp_takes_terms_of_minus_infinity() {
    for (formula, expected) in
        [("logsumexp([log(x), a])", 2.0), ("logsumexp([log(x), a * log(x)])", -f64::INFINITY)]
    {
        assert_eq!(Derivatives::of(formula).at(2.0, 0.0).map(|values| values[0]), [expected; 2], "{formula}");
    }
}

#[test]
fn switches_vanish_at_the_kinks_and_only_there() {
    let smooth = ["logsumexp([x, a])", "abs(x)^2", "abs(a) * x", "inverse([[x, 1], [2, a]])[1, 1]"];
    let kinked = ["abs(x - a)", "max(x, a)", "where(x > a, x, 0)", "log_matern(1, x - a)"];
    for formula in smooth.into_iter().chain(kinked) {
        let Definition { mut graph, log_density, .. } = scalar_model(formula);
        let switches = graph.switches(log_density);
        let vanishes_at = |x| graph.evaluate(&switches, &[x], &[3.0]).contains(&0.0);
        assert_eq!([0.0, 2.0, 3.0].map(vanishes_at), [false, false, kinked.contains(&formula)], "{formula}");
    }
}
