//! Counts of what the cells of one column hold, which decide its type and its decimal mark.

use crate::cell::{self, Mark, Reading};

/// So few distinct values, such as `<65` and `>65`, are categories.
const MAX_CATEGORIES: usize = 5;

#[derive(Default, Clone)]
pub(crate) struct Tally {
    words: usize,
    /// Words that are numbers to a person, such as `12%`.
    adorned: usize,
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

impl Tally {
    pub fn add(&mut self, text: &[u8]) {
        if self.distinct.len() <= MAX_CATEGORIES
            && !cell::is_missing(text)
            && !self.distinct.iter().any(|it| it == text)
        {
            self.distinct.push(text.to_vec());
        }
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

    /// Ties and adorned numbers go to numbers: an error about a word is safer than a column left out.
    pub fn is_number(&self) -> bool {
        let adorned = if self.distinct.len() > MAX_CATEGORIES { self.adorned } else { 0 };
        self.numbers + adorned >= (self.words + self.adorned - adorned).max(1)
    }
}
