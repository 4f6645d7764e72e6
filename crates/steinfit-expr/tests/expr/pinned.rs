//! Special functions and far tails, against derivatives from mpmath. `data/make.py` writes the tables.

use crate::common::{Derivatives, is_close};

/// A point, and the orders of the derivative.
struct Case {
    a: f64,
    x: f64,
    by_a: usize,
    by_x: usize,
}

/// `absolute` is the error allowed besides the relative one, where a derivative is a small difference.
fn check(table: &str, relative: f64, absolute: impl Fn(&Case) -> f64) {
    let number = |text: &str| text.parse::<f64>().unwrap();
    let mut faults = Vec::new();
    assert!(!table.is_empty());
    for line in table.lines() {
        let [formula, a, x, expected] = line.split("; ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (a, x, derivatives) = (number(a), number(x), Derivatives::of(formula));
        for values in derivatives.at(a, x) {
            let pairs = values.into_iter().zip(expected.split(' ').map(number));
            for ((actual, expected), &(by_a, by_x)) in pairs.zip(&derivatives.orders) {
                let absolute = absolute(&Case { a, x, by_a, by_x });
                if !expected.is_nan() && !is_close(actual, expected, relative, absolute) {
                    faults.push(format!(
                        "{formula} at a = {a:e}, x = {x:e}, order ({by_a}, {by_x}): {actual:e} should be {expected:e}"
                    ));
                }
            }
        }
    }
    faults.dedup();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn smooth_steps_keep_their_digits_in_both_tails() {
    check(include_str!("../data/tails.txt"), 1e-12, |case| {
        if case.x.abs() < 1e-6 && case.by_x > 1 { 1e-15 } else { 0.0 }
    });
}

#[test]
fn logsumexp_is_right_where_every_term_underflows_or_overflows() {
    check(include_str!("../data/mixtures.txt"), 1e-12, |case| if case.x.abs() < 1.0 { 1e-14 } else { 0.0 });
}

#[test]
fn lgamma_and_erf() {
    check(include_str!("../data/gamma_and_erf.txt"), 1e-12, |_| 0.0);
}

#[test]
fn bessel_functions_over_tiny_and_huge_orders_and_arguments() {
    check(include_str!("../data/bessel.txt"), 1e-8, |case| {
        // At low orders the function is singular at 0, and its derivatives' terms grow as powers of 1/x.
        if case.a <= 0.5 && case.x < 1.0 { 1e-10 / case.x.powi(case.by_x as i32) } else { 1e-11 }
    });
}

#[test]
fn log_matern_at_zero() {
    check(include_str!("../data/matern_at_zero.txt"), 1e-10, |_| 1e-14);
}

#[test]
fn inverse_functions_and_log1p_ratio() {
    check(include_str!("../data/inverse_functions.txt"), 1e-11, |_| 0.0);
}

#[test]
fn the_log_of_the_normal_cdf_keeps_its_digits_however_it_is_written() {
    check(include_str!("../data/normal_tail.txt"), 1e-10, |_| 0.0);
}

#[test]
fn log_bessel_i_over_small_and_large_orders_and_arguments() {
    // The function is nearly linear for large x, so its higher derivatives are small differences.
    check(include_str!("../data/bessel_i.txt"), 1e-12, |case| {
        if case.by_x > 1 { 1e-12 / case.x.max(1.0) } else { 0.0 }
    });
}

#[test]
fn log_gamma_ratio_keeps_its_derivatives_for_a_huge_argument() {
    check(include_str!("../data/gamma_ratio.txt"), 1e-9, |case| {
        if case.by_a == 0 { 1e-15 * case.x } else { 1e-13 / case.a.powi(case.by_a as i32 + 1) }
    });
}
