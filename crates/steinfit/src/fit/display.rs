//! The printed table. Each row shows as many digits as its standard error supports.

use std::fmt;

use super::{Estimate, Fit, Record};
use crate::base::Tabular;
use crate::base::show::{show_p_value, to_precision};
use crate::estimator::{KernelSettings, Rank, Settings};
use crate::model::{ModelText, summary};

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (label, text) in header(&self.0) {
            writeln!(f, "{label:<8}{text}")?;
        }
        for (index, line) in self.table().lines().iter().enumerate() {
            if index == self.0.parameters.len() + 1 {
                write!(f, "\nDerived")?;
            }
            write!(f, "\n{line}")?;
        }
        Ok(())
    }
}

impl Fit {
    /// The table of the parameters and then the derived quantities, to export.
    pub fn table(&self) -> Tabular {
        estimates_table(&[&self.0.parameters[..], &self.0.derived].concat(), self.0.level)
    }
}

pub(super) fn estimates_table(estimates: &[Estimate], level: f64) -> Tabular {
    Tabular::new(titles(estimates, level).into(), estimates.iter().map(|it| cells(it).into()).collect())
}

pub(crate) fn header(record: &Record) -> Vec<(&'static str, String)> {
    let model = match &record.model {
        ModelText::File { name, source } => match summary(source) {
            "" => name.clone(),
            summary => format!("{name}: {summary}"),
        },
        ModelText::Formula { formula } => format!("log q = {formula}"),
    };
    let names = &record.names;
    let data = names.describe(record.n, record.rows);
    let solver = match (record.iterations, &record.settings.minibatches) {
        (0, _) => "closed form".into(),
        (count, Some(schedule)) => format!("{count} steps of {}", schedule.optimizer),
        (1, None) => "1 step".into(),
        (count, None) => format!("{count} steps"),
    };
    let errors = match (&record.se_method, &names.cluster) {
        (None, _) => "none".into(),
        (Some(method), None) => match names.serial {
            Some(lags) => format!("{method}, in time order with {lags} lags"),
            None => method.clone(),
        },
        (Some(method), Some(cluster)) => format!("{method}, clustered by {cluster}"),
    };
    let objective = match (record.settings.chains, record.objective) {
        (Some(chains), _) => format!("; sweeps a step: {}", chains.sweeps),
        // A likelihood has a line of its own.
        (None, value) if value.is_nan() || record.method.estimator().is_likelihood() => String::new(),
        (None, value) => format!("; objective {}", to_precision(value, value / 1e3)),
    };
    let method = record.method.estimator().label(&record.settings);
    let Settings { robust, diffusion, joint, kernel, .. } = &record.settings;
    let robust = if robust.is_some() { "robust " } else { "" };
    let mut lines = vec![("Model", model)];
    lines.extend(record.components.map(|count| ("", format!("components: {count}"))));
    let links = if names.regress.is_empty() {
        Vec::new()
    } else {
        record.model().map_or(Vec::new(), |it| it.links())
    };
    lines.extend(
        names.regress.iter().zip(links).map(|(it, link)| ("", format!("{}, {link} link", it.trim()))),
    );
    lines.push(("Data", data));
    lines.extend(
        describe_indices(record)
            .into_iter()
            .zip(std::iter::once("Index").chain(std::iter::repeat("")))
            .map(|(line, label)| (label, line)),
    );
    lines.push(("Method", format!("{robust}{method} ({solver}){objective}")));
    lines.extend(record.method_reason.iter().map(|it| ("", format!("chosen because {it}"))));
    lines.extend(
        diffusion.iter().map(|it| ("", format!("diffusion {it}{}", if *joint { ", joint" } else { "" }))),
    );
    lines.extend(kernel.iter().map(|kernel| ("Kernel", describe_kernel(kernel, &record.settings.scales))));
    lines.extend(names.coding.describe_levels(&names.columns).map(|it| ("Coding", it)));
    if let (Some(total), Some(aic), Some(bic)) = (record.log_likelihood, record.aic, record.bic) {
        let constant = record.log_normalizer.map_or_else(String::new, |it| format!("; log Z {it:.4}"));
        lines.push(("Fit", format!("log-likelihood {total:.2}; AIC {aic:.2}; BIC {bic:.2}{constant}")));
    }
    let title = if record.log_likelihood.is_some() { "" } else { "Fit" };
    lines.extend(record.smic.map(|it| (title, format!("SMIC {}", to_precision(it, it / 1e3)))));
    lines.extend(record.monte_carlo_error.map(|error| ("", describe_noise(record, error))));
    lines.push(("Errors", errors));
    lines
}

/// `error` is that of log Z.
fn describe_noise(record: &Record, error: f64) -> String {
    let [constant, total] = [error, error * record.n].map(|it| to_precision(it, it));
    let share = |it: &Estimate| Some(it.monte_carlo_error? / it.std_error?);
    let worst = record.parameters.iter().filter_map(share).reduce(f64::max);
    let estimates =
        worst.map_or_else(String::new, |it| format!(", and at most {it:.2} standard errors in an estimate"));
    format!("Monte Carlo error {constant} in log Z, {total} in the log-likelihood{estimates}")
}

/// Which column each index stands for, where there are too many to count along.
fn describe_indices(record: &Record) -> Vec<String> {
    let columns = &record.names.columns;
    if !(5..=60).contains(&columns.len()) || record.parameters.iter().all(|it| !it.name.contains('[')) {
        return Vec::new();
    }
    let numbered: Vec<String> =
        columns.iter().zip(1..).map(|(name, index)| format!("{index} {name}")).collect();
    numbered.chunks(6).map(|line| line.join(", ")).collect()
}

fn describe_kernel(kernel: &KernelSettings, scales: &[f64]) -> String {
    let families: Vec<String> = kernel.families.iter().map(ToString::to_string).collect();
    let bandwidths: Vec<String> = kernel.bandwidths.iter().map(|it| to_precision(*it, *it)).collect();
    let unit = if scales.iter().all(|scale| *scale == 1.0) { "" } else { " robust scales" };
    let engine = match kernel.rank {
        Rank::Landmarks(count) => format!("{count} landmarks"),
        _ => "all pairs".into(),
    };
    format!("{}, bandwidth {}{unit}; {engine}", families.join(", "), bandwidths.join(", "))
}

/// The titles over [`cells`].
pub(crate) fn titles(estimates: &[Estimate], level: f64) -> [String; 8] {
    let [lower, upper] = ["Lower", "Upper"].map(|end| format!("{end} {}%", (level * 1e8).round() / 1e6));
    // A saved fit without degrees of freedom was tested against the normal.
    let statistic = if estimates.iter().any(|it| it.df.is_some()) { "t" } else { "z" };
    ["", "Estimate", "Std. error", &lower, &upper, "df", statistic, "p-value"].map(String::from)
}

pub(crate) fn cells(row: &Estimate) -> [String; 8] {
    let scale = row.std_error.filter(|it| *it > 0.0).unwrap_or(row.estimate / 1e3);
    let show = |value: Option<f64>| value.map_or_else(String::new, |value| to_precision(value, scale));
    // An end can lie very far out on a log scale.
    let end = |side: usize| {
        row.ci.map_or_else(String::new, |ci| {
            to_precision(ci[side], scale.max((ci[side] - row.estimate).abs() / 10.0))
        })
    };
    let (estimate, std_error) = match row.fixed {
        true if row.estimate.to_string().len() < 10 => (row.estimate.to_string(), "fixed".into()),
        true => (show(Some(row.estimate)), "fixed".into()),
        false if row.at_limit => (show(Some(row.estimate)), "at limit".into()),
        false => (show(Some(row.estimate)), show(row.std_error)),
    };
    let df = row.df.map_or_else(String::new, |df| format!("{df:.*}", usize::from(df < 9.95)));
    let (t, p_value) = match row.p_value.zip(row.std_error) {
        None => Default::default(),
        Some((p, std_error)) => {
            (format!("{:.2}", row.t.unwrap_or(row.estimate / std_error)), show_p_value(p))
        }
    };
    [row.name.clone(), estimate, std_error, end(0), end(1), df, t, p_value]
}
