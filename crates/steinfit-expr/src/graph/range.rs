//! The values that an expression can take, by interval arithmetic on the parameters' bounds.
//!
//! Interval arithmetic alone cannot see that a part is no larger than its whole, so quotients such as
//! `a / (a + b)` and `v / norm(v)` are recognised by their form.

use std::f64::consts::FRAC_PI_2;

use rustc_hash::{FxHashMap, FxHashSet};

use super::op::{Binary, Op, Unary};
use super::{Graph, Node};

type Ends = [f64; 2];

const ALL: Ends = [f64::NEG_INFINITY, f64::INFINITY];
const NOT_NEGATIVE: Ends = [0.0, f64::INFINITY];

/// Ends that an expression stays between. They may be wider than the values that it takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    /// The narrowest that are known.
    pub bounds: [f64; 2],
    /// The same, without those at which the expression turns back, as a square does at 0 and a cosine at 1. What is
    /// left suits a log or logit scale. A root or an absolute value counts as positive.
    pub limits: [f64; 2],
}

impl Range {
    /// Of an expression that can take any value.
    pub const ALL: Self = Self { bounds: ALL, limits: ALL };
}

impl Graph {
    /// The range of each of `roots`, if each parameter lies between its `bounds`.
    pub fn ranges(&self, roots: &[Node], bounds: &[[f64; 2]]) -> Vec<Range> {
        let order = self.postorder(roots, |_| true);
        let [with_turns, without] = [true, false].map(|turns| {
            let (known, wholes) = Default::default();
            let mut ranges = Ranges { graph: self, parameters: bounds, turns, known, wholes };
            for node in &order {
                let [low, high] = ranges.of(*node);
                ranges.known.insert(*node, if low <= high { [low, high] } else { ALL });
            }
            ranges.known
        });
        roots.iter().map(|root| Range { bounds: with_turns[root], limits: without[root] }).collect()
    }
}

struct Ranges<'a> {
    graph: &'a Graph,
    parameters: &'a [Ends],
    /// Whether an end at which an expression turns back counts.
    turns: bool,
    known: FxHashMap<Node, Ends>,
    /// The terms and partial sums of each divisor; none if a term may be negative.
    wholes: FxHashMap<Node, FxHashSet<Node>>,
}

impl Ranges<'_> {
    /// Its operands must be known.
    fn of(&mut self, node: Node) -> Ends {
        match *self.graph.op(node) {
            Op::Const(bits) => [f64::from_bits(bits); 2],
            Op::Input(_) => ALL,
            Op::Param(index) => self.parameters.get(index as usize).copied().unwrap_or(ALL),
            Op::Unary(op, a) => self.unary(op, self.known[&a]),
            Op::Binary(op, [a, b]) => self.binary(op, a, b),
            Op::Select([condition, a, b]) => {
                let (x, y) = (self.known[&a], self.known[&b]);
                match *self.graph.op(condition) {
                    Op::Binary(Binary::Less, pair) if self.turns && pair == [a, b] => {
                        [x[0].min(y[0]), x[1].min(y[1])]
                    }
                    Op::Binary(Binary::Less, pair) if self.turns && pair == [b, a] => {
                        [x[0].max(y[0]), x[1].max(y[1])]
                    }
                    _ => hull([x, y].concat()),
                }
            }
        }
    }

    fn turning(&self, ends: Ends) -> Ends {
        if self.turns { ends } else { ALL }
    }

    /// The range of a function that is even, and rises from 0.
    fn even(&self, [low, high]: Ends, function: impl Fn(f64) -> f64) -> Ends {
        let ends = magnitude([low, high]).map(function);
        if low < 0.0 && 0.0 < high { self.turning(ends) } else { ends }
    }

    fn unary(&self, op: Unary, a: Ends) -> Ends {
        use Unary::*;
        let apply = |value| op.apply(value);
        match op {
            _ if a[0] == a[1] => a.map(apply),
            Exp | Expm1 | Tanh | Sinh | Softplus | Sigmoid | Erf | Hold | Atan | Asinh => a.map(apply),
            Asin => a.map(|end| apply(end.clamp(-1.0, 1.0))),
            Acos => [a[1], a[0]].map(|end| apply(end.clamp(-1.0, 1.0))),
            Erfc => [a[1], a[0]].map(apply),
            Log | Sqrt => a.map(|end| apply(end.max(0.0))),
            Log1p => a.map(|end| apply(end.max(-1.0))),
            Abs => magnitude(a),
            Cosh | LogCosh => self.even(a, apply),
            Sin | Cos | Sign => self.turning([-1.0, 1.0]),
            _ => ALL,
        }
    }

    fn binary(&mut self, op: Binary, a: Node, b: Node) -> Ends {
        let (x, y) = (self.known[&a], self.known[&b]);
        match op {
            Binary::Add => [x[0] + y[0], x[1] + y[1]],
            Binary::Sub => [x[0] - y[1], x[1] - y[0]],
            Binary::Mul if a == b => self.even(x, |it| it * it),
            Binary::Mul => {
                [(a, b), (b, a)].into_iter().fold(product(x, y), |ends, (part, factor)| {
                    match *self.graph.op(factor) {
                        Op::Binary(Binary::Div, [Node::ONE, whole]) => within(ends, self.share(part, whole)),
                        _ => ends,
                    }
                })
            }
            Binary::Div => within(product(x, reciprocal(y)), self.share(a, b)),
            Binary::Pow if x[0] >= 0.0 => product(x.map(f64::ln), y).map(f64::exp),
            // A negative number has only whole powers, and a constant one of those has become a product.
            Binary::Pow if y[0] == y[1] && y[0].fract() != 0.0 => NOT_NEGATIVE,
            // Otherwise the angle wraps around.
            Binary::Atan2 if y[0] >= 0.0 => self.turning([-FRAC_PI_2, FRAC_PI_2]),
            Binary::Less | Binary::Equal => self.turning([0.0, 1.0]),
            _ => ALL,
        }
    }

    /// What the form of `part / whole` tells of it.
    fn share(&mut self, part: Node, whole: Node) -> Ends {
        if self.has_term(whole, part) {
            return [0.0, 1.0];
        }
        let square = self.graph.known.get(&Op::Binary(Binary::Mul, [part, part]));
        match (*self.graph.op(whole), square) {
            (Op::Unary(Unary::Sqrt, sum), Some(square)) if self.has_term(sum, *square) => [-1.0, 1.0],
            _ => ALL,
        }
    }

    /// Whether `sum` is `term` plus others, none of which is negative.
    fn has_term(&mut self, sum: Node, term: Node) -> bool {
        let Self { graph, known, wholes, .. } = self;
        let terms = wholes.entry(sum).or_insert_with(|| {
            let sums = graph.postorder(&[sum], |node| matches!(graph.op(node), Op::Binary(Binary::Add, _)));
            let terms: FxHashSet<Node> =
                sums.iter().flat_map(|it| graph.op(*it).operands()).copied().collect();
            if terms.iter().all(|it| known[it][0] >= 0.0) { terms } else { FxHashSet::default() }
        });
        terms.contains(&term)
    }
}

fn hull(values: Vec<f64>) -> Ends {
    values.into_iter().fold([ALL[1], ALL[0]], |[low, high], it| [low.min(it), high.max(it)])
}

fn within(a: Ends, b: Ends) -> Ends {
    [a[0].max(b[0]), a[1].min(b[1])]
}

fn magnitude([low, high]: Ends) -> Ends {
    [low.max(-high).max(0.0), high.max(-low)]
}

fn product(a: Ends, b: Ends) -> Ends {
    // An infinite end is never reached, so 0 times it is 0.
    let times = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
    hull(a.iter().flat_map(|a| b.map(|b| times(*a, b))).collect())
}

fn reciprocal([low, high]: Ends) -> Ends {
    if low >= 0.0 {
        [high.recip(), low.abs().recip()]
    } else if high <= 0.0 {
        [-high.abs().recip(), low.recip()]
    } else {
        ALL
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_follow_the_bounds_and_the_form() {
        const INFINITY: f64 = f64::INFINITY;
        let mut graph = Graph::default();
        let [a, b, p, q, w] = [0, 1, 2, 3, 4].map(|index| graph.param(index));
        let bounds = [ALL, ALL, NOT_NEGATIVE, [2.0, INFINITY], [0.0, 1.0]];
        let (squares, total, mixed) = (graph.dot(&[a, b], &[a, b]), graph.add(p, q), graph.add(p, a));
        let length = graph.sqrt(squares);
        let cases = [
            (graph.div(a, length), [-1.0, 1.0], ALL),
            (graph.div(p, length), NOT_NEGATIVE, NOT_NEGATIVE),
            (graph.div(p, total), [0.0, 1.0], [0.0, 1.0]),
            (graph.div(p, mixed), ALL, ALL),
            (graph.div(Node::ONE, q), [0.0, 0.5], [0.0, 0.5]),
            (graph.sub(Node::ONE, w), [0.0, 1.0], [0.0, 1.0]),
            (graph.sub(p, q), ALL, ALL),
            (graph.mul(w, q), NOT_NEGATIVE, NOT_NEGATIVE),
            (graph.unary(Unary::Log, w), [-INFINITY, 0.0], [-INFINITY, 0.0]),
            (graph.unary(Unary::Cos, a), [-1.0, 1.0], ALL),
            (graph.binary(Binary::Pow, w, p), [0.0, 1.0], [0.0, 1.0]),
            (graph.max(a, Node::ONE), [1.0, INFINITY], ALL),
            (squares, NOT_NEGATIVE, ALL),
            (length, NOT_NEGATIVE, NOT_NEGATIVE),
        ];
        for (index, (node, ends, limits)) in cases.into_iter().enumerate() {
            assert_eq!(graph.ranges(&[node], &bounds), [Range { bounds: ends, limits }], "case {index}");
        }
    }
}
