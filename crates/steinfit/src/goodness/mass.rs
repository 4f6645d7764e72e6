//! Features that see how the mass is shared between separated modes, which no Stein feature does.
//!
//! They are φ(x) − Eφ, for the kernel φ at each landmark. Eφ comes from draws of the model, as does the derivative of
//! their mean, D = −Cov(φ, ∇θ log q).

use faer::Mat;
use rand::Rng;

use super::features::Part;
use crate::base::linalg::{add_product, as_matrix};
use crate::base::{Result, Stream, attempt};
use crate::data::{Block, Chunk};
use crate::estimator::Problem;
use crate::estimator::likelihood::is_mass_cheap;
use crate::model::{Form, dense};
use crate::normalize::Law;

/// Draws for each row, and the least and the most in all.
const DRAWS_PER_ROW: usize = 4;
const DRAWS: [usize; 2] = [1024, 8192];
/// The draws' own error is judged from so many bundles of them.
const BUNDLES: usize = 256;

pub(super) struct Draws {
    /// One run of `each` for all rows or, with covariates, one for each row of the sample.
    points: Chunk,
    each: usize,
    /// A column of ∇θ log q for each unknown.
    statistics: Vec<f64>,
}

/// What the model expects of the features.
pub(super) struct Expected {
    /// One row for all or, with covariates, one for each row of the sample.
    pub means: Mat<f64>,
    /// D, with a row for each unknown.
    pub slopes: Mat<f64>,
    /// Rows whose outer products add up to the covariance of a mean that is shared. A row's own error shows in the rows.
    pub errors: Mat<f64>,
}

impl Draws {
    /// `None` if the model has none, if they would take long, or if the fit is meant to ignore some rows.
    pub fn new(fitted: &Problem, form: &mut Form, sample: &Block, seed: u64) -> Result<Option<Self>> {
        let Problem { model, names, settings, rows, .. } = fitted;
        let is_per_row = fitted.has_covariates();
        let is_line = model.domain.freedom(model.dimension) == 1;
        let has_few_rows = is_line && !rows.layout().weighted && DRAWS_PER_ROW * rows.len() <= DRAWS[1];
        if fitted.is_robust() || !is_mass_cheap(fitted) || (is_per_row && !has_few_rows) {
            return Ok(None);
        }
        let mut law = Law::new(model.clone(), &model.stated(), names.clone(), &settings.extent, false)?;
        (law.centres, law.monitor) = (fitted.centres(), rows.monitor().clone());
        let each = if is_per_row {
            DRAWS_PER_ROW
        } else {
            (DRAWS_PER_ROW as f64 * rows.n()).clamp(DRAWS[0] as f64, DRAWS[1] as f64) as usize
        };
        let covariates = |row: usize| sample.point(row).split_off(model.dimension);
        let groups: Vec<Vec<f64>> = (0..if is_per_row { sample.len() } else { 1 }).map(covariates).collect();
        // The rows may themselves be draws with this seed.
        let found = attempt(law.points(&groups, each, Stream::Expectations.generator(seed, 0).next_u64()))?;
        let Some((columns, _)) =
            found.ok().filter(|(_, mixing)| mixing.is_none_or(|it| it.warning(each).is_none()))
        else {
            return Ok(None);
        };
        let points = Chunk { layout: rows.layout().for_points(false), columns };
        let nodes = dense(form.statistics(), form.unknowns.len());
        let statistics = form.columns(&nodes, &model.free_values(&model.stated()), &points.block()).concat();
        Ok(statistics.iter().all(|it| it.is_finite()).then_some(Self { points, each, statistics }))
    }

    pub fn expected(&self, Part { moments, .. }: &Part) -> Expected {
        let (mut features, (total, each)) =
            (moments.rows(&[], &self.points.block()), (self.points.len(), self.each));
        let mean = |group: usize, k: usize| {
            features.col_as_slice(k)[group * each..][..each].iter().sum::<f64>() / each as f64
        };
        let means = Mat::from_fn(total / each, features.ncols(), mean);
        for k in 0..features.ncols() {
            features
                .col_as_slice_mut(k)
                .iter_mut()
                .enumerate()
                .for_each(|(row, it)| *it -= means[(row / each, k)]);
        }
        let statistics = as_matrix(&self.statistics, total);
        let mut slopes = Mat::zeros(statistics.ncols(), features.ncols());
        add_product(
            slopes.as_mut(),
            -((total - means.nrows()) as f64).recip(),
            statistics.transpose(),
            features.as_ref(),
        );
        let error = |bundle: usize, k: usize| {
            features.col_as_slice(k)[bundle..].iter().step_by(BUNDLES).sum::<f64>() / total as f64
        };
        let errors = Mat::from_fn(if means.nrows() == 1 { BUNDLES } else { 0 }, features.ncols(), error);
        Expected { means, slopes, errors }
    }
}
