//! Coordinates z in which a cloud of points is round: y = centre + Lz. Points are rows.

use faer::{Mat, MatRef};

use crate::base::linalg::{Factor, add_product, multiply};

#[derive(Clone)]
pub(super) struct Frame {
    pub centre: Vec<f64>,
    /// The diagonal of L.
    pub scales: Vec<f64>,
    /// L and L⁻ᵀ, unless they are diagonal.
    roots: Option<[Mat<f64>; 2]>,
}

impl Frame {
    pub fn diagonal(centre: Vec<f64>, scales: Vec<f64>) -> Self {
        Self { centre, scales, roots: None }
    }

    /// With LLᵀ = `scatter`, or its diagonal if that is singular.
    pub fn new(centre: Vec<f64>, scatter: &Mat<f64>) -> Self {
        let roots = Factor::new(scatter).map(|it| [it.root(), it.inverse_root()]);
        let scale = |k: usize| roots.as_ref().map_or(scatter[(k, k)].sqrt(), |[root, _]| root[(k, k)]);
        Self { scales: (0..centre.len()).map(scale).collect(), centre, roots }
    }

    pub fn is_dense(&self) -> bool {
        self.roots.is_some()
    }

    pub fn log_volume(&self) -> f64 {
        self.scales.iter().map(|it| it.ln()).sum()
    }

    /// Of one product with L, in operations of a tape.
    pub fn cost(&self) -> f64 {
        let size = self.centre.len() as f64;
        size * if self.is_dense() { 4.0 + size / 4.0 } else { 3.0 }
    }

    pub fn whiten(&self, y: &Mat<f64>) -> Mat<f64> {
        let mut deviations = y.clone();
        self.shift(&mut deviations, -1.0);
        match &self.roots {
            Some([_, inverse]) => product(deviations.as_ref(), inverse.as_ref()),
            None => scaled(deviations, self.scales.iter().map(|it| it.recip())),
        }
    }

    pub fn place(&self, z: &Mat<f64>) -> Mat<f64> {
        let mut y = match &self.roots {
            Some([root, _]) => product(z.as_ref(), root.transpose()),
            None => scaled(z.clone(), self.scales.iter().copied()),
        };
        self.shift(&mut y, 1.0);
        y
    }

    /// From gradients in y to gradients in z.
    pub fn pull_back(&self, gradients: MatRef<f64>) -> Mat<f64> {
        match &self.roots {
            Some([root, _]) => product(gradients, root.as_ref()),
            None => scaled(gradients.to_owned(), self.scales.iter().copied()),
        }
    }

    fn shift(&self, y: &mut Mat<f64>, sign: f64) {
        for (axis, centre) in self.centre.iter().enumerate() {
            y.col_as_slice_mut(axis).iter_mut().for_each(|it| *it += sign * centre);
        }
    }
}

fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    add_product(result.as_mut(), 1.0, left, right);
    result
}

fn scaled(mut points: Mat<f64>, factors: impl Iterator<Item = f64>) -> Mat<f64> {
    for (axis, factor) in factors.enumerate() {
        points.col_as_slice_mut(axis).iter_mut().for_each(|it| *it *= factor);
    }
    points
}

pub(super) fn squared_lengths(points: &Mat<f64>) -> Vec<f64> {
    let mut squares = vec![0.0; points.nrows()];
    for axis in 0..points.ncols() {
        squares.iter_mut().zip(points.col_as_slice(axis)).for_each(|(square, it)| *square += it * it);
    }
    squares
}

/// Multiplies each point by its own factor.
pub(super) fn stretch(points: &mut Mat<f64>, factors: &[f64]) {
    (0..points.ncols()).for_each(|axis| multiply(points.col_as_slice_mut(axis), factors));
}

/// `points` += `factors` · `directions`, with a factor for each point.
pub(super) fn advance(points: &mut Mat<f64>, factors: &[f64], directions: &Mat<f64>) {
    for axis in 0..points.ncols() {
        let steps = factors.iter().zip(directions.col_as_slice(axis));
        points
            .col_as_slice_mut(axis)
            .iter_mut()
            .zip(steps)
            .for_each(|(it, (factor, along))| *it += factor * along);
    }
}

pub(super) fn gather(points: &Mat<f64>, rows: &[usize]) -> Mat<f64> {
    let mut chosen = Mat::zeros(rows.len(), points.ncols());
    for axis in 0..points.ncols() {
        let from = points.col_as_slice(axis);
        chosen.col_as_slice_mut(axis).iter_mut().zip(rows).for_each(|(it, row)| *it = from[*row]);
    }
    chosen
}

/// Writes `points` over these rows of `all`.
pub(super) fn scatter(all: &mut Mat<f64>, rows: &[usize], points: &Mat<f64>) {
    for axis in 0..all.ncols() {
        let to = all.col_as_slice_mut(axis);
        rows.iter().zip(points.col_as_slice(axis)).for_each(|(row, it)| to[*row] = *it);
    }
}

pub(super) fn stacked<'a>(parts: impl Iterator<Item = &'a Mat<f64>> + Clone) -> Mat<f64> {
    let size = parts.clone().next().map_or(0, Mat::ncols);
    let (mut all, mut first) = (Mat::zeros(parts.clone().map(Mat::nrows).sum(), size), 0);
    for part in parts {
        all.subrows_mut(first, part.nrows()).copy_from(part);
        first += part.nrows();
    }
    all
}
