//! Each row's influence, IF = −G·H⁻¹ψ: n times the change in an estimate when the row is added.

use std::ops::ControlFlow;

use faer::{Mat, MatRef};

use super::estimates::Quantities;
use super::problem::Problem;
use super::rough::Gauge;
use super::setup::Setup;
use super::treatment::Descent;
use super::{Fit, RowValues};
use crate::error::{Error, Result};
use crate::estimator::{Derivatives, Points};
use crate::inference::sensitivity;
use crate::linalg::{Factor, add_product};
use crate::options::{Method, Rank};
use crate::rows::Block;
use crate::table::Table;

impl Fit {
    /// Each row's influence on each free parameter and derived quantity. Leaving a row out changes an
    /// estimate by about minus its influence over n.
    ///
    /// `data` must hold the rows that were fitted. With `at`, the result is for those points instead.
    pub fn influence(&self, data: &Table, at: Option<&Table>) -> Result<RowValues> {
        let mut all = RowValues::default();
        self.influence_blocks(data, at, |block| all.append(block))?;
        Ok(all)
    }

    /// Like [`Fit::influence`], but hands over a block of rows at a time, until `sink` breaks.
    pub fn influence_blocks(
        &self,
        data: &Table,
        at: Option<&Table>,
        sink: impl FnMut(RowValues) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut model = self.model()?;
        let problem = Problem::reopen(&self.0, &mut model, data)?;
        let (form, theta) = (model.declared_form(), model.free_values(&model.starts()));
        if theta.is_empty() {
            return Err(Error::Input("this fit has no free parameter for a row to influence".into()));
        }
        let setup = Setup::new(&problem, problem.method, &mut model, form)?;
        let held = setup.held_at(&model, &theta);
        let derivatives = match setup.treatment(&mut model, &theta, &held)?.descent {
            Descent::Newton => Derivatives::Second,
            Descent::GaussNewton => Derivatives::First,
            _ if problem.method == Method::Ksd => Derivatives::Secant(
                Gauge::new(&mut model, &setup.form, &problem.rows.pilot()).secant_steps(&theta, self.0.n)?,
            ),
            _ => return Err(no_influence("its model is too rough for this estimator")),
        };
        let rank = problem.settings.kernel.as_ref().map_or(Rank::Exact, |kernel| kernel.rank);
        let mut estimator = setup.estimator(&mut model, &derivatives, rank)?;
        estimator.hold(held);
        let here = estimator.expand(&theta)?;
        // Held values and landmarks come back only to within their own tolerances.
        let slack = if setup.holds || rank != Rank::Exact { 1e-2 / self.0.n.sqrt() } else { 1e-7 };
        let is_same = match self.0.objective.is_nan() {
            true => problem
                .spreads
                .iter()
                .zip(&self.0.settings.extent)
                .all(|(it, saved)| [it.centre, it.scale] == *saved),
            false => (here.value - self.0.objective).abs() <= slack * here.size + 1e3 * here.noise,
        };
        if (problem.rows.n() - self.0.n).abs() > 1e-9 * self.0.n || !is_same {
            return Err(Error::Input(format!(
                "these are not the {} rows that were fitted. Give the fit's own data, and new points with --at",
                self.0.rows
            )));
        }
        let hessian = Factor::new(&here.hessian).ok_or_else(|| no_influence("it is not at a minimum"))?;

        let quantities = Quantities::new(&mut model, &setup.form, &theta)?;
        let reported = self.0.parameters.iter().filter(|it| !it.fixed).chain(&self.0.derived);
        let (names, jacobian): (Vec<String>, Vec<_>) = (reported.zip(quantities.jacobian))
            .filter(|(estimate, _)| !estimate.fixed)
            .map(|(estimate, row)| (estimate.name.clone(), row))
            .unzip();
        let sensitivity = sensitivity(&hessian, &jacobian, theta.len());
        let equations =
            estimator.equations(&theta, if at.is_some() { Points::New } else { Points::OfTheFit })?;
        let compute = |block: &Block| {
            let (psi, mut influence) = (equations.psi(block)?, Mat::zeros(block.len(), names.len()));
            let psi = MatRef::from_column_major_slice(&psi, block.len(), theta.len());
            add_product(influence.as_mut(), -1.0, psi, sensitivity.as_ref());
            Ok((0..names.len()).flat_map(|column| influence.col_as_slice(column)).copied().collect())
        };
        let used = if at.is_some() { self.0.names.for_points() } else { self.0.names.clone() };
        super::per_row::map_rows(at.unwrap_or(data), &used, true, &names, &compute, sink)
    }
}

fn no_influence(reason: &str) -> Error {
    Error::Estimation(format!("this fit has no influence function: {reason}"))
}
