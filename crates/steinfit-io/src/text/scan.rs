//! One pass over delimited text, with pieces parsed in parallel and merged in order.
//!
//! Each piece is parsed as if it began a record. When the one before ends inside quotes that was
//! wrong, and the piece is parsed again with the unfinished record in front.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::Text;
use super::pieces::{MAX_RECORD_BYTES, Piece, Pieces};
use super::plain::PlainRows;
use super::records::{Malformed, Place, Record, Records};
use super::totals::{self, FOOTER_ROWS, Sums};
use crate::error::quote;
use crate::labels::LabelCodes;
use crate::table::{Format, Pass};
use crate::{Batch, Column, Error, Field, Limit, cell};

/// How much text is parsed at a time.
const WAVE_BYTES: usize = 4 << 20;
const MIN_PIECE_BYTES: usize = 256 << 10;

/// What a piece holds. Lines count from the piece's start, and label codes are its own.
struct Parsed {
    batch: Batch,
    labels: Vec<LabelCodes>,
    line_count: u64,
    /// The last rows: the line of each, and its label if that says "total".
    footer: Vec<(u64, Option<String>)>,
    stop: Option<(Place, Stop)>,
}

enum Stop {
    Malformed(Malformed),
    Ragged { cells: usize },
    NotNumber { column: usize, complaint: String },
}

struct TextPass<'a> {
    text: &'a Text,
    fields: &'a [Field],
    columns: &'a [Column],
    pieces: Option<Pieces>,
    read_ahead: Vec<Piece>,
    parsed: VecDeque<(Piece, Parsed)>,
    unfinished_record: Vec<u8>,
    lines_before: u64,
    has_rows: bool,
    footer: Vec<(u64, Option<String>)>,
    sums: Sums,
}

impl Format for Text {
    fn start<'a>(&'a self, fields: &'a [Field], columns: &'a [Column]) -> Box<dyn Pass + 'a> {
        Box::new(TextPass {
            text: self,
            fields,
            columns,
            pieces: None,
            read_ahead: Vec::new(),
            parsed: VecDeque::new(),
            unfinished_record: Vec::new(),
            lines_before: self.data_start.lines,
            has_rows: false,
            footer: Vec::new(),
            sums: Sums::new(fields),
        })
    }
}

impl Pass for TextPass<'_> {
    fn next_batch(&mut self, labels: &mut [LabelCodes]) -> Result<Option<Batch>, Error> {
        while let Some((mut piece, mut parsed)) = self.next_piece()? {
            if !self.unfinished_record.is_empty() {
                piece.text.splice(..0, self.unfinished_record.drain(..));
                parsed = self.text.parse(&piece, self.fields);
            }
            let Parsed { mut batch, labels: own_labels, mut line_count, footer, stop } = parsed;
            match stop {
                None => {}
                Some((start, Stop::Malformed(Malformed::OpenQuote)))
                    if piece.text.len() - start.offset <= MAX_RECORD_BYTES =>
                {
                    self.unfinished_record = piece.text.split_off(start.offset);
                    line_count = start.lines;
                }
                Some((start, stop)) => {
                    let is_first_row = !self.has_rows && batch.lines.is_empty();
                    return Err(self.error(self.lines_before + start.lines + 1, stop, is_first_row));
                }
            }
            batch.lines.iter_mut().for_each(|line| *line += self.lines_before);
            self.footer.extend(footer.into_iter().map(|(line, label)| (line + self.lines_before, label)));
            self.footer.drain(..self.footer.len().saturating_sub(FOOTER_ROWS));
            self.lines_before += line_count;
            for ((labels, own), codes) in labels.iter_mut().zip(own_labels).zip(&mut batch.values) {
                labels.merge(own, codes);
            }
            if !batch.lines.is_empty() {
                self.has_rows = true;
                self.sums.add(&batch);
                return Ok(Some(batch));
            }
        }
        self.check_end().map(|()| None)
    }
}

impl TextPass<'_> {
    fn next_piece(&mut self) -> Result<Option<(Piece, Parsed)>, Error> {
        if self.parsed.is_empty() {
            let (text, fields) = (self.text, self.fields);
            let pieces = match &mut self.pieces {
                Some(pieces) => pieces,
                None => {
                    // A wide table needs longer pieces for a batch to hold more than a row or two.
                    let piece_bytes = (text.width * 256).clamp(MIN_PIECE_BYTES, WAVE_BYTES / 2);
                    let pieces =
                        self.pieces.insert(Pieces::new(&text.source, text.data_start.offset, piece_bytes)?);
                    self.read_ahead = read_wave(pieces)?;
                    pieces
                }
            };
            let wave = std::mem::take(&mut self.read_ahead);
            let parse = |piece: Piece| {
                let parsed = text.parse(&piece, fields);
                (piece, parsed)
            };
            let (parsed, next) = rayon::join(
                || wave.into_par_iter().with_max_len(1).map(parse).collect(),
                || read_wave(pieces),
            );
            (self.parsed, self.read_ahead) = (parsed, next?);
        }
        Ok(self.parsed.pop_front())
    }

    fn error(&self, line: u64, stop: Stop, is_first_row: bool) -> Error {
        let name = &self.text.source.name;
        match stop {
            Stop::Malformed(malformed) => malformed.error(name, line),
            Stop::Ragged { cells } => self.text.ragged(line, cells),
            Stop::NotNumber { column, mut complaint } => {
                if is_first_row
                    && self.text.has_header
                    && self.columns[column].is_number
                    && complaint.contains("is not a number")
                {
                    complaint +=
                        ". If this row holds units, or the row above is a title, start that row with #";
                }
                Error::in_cell(format!("{name}, line {line}"), &self.columns[column], complaint)
            }
        }
    }

    fn check_end(&self) -> Result<(), Error> {
        if !self.unfinished_record.is_empty() {
            return Err(Malformed::OpenQuote.error(&self.text.source.name, self.lines_before + 1));
        }
        let labelled = self.footer.iter().find_map(|(line, label)| Some((*line, label.as_ref()?)));
        // A label that repeats is a category of a sorted table.
        let is_lone =
            |label| self.footer.iter().filter(|(_, other)| other.as_ref() == Some(label)).count() == 1;
        if let Some((line, label)) =
            labelled.filter(|&(_, label)| is_lone(label) && !self.text.has_total_category)
        {
            let remedy = "delete it, or give it another label if it is data";
            return Err(self
                .text
                .error(line, format!("the row {label} looks like a summary of the others; {remedy}")));
        }
        if let Some((line, value)) = self.sums.found() {
            let remedy = "delete the row if it holds totals, or move it up if it is data";
            return Err(self.text.error(line, format!("{value} is the sum of the rows above it; {remedy}")));
        }
        Ok(())
    }
}

fn read_wave(pieces: &mut Pieces) -> Result<Vec<Piece>, Error> {
    let (mut wave, mut bytes) = (Vec::new(), 0);
    while bytes < WAVE_BYTES
        && let Some(piece) = pieces.next()?
    {
        bytes += piece.text.len();
        wave.push(piece);
    }
    Ok(wave)
}

impl Text {
    fn parse(&self, piece: &Piece, fields: &[Field]) -> Parsed {
        let capacity = memchr::memchr_iter(b'\n', &piece.text).count().min(piece.text.len() / self.width) + 1;
        let values = fields.iter().map(|_| Vec::with_capacity(capacity)).collect();
        let mut batch = Batch {
            lines: Vec::with_capacity(capacity),
            values,
            limits: Vec::new(),
            progress: piece.progress,
        };
        let plain = PlainRows::new(self, fields);
        let mut labels = vec![LabelCodes::default(); fields.len()];
        let mut records = Records::new(&piece.text, self.dialect, Place::default());
        let mut last_starts = [Place::default(); FOOTER_ROWS];
        let mut cells = Vec::new();
        let stop = 'rows: loop {
            if let Some(plain) = &plain {
                let mut place = records.place;
                while let Some(length) = plain.read(&piece.text[place.offset..], &mut batch.values) {
                    last_starts[batch.lines.len() % FOOTER_ROWS] = place;
                    place = Place { offset: place.offset + length, lines: place.lines + 1 };
                    batch.lines.push(place.lines);
                }
                records.place = place;
            }
            let Some((start, record)) = records.next(&mut cells) else { break None };
            if matches!(record, Ok(Record::Comment(_) | Record::Empty)) {
                continue;
            }
            // The fast path may have read the start of this row.
            batch.values.iter_mut().for_each(|values| values.truncate(batch.lines.len()));
            match record {
                Ok(_) if self.fits(&cells) => {}
                Ok(_) => break Some((start, Stop::Ragged { cells: cells.len() })),
                Err(malformed) => break Some((start, Stop::Malformed(malformed))),
            }
            for (place, ((field, values), labels)) in
                fields.iter().zip(&mut batch.values).zip(&mut labels).enumerate()
            {
                let (position, mark) = self.positions[field.column()];
                let text = cells[position].text;
                values.push(match *field {
                    Field::Number(column) | Field::Limited(column) => match cell::number(text, mark) {
                        Some(value) => value,
                        None if let (Field::Limited(_), Some((value, limit))) =
                            (field, cell::limit(text, mark)) =>
                        {
                            batch.limits.push(Limit { field: place, row: values.len(), ..limit });
                            value
                        }
                        None => {
                            break 'rows Some((
                                start,
                                Stop::NotNumber { column, complaint: cell::complaint(text) },
                            ));
                        }
                    },
                    Field::Label(_) if cell::is_missing(text) => f64::NAN,
                    Field::Label(_) => labels.code(&cells[position].unescaped()),
                });
            }
            last_starts[batch.lines.len() % FOOTER_ROWS] = start;
            batch.lines.push(start.lines + 1);
        };
        let footer_row = |row: usize| {
            Records::new(&piece.text, self.dialect, last_starts[row % FOOTER_ROWS]).next(&mut cells);
            (batch.lines[row], totals::label(&cells).map(quote))
        };
        let footer =
            (batch.lines.len().saturating_sub(FOOTER_ROWS)..batch.lines.len()).map(footer_row).collect();
        Parsed { batch, labels, line_count: records.place.lines, footer, stop }
    }
}
