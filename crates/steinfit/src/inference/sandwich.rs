//! The sandwich covariance, Σ IF·IFᵀ / n² with IF = −G·H⁻¹ψ.
//!
//! G is the Jacobian of the reported quantities, which makes this the delta method too. Influences are
//! summed within each cluster before they are squared.

use std::collections::BTreeMap;

use faer::{Mat, Side};
use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Sparse};

use super::serial::newey_west;
use super::tails::{Kept, Sieve};
use crate::base::linalg::{Factor, add_gram, add_to, from_lower};
use crate::base::{Result, Setting, Warning};
use crate::data::{Block, Dependence, Encoded, Lent, Reduction, Rows};

/// The most clusters times unknowns, whose sums are all held in memory.
const MAX_CLUSTER_SUMS: usize = 200_000_000;

/// An estimating function at one value of θ.
pub(crate) trait Equations: Sync {
    /// ψ for each row, whatever its weight: one column for each unknown.
    fn psi(&self, block: &Block) -> Result<Vec<f64>>;

    /// How many rows to ask for at once, with this many unknowns.
    fn piece_rows(&self, count: usize) -> usize {
        (4096 / count).max(512)
    }

    /// [`OuterProducts::request`], if ψ needs no other rows and so can travel to other machines.
    fn request(&self, _pass: Pass) -> Option<Encoded> {
        None
    }

    /// If the mean of ψ is a mean over pairs of rows, the second-order term of its covariance.
    fn second_order(&self, _rows: &Rows) -> Option<Mat<f64>> {
        None
    }
}

impl Equations for BoundTape<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        Ok(self.columns(&block.columns, block.len()))
    }

    fn request(&self, pass: Pass) -> Option<Encoded> {
        OuterProducts::request(self, pass)
    }
}

/// The middle of the sandwich: Σ ψψᵀ / n², over independent units.
pub(crate) struct Meat {
    pub matrix: Mat<f64>,
    pub units: f64,
    pub(super) dependence: Dependence,
    pub(super) kept: Kept,
    /// It widens intervals, and leaves standard errors as they are.
    pub(super) second_order: Option<Mat<f64>>,
}

impl Meat {
    pub fn new(rows: &Rows, equations: &dyn Equations, count: usize) -> Result<Self> {
        let dependence = rows.layout().dependence;
        let ((gram, kept), units) = if let Dependence::Serial(lags) = dependence {
            (newey_west(rows, equations, count, lags)?, rows.n())
        } else if dependence.is_clustered() {
            let sums = rows.fold(&ClusterSums { equations, count })?.ok_or_else(|| {
                invalid!(
                    "clusters times parameters pass the limit of {MAX_CLUSTER_SUMS}; use {}",
                    Setting::Se.to("none")
                )
            })?;
            let mut gram = vec![0.0; count * count];
            let sums: Vec<&Vec<f64>> = sums.values().collect();
            for group in sums.chunks(256) {
                let panel: Vec<f64> = (0..count).flat_map(|k| group.iter().map(move |sum| sum[k])).collect();
                add_gram(&mut gram, &panel, group.len());
            }
            let (sieve, mut kept) = (Sieve::new(sums.len(), sums.len() as f64, count), Kept::default());
            sieve.among(0..sums.len()).for_each(|number| kept.push(sums[number].iter().copied(), 1.0));
            ((gram, kept), sums.len() as f64)
        } else {
            let pass = Pass { count, sieve: Sieve::new(rows.len(), rows.n(), count) };
            (rows.fold(&OuterProducts { equations: equations.into(), pass })?, rows.n())
        };
        let second_order = equations.second_order(rows).filter(|it| it.is_all_finite());
        Ok(Self {
            matrix: from_lower(&gram, count, rows.n().powi(-2)),
            units,
            dependence,
            kept,
            second_order,
        })
    }

    /// A coefficient that one unit alone determines fits it exactly, so no ψ varies along it, and its variance would be zero.
    /// Such a direction gets the others' typical ratio of meat to bread. It tells whether there was one.
    pub fn fill_blind_directions(&mut self, hessian: &Factor) -> bool {
        const BLIND: f64 = 1e-8;
        let inverse_root = hessian.inverse_root();
        let Ok(eigen) =
            (inverse_root.transpose() * &self.matrix * &inverse_root).self_adjoint_eigen(Side::Lower)
        else {
            return false;
        };
        let ratios: Vec<f64> = eigen.S().column_vector().iter().copied().collect();
        let blind = ratios.partition_point(|it| *it <= BLIND * ratios[ratios.len() - 1]);
        let Some(typical) = ratios.get(blind.midpoint(ratios.len())).filter(|_| blind > 0) else {
            return false;
        };
        let directions = hessian.root() * eigen.U().subcols(0, blind);
        self.matrix += *typical * &directions * directions.transpose();
        true
    }

    /// Why it gives no standard errors, if it does not. The ψ of the units add up to zero, so one unit tells nothing.
    pub fn defect(&self) -> Option<Warning> {
        let (code, noun) = self.dependence.units();
        if !self.matrix.is_all_finite() {
            Some(Warning::new(
                "no-interval",
                "the influence of some row is not finite, so there are no standard errors",
            ))
        } else {
            let message = format!("standard errors need two {noun} or more, so there are none");
            (self.units <= 1.0).then(|| Warning::new(code, message))
        }
    }
}

/// The unknowns' standard errors from a few rows, to measure steps by.
pub(crate) fn pilot_errors(rows: &Rows, equations: &dyn Equations, hessian: &Factor) -> Result<Vec<f64>> {
    let sample = rows.pilot().head(1024);
    let psi = equations.psi(&sample)?;
    let weighted = |k: usize, row: usize| psi[k * sample.len() + row] * sample.weight(row).sqrt();
    let influences = hessian.solve_columns(Mat::from_fn(psi.len() / sample.len(), sample.len(), weighted));
    Ok(influences.row_iter().map(|row| row.norm_l2() / (sample.total_weight() * rows.n()).sqrt()).collect())
}

/// H⁻¹Gᵀ
pub(crate) fn sensitivity(hessian: &Factor, jacobian: &[Sparse<f64>], count: usize) -> Mat<f64> {
    let mut columns = Mat::zeros(count, jacobian.len());
    for (column, entries) in jacobian.iter().enumerate() {
        entries.iter().for_each(|(row, value)| columns[(*row, column)] = *value);
    }
    hessian.solve_columns(columns)
}

/// What [`OuterProducts`] needs besides the equations.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Pass {
    /// The number of unknowns.
    count: usize,
    sieve: Sieve,
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "Box<E>: Deserialize<'de>"))]
pub(crate) struct OuterProducts<'a, E: ?Sized> {
    equations: Lent<'a, E>,
    pass: Pass,
}

impl<E: Serialize> OuterProducts<'_, E> {
    pub fn request(equations: &E, pass: Pass) -> Option<Encoded> {
        Encoded::of(&OuterProducts { equations: equations.into(), pass })
    }
}

impl<E: Equations + ?Sized> Reduction for OuterProducts<'_, E> {
    type Partial = (Vec<f64>, Kept);

    fn encoded(&self) -> Option<Encoded> {
        self.equations.request(self.pass)
    }

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let (mut gram, mut kept) = (vec![0.0; self.partial_size()], Kept::default());
        for piece in block.pieces(self.equations.piece_rows(self.pass.count)) {
            let mut psi = self.equations.psi(&piece)?;
            for (row, weight) in self.pass.sieve.rows(&piece) {
                kept.push(psi[row..].iter().step_by(piece.len()).copied(), weight);
            }
            if let Some(weights) = piece.weights() {
                let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
                psi.iter_mut().zip(roots.iter().cycle()).for_each(|(value, root)| *value *= root);
            }
            add_gram(&mut gram, &psi, piece.len());
        }
        Ok((gram, kept))
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        add_to(&mut total.0, &next.0);
        total.1.append(next.1);
    }

    fn partial_size(&self) -> usize {
        self.pass.count.pow(2)
    }
}

struct ClusterSums<'a> {
    equations: &'a dyn Equations,
    count: usize,
}

impl Reduction for ClusterSums<'_> {
    /// `None` past the limit.
    type Partial = Option<BTreeMap<u64, Vec<f64>>>;

    fn reduce(&self, block: &Block) -> Result<Self::Partial> {
        let mut sums = BTreeMap::new();
        for piece in block.pieces(self.equations.piece_rows(self.count)) {
            let psi = self.equations.psi(&piece)?;
            for (row, cluster) in piece.clusters().into_iter().flatten().enumerate() {
                let sum = sums.entry(*cluster as u64).or_insert_with(|| vec![0.0; self.count]);
                sum.iter_mut()
                    .zip(psi[row..].iter().step_by(piece.len()))
                    .for_each(|(sum, it)| *sum += piece.weight(row) * it);
            }
        }
        Ok(Some(sums))
    }

    fn merge(&self, total: &mut Self::Partial, next: Self::Partial) {
        if let Some(total) = total {
            for (cluster, sum) in next.into_iter().flatten() {
                total.entry(cluster).and_modify(|total| add_to(total, &sum)).or_insert(sum);
            }
        }
        total.take_if(|sums| sums.len() * self.count > MAX_CLUSTER_SUMS);
    }

    fn partial_size(&self) -> usize {
        8192 * (self.count + 8)
    }
}
