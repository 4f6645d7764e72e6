//! The result of a test of fit.

mod disagreement;
mod features;
mod loss;
mod of_scores;
mod options;
mod run;

use std::fmt;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::Fit;
use crate::base::error::{Result, Warning};
use crate::base::saved;
use crate::base::show::to_precision;
use crate::options::{Kernel, Rank};
use disagreement::Disagreement;
pub(crate) use features::serve;
pub use of_scores::{Discrepancy, discrepancy};
pub use options::TestOptions;

/// A kernel Stein test of whether the data could have come from the model. It prints as a few lines.
#[derive(Clone, Debug)]
pub struct Test {
    fit: Fit,
    ksd2: f64,
    p_value: f64,
    loss: f64,
    n: f64,
    /// The fit's own objective, if these rows are not the ones that it was fitted to.
    new_objective: Option<f64>,
    details: Details,
    disagreements: Vec<Disagreement>,
    warnings: Vec<Warning>,
}

#[derive(Clone, Debug, Serialize)]
struct Details {
    kernels: Vec<Kernel>,
    bandwidths: Vec<f64>,
    /// Of each bandwidth, for the p-value.
    multiples: Vec<f64>,
    scales: Vec<f64>,
    rank: Rank,
    draws: usize,
    seed: u64,
}

impl Test {
    /// The squared kernel Stein discrepancy, as a U-statistic. It can fall a little below zero.
    pub fn ksd2(&self) -> f64 {
        self.ksd2
    }

    /// The chance of so large a discrepancy if the model is right.
    pub fn p_value(&self) -> f64 {
        self.p_value
    }

    /// The score-matching loss on these rows or, on a discrete domain, the probability flow; lower is better.
    /// It is comparable between all models of the same columns on the same domain. NaN for a model that is too
    /// rough to have one.
    pub fn loss(&self) -> f64 {
        self.loss
    }

    /// Where model and data disagree most, in plain words and the worst first. There are none unless the
    /// p-value is 0.1 or less.
    pub fn disagreements(&self) -> impl Iterator<Item = &str> {
        self.disagreements.iter().map(|it| it.message.as_str())
    }

    /// What to know before relying on the test. The fit has its own.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The fit's JSON object, with the test's fields added.
    pub fn to_json(&self) -> String {
        let mut object = json!(self.fit.0);
        let warnings =
            self.fit.warnings().iter().filter(|_| self.new_objective.is_none()).chain(&self.warnings);
        let mut added = vec![
            ("ksd2", json!(self.ksd2)),
            ("p_value", json!(self.p_value)),
            ("loss", json!(self.loss)),
            ("disagreements", json!(self.disagreements)),
            ("test", json!(self.details)),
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
        let sign = if self.ksd2 < 0.0 { " (it can fall below 0, so judge by the p-value)" } else { "" };
        writeln!(f, "KSD²    {}{sign}", to_precision(self.ksd2, self.ksd2))?;
        if !self.loss.is_nan() {
            writeln!(
                f,
                "Loss    {} (for comparing models; lower is better)",
                to_precision(self.loss, self.loss / 1e3)
            )?;
        }
        let verdict = match self.p_value {
            ..=0.01 => "strong evidence against the model",
            ..=0.05 => "evidence against the model",
            ..=0.1 => "weak evidence against the model",
            _ => "no evidence against the model",
        };
        let floor = if self.p_value * (self.details.draws + 1) as f64 <= 1.5 {
            ", the smallest possible"
        } else {
            ""
        };
        write!(
            f,
            "p-value {} from {} draws{floor}: {verdict}",
            to_precision(self.p_value, 10.0 * self.p_value),
            self.details.draws
        )?;
        self.disagreements()
            .enumerate()
            .try_for_each(|(index, it)| write!(f, "\n{:<8}{it}", if index == 0 { "Where" } else { "" }))
    }
}
