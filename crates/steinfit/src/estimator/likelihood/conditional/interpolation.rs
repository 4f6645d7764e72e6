//! Polynomials through a function's values at Chebyshev's points of a box.

use std::f64::consts::PI;

use faer::{Mat, MatRef};

use crate::base::linalg::multiply;

/// The points along each side, by the number of sides.
const POINTS: [usize; 3] = [25, 17, 9];

pub(super) struct Grid {
    /// Each side's coordinate, and its ends.
    sides: Vec<(usize, [f64; 2])>,
    points: usize,
}

impl Grid {
    /// Over the coordinates whose range is not a single value. `None` if there are none, or too many.
    pub fn over(ranges: &[[f64; 2]]) -> Option<Self> {
        let sides: Vec<_> =
            ranges.iter().copied().enumerate().filter(|(_, [low, high])| low < high).collect();
        Some(Self { points: *POINTS.get(sides.len().checked_sub(1)?)?, sides })
    }

    pub fn len(&self) -> usize {
        self.points.pow(self.sides.len() as u32)
    }

    /// The place of a node, or the degree of a term, along one side.
    fn digit(&self, index: usize, side: usize) -> usize {
        index / self.points.pow(side as u32) % self.points
    }

    /// Moves `point` to a node.
    pub fn place(&self, node: usize, point: &mut [f64]) {
        for (side, (coordinate, [low, high])) in self.sides.iter().enumerate() {
            let height = (PI * self.digit(node, side) as f64 / (self.points - 1) as f64).cos();
            point[*coordinate] = (low.midpoint(*high) + height * (high - low) / 2.0).clamp(*low, *high);
        }
    }

    /// From a row of values for each node to a row of coefficients for each term.
    pub fn coefficients(&self, mut values: Mat<f64>) -> Mat<f64> {
        let last = self.points - 1;
        let halved = |k: usize| if k == 0 || k == last { 0.5 } else { 1.0 };
        let cosines = Mat::from_fn(self.points, self.points, |degree, k| {
            2.0 / last as f64 * halved(degree) * halved(k) * (PI * (degree * k) as f64 / last as f64).cos()
        });
        for side in 0..self.sides.len() {
            let stride = self.points.pow(side as u32);
            values = Mat::from_fn(values.nrows(), values.ncols(), |index, column| {
                let degree = self.digit(index, side);
                (0..self.points)
                    .map(|k| cosines[(degree, k)] * values[(index - degree * stride + k * stride, column)])
                    .sum()
            });
        }
        values
    }

    /// For each side, the size of one column's two highest degrees, which is about the error.
    pub fn tails(&self, coefficients: &[f64]) -> Vec<f64> {
        let tail = |side: usize| {
            let highest = coefficients
                .iter()
                .enumerate()
                .filter(|(index, _)| self.digit(*index, side) + 2 >= self.points);
            highest.map(|(_, it)| it.abs()).sum()
        };
        (0..self.sides.len()).map(tail).collect()
    }

    /// The coordinate of a side, and its middle.
    pub fn middle(&self, side: usize) -> (usize, f64) {
        let (coordinate, [low, high]) = self.sides[side % self.sides.len()];
        (coordinate, low.midpoint(high))
    }

    /// Each term at these rows of `points`.
    pub fn terms(&self, points: MatRef<f64>, rows: &[usize]) -> Mat<f64> {
        let mut terms = Mat::full(rows.len(), self.len(), 1.0);
        for (side, (coordinate, [low, high])) in self.sides.iter().enumerate() {
            let scaled =
                |row: &usize| (points[(*row, *coordinate)] - low.midpoint(*high)) * 2.0 / (high - low);
            let mut degrees = vec![vec![1.0; rows.len()], rows.iter().map(scaled).collect()];
            for degree in 2..self.points {
                let earlier = degrees[1].iter().zip(&degrees[degree - 1]).zip(&degrees[degree - 2]);
                degrees.push(earlier.map(|((t, last), before)| 2.0 * t * last - before).collect());
            }
            (0..self.len())
                .for_each(|term| multiply(terms.col_as_slice_mut(term), &degrees[self.digit(term, side)]));
        }
        terms
    }
}
