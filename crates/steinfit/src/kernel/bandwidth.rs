//! The default bandwidth.

use crate::data::median;

/// Their two million distances fix the median to about one per cent.
const SAMPLE_ROWS: usize = 2000;

/// The median of the non-zero distances between the first rows of these columns, each over its scale.
pub(crate) fn median_distance(columns: &[&[f64]], scales: &[f64], row_weights: Option<&[f64]>) -> f64 {
    let (mut distances, mut weights) = (Vec::new(), Vec::new());
    for row in 1..columns[0].len().min(SAMPLE_ROWS) {
        let mut squares = vec![0.0; row];
        for (values, factor) in columns.iter().zip(scales.iter().map(|scale| scale.recip())) {
            let square = |value: &f64| ((value - values[row]) * factor).powi(2);
            squares.iter_mut().zip(*values).for_each(|(sum, value)| *sum += square(value));
        }
        for (other, square) in squares.into_iter().enumerate().filter(|(_, square)| *square > 0.0) {
            distances.push(square.sqrt());
            weights.extend(row_weights.map(|it| it[row] * it[other]));
        }
    }
    if distances.is_empty() { 1.0 } else { median(&distances, row_weights.map(|_| &weights[..])) }
}
