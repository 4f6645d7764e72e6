//! Gibbs sweeps over a graph's nodes. A continuous node moves by slice sampling (Neal 2003) of its law given the others.

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::GraphModel;
use super::density::Density;
use crate::base::Random;
use crate::data::Columns;
use crate::mcmc::Run;

const MAX_WIDENINGS: usize = 64;

pub(super) struct Chain<'a> {
    density: &'a Density,
    point: Vec<f64>,
    statistics: Vec<[f64; 2]>,
    random: Random,
}

impl<'a> Chain<'a> {
    pub fn new(density: &'a Density, mut random: Random) -> Self {
        let columns = density.nodes.spans.len();
        let mut start = |node: usize| match density.model {
            GraphModel::Torus => random.random_range(-PI..PI),
            GraphModel::Ising => [-1.0, 1.0][random.random_range(0..2)],
            GraphModel::Gaussian | GraphModel::Ordinal | GraphModel::Mixed => {
                match density.nodes.level_count(node) {
                    0 => 0.0,
                    count => random.random_range(0..count) as f64,
                }
            }
            model => {
                let t = Tilted::new(model, density.own[node], 0.0).mode * random.random_range(0.5..2.0);
                if model == GraphModel::TruncatedGaussian { t } else { t * t }
            }
        };
        let point = density.nodes.point(&(0..columns).map(&mut start).collect::<Vec<_>>());
        let statistics = point.iter().map(|x| density.model.statistics(*x)).collect();
        Self { density, point, statistics, random }
    }

    /// A step is a sweep over the columns.
    pub fn run(&mut self, Run { warm_up, length, thinning }: Run) -> Columns {
        let count = self.density.nodes.spans.len();
        let mut columns = vec![Vec::new(); count];
        (0..warm_up * count).for_each(|turn| self.update(turn % count));
        for _ in 0..length {
            (0..thinning * count).for_each(|turn| self.update(turn % count));
            columns
                .iter_mut()
                .zip(self.density.nodes.cells(&self.point))
                .for_each(|(column, x)| column.push(x));
        }
        columns
    }

    /// Sweeps over some columns of a point, and holds the rest.
    pub fn fill(&mut self, point: &mut Vec<f64>, columns: &[usize], sweeps: usize) {
        std::mem::swap(point, &mut self.point);
        self.statistics = self.point.iter().map(|x| self.density.model.statistics(*x)).collect();
        (0..sweeps).flat_map(|_| columns).for_each(|column| self.update(*column));
        std::mem::swap(point, &mut self.point);
    }

    fn update(&mut self, column: usize) {
        let (nodes, logits) = (&self.density.nodes, self.density.logits(column, &self.statistics));
        // The largest of the logits, each with Gumbel noise.
        let noisy = logits.into_iter().map(|it| it - self.random.sample::<f64, _>(Exp1).ln());
        let Some((level, _)) = noisy.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return self.update_node(nodes.spans[column].start);
        };
        for node in nodes.spans[column].clone() {
            self.point[node] = nodes.value(node, level as f64);
            self.statistics[node][0] = self.point[node];
        }
    }

    fn update_node(&mut self, node: usize) {
        let (model, own, field) =
            (self.density.model, self.density.own[node], self.density.field(node, &self.statistics));
        self.point[node] = match model {
            GraphModel::Ising if self.random.random_range(-1.0..1.0) < (own[0] + field[0]).tanh() => 1.0,
            GraphModel::Ising => -1.0,
            GraphModel::Gaussian | GraphModel::Mixed => {
                (own[0] + field[0]) / own[1] + self.random.sample::<f64, _>(StandardNormal) / own[1].sqrt()
            }
            GraphModel::Torus => {
                let (cos, sin) = (own[0] + field[0], own[1] + field[1]);
                let (mean, strength) = (sin.atan2(cos), cos.hypot(sin));
                (mean + self.slice(self.point[node] - mean, TAU, 0, |it| strength * it.cos())).rem_euclid(TAU)
            }
            _ => {
                let Tilted { power, mode, steepness } = Tilted::new(model, own, field[0]);
                let log_density = |w: f64| power * (w - w.exp_m1()) - steepness * w.exp_m1().powi(2);
                let width = (2.5 / (power + 2.0 * steepness).sqrt()).max(1.0 / (power + steepness.powi(2)));
                let w = self.slice((self.statistics[node][0] / mode).ln(), width, MAX_WIDENINGS, log_density);
                let t = mode * w.exp();
                if model == GraphModel::TruncatedGaussian { t } else { t * t }
                    .clamp(f64::MIN_POSITIVE, f64::INFINITY)
            }
        };
        self.statistics[node] = model.statistics(self.point[node]);
    }

    /// One move that preserves the density, from an interval of `width` that may be widened so many times.
    fn slice(&mut self, start: f64, width: f64, widenings: usize, log_density: impl Fn(f64) -> f64) -> f64 {
        let level = log_density(start) - self.random.sample::<f64, _>(Exp1);
        let mut lower = start - width * self.random.random::<f64>();
        let (mut upper, down) = (lower + width, self.random.random_range(0..=widenings));
        for (end, step, most) in [(&mut lower, -width, down), (&mut upper, width, widenings - down)] {
            *end +=
                step * (0..most).take_while(|k| log_density(*end + step * *k as f64) > level).count() as f64;
        }
        // The interval halves at a steady rate, so only a density that is not a number outlasts this.
        for _ in 0..500 {
            let trial = lower + (upper - lower) * self.random.random::<f64>();
            if log_density(trial) >= level {
                return trial;
            }
            *if trial < start { &mut lower } else { &mut upper } = trial;
        }
        f64::NAN
    }
}

/// The law of a positive node's statistic, t^(power − 1)·exp(bt − kt²). Its logarithm has one mode.
struct Tilted {
    power: f64,
    /// The t at that mode, and kt² there.
    mode: f64,
    steepness: f64,
}

impl Tilted {
    fn new(model: GraphModel, [eta, diagonal]: [f64; 2], field: f64) -> Self {
        let (power, b, k) = match model {
            GraphModel::SquareRoot => (2.0, 2.0 * eta + field, diagonal),
            GraphModel::Gamma => (2.0 * eta + 2.0, field, diagonal),
            _ => (1.0, eta + field, diagonal / 2.0),
        };
        let root = b.hypot((8.0 * k * power).sqrt());
        let mode = if b > 0.0 { (root + b) / (4.0 * k) } else { 2.0 * power / (root - b) };
        Self { power, mode, steepness: k * mode * mode }
    }
}
