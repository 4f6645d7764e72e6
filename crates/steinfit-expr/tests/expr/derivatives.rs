//! Values and derivatives from the tape, against dual numbers.

use std::array::from_fn;
use std::cell::Cell;

use proptest::prelude::*;
use steinfit_expr::{Definition, Node, Tape, Wrt};

use crate::common::{Derivatives, assert_close, derivative, is_close, model, scalar_model, seeded};
use crate::oracle::{nested_derivatives, variable};
use crate::random_formula::{RULES, Tree, tree};

/// On either side of a vector's width and of a block's length.
const LENGTHS: &[usize] = &[1, 2, 3, 7, 8, 9, 17, 63, 65, 257];

/// Rows repeat with a period that no vector's width divides, so that the oracle sees few of them.
const PERIOD: usize = 5;

fn lower(tree: &Tree) -> Definition {
    model(&format!("x: real[2]\nparam a\nparam b\nlog_density = {tree:?}"), 2)
}

/// The value and the derivatives along `path`, and a bound on their rounding errors.
fn expected(tree: &Tree, point: [f64; 4], path: [usize; 4]) -> ([f64; 5], f64) {
    let largest = Cell::new(1.0);
    let variables = from_fn(|index| variable(point[index], path.map(|it| it == index)));
    (nested_derivatives(tree.evaluate(&variables, &largest)), 1e-9 * largest.get())
}

/// Differentiates by each variable of `path` in turn, and checks every row of every stage.
fn check_path(tree: &Tree, path: [usize; 4], points: [[f64; 2]; PERIOD], [a, b]: [f64; 2], rows: usize) {
    let Definition { mut graph, log_density, .. } = lower(tree);
    let mut nodes = vec![log_density];
    for (stage, by) in path.into_iter().enumerate() {
        let wrt = if by < 2 { Wrt::Inputs(by..by + 1) } else { Wrt::Params(by - 2..by - 1) };
        nodes.push(derivative(&mut graph, nodes[stage], &wrt));
    }
    let columns: [Vec<f64>; 2] = from_fn(|at| (0..rows).map(|row| points[row % PERIOD][at]).collect());
    let stored = Tape::compile(&graph, &[], &nodes).bind(&[a, b]).columns(&[&columns[0], &columns[1]], rows);
    let expected = points.map(|[u, v]| expected(tree, [u, v, a, b], path));
    for (at, actual) in stored.into_iter().enumerate() {
        let (order, row) = (at / rows, at % rows);
        let (expected, tolerance) = (expected[row % PERIOD].0[order], expected[row % PERIOD].1);
        assert!(
            expected.is_finite() && is_close(actual, expected, 0.0, tolerance),
            "{tree:?} by {:?}, row {row}: {actual} should be {expected}",
            &path[..order]
        );
    }
}

fn pair() -> impl Strategy<Value = [f64; 2]> {
    prop::array::uniform2(-2.0..2.0)
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn mixed_derivatives_match_to_fourth_order(
        tree in tree(3),
        path in prop::array::uniform4(0..4_usize),
        points in prop::array::uniform5(pair()),
        params in pair(),
        rows in prop::sample::select(LENGTHS),
    ) {
        check_path(&tree, path, points, params, rows);
    }

    #[test]
    fn one_sweep_gives_the_whole_gradient(tree in tree(3), [u, v] in pair(), [a, b] in pair()) {
        let Definition { mut graph, log_density, .. } = lower(&tree);
        let mut slopes = [Node::ZERO; 4];
        for (first, wrt) in [(0, Wrt::Inputs(0..2)), (2, Wrt::Params(0..2))] {
            graph.gradient(log_density, &wrt).into_iter().for_each(|(at, slope)| slopes[first + at] = slope);
        }
        let actual = Tape::compile(&graph, &[], &slopes).bind(&[a, b]).columns(&[&[u], &[v]], 1);
        for (by, actual) in actual.into_iter().enumerate() {
            let ([_, expected, ..], tolerance) = expected(&tree, [u, v, a, b], [by; 4]);
            prop_assert!(is_close(actual, expected, 0.0, tolerance), "by {by}: {actual} should be {expected}");
        }
    }

    #[test]
    fn numerical_jacobian_and_substitution_match(tree in tree(3), [u, v] in pair(), [a, b] in pair()) {
        let text = format!("param x_: vector[2]\nparam a\nparam b\nlog_density = {tree:?}").replace("x[", "x_[");
        let Definition { mut graph, log_density, .. } = model(&text, 1);
        let mut slopes = [0.0; 4];
        for (at, slope) in graph.jacobian_at(&[log_density], &[u, v, a, b]).remove(0) {
            slopes[at] = slope;
        }
        for (by, actual) in slopes.into_iter().enumerate() {
            let ([_, expected, ..], tolerance) = expected(&tree, [u, v, a, b], [by; 4]);
            prop_assert!(is_close(actual, expected, 0.0, tolerance), "by {by}: {actual} should be {expected}");
        }

        let replacements = [graph.input(0), graph.constant(v), graph.param(1), graph.param(0)];
        let replaced = graph.substitute(&[log_density], &replacements);
        let ([expected, ..], tolerance) = expected(&tree, [u, v, a, b], [0; 4]);
        prop_assert!(is_close(graph.evaluate(&replaced, &[u], &[b, a])[0], expected, 0.0, tolerance));
    }
}

/// Random trees often have a fourth derivative of zero; these cover each rule's every mixture.
#[test]
fn every_function_matches_along_every_path() {
    let points = [[0.3, -1.1], [-0.8, 0.4], [1.7, 1.2], [-1.9, -0.2], [0.05, 0.9]];
    for rule in RULES {
        let tree = Tree::Apply(*rule, Box::new([0, 2, 1].map(Tree::Variable)));
        for code in 0..81 {
            check_path(&tree, [1, 3, 9, 27].map(|unit| code / unit % 3), points, [0.6, 0.0], 9);
        }
    }
}

#[test]
fn a_squared_length_is_smooth_at_zero() {
    for formula in ["abs(x)^2", "norm([x, 0])^2", "(norm([x, 2 * x]) / a)^2 * 0.8", "(a * abs(x))^2 / 4"] {
        for values in Derivatives::of(formula).at(2.0, 0.0) {
            assert_close(&values[..5], &[0.0, 0.0, 2.0, 0.0, 0.0], formula);
        }
    }
}

#[test]
fn a_power_of_zero_has_no_slope_in_its_exponent() {
    let derivatives = Derivatives::of("abs(x)^a");
    for values in derivatives.at(1.5, 0.0) {
        let by_exponent = values.iter().zip(&derivatives.orders).filter(|(_, (_, by_x))| *by_x == 0);
        assert_close(&by_exponent.map(|(value, _)| *value).collect::<Vec<_>>(), &[0.0; 5], "0^a");
    }
}

#[test]
fn a_gradient_lists_only_the_variables_that_matter() {
    let text = "param p: vector[5]\nlog_density = p[4] * x + 0 * p[1] + where(p[3] < x, p[2], 1)";
    let Definition { mut graph, log_density, .. } = model(text, 1);
    let gradient = graph.gradient(log_density, &Wrt::Params(0..5));
    assert_eq!(gradient.iter().map(|(index, _)| *index).collect::<Vec<_>>(), [1, 3]);
    assert_eq!(graph.mentioned(&[log_density], &Wrt::Params(0..5)), [1, 2, 3]);
}

#[test]
fn a_held_value_has_no_derivative() {
    let Definition { mut graph, log_density, .. } = scalar_model("x^2");
    let held = graph.hold(log_density);
    let product = graph.mul(held, log_density);
    let slope = derivative(&mut graph, product, &Wrt::Inputs(0..1));
    assert_eq!(graph.evaluate(&[product, slope], &[3.0], &[]), [81.0, 54.0]);
}
