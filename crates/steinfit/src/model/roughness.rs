//! Finds where a function of x is not smooth, at given parameters, and how badly.
//!
//! The graph lists the expressions at whose zeros that can happen. Gauss-Newton steps lead from a few rows to
//! such a zero, and the function's derivatives are then followed towards it from both sides. So `abs(x)^4`
//! counts as smooth, and the Bessel density at s = 1 as rough, whatever their text suggests.

use steinfit_expr::{BoundTape, Graph, Node, Tape, Wrt};

use super::dense;
use crate::base::Result;
use crate::base::linalg::dot;
use crate::data::Block;
use crate::domain::{Domain, Surface};

/// Derivatives are followed up to the third.
const ORDERS: usize = 4;
const START_ROWS: usize = 4;
/// The distances from a zero, in scales. Each is `SHRINK` times smaller than the last.
const NEAREST: f64 = 1e-7;
const SHRINK: f64 = 100.0;
/// A place where log q is so far below its value on the rows has no say in the fit.
const NEGLIGIBLE: f64 = 40.0;

/// A place where the function or a derivative is not continuous.
#[derive(Clone, Debug)]
pub(crate) struct Flaw {
    /// The lowest such derivative in x; 0 is the function itself.
    pub order: usize,
    /// Whether that derivative grows without bound. If not, it jumps.
    pub unbounded: bool,
    /// Whether the place depends on the unknowns.
    pub moves: bool,
    /// The unknown and the column, if the place is simply where the two are equal.
    pub location: Option<(usize, usize)>,
    /// Whether the density is zero on one side.
    pub ends_support: bool,
    /// Each derivative grows like the distance to minus this power.
    growth: [f64; ORDERS],
    /// The probability within a distance falls like this power of it.
    rarity: f64,
}

impl Flaw {
    /// Whether this power of the derivative of this order has a finite mean near the place.
    pub fn has_moment(&self, order: usize, power: f64) -> bool {
        power * self.growth[order] < self.rarity - 0.005
    }
}

pub(crate) struct Probe<'a> {
    pub pilot: Block<'a>,
    pub domain: &'a Domain,
    /// Of each coordinate. On a curved domain they are equal.
    pub scales: Vec<f64>,
    /// The unknowns, and then any held values.
    pub params: &'a [f64],
    pub unknowns: usize,
    pub log_density: Node,
}

/// A zero of a switch.
struct Place {
    point: Vec<f64>,
    /// Where it was reached from.
    start: Vec<f64>,
    codimension: usize,
    moves: bool,
    location: Option<(usize, usize)>,
}

impl Probe<'_> {
    pub fn flaws(&self, graph: &mut Graph, function: Node) -> Result<Vec<Flaw>> {
        let switches = graph.switches(function);
        let places: Vec<Place> = switches.into_iter().flat_map(|switch| self.places(graph, switch)).collect();
        if places.is_empty() {
            return Ok(Vec::new());
        }
        // The direction to differentiate along is given as further inputs.
        let (mut graph, inputs) = (graph.clone(), self.pilot.layout.inputs());
        let mut stores = vec![self.log_density, function];
        for order in 1..ORDERS {
            let gradient = graph.gradient(stores[order], &Wrt::Inputs(0..self.scales.len()));
            let (direction, slopes): (Vec<Node>, Vec<Node>) =
                gradient.into_iter().map(|(axis, slope)| (graph.input(inputs + axis), slope)).unzip();
            stores.push(graph.dot(&direction, &slopes));
        }
        graph.check_size()?;
        let tape = Tape::compile(&graph, &[], &stores);
        let tape = tape.bind(self.params);
        Ok(places.iter().filter_map(|place| self.examine(&tape, place)).collect())
    }

    /// For each place that moves with the unknowns and has mass beside it, whether the support ends there. At the others
    /// log q has a kink, or would have one at other values.
    pub fn moving_places(&self, graph: &mut Graph) -> Vec<bool> {
        let switches = graph.switches(self.log_density);
        let places: Vec<Place> = switches.into_iter().flat_map(|switch| self.places(graph, switch)).collect();
        let ends_support = |Place { point, start, .. }: &Place| {
            let [typical, inside, beyond] = [1.0, 0.01, -0.01].map(|share| {
                let inputs: Vec<f64> =
                    point.iter().zip(start).map(|(at, from)| at + share * (from - at)).collect();
                graph.evaluate(&[self.log_density], &inputs, self.params)[0].max(f64::NEG_INFINITY)
            });
            (inside.max(beyond) > typical - NEGLIGIBLE).then_some(inside.min(beyond) == f64::NEG_INFINITY)
        };
        places.iter().filter(|place| place.moves).filter_map(ends_support).collect()
    }

    fn places(&self, graph: &mut Graph, switch: Node) -> Vec<Place> {
        let dimension = self.scales.len();
        let slopes = graph.gradient(switch, &Wrt::Inputs(0..dimension));
        let axes: Vec<usize> = slopes.iter().map(|(axis, _)| *axis).collect();
        let by_unknowns = graph.gradient(switch, &Wrt::Params(0..self.unknowns));
        let stores =
            [vec![switch], dense(slopes, dimension), by_unknowns.iter().map(|(_, it)| *it).collect()];
        let tape = Tape::compile(graph, &[], &stores.concat());
        let widest = self.scales.iter().copied().fold(0.0, f64::max);
        let mut nudged = self.params.to_vec();
        for (k, value) in nudged[..self.unknowns].iter_mut().enumerate() {
            *value += 1e-3 * (value.abs() + widest) * (2.0 + (k as f64).sin());
        }
        let (here, nudged) = (tape.bind(self.params), tape.bind(&nudged));

        let from_row = |row: usize| {
            // Off the row, which may itself be a zero.
            let starts = [0.137, -0.071].map(|shift| {
                let mut start = self.pilot.point(row);
                let offset = |axis: usize| shift * self.scales[axis] * (2.0 + (axis as f64 / shift).sin());
                (0..dimension).for_each(|axis| start[axis] += offset(axis));
                self.domain.surface().inspect(|surface| surface.retract(&mut start[..dimension]));
                start
            });
            let zeros = starts.each_ref().map(|start| self.find_zero(&here, start));
            let is_point =
                matches!(&zeros, [Some(a), Some(b)] if axes.iter().all(|axis| self.is_same(*axis, a, b)));
            let codimension = if is_point { axes.len().min(self.domain.freedom(dimension)) } else { 1 };
            let describe = |(point, start): (Option<Vec<f64>>, Vec<f64>)| {
                let point = point.filter(|point| self.domain.is_inner(point, &self.scales))?;
                let stays = |other: Vec<f64>| axes.iter().all(|axis| self.is_same(*axis, &point, &other));
                let moves = !by_unknowns.is_empty() && !self.find_zero(&nudged, &point).is_some_and(stays);
                let values = at(&here, &start);
                let location =
                    by_unknowns.iter().zip(&values[1 + dimension..]).find_map(|((k, _), slope)| {
                        let [axis] = axes[..] else { return None };
                        let is_shift = (slope + values[1 + axis]).abs() <= 1e-9 * slope.abs();
                        (is_shift && self.is_same(axis, &point, &vec![self.params[*k]; dimension]))
                            .then_some((*k, axis))
                    });
                Some(Place { point, start, codimension, moves, location })
            };
            zeros.into_iter().zip(starts).filter_map(describe).collect::<Vec<_>>()
        };
        (0..START_ROWS.min(self.pilot.len())).flat_map(from_row).collect()
    }

    fn is_same(&self, axis: usize, a: &[f64], b: &[f64]) -> bool {
        (a[axis] - b[axis]).abs() <= 1e-10 * self.scales[axis] + 1e-14 * a[axis].abs()
    }

    /// The tape stores the switch, and then its gradient in x.
    fn find_zero(&self, tape: &BoundTape, start: &[f64]) -> Option<Vec<f64>> {
        // A double root gains only one bit a step.
        const MAX_STEPS: usize = 200;
        let mut point = start.to_vec();
        for _ in 0..MAX_STEPS {
            let mut values = at(tape, &point);
            if values[0] == 0.0 {
                return Some(point);
            }
            self.keep_along_surface(&point, &mut values[1..=self.scales.len()]);
            let slopes = || values[1..].iter().zip(&self.scales).map(|(slope, scale)| slope * scale);
            let length = values[0] / slopes().map(|slope| slope * slope).sum::<f64>();
            let mut settled = true;
            for ((value, slope), scale) in point.iter_mut().zip(slopes()).zip(&self.scales) {
                let step = length * slope * scale;
                *value -= step;
                settled &= step.abs() <= 1e-14 * scale + f64::EPSILON * value.abs();
            }
            self.domain.surface().inspect(|surface| surface.retract(&mut point[..self.scales.len()]));
            match (point.iter().all(|value| value.is_finite()), settled) {
                (false, _) => return None,
                (true, true) => return Some(point),
                (true, false) => {}
            }
        }
        None
    }

    fn keep_along_surface(&self, point: &[f64], vector: &mut [f64]) {
        let normal = match self.domain.surface() {
            None => return,
            Some(Surface::Sphere) => point[..vector.len()].to_vec(),
            Some(Surface::Simplex) => vec![(vector.len() as f64).sqrt().recip(); vector.len()],
        };
        let height = dot(&normal, vector);
        vector.iter_mut().zip(normal).for_each(|(entry, normal)| *entry -= height * normal);
    }

    /// The tape stores log q, and then the function and its derivatives.
    fn examine(&self, tape: &BoundTape, place: &Place) -> Option<Flaw> {
        let Place { point, start, codimension, moves, location } = place;
        let in_scales = |value: &dyn Fn(usize) -> f64| {
            let scales = self.scales.iter().enumerate();
            scales.map(|(axis, scale)| (value(axis) / scale).powi(2)).sum::<f64>().sqrt()
        };
        let length = in_scales(&|axis| start[axis] - point[axis]);
        let direction: Vec<f64> =
            (0..self.scales.len()).map(|axis| (start[axis] - point[axis]) / length).collect();
        let nearest = NEAREST.max(1e-14 * in_scales(&|axis| point[axis]));
        let along = |distance: f64| {
            let mut inputs = point.clone();
            inputs.iter_mut().zip(&direction).for_each(|(value, step)| *value += distance * step);
            at(tape, &[inputs, direction.clone()].concat())
        };
        let sides = [1.0, -1.0].map(|side| [2, 1, 0].map(|power| along(side * nearest * SHRINK.powi(power))));
        let (typical, [[outer, middle, inner], [other_outer, ..]]) = (along(length), &sides);
        // Where log q ends, there is an edge of the support and not a kink.
        if sides.iter().flatten().any(|values| values[0].is_nan())
            || outer[0].max(other_outer[0]) < typical[0] - NEGLIGIBLE
        {
            return None;
        }
        let behaviours: [Behaviour; ORDERS] = std::array::from_fn(|order| {
            let values = sides.each_ref().map(|side| side.each_ref().map(|it| it[1 + order]));
            Behaviour::of(values, typical[1 + order])
        });
        let order = behaviours.iter().position(|it| *it != Behaviour::Continuous)?;
        let (growth, unbounded) = (behaviours.map(Behaviour::growth), behaviours[order] != Behaviour::Jumps);
        let vanishing = if order == 0 && unbounded { (middle[0] - inner[0]) / SHRINK.ln() } else { 0.0 };
        let rarity = *codimension as f64 + vanishing;
        let ends_support = sides.iter().any(|side| side[2][0] == f64::NEG_INFINITY);
        Some(Flaw { order, unbounded, ends_support, moves: *moves, location: *location, growth, rarity })
    }
}

fn at(tape: &BoundTape, point: &[f64]) -> Vec<f64> {
    tape.columns(&point.iter().map(std::slice::from_ref).collect::<Vec<_>>(), 1)
}

#[derive(Clone, Copy, PartialEq)]
enum Behaviour {
    Continuous,
    Jumps,
    /// Like the distance to minus this power; 0 for a logarithm.
    Grows(f64),
}

impl Behaviour {
    /// From the values on each side, ever nearer, and one value far away.
    fn of(sides: [[f64; 3]; 2], typical: f64) -> Self {
        let [[outer, middle, inner], [_, other_middle, other_inner]] = sides;
        if inner.is_infinite() != other_inner.is_infinite() {
            return Self::Jumps;
        }
        let noise = 1e-9 * (outer.abs() + typical.abs().min(1e3 * (1.0 + outer.abs())));
        let drifts = sides.map(|[outer, middle, inner]| [(middle - outer).abs(), (inner - middle).abs()]);
        let growing = drifts.iter().filter(|[first, second]| *second > noise.max(0.97 * first));
        if let Some(ratio) = growing.map(|[first, second]| second / first).reduce(f64::max) {
            return Self::Grows((ratio.ln() / SHRINK.ln()).max(0.0));
        }
        let least_jump = noise.max(drifts[0][1]).max(drifts[1][1]).max((middle - other_middle).abs() / 2.0);
        if (inner - other_inner).abs() > least_jump { Self::Jumps } else { Self::Continuous }
    }

    fn growth(self) -> f64 {
        if let Self::Grows(power) = self { power } else { 0.0 }
    }
}
