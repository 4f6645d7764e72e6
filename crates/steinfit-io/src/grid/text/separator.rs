//! The choice of the separator that makes the best table of a text.

use super::records::{LINES, Malformed, Records, SPACES, blanked};
use crate::Error;
use crate::cell::{Mark, Reading};
use crate::error::quote;
use crate::grid::sample::{Place, Row, Sample};

/// In order of preference: a later one is more likely to be part of a cell.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', SPACES];

/// The separator, and where the table starts.
pub(super) fn detect(text: &[u8], name: &str, notes: &mut Vec<String>) -> Result<(u8, Place), Error> {
    let (start, spaced) = (Place::default(), blanked(text.to_vec(), SPACES));
    let split =
        |separator| Records::new(if separator == SPACES { &spaced } else { text }, separator, start).sample();
    let lines = split(LINES).0;
    if let Some(first) = lines.rows.first()
        && let Some(&[b's', b'e', b'p', b'=', separator]) = text[first.start.offset..].first_chunk()
        && first.text(0).len() <= 5
        && (separator.is_ascii_punctuation() || separator == b'\t')
    {
        return Ok((separator, first.end));
    }
    let mut best: Option<(Sample, _)> = None;
    for (sample, fault) in SEPARATORS.into_iter().map(split) {
        if let Some((place, Malformed::TooWide)) = fault {
            return Err(Malformed::TooWide.error(name, place));
        }
        if let Some(score) = sample.score().filter(|score| best.as_ref().is_none_or(|(_, best)| score > best))
        {
            best = Some((sample, score));
        }
    }
    let Some((best, _)) = best else { return Ok((LINES, start)) };
    let is_one_column = if best.separator == b',' && best.width <= 2 && !best.header_fits() {
        lines.are_decimal_commas(notes)
    } else {
        // One column of words, or of numbers with comments, is not split at its spaces.
        best.separator == SPACES && !best.header_fits() && best.number_bytes() == 0
    };
    Ok((if is_one_column { LINES } else { best.separator }, start))
}

impl Sample<'_> {
    /// The first row of the usual width that has a number.
    fn first_numbers(&self) -> Option<usize> {
        self.rows.iter().position(|row| row.cells.len() == self.width && row.has_number())
    }

    /// Whether a row of words above the numbers has as many cells as they do.
    fn header_fits(&self) -> bool {
        let above = &self.rows[..self.first_numbers().unwrap_or(self.rows.len().min(1))];
        self.width > 1 && above.iter().any(|row| row.cells.len() == self.width && !row.has_number())
    }

    fn number_bytes(&self) -> usize {
        let cells = self.rows.iter().flat_map(|row| row.cells.iter().zip(&row.readings));
        cells
            .filter(|(_, reading)| matches!(reading, Reading::Number { .. }))
            .map(|(cell, _)| cell.text.len())
            .sum()
    }

    /// Higher is better; `None` if the separator does not split the table.
    fn score(&self) -> Option<(bool, bool, bool, usize)> {
        if self.width < 2 {
            // Rows that lack the header's separator are ragged, and not one column with a long name.
            let header = &self.rows[self.first_numbers()?.checked_sub(1)?];
            let is_split = header.cells.len() > 1 && self.separator != SPACES;
            return is_split.then_some((false, false, false, 0));
        }
        let ends_in_comma = |row: &Row| row.text(0).ends_with(b",");
        if self.separator == SPACES && self.rows.iter().all(ends_in_comma) {
            return None;
        }
        let (number_bytes, header_fits) = (self.number_bytes(), self.header_fits());
        // Where several separators fit the header, the order of preference decides.
        Some((true, number_bytes > 0, header_fits, if header_fits { 0 } else { number_bytes }))
    }

    /// Whether these whole lines, such as `12,5`, are one column and not two.
    fn are_decimal_commas(&self, notes: &mut Vec<String>) -> bool {
        let Some(first) = self.first_numbers() else { return false };
        let body = &self.rows[first..];
        let numbers = || body.iter().filter(|row| row.is_number(0));
        let mark = |row: &Row| match row.readings[0] {
            Reading::Number { mark, .. } => mark,
            _ => None,
        };
        let words = body.iter().filter(|row| row.readings[0] == Reading::Word).count();
        let commas = numbers().filter(|row| mark(row) == Some(Mark::Comma)).count();
        let header = self.rows[..first].last().map(|row| &row.cells[0]);
        if commas <= words || header.is_some_and(|cell| !cell.quoted && cell.text.contains(&b',')) {
            return false;
        }
        if let Some(header) = header {
            if body[0].follows_empty_row {
                let name = quote(&header.text);
                notes.push(format!(
                    "{name} was read as the name of one column with decimal commas, not as a title"
                ));
            }
            let counts_rows =
                |(index, row): (usize, &Row)| row.text(0).starts_with(format!("{},", index + 1).as_bytes());
            return body.len() < 5 || !body.iter().enumerate().all(counts_rows);
        }
        let has_leading_zero =
            |row: &Row| matches!(row.text(0).rsplit(|&byte| byte == b',').next(), Some([b'0', _, ..]));
        let is_one_column = numbers().any(|row| mark(row).is_none() || has_leading_zero(row));
        if words == 0 {
            let shown = quote(body[0].text(0));
            let choice = if is_one_column { "one number with a decimal comma" } else { "two whole numbers" };
            notes.push(format!("a line such as {shown} was read as {choice}; add a header row to settle it"));
        }
        is_one_column
    }
}
