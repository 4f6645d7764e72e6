//! Each row's influence, IF = −G·H⁻¹ψ: n times the change in an estimate when the row is added.

use faer::{Mat, MatRef};

use super::Fit;
use super::estimates::Quantities;
use crate::base::linalg::add_product;
use crate::base::{Monitor, Result, Setting};
use crate::data::{Block, RowValues, Sink, Table, collect, map_rows};
use crate::estimator::{Points, Solution};
use crate::inference::sensitivity;

impl Fit {
    /// Each row's influence on each free parameter and derived quantity. Leaving a row out changes an
    /// estimate by about minus its influence over n.
    ///
    /// `data` must hold the rows that were fitted. With `at`, the result is for those points instead.
    pub fn influence(&self, data: &Table, at: Option<&Table>) -> Result<RowValues> {
        collect(|sink| self.influence_blocks(data, at, sink))
    }

    pub(crate) fn influence_blocks(&self, data: &Table, at: Option<&Table>, sink: Sink) -> Result<()> {
        let (problem, _) = self.problem(data, self.0.names.clone(), &Monitor::default())?;
        if problem.model.free.is_empty() {
            return Err(invalid!("this fit has no free parameter for a row to influence"));
        }
        if self.0.fingerprint != problem.rows.fingerprint {
            return Err(invalid!(
                "these are not the {} rows that were fitted. Give the fit's own data, and new points with {}",
                self.0.rows,
                Setting::At
            ));
        }
        let mut solution = Solution::reopen(&problem)?;
        let (hessian, theta) = (solution.jacobian()?, &solution.minimum.theta);

        let quantities = Quantities::new(&problem.model, &mut solution.setup.form, theta)?;
        let reported = self.0.parameters.iter().filter(|it| !it.fixed && !it.at_limit).chain(&self.0.derived);
        let (names, jacobian): (Vec<String>, Vec<_>) = (reported.zip(quantities.jacobian))
            .filter(|(estimate, _)| !estimate.fixed)
            .map(|(estimate, row)| (estimate.name.clone(), row))
            .unzip();
        let sensitivity = sensitivity(&hessian, &jacobian, theta.len());
        let equations =
            solution.criterion.equations(theta, if at.is_some() { Points::New } else { Points::OfTheFit })?;
        let compute = |block: &Block| {
            let (psi, mut influence) = (equations.psi(block)?, Mat::zeros(block.len(), names.len()));
            let psi = MatRef::from_column_major_slice(&psi, block.len(), theta.len());
            add_product(influence.as_mut(), -1.0, psi, sensitivity.as_ref());
            Ok((0..names.len()).flat_map(|column| influence.col_as_slice(column)).copied().collect())
        };
        let used = if at.is_some() { self.0.names.for_points() } else { self.0.names.clone() };
        map_rows(at.unwrap_or(data), &used, true, &names, &compute, sink)
    }
}
