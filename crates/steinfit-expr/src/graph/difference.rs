//! Exact difference quotients. The terms that do not hold the changed input are never computed.

use rustc_hash::FxHashMap;

use super::op::{Binary, Op, Unary};
use super::{Graph, Node};

/// One input with another value.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// The index of the input.
    pub input: usize,
    /// Its new value.
    pub to: Node,
    /// The new value less the old. It is never zero.
    pub step: Node,
}

#[derive(Clone, Copy)]
struct Change {
    quotient: Node,
    /// The new value. A polynomial's is left to be found from the quotient, if it is ever needed.
    after: Option<Node>,
}

/// A node, and how it changes if it does.
type Operand = (Node, Option<Change>);

impl Graph {
    /// For each move, the change in `root` over the step.
    pub fn difference_quotients(&mut self, root: Node, moves: &[Move]) -> Vec<Node> {
        let order = self.postorder(&[root], |node| self.varies_with_rows(node));
        let place: FxHashMap<Node, usize> = order.iter().enumerate().map(|(at, node)| (*node, at)).collect();
        let places =
            |node: &Node| self.op(*node).operands().iter().map(|it| place.get(it).copied()).collect();
        let operand_places: Vec<Vec<Option<usize>>> = order.iter().map(places).collect();
        let quotient = |it: &Move| {
            self.charge(order.len() / 8);
            let mut changes: Vec<Option<Change>> = Vec::with_capacity(order.len());
            for (node, places) in
                order.iter().zip(&operand_places).take(if self.is_full() { 0 } else { usize::MAX })
            {
                let (op, change_at) = (*self.op(*node), |place: &Option<usize>| changes[(*place)?]);
                changes.push(if op == Op::Input(it.input as u32) {
                    Some(Change { quotient: Node::ONE, after: Some(it.to) })
                } else if places.iter().any(|place| change_at(place).is_some()) {
                    let operands: Vec<Operand> =
                        op.operands().iter().copied().zip(places.iter().map(change_at)).collect();
                    Some(self.change(*node, &operands, it.step))
                } else {
                    None
                });
            }
            changes.pop().flatten().map_or(Node::ZERO, |change| change.quotient)
        };
        moves.iter().map(quotient).collect()
    }

    fn change(&mut self, node: Node, operands: &[Operand], step: Node) -> Change {
        let op = *self.op(node);
        let slope = |index: usize| operands[index].1.map_or(Node::ZERO, |it| it.quotient);
        let exact = match op {
            Op::Binary(op @ (Binary::Add | Binary::Sub), _) => Some(self.binary(op, slope(0), slope(1))),
            Op::Binary(Binary::Mul, [_, b]) => {
                let a = if slope(1) == Node::ZERO { Node::ZERO } else { self.after(operands[0], step) };
                Some(self.dot(&[slope(0), a], &[b, slope(1)]))
            }
            Op::Binary(Binary::Div, [_, b]) if operands[1].1.is_none() => Some(self.div(slope(0), b)),
            // Two large factorials would cancel.
            Op::Unary(Unary::LogGamma, a) => {
                let rise = self.mul(step, slope(0));
                self.as_constant(rise).filter(|it| it.abs() == 1.0).map(|rise| {
                    let smaller = self.shift(a, rise.min(0.0));
                    let log = self.unary(Unary::Log, smaller);
                    self.mul(slope(0), log)
                })
            }
            _ => None,
        };
        let is_polynomial = |(node, change): &Operand| {
            change.is_none_or(|it| it.after.is_none()) || matches!(self.op(*node), Op::Input(_))
        };
        if let (Some(quotient), Op::Binary(..), true) = (exact, op, operands.iter().all(is_polynomial)) {
            return Change { quotient, after: None };
        }
        let new: Vec<Node> = operands.iter().map(|it| self.after(*it, step)).collect();
        let after = match op {
            Op::Unary(op, _) => self.unary(op, new[0]),
            Op::Binary(op, _) => self.binary(op, new[0], new[1]),
            _ => self.select(new[0], new[1], new[2]),
        };
        let quotient = exact.unwrap_or_else(|| {
            let rise = self.sub(after, node);
            self.div(rise, step)
        });
        Change { quotient, after: Some(after) }
    }

    fn after(&mut self, (node, change): Operand, step: Node) -> Node {
        match change {
            None => node,
            Some(Change { after: Some(after), .. }) => after,
            Some(Change { quotient, .. }) => {
                let rise = self.mul(step, quotient);
                self.add(node, rise)
            }
        }
    }
}
