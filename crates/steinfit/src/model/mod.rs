//! A model: its graph, its parameters and which of them are free.

mod builtin;
mod columns;
mod density;
mod roughness;
mod source;
mod specification;

use steinfit_expr::{
    Binary, Constants, Context, Definition, Formula, Graph, Node, Parameter, Program, Sparse, Summarize, Wrt,
};

use crate::base::error::{Result, alternatives, listed};
use crate::base::setting::Setting;
use crate::data::ColumnNames;
use crate::domain::{Domain, Neighbour};
use crate::solve::Unknown;
pub(crate) use builtin::summary;
pub use builtin::{BuiltinModel, models};
pub(crate) use density::Density;
pub(crate) use roughness::{Flaw, Probe};
pub(crate) use source::ModelText;
pub(crate) use specification::{ModelChoice, Specification};

pub(crate) struct Model {
    pub definition: Definition,
    pub domain: Domain,
    pub dimension: usize,
    /// The indices of the parameters that are estimated. The others stay at their starting values.
    pub free: Vec<usize>,
}

/// The model as a function of the unknowns that are solved for. They are the graph's parameters.
#[derive(Clone)]
pub(crate) struct Form {
    pub unknowns: Vec<Unknown>,
    pub log_density: Node,
    /// Each declared parameter.
    pub declared: Vec<Node>,
    pub is_natural: bool,
}

impl Model {
    /// Every parameter is free. Summaries come from the saved `constants`, or else from `data`.
    pub fn new(
        program: &Program,
        names: &ColumnNames,
        diffusion: Option<&Formula>,
        constants: &Constants,
        data: Option<&dyn Summarize>,
    ) -> Result<Self> {
        let (columns, covariates, angle_unit) =
            (&names.coordinates(), &names.covariates, names.coding.angle_unit());
        let mut definition =
            program.lower(&Context { columns, covariates, diffusion, angle_unit, constants, data })?;
        if names.coding.lat_lon {
            report_lat_lon(&mut definition);
        }
        let free = (0..definition.parameters.len()).collect();
        Ok(Self { definition, domain: names.coding.domain.clone(), dimension: columns.len(), free })
    }

    pub fn with_values(mut self, init: &[(String, f64)], fix: &[(String, f64)]) -> Result<Self> {
        assign(&mut self.definition, init, "--init")?;
        let is_fixed = assign(&mut self.definition, fix, "--fix")?;
        self.free.retain(|index| !is_fixed[*index]);
        Ok(self)
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.definition.graph
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.definition.parameters
    }

    /// The starting value of every declared parameter.
    pub fn starts(&self) -> Vec<f64> {
        self.parameters().iter().map(|parameter| parameter.start).collect()
    }

    pub fn free_values(&self, declared: &[f64]) -> Vec<f64> {
        self.free.iter().map(|index| declared[*index]).collect()
    }

    pub fn declared_values(&self, form: &Form, theta: &[f64]) -> Vec<f64> {
        self.definition.graph.evaluate(&form.declared, &[], theta)
    }

    /// Whether the density could be rough for some parameters.
    pub fn may_be_rough(&mut self) -> bool {
        let log_density = self.definition.log_density;
        !self.graph().switches(log_density).is_empty()
    }

    /// Whether the score is linear in the unknowns.
    pub fn is_linear(&mut self, form: &Form) -> bool {
        let (score, theta) = (self.score(form.log_density), Wrt::Params(0..form.unknowns.len()));
        let graph = self.graph();
        // The first test sees through `where`, and the second through a term that is free of x.
        let mut has_fixed_slopes = |nodes: &[Node]| {
            let slopes: Vec<Node> =
                nodes.iter().flat_map(|it| graph.gradient(*it, &theta)).map(|it| it.1).collect();
            graph.mentioned(&slopes, &theta).is_empty()
        };
        has_fixed_slopes(&[form.log_density]) || has_fixed_slopes(&score)
    }

    pub fn neighbours(&mut self, log_density: Node) -> Vec<Neighbour> {
        self.domain.neighbours(&mut self.definition.graph, self.dimension, log_density)
    }

    /// ∇ₓ of `log_density`, or on a discrete domain its differences.
    pub fn score(&mut self, log_density: Node) -> Vec<Node> {
        let dimension = self.dimension;
        if self.domain.is_discrete() {
            return self.domain.differences(&mut self.definition.graph, dimension, log_density);
        }
        dense(self.graph().gradient(log_density, &Wrt::Inputs(0..dimension)), dimension)
    }

    /// The score along the domain. Across a sphere or a simplex, it would depend on how the formula is written.
    pub fn tangent_score(&mut self, log_density: Node) -> Vec<Node> {
        let score = self.score(log_density);
        match self.domain.surface() {
            Some(surface) => surface.tangent(self.graph(), &score),
            None => score,
        }
    }

    /// The domain's coordinates for distances and then the covariates, each less its centre and over its scale.
    pub fn standardized(&mut self, extent: &[[f64; 2]]) -> Vec<Node> {
        let graph = &mut self.definition.graph;
        let mut nodes = self.domain.embed(graph, self.dimension);
        nodes.extend((self.dimension..).take(extent.len() - nodes.len()).map(|input| graph.input(input)));
        let standardize = |(node, [centre, scale]): (Node, &[f64; 2])| {
            let deviation = graph.shift(node, -centre);
            graph.scale(scale.recip(), deviation)
        };
        nodes.into_iter().zip(extent).map(standardize).collect()
    }

    /// The form whose unknowns are the free parameters.
    pub fn declared_form(&mut self) -> Form {
        let Definition { graph, parameters, log_density, .. } = &mut self.definition;
        let mut declared: Vec<Node> =
            parameters.iter().map(|parameter| graph.constant(parameter.start)).collect();
        let mut unknowns = Vec::new();
        for index in &self.free {
            let Parameter { name, lower, upper, .. } = parameters[*index].clone();
            declared[*index] = graph.param(unknowns.len());
            unknowns.push(Unknown { name, lower, upper });
        }
        Form {
            unknowns,
            log_density: graph.substitute(&[*log_density], &declared)[0],
            declared,
            is_natural: false,
        }
    }

    /// The form that is linear in its unknowns, if the model has one and nothing is fixed.
    pub fn natural_form(&mut self) -> Option<Form> {
        let Definition { graph, parameters, natural, .. } = &mut self.definition;
        let natural = natural.as_ref().filter(|_| self.free.len() == parameters.len())?;
        // Its own names never show: an unknown is named after a parameter that equals it, if there is one.
        let mut unknowns = vec![Unknown::unbounded(); natural.count];
        for (node, parameter) in natural.declared.iter().zip(parameters) {
            if let Some(index) = graph.as_param(*node) {
                unknowns[index].name.clone_from(&parameter.name);
            }
        }
        Some(Form {
            unknowns,
            log_density: natural.log_density,
            declared: natural.declared.clone(),
            is_natural: true,
        })
    }

    /// Fails unless the density depends on the modelled columns, and its shape on every free parameter.
    pub fn check_structure(&mut self, columns: &[String]) -> Result<()> {
        let (form, dimension) = (self.declared_form(), self.dimension);
        // Fixed values may leave it uniform, which is a fair model on a bounded domain.
        if self
            .definition
            .graph
            .mentioned(&[self.definition.log_density], &Wrt::Inputs(0..dimension))
            .is_empty()
        {
            return Err(invalid!("the log density does not depend on the modelled {}", listed(columns)));
        }
        let score = self.score(form.log_density);
        let mut used = self.graph().mentioned(&score, &Wrt::Params(0..form.unknowns.len()));
        // Where only a threshold holds a parameter, the score does not show it.
        let switches = self.graph().switches(form.log_density);
        used.extend(self.graph().mentioned(&switches, &Wrt::Params(0..form.unknowns.len())));
        used.sort_unstable();
        self.graph().check_size()?;
        let unused = form.unknowns.iter().enumerate().filter(|(index, _)| used.binary_search(index).is_err());
        match unused.map(|(_, unknown)| &unknown.name).collect::<Vec<_>>() {
            names if names.is_empty() => Ok(()),
            names => Err(failure!(
                NotIdentifiable,
                "not identifiable: the shape of the density does not change with {}. The normalising constant \
                 absorbs any term without the modelled columns; remove it, or hold it with {}",
                listed(names),
                Setting::Fix
            )),
        }
    }
}

/// The name of the reported longitude, which is an angle.
pub(crate) const LONGITUDE: &str = "lon";

/// Adds the latitude and longitude of a direction `mu`, in degrees.
fn report_lat_lon(Definition { graph, parameters, reports, .. }: &mut Definition) {
    let mut find = |name: &str| match parameters.iter().position(|it| it.name == name) {
        Some(index) => Some(graph.param(index)),
        None => reports.iter().find(|(other, _)| other == name).map(|(_, node)| *node),
    };
    let [Some(x), Some(y), Some(z), None, None] =
        ["mu[1]", "mu[2]", "mu[3]", "lat", LONGITUDE].map(&mut find)
    else {
        return;
    };
    let square = graph.dot(&[x, y], &[x, y]);
    for (name, rise, run) in [("lat", z, graph.sqrt(square)), (LONGITUDE, y, x)] {
        let angle = graph.binary(Binary::Atan2, rise, run);
        reports.push((name.into(), graph.scale(1f64.to_degrees(), angle)));
    }
}

pub(crate) fn dense(entries: Sparse, length: usize) -> Vec<Node> {
    let mut nodes = vec![Node::ZERO; length];
    entries.into_iter().for_each(|(index, node)| nodes[index] = node);
    nodes
}

/// Sets the starting values that `flag` names, and tells which those were.
fn assign(definition: &mut Definition, values: &[(String, f64)], flag: &str) -> Result<Vec<bool>> {
    let mut assigned = vec![false; definition.parameters.len()];
    for (name, value) in values {
        let name: String = name.split_whitespace().collect();
        let is_named = |it: &Parameter| {
            it.name == name || it.alias.as_ref() == Some(&name) || it.name.split('[').next() == Some(&name)
        };
        if !definition.parameters.iter().any(is_named) {
            let known: Vec<&str> = definition.parameters.iter().map(|it| it.name.as_str()).collect();
            let hint =
                match definition.reports.iter().any(|(it, _)| it.split('[').next() == name.split('[').next())
                {
                    true => format!("; it is derived from {}, as the model's source shows", listed(&known)),
                    false => alternatives(&name, &known, "parameters"),
                };
            return Err(invalid!("{flag}: the model has no parameter `{name}`{hint}"));
        }
        for (parameter, assigned) in
            definition.parameters.iter_mut().zip(&mut assigned).filter(|(it, _)| is_named(it))
        {
            let Parameter { lower, upper, .. } = *parameter;
            if !(lower < *value && *value < upper) {
                return Err(invalid!(
                    "{flag}: `{name}` must lie strictly between {lower} and {upper}, but is {value}"
                ));
            }
            (parameter.start, *assigned) = (*value, true);
        }
    }
    Ok(assigned)
}
