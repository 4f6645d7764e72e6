//! Means, medians and scales. Weights count as repeated rows.

use std::cell::Cell;

use steinfit_expr::{Graph, Node, Summarize, Summary, Tape};

use super::{Block, Plan, Rows};
use crate::base::{Error, Result};

/// Makes the median absolute deviation estimate a normal's standard deviation.
pub(crate) const MAD_TO_SD: f64 = 1.4826;

pub(crate) fn median(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let Some(weights) = weights else {
        let mut values = values.to_vec();
        let (middle, is_odd) = (values.len() / 2, values.len() % 2 == 1);
        let (below, upper, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
        return if is_odd { *upper } else { upper.midpoint(below.iter().copied().fold(f64::MIN, f64::max)) };
    };
    let mut sorted: Vec<(f64, f64)> = values.iter().copied().zip(weights.iter().copied()).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let half = weights.iter().sum::<f64>() / 2.0;
    let mut reached = 0.0;
    let last = sorted.len() - 1;
    let middle = sorted.iter().position(|(_, weight)| {
        reached += weight;
        reached >= half
    });
    let middle = middle.unwrap_or(last);
    if reached == half { sorted[middle].0.midpoint(sorted[last.min(middle + 1)].0) } else { sorted[middle].0 }
}

/// Interpolated between neighbouring rows, as R and NumPy do by default.
fn quantile(values: &[f64], weights: Option<&[f64]>, share: f64) -> f64 {
    let weight = |row: usize| weights.map_or(1.0, |it| it[row]);
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|a, b| values[*a].total_cmp(&values[*b]));
    let place = share * (order.iter().map(|it| weight(*it)).sum::<f64>() - 1.0).max(0.0);
    let [below, above] = [place.floor(), place.ceil()].map(|mut left| {
        let reaches = |row: &&usize| {
            left -= weight(**row);
            left < 0.0
        };
        values[*order.iter().find(reaches).unwrap_or(&order[order.len() - 1])]
    });
    below + place.fract() * (above - below)
}

/// A robust centre and scale.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Spread {
    pub centre: f64,
    /// Always positive: 1 for constant values.
    pub scale: f64,
    /// Whether half the values or more are equal, so that the scale is the standard deviation.
    pub tied: bool,
}

impl Spread {
    pub fn new(centre: f64, scale: f64) -> Self {
        Self { centre, scale, tied: false }
    }

    pub fn of(values: &[f64], weights: Option<&[f64]>) -> Self {
        let centre = median(values, weights);
        let deviations: Vec<f64> = values.iter().map(|value| (value - centre).abs()).collect();
        let mad = MAD_TO_SD * median(&deviations, weights);
        if mad != 0.0 {
            return Self { centre, scale: mad, tied: false };
        }
        let total = |power: i32| -> f64 {
            let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
            values.iter().enumerate().map(|(row, value)| weight(row) * (value - centre).powi(power)).sum()
        };
        let sd = standard_deviation(total(0), total(1), total(2));
        Self { centre, scale: if sd > 0.0 { sd } else { 1.0 }, tied: true }
    }

    /// One for each of the block's modelled columns and covariates.
    pub fn of_inputs(block: &Block) -> Vec<Self> {
        let inputs = &block.columns[..block.layout.inputs()];
        inputs.iter().map(|column| Self::of(column, block.weights())).collect()
    }
}

fn standard_deviation(n: f64, sum: f64, sum_of_squares: f64) -> f64 {
    ((sum_of_squares - sum * sum / n) / if n > 1.0 { n - 1.0 } else { n }).sqrt()
}

/// Answers a model file's summaries: `mean` and `sd` from all rows, `median` and `mad` from the pilot.
pub(crate) struct Summarizer<'a> {
    rows: &'a Rows,
    met_ties: Cell<bool>,
    /// Why a pass over the rows failed. The language can be given only text.
    failure: Cell<Option<Error>>,
}

impl<'a> Summarizer<'a> {
    pub fn new(rows: &'a Rows) -> Self {
        Self { rows, met_ties: Cell::new(false), failure: Cell::new(None) }
    }

    /// The `result` of work that asked for summaries, unless a pass over the rows failed or was stopped.
    pub fn outcome<T>(&self, result: Result<T>) -> Result<T> {
        self.failure.take().map_or(result, Err)
    }

    /// Whether some `mad` was 0, and gave way to the standard deviation.
    pub fn met_ties(&self) -> bool {
        self.met_ties.get()
    }

    /// Each value's mean and standard deviation. Sums are taken about `centres` to keep their digits.
    fn moments(&self, graph: &Graph, values: &[Node], centres: &[f64]) -> Result<Vec<(f64, f64)>> {
        let mut graph = graph.clone();
        let mut plan = Plan::new(&mut graph, self.rows.layout());
        let mut slots = Vec::new();
        for (value, centre) in values.iter().zip(centres) {
            let deviation = plan.graph.shift(*value, -centre);
            let square = plan.graph.mul(deviation, deviation);
            slots.push([plan.scalar(deviation), plan.scalar(square)]);
        }
        let (totals, n) = (self.rows.fold(&plan.compile()?.at(&[]))?, self.rows.n());
        let finish = |([sum, squares], centre): (&[usize; 2], &f64)| {
            (centre + totals[*sum] / n, standard_deviation(n, totals[*sum], totals[*squares]))
        };
        Ok(slots.iter().zip(centres).map(finish).collect())
    }
}

impl Summarize for Summarizer<'_> {
    fn summarize(&self, summary: Summary, graph: &Graph, values: &[Node]) -> Result<Vec<f64>, String> {
        let pilot = self.rows.pilot();
        let stored = Tape::compile(graph, &[], values).bind(&[]).columns(&pilot.columns, pilot.len());
        if stored.iter().any(|value| value.is_nan()) {
            return Err("this is not defined on every row".into());
        }
        let columns = stored.chunks_exact(pilot.len());
        let medians =
            || -> Vec<f64> { columns.clone().map(|column| median(column, pilot.weights())).collect() };
        let keep = |error| {
            self.failure.set(Some(error));
            "the rows could not be summed".to_string()
        };
        let moments = || self.moments(graph, values, &medians()).map_err(keep);
        Ok(match summary {
            Summary::Median => medians(),
            Summary::Quantile(share) => columns.map(|it| quantile(it, pilot.weights(), share)).collect(),
            Summary::Mean => moments()?.into_iter().map(|(mean, _)| mean).collect(),
            Summary::Sd => moments()?.into_iter().map(|(_, sd)| sd).collect(),
            Summary::Mad => {
                let spreads: Vec<Spread> =
                    columns.map(|column| Spread::of(column, pilot.weights())).collect();
                self.met_ties.set(self.met_ties.get() || spreads.iter().any(|spread| spread.tied));
                spreads.iter().map(|spread| spread.scale).collect()
            }
        })
    }
}
