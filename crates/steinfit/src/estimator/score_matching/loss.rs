//! Score matching: minimises the mean of ½‖mᵀs‖² + div(mmᵀs), where s = ∇ₓ log q.
//!
//! It assumes a score with a bounded slope, and that q·mmᵀs vanishes far away.
//! Hyvärinen (2005) has m = I; Barp, Briol, Duncan, Girolami and Mackey (2019) have any m.
//!
//! With a = mᵀs and r the divergence, the Hessian is Σⱼ ∇aⱼ∇aⱼᵀ + (Σⱼ aⱼ∇²aⱼ + ∇²r). The first part is
//! the metric, and comes from matrix products. The second is absent when s is linear in θ.

use steinfit_expr::{Node, Wrt};

use crate::base::Result;
use crate::data::Rows;
use crate::estimator::mean_loss::{MeanLoss, RowLoss, Shape};
use crate::estimator::{Derivatives, Diffusion};
use crate::model::{Form, dense};

pub(crate) fn matching_loss<'a>(
    form: &mut Form,
    diffusion: &Diffusion,
    derivatives: &Derivatives,
    rows: &'a Rows,
) -> Result<MeanLoss<'a>> {
    let (score, count) = (form.score(form.log_density), form.unknowns.len());
    let graph = &mut form.graph;
    let (projected, divergence) =
        (diffusion.project(graph, &score), diffusion.flux_divergence(graph, &score));
    let [roots, corrections] = diffusion.slope_roots(graph, &score, count);
    // With one factor of a·a held, this has the loss's gradient, whose own derivative is the second part alone.
    let held: Vec<Node> = projected.iter().map(|a| graph.hold(*a)).collect();
    let square = graph.dot(&held, &projected);
    let surrogate = graph.add(square, divergence);
    let gradient = dense(graph.gradient(surrogate, &Wrt::Params(0..count)), count);
    let terms = [graph.dot(&projected, &projected), divergence];
    let summary = |[square, r]: [f64; 2]| [square / 2.0 + r, square, square + r.abs()];
    let shape = match (derivatives, diffusion.is_linear(form)) {
        (Derivatives::Second, true) => Shape::Quadratic,
        (Derivatives::Second, false) => Shape::Curved,
        _ => Shape::Kinked,
    };
    let gradient = gradient.into_iter().enumerate().collect();
    RowLoss { terms, summary, gradient, roots, corrections, negative_roots: None, shape }.mean(form, rows)
}
