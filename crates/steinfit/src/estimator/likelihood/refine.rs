//! Brings the Monte Carlo error down to a tenth of a standard error.
//!
//! That takes about 100 draws for each row, which are too many to keep. So independent runs give only log Z and the mean
//! of T = ∇θ log q, and the pool is reweighted to agree with those. A Stein estimator's ψ has mean zero under the model,
//! so the part of T that it explains is taken out first.

use std::sync::Arc;

use faer::{Col, Mat};
use rayon::prelude::*;
use steinfit_expr::{BoundTape, Tape};

use super::constant::Order;
use super::loss::Likelihood;
use super::rounds::{Climb, Search, unsettled};
use super::simulation::{FEWEST, Round};
use crate::base::linalg::{Factor, add_gram, add_scaled, add_to, dot, from_lower, quadratic_form};
use crate::base::{FastRandom, ParallelMap, Result, attempt, spawn};
use crate::data::{Chunk, Columns, Layout};
use crate::estimator::smoothness::Descent;
use crate::estimator::starts::Start;
use crate::estimator::{Criterion, Estimating, Points, Setup, auto};
use crate::inference::{Equations, MonteCarlo, pilot_errors};
use crate::model::dense;
use crate::normalize::normalized;
use crate::normalize::particles::{
    BUDGET, LOG_MASS_ERROR, Pool, Pools, RUN_SIZE, RUNS, Target, in_parallel, mean_mass, work,
};
use crate::solve::Descended;

/// The Monte Carlo error that is aimed at, in standard errors.
const AIM: f64 = 0.1;
/// The first batch of runs only tells how large the second must be, since keeping one for its small error would bias it.
/// Later ones are kept unless their error is so many times the aim.
const SLACK: f64 = 1.35;
/// A batch whose log Z is this far above the pool's has found mass that the pool lacks.
const RUNAWAY: f64 = 3.0;
/// Each batch of runs is at most so many times the last, so that it is drawn near the maximum.
const GROWTH: f64 = 25.0;
const MAX_BATCHES: usize = 8;
/// Control variates that move a mean by more of their own standard errors than this do not have mean zero.
const BIASED: f64 = 6.0;
/// Points whose T is held at once.
const PIECE: usize = 2048;

pub(super) fn refine(
    search: &mut Search,
    round: &Round,
    order: &Order,
) -> Result<(Descended, Arc<Pools>, MonteCarlo)> {
    let (count, rows) = (round.theta.len(), &search.problem.rows);
    let nodes = dense(search.form.statistics(), count);
    let (tape, cost) = (
        Tape::compile(&search.form.graph, &[], &nodes),
        8.0 * work(&search.form.graph, &nodes) + 4.0 * count as f64,
    );
    let stein = stein_criterion(search, &round.theta)?;
    let mut pools = search.simulation.pooled(&[round])?;
    let mut theta = search.climb(&search.simulation.pools(pools.clone()), &round.theta, 0.1)?.minimum.theta;
    let simulation = &search.simulation;
    let each = round.samplers[0].cost(&simulation.charted.bind(&theta, &simulation.groups[0].covariates), 1);
    let mut particles = (RUNS * RUN_SIZE)
        .min((BUDGET / 10.0 / each) as usize)
        .max(RUNS * FEWEST / 2)
        .max(2 * FEWEST * pools.len());
    let (mut left, mut slopes) = (BUDGET, None);
    for number in 1..=MAX_BATCHES {
        let equations = stein.as_ref().map(|it| it.equations(&theta, Points::New)).transpose()?;
        let features = Features {
            statistics: tape.bind(&theta),
            equations: equations.as_deref(),
            layout: rows.layout(),
            cost,
        };
        let (pooled, information) = features.on_pools(search, &pools, &theta, &mut slopes)?;
        let batch = Batch::draw(search, round, &theta, &features, particles, number)?;
        let expected = search
            .likelihood
            .with_pools(search.simulation.pools(pools.clone()))
            .log_constant(&theta, false)?;
        if !expected.is_some_and(|it| dot(&batch.log_masses, &batch.shares) < it.value + RUNAWAY) {
            return Err(unsettled(
                "the likelihood rises towards values at which the model's mass is infinite",
            ));
        }
        let metric = ridged(&information);
        let (mean, mut covariance) =
            batch.best_mean(count, slopes.as_ref().and_then(Option::as_ref), &metric);
        let gap: Vec<f64> = mean.iter().zip(&pooled).map(|(new, old)| new - old).collect();
        features.reweigh(search, &mut pools, &theta, &metric.solve(&gap), &batch.log_masses);

        let shared = search.simulation.pools(pools.clone());
        if number == 2 {
            search.likelihood =
                Likelihood::by_particles(&mut search.form, order.clone(), rows, &search.simulation.groups)?;
        }
        let Climb { minimum, found } = search.climb(&shared, &theta, if number == 1 { 0.01 } else { 0.0 })?;
        // The step from where the runs were drawn rests on the pool's information, which has an error too.
        let step: Vec<f64> = minimum.theta.iter().zip(&theta).map(|(new, old)| new - old).collect();
        let length =
            quadratic_form(&information, &step).min(2.0 * (minimum.path[0].1 - minimum.value).abs() + 1e-3);
        covariance += length
            / (search.simulation.log_effective_size(&shared, &theta).exp() * pools.len() as f64)
            * &information;
        theta.clone_from(&minimum.theta);
        let Some(found) = found else { continue };

        let mut excess = batch.log_mass_error / LOG_MASS_ERROR;
        if let Some(hessian) = minimum.hessian.as_ref().filter(|_| count > 0) {
            let likelihood = search.likelihood.with_pools(shared.clone());
            let errors = pilot_errors(rows, &*likelihood.equations(&theta, Points::OfTheFit)?, hessian)?;
            let noise =
                hessian.solve_columns(hessian.solve_columns(covariance.clone()).transpose().to_owned());
            excess = errors
                .iter()
                .enumerate()
                .map(|(k, error)| noise[(k, k)].sqrt() / (AIM * error))
                .fold(excess, f64::max);
        }
        left -= batch.cost;
        let growth = (1.1 * excess * excess).min(GROWTH).min(left / batch.cost).max(1.0);
        if number > 1 && (excess <= SLACK || growth < 1.5 || number == MAX_BATCHES) {
            let noise = MonteCarlo { covariance, log_mass_error: batch.log_mass_error };
            return Ok((Descended { minimum, ..found }, shared, noise));
        }
        particles = (particles as f64 * growth) as usize;
    }
    Err(unsettled("it still moves after many rounds of particles"))
}

/// That of the domain's Stein method, if the density is smooth enough for its ψ to have mean zero.
fn stein_criterion<'a>(search: &Search<'a>, theta: &[f64]) -> Result<Option<Criterion<'a>>> {
    let (method, start) =
        (auto::control_method(&search.form.domain), Start::fitted(search.form.declared_values(theta)));
    let build = || {
        let mut setup = Setup::new(search.problem, method, search.form.clone(), &start)?;
        setup.smoothness = setup.smoothness_at(theta)?;
        // Its Hessian is never used, and Gauss-Newton steps need none.
        let is_smooth =
            std::mem::replace(&mut setup.smoothness.descent, Descent::GaussNewton) == Descent::Newton;
        is_smooth.then(|| method.estimator().criterion(&mut setup, theta)).transpose()
    };
    if theta.is_empty() { Ok(None) } else { Ok(attempt(build())?.ok().flatten()) }
}

/// A factor of a covariance matrix that may be singular.
fn ridged(matrix: &Mat<f64>) -> Factor {
    let mut matrix = matrix.clone();
    (0..matrix.nrows()).for_each(|k| {
        matrix[(k, k)] = if matrix[(k, k)] > 0.0 { (1.0 + 1e-8) * matrix[(k, k)] } else { 1.0 }
    });
    Factor::new(&matrix).unwrap_or_else(|| Factor::identity(matrix.nrows()))
}

/// T, and then any ψ.
struct Features<'a> {
    statistics: BoundTape<'a>,
    equations: Option<&'a dyn Equations>,
    layout: Layout,
    /// For one point, in operations of a tape.
    cost: f64,
}

impl Features<'_> {
    fn count(&self) -> usize {
        self.statistics.unbound().stores()
    }

    fn points(&self, mut columns: Columns, covariates: &[f64]) -> Chunk {
        let rows = columns[0].len();
        columns.extend(covariates.iter().map(|value| vec![*value; rows]));
        Chunk { layout: self.layout.for_points(false), columns }
    }

    /// Calls `visit` on pieces of the points, with their columns and weights. A point of no weight has zeros.
    fn each_piece(
        &self,
        points: &Chunk,
        weights: &[f64],
        with_psi: bool,
        mut visit: impl FnMut(&mut [f64], &[f64]),
    ) -> Result<()> {
        for (piece, weights) in points.block().pieces(PIECE).zip(weights.chunks(PIECE)) {
            let mut values = self.statistics.columns(&piece.columns, piece.len());
            if let Some(equations) = self.equations.filter(|_| with_psi) {
                values.extend(equations.psi(&piece)?);
            }
            for row in (0..weights.len()).filter(|row| weights[*row] == 0.0) {
                values.iter_mut().skip(row).step_by(weights.len()).for_each(|it| *it = 0.0);
            }
            visit(&mut values, weights);
        }
        Ok(())
    }

    fn mean(&self, points: &Chunk, weights: &[f64], with_psi: bool) -> Result<Vec<f64>> {
        let mut mean = Vec::new();
        self.each_piece(points, weights, with_psi, |values, weights| {
            mean.resize(values.len() / weights.len(), 0.0);
            mean.iter_mut()
                .zip(values.chunks(weights.len()))
                .for_each(|(mean, column)| *mean += dot(column, weights));
        })?;
        Ok(mean)
    }

    /// The mean of T and its covariance within groups. The first call also sets the slopes of T on ψ.
    fn on_pools(
        &self,
        search: &Search,
        pools: &[Pool],
        theta: &[f64],
        slopes: &mut Option<Option<Mat<f64>>>,
    ) -> Result<(Vec<f64>, Mat<f64>)> {
        let (count, with_psi, simulation) =
            (self.count(), slopes.is_none() && self.equations.is_some(), &search.simulation);
        let size = count * (1 + usize::from(with_psi));
        let own = |indices: &[usize]| -> Result<(Vec<f64>, Vec<f64>)> {
            let (mut total, mut gram) = (vec![0.0; count], vec![0.0; size * size]);
            for (index, group) in
                indices.iter().map(|index| (*index, &simulation.groups[*index])).filter(|_| count > 0)
            {
                let Some(nodes) = pools[index].nodes(&simulation.log_density(theta, index)) else { continue };
                let points = self.points(nodes.coordinates, &group.covariates);
                let mean = self.mean(&points, &nodes.weights, false)?;
                self.each_piece(&points, &nodes.weights, with_psi, |values, weights| {
                    let roots: Vec<f64> = weights.iter().map(|it| (it * group.share).sqrt()).collect();
                    for (k, column) in values.chunks_mut(roots.len()).enumerate() {
                        column
                            .iter_mut()
                            .zip(&roots)
                            .for_each(|(it, root)| *it = (*it - mean.get(k).unwrap_or(&0.0)) * root);
                    }
                    add_gram(&mut gram, values, roots.len());
                })?;
                add_scaled(&mut total, group.share, &mean);
            }
            Ok((total, gram))
        };
        let (indices, mut mean, mut gram) =
            ((0..pools.len()).collect::<Vec<_>>(), vec![0.0; count], vec![0.0; size * size]);
        for part in indices.chunks(pools.len().div_ceil(8)).par_map(own).collect::<Vec<_>>() {
            let (own_mean, own_gram) = part?;
            add_to(&mut mean, &own_mean);
            add_to(&mut gram, &own_gram);
        }
        let gram = from_lower(&gram, size, 1.0);
        slopes.get_or_insert_with(|| {
            let block = |column: usize| gram.submatrix(count, column, count, count).to_owned();
            (with_psi && gram.is_all_finite()).then(|| ridged(&block(count)).solve_columns(block(0)))
        });
        Ok((mean, gram.submatrix(0, 0, count, count).to_owned()))
    }

    /// Multiplies each point's weight by 1 + tilt·(T − its mean), which moves that mean by Cov T·tilt, and gives each pool
    /// its log mass.
    fn reweigh(&self, search: &Search, pools: &mut [Pool], theta: &[f64], tilt: &[f64], log_masses: &[f64]) {
        const LEAST_FACTOR: f64 = 0.02;
        let simulation = &search.simulation;
        pools.par_iter_mut().enumerate().for_each(|(index, pool)| {
            let Some((weights, log_mass)) =
                normalized(&pool.log_masses(&simulation.log_density(theta, index)))
            else {
                return;
            };
            let mut rises = vec![0.0; weights.len()];
            let points = self.points(pool.coordinates.clone(), &simulation.groups[index].covariates);
            for (piece, rises) in points.block().pieces(PIECE).zip(rises.chunks_mut(PIECE)) {
                let values = self.statistics.columns(&piece.columns, piece.len());
                values
                    .chunks(piece.len())
                    .zip(tilt)
                    .for_each(|(column, tilt)| add_scaled(rises, *tilt, column));
            }
            rises.iter_mut().filter(|it| !it.is_finite()).for_each(|it| *it = 0.0);
            let mean = dot(&rises, &weights);
            let factors: Vec<f64> = rises.iter().map(|it| (1.0 + it - mean).max(LEAST_FACTOR)).collect();
            let shift = log_masses[index] - log_mass - dot(&factors, &weights).ln();
            pool.log_weights.iter_mut().zip(factors).for_each(|(it, factor)| *it += factor.ln() + shift);
        });
    }
}

/// Independent runs for each group.
struct Batch {
    /// Each run's share of its group's mass, and its means of the features.
    runs: Vec<Vec<(f64, Vec<f64>)>>,
    shares: Vec<f64>,
    log_masses: Vec<f64>,
    /// Of their mean over the rows.
    log_mass_error: f64,
    cost: f64,
}

impl Batch {
    fn draw(
        search: &mut Search,
        round: &Round,
        theta: &[f64],
        features: &Features,
        particles: usize,
        number: usize,
    ) -> Result<Self> {
        let (mut random, simulation) = (spawn(&mut search.simulation.random), &search.simulation);
        let targets: Vec<_> =
            simulation.groups.iter().map(|it| simulation.charted.bind(theta, &it.covariates)).collect();
        let (mut tasks, mut cost) = (Vec::new(), 0.0);
        for (group, (sampler, target)) in round.samplers.iter().zip(&targets).enumerate() {
            let portion = simulation.portion(group, particles);
            let size = sampler.run_size((portion / RUNS).clamp(FEWEST / 2, RUN_SIZE));
            let (runs, rounds) =
                (portion.div_ceil(size).max(4), if theta.is_empty() { 0 } else { sampler.rounds() });
            tasks.extend(std::iter::repeat_n((group, size, rounds), runs));
            cost += (runs * size) as f64
                * (sampler.cost(target as &dyn Target, rounds) + rounds.max(1) as f64 * features.cost);
        }
        let run = |index: usize, random: &mut FastRandom| {
            let (group, size, rounds) = tasks[index];
            let cloud = round.samplers[group].run(&targets[group], size, rounds, random);
            let points = features
                .points(simulation.charted.onto_domain(cloud.y()).0, &simulation.groups[group].covariates);
            Ok((group, cloud.log_mass, features.mean(&points, &cloud.weights, true)?))
        };
        let results = in_parallel(
            tasks.len(),
            &format!("particles, batch {number}"),
            &mut random,
            simulation.monitor(),
            run,
        )?;
        let shares: Vec<f64> = simulation.groups.iter().map(|it| it.share).collect();
        let (mut runs, mut log_masses, mut variance) = (Vec::new(), Vec::new(), 0.0);
        for (own, share) in results.chunk_by(|a, b| a.0 == b.0).zip(&shares) {
            let (weights, mass) =
                mean_mass(&own.iter().map(|it| it.1).collect::<Vec<_>>()).ok_or_else(|| {
                    failure!(NotADensity, "the model's mass is infinite or zero near the estimate")
                })?;
            runs.push(weights.into_iter().zip(own).map(|(weight, it)| (weight, it.2.clone())).collect());
            // The log of an unbiased Z is too low by half its variance, which would add up over many groups.
            log_masses.push(mass.value + mass.error.powi(2) / 2.0);
            variance += (share * mass.error).powi(2);
        }
        Ok(Self { runs, shares, log_masses, log_mass_error: variance.sqrt(), cost })
    }

    /// The mean over the rows of a linear function of the features, and its covariance.
    fn mean_of(&self, count: usize, function: impl Fn(&[f64]) -> Vec<f64>) -> (Vec<f64>, Mat<f64>) {
        let (mut total, mut residuals) = (vec![0.0; count], vec![Vec::new(); count]);
        for (runs, share) in self.runs.iter().zip(&self.shares) {
            let (values, mut mean): (Vec<Vec<f64>>, _) =
                (runs.iter().map(|it| function(&it.1)).collect(), vec![0.0; count]);
            runs.iter().zip(&values).for_each(|((weight, _), values)| add_scaled(&mut mean, *weight, values));
            for ((weight, _), values) in runs.iter().zip(&values) {
                // The jackknife's factor, which keeps one heavy run from hiding its own error.
                let factor = share * weight / (1.0 - weight).max(1e-4).sqrt();
                (0..count).for_each(|k| residuals[k].push(factor * (values[k] - mean[k])));
            }
            add_scaled(&mut total, *share, &mean);
        }
        let mut gram = vec![0.0; count * count];
        add_gram(&mut gram, &residuals.concat(), self.runs.iter().map(Vec::len).sum());
        (total, from_lower(&gram, count, 1.0))
    }

    /// The mean of T and its covariance: with the control variates, if those are sound and do help.
    fn best_mean(&self, count: usize, slopes: Option<&Mat<f64>>, metric: &Factor) -> (Vec<f64>, Mat<f64>) {
        let plain = self.mean_of(count, |features| features[..count].to_vec());
        let Some(slopes) = slopes else { return plain };
        let explained = |features: &[f64]| -> Vec<f64> {
            (slopes.transpose() * Col::from_iter(features[count..].iter().copied())).iter().copied().collect()
        };
        let (shift, noise) = self.mean_of(count, explained);
        let adjusted = self.mean_of(count, |features| {
            features.iter().zip(explained(features)).map(|(it, part)| it - part).collect()
        });
        let size =
            |covariance: &Mat<f64>| metric.solve_columns(covariance.clone()).diagonal().column_vector().sum();
        let is_sound = shift.iter().enumerate().all(|(k, it)| it.abs() <= BIASED * noise[(k, k)].sqrt());
        if is_sound && size(&adjusted.1) < size(&plain.1) { adjusted } else { plain }
    }
}
