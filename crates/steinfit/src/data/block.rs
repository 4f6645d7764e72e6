//! Rows held column by column.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use steinfit_expr::BoundTape;

use super::Dependence;
use crate::base::linalg::multiply;

/// Which columns rows have: the modelled columns, the covariates, and then any weights, bounds and clusters.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub dimension: usize,
    pub covariates: usize,
    pub weighted: bool,
    /// Whether each modelled cell has a lower and an upper bound.
    pub bounded: bool,
    pub dependence: Dependence,
}

impl Layout {
    /// How many columns a model reads. A weight, if there is one, is the next input.
    pub fn inputs(self) -> usize {
        self.dimension + self.covariates
    }

    pub fn first_bound(self) -> usize {
        self.inputs() + usize::from(self.weighted)
    }

    pub fn columns(self) -> usize {
        self.first_bound()
            + 2 * self.dimension * usize::from(self.bounded)
            + usize::from(self.dependence.is_clustered())
    }

    /// The same inputs, for points that are not rows of the data.
    pub fn for_points(self, weighted: bool) -> Self {
        Self { weighted, bounded: false, dependence: Dependence::Independent, ..self }
    }
}

/// Points, coordinate by coordinate.
pub(crate) type Columns = Vec<Vec<f64>>;

/// Rows that are owned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Chunk {
    pub layout: Layout,
    pub columns: Vec<Vec<f64>>,
}

impl Chunk {
    pub fn block(&self) -> Block<'_> {
        let columns = self.columns.iter().map(Vec::as_slice).collect();
        Block { layout: self.layout, columns, first_row: None }
    }

    pub fn len(&self) -> usize {
        self.columns[0].len()
    }
}

/// Rows that are borrowed.
#[derive(Clone, Debug)]
pub(crate) struct Block<'a> {
    pub layout: Layout,
    pub columns: Vec<&'a [f64]>,
    /// The number of its first row, while it is part of a sum over the data.
    pub first_row: Option<usize>,
}

impl<'a> Block<'a> {
    pub fn len(&self) -> usize {
        self.columns[0].len()
    }

    pub fn weights(&self) -> Option<&'a [f64]> {
        self.layout.weighted.then(|| self.columns[self.layout.inputs()])
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    pub fn total_weight(&self) -> f64 {
        self.weights().map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    /// Multiplies columns of values by the roots of the rows' weights, so that their products are weighted.
    pub fn weigh_by_roots(&self, columns: &mut [f64]) {
        let Some(weights) = self.weights() else { return };
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        columns.chunks_mut(self.len()).for_each(|column| multiply(column, &roots));
    }

    /// Each row's cluster, as a code.
    pub fn clusters(&self) -> Option<&'a [f64]> {
        self.layout.dependence.is_clustered().then(|| self.columns[self.layout.columns() - 1])
    }

    /// The inputs of one row.
    pub fn point(&self, row: usize) -> Vec<f64> {
        self.columns[..self.layout.inputs()].iter().map(|column| column[row]).collect()
    }

    /// The inputs of every row.
    pub fn points(&self) -> Vec<Vec<f64>> {
        (0..self.len()).map(|row| self.point(row)).collect()
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            layout: self.layout,
            columns: self.columns.iter().map(|column| &column[rows.clone()]).collect(),
            first_row: self.first_row.map(|first| first + rows.start),
        }
    }

    /// At most the first `count` rows.
    pub fn head(&self, count: usize) -> Self {
        self.slice(0..count.min(self.len()))
    }

    /// Consecutive slices of `size` rows.
    pub fn pieces(&self, size: usize) -> impl Iterator<Item = Self> {
        (0..self.len()).step_by(size).map(move |start| self.slice(start..self.len().min(start + size)))
    }

    pub fn gather(&self, rows: &[usize]) -> Chunk {
        let columns =
            self.columns.iter().map(|column| rows.iter().map(|row| column[*row]).collect()).collect();
        Chunk { layout: self.layout, columns }
    }

    pub fn to_chunk(&self) -> Chunk {
        Chunk { layout: self.layout, columns: self.columns.iter().map(|column| column.to_vec()).collect() }
    }

    /// These rows' inputs, with other weights and no clusters.
    pub fn reweighted(&self, rows: &[usize], weights: Vec<f64>) -> Chunk {
        let mut columns = self.gather(rows).columns;
        columns.truncate(self.layout.inputs());
        columns.push(weights);
        Chunk { layout: self.layout.for_points(true), columns }
    }
}

/// From points to columns, or back. There must be at least one.
pub(crate) fn transposed(points: &[Vec<f64>]) -> Vec<Vec<f64>> {
    (0..points[0].len()).map(|axis| points.iter().map(|point| point[axis]).collect()).collect()
}

/// Adds more rows. There may be no columns yet.
pub(crate) fn append_rows(all: &mut Columns, more: Columns) {
    all.resize(more.len(), Vec::new());
    all.iter_mut().zip(more).for_each(|(column, more)| column.extend(more));
}

/// What a tape stores, column after column, at one point or more.
pub(crate) fn at_columns(tape: &BoundTape, inputs: &[Vec<f64>]) -> Vec<f64> {
    tape.columns(&inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(), inputs[0].len())
}

/// The same, with each column apart.
pub(crate) fn stored_columns(tape: &BoundTape, inputs: &[Vec<f64>]) -> Columns {
    at_columns(tape, inputs).chunks(inputs[0].len()).map(<[f64]>::to_vec).collect()
}

/// What a tape stores at each point.
pub(crate) fn at_points(tape: &BoundTape, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let columns = if points.is_empty() { Vec::new() } else { at_columns(tape, &transposed(points)) };
    (0..points.len()).map(|row| columns.iter().skip(row).step_by(points.len()).copied().collect()).collect()
}

/// Numbers as a key of a map.
pub(crate) fn key(values: &[f64]) -> Vec<u64> {
    // Adding 0 turns −0 into 0.
    values.iter().map(|it| (it + 0.0).to_bits()).collect()
}

/// The rows of a block that share each value of the covariates, in order of their first.
pub(crate) fn members(block: &Block) -> Vec<Vec<usize>> {
    let (mut places, mut members) = (BTreeMap::new(), Vec::<Vec<usize>>::new());
    for row in 0..block.len() {
        let place = *places.entry(key(&block.point(row)[block.layout.dimension..])).or_insert(members.len());
        members.resize(members.len().max(place + 1), Vec::new());
        members[place].push(row);
    }
    members
}
