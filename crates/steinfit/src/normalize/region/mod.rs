//! The mass of a box in a product of ranges, of which any may be discrete. A censored or incomplete row is such a box, and
//! so is the whole of a domain that mixes continuous and discrete columns.

mod patch;
mod rule;

use std::f64::consts::PI;
use std::ops::Range;

use rand::distr::{Distribution, weighted::WeightedIndex};
use serde::{Deserialize, Serialize};

use super::{Nodes, normalized};
use crate::base::Random;
use crate::data::{Columns, append_rows, transposed};
use crate::domain::Domain;
use crate::mcmc::LogIntegrand;
use patch::{Open, Patch};
pub(crate) use rule::MAX_AXES;

/// The most states of the discrete coordinates: alone, and if each needs an integral.
const MAX_STATES: [f64; 2] = [3e5, 4096.0];
/// For one, two and more continuous coordinates; see [`Patch::weigh`].
const TOLERANCES: [[f64; 2]; 3] = [[1e-4, 1e-9], [3e-2, 1e-5], [6e-2, 1e-4]];
/// A whole domain's error is shared by every row.
const FINE: [[f64; 2]; 3] = [[1e-7, 1e-12], [1e-4, 1e-9], [1e-2, 1e-6]];
/// A node with a smaller share is dropped.
const NEGLIGIBLE: f64 = 1e-15;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Region {
    domain: Domain,
    /// Each coordinate's centre and scale.
    extent: Vec<[f64; 2]>,
}

/// The mass of a box, as weighted points.
pub(crate) struct Portion {
    pub nodes: Nodes,
    /// Each patch's term and nodes.
    patches: Vec<(Patch, usize, Range<usize>)>,
}

impl Region {
    pub fn new(domain: &Domain, extent: &[[f64; 2]]) -> Self {
        Self { domain: domain.clone(), extent: extent.to_vec() }
    }

    pub fn placed(self, extent: Vec<[f64; 2]>) -> Self {
        Self { extent, ..self }
    }

    pub fn is_discrete(&self, axis: usize) -> bool {
        self.domain.axis(axis).is_discrete()
    }

    pub fn scale(&self, axis: usize) -> f64 {
        self.extent[axis][1]
    }

    /// The part of a coordinate's range that lies within `bounds`.
    pub fn clipped(&self, axis: usize, [low, high]: [f64; 2]) -> [f64; 2] {
        let [lower, upper] = self.domain.axis(axis).range();
        [low.max(lower), high.min(upper)]
    }

    /// The whole domain.
    pub fn whole(&self, log_q: LogIntegrand) -> Option<Portion> {
        let point: Vec<f64> = self.extent.iter().map(|it| if it[0].is_nan() { 0.0 } else { it[0] }).collect();
        self.within(&[log_q], &point, &vec![[f64::NEG_INFINITY, f64::INFINITY]; point.len()], &FINE)
    }

    /// The density is the sum of the `terms`, each of which should have one mode. A coordinate whose `bounds` are equal stays
    /// as `point` has it, as does any after those. `None` if the mass is zero, infinite or out of reach.
    pub fn part(&self, terms: &[LogIntegrand], point: &[f64], bounds: &[[f64; 2]]) -> Option<Portion> {
        self.within(terms, point, bounds, &TOLERANCES)
    }

    /// About how many points that takes.
    pub fn cost(&self, point: &[f64], bounds: &[[f64; 2]]) -> f64 {
        let (open, listed) = self.sides(point, bounds);
        let states: f64 = listed.iter().map(|(_, [low, high], step, _)| (high - low) / step + 1.0).product();
        states
            * if open.len() > MAX_AXES {
                f64::INFINITY
            } else {
                [1.0, 150.0, 500.0, 3000.0, 2e4, 8e4][open.len().min(5)]
            }
    }

    /// The continuous coordinates that are open, and the discrete ones with their first range, their step, and where that
    /// range could end.
    fn sides(&self, point: &[f64], bounds: &[[f64; 2]]) -> (Vec<Open>, Vec<Listed>) {
        let (mut open, mut listed) = (Vec::new(), Vec::new());
        for (axis, bounds) in bounds.iter().enumerate().filter(|(_, it)| it[0] != it[1]) {
            let ends @ [low, high] = self.clipped(axis, *bounds);
            match self.domain.axis(axis) {
                Domain::Torus => open.push(Open { axis, ends: [point[axis] - PI, point[axis] + PI] }),
                Domain::Binary => listed.push((axis, ends, 2.0, high)),
                own if own.is_discrete() => {
                    let reach = low.max(self.extent[axis][0]) + 6.0 * self.scale(axis) + 15.0;
                    listed.push((axis, [low, high.min(reach.ceil())], 1.0, high));
                }
                _ => open.push(Open { axis, ends }),
            }
        }
        (open, listed)
    }

    fn within(
        &self,
        terms: &[LogIntegrand],
        point: &[f64],
        bounds: &[[f64; 2]],
        tolerances: &[[f64; 2]; 3],
    ) -> Option<Portion> {
        let (open, mut listed) = self.sides(point, bounds);
        let mut last: Option<(Portion, f64)> = None;
        loop {
            let count: f64 =
                listed.iter().map(|(_, [low, high], step, _)| (high - low) / step + 1.0).product();
            if count > MAX_STATES[usize::from(!open.is_empty())] {
                return last.filter(|it| it.1 < 1e-6).map(|it| it.0);
            }
            let portion = self.over_states(
                terms,
                states(point, &listed),
                &open,
                tolerances[open.len().clamp(1, 3) - 1],
            )?;
            // A range is doubled while its last tenth has mass.
            let mut worst: f64 = 0.0;
            for (axis, [low, high], _, end) in listed.iter_mut().filter(|it| it.1[1] < it.3) {
                let Nodes { coordinates, weights, .. } = &portion.nodes;
                let is_far = |it: &(&f64, &f64)| *it.0 >= *high - (*high - *low) / 10.0;
                let share: f64 = coordinates[*axis].iter().zip(weights).filter(is_far).map(|it| it.1).sum();
                if share > 1e-12 {
                    (*high, worst) = ((2.0 * *high - *low + 1.0).min(*end), worst.max(share));
                }
            }
            if worst == 0.0 {
                return Some(portion);
            }
            last = Some((portion, worst));
        }
    }

    fn over_states(
        &self,
        terms: &[LogIntegrand],
        states: Vec<Vec<f64>>,
        open: &[Open],
        tolerances: [f64; 2],
    ) -> Option<Portion> {
        let (mut points, mut logs, mut patches, mut errors) =
            (Columns::new(), Vec::new(), Vec::new(), Vec::new());
        let scales: Vec<f64> = self.extent.iter().map(|it| it[1]).collect();
        for (term, log_q) in terms.iter().enumerate() {
            if open.is_empty() {
                let columns = transposed(&states);
                logs.extend(
                    log_q(&columns).into_iter().map(|it| if it.is_finite() { it } else { f64::NEG_INFINITY }),
                );
                append_rows(&mut points, columns);
                continue;
            }
            for state in &states {
                let mut patch = Patch::new(state.clone(), open, &scales);
                let (own, own_logs, error) = patch.weigh(log_q, tolerances)?;
                if !own_logs.is_empty() {
                    patches.push((patch, term, logs.len()..logs.len() + own_logs.len()));
                    errors.push(error);
                    logs.extend(own_logs);
                    append_rows(&mut points, own);
                }
            }
        }
        let (mut weights, log_mass) = normalized(&logs)?;
        // Beside a pole, some mass lies nearer to the bound than any number does: for the power −0.9, ten times what the last has.
        let unresolved = |Open { axis, .. }: &Open| {
            let [lower, upper] = self.domain.axis(*axis).range();
            let is_last = |it: &(&f64, &f64)| *it.0 == lower.next_up() || *it.0 == upper.next_down();
            10.0 * points[*axis].iter().zip(&weights).filter(is_last).map(|it| it.1).sum::<f64>()
        };
        let error = open.iter().map(unresolved).sum::<f64>()
            + patches
                .iter()
                .zip(errors)
                .map(|(it, error)| error * weights[it.2.clone()].iter().sum::<f64>())
                .sum::<f64>();
        weights.iter_mut().filter(|it| **it < NEGLIGIBLE).for_each(|it| *it = 0.0);
        Some(Portion { nodes: Nodes { coordinates: points, weights, log_mass, error }, patches })
    }
}

/// A discrete coordinate, the range that is summed over, its step, and where that range could end.
type Listed = (usize, [f64; 2], f64, f64);

fn states(point: &[f64], listed: &[Listed]) -> Vec<Vec<f64>> {
    let mut states = vec![point.to_vec()];
    for (axis, [low, high], step, _) in listed {
        let with = |state: &Vec<f64>, k: usize| {
            let mut state = state.clone();
            state[*axis] = low + k as f64 * step;
            state
        };
        let count = ((high - low) / step) as usize;
        states = states.iter().flat_map(|state| (0..=count).map(move |k| with(state, k))).collect();
    }
    states
}

impl Portion {
    /// Independent points, for the `terms` that it was found with.
    pub fn draw(&self, terms: &[LogIntegrand], count: usize, random: &mut Random) -> Columns {
        let Nodes { coordinates, weights, .. } = &self.nodes;
        let chances = WeightedIndex::new(weights).expect("the mass is positive and finite");
        let chosen: Vec<usize> = (0..count).map(|_| chances.sample(random)).collect();
        let gather = |nodes: &[usize]| -> Columns {
            coordinates.iter().map(|it| nodes.iter().map(|k| it[*k]).collect()).collect()
        };
        let (mut draws, mut members) = (gather(&chosen), vec![Vec::new(); self.patches.len()]);
        for (row, node) in chosen.iter().enumerate().filter(|_| !self.patches.is_empty()) {
            members[self.patches.partition_point(|it| it.2.end <= *node)].push(row);
        }
        for ((patch, term, _), rows) in self.patches.iter().zip(members).filter(|it| !it.1.is_empty()) {
            let nodes: Vec<usize> = rows.iter().map(|row| chosen[*row]).collect();
            for (column, own) in draws.iter_mut().zip(patch.jiggled(terms[*term], &gather(&nodes), random)) {
                rows.iter().zip(own).for_each(|(row, value)| column[*row] = value);
            }
        }
        draws
    }
}
