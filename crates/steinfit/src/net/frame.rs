//! Between a table's columns and a network's coordinates.
//!
//! Each column is standardised, and the rows are then turned onto their principal axes. A rotation leaves noise as it is,
//! and makes the fitted normal diagonal at every noise level. Axes along which the rows do not vary are dropped.

use faer::Side;

use super::real::{matrix, set_product};
use crate::base::linalg::{add_gram, dot, from_lower};
use crate::base::{Result, Setting, listed_where};
use crate::data::Block;

/// A variance below this, in standardised units, is rounding: that of values written with five digits or more.
const NULL_VARIANCE: f64 = 1e-8;
const PIECE_ROWS: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub means: Vec<f64>,
    /// Standard deviations.
    pub scales: Vec<f64>,
    /// Axis after axis, the widest first.
    pub axes: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Frame {
    pub fn new(rows: &Block, names: &[String]) -> Result<Self> {
        let (means, scales): (Vec<f64>, Vec<f64>) = rows.columns.iter().map(|it| moments(it)).unzip();
        if let Some(names) = listed_where(names, |index| scales[index] == 0.0) {
            return Err(invalid!(
                "a constant column has no density; leave out {names} by choosing with {}",
                Setting::Columns
            ));
        }
        if let Some(names) =
            listed_where(names, |index| !scales[index].is_normal() || !means[index].is_finite())
        {
            return Err(invalid!("the values of {names} are too large or too small; change their units"));
        }
        let mut frame = Self { means, scales, axes: Vec::new(), variances: Vec::new() };
        frame.find_axes(rows)?;
        Ok(frame)
    }

    fn find_axes(&mut self, rows: &Block) -> Result<()> {
        let size = self.means.len();
        let mut gram = vec![0.0; size * size];
        for piece in rows.pieces(PIECE_ROWS) {
            add_gram(&mut gram, &self.standardized(&piece.columns), piece.len());
        }
        let eigen = from_lower(&gram, size, 1.0 / rows.len() as f64).self_adjoint_eigen(Side::Lower);
        let fault =
            message!("the columns' principal axes could not be found; try fewer {}", Setting::Columns);
        let eigen = eigen.map_err(|_| failure!(NotConverged, "{}", fault))?;
        for index in (0..size).rev().filter(|index| eigen.S()[*index] > NULL_VARIANCE) {
            // Left to itself, the sign would hang on rounding, and so on the columns' units.
            let axis = eigen.U().col(index);
            let sign = axis.iter().zip(1..).map(|(it, k)| it * f64::from(k).sin()).sum::<f64>().signum();
            self.axes.extend(axis.iter().map(|it| sign * it));
            self.variances.push(eigen.S()[index]);
        }
        Ok(())
    }

    pub fn dimension(&self) -> usize {
        self.variances.len()
    }

    /// Column after column.
    fn standardized(&self, columns: &[&[f64]]) -> Vec<f64> {
        let columns = columns.iter().zip(self.means.iter().zip(&self.scales));
        columns.flat_map(|(column, (mean, scale))| column.iter().map(move |x| (x - mean) / scale)).collect()
    }

    /// The rows along the axes, one after another.
    pub fn encode(&self, columns: &[&[f64]]) -> Vec<f64> {
        let (standardized, mut rows) = (self.standardized(columns), Vec::new());
        let axes = matrix(&self.axes, self.means.len());
        set_product(&mut rows, axes.transpose(), matrix(&standardized, columns[0].len()).transpose());
        rows
    }

    /// The rows that break the linear constraints of the training rows by more than rounding.
    pub fn off_subspace(&self, columns: &[&[f64]], encoded: &[f64]) -> Vec<usize> {
        let (count, constraints) = (columns[0].len(), self.means.len() - self.dimension());
        if constraints == 0 {
            return Vec::new();
        }
        let standardized = self.standardized(columns);
        let is_off = |(row, along): &(usize, &[f64])| {
            let whole: f64 = standardized[*row..].iter().step_by(count).map(|it| it * it).sum();
            // Ten times the rounding that a constraint may have, which grows with the values.
            whole - dot(along, along) > 100.0 * NULL_VARIANCE * (constraints as f64 + whole)
        };
        encoded.chunks_exact(self.dimension()).enumerate().filter(is_off).map(|(row, _)| row).collect()
    }

    /// From vectors along the axes to columns, each value finished with its column's mean and scale.
    fn turned_back(&self, vectors: &[f64], finish: impl Fn(f64, f64, f64) -> f64) -> Vec<Vec<f64>> {
        let (vectors, mut columns) = (matrix(vectors, self.dimension()), Vec::new());
        set_product(&mut columns, vectors.transpose(), matrix(&self.axes, self.means.len()).transpose());
        let columns = columns.chunks_exact(vectors.ncols()).zip(self.means.iter().zip(&self.scales));
        columns
            .map(|(column, (mean, scale))| column.iter().map(|it| finish(*it, *mean, *scale)).collect())
            .collect()
    }

    pub fn decode(&self, rows: &[f64]) -> Vec<Vec<f64>> {
        self.turned_back(rows, |value, mean, scale| mean + scale * value)
    }

    /// For scores and filters, whose units are the inverse of the data's.
    pub fn decode_gradients(&self, gradients: &[f64]) -> Vec<Vec<f64>> {
        self.turned_back(gradients, |value, _, scale| value / scale)
    }
}

/// The mean and the standard deviation, without overflow in the squares.
fn moments(values: &[f64]) -> (f64, f64) {
    let n = values.len() as f64;
    let mean = values[0] + values.iter().map(|value| (value - values[0]) / n).sum::<f64>();
    let reach = values.iter().map(|value| (value - mean).abs()).fold(0.0, f64::max);
    if reach == 0.0 {
        return (mean, 0.0);
    }
    let deviations: Vec<f64> = values.iter().map(|value| (value - mean) / reach).collect();
    (mean, reach * (dot(&deviations, &deviations) / n).sqrt())
}
