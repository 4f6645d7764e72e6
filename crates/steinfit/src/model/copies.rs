//! A mixture of copies of one model: Σ wₖ q(x; θₖ) / exp Lₖ(θₖ), where the last weight is what the others leave.
//!
//! Lₖ is the model's stated log Z. Without one it is the tangent to log Z at the estimate, which is saved among the
//! constants. Any Lₖ gives the same family of densities, but only one that agrees with log Z to first order makes the
//! weights the true shares, with the right standard errors. Holding a weight is a curved constraint, so then Lₖ must agree
//! to second order.

use std::ops::Range;
use std::sync::Arc;

use steinfit_expr::{Constants, Definite, Definition, Graph, MAX_PARAMETERS, Node, Parameter, Unary};

use super::Model;
use crate::base::linalg::dot;
use crate::base::saved::check_fields;
use crate::base::{Result, Setting, listed};

const MAX_COMPONENTS: usize = 100;

/// Its parameters are all the weights but the last, and then each component's.
#[derive(Clone)]
pub(crate) struct Mixture {
    /// The model that was copied.
    original: Arc<Model>,
    pub count: usize,
    /// Each component's log density, with its weight.
    pub terms: Vec<Node>,
    /// Empty if the constant is stated, or there is one component.
    pub tangents: Vec<Tangent>,
    /// Whether the user gave each parameter a start.
    pub is_asked: Vec<bool>,
}

/// log Z to first or second order in a component's parameters.
#[derive(Clone)]
pub(crate) struct Tangent {
    pub value: f64,
    pub gradient: Vec<f64>,
    pub at: Vec<f64>,
    /// By rows; empty to first order.
    pub hessian: Vec<f64>,
}

impl Tangent {
    pub fn value_at(&self, theta: &[f64]) -> f64 {
        let steps: Vec<f64> = theta.iter().zip(&self.at).map(|(to, from)| to - from).collect();
        let bends =
            self.hessian.chunks(steps.len().max(1)).zip(&steps).map(|(row, step)| step * dot(row, &steps));
        self.value + dot(&self.gradient, &steps) + bends.sum::<f64>() / 2.0
    }

    fn node(&self, graph: &mut Graph, theta: &[Node]) -> Node {
        let steps: Vec<Node> = theta.iter().zip(&self.at).map(|(to, from)| graph.shift(*to, -from)).collect();
        let mut slopes: Vec<Node> = self.gradient.iter().map(|it| graph.constant(*it)).collect();
        for (slope, row) in slopes.iter_mut().zip(self.hessian.chunks(steps.len().max(1))) {
            let halves: Vec<Node> = row.iter().map(|it| graph.constant(it / 2.0)).collect();
            let bend = graph.dot(&halves, &steps);
            *slope = graph.add(*slope, bend);
        }
        let rise = graph.dot(&slopes, &steps);
        graph.shift(rise, self.value)
    }

    fn name(component: usize) -> String {
        labelled("log_normalizer", component)
    }

    /// Zero if none was saved.
    fn saved(constants: &Constants, component: usize, size: usize) -> Result<Self> {
        let saved = constants.get(&Self::name(component)).cloned().unwrap_or(vec![0.0; 1 + 2 * size]);
        check_fields("fit", &[("constants", [1 + 2 * size, (1 + size).pow(2)].contains(&saved.len()))])?;
        let [gradient, at, hessian] =
            [&saved[1..][..size], &saved[1 + size..][..size], &saved[1 + 2 * size..]].map(Vec::from);
        Ok(Self { value: saved[0], gradient, at, hessian })
    }
}

/// A name in the component with this index, which counts from 0.
pub(crate) fn labelled(name: &str, component: usize) -> String {
    format!("{name}@{}", component + 1)
}

pub(super) fn weight_name(component: usize) -> String {
    format!("weight[{}]", component + 1)
}

impl Mixture {
    pub fn original(&self) -> &Model {
        &self.original
    }

    /// Of a component's parameters.
    pub fn indices(&self, component: usize) -> Range<usize> {
        let size = self.original.parameters().len();
        let first = self.count - 1 + component * size;
        first..first + size
    }

    /// All of them.
    pub fn weights(&self, declared: &[f64]) -> Vec<f64> {
        let others = &declared[..self.count - 1];
        [others, &[1.0 - others.iter().sum::<f64>()]].concat()
    }
}

impl Model {
    /// A mixture of `count` copies, if that is given. Any tangents come from the saved `constants`.
    pub fn mixed(self, count: Option<usize>, constants: &Constants) -> Result<Self> {
        let Some(count) = count else { return Ok(self) };
        Setting::Components.check_count(Some(count), 1, MAX_COMPONENTS)?;
        let (Definition { graph, diffusion, log_normalizer, .. }, size) =
            (&self.definition, self.parameters().len());
        if count * (size + 1) - 1 > MAX_PARAMETERS {
            return Err(invalid!("the mixture has more than the limit of {MAX_PARAMETERS} parameters"));
        } else if count > 1
            && diffusion.iter().flat_map(|it| &it.nodes).any(|it| graph.varies_with_params(*it))
        {
            return Err(invalid!("with {}, the diffusion cannot mention a parameter", Setting::Components));
        }
        let needed = if log_normalizer.is_none() && count > 1 { count } else { 0 };
        let tangents = (0..needed).map(|k| Tangent::saved(constants, k, size)).collect::<Result<_>>()?;
        copies(self.into(), count, tangents)
    }

    /// The mixture, unless there is none or it has one component.
    pub fn several(&self) -> Option<&Mixture> {
        self.mixture.as_ref().filter(|it| it.count > 1)
    }

    /// Each row would have its own constants, and so its own shares.
    pub fn check_mixable(&self, covariates: &[String]) -> Result<()> {
        if covariates.is_empty() || self.several().is_none_or(|it| it.tangents.is_empty()) {
            return Ok(());
        }
        Err(invalid!(
            "with covariates ({}), {} needs a model file that states its `log_normalizer`, on its own domain: without \
             one the weights would not be the components' shares",
            listed(covariates),
            Setting::Components
        ))
    }

    /// One component as a model of its own, with its stated values and what is held.
    pub fn component(&self, mixture: &Mixture, component: usize) -> Self {
        let stated = |index: usize| (self.parameters()[index].start, !self.free.contains(&index));
        Self::clone(&mixture.original).restated(&mixture.indices(component).map(stated).collect::<Vec<_>>())
    }

    /// The same mixture, with these starting values and tangents.
    pub fn placed(&self, mixture: &Mixture, declared: &[f64], tangents: Vec<Tangent>) -> Result<Self> {
        let mut model = copies(mixture.original.clone(), mixture.count, tangents)?;
        for (parameter, value) in model.definition.parameters.iter_mut().zip(declared) {
            (parameter.start, parameter.has_start) = (*value, true);
        }
        Ok(Self { free: self.free.clone(), ..model })
    }
}

fn copies(original: Arc<Model>, count: usize, tangents: Vec<Tangent>) -> Result<Model> {
    let one = &original.definition;
    let mut all =
        Definition { parameters: Vec::new(), definite: Vec::new(), reports: Vec::new(), ..one.clone() };
    let Definition { graph, parameters, definite, reports, constants, .. } = &mut all;
    parameters.extend((0..count - 1).map(|k| Parameter {
        name: weight_name(k),
        alias: None,
        lower: 0.0,
        upper: 1.0,
        is_angle: false,
        start: (count as f64).recip(),
        has_start: false,
    }));
    let mut weights: Vec<Node> = (0..count - 1).map(|k| graph.param(k)).collect();
    let others = graph.sum(&weights);
    let (last, least) = (graph.sub(Node::ONE, others), graph.constant(f64::MIN_POSITIVE));
    reports.push((weight_name(count - 1), last));
    // Checks probe the model near its start, so it stays a density even where the others leave nothing.
    weights.push(graph.max(last, least));
    let total = graph.max(others, Node::ONE);

    let mut terms = Vec::new();
    for (k, weight) in weights.into_iter().enumerate() {
        let first = parameters.len();
        let own: Vec<Node> = (0..one.parameters.len()).map(|it| graph.param(first + it)).collect();
        let mut copy = |node: Node| graph.substitute(&[node], &own)[0];
        parameters.extend(one.parameters.iter().map(|it| Parameter {
            name: labelled(&it.name, k),
            alias: it.alias.as_ref().map(|alias| labelled(alias, k)),
            ..it.clone()
        }));
        definite.extend(one.definite.iter().map(|it| Definite {
            name: labelled(&it.name, k),
            size: it.size,
            first: first + it.first,
            guard: copy(it.guard),
        }));
        reports.extend(one.reports.iter().map(|(name, node)| (labelled(name, k), copy(*node))));
        let (log_density, stated) = (copy(one.log_density), one.log_normalizer.map(copy));
        let constant = stated.or_else(|| tangents.get(k).map(|it| it.node(graph, &own)));
        let log_weight = graph.unary(Unary::Log, weight);
        let offset = graph.sub(log_weight, constant.unwrap_or(Node::ZERO));
        terms.push(graph.add(log_density, offset));
    }
    for (k, Tangent { value, gradient, at, hessian }) in tangents.iter().enumerate() {
        constants.insert(Tangent::name(k), [&[*value][..], gradient, at, hessian].concat());
    }
    if count > 1 {
        all.log_density = all.graph.log_sum_exp(&terms);
        all.log_normalizer = one.log_normalizer.map(|_| all.graph.unary(Unary::Log, total));
        all.natural = None;
    }
    all.graph.check_size()?;
    let size = all.parameters.len();
    Ok(Model {
        definition: all,
        domain: original.domain.clone(),
        dimension: original.dimension,
        free: (0..size).collect(),
        designs: Vec::new(),
        mixture: Some(Mixture { original, count, terms, tangents, is_asked: vec![false; size] }),
    })
}
