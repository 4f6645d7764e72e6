//! Builds nodes, folding constants and dropping structural zeros on the way.

use super::op::{Binary, Op, Unary};
use super::{Graph, Node};

/// Whole powers up to this become products.
const MAX_UNROLLED_POWER: f64 = 64.0;
/// The work of a Bessel function of numbers, whose integral can take as long as thousands of operations.
const BESSEL_WORK: usize = 2000;

impl Graph {
    /// a + b
    pub fn add(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Add, a, b)
    }

    /// a − b
    pub fn sub(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Sub, a, b)
    }

    /// a·b
    pub fn mul(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Mul, a, b)
    }

    /// a / b
    pub fn div(&mut self, a: Node, b: Node) -> Node {
        self.binary(Binary::Div, a, b)
    }

    /// factor·a
    pub fn scale(&mut self, factor: f64, a: Node) -> Node {
        let factor = self.constant(factor);
        self.mul(factor, a)
    }

    /// a + offset
    pub fn shift(&mut self, a: Node, offset: f64) -> Node {
        let offset = self.constant(offset);
        self.add(a, offset)
    }

    /// √a
    pub fn sqrt(&mut self, a: Node) -> Node {
        self.unary(Unary::Sqrt, a)
    }

    /// The value of `a`, which differentiation treats as a constant.
    pub fn hold(&mut self, a: Node) -> Node {
        self.unary(Unary::Hold, a)
    }

    /// Σ terms
    pub fn sum(&mut self, terms: &[Node]) -> Node {
        terms.iter().fold(Node::ZERO, |total, term| self.add(total, *term))
    }

    /// Σ aᵢbᵢ
    pub fn dot(&mut self, a: &[Node], b: &[Node]) -> Node {
        a.iter().zip(b).fold(Node::ZERO, |total, (a, b)| {
            let product = self.mul(*a, *b);
            self.add(total, product)
        })
    }

    /// a², with no trace of a root or an absolute value, whose derivatives at 0 would be wrong.
    pub fn square(&mut self, a: Node) -> Node {
        let op = *self.op(a);
        match op {
            Op::Unary(Unary::Sqrt, inner) if self.is_sum_of_squares(inner) => inner,
            Op::Unary(Unary::Abs, inner) => self.mul(inner, inner),
            Op::Binary(Binary::Div, [top, bottom]) if self.is_length(top) => {
                let (top, bottom) = (self.square(top), self.mul(bottom, bottom));
                self.div(top, bottom)
            }
            Op::Binary(Binary::Mul, [factor, length]) if self.is_length(length) && factor != length => {
                let (factor, length) = (self.mul(factor, factor), self.square(length));
                self.mul(factor, length)
            }
            _ => self.mul(a, a),
        }
    }

    /// 1 − a², as a product that keeps its digits near ±1.
    pub(super) fn one_less_square(&mut self, a: Node) -> Node {
        let (below, above) = (self.sub(Node::ONE, a), self.shift(a, 1.0));
        self.mul(below, above)
    }

    fn is_length(&self, a: Node) -> bool {
        matches!(self.op(a), Op::Unary(Unary::Sqrt | Unary::Abs, _))
    }

    /// op(a)
    pub fn unary(&mut self, op: Unary, a: Node) -> Node {
        match (self.as_constant(a), op, *self.op(a)) {
            (Some(value), ..) => self.constant(op.apply(value)),
            (_, Unary::Log, Op::Unary(Unary::Exp, exponent)) => exponent,
            _ => self.log_of_normal_cdf(op, a).unwrap_or_else(|| self.intern(Op::Unary(op, a))),
        }
    }

    /// The first value where `condition` is 1, and the second where it is 0.
    pub fn select(&mut self, condition: Node, when_true: Node, when_false: Node) -> Node {
        match self.as_constant(condition) {
            _ if when_true == when_false => when_true,
            Some(1.0) => when_true,
            Some(0.0) => when_false,
            Some(_) => Node::UNDEFINED,
            None => self.intern(Op::Select([condition, when_true, when_false])),
        }
    }

    /// The smaller.
    pub fn min(&mut self, a: Node, b: Node) -> Node {
        let a_is_less = self.binary(Binary::Less, a, b);
        self.select(a_is_less, a, b)
    }

    /// The larger.
    pub fn max(&mut self, a: Node, b: Node) -> Node {
        let a_is_greater = self.binary(Binary::Less, b, a);
        self.select(a_is_greater, a, b)
    }

    /// op(a, b)
    pub fn binary(&mut self, op: Binary, a: Node, b: Node) -> Node {
        use Binary::{Add, Div, Gate, Mul, Pow, Sub};
        // The operand that varies less comes first: equal expressions then meet, and factors merge.
        let swap = matches!(op, Add | Mul) && (self.varies(b), b) < (self.varies(a), a);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        match (op, self.as_constant(a), self.as_constant(b)) {
            _ if self.is_full() => Node::UNDEFINED,
            (_, Some(a), Some(b)) => {
                let is_bessel = matches!(op, Binary::Matern(_) | Binary::MaternStep(_) | Binary::LogHyp0f1);
                self.charge(if is_bessel { BESSEL_WORK } else { 0 });
                self.constant(op.apply(a, b))
            }
            (Add, Some(0.0), _) | (Mul, Some(1.0), _) => b,
            (Sub, _, Some(0.0)) | (Div, _, Some(1.0)) => a,
            (Mul | Div | Gate, Some(0.0), _) => Node::ZERO,
            (Add, ..) if a == b => self.scale(2.0, a),
            (Sub, ..) if a == b => Node::ZERO,
            (Sub, Some(0.0), _) => self.scale(-1.0, b),
            (Gate, Some(_), _) => self.mul(a, b),
            (Gate, _, Some(factor)) if factor.is_finite() => self.mul(a, b),
            // The reciprocal is computed once, and merges with other factors.
            (Div, ..) if self.varies_with_rows(a) && !self.varies_with_rows(b) => {
                let reciprocal = self.div(Node::ONE, b);
                self.mul(reciprocal, a)
            }
            (Pow, _, Some(0.5)) => self.sqrt(a),
            (Pow, _, Some(power)) if power.fract() == 0.0 && power.abs() <= MAX_UNROLLED_POWER => {
                self.whole_power(a, power as i32)
            }
            (Mul, ..) => self.product(a, b),
            _ => self.intern(Op::Binary(op, [a, b])),
        }
    }

    /// a·(c·r) becomes (a·c)·r where neither a nor c varies with rows, so that a·c is computed once.
    fn product(&mut self, a: Node, b: Node) -> Node {
        if let Op::Binary(Binary::Mul, [factor, rest]) = *self.op(b)
            && (self.varies(a) | self.varies(factor)) < self.varies(rest)
            && !self.varies_with_rows(a)
            && !self.varies_with_rows(factor)
        {
            let merged = self.mul(a, factor);
            return self.mul(merged, rest);
        }
        self.intern(Op::Binary(Binary::Mul, [a, b]))
    }

    fn whole_power(&mut self, base: Node, power: i32) -> Node {
        match power {
            0 => Node::ONE,
            1 => base,
            ..0 => {
                let positive = self.whole_power(base, -power);
                self.div(Node::ONE, positive)
            }
            _ => {
                let square = self.square(base);
                let even = self.whole_power(square, power / 2);
                if power % 2 == 0 { even } else { self.mul(even, base) }
            }
        }
    }
}
