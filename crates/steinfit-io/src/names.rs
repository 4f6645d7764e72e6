//! Column names: defaults, index columns, lengths and duplicates.

use std::collections::{HashMap, HashSet};

use crate::error::quote;
use crate::{Column, Error};

const MAX_NAME_BYTES: usize = 4096;

/// The name of an unnamed column, from its 0-based position.
pub(crate) fn default_name(position: usize) -> String {
    format!("x{}", position + 1)
}

/// Whether this is a name that pandas makes up for an index.
pub(crate) fn is_index_name(name: &str) -> bool {
    let is_level = name.starts_with("__index_level_") && name.ends_with("__");
    is_level || name == "__null_dask_index__" || name == "Unnamed: 0" || name.starts_with("Unnamed: 0.")
}

pub(crate) fn check_lengths(table: &str, columns: &[Column]) -> Result<(), Error> {
    let Some(long) = columns.iter().find(|column| column.name.len() > MAX_NAME_BYTES) else { return Ok(()) };
    let name = quote(&long.name);
    Err(Error::new(
        table,
        format!("the column name {name} is longer than {MAX_NAME_BYTES} bytes; shorten it"),
    ))
}

/// Numbers every column that shares a name, the first too, so that the bare name picks none by accident.
pub(crate) fn rename_duplicates(columns: &mut [Column]) -> Option<String> {
    let mut taken = HashSet::new();
    let mut last_suffix: HashMap<String, usize> = HashMap::new();
    for column in columns.iter() {
        if !taken.insert(column.name.clone()) {
            last_suffix.insert(column.name.clone(), 0);
        }
    }
    let mut note = None;
    for column in columns {
        let Some(suffix) = last_suffix.get_mut(&column.name) else { continue };
        let renamed = loop {
            *suffix += 1;
            let candidate = format!("{}_{suffix}", column.name);
            if taken.insert(candidate.clone()) {
                break candidate;
            }
        };
        note.get_or_insert_with(|| {
            let (old, new) = (quote(&column.name), quote(&renamed));
            format!("several columns are named {old}; columns that share a name are numbered, from {new} on")
        });
        column.name = renamed;
    }
    note
}
