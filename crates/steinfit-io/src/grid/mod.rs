//! Tables that a person laid out, in text or on a sheet, whose titles, header and totals have to be found.

mod header;
mod sample;
pub(crate) mod sheet;
pub(crate) mod text;
mod totals;

use self::sample::{Place, Sample};
pub(crate) use self::totals::Totals;
use crate::error::quote;
use crate::format::Grid;

struct Layout {
    /// One for each cell of a row, not counting empty ones at its end. An unnamed column's is empty.
    names: Vec<String>,
    data_start: Place,
    grid: Grid,
}

impl Layout {
    /// The sample must have a row.
    fn find(sample: &Sample, notes: &mut Vec<String>) -> Self {
        let header::Header { mut names, data_start } = header::find(sample, notes);
        let data = || sample.rows.iter().filter(|row| row.start.offset >= data_start.offset);
        let named_width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let stated_width = if names.is_empty() { sample.width } else { names.len() };
        let used_width = data().map(|row| row.used()).filter(|&used| used <= stated_width).max().unwrap_or(0);
        let body = data().rev().skip(totals::FOOTER_ROWS);
        let total = body.filter_map(|row| Some((row.line(), totals::label(&row.cells)?))).last();
        notes.extend(total.map(|(line, label)| {
            format!(
                "rows such as {} on line {line} were read as data; delete them if they summarise others",
                quote(label)
            )
        }));
        let has_semicolons = sample.separator == b';';
        let grid =
            Grid { has_header: !names.is_empty(), has_total_category: total.is_some(), has_semicolons };
        names.resize(named_width.max(used_width), String::new());
        Self { names, data_start, grid }
    }
}
