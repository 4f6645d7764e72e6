//! Checks a program's names and shapes, and expands it into a graph.

mod array;
mod expression;
mod function;
mod matrix;
mod parameter;
mod statement;

use std::collections::BTreeMap;

pub use array::{Array, Shape};
pub use parameter::{Definite, Parameter};

use crate::error::Source;
use crate::syntax::{Expr, ExprKind, Qualifier};
use crate::{Error, Formula, Graph, Node, Program};
use expression::{Expander, Scope};

/// The values of a model's `const` statements, by name.
pub type Constants = BTreeMap<String, Vec<f64>>;

/// A statistic that runs over rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Summary {
    /// `mean`
    Mean,
    /// `median`
    Median,
    /// `sd`
    Sd,
    /// `mad`
    Mad,
    /// The value below which this share of the rows lies. The language has no name for it.
    Quantile(f64),
}

impl Summary {
    fn named(name: &str) -> Option<Self> {
        let all = [("mean", Self::Mean), ("median", Self::Median), ("sd", Self::Sd), ("mad", Self::Mad)];
        all.into_iter().find(|(known, _)| *known == name).map(|(_, summary)| summary)
    }
}

/// Data that can be summarised.
pub trait Summarize {
    /// The summary of each of `values` over the rows, or why there is none.
    fn summarize(&self, summary: Summary, graph: &Graph, values: &[Node]) -> Result<Vec<f64>, String>;
}

/// What a program needs to know of the data. The graph's inputs are the columns, then the covariates.
pub struct Context<'a> {
    /// The names of the modelled columns.
    pub columns: &'a [String],
    /// The names of the covariates: first those that the program declares, in its order.
    pub covariates: &'a [String],
    /// A diffusion to use in place of the program's own.
    pub diffusion: Option<&'a Formula>,
    /// The radians in one unit of an `angle` parameter.
    pub angle_unit: f64,
    /// Constants that were computed before, and are not computed again.
    pub constants: &'a Constants,
    /// The data. Without it, starting values are not computed.
    pub data: Option<&'a dyn Summarize>,
}

/// A model as a graph.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The graph that holds every node below.
    pub graph: Graph,
    /// The scalar parameters, in the order of their indices.
    pub parameters: Vec<Parameter>,
    /// The matrices among them that must be positive definite.
    pub definite: Vec<Definite>,
    /// log q
    pub log_density: Node,
    /// log ∫ q over the program's own domain, if it is stated and within
    /// [`MAX_NORMALIZER_OPERATIONS`](crate::MAX_NORMALIZER_OPERATIONS). It may mention covariates.
    pub log_normalizer: Option<Node>,
    /// Named functions of the parameters.
    pub reports: Vec<(String, Node)>,
    /// m(x), if one was stated.
    pub diffusion: Option<Array>,
    /// The same model in other parameters.
    pub natural: Option<Natural>,
    /// The values of the `const` statements.
    pub constants: Constants,
}

/// A `natural` block. Its nodes index its own parameters, from 0.
#[derive(Clone, Debug)]
pub struct Natural {
    /// How many scalar parameters it has.
    pub count: usize,
    /// log q
    pub log_density: Node,
    /// Each declared parameter, as a function of these.
    pub declared: Vec<Node>,
}

impl Program {
    /// Expands the program for the given data.
    pub fn lower(&self, context: &Context) -> Result<Definition, Error> {
        statement::lower(self, context)
    }

    /// The declared domain, or each column's, with the numbers in brackets after it. Each must be one of `known`.
    pub fn domains(&self, known: &[&str]) -> Result<Vec<(&str, Vec<f64>)>, Error> {
        let (mut graph, mut domains) = (Graph::default(), Vec::new());
        for Qualifier { name, arguments } in &self.domains {
            let mut values = Vec::new();
            for expr in arguments {
                match &expr.kind {
                    ExprKind::Name { name, .. } if name == "inf" => values.push(f64::INFINITY),
                    _ => values.extend(constant(&mut graph, &self.source, expr)?.1),
                }
                graph.check_room(values.len())?;
            }
            domains.extend(self.choice(Some(name), "domain", known)?.map(|it| (it, values)));
        }
        Ok(domains)
    }
}

impl Formula {
    /// Its one number, in `graph`, with these nodes for its names. A comparison is 1 where it holds, and else 0.
    pub fn lower(
        &self,
        graph: &mut Graph,
        names: &[(String, Node)],
        data: Option<&dyn Summarize>,
    ) -> Result<Node, Error> {
        let scope: Scope = names.iter().map(|(name, node)| (name.clone(), Array::scalar(*node))).collect();
        let Self { source, expr } = self;
        let value = Expander { graph, scope: &scope, source, data }.value_or_truth(expr)?;
        match value.nodes[..] {
            [node] => Ok(node),
            _ => Err(source.error(&expr.span, format!("this must be one number, but is {}", value.shape))),
        }
    }

    /// The shape and elements of a formula that mentions no name.
    pub fn constant(&self) -> Result<(Shape, Vec<f64>), Error> {
        constant(&mut Graph::default(), &self.source, &self.expr)
    }
}

fn constant(graph: &mut Graph, source: &Source, expr: &Expr) -> Result<(Shape, Vec<f64>), Error> {
    let array = Expander { graph, scope: &Scope::default(), source, data: None }.expand(expr)?;
    Ok((array.shape, graph.evaluate(&array.nodes, &[], &[])))
}
