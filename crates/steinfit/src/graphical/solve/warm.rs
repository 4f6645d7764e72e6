//! Single fits from a start that is near, for resamples and for draws of missing cells.

use faer::Mat;

use super::{Problem, Ridge, Solver};
use crate::base::Result;
use crate::base::linalg::{Factor, add_scaled, dot};
use crate::graphical::density::Density;
use crate::graphical::loss::Products;
use crate::graphical::parameters::Parameters;

/// In standard errors, roughly.
const TOLERANCE: f64 = 0.01;

impl Problem<'_> {
    /// The minimum with no penalty and no multiplier, on the pairs that `start` lists.
    pub fn refit(self, start: &Parameters) -> Result<Option<Parameters>> {
        // With few rows, score matching on a support often gives no density.
        if let Some(products) = self.loss.shared_products().filter(|_| self.ridge.multiplier > 1.0) {
            return Ok(covariance_selection(products, start));
        }
        let problem = Problem { ridge: Ridge::NONE, ..self };
        if self.loss.basis.model.group() == 4 {
            problem.refit_with::<4>(start)
        } else {
            problem.refit_with::<1>(start)
        }
    }

    /// The refit of the edges at a penalty. `last` is where to start, and becomes the penalised estimate.
    pub fn relaxed(self, lambda: f64, last: &mut Parameters) -> Result<Option<Parameters>> {
        let solve =
            if self.loss.basis.model.group() == 4 { Self::penalized::<4> } else { Self::penalized::<1> };
        let Some(found) = solve(self, lambda, last)? else { return Ok(None) };
        *last = found;
        self.refit(last)
    }

    /// `None` if the mass is infinite.
    pub fn density(&self, fitted: &Parameters) -> Option<Density> {
        let basis = self.loss.basis;
        Some(Density::new(basis.model, &basis.nodes, &basis.reported(fitted)))
            .filter(|it| it.fault(self.names).is_none())
    }

    fn refit_with<const G: usize>(self, start: &Parameters) -> Result<Option<Parameters>> {
        if !self.loss.has_room_for(&start.pairs) {
            return Ok(None);
        }
        let (mut solver, n) = (Solver::<G>::confined(self, start.clone())?, self.loss.rows.n());
        // Levels that are perfectly separated have no minimum. This gives them one, as about half a row would.
        let [threshold, tolerance] =
            if self.loss.is_quadratic() { [0.0, 1e-9] } else { [1.0 / n, TOLERANCE / n.sqrt()] };
        Ok(solver.minimize(&vec![threshold; start.pairs.len()], tolerance)?.then_some(solver.current))
    }

    fn penalized<const G: usize>(self, lambda: f64, start: &Parameters) -> Result<Option<Parameters>> {
        let mut solver = Solver { is_closed: false, lambda, ..Solver::<G>::confined(self, start.clone())? };
        let obstacle = solver.solve(lambda, TOLERANCE / self.loss.rows.n().sqrt())?;
        Ok(obstacle.is_none().then(|| solver.current.pruned()))
    }
}

/// A Gaussian's maximum likelihood on these pairs (Dempster 1972). Each node is regressed on its neighbours in turn, which
/// moves the covariances of the other pairs.
fn covariance_selection(products: &Products, start: &Parameters) -> Option<Parameters> {
    const MAX_SWEEPS: usize = 1000;
    let (count, mut neighbours) = (start.own.len(), vec![Vec::new(); start.own.len()]);
    start.pairs.iter().flat_map(|&[j, k]| [[j, k], [k, j]]).for_each(|[j, k]| neighbours[j].push(k));
    let (mut covariances, mut slopes, mut found) =
        (products.covariances(), vec![Vec::new(); count], start.clone());
    for _ in 0..MAX_SWEEPS {
        let mut change: f64 = 0.0;
        for (node, others) in neighbours.iter().enumerate() {
            let seen: Vec<f64> = others.iter().map(|it| products.covariance(node, *it)).collect();
            let among = Mat::from_fn(others.len(), others.len(), |a, b| covariances[(others[a], others[b])]);
            slopes[node] = if others.is_empty() { Vec::new() } else { Factor::new(&among)?.solve(&seen) };
            let mut column = vec![0.0; count];
            others
                .iter()
                .zip(&slopes[node])
                .for_each(|(it, slope)| add_scaled(&mut column, *slope, covariances.col_as_slice(*it)));
            for (other, value) in column.into_iter().enumerate().filter(|it| it.0 != node) {
                change = change.max((value - covariances[(other, node)]).abs());
                (covariances[(other, node)], covariances[(node, other)]) = (value, value);
            }
            let square = -(products.covariance(node, node) - dot(&slopes[node], &seen)).recip();
            let means: Vec<f64> = others.iter().map(|it| products.mean(*it)).collect();
            found.own[node] = [square * (dot(&slopes[node], &means) - products.mean(node)), square];
        }
        if change < 1e-8 {
            let coupling = |&[j, k]: &[usize; 2]| {
                Some(-found.own[j][1] * slopes[j][neighbours[j].iter().position(|it| *it == k)?])
            };
            return Some(Parameters {
                couplings: start.pairs.iter().map(coupling).collect::<Option<_>>()?,
                ..found
            });
        }
    }
    None
}
