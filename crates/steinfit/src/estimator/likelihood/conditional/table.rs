//! log Z and its derivatives in the predictors, for each row of a block.

use std::collections::BTreeMap;

use faer::Mat;

use super::interpolation::Grid;
use super::{Conditional, LogConstant};
use crate::base::ParallelMap;
use crate::base::linalg::{add_product, add_scaled, as_matrix, dot, range};
use crate::data::{Block, Chunk, key};

/// An interpolated log Z must be within this, and its information within that share.
const VALUE_TOLERANCE: f64 = 1e-8;
const INFORMATION_TOLERANCE: f64 = 1e-5;
/// A box is halved at most so often.
const MAX_HALVINGS: usize = 16;
/// So many rows show the normaliser where the modes are.
const SEEDS: usize = 32;
/// Rows, or groups of them, that are held at once.
const PIECE: usize = 256;

/// The constants of a block of rows, in the predictors and the direct parameters.
pub(super) struct Table<'a> {
    of: &'a Conditional,
    block: &'a Block<'a>,
    /// The modelled columns and the predictors.
    points: Mat<f64>,
    direct: Vec<f64>,
    /// The predictors that it has derivatives by, and all such variables.
    pub sizes: [usize; 2],
    with_derivatives: bool,
    /// Each row's gradient, and then the predictors' rows of its Hessian and of its information.
    pub rows: Mat<f64>,
    /// Weighted sums of the value, its error, and the rest of the Hessian and of the information.
    pub sums: Vec<f64>,
}

impl<'a> Table<'a> {
    /// `None` if some row's Z is infinite or zero.
    pub fn new(
        of: &'a Conditional,
        theta: &[f64],
        block: &'a Block<'a>,
        with_derivatives: bool,
    ) -> Option<Self> {
        let stored = of.reduced.bind(theta).columns(&block.columns, block.len());
        let [moving, direct] = if with_derivatives { [of.predictors(), of.direct.len()] } else { [0, 0] };
        let mut table = Self {
            of,
            block,
            points: stored
                .iter()
                .all(|it| it.is_finite())
                .then(|| as_matrix(&stored, block.len()).to_owned())?,
            direct: of.direct.iter().map(|k| theta[*k]).collect(),
            sizes: [moving, moving + direct],
            with_derivatives,
            rows: Mat::zeros(block.len(), (moving + direct) * (1 + 2 * moving)),
            sums: vec![0.0; 2 + 2 * direct * direct],
        };
        table.fill((0..block.len()).collect(), 0)?;
        Some(table)
    }

    fn predictors(&self, row: usize) -> Vec<f64> {
        self.points.row(row).iter().skip(self.of.layout.dimension).copied().collect()
    }

    /// What `rows` and then `sums` hold, at these values of the predictors.
    fn at(&self, predictors: &[f64], seeds: &[usize]) -> Option<(Vec<f64>, LogConstant)> {
        let ((plain, moving), layout) = (predictors.split_at(self.of.layout.covariates), self.of.layout);
        let seeds = &seeds[..seeds.len().min(SEEDS)];
        let modelled =
            (0..layout.dimension).map(|axis| seeds.iter().map(|row| self.points[(*row, axis)]).collect());
        let seeds = Chunk {
            layout,
            columns: modelled.chain(plain.iter().map(|it| vec![*it; seeds.len()])).collect(),
        };
        let constant =
            self.of.constant.at(&[moving, &self.direct].concat(), &seeds.block(), self.with_derivatives)?;
        let ([moving, size], matrices) = (self.sizes, [&constant.hessian, &constant.information]);
        let mut values = constant.gradient.clone();
        matrices.iter().for_each(|it| (0..moving).for_each(|a| values.extend(it.col_as_slice(a))));
        values.extend([constant.value, constant.error]);
        matrices
            .iter()
            .for_each(|it| (moving..size).for_each(|a| values.extend(&it.col_as_slice(a)[moving..])));
        Some((values, constant))
    }

    /// The rows that share each value of the predictors, unless there are more values than `most`.
    fn groups(&self, rows: &[usize], most: usize) -> Option<Vec<Vec<usize>>> {
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for row in rows {
            groups.entry(key(&self.predictors(*row))).or_default().push(*row);
            if groups.len() > most {
                return None;
            }
        }
        Some(groups.into_values().collect())
    }

    fn fill(&mut self, rows: Vec<usize>, halvings: usize) -> Option<()> {
        let columns = self.of.layout.dimension..self.points.ncols();
        let ranges: Vec<_> =
            columns.map(|column| range(rows.iter().map(|row| self.points[(*row, column)]))).collect();
        let grid = Grid::over(&ranges).filter(|_| self.of.is_smooth && halvings < MAX_HALVINGS);
        if let Some(groups) = self.groups(&rows, grid.as_ref().map_or(usize::MAX, |it| 2 * it.len())) {
            return self.fill_groups(&groups);
        }
        let grid = grid?;
        match self.interpolate(&grid, &rows) {
            Ok(()) => Some(()),
            Err(side) => {
                let (predictor, middle) = grid.middle(side.unwrap_or(halvings));
                let is_low = |row: &usize| self.points[(*row, self.of.layout.dimension + predictor)] < middle;
                let (low, high): (Vec<usize>, Vec<usize>) = rows.into_iter().partition(is_low);
                [low, high].into_iter().try_for_each(|half| self.fill(half, halvings + 1))
            }
        }
    }

    fn fill_groups(&mut self, groups: &[Vec<usize>]) -> Option<()> {
        for groups in groups.chunks(PIECE) {
            let own = |rows: &Vec<usize>| Some(self.at(&self.predictors(rows[0]), rows)?.0);
            for (rows, values) in groups.iter().zip(groups.iter().par_map(own).collect::<Option<Vec<_>>>()?) {
                let (own, summed) = values.split_at(self.rows.ncols());
                add_scaled(&mut self.sums, rows.iter().map(|row| self.block.weight(*row)).sum(), summed);
                for (column, value) in own.iter().enumerate() {
                    rows.iter().for_each(|row| self.rows[(*row, column)] = *value);
                }
            }
        }
        Some(())
    }

    /// Fails if a polynomial does not follow log Z, with the side along which it is worst, if that is known.
    fn interpolate(&mut self, grid: &Grid, rows: &[usize]) -> Result<(), Option<usize>> {
        let seeds: Vec<usize> = rows.iter().copied().step_by(rows.len().div_ceil(SEEDS)).collect();
        let at_node = |node: usize| {
            let mut predictors = self.predictors(rows[0]);
            grid.place(node, &mut predictors);
            self.at(&predictors, &seeds)
        };
        let found: Vec<_> = (0..grid.len()).par_map(at_node).collect::<Option<_>>().ok_or(None)?;
        let ([_, size], width) = (self.sizes, self.rows.ncols());
        // After the table's own columns comes the diagonal of the information.
        let all = width + self.sums.len();
        let mut coefficients = grid.coefficients(Mat::from_fn(grid.len(), all + size, |node, column| {
            let (values, constant) = &found[node];
            column.checked_sub(all).map_or_else(|| values[column], |k| constant.information[(k, k)])
        }));
        let extremes = |of: &dyn Fn(&LogConstant) -> f64| range(found.iter().map(|it| of(&it.1)));
        let noise = extremes(&|it| 10.0 * it.error + 1e-14 * it.value.abs())[1];
        let tolerance =
            |k: usize| INFORMATION_TOLERANCE * extremes(&|it| it.information[(k, k)])[0] + f64::MIN_POSITIVE;
        let checked = (0..size).map(|k| (all + k, tolerance(k))).chain([(width, VALUE_TOLERANCE + noise)]);
        let excesses = checked.flat_map(|(column, tolerance)| {
            grid.tails(coefficients.col_as_slice(column))
                .into_iter()
                .map(move |it| it / tolerance)
                .enumerate()
        });
        match excesses.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
            Some((_, excess)) if excess.abs() <= 1.0 => {}
            worst => return Err(worst.map(|it| it.0)),
        }
        let error =
            grid.tails(coefficients.col_as_slice(width)).iter().sum::<f64>() + extremes(&|it| it.error)[1];
        coefficients.col_as_slice_mut(width + 1).fill(0.0);
        coefficients[(0, width + 1)] = error;
        let predictors = self.points.as_ref().split_at_col(self.of.layout.dimension).1;
        for rows in rows.chunks(PIECE) {
            let (terms, mut own) = (grid.terms(predictors, rows), Mat::zeros(rows.len(), width));
            add_product(own.as_mut(), 1.0, terms.as_ref(), coefficients.subcols(0, width));
            for column in 0..width {
                rows.iter()
                    .zip(own.col_as_slice(column))
                    .for_each(|(row, it)| self.rows[(*row, column)] = *it);
            }
            let weights: Vec<f64> = rows.iter().map(|row| self.block.weight(*row)).collect();
            let totals: Vec<f64> =
                (0..grid.len()).map(|term| dot(terms.col_as_slice(term), &weights)).collect();
            for (column, sum) in self.sums.iter_mut().enumerate() {
                *sum += dot(coefficients.col_as_slice(width + column), &totals);
            }
        }
        Ok(())
    }
}
