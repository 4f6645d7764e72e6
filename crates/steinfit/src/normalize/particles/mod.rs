//! The mass of a density, and draws from it, in any dimension: particles are tempered from a reference law to it.

mod frame;
mod histogram;
mod mixture;
mod modes;
mod moves;
mod pool;
mod reference;
mod runs;
mod target;
mod tempering;
mod tuning;

use faer::Mat;

use crate::base::{Monitor, Result, Stream, spawn};
pub(crate) use modes::Survey;
pub(crate) use pool::{Pool, Pools, Source};
pub(crate) use reference::Reference;
pub(crate) use runs::{BUDGET, LOG_MASS_ERROR, RUN_SIZE, RUNS, in_parallel, mean_mass};
pub(crate) use target::{Bound, Charted, Costs, Space, Target, work};
pub(crate) use tempering::{Cloud, Sampler};

/// Particles in a pilot run.
pub(crate) const PILOT_SIZE: usize = 2048;

/// log Z, given some points y that show where the mass is. `None` if it is infinite or zero.
pub(crate) fn log_mass_near(target: &dyn Target, y: &Mat<f64>) -> Result<Option<f64>> {
    let (mut random, monitor) = (spawn(&mut Stream::Particles.generator(0, 0)), Monitor::default());
    let reference = Reference::fit(y, target.space(), &mut random);
    let Some((sampler, _)) = Sampler::adapt(target, reference, PILOT_SIZE, &mut random, &monitor)? else {
        return Ok(None);
    };
    Ok(sampler.log_mass(target, [LOG_MASS_ERROR, BUDGET], &mut random, &monitor)?.map(|it| it.value))
}
