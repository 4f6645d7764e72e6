//! The Stein features that a test sums, at each of its bandwidths.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::multipliers::{Multipliers, squared_lengths};
use crate::base::{Result, Setting};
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
    /// The column that its first component belongs to.
    pub first_column: usize,
}

pub(super) fn parts(
    form: &mut Form,
    space: &KernelSpace,
    derivatives: &Derivatives,
    multiples: &[f64],
    rows: &Rows,
) -> Result<Vec<Part>> {
    let rank = match space.rank {
        Rank::Landmarks(rank) => rank,
        _ => if rows.layout().inputs() > 8 { 128 } else { 64 }.min(USUAL_WIDTH / form.dimension).max(8),
    };
    let (operator, mut parts) = (&Operator::new(form, &space.diffusion, &space.coordinates), Vec::new());
    for multiple in multiples {
        for (first_column, kernel) in space.kernels.iter().enumerate() {
            let restricted =
                (space.kernels.len() > 1).then(|| operator.restricted(first_column, 0..kernel.axes));
            let own = restricted.as_ref().unwrap_or(operator);
            let kernel = RadialKernel { bandwidth: multiple * kernel.bandwidth, ..*kernel };
            let moments = Moments::new(&mut form.graph, own, derivatives, kernel, rank, rows, space.seed)?;
            parts.push(Part { moments, multiple: *multiple, first_column });
        }
    }
    Ok(parts)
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
    /// Each feature's sum over its standard deviation.
    pub z_scores: Vec<f64>,
}

pub(super) fn weigh(
    parts: &[Part],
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
    let weigh = |(Part { moments, .. }, Matrix(sum)): (&Part, &Matrix)| {
        let replicates = multipliers.replicate(moments, params, count);
        let z_score =
            |k: usize| sum[(0, k)] * (multipliers.draws as f64).sqrt() / replicates.sums.col(k).norm_l2();
        Evidence {
            observed: moments.whiten(sum.as_ref()).squared_norm_l2(),
            replicated: squared_lengths(moments.whiten(replicates.sums.as_ref()).as_ref()),
            own: replicates.own,
            z_scores: (0..sum.ncols()).map(z_score).collect(),
        }
    };
    Ok(parts.par_iter().zip(&sums).map(weigh).collect())
}

/// Each statistic over its mean under the model, added up. `None` if the fit has left nothing to vary.
pub(super) fn p_value(evidence: &[Evidence]) -> Option<f64> {
    let draws = evidence[0].replicated.len();
    let with_mean = |it| (it, Evidence::mean(it));
    let informative: Vec<(&Evidence, f64)> =
        evidence.iter().map(with_mean).filter(|(it, mean)| *mean > 1e-9 * it.own).collect();
    let observed: f64 = informative.iter().map(|(it, mean)| it.observed / mean).sum();
    let replicated = |draw: &usize| {
        informative.iter().map(|(it, mean)| it.replicated[*draw] / mean).sum::<f64>() >= observed
    };
    (!informative.is_empty()).then(|| (1 + (0..draws).filter(replicated).count()) as f64 / (1 + draws) as f64)
}

impl Evidence {
    fn mean(&self) -> f64 {
        self.replicated.iter().sum::<f64>() / self.replicated.len() as f64
    }
}
