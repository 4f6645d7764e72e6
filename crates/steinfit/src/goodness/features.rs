//! The Stein features that a test sums, at each of its bandwidths.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::mass::Draws;
use super::multipliers::{Multipliers, squared_lengths};
use crate::base::linalg::{add_scaled, dot};
use crate::base::{ParallelMap, Result, Setting};
use crate::data::{Block, Encoded, Lent, Matrix, Reduction, Rows, Served, Task};
use crate::estimator::ksd::{KernelSpace, Moments, Operator};
use crate::estimator::{Derivatives, Rank};
use crate::kernel::RadialKernel;
use crate::model::Form;

/// The most features at one bandwidth, unless a higher rank is asked for.
const USUAL_WIDTH: usize = 2048;
/// The most draws times features.
const MAX_REPLICATED: usize = 100_000_000;

/// The features of one kernel.
#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub moments: Moments,
    /// Of the stated or median bandwidth.
    pub multiple: f64,
    /// The column that its first component belongs to; `None` if its features are those of the mass.
    pub first_column: Option<usize>,
}

pub(super) fn parts(
    form: &mut Form,
    space: &KernelSpace,
    derivatives: &Derivatives,
    multiples: &[f64],
    rows: &Rows,
) -> Result<Vec<Part>> {
    let rank = rank(space, rows, form.dimension);
    let (operator, mut parts) = (&Operator::new(form, &space.diffusion, &space.coordinates), Vec::new());
    for multiple in multiples {
        for (first_column, kernel) in space.kernels.iter().enumerate() {
            let restricted =
                (space.kernels.len() > 1).then(|| operator.restricted(first_column, 0..kernel.axes));
            let own = restricted.as_ref().unwrap_or(operator);
            let kernel = RadialKernel { bandwidth: multiple * kernel.bandwidth, ..*kernel };
            let moments = Moments::new(&mut form.graph, own, derivatives, kernel, rank, rows, space.seed)?;
            parts.push(Part { moments, multiple: *multiple, first_column: Some(first_column) });
        }
    }
    Ok(parts)
}

/// The kernel itself at each landmark.
pub(super) fn mass_part(form: &mut Form, space: &KernelSpace, multiple: f64, rows: &Rows) -> Result<Part> {
    let kernel = RadialKernel { bandwidth: multiple * space.kernels[0].bandwidth, ..space.kernels[0] };
    let (operator, rank) = (Operator::identity(&space.coordinates, kernel.axes), rank(space, rows, 1));
    let moments =
        Moments::new(&mut form.graph, &operator, &Derivatives::First, kernel, rank, rows, space.seed)?;
    Ok(Part { moments, multiple, first_column: None })
}

fn rank(space: &KernelSpace, rows: &Rows, components: usize) -> usize {
    match space.rank {
        Rank::Landmarks(rank) => rank,
        _ => if rows.layout().inputs() > 8 { 128 } else { 64 }.min(USUAL_WIDTH / components).max(8),
    }
}

#[derive(Serialize, Deserialize)]
struct PartSums<'a>(Lent<'a, [Part]>, Lent<'a, [f64]>);

pub(crate) fn serve(task: &Task) -> Served {
    task.serve::<PartSums>()
}

impl Reduction for PartSums<'_> {
    type Partial = Vec<Matrix>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        Ok(self.0.iter().map(|part| Matrix(part.moments.sum(&self.1, block))).collect())
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        total.iter_mut().zip(next).for_each(|(total, next)| total.0 += next.0);
    }

    fn partial_size(&self) -> usize {
        self.0.iter().map(|part| part.moments.width()).sum()
    }
}

/// One part's ‖Σξ‖², observed and under the model.
pub(super) struct Evidence {
    pub observed: f64,
    pub replicated: Vec<f64>,
    /// The share of the observed sum that pairs each row with itself.
    pub own: f64,
    is_of_mass: bool,
    /// At the narrowest bandwidth: Σξ and its replicates, as rows.
    pub sums: Option<[Mat<f64>; 2]>,
}

pub(super) fn weigh(
    (parts, draws): (&[Part], Option<&Draws>),
    params: &[f64],
    count: usize,
    rows: &Rows,
    multipliers: &Multipliers,
) -> Result<Vec<Evidence>> {
    let request = PartSums(parts.into(), params.into());
    if request.partial_size().saturating_mul(multipliers.draws) > MAX_REPLICATED {
        return Err(invalid!(
            "draws times features pass the limit of {MAX_REPLICATED}; lower {} or {}",
            Setting::Draws,
            Setting::Rank
        ));
    }
    let sums = rows.fold(&request)?;
    rows.monitor().report("bootstrap", 0.0)?;
    let weigh = |(part, Matrix(mut sum)): (&Part, Matrix)| {
        let (moments, expected) =
            (&part.moments, draws.filter(|_| part.first_column.is_none()).map(|it| it.expected(part)));
        for means in expected.iter().map(|it| &it.means) {
            sum -= Mat::<f64>::full(1, means.nrows(), rows.n() / means.nrows() as f64) * means;
        }
        let replicates = multipliers.replicate(moments, params, count, expected.as_ref());
        Evidence {
            observed: moments.whiten(sum.as_ref()).squared_norm_l2(),
            replicated: squared_lengths(moments.whiten(replicates.sums.as_ref()).as_ref()),
            own: replicates.own,
            is_of_mass: expected.is_some(),
            sums: (part.multiple == parts[0].multiple).then_some([sum, replicates.sums]),
        }
    };
    Ok(parts.iter().zip(sums).par_map(weigh).collect())
}

/// Each Stein statistic over its mean under the model is added up. That total and the statistic of the mass are
/// standardised, and the larger counts. `None` if the fit has left nothing to vary.
pub(super) fn p_value(evidence: &[Evidence]) -> Option<f64> {
    /// The mass then takes about a fifth of a 5% level, so the Stein features lose little power.
    const MASS_WEIGHT: f64 = 0.6;
    let draws = evidence[0].replicated.len();
    // The replicates, and then the observed value.
    let standardized = |is_of_mass: bool| {
        let mut totals = vec![0.0; draws + 1];
        for it in
            evidence.iter().filter(|it| it.is_of_mass == is_of_mass && mean(&it.replicated) > 1e-9 * it.own)
        {
            add_scaled(
                &mut totals,
                mean(&it.replicated).recip(),
                &[&it.replicated[..], &[it.observed]].concat(),
            );
        }
        let centre = mean(&totals[..draws]);
        totals.iter_mut().for_each(|it| *it -= centre);
        let spread = (dot(&totals[..draws], &totals[..draws]) / draws as f64).sqrt();
        // With two units, every replicate is one of two values.
        (centre > 0.0).then(|| totals.iter().map(|it| it / spread.max(1e-9)).collect::<Vec<f64>>())
    };
    let mut statistics = standardized(false)?;
    statistics
        .iter_mut()
        .zip(standardized(true).into_iter().flatten())
        .for_each(|(it, of_mass)| *it = it.max(MASS_WEIGHT * of_mass));
    Some(statistics.iter().filter(|it| **it >= statistics[draws]).count() as f64 / (1 + draws) as f64)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
