//! An estimate, with what its standard errors and influence are made from.

use super::derivative_free::{Gaps, Information};
use super::{Criterion, Points, Problem, Setup};
use crate::base::error::{Result, Warning};
use crate::base::linalg::Factor;
use crate::base::message::Message;
use crate::inference::{Meat, Uncertainty, bootstrap};
use crate::solve::{Minimum, Simplex};
use steinfit_expr::Sparse;

pub(crate) struct Solution<'a> {
    pub setup: Setup<'a>,
    pub criterion: Criterion<'a>,
    pub minimum: Minimum,
    /// The value of every declared parameter.
    pub declared: Vec<f64>,
    pub(super) began_with_pole: bool,
    /// The declared parameters that are at a limit.
    pub limits: Vec<usize>,
    pub warnings: Vec<Warning>,
}

impl<'a> Solution<'a> {
    /// A saved fit's, on its own rows or on others. Its unknowns are the free parameters.
    pub fn reopen(problem: &'a Problem) -> Result<Self> {
        let (mut setup, theta) = Setup::as_stated(problem)?;
        let (criterion, declared) =
            (problem.method.estimator().criterion(&mut setup, &theta)?, problem.model.stated());
        let (minimum, warnings) = (Minimum::at(theta, 0), Vec::new());
        Ok(Self { setup, criterion, minimum, declared, began_with_pole: false, limits: Vec::new(), warnings })
    }

    /// H, in the influence −H⁻¹ψ.
    pub fn jacobian(&self) -> Result<Factor> {
        let Self { setup, minimum: Minimum { theta, .. }, .. } = self;
        let refusal =
            |reason: Message| failure!(Unavailable, "this fit has no influence function: {}", reason);
        if setup.smoothness.descent.is_search() && !setup.method.estimator().bridges_kinks() {
            return Err(refusal("its model is too rough for this estimator".into())
                .advise([super::score_matching::kernel_advice()]));
        }
        let Some(loss) = self.criterion.loss() else { return Ok(Factor::identity(theta.len())) };
        Factor::new(&loss.expand(theta)?.hessian).ok_or_else(|| refusal("it is not at a minimum".into()))
    }

    /// `jacobian` has a row for each reported quantity, of which the first are the free parameters.
    pub fn uncertainty(&mut self, jacobian: &[Sparse<f64>]) -> Result<Uncertainty> {
        let Self {
            setup: Setup { problem, method, smoothness, form, .. }, criterion, minimum, warnings, ..
        } = self;
        let (rows, theta) = (&problem.rows, &minimum.theta);
        let mut refuse = |reason: Message| {
            warnings.push(warning!("no-interval", "no standard error or interval is valid: {}", reason));
            Ok(Uncertainty::default())
        };
        if Gaps::new(smoothness, &rows.pilot()).are_coarse(theta) {
            return refuse(message!(
                "the data is rounded, and so many rows are tied beside the density's kink that they decide its place. \
                 The estimates may be biased too"
            ));
        } else if let Some(reason) = &smoothness.no_interval {
            return refuse(reason.clone());
        }
        let (meat, bread, name) = match (criterion.loss(), &minimum.hessian) {
            (Some(loss), _) if smoothness.descent.is_search() => {
                let axes = Information::new(form, &rows.pilot()).axes(theta)?;
                let meat = bootstrap(rows, problem.settings.seed, &|sample| {
                    let (gaps, error) = (Gaps::new(smoothness, sample), sample.total_weight().sqrt().recip());
                    // A resample has few distinct rows, and without the diagonal its scale often collapses.
                    let value = |theta: &[f64]| loss.search_value(Some(sample), theta, true);
                    let simplex =
                        Simplex { value: &value, unknowns: &form.unknowns, snap: &|theta| gaps.snap(theta) };
                    let best = simplex.descend(&axes, theta, (2.0 * error).min(0.5), 0.1 * error)?;
                    Ok((best.value.is_finite() && !best.is_far()).then_some(best.theta))
                })?;
                let Some(meat) = meat else {
                    return refuse("the estimate runs away on many bootstrap samples".into());
                };
                (meat, &Factor::identity(theta.len()), "bootstrap")
            }
            (_, Some(hessian)) => (
                Meat::new(rows, &*criterion.equations(theta, Points::OfTheFit)?, theta.len())?,
                hessian,
                "sandwich",
            ),
            // Minibatch steps that ended far away have their own warning.
            (_, None) => return Ok(Uncertainty::default()),
        };
        warnings.extend(meat.warning(method.estimator().fewest_units()));
        if meat.is_degenerate() {
            return Ok(Uncertainty::default());
        }
        Ok(Uncertainty { method: Some(name), ..meat.uncertainty(bread, jacobian, problem.model.free.len()) })
    }
}
