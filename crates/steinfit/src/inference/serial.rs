//! The middle of the sandwich for rows in time order (Newey and West, 1987).
//!
//! It weights the products of rows that are l apart by 1 − l/(L + 1). That is the sum of the squares of all moving sums
//! of L + 1 rows, over L + 1, so its cost does not grow with L.

use std::collections::VecDeque;

use super::Equations;
use super::tails::{Kept, Sieve};
use crate::base::Result;
use crate::base::linalg::add_gram;
use crate::data::{Block, Rows};

pub(super) fn newey_west(
    rows: &Rows,
    equations: &dyn Equations,
    count: usize,
    lags: usize,
) -> Result<(Vec<f64>, Kept)> {
    let (mut gram, mut kept) = (vec![0.0; count * count], Kept::default());
    let mut windows = vec![(VecDeque::from(vec![0.0; lags + 1]), 0.0); count];
    let mut take = |mut psi: Vec<f64>, length: usize| {
        for (column, (window, sum)) in psi.chunks_mut(length).zip(&mut windows) {
            for value in column {
                window.push_back(*value);
                *sum += *value - window.pop_front().unwrap_or_default();
                *value = *sum / (lags as f64 + 1.0).sqrt();
            }
        }
        add_gram(&mut gram, &psi, length);
    };
    let (sieve, size) = (Sieve::new(rows.len(), rows.n(), count), equations.piece_rows(count));
    for first in (0..rows.len()).step_by(size) {
        rows.monitor().check()?;
        let chunk = rows.gather(&(first..rows.len().min(first + size)).collect::<Vec<_>>())?;
        let piece = Block { first_row: Some(first), ..chunk.block() };
        let mut psi = equations.psi(&piece)?;
        for (row, weight) in sieve.rows(&piece) {
            kept.push(psi[row..].iter().step_by(piece.len()).copied(), weight);
        }
        psi.iter_mut().enumerate().for_each(|(at, it)| *it *= piece.weight(at % piece.len()));
        take(psi, piece.len());
    }
    take(vec![0.0; (lags + 1) * count], lags + 1);
    Ok((gram, kept))
}
