//! Maximum likelihood: minimises log Z(θ) − mean log q, with Z found by quadrature or as a sum over states.
//!
//! With g = ∇θ log q and E the model's expectation, the gradient is E g − mean g, and the Hessian is
//! Cov g + E ∇g − mean ∇g. Cov g, the Fisher information, is the metric. With covariates each row has its own Z.

use faer::Mat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Sparse, Tape};

use crate::base::error::Result;
use crate::base::linalg::add_to;
use crate::data::{
    Block, Chunk, Encoded, GramSlot, Layout, Plan, Reduction, Rows, Sums, SymmetricSlot, VectorSlot,
};
use crate::estimator::{Derivatives, Estimating, Loss, Points};
use crate::inference::{Equations, OuterProducts, Pass};
use crate::model::{Form, dense};
use crate::normalize::Normalizer as Measure;
use crate::solve::{Expansion, Objective};

/// Rows that show the quadrature where the modes are.
const SEED_ROWS: usize = 512;

pub(crate) struct Likelihood<'a> {
    rows: &'a Rows,
    measure: Measure,
    log_density: Tape,
    gradient: Tape,
    over_data: GradientSums,
    over_nodes: GradientSums,
}

/// Sums of log q, g − c, (g − c)(g − c)ᵀ and ∇g. The centre c follows θ among the parameters.
struct GradientSums {
    sums: Sums,
    value: usize,
    gradient: VectorSlot,
    curvature: SymmetricSlot,
    scatter: GramSlot,
}

/// log Z and its derivatives, or a weighted sum of those.
#[derive(Serialize, Deserialize)]
struct Normalizer {
    value: f64,
    error: f64,
    gradient: Vec<f64>,
    #[serde(with = "crate::data::remote::matrix")]
    hessian: Mat<f64>,
    #[serde(with = "crate::data::remote::matrix")]
    information: Mat<f64>,
}

impl GradientSums {
    fn new(form: &mut Form, gradient: &Sparse, derivatives: &Derivatives, layout: Layout) -> Result<Self> {
        let mut plan = Plan::new(&mut form.graph, layout);
        let centre = |(k, node): &(usize, _)| {
            let centre = plan.graph.param(form.unknowns.len() + k);
            (*k, plan.graph.sub(*node, centre))
        };
        let centred: Sparse = gradient.iter().map(centre).collect();
        let curved = if matches!(derivatives, Derivatives::Second) { gradient } else { &Vec::new() };
        let (value, curvature) = (plan.scalar(form.log_density), plan.symmetric_jacobian(curved));
        let (gradient, scatter) = (plan.vector(&centred), plan.gram(&[centred]));
        Ok(Self { sums: plan.compile()?, value, gradient, curvature, scatter })
    }
}

impl<'a> Likelihood<'a> {
    pub fn new(form: &mut Form, derivatives: &Derivatives, measure: Measure, rows: &'a Rows) -> Result<Self> {
        let count = form.unknowns.len();
        let gradient = form.statistics();
        Ok(Self {
            rows,
            measure,
            over_data: GradientSums::new(form, &gradient, derivatives, rows.layout())?,
            over_nodes: GradientSums::new(form, &gradient, derivatives, rows.layout().for_points(true))?,
            log_density: Tape::compile(&form.graph, &[], &[form.log_density]),
            gradient: Tape::compile(&form.graph, &[], &dense(gradient, count)),
        })
    }

    /// The normaliser given the covariates of the first of `seeds`; `None` if it is infinite.
    fn normalizer(&self, theta: &[f64], seeds: &Block) -> Option<Normalizer> {
        let (layout, count) = (seeds.layout, theta.len());
        let covariates = &seeds.point(0)[layout.dimension..];
        let with_covariates = |coordinates: &[Vec<f64>]| {
            let constant_columns = covariates.iter().map(|value| vec![*value; coordinates[0].len()]);
            Chunk {
                layout: layout.for_points(false),
                columns: coordinates.iter().cloned().chain(constant_columns).collect(),
            }
        };
        let log_density = self.log_density.bind(theta);
        let integrand = |x: &[Vec<f64>]| log_density.columns(&with_covariates(x).block().columns, x[0].len());
        let nodes = self.measure.nodes(&integrand, seeds)?;

        let mut points = with_covariates(&nodes.coordinates);
        points.layout = layout.for_points(true);
        points.columns.push(nodes.weights);
        // Any typical g will do as a centre; it keeps the covariance from cancelling.
        let mut gradient = self.gradient.bind(theta).columns(&seeds.columns, 1);
        let GradientSums { sums, gradient: mean, curvature, scatter, .. } = &self.over_nodes;
        let totals = sums.at(&[theta, &gradient].concat()).reduce(&points.block()).ok()?;
        let (mean, second) = (mean.read(&totals, count, 1.0), scatter.read(&totals, count, 1.0));
        let information = Mat::from_fn(count, count, |i, j| second[(i, j)] - mean[i] * mean[j]);
        let mut hessian = information.clone();
        curvature.add_to(&mut hessian, &totals, 1.0);
        add_to(&mut gradient, &mean);
        Some(Normalizer { value: nodes.log_mass, error: nodes.error, gradient, hessian, information })
    }

    fn shared_normalizer(&self, theta: &[f64]) -> Option<Normalizer> {
        self.normalizer(theta, &self.rows.pilot().head(SEED_ROWS))
    }

    fn row_normalizers(&self, theta: &[f64], block: &Block) -> Option<Vec<Normalizer>> {
        (0..block.len())
            .into_par_iter()
            .map(|row| self.normalizer(theta, &block.slice(row..row + 1)))
            .collect()
    }

    fn has_covariates(&self) -> bool {
        self.rows.layout().covariates > 0
    }
}

impl Normalizer {
    fn zero(count: usize) -> Self {
        let (hessian, information) = (Mat::zeros(count, count), Mat::zeros(count, count));
        Self { value: 0.0, error: 0.0, gradient: vec![0.0; count], hessian, information }
    }

    fn add(&mut self, weight: f64, other: &Self) {
        self.value += weight * other.value;
        self.error += weight * other.error;
        self.gradient.iter_mut().zip(&other.gradient).for_each(|(total, part)| *total += weight * part);
        self.hessian += weight * &other.hessian;
        self.information += weight * &other.information;
    }
}

/// The mean of the rows' normalisers.
struct MeanNormalizer<'a>(&'a Likelihood<'a>, &'a [f64]);

impl Reduction for MeanNormalizer<'_> {
    type Partial = Option<Normalizer>;

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let Self(likelihood, theta) = self;
        let mut total = Normalizer::zero(theta.len());
        for piece in block.pieces(256) {
            let Some(normalizers) = likelihood.row_normalizers(theta, &piece) else { return Ok(None) };
            normalizers
                .iter()
                .enumerate()
                .for_each(|(row, it)| total.add(piece.weight(row) / likelihood.n(), it));
        }
        Ok(Some(total))
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        match (total.as_mut(), next) {
            (Some(total), Some(next)) => total.add(1.0, &next),
            _ => *total = None,
        }
    }

    fn partial_size(&self) -> usize {
        2 * self.1.len().pow(2)
    }
}

impl Objective for Likelihood<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        let normalizer = if self.has_covariates() {
            self.rows.fold(&MeanNormalizer(self, theta))?
        } else {
            self.shared_normalizer(theta)
        };
        let Some(Normalizer { value, error, gradient, mut hessian, information }) = normalizer else {
            return Ok(Expansion::undefined());
        };
        // With E g as the centre, the data's sums are the objective's gradient.
        let totals = self.rows.fold(&self.over_data.sums.at(&[theta, &gradient].concat()))?;
        let minus_mean = -self.n().recip();
        self.over_data.curvature.add_to(&mut hessian, &totals, minus_mean);
        Ok(Expansion {
            value: value + minus_mean * totals[self.over_data.value],
            gradient: self.over_data.gradient.read(&totals, theta.len(), minus_mean),
            hessian,
            metric: Some(information),
            size: 1.0,
            noise: error + 1e-13 * (1.0 + value.abs()),
        })
    }

    fn n(&self) -> f64 {
        self.rows.n()
    }
}

/// ψ = E g − g, where E g is the same for every row.
#[derive(Serialize, Deserialize)]
pub(super) struct Centred<'a>(Vec<f64>, BoundTape<'a>);

impl Equations for Centred<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let mut psi = self.1.psi(block)?;
        for (column, mean) in psi.chunks_mut(block.len()).zip(&self.0) {
            column.iter_mut().for_each(|it| *it = mean - *it);
        }
        Ok(psi)
    }

    fn request(&self, pass: Pass) -> Option<Encoded> {
        OuterProducts::request(self, pass)
    }
}

/// The same with covariates.
struct ScoreEquations<'a> {
    likelihood: &'a Likelihood<'a>,
    theta: Vec<f64>,
}

impl Loss for Likelihood<'_> {}

impl Estimating for Likelihood<'_> {
    fn equations(&self, theta: &[f64], _: Points) -> Result<Box<dyn Equations + '_>> {
        Ok(match (!self.has_covariates()).then(|| self.shared_normalizer(theta)).flatten() {
            Some(shared) => Box::new(Centred(shared.gradient, self.gradient.bind(theta))),
            None => Box::new(ScoreEquations { likelihood: self, theta: theta.to_vec() }),
        })
    }
}

impl Equations for ScoreEquations<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let own = (self.likelihood.row_normalizers(&self.theta, block))
            .ok_or_else(|| failure!(Unavailable, "the fitted density cannot be normalised for every row"))?;
        let mut psi = self.likelihood.gradient.bind(&self.theta).psi(block)?;
        for (k, column) in psi.chunks_exact_mut(block.len()).enumerate() {
            for (row, value) in column.iter_mut().enumerate() {
                *value = own[row].gradient[k] - *value;
            }
        }
        Ok(psi)
    }
}
