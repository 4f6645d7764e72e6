//! Finds the few values through which all other inputs reach a function of some of them, as the covariates of a
//! regression reach its density through a linear predictor.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::op::{Binary, Op};
use super::{Graph, Node, Wrt};

struct Regrouping<'a> {
    graph: &'a mut Graph,
    /// The nodes that mention the chosen inputs.
    mentioning: FxHashSet<Node>,
    /// Of those that are no sums or multiples.
    images: FxHashMap<Node, Node>,
}

impl Graph {
    /// The nodes under `root` that mention one of these inputs, each after its operands.
    fn mentioning(&self, root: Node, inputs: &Range<usize>) -> (Vec<Node>, FxHashSet<Node>) {
        let (mut order, mut found) =
            (self.postorder(&[root], |it| self.varies_with_rows(it)), FxHashSet::default());
        order.retain(|node| {
            let op = self.op(*node);
            let is_chosen = Wrt::Inputs(inputs.clone()).index(op).is_some();
            (is_chosen || op.operands().iter().any(|it| found.contains(it))) && found.insert(*node)
        });
        (order, found)
    }

    /// `root` less its terms that mention none of these inputs, with like terms brought together. With `expands`, it
    /// multiplies sums out first, which loses digits where those are differences of large numbers.
    pub fn terms_in(&mut self, root: Node, inputs: Range<usize>, expands: bool) -> Node {
        let (order, mentioning) = self.mentioning(root, &inputs);
        let mut it = Regrouping { graph: self, mentioning, images: FxHashMap::default() };
        // Only what stays whole needs an image, so the long sum at the top is not rebuilt.
        let top = it.linear_part(root, expands);
        let operands = top.iter().flat_map(|node| it.graph.op(*node).operands()).chain([&root]);
        let whole: Vec<Node> = operands.copied().filter(|node| !it.is_linear(*node, expands)).collect();
        let needed: FxHashSet<Node> =
            it.graph.postorder(&whole, |node| it.mentioning.contains(&node)).into_iter().collect();
        for node in order.into_iter().filter(|node| needed.contains(node)) {
            if !it.is_linear(node, false) {
                let op = *it.graph.op(node);
                let operands: Vec<Node> =
                    op.operands().iter().map(|node| it.regroup(*node, false, true)).collect();
                let image = it.graph.with_operands(node, &operands);
                it.images.insert(node, image);
            }
        }
        it.regroup(root, expands, false)
    }

    /// A small set of nodes that mention none of these inputs, and through which all other inputs reach `root`.
    pub fn predictors(&self, root: Node, inputs: Range<usize>) -> Vec<Node> {
        let (order, mentioning) = self.mentioning(root, &inputs);
        let varying =
            |node: Node| self.op(node).operands().iter().copied().filter(|it| self.varies_with_rows(*it));
        let mut cut: BTreeSet<Node> =
            order.into_iter().flat_map(varying).filter(|it| !mentioning.contains(it)).collect();
        let mut best = cut.clone();
        while best.len() > 1
            && let Some(top) = cut.iter().rev().copied().find(|it| varying(*it).next().is_some())
        {
            cut.remove(&top);
            cut.extend(varying(top));
            if cut.len() < best.len() {
                best = cut.clone();
            }
        }
        // Under its link a predictor spans a short range, on which the density changes evenly.
        let under_link = |mut node: Node| {
            while !matches!(self.op(node), Op::Binary(Binary::Add | Binary::Sub, _))
                && let [only] = Vec::from_iter(BTreeSet::from_iter(varying(node)))[..]
            {
                node = only;
            }
            node
        };
        Vec::from_iter(best.into_iter().map(under_link).collect::<BTreeSet<_>>())
    }

    /// `root` with the first node of each pair replaced by the second.
    pub fn rewrite(&mut self, root: Node, replacements: impl IntoIterator<Item = (Node, Node)>) -> Node {
        let mut images: FxHashMap<Node, Node> = replacements.into_iter().collect();
        for node in self.postorder(&[root], |node| !images.contains_key(&node)) {
            let operands: Vec<Node> = self.op(node).operands().iter().map(|it| images[it]).collect();
            let image = self.with_operands(node, &operands);
            images.insert(node, image);
        }
        images[&root]
    }

    fn with_operands(&mut self, node: Node, operands: &[Node]) -> Node {
        match (*self.op(node), operands) {
            (Op::Unary(op, _), &[a]) => self.unary(op, a),
            (Op::Binary(op, _), &[a, b]) => self.binary(op, a, b),
            (Op::Select(_), &[condition, a, b]) => self.select(condition, a, b),
            _ => node,
        }
    }
}

impl Regrouping<'_> {
    /// Whether it is a sum of nodes that mention the inputs, or a multiple of one.
    fn is_linear(&self, node: Node, expands: bool) -> bool {
        let is_sum = |node: Node| matches!(self.graph.op(node), Op::Binary(Binary::Add | Binary::Sub, _));
        let scales =
            |factor: Node, rest: Node| !self.mentioning.contains(&factor) && (expands || !is_sum(rest));
        self.mentioning.contains(&node)
            && match *self.graph.op(node) {
                Op::Binary(Binary::Mul, [a, b]) => scales(a, b) || scales(b, a),
                Op::Binary(Binary::Div, [a, b]) => scales(b, a),
                _ => is_sum(node),
            }
    }

    fn linear_part(&self, root: Node, expands: bool) -> Vec<Node> {
        self.graph.postorder(&[root], |node| self.is_linear(node, expands))
    }

    /// Passes each node's factor down to its operands, as reverse-mode differentiation does.
    fn regroup(&mut self, root: Node, expands: bool, keeps_free_terms: bool) -> Node {
        let mut factors = BTreeMap::from([(root, Node::ONE)]);
        for node in self.linear_part(root, expands).into_iter().rev() {
            let (factor, graph) = (factors.remove(&node).unwrap_or(Node::ZERO), &mut *self.graph);
            let shares = match *graph.op(node) {
                Op::Binary(Binary::Add, [a, b]) => vec![(a, factor), (b, factor)],
                Op::Binary(Binary::Sub, [a, b]) => vec![(a, factor), (b, graph.scale(-1.0, factor))],
                Op::Binary(Binary::Div, [a, b]) => vec![(a, graph.div(factor, b))],
                Op::Binary(_, [a, b]) if self.mentioning.contains(&a) => vec![(a, graph.mul(factor, b))],
                Op::Binary(_, [a, b]) => vec![(b, graph.mul(factor, a))],
                _ => unreachable!("a linear node has two operands"),
            };
            for (operand, share) in shares {
                if keeps_free_terms || self.mentioning.contains(&operand) {
                    let total = factors.entry(operand).or_insert(Node::ZERO);
                    *total = graph.add(*total, share);
                }
            }
        }
        let [mut own, mut free] = [Node::ZERO; 2];
        for (node, factor) in factors {
            let term = self.graph.mul(factor, self.images.get(&node).copied().unwrap_or(node));
            let total = if self.mentioning.contains(&node) { &mut own } else { &mut free };
            *total = self.graph.add(*total, term);
        }
        if keeps_free_terms { self.graph.add(own, free) } else { own }
    }
}
