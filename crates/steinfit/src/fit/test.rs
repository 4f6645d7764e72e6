//! A fit put to the test.

use std::fmt;
use std::path::Path;

use serde_json::json;

use super::Fit;
use super::delta::Delta;
use crate::base::linalg::Factor;
use crate::base::saved;
use crate::base::show::to_precision;
use crate::base::{Result, Warning, attempt};
use crate::data::{ColumnNames, Table};
use crate::estimator::{Problem, Solution};
use crate::goodness::{self, Outcome, TestOptions, comparable_loss};

/// A kernel Stein test of whether the data could have come from the model. It prints as a few lines.
#[derive(Clone, Debug)]
pub struct Test {
    fit: Fit,
    outcome: Outcome,
    n: f64,
    /// The fit's own objective, if these rows are not the ones that it was fitted to.
    new_objective: Option<f64>,
}

impl Fit {
    /// Tests whether `data` could have come from the model, allowing for the error in the estimates.
    ///
    /// `data` may be the rows that were fitted, or new ones that are independent of them.
    pub fn test(&self, data: &Table, options: &TestOptions) -> Result<Test> {
        options.check(&self.0.names.coding.domain)?;
        let (problem, mut warnings) = self.on_rows(data, options)?;
        let is_new = self.0.fingerprint != problem.rows.fingerprint;
        let root = Delta::new(self).covariance.filter(|it| it.nrows() > 0).as_ref().and_then(Factor::new);
        let mut outcome = goodness::test(&problem, options, is_new, root.map(|it| it.root()))?;
        warnings.retain(|_| is_new);
        warnings.extend(outcome.warnings.into_iter().filter(|it| is_new || !self.warnings().contains(it)));
        outcome.warnings = warnings;
        let objective = || {
            let Solution { criterion, minimum, .. } = Solution::reopen(&problem)?;
            criterion.loss().map_or(Ok(f64::NAN), |it| it.value(&minimum.theta))
        };
        let new_objective =
            is_new.then(|| attempt(objective())).transpose()?.map(|it| it.unwrap_or(f64::NAN));
        Ok(Test { fit: self.clone(), outcome, n: problem.rows.n(), new_objective })
    }

    /// The [loss](Test::loss) on these rows, without the test.
    pub fn loss(&self, data: &Table) -> Result<f64> {
        let mut exact = self.clone();
        exact.0.names.incomplete.take_if(|_| !self.0.names.is_censored());
        comparable_loss(&exact.on_rows(data, &TestOptions::default())?.0)
    }

    /// With the weights and clusters that are asked for, or else the fit's own if `data` has those columns.
    fn on_rows(&self, data: &Table, options: &TestOptions) -> Result<(Problem, Vec<Warning>)> {
        let mut names = ColumnNames { incomplete: self.0.names.incomplete_in(data), ..self.0.names.clone() };
        for (own, asked) in [(&mut names.weights, &options.weights), (&mut names.cluster, &options.cluster)] {
            *own = asked.clone().or(own.take().filter(|name| data.find(name).is_ok()));
        }
        let monitor = options.kernel.observer.watch();
        if options.cluster.is_some() {
            names.serial = None;
        }
        if let Some(lags) = options.serial {
            let rows = self.problem(data, names.clone(), &monitor)?.0.rows.len();
            names.set_serial(lags, rows)?;
        }
        self.problem(data, names, &monitor)
    }
}

impl Test {
    /// The squared kernel Stein discrepancy, as a U-statistic. It can fall a little below zero.
    pub fn ksd2(&self) -> f64 {
        self.outcome.ksd2
    }

    /// The chance of so large a discrepancy if the model is right.
    pub fn p_value(&self) -> f64 {
        self.outcome.p_value
    }

    /// The score-matching loss on these rows or, on a discrete domain, the probability flow; lower is better.
    /// It is comparable between all models of the same columns on the same domain. NaN for a model that is too
    /// rough to have one.
    pub fn loss(&self) -> f64 {
        self.outcome.loss
    }

    /// Where model and data disagree most, in plain words and the worst first. There are none unless the
    /// p-value is 0.1 or less.
    pub fn disagreements(&self) -> impl Iterator<Item = &str> {
        self.outcome.disagreements.iter().map(|it| it.message.as_str())
    }

    /// What to know before relying on the test. The fit has its own.
    pub fn warnings(&self) -> &[Warning] {
        &self.outcome.warnings
    }

    /// The fit's JSON object, with the test's fields added.
    pub fn to_json(&self) -> String {
        let mut object = json!(self.fit.0);
        let warnings =
            self.fit.warnings().iter().filter(|_| self.new_objective.is_none()).chain(&self.outcome.warnings);
        let mut added = vec![
            ("ksd2", json!(self.outcome.ksd2)),
            ("p_value", json!(self.outcome.p_value)),
            ("loss", json!(self.outcome.loss)),
            ("disagreements", json!(self.outcome.disagreements)),
            ("test", json!(self.outcome.details)),
            ("warnings", json!(warnings.collect::<Vec<_>>())),
        ];
        if let Some(objective) = self.new_objective {
            let n = if self.n.fract() == 0.0 { json!(self.n as u64) } else { json!(self.n) };
            added.extend([("kind", json!("test")), ("n", n), ("objective", json!(objective))]);
        }
        added.into_iter().for_each(|(key, value)| object[key] = value);
        format!("{object:#}")
    }

    /// Writes the JSON to a file. Unless the rows were new, [`Fit::load`] opens it.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        saved::write(path.as_ref(), (self.to_json() + "\n").as_bytes())
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rows = if self.new_objective.is_some() { "new rows" } else { "rows" };
        let allowance =
            if self.fit.parameters().iter().all(|it| it.fixed) { "" } else { ", allowing for the fit" };
        writeln!(f, "Test    kernel Stein discrepancy on {} {rows}{allowance}", self.n)?;
        let sign =
            if self.outcome.ksd2 < 0.0 { " (it can fall below 0, so judge by the p-value)" } else { "" };
        writeln!(f, "KSD²    {}{sign}", to_precision(self.outcome.ksd2, self.outcome.ksd2))?;
        if !self.outcome.loss.is_nan() {
            writeln!(
                f,
                "Loss    {} (for comparing models; lower is better)",
                to_precision(self.outcome.loss, self.outcome.loss / 1e3)
            )?;
        }
        let verdict = match self.outcome.p_value {
            ..=0.01 => "strong evidence against the model",
            ..=0.05 => "evidence against the model",
            ..=0.1 => "weak evidence against the model",
            _ => "no evidence against the model",
        };
        let floor = if self.outcome.p_value * (self.outcome.details.draws + 1) as f64 <= 1.5 {
            ", the smallest possible"
        } else {
            ""
        };
        write!(
            f,
            "p-value {} from {} draws{floor}: {verdict}",
            to_precision(self.outcome.p_value, 10.0 * self.outcome.p_value),
            self.outcome.details.draws
        )?;
        self.disagreements()
            .enumerate()
            .try_for_each(|(index, it)| write!(f, "\n{:<8}{it}", if index == 0 { "Where" } else { "" }))
    }
}
