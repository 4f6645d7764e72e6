//! The mean loss over some rows. Its Gram blocks are formed only on the pairs that are asked for, so memory grows
//! with the nodes' degrees and not with the cube of their number.

mod blocks;
mod levels;
mod node_terms;
mod passes;
mod products;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::basis::Basis;
use super::parameters::{Pair, Parameters};
use super::weights::Weights;
use crate::base::{Result, Setting};
use crate::data::{Rows, Served, Task};
use blocks::BlockLayout;
pub(super) use blocks::{Blocks, NodeBlock};
pub(super) use passes::Point;
use passes::{GramSums, SlopeSums, mirror};
use products::ProductSums;
pub(super) use products::Products;

/// The most numbers in all Gram blocks: 1.2 GB. A pass over many rows holds them up to three times.
const MAX_BLOCK_ENTRIES: usize = 150_000_000;
/// Blocks of so few numbers stay in cache, and so few products over all rows take well under a second.
const CHEAP_ENTRIES: usize = 1 << 21;
const CHEAP_PRODUCTS: usize = 1 << 31;

pub(super) struct Loss<'a> {
    pub basis: &'a Basis,
    pub rows: &'a Rows,
    pub weights: &'a Weights,
    /// For a Gaussian graph with constant weights: the one Gram matrix, and each node's factor on it.
    shared: Option<(Products, Vec<f64>)>,
}

/// The loss and its gradient, on every pair.
#[derive(Serialize, Deserialize)]
pub(super) struct Gradient {
    pub value: f64,
    pub own: Vec<[f64; 2]>,
    /// For each statistic of each node, the slope of that node's loss in its coupling to every statistic.
    cross: Vec<f64>,
    /// For each node, the sums that move its offsets.
    levels: Vec<Vec<f64>>,
    width: usize,
}

impl Gradient {
    fn zero(basis: &Basis) -> Self {
        let (nodes, width) = (basis.nodes(), basis.model.width());
        let levels = basis.columns.iter().map(|it| vec![0.0; levels::sum_count(it)]).collect();
        Self {
            value: 0.0,
            own: vec![[0.0; 2]; nodes],
            cross: vec![0.0; (nodes * width).pow(2)],
            levels,
            width,
        }
    }

    /// Takes the offsets' Newton step.
    pub fn move_offsets(&self, basis: &Basis, parameters: &mut Parameters) {
        for ((offsets, column), sums) in parameters.offsets.iter_mut().zip(&basis.columns).zip(&self.levels) {
            levels::step(column, sums).inspect(|step| crate::base::linalg::add_to(offsets, step));
        }
    }

    pub fn of_pair(&self, [j, k]: Pair) -> impl Iterator<Item = f64> {
        let (width, size) = (self.width, self.width * self.own.len());
        let places =
            (j * width..(j + 1) * width).flat_map(move |a| (k * width..(k + 1) * width).map(move |b| (a, b)));
        places.map(move |(a, b)| self.cross[a * size + b] + self.cross[b * size + a])
    }

    /// The gradient on the pairs that some parameters list.
    pub fn like(&self, Parameters { pairs, group, .. }: &Parameters) -> Parameters {
        let couplings = pairs.iter().flat_map(|pair| self.of_pair(*pair)).collect();
        Parameters {
            own: self.own.clone(),
            pairs: pairs.clone(),
            couplings,
            group: *group,
            offsets: Vec::new(),
        }
    }

    pub fn check_finite(&self) -> Result<()> {
        if self.cross.iter().chain(self.own.iter().flatten()).all(|slope| slope.is_finite()) {
            return Ok(());
        }
        let remedy =
            message!("give a {} that is defined on all the data, or leave it out", Setting::Diffusion);
        Err(invalid!("the diffusion or its slope is not a finite number on some row; {}", remedy))
    }
}

impl<'a> Loss<'a> {
    pub fn new(basis: &'a Basis, weights: &'a Weights, rows: &'a Rows) -> Self {
        Self { basis, rows, weights, shared: None }
    }

    /// For a Gaussian graph whose weights are constant.
    pub fn sharing(self, products: Products) -> Self {
        let weights = self.weights.at(&self.rows.pilot().head(1));
        let factors = weights.iter().step_by(2).zip(&self.basis.columns).map(|(h, it)| h / it.scale.powi(2));
        Self { shared: Some((products, factors.collect())), ..self }
    }

    pub fn with_weights<'b>(&'b self, weights: &'b Weights) -> Loss<'b> {
        let loss = Loss::new(self.basis, weights, self.rows);
        match self.shared_products() {
            Some(products) => loss.sharing(products.clone()),
            None => loss,
        }
    }

    /// The same loss, over other rows.
    pub fn over<'b>(&'b self, rows: &'b Rows) -> Result<Loss<'b>> {
        let loss = Loss::new(self.basis, self.weights, rows);
        Ok(if self.shared.is_some() { loss.sharing(Products::new(self.basis, rows)?) } else { loss })
    }

    pub fn shared_products(&self) -> Option<&Products> {
        self.shared.as_ref().map(|(products, _)| products)
    }

    pub fn is_quadratic(&self) -> bool {
        self.basis.model.is_quadratic()
    }

    pub fn slopes(&self, parameters: &Parameters) -> Result<Gradient> {
        match &self.shared {
            Some((products, factors)) => Ok(products.gaussian_slopes(self.basis, factors, parameters)),
            None => self.rows.fold(&SlopeSums(Point::new(self, parameters))),
        }
    }

    pub fn has_room_for(&self, pairs: &[Pair]) -> bool {
        let entries = || BlockLayout::new(self.basis.nodes(), pairs, self.basis.model.group()).entries();
        self.shared.is_some() || entries() <= MAX_BLOCK_ENTRIES
    }

    /// Whether to form the blocks of all pairs at once, which saves a pass over the rows at each penalty.
    pub fn has_cheap_blocks(&self) -> bool {
        let entries = self.basis.nodes() * self.basis.block_size().pow(2);
        let is_small = entries <= CHEAP_ENTRIES && self.rows.len() <= CHEAP_PRODUCTS / entries;
        is_small && self.is_quadratic() && self.shared.is_none()
    }

    /// The Hessian at `parameters`, on the pairs that they list.
    pub fn blocks(&self, parameters: &Parameters) -> Result<Blocks> {
        if let Some((products, factors)) = &self.shared {
            return Ok(products.gaussian_blocks(factors, &parameters.pairs));
        }
        let layout = BlockLayout::new(self.basis.nodes(), &parameters.pairs, parameters.group);
        let mut grams = self.rows.fold(&GramSums(Point::new(self, parameters), (&layout).into()))?;
        grams.par_iter_mut().for_each(|gram| mirror(gram));
        Ok(layout.filled(grams.into_iter().map(|gram| (gram, self.rows.n().recip()))))
    }
}

pub(super) fn serve(task: &Task) -> Served {
    task.serve::<SlopeSums>().or_else(|| task.serve::<GramSums>()).or_else(|| task.serve::<ProductSums>())
}
