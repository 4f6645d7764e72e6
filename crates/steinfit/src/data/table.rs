//! The data that users hand in.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use steinfit_io::{Role, Values, canonical};

use super::{Partitions, labelled_spins};
use crate::base::{Result, Setting, Warning, alternatives, encoding_advice, listed};

/// Named columns of data. A table on disk is read in blocks, so it need not fit in memory.
pub struct Table(
    pub(crate) steinfit_io::Table,
    /// Where the rows are, if the first only describes their columns.
    pub(crate) Option<Arc<dyn Partitions>>,
);

impl Table {
    /// Opens delimited text, a .npy, Parquet or xlsx file, or a folder of Parquet files.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with_encoding(path, None)
    }

    /// The same, for text in an encoding such as `windows-1252`. `None` is UTF-8, and a byte-order mark overrules it.
    pub fn open_with_encoding(path: impl AsRef<Path>, encoding: Option<&str>) -> Result<Self> {
        Ok(Self(steinfit_io::Table::open(path.as_ref(), encoding)?, None))
    }

    /// Reads a file in any of those formats from a stream; `name` stands for it in messages.
    pub fn from_reader(reader: impl Read, name: &str) -> Result<Self> {
        Self::from_reader_with_encoding(reader, name, None)
    }

    /// The same, for text in another encoding.
    pub fn from_reader_with_encoding(reader: impl Read, name: &str, encoding: Option<&str>) -> Result<Self> {
        Ok(Self(steinfit_io::Table::from_reader(reader, name, encoding)?, None))
    }

    /// Takes named columns of equal length. NaN marks a missing value.
    pub fn from_columns(columns: impl IntoIterator<Item = (impl Into<String>, Vec<f64>)>) -> Result<Self> {
        let columns =
            columns.into_iter().map(|(name, values)| (name.into(), Values::Numbers(Arc::new(values))));
        Ok(Self(steinfit_io::Table::from_values(columns.collect())?, None))
    }

    pub(crate) fn role(&self, column: usize) -> Role {
        self.0.columns()[column].role
    }

    /// What to warn of once the `used` columns have been read.
    pub(crate) fn warnings<'a>(&self, mut used: impl Iterator<Item = &'a String>) -> Vec<Warning> {
        let garbled = used.find(|name| name.contains(char::REPLACEMENT_CHARACTER)).map(|name| {
            warning!("input", "the name `{name}` has bytes that could not be decoded{}", encoding_advice())
        });
        self.0.notes().into_iter().map(|note| Warning::new("input", note)).chain(garbled).collect()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.columns().iter().map(|column| column.name.as_str()).collect()
    }

    pub(crate) fn lines(&self) -> Result<Vec<u64>> {
        let mut lines = Vec::new();
        self.0.scan(&[], |batch| {
            lines.extend(batch.lines);
            Result::<()>::Ok(())
        })?;
        Ok(lines)
    }

    /// Those of `candidates` that are modelled unless the user says otherwise: the measurements or, if there are
    /// none, the flags. Spins take both, and else the columns of labels.
    pub(crate) fn default_columns(
        &self,
        candidates: &[usize],
        is_binary: bool,
    ) -> Result<(Vec<usize>, Option<Warning>)> {
        let with = |roles: &[Role]| -> Vec<usize> {
            candidates.iter().copied().filter(|it| roles.contains(&self.role(*it))).collect()
        };
        let (mut numbers, texts) = (with(&[Role::Measurement]), with(&[Role::Label]));
        if is_binary || numbers.is_empty() {
            numbers = with(&[Role::Measurement, Role::Flag]);
        }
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

    /// The column with this name, exactly or else uniquely ignoring case and how it is spelt in Unicode.
    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        let columns = self.0.columns();
        let matching = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..columns.len()).filter(|index| same(&columns[*index].name)).collect()
        };
        let mut found = matching(&|column| column == name);
        if found.is_empty() {
            let folded = |name: &str| canonical(name).replace('\n', " ").to_lowercase();
            found = matching(&|column| folded(column) == folded(name));
        }
        match found[..] {
            [index] => Ok(index),
            [] if !name.is_ascii()
                && columns.iter().any(|it| it.name.contains(char::REPLACEMENT_CHARACTER)) =>
            {
                Err(invalid!(
                    "the data has no column `{name}`, but some of its names could not be decoded{}",
                    encoding_advice()
                ))
            }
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
