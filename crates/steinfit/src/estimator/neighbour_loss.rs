//! Minimises the mean over rows of Σ ρ(Δ), over each row's neighbours, where Δ = log q(neighbour) − log q(x).
//!
//! | method | ρ(Δ) | source |
//! |---|---|---|
//! | `mpf` | exp(Δ/2) | Sohl-Dickstein, Battaglino and DeWeese (2011) |
//! | `pseudo` | log(1 + exp Δ) | Besag (1975) |
//! | `ratio` | σ(Δ)² | Hyvärinen (2007) |
//!
//! It assumes that neighbours connect the states that can occur. The Hessian is Σ ρ″∇Δ∇Δᵀ + Σ ρ′∇²Δ. Its first
//! part comes from one matrix product for each neighbour, over the few parameters that Δ holds.

use steinfit_expr::{Binary, Graph, Node, Sparse, Tape, Unary, Wrt};

use super::starts::{self, Route};
use super::{Criterion, Estimating, Estimator, Loss, Points, Problem, Settings, Setup};
use crate::base::error::Result;
use crate::data::{GramSlot, Plan, Rows, Sums, SymmetricSlot, VectorSlot};
use crate::domain::Domain;
use crate::inference::Equations;
use crate::model::{Form, dense};
use crate::solve::{Expansion, Objective};

/// The choice of ρ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Profile {
    Flow,
    Pseudolikelihood,
    Ratio,
}

impl Estimator for Profile {
    fn label(&self, _: &Settings) -> &'static str {
        match self {
            Self::Flow => "minimum probability flow",
            Self::Pseudolikelihood => "pseudolikelihood",
            Self::Ratio => "ratio matching",
        }
    }

    fn works_on(&self, domain: &Domain) -> bool {
        if *self == Self::Flow { domain.is_discrete() } else { *domain == Domain::Binary }
    }

    /// Ratio matching alone is not convex.
    fn routes(&self, _: &Problem) -> Vec<Route> {
        vec![if *self == Self::Ratio { starts::pseudolikelihood } else { starts::zero_if_linear }]
    }

    fn criterion<'a>(&self, setup: &mut Setup<'a>, _: &[f64]) -> Result<Criterion<'a>> {
        Ok(Criterion::Loss(Box::new(NeighbourLoss::new(&mut setup.form, *self, &setup.problem.rows)?)))
    }
}

/// The probability flow at the model's stated values.
pub(crate) fn stated_flow(Problem { model, rows, .. }: &Problem) -> Result<f64> {
    let mut form = model.whole_form().fixed_at(&model.stated());
    NeighbourLoss::new(&mut form, Profile::Flow, rows)?.value(&[])
}

struct NeighbourLoss<'a> {
    rows: &'a Rows,
    /// Both have the first three slots.
    first_order: Sums,
    second_order: Sums,
    value: usize,
    size: usize,
    gradient: VectorSlot,
    metric: GramSlot,
    /// `None` if Δ is linear in θ.
    curvature: Option<SymmetricSlot>,
    /// What the Hessian lacks of the metric, where ρ is not convex.
    shortfall: Option<(Sums, GramSlot)>,
    psi: Tape,
}

/// ρ, ρ′, and two terms that are never negative, whose difference is ρ″.
fn terms(graph: &mut Graph, profile: Profile, rise: Node) -> [Node; 4] {
    if profile == Profile::Flow {
        let half = graph.scale(0.5, rise);
        let flow = graph.unary(Unary::Exp, half);
        return [1.0, 0.5, 0.25, 0.0].map(|factor| graph.scale(factor, flow));
    }
    let fall = graph.scale(-1.0, rise);
    let [chance, complement] = [rise, fall].map(|it| graph.unary(Unary::Sigmoid, it));
    let variance = graph.mul(chance, complement);
    if profile == Profile::Pseudolikelihood {
        return [graph.unary(Unary::Softplus, rise), chance, variance, Node::ZERO];
    }
    let skewed = graph.mul(chance, variance);
    let twice_skewed = graph.mul(chance, skewed);
    [
        graph.mul(chance, chance),
        graph.scale(2.0, skewed),
        graph.scale(4.0, skewed),
        graph.scale(6.0, twice_skewed),
    ]
}

impl<'a> NeighbourLoss<'a> {
    fn new(form: &mut Form, profile: Profile, rows: &'a Rows) -> Result<Self> {
        let (neighbours, is_linear, count) = (form.neighbours(), form.is_linear(), form.unknowns.len());
        let (is_binary, graph) = (form.domain == Domain::Binary, &mut form.graph);
        let (mut value, mut size, mut gradient) = (Node::ZERO, Node::ZERO, vec![Node::ZERO; count]);
        let (mut stiff, mut slack) = (Vec::new(), Vec::new());
        for neighbour in neighbours {
            let (rise, step) = (neighbour.rise(graph), neighbour.change.step);
            let [loss, slope, up, down] =
                terms(graph, profile, rise).map(|it| graph.mul(neighbour.exists, it));
            // A change of 3 in every Δ is large for spins. Between large counts, Δ itself is small.
            let reach = if is_binary {
                graph.constant(9.0)
            } else {
                let square = graph.mul(rise, rise);
                graph.min(square, Node::ONE)
            };
            let extent = graph.mul(up, reach);
            (value, size) = (graph.add(value, loss), graph.add(size, extent));
            let slopes = graph.gradient(neighbour.quotient, &Wrt::Params(0..count));
            // A neighbour beyond the end of the support has no weight, and may have an infinite slope.
            let times = if is_binary { Binary::Mul } else { Binary::Gate };
            let [slope, up, down] = [slope, graph.sqrt(up), graph.sqrt(down)].map(|factor| -> Sparse {
                let factor = graph.mul(step, factor);
                let held = if factor == Node::ZERO { factor } else { graph.hold(factor) };
                slopes.iter().map(|(k, slope)| (*k, graph.binary(times, held, *slope))).collect()
            });
            slope.into_iter().for_each(|(k, term)| gradient[k] = graph.add(gradient[k], term));
            stiff.push(up);
            slack.push(down);
        }
        let gradient: Sparse = gradient.into_iter().enumerate().collect();
        let mut plan = Plan::new(graph, rows.layout());
        let (value, size, gradient_slot) = (plan.scalar(value), plan.scalar(size), plan.vector(&gradient));
        let (first_order, metric) = (plan.compile()?, plan.gram(&stiff));
        let curvature = (!is_linear).then(|| plan.symmetric_jacobian(&gradient));
        let second_order = plan.compile()?;
        let mut shortfall = None;
        if profile == Profile::Ratio {
            let mut plan = Plan::new(graph, rows.layout());
            let slot = plan.gram(&slack);
            shortfall = Some((plan.compile()?, slot));
        }
        let psi = Tape::compile(graph, &[], &dense(gradient, count));
        Ok(Self {
            rows,
            first_order,
            second_order,
            value,
            size,
            gradient: gradient_slot,
            metric,
            curvature,
            shortfall,
            psi,
        })
    }
}

impl Objective for NeighbourLoss<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        let (totals, mean, count) =
            (self.rows.fold(&self.second_order.at(theta))?, self.n().recip(), theta.len());
        let mut hessian = self.metric.read(&totals, count, mean);
        let metric = (self.curvature.is_some() || self.shortfall.is_some()).then(|| hessian.clone());
        if let Some(curvature) = &self.curvature {
            curvature.add_to(&mut hessian, &totals, mean);
        }
        if let Some((sums, slot)) = &self.shortfall {
            hessian -= slot.read(&self.rows.fold(&sums.at(theta))?, count, mean);
        }
        let value = mean * totals[self.value];
        Ok(Expansion {
            value,
            gradient: self.gradient.read(&totals, count, mean),
            hessian,
            metric,
            size: mean * totals[self.size],
            noise: 1e-13 * value,
        })
    }

    fn value_and_gradient(&self, theta: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (totals, mean) = (self.rows.fold(&self.first_order.at(theta))?, self.n().recip());
        Ok((mean * totals[self.value], self.gradient.read(&totals, theta.len(), mean)))
    }

    fn is_bowl(&self) -> bool {
        self.curvature.is_none()
    }

    fn n(&self) -> f64 {
        self.rows.n()
    }
}

impl Loss for NeighbourLoss<'_> {}

impl Estimating for NeighbourLoss<'_> {
    fn equations(&self, theta: &[f64], _: Points) -> Result<Box<dyn Equations + '_>> {
        Ok(Box::new(self.psi.bind(theta)))
    }
}
