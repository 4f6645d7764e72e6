//! Formats whose columns have types, so that nothing about their layout is guessed.

pub(crate) mod memory;
pub(crate) mod npy;
pub(crate) mod parquet;

use crate::cell::{self, Mark};
use crate::labels::LabelCodes;
use crate::tally::Tally;
use crate::{Batch, Column, Error, Field, Limit};

/// About how many values a batch holds.
const BATCH_VALUES: usize = 1 << 19;
const MAX_BATCH_ROWS: usize = 1 << 16;
/// How many rows decide whether a column of strings holds numbers.
const SAMPLE_ROWS: usize = 1000;

fn batch_rows(columns: usize) -> usize {
    (BATCH_VALUES / columns.max(1)).clamp(16, MAX_BATCH_ROWS)
}

#[derive(Clone, Copy)]
enum Value<'a> {
    /// NaN is missing.
    Float(f64),
    /// Exact, so that long identifiers stay distinct.
    Integer(i128),
    Text(&'a [u8]),
    /// A date or time, as a count of the file's own unit.
    Time(i128),
}

const MISSING: Value = Value::Float(f64::NAN);

impl Value<'_> {
    #[inline]
    fn number(self) -> Result<f64, String> {
        match self {
            Self::Float(value) if value.is_infinite() => Err(cell::complaint(value.to_string().as_bytes())),
            Self::Float(value) => Ok(value),
            Self::Integer(value) => Ok(value as f64),
            Self::Text(text) => {
                cell::number(text.trim_ascii(), Mark::Point).ok_or_else(|| cell::complaint(text.trim_ascii()))
            }
            Self::Time(_) => {
                Err("a date or time is not a number; convert it to one in a unit of your choice".into())
            }
        }
    }

    fn code(self, labels: &mut LabelCodes) -> f64 {
        match self {
            Self::Float(value) if value.is_nan() => f64::NAN,
            // Adding zero makes −0 the same label as 0.
            Self::Float(value) => labels.code((value + 0.0).to_string().as_bytes()),
            Self::Integer(value) | Self::Time(value) => labels.code(value.to_string().as_bytes()),
            Self::Text(text) if cell::is_missing(text.trim_ascii()) => f64::NAN,
            Self::Text(text) => labels.code(text.trim_ascii()),
        }
    }

    fn count_in(self, tally: &mut Tally) {
        if let Self::Text(text) = self {
            tally.add(text.trim_ascii());
        }
    }
}

/// Turns one column's values into one field of a batch.
struct FieldWriter<'a> {
    field: Field,
    labels: &'a mut LabelCodes,
    values: Vec<f64>,
    limits: Vec<Limit>,
    first_problem: Option<(usize, String)>,
}

impl FieldWriter<'_> {
    #[inline]
    fn push(&mut self, value: Value) {
        let value = match self.field {
            Field::Label(_) => value.code(self.labels),
            Field::Number(_) | Field::Limited(_) => value.number().unwrap_or_else(|problem| {
                if let (Field::Limited(_), Value::Text(text)) = (self.field, value)
                    && let Some((number, limit)) = cell::limit(text.trim_ascii(), Mark::Point)
                {
                    self.limits.push(Limit { row: self.values.len(), ..limit });
                    return number;
                }
                self.first_problem.get_or_insert((self.values.len(), problem));
                f64::NAN
            }),
        };
        self.values.push(value);
    }
}

/// The part of a pass that the typed formats share.
struct Rows<'a> {
    name: &'a str,
    fields: &'a [Field],
    columns: &'a [Column],
    done: u64,
    total: u64,
}

impl Rows<'_> {
    /// How many rows come next, in batches of at most `limit`; `None` at the end.
    fn next_count(&self, limit: usize) -> Option<usize> {
        Some((self.total - self.done).min(limit as u64) as usize).filter(|&count| count > 0)
    }

    /// The next `count` rows, which `fill` supplies for each field's index in turn.
    fn batch(
        &mut self,
        count: usize,
        labels: &mut [LabelCodes],
        mut fill: impl FnMut(usize, &mut FieldWriter) -> Result<(), Error>,
    ) -> Result<Option<Batch>, Error> {
        let (mut values, mut limits) = (Vec::with_capacity(self.fields.len()), Vec::new());
        for (index, (&field, labels)) in self.fields.iter().zip(labels).enumerate() {
            let mut writer = FieldWriter {
                field,
                labels,
                values: Vec::with_capacity(count),
                limits: Vec::new(),
                first_problem: None,
            };
            fill(index, &mut writer)?;
            if let Some((offset, problem)) = writer.first_problem {
                let row = format!("{}, row {}", self.name, self.done + offset as u64 + 1);
                return Err(Error::in_cell(row, &self.columns[field.column()], problem));
            }
            values.push(writer.values);
            limits.extend(writer.limits.into_iter().map(|it| Limit { field: index, ..it }));
        }
        let lines = (self.done + 1..self.done + 1 + count as u64).collect();
        self.done += count as u64;
        Ok(Some(Batch { lines, values, limits, progress: self.done as f64 / self.total as f64 }))
    }
}
