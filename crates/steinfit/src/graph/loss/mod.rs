//! The mean loss over some rows. Its Gram blocks are formed only on the pairs that are asked for, so memory grows
//! with the nodes' degrees and not with the cube of their number.

mod blocks;
mod passes;
mod products;
mod sheet;

use rayon::prelude::*;

use super::GraphModel;
use super::basis::Basis;
use super::parameters::{Pair, Parameters};
use super::weights::Weights;
use crate::error::{Error, Result};
use crate::rows::{Block, Rows};
use blocks::Arrangement;
pub(super) use blocks::{Blocks, NodeBlock};
use passes::{GramSums, Point, SlopeSums, mirror};
pub(super) use products::Products;
use sheet::Sheet;

/// The most numbers in all Gram blocks: 1.2 GB. A pass over many rows holds them up to three times.
const MAX_BLOCK_ENTRIES: usize = 150_000_000;

pub(super) struct Loss<'a> {
    pub basis: &'a Basis,
    pub rows: &'a Rows,
    pub weights: &'a Weights,
    /// For a Gaussian graph with constant weights: the one Gram matrix, and each node's factor on it.
    shared: Option<(Products, Vec<f64>)>,
}

/// The loss and its gradient, on every pair.
pub(super) struct Slopes {
    pub value: f64,
    pub own: Vec<[f64; 2]>,
    /// For each statistic of each node, the slope of that node's loss in its coupling to every statistic.
    cross: Vec<f64>,
    width: usize,
}

impl Slopes {
    fn zero(basis: &Basis) -> Self {
        let (nodes, width) = (basis.nodes(), basis.model.width());
        Self { value: 0.0, own: vec![[0.0; 2]; nodes], cross: vec![0.0; (nodes * width).pow(2)], width }
    }

    pub fn of_pair(&self, [j, k]: Pair) -> impl Iterator<Item = f64> {
        let (width, size) = (self.width, self.width * self.own.len());
        let places =
            (j * width..(j + 1) * width).flat_map(move |a| (k * width..(k + 1) * width).map(move |b| (a, b)));
        places.map(move |(a, b)| self.cross[a * size + b] + self.cross[b * size + a])
    }

    /// The gradient on the pairs that `parameters` list.
    pub fn like(&self, parameters: &Parameters) -> Parameters {
        let couplings = parameters.pairs.iter().flat_map(|pair| self.of_pair(*pair)).collect();
        Parameters {
            own: self.own.clone(),
            pairs: parameters.pairs.clone(),
            couplings,
            group: parameters.group,
        }
    }

    pub fn check_finite(&self) -> Result<()> {
        let is_finite = self.cross.iter().chain(self.own.iter().flatten()).all(|slope| slope.is_finite());
        let fault = "the diffusion or its slope is not a finite number on some row";
        is_finite.then_some(()).ok_or_else(|| Error::Input(fault.into()))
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
        self.basis.model != GraphModel::Ising
    }

    pub fn slopes(&self, parameters: &Parameters) -> Result<Slopes> {
        match &self.shared {
            Some((products, factors)) => Ok(products.gaussian_slopes(self.basis, factors, parameters)),
            None => self.rows.fold(&SlopeSums(Point::new(self, parameters))),
        }
    }

    pub fn has_room_for(&self, pairs: &[Pair]) -> bool {
        let entries = || Arrangement::new(self.basis.nodes(), pairs, self.basis.model.group()).entries();
        self.shared.is_some() || entries() <= MAX_BLOCK_ENTRIES
    }

    /// The Hessian at `parameters`, on the pairs that they list.
    pub fn blocks(&self, parameters: &Parameters) -> Result<Blocks> {
        if let Some((products, factors)) = &self.shared {
            return Ok(products.gaussian_blocks(factors, &parameters.pairs));
        }
        let arrangement = Arrangement::new(self.basis.nodes(), &parameters.pairs, parameters.group);
        let mut grams = self.rows.fold(&GramSums(Point::new(self, parameters), &arrangement))?;
        grams.par_iter_mut().for_each(|gram| mirror(gram));
        if self.basis.model == GraphModel::Ising {
            // A spin's second parameter has no slope, so any curvature holds it at 0.
            grams
                .iter_mut()
                .enumerate()
                .for_each(|(node, gram)| gram[arrangement.size(node) + 1] = self.rows.n());
        }
        Ok(arrangement.filled(grams.into_iter().map(|gram| (gram, self.rows.n().recip()))))
    }

    /// A function that gives each row's gradient at `parameters`, with a column for each of their values.
    pub fn row_slopes<'b>(&'b self, parameters: &'b Parameters) -> impl Fn(&Block) -> Vec<f64> + Sync + 'b {
        let (neighbours, width) = (parameters.neighbours(), self.basis.model.width());
        move |block| {
            let sheet = Sheet::new(self.basis, self.weights, block);
            let at_node = |(node, own): (usize, &[f64; 2])| sheet.terms(node, *own, &neighbours[node]);
            let terms: Vec<_> = parameters.own.iter().enumerate().map(at_node).collect();
            let mut columns = Vec::with_capacity(parameters.len() * block.len());
            for terms in &terms {
                (0..2).for_each(|k| columns.extend(terms.iter().map(|it| it.own_slope[k])));
            }
            for &[j, k] in &parameters.pairs {
                for (a, b) in (0..width * width).map(|entry| (entry / width, entry % width)) {
                    let (first, second) = (sheet.feature(j, a), sheet.feature(k, b));
                    let slope = |row: usize| {
                        terms[j][row].field_slope[a] * second[row] + terms[k][row].field_slope[b] * first[row]
                    };
                    columns.extend((0..block.len()).map(slope));
                }
            }
            columns
        }
    }
}
