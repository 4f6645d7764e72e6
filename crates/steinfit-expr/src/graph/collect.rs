//! Writes expressions as Σ coefficient·monomial, where no coefficient varies with the rows. A sum over rows then needs
//! only the sums of the monomials, and the many terms of nested derivatives share a few of those.
//!
//! A product of two sums is never multiplied out, nor is a difference of inputs split: either would lose digits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::op::{Binary, Op, Unary};
use super::{Graph, Node};

/// A longer sum stays whole.
const MAX_TERMS: usize = 32;

/// Its factors in order, with repeats.
type Monomial = Vec<Node>;
type Polynomial = Vec<(Node, Monomial)>;

pub(crate) struct Collector<'a> {
    graph: &'a mut Graph,
    polynomials: FxHashMap<Node, Polynomial>,
    /// Inputs, and their shifted and scaled forms.
    raw: FxHashSet<Node>,
    built: Vec<(Monomial, Node)>,
}

impl<'a> Collector<'a> {
    /// `order` has the nodes that vary with rows, each after its operands.
    pub fn new(graph: &'a mut Graph, order: &[Node]) -> Self {
        let standardized: FxHashMap<Node, _> =
            order.iter().rev().filter_map(|it| graph.as_ratio(*it)).collect();
        let (polynomials, raw, built) = Default::default();
        let mut collector = Self { graph, polynomials, raw, built };
        for node in order {
            let mut polynomial = collector.expand(*node);
            // Powers of a value in extreme units could overflow, so those of value/scale stand for them.
            if let Some((scale, ratio)) = standardized.get(node).filter(|_| collector.raw.contains(node)) {
                polynomial = vec![(*scale, vec![*ratio])];
                collector.raw.insert(*ratio);
                collector.polynomials.insert(*ratio, atom(*ratio));
            }
            collector.polynomials.entry(*node).or_insert(polynomial);
        }
        collector
    }

    fn polynomial(&self, node: Node) -> Polynomial {
        self.polynomials.get(&node).cloned().unwrap_or_else(|| vec![(node, Vec::new())])
    }

    fn expand(&mut self, node: Node) -> Polynomial {
        match *self.graph.op(node) {
            Op::Input(_) => {
                self.raw.insert(node);
                atom(node)
            }
            Op::Unary(Unary::Hold, a) => self.whole(a),
            Op::Binary(op @ (Binary::Add | Binary::Sub), operands) => {
                let [mut total, other] = operands.map(|it| self.polynomial(it));
                if total
                    .iter()
                    .chain(&other)
                    .any(|(_, it)| matches!(&it[..], [one] if self.raw.contains(one)))
                {
                    self.raw.insert(node);
                    return atom(node);
                }
                for (coefficient, monomial) in other {
                    let place = total.iter().position(|it| it.1 == monomial).unwrap_or_else(|| {
                        total.push((Node::ZERO, monomial));
                        total.len() - 1
                    });
                    total[place].0 = self.graph.binary(op, total[place].0, coefficient);
                }
                total.retain(|it| it.0 != Node::ZERO);
                if total.len() > MAX_TERMS { atom(node) } else { total }
            }
            Op::Binary(Binary::Mul, [a, b]) => match [a, b].map(|it| self.polynomial(it)) {
                [left, right] if left.len() > 1 && right.len() > 1 => self.product(atom(a), atom(b)),
                [left, right] => self.product(left, right),
            },
            Op::Binary(Binary::Div, [a, b]) if a != Node::ONE => {
                let reciprocal = self.graph.div(Node::ONE, b);
                self.product(self.polynomial(a), atom(reciprocal))
            }
            _ => atom(node),
        }
    }

    /// As one term.
    fn whole(&self, node: Node) -> Polynomial {
        Some(self.polynomial(node)).filter(|it| it.len() <= 1).unwrap_or_else(|| atom(node))
    }

    fn product(&mut self, left: Polynomial, right: Polynomial) -> Polynomial {
        let term = |((a, first), (b, second)): (&(Node, Monomial), &(Node, Monomial))| {
            let mut factors = [&first[..], second].concat();
            factors.sort_unstable();
            (self.graph.mul(*a, *b), factors)
        };
        left.iter().flat_map(|a| right.iter().map(move |b| (a, b))).map(term).collect()
    }

    /// Each root's coefficients and monomials.
    pub fn terms(&mut self, roots: &[Node]) -> Vec<Vec<[Node; 2]>> {
        let polynomials: Vec<Polynomial> = roots.iter().map(|it| self.polynomial(*it)).collect();
        let mut needed: Vec<&Monomial> = polynomials.iter().flatten().map(|it| &it.1).collect();
        needed.sort_by_key(|it| it.len());
        for monomial in needed {
            self.build(monomial);
        }
        polynomials
            .iter()
            .map(|it| it.iter().map(|(factor, it)| [*factor, self.build(it)]).collect())
            .collect()
    }

    /// From two earlier monomials if it can, and else from its halves.
    fn build(&mut self, monomial: &[Node]) -> Node {
        let known = |it: &[Node]| match it {
            [] => Some(Node::ONE),
            [one] => Some(*one),
            _ => self.built.iter().find(|(other, _)| other == it).map(|it| it.1),
        };
        if let Some(node) = known(monomial) {
            return node;
        }
        let with_rest = |(part, node): &(Monomial, Node)| Some([*node, known(&quotient(monomial, part)?)?]);
        let [a, b] = self.built.iter().rev().find_map(with_rest).unwrap_or_else(|| {
            [0, 1].map(|first| self.build(&monomial[first..].iter().copied().step_by(2).collect::<Vec<_>>()))
        });
        let node = self.graph.mul(a, b);
        self.built.push((monomial.to_vec(), node));
        node
    }
}

impl Graph {
    /// If the node is value/scale, with one scale for all rows: the value, and the scale with the node.
    fn as_ratio(&self, node: Node) -> Option<(Node, (Node, Node))> {
        let Op::Binary(Binary::Mul, [factor, value]) = *self.op(node) else { return None };
        let Op::Binary(Binary::Div, [Node::ONE, scale]) = *self.op(factor) else { return None };
        (!self.varies_with_rows(scale)).then_some((value, (scale, node)))
    }
}

fn atom(node: Node) -> Polynomial {
    vec![(Node::ONE, vec![node])]
}

fn quotient(monomial: &[Node], part: &[Node]) -> Option<Monomial> {
    let mut left = part.iter().peekable();
    let rest = monomial.iter().filter(|it| left.next_if_eq(it).is_none()).copied().collect();
    left.peek().is_none().then_some(rest)
}
