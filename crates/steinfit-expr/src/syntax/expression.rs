//! The grammar of expressions, by recursive descent.

use super::token::{Lines, Token, tokenize};
use super::{Comparison, Expr, ExprKind, Index, Name, Operator};
use crate::MAX_NESTING;
use crate::error::{Error, Source, Span};

pub(super) struct Parser<'a> {
    pub source: &'a Source,
    tokens: Vec<(Token<'a>, Span)>,
    position: usize,
    depth: usize,
}

type Parsed<T> = Result<T, Error>;

impl<'a> Parser<'a> {
    pub fn new(source: &'a Source, lines: Lines) -> Parsed<Self> {
        Ok(Self { source, tokens: tokenize(source, lines)?, position: 0, depth: 0 })
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.position].0
    }

    pub fn span(&self) -> Span {
        self.tokens[self.position].1.clone()
    }

    pub fn advance(&mut self) {
        self.position = (self.position + 1).min(self.tokens.len() - 1);
    }

    pub fn eat(&mut self, symbol: &'static str) -> bool {
        let found = self.peek() == Token::Symbol(symbol);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, symbol: &'static str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    pub fn expected(&self, wanted: &str) -> Error {
        let found = match self.peek() {
            Token::End => "the end of the text".into(),
            Token::Newline => "the end of the line".into(),
            _ => format!("`{}`", &self.source.text[self.span()]),
        };
        self.source.error(&self.span(), format!("expected {wanted}, but found {found}"))
    }

    fn since(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: start..self.tokens[self.position - 1].1.end }
    }

    pub fn whole_expression(&mut self) -> Parsed<Expr> {
        let expr = self.expression()?;
        if self.peek() == Token::End { Ok(expr) } else { Err(self.expected("an operator")) }
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        let left = self.sum()?;
        let comparison = match self.peek() {
            Token::Symbol("<") => Comparison::Less,
            Token::Symbol("<=") => Comparison::AtMost,
            Token::Symbol(">") => Comparison::Greater,
            Token::Symbol(">=") => Comparison::AtLeast,
            Token::Symbol("==") => Comparison::Equal,
            Token::Symbol("!=") => Comparison::Unequal,
            _ => return Ok(left),
        };
        self.advance();
        let (start, right) = (left.span.start, self.sum()?);
        Ok(self.since(start, ExprKind::Compare(comparison, Box::new([left, right]))))
    }

    fn sum(&mut self) -> Parsed<Expr> {
        self.chain([("+", Operator::Add), ("-", Operator::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed<Expr> {
        self.chain([("*", Operator::Multiply), ("/", Operator::Divide)], Self::signed)
    }

    fn chain(
        &mut self,
        operators: [(&'static str, Operator); 2],
        operand: fn(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        let start = self.span().start;
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some((_, operator)) = operators.into_iter().find(|(symbol, _)| self.eat(symbol)) {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { self.since(start, ExprKind::Chain(Box::new(first), rest)) })
    }

    /// Every cycle of the grammar passes through here, so this is where depth is counted.
    fn signed(&mut self) -> Parsed<Expr> {
        if self.depth > MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} deep; name its parts with `let`");
            return Err(self.source.error(&self.span(), message));
        }
        self.depth += 1;
        let start = self.span().start;
        let expr = if self.eat("-") {
            let inner = self.signed()?;
            self.since(start, ExprKind::Negate(Box::new(inner)))
        } else if self.eat("+") {
            self.signed()?
        } else {
            self.power()?
        };
        self.depth -= 1;
        Ok(expr)
    }

    fn power(&mut self) -> Parsed<Expr> {
        let start = self.span().start;
        let mut base = self.atom()?;
        // A matrix takes two indices at most, as in K[1][2].
        for _ in 0..2 {
            if self.eat("[") {
                let indices = self.separated("]", Self::index)?;
                base = self.since(start, ExprKind::Index(Box::new(base), indices));
            }
        }
        if matches!(self.peek(), Token::Number(_) | Token::Word(_) | Token::Quoted(_) | Token::Symbol("(")) {
            let message = "expected an operator before this; a product needs `*`, \
                           and a column name with a space in it needs backticks";
            return Err(self.source.error(&self.span(), message));
        }
        if !self.eat("^") {
            return Ok(base);
        }
        let exponent = self.signed()?;
        Ok(self.since(start, ExprKind::Chain(Box::new(base), vec![(Operator::Power, exponent)])))
    }

    fn index(&mut self) -> Parsed<Index> {
        let first = self.sum()?;
        Ok(Index { first, last: if self.eat(":") { Some(self.sum()?) } else { None } })
    }

    fn atom(&mut self) -> Parsed<Expr> {
        let (token, span) = (self.peek(), self.span());
        if !matches!(token, Token::Number(_) | Token::Word(_) | Token::Quoted(_) | Token::Symbol("(" | "[")) {
            return Err(self.expected("a number, a name or a bracket"));
        }
        self.advance();
        let kind = match token {
            Token::Number(value) => ExprKind::Number(value),
            Token::Word(word) if self.eat("(") => {
                let name = Name { text: word.into(), span: span.clone() };
                ExprKind::Call(name, self.separated(")", Self::expression)?)
            }
            Token::Word(name) => ExprKind::Name { name: name.into(), quoted: false },
            Token::Quoted(name) => ExprKind::Name { name: name.into(), quoted: true },
            Token::Symbol("[") => ExprKind::List(self.separated("]", Self::expression)?),
            _ => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner.kind
            }
        };
        Ok(self.since(span.start, kind))
    }

    /// One item or more with commas between them, and then `close`.
    pub fn separated<T>(&mut self, close: &'static str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") && self.peek() != Token::Symbol(close) {
            items.push(item(self)?);
        }
        self.expect(close)?;
        Ok(items)
    }
}
