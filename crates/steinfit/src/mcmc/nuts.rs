//! The No-U-Turn sampler, on a chart of the domain.

use std::collections::HashMap;

use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use steinfit_expr::{BoundTape, Node, Tape, Wrt};

use super::{ChainDiagnostics, Mode, Run, Schedule, Target, climb};
use crate::base::{Random, Result};
use crate::data::{Columns, at_columns, at_points, stored_columns, transposed};
use crate::domain::{Chart, Domain, Purpose};
use crate::model::{Model, dense};

const CHAINS: usize = 4;
/// Climbs times coordinates.
const CLIMB_BUDGET: usize = 240;
/// A mode whose log mass is so far below the heaviest adds nothing. Each coordinate's width adds 1 of doubt.
const SLIGHT: f64 = 5.0;
const SCHEDULE: Schedule = Schedule { warm_up: 1000, trial: None, fewest_draws: 1000 };

/// Tapes in y. Their parameters are the model's, and then the covariates.
pub(crate) struct Nuts {
    chart: Chart,
    value: Tape,
    with_gradient: Tape,
    point: Tape,
    /// The coordinates on which mixing is judged. An angle would jump at its seam.
    embedded: Tape,
}

impl Nuts {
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

    pub fn draw(
        &self,
        target: &Target,
        count: usize,
        random: &mut Random,
    ) -> Result<(Columns, ChainDiagnostics)> {
        let (params, given) = ([&target.density.params, target.covariates].concat(), &target.given);
        let (tape, mut divergent) = (self.with_gradient.bind(&params), 0.0);
        let generators: Vec<Random> = (0..CHAINS).map(|_| Random::from_rng(random)).collect();
        let starts = self.starts(target, &params, random)?;
        // With no trial, this is called once.
        let advance = |run: Run| {
            let chain = |(mut random, start)| run_chain(&tape, start, run, &mut random);
            let results: Option<Vec<_>> = generators.par_iter().cloned().zip(&starts).map(chain).collect();
            let not_finite =
                || failure!(NotFinite, "no chain can run: the density or its score is not finite{given}");
            let (mut chains, divergences): (Vec<_>, Vec<_>) =
                results.ok_or_else(not_finite)?.into_iter().unzip();
            divergent = divergences.iter().sum::<usize>() as f64 / (CHAINS * run.length) as f64;
            if *target.domain == Domain::Sphere {
                chains.iter_mut().for_each(|chain| self.try_antipodes(chain, &params, random));
            }
            Ok(chains.iter().map(|chain| transposed(chain)).collect())
        };
        let mapped = |map: &Tape, y: &Columns| stored_columns(&map.bind(&[]), y);
        let diagnose = |traces: &[Columns]| {
            ChainDiagnostics::new(&traces.iter().map(|y| mapped(&self.embedded, y)).collect::<Vec<_>>())
        };
        let (y, diagnostics) = SCHEDULE.draw(CHAINS, count, advance, diagnose)?;
        Ok((mapped(&self.point, &y), ChainDiagnostics { divergent, ..diagnostics }))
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
    fn starts(&self, target: &Target, params: &[f64], random: &mut impl Rng) -> Result<Vec<Mode>> {
        let (size, tape) = (self.chart.size, self.value.bind(params));
        let (centres, mut scales): (Vec<f64>, Vec<f64>) =
            target.extent.iter().map(|[centre, scale]| (*centre, *scale)).unzip();
        let (centre, guess) = match target.domain {
            Domain::Sphere => (vec![0.0; size], vec![(size as f64).sqrt().recip(); size]),
            Domain::Torus => (vec![0.0; size], vec![0.7; size]),
            _ if self.chart.is_identity() => (self.chart.locate(&centres), scales.clone()),
            _ => (self.chart.locate(&centres), vec![1.0; size]),
        };
        let log_density = |y: &[Vec<f64>]| at_columns(&tape, y);
        let find = |_| {
            let scattered = jittered(&centre, &guess, 1.0, random);
            let is_defined = log_density(&transposed(std::slice::from_ref(&scattered)))[0].is_finite();
            climb(&log_density, if is_defined { &scattered } else { &centre }, &guess)
        };
        let climbs =
            if target.covariates.is_empty() { (CLIMB_BUDGET / size).clamp(CHAINS, 24) } else { CHAINS };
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
            (target.check_mass)(&origin, &scales)?;
        }
        Ok(chosen)
    }
}

/// A normal point about `centre`, at this share of each spread.
fn jittered(centre: &[f64], spreads: &[f64], share: f64, random: &mut impl Rng) -> Vec<f64> {
    let place =
        |(centre, spread): (&f64, &f64)| centre + share * spread * random.sample::<f64, _>(StandardNormal);
    centre.iter().zip(spreads).map(place).collect()
}

/// The draws after warm-up, and how many of them diverged.
fn run_chain(
    tape: &BoundTape,
    start: &Mode,
    run: Run,
    random: &mut Random,
) -> Option<(Vec<Vec<f64>>, usize)> {
    let (num_tune, num_draws) = (run.warm_up as u64, run.length as u64);
    let settings = DiagNutsSettings { num_tune, num_draws, ..DiagNutsSettings::default() };
    let math = CpuMath::new(LogDensity { tape, size: start.point.len() });
    let mut chain = settings.new_chain(0, math, random).ok()?;
    let mut shares = (0..100).map(|attempt| 0.8f64.powi(attempt));
    shares
        .find(|share| chain.set_position(&jittered(&start.point, &start.widths, *share, random)).is_ok())?;
    let (mut draws, mut divergences) = (Vec::with_capacity(run.length), 0);
    for index in 0..run.warm_up + run.length {
        let (draw, progress) = chain.draw().ok()?;
        if index >= run.warm_up {
            divergences += usize::from(progress.diverging);
            draws.push(draw.into_vec());
        }
    }
    Some((draws, divergences))
}

struct LogDensity<'a> {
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

impl HasDims for LogDensity<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.size as u64)])
    }
}

impl CpuLogpFunc for LogDensity<'_> {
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

    fn expand_vector<R: Rng + ?Sized>(&mut self, _: &mut R, y: &[f64]) -> Result<Vec<f64>, CpuMathError> {
        Ok(y.to_vec())
    }
}
