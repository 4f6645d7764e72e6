//! Solves equations that can only be simulated, by constant preconditioned steps whose iterates are averaged
//! (Polyak and Juditsky 1992). The run is doubled until the average is known to a share of a standard error.

use faer::Mat;

use super::failure::escaping;
use super::{Minimum, Path, Unknown, not_identifiable};
use crate::base::linalg::{Factor, add_scaled, dot, multiply, quadratic_form};
use crate::base::{Error, Monitor, Result, Setting};

const FIRST_STEPS: usize = 64;
const MAX_STEPS: usize = 8192;
/// The run is cut into so many batches, of which the first quarter is left out.
const BATCHES: usize = 16;
/// The longest step, and the distance after which the metric is measured again, both in the metric.
const REACH: f64 = 0.5;
/// A run that goes that far so many times is going nowhere.
const MAX_JOURNEYS: usize = 12;
/// In standard errors. It makes the estimate's own error 4% larger.
const WORST_ERROR: f64 = 0.3;

/// The scale of the equations near one point.
pub(crate) struct Preconditioner {
    /// Close to their Jacobian.
    pub metric: Mat<f64>,
    /// The squared length, in the metric, of the estimate's sampling error.
    pub error: f64,
    /// A step size that allows for the noise in the metric.
    pub gain: f64,
}

pub(crate) trait NoisyEquations {
    /// One simulated value, which vanishes on average at the solution.
    fn simulate(&mut self, theta: &[f64]) -> Result<Vec<f64>>;

    fn preconditioner(&self, theta: &[f64]) -> Result<Preconditioner>;
}

/// The solution, and its Monte Carlo error in standard errors, which should be within `tolerance`.
pub(crate) fn solve_averaged(
    equations: &mut dyn NoisyEquations,
    unknowns: &[Unknown],
    start: &[f64],
    tolerance: f64,
    monitor: &Monitor,
) -> Result<(Minimum, f64)> {
    if start.is_empty() {
        return Ok((Minimum::at(Vec::new(), 0), 0.0));
    }
    // The steps and their average are on the unconstrained scale, counted from the start.
    let declared = |offsets: &[f64]| -> Vec<f64> {
        let starts = unknowns.iter().zip(start);
        starts.zip(offsets).map(|((it, start), offset)| it.moved(*start, *offset)).collect()
    };
    let slopes = |theta: &[f64]| -> Vec<f64> {
        unknowns.iter().zip(theta).map(|(it, value)| it.slopes(*value).0).collect()
    };
    let (mut offsets, mut path, mut length) = (vec![0.0; start.len()], Path::new(), FIRST_STEPS);
    let diverged = |offsets: &[f64]| {
        let cause = escaping(unknowns, start, &declared(offsets), 30.0);
        let cause = cause.map(|it| format!(", and {it}")).unwrap_or_default();
        failure!(
            NotConverged,
            "the fit diverged{cause}: the chains and the parameters do not settle. The model may not suit these \
             data; try {} or more {}",
            Setting::Init,
            Setting::Sweeps
        )
    };
    let measure = |equations: &dyn NoisyEquations, offsets: &[f64]| {
        let (mut preconditioner, slopes) =
            (equations.preconditioner(&declared(offsets))?, slopes(&declared(offsets)));
        for (j, column) in preconditioner.metric.col_iter_mut().enumerate() {
            column.iter_mut().zip(&slopes).for_each(|(it, slope)| *it *= slope * slopes[j]);
        }
        let factor = Factor::new(&preconditioner.metric).ok_or_else(|| {
            not_identifiable(&preconditioner.metric, unknowns)
                .filter(|_| offsets.iter().all(|it| *it == 0.0))
                .unwrap_or_else(|| diverged(offsets))
        })?;
        Ok::<_, Error>((preconditioner, factor, offsets.to_vec()))
    };
    let (mut preconditioner, mut factor, mut measured_at) = measure(equations, &offsets)?;
    let mut journeys = 0;
    // The sums of each gradient's product with the last step, and with its own.
    let (mut caution, mut last_step, mut swing) = (1.0, vec![0.0; start.len()], [0.0; 2]);
    loop {
        while path.len() < length {
            monitor
                .report(&format!("a run of {length} simulated steps"), path.len() as f64 / length as f64)?;
            let theta = declared(&offsets);
            let mut gradient = equations.simulate(&theta)?;
            multiply(&mut gradient, &slopes(&theta));
            let step = factor.solve(&gradient);
            let square = dot(&step, &gradient);
            if !square.is_finite() {
                return Err(diverged(&offsets));
            }
            let size = (caution * preconditioner.gain)
                .min((REACH * REACH + preconditioner.error).sqrt() / square.sqrt());
            add_scaled(&mut offsets, -size, &step);
            path.push((offsets.clone(), f64::NAN));
            swing = [swing[0] + dot(&last_step, &gradient), swing[1] + square];
            last_step = step;
            if path.len() % 8 == 0 {
                // Steps that overshoot swing to and fro, and their average would look settled.
                let [across, along] = std::mem::take(&mut swing);
                if across < -0.8 * along && square > 10.0 * preconditioner.error {
                    caution /= 2.0;
                }
                let distance = squared_distance(&preconditioner.metric, &offsets, &measured_at);
                if distance > REACH * REACH + 4.0 * preconditioner.error {
                    journeys += 1;
                    if journeys > MAX_JOURNEYS {
                        return Err(diverged(&offsets));
                    }
                    (preconditioner, factor, measured_at) = measure(equations, &offsets)?;
                }
            }
        }
        let kept = &path[length / 4..];
        let centre = average(kept);
        let spread = |batch| squared_distance(&preconditioner.metric, &average(batch), &centre);
        let batches: Vec<f64> = kept.chunks(length / BATCHES).map(spread).collect();
        let pairs = (batches.len() * (batches.len() - 1)) as f64;
        let error = (batches.iter().sum::<f64>() / pairs / preconditioner.error).sqrt();
        // A drift makes the halves differ by far more than the batches suggest.
        let [early, late] = [&kept[..kept.len() / 2], &kept[kept.len() / 2..]].map(average);
        let drift = squared_distance(&preconditioner.metric, &early, &late) / preconditioner.error;
        let error = error.max(drift.sqrt() / 2.0);
        if error <= tolerance || (length >= MAX_STEPS && error <= WORST_ERROR) {
            path.iter_mut().for_each(|(point, _)| *point = declared(point));
            return Ok((Minimum { path, ..Minimum::at(declared(&centre), length) }, error));
        } else if length >= MAX_STEPS {
            return Err(diverged(&offsets));
        }
        length *= 2;
    }
}

fn average(path: &[(Vec<f64>, f64)]) -> Vec<f64> {
    let mut mean = vec![0.0; path[0].0.len()];
    path.iter().for_each(|(theta, _)| add_scaled(&mut mean, (path.len() as f64).recip(), theta));
    mean
}

fn squared_distance(metric: &Mat<f64>, a: &[f64], b: &[f64]) -> f64 {
    quadratic_form(metric, &a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())
}
