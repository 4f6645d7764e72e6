//! Results for each row, a block at a time, so that a long table need not fit in memory.

use crate::base::{Result, Setting};
use crate::data::Sink;
use crate::{Fit, Saved, Table};

/// What `predict` gives. `noise` is for a network.
pub fn predict(saved: &Saved, table: &Table, normalize: bool, noise: Option<f64>, sink: Sink) -> Result<()> {
    match saved {
        Saved::Network(network) => network.predict_blocks(table, normalize, noise, sink),
        _ if noise.is_some() => Err(invalid!("{} needs a saved network; leave it out", Setting::Noise)),
        Saved::Graph(graph) => graph.predict_blocks(table, normalize, sink),
        Saved::Fit(fit) => fit.predict_blocks(table, normalize, sink),
    }
}

/// What [`Fit::influence`] gives.
pub fn influence(fit: &Fit, data: &Table, at: Option<&Table>, sink: Sink) -> Result<()> {
    fit.influence_blocks(data, at, sink)
}

/// What [`Fit::summarize`] gives.
pub fn summarize(saved: &Saved, at: Option<&Table>, mean: bool, quantiles: &[f64], sink: Sink) -> Result<()> {
    match saved {
        Saved::Fit(fit) => fit.summarize_blocks(at, mean, quantiles, sink),
        _ => Err(invalid!(
            "{} and {} need a saved fit; take them from draws",
            Setting::Mean,
            Setting::Quantile
        )),
    }
}

/// What [`Fit::fill`] gives.
pub fn fill(fit: &Fit, table: &Table, sink: Sink) -> Result<()> {
    fit.fill_blocks(table, sink)
}
