//! Minimum kernel Stein discrepancy: minimises the mean of k₀(xᵢ,xⱼ) = Σ⟨ξ(xᵢ), ξ(xⱼ)⟩ over i ≠ j.
//!
//! It assumes a continuous density, and that q·m vanishes far away. Barp, Briol, Duncan, Girolami and
//! Mackey (2019) define it. Their kernel k·B with B = LLᵀ is the plain kernel with mL in place of m, and their
//! diagonal kernel gives each column of m a kernel of its own. ψᵢ is twice the mean of ∇θ k₀(xᵢ,xⱼ) over j ≠ i.

use std::sync::{Mutex, MutexGuard, PoisonError};

use faer::Mat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Tape};

use super::KernelSpace;
use super::exact::{AllPairs, ExactEquations};
use super::features::{Features, Pair};
use super::landmarks::{LandmarkEquations, Landmarks};
use super::totals::{PairMatrices, Totals};
use crate::base::{Monitor, Result, Setting};
use crate::data::{Block, Chunk, Encoded, Reduction, Rows};
use crate::estimator::{Derivatives, Estimating, Loss, Points, Rank};
use crate::inference::Equations;
use crate::kernel::{Panel, RadialKernel, TILE, Tile};
use crate::model::Form;
use crate::solve::{Expansion, Objective};

/// The most rows times features that the exact engine holds: 2 GB.
const MAX_EXACT_VALUES: usize = 250_000_000;

enum Engine {
    Exact(Chunk),
    Landmarks(Landmarks),
}

pub(crate) struct KernelDiscrepancy<'a> {
    rows: &'a Rows,
    kernels: Vec<RadialKernel>,
    values: Features,
    with_derivatives: Features,
    engine: Engine,
    /// The number of ordered pairs of distinct observations.
    pairs: f64,
    is_quadratic: bool,
    held: Vec<f64>,
    /// The landmark sums of the last expansion, if they are linear in θ. They spare ψ a pass over the rows.
    linear_sums: Mutex<Option<SumsAt>>,
}

#[derive(Clone)]
struct SumsAt {
    theta: Vec<f64>,
    sums: Vec<Mat<f64>>,
}

/// Sums over pairs of distinct observations, and over each observation paired with itself.
pub(super) struct PairSums {
    pub distinct: Totals,
    /// The exact engine fills only its metric and its size.
    pub own: Totals,
    /// The relative rounding error.
    pub precision: f64,
}

impl PairSums {
    /// The metric keeps the diagonal, without which it can be indefinite.
    fn mean(self, pairs: f64) -> Expansion {
        let (Self { distinct, own, precision }, mean) = (self, pairs.recip());
        let (value, size) = (mean * distinct.value, 2.0 * mean * (distinct.size + own.size).abs());
        Expansion {
            value,
            gradient: distinct.gradient.iter().map(|sum| mean * sum).collect(),
            hessian: mean * (&distinct.gram + distinct.curvature),
            metric: Some(mean * (distinct.gram + own.gram)),
            size,
            noise: precision * (size + value.abs()),
        }
    }
}

impl<'a> KernelDiscrepancy<'a> {
    pub fn new(
        form: &mut Form,
        space: &KernelSpace,
        derivatives: &Derivatives,
        rows: &'a Rows,
    ) -> Result<Self> {
        let pairs = rows.n().powi(2) - own_pairs(rows)?;
        if pairs <= 0.0 {
            return Err(failure!(TooLittleData, "a kernel Stein discrepancy needs two rows or more"));
        }
        let values = Features::new(form, space, None)?;
        let is_quadratic = matches!(derivatives, Derivatives::Second) && space.diffusion.is_linear(form);
        let derivatives = if is_quadratic { &Derivatives::First } else { derivatives };
        let with_derivatives = Features::new(form, space, Some(derivatives))?;
        let engine = match space.rank {
            Rank::Landmarks(rank) => {
                let coordinates = Tape::compile(&form.graph, &[], &space.coordinates);
                Engine::Landmarks(Landmarks::new(rows, &space.kernels, &coordinates, rank, space.seed)?)
            }
            _ if rows.len().saturating_mul(with_derivatives.tape.stores()) > MAX_EXACT_VALUES => {
                return Err(invalid!(
                    "rows times features pass the limit of {MAX_EXACT_VALUES} for all pairs; give {} a number",
                    Setting::Rank
                ));
            }
            _ => Engine::Exact(rows.all()?),
        };
        let (kernels, held, linear_sums) = (space.kernels.clone(), Vec::new(), Mutex::default());
        Ok(Self { rows, kernels, values, with_derivatives, engine, pairs, is_quadratic, held, linear_sums })
    }

    fn params(&self, theta: &[f64]) -> Vec<f64> {
        [theta, &self.held].concat()
    }

    fn linear_sums(&self) -> MutexGuard<'_, Option<SumsAt>> {
        self.linear_sums.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// With `diagonal`, the value takes in each observation's pair with itself.
    fn sums(&self, features: &Features, theta: &[f64], count: usize, diagonal: bool) -> Result<PairSums> {
        let params = self.params(theta);
        match &self.engine {
            Engine::Landmarks(landmarks) => {
                let tape = features.tape.bind(&params);
                let sums = landmarks.feature_sums(self.rows, features, &tape)?;
                let mut pair_sums = landmarks.sums(features, &tape, &sums, count);
                if diagonal {
                    pair_sums.distinct.value += pair_sums.own.value;
                }
                *self.linear_sums() =
                    (self.is_quadratic && count > 0).then(|| SumsAt { theta: theta.to_vec(), sums });
                Ok(pair_sums)
            }
            Engine::Exact(rows) => {
                let pairs = AllPairs::new(features, &self.kernels, &params, &rows.block());
                pairs.sums(count, if diagonal { |_| 0.0 } else { own_weight }, self.rows.monitor())
            }
        }
    }

    /// The sums and the number of pairs. A weight in a sample counts draws of one observation, so none of
    /// them are paired.
    fn on_sample(
        &self,
        features: &Features,
        sample: &Block,
        theta: &[f64],
        count: usize,
        diagonal: bool,
    ) -> Result<(PairSums, f64)> {
        let weights = || (0..sample.len()).map(|row| sample.weight(row));
        let pairs = weights().sum::<f64>().powi(2) - weights().map(|weight| weight * weight).sum::<f64>();
        let all_pairs = AllPairs::new(features, &self.kernels, &self.params(theta), sample);
        let own: fn(f64) -> f64 = if diagonal { |_| 0.0 } else { |weight| weight * weight };
        Ok((all_pairs.sums(count, own, &Monitor::default())?, pairs))
    }
}

impl Objective for KernelDiscrepancy<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        Ok(self.sums(&self.with_derivatives, theta, theta.len(), false)?.mean(self.pairs))
    }

    fn value(&self, theta: &[f64]) -> Result<f64> {
        self.search_value(None, theta, false)
    }

    fn is_quadratic(&self) -> bool {
        self.is_quadratic
    }

    fn n(&self) -> f64 {
        self.rows.n()
    }
}

impl Estimating for KernelDiscrepancy<'_> {
    fn equations(&self, theta: &[f64], points: Points) -> Result<Box<dyn Equations + '_>> {
        let (features, params, n) = (&self.with_derivatives, self.params(theta), self.rows.n());
        let partners = if points == Points::OfTheFit { self.pairs / n } else { n };
        let psi =
            Psi { tape: features.tape.bind(&params), count: theta.len(), factor: 2.0 / partners, points };
        Ok(match &self.engine {
            Engine::Landmarks(landmarks) => {
                let earlier = self.linear_sums().clone();
                let sums = match earlier {
                    Some(SumsAt { theta: from, mut sums }) => {
                        let step: Vec<f64> = theta.iter().zip(from).map(|(to, from)| to - from).collect();
                        features.shift_sums(&mut sums, &step);
                        sums
                    }
                    None => landmarks.feature_sums(self.rows, features, &psi.tape)?,
                };
                Box::new(LandmarkEquations::new(landmarks, features, &sums, psi))
            }
            Engine::Exact(rows) => {
                let data = AllPairs::new(features, &self.kernels, &params, &rows.block());
                Box::new(ExactEquations::new(data, &rows.block(), psi))
            }
        })
    }
}

impl Loss for KernelDiscrepancy<'_> {
    fn hold(&mut self, values: Vec<f64>) {
        self.held = values;
        *self.linear_sums() = None;
    }

    fn expand_sample(&self, sample: &Block, theta: &[f64]) -> Result<Expansion> {
        let (sums, pairs) = self.on_sample(&self.with_derivatives, sample, theta, theta.len(), false)?;
        let expansion = sums.mean(pairs);
        // The information metric is half the Hessian's first part.
        Ok(Expansion { metric: Some(0.5 * expansion.metric()), size: expansion.size / 2.0, ..expansion })
    }

    /// The mean over distinct pairs falls without bound as a pole nears a row. With the diagonal it is a
    /// squared norm, and rows repel the pole instead.
    fn search_value(&self, sample: Option<&Block>, theta: &[f64], guarded: bool) -> Result<f64> {
        let (sums, pairs) = match sample {
            Some(sample) => self.on_sample(&self.values, sample, theta, 0, guarded)?,
            None => (self.sums(&self.values, theta, 0, guarded)?, self.pairs),
        };
        Ok(sums.distinct.value / pairs)
    }

    fn rank(&self) -> Option<Rank> {
        Some(match &self.engine {
            Engine::Exact(_) => Rank::Exact,
            Engine::Landmarks(landmarks) => Rank::Landmarks(landmarks.rank()),
        })
    }
}

/// The part of computing ψ that the engines share.
#[derive(Serialize, Deserialize)]
pub(super) struct Psi<'a> {
    pub tape: BoundTape<'a>,
    pub count: usize,
    pub factor: f64,
    pub points: Points,
}

impl Psi<'_> {
    /// `potentials` is given each panel of the block, after the number of its first row.
    pub fn columns(
        &self,
        block: &Block,
        pairs: &[Pair],
        potentials: impl Fn(&mut Tile, usize, &Panel) -> PairMatrices + Sync,
    ) -> Vec<f64> {
        let panels: Vec<Panel> = Panel::split(&self.tape, block).collect();
        let all: Vec<PairMatrices> = (panels.par_iter().enumerate().with_min_len(4))
            .map_init(Tile::new, |tile, (index, panel)| potentials(tile, index * TILE, panel))
            .collect();
        let mut psi = vec![0.0; self.count * block.len()];
        for (index, (panel, potentials)) in panels.iter().zip(all).enumerate() {
            potentials.add_gradients(panel, pairs, |unknown, row, term| {
                psi[unknown * block.len() + index * TILE + row] += self.factor * term;
            });
        }
        psi
    }
}

/// Of the w² pairs of a row with itself, w pair an observation with itself; all do, if w is a fraction.
pub(crate) fn own_weight(weight: f64) -> f64 {
    weight.min(weight * weight)
}

pub(crate) fn own_pairs(rows: &Rows) -> Result<f64> {
    if rows.layout().weighted { rows.fold(&OwnPairs) } else { Ok(rows.n()) }
}

#[derive(Serialize, Deserialize)]
pub(super) struct OwnPairs;

impl Reduction for OwnPairs {
    type Partial = f64;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<f64> {
        Ok((0..block.len()).map(|row| own_weight(block.weight(row))).sum())
    }

    fn merge(&self, total: &mut f64, next: f64) {
        *total += next;
    }

    fn partial_size(&self) -> usize {
        1
    }
}
