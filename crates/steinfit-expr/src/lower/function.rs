//! The functions of the language.

use super::matrix::{self, Built};
use super::{Array, Shape};
use crate::error::suggestion;
use crate::graph::op::{Binary, Unary};
use crate::{Graph, Node};

const ELEMENTWISE: [(&str, Unary); 24] = [
    ("exp", Unary::Exp),
    ("log", Unary::Log),
    ("log1p", Unary::Log1p),
    ("log1p_ratio", Unary::Log1pRatio(0)),
    ("expm1", Unary::Expm1),
    ("sqrt", Unary::Sqrt),
    ("abs", Unary::Abs),
    ("sin", Unary::Sin),
    ("cos", Unary::Cos),
    ("tan", Unary::Tan),
    ("asin", Unary::Asin),
    ("acos", Unary::Acos),
    ("atan", Unary::Atan),
    ("sinh", Unary::Sinh),
    ("asinh", Unary::Asinh),
    ("tanh", Unary::Tanh),
    ("cosh", Unary::Cosh),
    ("logcosh", Unary::LogCosh),
    ("softplus", Unary::Softplus),
    ("sigmoid", Unary::Sigmoid),
    ("erf", Unary::Erf),
    ("erfc", Unary::Erfc),
    ("log_normal_cdf", Unary::LogNormalCdf(0)),
    ("lgamma", Unary::LogGamma),
];

/// The other functions, with their arguments as messages show them.
const SIGNATURES: [(&str, &str); 27] = [
    ("atan2", "y, x"),
    ("min", "a, b"),
    ("max", "a, b"),
    ("where", "a < b, c, d"),
    ("log_gamma_ratio", "a, k"),
    ("log_bessel_i", "order, z"),
    ("log_hyp0f1", "order, z"),
    ("log_bessel_k", "order, z"),
    ("log_matern", "order, r"),
    ("sum", "v"),
    ("prod", "v"),
    ("dot", "a, b"),
    ("norm", "v"),
    ("logsumexp", "[a, b]"),
    ("quad", "A, x"),
    ("matmul", "A, x"),
    ("transpose", "A"),
    ("diag", "A"),
    ("trace", "A"),
    ("det", "A"),
    ("logdet", "A"),
    ("inverse", "A"),
    ("solve", "A, b"),
    ("mean", "x"),
    ("median", "x"),
    ("sd", "x"),
    ("mad", "x"),
];

/// R's names for densities that are built-in models here.
pub(super) const R_DENSITIES: [&str; 6] = ["dnorm", "dt", "dgamma", "dbeta", "dexp", "dpois"];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    ELEMENTWISE.into_iter().map(|(name, _)| name).chain(SIGNATURES.into_iter().map(|(name, _)| name))
}

/// What to write in place of a function that does not exist. `is_value` if the name is defined as one.
pub(super) fn advice(name: &str, is_value: bool) -> String {
    match (name, suggestion(name, names())) {
        ("ln", _) => "; the natural logarithm is `log`".into(),
        _ if is_value => format!("; a product needs `*`, as in {name}*(…)"),
        ("factorial" | "lfactorial", _) => "; the logarithm of x! is lgamma(x + 1)".into(),
        _ if R_DENSITIES.contains(&name) => "; write the log density out".into(),
        (_, hint) if hint.is_empty() => {
            format!("; the functions are {}", names().collect::<Vec<_>>().join(", "))
        }
        (_, hint) => hint,
    }
}

fn usage(name: &str) -> String {
    let arguments =
        SIGNATURES.iter().find(|(known, _)| *known == name).map_or("a", |(_, arguments)| arguments);
    format!("`{name}` is used as {name}({arguments})")
}

/// Applies `combine` element by element, with single values broadcast.
pub(super) fn elementwise(arguments: &[&Array], mut combine: impl FnMut(&[Node]) -> Node) -> Built {
    let largest =
        arguments.iter().map(|it| it.shape).max_by_key(|shape| (shape.size(), *shape != Shape::Scalar));
    let shape = largest.unwrap_or(Shape::Scalar);
    if let Some(other) = arguments.iter().find(|it| it.shape != shape && it.shape != Shape::Scalar) {
        return Err(format!("cannot combine {} with {shape} element by element", other.shape));
    }
    let element = |at| combine(&arguments.iter().map(|it| it.broadcast(at)).collect::<Vec<_>>());
    Ok(Array { shape, nodes: (0..shape.size()).map(element).collect() })
}

pub(super) fn apply(graph: &mut Graph, name: &str, arguments: &[Array]) -> Built {
    if let ([a], Some((_, op))) = (arguments, ELEMENTWISE.iter().find(|(known, _)| *known == name)) {
        return elementwise(&[a], |it| graph.unary(*op, it[0]));
    }
    let extreme = if name == "min" { Graph::min } else { Graph::max };
    let scalar = |node| Ok(Array::scalar(node));
    match (name, arguments) {
        ("atan2", [y, x]) => elementwise(&[y, x], |it| graph.binary(Binary::Atan2, it[0], it[1])),
        ("min" | "max", [a]) => scalar(reduce(graph, &a.nodes, extreme)),
        ("min" | "max", _) => {
            let longest = arguments.iter().map(|it| it.nodes.len()).max().unwrap_or(0);
            matrix::check_room(graph, [longest, arguments.len(), 1])?;
            elementwise(&arguments.iter().collect::<Vec<_>>(), |it| reduce(graph, it, extreme))
        }
        ("log_matern", [order, r]) => elementwise(&[order, r], |it| log_matern(graph, it[0], it[1])),
        ("log_bessel_k", [order, z]) => elementwise(&[order, z], |it| log_bessel_k(graph, it[0], it[1])),
        ("log_bessel_i" | "log_hyp0f1", [order, _])
            if order.nodes.iter().any(|it| graph.varies_with_params(*it)) =>
        {
            Err(format!("the order of `{name}`, its first argument, cannot mention a parameter"))
        }
        ("log_bessel_i", [order, z]) => elementwise(&[order, z], |it| log_bessel_i(graph, it[0], it[1])),
        ("log_hyp0f1", [b, z]) => elementwise(&[b, z], |it| graph.binary(Binary::LogHyp0f1, it[0], it[1])),
        ("log_gamma_ratio", [a, k]) => elementwise(&[a, k], |it| log_gamma_ratio(graph, it[0], it[1])),
        ("sum", [a]) => scalar(graph.sum(&a.nodes)),
        ("prod", [a]) => scalar(reduce(graph, &a.nodes, Graph::mul)),
        ("dot", [a, b]) if a.shape.as_matrix() == b.shape.as_matrix() => {
            scalar(graph.dot(&a.nodes, &b.nodes))
        }
        ("dot", [a, b]) => Err(format!("dot needs equal shapes, not {} and {}", a.shape, b.shape)),
        ("norm", [a]) => scalar(norm(graph, &a.nodes)),
        ("logsumexp", [a]) => scalar(log_sum_exp(graph, &a.nodes)),
        ("quad", [a, x]) => matrix::quad(graph, a, x),
        ("matmul", [a, b]) => matrix::matmul(graph, a, b),
        ("transpose", [a]) => Ok(a.transposed()),
        ("diag", [a]) => matrix::diag(graph, a),
        ("trace", [a]) => matrix::trace(graph, a),
        ("det", [a]) => matrix::det(graph, a),
        ("logdet", [a]) => matrix::logdet(graph, a),
        ("inverse", [a]) => matrix::inverse(graph, a),
        ("solve", [a, b]) => matrix::solve(graph, a, b),
        _ => Err(usage(name)),
    }
}

fn reduce(graph: &mut Graph, nodes: &[Node], combine: fn(&mut Graph, Node, Node) -> Node) -> Node {
    nodes[1..].iter().fold(nodes[0], |so_far, node| combine(graph, so_far, *node))
}

fn norm(graph: &mut Graph, nodes: &[Node]) -> Node {
    if let [only] = nodes {
        return graph.unary(Unary::Abs, *only);
    }
    let squares = graph.dot(nodes, nodes);
    graph.sqrt(squares)
}

impl Graph {
    /// log Σ exp(term), of at least one term.
    pub fn log_sum_exp(&mut self, terms: &[Node]) -> Node {
        log_sum_exp(self, terms)
    }
}

/// c + log1p Σ exp(aᵢ − c), with c the largest term and aᵢ the others. Keeping c out of the sum leaves
/// nothing to cancel in the derivatives, however far it dominates.
fn log_sum_exp(graph: &mut Graph, terms: &[Node]) -> Node {
    let (mut largest, mut others) = (terms[0], Vec::new());
    for term in &terms[1..] {
        let overtakes = held_less(graph, largest, *term);
        others.push(graph.select(overtakes, largest, *term));
        largest = graph.select(overtakes, *term, largest);
    }
    // Where every term is −∞, so is the result, and −∞ − (−∞) must be avoided.
    let lowest = graph.constant(f64::MIN);
    let all_vanish = held_less(graph, largest, lowest);
    let shift = graph.select(all_vanish, lowest, largest);
    let mut total = Node::ZERO;
    for other in others {
        let shifted = graph.sub(other, shift);
        let share = graph.unary(Unary::Exp, shifted);
        total = graph.add(total, share);
    }
    let excess = graph.unary(Unary::Log1p, total);
    graph.add(largest, excess)
}

/// a < b, where the result is smooth across the change, so that it is no switch.
fn held_less(graph: &mut Graph, a: Node, b: Node) -> Node {
    let less = graph.binary(Binary::Less, a, b);
    graph.hold(less)
}

fn log_matern(graph: &mut Graph, order: Node, r: Node) -> Node {
    let r_squared = graph.square(r);
    graph.binary(Binary::Matern(0), order, r_squared)
}

/// I_ν(z) = (z/2)^ν ₀F₁(; ν + 1; z²/4) / Γ(ν + 1)
fn log_bessel_i(graph: &mut Graph, order: Node, z: Node) -> Node {
    let (b, half) = (graph.shift(order, 1.0), graph.scale(0.5, z));
    let (square, log_half) = (graph.square(z), graph.unary(Unary::Log, half));
    let quarter = graph.scale(0.25, square);
    let (series, log_power) =
        (graph.binary(Binary::LogHyp0f1, b, quarter), graph.binary(Binary::Gate, order, log_half));
    let (top, bottom) = (graph.add(series, log_power), graph.unary(Unary::LogGamma, b));
    graph.sub(top, bottom)
}

/// log(Γ(a + k) / (Γ(a) aᵏ)) = k(log1p(u)/u − 1) + (k − ½) log1p(u) + δ(a + k) − δ(a), with u = k/a and
/// δ Stirling's error. No term grows with a.
fn log_gamma_ratio(graph: &mut Graph, a: Node, k: Node) -> Node {
    let (u, end) = (graph.div(k, a), graph.add(a, k));
    let [ratio, log] = [Unary::Log1pRatio(0), Unary::Log1p].map(|op| graph.unary(op, u));
    let (excess, power) = (graph.shift(ratio, -1.0), graph.shift(k, -0.5));
    let [after, before] = [end, a].map(|it| graph.unary(Unary::StirlingError(0), it));
    let (approximation, error) = (graph.dot(&[k, power], &[excess, log]), graph.sub(after, before));
    graph.add(approximation, error)
}

fn log_bessel_k(graph: &mut Graph, order: Node, z: Node) -> Node {
    let (matern, log_z) = (log_matern(graph, order, z), graph.unary(Unary::Log, z));
    let log_power = graph.mul(order, log_z);
    graph.sub(matern, log_power)
}
