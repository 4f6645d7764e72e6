//! The weights hⱼ(xⱼ) = mⱼ² of generalised score matching (Yu, Drton and Shojaie 2019).

mod stated;

use serde::{Deserialize, Serialize};
use steinfit_expr::{Graph, Node, Tape, Wrt};

use super::basis::Basis;
use crate::base::Result;
use crate::data::Block;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Weights {
    /// Stores each node's h and then its slope.
    tape: Tape,
    /// Each node's h is divided by its own, if there are any.
    divisors: Vec<f64>,
}

impl Weights {
    fn new(graph: &mut Graph, diffusion: &[Node]) -> Result<Self> {
        let mut stores = Vec::new();
        for (node, entry) in diffusion.iter().enumerate() {
            let weight = graph.mul(*entry, *entry);
            let slope = graph.gradient(weight, &Wrt::Inputs(node..node + 1)).pop();
            stores.extend([weight, slope.map_or(Node::ZERO, |(_, slope)| slope)]);
        }
        graph.check_size()?;
        Ok(Self { tape: Tape::compile(graph, &[], &stores), divisors: Vec::new() })
    }

    /// m is the column's standard deviation, so that units cancel; on the half-line, times x/(x + mean x).
    pub fn default_for(basis: &Basis, standardize: bool) -> Result<Self> {
        let mut graph = Graph::default();
        let has_units = standardize && basis.model.has_units();
        let mut diffusion = Vec::new();
        for (node, column) in basis.columns.iter().enumerate() {
            let x = graph.input(node);
            let divisor = graph.shift(x, column.mean);
            let factor = if basis.model.is_positive() { graph.div(x, divisor) } else { Node::ONE };
            diffusion.push(graph.scale(if has_units { column.sd } else { 1.0 }, factor));
        }
        Self::new(&mut graph, &diffusion)
    }

    /// For each node, the column of h and then that of h′.
    pub fn at(&self, block: &Block) -> Vec<f64> {
        let mut values = self.tape.bind(&[]).columns(&block.columns, block.len());
        for (values, divisor) in values.chunks_exact_mut(2 * block.len()).zip(&self.divisors) {
            values.iter_mut().for_each(|value| *value /= divisor);
        }
        values
    }

    /// These weights, with each node's over a constant; unless some constant is not positive.
    pub fn over(self, divisors: Vec<f64>) -> Self {
        if divisors.iter().all(|it| it.is_normal() && *it > 0.0) { Self { divisors, ..self } } else { self }
    }
}
