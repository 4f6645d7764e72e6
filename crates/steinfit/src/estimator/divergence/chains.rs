//! Markov chains that start at the rows, and sums over them of g = ∇θ log q.

use crate::base::linalg::add_to;
use crate::base::{ParallelMap, Random, Result, Stream};
use crate::data::{Block, Chunk};

const PIECE_CHAINS: usize = 256;
/// Doubles that unmerged sums may take together.
const WAVE_BUDGET: usize = 1 << 24;

/// Chains that move together. The weights of all pieces add up to 1.
pub(super) struct Piece {
    pub start: Chunk,
    pub state: Chunk,
    pub random: Random,
}

pub(super) struct Population(Vec<Piece>);

impl Population {
    /// At least one chain for each row, and about `size` in all if that is more. Each `stream` is independent.
    pub fn new(rows: &Block, size: usize, seed: u64, stream: Stream) -> Self {
        let total = rows.total_weight();
        let copies = |row: usize| (size as f64 * rows.weight(row) / total).round().max(1.0);
        let origins: Vec<usize> =
            (0..rows.len()).flat_map(|row| std::iter::repeat_n(row, copies(row) as usize)).collect();
        let piece = |(index, origins): (usize, &[usize])| {
            let weights = origins.iter().map(|row| rows.weight(*row) / total / copies(*row));
            let start = rows.reweighted(origins, weights.collect());
            Piece { state: start.clone(), start, random: stream.generator(seed, index) }
        };
        Self(origins.chunks(PIECE_CHAINS).enumerate().map(piece).collect())
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|piece| piece.start.len()).sum()
    }

    /// Adds up, in order, what `visit` adds to `size` zeros for each piece.
    pub fn sum(
        &mut self,
        size: usize,
        visit: impl Fn(&mut Piece, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<Vec<f64>> {
        let mut total = vec![0.0; size];
        if size > WAVE_BUDGET / 16 {
            // The matrix products are then large enough to share among the threads.
            self.0.iter_mut().try_for_each(|piece| visit(piece, &mut total))?;
            return Ok(total);
        }
        for wave in self.0.chunks_mut(WAVE_BUDGET / size.max(1)) {
            let own_sum = |piece: &mut Piece| {
                let mut sum = vec![0.0; size];
                visit(piece, &mut sum).map(|()| sum)
            };
            let sums: Vec<Vec<f64>> = wave.iter_mut().par_map(own_sum).collect::<Result<_>>()?;
            sums.iter().for_each(|sum| add_to(&mut total, sum));
        }
        Ok(total)
    }
}
