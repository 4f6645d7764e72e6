//! The table of estimates: the free parameters and the reported quantities, as functions of the unknowns.

use steinfit_expr::{Node, Sparse};

use crate::base::error::Result;
use crate::inference::{Estimate, Uncertainty, p_value, wald_interval};
use crate::model::{Form, Model};
use crate::solve::Unknown;

/// The free parameters, and then the model's `report` quantities.
pub(super) struct Quantities {
    /// The range of each; `None` if it is a constant.
    ranges: Vec<Option<[f64; 2]>>,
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
        let ranges = nodes.iter().map(|it| graph.varies_with_params(*it).then(|| graph.range(*it))).collect();
        Ok(Self { ranges, values, jacobian })
    }

    /// The rows for every parameter, and those for the reported quantities.
    pub fn tabulate(
        &self,
        model: &Model,
        declared: &[f64],
        uncertainty: &Uncertainty,
        level: f64,
    ) -> (Vec<Estimate>, Vec<Estimate>) {
        let held = |name: &str, estimate| Estimate {
            name: name.into(),
            estimate,
            std_error: None,
            ci: None,
            p_value: None,
            fixed: true,
            at_limit: false,
        };
        let estimated = |name: &str, place: usize, [lower, upper]: [f64; 2]| {
            let (estimate, bounds) = (self.values[place], Unknown { lower, upper, ..Unknown::unbounded() });
            let std_error = uncertainty
                .std_errors
                .get(place)
                .copied()
                .filter(|it| it.is_finite() && estimate.is_finite());
            let ci = std_error.map(|it| wald_interval(&bounds, estimate, it, level));
            let p_value = std_error.and_then(|it| p_value(&bounds, estimate, it));
            let ci = ci.filter(|ends| ends.iter().all(|end| end.is_finite()));
            Estimate { name: name.into(), estimate, std_error, ci, p_value, fixed: false, at_limit: false }
        };
        let parameters =
            model.parameters().iter().enumerate().map(|(index, it)| match model.free.binary_search(&index) {
                Ok(place) => estimated(&it.name, place, [it.lower, it.upper]),
                Err(_) => held(&it.name, declared[index]),
            });
        let derived = model.definition.reports.iter().zip(model.free.len()..).map(|((name, _), place)| {
            match self.ranges[place] {
                Some(range) => estimated(name, place, range),
                None => held(name, self.values[place]),
            }
        });
        (parameters.collect(), derived.collect())
    }
}
