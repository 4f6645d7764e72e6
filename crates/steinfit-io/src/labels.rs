//! When two labels are the same, and their codes in order of first appearance.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

/// A label in Unicode's composed form, without the apostrophe that keeps a spreadsheet from running `+` or `=a`.
pub fn canonical(label: &str) -> Cow<'_, str> {
    let label = label.trim_ascii();
    let label = label.strip_prefix('\'').filter(|it| it.starts_with(['=', '+', '-', '@'])).unwrap_or(label);
    if label.is_ascii() { printable(label) } else { printable(label).nfc().collect() }
}

/// With the control characters that a terminal would obey spelt out, as JSON spells them.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_obeyed = |it: char| it.is_control() && !matches!(it, '\n' | '\t');
    let shown = |it: char| if is_obeyed(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() };
    if text.contains(is_obeyed) { text.chars().map(shown).collect() } else { text.into() }
}

#[derive(Default, Clone)]
pub(crate) struct LabelCodes(HashMap<Vec<u8>, usize>);

impl LabelCodes {
    pub fn code(&mut self, label: &[u8]) -> f64 {
        let next = self.0.len();
        self.0.get(label).copied().unwrap_or_else(|| *self.0.entry(label.to_vec()).or_insert(next)) as f64
    }

    /// Takes in the labels of a later part of the table, and rewrites that part's codes.
    pub fn merge(&mut self, later: &[Vec<u8>], codes: &mut [f64]) {
        let code = |label: &Vec<u8>| match str::from_utf8(label) {
            Ok(text) => self.code(canonical(text).as_bytes()),
            Err(_) => self.code(label),
        };
        let merged: Vec<f64> = later.iter().map(code).collect();
        codes.iter_mut().filter(|code| !code.is_nan()).for_each(|code| *code = merged[*code as usize]);
    }

    pub fn in_order(self) -> Vec<Vec<u8>> {
        let mut labels = vec![Vec::new(); self.0.len()];
        self.0.into_iter().for_each(|(label, code)| labels[code] = label);
        labels
    }
}
