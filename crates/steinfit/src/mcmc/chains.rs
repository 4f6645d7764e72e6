//! The No-U-Turn sampler, on a chart of the domain.

use std::collections::HashMap;

use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use steinfit_expr::{BoundTape, Node, Tape, Wrt};

use super::{ChainDiagnostics, Law};
use crate::base::error::Result;
use crate::data::{at_points, transposed};
use crate::domain::{Chart, Domain, Purpose};
use crate::model::{Model, dense};
use crate::normalize::{Columns, Mode, climb, find_infinite_mass};

const CHAINS: usize = 4;
/// Climbs times coordinates.
const CLIMB_BUDGET: usize = 240;
/// A mode whose log mass is so far below the heaviest adds nothing. Each coordinate's width adds 1 of doubt.
const SLIGHT: f64 = 5.0;
const WARM_UP: usize = 1000;
/// Fewer would make the diagnostics unreliable, so a small sample is thinned from these.
const FEWEST_DRAWS: usize = 1000;

/// Tapes in y. Their parameters are the model's, and then the covariates.
pub(crate) struct Chains {
    chart: Chart,
    value: Tape,
    with_gradient: Tape,
    point: Tape,
    /// The coordinates on which mixing is judged. An angle would jump at its seam.
    embedded: Tape,
}

impl Chains {
    pub fn new(model: &Model) -> Result<Self> {
        let (chart, dimension) =
            (Chart::new(&model.domain, model.dimension, Purpose::Chains), model.dimension);
        let (count, log_density) = (model.parameters().len(), model.definition.log_density);
        let graph = &mut model.definition.graph.clone();
        let embedded = model.domain.embed(graph, dimension);
        let (x, log_slope) = chart.nodes(graph);
        let last_input = graph.mentioned(&[log_density], &Wrt::Inputs(0..usize::MAX)).pop().unwrap_or(0);
        let covariates: Vec<Node> =
            (dimension..=last_input).map(|input| graph.param(count + input - dimension)).collect();
        let log_density = graph.substitute_inputs(&[log_density], &[x.clone(), covariates].concat())[0];
        let (value, embedded) = (graph.add(log_density, log_slope), graph.substitute_inputs(&embedded, &x));
        let gradient = dense(graph.gradient(value, &Wrt::Inputs(0..chart.size)), chart.size);
        graph.check_size()?;
        let [value, with_gradient, point, embedded] =
            [vec![value], [vec![value], gradient].concat(), x, embedded]
                .map(|stores| Tape::compile(graph, &[], &stores));
        Ok(Self { chart, value, with_gradient, point, embedded })
    }

    pub fn run(
        &self,
        law: &Law,
        covariates: &[f64],
        count: usize,
        random: &mut ChaCha8Rng,
    ) -> Result<(Columns, ChainDiagnostics)> {
        let params = [&law.density.params, covariates].concat();
        let (target, length) = (self.with_gradient.bind(&params), count.div_ceil(CHAINS).max(FEWEST_DRAWS));
        let generators: Vec<ChaCha8Rng> = (0..CHAINS).map(|_| ChaCha8Rng::from_rng(random)).collect();
        let starts = self.starts(law, covariates, &params, random)?;
        let run = |(mut random, start): (ChaCha8Rng, &Mode)| {
            run_chain(
                Target { tape: &target, size: self.chart.size },
                &start.point,
                &start.widths,
                length,
                &mut random,
            )
            .ok_or_else(|| {
                failure!(
                    NotFinite,
                    "no chain can run: the density or its score is not finite{}",
                    law.given(covariates)
                )
            })
        };
        let results: Vec<Result<_>> = generators.into_par_iter().zip(&starts).map(run).collect();
        let (mut chains, divergences): (Vec<_>, Vec<_>) = results.into_iter().collect::<Result<_>>()?;
        if law.model.domain == Domain::Sphere {
            chains.iter_mut().for_each(|chain| self.try_antipodes(chain, &params, random));
        }

        let traces: Vec<Columns> =
            chains.iter().map(|chain| transposed(&at_points(&self.embedded.bind(&[]), chain))).collect();
        let diagnostics = ChainDiagnostics::new(
            &traces,
            divergences.iter().sum::<usize>() as f64 / (CHAINS * length) as f64,
        );
        // The chains take turns, so that any part of the output holds all of them.
        let rounds = count.div_ceil(CHAINS);
        let kept: Vec<Vec<f64>> =
            (0..count).map(|draw| chains[draw % CHAINS][draw / CHAINS * length / rounds].clone()).collect();
        Ok((transposed(&at_points(&self.point.bind(&[]), &kept)), diagnostics))
    }

    /// Axes have two opposite modes, which no chain crosses between. Barker's rule for x → −x preserves the law.
    fn try_antipodes(&self, draws: &mut [Vec<f64>], params: &[f64], random: &mut impl Rng) {
        let (tape, opposite): (_, Vec<Vec<f64>>) =
            (self.value.bind(params), draws.iter().map(|y| y.iter().map(|it| -it).collect()).collect());
        let values = at_points(&tape, draws).into_iter().zip(at_points(&tape, &opposite));
        for ((draw, opposite), (here, there)) in draws.iter_mut().zip(opposite).zip(values) {
            if random.random::<f64>() * (1.0 + (here[0] - there[0]).exp()) < 1.0 {
                *draw = opposite;
            }
        }
    }

    /// Where each chain starts. Of the modes that climbs from random points find, these are weighty ones that lie far
    /// apart, so that the chains disagree if they cannot cross between them.
    fn starts(
        &self,
        law: &Law,
        covariates: &[f64],
        params: &[f64],
        random: &mut impl Rng,
    ) -> Result<Vec<Mode>> {
        let (size, tape) = (self.chart.size, self.value.bind(params));
        let (centres, mut scales): (Vec<f64>, Vec<f64>) =
            law.extent.iter().map(|[centre, scale]| (*centre, *scale)).unzip();
        let (centre, guess) = match law.model.domain {
            Domain::Sphere => (vec![0.0; size], vec![(size as f64).sqrt().recip(); size]),
            Domain::Torus => (vec![0.0; size], vec![0.7; size]),
            _ => (
                self.chart.locate(&centres),
                if self.chart.is_identity() { scales.clone() } else { vec![1.0; size] },
            ),
        };
        let log_density =
            |y: &[Vec<f64>]| tape.columns(&y.iter().map(Vec::as_slice).collect::<Vec<_>>(), y[0].len());
        let find = |_| {
            let scattered: Vec<f64> = centre
                .iter()
                .zip(&guess)
                .map(|(it, scale)| it + scale * random.sample::<f64, _>(StandardNormal))
                .collect();
            let is_defined = log_density(&transposed(std::slice::from_ref(&scattered)))[0].is_finite();
            climb(&log_density, if is_defined { &scattered } else { &centre }, &guess)
        };
        let climbs = if covariates.is_empty() { (CLIMB_BUDGET / size).clamp(CHAINS, 24) } else { CHAINS };
        let mut modes: Vec<Mode> = (0..climbs).map(find).collect();
        modes.sort_by(|a, b| b.log_mass().total_cmp(&a.log_mass()));
        let heaviest = modes[0].log_mass();
        let mut chosen = vec![modes[0].clone()];
        while chosen.len() < CHAINS {
            let gap = |mode: &&Mode| chosen.iter().map(|it| it.distance(mode)).fold(f64::INFINITY, f64::min);
            let weighty = modes.iter().filter(|it| it.log_mass() > heaviest - SLIGHT - size as f64);
            chosen.push(weighty.max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(&modes[0]).clone());
        }
        for mode in &chosen {
            let origin = at_points(&self.point.bind(&[]), std::slice::from_ref(&mode.point)).remove(0);
            for (axis, scale) in scales.iter_mut().enumerate() {
                *scale =
                    scale.max(if self.chart.is_identity() { mode.widths[axis] } else { origin[axis].abs() });
            }
            if let Some(fault) =
                find_infinite_mass(&law.density, &law.names, &[[&origin, covariates].concat()], &scales)
            {
                return Err(failure!(NotADensity, "the model{} is {}", law.given(covariates), fault));
            }
        }
        Ok(chosen)
    }
}

/// The draws after warm-up, and how many of them diverged.
fn run_chain(
    target: Target,
    centre: &[f64],
    spreads: &[f64],
    length: usize,
    random: &mut impl Rng,
) -> Option<(Vec<Vec<f64>>, usize)> {
    let settings = DiagNutsSettings {
        num_tune: WARM_UP as u64,
        num_draws: length as u64,
        ..DiagNutsSettings::default()
    };
    let mut chain = settings.new_chain(0, CpuMath::new(target), random).ok()?;
    (0..100).find(|attempt| {
        let place = |(centre, spread): (&f64, &f64)| {
            centre + 0.8f64.powi(*attempt) * spread * random.sample::<f64, _>(StandardNormal)
        };
        chain.set_position(&centre.iter().zip(spreads).map(place).collect::<Vec<_>>()).is_ok()
    })?;
    let (mut draws, mut divergences) = (Vec::with_capacity(length), 0);
    for index in 0..WARM_UP + length {
        let (draw, progress) = chain.draw().ok()?;
        if index >= WARM_UP {
            divergences += usize::from(progress.diverging);
            draws.push(draw.into_vec());
        }
    }
    Some((draws, divergences))
}

struct Target<'a> {
    tape: &'a BoundTape<'a>,
    size: usize,
}

/// A bad trial point, which ends one trajectory and not the chain.
#[derive(Debug, thiserror::Error)]
#[error("the density or its score is not finite")]
struct NotFinite;

impl LogpError for NotFinite {
    fn is_recoverable(&self) -> bool {
        true
    }
}

impl HasDims for Target<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.size as u64)])
    }
}

impl CpuLogpFunc for Target<'_> {
    type LogpError = NotFinite;
    type ExpandedVector = Vec<f64>;
    type FlowParameters = ();

    fn dim(&self) -> usize {
        self.size
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, NotFinite> {
        let values = self.tape.columns(&position.iter().map(std::slice::from_ref).collect::<Vec<_>>(), 1);
        gradient.copy_from_slice(&values[1..]);
        if values.iter().all(|value| value.is_finite()) { Ok(values[0]) } else { Err(NotFinite) }
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        position: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        Ok(position.to_vec())
    }
}
