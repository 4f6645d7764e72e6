//! Climbs to a mode without derivatives, to start a chain or to place a quadrature.

use crate::data::transposed;

/// The log of an integrand, from columns of coordinates. NaN counts as a density of zero.
pub(crate) type LogIntegrand<'a> = &'a dyn Fn(&[Vec<f64>]) -> Vec<f64>;

/// A line is tried at its direction times every power of two up to this, and down to its reciprocal.
const OCTAVES: i32 = 48;

/// A local maximum.
#[derive(Clone)]
pub(crate) struct Mode {
    pub point: Vec<f64>,
    pub value: f64,
    /// Along each axis, about how far the log density takes to fall by 1.
    pub widths: Vec<f64>,
}

/// Ascends along each axis in turn, and then along the sum of those moves. `scales` need be right only to
/// within many factors of ten.
pub(crate) fn climb(log_density: LogIntegrand, start: &[f64], scales: &[f64]) -> Mode {
    let value = log_density(&transposed(&[start.to_vec()]))[0].max(f64::NEG_INFINITY);
    let mut mode = Mode { point: start.to_vec(), value, widths: scales.to_vec() };
    for _ in 0..60 {
        let (before, value_before) = (mode.point.clone(), mode.value);
        for (axis, scale) in scales.iter().enumerate() {
            let direction: Vec<f64> =
                (0..scales.len()).map(|k| if k == axis { *scale } else { 0.0 }).collect();
            mode.widths[axis] = scale * mode.ascend(log_density, &direction);
        }
        if scales.len() > 1 && mode.point != before {
            let direction: Vec<f64> = mode.point.iter().zip(before).map(|(to, from)| to - from).collect();
            mode.ascend(log_density, &direction);
        }
        if !(mode.value - value_before > 1e-3 && mode.value < 1e100) {
            break;
        }
    }
    mode
}

impl Mode {
    /// Roughly, and up to a constant.
    pub fn log_mass(&self) -> f64 {
        self.value + self.widths.iter().map(|it| it.ln()).sum::<f64>()
    }

    /// Squared, in this one's widths.
    pub fn distance(&self, other: &Self) -> f64 {
        (0..self.point.len()).map(|k| ((self.point[k] - other.point[k]) / self.widths[k]).powi(2)).sum()
    }

    /// Goes as far along a line as the density keeps rising, and tells the width there was, in steps.
    pub fn ascend(&mut self, log_density: LogIntegrand, direction: &[f64]) -> f64 {
        let lengths: Vec<f64> = (-OCTAVES..=OCTAVES).map(|power| 2f64.powi(power)).collect();
        let steps: Vec<f64> =
            [1.0, -1.0].iter().flat_map(|sign| lengths.iter().map(move |it| sign * it)).collect();
        let column = |(from, along): (&f64, &f64)| steps.iter().map(|step| from + step * along).collect();
        let line: Vec<Vec<f64>> = self.point.iter().zip(direction).map(column).collect();
        let values = log_density(&line);
        let (start, mut width) = (self.value, lengths[0]);
        for (side, values) in values.chunks(lengths.len()).enumerate() {
            let mut highest = start;
            // A dip no deeper than rounding or a ripple does not end the slope.
            for (index, value) in values.iter().enumerate() {
                if !(*value >= highest - 1e-3 - 1e-12 * highest.abs() && value.is_finite()) {
                    break;
                }
                highest = highest.max(*value);
                if *value > self.value {
                    self.value = *value;
                    self.point = line.iter().map(|column| column[side * lengths.len() + index]).collect();
                }
            }
            let within = values.iter().take_while(|value| **value > start - 1.0).count();
            width = width.max(lengths[within.min(lengths.len() - 1)]);
        }
        width
    }
}
