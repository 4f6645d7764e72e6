//! Ways to divide rows among components, from which a search can start. None suits all data, so they differ in how they
//! measure distance and in how they choose their centres.

use faer::Mat;
use rand::RngExt;

use crate::base::linalg::{Factor, add_to, dot};
use crate::base::{Random, Stream};
use crate::data::{Block, Columns, median, transposed};
use crate::domain::Domain;
use crate::estimator::settings::embedded;

const K_MEANS_ROUNDS: usize = 12;
/// Products of more coordinates than this cost more than they tell.
const MAX_AXIAL: usize = 12;
/// Keeps these streams apart from those of the guesses.
const FIRST_STREAM: usize = 1 << 32;

/// Each row's component.
pub(super) type Labels = Vec<usize>;
type Points = Vec<Vec<f64>>;

pub(super) struct Partitioner {
    /// The rows in standard deviations, in their own units, and with their correlations removed or as axes.
    spaces: [Points; 3],
    seed: u64,
}

impl Partitioner {
    pub fn new(domain: &Domain, rows: &Block, seed: u64) -> Self {
        let mut columns = embedded(domain, rows);
        columns
            .extend(rows.columns[rows.layout.dimension..rows.layout.inputs()].iter().map(|it| it.to_vec()));
        let standard: Columns = columns.iter().map(|it| standardized(it)).collect();
        let third = if *domain == Domain::Sphere { products(&columns) } else { whitened(&standard) };
        Self {
            spaces: [&standard, &columns, third.as_ref().unwrap_or(&standard)].map(|it| transposed(it)),
            seed,
        }
    }

    /// The partition with this index, into `count` parts.
    pub fn partition(&self, index: usize, count: usize) -> Labels {
        let (points, mut random) = (&self.spaces[index % 3], self.random(index));
        let mut labels = match (index, index / 3 % 4) {
            (2, _) => shells(points, count),
            (_, 2) if index.is_multiple_of(3) => {
                points.iter().map(|_| random.random_range(0..count)).collect()
            }
            (_, kind) => k_means(points, count, kind != 1, kind % 2 == 0, &mut random),
        };
        // Components differ if some of their parameters are held, so each must get its turn at each part.
        labels.iter_mut().for_each(|it| *it = (*it + index) % count);
        labels
    }

    /// Gives some of the rows of the part `whole` to the part `empty`.
    pub fn split(&self, labels: &mut Labels, whole: usize, empty: usize, index: usize) {
        let rows: Vec<usize> = (0..labels.len()).filter(|it| labels[*it] == whole).collect();
        let points: Points = rows.iter().map(|it| self.spaces[index % 3][*it].clone()).collect();
        let halves = match index % 4 {
            _ if rows.is_empty() => return,
            3 => shells(&points, 2),
            _ => k_means(&points, 2, true, true, &mut self.random(FIRST_STREAM + index)),
        };
        rows.into_iter().zip(halves).filter(|(_, half)| *half == 1).for_each(|(row, _)| labels[row] = empty);
    }

    fn random(&self, index: usize) -> Random {
        Stream::Starts.generator(self.seed, FIRST_STREAM + index)
    }
}

fn standardized(column: &[f64]) -> Vec<f64> {
    let mean = column.iter().sum::<f64>() / column.len() as f64;
    let centred: Vec<f64> = column.iter().map(|it| it - mean).collect();
    let sd = (dot(&centred, &centred) / column.len() as f64).sqrt();
    centred.into_iter().map(|it| if sd > 0.0 { it / sd } else { 0.0 }).collect()
}

fn whitened(centred: &Columns) -> Option<Columns> {
    let rows = Mat::from_fn(centred[0].len(), centred.len(), |row, axis| centred[axis][row]);
    let white = &rows * Factor::new(&(rows.transpose() * &rows))?.inverse_root();
    Some((0..centred.len()).map(|axis| white.col_as_slice(axis).to_vec()).collect())
}

/// These are the same at x and −x, which a model of axes cannot tell apart.
fn products(columns: &Columns) -> Option<Columns> {
    let product = |a: &Vec<f64>, b: &Vec<f64>| a.iter().zip(b).map(|(a, b)| a * b).collect();
    let all = columns.iter().flat_map(|a| columns.iter().map(move |b| product(a, b)));
    (columns.len() <= MAX_AXIAL).then(|| all.collect())
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

/// Equal parts by distance from the middle, for components that differ only in their widths.
fn shells(points: &Points, count: usize) -> Labels {
    let middle: Vec<f64> = transposed(points).iter().map(|it| median(it, None)).collect();
    let distances: Vec<f64> = points.iter().map(|it| squared_distance(it, &middle)).collect();
    let (mut order, mut labels) = (Vec::from_iter(0..points.len()), vec![0; points.len()]);
    order.sort_by(|a, b| distances[*a].total_cmp(&distances[*b]));
    order.into_iter().enumerate().for_each(|(rank, row)| labels[row] = rank * count / points.len());
    labels
}

/// Each row goes to the nearest of some rows. If they are `spread`, each is drawn by its squared distance from those
/// before it, as in k-means++, which finds small far clusters but also outliers.
fn k_means(points: &Points, count: usize, spread: bool, refined: bool, random: &mut Random) -> Labels {
    let nearest = |centres: &Points, point: &[f64]| {
        let distances = centres.iter().map(|it| squared_distance(it, point)).enumerate();
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 1.0))
    };
    let mut centres: Points = Vec::new();
    for _ in 0..count {
        let distances = points.iter().map(|it| nearest(&centres, it).1);
        let chances: Vec<f64> = distances.map(|it| if spread { it } else { f64::from(it > 0.0) }).collect();
        let mut left = random.random::<f64>() * chances.iter().sum::<f64>();
        let chosen = chances.iter().position(|chance| {
            left -= chance;
            left < 0.0
        });
        centres.push(points[chosen.unwrap_or(0)].clone());
    }
    let assign = |centres: &Points| points.iter().map(|it| nearest(centres, it).0).collect::<Labels>();
    for _ in 0..if refined { K_MEANS_ROUNDS } else { 0 } {
        let labels = assign(&centres);
        for (k, centre) in centres.iter_mut().enumerate().filter(|(k, _)| labels.contains(k)) {
            let members: Vec<_> = points.iter().zip(&labels).filter(|(_, label)| **label == k).collect();
            centre.fill(0.0);
            members.iter().for_each(|(point, _)| add_to(centre, point));
            centre.iter_mut().for_each(|it| *it /= members.len() as f64);
        }
    }
    assign(&centres)
}
