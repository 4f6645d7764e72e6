//! The fast path: rows of bare numbers, parsed with no search for each cell's end.
//!
//! It accepts a row only where the general path would give the same values, and leaves it all others.

use super::Text;
use super::records::{LINES, SPACES};
use crate::cell::Mark;
use crate::writer::Writer;

pub(super) struct PlainRows {
    separator: u8,
    /// For each cell of a row, the writer it goes to.
    targets: Vec<Option<usize>>,
}

impl PlainRows {
    /// `None` unless the writers take distinct columns of numbers with decimal points.
    pub fn new(&Text { separator, width, .. }: &Text, writers: &[Writer]) -> Option<Self> {
        let mut targets = vec![None; width];
        let is_plain = |(index, it): (usize, &Writer)| {
            it.field.is_number() && it.mark == Mark::Point && targets[it.position].replace(index).is_none()
        };
        let is_regular =
            b",;\t|".contains(&separator) || ([SPACES, LINES].contains(&separator) && writers.len() == width);
        (is_regular && !writers.is_empty() && writers.iter().enumerate().all(is_plain))
            .then_some(Self { separator, targets })
    }

    /// Writes the first row of `text`, and returns its length with its line end.
    ///
    /// After `None`, some writers may have one value too many.
    #[inline]
    pub fn read(&self, text: &[u8], writers: &mut [Writer]) -> Option<usize> {
        let mut at = 0;
        for (position, target) in self.targets.iter().enumerate() {
            if position > 0 {
                text.get(at).filter(|&&byte| byte == self.separator)?;
                at += 1;
            }
            let first = *text.get(at)?;
            if let Some(index) = *target {
                // The sign is as good as random, so it is handled without a branch.
                let is_negative = first == b'-';
                at += usize::from(is_negative);
                text.get(at).filter(|byte| byte.is_ascii_digit())?;
                let (size, length) =
                    fast_float2::parse_partial::<f64, _>(&text[at..]).ok().filter(|it| it.0.is_finite())?;
                writers[index].values.push(f64::from_bits(size.to_bits() | u64::from(is_negative) << 63));
                at += length;
            } else if matches!(first, b'"' | b' ' | b'\t' | b'#' | b'`') {
                return None;
            } else {
                at += memchr::memchr3(self.separator, b'\n', b'\r', &text[at..])?;
            }
        }
        match text[at..] {
            [b'\n', ..] => Some(at + 1),
            [b'\r', b'\n', ..] => Some(at + 2),
            _ => None,
        }
    }
}
