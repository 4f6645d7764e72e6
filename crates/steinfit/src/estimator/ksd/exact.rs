//! The sums over all pairs of rows, tile by tile. Time is quadratic in the rows, and memory linear.

use std::collections::HashMap;

use faer::Mat;
use rayon::prelude::*;

use super::features::{Features, Pair, Part};
use super::loss::{PairSums, Psi, own_weight};
use super::totals::{PairMatrices, Totals, in_expansion, in_gradient, in_metric};
use crate::base::linalg::{add_gram, from_lower, multiply};
use crate::base::{Monitor, Result};
use crate::data::{Block, Rows};
use crate::estimator::Points;
use crate::inference::Equations;
use crate::kernel::{Discount, Isotropic, Panel, RadialKernel, Scratch, Sweep, TILE};

/// Panels whose sums are computed side by side, and then added in order.
const WAVE: usize = 64;
/// With fewer panels, waking other threads costs more than it saves.
const PARALLEL_PANELS: usize = 8;
/// Up to so many rows times features, the rows' potentials are kept, which spares ψ a pass.
const MAX_KEPT_VALUES: usize = 20_000_000;

/// How much of a row's squared weight stands for pairs of an observation with itself.
pub(super) type OwnWeight = fn(f64) -> f64;

/// Rows with their features at one value of the parameters.
pub(super) struct AllPairs<'a> {
    features: &'a Features,
    kernels: &'a [RadialKernel],
    panels: Vec<Panel>,
}

/// Each panel, with its potentials for the pairs of groups that [`Features::in_derivatives`] lists.
pub(super) struct Potentials(Vec<(Panel, PairMatrices)>);

impl Features {
    /// Second derivatives can be many. On the left they cost one product a row, and not one a pair, so they stay there.
    fn in_derivatives(&self) -> Vec<Pair<'_>> {
        self.pairs(|a, b| in_expansion(a, b) && a.max(b) != Part::Value && !matches!(b, Part::Bend(..)))
    }
}

fn potentials(
    sweeps: &[Sweep],
    scratch: &mut Scratch,
    panel: &Panel,
    others: &[Panel],
    discounts: &dyn Fn(usize) -> Vec<Discount>,
) -> PairMatrices {
    PairMatrices(sweeps.iter().flat_map(|it| it.over(scratch, panel, others, discounts)).collect())
}

/// Leaves out each observation's pair with itself.
fn without_own(panel: &Panel, own: OwnWeight) -> Vec<Discount> {
    let discount = |(row, weight): (usize, &f64)| (row, row, 1.0 - own(*weight) / (weight * weight));
    panel.weights[..panel.rows].iter().enumerate().map(discount).collect()
}

impl<'a> AllPairs<'a> {
    pub fn new(features: &'a Features, kernels: &'a [RadialKernel], params: &[f64], rows: &Block) -> Self {
        Self { features, kernels, panels: Panel::split(&features.tape.bind(params), rows).collect() }
    }

    /// Gives `take` the result of `job` for each panel, in order.
    fn each_panel<T: Send>(
        &self,
        report: impl Fn(usize) -> Result<()>,
        job: impl Fn(&mut Scratch, usize) -> T + Send + Sync,
        mut take: impl FnMut(T),
    ) -> Result<()> {
        let panels = self.panels.len();
        for first in (0..panels).step_by(WAVE) {
            report(first)?;
            let indices = first..panels.min(first + WAVE);
            if panels < PARALLEL_PANELS {
                let mut scratch = Scratch::new();
                indices.for_each(|index| take(job(&mut scratch, index)));
            } else {
                let parts: Vec<T> =
                    indices.into_par_iter().with_max_len(2).map_init(Scratch::new, &job).collect();
                parts.into_iter().for_each(&mut take);
            }
        }
        Ok(())
    }

    /// Σ k₀. Each pair of panels is visited in one order, and stands for both.
    pub fn value(&self, own: OwnWeight, monitor: &Monitor) -> Result<f64> {
        let pairs = self.features.pairs(|left, right| left.max(right) == Part::Value);
        let elements: Option<Vec<_>> = pairs.iter().map(|[group, _]| group.element.as_ref()).collect();
        let fused = (elements.filter(|_| self.kernels.len() == 1))
            .and_then(|elements| Isotropic::recognize(self.kernels[0], &elements, &self.panels));
        let (sweeps, mut total) = (self.features.sweeps(self.kernels, &pairs), 0.0);
        let of_panel = |scratch: &mut Scratch, index: usize| {
            let panel = &self.panels[index];
            let mut sum = |others: &[Panel], discounts: &dyn Fn(usize) -> Vec<Discount>| -> f64 {
                let sums = potentials(&sweeps, scratch, panel, others, discounts).summed(
                    panel,
                    &panel.weights,
                    &pairs,
                );
                sums.0.iter().map(|it| it[(0, 0)]).sum()
            };
            let within = sum(&self.panels[index..=index], &|_| without_own(panel, own));
            let later = match &fused {
                Some(fused) => fused.sum_with_later(index),
                None => sum(&self.panels[index + 1..], &|_| Vec::new()),
            };
            within + 2.0 * later
        };
        self.each_panel(
            |done| report_pairs(monitor, done, self.panels.len()),
            of_panel,
            |part| total += part,
        )?;
        Ok(total)
    }

    /// Σ k₀ and its derivatives. One pass over the ordered pairs gives each row's potentials, and all else follows.
    pub fn sums(
        self,
        count: usize,
        own: OwnWeight,
        monitor: &Monitor,
    ) -> Result<(PairSums, Option<Potentials>)> {
        let (pairs, metric_pairs) = (self.features.in_derivatives(), self.features.pairs(in_metric));
        let [sweeps, metric_sweeps] =
            [&pairs, &metric_pairs].map(|it| self.features.sweeps(self.kernels, it));
        let of_panel = |scratch: &mut Scratch, index: usize| {
            let panel = &self.panels[index];
            let discounts = |other: usize| if other == index { without_own(panel, own) } else { Vec::new() };
            let found = potentials(&sweeps, scratch, panel, &self.panels, &discounts);
            let mut only_own: Vec<Discount> =
                (0..panel.rows.pow(2)).map(|at| (at / panel.rows, at % panel.rows, 0.0)).collect();
            for (row, _, rest) in without_own(panel, own) {
                only_own[row * panel.rows + row].2 = 1.0 - rest;
            }
            let diagonal = potentials(&metric_sweeps, scratch, panel, &self.panels[index..=index], &|_| {
                only_own.clone()
            });
            let sums = PairMatrices(found.0.clone()).summed(panel, &panel.weights, &pairs);
            (sums, diagonal.summed(panel, &panel.weights, &metric_pairs), found)
        };
        let [mut sums, mut diagonal] = [&pairs, &metric_pairs].map(|pairs| PairMatrices::sums(pairs));
        let mut kept =
            (self.panels.len() * TILE * self.features.tape.stores() <= MAX_KEPT_VALUES).then(Vec::new);
        let report = |done: usize| {
            monitor.report("summing over pairs of rows", done as f64 / self.panels.len() as f64)
        };
        self.each_panel(report, of_panel, |(part, own, found)| {
            sums.add(1.0, &part);
            diagonal.add(1.0, &own);
            if let Some(kept) = &mut kept {
                kept.push(found);
            }
        })?;
        let mut distinct = Totals::new(count, &pairs, &sums);
        // The second derivatives on the left stand for those on the right too.
        distinct.curvature *= 2.0;
        distinct.value = self.value(own, monitor)?;
        let own = Totals::new(count, &metric_pairs, &diagonal);
        let kept = kept.map(|it| Potentials(self.panels.into_iter().zip(it).collect()));
        Ok((PairSums { distinct, own, precision: 1e-13 }, kept))
    }
}

impl Potentials {
    /// Σ ∇θ k₀ for the rows of each panel, a `step` away from where they were found.
    pub fn gradients(&self, features: &Features, step: &[f64]) -> Vec<Mat<f64>> {
        let pairs = features.in_derivatives();
        let of_panel = |(panel, potentials): &(Panel, PairMatrices)| {
            let mut gradients = Mat::zeros(panel.rows, step.len());
            potentials.add_gradients(panel, &pairs, step, &mut gradients);
            gradients
        };
        self.0.par_iter().with_min_len(PARALLEL_PANELS).map(of_panel).collect()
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
    /// Of the rows of each panel, if the last pass has left them.
    gradients: Option<Vec<Mat<f64>>>,
}

impl<'a> ExactEquations<'a> {
    pub fn new(data: AllPairs<'a>, rows: &Block, psi: Psi<'a>, gradients: Option<Vec<Mat<f64>>>) -> Self {
        let members = (0..rows.len()).filter(|_| psi.points == Points::OfTheFit);
        Self { places: members.map(|row| (identity(rows, row), row)).collect(), data, psi, gradients }
    }
}

fn identity(block: &Block, row: usize) -> Vec<u64> {
    block.point(row).into_iter().chain([block.weight(row)]).map(f64::to_bits).collect()
}

impl Equations for ExactEquations<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let places: Vec<Option<usize>> =
            (0..block.len()).map(|row| self.places.get(&identity(block, row)).copied()).collect();
        if let (Some(gradients), Some(places)) =
            (&self.gradients, places.iter().copied().collect::<Option<Vec<_>>>())
        {
            let column = |k: usize| {
                places.iter().map(move |at| self.psi.factor * gradients[at / TILE][(at % TILE, k)])
            };
            return Ok((0..self.psi.count).flat_map(column).collect());
        }
        let pairs = self.data.features.pairs(in_gradient);
        let sweeps = self.data.features.sweeps(self.data.kernels, &pairs);
        Ok(self.psi.columns(block, &pairs, |scratch, first_row, panel| {
            let discounts = |index: usize| {
                let own = |row: usize| {
                    let place = places[first_row + row].filter(|it| it / TILE == index)?;
                    Some((row, place % TILE, 1.0 - panel.weights[row].recip().min(1.0)))
                };
                (0..panel.rows).filter_map(own).collect()
            };
            potentials(&sweeps, scratch, panel, &self.data.panels, &discounts)
        }))
    }

    /// 2·mean ggᵀ / n(n − 1), where g is ∇θ k₀ for a pair of distinct observations. It falls as 1/n², so with many
    /// rows a sample of them gives the mean.
    fn second_order(&self, rows: &Rows) -> Option<Mat<f64>> {
        let (count, pairs) = (self.psi.count, self.data.features.pairs(in_gradient));
        let sample = rows.pilot().head((8192 / count).clamp(32, 256));
        let panels: Vec<Panel> = Panel::split(&self.psi.tape, &sample).collect();
        let (mut scratch, mut gram, mut total) = (Scratch::new(), vec![0.0; count * count], 0.0);
        let sweeps = self.data.features.sweeps(self.data.kernels, &pairs);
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
                let (mut own, rows) = (Mat::zeros(panel.rows, count), first..roots.len().min(first + TILE));
                potentials(&sweeps, &mut scratch, panel, &other, &|_| Vec::new()).add_gradients(
                    panel,
                    &pairs,
                    &[],
                    &mut own,
                );
                for (unknown, column) in gradients.chunks_mut(roots.len()).enumerate() {
                    column[rows.clone()].copy_from_slice(&own.col_as_slice(unknown)[..rows.len()]);
                }
            }
            for column in gradients.chunks_mut(roots.len()) {
                multiply(column, &roots);
                // An observation is no pair with itself, where the gradient may be infinite.
                column[partner] = if roots[partner] > 0.0 { column[partner] } else { 0.0 };
            }
            add_gram(&mut gram, &gradients, roots.len());
            total += weights.iter().sum::<f64>();
        }
        // ψ's factor is 2/(n − 1).
        Some(from_lower(&gram, count, self.psi.factor / (rows.n() * total)))
    }
}
