//! A second start for a formula, whose parameters begin at 1 whatever the data's units. A parameter is a column's
//! location if moving both leaves the density's shape alone, and its scale if stretching both does.

use super::Problem;
use crate::model::{Model, ModelText};

const MOST_TRIED: usize = 200;
/// A scale, a variance, a rate and a precision.
const POWERS: [i32; 4] = [1, 2, -1, -2];
const SHIFT: f64 = 0.4;
const STRETCH: f64 = 1.3;

/// The stated values, with locations and scales that have no stated start moved to the data's own, if there are any.
pub(super) fn guess(problem: &Problem) -> Option<Vec<f64>> {
    let model = &*problem.model;
    let applies = matches!(problem.text, ModelText::Formula { .. })
        && problem.names.covariates.is_empty()
        && problem.settings.minibatches.is_none()
        && model.domain.bounds().is_some()
        && model.free.len() * model.dimension <= MOST_TRIED;
    if !applies {
        return None;
    }
    let (mut stated, mut guesses) = (model.stated(), Vec::new());
    let plain = shape(model, &stated, 0, &|x| x);
    for (column, spread) in problem.spreads.iter().enumerate() {
        let keeps_shape = |changes: &[(usize, f64)], moved: &dyn Fn(f64) -> f64| {
            let mut params = stated.clone();
            changes.iter().for_each(|(index, value)| params[*index] = *value);
            let changed = shape(model, &params, column, moved);
            changed.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-9 * b.abs())
        };
        let free = || model.free.iter().copied();
        let location = free().find(|it| keeps_shape(&[(*it, stated[*it] + SHIFT)], &|x| x + SHIFT));
        let centre = location.map_or(0.0, |it| stated[it]);
        let scale = free().flat_map(|it| POWERS.map(|power| (it, power))).find(|(it, power)| {
            keeps_shape(&[(*it, stated[*it] * STRETCH.powi(*power))], &|x| centre + STRETCH * (x - centre))
        });
        guesses.extend(location.map(|it| (it, spread.centre)));
        guesses.extend(scale.map(|(it, power)| (it, spread.scale.powi(power))));
    }
    guesses.retain(|(index, _)| !model.parameters()[*index].has_start);
    guesses.iter().for_each(|(index, start)| stated[*index] = *start);
    (!guesses.is_empty()).then_some(stated)
}

/// Differences of log q between a few points near the starting values, with one column moved.
fn shape(model: &Model, params: &[f64], column: usize, moved: &dyn Fn(f64) -> f64) -> [f64; 3] {
    let at = |point: usize| {
        let mut x: Vec<f64> =
            (0..model.dimension).map(|axis| 2.0 + 0.8 * ((1 + point + 5 * axis) as f64).sin()).collect();
        x[column] = moved(x[column]);
        model.definition.graph.evaluate(&[model.definition.log_density], &x, params)[0]
    };
    [2, 3, 4].map(|point| at(point) - at(0))
}
