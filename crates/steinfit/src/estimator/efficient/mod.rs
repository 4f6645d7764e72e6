//! Optimally weighted Stein moments: one Newton step from score matching on mean Wᵀξ = 0, with W ≈ Ω⁻¹D,
//! Ω = mean ξξᵀ and D = mean ∂ξ/∂θ (Hansen 1982).
//!
//! It assumes what score matching does. A row never sets its own weights: each of five folds takes W from the
//! others, since weights that are fitted to the same rows cost more than they gain.
//!
//! In one and two dimensions ξ holds kernel features of the whole row. Above that so many would be too noisy, so ξ
//! holds features of one column at a time or, if that does better, score matching's own ψ under weights that fall
//! with distance.

mod folds;
mod unit;
mod weights;

use std::ops::Range;

use faer::Mat;
use steinfit_expr::{Node, Unary};

use super::checks::check_bounds;
use super::ksd::{Moments, Operator, residuals};
use super::mean_loss::MeanLoss;
use super::score_matching::matching_loss;
use super::{Derivatives, Diffusion, Estimating, Loss, Points, Problem, Root, Setup};
use crate::base::Result;
use crate::base::linalg::Factor;
use crate::data::{Block, Matrix, Rows, Served, Spread, Task};
use crate::domain::Domain;
use crate::inference::{Equations, OuterProducts};
use crate::kernel::{Kernel, RadialKernel, median_distance};
use crate::model::Form;
use crate::solve::{Minimum, Objective};
use folds::{FoldSums, Stacked, Weighted};
pub(super) use unit::Unit;
use weights::Weights;

const LANDMARKS_PER_DIMENSION: usize = 12;
const LANDMARKS_PER_COLUMN: usize = 8;
/// The squared distances, in robust scales a column, at which each weight on score matching has halved.
const REACHES: [f64; 2] = [1.0, 4.0];
/// Ω takes the square of this in memory, ten times over.
const MAX_MOMENTS: usize = 2000;
/// A smaller gain than this is within the noise of its own estimate.
const WORTHWHILE: f64 = 0.99;

struct Efficient<'a> {
    rows: &'a Rows,
    count: usize,
    /// Plain score matching, and then any weighted ones.
    matchings: Vec<MeanLoss<'a>>,
    features: Vec<Moments>,
}

impl<'a> Efficient<'a> {
    /// `theta` is a first estimate, from which a regression's kernel takes its trend.
    fn new(
        Setup { problem, form, diffusion, smoothness, held, .. }: &mut Setup<'a>,
        theta: &[f64],
    ) -> Result<Self> {
        let (Problem { rows, model, settings, .. }, derivatives) = (problem, &smoothness.derivatives());
        let (dimension, covariates, count) = (form.dimension, rows.layout().covariates, form.unknowns.len());
        let (axes, inputs) =
            (form.domain.embedded_dimension(dimension), form.domain.freedom(dimension) + covariates);
        if inputs > 2 && (1 + REACHES.len()) * count + LANDMARKS_PER_COLUMN * dimension > MAX_MOMENTS {
            return Err(failure!(Unavailable, "it would need more than {MAX_MOMENTS} moments"));
        }
        let (declared, has_trend) =
            (form.declared_values(theta), covariates > 0 && form.domain == Domain::Real);
        let columns: Vec<_> = (0..dimension).map(|axis| form.graph.input(axis)).collect();
        let residuals =
            has_trend.then(|| residuals(model, &mut form.graph, &declared, &columns, &rows.pilot()));
        let (coordinates, bandwidth_of) = geometry(form, residuals, &rows.pilot());
        let own_diffusion = match form.domain {
            Domain::Positive => Diffusion::diagonal((0..dimension).map(|axis| form.graph.input(axis))),
            _ => diffusion.clone(),
        };
        let operator = Operator::new(form, &own_diffusion, &coordinates);
        let mut matchings = vec![matching_loss(form, diffusion, derivatives, rows)?];
        let mut parts = vec![(operator.clone(), 0..axes, LANDMARKS_PER_DIMENSION * inputs)];
        if inputs > 2 {
            let each = axes / dimension;
            let axes_of = |j: usize| each * j..each * (j + 1);
            let alone = |j: usize| (operator.restricted(j, axes_of(j)), axes_of(j), LANDMARKS_PER_COLUMN);
            parts = (0..dimension).map(alone).collect();
            for reach in REACHES {
                let graph = &mut form.graph;
                let square = graph.dot(&coordinates[..axes], &coordinates[..axes]);
                let ratio = graph.scale((reach * axes as f64).recip(), square);
                let divisor = graph.shift(ratio, 1.0);
                let weight = graph.div(Node::ONE, divisor);
                let root = graph.sqrt(weight);
                let weighted = diffusion.clone().weighted(graph, root);
                matchings.push(matching_loss(form, &weighted, derivatives, rows)?);
            }
        }
        let compile = |(operator, axes, rank): (Operator, Range<usize>, usize)| {
            let bandwidth = bandwidth_of(axes.clone());
            let kernel = RadialKernel { family: Kernel::Imq, axes: axes.len(), covariates, bandwidth };
            Moments::new(&mut form.graph, &operator, &Derivatives::First, kernel, rank, rows, settings.seed)
        };
        matchings.iter_mut().for_each(|it| it.hold(held.clone()));
        Ok(Self { rows, count, matchings, features: parts.into_iter().map(compile).collect::<Result<_>>()? })
    }

    fn weights(&self, theta: &[f64]) -> Result<Weights> {
        let jacobians: Vec<Mat<f64>> =
            self.matchings.iter().map(|it| Ok(it.expand(theta)?.hessian)).collect::<Result<_>>()?;
        let folds = self.rows.fold(&FoldSums(self.moments(theta)))?;
        Weights::new(&folds, &jacobians)
            .ok_or_else(|| failure!(TooLittleData, "there are too few rows to weigh the moments"))
    }

    fn moments(&self, theta: &[f64]) -> Stacked<'_> {
        Stacked {
            equations: self.matchings.iter().map(|it| it.psi_at(theta)).collect(),
            features: self.features[..].into(),
            params: self.matchings[0].params(theta),
            count: self.count,
        }
    }
}

pub(super) fn serve(task: &Task) -> Served {
    task.serve::<FoldSums>().or_else(|| task.serve::<OuterProducts<Weighted>>())
}

/// The kernel's coordinates, free of units, and a function that gives the bandwidth on some of the axes.
fn geometry(
    form: &mut Form,
    residuals: Option<Vec<Node>>,
    pilot: &Block,
) -> (Vec<Node>, impl Fn(Range<usize>) -> f64 + use<>) {
    // Their distances fix a median well enough, and cost a small fit little.
    const BANDWIDTH_ROWS: usize = 300;
    let (domain, graph) = (&form.domain, &mut form.graph);
    let mut nodes = residuals.unwrap_or_else(|| domain.embed(graph, form.dimension));
    if *domain == Domain::Positive {
        nodes.iter_mut().for_each(|node| *node = graph.unary(Unary::Log, *node));
    }
    let axes = nodes.len();
    nodes.extend((form.dimension..pilot.layout.inputs()).map(|input| graph.input(input)));
    let mut sample = form.columns(&nodes, &[], pilot);
    let (domain, graph) = (&form.domain, &mut form.graph);
    let mut spreads: Vec<Spread> = sample.iter().map(|it| Spread::of(it, pilot.weights())).collect();
    if !domain.is_flat() {
        let shared = spreads[..axes].iter().map(|it| it.scale.powi(2)).sum::<f64>() / axes as f64;
        spreads[..axes].iter_mut().for_each(|it| it.scale = shared.sqrt());
    }
    sample.iter_mut().for_each(|it| it.truncate(BANDWIDTH_ROWS));
    let (scales, weights): (Vec<f64>, _) =
        (spreads.iter().map(|it| it.scale).collect(), pilot.weights().map(<[f64]>::to_vec));
    let bandwidth_of = move |axes: Range<usize>| {
        let columns: Vec<&[f64]> = sample[axes.clone()].iter().map(Vec::as_slice).collect();
        median_distance(&columns, &scales[axes], weights.as_deref())
    };
    // A kernel has a bandwidth of 1 on covariates.
    let spacing = if nodes.len() > axes { bandwidth_of(axes..nodes.len()) } else { 1.0 };
    for (index, (node, spread)) in nodes.iter_mut().zip(spreads).enumerate() {
        let deviation = graph.shift(*node, -spread.centre);
        *node = graph.scale((spread.scale * if index < axes { 1.0 } else { spacing }).recip(), deviation);
    }
    (nodes, bandwidth_of)
}

impl Root for Efficient<'_> {
    /// Fails, with the reason, if the step would not improve on score matching.
    fn solve(&self, setup: &mut Setup, start: &[f64]) -> Result<Minimum> {
        let Weights { mean, variance_ratio, .. } = self.weights(start)?;
        let theta: Vec<f64> = start.iter().zip(mean).map(|(value, step)| value - step).collect();
        if variance_ratio > WORTHWHILE {
            return Err(failure!(Unavailable, "its variances would be {variance_ratio:.2} times as large"));
        }
        check_bounds(&setup.problem.model, &setup.form.declared_values(&theta))
            .map_err(|_| failure!(Unavailable, "its step would take a parameter out of bounds"))?;
        Ok(Minimum { hessian: Some(Factor::identity(theta.len())), ..Minimum::at(theta, 1) })
    }
}

impl Estimating for Efficient<'_> {
    fn equations(&self, theta: &[f64], _: Points) -> Result<Box<dyn Equations + '_>> {
        let weights = self.weights(theta)?.by_fold.into_iter().map(Matrix).collect();
        Ok(Box::new(Weighted { weights, moments: self.moments(theta) }))
    }
}
