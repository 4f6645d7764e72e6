//! A deduplicated graph of scalar operations.

mod algebra;
mod bessel;
pub(crate) mod collect;
mod derivative;
mod difference;
mod hypergeometric;
mod normal_tail;
pub(crate) mod op;
mod predictors;
mod range;
mod special;
mod structure;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Error, MAX_OPERATIONS};
pub use derivative::{Sparse, Wrt};
pub use difference::Move;
use op::Op;
pub use range::Range;

/// A scalar expression: a handle into a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(u32);

impl Node {
    /// The constant 0, in every graph.
    pub const ZERO: Self = Self(0);
    /// The constant 1, in every graph.
    pub const ONE: Self = Self(1);
    const UNDEFINED: Self = Self(2);
}

/// What a node's value changes with, as bits.
type Varies = u8;
const WITH_PARAMS: Varies = 1;
const WITH_ROWS: Varies = 2;

/// Work that adds no node, such as finding one that exists, is limited too.
const MAX_WORK: usize = 15 * MAX_OPERATIONS;

/// Expressions in inputs, which change from row to row, and parameters, which do not.
///
/// Past its size limit a graph hands out NaN constants; [`Graph::check_size`] reports that.
#[derive(Clone, Debug)]
pub struct Graph {
    ops: Vec<Op>,
    varies: Vec<Varies>,
    known: FxHashMap<Op, Node>,
    work: usize,
    max_operations: usize,
}

impl Default for Graph {
    fn default() -> Self {
        let mut graph = Self {
            ops: Vec::new(),
            varies: Vec::new(),
            known: FxHashMap::default(),
            work: 0,
            max_operations: MAX_OPERATIONS,
        };
        for value in [0.0, 1.0, f64::NAN] {
            graph.constant(value);
        }
        graph
    }
}

impl Graph {
    /// A number.
    pub fn constant(&mut self, value: f64) -> Node {
        // Adding 0 turns −0 into 0.
        self.intern(Op::Const((value + 0.0).to_bits()))
    }

    /// The input column with this index.
    pub fn input(&mut self, index: usize) -> Node {
        self.intern(Op::Input(index as u32))
    }

    /// The parameter with this index.
    pub fn param(&mut self, index: usize) -> Node {
        self.intern(Op::Param(index as u32))
    }

    /// Fails if the graph has outgrown its limit, in which case its newer nodes are meaningless.
    pub fn check_size(&self) -> Result<(), Error> {
        if self.is_full() { Err(Error::too_large()) } else { Ok(()) }
    }

    /// Fails at once if about `count` more nodes cannot fit.
    pub fn check_room(&self, count: usize) -> Result<(), Error> {
        if self.ops.len().saturating_add(count) > self.max_operations {
            Err(Error::too_large())
        } else {
            self.check_size()
        }
    }

    /// What `build` makes in about `budget` more nodes. If it needs more, the graph is left as it was.
    pub(crate) fn within_budget<T>(
        &mut self,
        budget: usize,
        build: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let (length, work, limit) = (self.ops.len(), self.work, self.max_operations);
        self.max_operations = limit.min(length + budget);
        let built = build(self);
        self.max_operations = limit;
        if !built.as_ref().is_err_and(Error::is_too_large) {
            return built.map(Some);
        }
        for op in self.ops.drain(length..) {
            self.known.remove(&op);
        }
        self.varies.truncate(length);
        self.work = work;
        Ok(None)
    }

    pub(crate) fn charge(&mut self, work: usize) {
        self.work += work;
    }

    fn is_full(&self) -> bool {
        self.ops.len() >= self.max_operations || self.work >= MAX_WORK
    }

    fn intern(&mut self, op: Op) -> Node {
        if self.is_full() {
            return Node::UNDEFINED;
        }
        self.work += 1;
        *self.known.entry(op).or_insert_with(|| {
            let varies = match op {
                Op::Input(_) => WITH_ROWS,
                Op::Param(_) => WITH_PARAMS,
                _ => op.operands().iter().fold(0, |bits, operand| bits | self.varies[operand.0 as usize]),
            };
            self.ops.push(op);
            self.varies.push(varies);
            Node(self.ops.len() as u32 - 1)
        })
    }

    /// What the node computes.
    pub fn op(&self, node: Node) -> &Op {
        &self.ops[node.0 as usize]
    }

    fn varies(&self, node: Node) -> Varies {
        self.varies[node.0 as usize]
    }

    /// The node's value, if it is a number.
    pub fn as_constant(&self, node: Node) -> Option<f64> {
        if let Op::Const(bits) = self.op(node) { Some(f64::from_bits(*bits)) } else { None }
    }

    /// The node's index, if it is a parameter.
    pub fn as_param(&self, node: Node) -> Option<usize> {
        if let Op::Param(index) = self.op(node) { Some(*index as usize) } else { None }
    }

    /// Whether the node mentions an input.
    pub fn varies_with_rows(&self, node: Node) -> bool {
        self.varies(node) & WITH_ROWS != 0
    }

    /// Whether the node mentions a parameter.
    pub fn varies_with_params(&self, node: Node) -> bool {
        self.varies(node) & WITH_PARAMS != 0
    }

    /// The indices of the variables in `wrt` that `roots` mention, in order.
    pub fn mentioned(&self, roots: &[Node], wrt: &Wrt) -> Vec<usize> {
        let nodes = self.postorder(roots, |node| self.varies(node) & wrt.varies() != 0);
        let mut indices: Vec<usize> = nodes.into_iter().filter_map(|node| wrt.index(self.op(node))).collect();
        indices.sort_unstable();
        indices
    }

    /// The nodes under `roots` that `enter` admits, each after its operands. Depth first, which keeps few
    /// values alive at once when this order is run.
    pub fn postorder(&self, roots: &[Node], enter: impl Fn(Node) -> bool) -> Vec<Node> {
        let mut order = Vec::new();
        let mut seen = FxHashSet::default();
        let mut stack: Vec<(Node, bool)> = roots.iter().rev().map(|root| (*root, false)).collect();
        while let Some((node, operands_done)) = stack.pop() {
            if operands_done {
                order.push(node);
            } else if enter(node) && seen.insert(node) {
                stack.push((node, true));
                stack.extend(self.op(node).operands().iter().rev().map(|operand| (*operand, false)));
            }
        }
        order
    }

    /// `roots` with parameter i replaced by `replacements[i]`.
    pub fn substitute(&mut self, roots: &[Node], replacements: &[Node]) -> Vec<Node> {
        self.replace(roots, &Wrt::Params(0..replacements.len()), replacements)
    }

    /// `roots` with input i replaced by `replacements[i]`.
    pub fn substitute_inputs(&mut self, roots: &[Node], replacements: &[Node]) -> Vec<Node> {
        self.replace(roots, &Wrt::Inputs(0..replacements.len()), replacements)
    }

    fn replace(&mut self, roots: &[Node], variables: &Wrt, replacements: &[Node]) -> Vec<Node> {
        let mut image: FxHashMap<Node, Node> = FxHashMap::default();
        for node in self.postorder(roots, |node| self.varies(node) & variables.varies() != 0) {
            let at = |operand: Node| image.get(&operand).copied().unwrap_or(operand);
            let new = match *self.op(node) {
                Op::Unary(op, a) => self.unary(op, at(a)),
                Op::Binary(op, [a, b]) => self.binary(op, at(a), at(b)),
                Op::Select([condition, a, b]) => self.select(at(condition), at(a), at(b)),
                leaf => variables.index(&leaf).map_or(node, |index| replacements[index]),
            };
            image.insert(node, new);
        }
        roots.iter().map(|root| image.get(root).copied().unwrap_or(*root)).collect()
    }

    /// The values of `roots` at one point, in plain scalar arithmetic.
    pub fn evaluate(&self, roots: &[Node], inputs: &[f64], params: &[f64]) -> Vec<f64> {
        let mut values: FxHashMap<Node, f64> = FxHashMap::default();
        for node in self.postorder(roots, |_| true) {
            let value = match *self.op(node) {
                Op::Const(bits) => f64::from_bits(bits),
                Op::Input(index) => inputs[index as usize],
                Op::Param(index) => params[index as usize],
                Op::Unary(op, a) => op.apply(values[&a]),
                Op::Binary(op, [a, b]) => op.apply(values[&a], values[&b]),
                Op::Select([condition, a, b]) => op::select(values[&condition], values[&a], values[&b]),
            };
            values.insert(node, value);
        }
        roots.iter().map(|root| values[root]).collect()
    }
}
