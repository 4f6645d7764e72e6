//! A start for one component, from the rows of one part.

use steinfit_expr::Constants;

use super::component::Component;
use crate::base::Result;
use crate::data::Summarizer;
use crate::estimator::guess::Guesser;
use crate::estimator::{Method, MethodOptions, Problem, starts};
use crate::model::Model;

/// For a model that gives some parameter no start of its own.
const GUESSES: usize = 6;

/// The likeliest on these rows of the pilot among the model's own start there, the user's, a Stein estimate and some
/// guesses. If constants are `costly`, it is the first that is a density.
pub(super) fn start_on(
    component: &Component,
    is_asked: &[bool],
    rows: &[usize],
    costly: bool,
) -> Result<Option<Vec<f64>>> {
    let Problem { model, text, names, .. } = component.problem;
    let part = Problem { rows: component.problem.rows.of_pilot(rows)?.into(), ..component.problem.clone() }
        .with_method(Method::Sm, &MethodOptions::default());
    let summarizer = Summarizer::new(&part.rows);
    // On a few rows a summary can be undefined, which is no fault of the model's.
    let own = Model::new(&text.program(names)?, names, None, &Constants::new(), Some(&summarizer)).ok();
    let (stated, own) =
        (model.stated(), summarizer.outcome(Ok(own))?.map_or_else(|| model.stated(), |it| it.stated()));
    let asked = |index: usize| {
        let parameter = &model.parameters()[index];
        let is_usable = parameter.lower < own[index] && own[index] < parameter.upper;
        if is_usable && !is_asked[index] && model.free.contains(&index) { own[index] } else { stated[index] }
    };
    let asked: Vec<f64> = (0..stated.len()).map(asked).collect();
    let mut candidates = [&asked, &own, &stated].map(|it| model.free_values(it)).to_vec();

    let mut form = model.form();
    let is_closed = form.is_linear() || model.natural_form().is_some();
    let lacks_start = model.free.iter().any(|it| !model.parameters()[*it].has_start && !is_asked[*it]);
    if let Some(guesser) = Guesser::new(&part, &form, false).filter(|_| lacks_start) {
        let count = if costly || is_closed { 1 } else { GUESSES };
        let guesses: Vec<_> = (0..count).filter_map(|index| guesser.guess(index, &candidates[0])).collect();
        candidates.splice(0..0, guesses);
    }
    if (is_closed || costly) && !model.free.is_empty() {
        let stein = starts::cheapest(&part, &form.declared_values(&candidates[0]))?;
        candidates.splice(0..0, stein.map(|it| model.free_values(&it.values)));
    }
    candidates.dedup();

    let (rows, mut best) = (part.rows.pilot(), None::<(f64, Vec<f64>)>);
    for theta in candidates {
        let Some(evaluated) = component.on(&rows, &theta, false)? else { continue };
        let height: f64 = evaluated.logs.iter().enumerate().map(|(row, it)| rows.weight(row) * it).sum();
        if best.as_ref().is_none_or(|it| height > it.0) {
            best = Some((height, theta));
        }
        if costly {
            break;
        }
    }
    Ok(best.map(|it| it.1))
}
