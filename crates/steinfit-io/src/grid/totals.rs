//! Recognises a row of totals under a table, which would pass for one more observation.

use super::sample::Cell;
use crate::{Batch, Field};

/// How many of the last rows are searched for a label.
pub(super) const FOOTER_ROWS: usize = 5;
/// Sums come from spreadsheets, which hold no more rows than this.
const MAX_SUMMED_ROWS: usize = 1 << 20;
const LABELS: &str = "total,totals,grand total,subtotal,sum,mean,average,avg,median,std,stdev,summe,gesamt,totale,totaal,mittelwert";

/// The row's first text, if that is a word such as "Total".
pub(super) fn label<'a>(cells: &'a [Cell]) -> Option<&'a [u8]> {
    let text = &cells.iter().find(|cell| cell.text.first().is_some_and(u8::is_ascii_alphabetic))?.text;
    let word = text.strip_suffix(b":").unwrap_or(text);
    LABELS.split(',').any(|label| label.as_bytes().eq_ignore_ascii_case(word)).then_some(text)
}

/// Finds a last row that has such a label, or is the sum of all the others in every number field.
pub(crate) struct Totals {
    columns: Vec<(usize, Sum)>,
    rows: usize,
    footer: Vec<(u64, Option<String>)>,
}

#[derive(Default)]
struct Sum {
    earlier: f64,
    largest: f64,
    terms: usize,
    last: f64,
}

impl Totals {
    pub fn new(fields: &[Field]) -> Self {
        let numbers = (0..fields.len()).filter(|&at| fields[at].is_number());
        Self { columns: numbers.map(|at| (at, Sum::default())).collect(), rows: 0, footer: Vec::new() }
    }

    /// Only a grid's rows have a footer.
    pub fn add(&mut self, batch: &Batch, footer: Vec<(u64, Option<String>)>) {
        if footer.is_empty() {
            return;
        }
        self.rows += batch.lines.len();
        self.footer.extend(footer);
        self.footer.drain(..self.footer.len().saturating_sub(FOOTER_ROWS));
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

    /// The line of a row of totals, and what to tell the user.
    pub fn fault(&self, has_total_category: bool) -> Option<(u64, String)> {
        // A label that repeats is a category of a sorted table.
        if let Some((line, Some(label))) = self.footer.iter().find(|(_, label)| label.is_some())
            && self.footer.iter().filter(|(_, other)| other.as_ref() == Some(label)).count() == 1
            && !has_total_category
        {
            let remedy = "delete it, or give it another label if it is data";
            return Some((*line, format!("the row {label} looks like a summary of the others; {remedy}")));
        }
        // A sum that is no outlier, or has few terms, is too easily a coincidence.
        let is_total = |(_, sum): &(usize, Sum)| {
            (sum.last - sum.earlier).abs() <= 1e-9 * sum.last.abs()
                && sum.last.abs() > sum.largest
                && sum.terms >= 3
        };
        let terms: usize = self.columns.iter().map(|(_, sum)| sum.terms).sum();
        let (_, first) = self.columns.first().filter(|_| terms >= 8 && self.columns.iter().all(is_total))?;
        let remedy = "delete the row if it holds totals, or move it up if it is data";
        Some((self.footer.last()?.0, format!("{} is the sum of the rows above it; {remedy}", first.last)))
    }
}
