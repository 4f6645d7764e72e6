//! A quadratic model of the loss on some pairs, with the nodes' own parameters profiled out.
//!
//! Its state is the couplings, followed by each node's Gram block times their change since the centre. That is
//! linear in the couplings, so states can be mixed, and it gives any edge's slope in a few operations.

use super::Ridge;
use super::group::Curvature;
use crate::graphical::GraphModel;
use crate::graphical::basis::Basis;
use crate::graphical::loss::{Blocks, Gradient, NodeBlock};
use crate::graphical::parameters::{Parameters, norm};

struct Node {
    /// Where its part of the state begins.
    offset: usize,
    /// Of the Hessian of its own parameters.
    inverse: [[f64; 2]; 2],
    /// On the second of them.
    ridge: f64,
}

/// An edge, as one of its nodes sees it.
struct End<const G: usize> {
    /// The places in the state of its first coupling, and of the node's own parameters.
    place: usize,
    own: [usize; 2],
    /// The regression of each coupling on those own parameters.
    on_own: [[f64; 2]; G],
}

struct Edge<const G: usize> {
    ends: [End<G>; 2],
    curvature: Curvature<G>,
    ridge: f64,
}

pub(in crate::graphical) struct Quadratic<const G: usize> {
    blocks: Blocks,
    nodes: Vec<Node>,
    edges: Vec<Edge<G>>,
    centre: Parameters,
    /// The loss at the centre, with the ridge on the own parameters; and its slopes in the couplings there.
    value: f64,
    slopes: Vec<f64>,
    pub(super) state: Vec<f64>,
}

fn times([first, second]: [[f64; 2]; 2], [a, b]: [f64; 2]) -> [f64; 2] {
    [first[0] * a + first[1] * b, second[0] * a + second[1] * b]
}

/// `None` unless the matrix is positive definite by a safe margin.
fn inverse(a: f64, b: f64, d: f64) -> Option<[[f64; 2]; 2]> {
    let share = 1.0 - (b / a) * (b / d);
    let across = -b / a / d / share;
    (a > 0.0 && d > 0.0 && share > 1e-13)
        .then_some([[(a * share).recip(), across], [across, (d * share).recip()]])
}

impl Ridge {
    /// What the multiplier adds to the diagonal at `slot`, whose regressor holds the statistic of `node`.
    fn at(&self, basis: &Basis, block: &NodeBlock, slot: usize, node: usize) -> f64 {
        let [linear, across, whole] =
            [[block.own[0]; 2], [slot, block.own[0]], [slot; 2]].map(|[i, j]| block.at(i, j));
        let shift = basis.columns[node].centres[0] / basis.columns[node].scale;
        let diagonal = if self.is_centred {
            whole - across * across / linear
        } else {
            whole + shift * (2.0 * across + shift * linear)
        };
        (self.multiplier - 1.0) * diagonal
    }
}

impl<const G: usize> Quadratic<G> {
    /// An error gives a node whose own parameters are not identifiable.
    pub fn new(
        basis: &Basis,
        blocks: Blocks,
        ridge: Ridge,
        centre: &Parameters,
        slopes: &Gradient,
    ) -> Result<Self, usize> {
        let (mut nodes, mut length) = (Vec::new(), centre.couplings.len());
        for (node, block) in blocks.nodes.iter().enumerate() {
            let [first, second] = block.own;
            let ridge =
                if basis.model == GraphModel::Torus { 0.0 } else { ridge.at(basis, block, second, node) };
            let inverse =
                inverse(block.at(first, first), block.at(first, second), block.at(second, second) + ridge);
            nodes.push(Node { offset: length, inverse: inverse.ok_or(node)?, ridge });
            length += block.size;
        }
        let edge = |(&[j, k], slots): (&[usize; 2], &[usize; 2])| {
            let (mut matrix, mut reference, mut added) = ([[0.0; G]; G], 0.0, 0.0);
            let ends = [(j, k, slots[0]), (k, j, slots[1])].map(|(node, other, slot)| {
                let (block, Node { offset, inverse, .. }) = (&blocks.nodes[node], &nodes[node]);
                let across: [[f64; 2]; G] =
                    std::array::from_fn(|a| block.own.map(|own| block.at(slot + a, own)));
                let on_own = across.map(|it| times(*inverse, it));
                for (a, row) in matrix.iter_mut().enumerate() {
                    for (b, entry) in row.iter_mut().enumerate() {
                        *entry += block.at(slot + a, slot + b)
                            - on_own[a][0] * across[b][0]
                            - on_own[a][1] * across[b][1];
                    }
                    reference += block.at(slot + a, slot + a) / G as f64;
                }
                added += ridge.at(basis, block, slot, other);
                End { place: offset + slot, own: block.own.map(|own| offset + own), on_own }
            });
            if G > 1 {
                // The same on all four, or it would matter where the angles' zeros lie.
                added = (ridge.multiplier - 1.0) * (0..G).map(|a| matrix[a][a]).sum::<f64>() / G as f64;
            }
            (0..G).for_each(|a| matrix[a][a] += added);
            Edge { ends, curvature: Curvature::new(matrix, reference), ridge: added }
        };
        let edges = centre.pairs.iter().zip(&blocks.slots).map(edge).collect();
        let state = vec![0.0; length];
        let mut quadratic =
            Self { blocks, nodes, edges, centre: centre.clone(), value: 0.0, slopes: Vec::new(), state };
        quadratic.recentre(centre, slopes);
        Ok(quadratic)
    }

    /// Keeps the Hessian, and takes the rest from the loss at `centre`, which lists the same pairs.
    pub fn recentre(&mut self, centre: &Parameters, slopes: &Gradient) {
        (self.centre, self.value, self.slopes) =
            (centre.clone(), slopes.value, slopes.like(centre).couplings);
        self.state.fill(0.0);
        self.state[..centre.couplings.len()].copy_from_slice(&centre.couplings);
        for (index, (node, block)) in self.nodes.iter().zip(&self.blocks.nodes).enumerate() {
            let (slope, square) = (slopes.own[index], centre.own[index][1]);
            self.state[node.offset + block.own[0]] = slope[0];
            self.state[node.offset + block.own[1]] = slope[1] + node.ridge * square;
            self.value += 0.5 * node.ridge * square * square;
        }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn own_inverse(&self, node: usize) -> [[f64; 2]; 2] {
        self.nodes[node].inverse
    }

    pub fn couplings(&self) -> &[f64] {
        &self.state[..G * self.edges.len()]
    }

    /// Each node's slopes in its own parameters, and the step that removes them.
    fn own_steps(&self, state: &[f64]) -> impl Iterator<Item = [[f64; 2]; 2]> {
        self.nodes.iter().zip(&self.blocks.nodes).map(|(node, block)| {
            let slope = block.own.map(|own| state[node.offset + own]);
            [slope, times(node.inverse, slope).map(|it| -it)]
        })
    }

    pub fn parameters(&self) -> Parameters {
        let moved = |(own, [_, step]): (&[f64; 2], [[f64; 2]; 2])| [own[0] + step[0], own[1] + step[1]];
        let own = self.centre.own.iter().zip(self.own_steps(&self.state)).map(moved).collect();
        Parameters {
            own,
            pairs: self.centre.pairs.clone(),
            couplings: self.couplings().to_vec(),
            group: G,
            offsets: self.centre.offsets.clone(),
        }
    }

    /// The model's value, with the ridge.
    pub fn value_at(&self, state: &[f64]) -> f64 {
        let own: f64 =
            self.own_steps(state).map(|[slope, step]| slope[0] * step[0] + slope[1] * step[1]).sum();
        let mut total = 0.5 * own;
        for (index, Edge { ends, ridge, .. }) in self.edges.iter().enumerate() {
            for (a, place) in (index * G..(index + 1) * G).enumerate() {
                let product = state[ends[0].place + a] + state[ends[1].place + a];
                let change = state[place] - self.centre.couplings[place];
                total +=
                    change * (self.slopes[place] + 0.5 * product) + 0.5 * ridge * state[place] * state[place];
            }
        }
        self.value + total
    }

    /// Moves one edge to its minimum, unless its KKT residual is within `tolerance`. Tells whether it moved.
    #[inline(always)]
    pub fn update(&mut self, index: usize, threshold: f64, tolerance: f64) -> bool {
        let (Edge { ends, curvature, ridge }, state) = (&self.edges[index], &mut self.state);
        let old: [f64; G] = std::array::from_fn(|a| state[index * G + a]);
        let slope = std::array::from_fn(|a| {
            let from = |end: &End<G>| {
                state[end.place + a]
                    - end.on_own[a][0] * state[end.own[0]]
                    - end.on_own[a][1] * state[end.own[1]]
            };
            self.slopes[index * G + a] + ridge * old[a] + from(&ends[0]) + from(&ends[1])
        });
        let (new, residual) = curvature.minimum(old, slope, threshold);
        // An edge that should go does so however small it is, since it counts.
        if residual <= tolerance * tolerance && (new != [0.0; G] || old == [0.0; G]) {
            return false;
        }
        state[index * G..][..G].copy_from_slice(&new);
        for (node, slot) in self.centre.pairs[index].into_iter().zip(self.blocks.slots[index]) {
            let NodeBlock { gram, size, factor, .. } = &self.blocks.nodes[node];
            let product = &mut state[self.nodes[node].offset..][..*size];
            for a in 0..G {
                let change = factor * (new[a] - old[a]);
                for (sum, entry) in product.iter_mut().zip(&gram[(slot + a) * size..][..*size]) {
                    *sum += change * entry;
                }
            }
        }
        true
    }

    /// One row's slopes in an edge, with the own parameters profiled out, in units of the root of its curvature.
    /// `row` gives the row's slope in each of the parameters' values.
    pub fn whitened_slope(&self, index: usize, row: impl Fn(usize) -> f64) -> [f64; G] {
        let (edge, pair) = (&self.edges[index], self.centre.pairs[index]);
        edge.curvature.whitened(std::array::from_fn(|a| {
            let own = |end: usize| {
                (0..2).map(|k| edge.ends[end].on_own[a][k] * row(2 * pair[end] + k)).sum::<f64>()
            };
            row(2 * self.nodes.len() + index * G + a) - own(0) - own(1)
        }))
    }
}

/// Σ threshold·‖θ‖. An infinite threshold holds its edge at zero.
pub(super) fn penalty<const G: usize>(couplings: &[f64], thresholds: &[f64]) -> f64 {
    let sizes = couplings.chunks_exact(G).map(|it| if G == 1 { it[0].abs() } else { norm(it) });
    sizes.zip(thresholds).map(|(size, threshold)| if size == 0.0 { 0.0 } else { size * threshold }).sum()
}
