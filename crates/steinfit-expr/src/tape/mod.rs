//! Compiles part of a graph to a list of steps, each of which runs over a block of rows.

mod compile;
mod run;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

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
    Compute { register: u32, formula: Formula },
    Sum { output: u32, value: Operand },
    Store { output: u32, value: Operand },
}

/// An immutable program that threads share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tape {
    scalar_steps: Vec<ScalarStep>,
    steps: Vec<Step>,
    registers: usize,
    sums: usize,
    stores: usize,
}

impl Tape {
    /// A tape that adds up each of `sums` over the rows, and keeps every row's value of each of `stores`.
    pub fn compile(graph: &Graph, sums: &[Node], stores: &[Node]) -> Self {
        compile::compile(graph, sums, stores)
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
        run::run(self, inputs, rows, sums, stores);
    }

    /// The stored columns, one after another.
    pub fn columns(&self, inputs: &[&[f64]], rows: usize) -> Vec<f64> {
        let mut stores = vec![0.0; self.tape.stores * rows];
        self.run(inputs, rows, &mut vec![0.0; self.tape.sums], &mut stores);
        stores
    }
}
