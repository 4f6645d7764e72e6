//! Linear algebra, expanded into scalar operations.

use super::{Array, Shape};
use crate::graph::op::{Binary, Unary};
use crate::{Graph, Node};

/// Above this size a symmetric matrix is solved without pivoting, which takes a sixth of the operations
/// and is stable when the matrix is definite.
const MAX_PIVOTED_SYMMETRIC: usize = 20;

/// A result, or why there is none.
pub(super) type Built = Result<Array, String>;

pub(super) fn check_room(graph: &Graph, factors: [usize; 3]) -> Result<(), String> {
    graph.check_room(factors.into_iter().fold(1, usize::saturating_mul)).map_err(|error| error.to_string())
}

fn side(a: &Array) -> Result<usize, String> {
    match a.shape.as_matrix() {
        (rows, columns) if rows == columns => Ok(rows),
        _ => Err(format!("this needs a square matrix, not {}", a.shape)),
    }
}

pub(super) fn matmul(graph: &mut Graph, a: &Array, b: &Array) -> Built {
    let (inner, columns) = b.shape.as_matrix();
    let a_is_row = matches!(a.shape, Shape::Vector(length) if length == inner);
    let (rows, a_columns) = if a_is_row { (1, inner) } else { a.shape.as_matrix() };
    if a_columns != inner {
        return Err(format!("cannot multiply {} by {}", a.shape, b.shape));
    }
    check_room(graph, [rows, inner, columns])?;
    let b_columns = b.transposed().nodes;
    let product = Array::matrix(rows, columns, |row, column| {
        graph.dot(&a.nodes[row * inner..][..inner], &b_columns[column * inner..][..inner])
    });
    Ok(match (a_is_row, b.shape) {
        (false, Shape::Matrix(..)) => product,
        (true, Shape::Scalar | Shape::Vector(_)) => Array::scalar(product.nodes[0]),
        _ => Array::vector(product.nodes),
    })
}

/// xᵀAx. Taking each pair once halves the work in every derivative.
pub(super) fn quad(graph: &mut Graph, a: &Array, x: &Array) -> Built {
    let n = side(a)?;
    if x.shape.as_matrix() != (n, 1) {
        return Err(format!("quad(A, x) cannot take {} with {}", a.shape, x.shape));
    }
    let partial_sums: Vec<Node> = (0..n)
        .map(|i| {
            let pair = |j| if j == i { a.at(i, i) } else { graph.add(a.at(i, j), a.at(j, i)) };
            let coefficients: Vec<Node> = (i..n).map(pair).collect();
            graph.dot(&coefficients, &x.nodes[i..])
        })
        .collect();
    Ok(Array::scalar(graph.dot(&x.nodes, &partial_sums)))
}

pub(super) fn diag(graph: &Graph, a: &Array) -> Built {
    if let Shape::Matrix(..) = a.shape {
        return Ok(Array::vector((0..side(a)?).map(|i| a.at(i, i)).collect()));
    }
    let n = a.nodes.len();
    check_room(graph, [n, n, 1])?;
    Ok(Array::matrix(n, n, |i, j| if i == j { a.nodes[i] } else { Node::ZERO }))
}

pub(super) fn trace(graph: &mut Graph, a: &Array) -> Built {
    let diagonal: Vec<Node> = (0..side(a)?).map(|i| a.at(i, i)).collect();
    Ok(Array::scalar(graph.sum(&diagonal)))
}

pub(super) fn inverse(graph: &mut Graph, a: &Array) -> Built {
    let n = side(a)?;
    let identity = Array::matrix(n, n, |i, j| if i == j { Node::ONE } else { Node::ZERO });
    let inverse = solve(graph, a, &identity)?;
    Ok(if a.is_symmetric() { Array::matrix(n, n, |i, j| inverse.at(i.max(j), i.min(j))) } else { inverse })
}

/// A⁻¹b, by Gaussian elimination.
pub(super) fn solve(graph: &mut Graph, a: &Array, b: &Array) -> Built {
    let n = side(a)?;
    let (b_rows, width) = b.shape.as_matrix();
    if b_rows != n {
        return Err(format!("solve(A, b) cannot take {} with {}", a.shape, b.shape));
    }
    let pivoted = n <= MAX_PIVOTED_SYMMETRIC || !a.is_symmetric();
    check_room(graph, [n, n, n / 3 + width])?;
    let mut rows: Vec<Vec<Node>> =
        (0..n).map(|i| [&a.nodes[i * n..][..n], &b.nodes[i * width..][..width]].concat()).collect();
    eliminate(graph, &mut rows, pivoted);
    let mut solution = vec![Node::ZERO; n * width];
    for (i, row) in rows.iter().enumerate().rev() {
        for column in 0..width {
            let later: Vec<Node> = (i + 1..n).map(|j| solution[j * width + column]).collect();
            let known = graph.dot(&row[i + 1..n], &later);
            let rest = graph.sub(row[n + column], known);
            solution[i * width + column] = graph.div(rest, row[i]);
        }
    }
    Ok(Array { shape: b.shape, nodes: solution })
}

pub(super) fn det(graph: &mut Graph, a: &Array) -> Built {
    let mut product = Node::ONE;
    for pivot in pivots(graph, a, true)? {
        // The pivots after a zero one are undefined.
        let is_zero = graph.binary(Binary::Equal, product, Node::ZERO);
        let (is_singular, longer) = (graph.hold(is_zero), graph.mul(product, pivot));
        product = graph.select(is_singular, Node::ZERO, longer);
    }
    Ok(Array::scalar(product))
}

/// Undefined for a symmetric matrix that is not definite, even if its determinant is positive: a normal
/// density with such a precision has no constant.
pub(super) fn logdet(graph: &mut Graph, a: &Array) -> Built {
    let pivoted = !a.is_symmetric();
    let mut factors = pivots(graph, a, pivoted)?;
    if pivoted {
        let mut sign = Node::ONE;
        for factor in &mut factors {
            let own_sign = graph.unary(Unary::Sign, *factor);
            (sign, *factor) = (graph.mul(sign, own_sign), graph.mul(own_sign, *factor));
        }
        factors.push(sign);
    }
    let logs: Vec<Node> = factors.into_iter().map(|it| graph.unary(Unary::Log, it)).collect();
    Ok(Array::scalar(graph.sum(&logs)))
}

/// Factors whose product is the determinant.
fn pivots(graph: &mut Graph, a: &Array, pivoted: bool) -> Result<Vec<Node>, String> {
    let n = side(a)?;
    check_room(graph, [n, n, n / 3])?;
    let mut rows: Vec<Vec<Node>> = a.nodes.chunks(n).map(<[Node]>::to_vec).collect();
    let swaps = eliminate(graph, &mut rows, pivoted);
    let mut pivots: Vec<Node> = (0..n).map(|k| rows[k][k]).collect();
    for (k, swap) in swaps {
        let negated = graph.scale(-1.0, pivots[k]);
        pivots[k] = graph.select(swap, negated, pivots[k]);
    }
    Ok(pivots)
}

/// Makes the rows upper triangular. Returns each condition on which two were swapped, with its column.
fn eliminate(graph: &mut Graph, rows: &mut [Vec<Node>], pivoted: bool) -> Vec<(usize, Node)> {
    let mut swaps = Vec::new();
    for k in 0..rows.len() {
        let (done, below) = rows.split_at_mut(k + 1);
        let pivot_row = &mut done[k];
        if pivoted {
            for row in below.iter_mut() {
                swaps.push((k, keep_larger_first(graph, &mut pivot_row[k..], &mut row[k..])));
            }
        }
        for (i, row) in (k + 1..).zip(below) {
            // Without pivoting the remaining block stays symmetric, and only its upper half is kept.
            let (leading, first) = if pivoted { (row[k], k + 1) } else { (pivot_row[i], i) };
            let factor = graph.div(leading, pivot_row[k]);
            for j in first..row.len() {
                let eliminated = graph.mul(factor, pivot_row[j]);
                row[j] = graph.sub(row[j], eliminated);
            }
        }
    }
    swaps
}

/// Swaps two rows wherever the second begins with the larger number, and returns that condition.
fn keep_larger_first(graph: &mut Graph, first: &mut [Node], second: &mut [Node]) -> Node {
    if second[0] == Node::ZERO {
        return Node::ZERO;
    }
    let sizes = [first[0], second[0]].map(|leading| graph.unary(Unary::Abs, leading));
    let swap = graph.binary(Binary::Less, sizes[0], sizes[1]);
    // The solution is smooth where the pivot changes, so this is no switch.
    let swap = graph.hold(swap);
    for (a, b) in first.iter_mut().zip(second) {
        (*a, *b) = (graph.select(swap, *b, *a), graph.select(swap, *a, *b));
    }
    swap
}
