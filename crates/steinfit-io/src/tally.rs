//! Counts of what a column of text holds, which decide its type and its decimal mark.

use crate::cell::{self, Mark, Reading};
use crate::format::{Opened, Stored};
use crate::writer::Writer;
use crate::{Error, Field};

/// So few distinct values, such as `<65` and `>65`, are categories.
const MAX_CATEGORIES: usize = 5;
/// How much text decides, shared among the columns.
const SAMPLE_BYTES: usize = 1 << 20;
const MIN_SAMPLE_CELLS: usize = 32;
/// So many numbers with a plain decimal mark settle a column at once.
const ENOUGH_DECIMALS: usize = 1000;

#[derive(Default, Clone)]
pub(crate) struct Tally {
    cells: usize,
    bytes: usize,
    words: usize,
    /// Words that are numbers to a person, such as `12%`.
    adorned: usize,
    truths: usize,
    /// The first few distinct values.
    distinct: Vec<Vec<u8>>,
    pub numbers: usize,
    /// Numbers with no decimal mark.
    pub whole: usize,
    pub points: usize,
    pub commas: usize,
    pub ambiguous_points: usize,
    pub ambiguous_commas: usize,
}

/// The first values of each column of text. The tallies of other columns stay empty.
pub(crate) fn of_text_columns(Opened { found, format, .. }: &Opened) -> Result<Vec<Tally>, Error> {
    let mut tallies = vec![Tally::default(); found.len()];
    let is_full = |it: &Tally| {
        (it.cells >= MIN_SAMPLE_CELLS && it.bytes >= SAMPLE_BYTES / found.len())
            || it.points + it.commas >= ENOUGH_DECIMALS.max(it.words + it.adorned)
    };
    let mut pending: Vec<usize> = (0..found.len()).filter(|&at| found[at].stored == Stored::Text).collect();
    // Named columns that start empty get a second pass of their own, since it may go to the table's end.
    for counts_missing in [true, false] {
        let blank = pending.iter().map(|&at| Writer::new(at, Field::Label(at), Mark::Point, false));
        let mut parts = format.clone().parts(blank.collect());
        while pending.iter().any(|&at| !is_full(&tallies[at])) {
            let Some(part) = parts.next().transpose()? else { return Ok(tallies) };
            part.error.map_or(Ok(()), Err)?;
            for Writer { position, values, labels, .. } in part.writers {
                let (tally, labels) = (&mut tallies[position], labels.in_order());
                for code in values.into_iter().filter(|code| counts_missing || !code.is_nan()) {
                    if !is_full(tally) {
                        tally.add(if code.is_nan() { b"" } else { &labels[code as usize] });
                    }
                }
            }
        }
        let has_names = found.iter().any(|it| !it.name.is_empty());
        pending.retain(|&at| tallies[at].is_empty() && !(has_names && found[at].name.is_empty()));
        pending.iter().for_each(|&at| tallies[at] = Tally::default());
    }
    Ok(tallies)
}

impl Tally {
    fn add(&mut self, text: &[u8]) {
        (self.cells, self.bytes) = (self.cells + 1, self.bytes + text.len() + 1);
        if self.distinct.len() <= MAX_CATEGORIES
            && !text.is_empty()
            && self.distinct.iter().all(|it| it != text)
        {
            self.distinct.push(text.to_vec());
        }
        self.truths += usize::from(cell::truth(text).is_some());
        match cell::read(text) {
            Reading::Word if cell::is_adorned_number(text) => self.adorned += 1,
            reading => self.add_reading(reading),
        }
    }

    pub fn add_reading(&mut self, reading: Reading) {
        match reading {
            Reading::Missing => {}
            Reading::Word => self.words += 1,
            Reading::Number { mark, ambiguous, .. } => {
                self.numbers += 1;
                *match (mark, ambiguous) {
                    (None, _) => &mut self.whole,
                    (Some(Mark::Point), false) => &mut self.points,
                    (Some(Mark::Comma), false) => &mut self.commas,
                    (Some(Mark::Point), true) => &mut self.ambiguous_points,
                    (Some(Mark::Comma), true) => &mut self.ambiguous_commas,
                } += 1;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.numbers + self.adorned + self.words == 0
    }

    pub fn is_truth(&self) -> bool {
        self.truths == (self.numbers + self.adorned + self.words).max(1)
    }

    /// Ties and adorned numbers go to numbers: an error about a word is safer than a column left out.
    pub fn is_number(&self) -> bool {
        let adorned = if self.distinct.len() > MAX_CATEGORIES { self.adorned } else { 0 };
        self.numbers + adorned >= (self.words + self.adorned - adorned).max(1)
    }
}
