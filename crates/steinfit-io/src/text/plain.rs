//! The fast path: rows of bare numbers, parsed with no search for each cell's end.
//!
//! It accepts a row only where the general path would give the same values, and leaves it all others.

use super::records::Separator;
use super::{Text, decimal};
use crate::Field;
use crate::cell::Mark;

pub(super) struct PlainRows {
    separator: u8,
    /// For each cell of a row, the field it goes to.
    targets: Vec<Option<usize>>,
}

impl PlainRows {
    /// `None` unless the fields are distinct columns of numbers with decimal points.
    pub fn new(text: &Text, fields: &[Field]) -> Option<Self> {
        let mut targets = vec![None; text.width];
        for (index, field) in fields.iter().enumerate() {
            let (position, mark) = text.positions[field.column()];
            if matches!(field, Field::Label(_))
                || mark != Mark::Point
                || targets[position].replace(index).is_some()
            {
                return None;
            }
        }
        let separator = match text.dialect.separator {
            Separator::Byte(separator @ (b',' | b';' | b'\t' | b'|')) => separator,
            Separator::Spaces | Separator::None if fields.len() == text.width => b' ',
            _ => return None,
        };
        (!fields.is_empty()).then_some(Self { separator, targets })
    }

    /// Appends the first row of `text` to `values`, and returns its length with its line end.
    ///
    /// After `None`, some vectors may have one value too many.
    #[inline]
    pub fn read(&self, text: &[u8], values: &mut [Vec<f64>]) -> Option<usize> {
        let mut at = 0;
        for (position, target) in self.targets.iter().enumerate() {
            if position > 0 {
                text.get(at).filter(|&&byte| byte == self.separator)?;
                at += 1;
            }
            let first = *text.get(at)?;
            if let Some(field) = *target {
                // The sign is as good as random, so it is handled without a branch.
                let is_negative = first == b'-';
                at += usize::from(is_negative);
                text.get(at).filter(|byte| byte.is_ascii_digit())?;
                let (size, length) = decimal::parse(&text[at..])?;
                if size == f64::INFINITY {
                    return None;
                }
                values[field].push(f64::from_bits(size.to_bits() | u64::from(is_negative) << 63));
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
