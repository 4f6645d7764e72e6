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

use super::EXACT_ROWS;
use super::KernelSpace;
use super::exact::{AllPairs, ExactEquations, OwnWeight, Potentials};
use super::features::{Features, Pair};
use super::landmarks::{LandmarkEquations, Landmarks};
use super::totals::{PairMatrices, Totals};
use crate::base::linalg::{Factor, quadratic_form};
use crate::base::{Monitor, Result, Setting};
use crate::data::{Block, Chunk, Encoded, Reduction, Rows};
use crate::estimator::{Derivatives, Estimating, Loss, Points, Rank};
use crate::inference::Equations;
use crate::kernel::{Panel, RadialKernel, Scratch, TILE};
use crate::model::Form;
use crate::solve::{CLOSE, Expansion, Objective};

/// The most rows times features that the exact engine holds: 2 GB.
const MAX_EXACT_VALUES: usize = 250_000_000;

/// The last step where a pass over all pairs is dear. It leaves an error in the sixth digit, and in a standard error's third.
const DEAR_STEP: f64 = 1e-6;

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
    /// It spares ψ a pass over the rows.
    last: Mutex<Option<LastPass>>,
}

/// What the last expansion left.
struct LastPass {
    theta: Vec<f64>,
    /// Over the model's size.
    metric: Mat<f64>,
    sums: Kept,
}

enum Kept {
    Potentials(Potentials),
    FeatureSums(Vec<Mat<f64>>),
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
        let (kernels, held, last) = (space.kernels.clone(), Vec::new(), Mutex::default());
        Ok(Self { rows, kernels, values, with_derivatives, engine, pairs, is_quadratic, held, last })
    }

    fn params(&self, theta: &[f64]) -> Vec<f64> {
        [theta, &self.held].concat()
    }

    fn last(&self) -> MutexGuard<'_, Option<LastPass>> {
        self.last.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn all_pairs<'b>(&'b self, features: &'b Features, theta: &[f64], rows: &Block) -> AllPairs<'b> {
        AllPairs::new(features, &self.kernels, &self.params(theta), rows)
    }

    /// With the sums of the features.
    fn by_landmarks(
        &self,
        landmarks: &Landmarks,
        features: &Features,
        theta: &[f64],
        count: usize,
    ) -> Result<(PairSums, Vec<Mat<f64>>)> {
        let tape = features.tape.bind(&self.params(theta));
        let sums = landmarks.feature_sums(self.rows, features, &tape)?;
        Ok((landmarks.sums(features, &tape, (&sums, usize::MAX), count), sums))
    }
}

/// A weight in a sample counts draws of one observation, so none of them are paired.
const OWN_IN_SAMPLE: OwnWeight = |weight| weight * weight;

fn pairs_in(sample: &Block) -> f64 {
    sample.total_weight().powi(2)
        - (0..sample.len()).map(|row| OWN_IN_SAMPLE(sample.weight(row))).sum::<f64>()
}

impl Objective for KernelDiscrepancy<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        let (features, count) = (&self.with_derivatives, theta.len());
        *self.last() = None;
        let (sums, kept) = match &self.engine {
            Engine::Landmarks(landmarks) => {
                let (sums, kept) = self.by_landmarks(landmarks, features, theta, count)?;
                (sums, Some(Kept::FeatureSums(kept)))
            }
            Engine::Exact(rows) => {
                let (sums, kept) = self.all_pairs(features, theta, &rows.block()).sums(
                    count,
                    own_weight,
                    self.rows.monitor(),
                )?;
                (sums, kept.map(Kept::Potentials))
            }
        };
        let expansion = sums.mean(self.pairs);
        *self.last() = kept.map(|sums| LastPass {
            theta: theta.to_vec(),
            metric: expansion.metric() / expansion.size,
            sums,
        });
        Ok(expansion)
    }

    fn value(&self, theta: &[f64]) -> Result<f64> {
        self.search_value(None, theta, false)
    }

    fn closeness(&self) -> f64 {
        if matches!(self.engine, Engine::Exact(_)) && self.rows.len() > EXACT_ROWS {
            DEAR_STEP
        } else {
            CLOSE
        }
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
        // Over Newton's last step, the features are as good as linear.
        let last = self.last();
        let kept = last.as_ref().and_then(|LastPass { theta: from, metric, sums }| {
            let step: Vec<f64> = theta.iter().zip(from).map(|(to, from)| to - from).collect();
            (self.is_quadratic || quadratic_form(metric, &step) <= 10.0 * self.closeness())
                .then_some((sums, step))
        });
        Ok(match &self.engine {
            Engine::Landmarks(landmarks) => {
                let sums = match kept {
                    Some((Kept::FeatureSums(sums), step)) => features.shifted_sums(sums.clone(), &step),
                    _ => landmarks.feature_sums(self.rows, features, &psi.tape)?,
                };
                Box::new(LandmarkEquations::new(landmarks, features, &sums, psi))
            }
            Engine::Exact(rows) => {
                let gradients = match kept {
                    Some((Kept::Potentials(it), step)) if points == Points::OfTheFit => {
                        Some(it.gradients(features, &step))
                    }
                    _ => None,
                };
                let data = self.all_pairs(features, theta, &rows.block());
                Box::new(ExactEquations::new(data, &rows.block(), psi, gradients))
            }
        })
    }
}

impl Loss for KernelDiscrepancy<'_> {
    fn hold(&mut self, values: Vec<f64>) {
        self.held = values;
        *self.last() = None;
    }

    fn expand_sample(&self, sample: &Block, theta: &[f64]) -> Result<Expansion> {
        let pairs = self.all_pairs(&self.with_derivatives, theta, sample);
        let expansion = pairs.sums(theta.len(), OWN_IN_SAMPLE, &Monitor::default())?.0.mean(pairs_in(sample));
        // The information metric is half the Hessian's first part.
        Ok(Expansion { metric: Some(0.5 * expansion.metric()), size: expansion.size / 2.0, ..expansion })
    }

    /// The mean over distinct pairs falls without bound as a pole nears a row. With the diagonal it is a
    /// squared norm, and rows repel the pole instead.
    fn search_value(&self, sample: Option<&Block>, theta: &[f64], guarded: bool) -> Result<f64> {
        let exact = |rows: &Block, own: OwnWeight, monitor: &Monitor| {
            self.all_pairs(&self.values, theta, rows).value(if guarded { |_| 0.0 } else { own }, monitor)
        };
        Ok(match (sample, &self.engine) {
            (Some(sample), _) => exact(sample, OWN_IN_SAMPLE, &Monitor::default())? / pairs_in(sample),
            (None, Engine::Exact(rows)) => {
                exact(&rows.block(), own_weight, self.rows.monitor())? / self.pairs
            }
            (None, Engine::Landmarks(landmarks)) => {
                let (PairSums { distinct, own, .. }, _) =
                    self.by_landmarks(landmarks, &self.values, theta, 0)?;
                (distinct.value + if guarded { own.value } else { 0.0 }) / self.pairs
            }
        })
    }

    fn at_half_rank(&self) -> Option<Vec<f64>> {
        let (Engine::Landmarks(landmarks), Some(LastPass { theta, sums: Kept::FeatureSums(sums), .. })) =
            (&self.engine, &*self.last())
        else {
            return None;
        };
        let (features, tape) = (&self.with_derivatives, self.with_derivatives.tape.bind(&self.params(theta)));
        let there =
            landmarks.sums(features, &tape, (sums, landmarks.rank() / 2), theta.len()).mean(self.pairs);
        let step =
            Factor::new(&there.hessian).or_else(|| Factor::new(there.metric()))?.solve(&there.gradient);
        Some(theta.iter().zip(step).map(|(it, step)| it - step).collect())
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
        potentials: impl Fn(&mut Scratch, usize, &Panel) -> PairMatrices + Sync,
    ) -> Vec<f64> {
        let panels: Vec<Panel> = Panel::split(&self.tape, block).collect();
        let of_panel = |scratch: &mut Scratch, (index, panel): (usize, &Panel)| {
            let mut gradients = Mat::zeros(panel.rows, self.count);
            potentials(scratch, index * TILE, panel).add_gradients(panel, pairs, &[], &mut gradients);
            gradients
        };
        let parts: Vec<Mat<f64>> =
            panels.par_iter().enumerate().with_min_len(16).map_init(Scratch::new, of_panel).collect();
        let mut psi = Vec::with_capacity(self.count * block.len());
        for unknown in 0..self.count {
            parts
                .iter()
                .for_each(|part| psi.extend(part.col_as_slice(unknown).iter().map(|it| self.factor * it)));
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
