//! A mixture's mean negative log-likelihood on some rows, put together from its components'. Each is divided by its own
//! constant, so the weights are true shares at every step, and derivatives cost far less than the whole formula's.
//!
//! With aₖ the log of component k's weighted density, rₖ its probability given the row and g = Σ rₖ∇aₖ, a row's
//! log-likelihood has the gradient g and the Hessian Σ rₖ(∇²aₖ + ∇aₖ∇aₖᵀ) − ggᵀ. The metric is Σ rₖ∇aₖ∇aₖᵀ, as in EM.

use std::ops::Range;

use faer::Mat;

use super::component::{Component, Evaluated};
use crate::base::Result;
use crate::base::linalg::{add_gram, dot, from_lower, range};
use crate::data::{Block, Reduction};
use crate::estimator::likelihood::constant::{GradientSums, LogConstant};
use crate::solve::{Expansion, Objective, Unknown};

/// A component's sums skip the rows on which its probability is lower. Its slopes may be undefined there.
const NEGLIGIBLE: f64 = 1e-15;

/// The unknowns are each component's, and then the log odds of each free weight against the last.
#[derive(Clone)]
pub(super) struct MixtureLoss<'a> {
    pub components: &'a [Component<'a>],
    pub rows: Block<'a>,
    /// Of which those that are held count.
    pub stated_weights: &'a [f64],
    /// The components whose weights are not held, with the last one last.
    pub sharing: &'a [usize],
}

/// The mixture on each row.
pub(super) struct Mixed {
    /// Each component's log density, with its weight.
    pub own: Vec<Vec<f64>>,
    pub total: Vec<f64>,
    constants: Vec<Option<LogConstant>>,
}

impl Mixed {
    pub fn probability(&self, component: usize, row: usize) -> f64 {
        (self.own[component][row] - self.total[row]).exp()
    }
}

impl MixtureLoss<'_> {
    /// Of a component's unknowns.
    pub fn places(&self, component: usize) -> Range<usize> {
        let first = self.components[..component].iter().map(|it| it.unknowns.len()).sum();
        first..first + self.components[component].unknowns.len()
    }

    fn first_odds(&self) -> usize {
        self.places(self.components.len() - 1).end
    }

    pub fn unknowns(&self) -> Vec<Unknown> {
        let own = self.components.iter().enumerate().flat_map(|(k, component)| {
            let labelled =
                move |it: &Unknown| Unknown { name: crate::model::labelled(&it.name, k), ..it.clone() };
            component.unknowns.iter().map(labelled)
        });
        let odds = self.sharing[..self.sharing.len() - 1]
            .iter()
            .map(|k| Unknown { name: format!("the log odds of weight[{}]", k + 1), ..Unknown::unbounded() });
        own.chain(odds).collect()
    }

    /// The unknowns, from each component's and from numbers in proportion to the weights.
    pub fn joined(&self, components: &[Vec<f64>], sizes: &[f64]) -> Vec<f64> {
        let odds =
            self.sharing[..self.sharing.len() - 1].iter().map(|k| (sizes[*k] / sizes[sizes.len() - 1]).ln());
        components.iter().flatten().copied().chain(odds).collect()
    }

    /// How the free weights divide what the held ones leave.
    fn fractions(&self, theta: &[f64]) -> Vec<f64> {
        let odds: Vec<f64> = theta[self.first_odds()..].iter().map(|it| it.exp()).chain([1.0]).collect();
        odds.iter().map(|it| it / odds.iter().sum::<f64>()).collect()
    }

    pub fn weights(&self, theta: &[f64]) -> Vec<f64> {
        let mut weights = self.stated_weights.to_vec();
        let left: f64 = self.sharing.iter().map(|k| weights[*k]).sum();
        self.sharing
            .iter()
            .zip(self.fractions(theta))
            .for_each(|(k, fraction)| weights[*k] = left * fraction);
        weights
    }

    /// `None` if a component is no density.
    pub fn mixed(&self, theta: &[f64], with_derivatives: bool) -> Result<Option<Mixed>> {
        self.components[0].problem.rows.monitor().check()?;
        let (mut own, mut constants) = (Vec::<Vec<f64>>::new(), Vec::new());
        for ((k, component), weight) in self.components.iter().enumerate().zip(self.weights(theta)) {
            let Some(Evaluated { logs, constant }) =
                component.on(&self.rows, &theta[self.places(k)], with_derivatives)?
            else {
                return Ok(None);
            };
            let log_weight = weight.ln();
            own.push(logs.into_iter().map(|it| it + log_weight).collect());
            constants.push(constant);
        }
        let total = |row: usize| {
            let [_, largest] = range(own.iter().map(|it| it[row]));
            largest + own.iter().map(|it| (it[row] - largest).exp()).sum::<f64>().ln()
        };
        Ok(Some(Mixed { total: (0..self.rows.len()).map(total).collect(), own, constants }))
    }

    fn mean_loss(&self, mixed: &Mixed) -> f64 {
        -mixed.total.iter().enumerate().map(|(row, it)| self.rows.weight(row) * it).sum::<f64>() / self.n()
    }
}

impl Objective for MixtureLoss<'_> {
    fn value(&self, theta: &[f64]) -> Result<f64> {
        Ok(self.mixed(theta, false)?.map_or(f64::NAN, |it| self.mean_loss(&it)))
    }

    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        let Some(mixed) = self.mixed(theta, true)?.filter(|it| self.mean_loss(it).is_finite()) else {
            return Ok(Expansion::undefined());
        };
        let (size, rows, first_odds, fractions) =
            (theta.len(), self.rows.len(), self.first_odds(), self.fractions(theta));
        let shares: Vec<f64> = (0..rows).map(|row| self.rows.weight(row) / self.n()).collect();
        // The means of Σ rₖ∇aₖ∇aₖᵀ and of Σ rₖ∇²aₖ, and each row's g by columns.
        let (mut metric, mut bends) = (Mat::zeros(size, size), Mat::<f64>::zeros(size, size));
        let (mut scores, mut noise) = (vec![0.0; rows * size], 0.0);
        for (k, component) in self.components.iter().enumerate() {
            let (places, GradientSums { sums, gradient, curvature, products, each, .. }) =
                (self.places(k), &component.sums);
            let (own, count) = (&theta[places.clone()], places.len());
            let (claimed, chances): (Vec<usize>, Vec<f64>) =
                (0..rows).map(|row| (row, mixed.probability(k, row))).filter(|it| it.1 > NEGLIGIBLE).unzip();
            if claimed.is_empty() {
                return Ok(Expansion::undefined());
            }
            let weights = claimed.iter().zip(&chances).map(|(row, chance)| shares[*row] * chance).collect();
            let chunk = self.rows.reweighted(&claimed, weights);
            let (block, constant) = (chunk.block(), mixed.constants[k].as_ref());
            let centre = constant.map_or_else(|| vec![0.0; count], |it| it.gradient.clone());
            let (totals, mass) = (sums.at(&[own, &centre].concat()).reduce(&block)?, block.total_weight());
            let mut bend = constant.map_or_else(|| Mat::zeros(count, count), |it| -mass * &it.hessian);
            curvature.add_to(&mut bend, &totals, 1.0);
            bends.submatrix_mut(places.start, places.start, count, count).copy_from(&bend);
            let outer = products.read(&totals, count, 1.0);
            metric.submatrix_mut(places.start, places.start, count, count).copy_from(&outer);
            noise += constant.map_or(0.0, |it| mass * it.error);

            let slopes = each.bind(own).columns(&block.columns, block.len());
            for ((place, column), centre) in places.clone().zip(slopes.chunks(block.len())).zip(&centre) {
                for ((row, chance), slope) in claimed.iter().zip(&chances).zip(column) {
                    scores[place * rows + row] = chance * (slope - centre);
                }
            }
            let Some(position) = self.sharing.iter().position(|it| *it == k) else { continue };
            let (mean, by_odds) =
                (gradient.read(&totals, count, 1.0), |j: usize| f64::from(j == position) - fractions[j]);
            for (j, odds) in (first_odds..size).enumerate() {
                for (row, chance) in claimed.iter().zip(&chances) {
                    scores[odds * rows + row] += chance * by_odds(j);
                }
                for (place, mean) in places.clone().zip(&mean) {
                    (metric[(place, odds)], metric[(odds, place)]) = (mean * by_odds(j), mean * by_odds(j));
                }
                for (i, other) in (first_odds..size).enumerate() {
                    metric[(other, odds)] += mass * by_odds(i) * by_odds(j);
                    bends[(other, odds)] -= mass * fractions[i] * (f64::from(i == j) - fractions[j]);
                }
            }
        }
        let gradient = scores.chunks(rows).map(|column| -dot(column, &shares)).collect();
        let mut gram = vec![0.0; size * size];
        self.rows.weigh_by_roots(&mut scores);
        add_gram(&mut gram, &scores, rows);
        let (observed, value) = (from_lower(&gram, size, self.n().recip()), self.mean_loss(&mixed));
        // At a kink, differentiation drops a point mass, so the mean of ggᵀ stands in for the Hessian.
        let is_kinked = self.components.iter().any(|it| it.is_kinked);
        let hessian = if is_kinked { observed } else { observed - &metric - bends };
        let noise = noise + 1e-13 * (1.0 + value.abs());
        Ok(Expansion { value, gradient, hessian, metric: Some(metric), size: 1.0, noise })
    }

    fn n(&self) -> f64 {
        self.rows.total_weight()
    }
}
