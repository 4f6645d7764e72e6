//! The rows on which the landmark engine sums the pairs of a row with itself.
//!
//! That sum costs R² a row, but is only 1/n of the objective, so a sample serves. An outlier can dominate
//! it, and a sample would miss that or count it many times. So the outermost rows are all taken, once each.

use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Tape};

use super::{own_pairs, own_weight};
use crate::base::Result;
use crate::data::{Block, Chunk, Encoded, Lent, Reduction, Rows};
use crate::kernel::Panel;

/// Up to this many rows, the sum is exact.
const EXACT_ROWS: usize = 4096;
/// Past that: so many outermost rows, and as many of the others.
const STRATUM_ROWS: usize = 1024;

#[derive(Serialize, Deserialize)]
pub(super) struct DiagonalSample {
    /// Each has the weight that it takes in the sum.
    rows: Chunk,
    /// Rows with a larger squared norm than this are all in the sample.
    threshold: f64,
    coordinates: usize,
}

/// A row's squared norm, and then its inputs and its weight.
type Ranked = (f64, Vec<f64>);

impl DiagonalSample {
    pub fn new(rows: &Rows, tape: &BoundTape, coordinates: usize) -> Result<Self> {
        Self::of_size(rows, tape, coordinates, EXACT_ROWS, STRATUM_ROWS)
    }

    /// Past `exact` rows, it takes so many `inner` ones.
    fn of_size(
        rows: &Rows,
        tape: &BoundTape,
        coordinates: usize,
        exact: usize,
        inner: usize,
    ) -> Result<Self> {
        let request = Outermost { tape: tape.into(), coordinates };
        let mut others = request.ranked(&rows.pilot().head(exact), f64::NEG_INFINITY);
        let (mut sample, mut threshold) = (Vec::new(), f64::NEG_INFINITY);
        if rows.len() > exact {
            sample = rows.fold(&request)?;
            threshold = sample[sample.len() - 1].0;
            sample.retain(|(norm, _)| *norm > threshold);
            others.retain(|(norm, _)| *norm <= threshold);
            others.truncate(inner);
        }
        let inputs = rows.layout().inputs();
        let total = |stratum: &[Ranked]| stratum.iter().map(|(_, row)| row[inputs]).sum::<f64>();
        let inflation = (own_pairs(rows)? - total(&sample)) / total(&others);
        others.iter_mut().for_each(|(_, row)| row[inputs] *= inflation);
        sample.extend(others);
        let columns =
            (0..=inputs).map(|column| sample.iter().map(|(_, row)| row[column]).collect()).collect();
        Ok(Self { rows: Chunk { layout: rows.layout().for_points(true), columns }, threshold, coordinates })
    }

    pub fn rows(&self) -> Block<'_> {
        self.rows.block()
    }

    /// The rows of a panel of the data that are sure to be in the sample.
    pub fn outlying_rows(&self, panel: &Panel) -> Vec<usize> {
        (0..panel.rows).filter(|row| panel.square_norm(*row, self.coordinates) > self.threshold).collect()
    }
}

/// The outermost rows in the coordinates that `tape` stores, and the pilot's others, weighted to stand for the rest.
pub(crate) fn with_outermost(rows: &Rows, tape: &Tape) -> Result<Chunk> {
    let size = rows.pilot().len();
    Ok(DiagonalSample::of_size(rows, &tape.bind(&[]), tape.stores(), size, size)?.rows)
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outermost<'a> {
    tape: Lent<'a, BoundTape<'a>>,
    coordinates: usize,
}

impl Outermost<'_> {
    fn norms(&self, block: &Block) -> Vec<f64> {
        let norms = |panel: Panel| (0..panel.rows).map(move |row| panel.square_norm(row, self.coordinates));
        Panel::split(&self.tape, block).flat_map(norms).collect()
    }

    /// The rows whose squared norm is at least `least`.
    fn ranked(&self, block: &Block, least: f64) -> Vec<Ranked> {
        let kept = self.norms(block).into_iter().enumerate().filter(|(_, norm)| *norm >= least);
        kept.map(|(row, norm)| (norm, [block.point(row), vec![own_weight(block.weight(row))]].concat()))
            .collect()
    }
}

impl Reduction for Outermost<'_> {
    type Partial = Vec<Ranked>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Vec<Ranked>> {
        let mut norms = self.norms(block);
        let place = block.len().saturating_sub(STRATUM_ROWS);
        let least = *norms.select_nth_unstable_by(place, f64::total_cmp).1;
        let mut outermost = Vec::new();
        self.merge(&mut outermost, self.ranked(block, least));
        Ok(outermost)
    }

    fn merge(&self, total: &mut Vec<Ranked>, next: Vec<Ranked>) {
        total.extend(next);
        total.sort_by(|a, b| b.0.total_cmp(&a.0));
        total.truncate(STRATUM_ROWS);
    }

    fn partial_size(&self) -> usize {
        STRATUM_ROWS * (self.coordinates + 8)
    }
}
