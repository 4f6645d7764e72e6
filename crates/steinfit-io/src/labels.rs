//! Codes for labels, in order of first appearance.

use std::collections::HashMap;

#[derive(Default, Clone)]
pub(crate) struct LabelCodes(HashMap<Vec<u8>, usize>);

impl LabelCodes {
    pub fn code(&mut self, label: &[u8]) -> f64 {
        if let Some(&code) = self.0.get(label) {
            return code as f64;
        }
        let code = self.0.len();
        self.0.insert(label.to_vec(), code);
        code as f64
    }

    /// Takes in the labels of a later part of the table, and rewrites that part's codes.
    pub fn merge(&mut self, later: Self, codes: &mut [f64]) {
        if later.0.is_empty() {
            return;
        }
        let merged: Vec<f64> = later.in_order().map(|label| self.code(&label)).collect();
        for code in codes.iter_mut().filter(|code| !code.is_nan()) {
            *code = merged[*code as usize];
        }
    }

    pub fn into_labels(self) -> Vec<String> {
        self.in_order().map(|label| String::from_utf8_lossy(&label).into_owned()).collect()
    }

    fn in_order(self) -> impl Iterator<Item = Vec<u8>> {
        let mut entries: Vec<_> = self.0.into_iter().collect();
        entries.sort_unstable_by_key(|&(_, code)| code);
        entries.into_iter().map(|(label, _)| label)
    }
}
