//! A fitted graph as a function of x, in the data's units, and whether it has a finite integral.

use faer::Mat;

use super::GraphModel;
use super::nodes::Nodes;
use super::parameters::{Neighbour, Parameters};
use crate::base::linalg::{Factor, dot};
use crate::base::{Message, Setting, listed, listed_where};

/// The search for a direction in which a positive model grows starts from so many of its strongest edges.
const STARTS: usize = 32;
const SEARCH_STEPS: usize = 500;

/// What to do about a graph that is not a density.
pub(super) fn refit() -> Message {
    message!("Fit it again with a larger {}, or with another {}", Setting::Lambda, Setting::Model)
}

pub(super) struct Density {
    pub model: GraphModel,
    /// As they are reported.
    pub own: Vec<[f64; 2]>,
    /// With the coefficients of the products of statistics in log q.
    pub neighbours: Vec<Vec<Neighbour>>,
    pub nodes: Nodes,
    /// Of each node's levels.
    pub thresholds: Vec<Vec<f64>>,
}

impl Density {
    pub fn new(model: GraphModel, nodes: &Nodes, reported: &Parameters) -> Self {
        let mut parameters = reported.clone();
        for coupling in parameters.couplings.chunks_exact_mut(model.group()) {
            match *coupling {
                [cos_diff, sin_diff, cos_sum, sin_sum] => {
                    let products =
                        [cos_diff + cos_sum, sin_sum - sin_diff, sin_sum + sin_diff, cos_diff - cos_sum];
                    coupling.copy_from_slice(&products);
                }
                _ if !model.has_precision() => {}
                _ => coupling[0] *= -model.quadratic_factor(),
            }
        }
        Self {
            model,
            neighbours: parameters.neighbours(),
            own: parameters.own,
            nodes: nodes.clone(),
            thresholds: parameters.offsets,
        }
    }

    /// The same Gaussian or truncated Gaussian, as a function of x − `origin`, up to a constant.
    pub fn about(mut self, origin: &[f64]) -> Self {
        let statistics: Vec<[f64; 2]> = origin.iter().map(|x| [*x, 0.0]).collect();
        for (node, x) in origin.iter().enumerate() {
            self.own[node][0] += self.field(node, &statistics)[0] - self.own[node][1] * x;
        }
        self
    }

    /// What multiplies a node's statistics in log q, through its edges.
    pub fn field(&self, node: usize, statistics: &[[f64; 2]]) -> [f64; 2] {
        self.neighbours[node].iter().fold([0.0; 2], |field, Neighbour { node, coupling }| {
            [0, 1].map(|k| {
                field[k] + coupling[k][0] * statistics[*node][0] + coupling[k][1] * statistics[*node][1]
            })
        })
    }

    /// A column's part of log q at each of its levels, given the other columns.
    pub fn logits(&self, column: usize, statistics: &[[f64; 2]]) -> Vec<f64> {
        let mut logits = vec![0.0; self.nodes.level_count(column)];
        for node in self.nodes.spans[column].clone() {
            let (field, own) = (self.field(node, statistics)[0], &self.nodes.all[node]);
            for (place, (score, threshold)) in own.scores.iter().zip(&self.thresholds[node]).enumerate() {
                logits[own.level.map_or(place, |it| it * place)] += threshold + score * field;
            }
        }
        logits
    }

    /// log q, and then each column's score. An ordinal column's is the change to its next level, and a categorical one has none.
    pub fn at(&self, cells: &[f64]) -> Vec<f64> {
        let point = self.nodes.point(cells);
        let (statistics, mut values): (Vec<[f64; 2]>, _) =
            (point.iter().map(|x| self.model.statistics(*x)).collect(), vec![0.0]);
        for (column, span) in self.nodes.spans.iter().enumerate() {
            let (node, x) = (span.start, &point[span.start]);
            if self.nodes.level_count(column) > 0 {
                let (logits, level) = (self.logits(column, &statistics), cells[column] as usize);
                let shared: f64 = span.clone().map(|it| self.field(it, &statistics)[0] * point[it]).sum();
                values[0] += logits[level] - 0.5 * shared;
                values.push(
                    logits
                        .get(level + 1)
                        .filter(|_| span.len() == 1)
                        .map_or(f64::NAN, |it| it - logits[level]),
                );
                continue;
            }
            let ([t, u], [a, b], [f, g]) = (statistics[node], self.own[node], self.field(node, &statistics));
            // A coefficient of 0 has no pole.
            let over = |coefficient: f64, x: f64| if coefficient == 0.0 { 0.0 } else { coefficient / x };
            let (own, score) = match self.model {
                GraphModel::Gaussian
                | GraphModel::TruncatedGaussian
                | GraphModel::Ordinal
                | GraphModel::Mixed => ((a - 0.5 * b * t) * t, a - b * t + f),
                GraphModel::SquareRoot => (2.0 * a * t - b * x, over(a + 0.5 * f, t) - b),
                GraphModel::Gamma => (a * x.ln() - b * x, over(a + 0.5 * f * t, *x) - b),
                GraphModel::Torus => (a * t + b * u, (b + g) * t - (a + f) * u),
                GraphModel::Ising => (a * t, 2.0 * (a + f)),
            };
            values[0] += own + 0.5 * (f * t + g * u);
            values.push(score);
        }
        values
    }

    /// The nodes that have no levels.
    pub fn continuous(&self) -> Vec<usize> {
        (0..self.own.len()).filter(|node| self.thresholds[*node].is_empty()).collect()
    }

    /// K among those, for the models that have one.
    pub fn precision(&self) -> Mat<f64> {
        let nodes = self.continuous();
        let mut matrix = Mat::zeros(nodes.len(), nodes.len());
        for (place, node) in nodes.iter().enumerate() {
            matrix[(place, place)] = self.own[*node][1];
            for it in &self.neighbours[*node] {
                if let Ok(other) = nodes.binary_search(&it.node) {
                    matrix[(other, place)] = -it.coupling[0][0] / self.model.quadratic_factor();
                }
            }
        }
        matrix
    }

    /// Why the integral is infinite, if it is; to follow "the fit is".
    pub fn fault(&self, names: &[String]) -> Option<String> {
        let those = |holds: &dyn Fn([f64; 2]) -> bool| {
            listed_where(names, |node| self.thresholds[node].is_empty() && holds(self.own[node]))
        };
        if !self.model.has_units() || self.continuous().is_empty() {
            return None;
        }
        let cause = if let Some(nodes) = those(&|[_, diagonal]| diagonal <= 0.0) {
            format!("it does not fall along {nodes}")
        } else if let Some(nodes) = those(&|[eta, _]| self.model == GraphModel::Gamma && eta <= -1.0) {
            format!("its integral is infinite near 0 in {nodes}")
        } else if Factor::new(&self.precision()).is_some() {
            return None;
        } else if !self.model.is_positive() {
            "K is not positive definite".into()
        } else {
            let nodes = listed(self.rising_direction()?.into_iter().map(|node| &names[node]));
            format!("it does not fall when {nodes} grow together")
        };
        Some(format!("not a density: {cause}"))
    }

    /// The columns of some v ≥ 0 with vᵀKv ≤ 0. To rule one out is NP-hard, so this is a search: projected
    /// descent on the unit sphere, with K scaled to a unit diagonal.
    fn rising_direction(&self) -> Option<Vec<usize>> {
        let (nodes, factor) = (self.own.len(), self.model.quadratic_factor());
        let scaled = |(node, neighbours): (usize, &Vec<Neighbour>)| -> Vec<(usize, f64)> {
            let size = |other: usize| factor * self.own[node][1].sqrt() * self.own[other][1].sqrt();
            neighbours.iter().map(|it| (it.node, -it.coupling[0][0] / size(it.node))).collect()
        };
        let rows: Vec<Vec<(usize, f64)>> = self.neighbours.iter().enumerate().map(scaled).collect();
        let bound = 2.0 + rows.iter().map(|row| row.iter().map(|(_, it)| it.abs()).sum()).fold(0.0, f64::max);
        let entries = rows.iter().enumerate().flat_map(|(j, row)| row.iter().map(move |&(k, it)| (it, j, k)));
        let mut strongest: Vec<(f64, usize, usize)> = entries.filter(|(_, j, k)| j < k).collect();
        strongest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let on_edge = |&(_, j, k): &(f64, usize, usize)| {
            (0..nodes).map(|node| f64::from(node == j || node == k)).collect()
        };
        strongest.iter().take(STARTS).map(on_edge).chain([vec![1.0; nodes]]).find_map(|mut v: Vec<f64>| {
            for _ in 0..SEARCH_STEPS {
                let times = |(row, own): (&Vec<(usize, f64)>, &f64)| {
                    own + row.iter().map(|(k, it)| it * v[*k]).sum::<f64>()
                };
                let (product, length): (Vec<f64>, _) =
                    (rows.iter().zip(&v).map(times).collect(), dot(&v, &v).sqrt());
                if dot(&v, &product) <= 0.0 {
                    let largest = v.iter().copied().fold(0.0, f64::max);
                    return Some((0..nodes).filter(|node| v[*node] > 0.1 * largest).collect());
                }
                v.iter_mut().zip(product).for_each(|(v, kv)| *v = (*v - kv / bound).max(0.0) / length);
            }
            None
        })
    }
}
