//! From a table to a fit.

use super::estimates::Quantities;
use super::record::KIND;
use super::{Fit, Options, Record, mixture};
use crate::base::{Failure, Result, Warning, attempt};
use crate::data::{Missing, RowValues, Table};
use crate::diagnostics::{check_defined, check_mass, explain, with_formula_doubts};
use crate::estimator::likelihood::{check_stated_constant, log_likelihood, near_stated};
use crate::estimator::{Method, Problem, Settings, Solution, auto, definite_estimate};
use crate::inference::{Estimate, check_level};
use crate::model::{Density, LONGITUDE};

/// Fits a model to a table.
///
/// The work runs on rayon's current thread pool, and gives the same bits on any number of threads.
pub fn fit(table: &Table, options: &Options) -> Result<Fit> {
    check_level(options.level)?;
    fit_table(table, options).map_err(|error| with_formula_doubts(error, table, &options.spec))
}

fn fit_table(table: &Table, options: &Options) -> Result<Fit> {
    let (problem, warnings) = Problem::new(table, &options.spec, &options.estimator)?;
    let has_gaps = problem.names.counts().is_some_and(|it| it.missing > 0);
    let without_gaps = |reason: &str| {
        let options = options.clone().missing(Missing::Drop);
        let complete = Problem::new(table, &options.spec, &options.estimator)?.0;
        complete.rows.check_dropped(&complete.names, reason)?;
        let Fit(mut record) = fit_table(table, &options)?;
        for it in record.warnings.iter_mut().filter(|it| it.code == "missing") {
            *it = warning!("missing", "{}, since {reason}. Their other cells look like the rest", it.parts);
        }
        Ok(Fit(record))
    };
    if has_gaps && problem.method == Method::Auto {
        if auto::first_choice(&problem, &options.estimator).method != Method::Mle {
            return without_gaps("only the likelihood can use them");
        } else if auto::are_gaps_too_dear(&problem) {
            return without_gaps("their integrals would cost too much");
        }
    }
    check_stated_constant(&problem, &near_stated(&problem))?;
    let fit = mixture::solved(problem.clone(), &|problem| match problem.method {
        Method::Auto => fit_auto(problem, options, &warnings),
        _ => fit_problem(problem, options, warnings.clone()),
    });
    let has_other_way =
        |it: &Failure| auto::next_choice(&Problem { method: Method::Mle, ..problem.clone() }, it).is_some();
    match attempt(fit)? {
        Err(failure) if has_gaps && problem.method == Method::Auto && has_other_way(&failure) => {
            without_gaps("the likelihood could not be maximised")
        }
        fit => Ok(fit?),
    }
}

/// If every choice fails, the last one says why.
fn fit_auto(mut problem: Problem, options: &Options, warnings: &[Warning]) -> Result<Fit> {
    let mut choice = auto::first_choice(&problem, &options.estimator);
    loop {
        problem.method = choice.method;
        let failure = match attempt(fit_problem(problem.clone(), options, warnings.to_vec()))? {
            Ok(Fit(record)) => match record.warnings.iter().find(|it| it.code == "not-normalizable") {
                Some(warning) => return Err(failure!(NotADensity, "{}", warning.parts)),
                None => return Ok(Fit(Record { method_reason: Some(choice.reason.into()), ..record })),
            },
            Err(failure) => failure,
        };
        let next = auto::next_choice(&problem, &failure)
            .filter(|_| options.estimator.given().next().is_none() && problem.rows.counts.missing == 0);
        choice = next.ok_or(failure)?;
    }
}

fn fit_problem(mut problem: Problem, options: &Options, mut warnings: Vec<Warning>) -> Result<Fit> {
    let estimator = problem.method.estimator();
    options.standard_errors.check(problem.method, &problem.rows)?;
    let own = estimator.configure(&mut problem, &options.estimator)?;
    warnings.retain(|earlier| own.iter().all(|it| it.code != earlier.code));
    warnings.extend(own);
    let Problem { model, names, rows, .. } = &problem;
    let mut solution = attempt(definite_estimate(&problem))?.map_err(|failure| explain(failure, &problem))?;
    check_stated_constant(&problem, &solution.declared)?;
    let density = Density::new(model, &solution.declared)?;
    check_defined(&problem, &density)?;
    if !estimator.is_likelihood() {
        solution.warnings.extend(check_mass(&problem, &density, &solution.warnings)?);
    }

    let quantities = Quantities::new(model, &mut solution.setup.form, &solution.minimum.theta)?;
    let uncertainty = solution.uncertainty(&quantities.jacobian, options.standard_errors)?;
    let (mut parameters, mut derived) =
        quantities.tabulate(model, &solution.declared, &uncertainty, options.level);
    for index in &solution.limits {
        let Estimate { name, estimate, .. } = &parameters[*index];
        parameters[*index] = Estimate { at_limit: true, ..Estimate::new(name, *estimate, None) };
    }
    let angles =
        parameters.iter_mut().zip(model.parameters()).filter(|(it, declared)| declared.is_angle && !it.fixed);
    let longitudes =
        derived.iter_mut().filter(|it| names.coding.lat_lon && it.name.split('@').next() == Some(LONGITUDE));
    for angle in angles.map(|(it, _)| it).chain(longitudes) {
        let turns = names.coding.wrap(angle.estimate, problem.settings.unsigned_angles) - angle.estimate;
        // Zero is no special direction, so there is nothing to test.
        (angle.estimate, angle.ci, angle.t, angle.p_value) =
            (angle.estimate + turns, angle.ci.map(|ci| ci.map(|end| end + turns)), None, None);
    }
    let mut settings = Settings { centres: problem.centres(), ..problem.settings.clone() };
    if let Some((kernel, rank)) =
        settings.kernel.as_mut().zip(solution.criterion.loss().and_then(|it| it.rank()))
    {
        kernel.rank = rank;
    }
    let [log_likelihood, log_normalizer] = log_likelihood(&solution)?;
    let criterion = |cost: f64| log_likelihood.map(|it| cost * model.free.len() as f64 - 2.0 * it);
    warnings.append(&mut solution.warnings);
    // A release that knows only format 1 would take the model, or the diffusion, for another.
    let has_new_diffusion =
        settings.log_ratios && estimator.is_stein() && model.definition.diffusion.is_none();
    Ok(Fit(Record {
        format: if has_new_diffusion || model.mixture.is_some() || names.needs_format_2() { 2 } else { 1 },
        kind: KIND.into(),
        method: solution.setup.method,
        method_reason: None,
        n: rows.n(),
        rows: rows.len(),
        units: uncertainty.units.filter(|_| names.cluster.is_some()),
        fingerprint: rows.fingerprint.clone(),
        objective: solution.minimum.value,
        log_likelihood,
        aic: criterion(2.0),
        bic: criterion(rows.n().ln()),
        smic: uncertainty.optimism.map(|it| rows.n() * solution.minimum.value + it),
        log_normalizer,
        monte_carlo_error: solution.monte_carlo.as_ref().map(|it| it.log_mass_error),
        iterations: solution.minimum.iterations,
        level: options.level,
        se_method: uncertainty.method.map(Into::into),
        parameters,
        derived,
        covariance: uncertainty.covariance.filter(|matrix| matrix.iter().flatten().all(|it| it.is_finite())),
        warnings,
        trace: trace(&solution),
        model: problem.text.clone(),
        components: model.mixture.as_ref().map(|it| it.count),
        constants: model.definition.constants.clone(),
        names: names.clone(),
        settings,
    }))
}

/// The objective and the free parameters at each step.
fn trace(Solution { setup, minimum, .. }: &Solution) -> RowValues {
    let (model, mut names) = (&setup.problem.model, vec!["objective".to_string()]);
    names.extend(model.free.iter().map(|index| model.parameters()[*index].name.clone()));
    let mut columns = vec![Vec::new(); names.len()];
    for (theta, value) in &minimum.path {
        let values = [*value].into_iter().chain(model.free_values(&setup.form.declared_values(theta)));
        columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
    }
    RowValues { lines: (0..minimum.path.len() as u64).collect(), names, columns }
}
