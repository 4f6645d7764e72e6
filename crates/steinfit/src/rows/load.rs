//! Reads the used columns of a table, leaving out incomplete rows.

use serde::{Deserialize, Serialize};
use steinfit_io::Batch;

use super::store::{MEMORY_BUDGET, Store};
use super::{Decoder, Layout, Rows, mix};
use crate::domain::Coding;
use crate::error::{Error, Result, Warning, listed};
use crate::progress::Monitor;
use crate::table::Table;

/// Enough to show whether the objective has a limit there.
const EDGE_ROWS: usize = 32;

/// The columns that a fit uses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ColumnNames {
    pub columns: Vec<String>,
    pub covariates: Vec<String>,
    pub weights: Option<String>,
    pub cluster: Option<String>,
    #[serde(flatten)]
    pub coding: Coding,
}

impl ColumnNames {
    pub fn layout(&self) -> Layout {
        let (weighted, clustered) = (self.weights.is_some(), self.cluster.is_some());
        Layout {
            dimension: self.coding.dimension(self.columns.len()),
            covariates: self.covariates.len(),
            weighted,
            clustered,
        }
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
}

#[derive(Default)]
struct Tally {
    incomplete: usize,
    total_weight: f64,
    fractional_weights: bool,
    fingerprint: u64,
    edge_rows: Vec<Vec<f64>>,
}

pub(crate) fn load(
    table: &Table,
    names: &ColumnNames,
    seed: u64,
    monitor: &Monitor,
) -> Result<(Rows, Vec<Warning>)> {
    let mut store = Store::new(names.layout(), MEMORY_BUDGET);
    let (mut tally, mut suspicion) = (Tally::default(), None);
    let decoder = Decoder::new(names, table)?;
    table.0.scan(&decoder.fields, |mut batch| {
        monitor.report("reading", batch.progress)?;
        suspicion.get_or_insert_with(|| names.coding.suspicion(&names.columns, &batch.values));
        decoder.decode(&mut batch)?;
        tally.screen(&mut batch, names)?;
        tally.step_inside(&mut batch.values, names);
        tally.fingerprint = tally.fingerprint.wrapping_add(fingerprint(
            &batch.values[..names.layout().columns() - usize::from(names.cluster.is_some())],
        ));
        store.append(&batch.values)
    })?;
    if store.len() == 0 {
        let used = listed(names.inputs().chain(&names.weights).chain(&names.cluster));
        return Err(Error::Input(format!(
            "no rows are left: each has a missing value or a zero weight in {used}"
        )));
    }
    if !tally.total_weight.is_finite() {
        return Err(Error::Input("the weights are too large to add up".into()));
    }
    let mut warnings: Vec<Warning> = table.0.notes().iter().map(|note| Warning::new("input", note)).collect();
    warnings.extend(tally.warnings().chain(suspicion.flatten()));
    Ok((
        Rows::new(store, tally.total_weight, tally.edge_rows, tally.fingerprint, seed, monitor.clone())?,
        warnings,
    ))
}

/// A sum of the rows' hashes, so that their order does not matter. Each value counts to ten digits, which
/// survive another file format or another platform's sines.
fn fingerprint(columns: &[Vec<f64>]) -> u64 {
    let mut hashes = vec![0u64; columns[0].len()];
    for column in columns {
        hashes.iter_mut().zip(column).for_each(|(hash, value)| {
            *hash = mix(*hash ^ ((value + 0.0).to_bits().wrapping_add(1 << 19) >> 20))
        });
    }
    hashes.into_iter().fold(0, u64::wrapping_add)
}

impl Tally {
    /// Drops the rows that have a missing value or no weight.
    fn screen(&mut self, batch: &mut Batch, names: &ColumnNames) -> Result<()> {
        let mut keep = vec![true; batch.lines.len()];
        for column in &batch.values {
            keep.iter_mut().zip(column).for_each(|(keep, value)| *keep &= !value.is_nan());
        }
        let complete = keep.iter().filter(|keep| **keep).count();
        self.incomplete += keep.len() - complete;
        match &names.weights {
            None => self.total_weight += complete as f64,
            Some(name) => {
                self.weigh(name, &batch.values[names.layout().inputs()], &batch.lines, &mut keep)?
            }
        }
        if complete < keep.len() || names.weights.is_some() {
            for column in &mut batch.values {
                let mut keep = keep.iter();
                column.retain(|_| keep.next() == Some(&true));
            }
        }
        Ok(())
    }

    fn step_inside(&mut self, values: &mut [Vec<f64>], names: &ColumnNames) {
        let (layout, floors) = (names.layout(), names.coding.floors());
        if floors.is_empty() {
            return;
        }
        let is_on_edge = |row: &usize| {
            values[..layout.dimension]
                .iter()
                .any(|column| floors.iter().any(|[bound, _]| column[*row] == *bound))
        };
        let rows: Vec<usize> =
            (0..values[0].len()).filter(is_on_edge).take(EDGE_ROWS - self.edge_rows.len()).collect();
        names.coding.step_inside(&mut values[..layout.dimension]);
        self.edge_rows
            .extend(rows.into_iter().map(|row| values[..layout.inputs()].iter().map(|it| it[row]).collect()));
    }

    fn weigh(&mut self, name: &str, weights: &[f64], lines: &[u64], keep: &mut [bool]) -> Result<()> {
        for ((weight, line), keep) in weights.iter().zip(lines).zip(keep).filter(|(_, keep)| **keep) {
            if *weight < 0.0 {
                return Err(Error::Input(format!(
                    "line {line}, column `{name}`: a weight cannot be negative, but is {weight}"
                )));
            }
            *keep = *weight > 0.0;
            self.total_weight += weight;
            self.fractional_weights |= weight.fract() != 0.0;
        }
        Ok(())
    }

    fn warnings(&self) -> impl Iterator<Item = Warning> {
        let missing = match self.incomplete {
            0 => None,
            1 => Some("1 row with a missing value was left out".into()),
            count => Some(format!("{count} rows with missing values were left out")),
        };
        let fractional = self.fractional_weights.then(|| {
            format!(
                "some weights are not whole numbers. Weights count repeated rows, so the standard errors are \
                 those of {:.1} observations; they are not valid for survey or importance weights",
                self.total_weight
            )
        });
        [("missing", missing), ("weights", fractional)]
            .into_iter()
            .filter_map(|(code, text)| Some(Warning::new(code, text?)))
    }
}
