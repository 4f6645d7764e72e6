//! The syntax trees of expressions and statements.

use crate::error::Span;

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    Number(f64),
    Name {
        name: String,
        quoted: bool,
    },
    Negate(Box<Expr>),
    /// Operators applied from the left. Kept flat, so that a long sum is not a deep tree.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Compare(Comparison, Box<[Expr; 2]>),
    Call(Name, Vec<Expr>),
    List(Vec<Expr>),
    Index(Box<Expr>, Vec<Index>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
}

/// `first` or `first:last`.
#[derive(Clone, Debug)]
pub(crate) struct Index {
    pub first: Expr,
    pub last: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: String,
    pub span: Span,
}

/// One word of a parameter's type, such as `positive` or `vector[d]`.
#[derive(Clone, Debug)]
pub(crate) struct Qualifier {
    pub name: Name,
    pub arguments: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Param {
        name: Name,
        qualifiers: Vec<Qualifier>,
        start: Option<Expr>,
    },
    Const(Name, Expr),
    Let(Name, Expr),
    Report(Name, Expr),
    /// `log_density`, `diffusion` or, in a `natural` block, a declared parameter.
    Assign(Name, Expr),
    Natural(Span, Vec<Statement>),
}
