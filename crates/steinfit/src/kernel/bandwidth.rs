//! The default bandwidth.

use std::ops::Range;

use crate::rows::{Block, median};

/// Their two million distances fix the median to about one per cent.
const SAMPLE_ROWS: usize = 2000;

/// The median of the non-zero distances between rows of the pilot, on the given columns, each over its scale.
pub(crate) fn median_distance(pilot: &Block, columns: Range<usize>, scales: &[f64]) -> f64 {
    let sample = pilot.head(SAMPLE_ROWS);
    let (mut distances, mut weights) = (Vec::new(), sample.weights().map(|_| Vec::new()));
    for row in 1..sample.len() {
        let mut squares = vec![0.0; row];
        for column in columns.clone() {
            let (values, factor) = (sample.columns[column], scales[column].recip());
            squares
                .iter_mut()
                .zip(values)
                .for_each(|(sum, it)| *sum += ((it - values[row]) * factor).powi(2));
        }
        for (other, square) in squares.into_iter().enumerate().filter(|(_, square)| *square > 0.0) {
            distances.push(square.sqrt());
            if let Some(weights) = &mut weights {
                weights.push(sample.weight(row) * sample.weight(other));
            }
        }
    }
    if distances.is_empty() { 1.0 } else { median(&distances, weights.as_deref()) }
}
