//! What an estimate solves. Every method has an estimating function, and only some have an objective.

use serde::{Deserialize, Serialize};

use super::{Rank, Setup};
use crate::base::Result;
use crate::data::Block;
use crate::inference::Equations;
use crate::solve::{Expansion, Minimum, Objective};

pub(crate) enum Criterion<'a> {
    Loss(Box<dyn Loss + 'a>),
    Root(Box<dyn Root + 'a>),
}

pub(crate) type Found<'a> = (Criterion<'a>, Minimum);

impl Criterion<'_> {
    pub fn equations(&self, theta: &[f64], points: Points) -> Result<Box<dyn Equations + '_>> {
        match self {
            Self::Loss(it) => it.equations(theta, points),
            Self::Root(it) => it.equations(theta, points),
        }
    }

    pub fn loss(&self) -> Option<&dyn Loss> {
        if let Self::Loss(loss) = self { Some(&**loss) } else { None }
    }
}

/// Where ψ will be evaluated. A row of the fit is never paired with itself.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Points {
    OfTheFit,
    New,
}

pub(crate) trait Estimating: Sync {
    /// The estimating function ψ at `theta`.
    fn equations(&self, theta: &[f64], points: Points) -> Result<Box<dyn Equations + '_>>;
}

/// Equations that are no objective's gradient. Their ψ is divided by its Jacobian, so a row's influence is −ψ.
pub(crate) trait Root: Estimating {
    fn solve(&self, setup: &mut Setup, start: &[f64]) -> Result<Minimum>;
}

/// An objective whose gradient is the mean of ψ. A row's influence is −H⁻¹ψ, with H its Hessian.
pub(crate) trait Loss: Estimating + Objective {
    /// Sets the values that the diffusion treats as constants. They follow θ among the graph's parameters.
    fn hold(&mut self, _values: Vec<f64>) {}

    /// The objective on a sample of the rows, with the information metric.
    fn expand_sample(&self, _sample: &Block, _theta: &[f64]) -> Result<Expansion> {
        Err(invalid!("this method cannot work on minibatches"))
    }

    /// A point nearer the minimum than `start`, if it has a cheap way to one.
    fn approach(&self, _setup: &Setup, start: Vec<f64>) -> Result<Vec<f64>> {
        Ok(start)
    }

    /// What a search without derivatives minimises, on all rows or on a sample. With `guarded`, an objective
    /// over pairs keeps its diagonal.
    fn search_value(&self, sample: Option<&Block>, theta: &[f64], _guarded: bool) -> Result<f64> {
        sample.map_or_else(|| self.value(theta), |sample| Ok(self.expand_sample(sample, theta)?.value))
    }

    /// Where its minimum would lie with half of its landmarks, judged from its last expansion.
    fn at_half_rank(&self) -> Option<Vec<f64>> {
        None
    }

    /// How it sums over pairs of rows, if it does.
    fn rank(&self) -> Option<Rank> {
        None
    }
}
