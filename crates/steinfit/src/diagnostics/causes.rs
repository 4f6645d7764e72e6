//! The likeliest cause of a failure, where the rows show one.

use super::hints::likely_mistakes;
use crate::base::{Cause, Error, Failure, Message, Setting};
use crate::estimator::{Problem, likelihood};
use crate::model::Density;

/// A cause in the rows replaces the failure's own advice.
pub(crate) fn explain(failure: Failure, problem: &Problem) -> Error {
    let runs_away = failure.cause == Cause::NotConverged;
    if let Some(cause) = redundant_column(problem).or_else(|| separation(problem, runs_away)) {
        return Failure { advice: vec![message!("The likely cause is that {}", cause)], ..failure }.into();
    }
    let advice = match failure.cause {
        Cause::NotConverged => {
            Vec::from_iter(likelihood::advice(problem).map(|it| message!("Another way is {}", it)))
        }
        Cause::NotADensity => Density::new(&problem.model, &problem.model.stated())
            .map(|it| likely_mistakes(problem, &it))
            .unwrap_or_default(),
        _ => Vec::new(),
    };
    Error::from(failure).advise(advice)
}

fn redundant_column(problem: &Problem) -> Option<Message> {
    let (pilot, names) = (problem.rows.pilot(), problem.names.coordinates_and_covariates());
    let columns: Vec<(&String, &[f64])> = names.iter().zip(pilot.columns.iter().copied()).collect();
    let cause = columns.iter().enumerate().find_map(|(index, (name, values))| {
        let twin = columns[..index].iter().find(|(_, other)| other == values);
        let constant =
            values.iter().all(|value| *value == values[0]).then(|| format!("column `{name}` is constant"));
        constant.or_else(|| twin.map(|(other, _)| format!("columns `{other}` and `{name}` are identical")))
    })?;
    Some(message!("{cause}; choose others with {}", Setting::Columns))
}

/// On a discrete domain, a failure is most often a state that the other columns predict without fail.
fn separation(problem: &Problem, runs_away: bool) -> Option<Message> {
    let (names, pilot) = (&problem.names, problem.rows.pilot());
    let levels = &names.coding.levels;
    let absent = |(i, j): (usize, usize)| {
        let mut seen = [false; 4];
        for (a, b) in pilot.columns[i].iter().zip(pilot.columns[j]) {
            seen[2 * usize::from(*a > 0.0) + usize::from(*b > 0.0)] = true;
        }
        let cell = seen.iter().position(|it| !it)?;
        Some(format!(
            "no row has `{}` = {} with `{}` = {}",
            names.columns[i],
            levels[i][cell / 2],
            names.columns[j],
            levels[j][cell % 2]
        ))
    };
    let pair = (0..levels.len()).flat_map(|j| (0..j).map(move |i| (i, j))).find_map(absent);
    let pattern = pair.or(runs_away.then(|| "some columns predict another without fail".into()))?;
    let advice = message!(
        "{pattern}, which is perfect separation. Leave a column out with {}, hold its parameters with {}, or use the \
         penalised {} with {}",
        Setting::Columns,
        Setting::Fix,
        Setting::Job.to("graph"),
        Setting::Model.to("ising")
    );
    (!levels.is_empty()).then_some(advice)
}
