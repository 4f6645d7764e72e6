//! Centres unknowns whose effects are nearly alike, as an intercept's and a slope's on Unix time are. Their information
//! would otherwise be singular to rounding, although the rows do tell them apart.

use faer::Mat;
use steinfit_expr::Node;

use crate::base::linalg::{add_scaled, dot};
use crate::data::Block;
use crate::model::{Form, dense};

/// An effect is centred if less than this share of it is its own, unless so little is that it may be rounding error.
const ALIKE: f64 = 1e-3;
const SAME: f64 = 1e-11;
const MAX_UNKNOWNS: usize = 60;

/// The form in new unknowns Rθ, and the upper triangular R. Gram and Schmidt's process on the rows' gradients finds it.
pub(super) fn centred(mut form: Form, theta: &[f64], rows: &Block) -> (Form, Mat<f64>) {
    let (count, mut triangle) = (theta.len(), Mat::identity(theta.len(), theta.len()));
    if count > MAX_UNKNOWNS || rows.len() <= 2 * count {
        return (form, triangle);
    }
    let gradient = dense(form.statistics(), count);
    let (mut basis, mut is_needed): (Vec<(usize, Vec<f64>)>, _) = (Vec::new(), false);
    for (k, mut effect) in form.columns(&gradient, theta, rows).into_iter().enumerate() {
        let (size, mean) = (dot(&effect, &effect).sqrt(), effect.iter().sum::<f64>() / rows.len() as f64);
        effect.iter_mut().for_each(|it| *it -= mean);
        let (length, mut shares) = (dot(&effect, &effect).sqrt(), vec![0.0; count]);
        // A second round removes the rounding error of the first.
        for (j, earlier) in basis.iter().chain(&basis) {
            let share = dot(&effect, earlier) / dot(earlier, earlier);
            add_scaled(&mut effect, -share, earlier);
            shares[*j] += share;
        }
        let own = dot(&effect, &effect).sqrt();
        if own > SAME * size && !form.unknowns[k].is_bounded() {
            triangle.col_as_slice_mut(k)[..k].copy_from_slice(&shares[..k]);
            basis.push((k, effect));
            is_needed |= own < ALIKE * length;
        }
    }
    if !is_needed {
        return (form, Mat::identity(count, count));
    }
    let mut nodes = vec![Node::ZERO; count];
    for k in (0..count).rev() {
        let factors: Vec<Node> = (k + 1..count).map(|j| form.graph.constant(triangle[(k, j)])).collect();
        let (own, later) = (form.graph.param(k), form.graph.dot(&factors, &nodes[k + 1..]));
        nodes[k] = form.graph.sub(own, later);
    }
    (form.substituted(&nodes), triangle)
}
