//! A Markov step that preserves the model on any domain, run on many chains at once.
//!
//! A sweep proposes one move for each coordinate, in a random order, and accepts it with Barker's probability
//! σ(Δ). On spins that is Gibbs sampling. No proposal depends on θ, so the chance of a whole path has the
//! derivative Σ (accepted − σ(Δ))·∇Δ.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use steinfit_expr::{BoundTape, Move, Node, Sparse, Tape, Wrt};

use crate::base::Result;
use crate::data::Columns;
use crate::domain::Domain;
use crate::model::Form;

/// Barker's rule mixes best near this share of accepted moves.
const GOOD_ACCEPTANCE: f64 = 0.27;

pub(crate) struct Sweep {
    domain: Domain,
    /// The number of coordinates and covariates. The proposed values are the next inputs.
    inputs: usize,
    /// Each stores Δ.
    rises: Vec<Tape>,
    /// Each stores ∇Δ for these unknowns.
    slopes: Vec<(Tape, Vec<usize>)>,
}

/// A sweep at one value of the parameters.
pub(crate) struct BoundSweep<'a> {
    sweep: &'a Sweep,
    rises: Vec<BoundTape<'a>>,
    slopes: Vec<BoundTape<'a>>,
    /// The typical length of each move.
    pub widths: Vec<f64>,
}

impl Sweep {
    /// Paths can be differentiated by the first `unknowns` parameters.
    pub fn new(form: &mut Form, inputs: usize, unknowns: usize) -> Result<Self> {
        let (domain, dimension) = (form.domain.clone(), form.dimension);
        let rises: Vec<Node> = if domain == Domain::Binary {
            form.neighbours().iter().map(|it| it.rise(&mut form.graph)).collect()
        } else {
            continuous_rises(form, inputs)
        };
        let graph = &mut form.graph;
        let slope = |rise: &Node| graph.gradient(*rise, &Wrt::Params(0..unknowns));
        let slopes: Vec<Sparse> = rises.iter().take(dimension * unknowns).map(slope).collect();
        graph.check_size()?;
        let compile = |slopes: Sparse| {
            let (indices, nodes): (Vec<usize>, Vec<Node>) = slopes.into_iter().unzip();
            (Tape::compile(graph, &[], &nodes), indices)
        };
        let rises = rises.iter().map(|it| Tape::compile(graph, &[], &[*it])).collect();
        Ok(Self { domain, inputs, rises, slopes: slopes.into_iter().map(compile).collect() })
    }

    pub fn bind(&self, params: &[f64], widths: &[f64]) -> BoundSweep<'_> {
        BoundSweep {
            sweep: self,
            rises: self.rises.iter().map(|tape| tape.bind(params)).collect(),
            slopes: self.slopes.iter().map(|(tape, _)| tape.bind(params)).collect(),
            widths: widths.to_vec(),
        }
    }

    /// The width of each move at which chains from `starts` mix well, given the scale of each coordinate.
    pub fn tune(&self, params: &[f64], scales: &[f64], starts: &Columns, random: &mut impl Rng) -> Vec<f64> {
        let is_relative = matches!(self.domain, Domain::Positive | Domain::Simplex);
        let mut bound = self
            .bind(params, &scales.iter().map(|it| if is_relative { 1.0 } else { *it }).collect::<Vec<_>>());
        let widest = if self.domain.is_flat() && !is_relative { f64::INFINITY } else { 4.0 };
        for _ in 0..if self.domain == Domain::Binary { 0 } else { 16 } {
            for axis in 0..scales.len() {
                let accepted =
                    bound.step(axis, &mut starts.clone(), None, random) as f64 / starts[0].len() as f64;
                bound.widths[axis] =
                    (bound.widths[axis] * (accepted / GOOD_ACCEPTANCE).clamp(0.1, 3.0)).min(widest);
            }
        }
        bound.widths
    }

    /// The new values of the coordinate `axis` and, on a surface, of the next; and the log of the proposal's own
    /// odds, which is −∞ outside the domain.
    fn propose(&self, axis: usize, [a, b]: [f64; 2], noise: f64) -> ([f64; 2], f64) {
        let within = |is_inside: bool| if is_inside { 0.0 } else { f64::NEG_INFINITY };
        let moved = a + noise;
        match &self.domain {
            Domain::Positive => ([a * noise.exp(), b], noise),
            Domain::Counts => {
                let count = a + noise.trunc() + noise.signum();
                ([count, b], within(count >= 0.0))
            }
            Domain::Sphere => {
                let (sin, cos) = noise.sin_cos();
                ([a * cos - b * sin, a * sin + b * cos], 0.0)
            }
            Domain::Simplex => {
                let shrink = (a + b) / (a * noise.exp() + b);
                ([a * noise.exp() * shrink, b * shrink], noise + 2.0 * shrink.ln())
            }
            Domain::Polygon(polygon) if axis == 0 => ([moved, b], within(polygon.contains([moved, b]))),
            Domain::Polygon(polygon) => ([moved, b], within(polygon.contains([b, moved]))),
            other => {
                ([moved, b], within(other.bounds().is_none_or(|[low, high]| low < moved && moved < high)))
            }
        }
    }
}

/// Δ for each move, with the proposed values as further inputs.
fn continuous_rises(form: &mut Form, inputs: usize) -> Vec<Node> {
    let (dimension, is_surface) = (form.dimension, form.domain.surface().is_some());
    let (log_density, graph) = (form.log_density, &mut form.graph);
    let x: Vec<Node> = (0..dimension).map(|axis| graph.input(axis)).collect();
    let [first, second] = [inputs, inputs + 1].map(|it| graph.input(it));
    if is_surface {
        let rise = |axis: usize| {
            let mut moved = x.clone();
            (moved[axis], moved[(axis + 1) % dimension]) = (first, second);
            let there = graph.substitute_inputs(&[log_density], &moved)[0];
            graph.sub(there, log_density)
        };
        return (0..dimension).map(rise).collect();
    }
    let moves: Vec<Move> =
        (0..dimension).map(|input| Move { input, to: first, step: graph.sub(first, x[input]) }).collect();
    let quotients = graph.difference_quotients(log_density, &moves);
    quotients.into_iter().zip(&moves).map(|(quotient, change)| graph.mul(change.step, quotient)).collect()
}

impl BoundSweep<'_> {
    /// Moves each row of `chains` by so many sweeps. `path_scores`, with a column for each unknown, gains the
    /// derivative of the log of each path's chance.
    pub fn run(
        &self,
        chains: &mut Columns,
        sweeps: usize,
        mut path_scores: Option<&mut [f64]>,
        random: &mut impl Rng,
    ) {
        let mut order: Vec<usize> = (0..self.rises.len()).collect();
        for _ in 0..sweeps {
            order.shuffle(random);
            for axis in &order {
                self.step(*axis, chains, path_scores.as_deref_mut(), random);
            }
        }
    }

    /// The number of chains that moved.
    fn step(
        &self,
        axis: usize,
        chains: &mut Columns,
        path_scores: Option<&mut [f64]>,
        random: &mut impl Rng,
    ) -> usize {
        let (Sweep { domain, inputs, .. }, rows, next) =
            (self.sweep, chains[0].len(), (axis + 1) % self.rises.len());
        let mut proposed =
            [chains[axis].iter().map(|spin| -spin).collect::<Vec<f64>>(), chains[next].clone()];
        let mut log_odds = vec![0.0; rows];
        for row in 0..if *domain == Domain::Binary { 0 } else { rows } {
            let noise = self.widths[axis] * random.sample::<f64, _>(StandardNormal);
            ([proposed[0][row], proposed[1][row]], log_odds[row]) =
                self.sweep.propose(axis, [chains[axis][row], chains[next][row]], noise);
        }
        let columns: Vec<&[f64]> = chains[..*inputs].iter().chain(&proposed).map(Vec::as_slice).collect();
        // An undefined density counts as zero.
        let chance = |(rise, log_odds): (f64, &f64)| (1.0 + (-rise - log_odds).exp()).recip().max(0.0);
        let chances: Vec<f64> =
            self.rises[axis].columns(&columns, rows).into_iter().zip(&log_odds).map(chance).collect();
        let accepted: Vec<bool> = chances.iter().map(|chance| random.random::<f64>() < *chance).collect();
        if let Some(scores) = path_scores {
            let slopes = self.slopes[axis].columns(&columns, rows);
            for (unknown, slopes) in self.sweep.slopes[axis].1.iter().zip(slopes.chunks(rows)) {
                for row in (0..rows).filter(|row| chances[*row] > 0.0) {
                    scores[unknown * rows + row] += (f64::from(accepted[row]) - chances[row]) * slopes[row];
                }
            }
        }
        for (column, proposed) in
            [axis, next].into_iter().zip(&proposed).take(1 + usize::from(domain.surface().is_some()))
        {
            for ((value, new), accepted) in chains[column].iter_mut().zip(proposed).zip(&accepted) {
                *value = if *accepted { *new } else { *value };
            }
        }
        accepted.iter().filter(|it| **it).count()
    }
}
