//! Short ways from text to a graph, and from a graph to numbers.

use proptest::test_runner::{Config, RngSeed};
use steinfit_expr::{
    Constants, Context, Definition, Error, Formula, Graph, Node, Program, Shape, Summarize, Summary, Tape,
    Wrt,
};

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Data whose mean, median, sd and mad are the summarised expression with every input at 10, 20, 30 and 40.
struct Marked;

impl Summarize for Marked {
    fn summarize(&self, summary: Summary, graph: &Graph, values: &[Node]) -> Result<Vec<f64>, String> {
        let mark = match summary {
            Summary::Quantile(_) => unreachable!("the language has no name for it"),
            Summary::Mean => 10.0,
            Summary::Median => 20.0,
            Summary::Sd => 30.0,
            Summary::Mad => 40.0,
        };
        Ok(graph.evaluate(values, &[mark; 100], &[]))
    }
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

pub fn context(columns: &[String]) -> Context<'_> {
    static NONE: Constants = Constants::new();
    Context {
        columns,
        covariates: &[],
        diffusion: None,
        angle_unit: 1.0,
        constants: &NONE,
        data: Some(&Marked),
    }
}

/// A model file, for the columns `c1`, `c2`, …
pub fn try_model(text: &str, dimension: usize) -> Result<Definition, Error> {
    let program = Program::parse(text, "test.stein")?;
    let columns: Vec<String> = (1..=dimension).map(|at| format!("c{at}")).collect();
    let covariates: Vec<String> = program.covariates().map(Into::into).collect();
    program.lower(&Context { covariates: &covariates, ..context(&columns) })
}

pub fn model(text: &str, dimension: usize) -> Definition {
    try_model(text, dimension).unwrap_or_else(|error| panic!("{error}"))
}

/// A formula in one column `x` and one parameter `a`.
pub fn scalar_model(formula: &str) -> Definition {
    model(&format!("param a\nlog_density = {formula}"), 1)
}

pub fn refusal(text: &str, dimension: usize) -> String {
    try_model(text, dimension).err().unwrap_or_else(|| panic!("accepted: {text:.200}")).to_string()
}

pub fn try_constant(text: &str) -> Result<(Shape, Vec<f64>), Error> {
    Formula::parse(text, "--formula")?.constant()
}

pub fn constant(text: &str) -> (Shape, Vec<f64>) {
    try_constant(text).unwrap_or_else(|error| panic!("{error}"))
}

/// The derivative by the first variable of `wrt`.
pub fn derivative(graph: &mut Graph, node: Node, wrt: &Wrt) -> Node {
    graph.gradient(node, wrt).first().map_or(Node::ZERO, |(_, slope)| *slope)
}

/// The derivatives of a formula, of order i in `a` and j in `x`, for i + j ≤ 4 with j running fastest.
pub struct Derivatives {
    graph: Graph,
    nodes: Vec<Node>,
    pub orders: Vec<(usize, usize)>,
}

impl Derivatives {
    pub fn of(formula: &str) -> Self {
        let Definition { mut graph, log_density, .. } = scalar_model(formula);
        let orders: Vec<_> = (0..5).flat_map(|i| (0..5 - i).map(move |j| (i, j))).collect();
        let mut mixed = |&(i, j): &(usize, usize)| {
            let by_x = (0..j).fold(log_density, |node, _| derivative(&mut graph, node, &Wrt::Inputs(0..1)));
            (0..i).fold(by_x, |node, _| derivative(&mut graph, node, &Wrt::Params(0..1)))
        };
        let nodes = orders.iter().map(&mut mixed).collect();
        Self { graph, nodes, orders }
    }

    /// From the tape, and from scalar arithmetic.
    pub fn at(&self, a: f64, x: f64) -> [Vec<f64>; 2] {
        let tape = Tape::compile(&self.graph, &[], &self.nodes);
        [tape.bind(&[a]).columns(&[&[x]], 1), self.graph.evaluate(&self.nodes, &[x], &[a])]
    }
}

/// NaN matches NaN, and an infinity only itself.
pub fn is_close(actual: f64, expected: f64, relative: f64, absolute: f64) -> bool {
    if expected.is_finite() {
        (actual - expected).abs() <= relative * expected.abs() + absolute
    } else {
        actual == expected || (actual.is_nan() && expected.is_nan())
    }
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], what: &str) {
    let close = actual.len() == expected.len()
        && actual.iter().zip(expected).all(|(actual, expected)| is_close(*actual, *expected, 1e-12, 1e-13));
    assert!(close, "{what}: {actual:?} should be {expected:?}");
}
