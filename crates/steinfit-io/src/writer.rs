//! The one rule for a cell's value, as a number or as a label.

use crate::cell::{self, Mark};
use crate::labels::LabelCodes;
use crate::{Field, Limit};

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    /// NaN is missing.
    Float(f64),
    /// Exact, so that long identifiers stay distinct.
    Integer(i128),
    Text(&'a [u8]),
    /// In nanoseconds since 1970.
    Date(i128),
    /// Any other time, as a count of the file's own unit.
    Time(i128),
}

pub(crate) const MISSING: Value = Value::Float(f64::NAN);

/// Turns a run of one column's cells into one field of a batch.
#[derive(Clone)]
pub(crate) struct Writer {
    /// Among the format's columns.
    pub position: usize,
    pub field: Field,
    pub mark: Mark,
    is_flag: bool,
    pub values: Vec<f64>,
    pub labels: LabelCodes,
    pub limits: Vec<Limit>,
    /// The first cell that is no number: its place, and why.
    pub problem: Option<(usize, String)>,
}

impl Writer {
    pub fn new(position: usize, field: Field, mark: Mark, is_flag: bool) -> Self {
        let (values, labels, limits) = Default::default();
        Self { position, field, mark, is_flag, values, labels, limits, problem: None }
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        let value = if self.field.is_number() { self.number(value) } else { self.code(value) };
        self.values.push(value);
    }

    #[inline]
    fn number(&mut self, value: Value) -> f64 {
        match value {
            Value::Float(value) if value.is_infinite() => self.other_text(value.to_string().as_bytes()),
            Value::Float(value) => value,
            Value::Integer(value) => value as f64,
            Value::Text(text) => cell::number(text.trim_ascii(), self.mark)
                .unwrap_or_else(|| self.other_text(text.trim_ascii())),
            Value::Date(_) | Value::Time(_) => self.refuse(|| {
                "a date or time is not a number; convert it to one in a unit of your choice".into()
            }),
        }
    }

    fn other_text(&mut self, text: &[u8]) -> f64 {
        if let (Field::Limited(_), Some((number, limit))) = (self.field, cell::limit(text, self.mark)) {
            self.limits.push(Limit { row: self.values.len(), ..limit });
            return number;
        }
        cell::truth(text).filter(|_| self.is_flag).unwrap_or_else(|| self.refuse(|| cell::complaint(text)))
    }

    fn refuse(&mut self, why: impl FnOnce() -> String) -> f64 {
        self.problem.get_or_insert_with(|| (self.values.len(), why()));
        f64::NAN
    }

    fn code(&mut self, value: Value) -> f64 {
        match value {
            Value::Float(value) if value.is_nan() => f64::NAN,
            // Adding zero makes −0 the same label as 0.
            Value::Float(value) => self.labels.code((value + 0.0).to_string().as_bytes()),
            Value::Integer(value) | Value::Time(value) => self.labels.code(value.to_string().as_bytes()),
            Value::Date(nanos) => {
                let (seconds, rest) =
                    (nanos.div_euclid(1_000_000_000) as i64, nanos.rem_euclid(1_000_000_000) as u32);
                let date =
                    chrono::DateTime::from_timestamp(seconds, rest).map(|it| it.naive_utc().to_string());
                self.labels
                    .code(date.unwrap_or_else(|| nanos.to_string()).trim_end_matches(" 00:00:00").as_bytes())
            }
            Value::Text(text) if cell::is_missing(text.trim_ascii()) => f64::NAN,
            Value::Text(text) => self.labels.code(text.trim_ascii()),
        }
    }
}
