//! The loss's gradient and Gram blocks, each from one pass over the rows, by matrix products.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::blocks::BlockLayout;
use super::node_terms::{Design, Terms};
use super::{Gradient, Loss};
use crate::base::Result;
use crate::base::linalg::{add_gram, add_product, add_to, as_matrix, as_matrix_mut};
use crate::data::{Block, Encoded, Lent, Reduction};
use crate::graphical::basis::Basis;
use crate::graphical::parameters::{Neighbour, Parameters};
use crate::graphical::weights::Weights;

/// Rows at a time, so that a node's panel stays in cache.
pub(super) const PIECE_ROWS: usize = 512;
/// Nodes whose gradients come from one matrix product, unless that would leave no work for other threads.
const STRIP_NODES: usize = 32;

/// The loss at some parameters.
#[derive(Serialize, Deserialize)]
pub(in crate::graphical) struct Point<'a> {
    pub basis: Lent<'a, Basis>,
    weights: Lent<'a, Weights>,
    pub parameters: Lent<'a, Parameters>,
    neighbours: Vec<Vec<Neighbour>>,
    pub n: f64,
}

impl<'a> Point<'a> {
    pub fn new(loss: &'a Loss<'a>, parameters: &'a Parameters) -> Self {
        let (basis, weights, neighbours) = (loss.basis.into(), loss.weights.into(), parameters.neighbours());
        Self { basis, weights, parameters: parameters.into(), neighbours, n: loss.rows.n() }
    }

    /// Each row's gradient, with a column for each of the parameters' values.
    pub fn row_slopes(&self, block: &Block) -> Vec<f64> {
        let Self { basis, weights, parameters, neighbours, .. } = self;
        let (design, width) = (Design::new(basis, weights, block), basis.model.width());
        let at_node =
            |node: usize| design.terms((node, parameters), &neighbours[node], Default::default(), |it| it);
        let terms: Vec<_> = (0..parameters.own.len()).map(at_node).collect();
        let mut columns = Vec::with_capacity(parameters.len() * block.len());
        for terms in &terms {
            (0..2).for_each(|k| columns.extend(terms.iter().map(|it| it.own_slope[k])));
        }
        for &[j, k] in &parameters.pairs {
            for (a, b) in (0..width * width).map(|entry| (entry / width, entry % width)) {
                let (first, second) = (design.feature(j, a), design.feature(k, b));
                let slope = |row: usize| {
                    terms[j][row].field_slope[a] * second[row] + terms[k][row].field_slope[b] * first[row]
                };
                columns.extend((0..block.len()).map(slope));
            }
        }
        columns
    }
}

/// Some nodes' parts of a gradient.
type Strip<'a> = ((&'a mut [f64], &'a mut [[f64; 2]]), &'a mut [Vec<f64>]);

#[derive(Serialize, Deserialize)]
pub(super) struct SlopeSums<'a>(pub Point<'a>);

impl Reduction for SlopeSums<'_> {
    type Partial = Gradient;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Gradient> {
        let Point { basis, weights, parameters, neighbours, n } = &self.0;
        let own = &parameters.own;
        let (mut sums, width) = (Gradient::zero(basis), basis.model.width());
        let (size, strip_nodes) = (width * own.len(), own.len().div_ceil(4).clamp(4, STRIP_NODES));
        for piece in block.pieces(PIECE_ROWS) {
            let (design, rows) = (Design::new(basis, weights, &piece), piece.len());
            let shares: Vec<f64> = (0..rows).map(|row| piece.weight(row) / n).collect();
            let cross = sums.cross.par_chunks_mut(strip_nodes * width * size);
            let strips =
                cross.zip(sums.own.par_chunks_mut(strip_nodes)).zip(sums.levels.par_chunks_mut(strip_nodes));
            let add_strip = |(strip, ((cross, own_slopes), levels)): (usize, Strip)| {
                let (mut value, mut panel) = (0.0, Vec::with_capacity(rows * width * own_slopes.len()));
                for ((node, own_slope), levels) in (strip * strip_nodes..).zip(own_slopes).zip(levels) {
                    let slopes = |it: Terms| (it.loss, it.own_slope, it.field_slope);
                    let terms =
                        design.terms((node, parameters), &neighbours[node], (levels, &shares), slopes);
                    for ((loss, slope, _), share) in terms.iter().zip(&shares) {
                        value += share * loss;
                        *own_slope = [0, 1].map(|k| own_slope[k] + share * slope[k]);
                    }
                    for k in 0..width {
                        panel.extend(terms.iter().zip(&shares).map(|((.., slope), share)| share * slope[k]));
                    }
                }
                let features = as_matrix(&design.features, rows).transpose();
                add_product(as_matrix_mut(cross, size), 1.0, features, as_matrix(&panel, rows));
                value
            };
            sums.value += strips.enumerate().map(add_strip).collect::<Vec<f64>>().iter().sum::<f64>();
        }
        Ok(sums)
    }

    fn merge(&self, total: &mut Gradient, next: Gradient) {
        total.value += next.value;
        add_to(total.own.as_flattened_mut(), next.own.as_flattened());
        add_to(&mut total.cross, &next.cross);
        total.levels.iter_mut().zip(&next.levels).for_each(|(total, next)| add_to(total, next));
    }

    fn partial_size(&self) -> usize {
        self.0.basis.model.group() * self.0.parameters.own.len().pow(2)
    }
}

/// The lower triangle of each node's block, summed over the rows.
#[derive(Serialize, Deserialize)]
pub(super) struct GramSums<'a>(pub Point<'a>, pub Lent<'a, BlockLayout>);

impl Reduction for GramSums<'_> {
    type Partial = Vec<Vec<f64>>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let Self(Point { basis, weights, parameters, neighbours, .. }, layout) = self;
        let own = &parameters.own;
        let width = basis.model.width();
        let mut grams: Vec<Vec<f64>> =
            (0..own.len()).map(|node| vec![0.0; layout.size(node).pow(2)]).collect();
        for piece in block.pieces(PIECE_ROWS) {
            let (design, rows) = (Design::new(basis, weights, &piece), piece.len());
            let roots: Vec<f64> = (0..rows).map(|row| piece.weight(row).sqrt()).collect();
            grams.par_iter_mut().enumerate().for_each_init(Vec::new, |panel, (node, gram)| {
                // The roots of a quadratic loss are the same at any parameters.
                let others = if basis.model.is_quadratic() { &[] } else { &neighbours[node][..] };
                let part = |it: Terms| ((it.own_root, it.field_root), it.spare);
                let terms = design.terms((node, parameters), others, Default::default(), part);
                gram[layout.size(node) + 1] +=
                    terms.iter().zip(&roots).map(|(it, root)| it.1 * root * root).sum::<f64>();
                let weighted = || terms.iter().map(|it| &it.0).zip(&roots);
                panel.clear();
                (0..2).for_each(|k| panel.extend(weighted().map(|((own, _), root)| root * own[k])));
                let fields: [Vec<f64>; 2] =
                    [0, 1].map(|k| weighted().map(|((_, field), root)| root * field[k]).collect());
                for &other in &layout.partners[node] {
                    for entry in 0..width * width {
                        let (row, column) = (entry / width, entry % width);
                        let (here, there) = if node < other { (row, column) } else { (column, row) };
                        let feature = design.feature(other, there);
                        panel.extend(fields[here].iter().zip(feature).map(|(a, b)| a * b));
                    }
                }
                add_gram(gram, panel, rows);
            });
        }
        Ok(grams)
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        total.iter_mut().zip(next).for_each(|(total, next)| add_to(total, &next));
    }

    fn partial_size(&self) -> usize {
        self.1.entries()
    }
}

/// Copies the lower triangle to the upper.
pub(super) fn mirror(gram: &mut [f64]) {
    let size = gram.len().isqrt();
    for column in 0..size {
        (0..column).for_each(|row| gram[column * size + row] = gram[row * size + column]);
    }
}
