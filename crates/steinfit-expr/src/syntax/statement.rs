//! The grammar of model files.

use super::expression::Parser;
use super::token::Token;
use super::{Expr, Name, Program, Qualifier, Statement, Width};
use crate::error::{Error, suggestion};

const KEYWORDS: [&str; 9] =
    ["param", "const", "let", "report", "covariate", "method", "natural", "log_density", "diffusion"];

impl Parser<'_> {
    pub fn program(&mut self, program: &mut Program) -> Result<(), Error> {
        while self.peek() != Token::End {
            let first = self.name("a statement")?;
            match first.text.as_str() {
                "covariate" => program.covariates.extend(self.names()?),
                "method" => {
                    let _optional = self.eat("=") || self.eat(":");
                    program.method = Some(self.name("a method's name")?);
                }
                "natural" => program.statements.push(Statement::Natural(first.span, self.block()?)),
                word if !KEYWORDS.contains(&word) && self.eat(":") => self.variable(first, program)?,
                _ => program.statements.push(self.statement(first)?),
            }
            self.end_of_statement()?;
        }
        Ok(())
    }

    fn block(&mut self) -> Result<Vec<Statement>, Error> {
        self.skip_newline();
        self.expect("{")?;
        self.skip_newline();
        let mut statements = Vec::new();
        while !self.eat("}") {
            let first = self.name("a statement or `}`")?;
            statements.push(self.statement(first)?);
            self.end_of_statement()?;
        }
        Ok(statements)
    }

    fn statement(&mut self, first: Name) -> Result<Statement, Error> {
        Ok(match first.text.as_str() {
            "param" => self.parameter()?,
            "const" => Statement::Const(self.name("a name")?, self.assigned()?),
            "let" => Statement::Let(self.name("a name")?, self.assigned()?),
            "report" => Statement::Report(self.name("a name")?, self.assigned()?),
            word if KEYWORDS.contains(&word) || self.peek() == Token::Symbol("=") => {
                Statement::Assign(first, self.assigned()?)
            }
            word => {
                let message = format!("no statement begins with `{word}`{}", suggestion(word, KEYWORDS));
                return Err(self.source.error(&first.span, message));
            }
        })
    }

    fn variable(&mut self, name: Name, program: &mut Program) -> Result<(), Error> {
        if !program.domains.is_empty() {
            return Err(self.source.error(&name.span, "a model has one variable; a parameter needs `param`"));
        }
        program.variable = name.text;
        let is_list = self.eat("[");
        while program.domains.is_empty() || (is_list && self.eat(",")) {
            let name = self.name("a domain, such as `real`")?;
            let arguments = if self.eat("(") { self.separated(")", Self::expression)? } else { Vec::new() };
            program.domains.push(Qualifier { name, arguments });
        }
        if is_list {
            program.width = Some(Width::Exactly(program.domains.len()));
            return self.expect("]").map(drop);
        }
        if self.eat("[") {
            program.width = Some(match self.peek() {
                Token::Word(name) if name == program.variable => {
                    return Err(self.source.error(&self.span(), "the count needs a name of its own"));
                }
                Token::Word(name) => Width::Any(name.into()),
                Token::Number(count) if count >= 1.0 && count.fract() == 0.0 => {
                    Width::Exactly(count as usize)
                }
                _ => return Err(self.expected("a count of columns, or a name for it")),
            });
            self.advance();
            self.expect("]")?;
        }
        Ok(())
    }

    fn parameter(&mut self) -> Result<Statement, Error> {
        let name = self.name("a name")?;
        let mut qualifiers = Vec::new();
        if self.eat(":") {
            loop {
                let name = self.name("a type, such as `positive` or `vector[d]`")?;
                let arguments = match [("[", "]"), ("(", ")")].into_iter().find(|(open, _)| self.eat(open)) {
                    Some((_, close)) => self.separated(close, Self::expression)?,
                    None => Vec::new(),
                };
                qualifiers.push(Qualifier { name, arguments });
                if !self.eat(",") && !matches!(self.peek(), Token::Word(_)) {
                    break;
                }
            }
        }
        let start = if self.eat("=") { Some(self.expression()?) } else { None };
        Ok(Statement::Param { name, qualifiers, start })
    }

    fn assigned(&mut self) -> Result<Expr, Error> {
        self.expect("=")?;
        self.expression()
    }

    fn names(&mut self) -> Result<Vec<Name>, Error> {
        let mut names = vec![self.name("a column's name")?];
        while self.eat(",") {
            names.push(self.name("a column's name")?);
        }
        Ok(names)
    }

    fn name(&mut self, wanted: &str) -> Result<Name, Error> {
        let (Token::Word(text) | Token::Quoted(text)) = self.peek() else {
            return Err(self.expected(wanted));
        };
        let name = Name { text: text.into(), span: self.span() };
        self.advance();
        Ok(name)
    }

    fn skip_newline(&mut self) {
        if self.peek() == Token::Newline {
            self.advance();
        }
    }

    fn end_of_statement(&mut self) -> Result<(), Error> {
        if !matches!(self.peek(), Token::Newline | Token::End | Token::Symbol("}")) {
            return Err(self.expected("the end of the line"));
        }
        self.skip_newline();
        Ok(())
    }
}
