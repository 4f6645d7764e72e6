//! log Z and its derivatives. With g = ∇θ log q and E the model's expectation, the gradient is E g, and the Hessian is
//! Cov g + E ∇g. Cov g is the Fisher information.

use faer::Mat;
use serde::{Deserialize, Serialize};
use steinfit_expr::{Graph, Node, Sparse, Tape, Wrt};

use crate::base::linalg::{add_scaled, add_to};
use crate::base::{ParallelMap, Result};
use crate::data::{Block, Chunk, GramSlot, Layout, Plan, Reduction, Sums, SumsAt, SymmetricSlot, VectorSlot};
use crate::model::{dense, given};
use crate::normalize::{Nodes, Normalizer};

/// How far a likelihood is differentiated, and how.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Order {
    Value,
    /// At a kink, differentiation drops a point mass, so the information stands in for the Hessian.
    First,
    Second,
    /// Where the support's edge moves, the derivative of the integral is not the integral of the derivative. So log Z is
    /// differenced over these steps.
    Differences(Vec<f64>),
}

/// A graph, and how many of its parameters are unknown.
type Unknowns<'a> = (&'a mut Graph, usize);

/// Sums of a function, of its gradient g less a centre c, of (g − c)(g − c)ᵀ and of ∇g. The centre follows θ among the
/// parameters.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct GradientSums {
    pub sums: Sums,
    pub value: usize,
    pub gradient: VectorSlot,
    pub curvature: SymmetricSlot,
    pub products: GramSlot,
    /// Stores g.
    pub each: Tape,
}

impl GradientSums {
    pub fn new((graph, count): Unknowns, function: Node, order: &Order, layout: Layout) -> Result<Self> {
        let gradient =
            graph.gradient(function, &Wrt::Params(0..if *order == Order::Value { 0 } else { count }));
        let mut plan = Plan::new(graph, layout);
        let centre = |(k, node): (usize, Node)| {
            let centre = plan.graph.param(count + k);
            (k, plan.graph.sub(node, centre))
        };
        let each = if *order == Order::Value { Vec::new() } else { dense(gradient.clone(), count) };
        let centred: Sparse = each.iter().copied().enumerate().map(centre).collect();
        let curved = if *order == Order::First { &Vec::new() } else { &gradient };
        let (value, curvature) = (plan.scalar(function), plan.symmetric_jacobian(curved));
        let (gradient, products, sums) = (plan.vector(&centred), plan.gram(&[centred]), plan.compile()?);
        Ok(Self { sums, value, gradient, curvature, products, each: Tape::compile(graph, &[], &each) })
    }
}

/// log Z and its derivatives, or a weighted sum of those.
#[derive(Serialize, Deserialize)]
pub(super) struct LogConstant {
    pub value: f64,
    pub error: f64,
    pub gradient: Vec<f64>,
    #[serde(with = "crate::data::remote::matrix")]
    pub hessian: Mat<f64>,
    /// Zero if it is not known.
    #[serde(with = "crate::data::remote::matrix")]
    pub information: Mat<f64>,
}

impl LogConstant {
    pub fn new(value: f64, error: f64, count: usize) -> Self {
        let (hessian, information) = (Mat::zeros(count, count), Mat::zeros(count, count));
        Self { value, error, gradient: vec![0.0; count], hessian, information }
    }

    pub fn add(&mut self, weight: f64, other: &Self) {
        self.value += weight * other.value;
        self.error += weight * other.error;
        add_scaled(&mut self.gradient, weight, &other.gradient);
        self.hessian += weight * &other.hessian;
        self.information += weight * &other.information;
    }
}

/// The way to log Z.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Constant {
    /// `None` if log Z is stated.
    normalizer: Option<(Normalizer, Tape)>,
    /// Of the stated log Z, or else of log q over weighted points.
    sums: GradientSums,
    order: Order,
}

impl Constant {
    pub fn stated(unknowns: Unknowns, log_normalizer: Node, order: &Order, layout: Layout) -> Result<Self> {
        let sums = GradientSums::new(unknowns, log_normalizer, order, layout.for_points(false))?;
        Ok(Self { normalizer: None, sums, order: order.clone() })
    }

    pub fn computed(
        unknowns: Unknowns,
        log_density: Node,
        normalizer: Normalizer,
        order: &Order,
        layout: Layout,
    ) -> Result<Self> {
        let tape = Tape::compile(unknowns.0, &[], &[log_density]);
        let sums = GradientSums::new(unknowns, log_density, order, layout.for_points(true))?;
        Ok(Self { normalizer: Some((normalizer, tape)), sums, order: order.clone() })
    }

    /// The same with another way to the mass.
    pub fn by(&self, other: Normalizer) -> Self {
        let mut new = self.clone();
        new.normalizer.iter_mut().for_each(|(normalizer, _)| *normalizer = other.clone());
        new
    }

    fn is_stated(&self) -> bool {
        self.normalizer.is_none()
    }

    /// Given the covariates of the first of `seeds`, which show where the modes are; `None` if Z is infinite or zero.
    pub fn at(&self, theta: &[f64], seeds: &Block, with_derivatives: bool) -> Option<LogConstant> {
        let GradientSums { sums, value, gradient, curvature, products, each } = &self.sums;
        let (count, layout) = (theta.len(), seeds.layout);
        if self.is_stated() {
            let point = Block { layout: layout.for_points(false), ..seeds.head(1) };
            let totals = sums.at(&[theta, &vec![0.0; count]].concat()).reduce(&point).ok()?;
            let mut constant = LogConstant::new(totals[*value], 0.0, count);
            constant.gradient = gradient.read(&totals, count, 1.0);
            curvature.add_to(&mut constant.hessian, &totals, 1.0);
            return constant.value.is_finite().then_some(constant);
        }
        let Nodes { coordinates, weights, log_mass, error } = self.nodes(theta, seeds)?;
        let mut constant = LogConstant::new(log_mass, error, if with_derivatives { count } else { 0 });
        if !with_derivatives {
            return Some(constant);
        }
        // Any typical g will do as a centre; it keeps the covariance from cancelling.
        let centre = each.bind(theta).columns(&seeds.columns, 1);
        if let Order::Differences(steps) = &self.order {
            self.difference(&mut constant, theta, steps, seeds)?;
            let psi = Mat::from_fn(count, 1, |k, _| constant.gradient[k] - centre[k]);
            constant.information = &psi * psi.transpose();
            return Some(constant);
        }
        let covariates =
            seeds.columns[layout.dimension..layout.inputs()].iter().map(|it| vec![it[0]; weights.len()]);
        let columns = coordinates.into_iter().chain(covariates).chain([weights.clone()]).collect();
        let points = Chunk { layout: layout.for_points(true), columns };
        let totals = reduce_in_parallel(&sums.at(&[theta, &centre].concat()), &points.block())?;
        let (mean, second) = (gradient.read(&totals, count, 1.0), products.read(&totals, count, 1.0));
        constant.information = Mat::from_fn(count, count, |i, j| second[(i, j)] - mean[i] * mean[j]);
        constant.hessian = constant.information.clone();
        curvature.add_to(&mut constant.hessian, &totals, 1.0);
        constant.gradient = centre;
        add_to(&mut constant.gradient, &mean);
        Some(constant)
    }

    fn nodes(&self, theta: &[f64], seeds: &Block) -> Option<Nodes> {
        let ((normalizer, log_density), layout) = (self.normalizer.as_ref()?, seeds.layout);
        normalizer.nodes(&given(log_density.bind(theta), &seeds.point(0)[layout.dimension..]), seeds)
    }

    /// Central differences.
    fn difference(
        &self,
        constant: &mut LogConstant,
        theta: &[f64],
        steps: &[f64],
        seeds: &Block,
    ) -> Option<()> {
        let here = constant.value;
        let rises = |axes: &[usize]| -> Option<[f64; 2]> {
            let [up, down] = [1.0, -1.0].map(|side| {
                let mut moved = theta.to_vec();
                axes.iter().for_each(|k| moved[*k] += side * steps[*k]);
                Some(self.nodes(&moved, seeds)?.log_mass - here)
            });
            Some([up?, down?])
        };
        let mut bends = Vec::new();
        for (i, step) in steps.iter().enumerate() {
            let [up, down] = rises(&[i])?;
            (constant.gradient[i], constant.hessian[(i, i)]) =
                ((up - down) / (2.0 * step), (up + down) / (step * step));
            bends.push(up + down);
            for j in 0..i {
                let mixed =
                    (rises(&[i, j])?.iter().sum::<f64>() - bends[i] - bends[j]) / (2.0 * step * steps[j]);
                (constant.hessian[(i, j)], constant.hessian[(j, i)]) = (mixed, mixed);
            }
        }
        Some(())
    }
}

/// In fixed pieces, merged in order.
fn reduce_in_parallel(sums: &SumsAt, points: &Block) -> Option<Vec<f64>> {
    const PIECE: usize = 4096;
    let pieces: Vec<Block> = points.pieces(PIECE.max(points.len().div_ceil(16))).collect();
    let parts: Option<Vec<Vec<f64>>> = pieces.iter().par_map(|piece| sums.reduce(piece).ok()).collect();
    parts?.into_iter().reduce(|mut total, next| {
        add_to(&mut total, &next);
        total
    })
}
