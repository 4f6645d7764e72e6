//! Recognises a row of totals under a table, which would pass for one more observation.

use super::records::Cell;
use crate::{Batch, Field};

/// How many of the last rows are searched for a label.
pub(super) const FOOTER_ROWS: usize = 5;
/// Sums come from spreadsheets, which hold no more rows than this.
const MAX_SUMMED_ROWS: usize = 1 << 20;
const LABELS: [&str; 16] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "std",
    "stdev",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "mittelwert",
];

/// The row's first text, if that is a word such as "Total".
pub(super) fn label<'a>(cells: &[Cell<'a>]) -> Option<&'a [u8]> {
    let text = cells.iter().find(|cell| cell.text.first().is_some_and(u8::is_ascii_alphabetic))?.text;
    let word = text.strip_suffix(b":").unwrap_or(text);
    LABELS.iter().any(|label| label.as_bytes().eq_ignore_ascii_case(word)).then_some(text)
}

/// Finds a last row that is the sum of all the others, in every number field.
pub(super) struct Sums {
    columns: Vec<(usize, Sum)>,
    rows: usize,
    last_line: u64,
}

#[derive(Default)]
struct Sum {
    earlier: f64,
    largest: f64,
    terms: usize,
    last: f64,
}

impl Sums {
    pub fn new(fields: &[Field]) -> Self {
        let numbers = (0..fields.len()).filter(|&at| !matches!(fields[at], Field::Label(_)));
        Self { columns: numbers.map(|at| (at, Sum::default())).collect(), rows: 0, last_line: 0 }
    }

    pub fn add(&mut self, batch: &Batch) {
        self.rows += batch.lines.len();
        self.last_line = batch.lines.last().copied().unwrap_or(self.last_line);
        if self.rows > MAX_SUMMED_ROWS {
            self.columns.clear();
        }
        for (at, sum) in &mut self.columns {
            for &value in &batch.values[*at] {
                let term = std::mem::replace(&mut sum.last, value);
                if term.abs() > 0.0 {
                    sum.earlier += term;
                    sum.largest = sum.largest.max(term.abs());
                    sum.terms += 1;
                }
            }
        }
    }

    /// The last row's line and first value, if it holds totals.
    pub fn found(&self) -> Option<(u64, f64)> {
        // A sum that is no outlier, or has few terms, is too easily a coincidence.
        let is_total = |(_, sum): &(usize, Sum)| {
            (sum.last - sum.earlier).abs() <= 1e-9 * sum.last.abs()
                && sum.last.abs() > sum.largest
                && sum.terms >= 3
        };
        let terms: usize = self.columns.iter().map(|(_, sum)| sum.terms).sum();
        (terms >= 8 && self.columns.iter().all(is_total)).then(|| (self.last_line, self.columns[0].1.last))
    }
}
