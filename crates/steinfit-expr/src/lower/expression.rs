//! Expands one expression into the graph.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::matrix::Built;
use super::{Array, Shape, Summarize, Summary, function};
use crate::error::{Error, Remedy, Source, Span, suggestion};
use crate::graph::op::Binary;
use crate::syntax::{Comparison, Expr, ExprKind, Index, Name, Operator};
use crate::{Graph, Node};

pub(super) type Scope = FxHashMap<String, Array>;

pub(super) struct Expander<'a> {
    pub graph: &'a mut Graph,
    pub scope: &'a Scope,
    pub source: &'a Source,
    /// Present only where summaries of the data are allowed.
    pub data: Option<&'a dyn Summarize>,
}

impl Expander<'_> {
    pub fn expand(&mut self, expr: &Expr) -> Result<Array, Error> {
        let span = &expr.span;
        let array = match &expr.kind {
            ExprKind::Number(value) => Array::scalar(self.graph.constant(*value)),
            ExprKind::Name { name, .. } => self.look_up(name, span)?,
            ExprKind::Negate(inner) => {
                let Array { shape, nodes } = self.expand(inner)?;
                Array { shape, nodes: nodes.into_iter().map(|node| self.graph.scale(-1.0, node)).collect() }
            }
            ExprKind::Chain(first, rest) => self.chain(first, rest)?,
            ExprKind::Compare(..) => {
                return Err(self
                    .source
                    .error(span, "a comparison belongs in `where`, as in where(a < b, 1, 0)"));
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments, span)?,
            ExprKind::List(items) => self.list(items)?,
            ExprKind::Index(inner, indices) => self.index(inner, indices, span)?,
        };
        self.graph.charge(array.nodes.len());
        self.graph.check_size()?;
        Ok(array)
    }

    pub fn value_or_truth(&mut self, expr: &Expr) -> Result<Array, Error> {
        let ExprKind::Compare(comparison, sides) = &expr.kind else { return self.expand(expr) };
        let [yes, no] = [1.0, 0.0].map(|it| Expr { kind: ExprKind::Number(it), span: expr.span.clone() });
        self.conditional(*comparison, [&sides[0], &sides[1], &yes, &no], &expr.span)
    }

    /// The value of an expression that must be one known number.
    pub fn number(&mut self, expr: &Expr) -> Result<f64, Error> {
        let value = match self.expand(expr)?.nodes[..] {
            [node] => self.graph.as_constant(node).filter(|value| value.is_finite()),
            _ => None,
        };
        value.ok_or_else(|| self.source.error(&expr.span, "this must be a single fixed number"))
    }

    /// The value of an expression that must be a whole number from 1 to `most`.
    pub fn count(&mut self, expr: &Expr, most: usize, what: &str) -> Result<usize, Error> {
        match self.number(expr)? {
            value if value.fract() == 0.0 && (1.0..=most as f64).contains(&value) => Ok(value as usize),
            value => {
                let message = format!("this {what} is {value}, but must be a whole number from 1 to {most}");
                Err(self.source.error(&expr.span, message))
            }
        }
    }

    fn located(&self, built: Built, span: &Span) -> Result<Array, Error> {
        built.map_err(|why| self.source.error(span, why))
    }

    fn look_up(&mut self, name: &str, span: &Span) -> Result<Array, Error> {
        match self.scope.get(name) {
            Some(array) => Ok(array.clone()),
            None if name == "pi" || name == "π" => {
                Ok(Array::scalar(self.graph.constant(std::f64::consts::PI)))
            }
            None => {
                let hint = suggestion(name, self.scope.keys().map(String::as_str));
                Err(self.source.error(span, format!("unknown name `{name}`{hint}")))
            }
        }
    }

    fn chain(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Result<Array, Error> {
        let mut left = self.expand(first)?;
        for (operator, operand) in rest {
            let right = self.expand(operand)?;
            let op = match operator {
                Operator::Add => Binary::Add,
                Operator::Subtract => Binary::Sub,
                Operator::Multiply => Binary::Mul,
                Operator::Divide => Binary::Div,
                Operator::Power => Binary::Pow,
            };
            let combined = function::elementwise(&[&left, &right], |it| self.graph.binary(op, it[0], it[1]));
            left = self.located(combined, &(first.span.start..operand.span.end))?;
            self.graph.charge(left.nodes.len());
        }
        Ok(left)
    }

    fn call(&mut self, name: &Name, arguments: &[Expr], span: &Span) -> Result<Array, Error> {
        let text = name.text.as_str();
        if !function::names().any(|known| known == text) {
            let is_value = self.scope.contains_key(text);
            let finding = format!("unknown function `{text}`{}", function::advice(text, is_value));
            let remedy = (!is_value && function::R_DENSITIES.contains(&text)).then_some(Remedy::BuiltinModel);
            return Err(self.source.error(&name.span, finding).with_remedy(remedy));
        }
        if let ("where", [Expr { kind: ExprKind::Compare(comparison, sides), .. }, a, b]) = (text, arguments)
        {
            return self.conditional(*comparison, [&sides[0], &sides[1], a, b], span);
        }
        let arguments = arguments.iter().map(|it| self.expand(it)).collect::<Result<Vec<_>, _>>()?;
        let built = match (Summary::named(text), &arguments[..]) {
            (Some(summary), [values]) => self.summarize(summary, values),
            _ => function::apply(self.graph, text, &arguments),
        };
        self.located(built, span)
    }

    fn conditional(
        &mut self,
        comparison: Comparison,
        parts: [&Expr; 4],
        span: &Span,
    ) -> Result<Array, Error> {
        let [left, right] = [self.expand(parts[0])?, self.expand(parts[1])?];
        let [yes, no] = [self.expand(parts[2])?, self.expand(parts[3])?];
        let (op, arguments) = match comparison {
            Comparison::Less => (Binary::Less, [&left, &right, &yes, &no]),
            Comparison::Greater => (Binary::Less, [&right, &left, &yes, &no]),
            Comparison::AtLeast => (Binary::Less, [&left, &right, &no, &yes]),
            Comparison::AtMost => (Binary::Less, [&right, &left, &no, &yes]),
            Comparison::Equal => (Binary::Equal, [&left, &right, &yes, &no]),
            Comparison::Unequal => (Binary::Equal, [&left, &right, &no, &yes]),
        };
        let built = function::elementwise(&arguments, |it| {
            let condition = self.graph.binary(op, it[0], it[1]);
            self.graph.select(condition, it[2], it[3])
        });
        self.located(built, span)
    }

    fn summarize(&mut self, summary: Summary, values: &Array) -> Built {
        let data = self.data.ok_or(
            "a summary over rows can stand only in a model file's `const` or starting value; \
             `sum` adds over coordinates",
        )?;
        if values.nodes.iter().any(|node| self.graph.varies_with_params(*node)) {
            return Err("a summary of the data cannot mention a parameter".into());
        }
        let summaries = data.summarize(summary, self.graph, &values.nodes)?;
        Ok(Array {
            shape: values.shape,
            nodes: summaries.into_iter().map(|it| self.graph.constant(it)).collect(),
        })
    }

    fn list(&mut self, items: &[Expr]) -> Result<Array, Error> {
        let mut nodes: Vec<Node> = Vec::new();
        let mut item_shape = None;
        for item in items {
            let array = self.expand(item)?;
            let first = *item_shape.get_or_insert(array.shape);
            if array.shape != first || matches!(first, Shape::Matrix(..)) {
                let message =
                    format!("a list holds scalars, or vectors of one length, but this is {}", array.shape);
                return Err(self.source.error(&item.span, message));
            }
            nodes.extend(array.nodes);
            self.graph.check_room(nodes.len())?;
        }
        Ok(match item_shape {
            Some(Shape::Vector(columns)) => Array { shape: Shape::Matrix(items.len(), columns), nodes },
            _ => Array::vector(nodes),
        })
    }

    fn index(&mut self, inner: &Expr, indices: &[Index], span: &Span) -> Result<Array, Error> {
        // A formula may index a large matrix thousands of times, so it is not copied.
        let scope = self.scope;
        let expanded;
        let array = match &inner.kind {
            ExprKind::Name { name, .. } if scope.contains_key(name) => &scope[name],
            _ => {
                expanded = self.expand(inner)?;
                &expanded
            }
        };
        let (rows, columns) = array.shape.as_matrix();
        let is_matrix = matches!(array.shape, Shape::Matrix(..));
        let (picked_columns, keeps_columns) = match indices {
            [_] => (0..columns, is_matrix),
            [_, second] if is_matrix => (self.range(second, columns)?, second.last.is_some()),
            _ => return Err(self.source.error(span, format!("too many indices for {}", array.shape))),
        };
        let picked_rows = self.range(&indices[0], rows)?;
        let picked = Array::matrix(picked_rows.len(), picked_columns.len(), |row, column| {
            array.at(picked_rows.start + row, picked_columns.start + column)
        });
        Ok(match (indices[0].last.is_some(), keeps_columns) {
            (true, true) => picked,
            (false, false) => Array::scalar(picked.nodes[0]),
            _ => Array::vector(picked.nodes),
        })
    }

    fn range(&mut self, index: &Index, length: usize) -> Result<Range<usize>, Error> {
        let first = self.count(&index.first, length, "index")?;
        let Some(last) = &index.last else { return Ok(first - 1..first) };
        match self.count(last, length, "index")? {
            end if end >= first => Ok(first - 1..end),
            _ => Err(self.source.error(&last.span, "this range is empty")),
        }
    }
}
