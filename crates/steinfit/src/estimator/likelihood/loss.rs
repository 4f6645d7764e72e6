//! The mean negative log-likelihood, log Z(θ) − mean log q, on all rows or on a sample of them.
//!
//! Its metric is the Fisher information where that is at hand, and else the mean of ψψᵀ.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use steinfit_expr::{Binary, BoundTape, Graph, Node, Unary};

use super::conditional::{Conditional, RowConstants};
use super::constant::{Constant, GradientSums, LogConstant, Order};
use super::groups::{Group, as_rows};
use super::incomplete::{Incomplete, Portions, SplitSums};
use crate::base::linalg::{Factor, add_scaled};
use crate::base::{Error, Result};
use crate::data::{Block, Chunk, Encoded, Lent, Reduction, Rows, key};
use crate::estimator::{Estimating, Loss, Points};
use crate::inference::{Equations, OuterProducts, Pass};
use crate::model::Form;
use crate::normalize::particles::Pools;
use crate::normalize::{Normalizer, UNKNOWN_EXTENT, treats_counts_alike};
use crate::solve::{Expansion, Objective};

/// Rows that show the quadrature where the modes are.
const SEED_ROWS: usize = 256;

#[derive(Clone)]
pub(super) struct Likelihood<'a> {
    rows: &'a Rows,
    /// Stands in for the rows.
    sample: Option<Block<'a>>,
    /// If Z is the same for every row.
    shared: Option<Arc<Constant>>,
    /// If Z or the information differs between rows: each row's log Z is the sum of these.
    conditionals: Arc<[Conditional]>,
    /// Of log q: its value alone, and with its derivatives.
    sums: Arc<[GradientSums; 2]>,
    incomplete: Option<Arc<Incomplete>>,
    order: Order,
    is_stated: bool,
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
        let (layout, count, mut log_density) = (rows.layout(), form.unknowns.len(), form.log_density);
        let Some(normalizer) = normalizer else {
            let mut stated = form.log_normalizer.unwrap_or(Node::ZERO);
            if form.graph.varies_with_rows(stated) {
                (log_density, stated) = (form.graph.sub(log_density, stated), Node::ZERO);
            }
            let shared = Constant::stated((&mut form.graph, count), stated, &order, layout)?;
            return Ok(Self {
                is_stated: true,
                ..Self::of(form, log_density, Some(shared), Vec::new(), order, rows)?
            });
        };
        let (mut shared, mut conditionals) = (None, Vec::new());
        if layout.covariates == 0 || form.is_shifted_by_covariates() {
            shared = Some(Constant::computed(
                (&mut form.graph, count),
                log_density,
                normalizer.clone(),
                &order,
                layout,
            )?);
        }
        // At a kink the information stands in for the Hessian, and it differs between rows even where Z does not.
        if shared.is_none() || (layout.covariates > 0 && order == Order::First) {
            let is_smooth =
                !matches!((&order, &normalizer), (Order::Differences(_), _) | (_, Normalizer::Particles(_)));
            let (axes, mut own) = (0..layout.dimension, log_density);
            // Terms without x cancel from the likelihood, but not from the log Z that is reported.
            if is_smooth && shared.is_none() && order != Order::Value {
                own = form.graph.terms_in(own, axes.clone(), form.domain.is_discrete());
                log_density = defined_as(&mut form.graph, own, log_density);
            }
            conditionals.push(Conditional::new(
                form,
                (own, axes),
                |_, _| normalizer,
                (&order, is_smooth),
                layout,
            )?);
        }
        Self::of(form, log_density, shared, conditionals, order, rows)
    }

    /// The product of each count's likelihood given the others (Besag 1975).
    pub fn of_each_count(form: &mut Form, rows: &'a Rows) -> Result<Self> {
        let (mut conditionals, mut total) = (Vec::new(), Node::ZERO);
        let sum = Normalizer::new(&form.domain, &[UNKNOWN_EXTENT]).expect("one count can be summed");
        for axis in 0..form.dimension {
            let own = form.graph.terms_in(form.log_density, axis..axis + 1, true);
            let normalizer =
                |graph: &Graph, root| sum.clone().integrating_counts(treats_counts_alike(graph, root));
            conditionals.push(Conditional::new(
                form,
                (own, axis..axis + 1),
                normalizer,
                (&Order::Second, true),
                rows.layout(),
            )?);
            total = form.graph.add(total, own);
        }
        let total = defined_as(&mut form.graph, total, form.log_density);
        Self::of(form, total, None, conditionals, Order::Second, rows)
    }

    fn of(
        form: &mut Form,
        log_density: Node,
        shared: Option<Constant>,
        conditionals: Vec<Conditional>,
        order: Order,
        rows: &'a Rows,
    ) -> Result<Self> {
        let count = form.unknowns.len();
        let [values, derivatives] = [&Order::Value, &order]
            .map(|it| GradientSums::new((&mut form.graph, count), log_density, it, rows.layout()));
        let (shared, conditionals, sums) =
            (shared.map(Arc::new), conditionals.into(), Arc::new([values?, derivatives?]));
        let incomplete = Incomplete::new(form, log_density, &order, rows)?.map(Arc::new);
        Ok(Self {
            rows,
            sample: None,
            shared,
            conditionals,
            sums,
            incomplete,
            order,
            is_stated: false,
            groups: None,
        })
    }

    /// It is undefined until it is given [pools](Self::with_pools) for these groups.
    pub fn by_particles(form: &mut Form, order: Order, rows: &'a Rows, groups: &[Group]) -> Result<Self> {
        let plain = Self::new(form, Some(Normalizer::Particles(Arc::default())), order, rows)?;
        Ok(Self { groups: Some(as_rows(groups, rows.layout()).into()), ..plain })
    }

    pub fn with_pools(&self, pools: Arc<Pools>) -> Self {
        let normalizer = Normalizer::Particles(pools);
        Self {
            shared: self.shared.as_ref().map(|it| it.by(normalizer.clone()).into()),
            conditionals: self.conditionals.iter().map(|it| it.by(normalizer.clone())).collect(),
            ..self.clone()
        }
    }

    fn fold<R: Reduction>(&self, request: &R) -> Result<R::Partial> {
        self.rows.monitor().check()?;
        self.sample.as_ref().map_or_else(|| self.rows.fold(request), |sample| request.reduce(sample))
    }

    /// Whether each row needs an integral or a sum of its own.
    pub fn is_per_row(&self) -> bool {
        self.shared.is_none()
    }

    /// Whether the metric is the Fisher information.
    pub fn has_information(&self) -> bool {
        let is_computed = !self.is_stated && !matches!(self.order, Order::Differences(_));
        is_computed && (!self.has_covariates() || self.is_per_row() || self.needs_row_information())
    }

    /// On a sample, which only gives a start, the mean of ψψᵀ will do.
    fn needs_row_information(&self) -> bool {
        !self.conditionals.is_empty() && self.sample.is_none()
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
        if let Some(shared) =
            self.shared.as_ref().filter(|_| !(with_derivatives && self.needs_row_information()))
        {
            let seeds = self.rows.pilot().head(if self.has_covariates() { 1 } else { self.seed_rows() });
            return Ok(shared.at(theta, &seeds, with_derivatives));
        }
        let request = RowConstants {
            conditionals: (&*self.conditionals).into(),
            theta: theta.to_vec(),
            with_derivatives,
        };
        let (total, n) = match self.groups.as_ref().filter(|_| self.sample.is_none()) {
            Some(groups) => (request.reduce(&groups.block())?, 1.0),
            None => (self.fold(&request)?, self.n()),
        };
        Ok(total.map(|total| {
            let mut mean = LogConstant::new(0.0, 0.0, total.gradient.len());
            mean.add(n.recip(), &total);
            mean
        }))
    }

    pub fn mean_log_density(&self, theta: &[f64]) -> Result<f64> {
        let (totals, portions) = self.over_rows(&self.sums[0], theta, &[])?;
        Ok((totals[self.sums[0].value] + portions.map_or(f64::NAN, |it| it.sums.value)) / self.n())
    }

    /// Sums over the exact rows, and over the others unless one of them has no mass. With no `centre`, it gives only values.
    fn over_rows(
        &self,
        exact: &GradientSums,
        theta: &[f64],
        centre: &[f64],
    ) -> Result<(Vec<f64>, Option<Portions>)> {
        let (params, count) = ([theta, centre].concat(), centre.len());
        match &self.incomplete {
            Some(it) => self.fold(&SplitSums {
                exact: (&exact.sums).into(),
                incomplete: (&**it).into(),
                params,
                count,
            }),
            None => Ok((self.fold(&exact.sums.at(&params))?, Some(Portions::new(0)))),
        }
    }
}

impl Objective for Likelihood<'_> {
    fn expand(&self, theta: &[f64]) -> Result<Expansion> {
        // An impossible row is far cheaper to find than the constants are.
        let is_impossible =
            self.is_per_row() && self.incomplete.is_none() && !self.mean_log_density(theta)?.is_finite();
        let constant = if is_impossible { None } else { self.log_constant(theta, true)? };
        let Some(LogConstant { value, error, gradient, mut hessian, information }) = constant else {
            return Ok(Expansion::undefined());
        };
        // With ∇ log Z as the centre, the rows' sums are those of −ψ.
        let (over_rows, mean) = (&self.sums[1], self.n().recip());
        let (totals, Some(Portions { sums: own, products })) = self.over_rows(over_rows, theta, &gradient)?
        else {
            return Ok(Expansion::undefined());
        };
        let has_information = self.has_information() || self.is_per_row();
        let mut metric =
            if has_information { information } else { over_rows.products.read(&totals, theta.len(), mean) };
        let mut gradient = over_rows.gradient.read(&totals, theta.len(), -mean);
        over_rows.curvature.add_to(&mut hessian, &totals, -mean);
        if self.incomplete.is_some() {
            add_scaled(&mut gradient, -mean, &own.gradient);
            hessian -= mean * own.hessian;
            // Far from the maximum, the information that the rows lack can pass the whole.
            let observed =
                if has_information { &metric - mean * own.information } else { &metric + mean * products };
            metric = if has_information && Factor::new(&observed).is_none() { metric } else { observed };
        }
        Ok(Expansion {
            value: value - mean * (totals[over_rows.value] + own.value),
            gradient,
            hessian: if self.order == Order::First { metric.clone() } else { hessian },
            metric: Some(metric),
            size: self.conditionals.len().max(1) as f64,
            noise: error + mean * own.error + 1e-13 * (1.0 + value.abs()),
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
            _ if !self.is_per_row() => self.log_constant(theta, true)?.map(|it| Slopes::Shared(it.gradient)),
            Some(groups) => {
                let (groups, mut columns) = (groups.block(), vec![0.0; theta.len() * groups.len()]);
                add_gradients(&self.conditionals, theta, &groups, &mut columns)?;
                let own = |row: usize| {
                    (
                        key(&groups.point(row)[groups.layout.dimension..]),
                        columns.iter().skip(row).step_by(groups.len()).copied().collect(),
                    )
                };
                Some(Slopes::Listed((0..groups.len()).map(own).collect()))
            }
            None => Some(Slopes::Computed((&*self.conditionals).into(), theta.to_vec())),
        };
        Ok(Box::new(Scores {
            gradient: self.sums[1].each.bind(theta),
            slopes: slopes.ok_or_else(no_constant)?,
            incomplete: self.incomplete.as_deref().map(|it| (it.into(), theta.to_vec())),
        }))
    }
}

/// `part` where `whole` is finite, and minus infinity or undefined elsewhere.
fn defined_as(graph: &mut Graph, part: Node, whole: Node) -> Node {
    let (size, infinity) = (graph.unary(Unary::Abs, whole), graph.constant(f64::INFINITY));
    let is_finite = graph.binary(Binary::Less, size, infinity);
    let guard = graph.unary(Unary::Log, is_finite);
    graph.add(part, guard)
}

fn add_gradients(
    conditionals: &[Conditional],
    theta: &[f64],
    block: &Block,
    totals: &mut [f64],
) -> Result<()> {
    conditionals.iter().try_for_each(|it| it.add_gradients(theta, block, totals)).ok_or_else(no_constant)
}

fn no_constant() -> Error {
    failure!(NotADensity, "the fitted density cannot be normalised for every row")
}

/// ψ = ∇ log Z − ∇ log q
#[derive(Serialize, Deserialize)]
pub(super) struct Scores<'a> {
    gradient: BoundTape<'a>,
    slopes: Slopes<'a>,
    /// With θ.
    incomplete: Option<(Lent<'a, Incomplete>, Vec<f64>)>,
}

/// ∇ log Z
#[derive(Serialize, Deserialize)]
enum Slopes<'a> {
    Shared(Vec<f64>),
    /// By the covariates.
    Listed(BTreeMap<Vec<u64>, Vec<f64>>),
    /// For each row, at this θ.
    Computed(Lent<'a, [Conditional]>, Vec<f64>),
}

impl Equations for Scores<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let mut psi = vec![0.0; self.gradient.unbound().stores() * block.len()];
        match &self.slopes {
            Slopes::Shared(slopes) => {
                psi.chunks_mut(block.len()).zip(slopes).for_each(|(it, slope)| it.fill(*slope))
            }
            Slopes::Listed(list) => {
                for row in 0..block.len() {
                    let slopes = list.get(&key(&block.point(row)[block.layout.dimension..])).ok_or_else(|| {
                        failure!(Unavailable, "a fit by particles has influences only at covariates that some row of its data has")
                    })?;
                    psi.chunks_mut(block.len()).zip(slopes).for_each(|(it, slope)| it[row] = *slope);
                }
            }
            Slopes::Computed(conditionals, theta) => add_gradients(conditionals, theta, block, &mut psi)?,
        }
        let mut gradients = self.gradient.psi(block)?;
        if let Some((incomplete, theta)) = &self.incomplete {
            incomplete.replace_gradients(theta, block, &mut gradients)?;
        }
        add_scaled(&mut psi, -1.0, &gradients);
        Ok(psi)
    }

    /// Rows that come together share an interpolation, or their integrals.
    fn piece_rows(&self, count: usize) -> usize {
        (if matches!(self.slopes, Slopes::Computed(..)) || self.incomplete.is_some() {
            1 << 20
        } else {
            4096
        } / count)
            .max(512)
    }

    fn request(&self, pass: Pass) -> Option<Encoded> {
        OuterProducts::request(self, pass)
    }
}
