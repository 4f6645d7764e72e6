//! Finds the normal distribution function under a logarithm, where `1 + erf(z)` would underflow.

use std::f64::consts::SQRT_2;

use super::op::{Binary, Op, Unary};
use super::{Graph, Node};

/// How many products deep to look. A chain of them can be as long as the text.
const MAX_FACTORS: usize = 4;

impl Graph {
    /// op(a) by way of log Φ, if it is the logarithm of a multiple of Φ.
    pub(super) fn log_of_normal_cdf(&mut self, op: Unary, a: Node) -> Option<Node> {
        let (factor, z) = match op {
            Unary::Log => self.as_normal_cdf(a, MAX_FACTORS)?,
            Unary::Log1p => self.shifted_erf(1.0, 1.0, a)?,
            _ => return None,
        };
        let (log_factor, log_cdf) = (self.unary(Unary::Log, factor), self.unary(Unary::LogNormalCdf(0), z));
        Some(self.add(log_factor, log_cdf))
    }

    /// The factor and the z for which a = factor·Φ(z).
    fn as_normal_cdf(&mut self, a: Node, depth: usize) -> Option<(Node, Node)> {
        match *self.op(a) {
            Op::Unary(Unary::Erfc, z) => Some((self.constant(2.0), self.scale(-SQRT_2, z))),
            Op::Binary(Binary::Add, [offset, term]) => self.shifted_erf(self.as_constant(offset)?, 1.0, term),
            Op::Binary(Binary::Sub, [offset, term]) => {
                self.shifted_erf(self.as_constant(offset)?, -1.0, term)
            }
            Op::Binary(op @ (Binary::Mul | Binary::Div), [left, right]) if depth > 0 => {
                let orders = [(left, right), (right, left)];
                orders[..if op == Binary::Mul { 2 } else { 1 }].iter().find_map(|&(inner, other)| {
                    let (factor, z) = self.as_normal_cdf(inner, depth - 1)?;
                    Some((self.binary(op, factor, other), z))
                })
            }
            _ => None,
        }
    }

    /// The same for offset + sign·term, if that is offset·(1 ± erf z).
    fn shifted_erf(&mut self, offset: f64, sign: f64, term: Node) -> Option<(Node, Node)> {
        let (weight, erf) = match *self.op(term) {
            Op::Binary(Binary::Mul, [weight, erf]) => (self.as_constant(weight)?, erf),
            Op::Binary(Binary::Div, [erf, divisor]) => (self.as_constant(divisor)?.recip(), erf),
            _ => (1.0, term),
        };
        let Op::Unary(Unary::Erf, z) = *self.op(erf) else { return None };
        (weight.abs() == offset)
            .then(|| (self.constant(2.0 * offset), self.scale(SQRT_2.copysign(sign * weight), z)))
    }
}
