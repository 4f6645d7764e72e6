//! Which way a problem's constant is found, and what the likelihood then costs.

use std::sync::Arc;

use super::constant::Order;
use super::loss::Likelihood;
use super::simulation::Simulation;
use crate::base::Result;
use crate::base::linalg::range;
use crate::data::{Block, members};
use crate::domain::Domain;
use crate::estimator::Problem;
use crate::model::Form;
use crate::normalize::particles::{Pools, work};
use crate::normalize::{Normalizer, UNKNOWN_EXTENT, treats_counts_alike};

/// These are enough to centre and scale a quadrature.
const PLACING_ROWS: usize = 256;
/// The most spins whose states are summed over, for all rows at once and for each row: by default, and if the likelihood
/// was asked for by name.
const MAX_SPINS: [[usize; 2]; 2] = [[16, 6], [20, 12]];
/// The most states of several counts that are summed over.
const MAX_COUNT_STATES: f64 = 2e6;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    Stated,
    Integral,
    Sum,
    Particles,
}

impl Measure {
    pub fn of(problem: &Problem) -> Self {
        if problem.model.definition.log_normalizer.is_some() { Self::Stated } else { Self::computed(problem) }
    }

    /// As if the model stated no constant.
    pub(super) fn computed(problem: &Problem) -> Self {
        let (Problem { model, settings, rows, .. }, per_row) = (problem, problem.has_covariates());
        let reach = |column: &&[f64]| 2.0 * range(column.iter().copied())[1] + 20.0;
        let states = || rows.pilot().columns[..model.dimension].iter().map(reach).product::<f64>();
        let is_listed = match model.domain {
            Domain::Binary => {
                model.dimension <= MAX_SPINS[usize::from(settings.insists)][usize::from(per_row)]
            }
            _ if model.domain.is_counts() && model.dimension > 1 => {
                states() <= MAX_COUNT_STATES && (model.dimension == 2 || !per_row || settings.insists)
            }
            _ => true,
        };
        match (is_listed && model.domain.is_small(model.dimension), model.domain.is_discrete()) {
            (false, _) => Self::Particles,
            (true, false) => Self::Integral,
            (true, true) => Self::Sum,
        }
    }
}

/// The integral or the sum, if the problem has one.
pub(super) fn exact(problem: &Problem) -> Option<Normalizer> {
    let Problem { model, rows, .. } = problem;
    let is_exact = Measure::computed(problem) != Measure::Particles;
    let normalizer =
        is_exact.then(|| Normalizer::new(&model.domain, &vec![UNKNOWN_EXTENT; model.dimension]))??;
    Some(normalizer.over(&rows.pilot().head(PLACING_ROWS)))
}

/// For a problem that needs no particles.
pub(super) fn loss<'a>(problem: &'a Problem, form: &mut Form, order: Order) -> Result<Likelihood<'a>> {
    // Only a normaliser gives the information that stands in for the Hessian at a kink.
    let normalizer =
        if form.log_normalizer.is_none() || order == Order::First { exact(problem) } else { None };
    let normalizer =
        normalizer.map(|it| it.integrating_counts(treats_counts_alike(&form.graph, form.log_density)));
    Likelihood::new(form, normalizer, order, &problem.rows)
}

/// How closely particles are to give a likelihood.
pub(super) enum Precision<'a> {
    /// These have been drawn before.
    Known(Arc<Pools>),
    /// Enough for standard errors.
    Fine,
    /// Enough to see a poor fit on this sample of the rows, or on all.
    Rough(Option<&'a Block<'a>>),
}

/// For any problem. By particles it holds only near `theta`.
pub(super) fn loss_near<'a>(
    problem: &'a Problem,
    form: &mut Form,
    order: Order,
    theta: &[f64],
    precision: Precision,
) -> Result<Likelihood<'a>> {
    if form.log_normalizer.is_some() || Measure::computed(problem) != Measure::Particles {
        return loss(problem, form, order);
    }
    let (groups, pools) = match precision {
        Precision::Known(pools) => (super::groups::groups(&problem.rows, None)?.into(), pools),
        Precision::Fine | Precision::Rough(_) => {
            let sample = if let Precision::Rough(sample) = precision { sample } else { None };
            let mut simulation = Simulation::new(problem, form, sample)?;
            let mut round = simulation.round(theta, None, "particles")?;
            if let Some(first) = round.take_if(|_| matches!(precision, Precision::Fine)) {
                round = simulation.enlarged(first, theta)?;
            }
            let round = round.ok_or_else(|| {
                failure!(NotADensity, "the model is not a density: its mass is infinite or zero")
            })?;
            let pools = simulation.pooled(&[&round])?;
            (simulation.groups.clone(), simulation.pools(pools))
        }
    };
    Ok(Likelihood::by_particles(form, order, &problem.rows, &groups)?.with_pools(pools))
}

/// About how many operations of a tape it takes to draw particles once, for the first `rows` rows, and to find the
/// likelihood's Hessian from them.
pub(crate) fn round_cost(problem: &Problem, rows: usize) -> f64 {
    let (mut form, pilot) = (problem.model.form(), problem.rows.pilot().head(rows));
    let distinct = if problem.has_covariates() { members(&pilot).len() } else { 1 };
    // Where many rows are alone in their group, more rows bring more groups.
    let groups = distinct as f64
        * if 2 * distinct > pilot.len() {
            rows.min(problem.rows.len()) as f64 / pilot.len() as f64
        } else {
            1.0
        };
    let (size, dimension, count) =
        (work(&form.graph, &[form.log_density]), form.dimension as f64, form.unknowns.len() as f64);
    let points = (256.0 * groups).max(60.0 * count).max(4096.0);
    let pair = if count > 30.0 && form.is_linear() { 0.12 } else { 1.5 };
    // The temperatures grow like the root of the dimension.
    (256.0 * groups).max(2048.0) * 8.0 * dimension.sqrt() * (size + 100.0 * dimension)
        + points * (4.0 * size + pair * count * count)
}
