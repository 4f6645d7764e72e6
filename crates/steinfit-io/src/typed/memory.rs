//! Columns of numbers that are already in memory.

use super::{Rows, Value, batch_rows};
use crate::error::quote;
use crate::labels::LabelCodes;
use crate::names::default_name;
use crate::table::{Format, Opened, Pass};
use crate::{Batch, Column, Error, Field};

struct Memory {
    name: &'static str,
    values: Vec<Vec<f64>>,
}

pub(crate) fn open(name: &'static str, named: Vec<(String, Vec<f64>)>) -> Result<Opened, Error> {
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
        is_number: true,
    };
    let columns = names.into_iter().enumerate().map(column).collect();
    Ok(Opened { columns, notes: Vec::new(), format: Box::new(Memory { name, values }) })
}

impl Format for Memory {
    fn start<'a>(&'a self, fields: &'a [Field], columns: &'a [Column]) -> Box<dyn Pass + 'a> {
        let total = self.values[0].len() as u64;
        Box::new(MemoryPass {
            values: &self.values,
            rows: Rows { name: self.name, fields, columns, done: 0, total },
        })
    }
}

struct MemoryPass<'a> {
    values: &'a [Vec<f64>],
    rows: Rows<'a>,
}

impl Pass for MemoryPass<'_> {
    fn next_batch(&mut self, labels: &mut [LabelCodes]) -> Result<Option<Batch>, Error> {
        let Some(count) = self.rows.next_count(batch_rows(self.rows.fields.len())) else { return Ok(None) };
        let start = self.rows.done as usize;
        self.rows.batch(count, labels, |_, writer| {
            let values = &self.values[writer.field.column()][start..start + count];
            // No early exit, so that the check vectorises.
            let has_infinity = values.iter().fold(false, |found, value| found | value.is_infinite());
            if has_infinity || matches!(writer.field, Field::Label(_)) {
                values.iter().for_each(|&value| writer.push(Value::Float(value)));
            } else {
                writer.values.extend_from_slice(values);
            }
            Ok(())
        })
    }
}
