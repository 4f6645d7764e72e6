//! Draws from a discrete model that has too many states to list.

use rand::{Rng, RngExt};

use super::{ChainDiagnostics, Law, Sweep};
use crate::base::error::Result;
use crate::domain::Domain;
use crate::normalize::{Columns, find_infinite_mass};

/// They fill the tape's shortest block, and start apart, so that separated modes show.
const CHAINS: usize = 64;
const WARM_UP_ROUNDS: usize = 4;
const WARM_UP_SWEEPS: usize = 250;
/// Fewer would make the diagnostics unreliable, so a small sample is thinned from these.
const FEWEST_DRAWS: usize = 200;
const MAX_THINNING: f64 = 50.0;

pub(crate) fn run(
    sweep: &Sweep,
    law: &Law,
    covariates: &[f64],
    count: usize,
    random: &mut impl Rng,
) -> Result<(Columns, ChainDiagnostics)> {
    let (params, dimension) = (&law.density.params, law.model.dimension);
    let mut chains: Columns = Vec::new();
    for [centre, scale] in &law.extent {
        let start = |_| match law.model.domain {
            Domain::Binary => [-1.0, 1.0][random.random_range(0..2)],
            _ => (centre.max(0.0) + scale * random.random_range(-1.0..1.0)).round().max(0.0),
        };
        chains.push((0..CHAINS).map(start).collect());
    }
    chains.extend(covariates.iter().map(|value| vec![*value; CHAINS]));
    let mut widths: Vec<f64> = law.extent.iter().map(|[_, scale]| *scale).collect();
    let origin: Vec<f64> = chains.iter().map(|column| column[0]).collect();
    if let Some(fault) = find_infinite_mass(&law.density, &law.names, &[origin], &widths) {
        return Err(failure!(NotADensity, "the model{} is {}", law.given(covariates), fault));
    }
    for _ in 0..WARM_UP_ROUNDS {
        widths = sweep.tune(params, &widths, &chains, random).into_iter().map(|it| it.max(1.0)).collect();
        sweep.bind(params, &widths).run(&mut chains, WARM_UP_SWEEPS, None, random);
    }
    if !law.density.given(covariates)(&chains[..dimension]).iter().all(|it| it.is_finite()) {
        return Err(failure!(
            NotFinite,
            "no chain can run: the density is not finite{}",
            law.given(covariates)
        ));
    }
    let bound = sweep.bind(params, &widths);
    let mut record = |length: usize, thinning: usize| {
        let mut traces: Vec<Columns> = vec![vec![Vec::with_capacity(length); dimension]; CHAINS];
        for _ in 0..length {
            bound.run(&mut chains, thinning, None, random);
            for (chain, trace) in traces.iter_mut().enumerate() {
                trace.iter_mut().zip(&chains).for_each(|(trace, column)| trace.push(column[chain]));
            }
        }
        traces
    };
    // Draws are kept two correlation times apart, which makes them nearly independent.
    let trial = ChainDiagnostics::new(&record(FEWEST_DRAWS, 1), 0.0);
    let thinning =
        (2.0 * (CHAINS * FEWEST_DRAWS) as f64 / trial.effective_size).clamp(1.0, MAX_THINNING) as usize;
    let rounds = count.div_ceil(CHAINS);
    let length = rounds.max(FEWEST_DRAWS);
    let traces = record(length, thinning);
    let kept = |axis: usize| {
        (0..count).map(|draw| traces[draw % CHAINS][axis][draw / CHAINS * length / rounds]).collect()
    };
    Ok(((0..dimension).map(kept).collect(), ChainDiagnostics::new(&traces, 0.0)))
}
