//! The scalar operations, and what each means on single numbers.

use serde::{Deserialize, Serialize};

use super::{Node, bessel, hypergeometric, special};

/// What a node computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a number.
    Const(u64),
    /// The input column with this index.
    Input(u32),
    /// The parameter with this index.
    Param(u32),
    /// A function of one node.
    Unary(Unary, Node),
    /// A function of two nodes.
    Binary(Binary, [Node; 2]),
    /// A condition that is 0 or 1, the value where it is 1, and the value where it is 0.
    Select([Node; 3]),
}

impl Op {
    /// The nodes that it reads.
    pub fn operands(&self) -> &[Node] {
        match self {
            Self::Const(_) | Self::Input(_) | Self::Param(_) => &[],
            Self::Unary(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => operands,
            Self::Select(operands) => operands,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "most are the functions of their names")]
pub enum Unary {
    Exp,
    Expm1,
    Log,
    Log1p,
    Sqrt,
    Abs,
    Sign,
    Sin,
    Cos,
    Tan,
    Tanh,
    /// 1 − tanh², with its digits kept in the tails.
    SechSquared,
    Sinh,
    Cosh,
    LogCosh,
    Softplus,
    Sigmoid,
    Erf,
    LogGamma,
    Polygamma(u8),
    /// The operand's value, with no derivative.
    Hold,
    Atan,
    Asin,
    Acos,
    Asinh,
    Erfc,
    /// The nth derivative of log Φ.
    LogNormalCdf(u8),
    /// The nth derivative of log(1 + a)/a.
    Log1pRatio(u8),
    /// The nth derivative of log Γ less Stirling's approximation.
    StirlingError(u8),
}

impl Unary {
    /// Its value at a number.
    pub fn apply(self, a: f64) -> f64 {
        match self {
            Self::Exp => a.exp(),
            Self::Expm1 => a.exp_m1(),
            Self::Log => a.ln(),
            Self::Log1p => a.ln_1p(),
            Self::Sqrt => a.sqrt(),
            Self::Abs => a.abs(),
            Self::Sign if a == 0.0 => 0.0,
            Self::Sign => a.signum(),
            Self::Sin => a.sin(),
            Self::Cos => a.cos(),
            Self::Tan => a.tan(),
            Self::Tanh => a.tanh(),
            Self::SechSquared => a.cosh().recip().powi(2),
            Self::Sinh => a.sinh(),
            Self::Cosh => a.cosh(),
            // cosh a = 1 + 2 sinh²(a/2) keeps the digits of a small result.
            Self::LogCosh if a.abs() < 20.0 => (2.0 * (a / 2.0).sinh().powi(2)).ln_1p(),
            Self::LogCosh => a.abs() - std::f64::consts::LN_2,
            Self::Softplus => a.max(0.0) + (-a.abs()).exp().ln_1p(),
            Self::Sigmoid => 1.0 / (1.0 + (-a).exp()),
            Self::Erf => xsf::erf(a),
            Self::LogGamma => xsf::gammaln(a),
            Self::Polygamma(0) => xsf::digamma(a),
            // The series behind the higher orders takes |a| steps for a negative argument.
            Self::Polygamma(_) if a.is_nan() || a < -1e4 => f64::NAN,
            Self::Polygamma(order) => xsf::polygamma(order.into(), a),
            Self::Hold => a,
            Self::Atan => a.atan(),
            Self::Asin => a.asin(),
            Self::Acos => a.acos(),
            Self::Asinh => a.asinh(),
            Self::Erfc => xsf::erfc(a),
            Self::LogNormalCdf(derivative) => special::log_normal_cdf(derivative.into(), a),
            Self::Log1pRatio(derivative) => special::log1p_ratio(derivative.into(), a),
            Self::StirlingError(derivative) => special::stirling_error(derivative.into(), a),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "most are the functions of their names")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Atan2,
    Less,
    Equal,
    /// a·b, but 0 wherever a is 0. It keeps a branch that is not taken from adding NaN to a derivative.
    Gate,
    /// The condition a, but 0 where it is undefined and b, the value it would choose for, is 0 anyway.
    Settle,
    /// ∂ⁿ/∂νⁿ of N(ν, w) = log(r^ν K_ν(r)), with w = r².
    Matern(u8),
    /// ∂ⁿ/∂νⁿ of N(ν − 1, w) − N(ν, w), computed without cancellation.
    MaternStep(u8),
    /// log ₀F₁(; a; b). Its derivative in a is undefined, as are those of the next two.
    LogHyp0f1,
    /// S(a, b), the derivative of `LogHyp0f1` in b.
    Hyp0f1Slope,
    /// S(a + 1, b) − S(a, b), computed without cancellation.
    Hyp0f1Step,
}

impl Binary {
    /// Its value at two numbers.
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow => a.powf(b),
            Self::Atan2 => a.atan2(b),
            Self::Less | Self::Equal if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Less => f64::from(a < b),
            Self::Equal => f64::from(a == b),
            Self::Gate if a == 0.0 => 0.0,
            Self::Gate => a * b,
            Self::Settle if a.is_nan() && b == 0.0 => 0.0,
            Self::Settle => a,
            Self::Matern(derivative) => bessel::matern(derivative.into(), a, b),
            Self::MaternStep(derivative) => bessel::matern_step(derivative.into(), a, b),
            Self::LogHyp0f1 => hypergeometric::value(a, b),
            Self::Hyp0f1Slope => hypergeometric::slope(a, b),
            Self::Hyp0f1Step => hypergeometric::slope_step(a, b),
        }
    }
}

/// An undefined condition gives an undefined result, so that `min` and `where` hide no NaN.
pub(crate) fn select(condition: f64, when_true: f64, when_false: f64) -> f64 {
    match condition {
        1.0 => when_true,
        0.0 => when_false,
        _ => f64::NAN,
    }
}
