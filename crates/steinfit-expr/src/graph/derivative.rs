//! Reverse-mode differentiation. It maps graph to graph, so it nests to any order.

use std::f64::consts::FRAC_2_SQRT_PI;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bessel::binomial;
use super::op::{Binary, Op, Unary};
use super::{Graph, Node, Varies, WITH_PARAMS, WITH_ROWS};

/// The entries of a vector that are not structurally zero, in order of index.
pub type Sparse<T = Node> = Vec<(usize, T)>;

/// The variables to differentiate by.
#[derive(Clone, Debug)]
pub enum Wrt {
    /// The inputs with these indices.
    Inputs(Range<usize>),
    /// The parameters with these indices.
    Params(Range<usize>),
}

impl Wrt {
    pub(super) fn varies(&self) -> Varies {
        match self {
            Self::Inputs(_) => WITH_ROWS,
            Self::Params(_) => WITH_PARAMS,
        }
    }

    pub(super) fn index(&self, op: &Op) -> Option<usize> {
        match (self, op) {
            (Self::Inputs(range), Op::Input(index)) | (Self::Params(range), Op::Param(index)) => {
                Some(*index as usize).filter(|index| range.contains(index))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Adjoint {
    value: Node,
    /// Whether it is zero on rows that take another branch, where the factors below may be NaN.
    gated: bool,
}

impl Graph {
    /// The derivatives of `root`.
    pub fn gradient(&mut self, root: Node, wrt: &Wrt) -> Sparse {
        if self.is_full() {
            return Vec::new();
        }
        let (order, active) = self.active_nodes(&[root], wrt);
        let mut adjoints = FxHashMap::from_iter([(root, Adjoint { value: Node::ONE, gated: false })]);
        let mut gradient = Vec::new();
        for node in order.into_iter().rev() {
            let Some(adjoint) = adjoints.remove(&node).filter(|it| it.value != Node::ZERO) else { continue };
            let op = *self.op(node);
            gradient.extend(wrt.index(&op).map(|index| (index, adjoint.value)));
            for (position, operand) in op.operands().iter().enumerate().filter(|(_, it)| active.contains(it))
            {
                let mut share = self.pull_back(node, position, adjoint);
                if let Some(earlier) = adjoints.get(operand) {
                    share = Adjoint {
                        value: self.add(earlier.value, share.value),
                        gated: earlier.gated || share.gated,
                    };
                }
                adjoints.insert(*operand, share);
            }
        }
        gradient.sort_unstable();
        gradient
    }

    /// The gradients of `roots`, which mention no input, at one value of the parameters.
    ///
    /// The sweeps are numerical, so many roots over one large subgraph, such as a matrix inverse, add
    /// few nodes.
    pub fn jacobian_at(&mut self, roots: &[Node], params: &[f64]) -> Vec<Sparse<f64>> {
        let wrt = Wrt::Params(0..params.len());
        let (order, _) = self.active_nodes(roots, &wrt);
        let place: FxHashMap<Node, usize> = order.iter().enumerate().map(|(at, node)| (*node, at)).collect();
        let (mut first_edge, mut targets, mut partials) = (vec![0], Vec::new(), Vec::new());
        for node in &order {
            let op = *self.op(*node);
            for (position, operand) in op.operands().iter().enumerate() {
                if let Some(target) = place.get(operand) {
                    targets.push(*target);
                    partials.push(self.partial(*node, position));
                }
            }
            first_edge.push(targets.len());
        }
        let partials = self.evaluate(&partials, &[], params);
        let mut adjoints = vec![0.0; order.len()];
        let sweep = |root: &Node| {
            let Some(&top) = place.get(root) else { return Vec::new() };
            let mut gradient = Vec::new();
            adjoints[top] = 1.0;
            for at in (0..=top).rev() {
                let adjoint = std::mem::take(&mut adjoints[at]);
                if adjoint != 0.0 {
                    gradient.extend(wrt.index(self.op(order[at])).map(|index| (index, adjoint)));
                    (first_edge[at]..first_edge[at + 1])
                        .for_each(|e| adjoints[targets[e]] += adjoint * partials[e]);
                }
            }
            gradient.sort_unstable_by_key(|(index, _)| *index);
            gradient
        };
        roots.iter().map(sweep).collect()
    }

    /// The nodes through which `wrt` reaches `roots` differentiably, each after its operands.
    fn active_nodes(&mut self, roots: &[Node], wrt: &Wrt) -> (Vec<Node>, FxHashSet<Node>) {
        let mut order = self.postorder(roots, |node| {
            let flat = matches!(
                self.op(node),
                Op::Unary(Unary::Hold | Unary::Sign, _)
                    | Op::Binary(Binary::Less | Binary::Equal | Binary::Settle, _)
            );
            self.varies(node) & wrt.varies() != 0 && !flat
        });
        self.charge(order.len());
        let mut active = FxHashSet::default();
        order.retain(|node| {
            let op = self.op(*node);
            (wrt.index(op).is_some() || op.operands().iter().any(|it| active.contains(it)))
                && active.insert(*node)
        });
        (order, active)
    }

    fn pull_back(&mut self, node: Node, position: usize, adjoint: Adjoint) -> Adjoint {
        let value = match (*self.op(node), position) {
            (Op::Select([condition, ..]), _) => {
                // A held condition only reorders values that are all used, so there is nothing to shut out.
                let reorders = matches!(self.op(condition), Op::Unary(Unary::Hold, _));
                let value = self.route(condition, position == 1, adjoint);
                return Adjoint { value, gated: adjoint.gated || !reorders };
            }
            (Op::Binary(Binary::Gate, [gate, _]), 1) if adjoint.gated => {
                let open = self.binary(Binary::Gate, adjoint.value, gate);
                let closed = self.binary(Binary::Equal, gate, Node::ZERO);
                self.route(closed, false, Adjoint { value: open, gated: true })
            }
            (Op::Binary(Binary::Gate, [gate, _]), 1) => self.binary(Binary::Gate, gate, adjoint.value),
            _ => {
                let partial = self.partial(node, position);
                let times = if adjoint.gated { Binary::Gate } else { Binary::Mul };
                return Adjoint { value: self.binary(times, adjoint.value, partial), gated: adjoint.gated };
            }
        };
        Adjoint { value, gated: true }
    }

    /// The adjoint on the rows where `condition` is `wanted`, and 0 on the others.
    fn route(&mut self, mut condition: Node, wanted: bool, Adjoint { value, gated }: Adjoint) -> Node {
        // Inside a branch that is not taken, the condition itself may be undefined.
        if gated && self.as_constant(condition).is_none() {
            condition = self.binary(Binary::Settle, condition, value);
        }
        if wanted {
            self.select(condition, value, Node::ZERO)
        } else {
            self.select(condition, Node::ZERO, value)
        }
    }

    /// The derivative of `node` by its operand at `position`.
    fn partial(&mut self, node: Node, position: usize) -> Node {
        match *self.op(node) {
            Op::Unary(op, a) => self.unary_partial(op, a, node),
            Op::Binary(op, operands) => self.binary_partial(op, operands, node, position),
            Op::Select([condition, ..]) if position == 1 => condition,
            Op::Select([condition, ..]) => self.sub(Node::ONE, condition),
            Op::Const(_) | Op::Input(_) | Op::Param(_) => Node::ZERO,
        }
    }

    fn unary_partial(&mut self, op: Unary, a: Node, result: Node) -> Node {
        match op {
            Unary::Exp => result,
            Unary::Expm1 => self.unary(Unary::Exp, a),
            Unary::Log => self.div(Node::ONE, a),
            Unary::Log1p => {
                let argument = self.shift(a, 1.0);
                self.div(Node::ONE, argument)
            }
            Unary::Sqrt => {
                let reciprocal = self.div(Node::ONE, result);
                self.scale(0.5, reciprocal)
            }
            Unary::Abs => self.unary(Unary::Sign, a),
            Unary::Sin => self.unary(Unary::Cos, a),
            Unary::Cos => {
                let sine = self.unary(Unary::Sin, a);
                self.scale(-1.0, sine)
            }
            Unary::Tan => {
                let square = self.mul(result, result);
                self.shift(square, 1.0)
            }
            Unary::Tanh => self.unary(Unary::SechSquared, a),
            Unary::SechSquared => {
                let tanh = self.unary(Unary::Tanh, a);
                let product = self.mul(tanh, result);
                self.scale(-2.0, product)
            }
            Unary::Sinh => self.unary(Unary::Cosh, a),
            Unary::Cosh => self.unary(Unary::Sinh, a),
            Unary::LogCosh => self.unary(Unary::Tanh, a),
            Unary::Softplus => self.unary(Unary::Sigmoid, a),
            // σ(a)σ(−a), unlike σ(a)(1 − σ(a)), keeps its digits in both tails.
            Unary::Sigmoid => {
                let negated = self.scale(-1.0, a);
                let complement = self.unary(Unary::Sigmoid, negated);
                self.mul(result, complement)
            }
            Unary::Erf | Unary::Erfc => {
                let square = self.mul(a, a);
                let exponent = self.scale(-1.0, square);
                let bell = self.unary(Unary::Exp, exponent);
                self.scale(if op == Unary::Erf { FRAC_2_SQRT_PI } else { -FRAC_2_SQRT_PI }, bell)
            }
            Unary::LogGamma => self.unary(Unary::Polygamma(0), a),
            Unary::Polygamma(order) => self.unary(Unary::Polygamma(order + 1), a),
            Unary::Sign | Unary::Hold => Node::ZERO,
            Unary::Atan | Unary::Asinh => {
                let sum = self.dot(&[Node::ONE, a], &[Node::ONE, a]);
                let bottom = if op == Unary::Atan { sum } else { self.sqrt(sum) };
                self.div(Node::ONE, bottom)
            }
            Unary::Asin | Unary::Acos => {
                let (sign, rest) = (if op == Unary::Asin { 1.0 } else { -1.0 }, self.one_less_square(a));
                let (top, bottom) = (self.constant(sign), self.sqrt(rest));
                self.div(top, bottom)
            }
            Unary::LogNormalCdf(n) => self.unary(Unary::LogNormalCdf(n + 1), a),
            Unary::Log1pRatio(n) => self.unary(Unary::Log1pRatio(n + 1), a),
            Unary::StirlingError(n) => self.unary(Unary::StirlingError(n + 1), a),
        }
    }

    fn binary_partial(&mut self, op: Binary, [a, b]: [Node; 2], result: Node, position: usize) -> Node {
        match (op, position) {
            (Binary::Add, _) | (Binary::Sub, 0) => Node::ONE,
            (Binary::Sub, _) => self.constant(-1.0),
            (Binary::Mul | Binary::Gate, _) => [b, a][position],
            (Binary::Div, 0) => self.div(Node::ONE, b),
            (Binary::Div, _) => {
                let reciprocal = self.div(Node::ONE, b);
                let negated = self.scale(-1.0, reciprocal);
                self.mul(negated, result)
            }
            (Binary::Pow, 0) => {
                let lowered = self.shift(b, -1.0);
                let power = self.binary(Binary::Pow, a, lowered);
                self.mul(b, power)
            }
            // aᵇ logⁿ a tends to 0 with a, so log 1 stands in for log 0.
            (Binary::Pow, _) => {
                let is_zero = self.binary(Binary::Equal, a, Node::ZERO);
                let nonzero = self.select(is_zero, Node::ONE, a);
                let log = self.unary(Unary::Log, nonzero);
                self.mul(result, log)
            }
            (Binary::Atan2, _) => {
                let radius_squared = self.dot(&[a, b], &[a, b]);
                let top = if position == 0 { b } else { self.scale(-1.0, a) };
                self.div(top, radius_squared)
            }
            (Binary::Less | Binary::Equal | Binary::Settle, _) => Node::ZERO,
            (Binary::Matern(n), 0) => self.binary(Binary::Matern(n + 1), a, b),
            (Binary::MaternStep(n), 0) => self.binary(Binary::MaternStep(n + 1), a, b),
            (Binary::Matern(n), _) => self.matern_slope(n, a, b),
            (Binary::MaternStep(n), _) => {
                let lowered = self.shift(a, -1.0);
                let (below, here) = (self.matern_slope(n, lowered, b), self.matern_slope(n, a, b));
                self.sub(below, here)
            }
            (Binary::LogHyp0f1 | Binary::Hyp0f1Slope | Binary::Hyp0f1Step, 0) => Node::UNDEFINED,
            (Binary::LogHyp0f1, _) => self.binary(Binary::Hyp0f1Slope, a, b),
            (Binary::Hyp0f1Slope, _) => self.hyp0f1_curvature(a, b),
            (Binary::Hyp0f1Step, _) => {
                let raised = self.shift(a, 1.0);
                let (above, here) = (self.hyp0f1_curvature(raised, b), self.hyp0f1_curvature(a, b));
                self.sub(above, here)
            }
        }
    }

    fn hyp0f1_curvature(&mut self, b: Node, z: Node) -> Node {
        let [slope, step] = [Binary::Hyp0f1Slope, Binary::Hyp0f1Step].map(|op| self.binary(op, b, z));
        self.mul(slope, step)
    }

    /// ∂ⁿ/∂νⁿ of ∂N/∂w = −½ exp(D), D being `MaternStep`, by Leibniz's rule on (exp D)′ = D′ exp D.
    fn matern_slope(&mut self, n: u8, order: Node, w: Node) -> Node {
        let steps: Vec<Node> = (0..=n).map(|k| self.binary(Binary::MaternStep(k), order, w)).collect();
        let mut derivatives = vec![self.unary(Unary::Exp, steps[0])];
        for m in 1..steps.len() {
            let weighted: Vec<Node> = (0..m).map(|k| self.scale(binomial(m - 1, k), steps[m - k])).collect();
            derivatives.push(self.dot(&weighted, &derivatives));
        }
        self.scale(-0.5, derivatives[usize::from(n)])
    }
}
