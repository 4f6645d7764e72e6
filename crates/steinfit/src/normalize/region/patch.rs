//! The integral over some continuous coordinates, with the others held. A rule is moved and scaled until the mass has mean
//! zero and unit covariance under it, and is then refined. That needs no derivative, so a kink does no harm.

use faer::{Mat, Side};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::rule::{REACH, Rule, stretched};
use crate::base::Random;
use crate::base::linalg::{add_scaled, dot};
use crate::data::{Columns, transposed};
use crate::mcmc::LogIntegrand;
use crate::normalize::normalized;

const MAX_PLACINGS: usize = 80;
/// The rule is placed once it would move by less than this share of its own scale.
const PLACED: f64 = 0.12;
/// Added to the covariance, so that mass on a single node shrinks the rule sixfold and no more.
const RIDGE: f64 = 0.03;
/// How far a log mass lies below the highest, if nothing beyond it matters.
const FADED: f64 = 30.0;
/// Metropolis steps, which carry a draw from its node to any point between.
const JIGGLES: usize = 30;

/// A coordinate that runs between two ends, as a function of a y that has none.
#[derive(Clone, Copy)]
pub(super) struct Open {
    pub axis: usize,
    pub ends: [f64; 2],
}

impl Open {
    /// x, and log |dx/dy|. Where x would round onto an end it stops just short.
    fn at(&self, y: f64) -> (f64, f64) {
        let [low, high] = self.ends;
        let (x, log_slope) = match self.ends.map(f64::is_finite) {
            [false, false] => return (y, 0.0),
            [true, false] => (low + y.exp(), y),
            [false, true] => (high - y.exp(), y),
            [true, true] => {
                let (odds, width) = ((-y.abs()).exp(), high - low);
                let gap = width * odds / (1.0 + odds);
                (if y < 0.0 { low + gap } else { high - gap }, width.ln() - y.abs() - 2.0 * odds.ln_1p())
            }
        };
        (x.max(low.next_up()).min(high.next_down()), log_slope)
    }

    fn locate(&self, x: f64) -> f64 {
        let [low, high] = self.ends;
        match self.ends.map(f64::is_finite) {
            [false, false] => x,
            [true, false] => (x - low).ln(),
            [false, true] => (high - x).ln(),
            [true, true] => ((x - low) / (high - x)).ln(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Patch {
    /// With the values that are held.
    point: Vec<f64>,
    open: Vec<Open>,
    /// y = centre + root·z
    centre: Vec<f64>,
    root: Mat<f64>,
}

/// Points, the logs of their masses, and the relative error of the sum of those.
pub(super) type Weighed = (Columns, Vec<f64>, f64);

impl Patch {
    /// It starts from the point's own values, at the `scales` of their columns.
    pub fn new(point: Vec<f64>, open: &[Open], scales: &[f64]) -> Self {
        let start = |it: &Open| match (it.locate(point[it.axis]), it.ends.map(f64::is_finite)) {
            (y, [false, false]) => (y, scales[it.axis]),
            (y, _) if y.is_finite() => (y, 1.2),
            (_, [true, true]) => (0.0, 1.5),
            _ => (scales[it.axis].ln() - 1.0, 1.2),
        };
        let (centre, widths): (Vec<f64>, Vec<f64>) = open.iter().map(start).unzip();
        let root = Mat::from_fn(open.len(), open.len(), |i, j| if i == j { widths[i] } else { 0.0 });
        Self { point, open: open.to_vec(), centre, root }
    }

    /// The points with these y, and the log density of y there.
    fn at(&self, log_q: LogIntegrand, y: &[Vec<f64>]) -> (Columns, Vec<f64>) {
        let count = y[0].len();
        let (mut points, mut slopes): (Columns, _) =
            (self.point.iter().map(|it| vec![*it; count]).collect(), vec![0.0; count]);
        for (open, y) in self.open.iter().zip(y) {
            for ((x, total), y) in points[open.axis].iter_mut().zip(&mut slopes).zip(y) {
                let (own, log_slope) = open.at(*y);
                (*x, *total) = (own, *total + log_slope);
            }
        }
        // NaN is a density of zero, and an infinity has come from overflow.
        let total = |(value, slope): (f64, f64)| {
            if (value + slope).is_finite() { value + slope } else { f64::NEG_INFINITY }
        };
        let logs = log_q(&points).into_iter().zip(slopes).map(total).collect();
        (points, logs)
    }

    fn scaled(&self, from: impl Fn(usize) -> Vec<f64>, z: &[Vec<f64>]) -> Columns {
        let column = |i: usize| {
            let mut y = from(i);
            (0..=i).for_each(|j| add_scaled(&mut y, self.root[(i, j)], &z[j]));
            y
        };
        (0..z.len()).map(column).collect()
    }

    fn on(&self, log_q: LogIntegrand, rule: &Rule) -> (Columns, Vec<f64>) {
        let (points, mut logs) =
            self.at(log_q, &self.scaled(|i| vec![self.centre[i]; rule.coarse.len()], &rule.z));
        let log_volume: f64 = (0..self.open.len()).map(|k| self.root[(k, k)].ln()).sum();
        logs.iter_mut().zip(&rule.log_weights).for_each(|(it, weight)| *it += weight + log_volume);
        (points, logs)
    }

    /// `None` if the mass is infinite or out of reach. Where it is zero there are no points. The coarser rule may differ by
    /// the first of the `tolerances`, and the outermost nodes may hold the second.
    pub fn weigh(&mut self, log_q: LogIntegrand, tolerances: [f64; 2]) -> Option<Weighed> {
        let (size, mut level) = (self.open.len(), [0, 0]);
        let mut rule = Rule::get(size, 0, 0)?;
        let Some(mut found) = self.place(log_q, rule)? else { return Some(Default::default()) };
        let mut may_narrow = size == 1;
        loop {
            if may_narrow && let Some(ends) = self.support(log_q, &found) {
                let open = Open { ends, ..self.open[0] };
                let best = (0..found.1.len()).max_by(|a, b| found.1[*a].total_cmp(&found.1[*b]))?;
                let x = found.0[open.axis][best];
                (self.open[0], self.centre[0], self.root[(0, 0)]) = (open, open.locate(x), 1.2);
                (may_narrow, level, rule) = (false, [0, 0], Rule::get(1, 0, 0)?);
                found = self.place(log_q, rule)??;
            }
            let weights = normalized(&found.1)?.0;
            let step_error = (dot(&weights, &rule.coarse) - 1.0).abs();
            let outer: f64 = weights.iter().zip(&rule.is_outer).filter(|it| *it.1).map(|it| it.0).sum();
            let wanted = [step_error > tolerances[0], outer > tolerances[1]].map(usize::from);
            let mut steps = [wanted, [wanted[0], 0], [0, wanted[1]]].into_iter().filter(|it| *it != [0, 0]);
            let finer = steps.find_map(|[a, b]| {
                Some(([level[0] + a, level[1] + b], Rule::get(size, level[0] + a, level[1] + b)?))
            });
            let Some(next) = finer else {
                return (step_error < 0.3 && outer < 0.01)
                    .then(|| (found.0, found.1, 0.1 * step_error.powi(2) + outer));
            };
            (level, rule) = next;
            found = self.on(log_q, rule);
        }
    }

    /// The ends of one coordinate's support, if the density stops short of its own. No rule is accurate across such an edge,
    /// least of all for the derivatives.
    fn support(&self, log_q: LogIntegrand, (points, logs): &(Columns, Vec<f64>)) -> Option<[f64; 2]> {
        let (Open { axis, mut ends }, has_mass) = (self.open[0], |it: &f64| it.is_finite());
        let (first, last) = (logs.iter().position(has_mass)?, logs.iter().rposition(has_mass)?);
        let (x, top) = (&points[axis], logs.iter().copied().fold(f64::NEG_INFINITY, f64::max));
        for (inside, outside) in [(first, first.wrapping_sub(1)), (last, last + 1)] {
            // A tail that has already faded ends by overflow, at no edge.
            if outside >= x.len() || logs[inside] < top - FADED || !x[outside].is_finite() {
                continue;
            }
            let (mut point, mut between) =
                (transposed(std::slice::from_ref(&self.point)), [x[inside], x[outside]]);
            for _ in 0..f64::MANTISSA_DIGITS {
                point[axis][0] = between[0].midpoint(between[1]);
                between[usize::from(!log_q(&point)[0].is_finite())] = point[axis][0];
            }
            ends[usize::from(x[outside] > x[inside])] = between[1];
        }
        (ends != self.open[0].ends).then_some(ends)
    }

    /// What the placed rule finds; nothing if it meets no mass.
    fn place(&mut self, log_q: LogIntegrand, rule: &Rule) -> Option<Option<(Columns, Vec<f64>)>> {
        let (size, mut misses, mut strides) = (self.open.len(), 0, 0);
        for round in 1..=MAX_PLACINGS {
            let found = self.on(log_q, rule);
            let Some((weights, _)) = normalized(&found.1) else {
                if misses == 4 {
                    return Some(None);
                }
                (misses, self.root) = (misses + 1, 3.0 * &self.root);
                continue;
            };
            let mean: Vec<f64> = rule.t.iter().map(|it| dot(it, &weights)).collect();
            let product = |i: usize, j: usize| {
                rule.t[i].iter().zip(&rule.t[j]).zip(&weights).map(|((a, b), w)| a * b * w).sum::<f64>()
            };
            let covariance = Mat::from_fn(size, size, |i, j| match i.cmp(&j) {
                std::cmp::Ordering::Less => 0.0,
                order => {
                    (product(i, j) - mean[i] * mean[j] + RIDGE * f64::from(order.is_eq())) / (1.0 + RIDGE)
                }
            });
            let mut change = covariance.llt(Side::Lower).ok()?.L().to_owned();
            let moved = mean
                .iter()
                .fold((&change - Mat::<f64>::identity(size, size)).norm_max(), |all, it| all.max(it.abs()));
            // Over a jump or two modes it may never come to rest, and refining must do the rest.
            if moved < PLACED * (round as f64 / 8.0).max(1.0) {
                return Some(Some(found));
            }
            // Mass on the rim lies further out still, so the rule must not shrink.
            strides = if dot(&mean, &mean).sqrt() > 0.7 * REACH { strides + 1 } else { 0 };
            if strides > 0 {
                change = Mat::<f64>::identity(size, size) * if strides > 1 { 2.0 } else { 1.0 };
            }
            let shift: Columns = mean.iter().map(|it| vec![stretched(*it)]).collect();
            self.centre = self.scaled(|i| vec![self.centre[i]], &shift).concat();
            self.root = &self.root * change;
        }
        None
    }

    /// Spreads draws that lie on its nodes.
    pub fn jiggled(&self, log_q: LogIntegrand, points: &Columns, random: &mut Random) -> Columns {
        let (count, step) = (points[0].len(), 2.0 / (self.open.len() as f64).sqrt());
        let mut y: Columns =
            self.open.iter().map(|it| points[it.axis].iter().map(|x| it.locate(*x)).collect()).collect();
        let mut logs = self.at(log_q, &y).1;
        for _ in 0..JIGGLES {
            let mut noise = |_| (0..count).map(|_| step * random.sample::<f64, _>(StandardNormal)).collect();
            let z: Columns = (0..y.len()).map(&mut noise).collect();
            let proposed = self.scaled(|i| y[i].clone(), &z);
            for (row, log) in self.at(log_q, &proposed).1.into_iter().enumerate() {
                if random.random::<f64>() < (log - logs[row]).exp() {
                    logs[row] = log;
                    y.iter_mut().zip(&proposed).for_each(|(y, new)| y[row] = new[row]);
                }
            }
        }
        self.at(log_q, &y).0
    }
}
