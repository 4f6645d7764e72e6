//! An estimate, with what its standard errors and influence are made from.

use super::derivative_free::{Gaps, Information};
use super::smoothness::Descent;
use super::{Criterion, Method, Points, Problem, Setup, kinks};
use crate::base::linalg::Factor;
use crate::base::{Message, Result, Setting, Warning};
use crate::data::{Dependence, Rows};
use crate::inference::{Meat, MonteCarlo, Sample, StandardErrors, Uncertainty, bootstrap};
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
    /// If it was found by particles.
    pub monte_carlo: Option<MonteCarlo>,
    pub warnings: Vec<Warning>,
}

impl<'a> Solution<'a> {
    /// A saved fit's, on its own rows or on others. Its unknowns are the free parameters.
    pub fn reopen(problem: &'a Problem) -> Result<Self> {
        let (mut setup, theta) = Setup::as_stated(problem)?;
        let (criterion, declared) =
            (problem.method.estimator().criterion(&mut setup, &theta)?, problem.model.stated());
        let (minimum, warnings) = (Minimum::at(theta, 0), Vec::new());
        Ok(Self {
            setup,
            criterion,
            minimum,
            declared,
            began_with_pole: false,
            limits: Vec::new(),
            monte_carlo: None,
            warnings,
        })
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
        let hessian = self.across_kinks()?.or(Factor::new(&loss.expand(theta)?.hessian));
        hessian.ok_or_else(|| refusal("it is not at a minimum".into()))
    }

    /// The Hessian of a likelihood that has kinks.
    fn across_kinks(&self) -> Result<Option<Factor>> {
        let Self { setup: Setup { problem, method, smoothness, form, .. }, criterion, minimum, .. } = self;
        let is_kinked = method.estimator().is_likelihood() && smoothness.descent == Descent::GaussNewton;
        // Particles give no slope at other values.
        let loss = criterion.loss().filter(|_| is_kinked && self.setup.pools.is_none());
        loss.map_or(Ok(None), |it| kinks::hessian(it, form, &problem.rows, &minimum.theta))
    }

    /// `jacobian` has a row for each reported quantity, of which the first are the free parameters.
    pub fn uncertainty(&mut self, jacobian: &[Sparse<f64>], kind: StandardErrors) -> Result<Uncertainty> {
        if self.minimum.theta.is_empty() {
            let optimism = self.has_information_criterion().then_some(0.0);
            return Ok(Uncertainty { optimism, ..Uncertainty::default() });
        }
        let mut uncertainty = if kind == StandardErrors::None {
            Uncertainty::default()
        } else {
            self.sampling_error(jacobian, kind)?
        };
        if let (Some(noise), Some(hessian)) = (&self.monte_carlo, &self.minimum.hessian) {
            noise.add_to(&mut uncertainty, hessian, jacobian);
        }
        Ok(uncertainty)
    }

    /// A diffusion that moves with the estimate gives each model a loss of its own.
    fn has_information_criterion(&self) -> bool {
        self.setup.method.estimator().has_information_criterion() && !self.setup.holds
    }

    fn sampling_error(&mut self, jacobian: &[Sparse<f64>], kind: StandardErrors) -> Result<Uncertainty> {
        kind.check(self.setup.method, &self.setup.problem.rows)?;
        let (has_criterion, across_kinks) = (self.has_information_criterion(), self.across_kinks()?);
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
        } else if rows.len() > 1
            && rows.pilot().columns[..rows.layout().inputs()].iter().all(|it| it.iter().all(|x| *x == it[0]))
            && rows.len() == rows.pilot().len()
        {
            return refuse("the rows are all the same, so they show no variation".into());
        } else if let Some(reason) = &smoothness.no_interval {
            return refuse(reason.clone());
        }
        let (free, dimension) = (problem.model.free.len(), form.dimension);
        let sample = Sample { units: rows.n(), dependence: rows.layout().dependence, free, dimension };
        let fewest_units = method.estimator().fewest_units();
        let (mut meat, hessian) = match (criterion.loss(), &minimum.hessian) {
            (_, Some(hessian)) if kind == StandardErrors::Model => {
                warnings.extend(sample.warning(fewest_units));
                return Ok(Uncertainty::model(hessian, theta.len(), jacobian, sample));
            }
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
                (meat, None)
            }
            (_, Some(hessian)) => (
                Meat::new(rows, &*criterion.equations(theta, Points::OfTheFit)?, theta.len())?,
                Some(across_kinks.as_ref().unwrap_or(hessian)),
            ),
            // Minibatch steps that ended far away have their own warning.
            (_, None) => return Ok(Uncertainty::default()),
        };
        if let Some(defect) = meat.defect() {
            warnings.push(defect);
            return Ok(Uncertainty::default());
        }
        if !problem.names.regress.is_empty() && hessian.is_some_and(|it| meat.fill_blind_directions(it)) {
            let (_, noun) = sample.dependence.units();
            warnings.push(warning!(
                "exact-fit",
                "some coefficient fits its {noun} exactly, as that of a level with one row does. Its standard error \
                 assumes that those vary as much as the others"
            ));
        }
        let sample = Sample { units: meat.units, ..sample };
        warnings.extend(sample.warning(fewest_units));
        Ok(match hessian {
            Some(hessian) => Uncertainty {
                optimism: has_criterion.then(|| meat.optimism(hessian, rows.n())).flatten(),
                ..Uncertainty::sandwich(&meat, hessian, jacobian, sample)
            },
            None => Uncertainty::bootstrap(&meat, self.bridged_influences()?, jacobian, sample),
        })
    }

    /// The meat and H of a rough model, from differences across its kinks, if the method can take those.
    fn bridged_influences(&mut self) -> Result<Option<(Meat, Factor)>> {
        let (estimator, theta) = (self.setup.method.estimator(), &self.minimum.theta);
        if !estimator.bridges_kinks() {
            return Ok(None);
        }
        let criterion = estimator.criterion(&mut self.setup, theta)?;
        let Some(loss) = criterion.loss() else { return Ok(None) };
        let Some(hessian) = Factor::new(&loss.expand(theta)?.hessian) else { return Ok(None) };
        let equations = loss.equations(theta, Points::OfTheFit)?;
        Ok(Some((Meat::new(&self.setup.problem.rows, &*equations, theta.len())?, hessian)))
    }
}

impl StandardErrors {
    /// Fails if this method cannot give them on these rows.
    pub(crate) fn check(self, method: Method, rows: &Rows) -> Result<()> {
        let (model, auto) = (Setting::Se.to(Self::Model), Setting::Se.to(Self::Auto));
        if self != Self::Model {
            Ok(())
        } else if !method.estimator().is_likelihood() {
            Err(invalid!(
                "{} is the inverse information of a likelihood, and the method `{method}` has none; use {} or {}",
                model,
                Setting::Method.to(Method::Mle),
                auto
            ))
        } else if rows.layout().dependence.is_clustered() {
            Err(invalid!(
                "{} assumes that rows are independent, so it cannot allow for {}; use {}",
                model,
                if rows.layout().dependence == Dependence::Clustered {
                    Setting::Cluster
                } else {
                    Setting::Serial
                },
                auto
            ))
        } else {
            Ok(())
        }
    }
}
