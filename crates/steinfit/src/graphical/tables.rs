//! Between reported parameters and the lists that users see.

use steinfit_expr::Range;

use std::collections::BTreeMap;

use super::parameters::{Pair, Parameters, norm};
use super::wald::{Tests, adjusted};
use super::{Edge, GraphModel};
use crate::inference::{Estimate, Spread};

/// The names of a node's own parameters, and of an edge's. A name in both is a matrix with its diagonal.
fn families(model: GraphModel) -> [&'static [&'static str]; 2] {
    match model {
        GraphModel::Torus => [&["cos_own", "sin_own"], &["cos_diff", "sin_diff", "cos_sum", "sin_sum"]],
        GraphModel::Ising => [&["h"], &["J"]],
        _ => [&["eta", "K"], &["K"]],
    }
}

/// Each parameter's name and its place among the values, in the order in which they are listed.
fn labels(model: GraphModel, parameters: &Parameters) -> impl Iterator<Item = (String, usize)> {
    let ([own, coupled], nodes) = (families(model), parameters.own.len());
    let rank = |name| own.iter().chain(coupled).position(|it| *it == name);
    let mut labels = Vec::new();
    for (k, &name) in own.iter().enumerate() {
        labels.extend((0..nodes).map(|node| (rank(name), [node; 2], name, 2 * node + k)));
    }
    for (k, &name) in coupled.iter().enumerate() {
        let places = (2 * nodes + k..).step_by(coupled.len());
        let pairs = parameters.pairs.iter().zip(places);
        labels.extend(pairs.map(|(pair, place)| (rank(name), *pair, name, place)));
    }
    labels.sort_unstable();
    labels.into_iter().map(|(_, [j, k], name, place)| match coupled.contains(&name) {
        true => (format!("{name}[{},{}]", j + 1, k + 1), place),
        false => (format!("{name}[{}]", j + 1), place),
    })
}

/// Without tests, only those that are not zero.
pub(super) fn estimates(
    model: GraphModel,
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
    labels(model, parameters).map(row).filter(|it| tests.is_some() || it.estimate != 0.0).collect()
}

pub(super) fn edges(
    model: GraphModel,
    parameters: &Parameters,
    tests: Option<&Tests>,
    names: &[String],
) -> Vec<Edge> {
    let p_values = tests.map_or_else(|| vec![None; parameters.pairs.len()], |it| it.p_values.clone());
    let edge = |(([j, k], coupling), (p_value, adjusted_p_value)): ((Pair, &[f64]), _)| {
        let weight = match model {
            GraphModel::Torus => norm(coupling),
            GraphModel::Ising => coupling[0],
            _ => -coupling[0] / (parameters.own[j][1].sqrt() * parameters.own[k][1].sqrt()),
        };
        Edge { from: names[j].clone(), to: names[k].clone(), weight, p_value, adjusted_p_value }
    };
    parameters.each_pair().zip(p_values.iter().copied().zip(adjusted(&p_values))).map(edge).collect()
}

/// The parameters that these lists came from; `None` if they do not belong together.
pub(super) fn read(
    model: GraphModel,
    estimates: &[Estimate],
    edges: &[Edge],
    names: &[String],
) -> Option<Parameters> {
    let nodes: BTreeMap<&String, usize> = names.iter().zip(0..).collect();
    let pair = |edge: &Edge| Some([*nodes.get(&edge.from)?, *nodes.get(&edge.to)?]).filter(|[j, k]| j < k);
    let pairs: Vec<Pair> = edges.iter().map(pair).collect::<Option<_>>()?;
    let mut parameters = Parameters::zero(names.len(), pairs, model.group());
    let (mut values, mut rest) = (vec![0.0; parameters.len()], estimates.iter().peekable());
    for (name, place) in labels(model, &parameters) {
        values[place] = rest.next_if(|it| it.name == name).map_or(0.0, |it| it.estimate);
    }
    parameters.values_mut().zip(&values).for_each(|(to, from)| *to = *from);
    let is_listed = |((_, coupling), edge): ((Pair, &[f64]), &Edge)| {
        edge.weight == 0.0 || coupling.iter().any(|it| *it != 0.0)
    };
    let is_whole = nodes.len() == names.len()
        && rest.next().is_none()
        && parameters.pairs.is_sorted_by(|a, b| a < b)
        && parameters.each_pair().zip(edges).all(is_listed)
        && values.iter().all(|value| value.is_finite());
    is_whole.then_some(parameters)
}
