//! A model as a function of the unknowns that are solved for.

use steinfit_expr::{Graph, Node, Op, Sparse, Tape, Wrt};

use crate::data::Block;
use crate::domain::{Domain, Neighbour};
use crate::solve::Unknown;

/// The search for a residual takes the square of this many operations.
const MAX_SEARCHED: usize = 1000;

/// It has its own copy of the model's graph to add derivatives to. The unknowns are that graph's parameters.
#[derive(Clone)]
pub(crate) struct Form {
    pub graph: Graph,
    pub domain: Domain,
    pub dimension: usize,
    pub unknowns: Vec<Unknown>,
    pub log_density: Node,
    /// log Z, if the model states it.
    pub log_normalizer: Option<Node>,
    /// Each declared parameter.
    pub declared: Vec<Node>,
    pub is_natural: bool,
}

impl Form {
    pub fn declared_values(&self, theta: &[f64]) -> Vec<f64> {
        self.graph.evaluate(&self.declared, &[], theta)
    }

    /// The same with no unknowns left.
    pub fn fixed_at(self, theta: &[f64]) -> Self {
        self.holding(&(0..theta.len()).collect::<Vec<_>>(), theta)
    }

    /// The same without the unknowns that have these indices, which stay at their values in `theta`.
    pub fn holding(mut self, held: &[usize], theta: &[f64]) -> Self {
        let (mut nodes, mut unknowns) = (Vec::new(), Vec::new());
        for (index, unknown) in std::mem::take(&mut self.unknowns).into_iter().enumerate() {
            let is_held = held.contains(&index);
            nodes.push(if is_held {
                self.graph.constant(theta[index])
            } else {
                self.graph.param(unknowns.len())
            });
            unknowns.extend((!is_held).then_some(unknown));
        }
        Self { unknowns, ..self.substituted(&nodes) }
    }

    /// The same with each unknown replaced by a node.
    pub fn substituted(mut self, nodes: &[Node]) -> Self {
        self.declared = self.graph.substitute(&self.declared, nodes);
        self.log_density = self.graph.substitute(&[self.log_density], nodes)[0];
        self.log_normalizer = self.log_normalizer.map(|it| self.graph.substitute(&[it], nodes)[0]);
        self
    }

    /// Each node's values on these rows.
    pub fn columns(&self, nodes: &[Node], params: &[f64], rows: &Block) -> Vec<Vec<f64>> {
        let stored = Tape::compile(&self.graph, &[], nodes).bind(params).columns(&rows.columns, rows.len());
        stored.chunks(rows.len()).map(<[f64]>::to_vec).collect()
    }

    /// ∇θ log q
    pub fn statistics(&mut self) -> Sparse {
        self.graph.gradient(self.log_density, &Wrt::Params(0..self.unknowns.len()))
    }

    /// Whether the score is linear in the unknowns.
    pub fn is_linear(&mut self) -> bool {
        let (score, theta) = (self.score(self.log_density), Wrt::Params(0..self.unknowns.len()));
        let graph = &mut self.graph;
        // The first test sees through `where`, and the second through a term that is free of x.
        let mut has_fixed_slopes = |nodes: &[Node]| {
            let slopes: Vec<Node> =
                nodes.iter().flat_map(|it| graph.gradient(*it, &theta)).map(|it| it.1).collect();
            graph.mentioned(&slopes, &theta).is_empty()
        };
        has_fixed_slopes(&[self.log_density]) || has_fixed_slopes(&score)
    }

    /// Whether the one modelled column and the covariates enter only through a residual, c·x − f(covariates). On the whole
    /// line the covariates then shift the density, and leave its mass alone.
    pub fn is_shifted_by_covariates(&mut self) -> bool {
        let (graph, root, x) = (&mut self.graph, self.log_density, Wrt::Inputs(0..1));
        let nodes = graph.postorder(&[root], |node| graph.varies_with_rows(node));
        let mut is_residual = |residual: Node| {
            let others = graph.postorder(&[root], |node| node != residual && graph.varies_with_rows(node));
            others.iter().all(|node| !matches!(graph.op(*node), Op::Input(_)))
                && matches!(graph.gradient(residual, &x)[..], [(_, slope)] if !graph.varies_with_rows(slope))
        };
        self.domain == Domain::Real
            && self.dimension == 1
            && nodes.len() <= MAX_SEARCHED
            && nodes.into_iter().any(&mut is_residual)
    }

    pub fn neighbours(&mut self) -> Vec<Neighbour> {
        self.domain.neighbours(&mut self.graph, self.dimension, self.log_density)
    }

    /// ∇ₓ of `log_density`, or along a discrete column its differences.
    pub fn score(&mut self, log_density: Node) -> Vec<Node> {
        let axes = if self.domain.is_discrete() { 0 } else { self.dimension };
        let mut score = self.graph.gradient(log_density, &Wrt::Inputs(0..axes));
        if self.domain.parts().iter().any(Domain::is_discrete) {
            score.extend(self.domain.differences(&mut self.graph, self.dimension, log_density));
        }
        dense(score, self.dimension)
    }

    /// The score along the domain. Across a sphere or a simplex, it would depend on how the formula is written.
    pub fn tangent_score(&mut self, log_density: Node) -> Vec<Node> {
        let score = self.score(log_density);
        match self.domain.surface() {
            Some(surface) => surface.tangent(&mut self.graph, &score),
            None => score,
        }
    }

    /// The domain's coordinates for distances and then the covariates, each less its centre and over its scale.
    pub fn standardized(&mut self, extent: &[[f64; 2]]) -> Vec<Node> {
        let graph = &mut self.graph;
        let mut nodes = self.domain.embed(graph, self.dimension);
        nodes.extend((self.dimension..).take(extent.len() - nodes.len()).map(|input| graph.input(input)));
        let standardize = |(node, [centre, scale]): (Node, &[f64; 2])| {
            let deviation = graph.shift(node, -centre);
            graph.scale(scale.recip(), deviation)
        };
        nodes.into_iter().zip(extent).map(standardize).collect()
    }
}

pub(crate) fn dense(entries: Sparse, length: usize) -> Vec<Node> {
    let mut nodes = vec![Node::ZERO; length];
    entries.into_iter().for_each(|(index, node)| nodes[index] = node);
    nodes
}
