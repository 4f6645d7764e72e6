//! The objective against the Stein kernel as it is defined, with the kernel's derivatives by finite differences.

use steinfit::{Kernel, Method, Options, Rank};

use crate::common::*;

type Point = [f64; 2];
type Matrix = [Point; 2];

const LOG_DENSITY: &str = "-u^2/2 - v^4/4 + u*v/3";
const IDENTITY: Matrix = [[1.0, 0.0], [0.0, 1.0]];

fn score([u, v]: Point) -> Point {
    [-u + v / 3.0, -v.powi(3) + u / 3.0]
}

fn kernel(family: Kernel, bandwidth: f64, x: Point, y: Point) -> f64 {
    let r = (x[0] - y[0]).hypot(x[1] - y[1]) / bandwidth;
    match family {
        Kernel::Imq => (1.0 + r * r).powf(-0.5),
        Kernel::Gaussian => (-r * r / 2.0).exp(),
        _ => (1.0 + 5f64.sqrt() * r + 5.0 * r * r / 3.0) * (-5f64.sqrt() * r).exp(),
    }
}

/// div(q·f)/q = s·f + div f
fn stein_operator(field: impl Fn(Point) -> Point, x: Point) -> f64 {
    const STEP: f64 = 1e-4;
    let moved =
        |axis: usize, step: f64| field(std::array::from_fn(|k| x[k] + step * f64::from(k == axis)))[axis];
    (0..2)
        .map(|axis| score(x)[axis] * field(x)[axis] + (moved(axis, STEP) - moved(axis, -STEP)) / (2.0 * STEP))
        .sum()
}

/// The mean over distinct pairs of the operator applied on both sides of m(x)·K(x,y)·m(y)ᵀ.
fn definition(m: impl Fn(Point) -> Matrix, matrix_kernel: impl Fn(Point, Point) -> Matrix) -> f64 {
    let points: Vec<Point> =
        column("plane", "u").into_iter().zip(column("plane", "v")).map(Into::into).collect();
    let entry = |x: Point, y: Point, i: usize, j: usize| -> f64 {
        let (left, middle, right) = (m(x), matrix_kernel(x, y), m(y));
        (0..4).map(|k| left[i][k / 2] * middle[k / 2][k % 2] * right[j][k % 2]).sum()
    };
    let pair = |x, y| {
        stein_operator(|x| [0, 1].map(|i| stein_operator(|y| [0, 1].map(|j| entry(x, y, i, j)), y)), x)
    };
    let pairs = (1..points.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
    mean(&pairs.map(|(i, j)| pair(points[i], points[j])).collect::<Vec<_>>())
}

fn scaled(matrix: Matrix, factor: f64) -> Matrix {
    matrix.map(|row| row.map(|entry| factor * entry))
}

#[track_caller]
fn assert_objective(options: Options, expected: f64) {
    for (rank, tolerance) in [(Rank::Exact, 1e-6), (Rank::Landmarks(150), 2e-2)] {
        assert_close(fit(&data("plane"), &options.clone().rank(rank)).objective(), expected, tolerance);
    }
}

fn ksd() -> Options {
    Options::formula(LOG_DENSITY).method(Method::Ksd).bandwidth([3.0])
}

#[test]
fn each_kernel_with_and_without_a_scalar_diffusion() {
    for family in [Kernel::Imq, Kernel::Gaussian, Kernel::Matern52] {
        let plain = |x, y| scaled(IDENTITY, kernel(family, 3.0, x, y));
        assert_objective(ksd().kernel([family]), definition(|_| IDENTITY, plain));
        let decaying = |[u, v]: Point| scaled(IDENTITY, 1.0 / (2.0 + u * u + v * v));
        assert_objective(ksd().kernel([family]).diffusion("1/(2 + u^2 + v^2)"), definition(decaying, plain));
    }
}

const FULL: &str = "[[1, u/3], [sin(v), 2]]";

fn full([u, v]: Point) -> Matrix {
    [[1.0, u / 3.0], [v.sin(), 2.0]]
}

#[test]
fn a_kernel_times_a_matrix() {
    let expected =
        definition(full, |x, y| scaled([[2.0, -0.7], [-0.7, 1.0]], kernel(Kernel::Imq, 3.0, x, y)));
    assert_objective(ksd().diffusion(FULL).kernel_matrix("[[2, -0.7], [-0.7, 1]]"), expected);
}

#[test]
fn one_kernel_for_each_coordinate() {
    let diagonal = |x, y| [[kernel(Kernel::Gaussian, 2.0, x, y), 0.0], [0.0, kernel(Kernel::Imq, 4.0, x, y)]];
    let options = ksd().diffusion(FULL).kernel([Kernel::Gaussian, Kernel::Imq]).bandwidth([2.0, 4.0]);
    assert_objective(options, definition(full, diagonal));
}
