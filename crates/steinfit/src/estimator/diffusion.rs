//! The diffusion matrix m(x).

use faer::{Mat, MatRef};
use steinfit_expr::{Array, Graph, Node, Shape, Sparse, Tape, Wrt};

use crate::error::{Error, Result, Warning};
use crate::linalg::Factor;
use crate::rows::Block;

#[derive(Clone)]
pub(crate) struct Diffusion {
    /// The columns mⱼ.
    pub columns: Vec<Sparse>,
}

impl Diffusion {
    fn diagonal(entries: impl Iterator<Item = Node>) -> Self {
        Self { columns: entries.enumerate().map(|entry| vec![entry]).collect() }
    }

    /// diag(scales) over their geometric mean, so that each column's units cancel.
    pub fn unit_free(graph: &mut Graph, scales: &[f64]) -> Self {
        let mean_log = scales.iter().map(|scale| scale.ln()).sum::<f64>() / scales.len() as f64;
        Self::diagonal(scales.iter().map(|scale| graph.constant((scale.ln() - mean_log).exp())))
    }

    /// A scalar, the diagonal or the whole matrix, as the user wrote it.
    pub fn stated(array: &Array, dimension: usize) -> Result<Self> {
        match array.shape {
            Shape::Scalar => Ok(Self::diagonal(std::iter::repeat_n(array.nodes[0], dimension))),
            Shape::Vector(length) if length == dimension => Ok(Self::diagonal(array.nodes.iter().copied())),
            Shape::Matrix(rows, columns) if (rows, columns) == (dimension, dimension) => {
                let column = |j: usize| {
                    let entries = array.nodes[j..].iter().step_by(dimension).copied().enumerate();
                    entries.filter(|(_, entry)| *entry != Node::ZERO).collect()
                };
                Ok(Self { columns: (0..dimension).map(column).collect() })
            }
            shape => Err(Error::Input(format!(
                "the diffusion must be a scalar, {} or {}, but is {shape}",
                Shape::Vector(dimension),
                Shape::Matrix(dimension, dimension)
            ))),
        }
    }

    pub fn entries(&self) -> Vec<Node> {
        self.columns.iter().flatten().map(|(_, entry)| *entry).collect()
    }

    /// The same pattern with other entries, in the order of [`Self::entries`].
    pub fn with_entries(mut self, entries: Vec<Node>) -> Self {
        self.columns.iter_mut().flatten().zip(entries).for_each(|((_, entry), new)| *entry = new);
        self
    }

    pub fn weighted(self, graph: &mut Graph, weight: Node) -> Self {
        let entries = self.entries().into_iter().map(|entry| graph.mul(weight, entry)).collect();
        self.with_entries(entries)
    }

    /// m·`matrix`
    pub fn times(self, graph: &mut Graph, matrix: MatRef<f64>) -> Self {
        let column = |j: usize| {
            let factors: Vec<Node> = matrix.col(j).iter().map(|factor| graph.constant(*factor)).collect();
            self.apply(graph, &factors)
        };
        Self { columns: (0..matrix.ncols()).map(column).collect() }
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
        field.into_iter().enumerate().filter(|(_, entry)| *entry != Node::ZERO).collect()
    }

    /// Σ ∂fᵢ/∂xᵢ
    pub fn divergence(&self, graph: &mut Graph, field: &Sparse) -> Node {
        let slopes = field.iter().flat_map(|(i, entry)| graph.gradient(*entry, &Wrt::Inputs(*i..i + 1)));
        let terms: Vec<Node> = slopes.map(|(_, slope)| slope).collect();
        graph.sum(&terms)
    }

    /// Fails if m is undefined on a row of the pilot, and warns if it is singular on most.
    pub fn check(&self, graph: &Graph, params: &[f64], pilot: &Block) -> Result<Option<Warning>> {
        const ROWS: usize = 200;
        let (sample, dimension) = (pilot.head(ROWS), self.columns.len());
        let tape = Tape::compile(graph, &[], &self.entries());
        let values = tape.bind(params).columns(&sample.columns, sample.len());
        if let Some(place) = values.iter().position(|value| !value.is_finite()) {
            let point = sample.point(place % sample.len());
            return Err(Error::Input(format!("the diffusion is not a finite number at the row {point:?}")));
        }
        let is_singular = |row: &usize| {
            let (mut matrix, mut entries) = (Mat::zeros(dimension, dimension), values.chunks(sample.len()));
            for (j, column) in self.columns.iter().enumerate() {
                column.iter().zip(&mut entries).for_each(|((i, _), values)| matrix[(*i, j)] = values[*row]);
            }
            Factor::new(&(&matrix * matrix.transpose())).is_none()
        };
        let message = "the diffusion is singular on most rows, so the objective cannot tell some distributions \
                       apart, and may ignore part of the data";
        let singular = (0..sample.len()).filter(is_singular).count();
        Ok((2 * singular > sample.len()).then(|| Warning::new("singular-diffusion", message)))
    }
}
