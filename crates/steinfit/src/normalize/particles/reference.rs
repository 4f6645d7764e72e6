//! The law that tempering starts from, and that moves propose from: a mixture whose constant is known.
//!
//! Student components follow correlations and separate clouds. Products of histograms follow each coordinate's own
//! modes and skew, and are the only kind on a discrete domain.

use std::f64::consts::PI;

use faer::Mat;
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};

use super::frame::{Frame, scatter, squared_lengths, stretch};
use super::histogram::{Bins, Chances};
use crate::base::FastRandom;
use crate::base::lanes::{exponentiate, take_logs};
use crate::base::linalg::{add_scaled, add_to};

#[derive(Clone)]
pub(crate) struct Reference {
    /// Of each coordinate. The products share them.
    pub(super) bins: Vec<Bins>,
    pub(super) components: Vec<Component>,
}

#[derive(Clone)]
pub(super) struct Component {
    pub weight: f64,
    pub frame: Frame,
    pub shape: Shape,
}

#[derive(Clone)]
pub(super) enum Shape {
    /// With its degrees of freedom.
    Student(f64),
    /// With the chances of each coordinate's bins.
    Product(Vec<Chances>),
}

/// The log density of a round Student's t, from points' squared lengths.
pub(super) fn log_student(df: f64, size: usize, mut squares: Vec<f64>) -> Vec<f64> {
    let (power, reciprocal) = ((df + size as f64) / 2.0, df.recip());
    let constant = xsf::gammaln(power) - xsf::gammaln(df / 2.0) - size as f64 / 2.0 * (df * PI).ln();
    squares.iter_mut().for_each(|it| *it = 1.0 + reciprocal * *it);
    take_logs(&mut squares);
    squares.into_iter().map(|it| constant - power * it).collect()
}

impl Reference {
    pub(super) fn new(bins: Vec<Bins>, mut components: Vec<Component>) -> Self {
        let total: f64 = components.iter().map(|it| it.weight).sum();
        components.iter_mut().for_each(|it| it.weight /= total);
        Self { bins, components }
    }

    pub(super) fn size(&self) -> usize {
        self.bins.len()
    }

    /// Of a draw or of the density, in operations of a tape.
    pub(super) fn cost(&self) -> f64 {
        let own = |it: &Component| 35.0 + it.frame.cost();
        let each = if self.bins[0].is_spin() { 10.0 } else { 30.0 };
        each * self.size() as f64 + self.components.iter().map(own).sum::<f64>()
    }

    /// Each component's log density, with its weight.
    pub(super) fn terms(&self, y: &Mat<f64>) -> Vec<Vec<f64>> {
        let mut terms: Vec<Vec<f64>> = self.components.iter().map(|it| it.term(y)).collect();
        let (mut found, mut within) = (vec![0; y.nrows()], vec![0.0; y.nrows()]);
        for (axis, bins) in self.bins.iter().enumerate() {
            if bins.is_spin() {
                for (k, chances) in self.products() {
                    add_scaled(&mut terms[k], chances[axis].field(), y.col_as_slice(axis));
                }
                continue;
            }
            for ((bin, within), y) in found.iter_mut().zip(&mut within).zip(y.col_as_slice(axis)) {
                *bin = bins.find(*y);
                *within += bins.log_within(*bin, *y);
            }
            for (k, chances) in self.products() {
                terms[k].iter_mut().zip(&found).for_each(|(term, bin)| *term += chances[axis].logs[*bin]);
            }
        }
        self.products().for_each(|(k, _)| add_to(&mut terms[k], &within));
        terms
    }

    pub(super) fn products(&self) -> impl Iterator<Item = (usize, &[Chances])> {
        self.components.iter().enumerate().filter_map(|(k, it)| match &it.shape {
            Shape::Product(chances) => Some((k, &chances[..])),
            Shape::Student(_) => None,
        })
    }

    pub fn log_density(&self, y: &Mat<f64>) -> Vec<f64> {
        log_sums(&self.terms(y))
    }

    pub fn draw(&self, count: usize, random: &mut FastRandom) -> Mat<f64> {
        let chances = Chances::new(&self.components.iter().map(|it| it.weight).collect::<Vec<_>>());
        let (mut members, mut y) = (vec![Vec::new(); self.components.len()], Mat::zeros(count, self.size()));
        (0..count).for_each(|row| members[chances.draw(random)].push(row));
        for (component, rows) in self.components.iter().zip(members).filter(|(_, rows)| !rows.is_empty()) {
            scatter(&mut y, &rows, &component.draw(&self.bins, rows.len(), random));
        }
        y
    }
}

impl Component {
    /// A Student's log density with its weight, or the part of a product's that is the same at every point.
    fn term(&self, y: &Mat<f64>) -> Vec<f64> {
        let df = match &self.shape {
            Shape::Student(df) => *df,
            Shape::Product(chances) => {
                let spins =
                    chances.iter().filter(|it| it.logs.len() == 2).map(|it| it.logs[0].midpoint(it.logs[1]));
                return vec![self.weight.ln() + spins.sum::<f64>(); y.nrows()];
            }
        };
        let offset = self.weight.ln() - self.frame.log_volume();
        log_student(df, y.ncols(), squared_lengths(&self.frame.whiten(y)))
            .into_iter()
            .map(|it| offset + it)
            .collect()
    }

    pub fn draw(&self, bins: &[Bins], count: usize, random: &mut FastRandom) -> Mat<f64> {
        match &self.shape {
            Shape::Product(chances) => Mat::from_fn(count, chances.len(), |_, axis| {
                bins[axis].draw_within(chances[axis].draw(random), random)
            }),
            Shape::Student(df) => {
                let chi_squared = ChiSquared::new(*df).expect("the degrees of freedom are positive");
                let radii: Vec<f64> = (0..count).map(|_| (df / random.sample(chi_squared)).sqrt()).collect();
                let mut z = normal_points(count, self.frame.centre.len(), random);
                stretch(&mut z, &radii);
                self.frame.place(&z)
            }
        }
    }
}

pub(super) fn normal_points(count: usize, size: usize, random: &mut FastRandom) -> Mat<f64> {
    Mat::from_fn(count, size, |_, _| random.sample(StandardNormal))
}

/// log Σ exp, for each point.
pub(super) fn log_sums(terms: &[Vec<f64>]) -> Vec<f64> {
    let mut peaks = vec![f64::MIN; terms[0].len()];
    for term in terms {
        peaks.iter_mut().zip(term).for_each(|(peak, it)| *peak = if *it > *peak { *it } else { *peak });
    }
    let mut totals = vec![0.0; peaks.len()];
    terms.iter().for_each(|term| add_to(&mut totals, &shares(term, &peaks)));
    take_logs(&mut totals);
    add_to(&mut totals, &peaks);
    totals
}

/// exp(term − total), for each point; 0 where that is undefined.
pub(super) fn shares(terms: &[f64], totals: &[f64]) -> Vec<f64> {
    // Numbers near underflow are slow.
    let gap =
        |(term, total): (&f64, &f64)| if term - total > -300.0 { term - total } else { f64::NEG_INFINITY };
    let mut shares: Vec<f64> = terms.iter().zip(totals).map(gap).collect();
    exponentiate(&mut shares);
    shares
}
