//! Each node's part of the loss, row by row.
//!
//! Given the other columns, log q is aⱼ·fⱼ + Tⱼ·Fⱼ, where Fⱼ = Σ ΘⱼₖTₖ is the field at node j. With s its
//! derivative in xⱼ, a continuous node's loss is ½hs² + (hs)′ (Hyvärinen 2005; Yu, Drton and Shojaie 2019). A discrete
//! node's is minus its conditional log-probability (Besag 1975).

use fearless_simd::{Level, dispatch};

use super::levels;
use crate::data::Block;
use crate::graphical::GraphModel;
use crate::graphical::basis::Basis;
use crate::graphical::parameters::{Neighbour, Parameters};
use crate::graphical::weights::Weights;

/// Keeps a spin's curvature positive where its value is all but certain.
const LEAST_VARIANCE: f64 = 1e-12;

/// One node's loss on one row. The Hessian in (a, F) is the outer product of the roots, with `spare` added for the
/// second of a. Where that has no slope, any curvature holds it at 0.
pub(super) struct Terms {
    pub loss: f64,
    pub own_slope: [f64; 2],
    pub field_slope: [f64; 2],
    pub own_root: [f64; 2],
    pub field_root: [f64; 2],
    pub spare: f64,
}

/// Some rows, with all that the parameters do not change.
pub(super) struct Design<'a> {
    basis: &'a Basis,
    pub block: &'a Block<'a>,
    pub features: Vec<f64>,
    weights: Vec<f64>,
}

impl<'a> Design<'a> {
    pub fn new(basis: &'a Basis, weights: &Weights, block: &'a Block<'a>) -> Self {
        Self { basis, block, features: basis.features(block), weights: weights.at(block) }
    }

    pub fn feature(&self, node: usize, statistic: usize) -> &[f64] {
        let rows = self.block.len();
        &self.features[(node * self.basis.model.width() + statistic) * rows..][..rows]
    }

    #[inline(always)]
    fn fields(&self, neighbours: &[Neighbour]) -> [Vec<f64>; 2] {
        let (mut fields, width) = ([0; 2].map(|_| vec![0.0; self.block.len()]), self.basis.model.width());
        for neighbour in neighbours {
            for entry in 0..width * width {
                let (here, there) = (entry / width, entry % width);
                let factor = neighbour.coupling[here][there];
                for (field, value) in fields[here].iter_mut().zip(self.feature(neighbour.node, there)) {
                    *field += factor * value;
                }
            }
        }
        fields
    }

    /// The `part` of each row's terms. The rest is never computed. A node with levels adds to the `sums` for its offsets,
    /// with the rows' `shares`.
    pub fn terms<T>(
        &self,
        (node, parameters): (usize, &Parameters),
        neighbours: &[Neighbour],
        (sums, shares): (&mut [f64], &[f64]),
        part: impl Fn(Terms) -> T,
    ) -> Vec<T> {
        let (rows, model) = (self.block.len(), self.basis.model);
        let fields = dispatch!(Level::new(), _simd => self.fields(neighbours));
        let (column, x) = (&self.basis.columns[node], self.block.columns[node]);
        let own = parameters.own[node];
        if !column.log_shares.is_empty() {
            let own = (column, own, &parameters.offsets[node][..]);
            return levels::terms(own, (x, &fields[0]), (sums, shares)).map(part).collect();
        }
        let (first, last) = (self.feature(node, 0), self.feature(node, model.width() - 1));
        let (h, h_slope) = self.weights[2 * node * rows..][..2 * rows].split_at(rows);
        let unit = column.scale.recip();
        let at = |row: usize| {
            let (x, t) = (x[row], first[row]);
            // The first and second derivatives of T.
            let [u, v] = match model {
                GraphModel::Ising => return part(spin(x, own[0] + fields[0][row])),
                GraphModel::Gaussian
                | GraphModel::TruncatedGaussian
                | GraphModel::Ordinal
                | GraphModel::Mixed => [[unit, 0.0], [0.0; 2]],
                GraphModel::SquareRoot | GraphModel::Gamma => {
                    let slope = 0.5 * unit / x.sqrt();
                    [[slope, 0.0], [-0.5 * slope / x, 0.0]]
                }
                GraphModel::Torus => {
                    let (cos, sin) = (t + column.centres[0], last[row] + column.centres[1]);
                    [[-sin, cos], [-cos, -sin]]
                }
            };
            // Those of f.
            let [f, g] = match model {
                GraphModel::Torus => [u, v],
                GraphModel::Gamma => [[x.recip(), 0.5 * unit * unit], [-(x * x).recip(), 0.0]],
                _ => [[u[0], t * u[0]], [v[0], u[0] * u[0] + t * v[0]]],
            };
            let along = |f: [f64; 2], u: [f64; 2]| {
                own[0] * f[0] + own[1] * f[1] + fields[0][row] * u[0] + fields[1][row] * u[1]
            };
            let (score, h) = (along(f, u), h[row]);
            let (pull, root) = (h * score + h_slope[row], h.sqrt());
            part(Terms {
                loss: (0.5 * h * score + h_slope[row]) * score + h * along(g, v),
                own_slope: [pull * f[0] + h * g[0], pull * f[1] + h * g[1]],
                field_slope: [pull * u[0] + h * v[0], pull * u[1] + h * v[1]],
                own_root: [root * f[0], root * f[1]],
                field_root: [root * u[0], root * u[1]],
                spare: 0.0,
            })
        };
        (0..rows).map(at).collect()
    }
}

#[inline(always)]
fn spin(x: f64, field: f64) -> Terms {
    let margin = 2.0 * x * field;
    let odds = (-margin.abs()).exp();
    // The chances of the likelier value, and of the value that was not seen.
    let likelier = (1.0 + odds).recip();
    let flip = likelier * odds.max(f64::from(margin <= 0.0));
    let (slope, root) = ([-2.0 * x * flip, 0.0], [2.0 * likelier * odds.max(LEAST_VARIANCE).sqrt(), 0.0]);
    let loss = -likelier.ln() - margin.min(0.0);
    Terms { loss, own_slope: slope, field_slope: slope, own_root: root, field_root: root, spare: 1.0 }
}
