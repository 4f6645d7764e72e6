//! Starts that are read from a model's graph, so that they suit the data's units.
//!
//! A parameter's role shows where it first meets something that varies with the rows. Added to it, it is a location,
//! and is put among the values. As a factor it is a scale, and brings them near 1; on a covariate, a slope, and starts
//! at 0. As an exponent it is a shape. The first guess makes the most typical choice each time, and the later ones
//! choose at random.

use std::collections::HashMap;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use steinfit_expr::{Binary, Node, Op, Unary};

use super::Problem;
use crate::base::linalg::range;
use crate::base::{Random, Stream};
use crate::data::{Chunk, Spread};
use crate::model::Form;
use crate::solve::Unknown;

const ROWS: usize = 160;
/// A larger model has too many roles for guesses to find.
const MAX_NODES: usize = 3000;

/// The model's operations in order, with operands as places in that order.
pub(super) struct Guesser<'a> {
    steps: Vec<Step>,
    unknowns: &'a [Unknown],
    rows: Chunk,
    /// The elements of a definite matrix, which would seldom stay one if they were guessed one by one.
    is_kept: Vec<bool>,
    is_mixture: bool,
    seed: u64,
}

struct Step {
    op: Op,
    operands: Vec<usize>,
    /// The unknowns that it mentions.
    unknowns: Vec<usize>,
    /// Whether it mentions a modelled column.
    is_modelled: bool,
}

impl<'a> Guesser<'a> {
    pub fn new(problem: &Problem, form: &'a Form, is_mixture: bool) -> Option<Self> {
        let order = form.graph.postorder(&[form.log_density], |_| true);
        if order.len() > MAX_NODES {
            return None;
        }
        let (places, mut steps): (HashMap<Node, usize>, Vec<Step>) =
            (order.iter().copied().zip(0..).collect(), Vec::new());
        for op in order.iter().map(|node| *form.graph.op(*node)) {
            let operands: Vec<usize> = op.operands().iter().map(|it| places[it]).collect();
            let mut unknowns: Vec<usize> =
                operands.iter().flat_map(|it| steps[*it].unknowns.clone()).collect();
            unknowns.extend(if let Op::Param(index) = op { Some(index as usize) } else { None });
            unknowns.sort_unstable();
            unknowns.dedup();
            let is_modelled = matches!(op, Op::Input(index) if (index as usize) < form.dimension)
                || operands.iter().any(|it| steps[*it].is_modelled);
            steps.push(Step { op, operands, unknowns, is_modelled });
        }
        // The outermost rows decide where a support may end.
        let pilot = problem.rows.pilot();
        let outermost = pilot.columns[..form.dimension.min(4)].iter().flat_map(|column| {
            range(column.iter().copied()).map(|end| column.iter().position(|it| *it == end).unwrap_or(0))
        });
        let rows = pilot.gather(&(0..pilot.len().min(ROWS)).chain(outermost).collect::<Vec<_>>());
        let is_kept = problem.model.free.iter().map(|it| problem.model.is_in_definite(*it)).collect();
        Some(Self { steps, unknowns: &form.unknowns, rows, is_kept, is_mixture, seed: problem.settings.seed })
    }

    /// Values of the unknowns at which log q is finite on the rows, if this try finds any. Those that it does not set
    /// keep their `stated` values.
    pub fn guess(&self, index: usize, stated: &[f64]) -> Option<Vec<f64>> {
        self.drafted(index, stated, None)
    }

    /// The same, with each location far from those before it, as in k-means++. That finds a small cluster far out.
    pub fn guess_apart(&self, index: usize, stated: &[f64]) -> Option<Vec<f64>> {
        self.drafted(index, stated, Some(Vec::new()))
    }

    fn drafted(&self, index: usize, stated: &[f64], apart: Option<Vec<(usize, f64)>>) -> Option<Vec<f64>> {
        let mut draft = Draft {
            guesser: self,
            theta: stated.to_vec(),
            is_set: self.is_kept.clone(),
            values: vec![Vec::new(); self.steps.len()],
            apart,
            random: (index > 0).then(|| Stream::Starts.generator(self.seed, index)),
        };
        if self.is_mixture || draft.choose(&[true, false]) {
            draft.set_shares();
        }
        for (place, step) in self.steps.iter().enumerate() {
            if let (Op::Binary(op, _), &[a, b]) = (step.op, &step.operands[..]) {
                draft.meet(op, a, b, true);
                draft.meet(op, b, a, false);
            }
            if step.is_modelled {
                step.unknowns.iter().for_each(|k| draft.is_set[*k] = true);
            }
            draft.evaluate(place);
        }
        draft.values.last()?.iter().all(|it| it.is_finite()).then_some(draft.theta)
    }
}

struct Draft<'a> {
    guesser: &'a Guesser<'a>,
    theta: Vec<f64>,
    is_set: Vec<bool>,
    /// Each step's values on the rows, or one value if they are all the same.
    values: Vec<Vec<f64>>,
    /// `None` for the typical choices.
    random: Option<Random>,
    /// If locations are to be far apart: each so far, after the step whose values it lies among.
    apart: Option<Vec<(usize, f64)>>,
}

impl Draft<'_> {
    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.random.as_mut().and_then(|random| choices.choose(random)).unwrap_or(&choices[0])
    }

    /// A factor between 1/`most` and `most`.
    fn jitter(&mut self, most: f64) -> f64 {
        self.random.as_mut().map_or(1.0, |random| most.powf(random.random_range(-1.0..1.0)))
    }

    fn evaluate(&mut self, place: usize) {
        let Step { op, operands, .. } = &self.guesser.steps[place];
        let mut values: Vec<f64> = match *op {
            Op::Input(index) => self.guesser.rows.columns[index as usize].clone(),
            _ => {
                let rows = operands.iter().map(|it| self.values[*it].len()).max().unwrap_or(1);
                let at = |row: usize| {
                    apply(op, &self.theta, |k| {
                        self.values[operands[k]][row.min(self.values[operands[k]].len() - 1)]
                    })
                };
                (0..rows).map(at).collect()
            }
        };
        if values.iter().all(|it| *it == values[0]) {
            values.truncate(1);
        }
        self.values[place] = values;
    }

    /// Gives equal shares to the unknowns of 1 − v − w, 1 − r² and the like.
    fn set_shares(&mut self) {
        let steps = &self.guesser.steps;
        let is_sum = |place: usize| {
            self.cone(place).iter().all(|it| {
                matches!(
                    steps[*it].op,
                    Op::Param(_) | Op::Const(_) | Op::Binary(Binary::Add | Binary::Sub | Binary::Mul, _)
                )
            })
        };
        let remainders: Vec<usize> = (0..steps.len())
            .filter(|it| matches!(steps[*it].op, Op::Binary(Binary::Sub, _)) && is_sum(*it))
            .collect();
        for place in remainders {
            let shares = &steps[place].unknowns;
            let mut theta = self.theta.clone();
            shares.iter().for_each(|k| theta[*k] = 0.0);
            if self.first_value(&self.cone(place), &theta) == 1.0 {
                let share = (1.0 + shares.len() as f64).recip();
                for k in shares.iter().filter(|k| self.guesser.unknowns[**k].admits(share)) {
                    (self.theta[*k], self.is_set[*k]) = (share, true);
                }
            }
        }
    }

    /// Sets the open unknowns of the step `open`, which `op` joins to the step `varying`.
    fn meet(&mut self, op: Binary, varying: usize, open: usize, varying_is_first: bool) {
        let steps = &self.guesser.steps;
        let unset = |place: usize| {
            steps[place].unknowns.iter().copied().filter(|k| !self.is_set[*k]).collect::<Vec<_>>()
        };
        let mut unknowns = unset(open);
        let is_ready = self.values[varying].len() > 1 && unset(varying).is_empty();
        let is_slope = !steps[varying].is_modelled && matches!(op, Binary::Mul);
        if unknowns.is_empty() || steps[open].is_modelled || !is_ready {
            return;
        }
        let mut values: Vec<f64> = self.values[varying].iter().copied().filter(|it| it.is_finite()).collect();
        values.sort_unstable_by(f64::total_cmp);
        if values.is_empty() {
            return;
        }
        let (cone, spread) = (self.cone(open), Spread::of(&values, None).scale);
        self.random.iter_mut().for_each(|random| unknowns.shuffle(random));
        // Divisors come first: they are the scales, and are positive.
        let divides = |k: &usize| {
            let [small, large] =
                [0.3, 0.6].map(|value| self.first_value(&cone, &with(&self.theta, *k, value)).abs());
            large < small
        };
        let (divisors, others): (Vec<usize>, Vec<usize>) = unknowns.into_iter().partition(divides);
        for (turn, k) in divisors.iter().chain(&others).copied().enumerate() {
            let sign = self.choose(&[1.0, 1.0, -1.0]);
            let targets = match op {
                Binary::Add | Binary::Sub | Binary::Less if turn == 0 => {
                    let place = self.location(&values, spread, varying);
                    vec![if op == Binary::Add { -place } else { place }]
                }
                Binary::Mul if is_slope && !self.is_in_wave(varying) && self.choose(&[true, true, false]) => {
                    vec![0.0, spread.recip()]
                }
                Binary::Mul | Binary::Div if turn == 0 || steps[varying].is_modelled => {
                    // Inside a sine it is a frequency, and the rows may span many periods.
                    let periods = if self.is_in_wave(varying) { 10.0 * self.jitter(10.0) } else { 1.0 };
                    let size = if is_slope { spread / periods } else { self.size(&values, varying) };
                    let size = if op == Binary::Mul { size.recip() } else { size };
                    vec![sign * size, -sign * size]
                }
                Binary::Pow if varying_is_first && turn == 0 => {
                    let logs: Vec<f64> =
                        values.iter().map(|it| it.ln()).filter(|it| it.is_finite()).chain([0.0]).collect();
                    let power = sign * self.jitter(2.0) * 1.2 / Spread::of(&logs, None).scale;
                    vec![power, -power]
                }
                _ => Vec::new(),
            };
            let roots: Vec<f64> = targets.iter().filter_map(|target| self.solve(&cone, k, *target)).collect();
            let wants_positive = divisors.contains(&k) || self.random.is_none();
            let root = roots.iter().find(|it| **it >= 0.0 || !wants_positive).or(roots.first());
            // Now and then the stated value is the right one, as for a shape that has no unit.
            let is_kept = self.choose(&[false; 7].iter().copied().chain([true]).collect::<Vec<_>>());
            self.theta[k] = root.copied().filter(|_| !is_kept).unwrap_or(self.theta[k]);
            self.is_set[k] = true;
        }
        cone.into_iter().for_each(|place| self.evaluate(place));
    }

    fn is_in_wave(&self, place: usize) -> bool {
        let is_wave =
            |it: &usize| matches!(self.guesser.steps[*it].op, Op::Unary(Unary::Sin | Unary::Cos, _));
        (place + 1..self.guesser.steps.len()).filter(is_wave).any(|wave| self.cone(wave).contains(&place))
    }

    /// A place among these sorted values, or beyond them.
    fn location(&mut self, values: &[f64], spread: f64, varying: usize) -> f64 {
        let (last, Guesser { steps, is_mixture, .. }) = (values.len() - 1, self.guesser);
        if let (Some(taken), Some(random), true) =
            (&mut self.apart, &mut self.random, steps[varying].unknowns.is_empty())
        {
            let room = |value: &f64| {
                let gaps =
                    taken.iter().filter(|it| it.0 == varying).map(|it| ((value - it.1) / spread).powi(2));
                gaps.reduce(f64::min).unwrap_or(1.0)
            };
            let place = *values.choose_weighted(random, room).unwrap_or(&values[last / 2]);
            taken.push((varying, place));
            return place;
        }
        let any = |random: &mut Random| random.random_range(0..=last);
        let row = self.random.as_mut().map_or(last / 2, any);
        // The most crowded of a few rows, which finds a narrow peak.
        let width = |row: &usize| values[last.min(row + 4)] - values[row.saturating_sub(4)];
        let tries = self.random.iter_mut().flat_map(|random| {
            [(); 8].map(|()| any(random).clamp(4.min(last), last.saturating_sub(4).max(4.min(last))))
        });
        let crowded = values[tries.min_by(|a, b| width(a).total_cmp(&width(b))).unwrap_or(row)];
        let margin = 0.4 * spread * self.jitter(8.0);
        let (median, below, above) = (values[last / 2], values[0] - margin, values[last] + margin);
        // What already has parameters in it may be a component's log density, to which a weight is added.
        match (steps[varying].unknowns.is_empty() || !steps[varying].is_modelled, is_mixture) {
            (true, true) => self.choose(&[values[row], values[row], crowded]),
            (true, false) => self.choose(&[median, median, values[row], crowded, below, below, above]),
            (false, true) => self.choose(&[0.0, 0.0, 0.0, median]),
            (false, false) => self.choose(&[median, median, values[row], 0.0]),
        }
    }

    /// A typical absolute value, or one that only the nearest rows stay under, or one that all rows do.
    fn size(&mut self, values: &[f64], varying: usize) -> f64 {
        let mut sizes: Vec<f64> = values.iter().map(|it| it.abs()).filter(|it| *it > 0.0).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let quantile =
            |share: f64| sizes.get((share * (sizes.len() as f64 - 1.0)) as usize).copied().unwrap_or(1.0);
        let (median, largest) = (quantile(0.5), quantile(1.0));
        let size = match (self.guesser.steps[varying].op, self.guesser.is_mixture) {
            (Op::Unary(Unary::Exp, _), true) => largest,
            // From a far location nearly all rows are far, so a width comes from how they spread.
            (Op::Binary(Binary::Add | Binary::Sub, _), true) if self.apart.is_some() => {
                Spread::of(values, None).scale
            }
            (Op::Binary(Binary::Mul, [a, b]), true) if self.apart.is_some() && a == b => {
                Spread::of(&self.values[self.guesser.steps[varying].operands[0]], None).scale.powi(2)
            }
            (_, true) => self.choose(&[quantile(0.3), median, quantile(0.15), quantile(0.05), quantile(0.7)]),
            (_, false) => {
                self.choose(&[median, median, median, quantile(0.2), 2.0 * largest, 10.0 * largest])
            }
        };
        size * self.jitter(2.0)
    }

    /// The steps that this one needs, in order and with itself last.
    fn cone(&self, place: usize) -> Vec<usize> {
        let mut is_needed = vec![false; place + 1];
        is_needed[place] = true;
        for at in (0..=place).rev() {
            self.guesser.steps[at].operands.iter().for_each(|it| is_needed[*it] |= is_needed[at]);
        }
        (0..=place).filter(|it| is_needed[*it]).collect()
    }

    /// The value of a cone's last step on the first row.
    fn first_value(&self, cone: &[usize], theta: &[f64]) -> f64 {
        let mut values: Vec<f64> = Vec::with_capacity(cone.len());
        for Step { op, operands, .. } in cone.iter().map(|place| &self.guesser.steps[*place]) {
            values.push(match *op {
                Op::Input(index) => self.guesser.rows.columns[index as usize][0],
                _ => apply(op, theta, |k| values[cone.partition_point(|it| *it < operands[k])]),
            });
        }
        values[cone.len() - 1]
    }

    /// The value of unknown `k` that gives a cone this value, by bisection. A positive one is preferred.
    fn solve(&self, cone: &[usize], k: usize, target: f64) -> Option<f64> {
        let (unknown, mut theta) = (&self.guesser.unknowns[k], self.theta.clone());
        let mut gap = |value: f64| {
            theta[k] = value;
            if unknown.admits(value) { self.first_value(cone, &theta) - target } else { f64::NAN }
        };
        if gap(0.0) == 0.0 {
            return Some(0.0);
        }
        let powers = || (-12..=12).map(|power: i32| 4f64.powi(power * power.abs()).min(1e80));
        let grids: Vec<Vec<f64>> = match unknown.is_bounded() {
            true => vec![powers().map(|it| unknown.moved(self.theta[k], it.ln())).collect()],
            false => vec![powers().collect(), powers().map(|it| -it).collect()],
        };
        let (mut low, mut high, rises) = grids.iter().find_map(|grid| {
            let gaps: Vec<f64> = grid.iter().map(|it| gap(*it)).collect();
            (1..grid.len())
                .find(|at| gaps[at - 1] * gaps[*at] <= 0.0 && gaps[at - 1] != gaps[*at])
                .map(|at| (grid[at - 1], grid[at], gaps[at] > gaps[at - 1]))
        })?;
        for _ in 0..50 {
            let middle = if low * high > 0.0 { low * (high / low).sqrt() } else { low.midpoint(high) };
            *(if (gap(middle) > 0.0) == rises { &mut high } else { &mut low }) = middle;
        }
        unknown.admits(low).then_some(low)
    }
}

fn with(theta: &[f64], k: usize, value: f64) -> Vec<f64> {
    let mut theta = theta.to_vec();
    theta[k] = value;
    theta
}

fn apply(op: &Op, theta: &[f64], operand: impl Fn(usize) -> f64) -> f64 {
    match *op {
        Op::Const(bits) => f64::from_bits(bits),
        Op::Param(index) => theta[index as usize],
        // Its poles give false maxima between them.
        Op::Unary(Unary::LogGamma, _) if operand(0) < 0.0 => f64::NAN,
        Op::Unary(op, _) => op.apply(operand(0)),
        Op::Binary(op, _) => op.apply(operand(0), operand(1)),
        Op::Select(_) => operand(if operand(0) == 1.0 { 1 } else { 2 }),
        Op::Input(_) => f64::NAN,
    }
}

/// The stated values, with those that the user or the model left open set by the typical guess, if that changes any.
pub(super) fn typical(problem: &Problem) -> Option<Vec<f64>> {
    let (model, form) = (&problem.model, problem.model.form());
    let (mut values, guesser) = (model.stated(), Guesser::new(problem, &form, false)?);
    for (index, value) in model.free.iter().zip(guesser.guess(0, &model.free_values(&values))?) {
        values[*index] = if model.parameters()[*index].has_start { values[*index] } else { value };
    }
    (values != model.stated() && problem.settings.minibatches.is_none()).then_some(values)
}
