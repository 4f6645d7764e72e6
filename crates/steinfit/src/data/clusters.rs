//! A rough grouping of points: k-means, seeded as Arthur and Vassilvitskii (2007) do.

use faer::Mat;
use rand::{Rng, RngExt};

const ROUNDS: usize = 4;

/// The rows of each of at most `count` groups, none of which is empty. The points' columns must be in like units.
pub(crate) fn clusters(points: &Mat<f64>, count: usize, random: &mut impl Rng) -> Vec<Vec<usize>> {
    let (rows, size) = (points.nrows(), points.ncols());
    let mut nearest = vec![(f64::INFINITY, 0); rows];
    let offer = |nearest: &mut [(f64, usize)], group: usize, members: &[usize]| {
        let mut squares = vec![0.0; rows];
        for column in (0..size).map(|axis| points.col_as_slice(axis)) {
            let centre = members.iter().map(|row| column[*row]).sum::<f64>() / members.len() as f64;
            squares.iter_mut().zip(column).for_each(|(square, it)| *square += (it - centre).powi(2));
        }
        nearest
            .iter_mut()
            .zip(squares)
            .filter(|(old, new)| *new < old.0)
            .for_each(|(old, new)| *old = (new, group));
    };
    for group in 0..count {
        // By distance and not its square, so that outliers do not take every seed.
        let chance = |it: &(f64, usize)| if group == 0 { 1.0 } else { it.0.sqrt() };
        let mut left = random.random::<f64>() * nearest.iter().map(chance).sum::<f64>();
        let seed = nearest.iter().position(|it| {
            left -= chance(it);
            left < 0.0
        });
        offer(&mut nearest, group, &[seed.unwrap_or(0)]);
    }
    let members = |nearest: &[(f64, usize)]| {
        let mut groups = vec![Vec::new(); count];
        nearest.iter().enumerate().for_each(|(row, (_, group))| groups[*group].push(row));
        groups.retain(|it| !it.is_empty());
        groups
    };
    for _ in 0..ROUNDS {
        let groups = members(&nearest);
        nearest.fill((f64::INFINITY, 0));
        groups.iter().enumerate().for_each(|(group, members)| offer(&mut nearest, group, members));
    }
    members(&nearest)
}
