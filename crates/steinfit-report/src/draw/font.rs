//! The font of the PNG files, which also measures text. A reader's own sans-serif is about as wide.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

pub(super) static FACE: LazyLock<Face> =
    LazyLock::new(|| Face::parse(dejavu::sans_condensed::regular(), 0).expect("the bundled font is sound"));

/// A letter's glyph, and its advance in the font's units.
pub(super) fn glyph(letter: char) -> (GlyphId, f64) {
    let glyph = FACE.glyph_index(if letter.is_control() { ' ' } else { letter }).unwrap_or_default();
    (glyph, f64::from(FACE.glyph_hor_advance(glyph).unwrap_or(0)))
}

pub fn text_width(text: &str, size: f64) -> f64 {
    text.chars().map(|letter| glyph(letter).1).sum::<f64>() * size / f64::from(FACE.units_per_em())
}

/// `text`, with its middle left out if it is wider than `room`. Names often differ only at one end.
pub fn shortened(text: &str, size: f64, room: f64) -> String {
    if text_width(text, size) <= room {
        return text.into();
    }
    let letters: Vec<char> = text.chars().collect();
    let keeping = |count: usize| -> String {
        let (start, end) = (&letters[..count.div_ceil(2)], &letters[letters.len() - count / 2..]);
        start.iter().chain(&['…']).chain(end).collect()
    };
    let fitting = (1..letters.len().min(200)).map(keeping).take_while(|it| text_width(it, size) <= room);
    fitting.last().unwrap_or_else(|| "…".into())
}
