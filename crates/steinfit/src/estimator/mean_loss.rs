//! An objective that is the mean of a loss on each row, with its derivatives. ψ is a row's gradient.
//!
//! The Hessian is a *metric*, which needs only first derivatives and comes from matrix products, plus a *curvature*,
//! which is absent when the model is linear in θ.

use steinfit_expr::{BoundTape, Node, Sparse, Tape};

use super::smoothness::Descent;
use super::{Estimating, Loss, Points, Setup};
use crate::base::Result;
use crate::data::{Block, GramSlot, Plan, Reduction, Rows, Sums, SymmetricSlot, VectorSlot};
use crate::inference::Equations;
use crate::model::{Form, dense};
use crate::solve::{Expansion, Objective, approach};

/// One row's loss, as nodes of a model's graph.
pub(super) struct RowLoss {
    pub terms: [Node; 2],
    /// From the terms' means to the objective's value, its size, and the size of what was added up to give it.
    pub summary: fn([f64; 2]) -> [f64; 3],
    /// Its own derivative is the curvature alone.
    pub gradient: Sparse,
    /// The metric is the sum of their outer products, less those of the corrections.
    pub roots: Vec<Sparse>,
    pub corrections: Vec<Sparse>,
    /// Where the loss is not convex, the Hessian lacks the outer products of these.
    pub negative_roots: Option<Vec<Sparse>>,
    pub shape: Shape,
}

/// What is known of a loss as a function of θ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Quadratic,
    /// A fixed function of terms that are linear in θ.
    Bowl,
    Curved,
    /// It has no second derivative, so the metric stands in for the Hessian.
    Kinked,
}

pub(crate) struct MeanLoss<'a> {
    rows: &'a Rows,
    /// Both have the terms and the gradient.
    first_order: Sums,
    second_order: Sums,
    terms: [usize; 2],
    summary: fn([f64; 2]) -> [f64; 3],
    gradient: VectorSlot,
    metric: GramSlot,
    curvature: Option<SymmetricSlot>,
    shortfall: Option<(Sums, GramSlot)>,
    shape: Shape,
    psi: Tape,
    held: Vec<f64>,
}

impl RowLoss {
    pub fn mean<'a>(self, form: &mut Form, rows: &'a Rows) -> Result<MeanLoss<'a>> {
        let mut plan = Plan::new(&mut form.graph, rows.layout());
        // Only a search makes enough passes to pay for collecting terms.
        let compile =
            if matches!(self.shape, Shape::Curved | Shape::Kinked) { Plan::collect } else { Plan::compile };
        Ok(MeanLoss {
            rows,
            terms: self.terms.map(|term| plan.scalar(term)),
            summary: self.summary,
            gradient: plan.vector(&self.gradient),
            // A plan compiles what it has been asked for so far, so the order of these fields matters.
            first_order: compile(&mut plan)?,
            metric: plan.signed_gram(&self.roots, &self.corrections),
            curvature: (self.shape == Shape::Curved).then(|| plan.symmetric_jacobian(&self.gradient)),
            second_order: compile(&mut plan)?,
            shortfall: (self.negative_roots)
                .map(|roots| Plan::only(&mut form.graph, rows.layout(), |plan| plan.gram(&roots)))
                .transpose()?,
            shape: self.shape,
            psi: Tape::compile(&form.graph, &[], &dense(self.gradient, form.unknowns.len())),
            held: Vec::new(),
        })
    }
}

impl MeanLoss<'_> {
    pub fn psi_at(&self, theta: &[f64]) -> BoundTape<'_> {
        self.psi.bind(&self.params(theta))
    }

    pub fn params(&self, theta: &[f64]) -> Vec<f64> {
        [theta, &self.held].concat()
    }

    /// On a sample, or else on all rows.
    fn expansion(&self, sample: Option<&Block>, theta: &[f64]) -> Result<Expansion> {
        let (mean, count) = (sample.map_or(self.n(), Block::total_weight).recip(), theta.len());
        let sum = |sums: &Sums| {
            let request = sums.at(&self.params(theta));
            sample.map_or_else(|| self.rows.fold(&request), |sample| request.reduce(sample))
        };
        let totals = sum(&self.second_order)?;
        let mut hessian = self.metric.read(&totals, count, mean);
        let metric = (self.curvature.is_some() || self.shortfall.is_some()).then(|| hessian.clone());
        if let Some(curvature) = &self.curvature {
            curvature.add_to(&mut hessian, &totals, mean);
        }
        if let Some((sums, slot)) = &self.shortfall {
            hessian -= slot.read(&sum(sums)?, count, mean);
        }
        let [value, size, summed] = (self.summary)(self.terms.map(|place| mean * totals[place]));
        let gradient = self.gradient.read(&totals, count, mean);
        Ok(Expansion { value, gradient, hessian, metric, size, noise: 1e-13 * summed })
    }
}

impl Objective for MeanLoss<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        self.expansion(None, theta)
    }

    fn value(&self, theta: &[f64]) -> Result<f64> {
        Ok(self.value_and_gradient(theta)?.0)
    }

    fn value_and_gradient(&self, theta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (totals, mean) = (self.rows.fold(&self.first_order.at(&self.params(theta)))?, self.n().recip());
        let [value, ..] = (self.summary)(self.terms.map(|place| mean * totals[place]));
        Ok((value, self.gradient.read(&totals, theta.len(), mean)))
    }

    fn is_quadratic(&self) -> bool {
        self.shape == Shape::Quadratic
    }

    fn is_bowl(&self) -> bool {
        self.shape == Shape::Bowl
    }

    fn n(&self) -> f64 {
        self.rows.n()
    }
}

impl Estimating for MeanLoss<'_> {
    fn equations(&self, theta: &[f64], _: Points) -> Result<Box<dyn Equations + '_>> {
        Ok(Box::new(self.psi_at(theta)))
    }
}

impl Loss for MeanLoss<'_> {
    /// With many continuous rows, it begins on the pilot.
    fn approach(&self, Setup { smoothness, form, .. }: &Setup, start: Vec<f64>) -> Result<Vec<f64>> {
        let (pilot, is_smooth) = (self.rows.pilot(), smoothness.descent == Descent::Newton);
        if !is_smooth || form.domain.is_discrete() || self.rows.len() <= 10 * pilot.len() {
            return Ok(start);
        }
        let on_pilot = |theta: &[f64]| self.expand_sample(&pilot, theta);
        approach(self, &on_pilot, pilot.total_weight(), &form.unknowns, &start)
    }

    fn hold(&mut self, values: Vec<f64>) {
        self.held = values;
    }

    fn expand_sample(&self, sample: &Block, theta: &[f64]) -> Result<Expansion> {
        self.expansion(Some(sample), theta)
    }
}
