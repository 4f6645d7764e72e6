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

use steinfit_expr::{Binary, Graph, Node, Sparse, Unary, Wrt};

use super::mean_loss::{MeanLoss, RowLoss, Shape};
use super::starts::{self, Route};
use super::{Criterion, Estimator, Problem, Settings, Setup, likelihood};
use crate::base::Result;
use crate::data::Rows;
use crate::domain::Domain;
use crate::model::Form;
use crate::solve::Objective;

/// The choice of ρ.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Profile {
    Flow,
    Pseudolikelihood,
    Ratio,
}

impl Profile {
    /// A spin's one neighbour gives its whole conditional law, but a count's needs a sum over its values.
    fn sums_over(self, domain: &Domain) -> bool {
        self == Self::Pseudolikelihood && domain.is_counts()
    }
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
        if *self == Self::Ratio {
            *domain == Domain::Binary
        } else {
            domain.is_discrete() && !domain.is_mixed()
        }
    }

    /// Ratio matching alone is not convex. A sum over a count is infinite at many values, such as zeros.
    fn routes(&self, problem: &Problem) -> Vec<Route> {
        match self {
            Self::Ratio => vec![starts::pseudolikelihood],
            _ if self.sums_over(&problem.model.domain) => {
                vec![starts::cheapest, starts::stated, starts::zero_if_linear]
            }
            _ => vec![starts::zero_if_linear],
        }
    }

    fn criterion<'a>(&self, setup: &mut Setup<'a>, _: &[f64]) -> Result<Criterion<'a>> {
        if self.sums_over(&setup.form.domain) {
            return likelihood::pseudolikelihood_of_counts(setup);
        }
        Ok(Criterion::Loss(Box::new(loss(&mut setup.form, *self, &setup.problem.rows)?)))
    }
}

/// The probability flow at the model's stated values.
pub(crate) fn stated_flow(Problem { model, rows, .. }: &Problem) -> Result<f64> {
    let mut form = model.whole_form().fixed_at(&model.stated());
    loss(&mut form, Profile::Flow, rows)?.value(&[])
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

fn loss<'a>(form: &mut Form, profile: Profile, rows: &'a Rows) -> Result<MeanLoss<'a>> {
    let (neighbours, is_linear, count) = (form.neighbours(), form.is_linear(), form.unknowns.len());
    let (is_binary, graph) = (form.domain == Domain::Binary, &mut form.graph);
    let (mut value, mut size, mut gradient) = (Node::ZERO, Node::ZERO, vec![Node::ZERO; count]);
    let (mut stiff, mut slack) = (Vec::new(), Vec::new());
    for neighbour in neighbours {
        let (rise, step) = (neighbour.rise(graph), neighbour.change.step);
        let [loss, slope, up, down] = terms(graph, profile, rise).map(|it| graph.mul(neighbour.exists, it));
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
    let gradient = gradient.into_iter().enumerate().collect();
    let (terms, summary) = ([value, size], |[value, size]: [f64; 2]| [value, size, value]);
    let negative_roots = (profile == Profile::Ratio).then_some(slack);
    let shape = if is_linear { Shape::Bowl } else { Shape::Curved };
    RowLoss { terms, summary, gradient, roots: stiff, corrections: Vec::new(), negative_roots, shape }
        .mean(form, rows)
}
