//! Score matching: minimises the mean of ½‖mᵀs‖² + div(mmᵀs), where s = ∇ₓ log q.
//!
//! It assumes a score with a bounded slope, and that q·mmᵀs vanishes far away.
//! Hyvärinen (2005) has m = I; Barp, Briol, Duncan, Girolami and Mackey (2019) have any m.
//!
//! With a = mᵀs and r the divergence, the Hessian is Σⱼ ∇aⱼ∇aⱼᵀ + (Σⱼ aⱼ∇²aⱼ + ∇²r). The first part is
//! the metric, and comes from matrix products. The second is absent when s is linear in θ.

use steinfit_expr::{BoundTape, Node, Sparse, Tape, Wrt};

use crate::base::error::Result;
use crate::data::{Block, GramSlot, Plan, Reduction, Rows, Sums, SymmetricSlot, VectorSlot};
use crate::estimator::smoothness::Descent;
use crate::estimator::{Derivatives, Diffusion, Estimating, Loss, Points, Setup};
use crate::inference::Equations;
use crate::model::{Form, dense};
use crate::solve::{Expansion, Objective, approach};

pub(crate) struct ScoreMatching<'a> {
    rows: &'a Rows,
    /// Both have the first three slots.
    first_order: Sums,
    second_order: Sums,
    square: usize,
    divergence: usize,
    gradient: VectorSlot,
    metric: GramSlot,
    /// `None` if the score is linear in θ, or the metric stands in for the Hessian.
    curvature: Option<SymmetricSlot>,
    is_quadratic: bool,
    psi: Tape,
    held: Vec<f64>,
}

/// One row's loss, ½·square + divergence, and its derivatives.
struct RowLoss {
    square: Node,
    divergence: Node,
    /// Its own derivative leaves out the metric.
    gradient: Sparse,
    jacobian: Vec<Sparse>,
}

impl RowLoss {
    fn new(form: &mut Form, diffusion: &Diffusion) -> Self {
        let (score, theta) = (form.score(form.log_density), Wrt::Params(0..form.unknowns.len()));
        let graph = &mut form.graph;
        let projected = diffusion.project(graph, &score);
        let divergence = diffusion.divergence(graph, &projected);
        let jacobian: Vec<Sparse> = projected.iter().map(|a| graph.gradient(*a, &theta)).collect();
        let divergence_gradient = graph.gradient(divergence, &theta);
        let mut gradient = dense(divergence_gradient, form.unknowns.len());
        for (a, slopes) in projected.iter().zip(&jacobian) {
            let held = graph.hold(*a);
            for (k, slope) in slopes {
                let term = graph.mul(held, *slope);
                gradient[*k] = graph.add(gradient[*k], term);
            }
        }
        let (square, gradient) =
            (graph.dot(&projected, &projected), gradient.into_iter().enumerate().collect());
        Self { square, divergence, gradient, jacobian }
    }
}

impl<'a> ScoreMatching<'a> {
    pub fn new(
        form: &mut Form,
        diffusion: &Diffusion,
        derivatives: &Derivatives,
        rows: &'a Rows,
    ) -> Result<Self> {
        let (loss, is_linear) = (RowLoss::new(form, diffusion), diffusion.is_linear(form));
        let mut plan = Plan::new(&mut form.graph, rows.layout());
        let (square, divergence) = (plan.scalar(loss.square), plan.scalar(loss.divergence));
        let gradient = plan.vector(&loss.gradient);
        let (first_order, metric) = (plan.compile()?, plan.gram(&loss.jacobian));
        let is_smooth = matches!(derivatives, Derivatives::Second);
        let is_quadratic = is_linear && is_smooth;
        let curvature = (!is_quadratic && is_smooth).then(|| plan.symmetric_jacobian(&loss.gradient));
        let second_order = plan.compile()?;
        let psi = Tape::compile(&form.graph, &[], &dense(loss.gradient, form.unknowns.len()));
        Ok(Self {
            rows,
            first_order,
            second_order,
            square,
            divergence,
            gradient,
            metric,
            curvature,
            is_quadratic,
            psi,
            held: Vec::new(),
        })
    }

    pub fn psi_at(&self, theta: &[f64]) -> BoundTape<'_> {
        self.psi.bind(&self.params(theta))
    }

    pub fn params(&self, theta: &[f64]) -> Vec<f64> {
        [theta, &self.held].concat()
    }

    fn expansion(&self, totals: &[f64], n: f64, count: usize) -> Expansion {
        let mean = n.recip();
        let (size, divergence) = (mean * totals[self.square], mean * totals[self.divergence]);
        let mut hessian = self.metric.read(totals, count, mean);
        let metric = self.curvature.as_ref().map(|curvature| {
            let metric = hessian.clone();
            curvature.add_to(&mut hessian, totals, mean);
            metric
        });
        let gradient = self.gradient.read(totals, count, mean);
        Expansion {
            value: size / 2.0 + divergence,
            gradient,
            hessian,
            metric,
            size,
            noise: 1e-13 * (size + divergence.abs()),
        }
    }
}

impl Objective for ScoreMatching<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        let totals = self.rows.fold(&self.second_order.at(&self.params(theta)))?;
        Ok(self.expansion(&totals, self.rows.n(), theta.len()))
    }

    fn value(&self, theta: &[f64]) -> Result<f64> {
        Ok(self.value_and_gradient(theta)?.0)
    }

    fn value_and_gradient(&self, theta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (totals, mean) =
            (self.rows.fold(&self.first_order.at(&self.params(theta)))?, self.rows.n().recip());
        let value = mean * (totals[self.square] / 2.0 + totals[self.divergence]);
        Ok((value, self.gradient.read(&totals, theta.len(), mean)))
    }

    fn is_quadratic(&self) -> bool {
        self.is_quadratic
    }

    fn n(&self) -> f64 {
        self.rows.n()
    }
}

impl Estimating for ScoreMatching<'_> {
    fn equations(&self, theta: &[f64], _: Points) -> Result<Box<dyn Equations + '_>> {
        Ok(Box::new(self.psi_at(theta)))
    }
}

impl Loss for ScoreMatching<'_> {
    fn approach(&self, setup: &Setup, start: Vec<f64>) -> Result<Vec<f64>> {
        let pilot = self.rows.pilot();
        if setup.smoothness.descent != Descent::Newton || self.rows.len() <= 10 * pilot.len() {
            return Ok(start);
        }
        approach(
            self,
            &|theta| self.expand_sample(&pilot, theta),
            pilot.total_weight(),
            &setup.form.unknowns,
            &start,
        )
    }

    fn hold(&mut self, values: Vec<f64>) {
        self.held = values;
    }

    fn expand_sample(&self, sample: &Block, theta: &[f64]) -> Result<Expansion> {
        let totals = self.second_order.at(&self.params(theta)).reduce(sample)?;
        Ok(self.expansion(&totals, sample.total_weight(), theta.len()))
    }
}
