//! Between reported parameters and the lists that users see.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use steinfit_expr::Range;

use super::basis::Basis;
use super::nodes::Nodes;
use super::parameters::{Pair, Parameters, norm};
use super::wald::{Tests, adjusted};
use super::{Edge, GraphModel};
use crate::inference::{Estimate, Spread};

/// What joins two columns.
pub(super) struct Link {
    pub weight: f64,
    /// What is tested: that weight, or the couplings if there are several.
    pub values: Vec<f64>,
}

/// The names of a node's own parameters, and of an edge's. K is a matrix with its diagonal.
fn families(model: GraphModel) -> [&'static [&'static str]; 2] {
    match model {
        GraphModel::Torus => [&["cos_own", "sin_own"], &["cos_diff", "sin_diff", "cos_sum", "sin_sum"]],
        GraphModel::Ising => [&["h"], &["J"]],
        GraphModel::Ordinal | GraphModel::Mixed => [&["eta", "K"], &["J"]],
        _ => [&["eta", "K"], &["K"]],
    }
}

/// Each parameter's name and its place among the values, in the order in which they are listed.
fn labels(model: GraphModel, nodes: &Nodes, parameters: &Parameters) -> Vec<(String, usize)> {
    let ([own, coupled], count) = (families(model), parameters.own.len());
    let rank = |name| own.iter().chain(coupled).position(|it| *it == name);
    let mut labels = Vec::new();
    for (k, &name) in own.iter().enumerate() {
        let continuous = (0..count).filter(|node| parameters.offsets[*node].is_empty());
        labels.extend(continuous.map(|node| (rank(name), [node; 2], name, 2 * node + k)));
    }
    for (k, &name) in coupled.iter().enumerate() {
        let places = (2 * count + k..).step_by(coupled.len());
        let pairs = parameters.pairs.iter().zip(places);
        labels.extend(pairs.map(|(pair, place)| (rank(name), *pair, name, place)));
    }
    labels.sort_unstable();
    let levels = nodes.all.iter().flat_map(|node| (0..node.scores.len()).map(move |level| (node, level)));
    let thresholds =
        levels.zip(2 * count + parameters.couplings.len()..).filter(|((_, level), _)| *level > 0);
    let thresholds = thresholds.map(|((node, level), place)| {
        (format!("mu[{}:{}]", node.column + 1, node.level.unwrap_or(level) + 1), place)
    });
    let others =
        labels.into_iter().map(|(_, [j, k], name, place)| match coupled.contains(&name) || name == "K" {
            true => (format!("{name}[{},{}]", nodes.index(j), nodes.index(k)), place),
            false => (format!("{name}[{}]", nodes.index(j)), place),
        });
    thresholds.chain(others).collect()
}

/// Without tests, only those that are not zero.
pub(super) fn estimates(
    basis: &Basis,
    parameters: &Parameters,
    tests: Option<&Tests>,
    level: f64,
) -> Vec<Estimate> {
    let values: Vec<f64> = parameters.values().collect();
    let row = |(name, place): (String, usize)| {
        let row = Estimate::new(
            &name,
            values[place],
            tests.map(|it| it.std_errors[place]).filter(|it| it.is_finite()),
        );
        match row.std_error {
            Some(std_error) => row.with_interval(Range::ALL, Spread::normal(std_error), level),
            None => row,
        }
    };
    labels(basis.model, &basis.nodes, parameters)
        .into_iter()
        .map(row)
        .filter(|it| tests.is_some() || it.estimate != 0.0)
        .collect()
}

impl Basis {
    /// For each two columns whose nodes the parameters list. Nodes that are `scarce` are not tested.
    pub fn links(&self, fitted: &Parameters, scarce: &[bool]) -> BTreeMap<Pair, Link> {
        let (reported, mut parts) = (self.reported(fitted), BTreeMap::<Pair, Vec<(Pair, &[f64])>>::new());
        reported.each_pair().for_each(|it| parts.entry(self.nodes.columns(it.0)).or_default().push(it));
        // Given the rest, if it is continuous.
        let spread = |node: usize| match reported.offsets[node].is_empty() {
            true => reported.own[node][1].sqrt().recip(),
            false => self.columns[node].sd,
        };
        let covariance = |a: usize, b: usize| {
            if a == b { spread(a).powi(2) } else { -self.columns[a].mean * self.columns[b].mean }
        };
        let link = |(columns, parts): (Pair, Vec<(Pair, &[f64])>)| {
            let ([j, k], coupling) = parts[0];
            let weight = match self.model {
                GraphModel::Torus => norm(coupling),
                GraphModel::Ising | GraphModel::Ordinal => coupling[0],
                GraphModel::Mixed if columns.iter().any(|it| self.nodes.spans[*it].len() > 1) => {
                    let products = parts.iter().flat_map(|a| parts.iter().map(move |b| (a, b)));
                    let variances = products.map(|((a, x), (b, y))| {
                        x[0] * y[0] * covariance(a[0], b[0]) * covariance(a[1], b[1])
                    });
                    variances.sum::<f64>().sqrt()
                }
                GraphModel::Mixed => coupling[0] * spread(j) * spread(k),
                _ => -coupling[0] / (reported.own[j][1].sqrt() * reported.own[k][1].sqrt()),
            };
            let tested = parts.iter().filter(|it| it.0.iter().all(|node| scarce.get(*node) != Some(&true)));
            let mut values: Vec<f64> = tested.flat_map(|it| it.1).copied().collect();
            if values.len() == 1 && columns.iter().all(|it| self.nodes.spans[*it].len() == 1) {
                values[0] = weight;
            }
            (columns, Link { weight, values })
        };
        parts.into_iter().map(link).collect()
    }
}

pub(super) fn edges(
    basis: &Basis,
    fitted: &Parameters,
    tests: Option<&Tests>,
    names: &[String],
) -> Vec<Edge> {
    let links = basis.links(fitted, &[]);
    let p_values = tests.map_or_else(|| vec![None; links.len()], |it| it.p_values.clone());
    let edge = |((pair, link), (p_value, adjusted_p_value)): ((Pair, Link), _)| Edge {
        p_value,
        adjusted_p_value,
        ..Edge::new(names, pair, link.weight)
    };
    links.into_iter().zip(p_values.iter().copied().zip(adjusted(&p_values))).map(edge).collect()
}

/// The parameters that these lists came from; `None` if they do not belong together.
pub(super) fn read(
    model: GraphModel,
    nodes: &Nodes,
    estimates: &[Estimate],
    edges: &[Edge],
    names: &[String],
) -> Option<Parameters> {
    let places: HashMap<&String, usize> = names.iter().zip(0..).collect();
    let pair = |edge: &Edge| Some([*places.get(&edge.from)?, *places.get(&edge.to)?]).filter(|[j, k]| j < k);
    let joined: Vec<Pair> = edges.iter().map(pair).collect::<Option<_>>()?;
    let of_nodes = |&[j, k]: &Pair| {
        nodes.spans[j].clone().flat_map(move |a| nodes.spans[k].clone().map(move |b| [a, b]))
    };
    let mut parameters =
        Parameters::zero(nodes.all.len(), joined.iter().flat_map(of_nodes).collect(), model.group());
    parameters.offsets = nodes.all.iter().map(|it| vec![0.0; it.scores.len()]).collect();
    let (mut values, mut rest) = (vec![0.0; parameters.len()], estimates.iter().peekable());
    for (name, place) in labels(model, nodes, &parameters) {
        values[place] = rest.next_if(|it| it.name == name).map_or(0.0, |it| it.estimate);
    }
    parameters.values_mut().zip(&values).for_each(|(to, from)| *to = *from);
    let coupled: BTreeSet<Pair> = parameters.edges().map(|it| nodes.columns(it.0)).collect();
    let is_whole = places.len() == names.len()
        && rest.next().is_none()
        && joined.is_sorted_by(|a, b| a < b)
        && joined.iter().zip(edges).all(|(pair, edge)| edge.weight == 0.0 || coupled.contains(pair))
        && values.iter().all(|value| value.is_finite());
    is_whole.then_some(parameters)
}
