//! The data that users hand in.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use steinfit_io::Field;

use super::{Partitions, labelled_spins};
use crate::base::{Result, Setting, Warning, alternatives, listed};

/// Named columns of data. A table on disk is read in blocks, so it need not fit in memory.
pub struct Table(
    pub(crate) steinfit_io::Table,
    /// Where the rows are, if the first only describes their columns.
    pub(crate) Option<Arc<dyn Partitions>>,
);

impl Table {
    /// Opens delimited text, or a .npy, Parquet or xlsx file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self(steinfit_io::Table::open(path.as_ref())?, None))
    }

    /// Reads any of those formats from a stream; `name` stands for it in messages.
    pub fn from_reader(reader: impl Read, name: &str) -> Result<Self> {
        Ok(Self(steinfit_io::Table::from_reader(reader, name)?, None))
    }

    /// Takes named columns of equal length. NaN marks a missing value.
    pub fn from_columns(columns: impl IntoIterator<Item = (impl Into<String>, Vec<f64>)>) -> Result<Self> {
        let columns = columns.into_iter().map(|(name, values)| (name.into(), values)).collect();
        Ok(Self(steinfit_io::Table::from_columns(columns)?, None))
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.columns().iter().map(|column| column.name.as_str()).collect()
    }

    pub(crate) fn lines(&self) -> Result<Vec<u64>> {
        let (mut lines, first) = (Vec::new(), self.0.columns().iter().position(|it| it.is_number));
        self.0.scan(&[first.map_or(Field::Label(0), Field::Number)], |batch| {
            lines.extend(batch.lines);
            Result::<()>::Ok(())
        })?;
        Ok(lines)
    }

    /// Those of `candidates` that are modelled unless the user says otherwise: the number columns or, for spins
    /// that have none, the columns of labels.
    pub(crate) fn default_columns(
        &self,
        candidates: &[usize],
        is_binary: bool,
    ) -> Result<(Vec<usize>, Option<Warning>)> {
        let (numbers, texts): (Vec<usize>, Vec<usize>) =
            candidates.iter().partition(|it| self.0.columns()[**it].is_number);
        let labelled =
            if is_binary && !texts.is_empty() { labelled_spins(self, &texts)? } else { Vec::new() };
        if numbers.is_empty() || labelled.is_empty() {
            return Ok(([numbers, labelled].concat(), None));
        }
        let left_out = listed(labelled.iter().map(|it| &self.0.columns()[*it].name));
        let message =
            message!("only the number columns are modelled; to add {left_out}, give {}", Setting::Columns);
        Ok((numbers, Some(Warning::new("name", message))))
    }

    /// The column with this name, exactly or else uniquely ignoring case.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        let columns = self.0.columns();
        let matching = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..columns.len()).filter(|index| same(&columns[*index].name)).collect()
        };
        let mut found = matching(&|column| column == name);
        if found.is_empty() {
            found = matching(&|column| column.to_lowercase() == name.to_lowercase());
        }
        match found[..] {
            [index] => Ok(index),
            [] => Err(invalid!(
                "the data has no column `{name}`{}",
                alternatives(name, &self.names(), "columns")
            )),
            _ => {
                let candidates = listed(found.iter().map(|index| &columns[*index].name));
                Err(invalid!(
                    "`{name}` could be any of the columns {candidates}; give the exact name, or rename one"
                ))
            }
        }
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Table").field("columns", &self.names()).finish_non_exhaustive()
    }
}
