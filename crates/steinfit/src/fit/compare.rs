//! A table to choose a model from.

use std::fmt;

use serde::Serialize;

use super::{Fit, nested};
use crate::base::show::show_p_value;
use crate::base::{Monitor, Result, Setting, Tabular, Warning, attempt, listed};
use crate::data::{Block, Reduction, Table, fingerprint};
use crate::estimator::{Method, Problem};

/// Fits of the same rows, side by side. It prints as a table, with the best first unless they are nested.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    format: u32,
    kind: &'static str,
    #[serde(serialize_with = "crate::base::saved::whole_if_possible")]
    n: f64,
    models: Vec<Candidate>,
    warnings: Vec<Warning>,
}

/// One fit in a [`Comparison`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// As it was given.
    pub name: String,
    /// Its estimator.
    pub method: Method,
    /// The number that are free.
    pub parameters: usize,
    /// At the estimate, whichever method found that.
    pub log_likelihood: Option<f64>,
    /// The standard deviation of the log-likelihood, if particles found it.
    pub monte_carlo_error: Option<f64>,
    /// Akaike's criterion.
    pub aic: Option<f64>,
    /// Schwarz's criterion.
    pub bic: Option<f64>,
    /// That of score matching. It is left out if the fits have different diffusions.
    pub smic: Option<f64>,
    /// From 1 for the best: by AIC if all have one, and else by SMIC.
    pub rank: Option<usize>,
    /// If nested: twice the gain in log-likelihood over the fit before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likelihood_ratio: Option<f64>,
    /// If nested: the parameters that it adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub df: Option<usize>,
    /// If nested: that of the ratio, which allows for a wrong model and for dependent rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p_value: Option<f64>,
}

/// Compares named fits of the same rows of `data`. If they are `nested`, each is tested against the one before.
pub fn compare(data: &Table, fits: &[(&str, &Fit)], nested: bool) -> Result<Comparison> {
    if fits.len() < 2 {
        return Err(invalid!("give two fits or more to compare"));
    }
    let problems: Vec<Problem> =
        fits.iter().map(|(name, fit)| on_own_rows(name, fit, data)).collect::<Result<_>>()?;
    check_alike(fits, &problems)?;
    let (mut models, mut warnings) = (Vec::<Candidate>::new(), Vec::new());
    for (&(name, fit), problem) in fits.iter().zip(&problems) {
        let (parameters, n) = (fit.parameters().iter().filter(|it| !it.fixed).count(), fit.n());
        let log_likelihood = match fit.log_likelihood() {
            None => attempt(fit.log_likelihood_on(&problem.rows))?.ok().flatten(),
            known => known,
        };
        let criterion = |cost: f64| log_likelihood.map(|it| cost * parameters as f64 - 2.0 * it);
        let (rank, likelihood_ratio, df, p_value) = Default::default();
        models.push(Candidate {
            name: name.into(),
            method: fit.method(),
            parameters,
            log_likelihood,
            monte_carlo_error: fit.monte_carlo_error().map(|it| it * n),
            aic: criterion(2.0),
            bic: criterion(n.ln()),
            smic: fit.smic(),
            rank,
            likelihood_ratio,
            df,
            p_value,
        });
    }
    let mut matched = problems.iter().zip(&models).filter(|it| it.1.smic.is_some()).map(|it| diffusion(it.0));
    if matched.next().is_some_and(|first| matched.any(|it| it != first)) {
        models.iter_mut().for_each(|it| it.smic = None);
    }
    warnings.extend(rank(&mut models));
    for next in (1..fits.len()).filter(|_| nested) {
        let [smaller, larger] = [&models[next - 1], &models[next]];
        let ratio = likelihood_ratio(smaller, larger)?;
        let [inner, outer] = [next - 1, next].map(|it| &problems[it].names);
        let is_kept =
            |name: &&String| outer.covariates.iter().any(|it| outer.column_of(it) == inner.column_of(name));
        if let Some(name) = inner.covariates.iter().find(|it| !is_kept(it)) {
            return Err(invalid!(
                "`{}` lacks the covariate `{name}`, so it does not contain `{}`",
                larger.name,
                smaller.name
            ));
        }
        let df = larger.parameters - smaller.parameters;
        let components = |index: usize| fits[index].1.0.components.unwrap_or(1);
        let p_value = match components(next - 1) == components(next) {
            true => attempt(nested::p_value(ratio, &problems[next - 1], (fits[next].1, &problems[next])))?
                .ok()
                .flatten(),
            false => None,
        };
        if p_value.is_none() {
            let name = &larger.name;
            warnings.push(warning!(
                "no-interval",
                "the ratio of `{name}` has no p-value: components were added, or its parameters can hardly be told apart; choose by BIC"
            ));
        }
        (models[next].likelihood_ratio, models[next].df, models[next].p_value) =
            (Some(ratio), Some(df), p_value);
    }
    Ok(Comparison { format: 1, kind: "compare", n: fits[0].1.n(), models, warnings })
}

fn on_own_rows(name: &str, fit: &Fit, data: &Table) -> Result<Problem> {
    let problem = fit.problem(data, fit.0.names.clone(), &Monitor::default())?.0;
    if problem.rows.fingerprint != fit.0.fingerprint {
        return Err(invalid!("`{name}` was fitted to other rows than these; compare fits of one table"));
    }
    Ok(problem)
}

/// Likelihoods compare only if they are of the same values, and densities of the same kind.
fn check_alike(fits: &[(&str, &Fit)], problems: &[Problem]) -> Result<()> {
    let traits = |Problem { names, rows, model, .. }: &Problem| {
        let mut order: Vec<usize> = (0..model.dimension).collect();
        order.sort_by_key(|it| names.columns.get(*it).filter(|_| !names.coding.lat_lon));
        let mut columns = names.columns.clone();
        columns.sort();
        let measure = (
            order.iter().map(|it| model.domain.axis(*it).is_discrete()).collect::<Vec<_>>(),
            model.domain.freedom(model.dimension),
            names.coding.angle_unit(),
        );
        let values = match rows.check_here() {
            Ok(()) => rows.fold(&ModelledValues(order))?,
            Err(_) => rows.len() as u64,
        };
        Result::<_>::Ok((columns, measure, (rows.n(), values)))
    };
    let (first, first_name) = (traits(&problems[0])?, fits[0].0);
    for ((name, fit), problem) in fits.iter().zip(problems).skip(1) {
        let own = traits(problem)?;
        let difference = if own.0 != first.0 {
            format!("they model different columns, {} and {}", listed(&first.0), listed(&own.0))
        } else if own.1 != first.1 {
            format!(
                "a density on {} is not in the units of one on {}",
                problems[0].model.domain, problem.model.domain
            )
        } else if own.2 != first.2 {
            format!(
                "they use different rows, weights or censoring, with n = {} and {}. If a lag or a missing covariate drops rows, give \
                 both fits that term, and hold its coefficient at 0 in one",
                fits[0].1.n(),
                fit.n()
            )
        } else {
            continue;
        };
        return Err(invalid!("`{first_name}` and `{name}` cannot be compared: {difference}"));
    }
    Ok(())
}

/// The fingerprint of the modelled columns, in this order, and of any weights.
struct ModelledValues(Vec<usize>);

impl Reduction for ModelledValues {
    type Partial = u64;

    fn reduce(&self, block: &Block) -> Result<u64> {
        // A zero on a boundary has been moved just inside it.
        let column = |values: &[f64]| values.iter().map(|it| (it + 1e-30) - 1e-30).collect();
        let bounds =
            |axis: &usize| if block.layout.bounded { block.limits(*axis) } else { [block.columns[*axis]; 2] };
        let mut columns: Vec<Vec<f64>> = self.0.iter().flat_map(bounds).map(column).collect();
        columns.extend(block.weights().map(Vec::from));
        Ok(fingerprint(&columns))
    }

    fn merge(&self, total: &mut u64, next: u64) {
        *total = total.wrapping_add(next);
    }

    fn partial_size(&self) -> usize {
        1
    }
}

/// All that the loss of score matching depends on, besides the model's score.
fn diffusion(Problem { model, settings, text, .. }: &Problem) -> String {
    let own = model.definition.diffusion.is_some() && settings.diffusion.is_none();
    let scales = (&settings.scales[..model.dimension], settings.log_ratios);
    format!("{:?}", (&model.domain, &settings.diffusion, &settings.robust, scales, own.then_some(text)))
}

fn rank(models: &mut [Candidate]) -> Option<Warning> {
    let all =
        |criterion: fn(&Candidate) -> Option<f64>| models.iter().map(criterion).collect::<Option<Vec<f64>>>();
    let Some(scores) = all(|it| it.aic).or_else(|| all(|it| it.smic)) else {
        return Some(warning!(
            "unranked",
            "the fits have no criterion in common, so they are not ranked; fit each with {}",
            Setting::Method.to(Method::Mle)
        ));
    };
    for (model, own) in models.iter_mut().zip(&scores) {
        model.rank = Some(1 + scores.iter().filter(|it| *it < own).count());
    }
    let best = models.iter().min_by_key(|it| it.rank)?;
    let is_close = |it: &&Candidate| {
        it.name != best.name
            && it.aic.zip(best.aic).is_some_and(|(own, least)| own - least < 2.0 * noise(it, best))
    };
    let (name, close) = (&best.name, &models.iter().find(is_close)?.name);
    Some(warning!("unresolved", "`{name}` and `{close}` differ by less than the Monte Carlo error can tell"))
}

/// The standard deviation of twice the difference between two log-likelihoods.
fn noise(one: &Candidate, other: &Candidate) -> f64 {
    2.0 * one.monte_carlo_error.unwrap_or(0.0).hypot(other.monte_carlo_error.unwrap_or(0.0))
}

fn likelihood_ratio(smaller: &Candidate, larger: &Candidate) -> Result<f64> {
    let maximum = |Candidate { name, method, log_likelihood, .. }: &Candidate| {
        log_likelihood.filter(|_| *method == Method::Mle).ok_or_else(|| {
            let mle = Setting::Method.to(Method::Mle);
            invalid!("{} needs maxima of the likelihood; fit `{name}` with {}", Setting::Nested, mle)
        })
    };
    let (ratio, [first, second]) =
        (2.0 * (maximum(larger)? - maximum(smaller)?), [&smaller.name, &larger.name]);
    if larger.parameters <= smaller.parameters {
        Err(invalid!(
            "`{second}` has no more parameters than `{first}`; with {}, give the smaller first",
            Setting::Nested
        ))
    } else if ratio < -1e-2 - 4.0 * noise(smaller, larger) {
        Err(invalid!("`{second}` has a lower likelihood than `{first}`, so it does not contain that model"))
    } else {
        Ok(ratio.max(0.0))
    }
}

impl Comparison {
    /// In the order that they were given.
    pub fn models(&self) -> &[Candidate] {
        &self.models
    }

    /// What to know before relying on it.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The table, to export.
    pub fn table(&self) -> Tabular {
        let mut models: Vec<&Candidate> = self.models.iter().collect();
        if models.iter().all(|it| it.df.is_none()) {
            models.sort_by_key(|it| it.rank);
        }
        let least = models.iter().filter_map(|it| it.aic).fold(f64::INFINITY, f64::min);
        let cells = |it: &Candidate| {
            let number = |value: Option<f64>| value.map_or_else(String::new, |it| format!("{it:.2}"));
            let numbers = [
                it.log_likelihood,
                it.monte_carlo_error,
                it.aic,
                it.aic.map(|it| it - least),
                it.bic,
                it.smic,
            ];
            let mut cells = vec![it.name.clone(), it.parameters.to_string()];
            cells.extend(numbers.into_iter().chain([it.likelihood_ratio]).map(number));
            cells.extend(
                [it.df.map(|it| it.to_string()), it.p_value.map(show_p_value)].map(Option::unwrap_or_default),
            );
            cells
        };
        let titles = [
            "Model",
            "Parameters",
            "Log-likelihood",
            "±",
            "AIC",
            "ΔAIC",
            "BIC",
            "SMIC",
            "Ratio",
            "df",
            "p-value",
        ];
        Tabular::new(titles.map(String::from).into(), models.into_iter().map(cells).collect())
    }

    /// One JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it holds only plain data")
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.table().fmt(f)
    }
}
