//! Training, with early stopping on held-out rows.

use super::curvature::Curvature;
use super::options::{Net, TrainOptions};
use super::setup::Setup;
use super::validation::FixedBatches;
use super::{Curve, Network, Record, cautions, diverged};
use crate::base::{Error, Monitor, Result, Warning};
use crate::data::Table;

/// Training ends when the held-out loss has not fallen for this many steps, nor for half of all the steps.
const PATIENCE: usize = 3000;
/// Fewer held-out rows than this could not show even a large gain to be more than chance.
const TELLING_ROWS: usize = 200;

/// Learns the density of a table's columns, or its score, with a network.
///
/// ```
/// use steinfit::{Net, Sampler, Table, TrainOptions};
///
/// # std::env::set_current_dir("../..")?;
/// let table = Table::open("examples/data/faithful.csv")?;
/// let network = steinfit::train(&table, &TrainOptions::new(Net::Score).steps(200))?;
/// let draws = network.sample(100, 0, Sampler::Annealed)?;
/// assert_eq!(draws.names, ["eruptions", "waiting"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn train(table: &Table, options: &TrainOptions) -> Result<Network> {
    let setup = Setup::new(table, options)?;
    // From outside the pool, each step would wait twice for a sleeping thread.
    let Outcome { params, curve, kept, was_stopped } =
        rayon::scope(|_| descend(&setup, &options.observer.watch()))?;
    let (n, curvature) = (setup.split().iter().map(Vec::len).sum(), Curvature::new(&setup, &params)?);
    let Setup { columns, frame, design, model, settings, mut warnings, .. } = setup;
    let (steps, best_step) = (curve.step[curve.step.len() - 1], curve.step[kept]);
    if was_stopped {
        let message = format!("training was stopped after {steps} steps; the best weights so far were kept");
        warnings.push(Warning::new("interrupted", message));
    } else if kept == 0 && design.net == Net::Experts {
        return Err(diverged("training made the experts fit their own rows worse than at the start"));
    } else if kept == 0 {
        let message = "training did not improve on the fitted normal, so that is what the network holds";
        warnings.push(Warning::new("normal", message));
    }
    let record = Record {
        format: 1,
        kind: "network".into(),
        design,
        columns,
        n,
        objective: curve.held_out[kept],
        iterations: steps,
        best_step,
        information: curvature.information,
        warnings,
        settings,
        loss_curve: curve,
    };
    let mut network = Network { record, frame, model, params };
    let doubts = cautions::of_network(&network, curvature.noise_share);
    network.record.warnings.extend(doubts);
    Ok(network)
}

struct Outcome {
    params: Vec<f32>,
    curve: Curve,
    /// The check that `params` come from.
    kept: usize,
    was_stopped: bool,
}

fn descend(setup: &Setup, monitor: &Monitor) -> Result<Outcome> {
    let [held_out, training] = setup.split();
    let fixed = [&held_out, &training].map(|rows| FixedBatches::new(setup, rows));
    let (mut adam, most) = (setup.adam(), setup.settings.steps);
    let mut outcome = Outcome { params: Vec::new(), curve: Curve::default(), kept: 0, was_stopped: false };
    let (mut first, mut lowest, mut lowest_step) = (Vec::new(), Vec::new(), 0);
    loop {
        let [held_out, training] = fixed.each_ref().map(|batches| batches.losses(setup, &adam.average));
        let (loss, curve) = (finite(mean(&held_out), adam.steps)?, &mut outcome.curve);
        curve.step.push(adam.steps as u64);
        curve.held_out.push(loss);
        curve.training.push(finite(mean(&training), adam.steps)?);
        if lowest.is_empty() || loss < mean(&lowest) {
            (lowest, lowest_step) = (held_out.clone(), adam.steps);
        }
        let is_kept = if adam.steps == 0 {
            first = held_out;
            true
        } else if setup.design.net == Net::Experts {
            // They have too few parameters for a chance low on the held-out rows to be worth stopping short for.
            // Nor is their random start, while there is anything that fits the training rows better.
            !is_worse(&held_out, &lowest, 3.0) || (outcome.kept == 0 && mean(&training) < curve.training[0])
        } else {
            // Nor is a chance low worth leaving the fitted normal for.
            lowest_step == adam.steps && (first.len() < TELLING_ROWS || is_worse(&first, &held_out, 2.0))
        };
        if is_kept {
            (outcome.params, outcome.kept) = (adam.average.clone(), curve.step.len() - 1);
        }
        if outcome.was_stopped || adam.steps == most || adam.steps - lowest_step >= PATIENCE.max(lowest_step)
        {
            return Ok(outcome);
        }
        let stage = format!("training, held-out loss {loss:.4}");
        let next = most.min(adam.steps + (adam.steps / 5).clamp(25, 500));
        while adam.steps < next && !outcome.was_stopped {
            finite(adam.step(), adam.steps)?;
            let report = monitor.report(&stage, adam.steps as f64 / most as f64);
            outcome.was_stopped = matches!(report, Err(Error::Interrupted));
        }
    }
}

fn finite(loss: f64, step: usize) -> Result<f64> {
    let fault = || diverged(&format!("training diverged: the loss is not finite at step {step}"));
    loss.is_finite().then_some(loss).ok_or_else(fault)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// By so many standard errors of the rows' paired differences.
fn is_worse(losses: &[f64], others: &[f64], std_errors: f64) -> bool {
    let differences: Vec<f64> = losses.iter().zip(others).map(|(a, b)| a - b).collect();
    let gap = mean(&differences);
    let squares: f64 = differences.iter().map(|it| (it - gap).powi(2)).sum();
    gap > std_errors * squares.sqrt() / differences.len() as f64
}
