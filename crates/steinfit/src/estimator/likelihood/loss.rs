//! The mean negative log-likelihood, log Z(θ) − mean log q, on all rows or on a sample of them.
//!
//! Its metric is the Fisher information where that is at hand, and else the mean of ψψᵀ.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Node};

use super::constant::{Constant, GradientSums, LogConstant, Order, RowConstants};
use super::groups::{Group, as_rows};
use crate::base::{Error, Result};
use crate::data::{Block, Chunk, Encoded, Lent, Reduction, Rows, key, members};
use crate::estimator::{Estimating, Loss, Points};
use crate::inference::{Equations, OuterProducts, Pass};
use crate::model::Form;
use crate::normalize::Normalizer;
use crate::normalize::particles::Pools;
use crate::solve::{Expansion, Objective};

/// Rows that show the quadrature where the modes are.
const SEED_ROWS: usize = 256;

#[derive(Clone)]
pub(super) struct Likelihood<'a> {
    rows: &'a Rows,
    /// Stands in for the rows.
    sample: Option<Block<'a>>,
    constant: Arc<Constant>,
    /// Of log q: its value alone, and with its derivatives.
    sums: Arc<[GradientSums; 2]>,
    order: Order,
    /// Whether Z is the same for every row.
    is_shared: bool,
    /// By particles: one row for each group, with its share as its weight.
    groups: Option<Arc<Chunk>>,
}

impl<'a> Likelihood<'a> {
    /// Without a `normalizer`, the form must state its constant.
    pub fn new(
        form: &mut Form,
        normalizer: Option<Normalizer>,
        order: Order,
        rows: &'a Rows,
    ) -> Result<Self> {
        let (layout, mut log_density) = (rows.layout(), form.log_density);
        let constant = match (normalizer, form.log_normalizer.unwrap_or(Node::ZERO)) {
            (Some(normalizer), _) => Constant::computed(form, normalizer, &order, layout)?,
            (None, stated) if form.graph.varies_with_rows(stated) => {
                log_density = form.graph.sub(log_density, stated);
                Constant::stated(form, Node::ZERO, &order, layout)?
            }
            (None, stated) => Constant::stated(form, stated, &order, layout)?,
        };
        let [values, derivatives] =
            [&Order::Value, &order].map(|it| GradientSums::new(form, log_density, it, layout));
        let is_shared = layout.covariates == 0 || constant.is_stated() || form.is_shifted_by_covariates();
        let sums = Arc::new([values?, derivatives?]);
        Ok(Self { rows, sample: None, constant: constant.into(), sums, order, is_shared, groups: None })
    }

    /// It is undefined until it is given [pools](Self::with_pools) for these groups.
    pub fn by_particles(form: &mut Form, order: Order, rows: &'a Rows, groups: &[Group]) -> Result<Self> {
        let plain = Self::new(form, Some(Normalizer::Particles(Arc::default())), order, rows)?;
        Ok(Self { groups: Some(as_rows(groups, rows.layout()).into()), ..plain })
    }

    pub fn with_pools(&self, pools: Arc<Pools>) -> Self {
        Self { constant: self.constant.by(Normalizer::Particles(pools)).into(), ..self.clone() }
    }

    fn fold<R: Reduction>(&self, request: &R) -> Result<R::Partial> {
        self.rows.monitor().check()?;
        self.sample.as_ref().map_or_else(|| self.rows.fold(request), |sample| request.reduce(sample))
    }

    /// Whether each row needs an integral or a sum of its own.
    pub fn is_per_row(&self) -> bool {
        !self.is_shared
    }

    /// Whether the metric is the Fisher information.
    pub fn has_information(&self) -> bool {
        self.constant.has_information()
            && (!self.has_covariates() || self.is_per_row() || self.needs_row_information())
    }

    /// At a kink the information stands in for the Hessian, and it differs between rows even where Z does not. On a
    /// sample, which only gives a start, the mean of ψψᵀ will do.
    fn needs_row_information(&self) -> bool {
        self.order == Order::First
            && self.sample.is_none()
            && self.has_covariates()
            && !self.constant.is_stated()
    }

    /// A sample only gives a start, so it can risk missing a small mode.
    fn seed_rows(&self) -> usize {
        if self.sample.is_some() { SEED_ROWS / 4 } else { SEED_ROWS }
    }

    fn has_covariates(&self) -> bool {
        self.rows.layout().covariates > 0
    }

    /// The same on the first rows of the pilot.
    pub fn on_sample(&self, count: usize) -> Self {
        Self { sample: Some(self.rows.pilot().head(count)), ..self.clone() }
    }

    /// Its mean over the rows.
    pub fn log_constant(&self, theta: &[f64], with_derivatives: bool) -> Result<Option<LogConstant>> {
        if self.is_shared && !(with_derivatives && self.needs_row_information()) {
            let seeds = self.rows.pilot().head(if self.has_covariates() { 1 } else { self.seed_rows() });
            return Ok(self.constant.at(theta, &seeds, with_derivatives));
        }
        let (constant, theta) = ((&*self.constant).into(), theta.to_vec());
        match self.groups.as_ref().filter(|_| self.sample.is_none()) {
            Some(groups) => {
                RowConstants { constant, theta, with_derivatives, n: 1.0 }.reduce(&groups.block())
            }
            None => self.fold(&RowConstants { constant, theta, with_derivatives, n: self.n() }),
        }
    }

    pub fn mean_log_density(&self, theta: &[f64]) -> Result<f64> {
        let GradientSums { sums, value, .. } = &self.sums[0];
        Ok(self.fold(&sums.at(theta))?[*value] / self.n())
    }
}

impl Objective for Likelihood<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        // An impossible row is far cheaper to find than the constants are.
        let is_impossible = self.is_per_row() && !self.mean_log_density(theta)?.is_finite();
        let constant = if is_impossible { None } else { self.log_constant(theta, true)? };
        let Some(LogConstant { value, error, gradient, mut hessian, information }) = constant else {
            return Ok(Expansion::undefined());
        };
        // With ∇ log Z as the centre, the rows' sums are those of −ψ.
        let (over_rows, mean) = (&self.sums[1], self.n().recip());
        let totals = self.fold(&over_rows.sums.at(&[theta, &gradient].concat()))?;
        let has_information = self.has_information() || self.is_per_row();
        let metric =
            if has_information { information } else { over_rows.products.read(&totals, theta.len(), mean) };
        over_rows.curvature.add_to(&mut hessian, &totals, -mean);
        Ok(Expansion {
            value: value - mean * totals[over_rows.value],
            gradient: over_rows.gradient.read(&totals, theta.len(), -mean),
            hessian: if self.order == Order::First { metric.clone() } else { hessian },
            metric: Some(metric),
            size: 1.0,
            noise: error + 1e-13 * (1.0 + value.abs()),
        })
    }

    fn value(&self, theta: &[f64]) -> Result<f64> {
        let mean = self.mean_log_density(theta)?;
        let constant = if mean.is_finite() { self.log_constant(theta, false)? } else { None };
        Ok(constant.map_or(f64::NAN, |it| it.value - mean))
    }

    fn n(&self) -> f64 {
        self.sample.as_ref().map_or(self.rows.n(), Block::total_weight)
    }
}

impl Loss for Likelihood<'_> {}

impl Estimating for Likelihood<'_> {
    fn equations(&self, theta: &[f64], _: Points) -> Result<Box<dyn Equations + '_>> {
        let slopes = match &self.groups {
            _ if self.is_shared => self.log_constant(theta, true)?.map(|it| Slopes::Shared(it.gradient)),
            Some(groups) => self.constant.of_groups(theta, &groups.block(), true).map(|constants| {
                let covariates = |row: usize| key(&groups.block().point(row)[groups.layout.dimension..]);
                Slopes::Listed(
                    constants.into_iter().map(|(rows, it)| (covariates(rows[0]), it.gradient)).collect(),
                )
            }),
            None => Some(Slopes::Computed((&*self.constant).into(), theta.to_vec())),
        };
        Ok(Box::new(Scores {
            gradient: self.sums[1].each.bind(theta),
            slopes: slopes.ok_or_else(no_constant)?,
        }))
    }
}

fn no_constant() -> Error {
    failure!(NotADensity, "the fitted density cannot be normalised for every row")
}

/// ψ = ∇ log Z − ∇ log q
#[derive(Serialize, Deserialize)]
pub(super) struct Scores<'a> {
    gradient: BoundTape<'a>,
    slopes: Slopes<'a>,
}

/// ∇ log Z
#[derive(Serialize, Deserialize)]
enum Slopes<'a> {
    Shared(Vec<f64>),
    /// By the covariates.
    Listed(BTreeMap<Vec<u64>, Vec<f64>>),
    /// For each row, at this θ.
    Computed(Lent<'a, Constant>, Vec<f64>),
}

impl Equations for Scores<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let mut psi = self.gradient.psi(block)?;
        let mut subtract_from = |slopes: &[f64], rows: &[usize]| {
            for (column, slope) in psi.chunks_exact_mut(block.len()).zip(slopes) {
                rows.iter().for_each(|row| column[*row] = slope - column[*row]);
            }
        };
        match &self.slopes {
            Slopes::Shared(slopes) => subtract_from(slopes, &(0..block.len()).collect::<Vec<_>>()),
            Slopes::Listed(list) => {
                for rows in members(block) {
                    let slopes = list.get(&key(&block.point(rows[0])[block.layout.dimension..])).ok_or_else(|| {
                        failure!(Unavailable, "a fit by particles has influences only at covariates that some row of its data has")
                    })?;
                    subtract_from(slopes, &rows);
                }
            }
            Slopes::Computed(constant, theta) => {
                let constants = constant.of_groups(theta, block, true).ok_or_else(no_constant)?;
                constants.iter().for_each(|(rows, it)| subtract_from(&it.gradient, rows));
            }
        }
        Ok(psi)
    }

    fn request(&self, pass: Pass) -> Option<Encoded> {
        OuterProducts::request(self, pass)
    }
}
