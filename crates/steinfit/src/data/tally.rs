//! What is learned of the rows as they are read: how many can be used, which they are, and what is odd in them.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steinfit_io::Batch;

use super::store::CHUNK_ROWS;
use super::{ColumnNames, Counts, Decoder, Dropped};
use crate::base::{Result, Warning, listed, mix};

/// Enough to show whether the objective has a limit there.
const EDGE_ROWS: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(super) rows: usize,
    pub(super) total_weight: f64,
    pub(super) fingerprint: u64,
    pub(super) edge_rows: Vec<Vec<f64>>,
    pub(super) counts: Counts,
    pub(super) dropped: Dropped,
    incomplete: usize,
    fractional_weights: bool,
    /// Of the first rows.
    #[serde(with = "crate::base::as_json")]
    suspicion: Option<Warning>,
}

impl Tally {
    /// Of complete rows with no weights, on the whole space. `None` if a value is missing or infinite.
    pub(super) fn of_plain(columns: &[&[f64]]) -> Option<Self> {
        let rows = columns[0].len();
        let hash = |chunk: usize| {
            let range = chunk * CHUNK_ROWS..rows.min((chunk + 1) * CHUNK_ROWS);
            let piece: Vec<&[f64]> = columns.iter().map(|it| &it[range.clone()]).collect();
            piece.iter().all(|it| are_finite(it)).then(|| fingerprint(&piece))
        };
        let hashes = (0..rows.div_ceil(CHUNK_ROWS)).into_par_iter().map(hash);
        let fingerprint = hashes.try_reduce(|| 0, |a, b| Some(a.wrapping_add(b)))?;
        Some(Self { rows, total_weight: rows as f64, fingerprint, ..Self::default() })
    }

    /// Decodes a batch, and leaves in it the rows that a fit uses.
    pub(super) fn take_in(
        &mut self,
        batch: &mut Batch,
        decoder: &Decoder,
        names: &ColumnNames,
    ) -> Result<()> {
        if self.rows == 0 {
            self.suspicion = names.coding.suspicion(&names.columns, &batch.values);
        }
        let (has_bounds, layout) = (decoder.decode(batch)?, names.layout());
        self.screen(batch, names)?;
        self.step_inside(&mut batch.values, names);
        if has_bounds {
            let bounds = layout.first_bound()..layout.first_bound() + 2 * layout.dimension;
            self.counts.add(Counts::of(&batch.values[bounds.clone()]));
            if !layout.bounded {
                batch.values.drain(bounds);
            }
        }
        // Bounds tell all that is known of the modelled cells.
        let first = if layout.bounded { layout.dimension } else { 0 };
        let values = &batch.values[first..batch.values.len() - usize::from(names.cluster.is_some())];
        self.rows += values[0].len();
        self.fingerprint = self.fingerprint.wrapping_add(fingerprint(values));
        Ok(())
    }

    /// Drops the rows that have a missing value or no weight.
    fn screen(&mut self, batch: &mut Batch, names: &ColumnNames) -> Result<()> {
        if names.weights.is_none() && batch.values.iter().all(|column| are_finite(column)) {
            self.total_weight += batch.lines.len() as f64;
            return Ok(());
        }
        let mut keep = vec![true; batch.lines.len()];
        for column in &batch.values {
            keep.iter_mut().zip(column).for_each(|(keep, value)| *keep &= !value.is_nan());
        }
        let complete = keep.iter().filter(|keep| **keep).count();
        self.incomplete += keep.len() - complete;
        self.dropped.add(&batch.values[..names.layout().dimension], &keep);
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
        if !names.coding.domain.has_edges() {
            return;
        }
        let layout = names.layout();
        let floors: Vec<_> = (0..layout.dimension).map(|column| names.coding.floors(column)).collect();
        let is_on_edge = |row: &usize| {
            values.iter().zip(&floors).any(|(column, own)| own.iter().any(|it| column[*row] == it[0]))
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
                return Err(invalid!(
                    "line {line}, column `{name}`: a weight cannot be negative, but is {weight}"
                ));
            }
            *keep = *weight > 0.0;
            self.total_weight += weight;
            self.fractional_weights |= weight.fract() != 0.0;
        }
        Ok(())
    }

    pub(super) fn merge(&mut self, next: Self) {
        self.rows += next.rows;
        self.total_weight += next.total_weight;
        self.incomplete += next.incomplete;
        self.dropped.merge(next.dropped);
        self.counts.add(next.counts);
        self.fingerprint = self.fingerprint.wrapping_add(next.fingerprint);
        self.edge_rows.extend(next.edge_rows.into_iter().take(EDGE_ROWS - self.edge_rows.len()));
        self.fractional_weights |= next.fractional_weights;
        self.suspicion = self.suspicion.take().or(next.suspicion);
    }

    /// Fails if there is nothing to fit, and otherwise gives the warnings.
    pub(super) fn check(&self, names: &ColumnNames) -> Result<impl Iterator<Item = Warning>> {
        if self.rows == 0 {
            let used = listed(names.inputs().chain(&names.weights).chain(&names.cluster));
            return Err(invalid!("no rows are left: each has a missing value or a zero weight in {used}"));
        } else if !self.total_weight.is_finite() {
            return Err(invalid!("the weights are too large to add up"));
        }
        let missing = match self.incomplete.saturating_sub(names.longest_lag()) {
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
        let counted = [("missing", missing), ("weights", fractional)].into_iter();
        Ok(counted.filter_map(|(code, text)| Some(Warning::new(code, text?))).chain(self.suspicion.clone()))
    }
}

fn are_finite(values: &[f64]) -> bool {
    // No early exit, so that the check vectorises.
    dispatch!(Level::new(), _simd => values.iter().fold(true, |all, it| all & it.is_finite()))
}

/// A sum of the rows' hashes, so that their order does not matter. Each value counts to ten digits, which
/// survive another file format or another platform's sines.
pub(crate) fn fingerprint(columns: &[impl AsRef<[f64]>]) -> u64 {
    let mut hashes = vec![0u64; columns[0].as_ref().len()];
    for column in columns {
        dispatch!(Level::new(), _simd => mix_in(&mut hashes, column.as_ref()));
    }
    hashes.into_iter().fold(0, u64::wrapping_add)
}

#[inline(always)]
fn mix_in(hashes: &mut [u64], values: &[f64]) {
    for (hash, value) in hashes.iter_mut().zip(values) {
        *hash = mix(*hash ^ ((value + 0.0).to_bits().wrapping_add(1 << 19) >> 20));
    }
}
