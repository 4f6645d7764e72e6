//! Where a mixture of copies of a model starts, for every method, and how its weights are kept true shares.

mod component;
mod loss;
mod part;
mod partitions;
mod search;

use crate::base::Result;
use crate::estimator::Problem;
use crate::model::{Mixture, Model, Tangent};
pub(crate) use search::best_starts;

/// Weights that differ by less are in either order.
const EQUAL_WEIGHTS: f64 = 1e-9;

/// A mixture at some values, with its tangents there and its components in order.
pub(crate) struct Placed {
    pub model: Model,
    /// The most by which an earlier tangent missed log Z, beyond the error in computing that.
    pub gap: f64,
    pub was_in_order: bool,
}

fn component_problem(problem: &Problem, model: &Model, mixture: &Mixture, component: usize) -> Problem {
    Problem { model: model.component(mixture, component).into(), ..problem.clone() }
}

/// The components whose weights are not held. The last one's never is.
fn sharing(model: &Model, mixture: &Mixture) -> Vec<usize> {
    (0..mixture.count).filter(|k| *k == mixture.count - 1 || model.free.contains(k)).collect()
}

/// The problem's mixture at these values. If they are an `estimate` of it, their weights go with its present tangents;
/// otherwise they are true shares.
pub(crate) fn place(
    problem: &Problem,
    mixture: &Mixture,
    declared: &[f64],
    is_estimate: bool,
) -> Result<Placed> {
    let model = problem.model.placed(mixture, declared, mixture.tangents.clone())?;
    let (sharing, mut weights) = (sharing(&model, mixture), mixture.weights(declared));
    if weights[mixture.count - 1] <= 0.0 {
        return Err(failure!(
            NotConverged,
            "there is no valid estimate: a weight is not positive. Use fewer components"
        ));
    }
    let (mut tangents, mut gap, left) = (Vec::new(), 0.0, sharing.iter().map(|k| weights[*k]).sum::<f64>());
    for (k, earlier) in mixture.tangents.iter().enumerate() {
        let (tangent, error) =
            tangent(&component_problem(problem, &model, mixture, k), k, sharing.len() < mixture.count)?;
        let miss = if is_estimate { tangent.value - earlier.value_at(&tangent.at) } else { 0.0 };
        weights[k] *= if sharing.contains(&k) { miss.exp() } else { 1.0 };
        gap = f64::max(gap, miss.abs() - 3.0 * error);
        tangents.push(tangent);
    }
    let total: f64 = sharing.iter().map(|k| weights[*k]).sum();
    sharing.iter().for_each(|k| weights[*k] *= left / total);

    let order = falling_order(&model, mixture, &weights);
    let own = order.iter().flat_map(|k| &declared[mixture.indices(*k)]);
    let values: Vec<f64> =
        order[..mixture.count - 1].iter().map(|k| &weights[*k]).chain(own).copied().collect();
    let tangents = order.iter().filter_map(|k| tangents.get(*k)).cloned().collect();
    Ok(Placed { model: model.placed(mixture, &values, tangents)?, gap, was_in_order: order.is_sorted() })
}

/// At the component's stated values, with the error of log Z.
fn tangent(component: &Problem, index: usize, is_curved: bool) -> Result<(Tangent, f64)> {
    let (model, at) = (&component.model, component.model.stated());
    let constant =
        component::log_constant(component, component::order(component))?(&model.free_values(&at), true)?
            .ok_or_else(|| {
                failure!(
                    NotADensity,
                    "component {} is not a density on {}, so it has no share",
                    index + 1,
                    model.domain
                )
            })?;
    let mut gradient = vec![0.0; at.len()];
    model.free.iter().zip(constant.gradient).for_each(|(index, slope)| gradient[*index] = slope);
    let bend = |element: usize| match [element / at.len(), element % at.len()]
        .map(|it| model.free.binary_search(&it))
    {
        [Ok(row), Ok(column)] => constant.hessian[(row, column)],
        _ => 0.0,
    };
    let hessian = (0..if is_curved { at.len().pow(2) } else { 0 }).map(bend).collect();
    Ok((Tangent { value: constant.value, gradient, at, hessian }, constant.error))
}

/// The component for each place. Two change places only if they hold the same values, and neither holds its weight.
fn falling_order(model: &Model, mixture: &Mixture, weights: &[f64]) -> Vec<usize> {
    let held = |k: usize| {
        let value = |index: usize| (!model.free.contains(&index)).then(|| model.parameters()[index].start);
        mixture.indices(k).map(value).collect::<Vec<_>>()
    };
    let (sharing, mut order) = (sharing(model, mixture), Vec::from_iter(0..mixture.count));
    for (position, early) in sharing.iter().copied().enumerate() {
        for late in sharing[position + 1..].iter().copied() {
            if weights[order[late]] > weights[order[early]] + EQUAL_WEIGHTS && held(early) == held(late) {
                order.swap(early, late);
            }
        }
    }
    order
}
