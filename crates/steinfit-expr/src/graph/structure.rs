//! Questions about the form of an expression.

use rustc_hash::FxHashSet;

use super::op::{Binary, Op, Unary};
use super::{Graph, Node, Wrt};

impl Graph {
    /// The largest parts of `root` that vary with rows, but mention none of the first `inputs` inputs.
    pub fn parts_free_of(&self, root: Node, inputs: usize) -> Vec<Node> {
        let (mut mentioning, mut parts) = (FxHashSet::default(), Vec::new());
        for node in self.postorder(&[root], |node| self.varies_with_rows(node)) {
            let op = self.op(node);
            if Wrt::Inputs(0..inputs).index(op).is_some()
                || op.operands().iter().any(|it| mentioning.contains(it))
            {
                mentioning.insert(node);
                parts.extend(
                    op.operands().iter().filter(|it| self.varies_with_rows(**it) && !mentioning.contains(it)),
                );
            }
        }
        parts
    }

    /// Expressions in the inputs, at whose zeros `root` may fail to be smooth.
    pub fn switches(&mut self, root: Node) -> Vec<Node> {
        let enter = |node| self.varies_with_rows(node) && !matches!(self.op(node), Op::Unary(Unary::Hold, _));
        let mut switches = Vec::new();
        for node in self.postorder(&[root], enter) {
            switches.push(match *self.op(node) {
                Op::Unary(Unary::Abs | Unary::Sqrt | Unary::Log, a) | Op::Binary(Binary::Pow, [a, _]) => a,
                Op::Binary(Binary::Matern(_), [_, w]) => w,
                Op::Unary(Unary::Asin | Unary::Acos, a) => self.one_less_square(a),
                Op::Binary(Binary::Less, [a, b]) => self.sub(a, b),
                _ => continue,
            });
        }
        let mut seen = FxHashSet::default();
        switches.retain(|switch| {
            self.varies_with_rows(*switch) && !self.is_positive(*switch) && seen.insert(*switch)
        });
        switches
    }

    /// Whether the node is a sum of exponentials and positive numbers, as under the logarithm of a mixture.
    fn is_positive(&mut self, node: Node) -> bool {
        self.is_sum_of(node, |graph, term| {
            matches!(graph.op(term), Op::Unary(Unary::Exp, _)) || graph.as_constant(term) > Some(0.0)
        })
    }

    pub(super) fn is_sum_of_squares(&mut self, node: Node) -> bool {
        self.is_sum_of(node, |graph, term| {
            let is_product_of_equals =
                |node| matches!(graph.op(node), Op::Binary(Binary::Mul, [a, b]) if a == b);
            match *graph.op(term) {
                // Two equal squares have become twice one.
                Op::Binary(Binary::Mul, [a, b]) if graph.as_constant(a) > Some(0.0) => {
                    is_product_of_equals(b)
                }
                _ => is_product_of_equals(term),
            }
        })
    }

    fn is_sum_of(&mut self, node: Node, is_term: impl Fn(&Self, Node) -> bool) -> bool {
        if self.is_full() {
            return false;
        }
        let is_sum = |node| matches!(self.op(node), Op::Binary(Binary::Add, _));
        let sums = self.postorder(&[node], is_sum);
        let terms = sums.iter().flat_map(|sum| self.op(*sum).operands());
        let holds = terms.chain([&node]).all(|term| is_sum(*term) || is_term(self, *term));
        self.charge(sums.len());
        holds
    }
}
