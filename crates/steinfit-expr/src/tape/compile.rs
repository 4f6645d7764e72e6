//! Orders a graph's nodes, hoists what is the same on every row, and assigns registers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Formula, Operand, ScalarStep, Step, Tape};
use crate::graph::op::{Binary, Op};
use crate::{Graph, Node};

struct Compiler<'a> {
    graph: &'a Graph,
    tape: Tape,
    places: FxHashMap<Node, Operand>,
    uses_left: FxHashMap<Node, usize>,
    /// Products that are computed inside the one sum that uses them.
    fused: FxHashSet<Node>,
    free_registers: Vec<u32>,
}

/// The tape, and the index of each of `scalars`, which vary with no row.
pub(super) fn compile(graph: &Graph, sums: &[Node], stores: &[Node], scalars: &[Node]) -> (Tape, Vec<u32>) {
    let roots = [sums, stores].concat();
    let order = graph.postorder(&[&roots, scalars].concat(), |_| true);
    let mut outputs: FxHashMap<Node, Vec<usize>> = FxHashMap::default();
    for (output, root) in roots.iter().enumerate() {
        outputs.entry(*root).or_default().push(output);
    }
    let mut uses_left: FxHashMap<Node, usize> = FxHashMap::default();
    for used in order.iter().flat_map(|node| graph.op(*node).operands()).chain(&roots) {
        *uses_left.entry(*used).or_default() += 1;
    }
    let fused = order.iter().filter_map(|node| fusable_product(graph, *node, &uses_left)).collect();
    let tape = Tape {
        scalar_steps: Vec::new(),
        steps: Vec::new(),
        registers: 0,
        sums: sums.len(),
        stores: stores.len(),
        combination: None,
    };
    let mut compiler =
        Compiler { graph, tape, places: FxHashMap::default(), uses_left, fused, free_registers: Vec::new() };
    for node in order {
        if let (Op::Binary(Binary::Mul, factors), Some(&[output])) =
            (graph.op(node), outputs.get(&node).map(|it| &it[..]))
            && output < sums.len()
            && compiler.uses_left[&node] == 1
            && factors.iter().all(|it| graph.varies_with_rows(*it))
        {
            let factors = factors.map(|it| compiler.consume(it));
            compiler.tape.steps.push(Step::Dot { output: output as u32, factors });
            continue;
        } else if !graph.varies_with_rows(node) {
            compiler.hoist(node);
        } else if !compiler.fused.contains(&node) {
            compiler.compute(node);
        }
        for output in outputs.get(&node).into_iter().flatten() {
            let value = compiler.consume(node);
            compiler.tape.steps.push(match output.checked_sub(sums.len()) {
                None => Step::Sum { output: *output as u32, value },
                Some(output) => Step::Store { output: output as u32, value },
            });
        }
    }
    let scalars = scalars.iter().map(|it| compiler.places[it].index()).collect();
    (compiler.tape, scalars)
}

impl Operand {
    fn index(self) -> u32 {
        let (Self::Scalar(index) | Self::Register(index)) = self;
        index
    }
}

fn fusable_product(graph: &Graph, node: Node, uses: &FxHashMap<Node, usize>) -> Option<Node> {
    let Op::Binary(Binary::Add, terms) = graph.op(node) else { return None };
    terms.iter().rev().copied().find(|term| {
        matches!(graph.op(*term), Op::Binary(Binary::Mul, _))
            && graph.varies_with_rows(*term)
            && uses[term] == 1
    })
}

impl Compiler<'_> {
    fn hoist(&mut self, node: Node) {
        let at = |operand: Node| self.places[&operand].index();
        let step = match *self.graph.op(node) {
            Op::Const(bits) => ScalarStep::Const(f64::from_bits(bits)),
            Op::Param(index) => ScalarStep::Param(index),
            Op::Unary(op, a) => ScalarStep::Unary(op, at(a)),
            Op::Binary(op, operands) => ScalarStep::Binary(op, operands.map(at)),
            Op::Select(operands) => ScalarStep::Select(operands.map(at)),
            Op::Input(_) => unreachable!("an input varies with rows"),
        };
        self.places.insert(node, Operand::Scalar(self.tape.scalar_steps.len() as u32));
        self.tape.scalar_steps.push(step);
    }

    fn compute(&mut self, node: Node) {
        // Taken before the operands' registers are freed, so that a step never writes what it reads.
        let register = self.free_registers.pop().unwrap_or_else(|| {
            self.tape.registers += 1;
            self.tape.registers as u32 - 1
        });
        let formula = match *self.graph.op(node) {
            Op::Input(index) => Formula::Input(index),
            Op::Unary(op, a) => Formula::Unary(op, self.consume(a)),
            Op::Binary(_, [product, term]) if self.fused.contains(&product) => self.mul_add(product, term),
            Op::Binary(_, [term, product]) if self.fused.contains(&product) => self.mul_add(product, term),
            Op::Binary(op, operands) => Formula::Binary(op, operands.map(|it| self.consume(it))),
            Op::Select(operands) => Formula::Select(operands.map(|it| self.consume(it))),
            Op::Const(_) | Op::Param(_) => unreachable!("constants and parameters are hoisted"),
        };
        self.places.insert(node, Operand::Register(register));
        self.tape.steps.push(Step::Compute { register, formula });
    }

    fn mul_add(&mut self, product: Node, term: Node) -> Formula {
        let factors = self.graph.op(product).operands();
        Formula::MulAdd([factors[0], factors[1], term].map(|it| self.consume(it)))
    }

    /// Where the node's value is. Its register is freed at its last use.
    fn consume(&mut self, node: Node) -> Operand {
        let place = self.places[&node];
        if let (Operand::Register(register), Some(left)) = (place, self.uses_left.get_mut(&node)) {
            *left -= 1;
            if *left == 0 {
                self.free_registers.push(register);
            }
        }
        place
    }
}
