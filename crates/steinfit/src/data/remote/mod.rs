//! Rows that lie in partitions on other machines. Only requests, partial sums and the pilot sample travel.
//!
//! The caller supplies the cluster as [`Partitions`]. It hands each partition and a request to [`reduce`], and
//! combines the answers in order with [`merge`]. Rows are numbered across the partitions, so the pilot, and with it
//! every default, is the one that a single table would give.

mod encoding;
pub(crate) mod matrix;
mod task;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, as_json};
use crate::data::{ColumnNames, Incomplete};
pub(crate) use encoding::{Encoded, Lent, decode, encode};
pub(crate) use matrix::Matrix;
pub(crate) use task::{Served, Task, Work, combine};

/// A table that is spread over a cluster.
pub trait Partitions: Send + Sync {
    /// Merges the answers of all partitions to a request about these columns; `None` if all are empty.
    ///
    /// [`reduce`] needs the sum of [`count`] over the earlier partitions. That stays the same for these columns
    /// until a request has `recount` set.
    fn sum(&self, columns: &[String], request: &[u8], recount: bool) -> Result<Option<Vec<u8>>>;
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// At most so many values of each of these columns, as numbers or not.
    Sightings(Vec<(String, bool)>, usize),
    /// The tally of the rows, and the pilot for this seed.
    Survey(#[serde(with = "as_json")] ColumnNames, u64),
    Fold(#[serde(with = "as_json")] ColumnNames, Encoded),
}

impl Request {
    pub fn send<T: DeserializeOwned>(&self, partitions: &Arc<dyn Partitions>) -> Result<T> {
        let columns: Vec<String> = match self {
            Self::Sightings(columns, _) => columns.iter().map(|it| it.0.clone()).collect(),
            Self::Survey(names, _) | Self::Fold(names, _) => {
                let mut seen = std::collections::HashSet::new();
                let all = names.inputs().map(|it| names.column_of(it)).chain(&names.weights);
                let all = all.chain(names.incomplete.iter().flat_map(Incomplete::columns));
                all.filter(|it| seen.insert(*it)).cloned().collect()
            }
        };
        let answer = partitions.sum(&columns, &encoding::encode(self), !matches!(self, Self::Fold(..)))?;
        encoding::decode(&answer.ok_or_else(|| invalid!("every partition of the table is empty"))?)
    }
}

pub(crate) fn needs_all_rows() -> Error {
    invalid!(
        "this needs the rows in one place, and they are spread over partitions. Only sums over single rows work \
         there: not clusters, lags, pairs of rows, minibatches, chains from each row, cross-validation or networks. Gather \
         the table first"
    )
}
