//! Draws from a discrete model that has too many states to list.

use rand::{Rng, RngExt};

use super::{ChainDiagnostics, Run, Schedule, Sweep, Target};
use crate::base::Result;
use crate::data::Columns;
use crate::domain::Domain;

/// They fill the tape's shortest block, and start apart, so that separated modes show.
const CHAINS: usize = 64;
/// Draws are kept two correlation times apart, which makes them nearly independent.
const SCHEDULE: Schedule =
    Schedule { warm_up: 1000, trial: Some((200, |time| 2.0 * time)), fewest_draws: 200 };
/// The warm-up tunes the moves again after so many sweeps.
const TUNING_SWEEPS: usize = 250;

impl Sweep {
    pub fn draw(
        &self,
        target: &Target,
        count: usize,
        random: &mut impl Rng,
    ) -> Result<(Columns, ChainDiagnostics)> {
        let Target { density, domain, extent, covariates, given, check_mass } = target;
        let mut chains: Columns = Vec::new();
        for [centre, scale] in *extent {
            let start = |_| match domain {
                Domain::Binary => [-1.0, 1.0][random.random_range(0..2)],
                _ => (centre.max(0.0) + scale * random.random_range(-1.0..1.0)).round().max(0.0),
            };
            chains.push((0..CHAINS).map(start).collect());
        }
        let mut widths: Vec<f64> = extent.iter().map(|[_, scale]| *scale).collect();
        check_mass(&chains.iter().map(|column| column[0]).collect::<Vec<_>>(), &widths)?;
        chains.extend(covariates.iter().map(|value| vec![*value; CHAINS]));
        let advance = |Run { warm_up, length, thinning }| {
            for _ in 0..warm_up / TUNING_SWEEPS {
                widths = self.tune(&density.params, &widths, &chains, random);
                widths.iter_mut().for_each(|width| *width = width.max(1.0));
                self.bind(&density.params, &widths).run(&mut chains, TUNING_SWEEPS, None, random);
            }
            if !density.given(covariates)(&chains[..extent.len()]).iter().all(|it| it.is_finite()) {
                return Err(failure!(NotFinite, "no chain can run: the density is not finite{given}"));
            }
            let bound = self.bind(&density.params, &widths);
            let mut traces = vec![vec![Vec::new(); extent.len()]; CHAINS];
            for _ in 0..length {
                bound.run(&mut chains, thinning, None, random);
                for (chain, trace) in traces.iter_mut().enumerate() {
                    trace.iter_mut().zip(&chains).for_each(|(trace, column)| trace.push(column[chain]));
                }
            }
            Ok(traces)
        };
        SCHEDULE.draw(CHAINS, count, advance, ChainDiagnostics::new)
    }
}
