//! One pass over delimited text, with pieces parsed in parallel and merged in order.
//!
//! Each piece is parsed as if it began a record. When the one before ends inside quotes that was
//! wrong, and the piece is parsed again with the unfinished record in front.

use std::sync::Arc;

use rayon::prelude::*;

use super::Text;
use super::pieces::{MAX_RECORD_BYTES, Piece, Pieces};
use super::plain::PlainRows;
use super::records::{Malformed, Record, Records, blanked};
use crate::Error;
use crate::error::quote;
use crate::format::{Format, Part, Parts};
use crate::grid::sample::Place;
use crate::grid::totals::{self, FOOTER_ROWS};
use crate::writer::{Value, Writer};

/// The most text that is parsed at a time.
const WAVE_BYTES: usize = 4 << 20;
const MIN_PIECE_BYTES: usize = 256 << 10;

/// A piece and what it holds. Lines count from its start.
struct Parsed {
    text: Vec<u8>,
    part: Part,
    /// The end of the last good record.
    end: Place,
    /// Why the next is not one: a fault, or its number of cells.
    stop: Option<Result<usize, Malformed>>,
}

impl Format for Text {
    fn parts(self: Arc<Self>, blank: Vec<Writer>) -> Parts {
        let (mut unfinished, mut lines) = (Vec::new(), self.data_start.lines);
        let mut parsed = self.clone().parse_all(blank.clone());
        Box::new(std::iter::from_fn(move || {
            let mut next = match parsed.next() {
                None if unfinished.drain(..).len() == 0 => return None,
                None => {
                    return Some(Err(
                        Malformed::OpenQuote.error(&self.source.name, Place { offset: 0, lines })
                    ));
                }
                Some(Err(error)) => return Some(Err(error)),
                Some(Ok(next)) => next,
            };
            if !unfinished.is_empty() {
                next.text.splice(..0, unfinished.drain(..));
                next = self.parse(Piece { text: next.text, progress: next.part.progress }, &blank);
            }
            let Parsed { mut text, mut part, end, stop } = next;
            let footer = part.footer.iter_mut().map(|(line, _)| line);
            part.lines.iter_mut().chain(footer).chain(&mut part.skipped_line).for_each(|line| *line += lines);
            lines += end.lines;
            match stop {
                None => {}
                Some(Err(Malformed::OpenQuote)) if text.len() - end.offset <= MAX_RECORD_BYTES => {
                    unfinished = text.split_off(end.offset);
                }
                Some(Err(fault)) => part.error = Some(fault.error(&self.source.name, Place { lines, ..end })),
                Some(Ok(cells)) => part.error = Some(self.ragged(lines + 1, cells)),
            }
            Some(Ok(part))
        }))
    }
}

impl Text {
    fn parse_all(self: Arc<Self>, blank: Vec<Writer>) -> impl Iterator<Item = Result<Parsed, Error>> {
        // A wide table needs longer pieces for a part to hold more than a row or two.
        let piece_bytes = (self.width * 256).clamp(MIN_PIECE_BYTES, WAVE_BYTES / 2);
        let (mut pieces, mut count) = (Pieces::new(&self.source, self.data_start.offset, piece_bytes), 1);
        let mut wave: Vec<_> = pieces.by_ref().take(1).collect();
        let waves = std::iter::from_fn(move || {
            // They start small, as the caller may want only the first rows.
            count = (2 * count).min(WAVE_BYTES / piece_bytes);
            let current = std::mem::take(&mut wave).into_par_iter().with_max_len(1);
            let parse = || current.map(|piece| Ok(self.parse(piece?, &blank))).collect::<Vec<_>>();
            let (parsed, ()) = rayon::join(parse, || wave.extend(pieces.by_ref().take(count)));
            (!parsed.is_empty()).then_some(parsed)
        });
        waves.flatten()
    }

    fn parse(&self, Piece { text, progress }: Piece, blank: &[Writer]) -> Parsed {
        let (text, plain) = (blanked(text, self.separator), PlainRows::new(self, blank));
        // A guess from the first sixteenth, with some to spare.
        let capacity =
            (17 * memchr::memchr_iter(b'\n', &text[..text.len() / 16]).count()).min(text.len() / self.width);
        let (mut lines, mut writers, mut skipped_line) = (Vec::with_capacity(capacity), blank.to_vec(), None);
        writers.iter_mut().for_each(|it| it.values.reserve(capacity));
        let mut records = Records::new(&text, self.separator, Place::default());
        let (mut cells, mut last_starts) = (Vec::new(), [Place::default(); FOOTER_ROWS]);
        let (end, stop) = loop {
            if let Some(plain) = &plain {
                let mut place = records.place;
                while let Some(length) = plain.read(&text[place.offset..], &mut writers) {
                    last_starts[lines.len() % FOOTER_ROWS] = place;
                    place = Place { offset: place.offset + length, lines: place.lines + 1 };
                    lines.push(place.lines);
                }
                records.place = place;
                // It may have read the start of a row. A run of empty lines must not cost the width for each.
                if text.get(place.offset).is_some_and(|it| !b"\r\n#".contains(it)) {
                    writers.iter_mut().for_each(|it| it.values.truncate(lines.len()));
                }
            }
            match records.next(&mut cells) {
                None => break (records.place, None),
                Some((start, Err(fault))) => break (start, Some(Err(fault))),
                Some((start, Ok(Record::Row))) if !self.fits(&cells) => break (start, Some(Ok(cells.len()))),
                Some((start, Ok(Record::Row))) => {
                    writers.iter_mut().for_each(|it| it.push(Value::Text(&cells[it.position].text)));
                    last_starts[lines.len() % FOOTER_ROWS] = start;
                    lines.push(start.lines + 1);
                }
                Some((start, Ok(Record::Comment(it)))) if skipped_line.is_none() && self.may_be_row(it) => {
                    skipped_line = Some(start.lines + 1);
                }
                Some(_) => {}
            }
        };
        let footer_row = |row: usize| {
            records.restart(last_starts[row % FOOTER_ROWS]);
            records.next(&mut cells);
            (lines[row], totals::label(&cells).map(quote))
        };
        let footer = (lines.len().saturating_sub(FOOTER_ROWS)..lines.len()).map(footer_row).collect();
        Parsed { text, part: Part { lines, writers, progress, footer, skipped_line, error: None }, end, stop }
    }
}
