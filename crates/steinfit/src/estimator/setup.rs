//! What an estimator works with: the model in terms of its unknowns, the diffusion, and how smooth the two are.
//!
//! A diffusion that mentions θ would make score matching inconsistent, and let a kernel discrepancy shrink by
//! rescaling m. So it sees held copies of the declared parameters, which follow the unknowns among the graph's
//! parameters. After those come the reciprocal scales of a robust fit with covariates.

use std::sync::Arc;

use steinfit_expr::{Node, Wrt};

use super::derivative_free::Information;
use super::robust::{ResidualScales, robust_weight};
use super::smoothness::Smoothness;
use super::starts::Start;
use super::{Derivatives, Diffusion, Method, Problem};
use crate::base::{Result, Warning};
use crate::model::{Form, Probe};
use crate::normalize::particles::Pools;
use crate::solve::Schedule;

pub(crate) struct Setup<'a> {
    pub problem: &'a Problem,
    /// The problem's own, or one that gives it a start.
    pub method: Method,
    pub form: Form,
    pub diffusion: Diffusion,
    /// The entries of a stated diffusion, and any robust weight. The domain's own factors are known to be sound.
    pub(super) chosen: Vec<Node>,
    /// Whether the diffusion mentions held values.
    pub(super) holds: bool,
    pub held: Vec<f64>,
    residual_scales: Option<ResidualScales>,
    pub smoothness: Smoothness,
    /// The particles that a likelihood was found with.
    pub(super) pools: Option<Arc<Pools>>,
    /// Of the last search.
    pub(super) search_warnings: Vec<Warning>,
}

impl<'a> Setup<'a> {
    pub(super) fn new(problem: &'a Problem, method: Method, mut form: Form, start: &Start) -> Result<Self> {
        let Problem { settings, model, .. } = problem;
        let (domain, dimension, count) = (&model.domain, form.dimension, form.unknowns.len());
        let mut held = form.declared.clone();
        model.free.iter().for_each(|index| held[*index] = form.graph.param(count + index));
        let (mut chosen, mut residual_scales) = (Vec::new(), None);
        let mut diffusion =
            match model.definition.diffusion.as_ref().filter(|_| method.estimator().is_stein()) {
                None => Diffusion::default_on(&mut form, settings),
                Some(array) => {
                    let stated = Diffusion::stated(array, domain, dimension)?;
                    let params =
                        if settings.joint && method == problem.method { &form.declared } else { &held };
                    chosen = form.graph.substitute(&stated.entries(), params);
                    stated.with_entries(chosen.clone()).on(domain, &mut form.graph)
                }
            };
        if let Some(extent) = &settings.robust {
            let mut residuals = form.standardized(extent);
            let leverages = residuals.split_off(domain.embedded_dimension(dimension));
            if !leverages.is_empty() {
                let log_density = form.graph.substitute(&[model.definition.log_density], &held)[0];
                residuals = form.tangent_score(log_density);
                for (axis, residual) in residuals.iter_mut().enumerate() {
                    let reciprocal = form.graph.param(count + held.len() + axis);
                    *residual = form.graph.mul(reciprocal, *residual);
                }
                residual_scales = Some(ResidualScales::new(model));
            }
            let weight = robust_weight(&mut form.graph, &residuals, &leverages);
            diffusion = diffusion.weighted(&mut form.graph, weight);
            chosen.push(weight);
        }
        let holds = !form.graph.mentioned(&diffusion.entries(), &Wrt::Params(count..usize::MAX)).is_empty();
        let (held, smoothness, pools, search_warnings) = Default::default();
        let setup = Self {
            problem,
            method,
            form,
            diffusion,
            chosen,
            holds,
            held,
            residual_scales,
            smoothness,
            pools,
            search_warnings,
        };
        Ok(Self { held: setup.held_for(start), ..setup })
    }

    /// At the model's stated values, which in a saved fit are its estimates. Gives the free ones too.
    pub fn as_stated(problem: &'a Problem) -> Result<(Self, Vec<f64>)> {
        let (model, start) = (&problem.model, Start::fitted(problem.model.stated()));
        let mut setup = Self::new(problem, problem.method, model.form(), &start)?;
        let theta = model.free_values(&start.values);
        setup.smoothness = setup.smoothness_at(&theta)?;
        Ok((setup, theta))
    }

    pub(super) fn schedule(&self) -> Option<Schedule> {
        self.problem.settings.minibatches.filter(|_| self.method == self.problem.method)
    }

    pub(super) fn hold_at(&mut self, theta: &[f64]) -> Vec<f64> {
        if self.holds {
            self.held = self.held_for(&Start::fitted(self.form.declared_values(theta)));
        }
        self.held.clone()
    }

    /// Until there is a fit, no weight falls on residuals.
    fn held_for(&self, Start { values, is_fitted }: &Start) -> Vec<f64> {
        let scales = self.residual_scales.as_ref().filter(|_| *is_fitted);
        let reciprocals = scales.map(|it| it.reciprocals(values, &self.problem.rows.pilot()));
        [values.clone(), reciprocals.unwrap_or_else(|| vec![0.0; self.form.dimension])].concat()
    }

    /// Has the estimator judge the flaws of the model and the diffusion at `theta`.
    pub(super) fn smoothness_at(&mut self, theta: &[f64]) -> Result<Smoothness> {
        let mut smoothness = Smoothness::default();
        if self.form.domain.is_discrete() {
            return Ok(smoothness);
        }
        let probe = Probe {
            pilot: self.problem.rows.pilot(),
            domain: &self.problem.model.domain,
            scales: self.problem.scales(),
            params: &[theta, &self.held].concat(),
            unknowns: theta.len(),
            log_density: self.form.log_density,
        };
        let graph = &mut self.form.graph;
        let flaws = probe.flaws(graph, probe.log_density)?;
        // Uneven factors, so that the flaws of two entries cannot cancel.
        let factors: Vec<Node> =
            (0..self.chosen.len()).map(|k| graph.constant(2.0 + (k as f64).sin())).collect();
        let mixture = graph.dot(&factors, &self.chosen);
        let own_flaws = probe.flaws(graph, mixture)?;
        if own_flaws.iter().any(|flaw| flaw.order == 0) {
            return Err(invalid!(
                "the diffusion jumps or has a pole, which would bias the estimate. It may have kinks, but must be \
                 continuous"
            ));
        }
        // The objective holds the diffusion's slope, as it does the score.
        for flaw in flaws.iter().chain(own_flaws.iter().filter(|flaw| flaw.moves)) {
            smoothness.add(flaw, self.method.estimator().judge(flaw)?);
        }
        Ok(smoothness)
    }

    /// Differences over about a standard error, which see the point mass at a kink.
    pub fn secants(&mut self, theta: &[f64]) -> Result<Derivatives> {
        let rows = &self.problem.rows;
        Ok(Derivatives::Secant(
            Information::new(&mut self.form, &rows.pilot()).secant_steps(theta, rows.n())?,
        ))
    }
}
