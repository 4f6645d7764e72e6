//! Random formulas, each with its text and its meaning on dual numbers.

use std::cell::Cell;
use std::fmt;

use num_dual::DualNum;
use proptest::prelude::*;

use crate::oracle::{self, Jet, value};

/// Two inputs, then two parameters.
pub const VARIABLES: [&str; 4] = ["x[1]", "x[2]", "a", "b"];

/// A formula with the holes `$0`, `$1` and `$2`, and its meaning.
pub type Rule = (&'static str, fn([Jet; 3]) -> Jet);

fn pick(condition: bool, yes: Jet, no: Jet) -> Jet {
    if condition { yes } else { no }
}

fn abs(a: Jet) -> Jet {
    pick(value(a) < 0.0, -a, a)
}

/// Arguments are wrapped to stay inside each function's domain. Offsets keep comparisons away from ties.
pub const RULES: &[Rule] = &[
    ("$0 + $1", |[a, b, _]| a + b),
    ("$0 - $1", |[a, b, _]| a - b),
    ("$0 * $1", |[a, b, _]| a * b),
    ("$0 * $1 + $2", |[a, b, c]| a * b + c),
    ("$0 / (1 + $1^2)", |[a, b, _]| a / (b * b + 1.0)),
    ("-$0 / 4 + pi", |[a, ..]| -a / 4.0 + std::f64::consts::PI),
    ("$0^3", |[a, ..]| a * a * a),
    ("(2 + sin($0))^-2", |[a, ..]| (a.sin() + 2.0).powi(-2)),
    ("(1 + $0^2)^0.7", |[a, ..]| (a * a + 1.0).powf(0.7)),
    ("(2 + cos($0))^sin($1)", |[a, b, _]| (a.cos() + 2.0).powd(b.sin())),
    ("exp(sin($0))", |[a, ..]| a.sin().exp()),
    ("expm1(cos($0))", |[a, ..]| a.cos().exp_m1()),
    ("log(0.5 + $0^2)", |[a, ..]| (a * a + 0.5).ln()),
    ("log1p($0^2)", |[a, ..]| (a * a).ln_1p()),
    ("sqrt(0.5 + $0^2)", |[a, ..]| (a * a + 0.5).sqrt()),
    ("abs($0 - 0.137)", |[a, ..]| abs(a - 0.137)),
    ("(abs($0) * $1)^2", |[a, b, _]| a * a * b * b),
    ("tan(sin($0))", |[a, ..]| a.sin().tan()),
    ("atan2($0, 0.137 + $1^2) + atan2(1, $2 - 0.137)", |[a, b, c]| {
        a.atan2(b * b + 0.137) - (c - 0.137).atan() + std::f64::consts::FRAC_PI_2
    }),
    ("tanh(3 * sin($0))", |[a, ..]| (a.sin() * 3.0).tanh()),
    ("cosh(sin($0))", |[a, ..]| a.sin().cosh()),
    ("logcosh(3 * sin($0))", |[a, ..]| (a.sin() * 3.0).cosh().ln()),
    ("softplus(3 * sin($0))", |[a, ..]| (a.sin() * 3.0).exp().ln_1p()),
    ("sigmoid(3 * sin($0))", |[a, ..]| ((a.sin() * -3.0).exp() + 1.0).recip()),
    ("erf(2 * sin($0))", |[a, ..]| oracle::erf(a.sin() * 2.0)),
    ("lgamma(0.5 + $0^2)", |[a, ..]| oracle::log_gamma(a * a + 0.5)),
    ("min($0, $1 + 0.137)", |[a, b, _]| pick(value(a) < value(b) + 0.137, a, b + 0.137)),
    ("max([$0, $1 + 0.137])", |[a, b, _]| pick(value(a) > value(b) + 0.137, a, b + 0.137)),
    ("where($0 <= 0.137, $1, $2)", |[a, b, c]| pick(value(a) <= 0.137, b, c)),
    ("where(sin($0) > 0.137, $1 * sqrt(sin($0) - 0.1), $2 * log(0.2 - sin($0)))", |[a, b, c]| {
        pick(value(a).sin() > 0.137, b * (a.sin() - 0.1).sqrt(), c * (-a.sin() + 0.2).ln())
    }),
    ("where(sin($0) > 0.137, max(log(sin($0)), -0.5 - $2^2) * sin($0)^cos($1), $1)", |[a, b, c]| {
        let (log, floor) = (a.sin().ln(), -c * c - 0.5);
        pick(value(a).sin() > 0.137, pick(value(log) > value(floor), log, floor) * a.sin().powd(b.cos()), b)
    }),
    ("log_bessel_k(3 * sin($0), 2 + cos($1))", |[a, b, _]| {
        oracle::log_bessel_k(a.sin() * 3.0, b.cos() + 2.0)
    }),
    ("log_matern(2 + sin($0), 2 + cos($1))", |[a, b, _]| {
        let (order, r) = (a.sin() + 2.0, b.cos() + 2.0);
        order * r.ln() + oracle::log_bessel_k(order, r)
    }),
    ("sum([$0, $1] * $2)", |[a, b, c]| (a + b) * c),
    ("prod([$0, $1, $2])", |[a, b, c]| a * b * c),
    ("dot([$0, $1], [$2, $0])", |[a, b, c]| a * c + b * a),
    ("norm([$0, $1, 1])", |[a, b, _]| (a * a + b * b + 1.0).sqrt()),
    ("(norm([$0, $1]) / (2 + sin($2)))^2", |[a, b, c]| (a * a + b * b) / (c.sin() + 2.0).powi(2)),
    ("logsumexp(3 * sin([$0, $1, $2]))", |all| {
        all.map(|it| (it.sin() * 3.0).exp()).into_iter().sum::<Jet>().ln()
    }),
    ("quad([[$0, 1], [$1, 2]], [$2, 3])", |[a, b, c]| a * c * c + (b + 1.0) * c * 3.0 + 18.0),
    ("matmul(transpose([[$0, $1], [1, 2]]), [$2, 3])[2]", |[_, b, c]| b * c + 6.0),
    ("trace(matmul(diag([$0, $1]), [[$2, 5], [7, 2]]))", |[a, b, c]| a * c + b * 2.0),
    // The pivot changes with the first hole.
    ("inverse([[2 * sin($0), -3], [1, cos($1)]])[1, 2]", |[a, b, _]| {
        (a.sin() * b.cos() * 2.0 + 3.0).recip() * 3.0
    }),
    ("solve([[sin($0), 2], [2, cos($1)]], [$2, 1])[1]", |[a, b, c]| {
        (c * b.cos() - 2.0) / (a.sin() * b.cos() - 4.0)
    }),
];

#[derive(Clone)]
pub enum Tree {
    Number(f64),
    Variable(usize),
    Apply(Rule, Box<[Tree; 3]>),
}

impl Tree {
    /// `largest` rises to the largest number met on the way, which sets the scale of rounding errors.
    pub fn evaluate(&self, variables: &[Jet; 4], largest: &Cell<f64>) -> Jet {
        let result = match self {
            Self::Number(number) => Jet::from(*number),
            Self::Variable(index) => variables[*index],
            Self::Apply((text, meaning), holes) => meaning(std::array::from_fn(|at| {
                let is_used = text.contains(&format!("${at}"));
                if is_used { holes[at].evaluate(variables, largest) } else { Jet::from(0.0) }
            })),
        };
        largest.set(largest.get().max(oracle::largest_part(result)));
        result
    }
}

/// The formula's text, so that a failing case can be read.
impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "({number})"),
            Self::Variable(index) => f.write_str(VARIABLES[*index]),
            Self::Apply((text, _), holes) => {
                let fill =
                    |text: String, at: usize| text.replace(&format!("${at}"), &format!("{:?}", holes[at]));
                write!(f, "({})", (0..3).fold(text.to_string(), fill))
            }
        }
    }
}

/// A tree of up to `depth` rules.
pub fn tree(depth: u32) -> BoxedStrategy<Tree> {
    // 0, 1 and powers of two are the numbers that get folded away.
    let number = prop::sample::select(&[0.0, 1.0, -1.0, 2.0, 0.5, 0.3, -1.7][..]).prop_map(Tree::Number);
    let leaf = prop_oneof![1 => number, 4 => (0..VARIABLES.len()).prop_map(Tree::Variable)];
    if depth == 0 {
        return leaf.boxed();
    }
    let applied = (prop::sample::select(RULES), prop::array::uniform3(tree(depth - 1)))
        .prop_map(|(rule, holes)| Tree::Apply(rule, Box::new(holes)));
    prop_oneof![1 => leaf, 6 => applied].boxed()
}
