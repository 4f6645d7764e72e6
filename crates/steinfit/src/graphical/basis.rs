//! The statistics in which a graph is fitted: log q = Σ aⱼ·fⱼ(xⱼ) + Σ Tⱼᵀ Θⱼₖ Tₖ over j < k.
//!
//! T = (t − centre)/scale, where t is x, √x or (cos x, sin x). A node's own statistics f are (T, T²/2); the gamma
//! model has log x in place of the first, an angle has its two T, and a spin its one. This keeps every digit
//! whatever the data's units, and is only a change of parameters.

use serde::{Deserialize, Serialize};

use super::GraphModel;
use super::nodes::Nodes;
use super::parameters::Parameters;
use crate::base::Result;
use crate::data::{Block, Encoded, Reduction, Rows};

/// What is known of one column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Column {
    pub mean: f64,
    pub sd: f64,
    /// The share of the rows that lie on the boundary.
    pub share_on_edge: f64,
    /// Of each statistic.
    pub centres: [f64; 2],
    pub scale: f64,
    /// The values of a discrete node and, unless it is a spin, the logs of their shares.
    pub levels: Vec<f64>,
    pub log_shares: Vec<f64>,
}

impl Column {
    /// T at each level.
    pub fn statistics(&self) -> Vec<f64> {
        self.levels.iter().map(|it| (it - self.centres[0]) / self.scale).collect()
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Basis {
    pub model: GraphModel,
    pub nodes: Nodes,
    /// One for each node.
    pub columns: Vec<Column>,
}

/// For each column: sums of x and its statistics, sums of their squares, and the weight at `floor`.
#[derive(Serialize, Deserialize)]
pub(super) struct Moments {
    model: GraphModel,
    /// Sums are taken about this row, to keep their digits.
    origin: Vec<f64>,
    floor: Option<f64>,
}

impl Moments {
    fn values(&self, x: f64) -> [f64; 3] {
        let [first, second] = self.model.statistics(x);
        [x, first, second]
    }
}

impl Reduction for Moments {
    type Partial = Vec<[f64; 7]>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let sum = |(column, origin): (&&[f64], &f64)| {
            let (mut sums, origin) = ([0.0; 7], self.values(*origin));
            for (row, x) in column.iter().enumerate() {
                for (k, value) in self.values(*x).into_iter().enumerate() {
                    sums[k] += block.weight(row) * (value - origin[k]);
                    sums[3 + k] += block.weight(row) * (value - origin[k]).powi(2);
                }
                sums[6] += block.weight(row) * f64::from(Some(*x) == self.floor);
            }
            sums
        };
        Ok(block.columns.iter().zip(&self.origin).map(sum).collect())
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        crate::base::linalg::add_to(total.as_flattened_mut(), next.as_flattened());
    }

    fn partial_size(&self) -> usize {
        7 * self.origin.len()
    }
}

impl Basis {
    /// `floor` is the value that stands for the boundary.
    pub fn new(
        model: GraphModel,
        nodes: Nodes,
        rows: &Rows,
        names: &[String],
        floor: Option<f64>,
    ) -> Result<Self> {
        let request = Moments { model, origin: rows.pilot().point(0), floor };
        let mut constant = Vec::new();
        let describe = |((sums, origin), name): ((&[f64; 7], &f64), &String)| {
            let (moments, origin) = (sums.map(|sum| sum / rows.n()), request.values(*origin));
            let [mean, first, second] = [0, 1, 2].map(|k| origin[k] + moments[k]);
            let variances = [0, 1, 2].map(|k| (moments[3 + k] - moments[k] * moments[k]).max(0.0));
            let spread = (variances[1] + variances[2]).sqrt();
            if !moments.iter().all(|it| it.is_finite()) || spread > 1e100 || (0.0 < spread && spread < 1e-100)
            {
                return Err(invalid!("column `{name}` is too large or too small to square; rescale it"));
            }
            if spread <= 1e-14 * first.hypot(second) {
                constant.push(name.clone());
            }
            Ok(Column {
                mean,
                sd: variances[0].sqrt(),
                share_on_edge: moments[6],
                // A shift of √x would add a term in √x, which the gamma model does not have.
                centres: if model == GraphModel::Gamma { [0.0; 2] } else { [first, second] },
                scale: if model.has_units() { spread } else { 1.0 },
                levels: if model == GraphModel::Ising { vec![-1.0, 1.0] } else { Vec::new() },
                log_shares: Vec::new(),
            })
        };
        let sums = rows.fold(&request)?;
        let mut columns: Vec<Column> =
            sums.iter().zip(&request.origin).zip(names).map(describe).collect::<Result<_>>()?;
        super::checks::refuse_constant(&constant)?;
        if model.has_levels() {
            let all = rows.all()?;
            for ((column, node), values) in columns.iter_mut().zip(&nodes.all).zip(&all.columns) {
                let weights = all.block();
                let weight = |level: &f64| {
                    (0..values.len())
                        .filter(|row| values[*row] == *level)
                        .map(|row| weights.weight(row))
                        .sum::<f64>()
                };
                column.log_shares = node.scores.iter().map(|it| (weight(it) / rows.n()).ln()).collect();
                column.levels.clone_from(&node.scores);
            }
        }
        Ok(Self { model, nodes, columns })
    }

    /// With no edge.
    pub fn origin(&self) -> Parameters {
        let offsets = self.columns.iter().map(|it| vec![0.0; it.log_shares.len()]).collect();
        Parameters { offsets, ..Parameters::zero(self.nodes(), Vec::new(), self.model.group()) }
    }

    /// Where no row with a positive factor has some level, it lets in one that does. Otherwise a threshold would be infinite.
    pub fn keep_levels(&self, factors: &mut [f64], value: impl Fn(usize, usize) -> f64) {
        for (node, column) in self.columns.iter().enumerate() {
            for level in &column.levels {
                let mut holders = (0..factors.len()).filter(|row| value(*row, node) == *level);
                if !holders.clone().any(|row| factors[row] > 0.0)
                    && let Some(row) = holders.next()
                {
                    factors[row] = 1.0;
                }
            }
        }
    }

    pub fn nodes(&self) -> usize {
        self.columns.len()
    }

    /// The regressors in a node's whole Gram block.
    pub fn block_size(&self) -> usize {
        2 + self.model.group() * (self.nodes() - 1)
    }

    /// T, column after column.
    pub fn features(&self, block: &Block) -> Vec<f64> {
        let (rows, width) = (block.len(), self.model.width());
        let mut features = vec![0.0; rows * width * self.nodes()];
        let columns = block.columns.iter().zip(&self.columns);
        for (features, (values, column)) in features.chunks_mut(rows * width).zip(columns) {
            for (row, x) in values.iter().enumerate() {
                for (k, value) in self.model.statistics(*x).into_iter().enumerate().take(width) {
                    features[k * rows + row] = (value - column.centres[k]) / column.scale;
                }
            }
        }
        features
    }

    pub fn reported(&self, fitted: &Parameters) -> Parameters {
        let mut parameters = fitted.clone();
        self.to_reported(&mut parameters);
        // A node with levels reports only their thresholds, of which the first is 0.
        for ((own, offsets), column) in
            parameters.own.iter_mut().zip(&mut parameters.offsets).zip(&self.columns)
        {
            let [a, b] = if offsets.is_empty() { continue } else { std::mem::take(own) };
            let total = |level: usize| {
                let x = column.levels[level];
                column.log_shares[level] + offsets[level] + (a - 0.5 * b * x) * x
            };
            *offsets = (0..offsets.len()).map(|level| total(level) - total(0)).collect();
        }
        parameters
    }

    /// The linear part of that map, into the data's units.
    pub fn to_reported(&self, parameters: &mut Parameters) {
        let (model, width, factor) = (self.model, self.model.width(), self.model.quadratic_factor());
        let Parameters { own, pairs, couplings, group, .. } = parameters;
        let has_precision = model.has_precision();
        for (own, column) in own.iter_mut().zip(&self.columns).filter(|_| model.has_units()) {
            let square = own[1] / column.scale.powi(2);
            let linear = if model == GraphModel::Gamma { own[0] } else { own[0] / column.scale };
            *own = [linear - square * column.centres[0], -square / factor];
        }
        for (&[j, k], coupling) in pairs.iter().zip(couplings.chunks_exact_mut(*group)) {
            let (first, second) = (&self.columns[j], &self.columns[k]);
            for (entry, value) in coupling.iter_mut().enumerate() {
                let (a, b) = (entry / width, entry % width);
                *value /= first.scale * second.scale;
                own[j][a] -= *value * second.centres[b];
                own[k][b] -= *value * first.centres[a];
            }
            match *coupling {
                [cc, cs, sc, ss] => {
                    coupling.copy_from_slice(&[cc + ss, sc - cs, cc - ss, sc + cs].map(|it| it / 2.0))
                }
                _ if has_precision => coupling[0] /= -factor,
                _ => {}
            }
        }
        if model == GraphModel::SquareRoot {
            own.iter_mut().for_each(|own| own[0] /= 2.0);
        }
    }
}
