//! The moments of each row, and their sums over each fold.

use faer::Mat;
use serde::{Deserialize, Serialize};
use steinfit_expr::BoundTape;

use crate::base::linalg::{add_gram, add_product, add_to, as_matrix, dot};
use crate::base::{Result, mix};
use crate::data::{Block, Encoded, Lent, Matrix, Reduction};
use crate::estimator::ksd::Moments;
use crate::inference::{Equations, OuterProducts, Pass};

pub(super) const FOLDS: usize = 5;
const PIECE_ROWS: usize = 512;

/// Each score matching's ψ, and then the whitened features.
#[derive(Serialize, Deserialize)]
pub(super) struct Stacked<'a> {
    pub equations: Vec<BoundTape<'a>>,
    pub features: Lent<'a, [Moments]>,
    pub params: Vec<f64>,
    pub count: usize,
}

impl Stacked<'_> {
    fn width(&self) -> usize {
        self.equations.len() * self.count + self.features.iter().map(Moments::width).sum::<usize>()
    }

    /// Column by column.
    fn columns(&self, block: &Block) -> Result<Vec<f64>> {
        let mut columns = Vec::with_capacity(self.width() * block.len());
        for equations in &self.equations {
            columns.extend(equations.psi(block)?);
        }
        for moments in self.features.iter() {
            let whitened = moments.whiten(moments.rows(&self.params, block).as_ref());
            (0..whitened.ncols()).for_each(|column| columns.extend_from_slice(whitened.col_as_slice(column)));
        }
        Ok(columns)
    }
}

/// How much of a row's weight lies in each fold. Repeated rows are dealt round, and a cluster stays whole. A point
/// that is no row of the data has an equal share in all.
fn shares(block: &Block, row: usize) -> [f64; FOLDS] {
    let (weight, folds) = (block.weight(row), FOLDS as u64);
    let Some(first) = block.first_row else { return [1.0; FOLDS] };
    let unit = block.clusters().map_or((first + row) as u64, |codes| codes[row] as u64);
    // Each five in a row fill every fold, in an order that no period in the data can follow.
    let home = ((unit + mix(unit / folds) % folds) % folds) as usize;
    std::array::from_fn(|fold| match (fold + FOLDS - home) % FOLDS {
        turn if block.layout.dependence.is_clustered() => weight * f64::from(turn == 0),
        turn => (weight / FOLDS as f64).floor() + (weight % FOLDS as f64 - turn as f64).clamp(0.0, 1.0),
    })
}

/// Weighted sums over some rows.
#[derive(Serialize, Deserialize)]
pub(super) struct Fold {
    pub weight: f64,
    pub sum: Vec<f64>,
    /// The lower triangle of Σ ξξᵀ.
    pub gram: Vec<f64>,
    /// Σ ∂ξ/∂θ for the features, with a row for each unknown.
    #[serde(with = "crate::data::remote::matrix")]
    pub slopes: Mat<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FoldSums<'a>(pub Stacked<'a>);

impl FoldSums<'_> {
    fn sum(&self, rows: &Block) -> Result<Fold> {
        let (Stacked { equations, features, params, count }, width) = (&self.0, self.0.width());
        let (mut sum, mut gram) = (vec![0.0; width], vec![0.0; width * width]);
        for piece in rows.pieces(PIECE_ROWS) {
            let (mut columns, weights) = (self.0.columns(&piece)?, piece.weights().unwrap_or_default());
            sum.iter_mut().zip(columns.chunks(piece.len())).for_each(|(sum, it)| *sum += dot(it, weights));
            piece.weigh_by_roots(&mut columns);
            add_gram(&mut gram, &columns, piece.len());
        }
        let (mut slopes, mut first) = (Mat::zeros(*count, width - equations.len() * count), 0);
        for moments in features.iter() {
            let whitened = moments.whiten(moments.slopes(params, *count, rows).as_ref());
            slopes.subcols_mut(first, moments.width()).copy_from(whitened);
            first += moments.width();
        }
        Ok(Fold { weight: rows.total_weight(), sum, gram, slopes })
    }
}

impl Reduction for FoldSums<'_> {
    type Partial = Vec<Fold>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Vec<Fold>> {
        let all: Vec<[f64; FOLDS]> = (0..block.len()).map(|row| shares(block, row)).collect();
        let sum_fold = |fold: usize| {
            let members: Vec<usize> = (0..block.len()).filter(|row| all[*row][fold] > 0.0).collect();
            self.sum(&block.reweighted(&members, members.iter().map(|row| all[*row][fold]).collect()).block())
        };
        (0..FOLDS).map(sum_fold).collect()
    }

    fn merge(&self, total: &mut Vec<Fold>, next: Vec<Fold>) {
        for (total, next) in total.iter_mut().zip(next) {
            total.weight += next.weight;
            add_to(&mut total.sum, &next.sum);
            add_to(&mut total.gram, &next.gram);
            total.slopes += next.slopes;
        }
    }

    fn partial_size(&self) -> usize {
        FOLDS * self.0.width().pow(2)
    }
}

/// ψ = Wᵀξ, with the W of the row's own fold.
#[derive(Serialize, Deserialize)]
pub(crate) struct Weighted<'a> {
    pub(super) moments: Stacked<'a>,
    pub(super) weights: Vec<Matrix>,
}

impl Equations for Weighted<'_> {
    fn request(&self, pass: Pass) -> Option<Encoded> {
        OuterProducts::request(self, pass)
    }

    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let (rows, count) = (block.len(), self.moments.count);
        let (columns, mut psi) = (self.moments.columns(block)?, vec![0.0; rows * count]);
        let all: Vec<[f64; FOLDS]> = (0..rows).map(|row| shares(block, row)).collect();
        for (fold, Matrix(weights)) in self.weights.iter().enumerate() {
            let mut own = Mat::zeros(rows, count);
            add_product(own.as_mut(), 1.0, as_matrix(&columns, rows), weights.as_ref());
            for (index, value) in psi.iter_mut().enumerate() {
                let shares = &all[index % rows];
                *value += shares[fold] / shares.iter().sum::<f64>() * own[(index % rows, index / rows)];
            }
        }
        Ok(psi)
    }
}
