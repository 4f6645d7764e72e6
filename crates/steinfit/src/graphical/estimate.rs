//! The estimate at a stated penalty, with tests if that is 0, or else at the best step of a path.

use super::parameters::{Parameters, all_pairs};
use super::resample::Resampler;
use super::select::{Choice, along_path, at_penalty};
use super::solve::Problem;
use super::wald::Tests;
use super::{GraphOptions, PathStep, Selection, cautions, unpenalized};
use crate::base::{Result, Setting, attempt};

/// The chosen edges with no penalty, unless that is no density.
pub(super) fn refitted(problem: Problem, chosen: &Parameters) -> Result<Option<Parameters>> {
    let refit = attempt(problem.refit(chosen))?.ok().flatten();
    Ok(refit.filter(|it| problem.density(it).is_some()).map(|it| it.pruned()))
}

pub(super) fn estimate<const G: usize>(
    problem: Problem,
    options: &GraphOptions,
    select: Selection,
    resampler: Option<&Resampler>,
) -> Result<(Choice, Option<Tests>)> {
    let Some(lambda) = options.lambda else { return Ok((along_path::<G>(problem, options, select)?, None)) };
    let untested = match unpenalized::passed_limit(problem.loss) {
        _ if lambda > 0.0 => return Ok((at_penalty::<G>(problem, lambda)?, None)),
        _ if problem.ridge.multiplier > 1.0 => {
            message!("a {} above 1 biases the estimates", Setting::Multiplier)
        }
        Some(limit) => message!("the parameters pass the limit of {limit}"),
        None => {
            let mut warnings = Vec::new();
            let (parameters, tests) =
                match resampler.filter(|it| options.model.has_levels() || it.stack.has_gaps()) {
                    None => unpenalized::fit(problem.loss, problem.names, &mut warnings)?,
                    Some(resampler) => {
                        let parameters = on_all_pairs(problem)?;
                        let tests = resampler.tests(&parameters, &mut warnings)?;
                        warnings.extend(cautions::few_units(problem.loss.basis, problem.loss.rows.n(), None));
                        (parameters, tests)
                    }
                };
            let steps =
                vec![PathStep { lambda: 0.0, edges: parameters.pairs.len(), criterion: None, chosen: true }];
            return Ok((Choice { parameters, steps, warnings }, Some(tests)));
        }
    };
    let mut choice = at_penalty::<G>(problem, 0.0)?;
    choice.warnings.push(warning!("no-interval", "the edges have no tests: {}", untested));
    Ok((choice, None))
}

fn on_all_pairs(problem: Problem) -> Result<Parameters> {
    let basis = problem.loss.basis;
    let pairs = all_pairs(basis.nodes()).filter(|it| problem.penalty.share(*it) > 0.0).collect();
    problem.refit(&basis.origin().on(pairs))?.ok_or_else(|| {
        failure!(
            NotIdentifiable,
            "not identifiable without a penalty: the rows are too few. Leave out {}",
            Setting::Lambda.to("0")
        )
    })
}
