//! One component of a mixture, as a model of its own: its density on given rows, and its constant.

use steinfit_expr::{Node, Tape};

use crate::base::Result;
use crate::data::Block;
use crate::estimator::Problem;
use crate::estimator::likelihood::collapse::Freedom;
use crate::estimator::likelihood::constant::{GradientSums, LogConstant, Order};
use crate::estimator::likelihood::rounds::infinite_mass;
use crate::estimator::likelihood::simulation::Simulation;
use crate::estimator::likelihood::{Measure, Precision, loss, loss_near, order_at};
use crate::model::Density;
use crate::normalize::particles::BUDGET;
use crate::solve::Unknown;

/// From θ, and whether derivatives are wanted. `None` if Z is infinite or zero.
type Constant<'a> = Box<dyn Fn(&[f64], bool) -> Result<Option<LogConstant>> + Sync + 'a>;

/// The one way in which a mixture gets a component's log Z and its derivatives.
pub(super) fn log_constant(component: &Problem, order: Order) -> Result<Constant<'_>> {
    if Measure::of(component) == Measure::Particles {
        return Ok(Box::new(move |theta, with_derivatives| {
            by_particles(component, &order, theta, with_derivatives)
        }));
    }
    let likelihood = loss(component, &mut component.model.form(), order)?;
    Ok(Box::new(move |theta, with_derivatives| likelihood.log_constant(theta, with_derivatives)))
}

/// With derivatives it sets a weight, so its error is to be a small part of that weight's standard error.
fn by_particles(
    component: &Problem,
    order: &Order,
    theta: &[f64],
    with_derivatives: bool,
) -> Result<Option<LogConstant>> {
    let (mut form, wanted) =
        (component.model.form(), if with_derivatives { 0.1 / component.rows.n().sqrt() } else { 0.05 });
    if infinite_mass(component, &Density::new(&component.model, &form.declared_values(theta))?).is_some() {
        return Ok(None);
    }
    let Some(mass) = Simulation::new(component, &form, None)?.log_mass(theta, [wanted, BUDGET / 4.0])? else {
        return Ok(None);
    };
    let mut constant = Some(LogConstant::new(0.0, 0.0, 0));
    if with_derivatives {
        constant = loss_near(component, &mut form, order.clone(), theta, Precision::Fine)?
            .log_constant(theta, true)?;
    }
    Ok(constant.map(|it| LogConstant { value: mass.value, error: mass.error, ..it }))
}

/// How the likelihood can be differentiated at the component's stated values.
pub(super) fn order(component: &Problem) -> Order {
    let model = &component.model;
    order_at(component, &mut model.form(), &[model.free_values(&model.stated())])
}

pub(super) struct Component<'a> {
    pub problem: &'a Problem,
    pub unknowns: Vec<Unknown>,
    /// Of log q, less any stated log Z, over weighted rows.
    pub sums: GradientSums,
    /// Stores the same function.
    log_density: Tape,
    /// `None` if it is stated.
    constant: Option<Constant<'a>>,
    pub is_kinked: bool,
    /// `None` if it cannot collapse.
    pub freedom: Option<Freedom>,
}

impl<'a> Component<'a> {
    pub fn new(problem: &'a Problem) -> Result<Self> {
        let (mut form, order) = (problem.model.form(), order(problem));
        let function = form.graph.sub(form.log_density, form.log_normalizer.unwrap_or(Node::ZERO));
        let is_computed = form.log_normalizer.is_none();
        Ok(Self {
            problem,
            sums: GradientSums::new(
                (&mut form.graph, form.unknowns.len()),
                function,
                &order,
                problem.rows.layout().for_points(true),
            )?,
            log_density: Tape::compile(&form.graph, &[], &[function]),
            is_kinked: order == Order::First,
            constant: is_computed.then(|| log_constant(problem, order)).transpose()?,
            freedom: Freedom::of(&mut form, function),
            unknowns: form.unknowns,
        })
    }

    /// The normalised log density of each row, and the constant if that was computed. `None` if it is no density.
    pub fn on(&self, rows: &Block, theta: &[f64], with_derivatives: bool) -> Result<Option<Evaluated>> {
        let mut logs = self.log_density.bind(theta).columns(&rows.columns, rows.len());
        let is_admitted = self.unknowns.iter().zip(theta).all(|(it, value)| it.admits(*value));
        if !is_admitted || !logs.iter().any(|it| it.is_finite()) {
            return Ok(None);
        }
        let constant = match self.constant.as_ref().map(|it| it(theta, with_derivatives)).transpose()? {
            Some(None) => return Ok(None),
            computed => computed.flatten(),
        };
        let shift = constant.as_ref().map_or(0.0, |it| it.value);
        // Where a formula is undefined, it has no mass.
        logs.iter_mut().for_each(|it| *it = (*it - shift).max(f64::NEG_INFINITY));
        Ok(Some(Evaluated { logs, constant }))
    }
}

pub(super) struct Evaluated {
    pub logs: Vec<f64>,
    pub constant: Option<LogConstant>,
}
