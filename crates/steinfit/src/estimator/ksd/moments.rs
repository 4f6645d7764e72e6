//! A Stein operator applied to the kernel at each of some landmarks: a vector ξ for each row, with mean zero under
//! the model. Its entries run over the landmarks for one component, and then for the next.

use faer::{Mat, MatRef};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steinfit_expr::Graph;

use super::exact::report_pairs;
use super::operator::{Operator, Site};
use super::own_weight;
use crate::base::linalg::{add_product, add_to};
use crate::base::{Monitor, ParallelMap, Result, Stream};
use crate::data::{Block, Rows};
use crate::estimator::Derivatives;
use crate::kernel::{Basis, Isotropic, Meeting, Panel, RadialKernel, Scratch, Sweep, TILE, Tile};

#[derive(Serialize, Deserialize)]
pub(crate) struct Moments {
    sites: Vec<Site>,
    components: usize,
    kernel: RadialKernel,
    basis: Basis,
}

impl Moments {
    /// With at most `rank` landmarks from the pilot.
    pub fn new(
        graph: &mut Graph,
        operator: &Operator,
        derivatives: &Derivatives,
        kernel: RadialKernel,
        rank: usize,
        rows: &Rows,
        seed: u64,
    ) -> Result<Self> {
        let (coordinates, sites) = operator.compile(graph, derivatives)?;
        let candidates: Vec<Panel> =
            Panel::split(&coordinates.bind(&[]), &rows.pilot().head((8 * rank).max(1024))).collect();
        let basis = Basis::choose(&kernel, &candidates, rank, &mut Stream::Landmarks.generator(seed, 0));
        if basis.rank() == 0 {
            return Err(failure!(TooLittleData, "no two rows are near each other at this bandwidth"));
        }
        Ok(Self { sites, components: operator.components(), kernel, basis })
    }

    pub fn width(&self) -> usize {
        self.components * self.basis.rank()
    }

    /// Of an entry of ξ.
    fn place(&self, component: usize, landmark: usize) -> usize {
        component * self.basis.rank() + landmark
    }

    /// The pilot's row at each landmark.
    pub fn landmark_rows(&self) -> &[usize] {
        &self.basis.pivots
    }

    /// Calls `visit` for each tile of rows and landmarks, with the number of its first row and first landmark.
    fn each_tile(
        &self,
        params: &[f64],
        block: &Block,
        with_slopes: bool,
        mut visit: impl FnMut(&Site, [&Panel; 2], [usize; 2]),
    ) {
        for site in &self.sites {
            let tape = if with_slopes { &site.with_slopes } else { &site.values }.bind(params);
            for (row, panel) in Panel::split(&tape, block).enumerate() {
                for (landmark, landmarks) in self.basis.landmarks.iter().enumerate() {
                    visit(site, [&panel, landmarks], [row * TILE, landmark * TILE]);
                }
            }
        }
    }

    /// ξ for each row, whatever its weight.
    pub fn rows(&self, params: &[f64], block: &Block) -> Mat<f64> {
        let (mut rows, mut tile) = (Mat::zeros(block.len(), self.width()), Tile::new());
        self.each_tile(params, block, false, |site, [panel, landmarks], [row, landmark]| {
            tile.fill(&self.kernel, panel, landmarks);
            for term in &site.terms {
                let first = self.place(term.component, landmark);
                let mut target = rows.submatrix_mut(row, first, panel.rows, landmarks.rows);
                target += tile.products((panel, Some(&term.element)), (landmarks, None));
            }
        });
        rows
    }

    /// The weighted sum of ξ, as one row.
    pub fn sum(&self, params: &[f64], block: &Block) -> Mat<f64> {
        let (mut sum, mut scratch) = (Mat::zeros(self.width(), 1), Scratch::new());
        for site in &self.sites {
            let (tape, columns) = (site.values.bind(params), site.ones..site.ones + 1);
            let meetings = site.terms.iter().map(|it| Meeting {
                left: None,
                right: Some(&it.element),
                columns: columns.clone(),
            });
            let parts = Sweep::new(self.kernel, meetings, &[]).onto(
                &mut scratch,
                &self.basis.landmarks,
                Panel::split(&tape, block),
            );
            for (term, part) in site.terms.iter().zip(parts) {
                add_to(&mut sum.col_as_slice_mut(0)[self.place(term.component, 0)..], part.col_as_slice(0));
            }
        }
        sum.transpose().to_owned()
    }

    /// The weighted sum of ∂ξ/∂θ, with a row for each of `count` unknowns.
    pub fn slopes(&self, params: &[f64], count: usize, block: &Block) -> Mat<f64> {
        let (mut slopes, mut tile) = (Mat::zeros(count, self.width()), Tile::new());
        self.each_tile(params, block, true, |site, [panel, landmarks], [_, landmark]| {
            tile.fill(&self.kernel, landmarks, panel);
            for term in &site.terms {
                let mut sums = Mat::zeros(landmarks.rows, term.unknowns.len());
                tile.apply((landmarks, None), (panel, None), panel.columns(&term.slopes), sums.as_mut());
                let first = self.place(term.component, landmark);
                for (unknown, sums) in term.unknowns.iter().zip(sums.col_iter()) {
                    let mut target = slopes.row_mut(*unknown).subcols_mut(first, landmarks.rows);
                    target += sums.transpose();
                }
            }
        });
        slopes
    }

    /// Takes each row to the basis in which its length is the kernel's norm.
    pub fn whiten(&self, rows: MatRef<f64>) -> Mat<f64> {
        let (rank, mut whitened) = (self.basis.rank(), Mat::zeros(rows.nrows(), self.width()));
        let whitening = self.basis.whitening.transpose();
        for first in (0..self.width()).step_by(rank) {
            add_product(whitened.subcols_mut(first, rank), 1.0, rows.subcols(first, rank), whitening);
        }
        whitened
    }

    /// For each row and component, the sum over the other rows of ⟨k(row,·), ξ⟩. The rows have no weights, and the
    /// operator one site and no parameter.
    pub fn potentials(&self, block: &Block) -> Mat<f64> {
        let (site, tape) = (&self.sites[0], self.sites[0].values.bind(&[]));
        let panels: Vec<Panel> = Panel::split(&tape, block).collect();
        let of_panel = |tile: &mut Tile, (i, left): (usize, &Panel)| {
            let mut sums = Mat::zeros(left.rows, self.components);
            for (j, right) in panels.iter().enumerate() {
                tile.fill(&self.kernel, left, right);
                (0..if i == j { left.rows } else { 0 }).for_each(|row| tile.scale(row, row, 0.0));
                let ones = right.columns(&(site.ones..site.ones + 1));
                for term in &site.terms {
                    let target = sums.subcols_mut(term.component, 1);
                    tile.apply((left, None), (right, Some(&term.element)), ones, target);
                }
            }
            sums
        };
        let parts: Vec<Mat<f64>> = panels.par_iter().enumerate().map_init(Tile::new, of_panel).collect();
        Mat::from_fn(block.len(), self.components, |row, j| parts[row / TILE][(row % TILE, j)])
    }

    /// [`Self::sum_over_pairs`] and [`Self::potentials`], with the kernel seen through the landmarks.
    pub fn landmark_potentials(&self, block: &Block) -> (f64, Mat<f64>) {
        let (total, rank) = (self.whiten(self.sum(&[], block).as_ref()), self.basis.rank());
        let of_piece = |piece: &Block| {
            let (own, mut plain, mut tile) =
                (self.whiten(self.rows(&[], piece).as_ref()), Mat::zeros(piece.len(), rank), Tile::new());
            self.each_tile(&[], piece, false, |_, [panel, landmarks], [row, landmark]| {
                tile.fill(&self.kernel, panel, landmarks);
                let values = tile.products((panel, None), (landmarks, None));
                plain.submatrix_mut(row, landmark, panel.rows, landmarks.rows).copy_from(values);
            });
            let plain = plain * self.basis.whitening.transpose();
            let others = |row: usize, place: usize| total[(0, place)] - own[(row, place)];
            let potential = |row, j| (0..rank).map(|r| plain[(row, r)] * others(row, self.place(j, r))).sum();
            (own.squared_norm_l2(), Mat::<f64>::from_fn(piece.len(), self.components, potential))
        };
        const PIECE_ROWS: usize = 8 * TILE;
        let parts: Vec<(f64, Mat<f64>)> =
            block.pieces(PIECE_ROWS).collect::<Vec<_>>().iter().par_map(of_piece).collect();
        let at = |row: usize, j: usize| parts[row / PIECE_ROWS].1[(row % PIECE_ROWS, j)];
        let potentials = Mat::from_fn(block.len(), self.components, at);
        (total.squared_norm_l2() - parts.iter().map(|(own, _)| own).sum::<f64>(), potentials)
    }

    /// Σ k₀ over ordered pairs of distinct observations, with no landmarks.
    pub fn sum_over_pairs(&self, params: &[f64], block: &Block, monitor: &Monitor) -> Result<f64> {
        let panels: Vec<Vec<Panel>> =
            self.sites.iter().map(|site| Panel::split(&site.values.bind(params), block).collect()).collect();
        let between = |tile: &mut Tile, [a, b]: [usize; 2], [i, j]: [usize; 2]| {
            let (left, right) = (&panels[a][i], &panels[b][j]);
            let (mut sums, ones) = (Mat::zeros(left.rows, 1), self.sites[b].ones);
            let ones = right.columns(&(ones..ones + 1));
            let partner = |component: usize| self.sites[b].terms.iter().find(|it| it.component == component);
            let pairs: Vec<_> =
                self.sites[a].terms.iter().filter_map(|it| Some((it, partner(it.component)?))).collect();
            if !pairs.is_empty() {
                tile.fill(&self.kernel, left, right);
                for (row, weight) in left.weights[..if i == j { left.rows } else { 0 }].iter().enumerate() {
                    tile.scale(row, row, 1.0 - own_weight(*weight) / (weight * weight));
                }
            }
            for (ours, theirs) in pairs {
                tile.apply((left, Some(&ours.element)), (right, Some(&theirs.element)), ones, sums.as_mut());
            }
            sums.col_as_slice(0).iter().zip(&left.weights).map(|(sum, weight)| sum * weight).sum::<f64>()
        };
        // Two neighbours' sites share no component.
        let meeting: Vec<[usize; 2]> =
            (1..self.sites.len()).flat_map(|it| [[0, it], [it, 0], [it, it]]).chain([[0, 0]]).collect();
        let elements: Vec<_> = self.sites[0].terms.iter().map(|term| &term.element).collect();
        let recognize = || Isotropic::recognize(self.kernel, &elements, &panels[0]);
        let fused = (self.sites.len() == 1).then(recognize).flatten();
        let (count, mut total) = (panels[0].len(), 0.0);
        let with_later = |tile: &mut Tile, i: usize| -> f64 {
            let mut with = |j: usize| meeting.iter().map(|sites| between(tile, *sites, [i, j])).sum::<f64>();
            let within = with(i);
            let later =
                fused.as_ref().map_or_else(|| (i + 1..count).map(with).sum(), |it| it.sum_with_later(i));
            within + 2.0 * later
        };
        for first in (0..count).step_by(TILE) {
            report_pairs(monitor, first, count)?;
            let wave = (first..count.min(first + TILE)).into_par_iter();
            total += wave.map_init(Tile::new, with_later).collect::<Vec<f64>>().iter().sum::<f64>();
        }
        Ok(total)
    }
}
