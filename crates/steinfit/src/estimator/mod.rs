//! Estimators. Each turns a model and rows into an objective, and into an estimating function ψ for
//! each row. None knows a family of densities.

mod contrast;
mod diffusion;
mod divergence;
mod efficient;
mod ksd;
mod likelihood;
mod neighbour_loss;
mod robust;
mod score_matching;

use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Graph, Node, Sparse, Wrt};

use crate::base::error::Result;
use crate::data::{Block, Lent, Served, Task};
use crate::options::Rank;
use crate::solve::{Expansion, Objective};
pub(crate) use contrast::Contrast;
pub(crate) use diffusion::Diffusion;
pub(crate) use divergence::{ChainSettings, ContrastiveDivergence, MAX_UNKNOWNS_WITH_ERRORS};
pub(crate) use efficient::Efficient;
pub(crate) use ksd::{
    KernelDiscrepancy, KernelSpace, Moments, Operator, own_pairs, own_weight, with_outermost,
};
pub(crate) use likelihood::Likelihood;
pub(crate) use neighbour_loss::NeighbourLoss;
pub(crate) use robust::{ResidualScales, robust_weight, spatial_extent};
pub(crate) use score_matching::ScoreMatching;

pub(crate) trait Estimator: Objective + Sync {
    /// The estimating function at `theta`. A row's influence is −H⁻¹ψ, with H the objective's Hessian.
    fn equations(&self, theta: &[f64], points: Points) -> Result<Box<dyn Equations + '_>>;

    /// Sets the values that the diffusion treats as constants. They follow θ among the graph's parameters.
    fn hold(&mut self, _values: Vec<f64>) {}

    /// The objective on a sample of the rows, with the information metric.
    fn expand_sample(&self, _sample: &Block, _theta: &[f64]) -> Result<Expansion> {
        Err(invalid!("this method cannot work on minibatches"))
    }

    /// What a search without derivatives minimises, on all rows or on a sample. With `guarded`, an objective
    /// over pairs keeps its diagonal.
    fn search_value(&self, sample: Option<&Block>, theta: &[f64], _guarded: bool) -> Result<f64> {
        sample.map_or_else(|| self.value(theta), |sample| Ok(self.expand_sample(sample, theta)?.value))
    }

    /// How it sums over pairs of rows, if it does.
    fn rank(&self) -> Option<Rank> {
        None
    }
}

/// Where ψ will be evaluated. A row of the fit is never paired with itself.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Points {
    OfTheFit,
    New,
}

pub(crate) trait Equations: Sync {
    /// ψ for each row, whatever its weight: one column for each unknown.
    fn psi(&self, block: &Block) -> Result<Vec<f64>>;

    /// The same as plain data, if it needs no other rows.
    fn portable(&self) -> Option<Portable<'_>> {
        None
    }
}

/// Equations that can travel to other machines.
#[derive(Serialize, Deserialize)]
pub(crate) enum Portable<'a> {
    Tape(Lent<'a, BoundTape<'a>>),
    Landmarks(Lent<'a, ksd::LandmarkEquations<'a>>),
    Weighted(Lent<'a, efficient::Weighted<'a>>),
    /// For each unknown, this mean less what the tape stores.
    Centred(Vec<f64>, BoundTape<'a>),
}

impl Equations for Portable<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        match self {
            Self::Tape(it) => it.psi(block),
            Self::Landmarks(it) => it.psi(block),
            Self::Weighted(it) => it.psi(block),
            Self::Centred(means, tape) => {
                let mut psi = tape.psi(block)?;
                psi.chunks_mut(block.len())
                    .zip(means)
                    .for_each(|(column, mean)| column.iter_mut().for_each(|it| *it = mean - *it));
                Ok(psi)
            }
        }
    }
}

pub(crate) fn serve(task: &Task) -> Served {
    ksd::serve(task).or_else(|| efficient::serve(task))
}

impl Equations for BoundTape<'_> {
    fn portable(&self) -> Option<Portable<'_>> {
        Some(Portable::Tape(self.into()))
    }

    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        Ok(self.columns(&block.columns, block.len()))
    }
}

/// Which derivatives in θ can be trusted. Differentiation silently drops the point mass at a kink.
pub(crate) enum Derivatives {
    Second,
    /// The metric stands in for the Hessian.
    First,
    /// Central differences over these steps stand in for the first derivatives too.
    Secant(Vec<f64>),
}

impl Derivatives {
    fn gradient(&self, graph: &mut Graph, node: Node, count: usize) -> Sparse {
        let Self::Secant(steps) = self else { return graph.gradient(node, &Wrt::Params(0..count)) };
        let secant = |k: usize| {
            let [above, below] = [steps[k], -steps[k]].map(|step| {
                let mut params: Vec<Node> = (0..=k).map(|index| graph.param(index)).collect();
                params[k] = graph.shift(params[k], step);
                graph.substitute(&[node], &params)[0]
            });
            let rise = graph.sub(above, below);
            (k, graph.scale(0.5 / steps[k], rise))
        };
        (0..count).map(secant).collect()
    }
}
