//! Particles for a model and its rows. Each distinct row of covariates has a constant, and so particles, of its own.

use std::sync::Arc;

use rand::RngExt;
use steinfit_expr::Tape;

use super::groups::{Group, groups};
use crate::base::linalg::dot;
use crate::base::{FastRandom, Monitor, ParallelMap, Result, Stream, spawn};
use crate::data::{Block, Columns, transposed};
use crate::estimator::Problem;
use crate::model::{Form, given};
use crate::normalize::particles::{
    Charted, Cloud, PILOT_SIZE, Pool, Pools, RUN_SIZE, Reference, Sampler, Source, in_parallel,
};
use crate::normalize::{LogMass, normalized};

/// The rows that the reference is fitted to, and the most of them that join a pool.
const REFERENCE_ROWS: usize = 2000;
/// The fewest particles for one group.
pub(super) const FEWEST: usize = 256;
/// With more groups than this, each goes on from its own last reference alone.
const FEW_GROUPS: usize = 16;

pub(super) struct Simulation<'a> {
    problem: &'a Problem,
    pub groups: Arc<Vec<Group>>,
    pub charted: Charted,
    log_density: Tape,
    unknowns: usize,
    typical: Vec<Vec<f64>>,
    /// Fitted to the rows, so its draws keep every mode of the data in view, however little mass a θ gives it.
    reference: Reference,
    pub random: FastRandom,
}

/// Each group's sampler and particles at one θ.
pub(super) struct Round {
    pub theta: Vec<f64>,
    pub samplers: Vec<Sampler>,
    pub clouds: Vec<Cloud>,
}

/// Points of the domain, with the log density of the rows' reference on them.
struct Points {
    x: Columns,
    log_reference: Vec<f64>,
}

impl<'a> Simulation<'a> {
    /// For all rows, or for a `sample` of them.
    pub fn new(problem: &'a Problem, form: &Form, sample: Option<&Block>) -> Result<Self> {
        let mut random = spawn(&mut Stream::Particles.generator(problem.settings.seed, 0));
        let typical = typical_points(problem, &mut random);
        let charted = Charted::new(form, problem.rows.layout().covariates, &typical)?;
        let reference = Reference::fit(&charted.lift(&typical, &mut random), charted.space(), &mut random);
        let (groups, log_density) =
            (groups(&problem.rows, sample)?.into(), Tape::compile(&form.graph, &[], &[form.log_density]));
        Ok(Self {
            problem,
            groups,
            charted,
            log_density,
            unknowns: form.unknowns.len(),
            typical,
            reference,
            random,
        })
    }

    /// For the same model in other unknowns.
    pub fn rewrite(&mut self, form: &Form) -> Result<()> {
        self.charted = Charted::new(form, self.problem.rows.layout().covariates, &self.typical)?;
        self.log_density = Tape::compile(&form.graph, &[], &[form.log_density]);
        Ok(())
    }

    pub fn monitor(&self) -> &'a Monitor {
        self.problem.rows.monitor()
    }

    /// A group's part of so many particles.
    pub fn portion(&self, group: usize, total: usize) -> usize {
        ((self.groups[group].share * total as f64) as usize).max(FEWEST)
    }

    /// log q for one group, as a function of columns of coordinates.
    pub fn log_density(&self, theta: &[f64], group: usize) -> impl Fn(&[Vec<f64>]) -> Vec<f64> {
        given(self.log_density.bind(theta), &self.groups[group].covariates)
    }

    fn points(&self, y: &faer::Mat<f64>) -> Points {
        let (x, log_slopes) = self.charted.onto_domain(y);
        Points {
            x,
            log_reference: self
                .reference
                .log_density(y)
                .iter()
                .zip(log_slopes)
                .map(|(r, slope)| r - slope)
                .collect(),
        }
    }

    fn each_group<T: Send>(
        &mut self,
        stage: &str,
        job: impl Fn(&Self, usize, &mut FastRandom) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut random = spawn(&mut self.random);
        in_parallel(self.groups.len(), stage, &mut random, self.monitor(), |group, random| {
            job(self, group, random)
        })
    }

    pub fn pools(&self, pools: Vec<Pool>) -> Arc<Pools> {
        Arc::new(self.groups.iter().map(|it| &it.covariates[..]).zip(pools).collect())
    }

    /// Draws of the reference, with some rows among them. The likelihood that these estimate is that of telling the rows
    /// from the draws, which is bounded at any θ, and so can rank starts (Ma and Collins 2018).
    pub fn contrast(&mut self) -> Result<Arc<Pools>> {
        let (pilot, total) =
            (self.problem.rows.pilot().head(REFERENCE_ROWS), (2 * PILOT_SIZE).max(10 * self.unknowns));
        let (points, dimension) = (pilot.points(), pilot.layout.dimension);
        let pools = self.each_group("draws of the reference", |it, group, random| {
            let count = it.portion(group, total);
            let is_member = |row: &usize| points[*row][dimension..] == it.groups[group].covariates;
            let rows: Vec<usize> = (0..pilot.len()).filter(is_member).take(count / 4).collect();
            let mut parts = vec![(it.points(&it.reference.draw(count, random)), vec![1.0; count])];
            if !rows.is_empty() {
                let own: Vec<Vec<f64>> = rows.iter().map(|row| points[*row][..dimension].to_vec()).collect();
                let mean = rows.iter().map(|row| pilot.weight(*row)).sum::<f64>() / rows.len() as f64;
                let lifted = Points { x: transposed(&own), ..it.points(&it.charted.lift(&own, random)) };
                parts.push((lifted, rows.iter().map(|row| pilot.weight(*row) / mean).collect()));
            }
            let logs: Vec<f64> = parts.iter().flat_map(|(it, _)| &it.log_reference).copied().collect();
            let sources: Vec<Source> = parts
                .iter()
                .map(|(it, weights)| Source { coordinates: &it.x, weights: weights.clone() })
                .collect();
            Ok(Pool::of(&sources, vec![logs; sources.len()]))
        })?;
        Ok(self.pools(pools))
    }

    /// Pilot runs at `theta`. `None` if some group's mass is infinite or zero.
    pub fn round(&mut self, theta: &[f64], last: Option<&Round>, stage: &str) -> Result<Option<Round>> {
        let total = PILOT_SIZE.max(16 * self.unknowns);
        let found = self.each_group(stage, |it, group, random| {
            let reference = match last.map(|last| &last.samplers[group].reference) {
                Some(own) if it.groups.len() > FEW_GROUPS => own.clone(),
                Some(own) => it.reference.with(own),
                None => it.reference.clone(),
            };
            let (target, count) = (
                it.charted.bind(theta, &it.groups[group].covariates),
                it.portion(group, 4 * total).min(total),
            );
            Sampler::adapt(&target, reference, count, random, it.monitor())
        })?;
        let found: Option<(Vec<_>, Vec<_>)> = found.into_iter().collect();
        Ok(found.map(|(samplers, clouds)| Round { theta: theta.to_vec(), samplers, clouds }))
    }

    /// The mean of log Z over the rows, to an error within a budget for each group. `None` if it is infinite or out of reach.
    pub fn log_mass(&mut self, theta: &[f64], aim: [f64; 2]) -> Result<Option<LogMass>> {
        let Some(round) = self.round(theta, None, "particles")? else { return Ok(None) };
        let found = self.each_group("particles for log Z", |it, group, random| {
            let target = it.charted.bind(theta, &it.groups[group].covariates);
            round.samplers[group].log_mass(&target, aim, random, &it.monitor().silent())
        })?;
        let is_reached = round.clouds.iter().all(|it| self.check_reach(it).is_ok());
        let add = |total: LogMass, (own, group): (Option<LogMass>, &Group)| {
            Some(LogMass {
                value: total.value + group.share * own?.value,
                error: total.error.hypot(group.share * own?.error),
            })
        };
        Ok(found
            .into_iter()
            .zip(self.groups.iter())
            .try_fold(LogMass { value: 0.0, error: 0.0 }, add)
            .filter(|_| is_reached))
    }

    /// By Jensen's inequality, the mean of log Z over the rows is no less than this at `theta`.
    pub fn least_log_mass(&self, round: &Round, theta: &[f64]) -> f64 {
        let bound = |(index, cloud): (usize, &Cloud)| {
            let x = self.charted.onto_domain(cloud.y()).0;
            let [new, old] =
                [theta, &round.theta].map(|theta| dot(&self.log_density(theta, index)(&x), &cloud.weights));
            self.groups[index].share * (cloud.log_mass + new - old)
        };
        round.clouds.iter().enumerate().map(bound).sum()
    }

    /// The same samplers at a `theta` nearby, with enough particles for the information to be within a few per cent.
    pub fn enlarged(&mut self, round: Round, theta: &[f64]) -> Result<Option<Round>> {
        /// With heavy-tailed statistics it takes many, so there are as many as this much work buys, within limits.
        const WORK: f64 = 5e8;
        let each = round.samplers[0].cost(&self.charted.bind(theta, &self.groups[0].covariates), 1)
            + 20.0 * self.unknowns.pow(2) as f64;
        let total = ((WORK / each) as usize).clamp(8 * PILOT_SIZE, 48 * PILOT_SIZE).max(60 * self.unknowns);
        let quiet = self.monitor().silent();
        let clouds = self.each_group("particles for the information", |it, group, random| {
            let (sampler, target) =
                (&round.samplers[group], it.charted.bind(theta, &it.groups[group].covariates));
            let count = if it.unknowns == 0 { FEWEST } else { it.portion(group, total) };
            let size = sampler.run_size(count.min(RUN_SIZE));
            let run =
                |_, random: &mut FastRandom| Ok(sampler.run(&target, size, sampler.rounds().min(1), random));
            Ok(Cloud::merged(&in_parallel(count.div_ceil(size), "", random, &quiet, run)?))
        })?;
        let clouds: Option<Vec<Cloud>> = clouds.into_iter().collect();
        Ok(clouds.map(|clouds| Round { theta: theta.to_vec(), clouds, ..round }))
    }

    /// The particles of these rounds, which find any mass that θ has put where there are no rows, with draws of the
    /// reference. Fails if they cannot stand for the mass.
    pub fn pooled(&mut self, rounds: &[&Round]) -> Result<Vec<Pool>> {
        self.each_group("pooling the particles", |it, group, random| {
            let count = it.portion(group, PILOT_SIZE) / 2;
            let mut parts = vec![(it.points(&it.reference.draw(count, random)), vec![1.0; count])];
            for cloud in rounds.iter().map(|round| &round.clouds[group]) {
                it.check_reach(cloud)?;
                let effective = dot(&cloud.weights, &cloud.weights).recip();
                parts.push((it.points(cloud.y()), cloud.weights.iter().map(|it| it * effective).collect()));
            }
            let mut logs = vec![parts.iter().flat_map(|(it, _)| &it.log_reference).copied().collect()];
            for round in rounds {
                let log_density = it.log_density(&round.theta, group);
                let values = parts.iter().flat_map(|(it, _)| log_density(&it.x));
                logs.push(values.map(|it| it - round.clouds[group].log_mass).collect());
            }
            let sources: Vec<Source> = parts
                .iter()
                .map(|(it, weights)| Source { coordinates: &it.x, weights: weights.clone() })
                .collect();
            Ok(Pool::of(&sources, logs))
        })
    }

    /// Beside a strong pole, much of the mass lies within rounding of the boundary.
    fn check_reach(&self, cloud: &Cloud) -> Result<()> {
        const MOST_LOST: f64 = 2e-3;
        let chart = self.charted.chart();
        let clamps: Vec<_> = (0..chart.size).map(|axis| chart.clamp(axis)).collect();
        let is_lost = |row: &usize| cloud.y().row(*row).iter().zip(&clamps).any(|(y, clamp)| clamp(*y) != *y);
        let lost: f64 = (0..cloud.weights.len()).filter(is_lost).map(|row| cloud.weights[row]).sum();
        if lost > MOST_LOST && self.problem.model.domain.has_edges() {
            return Err(failure!(
                NotConverged,
                "the likelihood is out of reach: much of the model's mass lies within rounding of the boundary"
            ));
        }
        Ok(())
    }

    /// The mean over the rows of the log of their pool's effective size.
    pub fn log_effective_size(&self, pools: &Pools, theta: &[f64]) -> f64 {
        let own = |(index, group): (usize, &Group)| {
            let masses =
                pools.get(&group.covariates).map(|it| it.log_masses(&self.log_density(theta, index)));
            group.share
                * masses.and_then(|it| normalized(&it)).map_or(f64::NAN, |(it, _)| -dot(&it, &it).ln())
        };
        self.groups.iter().enumerate().par_map(own).collect::<Vec<f64>>().iter().sum()
    }
}

/// The modelled values of some rows, each as likely as its weight.
fn typical_points(problem: &Problem, random: &mut FastRandom) -> Vec<Vec<f64>> {
    let pilot = problem.rows.pilot();
    let point = |row: usize| pilot.point(row)[..pilot.layout.dimension].to_vec();
    let Some(weights) = pilot.weights() else {
        return (0..pilot.len().min(REFERENCE_ROWS)).map(point).collect();
    };
    let count = pilot.total_weight().max(pilot.len() as f64).min(REFERENCE_ROWS as f64);
    let (mut points, mut reached) = (Vec::new(), random.random::<f64>());
    let spacing = pilot.total_weight() / count;
    for (row, weight) in weights.iter().enumerate() {
        reached += weight / spacing;
        points.resize(reached as usize, point(row));
    }
    points.resize(points.len().max(1), point(0));
    points
}
