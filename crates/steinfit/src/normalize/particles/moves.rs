//! Markov moves that preserve the tempered density r^(1−β)·q^β, on many particles at once.

use faer::Mat;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Exp1, StandardNormal};

use super::frame::{advance, gather, scatter, squared_lengths, stacked};
use super::histogram::Chances;
use super::reference::{Reference, Shape, log_sums, normal_points, shares};
use super::target::{Space, Target};
use crate::base::linalg::as_matrix;
use crate::base::{FastRandom, ParallelMap, spawn};

/// The length of a Hamiltonian trajectory, in a component's own scales: about a quarter of an orbit.
const TRAJECTORY: f64 = 1.5;
const MAX_LEAPFROGS: f64 = 24.0;
/// A larger swarm moves in pieces of about this size, each on a thread.
const PIECE: usize = 1024;

#[derive(Clone)]
pub(super) struct Swarm {
    pub y: Mat<f64>,
    /// Finite, or −∞.
    pub log_q: Vec<f64>,
    pub log_r: Vec<f64>,
}

impl Swarm {
    pub fn new(y: Mat<f64>, mut log_q: Vec<f64>, log_r: Vec<f64>) -> Self {
        // A formula that is undefined or infinite at a point has no mass there.
        log_q
            .iter_mut()
            .zip(&log_r)
            .filter(|(q, r)| !(q.is_finite() && r.is_finite()))
            .for_each(|(q, _)| *q = f64::NEG_INFINITY);
        Self { y, log_q, log_r }
    }

    pub fn len(&self) -> usize {
        self.log_q.len()
    }

    /// log (q/r)
    pub fn log_ratios(&self) -> Vec<f64> {
        self.log_q.iter().zip(&self.log_r).map(|(q, r)| (q - r).max(f64::NEG_INFINITY)).collect()
    }

    pub fn gather(&self, rows: &[usize]) -> Self {
        let [log_q, log_r] =
            [&self.log_q, &self.log_r].map(|values| rows.iter().map(|row| values[*row]).collect());
        Self { y: gather(&self.y, rows), log_q, log_r }
    }

    pub fn joined<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        Self {
            y: stacked(parts.clone().map(|it| &it.y)),
            log_q: parts.clone().flat_map(|it| &it.log_q).copied().collect(),
            log_r: parts.flat_map(|it| &it.log_r).copied().collect(),
        }
    }

    /// Metropolis's rule. It tells which proposals were taken.
    fn accept(
        &mut self,
        proposed: &Self,
        log_odds: impl Fn(&Self, usize) -> f64,
        random: &mut FastRandom,
    ) -> Vec<bool> {
        let is_taken =
            |row: usize| proposed.log_q[row].is_finite() && is_accepted(log_odds(self, row), random);
        let taken: Vec<bool> = (0..self.len()).map(is_taken).collect();
        for axis in 0..self.y.ncols() {
            replace(self.y.col_as_slice_mut(axis), proposed.y.col_as_slice(axis), &taken);
        }
        replace(&mut self.log_q, &proposed.log_q, &taken);
        replace(&mut self.log_r, &proposed.log_r, &taken);
        taken
    }
}

#[inline]
fn is_accepted(log_odds: f64, random: &mut FastRandom) -> bool {
    log_odds + random.sample::<f64, _>(Exp1) > 0.0
}

fn replace(old: &mut [f64], new: &[f64], taken: &[bool]) {
    old.iter_mut()
        .zip(new)
        .zip(taken)
        .for_each(|((old, new), taken)| *old = if *taken { *new } else { *old });
}

#[derive(Clone)]
pub(super) enum Move {
    /// A fresh draw of the reference, which can cross between separated clouds.
    Jump,
    /// A fresh draw of each coordinate in turn, which can cross between that coordinate's own modes.
    Redraw,
    /// A step along each coordinate in turn, with these widths. A spin is flipped.
    Walk(Vec<f64>),
    /// A Hamiltonian trajectory in the frame of a component near the particle, with a step size for each component.
    Glide(Vec<f64>),
}

impl Move {
    /// Those that this target allows, before any tuning.
    pub fn all(target: &dyn Target, reference: &Reference) -> Vec<Self> {
        let product = reference.products().next().expect("a reference has a product").0;
        let widths = reference.components[product].frame.scales.clone();
        let mut moves = vec![Self::Jump];
        if target.costs().sweep.is_finite() {
            moves.extend((target.space() != Space::Spins).then_some(Self::Redraw));
            moves.push(Self::Walk(widths));
        }
        if target.space() == Space::Continuous {
            moves.push(Self::Glide(vec![(reference.size() as f64).powf(-0.25); reference.components.len()]));
        }
        moves
    }

    /// The share of proposals at which it mixes best, and the lengths that decide that share.
    pub fn lengths(&mut self, space: Space) -> (f64, &mut [f64]) {
        match self {
            Self::Walk(widths) if space != Space::Spins => (0.4, widths),
            Self::Glide(steps) => (0.75, steps),
            _ => (0.0, &mut []),
        }
    }
}

fn leapfrogs(step: f64) -> usize {
    (TRAJECTORY / step).ceil().clamp(1.0, MAX_LEAPFROGS) as usize
}

/// One coordinate's law under each product, and each particle's product.
type Marginals<'a> = (&'a [&'a Chances], &'a [usize]);

/// The density at one temperature.
pub(super) struct Tempered<'a> {
    pub target: &'a dyn Target,
    pub reference: &'a Reference,
    pub beta: f64,
}

impl Tempered<'_> {
    pub fn draw_reference(&self, count: usize, random: &mut FastRandom) -> Swarm {
        let y = self.reference.draw(count, random);
        let (log_q, log_r) = (self.target.log_density(&y), self.reference.log_density(&y));
        Swarm::new(y, log_q, log_r)
    }

    /// For one particle, in operations of a tape.
    pub fn cost(&self, kind: &Move) -> f64 {
        let (costs, size, reference) =
            (self.target.costs(), self.reference.size() as f64, self.reference.cost());
        let own = match kind {
            Move::Jump => 0.0,
            Move::Walk(_) if self.target.space() == Space::Spins => costs.sweep + 15.0 * size,
            Move::Redraw | Move::Walk(_) => costs.sweep + 70.0 * size,
            Move::Glide(steps) => (self.reference.components.iter().zip(steps))
                .map(|(it, step)| {
                    it.weight * (1 + leapfrogs(*step)) as f64 * (costs.score + 3.0 * it.frame.cost())
                })
                .sum(),
        };
        own + costs.value + 2.0 * reference
    }

    /// For each of the move's lengths, the share of proposals that were taken; NaN if there were none.
    pub fn apply(&self, kind: &Move, swarm: &mut Swarm, random: &mut FastRandom) -> Vec<f64> {
        if swarm.len() < 2 * PIECE {
            return self.apply_to_piece(kind, swarm, random);
        }
        let rows: Vec<usize> = (0..swarm.len()).collect();
        let mut pieces: Vec<_> = rows
            .chunks(rows.len().div_ceil(rows.len() / PIECE))
            .map(|rows| (swarm.gather(rows), spawn(random)))
            .collect();
        let shares: Vec<Vec<f64>> =
            pieces.iter_mut().par_map(|(piece, random)| self.apply_to_piece(kind, piece, random)).collect();
        *swarm = Swarm::joined(pieces.iter().map(|it| &it.0));
        let known = |k: usize| shares.iter().map(move |it| it[k]).filter(|it| !it.is_nan());
        (0..shares[0].len()).map(|k| known(k).sum::<f64>() / known(k).count() as f64).collect()
    }

    fn apply_to_piece(&self, kind: &Move, swarm: &mut Swarm, random: &mut FastRandom) -> Vec<f64> {
        match kind {
            Move::Jump => {
                let new = self.draw_reference(swarm.len(), random);
                let (before, after) = (swarm.log_ratios(), new.log_ratios());
                swarm.accept(&new, |_, row| self.beta * (after[row] - before[row]), random);
                Vec::new()
            }
            Move::Redraw => self.sweep(None, swarm, random),
            Move::Walk(widths) => self.sweep(Some(widths), swarm, random),
            Move::Glide(steps) => self.glide(steps, swarm, random),
        }
    }

    /// Each particle sweeps with one of the reference's products in place of r, which makes a coordinate's step cheap.
    /// A sweep in random order is reversible, so one more test at its end restores r.
    fn sweep(&self, widths: Option<&[f64]>, swarm: &mut Swarm, random: &mut FastRandom) -> Vec<f64> {
        let Self { target, reference, beta } = self;
        let products: Vec<_> = reference.products().collect();
        let tempered = |terms: &[Vec<f64>]| -> Vec<Vec<f64>> {
            products.iter().map(|(k, _)| terms[*k].iter().map(|it| (1.0 - beta) * it).collect()).collect()
        };
        let before = tempered(&reference.terms(&swarm.y));
        let totals = log_sums(&before);
        let labels = labels(&before, &totals, random);

        let (mut y, mut order) = (swarm.y.clone(), (0..reference.size()).collect::<Vec<_>>());
        let mut shares = vec![0.0; order.len()];
        order.shuffle(random);
        for axis in order {
            let chances: Vec<&Chances> = products.iter().map(|(_, it)| &it[axis]).collect();
            match self.target.space() {
                Space::Spins => self.flip(axis, &mut y, (&chances, &labels), random),
                _ => {
                    shares[axis] =
                        self.step(axis, &mut y, (&chances, &labels), widths.map(|it| it[axis]), random)
                }
            }
        }
        let (terms, log_q) = (reference.terms(&y), target.log_density(&y));
        let (new, after) = (Swarm::new(y, log_q, log_sums(&terms)), log_sums(&tempered(&terms)));
        let log_odds = |old: &Swarm, row: usize| {
            (1.0 - beta) * (new.log_r[row] - old.log_r[row]) - after[row] + totals[row]
        };
        swarm.accept(&new, log_odds, random);
        shares
    }

    fn flip(&self, axis: usize, y: &mut Mat<f64>, (chances, labels): Marginals, random: &mut FastRandom) {
        /// Minus the log of the share of flips that are tried. Flipping all would only mirror a symmetric density.
        const RELUCTANCE: f64 = 0.12;
        let fields: Vec<f64> = chances.iter().map(|it| -2.0 * (1.0 - self.beta) * it.field()).collect();
        let rises =
            self.target.rises(axis, y, &y.col_as_slice(axis).iter().map(|it| -it).collect::<Vec<_>>());
        for ((spin, rise), label) in y.col_as_slice_mut(axis).iter_mut().zip(rises).zip(labels) {
            let (log_odds, slack) =
                (self.beta * rise + fields[*label] * *spin, random.sample::<f64, _>(Exp1) - RELUCTANCE);
            *spin *= 1.0 - 2.0 * f64::from((slack > 0.0) & (slack + log_odds > 0.0));
        }
    }

    /// A step of this width or, without one, a fresh draw. It tells the share that were taken.
    fn step(
        &self,
        axis: usize,
        y: &mut Mat<f64>,
        (chances, labels): Marginals,
        width: Option<f64>,
        random: &mut FastRandom,
    ) -> f64 {
        let (bins, is_count) = (&self.reference.bins[axis], self.target.space() == Space::Counts);
        let propose = |(old, label): (&f64, &usize)| {
            let log_r = |bin: usize, y: f64| chances[*label].logs[bin] + bins.log_within(bin, y);
            let (bin, new, power) = match width {
                None => {
                    let bin = chances[*label].draw(random);
                    (bin, bins.draw_within(bin, random), -self.beta)
                }
                Some(width) => {
                    let step = width * random.sample::<f64, _>(StandardNormal);
                    let new = old + if is_count { step.trunc() + step.signum() } else { step };
                    (bins.find(new), new, 1.0 - self.beta)
                }
            };
            let is_outside = is_count && new < 0.0;
            (
                new,
                if is_outside {
                    f64::NEG_INFINITY
                } else {
                    power * (log_r(bin, new) - log_r(bins.find(*old), *old))
                },
            )
        };
        let (proposed, log_odds): (Vec<f64>, Vec<f64>) =
            y.col_as_slice(axis).iter().zip(labels).map(propose).unzip();
        let is_taken = |(rise, log_odds): (f64, f64)| {
            is_accepted(log_odds + self.beta * rise, random) & (rise < f64::INFINITY)
        };
        let taken: Vec<bool> =
            self.target.rises(axis, y, &proposed).into_iter().zip(log_odds).map(is_taken).collect();
        replace(y.col_as_slice_mut(axis), &proposed, &taken);
        taken.iter().filter(|it| **it).count() as f64 / taken.len() as f64
    }

    /// The component is drawn by its responsibility for the particle, which therefore enters the test.
    fn glide(&self, steps: &[f64], swarm: &mut Swarm, random: &mut FastRandom) -> Vec<f64> {
        let before = self.reference.terms(&swarm.y);
        let labels = labels(&before, &swarm.log_r, random);
        let (mut y, mut log_q, mut cooling) = (swarm.y.clone(), swarm.log_q.clone(), vec![0.0; swarm.len()]);
        let mut members = vec![Vec::new(); steps.len()];
        labels.iter().enumerate().for_each(|(row, k)| members[*k].push(row));
        for (k, step) in steps.iter().enumerate() {
            let rows = &members[k];
            if !rows.is_empty() {
                let (ends, values, falls) = self.trajectories(k, *step, &gather(&y, rows), random);
                scatter(&mut y, rows, &ends);
                rows.iter()
                    .enumerate()
                    .for_each(|(at, row)| (log_q[*row], cooling[*row]) = (values[at], falls[at]));
            }
        }
        let after = self.reference.terms(&y);
        let new = Swarm::new(y, log_q, log_sums(&after));
        let height = |it: &Swarm, terms: &[Vec<f64>], row: usize| {
            self.beta * (it.log_q[row] - it.log_r[row]) + terms[labels[row]][row]
        };
        let taken = swarm.accept(
            &new,
            |old, row| height(&new, &after, row) - height(old, &before, row) + cooling[row],
            random,
        );
        let share =
            |rows: &Vec<usize>| rows.iter().filter(|row| taken[**row]).count() as f64 / rows.len() as f64;
        members.iter().map(share).collect()
    }

    /// The ends, log q there, and the fall in kinetic energy. Any force is valid, so the component stands in for r.
    fn trajectories(
        &self,
        k: usize,
        step: f64,
        y: &Mat<f64>,
        random: &mut FastRandom,
    ) -> (Mat<f64>, Vec<f64>, Vec<f64>) {
        let (component, rows, size) = (&self.reference.components[k], y.nrows(), y.ncols());
        let (frame, mut y) = (&component.frame, y.clone());
        // Uneven steps suit places of uneven width, as in a funnel.
        let steps: Vec<f64> =
            (0..rows).map(|_| step * (0.05 + 1.4 * random.random::<f64>()).min(1.1)).collect();
        let (mut z, mut momenta) = (frame.whiten(&y), normal_points(rows, size, random));
        let (first_energy, last) = (squared_lengths(&momenta), leapfrogs(step));
        let mut values = Vec::new();
        for leapfrog in 0..=last {
            if leapfrog > 0 {
                advance(&mut z, &steps, &momenta);
                y = frame.place(&z);
            }
            values = self.target.with_score(&y);
            let share = if leapfrog == 0 || leapfrog == last { 0.5 } else { 1.0 };
            let pushes: Vec<f64> = steps.iter().map(|step| share * step * self.beta).collect();
            advance(&mut momenta, &pushes, &frame.pull_back(as_matrix(&values[rows..], rows)));
            let stiffness = |square: f64| match component.shape {
                Shape::Student(df) => (df + size as f64) / (df + square),
                Shape::Product(_) => 1.0,
            };
            let pull = |(square, step): (f64, &f64)| -share * step * (1.0 - self.beta) * stiffness(square);
            advance(
                &mut momenta,
                &squared_lengths(&z).into_iter().zip(&steps).map(pull).collect::<Vec<_>>(),
                &z,
            );
        }
        values.truncate(rows);
        let falls =
            first_energy.iter().zip(squared_lengths(&momenta)).map(|(first, last)| (first - last) / 2.0);
        (y, values, falls.collect())
    }
}

/// For each particle, a term drawn by its share of the total.
fn labels(terms: &[Vec<f64>], totals: &[f64], random: &mut FastRandom) -> Vec<usize> {
    let (mut left, mut labels): (Vec<f64>, _) =
        (totals.iter().map(|_| random.random()).collect(), vec![0; totals.len()]);
    for term in &terms[..terms.len() - 1] {
        for ((left, label), share) in left.iter_mut().zip(&mut labels).zip(shares(term, totals)) {
            *left -= share;
            *label += usize::from(*left >= 0.0);
        }
    }
    labels
}
