//! Columns that are already in memory.

use std::sync::Arc;

use super::{MAX_PART_ROWS, in_parts};
use crate::Error;
use crate::error::quote;
use crate::format::{Format, Found, Opened, Parts, Stored};
use crate::writer::{MISSING, Value, Writer};

const NAME: &str = "the table";

/// Numbers that something else may own. NaN is missing.
pub type Numbers = Arc<dyn AsRef<[f64]> + Send + Sync>;

/// One column in memory.
pub enum Values {
    /// Numbers.
    Numbers(Numbers),
    /// Truth values, as 1 and 0.
    Truths(Numbers),
    /// Each row's place among the labels, or a negative number where it is missing; and the labels.
    Text(Vec<i64>, Vec<String>),
    /// The same, where the order of the labels has a meaning.
    Categories(Vec<i64>, Vec<String>),
    /// The same, for dates, times, durations and periods.
    Times(Vec<i64>, Vec<String>),
    /// So many lists or complex numbers.
    Other(usize),
    /// A data frame's index.
    Index(Box<Values>),
}

impl Values {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) | Self::Truths(numbers) => (**numbers).as_ref().len(),
            Self::Text(codes, _) | Self::Categories(codes, _) | Self::Times(codes, _) => codes.len(),
            Self::Other(rows) => *rows,
            Self::Index(values) => values.len(),
        }
    }

    fn found(self, name: String) -> (Found, Self) {
        let (stored, categories) = match self {
            Self::Index(values) => {
                let (found, values) = values.found(name);
                return (Found { is_index: true, ..found }, values);
            }
            Self::Numbers(ref all) if (**all).as_ref().iter().all(|it| it.is_nan()) => (Stored::Empty, None),
            Self::Numbers(_) => (Stored::Numbers, None),
            Self::Truths(_) => (Stored::Truths, None),
            Self::Text(..) => (Stored::Text, None),
            Self::Categories(_, ref labels) => (Stored::Text, Some(labels.clone())),
            Self::Times(..) => (Stored::Times, None),
            Self::Other(_) => (Stored::Other, None),
        };
        (Found { categories, ..Found::new(name, stored) }, self)
    }
}

pub(crate) fn open(named: Vec<(String, Values)>) -> Result<Opened, Error> {
    let rows = named.first().map_or(0, |(_, values)| values.len());
    if let Some((other, values)) = named.iter().find(|(_, values)| values.len() != rows) {
        let (first, other, count) = (quote(&named[0].0), quote(other), values.len());
        let problem = format!("column {other} has {count} rows but {first} has {rows}; make them equal");
        return Err(Error::new(NAME, problem));
    }
    if rows == 0 {
        return Err(Error::new(NAME, "there are no data rows"));
    }
    let (found, values): (_, Vec<Values>) = named.into_iter().map(|(name, it)| it.found(name)).unzip();
    Ok(Opened::new(NAME, found, values))
}

impl Format for Vec<Values> {
    fn numbers(&self, position: usize) -> Option<Numbers> {
        if let Values::Numbers(it) | Values::Truths(it) = &self[position] { Some(it.clone()) } else { None }
    }

    fn parts(self: Arc<Self>, blank: Vec<Writer>) -> Parts {
        in_parts(self[0].len(), MAX_PART_ROWS, blank, move |rows, part| {
            for writer in &mut part.writers {
                match &self[writer.position] {
                    Values::Numbers(numbers) | Values::Truths(numbers) => {
                        let numbers = &(**numbers).as_ref()[rows.clone()];
                        // No early exit, so that the check vectorises.
                        if writer.field.is_number()
                            && !numbers.iter().fold(false, |any, it| any | it.is_infinite())
                        {
                            writer.values.extend_from_slice(numbers);
                        } else {
                            numbers.iter().for_each(|number| writer.push(Value::Float(*number)));
                        }
                    }
                    Values::Text(codes, labels)
                    | Values::Categories(codes, labels)
                    | Values::Times(codes, labels) => {
                        let labels = codes[rows.clone()].iter().map(|code| labels.get(*code as usize));
                        labels
                            .for_each(|it| writer.push(it.map_or(MISSING, |it| Value::Text(it.as_bytes()))));
                    }
                    Values::Other(_) | Values::Index(_) => {
                        unreachable!("these are refused or unwrapped first")
                    }
                }
            }
            Ok(())
        })
    }
}
