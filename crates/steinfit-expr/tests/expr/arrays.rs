//! Vectors and matrices.

use steinfit_expr::Shape::{Matrix, Scalar, Vector};

use crate::common::{Derivatives, assert_close, constant, model, try_constant};

#[test]
fn shapes_and_elements() {
    for (text, shape, elements) in [
        ("2 * [1, 2, 3,] - 1", Vector(3), &[1, 3, 5][..]),
        ("[1, 2] * [3, 4]", Vector(2), &[3, 8]),
        ("A^2", Matrix(2, 3), &[1, 4, 9, 16, 25, 36]),
        ("A[2, 1]", Scalar, &[4]),
        ("A[2][3]", Scalar, &[6]),
        ("A[2]", Vector(3), &[4, 5, 6]),
        ("A[1:2, 2]", Vector(2), &[2, 5]),
        ("A[1:2, 1 + 1:3]", Matrix(2, 2), &[2, 3, 5, 6]),
        ("[7, 8, 9][2:2]", Vector(1), &[8]),
        ("sum(A)", Scalar, &[21]),
        ("prod(A)", Scalar, &[720]),
        ("[min(A), max(A), min(4, 2, 3)]", Vector(3), &[1, 6, 2]),
        ("max([1, 5], 3)", Vector(2), &[3, 5]),
        ("[norm([3, -4]), norm(-2)]", Vector(2), &[5, 2]),
        ("dot(A, A)", Scalar, &[91]),
        ("transpose(A)", Matrix(3, 2), &[1, 4, 2, 5, 3, 6]),
        ("matmul(A, [1, 0, -1])", Vector(2), &[-2, -2]),
        ("matmul([1, -1], A)", Vector(3), &[-3, -3, -3]),
        ("matmul([1, 2], [3, 4])", Scalar, &[11]),
        ("matmul([1, 2], transpose([3, 4]))", Matrix(2, 2), &[3, 4, 6, 8]),
        ("matmul(A, transpose(A))", Matrix(2, 2), &[14, 32, 32, 77]),
        ("quad([[1, 2], [3, 4]], [5, 6])", Scalar, &[319]),
        ("diag([1, 2])", Matrix(2, 2), &[1, 0, 0, 2]),
        ("diag([[1, 2], [3, 4]])", Vector(2), &[1, 4]),
        ("trace([[1, 2], [3, 4]])", Scalar, &[5]),
        ("inverse([[1, 2, 3], [0, 1, 4], [5, 6, 0]])", Matrix(3, 3), &[-24, 18, 5, 20, -15, -4, -5, 4, 1]),
        ("inverse([[0, 1], [1, 0]])", Matrix(2, 2), &[0, 1, 1, 0]),
        ("det([[1, 2, 3], [0, 1, 4], [5, 6, 0]])", Scalar, &[1]),
        ("[det([[0, 1], [1, 0]]), det(7), det([[1, 1, 1], [1, 1, 1], [1, 1, 1]])]", Vector(3), &[-1, 7, 0]),
        ("exp([logdet([[2, 1], [1, 3]]), logdet([[0, -2], [3, 1]])])", Vector(2), &[5, 6]),
        ("solve([[1e-20, 1], [1, 1]], [1, 2])", Vector(2), &[1, 1]),
    ] {
        let (actual_shape, actual) = constant(&text.replace('A', "[[1, 2, 3], [4, 5, 6]]"));
        assert_eq!(actual_shape, shape, "{text}");
        assert_close(&actual, &elements.iter().map(|it| f64::from(*it)).collect::<Vec<_>>(), text);
    }
}

/// The inverse of min(i, j) is the second-difference matrix. The sizes lie on either side of the one at
/// which symmetric matrices stop being pivoted.
#[test]
fn inverse_of_a_symmetric_parameter() {
    for n in [1, 5, 20, 21] {
        let model = model(&format!("param K: symmetric[{n}]\nreport S = inverse(K)\nlog_density = x"), 1);
        let upper = || (1..=n).flat_map(|i| (i..=n).map(move |j| (i, j)));
        let params: Vec<f64> = upper().map(|(i, _)| f64::from(i)).collect();
        let second_difference = |(i, j)| match j - i {
            0 if i == n => 1.0,
            0 => 2.0,
            1 => -1.0,
            _ => 0.0,
        };
        let nodes: Vec<_> = model.reports.iter().map(|(_, node)| *node).collect();
        let expected: Vec<f64> = upper().map(second_difference).collect();
        assert_close(&model.graph.evaluate(&nodes, &[], &params), &expected, &format!("size {n}"));
    }
}

#[test]
fn determinants_have_the_derivatives_of_their_expansions() {
    for (formula, expansion) in [
        ("det([[x, 2, 0], [a, x, 1], [1, 0, a]])", "a * x^2 - 2 * a^2 + 2"),
        ("logdet([[x, -2], [a, x]])", "log(x^2 + 2 * a)"),
        ("logdet([[a, x], [x, 9]])", "log(9 * a - x^2)"),
    ] {
        for x in [0.0, -0.5, 2.0] {
            let [actual, expected] = [formula, expansion].map(|it| Derivatives::of(it).at(1.5, x).concat());
            assert_close(&actual, &expected, formula);
        }
    }
}

#[test]
fn logdet_is_undefined_for_a_negative_determinant_or_an_indefinite_symmetric_matrix() {
    for text in ["logdet([[1, 2], [3, 4]])", "logdet(diag([-1, -1]))"] {
        assert!(constant(text).1[0].is_nan(), "{text}");
    }
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    for (text, complaint) in [
        ("[1, 2] + [1, 2, 3]", "a vector of length 2 with a vector of length 3"),
        ("[[1, 2], [3, 4]] * [1, 2]", "a vector of length 2 with a 2×2 matrix"),
        ("[[1, 2], [3]]", "vectors of one length"),
        ("[[[1]]]", "this is a 1×1 matrix"),
        ("[1, 2][0]", "from 1 to 2"),
        ("[1, 2][3]", "from 1 to 2"),
        ("[1, 2][1.5]", "whole number"),
        ("[1, 2][2:1]", "range is empty"),
        ("[1, 2][1, 1]", "too many indices"),
        ("dot([1, 2], [1, 2, 3])", "equal shapes"),
        ("matmul([[1, 2]], [1, 2, 3])", "cannot multiply a 1×2 matrix"),
        ("quad([[1, 2], [3, 4]], [1, 2, 3])", "cannot take"),
        ("solve([[1, 2], [3, 4]], [1, 2, 3])", "cannot take"),
        ("inverse([[1, 2]])", "square"),
        ("trace([1, 2])", "square"),
        ("logdet([1, 2])", "square"),
    ] {
        let message = try_constant(text).expect_err(text).to_string();
        assert!(message.contains(complaint), "{message}");
    }
}
