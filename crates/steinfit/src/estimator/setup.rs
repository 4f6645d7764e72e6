//! Assembles an estimator from a problem: its diffusion, the values that it holds, and its kernel.
//!
//! A diffusion that mentions θ would make score matching inconsistent, and let a kernel discrepancy shrink by
//! rescaling m. So it sees held copies of the declared parameters, which follow the unknowns among the graph's
//! parameters. After those come the reciprocal scales of `--robust` with covariates.

use steinfit_expr::{Node, Wrt};

use super::problem::Problem;
use super::settings::KernelSettings;
use super::start::Start;
use super::treatment::Treatment;
use super::trend::Residuals;
use crate::base::error::Result;
use crate::domain::Domain;
use crate::estimator::{
    ContrastiveDivergence, Derivatives, Diffusion, Efficient, Estimator, KernelDiscrepancy, KernelSpace,
    Likelihood, NeighbourLoss, ResidualScales, ScoreMatching, robust_weight,
};
use crate::kernel::RadialKernel;
use crate::model::{Form, Model, Probe};
use crate::options::{Method, Rank};

pub(crate) struct Setup<'a> {
    pub problem: &'a Problem,
    pub method: Method,
    pub form: Form,
    pub diffusion: Diffusion,
    /// The entries of a stated diffusion, and any robust weight. The domain's own factors are known to be sound.
    pub(super) chosen: Vec<Node>,
    /// Whether the diffusion mentions held values.
    pub holds: bool,
    residual_scales: Option<ResidualScales>,
}

impl<'a> Setup<'a> {
    pub fn new(problem: &'a Problem, method: Method, model: &mut Model, form: Form) -> Result<Self> {
        let (settings, dimension, count) = (&problem.settings, form.dimension, form.unknowns.len());
        let mut held = form.declared.clone();
        for index in model.free.clone() {
            held[index] = form.graph.param(count + index);
        }
        let (domain, mut chosen) = (&problem.names.coding.domain, Vec::new());
        let mut diffusion = match model.definition.diffusion.as_ref().filter(|_| method.is_stein()) {
            None => Diffusion::default_on(
                domain,
                &mut form.graph,
                &settings.scales[..dimension],
                &settings.edge_distances,
            ),
            Some(array) => {
                let stated = Diffusion::stated(array, domain, dimension)?;
                chosen = form.graph.substitute(
                    &stated.entries(),
                    if settings.joint && method == Method::Ksd { &form.declared } else { &held },
                );
                stated.with_entries(chosen.clone())
            }
        };
        let mut residual_scales = None;
        if let Some(extent) = &settings.robust {
            let mut residuals = form.standardized(extent);
            let leverages = residuals.split_off(domain.embedded_dimension(dimension));
            if !leverages.is_empty() {
                let log_density = model.definition.log_density;
                let log_density = form.graph.substitute(&[log_density], &held)[0];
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
        let diffusion = diffusion.on(domain, &mut form.graph);
        let holds =
            !form.graph.mentioned(&diffusion.entries(), &Wrt::Params(count..usize::MAX)).is_empty();
        Ok(Self { problem, method, form, diffusion, chosen, holds, residual_scales })
    }

    pub fn held_at(&self, model: &Model, theta: &[f64]) -> Vec<f64> {
        if self.holds {
            self.held_for(Start::Fitted(&model.declared_values(&self.form, theta)))
        } else {
            Vec::new()
        }
    }

    /// Until there is a fit, no weight falls on residuals.
    pub(super) fn held_for(&self, start: Start) -> Vec<f64> {
        let rows = &self.problem.rows;
        match (start, &self.residual_scales) {
            (Start::Fitted(declared), Some(scales)) => {
                [declared, &scales.reciprocals(declared, &rows.pilot())].concat()
            }
            (Start::Fitted(declared) | Start::Stated(declared), _) => {
                [declared, &vec![0.0; rows.layout().dimension]].concat()
            }
        }
    }

    /// Judges the smoothness of the model and the diffusion at `theta`.
    pub(super) fn treatment(&self, model: &mut Model, theta: &[f64], held: &[f64]) -> Result<Treatment> {
        if form.domain.is_discrete() {
            return Ok(Treatment::default());
        }
        let probe = Probe {
            pilot: self.problem.rows.pilot(),
            domain: &self.problem.names.coding.domain,
            scales: self.problem.scales(),
            params: &[theta, held].concat(),
            unknowns: theta.len(),
            log_density: self.form.log_density,
        };
        let graph = &mut form.graph;
        let mut flaws = probe.flaws(graph, self.form.log_density)?;
        // Uneven factors, so that the flaws of two entries cannot cancel.
        let entries = &self.chosen;
        let factors: Vec<Node> = (0..entries.len()).map(|k| graph.constant(2.0 + (k as f64).sin())).collect();
        let mixture = graph.dot(&factors, entries);
        let own_flaws = probe.flaws(graph, mixture)?;
        if own_flaws.iter().any(|flaw| flaw.order == 0) {
            return Err(invalid!(
                "the diffusion jumps or has a pole, which would bias the estimate. It may have kinks, but must be \
                 continuous"
            ));
        }
        // The objective holds the diffusion's slope, as it does the score.
        flaws.extend(own_flaws.into_iter().filter(|flaw| flaw.moves));
        Treatment::choose(self.method, &flaws)
    }

    pub(super) fn divergence(
        &self,
        model: &mut Model,
        derivatives: &Derivatives,
    ) -> Result<ContrastiveDivergence> {
        let Problem { rows, settings, .. } = self.problem;
        let chains = settings.chains.expect("the method has its settings");
        ContrastiveDivergence::new(
            model,
            &self.form,
            derivatives,
            rows,
            chains,
            self.problem.scales(),
            settings.seed,
        )
    }

    pub fn estimator(
        &self,
        model: &mut Model,
        derivatives: &Derivatives,
        rank: Rank,
    ) -> Result<Box<dyn Estimator + 'a>> {
        let (Problem { rows, settings, .. }, form) = (self.problem, &self.form);
        Ok(match (self.method, &settings.kernel) {
            (Method::Ksd, Some(kernel)) => {
                let (space, diffusion) = self.kernel_space(model, kernel, rank)?;
                Box::new(KernelDiscrepancy::new(form, &diffusion, space, derivatives, rows)?)
            }
            (Method::Mle, _) => Box::new(Likelihood::new(form, derivatives, rows)?),
            (Method::Cd, _) => Box::new(self.divergence(model, derivatives)?),
            (Method::Efficient, _) => {
                let estimate = model.starts();
                Box::new(self.efficient(model, &estimate, derivatives)?)
            }
            (Method::Mpf | Method::Pseudo | Method::Ratio, _) => {
                Box::new(NeighbourLoss::new(form, self.method, rows)?)
            }
            (Method::Sm | Method::Ksd, _) => {
                Box::new(ScoreMatching::new(form, &self.diffusion, derivatives, rows)?)
            }
        })
    }

    /// `declared` is a first estimate, from which a regression's kernel takes its trend.
    pub(super) fn efficient(
        &self,
        model: &mut Model,
        declared: &[f64],
        derivatives: &Derivatives,
    ) -> Result<Efficient<'a>> {
        let Problem { rows, settings, .. } = self.problem;
        let has_trend = rows.layout().covariates > 0 && form.domain == Domain::Real;
        let residuals = has_trend.then(|| Residuals::new(model, declared, &rows.pilot()).nodes);
        Efficient::new(model, &self.form, &self.diffusion, residuals, derivatives, rows, settings.seed)
    }

    /// Where the kernel lives, and the diffusion with the kernel's matrix taken in.
    pub(super) fn kernel_space(
        &self,
        model: &mut Model,
        kernel: &KernelSettings,
        rank: Rank,
    ) -> Result<(KernelSpace, Diffusion)> {
        let Problem { rows, settings, spreads, .. } = self.problem;
        let (dimension, covariates) = (form.dimension, rows.layout().covariates);
        let axes = form.domain.embedded_dimension(dimension);
        let unit = |input: usize| {
            settings.scales[input] * if input < dimension { 1.0 } else { kernel.covariate_bandwidth }
        };
        let mut extent: Vec<[f64; 2]> =
            spreads.iter().enumerate().map(|(input, it)| [it.centre, unit(input)]).collect();
        if axes > dimension {
            extent.splice(..dimension, vec![[0.0, 1.0]; axes]);
        }
        let mut coordinates = form.standardized(&extent);
        for (axis, residual) in self.problem.residuals.iter().flatten().enumerate() {
            coordinates[axis] = form.graph.scale(unit(axis).recip(), *residual);
        }
        let kernels = kernel.families.iter().zip(&kernel.bandwidths);
        let space = KernelSpace {
            coordinates,
            kernels: kernels
                .map(|(&family, &bandwidth)| RadialKernel { family, bandwidth, axes, covariates })
                .collect(),
            rank,
            seed: settings.seed,
        };
        let diffusion = match kernel.matrix_root()? {
            Some(root) => self.diffusion.clone().times(&mut form.graph, root.as_ref()),
            None => self.diffusion.clone(),
        };
        Ok((space, diffusion))
    }
}
