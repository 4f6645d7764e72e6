//! Warnings that one row, or a few, decide the edges. They are judged on the pilot sample.

use crate::base::{Warning, listed};
use crate::data::{Block, Rows};
use crate::graphical::GraphModel;
use crate::graphical::basis::Basis;

/// A correlation of so many standard errors makes an edge.
const DECISIVE: f64 = 4.0;
/// Light tails do not reach so many standard deviations, however few the rows.
const FAR: f64 = 6.0;
/// As for the counts of a contingency table, to which the rule comes down for rare spins.
const FEWEST_EXTREME_ROWS: f64 = 5.0;
/// Light tails do not reach this kurtosis by chance.
const HEAVY: f64 = 8.0;

pub(in crate::graphical) struct Tails<'a> {
    pub basis: &'a Basis,
    pub rows: &'a Rows,
    pub names: &'a [String],
}

/// The two largest sizes seen so far, each with its node.
#[derive(Clone, Copy, Default)]
struct Largest([(f64, usize); 2]);

impl Largest {
    fn offer(&mut self, size: f64, node: usize) {
        if size > self.0[0].0 {
            self.0 = [(size, node), self.0[0]];
        } else if size > self.0[1].0 {
            self.0[1] = (size, node);
        }
    }

    fn product(self) -> f64 {
        self.0[0].0 * self.0[1].0
    }
}

fn mean_power(pilot: &Block, values: &[f64], power: i32) -> f64 {
    let sum: f64 = values.iter().enumerate().map(|(row, value)| pilot.weight(row) * value.powi(power)).sum();
    sum / pilot.total_weight()
}

impl Tails<'_> {
    /// A column's statistic about the pilot's mean, in units of its scale over all rows.
    fn deviations(&self, pilot: &Block, node: usize) -> Vec<f64> {
        let scaled = |x: &f64| self.basis.model.statistics(*x)[0] / self.basis.columns[node].scale;
        let values: Vec<f64> = pilot.columns[node].iter().map(scaled).collect();
        let mean = mean_power(pilot, &values, 1);
        values.into_iter().map(|value| value - mean).collect()
    }

    /// Finds a row that could make an edge by itself, or that holds half of a column's variance.
    pub fn dominant_row(&self) -> Option<Warning> {
        if !self.basis.model.has_precision() {
            return None;
        }
        let (pilot, n) = (self.rows.pilot(), self.rows.n());
        let (mut extremes, mut unexplained) = (vec![Largest::default(); pilot.len()], Vec::new());
        for (node, name) in self.names.iter().enumerate() {
            let deviations = self.deviations(&pilot, node);
            for (row, (extreme, deviation)) in extremes.iter_mut().zip(&deviations).enumerate() {
                extreme.offer(deviation.abs() * pilot.weight(row).min(1.0).sqrt(), node);
            }
            if mean_power(&pilot, &deviations, 2) < 0.5 {
                unexplained.push(name);
            }
        }
        let dominance = |it: &Largest| match it.0[0].0 {
            size if size > FAR => (it.product() / (DECISIVE * n.sqrt())).max(2.0 * size * size / n),
            _ => 0.0,
        };
        let row =
            (0..pilot.len()).max_by(|a, b| dominance(&extremes[*a]).total_cmp(&dominance(&extremes[*b])))?;
        let finding = if dominance(&extremes[row]) > 1.0 {
            let cell =
                |(_, node): (f64, usize)| format!("`{}` is {:?}", self.names[node], pilot.columns[node][row]);
            let [first, second] = extremes[row].0.map(cell);
            format!("the row where {first} and {second} lies so far out that it alone can make or hide edges")
        } else if !unexplained.is_empty() {
            let names = listed(unexplained);
            format!("a few rows hold most of the variance of {names}, and can make or hide edges")
        } else {
            return None;
        };
        let remedy = "Look for an error or a code for a missing value; if the tails are that heavy, transform the columns";
        Some(warning!("dominant-row", "{finding}. {remedy}"))
    }

    /// The variance of a product of two independent columns rests on about n/(κⱼκₖ) rows, with κ the kurtosis.
    pub fn heavy_tails(&self) -> Option<Warning> {
        if self.basis.model == GraphModel::Torus {
            return None;
        }
        let (pilot, mut kurtoses) = (self.rows.pilot(), Largest::default());
        for node in 0..self.names.len() {
            let deviations = self.deviations(&pilot, node);
            kurtoses
                .offer(mean_power(&pilot, &deviations, 4) / mean_power(&pilot, &deviations, 2).powi(2), node);
        }
        let message = format!(
            "a few extreme rows carry the variance of {}, the worst two columns: expect some p-values to be too small. \
             Transform such columns, or leave them out",
            listed(kurtoses.0.map(|(_, node)| &self.names[node]))
        );
        (kurtoses.product() > (self.rows.n() / FEWEST_EXTREME_ROWS).max(HEAVY * HEAVY))
            .then(|| Warning::new("heavy-tails", message))
    }
}
