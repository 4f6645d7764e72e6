//! Each row's own log Z, for some modelled columns given the rest of the row.
//!
//! The rest reaches the density through a few *predictors* η, so log Z is a function of those and of the parameters that
//! enter directly. It is found at the distinct values of η or, if they are many, at a few and interpolated between.
//! The chain rule then gives its derivatives in θ.

mod interpolation;
mod table;

use std::ops::Range;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};
use steinfit_expr::{Graph, Node, Sparse, Tape, Wrt};

use super::constant::{Constant, LogConstant, Order};
use crate::base::Result;
use crate::base::linalg::{add_product, add_scaled, as_matrix, dot, multiply};
use crate::data::{Block, Encoded, Layout, Lent, Plan, Reduction, Sums, SymmetricSlot};
use crate::model::Form;
use crate::normalize::Normalizer;
use table::Table;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Conditional {
    /// Its covariates are the predictors that hold no θ. Its unknowns are the other predictors, and then `direct`.
    constant: Constant,
    layout: Layout,
    /// Stores the modelled columns and then the predictors, in that order.
    reduced: Tape,
    direct: Vec<usize>,
    /// Stores the derivatives of each predictor, by the parameters that are listed for it.
    slopes: (Tape, Vec<Vec<usize>>),
    /// Σ c·∇²η, with a column c for each predictor after the inputs.
    curvature: (Sums, SymmetricSlot),
    is_smooth: bool,
}

impl Conditional {
    /// For the columns `axes` of `log_density`. Particles and differences belong to the covariates and to θ as they are,
    /// so for those `is_smooth` must be false.
    pub fn new(
        form: &mut Form,
        (log_density, axes): (Node, Range<usize>),
        normalizer: impl FnOnce(&Graph, Node) -> Normalizer,
        (order, is_smooth): (&Order, bool),
        layout: Layout,
    ) -> Result<Self> {
        let (graph, count) = (&mut form.graph, form.unknowns.len());
        let (theta, modelled) =
            (Wrt::Params(0..count), Vec::from_iter(axes.clone().map(|axis| graph.input(axis))));
        let cut = match is_smooth {
            true => graph.predictors(log_density, axes),
            false => (layout.dimension..layout.inputs()).map(|input| graph.input(input)).collect(),
        };
        let (predictors, plain): (Vec<Node>, Vec<Node>) =
            cut.iter().partition(|it| graph.varies_with_params(**it));
        let mut direct: Vec<usize> = (0..count).collect();
        if is_smooth {
            let stand_ins =
                Vec::from_iter(predictors.iter().enumerate().map(|(k, it)| (*it, graph.param(count + k))));
            let without = graph.rewrite(log_density, stand_ins);
            direct = graph.mentioned(&[without], &theta);
        }
        let inputs = [modelled.clone(), plain].concat();
        let unknowns = [predictors.clone(), direct.iter().map(|k| graph.param(*k)).collect()].concat();
        let mut replacements: Vec<_> =
            inputs.iter().enumerate().map(|(k, it)| (*it, graph.input(k))).collect();
        replacements.extend(unknowns.iter().enumerate().map(|(k, it)| (*it, graph.param(k))));
        let root = graph.rewrite(log_density, replacements);
        let own = Layout {
            dimension: modelled.len(),
            covariates: inputs.len() - modelled.len(),
            ..layout.for_points(false)
        };
        let normalizer = normalizer(graph, root);
        let constant = Constant::computed((graph, unknowns.len()), root, normalizer, order, own)?;

        let slopes: Vec<Sparse> = predictors.iter().map(|it| graph.gradient(*it, &theta)).collect();
        let factors: Vec<Node> = (0..predictors.len()).map(|k| graph.input(layout.inputs() + k)).collect();
        let total = graph.dot(&factors, &predictors);
        let gradient = if *order == Order::Second { graph.gradient(total, &theta) } else { Vec::new() };
        let widened = Layout { covariates: layout.covariates + factors.len(), ..layout.for_points(false) };
        let curvature = Plan::only(graph, widened, |plan| plan.symmetric_jacobian(&gradient))?;
        let stores: Vec<Node> = slopes.iter().flatten().map(|it| it.1).collect();
        let indices = slopes.iter().map(|it| it.iter().map(|(k, _)| *k).collect()).collect();
        let (reduced, slopes) = (
            Tape::compile(graph, &[], &[inputs, predictors].concat()),
            (Tape::compile(graph, &[], &stores), indices),
        );
        Ok(Self { constant, layout: own, reduced, direct, slopes, curvature, is_smooth })
    }

    /// The same with another way to the mass.
    pub fn by(&self, other: Normalizer) -> Self {
        Self { constant: self.constant.by(other), ..self.clone() }
    }

    fn predictors(&self) -> usize {
        self.slopes.1.len()
    }

    /// For each predictor, its derivatives on each row.
    fn with_slopes<T>(
        &self,
        theta: &[f64],
        block: &Block,
        job: impl FnOnce(&[(MatRef<f64>, &[usize])]) -> T,
    ) -> T {
        let (stored, mut first) = (self.slopes.0.bind(theta).columns(&block.columns, block.len()), 0);
        let part = |indices: &Vec<usize>| {
            first += indices.len();
            as_matrix(&stored, block.len()).subcols(first - indices.len(), indices.len())
        };
        let parts: Vec<_> = self.slopes.1.iter().map(part).collect();
        job(&parts.into_iter().zip(self.slopes.1.iter().map(Vec::as_slice)).collect::<Vec<_>>())
    }

    /// Adds each row's ∇ log Z to the columns `totals`.
    pub fn add_gradients(&self, theta: &[f64], block: &Block, totals: &mut [f64]) -> Option<()> {
        let (table, length) = (Table::new(self, theta, block, true)?, block.len());
        self.with_slopes(theta, block, |slopes| {
            for (predictor, (slopes, indices)) in slopes.iter().enumerate() {
                for (column, k) in slopes.col_iter().zip(*indices) {
                    let terms = column.iter().zip(table.rows.col_as_slice(predictor));
                    totals[k * length..].iter_mut().zip(terms).for_each(|(total, (a, b))| *total += a * b);
                }
            }
        });
        for (place, k) in self.direct.iter().enumerate() {
            add_scaled(&mut totals[k * length..], 1.0, table.rows.col_as_slice(self.predictors() + place));
        }
        Some(())
    }

    /// Adds the weighted sum of the rows' constants.
    fn add_to(
        &self,
        total: &mut LogConstant,
        theta: &[f64],
        block: &Block,
        with_derivatives: bool,
    ) -> Option<()> {
        let Table { mut rows, sums, sizes: [moving, size], .. } =
            Table::new(self, theta, block, with_derivatives)?;
        (total.value, total.error) = (total.value + sums[0], total.error + sums[1]);
        if !with_derivatives {
            return Some(());
        }
        if let Some(weights) = block.weights() {
            (0..rows.ncols()).for_each(|column| multiply(rows.col_as_slice_mut(column), weights));
        }
        let (direct, ones) = (&self.direct, vec![1.0; block.len()]);
        for (place, k) in direct.iter().enumerate() {
            total.gradient[*k] += dot(rows.col_as_slice(moving + place), &ones);
        }
        self.with_slopes(theta, block, |slopes| {
            for (a, (left, indices)) in slopes.iter().enumerate() {
                let gradient = left.transpose() * rows.col(a);
                indices.iter().zip(gradient.iter()).for_each(|(k, it)| total.gradient[*k] += it);
            }
            for (which, matrix) in [&mut total.hessian, &mut total.information].into_iter().enumerate() {
                let own = &sums[2 + which * direct.len().pow(2)..][..direct.len().pow(2)];
                scatter(
                    matrix,
                    [direct, direct],
                    MatRef::from_column_major_slice(own, direct.len(), direct.len()),
                );
                for (a, (left, indices)) in slopes.iter().enumerate() {
                    let entries = rows.subcols(size * (1 + which * moving + a), size);
                    for (b, (right, others)) in slopes.iter().enumerate() {
                        let scaled = entries.col(b).as_diagonal() * right;
                        scatter(matrix, [indices, others], product(*left, scaled.as_ref()).as_ref());
                    }
                    let mixed = product(*left, entries.subcols(moving, direct.len()));
                    scatter(matrix, [indices, direct], mixed.as_ref());
                    scatter(matrix, [direct, indices], mixed.transpose());
                }
            }
        });
        let mut columns = block.columns[..block.layout.inputs()].to_vec();
        columns.extend((0..moving).map(|a| rows.col_as_slice(a)));
        let totals = self.curvature.0.at(theta).reduce(&Block { columns, ..block.clone() }).ok()?;
        self.curvature.1.add_to(&mut total.hessian, &totals, 1.0);
        Some(())
    }
}

/// leftᵀ·right
fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.ncols(), right.ncols());
    add_product(product.as_mut(), 1.0, left.transpose(), right);
    product
}

fn scatter(matrix: &mut Mat<f64>, [rows, columns]: [&[usize]; 2], part: MatRef<f64>) {
    for (j, column) in columns.iter().enumerate() {
        rows.iter().enumerate().for_each(|(i, row)| matrix[(*row, *column)] += part[(i, j)]);
    }
}

/// The weighted sum of the rows' own constants, over all the conditionals.
#[derive(Serialize, Deserialize)]
pub(super) struct RowConstants<'a> {
    pub conditionals: Lent<'a, [Conditional]>,
    pub theta: Vec<f64>,
    pub with_derivatives: bool,
}

impl Reduction for RowConstants<'_> {
    type Partial = Option<LogConstant>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let mut total = LogConstant::new(0.0, 0.0, if self.with_derivatives { self.theta.len() } else { 0 });
        let added = self
            .conditionals
            .iter()
            .try_for_each(|it| it.add_to(&mut total, &self.theta, block, self.with_derivatives));
        Ok(added.map(|()| total))
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        match (total.as_mut(), next) {
            (Some(total), Some(next)) => total.add(1.0, &next),
            _ => *total = None,
        }
    }

    fn partial_size(&self) -> usize {
        2 * self.theta.len().pow(2)
    }
}
