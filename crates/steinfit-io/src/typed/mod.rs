//! Formats whose columns have types, so that nothing about their layout is guessed.

pub(crate) mod memory;
pub(crate) mod npy;
pub(crate) mod parquet;

use std::ops::Range;

use crate::Error;
use crate::format::{Part, Parts};
use crate::writer::Writer;

/// About how many values a part holds.
const PART_VALUES: usize = 1 << 19;
pub(crate) const MAX_PART_ROWS: usize = 1 << 16;

/// Parts of at most `limit` rows, whose cells `fill` supplies.
pub(crate) fn in_parts(
    rows: usize,
    limit: usize,
    blank: Vec<Writer>,
    mut fill: impl FnMut(Range<usize>, &mut Part) -> Result<(), Error> + Send + 'static,
) -> Parts {
    let step = (PART_VALUES / blank.len().max(1)).clamp(16, MAX_PART_ROWS).min(limit);
    Box::new((0..rows).step_by(step).map(move |first| {
        let end = rows.min(first + step);
        let (lines, progress) = ((first as u64 + 1..end as u64 + 1).collect(), end as f64 / rows as f64);
        let mut part = Part { lines, writers: blank.clone(), progress, ..Part::default() };
        part.writers.iter_mut().for_each(|it| it.values.reserve(end - first));
        fill(first..end, &mut part).map(|()| part)
    }))
}

/// The parts of tables with these numbers of rows, one below another.
fn stacked(rows: Vec<usize>, mut open: impl FnMut(usize) -> Result<Parts, Error> + Send + 'static) -> Parts {
    let (total, mut end) = (rows.iter().sum::<usize>() as f64, 0);
    Box::new(rows.into_iter().enumerate().filter(|(_, rows)| *rows > 0).flat_map(move |(index, rows)| {
        let before = end;
        end += rows as u64;
        let parts = open(index).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        parts.map(move |part| {
            let mut part = part?;
            part.lines.iter_mut().for_each(|line| *line += before);
            Ok(Part { progress: (before as f64 + part.progress * rows as f64) / total, ..part })
        })
    }))
}
