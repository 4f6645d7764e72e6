//! The loss's Hessian on some pairs: a sum of one Gram block for each node.

use std::sync::Arc;

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::graphical::parameters::Pair;

/// `factor` times a symmetric matrix, which nodes may share.
pub(in crate::graphical) struct NodeBlock {
    pub gram: Arc<Vec<f64>>,
    pub size: usize,
    pub factor: f64,
    /// The places of the node's own parameters.
    pub own: [usize; 2],
}

impl NodeBlock {
    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.factor * self.gram[column * self.size + row]
    }
}

pub(in crate::graphical) struct Blocks {
    pub nodes: Vec<NodeBlock>,
    /// Where each pair's couplings begin in the blocks of its two nodes.
    pub slots: Vec<[usize; 2]>,
}

/// Blocks that hold the node's own parameters, and then only its pairs.
#[derive(Serialize, Deserialize)]
pub(super) struct BlockLayout {
    /// The other node of each of a node's pairs.
    pub partners: Vec<Vec<usize>>,
    slots: Vec<[usize; 2]>,
    group: usize,
}

impl BlockLayout {
    pub fn new(nodes: usize, pairs: &[Pair], group: usize) -> Self {
        let mut partners = vec![Vec::new(); nodes];
        let mut place = |node: usize, other: usize| {
            partners[node].push(other);
            2 + group * (partners[node].len() - 1)
        };
        let slots = pairs.iter().map(|&[j, k]| [place(j, k), place(k, j)]).collect();
        Self { partners, slots, group }
    }

    pub fn size(&self, node: usize) -> usize {
        2 + self.group * self.partners[node].len()
    }

    /// The numbers in all the blocks.
    pub fn entries(&self) -> usize {
        (0..self.partners.len()).map(|node| self.size(node).pow(2)).sum()
    }

    pub fn filled(self, grams: impl Iterator<Item = (Vec<f64>, f64)>) -> Blocks {
        let block = |(node, (gram, factor))| NodeBlock {
            gram: Arc::new(gram),
            size: self.size(node),
            factor,
            own: [0, 1],
        };
        Blocks { nodes: grams.enumerate().map(block).collect(), slots: self.slots }
    }
}

impl Blocks {
    /// The whole matrix, in the order of the parameters' values.
    pub fn dense(&self, pairs: &[Pair], group: usize) -> Mat<f64> {
        let own =
            |(node, block): (usize, &NodeBlock)| vec![(2 * node, block.own[0]), (2 * node + 1, block.own[1])];
        let mut places: Vec<Vec<(usize, usize)>> = self.nodes.iter().enumerate().map(own).collect();
        let first = 2 * self.nodes.len();
        for (index, (pair, slots)) in pairs.iter().zip(&self.slots).enumerate() {
            for (node, slot) in pair.iter().zip(slots) {
                places[*node].extend((0..group).map(|entry| (first + index * group + entry, slot + entry)));
            }
        }
        let size = first + pairs.len() * group;
        let mut matrix = Mat::zeros(size, size);
        for (block, places) in self.nodes.iter().zip(&places) {
            for (column, slot) in places {
                places.iter().for_each(|(row, other)| matrix[(*row, *column)] += block.at(*other, *slot));
            }
        }
        matrix
    }
}
