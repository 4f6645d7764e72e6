//! The columns that a fit uses, by role.

use super::Dependence;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Layout;
use crate::base::Result;
use crate::base::saved::check_fields;
use crate::domain::{Coding, Domain};

/// More than a table allows, and few enough for a printed column's width.
const MAX_NAME_BYTES: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ColumnNames {
    pub columns: Vec<String>,
    pub covariates: Vec<String>,
    pub weights: Option<String>,
    pub cluster: Option<String>,
    #[serde(flatten)]
    pub coding: Coding,
}

impl ColumnNames {
    /// Columns on the whole space, with no others beside them.
    pub fn plain(columns: &[String]) -> Self {
        Self { columns: columns.to_vec(), ..Self::default() }
    }

    pub fn layout(&self) -> Layout {
        let dependence = if self.cluster.is_some() { Dependence::Clustered } else { Dependence::Independent };
        let dimension = self.coding.dimension(self.columns.len());
        Layout { dimension, covariates: self.covariates.len(), weighted: self.weights.is_some(), dependence }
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
        Self { weights: None, cluster: None, ..self.clone() }
    }

    /// The line that a result prints about its data.
    pub fn describe(&self, n: f64, rows: usize) -> String {
        let mut data = match &self.columns[..] {
            [first, .., last] if self.columns.len() > 8 => {
                format!("{} columns, {first} to {last}", self.columns.len())
            }
            columns => columns.join(", "),
        };
        if self.coding.domain != Domain::Real {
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
    let spins = if coding.domain == Domain::Binary { columns.len() } else { 0 };
    check_fields(
        kind,
        &[
            ("columns", !columns.is_empty() && are_column_names(names.inputs())),
            ("domain", coding.check(columns).is_ok() && coding.domain.is_sound()),
            ("levels", coding.levels.len() == spins && coding.levels.iter().all(|[low, high]| low != high)),
        ],
    )
}
