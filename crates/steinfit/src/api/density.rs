//! A fit's density, for a plot.

use super::Data;
use crate::base::{ParallelMap, Result};
use crate::data::{Block, ColumnNames, members};
use crate::fit::Fit;
use crate::normalize::Law;

/// The density of a fit. Only its `shares` take covariates.
pub struct Density {
    law: Law,
    names: ColumnNames,
    log_mass: f64,
}

impl Density {
    /// Up to a constant.
    pub fn of(fit: &Fit) -> Result<Self> {
        Ok(Self { law: fit.law()?, names: fit.0.names.for_points(), log_mass: 0.0 })
    }

    /// Fails if it is no density.
    pub fn normalized(self) -> Result<Self> {
        Ok(Self { log_mass: self.law.log_mass(&self.law.means(&[])?, &[])?, ..self })
    }

    /// For one column: the shares of the mass below each of these values, and above it. Each takes the covariates of
    /// the row of `data` that has its place.
    pub fn shares(&self, data: &Data, values: &[f64]) -> Result<Vec<[f64; 2]>> {
        let is_own = |name: &String| data.covariates.iter().position(|it| it == name);
        let covariates =
            self.names.covariates.iter().filter_map(is_own).map(|it| &data.values[1 + it][..values.len()]);
        let (inputs, layout) =
            ([values].into_iter().chain(covariates).collect::<Vec<_>>(), self.names.layout());
        let block = Block { layout, columns: inputs, first_row: None };
        let (means, groups) = (self.law.means(&block.point(0)[1..])?, members(&block));
        let of = |rows: &Vec<usize>| {
            let values: Vec<f64> = rows.iter().map(|row| values[*row]).collect();
            self.law.shares(&means, &block.point(rows[0])[1..], &values)
        };
        let mut shares = vec![[0.0; 2]; block.len()];
        for (rows, found) in groups.iter().zip(groups.iter().par_map(of).collect::<Vec<_>>()) {
            rows.iter().zip(found?).for_each(|(row, it)| shares[*row] = it);
        }
        Ok(shares)
    }

    /// For one column: the share above each of these values, on average over the covariates of some rows of `data`.
    pub fn survival(&self, data: &Data, values: &[f64]) -> Result<Vec<f64>> {
        const ROWS: usize = 200;
        let places: Vec<usize> = self
            .names
            .covariates
            .iter()
            .filter_map(|name| data.covariates.iter().position(|it| it == name))
            .collect();
        let covariates = |row: usize| places.iter().map(|it| data.values[1 + it][row]).collect::<Vec<f64>>();
        let (weights, means) = (
            &data.weights[..data.weights.len().min(if places.is_empty() { 1 } else { ROWS })],
            self.law.means(&covariates(0))?,
        );
        let curves: Vec<_> =
            (0..weights.len()).par_map(|row| self.law.shares(&means, &covariates(row), values)).collect();
        let (mut shares, total) = (vec![0.0; values.len()], weights.iter().sum::<f64>());
        for (curve, weight) in curves.into_iter().zip(weights) {
            shares.iter_mut().zip(curve?).for_each(|(sum, it)| *sum += weight / total * it[1]);
        }
        Ok(shares)
    }

    /// Its logarithm, from columns of the domain's coordinates, which are not checked.
    pub fn log_at(&self, coordinates: &[Vec<f64>]) -> Vec<f64> {
        self.law.density.given(&[])(coordinates).into_iter().map(|it| it - self.log_mass).collect()
    }
}

/// The standard normal's.
pub fn normal_quantile(share: f64) -> f64 {
    xsf::ndtri(share)
}
