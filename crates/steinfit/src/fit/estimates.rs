//! The table of estimates: the free parameters and the reported quantities, as functions of the unknowns.

use steinfit_expr::{Node, Range, Sparse};

use crate::base::Result;
use crate::inference::{Estimate, Uncertainty};
use crate::model::{Form, Model};

/// The free parameters, and then the model's `report` quantities.
pub(super) struct Quantities {
    /// Whether each changes with the unknowns.
    varies: Vec<bool>,
    pub values: Vec<f64>,
    pub jacobian: Vec<Sparse<f64>>,
}

impl Quantities {
    pub fn new(model: &Model, form: &mut Form, theta: &[f64]) -> Result<Self> {
        let reports: Vec<Node> = model.definition.reports.iter().map(|(_, node)| *node).collect();
        let mut nodes: Vec<Node> = model.free.iter().map(|index| form.declared[*index]).collect();
        let graph = &mut form.graph;
        nodes.extend(graph.substitute(&reports, &form.declared));
        let (values, jacobian) = (graph.evaluate(&nodes, &[], theta), graph.jacobian_at(&nodes, theta));
        graph.check_size()?;
        let varies = nodes.iter().map(|it| graph.varies_with_params(*it)).collect();
        Ok(Self { varies, values, jacobian })
    }

    /// The rows for every parameter, and those for the reported quantities.
    pub fn tabulate(
        &self,
        model: &Model,
        declared: &[f64],
        uncertainty: &Uncertainty,
        level: f64,
    ) -> (Vec<Estimate>, Vec<Estimate>) {
        let held = |name: &str, estimate| Estimate { fixed: true, ..Estimate::new(name, estimate, None) };
        let estimated = |name: &str, place: usize, range: Range| {
            let estimate = self.values[place];
            let std_error = uncertainty.std_errors.get(place).copied();
            let row =
                Estimate::new(name, estimate, std_error.filter(|it| it.is_finite() && estimate.is_finite()));
            let monte_carlo_error =
                uncertainty.monte_carlo_errors.get(place).copied().filter(|it| it.is_finite());
            let row = Estimate { monte_carlo_error, ..row };
            match row.std_error.and(uncertainty.spreads.get(place)) {
                Some(spread) => row.with_interval(range, *spread, level),
                None => row,
            }
        };
        let mut bounds: Vec<[f64; 2]> = declared.iter().map(|value| [*value; 2]).collect();
        for index in &model.free {
            bounds[*index] = [model.parameters()[*index].lower, model.parameters()[*index].upper];
        }
        let parameters =
            model.parameters().iter().enumerate().map(|(index, it)| match model.free.binary_search(&index) {
                Ok(place) => {
                    estimated(&it.name, place, Range { bounds: bounds[index], limits: bounds[index] })
                }
                Err(_) => held(&it.name, declared[index]),
            });
        let (names, reports): (Vec<_>, Vec<_>) =
            model.definition.reports.iter().map(|it| (&it.0, it.1)).unzip();
        let mut ranges = model.definition.graph.ranges(&reports, &bounds);
        if model.mixture.is_some() {
            // The last weight. Bounds on each of the others do not show that they leave it positive.
            ranges[0] = Range { bounds: [0.0, 1.0], limits: [0.0, 1.0] };
        }
        let derived = names.into_iter().zip(ranges).zip(model.free.len()..).map(|((name, range), place)| {
            if self.varies[place] { estimated(name, place, range) } else { held(name, self.values[place]) }
        });
        (parameters.collect(), derived.collect())
    }
}
