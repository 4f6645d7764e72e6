//! Fixed points that stand for a density at any nearby value of its parameters, so that log Z is smooth in those.

use std::collections::BTreeMap;

use super::reference::log_sums;
use crate::data::{Columns, append_rows, key};
use crate::mcmc::LogIntegrand;
use crate::normalize::Nodes;

/// Z is Σ q·exp(log weight).
#[derive(Clone, Default)]
pub(crate) struct Pool {
    pub coordinates: Columns,
    pub log_weights: Vec<f64>,
}

/// Weighted draws of one normalised density.
pub(crate) struct Source<'a> {
    pub coordinates: &'a Columns,
    /// They add up to the number of independent draws that they count for.
    pub weights: Vec<f64>,
}

impl Pool {
    /// Each point is weighted against the mixture of all the sources, so no weight is wild where any source has mass
    /// (Veach and Guibas 1995). `log_densities` holds each source's, on all the points in order.
    pub fn of(sources: &[Source], mut log_densities: Vec<Vec<f64>>) -> Self {
        let mut coordinates = Columns::new();
        for (source, logs) in sources.iter().zip(&mut log_densities) {
            let log_count = source.weights.iter().sum::<f64>().ln();
            logs.iter_mut()
                .for_each(|it| *it = if it.is_finite() { *it + log_count } else { f64::NEG_INFINITY });
            append_rows(&mut coordinates, source.coordinates.clone());
        }
        let weights = sources.iter().flat_map(|it| &it.weights);
        let log_weights =
            weights.zip(log_sums(&log_densities)).map(|(weight, total)| weight.ln() - total).collect();
        Self { coordinates, log_weights }
    }

    /// The log of each point's part in Z.
    pub fn log_masses(&self, log_density: LogIntegrand) -> Vec<f64> {
        let masses =
            log_density(&self.coordinates).into_iter().zip(&self.log_weights).map(|(q, weight)| q + weight);
        masses.map(|it| if it.is_finite() { it } else { f64::NEG_INFINITY }).collect()
    }

    pub fn nodes(&self, log_density: LogIntegrand) -> Option<Nodes> {
        let mut nodes = Nodes::new(self.coordinates.clone(), &self.log_masses(log_density), 1e-13)?;
        drop_negligible(&mut nodes.weights);
        Some(nodes.without_weightless())
    }
}

/// Far out, a formula's derivatives can overflow before its value vanishes.
pub(super) fn drop_negligible(weights: &mut [f64]) {
    weights.iter_mut().filter(|it| **it < 1e-30).for_each(|it| *it = 0.0);
}

/// A pool for each value of the covariates.
#[derive(Clone, Default)]
pub(crate) struct Pools(BTreeMap<Vec<u64>, Pool>);

impl Pools {
    pub fn get(&self, covariates: &[f64]) -> Option<&Pool> {
        self.0.get(&key(covariates))
    }
}

impl<'a> FromIterator<(&'a [f64], Pool)> for Pools {
    fn from_iter<I: IntoIterator<Item = (&'a [f64], Pool)>>(pools: I) -> Self {
        Self(pools.into_iter().map(|(covariates, pool)| (key(covariates), pool)).collect())
    }
}
