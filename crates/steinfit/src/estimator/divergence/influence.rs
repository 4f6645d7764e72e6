//! The influence of a row on contrastive divergence: −A⁻¹ψ, with ψ = E[δ | row] averaged over many chains.
//!
//! The Jacobian A is E[δ·(∇θ log of the path's chance)ᵀ] + E[∇δ], which holds for a wrong model too. For persistent
//! chains its first part is the model's covariance of g.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;

use super::{ContrastiveDivergence, Simulator};
use crate::base::linalg::{Factor, add_product, add_scaled, as_matrix, as_matrix_mut};
use crate::base::{ParallelMap, Result, Setting, Stream};
use crate::data::{Block, Reduction};
use crate::estimator::{Estimating, Points};
use crate::inference::Equations;

/// These fix the Jacobian to about one per cent.
const JACOBIAN_CHAINS: usize = 60_000;
const WELL_CONDITIONED: f64 = 0.05;

struct Solved<'a> {
    simulator: Simulator<'a>,
    /// A⁻ᵀ
    inverse: Mat<f64>,
    /// The chains for each row. Their own noise adds 2% to the variance.
    repeats: usize,
    /// E g, where it is the same for every row.
    shared_mean: Option<Vec<f64>>,
}

impl Estimating for ContrastiveDivergence {
    fn equations(&self, theta: &[f64], _: Points) -> Result<Box<dyn Equations + '_>> {
        if self.count > super::MAX_UNKNOWNS_WITH_ERRORS {
            return Err(invalid!(
                "contrastive divergence gives influence for at most {} parameters; use another {}",
                super::MAX_UNKNOWNS_WITH_ERRORS,
                Setting::Method
            ));
        }
        let simulator = self.simulator(theta, &self.widths(theta)).lengthened()?;
        let inverse = self.jacobian(&simulator, theta)?.partial_piv_lu().inverse().transpose().to_owned();
        let repeats = (50.0 * (2.0 / simulator.signal()? - 1.0)).max(32.0) as usize;
        let mut shared_mean = None;
        if self.settings.persistent && self.rows.layout.covariates == 0 {
            // At the estimate, the model's mean is the data's.
            let (sums, slot) = (self.mean.0.at(theta), &self.mean.1);
            let add = |piece: &mut super::Piece, totals: &mut [f64]| {
                sums.reduce(&piece.start.block()).map(|it| add_scaled(totals, 1.0, &it))
            };
            let totals = self.population(0, Stream::Jacobian).sum(sums.partial_size(), add)?;
            shared_mean = Some(slot.read(&totals, self.count, 1.0));
        }
        Ok(Box::new(Solved { simulator, inverse, repeats, shared_mean }))
    }
}

impl ContrastiveDivergence {
    fn jacobian(&self, simulator: &Simulator, theta: &[f64]) -> Result<Mat<f64>> {
        let (count, persistent, curvature) =
            (self.count, self.settings.persistent, self.curvature.0.at(theta));
        // A path's score grows noisier with its length.
        let size = if persistent { JACOBIAN_CHAINS / 3 } else { JACOBIAN_CHAINS * simulator.length.min(4) };
        let mut chains = self.population(size.max(200 * count), Stream::Jacobian);
        let totals = chains.sum(count * count + curvature.partial_size(), |piece, totals| {
            let (rows, (products, bends)) = (piece.start.len(), totals.split_at_mut(count * count));
            let mut right = vec![0.0; rows * count];
            let mut left = simulator.changes(piece, (!persistent).then_some(&mut right[..]));
            if persistent {
                add_scaled(&mut left, -1.0, &simulator.changes(piece, None));
                add_scaled(&mut right, 0.5, &left);
            } else {
                piece.start.block().weigh_by_roots(&mut right);
            }
            let [left, right] = [&left, &right].map(|it| as_matrix(it, rows));
            add_product(as_matrix_mut(products, count), 1.0, left.transpose(), right);
            add_scaled(bends, 1.0, &curvature.reduce(&piece.state.block())?);
            add_scaled(bends, -1.0, &curvature.reduce(&piece.start.block())?);
            Ok(())
        })?;
        let mut jacobian = as_matrix(&totals[..count * count], count).to_owned();
        // E[∇δ] is zero under the model, and its noise would swamp the weak direction of a narrow valley.
        let symmetric = Factor::new(&(&jacobian + jacobian.transpose()));
        if symmetric.is_none_or(|it| it.smallest_eigenvalue() > WELL_CONDITIONED) {
            let mut bends = Mat::zeros(count, count);
            self.curvature.1.add_to(&mut bends, &totals[count * count..], 1.0);
            jacobian += bends;
        }
        Ok(jacobian)
    }
}

impl Solved<'_> {
    /// E g over the ends of each row's chains.
    fn mean_ends(&self, rows: &Block, stream: usize) -> Vec<f64> {
        let Simulator { divergence, sweep, statistics, length } = &self.simulator;
        if let Some(mean) = &self.shared_mean {
            return mean.iter().flat_map(|it| std::iter::repeat_n(*it, rows.len())).collect();
        }
        let start = rows.to_chunk();
        let (mut state, mut random) = (start.clone(), Stream::Influence.generator(divergence.seed, stream));
        let mut means = vec![0.0; divergence.count * rows.len()];
        for _ in 0..self.repeats {
            if !divergence.settings.persistent {
                state.clone_from(&start);
            }
            sweep.run(&mut state.columns, *length, None, &mut random);
            let ends = statistics.columns(&state.block().columns, rows.len());
            add_scaled(&mut means, (self.repeats as f64).recip(), &ends);
        }
        means
    }
}

impl Equations for Solved<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        const PIECE_ROWS: usize = 128;
        let (count, pieces): (_, Vec<Block>) = (self.inverse.nrows(), block.pieces(PIECE_ROWS).collect());
        let changes = |(index, piece): (usize, &Block)| {
            let mut changes = self.mean_ends(piece, block.first_row.unwrap_or(0) + index * PIECE_ROWS);
            add_scaled(&mut changes, -1.0, &self.simulator.statistics.columns(&piece.columns, piece.len()));
            changes
        };
        let mut psi = vec![0.0; count * block.len()];
        let changes: Vec<Vec<f64>> = pieces.iter().enumerate().par_map(changes).collect();
        for (index, (piece, changes)) in pieces.iter().zip(&changes).enumerate() {
            let target = as_matrix_mut(&mut psi, block.len()).subrows_mut(index * PIECE_ROWS, piece.len());
            add_product(target, 1.0, as_matrix(changes, piece.len()), self.inverse.as_ref());
        }
        Ok(psi)
    }
}
