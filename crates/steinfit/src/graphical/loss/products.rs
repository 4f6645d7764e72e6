//! The mean products of all the statistics. A Gaussian graph with constant weights needs nothing else, since
//! every node's Gram block is a multiple of this one matrix.

use std::sync::Arc;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::Gradient;
use super::blocks::{BlockLayout, Blocks, NodeBlock};
use super::passes::{PIECE_ROWS, mirror};
use crate::base::linalg::{add_gram, add_to};
use crate::base::{ParallelMap, Result};
use crate::data::{Block, Encoded, Lent, Reduction, Rows};
use crate::graphical::basis::Basis;
use crate::graphical::parameters::{Pair, Parameters};

/// Blocks cut down to each node's pairs are quicker to work with, but only while they stay this small.
const MOST_COPIED: usize = 1 << 24;

/// The Gram matrix of (T, 1).
#[derive(Clone)]
pub(in crate::graphical) struct Products {
    gram: Arc<Vec<f64>>,
    size: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ProductSums<'a>(Lent<'a, Basis>, usize);

impl Reduction for ProductSums<'_> {
    type Partial = Vec<f64>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Vec<f64>> {
        let mut gram = vec![0.0; self.partial_size()];
        for piece in block.pieces(PIECE_ROWS) {
            let (mut panel, rows) = (self.0.features(&piece), piece.len());
            panel.resize(rows * self.1, 1.0);
            piece.weigh_by_roots(&mut panel);
            add_gram(&mut gram, &panel, rows);
        }
        Ok(gram)
    }

    fn merge(&self, total: &mut Vec<f64>, next: Vec<f64>) {
        add_to(total, &next);
    }

    fn partial_size(&self) -> usize {
        self.1 * self.1
    }
}

impl Products {
    pub fn new(basis: &Basis, rows: &Rows) -> Result<Self> {
        let size = basis.nodes() * basis.model.width() + 1;
        let mut gram = rows.fold(&ProductSums(basis.into(), size))?;
        mirror(&mut gram);
        gram.iter_mut().for_each(|sum| *sum /= rows.n());
        Ok(Self { gram: Arc::new(gram), size })
    }

    fn column(&self, index: usize) -> &[f64] {
        &self.gram[index * self.size..][..self.size]
    }

    pub fn mean(&self, index: usize) -> f64 {
        self.column(self.size - 1)[index]
    }

    pub fn covariance(&self, a: usize, b: usize) -> f64 {
        let means = self.column(self.size - 1);
        self.column(a)[b] - means[a] * means[b]
    }

    pub fn covariances(&self) -> Mat<f64> {
        Mat::from_fn(self.size - 1, self.size - 1, |a, b| self.covariance(a, b))
    }

    /// Node j's loss is its factor times ½βᵀSβ + Θⱼⱼ, where β holds row j of Θ and then aⱼ.
    pub(super) fn gaussian_slopes(
        &self,
        basis: &Basis,
        factors: &[f64],
        parameters: &Parameters,
    ) -> Gradient {
        let (mut slopes, neighbours, nodes) = (Gradient::zero(basis), parameters.neighbours(), basis.nodes());
        let at_node = |(node, (cross, own_slopes)): (usize, (&mut [f64], &mut [f64; 2]))| {
            let (own, factor) = (parameters.own[node], factors[node]);
            let others = || neighbours[node].iter().map(|it| (it.node, it.coupling[0][0]));
            let entries = || others().chain([(nodes, own[0]), (node, own[1])]);
            let mut product = vec![0.0; self.size];
            for (index, value) in entries() {
                product.iter_mut().zip(self.column(index)).for_each(|(sum, it)| *sum += factor * value * it);
            }
            cross.copy_from_slice(&product[..nodes]);
            *own_slopes = [product[nodes], product[node] + factor];
            0.5 * entries().map(|(index, value)| value * product[index]).sum::<f64>() + factor * own[1]
        };
        let values: Vec<f64> =
            slopes.cross.chunks_mut(nodes).zip(&mut slopes.own).enumerate().par_map(at_node).collect();
        Gradient { value: values.iter().sum(), ..slopes }
    }

    pub(super) fn gaussian_blocks(&self, factors: &[f64], pairs: &[Pair]) -> Blocks {
        let (layout, nodes) = (BlockLayout::new(factors.len(), pairs, 1), factors.len());
        if layout.entries() > MOST_COPIED || 8 * pairs.len() > nodes * nodes {
            let Self { gram, size } = self;
            let shared =
                |(node, &factor)| NodeBlock { gram: gram.clone(), size: *size, factor, own: [nodes, node] };
            let slots = pairs.iter().map(|&[j, k]| [k, j]).collect();
            return Blocks { nodes: factors.iter().enumerate().map(shared).collect(), slots };
        }
        let copy = |(node, partners): (usize, &Vec<usize>)| -> Vec<f64> {
            let places = [&[nodes, node], &partners[..]].concat();
            places.iter().flat_map(|column| places.iter().map(|row| self.column(*column)[*row])).collect()
        };
        let grams: Vec<Vec<f64>> = layout.partners.iter().enumerate().map(copy).collect();
        layout.filled(grams.into_iter().zip(factors.iter().copied()))
    }
}
