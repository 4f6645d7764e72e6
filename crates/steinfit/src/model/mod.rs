//! A model: its graph, its parameters and which of them are free. It never changes once it is compiled.

mod builtin;
mod columns;
mod copies;
mod definite;
mod density;
mod form;
mod mixture;
mod regression;
mod roughness;
mod source;
mod specification;
mod values;

use steinfit_expr::{
    Binary, Constants, Context, Definition, Formula, Node, Parameter, Program, Summarize, Unary, Wrt,
};

use crate::base::{Result, Setting, listed};
use crate::data::ColumnNames;
use crate::domain::Domain;
use crate::solve::Unknown;
pub(crate) use builtin::summary;
pub use builtin::{BuiltinModel, models};
pub(crate) use copies::{Mixture, Tangent, labelled};
pub(crate) use density::{Density, given};
pub(crate) use form::{Form, dense};
pub(crate) use mixture::{components, shares};
pub(crate) use roughness::{Flaw, Probe};
pub(crate) use source::ModelText;
pub(crate) use specification::{ModelChoice, Specification};

#[derive(Clone)]
pub(crate) struct Model {
    pub definition: Definition,
    pub domain: Domain,
    pub dimension: usize,
    /// The indices of the parameters that are estimated. The others stay at their stated values.
    pub free: Vec<usize>,
    /// If it is a mixture of copies of another.
    pub mixture: Option<Mixture>,
    /// Of its linear predictors. A mixture leaves them with the model that it copies.
    designs: Vec<regression::Design>,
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
        // The constant is that of the model's own domain, so truncation sets it aside.
        if definition.log_normalizer.is_some() && source::declared_domain(program)? != names.coding.domain {
            definition.log_normalizer = None;
        }
        for axis in
            (0..columns.len()).filter(|it| matches!(names.coding.domain.axis(*it), Domain::Whole { .. }))
        {
            // Sums and particles then need not know where the range ends.
            let (graph, own) = (&mut definition.graph, names.coding.domain.axis(axis));
            let x = graph.input(axis);
            let is_inside = own.holds(graph, x);
            let guard = graph.unary(Unary::Log, is_inside);
            definition.log_density = graph.add(definition.log_density, guard);
        }
        let free = (0..definition.parameters.len()).collect();
        let (domain, dimension) = (names.coding.domain.clone(), columns.len());
        Self { definition, domain, dimension, free, mixture: None, designs: Vec::new() }
            .regressed(names, constants, data)
    }

    /// With each parameter at a value, and held there or not.
    pub fn restated(mut self, values: &[(f64, bool)]) -> Self {
        self.definition.parameters.iter_mut().zip(values).for_each(|(it, (value, _))| it.start = *value);
        self.free.retain(|index| !values[*index].1);
        self
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.definition.parameters
    }

    /// Every declared parameter's stated value: its start, or the value that it is held at.
    pub fn stated(&self) -> Vec<f64> {
        self.parameters().iter().map(|parameter| parameter.start).collect()
    }

    pub fn free_values(&self, declared: &[f64]) -> Vec<f64> {
        self.free.iter().map(|index| declared[*index]).collect()
    }

    /// The form whose unknowns are the free parameters.
    pub fn form(&self) -> Form {
        self.form_in(&self.free)
    }

    /// The form whose unknowns are all the declared parameters.
    pub fn whole_form(&self) -> Form {
        self.form_in(&(0..self.parameters().len()).collect::<Vec<_>>())
    }

    fn form_in(&self, indices: &[usize]) -> Form {
        let (mut graph, mut unknowns) = (self.definition.graph.clone(), Vec::new());
        let mut declared: Vec<Node> = self.parameters().iter().map(|it| graph.constant(it.start)).collect();
        for index in indices {
            let Parameter { name, lower, upper, .. } = self.parameters()[*index].clone();
            declared[*index] = graph.param(unknowns.len());
            unknowns.push(Unknown { name, lower, upper });
        }
        let log_density = self.guarded_log_density(&mut graph);
        let log_density = graph.substitute(&[log_density], &declared)[0];
        let log_normalizer = self.definition.log_normalizer.map(|it| graph.substitute(&[it], &declared)[0]);
        let (domain, dimension) = (self.domain.clone(), self.dimension);
        Form { graph, domain, dimension, unknowns, log_density, log_normalizer, declared, is_natural: false }
    }

    /// The form that is linear in its unknowns, if the model has one and nothing is fixed.
    pub fn natural_form(&self) -> Option<Form> {
        let Definition { graph, parameters, natural, .. } = &self.definition;
        let natural = natural.as_ref().filter(|_| self.free.len() == parameters.len())?;
        // Its own names never show: an unknown is named after a parameter that equals it, if there is one.
        let mut unknowns = vec![Unknown::unbounded(); natural.count];
        for (node, parameter) in natural.declared.iter().zip(parameters) {
            if let Some(index) = graph.as_param(*node) {
                unknowns[index].name.clone_from(&parameter.name);
            }
        }
        let (log_density, declared) = (natural.log_density, natural.declared.clone());
        Some(Form { unknowns, log_density, log_normalizer: None, declared, is_natural: true, ..self.form() })
    }

    /// Fails unless the density depends on the modelled columns, and its shape on every free parameter.
    pub fn check_structure(&self, columns: &[String]) -> Result<()> {
        if let Some(mixture) = self.several() {
            return (0..mixture.count).try_for_each(|k| self.component(mixture, k).check_structure(columns));
        }
        let (mut form, inputs) = (self.without_definiteness().form(), Wrt::Inputs(0..self.dimension));
        // Fixed values may leave it uniform, which is a fair model on a bounded domain.
        if form.graph.mentioned(&[self.definition.log_density], &inputs).is_empty() {
            return Err(invalid!("the log density does not depend on the modelled {}", listed(columns)));
        }
        // Where only a threshold holds a parameter, the score does not show it.
        let shape = [form.score(form.log_density), form.graph.switches(form.log_density)].concat();
        let mut used = form.graph.mentioned(&shape, &Wrt::Params(0..form.unknowns.len()));
        used.sort_unstable();
        form.graph.check_size()?;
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
