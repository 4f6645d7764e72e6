//! The SIMD tape, against plain scalar arithmetic.

use proptest::prelude::*;
use steinfit_expr::{Definition, Graph, Node, Tape, Wrt};

use crate::common::{derivative, is_close, model, scalar_model, seeded};
use crate::random_formula::tree;

/// Each with both signs, and NaN. The SIMD `log1p` and `^` overflow early near `f64::MAX`, so it is left out.
fn special_values() -> Vec<f64> {
    let sizes = [
        0.0,
        5e-324,
        f64::MIN_POSITIVE,
        1e-200,
        1e-17,
        1e-8,
        0.5,
        1.0,
        1.0 + f64::EPSILON,
        2.0,
        3.0,
        std::f64::consts::PI,
        19.9,
        20.1,
        100.5,
        709.7,
        709.8,
        745.0,
        746.0,
        1e6,
        1e15,
        1e22,
        1e200,
        1e300,
        f64::INFINITY,
    ];
    sizes.into_iter().flat_map(|size| [size, -size]).chain([f64::NAN]).collect()
}

fn assert_tape_is_scalar(formula: &str, graph: &Graph, node: Node, columns: &[&[f64]], params: &[f64]) {
    let stored = Tape::compile(graph, &[], &[node]).bind(params).columns(columns, columns[0].len());
    for (row, actual) in stored.into_iter().enumerate() {
        let inputs: Vec<f64> = columns.iter().map(|column| column[row]).collect();
        let expected = graph.evaluate(&[node], &inputs, params)[0];
        assert!(
            is_close(actual, expected, 8.0 * f64::EPSILON, 1e-322),
            "{formula} at {inputs:?}, {params:?}: {actual:e} should be {expected:e}"
        );
    }
}

#[test]
fn functions_of_one_number_agree_on_special_values() {
    let functions =
        "exp log log1p expm1 sqrt abs sin cos tan tanh cosh logcosh softplus sigmoid erf lgamma".split(' ');
    for formula in functions.map(|name| format!("{name}(x)")) {
        let Definition { mut graph, log_density, .. } = scalar_model(&formula);
        let slope = derivative(&mut graph, log_density, &Wrt::Inputs(0..1));
        let curvature = derivative(&mut graph, slope, &Wrt::Inputs(0..1));
        for node in [log_density, slope, curvature] {
            assert_tape_is_scalar(&formula, &graph, node, &[&special_values()], &[]);
        }
    }
}

#[test]
fn functions_of_two_numbers_agree_on_special_values_in_rows_or_parameters() {
    let values = special_values();
    let (left, right): (Vec<f64>, Vec<f64>) =
        values.iter().flat_map(|u| values.iter().map(move |v| (*u, *v))).unzip();
    for pattern in [
        "U + V",
        "U - V",
        "U * V",
        "U / V",
        "U^V",
        "U * V + U",
        "atan2(U, V)",
        "min(U, V)",
        "max(U, V)",
        "where(U <= V, U, 7)",
        "where(U == V, 7, V)",
        "log_matern(U, V)",
    ] {
        for (u, v) in [("x[1]", "x[2]"), ("x[1]", "a"), ("a", "x[1]")] {
            let formula = pattern.replace('U', u).replace('V', v);
            let Definition { graph, log_density, .. } =
                model(&format!("x: real[2]\nparam a\nlog_density = {formula}"), 2);
            if v == "x[2]" {
                assert_tape_is_scalar(&formula, &graph, log_density, &[&left, &right], &[]);
            } else {
                for a in &values {
                    assert_tape_is_scalar(&formula, &graph, log_density, &[&values], &[*a]);
                }
            }
        }
    }
}

#[test]
fn sums_and_stores_cover_exactly_the_rows_asked_for() {
    let Definition { mut graph, log_density, .. } = scalar_model("a * x^2");
    let (x, a) = (graph.input(0), graph.param(0));
    let tape = Tape::compile(&graph, &[log_density, x, a, Node::ONE, x], &[x, a, log_density]);
    assert_eq!((tape.sums(), tape.stores()), (5, 3));
    let column: Vec<f64> = (1..=1100).map(f64::from).collect();
    for rows in (0..20).chain([63, 64, 65, 255, 256, 257, 1031]) {
        let (mut sums, mut stores) = ([100.0; 5], vec![f64::NAN; 3 * rows]);
        tape.bind(&[3.0]).run(&[&column], rows, &mut sums, &mut stores);
        let n = rows as f64;
        let triangle = n * (n + 1.0) / 2.0;
        assert_eq!(sums.map(|sum| sum - 100.0), [triangle * (2.0 * n + 1.0), triangle, 3.0 * n, n, triangle]);
        let squares = column[..rows].iter().map(|x| 3.0 * x * x).collect();
        assert_eq!(stores, [column[..rows].to_vec(), vec![3.0; rows], squares].concat());
    }
}

#[test]
fn a_tape_with_too_many_live_values_for_the_cache_is_still_right() {
    for count in [100, 20_000] {
        let mut graph = Graph::default();
        let x = graph.input(0);
        // Every term is needed twice, far apart.
        let terms: Vec<Node> = (1..=count).map(|k| graph.shift(x, f64::from(k))).collect();
        let roots = [graph.sum(&terms), graph.dot(&terms, &terms)];
        let column: Vec<f64> = (0..75).map(f64::from).collect();
        let total =
            |power| column.iter().map(move |x| (1..=count).map(|k| (x + f64::from(k)).powi(power)).sum());
        let expected: Vec<f64> = total(1).chain(total(2)).collect();
        assert_eq!(Tape::compile(&graph, &[], &roots).bind(&[]).columns(&[&column], 75), expected);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_row_gives_the_same_bits_wherever_it_stands(
        tree in tree(3),
        rows in prop::collection::vec((-2.0..2.0, -2.0..2.0), 1..40),
    ) {
        let Definition { graph, log_density, .. } =
            model(&format!("x: real[2]\nparam a\nparam b\nlog_density = {tree:?}"), 2);
        let tape = Tape::compile(&graph, &[], &[log_density]);
        let bound = tape.bind(&[0.4, -1.2]);
        let (u, v): (Vec<f64>, Vec<f64>) = rows.iter().copied().unzip();
        let alone: Vec<f64> = rows.iter().map(|(u, v)| bound.columns(&[&[*u], &[*v]], 1)[0]).collect();
        prop_assert_eq!(bound.columns(&[&u, &v], rows.len()), alone);
    }
}

#[test]
fn collected_terms_give_the_same_sums_and_stores_in_any_units() {
    let Definition { mut graph, log_density, .. } =
        model("x: real\nparam m\nparam s\nlog_density = -3*log1p(((x - m)/s)^2/5)", 1);
    let score = derivative(&mut graph, log_density, &Wrt::Inputs(0..1));
    let slope = derivative(&mut graph, score, &Wrt::Inputs(0..1));
    let loss = graph.dot(&[score, Node::ONE], &[score, slope]);
    let nodes = [
        loss,
        derivative(&mut graph, loss, &Wrt::Params(0..1)),
        derivative(&mut graph, loss, &Wrt::Params(1..2)),
    ];
    let tape = Tape::compile_collected(&mut graph, &nodes, &nodes[2..]);
    for (origin, unit) in [(0.0, 1.0), (1e9, 1.0), (0.0, 1e-70), (0.0, 1e70)] {
        let column: Vec<f64> = (0..301).map(|row| origin + unit * f64::from(row).tan()).collect();
        let (params, mut sums, mut stores) = ([origin + 0.3 * unit, 2.0 * unit], [0.0; 3], [0.0; 301]);
        tape.bind(&params).run(&[&column], 301, &mut sums, &mut stores);
        let rows: Vec<Vec<f64>> = column.iter().map(|x| graph.evaluate(&nodes, &[*x], &params)).collect();
        let size = |k: usize| rows.iter().map(|it| it[k].abs()).sum::<f64>();
        for (k, sum) in sums.iter().enumerate() {
            assert!((sum - rows.iter().map(|it| it[k]).sum::<f64>()).abs() < 1e-13 * size(k), "{unit} {k}");
        }
        assert!(rows.iter().zip(stores).all(|(row, stored)| (row[2] - stored).abs() < 1e-15 * size(2)));
    }
}
