//! Compiles part of a graph to a list of steps, each of which runs over a block of rows.

mod compile;
mod run;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::graph::collect::Collector;
use crate::graph::op::{Binary, Unary, select};
use crate::{Graph, Node};

/// A value that is the same on every row. It is computed once for each value of the parameters.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum ScalarStep {
    Const(f64),
    Param(u32),
    Unary(Unary, u32),
    Binary(Binary, [u32; 2]),
    Select([u32; 3]),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Operand {
    Register(u32),
    Scalar(u32),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Formula {
    Input(u32),
    Unary(Unary, Operand),
    Binary(Binary, [Operand; 2]),
    /// a·b + c
    MulAdd([Operand; 3]),
    Select([Operand; 3]),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Step {
    Compute {
        register: u32,
        formula: Formula,
    },
    Sum {
        output: u32,
        value: Operand,
    },
    /// The sum of a product of two registers.
    Dot {
        output: u32,
        factors: [Operand; 2],
    },
    Store {
        output: u32,
        value: Operand,
    },
}

/// An immutable program that threads share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tape {
    scalar_steps: Vec<ScalarStep>,
    steps: Vec<Step>,
    registers: usize,
    sums: usize,
    stores: usize,
    /// If the steps sum monomials, how those add up to the sums.
    combination: Option<Combination>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Combination {
    monomials: usize,
    /// The indices of a sum, of a scalar coefficient and of a monomial.
    terms: Vec<[u32; 3]>,
}

impl Tape {
    /// A tape that adds up each of `sums` over the rows, and keeps every row's value of each of `stores`.
    pub fn compile(graph: &Graph, sums: &[Node], stores: &[Node]) -> Self {
        compile::compile(graph, sums, stores, &[]).0
    }

    /// The same to rounding, with like terms collected if that takes fewer steps.
    pub fn compile_collected(graph: &mut Graph, sums: &[Node], stores: &[Node]) -> Self {
        /// A larger graph gains little, and takes long to collect.
        const MAX_STEPS: usize = 3000;
        let (plain, roots) = (Self::compile(graph, sums, stores), [sums, stores].concat());
        if plain.steps.len() > MAX_STEPS || graph.check_room(100 * MAX_STEPS).is_err() {
            return plain;
        }
        let order = graph.postorder(&roots, |node| graph.varies_with_rows(node));
        let mut polynomials = Collector::new(graph, &order).terms(&roots);
        let value = |terms: Vec<[Node; 2]>| {
            let (coefficients, monomials): (Vec<Node>, Vec<Node>) =
                terms.iter().map(|it| (it[0], it[1])).unzip();
            graph.dot(&coefficients, &monomials)
        };
        let stores: Vec<Node> = polynomials.split_off(sums.len()).into_iter().map(value).collect();
        let (coefficients, mut monomials): (Vec<Node>, Vec<Node>) =
            polynomials.iter().flatten().map(|it| (it[0], it[1])).unzip();
        monomials.sort_unstable();
        monomials.dedup();
        let (tape, scalars) = compile::compile(graph, &monomials, &stores, &coefficients);
        let terms = (0..).zip(&polynomials).flat_map(|(sum, terms)| terms.iter().map(move |it| (sum, it[1])));
        let place = |monomial: Node| monomials.partition_point(|it| *it < monomial) as u32;
        let terms =
            terms.zip(scalars).map(|((sum, monomial), scalar)| [sum, scalar, place(monomial)]).collect();
        let combination = Some(Combination { monomials: monomials.len(), terms });
        if tape.steps.len() < plain.steps.len() {
            Self { sums: sums.len(), combination, ..tape }
        } else {
            plain
        }
    }

    /// How many values it sums.
    pub fn sums(&self) -> usize {
        self.sums
    }

    /// How many columns it stores.
    pub fn stores(&self) -> usize {
        self.stores
    }

    /// Does all the work that depends on the parameters alone.
    pub fn bind(&self, params: &[f64]) -> BoundTape<'_> {
        let mut scalars: Vec<f64> = Vec::with_capacity(self.scalar_steps.len());
        for step in &self.scalar_steps {
            let at = |index: u32| scalars[index as usize];
            scalars.push(match *step {
                ScalarStep::Const(value) => value,
                ScalarStep::Param(index) => params[index as usize],
                ScalarStep::Unary(op, a) => op.apply(at(a)),
                ScalarStep::Binary(op, [a, b]) => op.apply(at(a), at(b)),
                ScalarStep::Select([condition, a, b]) => select(at(condition), at(a), at(b)),
            });
        }
        BoundTape { tape: Cow::Borrowed(self), scalars }
    }
}

/// A tape at one value of the parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BoundTape<'a> {
    tape: Cow<'a, Tape>,
    scalars: Vec<f64>,
}

impl BoundTape<'_> {
    /// The tape itself.
    pub fn unbound(&self) -> &Tape {
        &self.tape
    }

    /// Runs over the first `rows` rows of `inputs`. It adds to `sums`, and writes the stored columns one
    /// after another to `stores`.
    pub fn run(&self, inputs: &[&[f64]], rows: usize, sums: &mut [f64], stores: &mut [f64]) {
        let Some(Combination { monomials, terms }) = &self.tape.combination else {
            return run::run(self, inputs, rows, sums, stores);
        };
        let mut totals = vec![0.0; *monomials];
        run::run(self, inputs, rows, &mut totals, stores);
        for [sum, scalar, monomial] in terms.iter().map(|term| term.map(|index| index as usize)) {
            sums[sum] += self.scalars[scalar] * totals[monomial];
        }
    }

    /// The stored columns, one after another.
    pub fn columns(&self, inputs: &[&[f64]], rows: usize) -> Vec<f64> {
        let mut stores = vec![0.0; self.tape.stores * rows];
        self.run(inputs, rows, &mut vec![0.0; self.tape.sums], &mut stores);
        stores
    }
}
