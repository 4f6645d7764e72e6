//! A block of rows as CSV, or as JSON objects.

use std::io::{self, Write};

use serde_json::Value;
use steinfit::RowValues;
use steinfit_front::text_cells;

/// Named columns, perhaps after one that numbers the rows.
pub struct Rows<'a> {
    pub index: Option<(&'a str, &'a [u64])>,
    pub names: &'a [String],
    pub columns: &'a [Vec<f64>],
    /// What 0, 1, … stand for in each column of text.
    pub labels: &'a [Vec<String>],
}

impl<'a> Rows<'a> {
    pub fn numbered(title: &'a str, values: &'a RowValues) -> Self {
        Self {
            index: Some((title, &values.lines)),
            names: &values.names,
            columns: &values.columns,
            labels: &[],
        }
    }

    fn label(&self, column: usize, row: usize) -> Option<&str> {
        Some(self.labels.get(column)?.get(self.columns[column][row] as usize)?)
    }

    pub fn write_csv(&self, out: &mut dyn Write, with_header: bool) -> io::Result<()> {
        if with_header {
            let index = self.index.iter().map(|(title, _)| *title);
            out.write_all(&text_cells(index.chain(self.names.iter().map(String::as_str)))?)?;
            writeln!(out)?;
        }
        for row in 0..self.columns[0].len() {
            self.index.iter().try_for_each(|(_, numbers)| write!(out, "{},", numbers[row]))?;
            for (index, value) in self.columns.iter().map(|column| column[row]).enumerate() {
                match self.label(index, row) {
                    Some(label) => out.write_all(&text_cells([label])?)?,
                    None if value.is_nan() => {}
                    None if value.fract() == 0.0 && value.abs() < 1e15 => write!(out, "{value}")?,
                    None => write!(out, "{value:?}")?,
                }
                out.write_all(if index + 1 < self.columns.len() { b"," } else { b"\n" })?;
            }
        }
        Ok(())
    }

    /// Items of an array, each on a new line.
    pub fn write_json(&self, out: &mut dyn Write, is_first_block: bool) -> io::Result<()> {
        let keys = self.names.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        for row in 0..self.columns[0].len() {
            write!(out, "{}\n{{", if is_first_block && row == 0 { "" } else { "," })?;
            self.index
                .iter()
                .try_for_each(|(title, numbers)| write!(out, r#""{title}":{},"#, numbers[row]))?;
            for (index, (key, column)) in keys.iter().zip(self.columns).enumerate() {
                let value = self.label(index, row).map_or(Value::from(column[row]), Value::from);
                write!(out, "{key}:{value}{}", if index + 1 < keys.len() { ',' } else { '}' })?;
            }
        }
        Ok(())
    }
}
