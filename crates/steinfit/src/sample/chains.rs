//! The No-U-Turn sampler, on a chart of the domain.

use std::collections::HashMap;

use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use steinfit_expr::{BoundTape, Node, Tape, Wrt};

use super::{ChainDiagnostics, Law};
use crate::domain::{Chart, Domain, Purpose};
use crate::error::{Error, Result};
use crate::inference::find_infinite_mass;
use crate::model::{Model, dense};
use crate::quadrature::{Columns, climb};
use crate::rows::{at_points, transposed};

const CHAINS: usize = 4;
const WARM_UP: usize = 1000;
/// Fewer would make the diagnostics unreliable, so a small sample is thinned from these.
const FEWEST_DRAWS: usize = 1000;

/// Tapes in y. Their parameters are the model's, and then the covariates.
pub(super) struct Chains {
    chart: Chart,
    value: Tape,
    with_gradient: Tape,
    point: Tape,
    /// The coordinates on which mixing is judged. An angle would jump at its seam.
    embedded: Tape,
}

impl Chains {
    pub fn new(model: &mut Model) -> Result<Self> {
        let (chart, dimension) =
            (Chart::new(&model.domain, model.dimension, Purpose::Chains), model.dimension);
        let (count, log_density) = (model.parameters().len(), model.definition.log_density);
        let graph = &mut model.definition.graph;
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
        let run = |mut random: ChaCha8Rng| {
            let (centre, spreads) = self.starting_region(law, covariates, &params, &mut random)?;
            run_chain(Target { tape: &target, size: centre.len() }, &centre, &spreads, length, &mut random)
                .ok_or_else(|| {
                    Error::Estimation(format!(
                        "no chain can run: the density or its score is not finite{}",
                        law.given(covariates)
                    ))
                })
        };
        let results: Vec<Result<_>> = generators.into_par_iter().map(run).collect();
        let (chains, divergences): (Vec<_>, Vec<_>) = results.into_iter().collect::<Result<_>>()?;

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

    /// The centre and the spread of a chain's start. Each climbs from a random point, so that they can disagree.
    fn starting_region(
        &self,
        law: &Law,
        covariates: &[f64],
        params: &[f64],
        random: &mut impl Rng,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let size = self.chart.size;
        match law.model.domain {
            Domain::Sphere => return Ok((vec![0.0; size], vec![(size as f64).sqrt().recip(); size])),
            Domain::Torus => return Ok((vec![0.0; size], vec![0.7; size])),
            _ => {}
        }
        let (centres, mut scales): (Vec<f64>, Vec<f64>) =
            law.extent.iter().map(|[centre, scale]| (*centre, *scale)).unzip();
        let (tape, guess) = (
            self.value.bind(params),
            if self.chart.is_identity() { scales.clone() } else { vec![1.0; size] },
        );
        let log_density =
            |y: &[Vec<f64>]| tape.columns(&y.iter().map(Vec::as_slice).collect::<Vec<_>>(), y[0].len());
        let centre = self.chart.locate(&centres);
        let scattered: Vec<f64> = centre
            .iter()
            .zip(&guess)
            .map(|(it, scale)| it + scale * random.sample::<f64, _>(StandardNormal))
            .collect();
        let is_defined = log_density(&transposed(std::slice::from_ref(&scattered)))[0].is_finite();
        let mode = climb(&log_density, if is_defined { &scattered } else { &centre }, &guess);
        let origin = at_points(&self.point.bind(&[]), std::slice::from_ref(&mode.point)).remove(0);
        for (axis, scale) in scales.iter_mut().enumerate() {
            *scale = scale.max(if self.chart.is_identity() { mode.widths[axis] } else { origin[axis].abs() });
        }
        if let Some(fault) =
            find_infinite_mass(&law.density, &law.names, &[[&origin, covariates].concat()], &scales)
        {
            return Err(Error::Estimation(format!("the model{} is {fault}", law.given(covariates))));
        }
        Ok((mode.point, mode.widths))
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
