//! Draws from a graph: independent ones for the Gaussian, and otherwise by Gibbs sweeps. A continuous node moves by
//! slice sampling (Neal 2003) of its law given the others.

use std::f64::consts::{PI, TAU};

use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};
use rayon::prelude::*;

use super::basis::statistics;
use super::cautions::shrunk;
use super::density::Density;
use super::{Graph, GraphModel};
use crate::error::{Error, Result};
use crate::linalg::Factor;
use crate::quadrature::Columns;
use crate::sample::{ChainDiagnostics, Draws, MAX_VALUES};

const CHAINS: usize = 4;
const WARM_UP: usize = 500;
/// Fewer would make the diagnostics unreliable, so a small sample is thinned from these.
const FEWEST_DRAWS: usize = 1000;
/// The most sweeps between draws.
const MAX_SPACING: f64 = 50.0;
const MAX_WIDENINGS: usize = 64;

impl Graph {
    /// Draws `count` rows from the fitted model. It fails if that is not a density.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Draws> {
        let (density, names) = (self.density()?, self.columns().to_vec());
        if count == 0 {
            return Err(Error::Input("the number of draws must be 1 or more".into()));
        }
        if count > MAX_VALUES / names.len() {
            return Err(Error::Input(format!("draws times columns pass the limit of {MAX_VALUES}")));
        }
        if let Some(fault) = density.fault(&names) {
            return Err(Error::Estimation(format!("the graph is {fault}")));
        }
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (columns, diagnostics) = match self.model() {
            GraphModel::Gaussian => (independent(&density, count, &mut random), None),
            _ => from_chains(&density, count, &mut random),
        };
        if !columns.iter().flatten().all(|value| value.is_finite()) {
            return Err(Error::Estimation("the draws run away, so the graph is not a density".into()));
        }
        let columns = self.0.names.coding.encode(columns, self.0.settings.unsigned_angles);
        let mixing = diagnostics.and_then(|it| it.warning(count));
        let warnings = shrunk(self.0.settings.multiplier).into_iter().chain(mixing).collect();
        Ok(Draws { names, columns, labels: self.0.names.coding.labels(), diagnostics, warnings })
    }
}

/// K⁻¹η + L⁻ᵀz, where K = LLᵀ.
fn independent(density: &Density, count: usize, random: &mut ChaCha8Rng) -> Columns {
    const PIECE: usize = 1024;
    let factor = Factor::new(&density.precision()).expect("the graph is a density");
    let (means, root) =
        (factor.solve(&density.own.iter().map(|own| own[0]).collect::<Vec<_>>()), factor.inverse_root());
    let mut columns = vec![Vec::new(); means.len()];
    for start in (0..count).step_by(PIECE) {
        let noise: Mat<f64> =
            Mat::from_fn(means.len(), PIECE.min(count - start), |_, _| random.sample(StandardNormal));
        let deviations = noise.transpose() * root.transpose();
        for (node, (column, mean)) in columns.iter_mut().zip(&means).enumerate() {
            column.extend(deviations.col_as_slice(node).iter().map(|deviation| mean + deviation));
        }
    }
    columns
}

fn from_chains(
    density: &Density,
    count: usize,
    random: &mut ChaCha8Rng,
) -> (Columns, Option<ChainDiagnostics>) {
    let mut chains: Vec<Chain> =
        (0..CHAINS).map(|_| Chain::new(density, ChaCha8Rng::from_rng(random))).collect();
    let mut run = |length, spacing| -> Vec<Columns> {
        chains.par_iter_mut().map(|it| it.run(length, spacing)).collect()
    };
    run(1, WARM_UP);
    // Draws are spaced by the time that the chains take to forget, as a trial shows it.
    let memory = (CHAINS * WARM_UP) as f64 / judge(density.model, &run(WARM_UP, 1)).effective_size;
    let (rounds, length) = (count.div_ceil(CHAINS), count.div_ceil(CHAINS).max(FEWEST_DRAWS));
    let traces = run(length, memory.ceil().clamp(1.0, MAX_SPACING).max(1.0) as usize);
    // The chains take turns, so that any part of the output holds all of them.
    let column = |node: usize| {
        (0..count).map(|draw| traces[draw % CHAINS][node][draw / CHAINS * length / rounds]).collect()
    };
    ((0..density.own.len()).map(column).collect(), Some(judge(density.model, &traces)))
}

fn judge(model: GraphModel, traces: &[Columns]) -> ChainDiagnostics {
    let of_node = |node: usize| {
        // An angle would jump at its seam.
        let statistic =
            |trace: &Columns, k: usize| trace[node].iter().map(|x| statistics(model, *x)[k]).collect();
        let of_chain = |trace| (0..model.width()).map(|k| statistic(trace, k)).collect();
        ChainDiagnostics::new(&traces.iter().map(of_chain).collect::<Vec<_>>(), 0.0)
    };
    let each: Vec<ChainDiagnostics> = (0..traces[0].len()).into_par_iter().map(of_node).collect();
    each.into_iter().reduce(ChainDiagnostics::worse).expect("there is a node")
}

struct Chain<'a> {
    density: &'a Density,
    point: Vec<f64>,
    statistics: Vec<[f64; 2]>,
    random: ChaCha8Rng,
}

impl<'a> Chain<'a> {
    fn new(density: &'a Density, mut random: ChaCha8Rng) -> Self {
        let nodes = density.own.len();
        let mut start = |node: usize| match density.model {
            GraphModel::Torus => random.random_range(-PI..PI),
            GraphModel::Ising => [-1.0, 1.0][random.random_range(0..2)],
            model => {
                let t = Tilted::new(model, density.own[node], 0.0).mode * random.random_range(0.5..2.0);
                if model == GraphModel::TruncatedGaussian { t } else { t * t }
            }
        };
        let point: Vec<f64> = (0..nodes).map(&mut start).collect();
        Self {
            density,
            statistics: point.iter().map(|x| statistics(density.model, *x)).collect(),
            point,
            random,
        }
    }

    fn run(&mut self, length: usize, spacing: usize) -> Columns {
        let mut columns = vec![Vec::new(); self.point.len()];
        for _ in 0..length {
            (0..spacing * self.point.len()).for_each(|turn| self.update(turn % self.point.len()));
            columns.iter_mut().zip(&self.point).for_each(|(column, x)| column.push(*x));
        }
        columns
    }

    fn update(&mut self, node: usize) {
        let (model, own, field) =
            (self.density.model, self.density.own[node], self.density.field(node, &self.statistics));
        self.point[node] = match model {
            GraphModel::Ising => {
                if self.random.random_range(-1.0..1.0) < (own[0] + field[0]).tanh() {
                    1.0
                } else {
                    -1.0
                }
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
        self.statistics[node] = statistics(model, self.point[node]);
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
