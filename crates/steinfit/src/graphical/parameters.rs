//! The parameters of a pairwise model, on some of its pairs.

use serde::{Deserialize, Serialize};

/// Two nodes, the smaller first.
pub(super) type Pair = [usize; 2];

pub(super) fn all_pairs(nodes: usize) -> impl Iterator<Item = Pair> {
    (0..nodes).flat_map(move |j| (j + 1..nodes).map(move |k| [j, k]))
}

pub(super) fn pair_count(nodes: usize) -> usize {
    nodes * (nodes - 1) / 2
}

pub(super) fn norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// Pairs that are not listed have no coupling.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Parameters {
    /// Two for each node. A spin has one, and its second stays 0.
    pub own: Vec<[f64; 2]>,
    pub pairs: Vec<Pair>,
    /// `group` for each pair. In a matrix of them, the first node's statistic picks the row.
    pub couplings: Vec<f64>,
    pub group: usize,
    /// For a node with levels, what each adds to log q.
    pub offsets: Vec<Vec<f64>>,
}

/// A node at the other end of an edge.
#[derive(Serialize, Deserialize)]
pub(super) struct Neighbour {
    pub node: usize,
    /// From this node's statistics, by row, to the neighbour's.
    pub coupling: [[f64; 2]; 2],
}

impl Parameters {
    pub fn zero(nodes: usize, pairs: Vec<Pair>, group: usize) -> Self {
        let (own, offsets) = (vec![[0.0; 2]; nodes], vec![Vec::new(); nodes]);
        Self { own, couplings: vec![0.0; pairs.len() * group], pairs, group, offsets }
    }

    pub fn each_pair(&self) -> impl Iterator<Item = (Pair, &[f64])> {
        self.pairs.iter().copied().zip(self.couplings.chunks_exact(self.group))
    }

    /// The pairs whose coupling is not zero.
    pub fn edges(&self) -> impl Iterator<Item = (Pair, &[f64])> {
        self.each_pair().filter(|(_, coupling)| coupling.iter().any(|value| *value != 0.0))
    }

    /// The same values, with only the edges listed, in order.
    pub fn pruned(&self) -> Self {
        let mut pairs: Vec<Pair> = self.edges().map(|(pair, _)| pair).collect();
        pairs.sort_unstable();
        self.on(pairs)
    }

    /// The values on other pairs.
    pub fn on(&self, pairs: Vec<Pair>) -> Self {
        let mut known: Vec<(Pair, &[f64])> = self.edges().collect();
        known.sort_unstable_by_key(|(pair, _)| *pair);
        let mut moved =
            Self { own: self.own.clone(), offsets: self.offsets.clone(), ..Self::zero(0, pairs, self.group) };
        for (pair, coupling) in moved.pairs.iter().zip(moved.couplings.chunks_exact_mut(self.group)) {
            if let Ok(place) = known.binary_search_by_key(pair, |(pair, _)| *pair) {
                coupling.copy_from_slice(known[place].1);
            }
        }
        moved
    }

    pub fn neighbours(&self) -> Vec<Vec<Neighbour>> {
        let mut lists: Vec<Vec<Neighbour>> = self.own.iter().map(|_| Vec::new()).collect();
        for ([j, k], coupling) in self.edges() {
            let [a, b, c, d] = std::array::from_fn(|entry| coupling.get(entry).copied().unwrap_or(0.0));
            lists[j].push(Neighbour { node: k, coupling: [[a, b], [c, d]] });
            lists[k].push(Neighbour { node: j, coupling: [[a, c], [b, d]] });
        }
        lists
    }

    /// How many values there are. As a vector, the nodes' own come first and the offsets last.
    pub fn len(&self) -> usize {
        2 * self.own.len() + self.couplings.len() + self.offsets.iter().map(Vec::len).sum::<usize>()
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.own.iter().flatten().chain(&self.couplings).chain(self.offsets.iter().flatten()).copied()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        self.own.iter_mut().flatten().chain(&mut self.couplings).chain(self.offsets.iter_mut().flatten())
    }

    /// The point at `share` of the way to `target`, which lists the same pairs.
    pub fn towards(&self, target: &Self, share: f64) -> Self {
        let mut point = target.clone();
        point.values_mut().zip(self.values()).for_each(|(to, from)| *to = share * *to + (1.0 - share) * from);
        point
    }
}
