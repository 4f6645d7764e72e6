//! The Hessian of an objective with kinks, for the sandwich.
//!
//! Its curvature lies in the kinks, so it depends on how many rows fall near them. The metric gives what the model
//! expects there, which is wrong if the model is. Differences of the gradient count the rows themselves (Powell 1991).

use faer::Mat;

use crate::base::Result;
use crate::base::linalg::Factor;
use crate::data::Rows;
use crate::model::Form;
use crate::solve::Objective;

/// A step across kinks is this times n^(-1/3), in units of the metric. That rate suits an interval's coverage (Hall and
/// Sheather 1988).
const BANDWIDTH: f64 = 2.0;
const SMOOTH_STEP: f64 = 1e-4;

/// `None` if the rows near the kinks are too few to tell.
pub(super) fn hessian(
    loss: &dyn Objective,
    form: &Form,
    rows: &Rows,
    theta: &[f64],
) -> Result<Option<Factor>> {
    let (here, count, width) = (loss.expand(theta)?, theta.len(), BANDWIDTH / rows.n().cbrt());
    let unit = |k: usize| here.metric()[(k, k)].sqrt().recip();
    let moved =
        |step: &dyn Fn(usize) -> f64| -> Vec<f64> { (0..count).map(|k| theta[k] + step(k)).collect() };
    let mut form = form.clone();
    let switches = form.graph.switches(form.log_density);
    let sides = |theta: Vec<f64>| {
        form.columns(&switches, &theta, &rows.pilot()).concat().into_iter().map(f64::signum)
    };
    let moves_kink = |k: &usize| {
        let [above, below] =
            [0.5, -0.5].map(|size| moved(&|it| if it == *k { size * width * unit(it) } else { 0.0 }));
        sides(above).ne(sides(below))
    };
    let (kinked, smooth): (Vec<usize>, Vec<usize>) = (0..count).partition(moves_kink);

    // Each column is a step. Those across kinks are orthogonal in the metric, so that all have one bandwidth.
    let block = Mat::from_fn(kinked.len(), kinked.len(), |i, j| here.metric()[(kinked[i], kinked[j])]);
    let Some(block) = (!kinked.is_empty()).then(|| Factor::new(&block)).flatten() else { return Ok(None) };
    let (axes, mut steps) = (block.inverse() * block.root(), Mat::zeros(count, count));
    smooth.iter().for_each(|k| steps[(*k, *k)] = SMOOTH_STEP * unit(*k));
    for (i, row) in kinked.iter().enumerate() {
        kinked.iter().enumerate().for_each(|(j, column)| steps[(*row, *column)] = width * axes[(i, j)]);
    }
    let mut rises = Mat::zeros(count, count);
    for column in 0..count {
        let [above, below] = [1.0, -1.0].map(|sign| loss.expand(&moved(&|k| sign * steps[(k, column)])));
        let (above, below) = (above?, below?);
        if !above.is_finite() || !below.is_finite() {
            return Ok(None);
        }
        (0..count).for_each(|k| rises[(k, column)] = (above.gradient[k] - below.gradient[k]) / 2.0);
    }
    let across = Mat::from_fn(kinked.len(), kinked.len(), |i, j| rises[(kinked[i], kinked[j])] / width);
    let across = across * block.root().transpose();
    let element = |i: usize, j: usize| match (kinked.binary_search(&i), kinked.binary_search(&j)) {
        (Ok(i), Ok(j)) => across[(i, j)],
        (_, Err(_)) => rises[(i, j)] / steps[(j, j)],
        (Err(_), Ok(_)) => rises[(j, i)] / steps[(i, i)],
    };
    Ok(Factor::new(&Mat::from_fn(count, count, |i, j| (element(i, j) + element(j, i)) / 2.0)))
}
