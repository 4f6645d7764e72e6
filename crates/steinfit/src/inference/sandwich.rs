//! The sandwich covariance, Σ IF·IFᵀ / n² with IF = −G·H⁻¹ψ.
//!
//! G is the Jacobian of the reported quantities, which makes this the delta method too. Influences are
//! summed within each cluster before they are squared. There is no correction for degrees of freedom.

use std::collections::BTreeMap;

use faer::Mat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steinfit_expr::{BoundTape, Sparse};

use crate::base::error::{Result, Warning};
use crate::base::linalg::{Factor, add_gram, add_to, dot, from_lower};
use crate::base::setting::Setting;
use crate::data::{Block, Dependence, Encoded, Lent, Reduction, Rows};

/// The covariance matrix is left out above this many free parameters.
const MAX_COVARIANCE: usize = 500;
/// The most clusters times unknowns, whose sums are all held in memory.
const MAX_CLUSTER_SUMS: usize = 200_000_000;
/// With fewer independent units than this, sandwich intervals are known to be too short.
pub(crate) const FEW_UNITS: f64 = 20.0;

/// An estimating function at one value of θ.
pub(crate) trait Equations: Sync {
    /// ψ for each row, whatever its weight: one column for each unknown.
    fn psi(&self, block: &Block) -> Result<Vec<f64>>;

    /// [`OuterProducts::request`], if ψ needs no other rows and so can travel to other machines.
    fn request(&self, _count: usize) -> Option<Encoded> {
        None
    }
}

impl Equations for BoundTape<'_> {
    fn psi(&self, block: &Block) -> Result<Vec<f64>> {
        Ok(self.columns(&block.columns, block.len()))
    }

    fn request(&self, count: usize) -> Option<Encoded> {
        OuterProducts::request(self, count)
    }
}

/// The middle of the sandwich: Σ ψψᵀ / n², over independent units.
pub(crate) struct Meat {
    pub(super) matrix: Mat<f64>,
    pub(super) units: f64,
    pub(super) dependence: Dependence,
}

/// Standard errors of reported quantities, and the covariance of the first few.
#[derive(Default)]
pub(crate) struct Uncertainty {
    pub method: Option<&'static str>,
    pub std_errors: Vec<f64>,
    pub covariance: Option<Vec<Vec<f64>>>,
}

impl Meat {
    pub fn new(rows: &Rows, equations: &dyn Equations, count: usize) -> Result<Self> {
        let dependence = rows.layout().dependence;
        let (gram, units) = if dependence.is_clustered() {
            let sums = rows.fold(&ClusterSums { equations, count })?.ok_or_else(|| {
                invalid!(
                    "clusters times parameters pass the limit of {MAX_CLUSTER_SUMS}; use {}",
                    Setting::Se.to("none")
                )
            })?;
            let mut gram = vec![0.0; count * count];
            for group in sums.values().collect::<Vec<_>>().chunks(256) {
                let panel: Vec<f64> = (0..count).flat_map(|k| group.iter().map(move |sum| sum[k])).collect();
                add_gram(&mut gram, &panel, group.len());
            }
            (gram, sums.len() as f64)
        } else {
            (rows.fold(&OuterProducts { equations: equations.into(), count })?, rows.n())
        };
        Ok(Self { matrix: from_lower(&gram, count, rows.n().powi(-2)), units, dependence })
    }

    /// The ψ of the units add up to zero, so no more units than unknowns leave the matrix singular.
    pub fn is_degenerate(&self) -> bool {
        self.units <= 1.0 || !self.matrix.is_all_finite()
    }

    pub fn warning(&self, fewest_units: f64) -> Option<Warning> {
        let (units, count) = (self.units, self.matrix.nrows());
        let (code, noun) = self.dependence.units();
        if !self.matrix.is_all_finite() {
            Some(Warning::new(
                "no-interval",
                "the influence of some row is not finite, so there are no standard errors",
            ))
        } else if self.is_degenerate() {
            Some(Warning::new(code, format!("standard errors need two {noun} or more, so there are none")))
        } else {
            let message = format!(
                "{units} {noun} are few for a fit of this size: expect the standard errors to be too small"
            );
            (units < fewest_units || units <= count as f64).then(|| Warning::new(code, message))
        }
    }

    /// `jacobian` has a row for each reported quantity, of which the first `free` are parameters.
    pub fn uncertainty(&self, hessian: &Factor, jacobian: &[Sparse<f64>], free: usize) -> Uncertainty {
        let variances = |rows: &[Sparse<f64>]| -> Vec<f64> {
            let sensitivity = sensitivity(hessian, rows, self.matrix.nrows());
            let spread = &self.matrix * &sensitivity;
            (0..rows.len()).map(|k| dot(sensitivity.col_as_slice(k), spread.col_as_slice(k))).collect()
        };
        const STRIP: usize = 256;
        let variances: Vec<f64> = if jacobian.len() <= STRIP {
            variances(jacobian)
        } else {
            jacobian.par_chunks(STRIP).flat_map_iter(variances).collect()
        };
        let covariance = (free <= MAX_COVARIANCE).then(|| {
            let sensitivity = sensitivity(hessian, &jacobian[..free], self.matrix.nrows());
            let matrix = sensitivity.transpose() * (&self.matrix * &sensitivity);
            let entry = |i: usize, j: usize| if i == j { variances[i] } else { matrix[(i.max(j), i.min(j))] };
            (0..free).map(|i| (0..free).map(|j| entry(i, j)).collect()).collect()
        });
        Uncertainty {
            method: None,
            std_errors: variances.iter().map(|variance| variance.sqrt()).collect(),
            covariance,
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

fn panel_rows(count: usize) -> usize {
    (4096 / count).max(512)
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "Box<E>: Deserialize<'de>"))]
pub(crate) struct OuterProducts<'a, E: ?Sized> {
    equations: Lent<'a, E>,
    count: usize,
}

impl<E: Serialize> OuterProducts<'_, E> {
    pub fn request(equations: &E, count: usize) -> Option<Encoded> {
        Encoded::of(&OuterProducts { equations: equations.into(), count })
    }
}

impl<E: Equations + ?Sized> Reduction for OuterProducts<'_, E> {
    type Partial = Vec<f64>;

    fn encoded(&self) -> Option<Encoded> {
        self.equations.request(self.count)
    }

    fn reduce(&self, block: &Block) -> Result<Vec<f64>> {
        let mut gram = vec![0.0; self.partial_size()];
        for piece in block.pieces(panel_rows(self.count)) {
            let mut psi = self.equations.psi(&piece)?;
            if let Some(weights) = piece.weights() {
                let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
                psi.iter_mut().zip(roots.iter().cycle()).for_each(|(value, root)| *value *= root);
            }
            add_gram(&mut gram, &psi, piece.len());
        }
        Ok(gram)
    }

    fn merge(&self, total: &mut Vec<f64>, next: Vec<f64>) {
        add_to(total, &next);
    }

    fn partial_size(&self) -> usize {
        self.count * self.count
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
        for piece in block.pieces(panel_rows(self.count)) {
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
