//! Rules for an integral over all of space, whose integrand has been placed near the origin at about unit scale.
//!
//! Nodes lie evenly in t, and z = 2·sinh(t/2), so that a few of them reach far into a heavy tail. The trapezoid rule's
//! error on a smooth integrand is about the square of that at twice its step.

use std::f64::consts::TAU;
use std::sync::OnceLock;

/// The most coordinates, and the most for which a grid is affordable.
pub(crate) const MAX_AXES: usize = 8;
const GRID_AXES: usize = 4;
const STEP: f64 = 0.8;
pub(super) const REACH: f64 = 4.05;
const HALVINGS: usize = 8;
const WIDENINGS: usize = 5;
const MAX_NODES: f64 = 60_000.0;
const LATTICE_NODES: usize = 8192;

pub(super) struct Rule {
    /// By coordinates.
    pub t: Vec<Vec<f64>>,
    pub z: Vec<Vec<f64>>,
    pub log_weights: Vec<f64>,
    /// What each weight is multiplied by in a coarser rule on the same nodes.
    pub coarse: Vec<f64>,
    pub is_outer: Vec<bool>,
}

pub(super) fn stretched(t: f64) -> f64 {
    2.0 * (t / 2.0).sinh()
}

impl Rule {
    /// With its step halved, and its reach widened, so many times; `None` if it would be too large.
    pub fn get(size: usize, halvings: usize, widenings: usize) -> Option<&'static Self> {
        static RULES: [[[OnceLock<Rule>; WIDENINGS]; HALVINGS]; MAX_AXES] =
            [const { [const { [const { OnceLock::new() }; WIDENINGS] }; HALVINGS] }; MAX_AXES];
        let slot = RULES.get(size - 1)?.get(halvings)?.get(widenings)?;
        if size > GRID_AXES {
            return (halvings + widenings == 0).then(|| slot.get_or_init(|| Self::lattice(size)));
        }
        let (step, reach) = (STEP / f64::from(1 << halvings), REACH * 1.6f64.powi(widenings as i32));
        let ball = [2.0, 3.15, 4.2, 4.95][size - 1];
        (ball * (reach / step).powi(size as i32) <= MAX_NODES)
            .then(|| slot.get_or_init(|| Self::grid(size, step, reach)))
    }

    fn grid(size: usize, step: f64, reach: f64) -> Self {
        let (most, mut places) = ((reach / step) as i32, vec![Vec::<i32>::new()]);
        let radius = |place: &[i32]| step * f64::from(place.iter().map(|it| it * it).sum::<i32>()).sqrt();
        for _ in 0..size {
            let longer =
                places.iter().flat_map(|place| (-most..=most).map(move |it| [&place[..], &[it]].concat()));
            places = longer.filter(|it| radius(it) <= reach).collect();
        }
        let t = (0..size).map(|axis| places.iter().map(|it| step * f64::from(it[axis])).collect()).collect();
        let coarse =
            places.iter().map(|place| f64::from(place.iter().all(|it| it % 2 == 0)) * f64::from(1 << size));
        let is_outer = places.iter().map(|it| radius(it) > reach - STEP / 2.0).collect();
        Self::new(t, vec![size as f64 * step.ln(); places.len()], coarse.collect(), is_outer)
    }

    /// Normal quantiles of the multiples of square roots of primes (Richtmyer), each with its mirror image.
    fn lattice(size: usize) -> Self {
        let column = |prime: f64| -> Vec<f64> {
            let quantile = |k: usize| xsf::ndtri(((k / 2 + 1) as f64 * prime.sqrt()).fract());
            (0..LATTICE_NODES).map(|k| if k % 2 == 0 { quantile(k) } else { -quantile(k) }).collect()
        };
        let t: Vec<Vec<f64>> =
            [2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0].into_iter().take(size).map(column).collect();
        let log_weight = |k: usize| {
            t.iter().map(|it| (it[k] * it[k] + TAU.ln()) / 2.0).sum::<f64>() - (LATTICE_NODES as f64).ln()
        };
        let log_weights = (0..LATTICE_NODES).map(log_weight).collect();
        let coarse = (0..LATTICE_NODES).map(|k| 2.0 * f64::from(2 * k < LATTICE_NODES)).collect();
        Self::new(t, log_weights, coarse, vec![false; LATTICE_NODES])
    }

    fn new(t: Vec<Vec<f64>>, mut log_weights: Vec<f64>, coarse: Vec<f64>, is_outer: Vec<bool>) -> Self {
        for column in &t {
            log_weights.iter_mut().zip(column).for_each(|(it, t)| *it += (t / 2.0).cosh().ln());
        }
        let z = t.iter().map(|it| it.iter().copied().map(stretched).collect()).collect();
        Self { t, z, log_weights, coarse, is_outer }
    }
}
