//! The linear-time engine. With k(z,z′) ≈ φ(z)·φ(z′), the sum over pairs is ‖Σξ‖² less the diagonal, and Σξ
//! is a sum over rows. These features have mean zero under the model at any rank, so the rank costs only
//! efficiency. Sums are whitened once they are complete.

use std::collections::BTreeMap;

use faer::Mat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Tape};

use super::diagonal::DiagonalSample;
use super::features::{Features, Group, Pair, sources};
use super::loss::{PairSums, Psi};
use super::totals::{PairMatrices, Totals, in_expansion, in_gradient};
use crate::base::linalg::add_product;
use crate::base::{Result, Setting, Stream};
use crate::data::{Block, Encoded, Lent, Matrix, Reduction, Rows};
use crate::estimator::Points;
use crate::inference::{Equations, OuterProducts, Pass};
use crate::kernel::{Basis, Meeting, Panel, RadialKernel, Scratch, Source, Sweep, TILE, Tile};

#[derive(Serialize, Deserialize)]
pub(super) struct Landmarks {
    kernels: Vec<RadialKernel>,
    bases: Vec<Basis>,
    diagonal: DiagonalSample,
}

impl Landmarks {
    pub fn new(
        rows: &Rows,
        kernels: &[RadialKernel],
        coordinates: &Tape,
        rank: usize,
        seed: u64,
    ) -> Result<Self> {
        let (coordinates, pilot) = (coordinates.bind(&[]), rows.pilot().head((4 * rank).max(2048)));
        let candidates: Vec<Panel> = Panel::split(&coordinates, &pilot).collect();
        let choose =
            |kernel| Basis::choose(kernel, &candidates, rank, &mut Stream::Landmarks.generator(seed, 0));
        let bases: Vec<Basis> = kernels.iter().map(choose).collect();
        if bases.iter().any(|basis| basis.rank() == 0) {
            return Err(failure!(
                TooLittleData,
                "the bandwidth is so small that no two rows are near each other; give a larger {}",
                Setting::Bandwidth
            ));
        }
        let diagonal = DiagonalSample::new(rows, &coordinates, kernels[0].axes + kernels[0].covariates)?;
        Ok(Self { kernels: kernels.to_vec(), bases, diagonal })
    }

    pub fn rank(&self) -> usize {
        self.bases.iter().map(Basis::rank).max().unwrap_or(0)
    }

    /// Σ over rows of each group's whitened features.
    pub fn feature_sums(&self, rows: &Rows, features: &Features, tape: &BoundTape) -> Result<Vec<Mat<f64>>> {
        let request = FeatureSums { landmarks: self.into(), features: features.into(), tape: tape.into() };
        let sums = features.groups.iter().zip(rows.fold(&request)?);
        Ok(sums.map(|(group, raw)| &self.bases[group.kernel].whitening * raw.0).collect())
    }

    /// From the first `rank` landmarks, whose whitened features are the first of all.
    pub fn sums(
        &self,
        features: &Features,
        tape: &BoundTape,
        (feature_sums, rank): (&[Mat<f64>], usize),
        count: usize,
    ) -> PairSums {
        let pairs = features.pairs(in_expansion);
        let first =
            |group: &Group| feature_sums[group.index].subrows(0, rank.min(self.bases[group.kernel].rank()));
        let product = |[left, right]: &Pair| first(left).transpose() * first(right);
        let (mut all, mut own) =
            (PairMatrices(pairs.iter().map(product).collect()), PairMatrices::sums(&pairs));
        let panels: Vec<Panel> = Panel::split(tape, &self.diagonal.rows()).collect();
        let sum_panel = |tile: &mut Tile, panel: &Panel| {
            self.own_potentials(tile, panel, &pairs, rank).summed(panel, &panel.weights, &pairs)
        };
        let parts: Vec<PairMatrices> = panels.par_iter().map_init(Tile::new, sum_panel).collect();
        parts.iter().for_each(|part| own.add(1.0, part));
        all.add(-1.0, &own);
        let [distinct, own] = [all, own].map(|sums| Totals::new(count, &pairs, &sums));
        PairSums { distinct, own, precision: 1e-11 }
    }

    /// The potentials that each row has from itself alone, at weight 1.
    fn own_potentials(&self, tile: &mut Tile, panel: &Panel, pairs: &[Pair], rank: usize) -> PairMatrices {
        let mut potentials = Vec::new();
        for pairs in pairs.chunk_by(|a, b| a[0].kernel == b[0].kernel) {
            let (kernel, basis) = (&self.kernels[pairs[0][0].kernel], &self.bases[pairs[0][0].kernel]);
            // Groups without an element share their features.
            let key = |group: &Group| group.element.as_ref().map(|_| group.index);
            let mut groups: Vec<&Group> = pairs.iter().flatten().copied().collect();
            groups.sort_by_key(|group| key(group));
            groups.dedup_by_key(|group| key(group));
            let mut whitened = vec![Mat::zeros(panel.rows, basis.rank()); groups.len()];
            for (index, landmarks) in basis.landmarks.iter().enumerate() {
                tile.fill(kernel, panel, landmarks);
                // The whitening is lower triangular.
                let (first, rest) = (index * TILE, basis.rank() - index * TILE);
                let whitening = basis.whitening.submatrix(first, first, rest, landmarks.rows).transpose();
                for (group, whitened) in groups.iter().zip(&mut whitened) {
                    let raw = tile.products(group.on(panel), (landmarks, None));
                    add_product(whitened.subcols_mut(first, rest), 1.0, raw, whitening);
                }
            }
            let features = |group| &whitened[groups.partition_point(|other| key(other) < key(group))];
            for [left, right] in pairs {
                let mut inner = vec![0.0; panel.rows];
                for column in 0..basis.rank().min(rank) {
                    let [a, b] = [left, right].map(|group| features(group).col_as_slice(column));
                    inner.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
                }
                let own = panel.columns(&right.columns);
                potentials.push(Mat::from_fn(panel.rows, own.ncols(), |row, at| inner[row] * own[(row, at)]));
            }
        }
        PairMatrices(potentials)
    }
}

/// Each group's features against k(landmark,·), not yet whitened.
#[derive(Serialize, Deserialize)]
pub(super) struct FeatureSums<'a> {
    landmarks: Lent<'a, Landmarks>,
    features: Lent<'a, Features>,
    tape: Lent<'a, BoundTape<'a>>,
}

impl Reduction for FeatureSums<'_> {
    type Partial = Vec<Matrix>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let Landmarks { kernels, bases, .. } = &*self.landmarks;
        let (Features { groups, sources, .. }, mut scratch) = (&*self.features, Scratch::new());
        let of_kernel = |groups: &[Group]| {
            let sweep = Sweep::new(kernels[groups[0].kernel], groups.iter().map(Group::meeting), sources);
            sweep.onto(&mut scratch, &bases[groups[0].kernel].landmarks, Panel::split(&self.tape, block))
        };
        Ok(groups.chunk_by(|a, b| a.kernel == b.kernel).flat_map(of_kernel).map(Matrix).collect())
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        total.iter_mut().zip(next).for_each(|(total, next)| total.0 += next.0);
    }

    fn partial_size(&self) -> usize {
        self.landmarks.rank() * self.features.groups.iter().map(|group| group.parts.len()).sum::<usize>()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LandmarkEquations<'a> {
    landmarks: Lent<'a, Landmarks>,
    features: Lent<'a, Features>,
    /// For each kernel: its landmarks, with each of its groups' sum over rows as a combination of k(landmark,·).
    combinations: Vec<Combinations>,
    psi: Psi<'a>,
}

#[derive(Serialize, Deserialize)]
struct Combinations {
    panels: Vec<Panel>,
    sources: Vec<Source>,
    /// The first column of each of the kernel's groups, by its index.
    firsts: BTreeMap<usize, usize>,
}

impl<'a> LandmarkEquations<'a> {
    pub(super) fn new(
        landmarks: &'a Landmarks,
        features: &'a Features,
        feature_sums: &[Mat<f64>],
        psi: Psi<'a>,
    ) -> Self {
        let of_kernel = |groups: &[Group]| {
            let (kernel, basis) = (&landmarks.kernels[groups[0].kernel], &landmarks.bases[groups[0].kernel]);
            let axes = kernel.axes + kernel.covariates;
            let (mut columns, mut multiples, mut firsts) = (Vec::new(), vec![None; axes], BTreeMap::new());
            for group in groups {
                firsts.insert(group.index, multiples.len());
                let coefficients = basis.whitening.transpose() * &feature_sums[group.index];
                columns.extend((0..coefficients.ncols()).map(|it| coefficients.col_as_slice(it).to_vec()));
                multiples.extend(
                    group.columns.clone().map(|it| group.element.is_none().then_some(features.sources[it])),
                );
            }
            let widen = |(index, panel): (usize, &Panel)| {
                Panel::from_fn(panel.rows, multiples.len(), |row, column| match column.checked_sub(axes) {
                    None => panel.column(column)[row],
                    Some(column) => columns[column][index * TILE + row],
                })
            };
            let panels = basis.landmarks.iter().enumerate().map(widen).collect();
            Combinations { panels, sources: sources(multiples.into_iter()), firsts }
        };
        let combinations = features.groups.chunk_by(|a, b| a.kernel == b.kernel).map(of_kernel).collect();
        Self { landmarks: landmarks.into(), features: features.into(), combinations, psi }
    }

    /// One for each kernel, with its landmarks.
    fn sweeps<'b>(&'b self, pairs: &[Pair<'b>]) -> Vec<(Sweep<'b>, &'b [Panel])> {
        let sweep = |pairs: &[Pair<'b>]| {
            let Combinations { panels, sources, firsts } = &self.combinations[pairs[0][0].kernel];
            let meeting = |[left, right]: &Pair<'b>| {
                let first = firsts[&right.index];
                Meeting {
                    left: left.element.as_ref(),
                    right: None,
                    columns: first..first + right.parts.len(),
                }
            };
            (
                Sweep::new(self.landmarks.kernels[pairs[0][0].kernel], pairs.iter().map(meeting), sources),
                &panels[..],
            )
        };
        pairs.chunk_by(|a, b| a[0].kernel == b[0].kernel).map(sweep).collect()
    }

    /// Takes a row's pair with itself away where it can matter. Elsewhere it changes ψ by a share of 1/n.
    fn leave_out_own(&self, tile: &mut Tile, panel: &Panel, pairs: &[Pair], potentials: &mut PairMatrices) {
        let outlying = self.landmarks.diagonal.outlying_rows(panel);
        if outlying.is_empty() {
            return;
        }
        let own = self.landmarks.own_potentials(tile, &panel.gather(&outlying), pairs, usize::MAX);
        for (potentials, own) in potentials.0.iter_mut().zip(&own.0) {
            for (index, row) in outlying.iter().enumerate() {
                let share = panel.weights[*row].min(1.0);
                (0..own.ncols())
                    .for_each(|column| potentials[(*row, column)] -= share * own[(index, column)]);
            }
        }
    }
}

impl Equations for LandmarkEquations<'_> {
    fn request(&self, pass: Pass) -> Option<Encoded> {
        OuterProducts::request(self, pass)
    }

    fn piece_rows(&self, _: usize) -> usize {
        32 * TILE
    }

    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let pairs = &self.features.pairs(in_gradient);
        let sweeps = self.sweeps(pairs);
        Ok(self.psi.columns(block, pairs, |scratch, _, panel| {
            let of_kernel = |(sweep, landmarks): &(Sweep, &[Panel])| {
                sweep.over(scratch, panel, landmarks, &|_| Vec::new())
            };
            let mut potentials = PairMatrices(sweeps.iter().flat_map(of_kernel).collect());
            if self.psi.points == Points::OfTheFit {
                self.leave_out_own(&mut scratch.tile, panel, pairs, &mut potentials);
            }
            potentials
        }))
    }
}
