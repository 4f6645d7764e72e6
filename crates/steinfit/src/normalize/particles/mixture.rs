//! Fits a reference to points by EM, with as many components as Akaike's criterion supports.

use faer::Mat;

use super::frame::{Frame, gather, squared_lengths, stretch};
use super::histogram::Bins;
use super::reference::{Component, Reference, Shape, log_student, log_sums, shares};
use super::target::Space;
use crate::base::FastRandom;
use crate::base::linalg::{add_gram, dot, from_lower};
use crate::data::{Spread, clusters};

const COMPONENTS: [usize; 5] = [1, 2, 4, 8, 16];
const ROUNDS: usize = 5;
const DEGREES_OF_FREEDOM: [f64; 8] = [1.0, 2.0, 3.0, 5.0, 8.0, 14.0, 30.0, 100.0];
/// More components must raise the mean log density by this much, to pay for their time.
const LEAST_GAIN: f64 = 0.04;
/// The share of the wide component, which bounds the weights of points in the tails; and the least of the product.
const DEFENSIVE: f64 = 0.05;
/// Above this many coordinates, correlations cost more than they save.
const MAX_DENSE: usize = 200;

/// Points of equal weight.
pub(super) struct Sample<'a> {
    y: &'a Mat<f64>,
    space: Space,
    pub bins: Vec<Bins>,
    /// Each coordinate's bin of each point.
    found: Vec<Vec<u8>>,
    whole: Frame,
}

impl Reference {
    /// `y` holds at most some thousands of points.
    pub fn fit(y: &Mat<f64>, space: Space, random: &mut FastRandom) -> Self {
        Self::fit_at_most(usize::MAX, y, space, random)
    }

    pub(super) fn fit_at_most(most: usize, y: &Mat<f64>, space: Space, random: &mut FastRandom) -> Self {
        let (sample, count) = (Sample::new(y, space), y.nrows());
        // Heavy tails must not decide the clusters.
        let standardized = sample.whole.whiten(y).map(|it| it.asinh());
        let (mut best, mut misses) = (sample.mixture(&[(0..count).collect()]), 0);
        let mut broad = best.1.components[0].frame.clone();
        let per_component = if space == Space::Continuous { 2 * y.ncols().min(MAX_DENSE) + 4 } else { 20 };
        for components in
            COMPONENTS[1..].iter().take_while(|it| **it * per_component <= count && **it <= most)
        {
            let next = sample.mixture(&clusters(&standardized, *components, random));
            if next.0 > best.0 + LEAST_GAIN {
                (best, misses) = (next, 0);
            } else if misses == 1 {
                break;
            } else {
                misses += 1;
            }
        }
        if space != Space::Continuous {
            broad = sample.whole.clone();
        }
        sample.defended(best.1.components, broad)
    }
}

impl<'a> Sample<'a> {
    pub fn new(y: &'a Mat<f64>, space: Space) -> Self {
        let bins: Vec<Bins> = (0..y.ncols()).map(|axis| Bins::over(y.col_as_slice(axis), space)).collect();
        let find =
            |(axis, bins): (usize, &Bins)| y.col_as_slice(axis).iter().map(|y| bins.find(*y) as u8).collect();
        let found = bins.iter().enumerate().map(find).collect();
        Self { y, space, bins, found, whole: robust_frame(y, None) }
    }

    pub fn product(&self, shares: &[f64]) -> Component {
        let chances =
            self.bins.iter().zip(&self.found).map(|(bins, found)| bins.chances(found, shares)).collect();
        Component { weight: shares.iter().sum(), frame: self.whole.clone(), shape: Shape::Product(chances) }
    }

    /// With a Cauchy component in the `broad` frame or, on a discrete domain, a product that knows little.
    pub fn defended(self, components: Vec<Component>, broad: Frame) -> Reference {
        let mut components = Reference::new(Vec::new(), components).components;
        let wide = match self.space {
            Space::Continuous => Component { weight: DEFENSIVE, frame: broad, shape: Shape::Student(1.0) },
            _ => {
                let count = self.y.nrows();
                Component { weight: DEFENSIVE, ..self.product(&vec![5.0 / count as f64; count]) }
            }
        };
        components.iter_mut().for_each(|it| it.weight = it.weight.max(DEFENSIVE / 5.0));
        components.push(wide);
        Reference::new(self.bins, components)
    }

    /// A mixture with a component for each group of points, and its penalised mean log density.
    fn mixture(&self, groups: &[Vec<usize>]) -> (f64, Reference) {
        let (count, size) = (self.y.nrows(), self.y.ncols());
        let start = |rows: &Vec<usize>| match self.space {
            Space::Continuous => {
                let frame = robust_frame(&gather(self.y, rows), Some(&self.whole));
                Component { weight: rows.len() as f64, frame, shape: Shape::Student(8.0) }
            }
            _ => {
                let mut shares = vec![0.0; count];
                rows.iter().for_each(|row| shares[*row] = 1.0);
                self.product(&shares)
            }
        };
        let mut components: Vec<Component> = groups.iter().map(start).collect();
        // It serves the sweeps, so it stays fitted to all the points. It competes only once the others have settled.
        let marginals = (self.space == Space::Continuous).then(|| self.product(&vec![1.0; count]));
        for round in 0..=ROUNDS + 2 {
            let total: f64 = components.iter().map(|it| it.weight).sum();
            components.extend(
                marginals
                    .clone()
                    .filter(|_| round == ROUNDS)
                    .map(|it| Component { weight: total / 4.0, ..it }),
            );
            let reference = Reference::new(self.bins.clone(), components);
            let terms = reference.terms(self.y);
            let totals = log_sums(&terms);
            if round == ROUNDS + 2 {
                let parameters = |it: &Component| match &it.shape {
                    Shape::Student(_) if it.frame.is_dense() => size * (size + 3) / 2,
                    Shape::Student(_) => 2 * size,
                    Shape::Product(chances) => chances.iter().map(|it| it.logs.len() - 1).sum(),
                };
                let penalty: usize = reference.components.iter().map(parameters).sum();
                return ((totals.iter().sum::<f64>() - penalty as f64) / count as f64, reference);
            }
            let refit = |(old, terms): (Component, Vec<f64>)| {
                let shares = shares(&terms, &totals);
                let weight = shares.iter().sum::<f64>().max(1e-9);
                match old.shape {
                    Shape::Student(df) if round < ROUNDS && weight > 2.0 => {
                        self.student(old.frame, df, &shares)
                    }
                    Shape::Product(_) if marginals.is_none() => Component { weight, ..self.product(&shares) },
                    _ => Component { weight, ..old },
                }
            };
            components = reference.components.into_iter().zip(terms).map(refit).collect();
        }
        unreachable!("the last round returns")
    }

    /// One step from the Student with this frame, as Kent, Tyler and Vardi (1994) scale it.
    fn student(&self, frame: Frame, df: f64, shares: &[f64]) -> Component {
        /// So many points are enough to choose the degrees of freedom.
        const JUDGES: usize = 300;
        let (count, size, weight) = (self.y.nrows(), self.y.ncols(), shares.iter().sum::<f64>());
        let squares = squared_lengths(&frame.whiten(self.y));
        let mut pulls: Vec<f64> =
            shares.iter().zip(&squares).map(|(share, square)| share / (df + square)).collect();
        let total: f64 = pulls.iter().sum();
        pulls.iter_mut().for_each(|it| *it /= total);
        let centre: Vec<f64> = (0..size).map(|axis| dot(self.y.col_as_slice(axis), &pulls)).collect();
        let mut deviations = Frame::diagonal(centre.clone(), vec![1.0; size]).whiten(self.y);
        stretch(&mut deviations, &pulls.iter().map(|it| it.sqrt()).collect::<Vec<_>>());
        // Tied points must not make it singular.
        let ridge = |axis: usize| (1e-6 * self.whole.scales[axis]).powi(2);
        let frame = if size <= MAX_DENSE && weight > 2.0 * size as f64 {
            let mut gram = vec![0.0; size * size];
            add_gram(
                &mut gram,
                &(0..size).map(|axis| deviations.col_as_slice(axis)).collect::<Vec<_>>().concat(),
                count,
            );
            (0..size).for_each(|axis| gram[axis * (size + 1)] += ridge(axis));
            Frame::new(centre, &from_lower(&gram, size, 1.0))
        } else {
            let scale = |axis: usize| (deviations.col(axis).squared_norm_l2() + ridge(axis)).sqrt();
            Frame::diagonal(centre, (0..size).map(scale).collect())
        };
        let judges: Vec<usize> = (0..count).filter(|row| shares[*row] > 0.05).take(JUDGES).collect();
        let squares = squared_lengths(&frame.whiten(&gather(self.y, &judges)));
        let votes: Vec<f64> = judges.iter().map(|row| shares[*row]).collect();
        let height = |df: f64| dot(&votes, &log_student(df, size, squares.clone()));
        let heights = DEGREES_OF_FREEDOM.map(|df| (height(df), df));
        let df = heights.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(df, |it| it.1);
        Component { weight, frame, shape: Shape::Student(df) }
    }
}

/// Medians and robust scales. Where the points are all the same, the scale is that of `whole`.
pub(super) fn robust_frame(y: &Mat<f64>, whole: Option<&Frame>) -> Frame {
    let spread = |axis: usize| match (Spread::of(y.col_as_slice(axis), None), whole) {
        (it, Some(whole)) if it.tied => (it.centre, whole.scales[axis]),
        (it, _) => (it.centre, it.scale),
    };
    let (centre, scales) = (0..y.ncols()).map(spread).unzip();
    Frame::diagonal(centre, scales)
}
