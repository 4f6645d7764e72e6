//! The one rule for a table's columns: which are data, their names, and whether they hold numbers.

use std::collections::{HashMap, HashSet};

use crate::cell::Mark;
use crate::error::quote;
use crate::format::{Found, Opened, Stored};
use crate::tally::{self, Tally};
use crate::{Error, canonical, printable};

pub(crate) const MAX_COLUMNS: usize = 100_000;
const MAX_NAME_BYTES: usize = 4096;

/// One column of a [`Table`](crate::Table).
#[derive(Debug, Clone)]
pub struct Column {
    /// Unique within its table.
    pub name: String,
    /// Whether the values that are not missing are mostly numbers.
    pub is_number: bool,
    /// What it is taken for unless it is asked for by name.
    pub role: Role,
    /// Its labels in their own order, if it has one, as a data frame's categories do.
    pub categories: Option<Vec<String>>,
    pub(crate) position: usize,
    pub(crate) mark: Mark,
}

/// What a column is taken for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Numbers to model.
    Measurement,
    /// True or false, which can be read as 1 and 0.
    Flag,
    /// Names of things.
    Label,
    /// An index, times, lists, or nothing at all.
    NotData,
}

pub(crate) fn settle(opened: &mut Opened) -> Result<Vec<Column>, Error> {
    if opened.found.len() > MAX_COLUMNS {
        return Err(Error::too_wide(&opened.name));
    }
    let tallies = tally::of_text_columns(opened)?;
    let has_names = opened.found.iter().any(|it| !it.name.is_empty());
    let mut columns = Vec::new();
    for (position, (found, tally)) in opened.found.iter().zip(&tallies).enumerate() {
        let Found { name, stored, is_index, categories } = found;
        let is_empty = *stored == Stored::Empty || (*stored == Stored::Text && tally.is_empty());
        if is_made_up(name) || (has_names && name.is_empty() && (position == 0 || is_empty)) {
            continue;
        }
        if name.len() > MAX_NAME_BYTES {
            let problem = format!("the column name {} is longer than {MAX_NAME_BYTES} bytes", quote(name));
            return Err(Error::new(&opened.name, problem + "; shorten it"));
        }
        let is_number = matches!(stored, Stored::Numbers | Stored::Truths) || tally.is_number();
        let role = match stored {
            Stored::Times | Stored::Other => Role::NotData,
            _ if *is_index || is_empty => Role::NotData,
            _ if *stored == Stored::Truths || tally.is_truth() => Role::Flag,
            _ if is_number => Role::Measurement,
            _ => Role::Label,
        };
        let name =
            if name.is_empty() { format!("x{}", position + 1) } else { printable(name).replace('\n', " ") };
        let categories = categories.as_ref().map(|all| all.iter().map(|it| canonical(it).into()).collect());
        columns.push(Column { name, is_number, role, categories, position, mark: Mark::Point });
    }
    if columns.is_empty() {
        return Err(Error::new(&opened.name, "there are no columns of data"));
    }
    choose_marks(&mut columns, &tallies, opened);
    opened.notes.extend(rename_duplicates(&mut columns));
    Ok(columns)
}

/// Whether pandas made this name up for an index.
fn is_made_up(name: &str) -> bool {
    let is_level = name.starts_with("__index_level_") && name.ends_with("__");
    is_level || name == "__null_dask_index__" || name == "Unnamed: 0" || name.starts_with("Unnamed: 0.")
}

/// A column's own unambiguous numbers decide its decimal mark, or else those of the other columns.
fn choose_marks(columns: &mut [Column], tallies: &[Tally], opened: &mut Opened) {
    let numbers = || tallies.iter().filter(|tally| tally.is_number());
    let has_commas = numbers().any(|tally| tally.commas > tally.points);
    let has_points = numbers().any(|tally| tally.points > tally.commas);
    let has_semicolons = opened.grid.is_some_and(|it| it.has_semicolons);
    for column in columns.iter_mut().filter(|it| opened.found[it.position].stored == Stored::Text) {
        let (tally, name) = (&tallies[column.position], &column.name);
        let mut note = |how| opened.notes.push(format!("in column {}, a number such as {how}", quote(name)));
        if tally.commas + tally.points > 0 {
            column.mark = if tally.commas > tally.points { Mark::Comma } else { Mark::Point };
        } else if has_commas && (!has_points || tally.ambiguous_points > 0) {
            column.mark = Mark::Comma;
        } else if has_semicolons && !has_points && column.is_number {
            if tally.ambiguous_commas == tally.numbers {
                column.mark = Mark::Comma;
                note("1,234 was read as 1.234, not 1234");
            } else if tally.ambiguous_points > 0 && tally.whole > 0 {
                note("1.234 was not read as 1234");
            }
        }
    }
}

/// Numbers every column that shares a name, the first too, so that the bare name picks none by accident.
fn rename_duplicates(columns: &mut [Column]) -> Option<String> {
    let (mut taken, mut note) = (HashSet::new(), None);
    let repeated = columns.iter().filter(|column| !taken.insert(column.name.clone()));
    let mut last_suffix: HashMap<String, usize> = repeated.map(|column| (column.name.clone(), 0)).collect();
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
