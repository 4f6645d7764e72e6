//! With no rows to show where the mass is, climbs from many places find the modes, and the reference is put on those.

use faer::Mat;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::frame::{Frame, stacked};
use super::mixture::{Sample, robust_frame};
use super::reference::{Component, Reference, Shape};
use super::target::{Space, Target};
use crate::base::linalg::{Factor, as_matrix};
use crate::base::{FastRandom, ParallelMap};
use crate::mcmc::{Mode, climb};

/// Climbs, times coordinates, times the cost of the density.
const CLIMB_BUDGET: f64 = 1e6;
const MAX_MODES: usize = 48;
/// A mode whose log mass is so far below the heaviest adds nothing. Each coordinate's width adds 2 of doubt.
const SLIGHT: f64 = 12.0;
/// Above this many coordinates, correlations cost more than they save.
const MAX_DENSE: usize = 1000;
/// Points from which the histograms are made.
const POINTS: usize = 1024;

/// Where to look for modes, in y.
pub(crate) struct Survey {
    pub origin: Vec<f64>,
    pub scales: Vec<f64>,
    /// How many scales from the origin the random starts lie, in turn.
    pub reaches: &'static [f64],
    /// The most random starts.
    pub starts: usize,
    pub hints: Vec<Vec<f64>>,
}

impl Survey {
    /// The distinct modes that have any mass, the heaviest first. Spins have too many for climbs to list.
    pub fn modes(&self, target: &dyn Target, random: &mut FastRandom) -> Vec<Mode> {
        let size = self.origin.len();
        let mut starts: Vec<Vec<f64>> = [&self.origin].into_iter().chain(&self.hints).cloned().collect();
        if target.space() == Space::Spins {
            return starts
                .into_iter()
                .map(|point| Mode { point, value: 0.0, widths: vec![1.0; size] })
                .collect();
        }
        let affordable =
            (CLIMB_BUDGET / (size as f64 * (target.costs().value + 20.0 * size as f64))) as usize;
        starts.truncate(4 + (4 * affordable).min(MAX_MODES));
        for reach in self.reaches.iter().cycle().take(affordable.min(self.starts)) {
            let place = |(origin, scale): (&f64, &f64)| {
                origin + reach * scale * random.sample::<f64, _>(StandardNormal)
            };
            starts.push(self.origin.iter().zip(&self.scales).map(place).collect());
        }
        let snap = |y: f64| if target.space() == Space::Counts { y.round().abs() } else { y };
        let log_density = |y: &[Vec<f64>]| {
            target.log_density(&Mat::from_fn(y[0].len(), size, |row, axis| snap(y[axis][row])))
        };
        let mut modes: Vec<Mode> =
            starts.iter().par_map(|start| climb(&log_density, start, &self.scales)).collect();
        modes.retain(|it| it.value.is_finite());
        modes.sort_by(|a, b| b.log_mass().total_cmp(&a.log_mass()));
        let mut distinct: Vec<Mode> = Vec::new();
        for mode in modes {
            let is_slight = distinct
                .first()
                .is_some_and(|it| mode.log_mass() < it.log_mass() - SLIGHT - 2.0 * size as f64);
            if !is_slight
                && distinct.len() < MAX_MODES
                && distinct.iter().all(|it| it.distance(&mode).max(mode.distance(it)) > 1.0)
            {
                distinct.push(mode);
            }
        }
        distinct
    }
}

impl Reference {
    /// There must be a mode. Their weights are equal, since a climb tells little of the mass.
    pub fn around(modes: &[Mode], target: &dyn Target, random: &mut FastRandom) -> Self {
        let (space, each) = (target.space(), POINTS.div_ceil(modes.len()));
        let student = |mode: &Mode| Component {
            weight: 1.0,
            frame: frame_at(mode, target),
            shape: Shape::Student((mode.point.len() as f64).max(8.0)),
        };
        let mut components: Vec<Component> = modes.iter().map(student).collect();
        let mut y =
            stacked(components.iter().map(|it| it.draw(&[], each, random)).collect::<Vec<_>>().iter());
        for value in y.col_iter_mut().flat_map(|it| it.iter_mut()) {
            *value = match space {
                Space::Continuous => *value,
                Space::Spins => value.signum(),
                Space::Counts => value.round().abs(),
            };
        }
        let sample = Sample::new(&y, space);
        if space == Space::Continuous {
            components.push(Component {
                weight: modes.len() as f64 / 3.0,
                ..sample.product(&vec![1.0; y.nrows()])
            });
        } else {
            let own = |k: usize| {
                sample.product(&(0..y.nrows()).map(|row| f64::from(row / each == k)).collect::<Vec<_>>())
            };
            components = (0..modes.len()).map(own).collect();
        }
        sample.defended(components, robust_frame(&y, None))
    }
}

/// Laplace's approximation, with the curvature taken across the mode's widths so that a flat top or a kink has one too.
fn frame_at(Mode { point, widths, .. }: &Mode, target: &dyn Target) -> Frame {
    let (size, diagonal) =
        (point.len(), Frame::diagonal(point.clone(), widths.iter().map(|it| 0.6 * it).collect()));
    if target.space() != Space::Continuous || size > MAX_DENSE {
        return diagonal;
    }
    let side = |row: usize, axis: usize| f64::from(row / 2 == axis) * [1.0, -1.0][row % 2] * widths[axis];
    let values = target.with_score(&Mat::from_fn(2 * size, size, |row, axis| point[axis] + side(row, axis)));
    let scores = as_matrix(&values[2 * size..], 2 * size);
    let bend = |i: usize, j: usize| (scores[(2 * i + 1, j)] - scores[(2 * i, j)]) / (2.0 * widths[i]);
    let precision = Mat::from_fn(size, size, |i, j| bend(i, j).midpoint(bend(j, i)));
    // Along a curved ridge it is singular, but for rounding.
    let factor =
        Factor::new(&precision).filter(|it| precision.is_all_finite() && it.smallest_eigenvalue() > 1e-9);
    factor.map_or(diagonal, |it| Frame::new(point.clone(), &it.inverse()))
}
