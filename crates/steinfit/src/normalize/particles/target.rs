//! The density that particles are to follow, in coordinates y that have no bounds.

use faer::Mat;
use rand::RngExt;
use rand_distr::StandardNormal;
use steinfit_expr::{Binary, BoundTape, Graph, Move, Node, Op, Tape, Unary, Wrt};

use crate::base::{FastRandom, Result};
use crate::data::{Columns, at_points};
use crate::domain::{Chart, Domain, Purpose};
use crate::model::{Form, dense};

/// What one particle's coordinates are. On a discrete domain y is x.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Space {
    Continuous,
    Spins,
    Counts,
}

/// For one particle, in operations of a tape.
#[derive(Clone, Copy)]
pub(crate) struct Costs {
    pub value: f64,
    pub score: f64,
    /// Of the rises of all coordinates; infinite if there are none.
    pub sweep: f64,
}

/// Points are the rows of a matrix. NaN counts as a density of zero.
pub(crate) trait Target: Sync {
    fn space(&self) -> Space;

    fn costs(&self) -> Costs;

    fn log_density(&self, y: &Mat<f64>) -> Vec<f64>;

    /// The column of log densities, and then one for each coordinate of the score.
    fn with_score(&self, y: &Mat<f64>) -> Vec<f64>;

    /// The change in the log density if one coordinate had other values.
    fn rises(&self, axis: usize, y: &Mat<f64>, proposed: &[f64]) -> Vec<f64> {
        plain_rises(self, axis, y, proposed)
    }
}

fn plain_rises(target: &(impl Target + ?Sized), axis: usize, y: &Mat<f64>, proposed: &[f64]) -> Vec<f64> {
    let mut moved = y.clone();
    moved.col_as_slice_mut(axis).copy_from_slice(proposed);
    target.log_density(&moved).into_iter().zip(target.log_density(y)).map(|(new, old)| new - old).collect()
}

/// A formula's tapes in y. Their parameters are the formula's, and then the covariates.
pub(crate) struct Charted {
    space: Space,
    chart: Chart,
    /// What is added to each angle, so that the chart's seam lies away from the mass.
    turns: Vec<f64>,
    value: Tape,
    with_score: Tape,
    rises: Vec<Tape>,
    /// Stores x, and then the log of what the chart multiplies the density by.
    point: Tape,
    /// The places that the formula measures each coordinate from, and the coordinate of each.
    offsets: (Tape, Vec<usize>),
    costs: Costs,
}

/// Past so many times the cost of the density, a sweep cannot compete with moves that use the score.
const DEAREST_SWEEP: usize = 32;

/// Where x would round onto a bound it stops short, and the log density of y goes on as the straight line that it has
/// become. So the mass beside a pole is not lost. Only near zero are doubles fine enough to do without this.
fn continued(graph: &mut Graph, value: Node, x: &[Node], chart: &Chart) -> (Node, Vec<Node>) {
    let y: Vec<Node> = (0..chart.size).map(|axis| graph.input(axis)).collect();
    let clamp = |(axis, y): (usize, &Node)| {
        let [low, high] = chart.limits(axis).map(|[limit, _]| graph.constant(limit));
        let above = graph.max(*y, low);
        graph.min(above, high)
    };
    let clamped: Vec<Node> = y.iter().enumerate().map(clamp).collect();
    let slopes = dense(graph.gradient(value, &Wrt::Inputs(0..chart.size)), chart.size);
    let mut terms = graph.substitute_inputs(&[value], &clamped);
    for (axis, slope) in graph.substitute_inputs(&slopes, &clamped).into_iter().enumerate() {
        let (slope, excess) = (graph.hold(slope), graph.sub(y[axis], clamped[axis]));
        let (rise, is_within) =
            (graph.mul(slope, excess), graph.binary(Binary::Equal, y[axis], clamped[axis]));
        terms.push(graph.select(is_within, Node::ZERO, rise));
    }
    (graph.sum(&terms), graph.substitute_inputs(x, &clamped))
}

impl Charted {
    /// `typical` holds points of the domain, and may be empty.
    pub fn new(form: &Form, covariates: usize, typical: &[Vec<f64>]) -> Result<Self> {
        let (Form { domain, dimension, .. }, graph) = (form, &mut form.graph.clone());
        let space = match domain {
            Domain::Binary => Space::Spins,
            _ if domain.is_counts() => Space::Counts,
            _ => Space::Continuous,
        };
        let mut inputs: Vec<Node> = (0..*dimension).map(|axis| graph.input(axis)).collect();
        inputs.extend((0..covariates).map(|k| graph.param(form.unknowns.len() + k)));
        let log_density = graph.substitute_inputs(&[form.log_density], &inputs)[0];
        let (axes, offsets): (Vec<usize>, Vec<Node>) = offsets(graph, log_density).into_iter().unzip();

        let mean_angle = |axis: usize| {
            let [sin, cos] =
                [f64::sin, f64::cos].map(|part| typical.iter().map(|x| part(x[axis])).sum::<f64>());
            // Stated modes often lie at 0 or π.
            if typical.is_empty() { 1.0 } else { sin.atan2(cos) }
        };
        let turn = |axis: usize| if *domain.axis(axis) == Domain::Torus { mean_angle(axis) } else { 0.0 };
        let turns: Vec<f64> = (0..*dimension).map(turn).collect();
        let chart = Chart::new(domain, *dimension, Purpose::Particles);
        let (mut x, log_slope) = chart.nodes(graph);
        x.iter_mut().zip(&turns).for_each(|(x, turn)| *x = graph.shift(*x, *turn));
        let log_density = graph.substitute_inputs(&[log_density], &x)[0];
        let mut value = graph.add(log_density, log_slope);
        if domain.parts().iter().filter_map(Domain::bounds).flatten().any(|end| end.is_finite() && end != 0.0)
        {
            (value, x) = continued(graph, value, &x, &chart);
        }
        let mut with_score = vec![value];
        if space == Space::Continuous {
            with_score.extend(dense(graph.gradient(value, &Wrt::Inputs(0..chart.size)), chart.size));
        }
        graph.check_size()?;
        let [value_tape, with_score_tape, point, offsets] =
            [&vec![value], &with_score, &[x, vec![log_slope]].concat(), &offsets]
                .map(|it| Tape::compile(graph, &[], it));
        let mut costs =
            Costs { value: work(graph, &[value]), score: work(graph, &with_score), sweep: f64::INFINITY };

        let is_hopeless = domain.surface().is_some() && chart.size > DEAREST_SWEEP;
        let rises = if is_hopeless { Vec::new() } else { rises(graph, value, chart.size) };
        if !rises.is_empty() {
            costs.sweep = rises.iter().map(|it| work(graph, &[*it])).sum();
        } else if space != Space::Continuous {
            costs.sweep = 2.0 * costs.value * chart.size as f64;
        }
        let rises = rises.iter().map(|it| Tape::compile(graph, &[], &[*it])).collect();
        let (value, with_score, offsets) = (value_tape, with_score_tape, (offsets, axes));
        Ok(Self { space, chart, turns, value, with_score, rises, point, offsets, costs })
    }

    pub fn space(&self) -> Space {
        self.space
    }

    pub fn chart(&self) -> &Chart {
        &self.chart
    }

    pub fn bind(&self, params: &[f64], covariates: &[f64]) -> Bound<'_> {
        let params = &[params, covariates].concat();
        let rises = self.rises.iter().map(|it| it.bind(params)).collect();
        Bound {
            charted: self,
            value: self.value.bind(params),
            with_score: self.with_score.bind(params),
            rises,
        }
    }

    /// The y of one point.
    pub fn locate(&self, x: &[f64]) -> Vec<f64> {
        let turned = x.iter().enumerate().map(|(axis, x)| x - self.turns.get(axis).unwrap_or(&0.0));
        self.chart.locate(&turned.collect::<Vec<_>>())
    }

    /// The y of each point, with a random radius where the chart has one.
    pub fn lift(&self, points: &[Vec<f64>], random: &mut FastRandom) -> Mat<f64> {
        let mut lift = |x: &Vec<f64>| {
            let radius = (self.chart.radial_sd() * random.sample::<f64, _>(StandardNormal)).exp();
            self.locate(x).into_iter().map(|y| radius * y).collect()
        };
        let y: Vec<Vec<f64>> = points.iter().map(&mut lift).collect();
        Mat::from_fn(y.len(), self.chart.size, |row, axis| y[row][axis])
    }

    /// x, and the log of what the chart multiplies the density by.
    pub fn onto_domain(&self, y: &Mat<f64>) -> (Columns, Vec<f64>) {
        let mut columns: Columns =
            run(&self.point.bind(&[]), y).chunks(y.nrows()).map(<[f64]>::to_vec).collect();
        let log_slopes = columns.pop().expect("the tape stores the slope");
        (columns, log_slopes)
    }

    /// Points where a mode may lie: the kth has the kth offset of each coordinate, or else that of `origin`.
    pub fn offset_points(&self, params: &[f64], origin: &[f64]) -> Vec<Vec<f64>> {
        let (tape, axes) = &self.offsets;
        let mut by_axis = vec![Vec::new(); origin.len()];
        for (value, axis) in at_points(&tape.bind(params), &[vec![0.0]])[0].iter().zip(axes) {
            by_axis[*axis].push(*value);
        }
        let point = |k: usize| {
            by_axis.iter().zip(origin).map(|(values, origin)| *values.get(k).unwrap_or(origin)).collect()
        };
        (0..by_axis.iter().map(Vec::len).max().unwrap_or(0)).map(point).collect()
    }
}

/// For each coordinate, the change in `value` if it took the value of the next input. Empty if that is too large.
fn rises(graph: &mut Graph, value: Node, size: usize) -> Vec<Node> {
    let to = graph.input(size);
    let change = |input: usize| {
        let from = graph.input(input);
        Move { input, to, step: graph.sub(to, from) }
    };
    let moves: Vec<Move> = (0..size).map(change).collect();
    let quotients = graph.difference_quotients(value, &moves);
    let rises = quotients.into_iter().zip(&moves).map(|(it, change)| graph.mul(change.step, it)).collect();
    if graph.check_size().is_ok() { rises } else { Vec::new() }
}

/// Each m in x − m, x + (−m) or c·x − c·m, with the index of its x.
fn offsets(graph: &mut Graph, root: Node) -> Vec<(usize, Node)> {
    let mut found = Vec::new();
    for node in graph.postorder(&[root], |node| graph.varies_with_rows(node)) {
        let Op::Binary(Binary::Add | Binary::Sub, pair) = *graph.op(node) else { continue };
        let (varying, fixed): (Vec<Node>, Vec<Node>) =
            pair.iter().partition(|it| graph.varies_with_rows(**it));
        let is_input = |it: &Node| matches!(graph.op(*it), Op::Input(_));
        if fixed.is_empty()
            || !(is_input(&varying[0]) || graph.op(varying[0]).operands().iter().any(is_input))
        {
            continue;
        }
        if let [(axis, slope)] = graph.gradient(node, &Wrt::Inputs(0..usize::MAX))[..]
            && !graph.varies_with_rows(slope)
        {
            let at_zero = graph.substitute_inputs(&[node], &vec![Node::ZERO; axis + 1])[0];
            let ratio = graph.div(at_zero, slope);
            found.push((axis, graph.scale(-1.0, ratio)));
        }
    }
    found
}

/// About how long these nodes take on one row, in additions.
pub(crate) fn work(graph: &Graph, roots: &[Node]) -> f64 {
    let cost = |node: &Node| match graph.op(*node) {
        Op::Binary(Binary::Matern(_) | Binary::MaternStep(_), _) => 2000.0,
        Op::Unary(Unary::Abs | Unary::Hold | Unary::Sqrt, _) => 2.0,
        Op::Unary(
            Unary::Exp
            | Unary::Log
            | Unary::Log1p
            | Unary::Sin
            | Unary::Cos
            | Unary::Softplus
            | Unary::Sigmoid,
            _,
        ) => 10.0,
        Op::Binary(Binary::Pow, _) => 30.0,
        Op::Unary(..) => 100.0,
        _ => 1.0,
    };
    graph.postorder(roots, |node| graph.varies_with_rows(node)).iter().map(cost).sum()
}

/// At one value of the parameters and the covariates.
pub(crate) struct Bound<'a> {
    charted: &'a Charted,
    value: BoundTape<'a>,
    with_score: BoundTape<'a>,
    rises: Vec<BoundTape<'a>>,
}

fn slices(y: &Mat<f64>) -> Vec<&[f64]> {
    (0..y.ncols()).map(|axis| y.col_as_slice(axis)).collect()
}

fn run(tape: &BoundTape, y: &Mat<f64>) -> Vec<f64> {
    tape.columns(&slices(y), y.nrows())
}

impl Target for Bound<'_> {
    fn space(&self) -> Space {
        self.charted.space
    }

    fn costs(&self) -> Costs {
        self.charted.costs
    }

    fn log_density(&self, y: &Mat<f64>) -> Vec<f64> {
        run(&self.value, y)
    }

    fn with_score(&self, y: &Mat<f64>) -> Vec<f64> {
        run(&self.with_score, y)
    }

    fn rises(&self, axis: usize, y: &Mat<f64>, proposed: &[f64]) -> Vec<f64> {
        match self.rises.get(axis) {
            Some(tape) => tape.columns(&[slices(y), vec![proposed]].concat(), y.nrows()),
            None => plain_rises(self, axis, y, proposed),
        }
    }
}
