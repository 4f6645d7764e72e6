//! The columns that a fit uses, by role.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Counts, Dependence, Incomplete, Layout, Purpose, Source, Table};
use crate::base::saved::check_fields;
use crate::base::{Result, Setting};
use crate::domain::{Coding, Domain};

/// More than a table allows, and few enough for a printed column's width.
const MAX_NAME_BYTES: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ColumnNames {
    pub columns: Vec<String>,
    pub covariates: Vec<String>,
    /// Of the inputs that are not columns of numbers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, Source>,
    /// Each `PARAMETER ~ TERMS`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regress: Vec<String>,
    pub weights: Option<String>,
    pub cluster: Option<String>,
    /// The lags over which rows in time order may depend on each other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<usize>,
    /// If some modelled cells are censored or missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<Incomplete>,
    #[serde(flatten)]
    pub coding: Coding,
}

impl ColumnNames {
    /// Columns on the whole space, with no others beside them.
    pub fn plain(columns: &[String]) -> Self {
        Self { columns: columns.to_vec(), ..Self::default() }
    }

    pub fn layout(&self) -> Layout {
        let dependence = match (&self.cluster, self.serial) {
            (Some(_), _) => Dependence::Clustered,
            (None, lags) => lags.map_or(Dependence::Independent, Dependence::Serial),
        };
        let dimension = self.coding.dimension(self.columns.len());
        Layout {
            dimension,
            covariates: self.covariates.len(),
            weighted: self.weights.is_some(),
            bounded: self.counts().is_some(),
            dependence,
        }
    }

    /// Of the incomplete rows, if those are used.
    pub fn counts(&self) -> Option<Counts> {
        self.incomplete.as_ref()?.counts
    }

    pub fn needs_format_2(&self) -> bool {
        let has_new_domain = matches!(self.coding.domain, Domain::Product(_) | Domain::Whole { .. });
        has_new_domain || !self.regress.is_empty() || self.serial.is_some() || self.incomplete.is_some()
    }

    pub fn is_censored(&self) -> bool {
        self.counts().is_some_and(|it| it.censored > 0)
    }

    /// For another table, whose rows are exact if it lacks the column that says otherwise.
    pub fn incomplete_in(&self, table: &Table) -> Option<Incomplete> {
        let own = self.incomplete.clone()?;
        let [event, upper] =
            [&own.event, &own.upper].map(|it| it.clone().filter(|name| table.find(name).is_ok()));
        Some(Incomplete { event, upper, ..own })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().chain(&self.covariates)
    }

    /// The names of the modelled coordinates.
    pub fn coordinates(&self) -> Vec<String> {
        if self.coding.lat_lon {
            (1..=3).map(|axis| format!("x[{axis}]")).collect()
        } else {
            self.columns.clone()
        }
    }

    /// Those, and then the covariates.
    pub fn coordinates_and_covariates(&self) -> Vec<String> {
        [self.coordinates(), self.covariates.clone()].concat()
    }

    /// The same inputs, for points that are not rows of the data.
    pub fn for_points(&self) -> Self {
        let incomplete =
            self.incomplete.as_ref().map(|_| Incomplete { purpose: Purpose::Points, ..Default::default() });
        Self { weights: None, cluster: None, serial: None, incomplete, ..self.clone() }
    }

    /// Takes so many `rows` to be in time order.
    pub fn set_serial(&mut self, lags: Option<usize>, rows: usize) -> Result<()> {
        let lags = lags.unwrap_or((rows as f64).sqrt() as usize);
        Setting::Serial
            .require(lags <= rows / 2, &format!("be at most half of the {rows} rows, but is {lags}"))?;
        if self.cluster.is_some() {
            return Err(invalid!("give {} or {}, not both", Setting::Serial, Setting::Cluster));
        }
        self.serial = Some(lags);
        Ok(())
    }

    /// The covariates alone.
    pub fn for_covariates(&self) -> Self {
        Self { columns: Vec::new(), coding: Coding::default(), incomplete: None, ..self.for_points() }
    }

    /// The table's column that an input comes from.
    pub fn column_of<'a>(&'a self, input: &'a String) -> &'a String {
        self.sources.get(input).map_or(input, |it| &it.column)
    }

    /// The line that a result prints about its data.
    pub fn describe(&self, n: f64, rows: usize) -> String {
        let mut data = match &self.columns[..] {
            [first, .., last] if self.columns.len() > 8 => {
                format!("{} columns, {first} to {last}", self.columns.len())
            }
            columns => columns.join(", "),
        };
        if self.coding.domain != Domain::Real && !self.columns.iter().any(|it| self.sources.contains_key(it))
        {
            let is_in_degrees = self.coding.angle_unit() != 1.0;
            data += &format!(" on {}{}", self.coding.domain, if is_in_degrees { ", in degrees" } else { "" });
        }
        if !self.covariates.is_empty() {
            data += &format!(" given {}", self.covariates.join(", "));
        }
        data += &format!("; n = {n}");
        if let Some(weights) = &self.weights {
            data += &format!(" in {rows} rows weighted by {weights}");
        }
        data.extend(self.counts().map(|it| it.describe()));
        data
    }
}

/// Whether these could be columns of one table.
pub(crate) fn are_column_names<'a>(names: impl IntoIterator<Item = &'a String>) -> bool {
    let mut seen = HashSet::new();
    names.into_iter().all(|name| name.len() <= MAX_NAME_BYTES && seen.insert(name))
}

/// Fails unless the columns, their domain and their coding could be those of a fit or a graph.
pub(crate) fn check_columns(kind: &str, names: &ColumnNames) -> Result<()> {
    let ColumnNames { columns, coding, .. } = names;
    let spins = coding.spins(columns).len();
    check_fields(
        kind,
        &[
            ("columns", !columns.is_empty() && are_column_names(names.inputs())),
            (
                "sources",
                names.sources.iter().all(|(name, it)| names.inputs().any(|it| it == name) && it.is_sound()),
            ),
            (
                "incomplete",
                names.incomplete.as_ref().is_none_or(|it| it.counts.is_some() && it.check(names).is_ok()),
            ),
            ("serial", names.serial.is_none_or(|it| it < 1 << 40 && names.cluster.is_none())),
            ("domain", coding.check(columns).is_ok() && coding.domain.is_sound()),
            ("levels", coding.levels.len() == spins && coding.levels.iter().all(|[low, high]| low != high)),
        ],
    )
}
