//! Columns that are already in memory.

use std::sync::Arc;

use super::{MISSING, Rows, SAMPLE_ROWS, Value, batch_rows};
use crate::error::quote;
use crate::labels::LabelCodes;
use crate::names::default_name;
use crate::table::{Format, Opened, Pass};
use crate::tally::Tally;
use crate::{Batch, Column, Error, Field};

/// Numbers that something else may own. NaN is missing.
pub type Numbers = Arc<dyn AsRef<[f64]> + Send + Sync>;

/// One column in memory.
pub enum Values {
    /// Numbers.
    Numbers(Numbers),
    /// Each row's place among the labels, or a negative number where it is missing; and the labels.
    Text(Vec<i64>, Vec<String>),
    /// The same, where the order of the labels has a meaning.
    Categories(Vec<i64>, Vec<String>),
}

impl Values {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => (**numbers).as_ref().len(),
            Self::Text(codes, _) | Self::Categories(codes, _) => codes.len(),
        }
    }

    fn at(&self, row: usize) -> Value<'_> {
        match self {
            Self::Numbers(numbers) => Value::Float((**numbers).as_ref()[row]),
            Self::Text(codes, labels) | Self::Categories(codes, labels) => {
                labels.get(codes[row] as usize).map_or(MISSING, |it| Value::Text(it.as_bytes()))
            }
        }
    }

    fn is_number(&self) -> bool {
        let mut tally = Tally::default();
        matches!(self, Self::Numbers(_)) || {
            (0..self.len().min(SAMPLE_ROWS)).for_each(|row| self.at(row).count_in(&mut tally));
            tally.is_number()
        }
    }
}

struct Memory {
    name: &'static str,
    values: Vec<Values>,
}

pub(crate) fn open(name: &'static str, named: Vec<(String, Values)>) -> Result<Opened, Error> {
    let rows = named.first().map_or(0, |(_, values)| values.len());
    if let Some((other, values)) = named.iter().find(|(_, values)| values.len() != rows) {
        let (first, other, count) = (quote(&named[0].0), quote(other), values.len());
        return Err(Error::new(
            name,
            format!("column {other} has {count} rows but {first} has {rows}; make them equal"),
        ));
    }
    if rows == 0 {
        return Err(Error::new(name, "there are no data rows"));
    }
    let (names, values): (Vec<_>, Vec<_>) = named.into_iter().unzip();
    let column = |(at, name): (usize, String)| Column {
        name: if name.is_empty() { default_name(at) } else { name },
        is_number: values[at].is_number(),
    };
    let columns = names.into_iter().enumerate().map(column).collect();
    Ok(Opened { columns, notes: Vec::new(), format: Box::new(Memory { name, values }) })
}

impl Format for Memory {
    fn numbers(&self, column: usize) -> Option<Numbers> {
        if let Values::Numbers(numbers) = &self.values[column] { Some(numbers.clone()) } else { None }
    }

    fn categories(&self, column: usize) -> Option<&[String]> {
        if let Values::Categories(_, labels) = &self.values[column] { Some(labels) } else { None }
    }

    fn start<'a>(&'a self, fields: &'a [Field], columns: &'a [Column]) -> Box<dyn Pass + 'a> {
        let total = self.values[0].len() as u64;
        Box::new(MemoryPass {
            values: &self.values,
            rows: Rows { name: self.name, fields, columns, done: 0, total },
        })
    }
}

struct MemoryPass<'a> {
    values: &'a [Values],
    rows: Rows<'a>,
}

impl Pass for MemoryPass<'_> {
    fn next_batch(&mut self, labels: &mut [LabelCodes]) -> Result<Option<Batch>, Error> {
        let Some(count) = self.rows.next_count(batch_rows(self.rows.fields.len())) else { return Ok(None) };
        let rows = self.rows.done as usize..self.rows.done as usize + count;
        self.rows.batch(count, labels, |_, writer| {
            let column = &self.values[writer.field.column()];
            match (column, writer.field) {
                (Values::Numbers(numbers), Field::Number(_) | Field::Limited(_))
                    if !has_infinity(&(**numbers).as_ref()[rows.clone()]) =>
                {
                    writer.values.extend_from_slice(&(**numbers).as_ref()[rows.clone()]);
                }
                _ => rows.clone().for_each(|row| writer.push(column.at(row))),
            }
            Ok(())
        })
    }
}

fn has_infinity(values: &[f64]) -> bool {
    // No early exit, so that the check vectorises.
    values.iter().fold(false, |found, value| found | value.is_infinite())
}
