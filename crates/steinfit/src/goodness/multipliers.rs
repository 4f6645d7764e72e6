//! The null distribution of Σξ, by a multiplier bootstrap that allows for the fit.
//!
//! Estimating θ moves Σξ by D·ΣIF, with D = mean ∂ξ/∂θ. So multipliers are drawn against the centred rows
//! ξ + D·IF; against ξ alone, the test would lose level and power. With many rows a sample of them serves, since it
//! need only give the covariance.

use faer::{Mat, MatRef};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use steinfit_expr::Tape;

use super::mass::Expected;
use crate::base::linalg::{add_product, add_scaled, dot};
use crate::base::{Result, Stream, Warning, mix};
use crate::data::{Block, Chunk, Reduction, Rows};
use crate::estimator::ksd::{KernelSpace, Moments, own_weight, with_outermost};
use crate::inference::FEW_UNITS;
use crate::model::Form;

const PIECE_ROWS: usize = 512;
/// Past so many, rows share their multipliers. That leaves the covariance as it is, and saves most of the time.
const MOST_UNITS: usize = 2500;
/// A sample takes whole clusters, and at least so many.
const FEWEST_CLUSTERS: f64 = 1000.0;

/// The error in the parameters. Stated ones have none.
#[derive(Default)]
pub(crate) struct Estimation {
    /// Of each row of the sample, if the estimate came from the rows under test.
    pub influence: Option<Mat<f64>>,
    /// L, where LLᵀ is the covariance of any error that is independent of those rows.
    pub independent: Option<Mat<f64>>,
    /// If cells were drawn at the estimate, each row's ∇θ log q less its mean given what was observed.
    pub surprises: Option<Mat<f64>>,
}

pub(crate) struct Multipliers<'a> {
    pub sample: Block<'a>,
    /// The weight of all rows.
    pub n: f64,
    pub estimation: &'a Estimation,
    pub draws: usize,
    pub seed: u64,
}

pub(crate) struct Replicates {
    /// A row for each draw of Σξ.
    pub sums: Mat<f64>,
    /// Σ‖ξ‖² over all rows, after whitening.
    pub own: f64,
}

/// All rows or, if there are many, a random sample. A cluster's rows are all there, and next to each other.
/// Without clusters, so are the outermost rows in the kernel's coordinates: rare states can carry most of the variance.
pub(crate) fn independent_sample(rows: &Rows, form: &Form, space: &KernelSpace) -> Result<Chunk> {
    let (pilot, seed) = (rows.pilot(), space.seed);
    let Some(codes) = pilot.clusters() else {
        return if rows.len() > pilot.len() {
            with_outermost(rows, &Tape::compile(&form.graph, &[], &space.coordinates))
        } else {
            Ok(pilot.to_chunk())
        };
    };
    let clusters = codes.iter().copied().fold(0.0, f64::max) + 1.0;
    let share = (pilot.len() as f64 / rows.len() as f64).max(FEWEST_CLUSTERS / clusters);
    let sample = rows.fold(&SomeClusters { threshold: (share * u64::MAX as f64) as u64, salt: mix(seed) })?;
    let (block, mut order) = (sample.block(), (0..sample.len()).collect::<Vec<_>>());
    order.sort_by_key(|row| block.clusters().map(|codes| codes[*row] as u64));
    Ok(block.gather(&order))
}

struct SomeClusters {
    threshold: u64,
    salt: u64,
}

impl Reduction for SomeClusters {
    type Partial = Chunk;

    fn reduce(&self, block: &Block) -> Result<Chunk> {
        let codes = block.clusters().unwrap_or_default();
        let is_kept = |row: &usize| mix(self.salt ^ codes[*row] as u64) <= self.threshold;
        Ok(block.gather(&(0..codes.len()).filter(is_kept).collect::<Vec<_>>()))
    }

    fn merge(&self, total: &mut Chunk, next: Chunk) {
        total.columns.iter_mut().zip(next.columns).for_each(|(column, more)| column.extend(more));
    }

    fn partial_size(&self) -> usize {
        1 << 16
    }
}

impl Multipliers<'_> {
    pub fn check_units(&self) -> Result<Option<Warning>> {
        let ((code, noun), units) = (self.sample.layout.dependence.units(), self.units());
        if units < 2.0 {
            return Err(failure!(TooLittleData, "a test needs two {noun} or more"));
        }
        Ok((units < FEW_UNITS)
            .then(|| Warning::new(code, format!("{units} {noun} are few for a test: its p-value is rough"))))
    }

    /// The number of independent units in the sample.
    pub fn units(&self) -> f64 {
        let count = |codes: &[f64]| codes.chunk_by(|a, b| a == b).count() as f64;
        self.sample.clusters().map_or(self.sample.total_weight(), count)
    }

    /// Every call uses the same multipliers. `count` is the number of unknowns. Unless they are Stein features, what
    /// is `expected` of them is taken away.
    pub fn replicate(
        &self,
        moments: &Moments,
        params: &[f64],
        count: usize,
        expected: Option<&Expected>,
    ) -> Replicates {
        let (sample, width, weight) = (&self.sample, moments.width(), self.sample.total_weight());
        let Estimation { influence, independent, surprises } = self.estimation;
        let is_estimated = influence.is_some() || independent.is_some();
        let mut slopes = match expected {
            Some(expected) => expected.slopes.clone(),
            None if is_estimated => weight.recip() * moments.slopes(params, count, sample),
            None => Mat::new(),
        };
        for (index, piece) in sample.pieces(PIECE_ROWS).enumerate() {
            let Some(surprises) = surprises.as_ref().filter(|_| is_estimated) else { break };
            let weighted = Mat::from_fn(count, piece.len(), |k, row| {
                piece.weight(row) * surprises[(index * PIECE_ROWS + row, k)]
            });
            add_product(
                slopes.as_mut(),
                weight.recip(),
                weighted.as_ref(),
                moments.rows(params, &piece).as_ref(),
            );
        }
        // The last column sums the multipliers themselves, so that the rows can be centred afterwards.
        let (mut sums, mut mean, mut own) = (Mat::zeros(self.draws, width + 1), vec![0.0; width], 0.0);
        for (index, piece) in sample.pieces(PIECE_ROWS).enumerate() {
            let (first, mut rows) = (index * PIECE_ROWS, moments.rows(params, &piece));
            if let Some(Expected { means, .. }) = expected.filter(|it| it.means.nrows() > 1) {
                rows -= means.subrows(first, piece.len());
            }
            let weights: Vec<f64> = (0..piece.len()).map(|row| piece.weight(row)).collect();
            let whitened = moments.whiten(rows.as_ref());
            let squares = whitened.row_iter().map(|row| row.squared_norm_l2());
            own += squares.zip(&weights).map(|(square, it)| own_weight(*it) * square).sum::<f64>();
            if let Some(influence) = influence {
                add_product(rows.as_mut(), 1.0, influence.subrows(first, piece.len()), slopes.as_ref());
            }
            (0..width).for_each(|k| mean[k] += dot(rows.col_as_slice(k), &weights) / weight);
            rows.resize_with(piece.len(), width + 1, |_, _| 1.0);
            let (units, rows) = by_unit(&piece, first, sample.len().div_ceil(MOST_UNITS), &rows);
            add_product(sums.as_mut(), 1.0, self.multipliers(&units).as_ref(), rows.as_ref());
        }
        let totals = sums.col_as_slice(width).to_vec();
        sums.truncate(self.draws, width);
        mean.iter().enumerate().for_each(|(k, mean)| add_scaled(sums.col_as_slice_mut(k), -mean, &totals));
        sums *= (self.n / weight * self.units() / (self.units() - 1.0)).sqrt();
        let errors = [
            independent.as_ref().map(|root| root.transpose() * slopes),
            expected.map(|it| it.errors.clone()),
        ];
        for (index, errors) in errors.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?)))
        {
            let mut random = Stream::EstimationError.generator(self.seed, index);
            let factors =
                Mat::<f64>::from_fn(self.draws, errors.nrows(), |_, _| random.sample(StandardNormal));
            add_product(sums.as_mut(), self.n, factors.as_ref(), errors.as_ref());
        }
        Replicates { sums, own: own * self.n / weight }
    }

    /// A column for each unit: random signs or, where a row stands for several observations, normal draws.
    fn multipliers(&self, units: &[(u64, bool)]) -> Mat<f64> {
        let mut multipliers = Mat::zeros(self.draws, units.len());
        for (index, (unit, is_repeated)) in units.iter().enumerate() {
            let mut random = Stream::Multipliers.generator(self.seed, *unit as usize);
            for run in multipliers.col_as_slice_mut(index).chunks_mut(64) {
                let bits = random.next_u64();
                // A bundle is already a sum of many terms.
                if *is_repeated && self.sample.len() <= MOST_UNITS {
                    run.fill_with(|| random.sample(StandardNormal));
                } else {
                    let sign = |bit: usize| if bits >> bit & 1 == 0 { -1.0 } else { 1.0 };
                    run.iter_mut().enumerate().for_each(|(bit, it)| *it = sign(bit));
                }
            }
        }
        multipliers
    }
}

/// Each unit's name and whether it is a repeated row; and its row, whose square has the unit's variance. Without
/// clusters, a unit is a run of `bundle` rows.
fn by_unit(piece: &Block, first: usize, bundle: usize, rows: &Mat<f64>) -> (Vec<(u64, bool)>, Mat<f64>) {
    let (all, is_clustered): (Vec<usize>, _) =
        ((0..piece.len()).collect(), piece.layout.dependence.is_clustered());
    let name =
        |row: usize| piece.clusters().map_or(((first + row) / bundle) as u64, |codes| codes[row] as u64);
    let factor = |row: usize| if is_clustered { piece.weight(row) } else { piece.weight(row).sqrt() };
    let factors: Vec<f64> = (0..piece.len()).map(factor).collect();
    let runs: Vec<&[usize]> = all.chunk_by(|a, b| name(*a) == name(*b)).collect();
    let sum = |unit: usize, k: usize| runs[unit].iter().map(|row| factors[*row] * rows[(*row, k)]).sum();
    let units = runs.iter().map(|run| (name(run[0]), !is_clustered && factors[run[0]] > 1.0));
    (units.collect(), Mat::from_fn(runs.len(), rows.ncols(), sum))
}

/// The squared length of each row.
pub(crate) fn squared_lengths(rows: MatRef<f64>) -> Vec<f64> {
    let mut squares = vec![0.0; rows.nrows()];
    rows.col_iter()
        .for_each(|column| squares.iter_mut().zip(column.iter()).for_each(|(sum, it)| *sum += it * it));
    squares
}
