//! Finds where a density's mass is when there are no rows to show it: a scan, and a climb from each of its peaks.

use super::substitution::Substitution;
use super::{LogIntegrand, Quadrature};
use crate::base::linalg::range;
use crate::data::Spread;
use crate::mcmc::{Mode, climb};

const MAX_MODES: usize = 24;

impl Quadrature {
    /// This quadrature placed over the density's main mode, and the y of each mode that was found. The scan has
    /// about `points` points. `hints` are values of a coordinate x where a narrow mode may be.
    pub fn surveyed(&self, log_density: LogIntegrand, points: usize, hints: &[f64]) -> (Self, Vec<Vec<f64>>) {
        let mut placed = self.clone();
        let mut starts: Vec<Vec<f64>> = Vec::new();
        if self.chart.size == self.map.stores() - 1 {
            let hints = &hints[..hints.len().min(12)];
            let pairs = hints.iter().flat_map(|a| {
                hints.iter().take(if self.chart.size == 1 { 1 } else { 12 }).map(move |b| [*a, *b])
            });
            starts.extend(pairs.map(|point| self.chart.locate(&point)));
        }
        let in_chart = |y: &[Vec<f64>]| self.in_chart(log_density, y);
        let mut modes: Vec<Mode> = Vec::new();
        // The second scan is placed by what the first found.
        for _ in 0..2 {
            let scales = placed.scales();
            starts.extend(placed.scan(&in_chart, points));
            for start in starts.drain(..) {
                let is_near = |mode: &Mode, point: &[f64]| {
                    (0..point.len()).all(|k| (point[k] - mode.point[k]).abs() <= mode.widths[k] / 64.0)
                };
                if modes.iter().any(|mode| is_near(mode, &start)) {
                    continue;
                }
                let mode = climb(&in_chart, &start, &scales);
                let is_new_to = |other: &Mode| !is_near(other, &mode.point) || mode.value > other.value + 0.5;
                if mode.value.is_finite() && modes.iter().all(is_new_to) {
                    modes.push(mode);
                }
            }
            let main = modes.iter_mut().max_by(|a, b| a.log_mass().total_cmp(&b.log_mass()));
            let (Some(main), Substitution::Sinh { .. }) = (main, &placed.substitution) else { break };
            placed.substitution = around(&in_chart, main);
            if placed.scales().iter().zip(scales).all(|(new, old)| (0.1..10.0).contains(&(new / old))) {
                break;
            }
        }
        (placed, modes.into_iter().map(|mode| mode.point).collect())
    }

    fn scales(&self) -> Vec<f64> {
        match &self.substitution {
            Substitution::Sinh { spreads, .. } => spreads.iter().map(|spread| spread.scale).collect(),
            Substitution::Pieces(pieces) => vec![pieces[pieces.len() - 1].sides[1] - pieces[0].sides[0]; 2],
        }
    }

    /// The highest local maxima on a grid, which is fine near the centre and reaches very far.
    fn scan(&self, in_chart: LogIntegrand, points: usize) -> Vec<Vec<f64>> {
        let side = if self.chart.size == 1 { points } else { points.isqrt() };
        let rows = side.pow(self.chart.size as u32);
        let share = |axis: usize, row: usize| ([row % side, row / side][axis] as f64 + 0.5) / side as f64;
        let grid = |place: &dyn Fn(usize, f64) -> f64| -> Vec<Vec<f64>> {
            (0..self.chart.size)
                .map(|axis| (0..rows).map(|row| place(axis, share(axis, row))).collect())
                .collect()
        };
        let y = match &self.substitution {
            Substitution::Sinh { .. } => {
                self.substitution.apply(&grid(&|_, share| (8.0 * share - 4.0).sinh())).0
            }
            Substitution::Pieces(pieces) => {
                let heights = pieces.iter().flat_map(|piece| piece.lower.into_iter().chain(piece.upper));
                let ranges = [[pieces[0].sides[0], pieces[pieces.len() - 1].sides[1]], range(heights)];
                grid(&|axis, share| ranges[axis][0] + share * (ranges[axis][1] - ranges[axis][0]))
            }
        };
        let values = in_chart(&y);
        let is_peak = |row: &usize| {
            let neighbours = [1, side - 1, side, side + 1].into_iter().take(if rows == side { 1 } else { 4 });
            let at = |other: Option<usize>| {
                other.and_then(|it| values.get(it)).map_or(f64::NEG_INFINITY, |it| it.max(f64::NEG_INFINITY))
            };
            neighbours
                .into_iter()
                .all(|step| values[*row] > at(row.checked_sub(step)) && values[*row] >= at(Some(row + step)))
        };
        let mut peaks: Vec<usize> = (0..rows).filter(is_peak).collect();
        peaks.sort_by(|a, b| values[*b].total_cmp(&values[*a]));
        peaks.into_iter().take(MAX_MODES).map(|row| y.iter().map(|column| column[row]).collect()).collect()
    }
}

/// A substitution that follows the ridge through a mode. Steps along the axes stall on a thin ridge, so this
/// also takes the mode to its top.
fn around(in_chart: LogIntegrand, mode: &mut Mode) -> Substitution {
    let (mut widths, mut shear) = (mode.widths.clone(), 0.0);
    if let [across, up] = widths[..] {
        let (mut slope, mut length) = (0.0, across);
        for round in 0..60 {
            let crest = |step: f64| {
                let on_line =
                    |y: &[Vec<f64>]| in_chart(&[vec![mode.point[0] + step; y[0].len()], y[0].clone()]);
                climb(&on_line, &[mode.point[1] + slope * step], &[up]).point[0]
            };
            // The further it is followed, the better its slope is known.
            slope = (crest(length) - crest(-length)) / (2.0 * length);
            let (before, length_before) = (mode.value, length);
            length = across * mode.ascend(in_chart, &[across, slope * across]);
            mode.ascend(in_chart, &[0.0, up]);
            if round > 0 && mode.value < before + 1e-2 && length < 2.0 * length_before {
                break;
            }
        }
        // Shearing would turn a kink along an axis into a slanted one, so it must be worth it.
        if length > 4.0 * across {
            (widths[0], shear) = (length, slope);
        }
    }
    // A mode may be a pole, which must not fall on a node.
    let spread = |(centre, width): (&f64, f64)| Spread::new(centre + 0.0123 * width, width);
    Substitution::Sinh { spreads: mode.point.iter().zip(widths).map(spread).collect(), shear }
}
