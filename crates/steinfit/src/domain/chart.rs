//! Maps from unconstrained coordinates y onto a domain, so that integration and sampling know no domain.
//!
//! A bound is reached by exp or by the logistic function, which turns a pole there into an exponential tail.
//! Measures are Lebesgue's, on the simplex in all parts but the last, and surface area on the sphere.

use std::f64::consts::{PI, TAU};

use steinfit_expr::{Binary, Graph, Node, Unary};

use super::Domain;

/// The smallest distance from zero, and the reciprocal of the largest, at which formulas are trusted.
const TINY: f64 = 1e-100;
const ANY: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// One to one, with a seam. It covers the sphere only in two and three coordinates, and leaves a polygon's
    /// plane as it is.
    Quadrature,
    /// On the sphere it has no seam: a direction gets a radius, whose own density is part of the Jacobian.
    Particles,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
enum Shape {
    /// Each coordinate's ends, and whether it is an angle.
    Ranges(Vec<([f64; 2], bool)>),
    Circle,
    Globe,
    /// Breaking a stick.
    Parts,
    /// The direction of y.
    Direction,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Chart {
    shape: Shape,
    /// The number of coordinates y.
    pub size: usize,
}

impl Chart {
    pub fn new(domain: &Domain, dimension: usize, purpose: Purpose) -> Self {
        let (shape, size) = match (domain, purpose) {
            (Domain::Simplex, _) => (Shape::Parts, dimension - 1),
            (Domain::Sphere, Purpose::Particles) => (Shape::Direction, dimension),
            (Domain::Sphere, _) => (if dimension == 2 { Shape::Circle } else { Shape::Globe }, dimension - 1),
            _ => {
                let own = |it: &Domain| {
                    if it.is_discrete() { (ANY, false) } else { (it.range(), *it == Domain::Torus) }
                };
                (Shape::Ranges((0..dimension).map(|axis| own(domain.axis(axis))).collect()), dimension)
            }
        };
        Self { shape, size }
    }

    /// Of the log of the radius, if there is one. It is that of a standard normal point, so a uniform direction is nearly that.
    pub fn radial_sd(&self) -> f64 {
        if let Shape::Direction = self.shape { (2.0 * self.size as f64).sqrt().recip() } else { 0.0 }
    }

    /// Whether y is x.
    pub fn is_identity(&self) -> bool {
        (0..self.size).all(|axis| self.keeps(axis))
    }

    /// Whether this y is that x.
    pub fn keeps(&self, axis: usize) -> bool {
        matches!(&self.shape, Shape::Ranges(ranges) if ranges[axis].0 == ANY)
    }

    /// x and log |dx/dy|, with y as the first inputs.
    pub fn nodes(&self, graph: &mut Graph) -> (Vec<Node>, Node) {
        let y: Vec<Node> = (0..self.size).map(|axis| graph.input(axis)).collect();
        let (x, log_slopes): (Vec<Node>, Vec<Node>) = match &self.shape {
            Shape::Ranges(ranges) => y.iter().zip(ranges).map(|(y, it)| onto_range(graph, *y, it.0)).unzip(),
            Shape::Circle | Shape::Globe => {
                let (angle, log_slope) = onto_range(graph, y[0], [-PI, PI]);
                let (mut x, mut log_slopes) =
                    ([Unary::Cos, Unary::Sin].map(|op| graph.unary(op, angle)).to_vec(), vec![log_slope]);
                if let Some(y) = y.get(1) {
                    // Area is uniform in the height, and √(1 − height²) is 1/cosh(y/2).
                    let (height, log_slope) = onto_range(graph, *y, [-1.0, 1.0]);
                    let half = graph.scale(0.5, *y);
                    let cosh = graph.unary(Unary::Cosh, half);
                    x = vec![graph.div(x[0], cosh), graph.div(x[1], cosh), height];
                    log_slopes.push(log_slope);
                }
                (x, log_slopes)
            }
            Shape::Parts => {
                let (mut logs, mut log_rest) = (Vec::new(), Node::ZERO);
                for y in y {
                    let [taken, left] = log_shares(graph, y);
                    logs.push(graph.add(log_rest, taken));
                    log_rest = graph.add(log_rest, left);
                }
                logs.push(log_rest);
                (logs.iter().map(|log| graph.unary(Unary::Exp, *log)).collect(), logs)
            }
            Shape::Direction => {
                let (square, sd) = (graph.dot(&y, &y), self.radial_sd());
                let radius = graph.sqrt(square);
                let log_radius = graph.unary(Unary::Log, radius);
                let (log_squared, constant) =
                    (graph.square(log_radius), graph.constant(-(sd * TAU.sqrt()).ln()));
                let terms = vec![
                    graph.scale(-0.5 / (sd * sd), log_squared),
                    graph.scale(-(self.size as f64), log_radius),
                    constant,
                ];
                (y.iter().map(|y| graph.div(*y, radius)).collect(), terms)
            }
        };
        (x, graph.sum(&log_slopes))
    }

    /// The y of a point. One on the boundary is taken to the nearest that can be told from it.
    pub fn locate(&self, x: &[f64]) -> Vec<f64> {
        let angle = |angle: f64| from_range(angle - TAU * (angle / TAU).round(), [-PI, PI]);
        let y: Vec<f64> = match &self.shape {
            Shape::Ranges(ranges) => x
                .iter()
                .zip(ranges)
                .map(|(x, (ends, is_angle))| if *is_angle { angle(*x) } else { from_range(*x, *ends) })
                .collect(),
            Shape::Circle => vec![angle(x[1].atan2(x[0]))],
            Shape::Globe => vec![angle(x[1].atan2(x[0])), 2.0 * (x[2] / x[0].hypot(x[1])).asinh()],
            Shape::Parts => {
                (0..self.size).map(|k| (x[k] / x[k + 1..=self.size].iter().sum::<f64>()).ln()).collect()
            }
            Shape::Direction => return x[..self.size].to_vec(),
        };
        y.into_iter()
            .enumerate()
            .map(|(axis, y)| if y.is_nan() { 0.0 } else { self.clamp(axis)(y) })
            .collect()
    }

    /// Brings a y within its [limits](Self::limits).
    pub fn clamp(&self, axis: usize) -> impl Fn(f64) -> f64 + use<> {
        let [[low, _], [high, _]] = self.limits(axis);
        move |y| y.clamp(low, high)
    }

    /// For each direction, the last y whose distance from the bound survives rounding, and the y at twice that
    /// distance. Those distances are powers of two, so that they are exact.
    pub fn limits(&self, axis: usize) -> [[f64; 2]; 2] {
        let bounds = match &self.shape {
            Shape::Ranges(ranges) => ranges[axis].0,
            Shape::Parts => {
                return [-1.0, 1.0].map(|sign| [1.0, 2.0].map(|times| -sign * (times * TINY).ln()));
            }
            _ => [-PI, PI],
        };
        let nearest = |bound: f64| (bound.abs() * 1e-13).max(TINY).log2().ceil().exp2();
        let far = [1.0, 2.0].map(|times| -(times * TINY).ln());
        match bounds.map(f64::is_finite) {
            [false, false] => bounds.map(|end| [end, end]),
            [true, true] => [(bounds[0], 1.0), (bounds[1], -1.0)].map(|(bound, sign)| {
                let width = bounds[1] - bounds[0];
                [1.0, 2.0]
                    .map(|times| times * nearest(bound).min(width / 8.0))
                    .map(|gap| sign * (gap / (width - gap)).ln())
            }),
            [lower, _] => [[1.0, 2.0].map(|times| (times * nearest(bounds[usize::from(!lower)])).ln()), far],
        }
    }
}

/// log σ(y) and log σ(−y)
fn log_shares(graph: &mut Graph, y: Node) -> [Node; 2] {
    [-1.0, 1.0].map(|sign| {
        let signed = graph.scale(sign, y);
        let softplus = graph.unary(Unary::Softplus, signed);
        graph.scale(-1.0, softplus)
    })
}

fn onto_range(graph: &mut Graph, y: Node, [lower, upper]: [f64; 2]) -> (Node, Node) {
    let from_bound = |graph: &mut Graph, bound: f64, factor: f64, log_distance: Node| {
        let distance = graph.unary(Unary::Exp, log_distance);
        let offset = graph.scale(factor, distance);
        graph.shift(offset, bound)
    };
    match (lower.is_finite(), upper.is_finite()) {
        (false, false) => (y, Node::ZERO),
        (true, false) => (from_bound(graph, lower, 1.0, y), y),
        (false, true) => (from_bound(graph, upper, -1.0, y), y),
        (true, true) => {
            let (width, shares) = (upper - lower, log_shares(graph, y));
            let sides =
                [from_bound(graph, lower, width, shares[0]), from_bound(graph, upper, -width, shares[1])];
            let (is_low, log_product) = (graph.binary(Binary::Less, y, Node::ZERO), graph.sum(&shares));
            (graph.select(is_low, sides[0], sides[1]), graph.shift(log_product, width.ln()))
        }
    }
}

fn from_range(x: f64, [lower, upper]: [f64; 2]) -> f64 {
    match (lower.is_finite(), upper.is_finite()) {
        (false, false) => x,
        (true, false) => (x - lower).ln(),
        (false, true) => (upper - x).ln(),
        (true, true) => ((x - lower) / (upper - x)).ln(),
    }
}
