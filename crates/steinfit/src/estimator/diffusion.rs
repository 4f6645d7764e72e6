//! The diffusion matrix m(x).

use steinfit_expr::{Graph, Node, Sparse, Wrt};

pub(crate) struct Diffusion {
    /// The columns mⱼ.
    pub columns: Vec<Sparse>,
}

impl Diffusion {
    /// diag(scales) over their geometric mean, so that each column's units cancel.
    pub fn unit_free(graph: &mut Graph, scales: &[f64]) -> Self {
        let mean_log = scales.iter().map(|scale| scale.ln()).sum::<f64>() / scales.len() as f64;
        let column = |(j, scale): (usize, &f64)| vec![(j, graph.constant((scale.ln() - mean_log).exp()))];
        Self { columns: scales.iter().enumerate().map(column).collect() }
    }

    /// mᵀv
    pub fn project(&self, graph: &mut Graph, vector: &[Node]) -> Vec<Node> {
        let along = |column: &Sparse| {
            let terms: Vec<Node> = column.iter().map(|(i, entry)| graph.mul(*entry, vector[*i])).collect();
            graph.sum(&terms)
        };
        self.columns.iter().map(along).collect()
    }

    /// mv
    pub fn apply(&self, graph: &mut Graph, vector: &[Node]) -> Sparse {
        let mut field = vec![Node::ZERO; self.columns.len()];
        for (column, factor) in self.columns.iter().zip(vector) {
            for (i, entry) in column {
                let term = graph.mul(*entry, *factor);
                field[*i] = graph.add(field[*i], term);
            }
        }
        field.into_iter().enumerate().collect()
    }
}

/// Σ ∂fᵢ/∂xᵢ
pub(crate) fn divergence(graph: &mut Graph, field: &Sparse) -> Node {
    let slopes = field.iter().flat_map(|(i, entry)| graph.gradient(*entry, &Wrt::Inputs(*i..i + 1)));
    let terms: Vec<Node> = slopes.map(|(_, slope)| slope).collect();
    graph.sum(&terms)
}
