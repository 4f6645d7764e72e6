//! Weighted values of one column: quantiles, the range worth showing, and histograms.

use crate::draw::round_step;

#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub values: &'a [f64],
    pub weights: &'a [f64],
}

impl Column<'_> {
    fn pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        self.values.iter().copied().zip(self.weights.iter().copied())
    }

    pub fn total(&self) -> f64 {
        self.weights.iter().sum()
    }

    pub fn mean_of(&self, function: impl Fn(f64) -> f64) -> f64 {
        self.pairs().map(|(value, weight)| weight * function(value)).sum::<f64>() / self.total()
    }

    pub fn variance(&self) -> f64 {
        let mean = self.mean_of(|it| it);
        self.mean_of(|it| (it - mean).powi(2))
    }

    pub fn quantiles<const N: usize>(&self, shares: [f64; N]) -> [f64; N] {
        let (mut sorted, total) = (self.pairs().collect::<Vec<_>>(), self.total());
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        shares.map(|share| {
            let mut below = 0.0;
            let reached = sorted.iter().find(|(_, weight)| {
                below += weight;
                below >= share * total
            });
            reached.or(sorted.last()).map_or(f64::NAN, |it| it.0)
        })
    }

    /// The values' range, without any that lie so far out that they would squeeze the rest into a corner.
    pub fn window(&self) -> [f64; 2] {
        let [low, high] = self.quantiles([0.05, 0.95]);
        let reach = if high > low { 1.5 * (high - low) } else { f64::INFINITY };
        let near = self.values.iter().filter(|it| (low - reach..=high + reach).contains(*it));
        near.fold([low, high], |[low, high], it| [low.min(*it), high.max(*it)])
    }

    /// Round edges that cover `range`, about as far apart as Freedman and Diaconis advise. Whole numbers lie
    /// between edges, never on them.
    pub fn edges(&self, [low, high]: [f64; 2], is_whole: bool, most: f64) -> Vec<f64> {
        let [lower, upper] = self.quantiles([0.25, 0.75]);
        let advised = 2.0 * (upper - lower) / self.total().cbrt();
        // The rule is too coarse for separated modes.
        let fewest = self.total().sqrt().clamp(10.0, 20.0);
        let width = round_step(0.6 * advised.min((high - low) / fewest).max((high - low) / most));
        let (width, shift) = match is_whole {
            true if high - low <= most => (1.0, 0.5),
            true => (width.max(1.0), 0.5),
            false => (width, 0.0),
        };
        let first = (low / width).floor();
        let count = ((high + shift) / width - first - 1e-9).ceil().clamp(1.0, 4.0 * most) as usize;
        (0..=count).map(|bin| (first + bin as f64) * width - shift).collect()
    }

    /// The share of all the weight that falls in each bin, over its width.
    pub fn histogram(&self, edges: &[f64]) -> Vec<f64> {
        let (mut heights, total) = (vec![0.0; edges.len() - 1], self.total());
        // A rounded value that lies on an edge always goes to its right.
        let (last, nudge) = (edges[edges.len() - 1], 1e-9 * (edges[1] - edges[0]));
        for (value, weight) in self.pairs().filter(|(it, _)| (edges[0] - nudge..=last + nudge).contains(it)) {
            let bin = edges.partition_point(|edge| *edge <= value + nudge).clamp(1, heights.len()) - 1;
            heights[bin] += weight / total / (edges[bin + 1] - edges[bin]);
        }
        heights
    }
}

/// `count` values from one end of the range to the other.
pub fn evenly([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    (0..count).map(|index| low + (high - low) * index as f64 / (count - 1) as f64).collect()
}

pub fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().copied().filter(|it| it.is_finite()).fold(0.0, f64::max)
}
