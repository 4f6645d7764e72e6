//! The linear-time engine. With k(z,z′) ≈ φ(z)·φ(z′), the sum over pairs is ‖Σξ‖² less the diagonal, and Σξ
//! is a sum over rows. These features have mean zero under the model at any rank, so the rank costs only
//! efficiency. Sums are whitened once they are complete.

use faer::Mat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Tape};

use super::diagonal::DiagonalSample;
use super::features::{Features, Group, Pair};
use super::loss::{PairSums, Psi};
use super::totals::{PairMatrices, Totals, in_expansion, in_gradient};
use crate::base::linalg::add_product;
use crate::base::{Result, Setting, Stream};
use crate::data::{Block, Encoded, Lent, Matrix, Reduction, Rows};
use crate::estimator::Points;
use crate::inference::{Equations, OuterProducts, Pass};
use crate::kernel::{Basis, Panel, RadialKernel, TILE, Tile};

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
        let request =
            FeatureSums { landmarks: self.into(), groups: features.groups[..].into(), tape: tape.into() };
        let sums = features.groups.iter().zip(rows.fold(&request)?);
        Ok(sums.map(|(group, raw)| &self.bases[group.kernel].whitening * raw.0).collect())
    }

    pub fn sums(
        &self,
        features: &Features,
        tape: &BoundTape,
        feature_sums: &[Mat<f64>],
        count: usize,
    ) -> PairSums {
        let pairs = features.pairs(in_expansion);
        let product =
            |[left, right]: &Pair| feature_sums[left.index].transpose() * &feature_sums[right.index];
        let (mut all, mut own) =
            (PairMatrices(pairs.iter().map(product).collect()), PairMatrices::sums(&pairs));
        let panels: Vec<Panel> = Panel::split(tape, &self.diagonal.rows()).collect();
        let sum_panel = |tile: &mut Tile, panel: &Panel| {
            self.own_potentials(tile, panel, &pairs).summed(panel, &panel.weights, &pairs)
        };
        let parts: Vec<PairMatrices> = panels.par_iter().map_init(Tile::new, sum_panel).collect();
        parts.iter().for_each(|part| own.add(1.0, part));
        all.add(-1.0, &own);
        let [distinct, own] = [all, own].map(|sums| Totals::new(count, &pairs, &sums));
        PairSums { distinct, own, precision: 1e-11 }
    }

    /// The potentials that each row has from itself alone, at weight 1.
    fn own_potentials(&self, tile: &mut Tile, panel: &Panel, pairs: &[Pair]) -> PairMatrices {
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
                for column in 0..basis.rank() {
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
    groups: Lent<'a, [Group]>,
    tape: Lent<'a, BoundTape<'a>>,
}

impl Reduction for FeatureSums<'_> {
    type Partial = Vec<Matrix>;

    fn encoded(&self) -> Option<Encoded> {
        Encoded::of(self)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let Landmarks { kernels, bases, .. } = &*self.landmarks;
        let zeros = |group: &Group| Mat::zeros(bases[group.kernel].rank(), group.parts.len());
        let (mut sums, mut tile): (Vec<_>, _) = (self.groups.iter().map(zeros).collect(), Tile::new());
        for panel in Panel::split(&self.tape, block) {
            for groups in self.groups.chunk_by(|a, b| a.kernel == b.kernel) {
                for (index, landmarks) in bases[groups[0].kernel].landmarks.iter().enumerate() {
                    tile.fill(&kernels[groups[0].kernel], landmarks, &panel);
                    for group in groups {
                        let sum = sums[group.index].subrows_mut(index * TILE, landmarks.rows);
                        tile.apply((landmarks, None), group.on(&panel), panel.columns(&group.columns), sum);
                    }
                }
            }
        }
        Ok(sums.into_iter().map(Matrix).collect())
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        total.iter_mut().zip(next).for_each(|(total, next)| total.0 += next.0);
    }

    fn partial_size(&self) -> usize {
        self.landmarks.rank() * self.groups.iter().map(|group| group.parts.len()).sum::<usize>()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LandmarkEquations<'a> {
    landmarks: Lent<'a, Landmarks>,
    features: Lent<'a, Features>,
    /// Each group's sum over rows, as a combination of k(landmark,·).
    coefficients: Vec<Matrix>,
    psi: Psi<'a>,
}

impl<'a> LandmarkEquations<'a> {
    pub(super) fn new(
        landmarks: &'a Landmarks,
        features: &'a Features,
        feature_sums: &[Mat<f64>],
        psi: Psi<'a>,
    ) -> Self {
        let sums = features.groups.iter().zip(feature_sums);
        let whitening = |group: &Group| landmarks.bases[group.kernel].whitening.transpose();
        let coefficients = sums.map(|(group, sum)| Matrix(whitening(group) * sum)).collect();
        Self { landmarks: landmarks.into(), features: features.into(), coefficients, psi }
    }

    fn potentials(&self, tile: &mut Tile, panel: &Panel, pairs: &[Pair]) -> PairMatrices {
        let Landmarks { kernels, bases, .. } = &*self.landmarks;
        let (mut potentials, mut done) = (PairMatrices::potentials(panel, pairs), 0);
        for pairs in pairs.chunk_by(|a, b| a[0].kernel == b[0].kernel) {
            for (index, landmarks) in bases[pairs[0][0].kernel].landmarks.iter().enumerate() {
                tile.fill(&kernels[pairs[0][0].kernel], panel, landmarks);
                for ([left, right], potentials) in pairs.iter().zip(&mut potentials.0[done..]) {
                    let coefficients = self.coefficients[right.index].0.subrows(index * TILE, landmarks.rows);
                    tile.apply(left.on(panel), (landmarks, None), coefficients, potentials.as_mut());
                }
            }
            done += pairs.len();
        }
        potentials
    }

    /// Takes a row's pair with itself away where it can matter. Elsewhere it changes ψ by a share of 1/n.
    fn leave_out_own(&self, tile: &mut Tile, panel: &Panel, pairs: &[Pair], potentials: &mut PairMatrices) {
        let outlying = self.landmarks.diagonal.outlying_rows(panel);
        if outlying.is_empty() {
            return;
        }
        let own = self.landmarks.own_potentials(tile, &panel.gather(&outlying), pairs);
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

    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        let pairs = &self.features.pairs(in_gradient);
        Ok(self.psi.columns(block, pairs, |tile, _, panel| {
            let mut potentials = self.potentials(tile, panel, pairs);
            if self.psi.points == Points::OfTheFit {
                self.leave_out_own(tile, panel, pairs, &mut potentials);
            }
            potentials
        }))
    }
}
