//! Ways in which a network can mislead, although its training succeeds.

use super::frame::Frame;
use super::{Curve, Net, Network, Record};
use crate::base::{Setting, Warning, listed_where};
use crate::data::{Block, Spread};

/// With fewer rows, under twenty are held out.
const FEW_ROWS: usize = 200;
/// An expert that is less sharp than this is as good as normal.
const BLUNT: f64 = 0.02;
/// Experts that gained more than this share of their fall in loss in their later steps are still turning.
const LATE_SHARE: f64 = 0.05;

pub(super) fn of_columns(rows: &Block, names: &[String], frame: &Frame) -> Vec<Warning> {
    let (head, mut warnings) = (rows.head(10_000), Vec::new());
    if let Some(names) = listed_where(names, |index| largest_share(head.columns[index]) > 0.2) {
        let share = "over a fifth of the rows share one value";
        warnings
            .push(warning!("ties", "{share} of {names}, but a network treats every column as continuous"));
    }
    let spreads = Spread::of_inputs(&head);
    let has_outliers =
        |index: usize| frame.scales[index] > 20.0 * spreads[index].scale && !spreads[index].tied;
    if let Some(names) = listed_where(names, has_outliers) {
        let message = format!(
            "far-out values set the scale of {names}, so the network sees little of the bulk; check them, or take logarithms"
        );
        warnings.push(Warning::new("outliers", message));
    }
    if frame.dimension() < names.len() {
        let message = format!(
            "the {} columns are linearly dependent, to within 0.01% of their spread, so the network \
             models the {} dimensions in which they vary. It gives other rows the log density -inf and no \
             score; to score them, leave a column out",
            names.len(),
            frame.dimension()
        );
        warnings.push(Warning::new("collinear", message));
    }
    warnings
}

/// The share of the values that equal the commonest.
fn largest_share(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(0) as f64 / values.len() as f64
}

pub(super) fn of_network(network: &Network, noise_share: f64) -> Vec<Warning> {
    let (experts, mut warnings) = (network.experts(), Vec::new());
    if noise_share > 0.2 {
        let message = "the data has structure as narrow as the lowest noise level, so draws are too wide there and \
                       scores too small. Take out the large-scale part first, as by modelling differences or one \
                       group at a time";
        warnings.push(Warning::new("smoothed", message));
    }
    warnings.extend(unfinished(&network.record));
    let blunt = experts.iter().filter(|it| it.sharpness < BLUNT).count();
    if experts.len() == network.frame.dimension() && blunt > 1 {
        let message = "two or more experts are as good as normal, so their filters are arbitrary mixtures. Only \
                       sources with heavier tails than the normal's are separated";
        warnings.push(Warning::new("sources", message));
    }
    if network.record.n < FEW_ROWS {
        let message =
            "too few rows were held out to stop the network from overfitting; a formula would do better";
        warnings.push(Warning::new("few-rows", message));
    }
    warnings
}

/// Other networks start at the fitted normal. Experts start at random, so a short training leaves them arbitrary.
fn unfinished(Record { design, loss_curve, best_step, iterations, .. }: &Record) -> Option<Warning> {
    let Curve { step: steps, training, .. } = loss_curve;
    let loss_by = |step: u64| training[steps.partition_point(|it| *it <= step) - 1];
    let [first, halfway, kept] = [0, best_step / 2, *best_step].map(loss_by);
    let remedy = if best_step == iterations {
        message!("give more {}", Setting::Steps)
    } else {
        message!("later steps fitted the held-out rows worse, so use more rows or fewer {}", Setting::Experts)
    };
    let message = message!(
        "the experts had not settled by step {best_step}, so their filters may still be arbitrary mixtures; {}",
        remedy
    );
    (design.net == Net::Experts && halfway - kept >= LATE_SHARE * (first - kept))
        .then(|| Warning::new("unfinished", message))
}
