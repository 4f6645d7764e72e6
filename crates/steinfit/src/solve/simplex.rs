//! A search that needs no derivatives: Nelder and Mead's simplex, within a bounded region.

use faer::{Col, Mat};

use super::{Minimum, Unknown, escapes};
use crate::base::{Result, Setting};

/// How far one search may go, in the lengths of its axes.
const RADIUS: f64 = 2.0;
const MAX_ROUNDS: usize = 40;
/// The simplex degenerates in many dimensions.
pub(super) const MAX_UNKNOWNS: usize = 20;

pub(crate) struct Simplex<'a> {
    pub value: &'a dyn Fn(&[f64]) -> Result<f64>,
    pub unknowns: &'a [Unknown],
    /// Moves a trial point to the nearest one where the objective may be evaluated.
    pub snap: &'a dyn Fn(&mut [f64]),
}

#[derive(Clone)]
pub(crate) struct Vertex {
    /// From the start, along the axes.
    offset: Col<f64>,
    pub theta: Vec<f64>,
    pub value: f64,
}

impl Vertex {
    pub fn distance(&self) -> f64 {
        self.offset.norm_l2()
    }

    /// Whether the region's edge may have stopped the search.
    pub fn is_far(&self) -> bool {
        self.distance() > 0.9 * RADIUS
    }
}

impl Simplex<'_> {
    /// Searches again from each result, with the `axes` there, until it stays within a standard error.
    pub fn minimize(
        &self,
        axes: &dyn Fn(&[f64]) -> Result<Mat<f64>>,
        start: &[f64],
        n: f64,
    ) -> Result<Minimum> {
        if self.unknowns.len() > MAX_UNKNOWNS {
            return Err(invalid!(
                "this model is rough, and a search without derivatives takes at most {MAX_UNKNOWNS} free \
                 parameters; hold some with {}",
                Setting::Fix
            ));
        }
        let (mut theta, error) = (start.to_vec(), n.sqrt().recip());
        (self.snap)(&mut theta);
        let (mut path, mut travelled) = (vec![(theta.clone(), (self.value)(&theta)?)], 0.0);
        for round in 1..=MAX_ROUNDS {
            let first = if round == 1 { 0.3 } else { 2.0 * error };
            let best = self.descend(&axes(&theta)?, &theta, first.min(0.5), 0.005 * error)?;
            let distance = best.distance() / error;
            theta = best.theta;
            travelled += distance;
            path.push((theta.clone(), best.value));
            if round > 1 && distance < 0.1 && best.value.is_finite() {
                let (value, moved) = (best.value, travelled * travelled);
                return Ok(Minimum { theta, value, hessian: None, iterations: round, path, moved });
            }
            if escapes(self.unknowns, start, &theta, 1e3).is_some() {
                break;
            }
        }
        Err(escapes(self.unknowns, start, &theta, 300.0).unwrap_or_else(|| {
            failure!(NotConverged, "the search did not converge; start nearer with {}", Setting::Init)
        }))
    }

    /// One search, from a simplex of size `first` to one of size `last`. The columns of `axes` are steps on the
    /// unconstrained scale, each of which changes the model by about its own size.
    pub fn descend(&self, axes: &Mat<f64>, start: &[f64], first: f64, last: f64) -> Result<Vertex> {
        let count = start.len();
        let visit = |offset: Col<f64>| -> Result<Vertex> {
            let step = axes * &offset;
            let mut theta: Vec<f64> = (0..count).map(|k| self.unknowns[k].moved(start[k], step[k])).collect();
            (self.snap)(&mut theta);
            let value = if offset.norm_l2() <= RADIUS { (self.value)(&theta)? } else { f64::NAN };
            Ok(Vertex { offset, theta, value: if value.is_finite() { value } else { f64::INFINITY } })
        };
        let corner = |index: usize| visit(Col::from_fn(count, |k| if k + 1 == index { first } else { 0.0 }));
        let mut vertices = (0..=count).map(corner).collect::<Result<Vec<_>>>()?;
        for _ in 0..400 * count {
            vertices.sort_by(|a, b| a.value.total_cmp(&b.value));
            let (best, worst) = (vertices[0].clone(), vertices[count].clone());
            if vertices.iter().all(|vertex| (&vertex.offset - &best.offset).norm_l2() < last) {
                break;
            }
            let others = &vertices[..count];
            let centre =
                Col::from_fn(count, |k| others.iter().map(|it| it.offset[k]).sum::<f64>() / count as f64);
            let beyond = |factor: f64| visit(&centre + factor * (&centre - &worst.offset));
            let mut next = beyond(1.0)?;
            if next.value < best.value {
                next = std::cmp::min_by(next, beyond(2.0)?, |a, b| a.value.total_cmp(&b.value));
            } else if next.value >= vertices[count - 1].value {
                let to_beat = next.value.min(worst.value);
                next = beyond(if next.value < worst.value { 0.5 } else { -0.5 })?;
                if next.value >= to_beat {
                    for vertex in &mut vertices[1..] {
                        *vertex = visit(0.5 * (&vertex.offset + &best.offset))?;
                    }
                    continue;
                }
            }
            vertices[count] = next;
        }
        Ok(vertices.into_iter().min_by(|a, b| a.value.total_cmp(&b.value)).expect("a simplex has vertices"))
    }
}
