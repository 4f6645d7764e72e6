//! The sums over all pairs of rows, tile by tile. Time is quadratic in the rows, and memory linear.

use std::collections::HashMap;

use faer::Mat;
use rayon::prelude::*;

use super::features::{Features, Pair, Part};
use super::loss::{PairSums, Psi, own_weight};
use super::totals::{PairMatrices, Totals, in_expansion, in_gradient, in_metric};
use crate::base::linalg::{add_gram, from_lower};
use crate::base::{Monitor, Result};
use crate::data::{Block, Rows};
use crate::estimator::Points;
use crate::inference::Equations;
use crate::kernel::{Isotropic, Panel, RadialKernel, TILE, Tile};

/// Panels whose sums are computed side by side, and then added in order.
const WAVE: usize = 64;
/// With fewer panels, waking other threads costs more than it saves.
const PARALLEL_PANELS: usize = 8;

/// Rows with their features at one value of the parameters.
pub(super) struct AllPairs<'a> {
    features: &'a Features,
    kernels: &'a [RadialKernel],
    panels: Vec<Panel>,
}

impl<'a> AllPairs<'a> {
    pub fn new(features: &'a Features, kernels: &'a [RadialKernel], params: &[f64], rows: &Block) -> Self {
        Self { features, kernels, panels: Panel::split(&features.tape.bind(params), rows).collect() }
    }

    /// `own` tells how much of a row's squared weight stands for pairs of an observation with itself.
    pub fn sums(&self, count: usize, own: fn(f64) -> f64, monitor: &Monitor) -> Result<PairSums> {
        let value_pairs = self.features.pairs(|left, right| left.max(right) == Part::Value);
        let elements: Option<Vec<_>> = value_pairs.iter().map(|[group, _]| group.element.as_ref()).collect();
        let fused = (elements.filter(|_| self.kernels.len() == 1))
            .and_then(|elements| Isotropic::recognize(self.kernels[0], &elements, &self.panels));
        // Second derivatives can be many. On the left they cost one product a row, and not one a pair, so they
        // stay there and meet the earlier panels as well as the later ones.
        let is_bend = |part: Part| matches!(part, Part::Bend(..));
        let bend_pairs = self.features.pairs(|a, b| is_bend(a) && b == Part::Value);
        let pairs = self
            .features
            .pairs(|a, b| in_expansion(a, b) && !is_bend(b) && (a.max(b) != Part::Value || fused.is_none()));
        let (all_pairs, metric_pairs) = (self.features.pairs(in_expansion), self.features.pairs(in_metric));

        let sum_panel = |tile: &mut Tile, index: usize| {
            let (panel, later) = (&self.panels[index], &self.panels[index + 1..]);
            let own_share = |row: usize| own(panel.weights[row]) / panel.weights[row].powi(2);
            let mut sum = |pairs: &[Pair], others: &[Panel], adjust: &dyn Fn(&mut Tile, usize)| {
                self.potentials(tile, panel, others, pairs, adjust).summed(panel, &panel.weights, pairs)
            };
            let itself = &self.panels[index..=index];
            let within = sum(&all_pairs, itself, &|tile, _| {
                (0..panel.rows).for_each(|row| tile.scale(row, row, 1.0 - own_share(row)));
            });
            let own = sum(&metric_pairs, itself, &|tile, _| {
                for (a, b) in (0..panel.rows).flat_map(|a| (0..panel.rows).map(move |b| (a, b))) {
                    tile.scale(a, b, if a == b { own_share(a) } else { 0.0 });
                }
            });
            let between = sum(&pairs, later, &|_, _| {});
            let earlier = sum(&bend_pairs, &self.panels[..index], &|_, _| {});
            ([within, between, earlier, own], fused.as_ref().map_or(0.0, |fused| fused.sum_with_later(index)))
        };

        let mut sums =
            [&all_pairs, &pairs, &bend_pairs, &metric_pairs].map(|pairs| PairMatrices::sums(pairs));
        let (mut fused_value, panels) = (0.0, self.panels.len());
        for first in (0..panels).step_by(WAVE) {
            report_pairs(monitor, first, panels)?;
            let indices = first..panels.min(first + WAVE);
            let parts: Vec<_> = if panels < PARALLEL_PANELS {
                let mut tile = Tile::new();
                indices.map(|index| sum_panel(&mut tile, index)).collect()
            } else {
                indices.into_par_iter().with_max_len(2).map_init(Tile::new, sum_panel).collect()
            };
            for (part, value) in parts {
                // Each pair of panels is visited in one order, and stands for both.
                for ((sum, part), times) in sums.iter_mut().zip(&part).zip([1.0, 2.0, 2.0, 1.0]) {
                    sum.add(times, part);
                }
                fused_value += 2.0 * value;
            }
        }
        let [mut within, between, earlier, own] = sums;
        within.0.extend(between.0.into_iter().chain(earlier.0));
        let mut distinct = Totals::new(count, &[all_pairs, pairs, bend_pairs].concat(), &within);
        distinct.value += fused_value;
        Ok(PairSums { distinct, own: Totals::new(count, &metric_pairs, &own), precision: 1e-13 })
    }

    /// `adjust` may change the weights in the tile for each of `others`, given its index.
    fn potentials(
        &self,
        tile: &mut Tile,
        panel: &Panel,
        others: &[Panel],
        pairs: &[Pair],
        adjust: &dyn Fn(&mut Tile, usize),
    ) -> PairMatrices {
        let mut potentials = PairMatrices::potentials(panel, pairs);
        for (index, other) in others.iter().enumerate() {
            let mut filled = None;
            for ([left, right], potentials) in pairs.iter().zip(&mut potentials.0) {
                if filled.replace(left.kernel) != Some(left.kernel) {
                    tile.fill(&self.kernels[left.kernel], panel, other);
                    adjust(tile, index);
                }
                let features = other.columns(&right.columns);
                tile.apply(left.on(panel), right.on(other), features, potentials.as_mut());
            }
        }
        potentials
    }
}

/// Each panel meets only the later ones, so the first take most of the time.
pub(super) fn report_pairs(monitor: &Monitor, done: usize, panels: usize) -> Result<()> {
    monitor.report("summing over pairs of rows", 1.0 - (1.0 - done as f64 / panels as f64).powi(2))
}

pub(super) struct ExactEquations<'a> {
    data: AllPairs<'a>,
    psi: Psi<'a>,
    /// Where each point stands among the rows, so that it is never paired with itself. Subtracting that pair
    /// afterwards would lose an outlier's digits.
    places: HashMap<Vec<u64>, usize>,
}

impl<'a> ExactEquations<'a> {
    pub fn new(data: AllPairs<'a>, rows: &Block, psi: Psi<'a>) -> Self {
        let members = (0..rows.len()).filter(|_| psi.points == Points::OfTheFit);
        Self { places: members.map(|row| (identity(rows, row), row)).collect(), data, psi }
    }
}

fn identity(block: &Block, row: usize) -> Vec<u64> {
    block.point(row).into_iter().chain([block.weight(row)]).map(f64::to_bits).collect()
}

impl Equations for ExactEquations<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let pairs = self.data.features.pairs(in_gradient);
        Ok(self.psi.columns(block, &pairs, |tile, first_row, panel| {
            let place = |row| self.places.get(&identity(block, first_row + row)).map(|place| (row, *place));
            let places: Vec<(usize, usize)> = (0..panel.rows).filter_map(place).collect();
            self.data.potentials(tile, panel, &self.data.panels, &pairs, &|tile, index| {
                for (row, place) in places.iter().filter(|(_, place)| place / TILE == index) {
                    tile.scale(*row, place % TILE, 1.0 - panel.weights[*row].recip().min(1.0));
                }
            })
        }))
    }

    /// 2·mean ggᵀ / n(n − 1), where g is ∇θ k₀ for a pair of distinct observations. It falls as 1/n², so with many
    /// rows a sample of them gives the mean.
    fn second_order(&self, rows: &Rows) -> Option<Mat<f64>> {
        let (count, pairs) = (self.psi.count, self.data.features.pairs(in_gradient));
        let sample = rows.pilot().head((8192 / count).clamp(32, 256));
        let panels: Vec<Panel> = Panel::split(&self.psi.tape, &sample).collect();
        let (mut tile, mut gram, mut total) = (Tile::new(), vec![0.0; count * count], 0.0);
        for partner in 0..sample.len() {
            let (other, weight) =
                ([panels[partner / TILE].gather(&[partner % TILE])], sample.weight(partner));
            // A pair of two rows is visited in one order, and stands for both.
            let weight_of = |row: usize| match row == partner {
                true => weight * weight - own_weight(weight),
                false => 2.0 * weight * sample.weight(row),
            };
            let weights: Vec<f64> = (0..=partner).map(weight_of).collect();
            let roots: Vec<f64> = weights.iter().map(|it| it.sqrt()).collect();
            let mut gradients = vec![0.0; count * roots.len()];
            for (panel, first) in panels.iter().zip((0..=partner).step_by(TILE)) {
                let potentials = self.data.potentials(&mut tile, panel, &other, &pairs, &|_, _| {});
                potentials.add_gradients(panel, &pairs, |unknown, row, term| {
                    if let Some(root) = roots.get(first + row).filter(|it| **it > 0.0) {
                        gradients[unknown * roots.len() + first + row] += root * term;
                    }
                });
            }
            add_gram(&mut gram, &gradients, roots.len());
            total += weights.iter().sum::<f64>();
        }
        // ψ's factor is 2/(n − 1).
        Some(from_lower(&gram, count, self.psi.factor / (rows.n() * total)))
    }
}
