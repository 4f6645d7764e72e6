//! Means and quantiles of a law, each with its slopes in the parameters.
//!
//! The slope of a mean E f is Cov(f, T), with T = ∇θ log q, so it needs no constant. That of a quantile comes from the
//! slope of the share below it.

use steinfit_expr::{BoundTape, Tape};

use super::Law;
use super::law::Means;
use super::normalized::Tail;
use crate::base::linalg::{add_scaled, dot};
use crate::base::{Result, Stream};
use crate::data::Columns;
use crate::model::{dense, given};

/// Where nothing can be integrated: without covariates, and for each row of them.
const DRAWS: [usize; 2] = [200_000, 20_000];

/// A number that depends on the parameters.
#[derive(Clone)]
pub(crate) struct Sloped {
    pub value: f64,
    pub slopes: Vec<f64>,
    /// The variance that draws add.
    pub noise: f64,
}

/// A quantile, as far as it can be differentiated.
pub(crate) enum Quantile {
    Smooth(Sloped),
    /// The share below it, among points that are sorted, with the share up to each.
    Ranked(Sloped, Vec<(f64, f64)>),
}

pub(crate) struct Marginals<'a> {
    law: &'a Law,
    means: Means,
    statistics: Tape,
    free: Vec<f64>,
}

/// The law at one row of covariates.
pub(crate) struct Marginal<'a> {
    pub points: Columns,
    weights: Vec<f64>,
    /// The effective number of draws; infinite for an integral or a sum.
    size: f64,
    /// T at each point, less its mean, which comes second.
    statistics: (Columns, Vec<f64>),
    /// For each share, if there is one continuous column.
    tails: Vec<Tail>,
    tape: BoundTape<'a>,
    covariates: &'a [f64],
}

impl<'a> Marginals<'a> {
    /// `covariates` are those of one row that it will be used for.
    pub fn new(law: &'a Law, covariates: &[f64]) -> Result<Self> {
        let mut form = law.model.form();
        let statistics = dense(form.statistics(), form.unknowns.len());
        form.graph.check_size()?;
        let (statistics, free) =
            (Tape::compile(&form.graph, &[], &statistics), law.model.free_values(&law.density.params));
        Ok(Self { law, means: law.means(covariates)?, statistics, free })
    }

    /// Ready for the quantiles at these `shares`.
    pub fn at(&'a self, covariates: &'a [f64], shares: &[f64]) -> Result<Marginal<'a>> {
        let (law, log_density) = (self.law, self.law.density.given(covariates));
        // The nodes of a plane line up too coarsely to be ranked.
        let has_nodes = shares.is_empty() || law.model.dimension == 1 || law.model.domain.is_discrete();
        let mut exact = None;
        if let (Means::Exact(by), true) = (&self.means, has_nodes) {
            let found = law.search(by, &log_density, covariates)?;
            exact = found.nodes().map(|it| (it, shares.iter().filter_map(|it| found.tail(*it)).collect()));
        }
        let (points, weights, size, tails) = match exact {
            Some((nodes, tails)) => (nodes.coordinates, nodes.weights, f64::INFINITY, tails),
            None => {
                let count = DRAWS[usize::from(!covariates.is_empty())];
                let count = count.min(20_000_000 / (law.model.dimension + self.free.len())).max(1000);
                // One stream for every row, so that a curve through them is smooth.
                let (points, mixing) =
                    law.draw(&self.means, covariates, count, Stream::Draws.generator(0, 0))?;
                let size = mixing.map_or(count as f64, |it| it.effective_size.min(count as f64));
                (points, vec![(count as f64).recip(); count], size, Vec::new())
            }
        };
        let tape = self.statistics.bind(&self.free);
        let mut marginal =
            Marginal { points, weights, size, statistics: Default::default(), tails, tape, covariates };
        let mut columns = marginal.statistics_at(&marginal.points);
        let centres: Vec<f64> = columns.iter().map(|it| dot(it, &marginal.weights)).collect();
        columns
            .iter_mut()
            .zip(&centres)
            .for_each(|(column, centre)| column.iter_mut().for_each(|it| *it -= centre));
        marginal.statistics = (columns, centres);
        Ok(marginal)
    }
}

impl Marginal<'_> {
    fn statistics_at(&self, points: &Columns) -> Columns {
        given(self.tape.clone(), self.covariates)(points).chunks(points[0].len()).map(Vec::from).collect()
    }

    /// Of a function with these values at the points.
    pub fn mean(&self, values: &[f64]) -> Sloped {
        let value = dot(values, &self.weights) / self.weights.iter().sum::<f64>();
        let weighted: Vec<f64> =
            values.iter().zip(&self.weights).map(|(it, weight)| weight * (it - value)).collect();
        let variance: f64 = weighted.iter().zip(values).map(|(weighted, it)| weighted * (it - value)).sum();
        let noise = if self.size.is_finite() { variance / self.size } else { 0.0 };
        Sloped { value, slopes: self.statistics.0.iter().map(|it| dot(it, &weighted)).collect(), noise }
    }

    /// False if the farthest points, which have next to no mass, still move the mean of these values.
    pub fn has_mean(&self, values: &[f64]) -> bool {
        let centre = self.ranked(values).into_iter().find(|it| it.1 >= 0.5).map_or(0.0, |it| it.0);
        let distances: Vec<f64> = values.iter().map(|it| (it - centre).abs()).collect();
        let reach = distances.iter().copied().fold(0.0, f64::max) / 10.0;
        let far: Vec<f64> = distances
            .iter()
            .zip(&self.weights)
            .map(|(it, weight)| if *it > reach { *weight } else { 0.0 })
            .collect();
        // Draws reach far less far, so they can only tell a clearer case.
        let (rare, share) =
            if self.size.is_finite() { (30.0 / values.len() as f64, 0.1) } else { (1e-9, 1e-3) };
        far.iter().sum::<f64>() > rare || dot(&far, &distances) <= share * dot(&self.weights, &distances)
    }

    fn ranked(&self, values: &[f64]) -> Vec<(f64, f64)> {
        let mut pairs: Vec<(f64, f64)> = values.iter().copied().zip(self.weights.iter().copied()).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = 0.0;
        let step = |ties: &[(f64, f64)]| {
            below += ties.iter().map(|it| it.1).sum::<f64>();
            (ties[0].0, below)
        };
        pairs.chunk_by(|a, b| a.0 == b.0).map(step).collect()
    }

    /// Of a column with these values at the points, at the `place`th of the shares that were asked for.
    pub fn quantile(&self, values: &[f64], (place, share): (usize, f64)) -> Quantile {
        if let Some(Tail { points, weights, end: value, density }) = self.tails.get(place) {
            let (mut slopes, sums) = (vec![0.0; self.statistics.1.len()], self.statistics_at(points));
            add_scaled(&mut slopes, share / density, &self.statistics.1);
            slopes.iter_mut().zip(sums).for_each(|(it, column)| *it -= dot(&column, weights) / density);
            return Quantile::Smooth(Sloped { value: *value, slopes, noise: 0.0 });
        }
        let ranked = self.ranked(values);
        // The step that lies nearest the share is the one that can cross it.
        let steps = &ranked[..(ranked.len() - 1).max(1)];
        let nearest = steps.iter().min_by(|a, b| (a.1 - share).abs().total_cmp(&(b.1 - share).abs()));
        let cut = nearest.map_or(0.0, |it| it.0);
        Quantile::Ranked(
            self.mean(&values.iter().map(|it| f64::from(*it <= cut)).collect::<Vec<_>>()),
            ranked,
        )
    }
}

impl Sloped {
    /// A function of several, with this value and these partial derivatives.
    pub fn of(value: f64, parts: &[(f64, &Self)]) -> Self {
        let mut slopes = vec![0.0; parts[0].1.slopes.len()];
        parts.iter().for_each(|(partial, it)| add_scaled(&mut slopes, *partial, &it.slopes));
        Self { value, slopes, noise: parts.iter().map(|(partial, it)| partial * partial * it.noise).sum() }
    }
}
