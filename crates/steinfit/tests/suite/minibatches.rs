//! The stochastic optimisers.

use steinfit::{Method, Optimizer, Options};

use crate::common::*;

fn student(method: Method) -> Options {
    Options::model("student-t").fix("nu", 5.0).method(method)
}

#[test]
fn natural_steps_reach_the_minimum_from_a_poor_start() {
    for method in [Method::Sm, Method::Ksd] {
        let minimum = fit(&data("student"), &student(method));
        let options = student(method).init("loc", 18.0).optimizer(Optimizer::NaturalSgd).batch(50).step(0.03);
        let stochastic = fit(&data("student"), &options);
        for it in &minimum.parameters()[..2] {
            assert_estimate_within(&stochastic, &it.name, it.estimate, it.std_error.unwrap(), 0.3);
        }
        let path = stochastic.trace().column("loc").unwrap();
        assert_eq!((path.len(), path[0]), (2001, 18.0));
    }
}

#[test]
fn plain_steps_on_all_rows_are_gradient_descent() {
    // The objective is (m − mean)²/2 and a constant, so each step closes the same share of the gap.
    let options = Options::formula("-(x - m)^2/2").optimizer(Optimizer::Sgd).batch(300).step(0.25).steps(3);
    let (fit, target) = (fit(&data("student"), &options), mean(&column("student", "x")));
    for (step, m) in fit.trace().column("m").unwrap().iter().enumerate() {
        assert_close(*m, target + (1.0 - target) * 0.75f64.powi(step as i32), 1e-12);
    }
    assert_eq!((warning_codes(&fit), get(&fit, "m").std_error), (vec!["not-converged"], None));
}

#[test]
fn divergence_is_no_estimate() {
    let options = Options::formula("-(x - m)^2/2").optimizer(Optimizer::Sgd).step(100.0);
    assert_contains(&estimation_error(&data("student"), &options), &["diverged", ".step("]);
}
