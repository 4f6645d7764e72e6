//! Text to syntax trees.

mod expression;
mod statement;
mod token;
mod tree;

use rustc_hash::FxHashSet;

use crate::error::{Error, Source, Span};
use expression::Parser;
pub(crate) use tree::{Comparison, Expr, ExprKind, Index, Name, Operator, Qualifier, Statement};

/// How many columns a model describes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Width {
    /// `x: real`
    Scalar,
    /// `x: real[3]`
    Exactly(usize),
    /// `x: real[d]`, with the name that stands for the count.
    Any(String),
}

/// A name that a formula uses as a value.
#[derive(Clone, Debug)]
pub struct Mention {
    /// The name, without backticks.
    pub name: String,
    /// Whether it stood in backticks, and so must be a column.
    pub quoted: bool,
    span: Span,
}

/// One parsed expression.
#[derive(Clone, Debug)]
pub struct Formula {
    pub(crate) source: Source,
    pub(crate) expr: Expr,
}

impl Formula {
    /// Parses `text`; `origin` names it in messages.
    pub fn parse(text: &str, origin: &str) -> Result<Self, Error> {
        let source = Source { text: text.into(), origin: origin.into() };
        let expr = Parser::new(&source, token::Lines::Ignored)?.whole_expression()?;
        Ok(Self { source, expr })
    }

    /// The names that it uses as values, in order of first use.
    pub fn mentions(&self) -> Vec<Mention> {
        let mut found = Vec::new();
        collect_mentions(&self.expr, &mut found);
        let mut seen = FxHashSet::default();
        found.retain(|mention| seen.insert(mention.name.clone()));
        found
    }

    /// An error that points at a mention.
    pub fn error_at(&self, mention: &Mention, message: &str) -> Error {
        self.source.error(&mention.span, message)
    }
}

fn collect_mentions(expr: &Expr, found: &mut Vec<Mention>) {
    let children: Vec<&Expr> = match &expr.kind {
        ExprKind::Number(_) => return,
        ExprKind::Name { name, quoted } => {
            return found.push(Mention { name: name.clone(), quoted: *quoted, span: expr.span.clone() });
        }
        ExprKind::Negate(inner) | ExprKind::Index(inner, _) => vec![inner],
        ExprKind::Chain(first, rest) => [&**first].into_iter().chain(rest.iter().map(|(_, e)| e)).collect(),
        ExprKind::Compare(_, sides) => sides.iter().collect(),
        ExprKind::Call(_, items) | ExprKind::List(items) => items.iter().collect(),
    };
    children.into_iter().for_each(|child| collect_mentions(child, found));
}

/// A parsed model.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) source: Source,
    pub(crate) variable: String,
    /// `None` for a formula, whose `x` is a scalar for one column and a vector for several.
    pub(crate) width: Option<Width>,
    pub(crate) covariates: Vec<Name>,
    pub(crate) statements: Vec<Statement>,
    /// One for all the columns, or one for each; none if it is not stated.
    pub(crate) domains: Vec<Qualifier>,
    method: Option<Name>,
}

impl Program {
    /// Parses a model file; `origin` names it in messages.
    pub fn parse(text: &str, origin: &str) -> Result<Self, Error> {
        let source = Source { text: text.into(), origin: origin.into() };
        let mut program = Self::empty(source.clone(), Some(Width::Scalar));
        Parser::new(&source, token::Lines::EndStatements)?.program(&mut program)?;
        Ok(program)
    }

    /// The model whose log density is `formula`, with scalar `parameters`.
    pub fn from_formula(formula: &Formula, parameters: &[Mention]) -> Self {
        let mut program = Self::empty(formula.source.clone(), None);
        program.statements.extend(parameters.iter().map(|mention| Statement::Param {
            name: Name { text: mention.name.clone(), span: mention.span.clone() },
            qualifiers: Vec::new(),
            start: None,
        }));
        let target = Name { text: "log_density".into(), span: formula.expr.span.clone() };
        program.statements.push(Statement::Assign(target, formula.expr.clone()));
        program
    }

    fn empty(source: Source, width: Option<Width>) -> Self {
        let (covariates, statements) = (Vec::new(), Vec::new());
        Self {
            source,
            variable: "x".into(),
            width,
            covariates,
            statements,
            domains: Vec::new(),
            method: None,
        }
    }

    /// How many columns it describes; `None` if it takes any number.
    pub fn column_count(&self) -> Option<usize> {
        match self.width {
            Some(Width::Scalar) => Some(1),
            Some(Width::Exactly(count)) => Some(count),
            Some(Width::Any(_)) | None => None,
        }
    }

    /// The declared covariates, in order.
    pub fn covariates(&self) -> impl Iterator<Item = &str> {
        self.covariates.iter().map(|name| name.text.as_str())
    }

    /// The declared default method, which must be one of `known`.
    pub fn method(&self, known: &[&str]) -> Result<Option<&str>, Error> {
        self.choice(self.method.as_ref(), "method", known)
    }

    pub(crate) fn choice<'a>(
        &self,
        name: Option<&'a Name>,
        kind: &str,
        known: &[&str],
    ) -> Result<Option<&'a str>, Error> {
        match name {
            Some(name) if !known.contains(&name.text.as_str()) => {
                let message =
                    format!("unknown {kind} `{}`; the choices are: {}", name.text, known.join(", "));
                Err(self.source.error(&name.span, message))
            }
            _ => Ok(name.map(|name| name.text.as_str())),
        }
    }
}
