//! Geometric noise levels taken from the data, in standardised units, after Song and Ermon (2020).

use super::real::dot;
use crate::data::median;

/// The rows among which neighbours are sought.
const SAMPLE: usize = 1000;

/// From the highest level down, for rows in random order along axes with these variances.
pub(super) fn levels(rows: &[f32], variances: &[f64]) -> Vec<f64> {
    let d = variances.len();
    // The highest level reaches all but a thousandth of the rows, and leaves a law that is nearly normal.
    let mut radii: Vec<f32> = rows.chunks_exact(d).map(|row| dot(row, row).sqrt()).collect();
    let far = radii.len() - 1 - radii.len() / 1000;
    let highest =
        f64::from(*radii.select_nth_unstable_by(far, f32::total_cmp).1).max(2.0 * variances[0].sqrt());
    // The lowest does not reach from a row to its neighbour, and adds 1% to the thinnest variance at most.
    let lowest = (spacing(rows, d) / (d as f64).sqrt()).clamp(0.01, 0.05);
    let lowest = lowest.min(0.1 * variances[d - 1].sqrt()).max(0.002);
    // The length of the noise is known to about 1/√d of itself, and neighbouring levels must overlap.
    let ratio = 1.0 + (d as f64).sqrt().recip().min(0.25);
    let gaps = ((highest / lowest).ln() / ratio.ln()).ceil();
    (0..=gaps as usize).map(|index| highest * (lowest / highest).powf(index as f64 / gaps)).collect()
}

/// The median distance from a row to the nearest that differs from it.
fn spacing(rows: &[f32], d: usize) -> f64 {
    let sample = || rows.chunks_exact(d).take(SAMPLE);
    let nearest = |row: &[f32]| {
        let squares =
            sample().map(|other| row.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum::<f32>());
        f64::from(squares.filter(|square| *square > 0.0).fold(f32::MAX, f32::min).sqrt())
    };
    median(&sample().take(SAMPLE / 5).map(nearest).collect::<Vec<_>>(), None)
}
