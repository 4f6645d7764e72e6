//! Gives parameters linear predictors. The covariates stay as the table has them, and the design is built in the graph,
//! so every method sees an ordinary conditional model.

mod design;
mod terms;
mod variable;

use steinfit_expr::{
    Constants, Definite, Definition, Graph, MAX_PARAMETERS, Node, Parameter, Summarize, Unary,
};

use super::Model;
use super::values::is_named;
use crate::base::{Result, Setting, Warning};
use crate::data::{ColumnNames, Reading, Rows};
use crate::solve::Unknown;
pub(super) use design::Design;
use terms::{Regression, fault};
use variable::Variable;

const ANGULAR: &str = "2·atan";

/// What these regressions read from a table.
pub(super) fn readings(regressions: &[String]) -> Result<Vec<Reading>> {
    let mut readings = Vec::new();
    for text in regressions {
        let Regression { variables, offsets, .. } = Regression::parse(text)?;
        let offsets = offsets.iter().map(|it| Variable::arithmetic(it));
        for variable in variables.iter().map(|it| Variable::parse(it)).chain(offsets) {
            readings.extend(variable?.readings);
        }
    }
    Ok(readings)
}

impl Model {
    /// With each regressed parameter replaced by its coefficients.
    pub(super) fn regressed(
        mut self,
        names: &ColumnNames,
        saved: &Constants,
        data: Option<&dyn Summarize>,
    ) -> Result<Self> {
        let (mut owners, mut constants) = (vec![None; self.parameters().len()], saved.clone());
        for text in &names.regress {
            let regression = Regression::parse(text)?;
            let mut design =
                Design::new(&regression, &mut self.definition.graph, names, (&mut constants, data))?;
            for (parameter, owner) in self.definition.parameters.iter().zip(&mut owners) {
                if is_named(parameter, &regression.parameter) {
                    if owner.replace(self.designs.len()).is_some() {
                        return Err(fault(format!("`{}` is given terms twice", parameter.name)));
                    }
                    design.parameters.push(parameter.name.clone());
                    design.link = match (parameter.lower.is_finite(), parameter.upper.is_finite()) {
                        _ if parameter.is_angle => ANGULAR,
                        (false, false) => "identity",
                        (true, true) => "logit",
                        _ => "log",
                    };
                }
            }
            if design.parameters.is_empty() {
                return Err(self.unknown_name(&regression.parameter, Setting::Regress));
            } else if design.parameters.len() * design.columns.len() + owners.len() > MAX_PARAMETERS {
                return Err(fault(format!("there are more than the limit of {MAX_PARAMETERS} parameters")));
            }
            self.designs.push(design);
        }
        if !self.designs.is_empty() {
            self.definition.constants.extend(constants.into_iter().filter(|(name, _)| name.contains('(')));
            let designs: Vec<Option<&Design>> = owners.iter().map(|it| Some(&self.designs[(*it)?])).collect();
            replace_parameters(&mut self.definition, &designs, names.coding.angle_unit())?;
            self.free = (0..self.parameters().len()).collect();
        }
        Ok(self)
    }

    /// The name of the link in each regression.
    pub fn links(&self) -> Vec<&'static str> {
        self.mixture.as_ref().map_or(self, |it| it.original()).designs.iter().map(|it| it.link).collect()
    }

    /// Starts each predictor at its parameter's own start, lets `finish` copy the model and hold parameters, and then
    /// checks that the rows can tell the free coefficients apart.
    pub fn with_designs_on(
        mut self,
        (rows, warnings): (&Rows, &mut Vec<Warning>),
        finish: impl FnOnce(Self) -> Result<Self>,
    ) -> Result<Self> {
        let designs = self.designs.clone();
        let products: Vec<_> =
            designs.iter().map(|it| it.products(self.whole_form(), rows)).collect::<Result<_>>()?;
        for (design, products) in designs.iter().zip(&products).filter(|it| !it.0.columns.is_empty()) {
            if let Some(column) = products.far_from_zero().filter(|_| design.link == ANGULAR) {
                let name = &design.columns[column].0;
                warnings.push(warning!(
                    "origin",
                    "an angle's link bends about zero, and `{name}` lies far from there, so it can hardly move the \
                     angle. Centre it, as in I({name} - mean({name}))"
                ));
            }
            for name in &design.parameters {
                let first = coefficient_name(name, &design.columns[0].0);
                let mut own =
                    self.definition.parameters.iter_mut().skip_while(|it| it.name != first).peekable();
                let start = own.peek().map_or(0.0, |it| it.start);
                let starts = products.least_squares(start, design.has_intercept());
                own.zip(starts).for_each(|(it, start)| it.start = start);
            }
        }
        let model = finish(self)?;
        let free: Vec<&str> = model.free.iter().map(|it| model.parameters()[*it].name.as_str()).collect();
        for (design, products) in designs.iter().zip(&products) {
            let is_free = |column: &usize| {
                let name = coefficient_name(&design.parameters[0], &design.columns[*column].0);
                free.contains(&name.as_str()) || free.contains(&super::labelled(&name, 0).as_str())
            };
            let free: Vec<usize> = (0..design.columns.len()).filter(is_free).collect();
            design.check(products, &free, &model.definition.graph, rows)?;
        }
        Ok(model)
    }
}

fn coefficient_name(parameter: &str, column: &str) -> String {
    format!("{parameter}~{column}")
}

fn replace_parameters(
    definition: &mut Definition,
    designs: &[Option<&Design>],
    angle_unit: f64,
) -> Result<()> {
    let Definition { graph, parameters, definite, log_density, log_normalizer, reports, diffusion, .. } =
        definition;
    let (mut nodes, mut places) = (Vec::new(), Vec::new());
    for (old, design) in std::mem::take(parameters).into_iter().zip(designs) {
        places.push(parameters.len());
        let Some(design) = design else {
            nodes.push(graph.param(parameters.len()));
            parameters.push(old);
            continue;
        };
        let own: Vec<Node> = (0..design.columns.len()).map(|it| graph.param(parameters.len() + it)).collect();
        nodes.push(linked(graph, &old, design, &own, angle_unit));
        let link = Unknown { lower: old.lower, upper: old.upper, ..Unknown::unbounded() };
        let start = if old.is_angle && !design.has_intercept() { 0.0 } else { link.unconstrained(old.start) };
        parameters.extend(design.columns.iter().enumerate().map(|(k, (name, node))| Parameter {
            name: coefficient_name(&old.name, name),
            alias: old.alias.as_ref().map(|it| coefficient_name(it, name)),
            lower: f64::NEG_INFINITY,
            upper: f64::INFINITY,
            is_angle: old.is_angle && *node == Node::ONE,
            start: if k == 0 && start.is_finite() { start } else { 0.0 },
            has_start: old.has_start || *node != Node::ONE,
        }));
    }
    // A matrix that changes from row to row must be definite on each.
    for Definite { guard, .. } in definite.extract_if(.., |it| it.indices().any(|it| designs[it].is_some())) {
        *log_density = graph.mul(guard, *log_density);
    }
    definite.iter_mut().for_each(|it| it.first = places[it.first]);
    let others = definite.iter_mut().map(|it| &mut it.guard).chain(reports.iter_mut().map(|it| &mut it.1));
    let weights = diffusion.iter_mut().flat_map(|it| &mut it.nodes);
    let roots: Vec<&mut Node> =
        [log_density].into_iter().chain(log_normalizer).chain(weights).chain(others).collect();
    let replaced = graph.substitute(&roots.iter().map(|it| **it).collect::<Vec<_>>(), &nodes);
    roots.into_iter().zip(replaced).for_each(|(root, new)| *root = new);
    reports.retain(|(_, node)| !graph.varies_with_rows(*node));
    definition.natural = None;
    Ok(definition.graph.check_size()?)
}

/// The parameter on a row. The link follows its bounds; an angle's is that of Fisher and Lee (1992).
fn linked(graph: &mut Graph, parameter: &Parameter, design: &Design, own: &[Node], angle_unit: f64) -> Node {
    // Held, so that a step in a covariate is not taken for one in the density.
    let mut held = |node: Node| match graph.op(node) {
        steinfit_expr::Op::Input(_) | steinfit_expr::Op::Const(_) => node,
        _ => graph.hold(node),
    };
    let (columns, offset): (Vec<Node>, _) =
        (design.columns.iter().map(|it| held(it.1)).collect(), held(design.offset));
    let apart = usize::from(parameter.is_angle && design.has_intercept());
    let sum = graph.dot(&own[apart..], &columns[apart..]);
    let predictor = graph.add(sum, offset);
    let Parameter { lower, upper, .. } = *parameter;
    let (inner, function, scale, base) = match (lower.is_finite(), upper.is_finite()) {
        _ if parameter.is_angle => (1.0, Unary::Atan, 2.0 / angle_unit, 0.0),
        (false, false) => return predictor,
        (true, false) => (1.0, Unary::Exp, 1.0, lower),
        (false, true) => (-1.0, Unary::Exp, -1.0, upper),
        (true, true) => (1.0, Unary::Sigmoid, upper - lower, lower),
    };
    let value = graph.scale(inner, predictor);
    let value = graph.unary(function, value);
    let value = graph.scale(scale, value);
    if apart == 1 { graph.add(own[0], value) } else { graph.shift(value, base) }
}
