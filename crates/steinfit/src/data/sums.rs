//! Weighted sums over rows of scalars, sparse vectors and sparse matrices of a graph.
//!
//! A [`Plan`] hands out a slot for each thing asked for, and the slot reads it from the flat totals.

use faer::Mat;
use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Graph, Node, Sparse, Tape, Wrt};

use super::{Block, Encoded, Layout, Lent, Reduction};
use crate::base::Result;
use crate::base::linalg::{add_gram, add_to};

pub(crate) struct Plan<'a> {
    pub graph: &'a mut Graph,
    weight: Node,
    sums: Vec<Node>,
    stores: Vec<Node>,
    gram_sizes: Vec<usize>,
}

/// Each entry's index, and its place among the totals.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct VectorSlot(Sparse<usize>);

/// Each entry of the lower triangle, and its place among the totals.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SymmetricSlot(Vec<(usize, usize, usize)>);

/// The sign and the indices of each vector whose outer product is summed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct GramSlot(Vec<(f64, Vec<usize>)>);

impl<'a> Plan<'a> {
    pub fn new(graph: &'a mut Graph, layout: Layout) -> Self {
        let weight = if layout.weighted { graph.input(layout.inputs()) } else { Node::ONE };
        Self { graph, weight, sums: Vec::new(), stores: Vec::new(), gram_sizes: Vec::new() }
    }

    /// Compiles a plan of one slot.
    pub fn only<T>(graph: &'a mut Graph, on: Layout, ask: impl FnOnce(&mut Self) -> T) -> Result<(Sums, T)> {
        let mut plan = Self::new(graph, on);
        let slot = ask(&mut plan);
        Ok((plan.compile()?, slot))
    }

    pub fn scalar(&mut self, node: Node) -> usize {
        self.sums.push(self.graph.mul(self.weight, node));
        self.sums.len() - 1
    }

    pub fn vector(&mut self, entries: &Sparse) -> VectorSlot {
        VectorSlot(entries.iter().map(|(index, node)| (*index, self.scalar(*node))).collect())
    }

    /// The derivative by the parameters of a vector whose derivative is known to be symmetric.
    pub fn symmetric_jacobian(&mut self, entries: &Sparse) -> SymmetricSlot {
        let mut lower = Vec::new();
        for (row, entry) in entries {
            for (column, node) in self.graph.gradient(*entry, &Wrt::Params(0..row + 1)) {
                lower.push((*row, column, self.scalar(node)));
            }
        }
        SymmetricSlot(lower)
    }

    /// Σ vvᵀ over these vectors, by matrix products. A plan has one of these at most.
    pub fn gram(&mut self, vectors: &[Sparse]) -> GramSlot {
        self.signed_gram(vectors, &[])
    }

    /// The same, less that of the `negative` vectors.
    pub fn signed_gram(&mut self, positive: &[Sparse], negative: &[Sparse]) -> GramSlot {
        let root_weight = self.graph.sqrt(self.weight);
        let signed = positive.iter().map(|it| (1.0, it)).chain(negative.iter().map(|it| (-1.0, it)));
        let vectors = || signed.clone().filter(|(_, vector)| !vector.is_empty());
        self.gram_sizes = vectors().map(|(_, vector)| vector.len()).collect();
        self.stores =
            vectors().flat_map(|it| it.1).map(|(_, node)| self.graph.mul(root_weight, *node)).collect();
        GramSlot(
            vectors()
                .map(|(sign, vector)| (sign, vector.iter().map(|(index, _)| *index).collect()))
                .collect(),
        )
    }

    pub fn compile(&mut self) -> Result<Sums> {
        self.graph.check_size()?;
        let tape = Tape::compile(self.graph, &self.sums, &self.stores);
        Ok(Sums { tape, gram_sizes: self.gram_sizes.clone() })
    }

    /// Takes longer to compile, but often far fewer steps on each row.
    pub fn collect(&mut self) -> Result<Sums> {
        self.graph.check_size()?;
        let tape = Tape::compile_collected(self.graph, &self.sums, &self.stores);
        Ok(Sums { tape, gram_sizes: self.gram_sizes.clone() })
    }
}

impl VectorSlot {
    pub fn read(&self, totals: &[f64], length: usize, factor: f64) -> Vec<f64> {
        let mut vector = vec![0.0; length];
        self.0.iter().for_each(|(index, place)| vector[*index] = factor * totals[*place]);
        vector
    }
}

impl SymmetricSlot {
    pub fn add_to(&self, matrix: &mut Mat<f64>, totals: &[f64], factor: f64) {
        for &(row, column, place) in &self.0 {
            matrix[(row, column)] += factor * totals[place];
            matrix[(column, row)] = matrix[(row, column)];
        }
    }
}

impl GramSlot {
    pub fn read(&self, totals: &[f64], size: usize, factor: f64) -> Mat<f64> {
        let mut matrix = Mat::zeros(size, size);
        // The Gram blocks are the last of the totals.
        let mut rest =
            &totals[totals.len() - self.0.iter().map(|(_, indices)| indices.len().pow(2)).sum::<usize>()..];
        for (sign, indices) in &self.0 {
            for (j, column) in indices.iter().enumerate() {
                for (i, row) in indices.iter().enumerate().skip(j) {
                    matrix[(*row, *column)] += sign * factor * rest[j * indices.len() + i];
                    matrix[(*column, *row)] = matrix[(*row, *column)];
                }
            }
            rest = &rest[indices.len().pow(2)..];
        }
        matrix
    }
}

/// A compiled plan.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sums {
    tape: Tape,
    gram_sizes: Vec<usize>,
}

impl Sums {
    pub fn at(&self, params: &[f64]) -> SumsAt<'_> {
        SumsAt { gram_sizes: self.gram_sizes[..].into(), tape: self.tape.bind(params) }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SumsAt<'a> {
    gram_sizes: Lent<'a, [usize]>,
    tape: BoundTape<'a>,
}

impl Reduction for SumsAt<'_> {
    type Partial = Vec<f64>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Vec<f64>> {
        let (tape, gram_sizes) = (self.tape.unbound(), &*self.gram_sizes);
        let mut totals = vec![0.0; self.partial_size()];
        let (sums, grams) = totals.split_at_mut(tape.sums());
        let panel_rows = if tape.stores() == 0 { block.len() } else { (4096 / tape.stores()).max(256) };
        let mut panel = vec![0.0; tape.stores() * panel_rows.min(block.len())];
        for piece in block.pieces(panel_rows) {
            let rows = piece.len();
            self.tape.run(&piece.columns, rows, sums, &mut panel);
            let (mut gram_start, mut panel_start) = (0, 0);
            for size in gram_sizes {
                add_gram(&mut grams[gram_start..][..size * size], &panel[panel_start..][..size * rows], rows);
                gram_start += size * size;
                panel_start += size * rows;
            }
        }
        Ok(totals)
    }

    fn merge(&self, total: &mut Vec<f64>, next: Vec<f64>) {
        add_to(total, &next);
    }

    fn partial_size(&self) -> usize {
        self.tape.unbound().sums() + self.gram_sizes.iter().map(|size| size * size).sum::<usize>()
    }
}
