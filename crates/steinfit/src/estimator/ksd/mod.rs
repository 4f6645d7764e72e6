//! Minimum kernel Stein discrepancy, and the kernel features that the test of fit shares with it.

mod diagonal;
mod exact;
mod features;
mod landmarks;
mod loss;
mod moments;
mod operator;
mod space;
mod totals;
mod trend;

use super::score_matching::{self, check_continuous};
use super::smoothness::{Descent, Verdict};
use super::starts::{self, Route, Start};
use super::{Criterion, Derivatives, Estimator, Found, Loss, Method, MethodOptions, Problem, Rank, Settings};
use super::{Setup, Solution};
use crate::base::{Message, Result, Setting, Warning, attempt};
use crate::data::{Served, Task};
use crate::domain::Domain;
use crate::inference::OuterProducts;
use crate::model::Flaw;
use diagonal::Outermost;
pub(crate) use diagonal::with_outermost;
use landmarks::{FeatureSums, LandmarkEquations};
use loss::{KernelDiscrepancy, OwnPairs};
pub(crate) use loss::{own_pairs, own_weight};
pub(crate) use moments::Moments;
pub(crate) use operator::Operator;
pub(crate) use space::KernelSpace;
pub(super) use trend::residuals;

/// Up to here, all pairs cost less than choosing and testing landmarks.
const EXACT_ROWS: usize = 5000;
const MAX_AUTO_RANK: usize = 2048;
/// The rank is enough once doubling it moves no unknown by more standard errors than this.
const SETTLED: f64 = 0.05;

pub(super) struct Unit;

impl Estimator for Unit {
    fn label(&self, _: &Settings) -> &'static str {
        "kernel Stein discrepancy"
    }

    fn works_on(&self, domain: &Domain) -> bool {
        score_matching::Unit.works_on(domain)
    }

    fn takes(&self) -> &'static [Setting] {
        use Setting::{Bandwidth, Diffusion, Joint, Kernel, KernelMatrix, Optimizer, Rank, Robust};
        &[Diffusion, Robust, Optimizer, Joint, Kernel, Bandwidth, KernelMatrix, Rank]
    }

    fn is_stein(&self) -> bool {
        true
    }

    fn configure(&self, problem: &mut Problem, options: &MethodOptions) -> Result<Vec<Warning>> {
        let warnings = problem.set_kernel(options)?;
        problem.centre_kernel(options, |problem| {
            let stated = problem.model.stated();
            Ok(starts::first_estimate(problem, &stated)?.map_or(stated, |it| it.values))
        })?;
        Ok(warnings)
    }

    fn has_settings(&self, settings: &Settings) -> bool {
        settings.kernel.is_some()
    }

    fn judge(&self, flaw: &Flaw) -> Result<Verdict> {
        check_continuous(flaw)?;
        let descent = match flaw.order {
            _ if !flaw.moves => Descent::Newton,
            2 if flaw.has_moment(2, 2.0) => Descent::GaussNewton,
            0 | 1 if flaw.unbounded => Descent::SearchNearPoles,
            0..=2 => Descent::Search,
            _ => Descent::Newton,
        };
        let reason = "the score has a pole that is not square-integrable, so the estimate is not asymptotically normal";
        let no_interval = (!flaw.has_moment(1, 2.0)).then(|| reason.into());
        Ok(Verdict { descent, no_interval, avoids_rows: true })
    }

    fn fault_on_boundary(&self) -> Message {
        score_matching::Unit.fault_on_boundary()
    }

    /// A kernel sees little of a model that is far from the data, and with covariates it has false minima there.
    fn routes(&self, problem: &Problem) -> Vec<Route> {
        let reference: Route = |problem, _| Ok(problem.kernel().reference.clone().map(Start::fitted));
        match problem.kernel().reference {
            _ if problem.settings.minibatches.is_some() => vec![starts::stated],
            Some(_) => vec![reference],
            None if problem.has_covariates() => vec![starts::first_estimate_or_stated],
            None => vec![starts::stated, starts::first_estimate],
        }
    }

    fn criterion<'a>(&self, setup: &mut Setup<'a>, theta: &[f64]) -> Result<Criterion<'a>> {
        let (space, is_rough) = (KernelSpace::new(setup)?, setup.smoothness.descent.is_search());
        let derivatives = if is_rough { setup.secants(theta)? } else { setup.smoothness.derivatives() };
        Ok(Criterion::Loss(loss(setup, &space, &derivatives)?))
    }

    fn bridges_kinks(&self) -> bool {
        true
    }

    /// With many rows, the rank is doubled until the estimate settles.
    fn search<'a>(&self, setup: &mut Setup<'a>, start: &[f64]) -> Result<Found<'a>> {
        let (rows, mut space) = (&setup.problem.rows, KernelSpace::new(setup)?);
        let (asked, layout, is_linear) =
            (space.rank, rows.layout(), space.diffusion.is_linear(&mut setup.form));
        let mut at_rank = |setup: &mut Setup<'a>, rank: Rank, start: &[f64]| {
            space.rank = rank;
            let loss = loss(setup, &space, &setup.smoothness.derivatives())?;
            setup.solve(Criterion::Loss(loss), start)
        };
        if let Rank::Landmarks(rank) = asked
            && rank * setup.form.domain.freedom(layout.dimension) < start.len()
        {
            let rank = Setting::Rank.to(rank);
            return Err(invalid!("{} is too small to identify {} parameters", rank, start.len()));
        }
        let needed = (16 * layout.inputs()).max(2 * start.len() / layout.dimension);
        let mut rank = needed.next_power_of_two().clamp(32, MAX_AUTO_RANK / 4);
        // These estimates are too noisy to tell when they settle.
        let is_noisy = setup.smoothness.descent.is_search() || setup.schedule().is_some() || start.is_empty();
        match asked {
            _ if rows.len() <= EXACT_ROWS => return at_rank(setup, asked, start),
            // Landmarks come so near that all pairs are needed only for the last step.
            Rank::Exact if !is_noisy && !is_linear => {
                let near = attempt(at_rank(setup, Rank::Landmarks(rank), start))?;
                return at_rank(setup, asked, near.as_ref().map_or(start, |it| &it.1.theta));
            }
            Rank::Auto if is_noisy => return at_rank(setup, Rank::Landmarks(4 * rank), start),
            Rank::Auto => {}
            _ => return at_rank(setup, asked, start),
        }
        rank *= 2;
        let mut found = at_rank(setup, Rank::Landmarks(rank), start)?;
        // With fewer landmarks than were asked for, the kernel is already exact to rounding.
        while let Some(loss) = found.0.loss().filter(|it| it.rank() == Some(Rank::Landmarks(rank))) {
            let (coarse, errors) = (loss.at_half_rank(), setup.pilot_errors(&found)?);
            let shift = coarse.map_or(f64::INFINITY, |coarse| {
                let shifts = coarse.iter().zip(&found.1.theta).zip(&errors);
                shifts.map(|((a, b), error)| (a - b).abs() / error).fold(0.0, f64::max)
            });
            if shift <= SETTLED {
                break;
            } else if rank >= MAX_AUTO_RANK {
                setup.search_warnings.push(warning!(
                    "rank",
                    "the last doubling, to {rank} landmarks, still moved the estimate by {shift:.2} standard errors. \
                     If the model is right the fit is valid as it stands, but it differs from that of {}",
                    Setting::Rank.to("exact")
                ));
                break;
            }
            rank *= 2;
            let (criterion, next) = at_rank(setup, Rank::Landmarks(rank), &found.1.theta)?;
            found = (criterion, found.1.followed_by(next));
        }
        Ok(found)
    }

    fn check(&self, Solution { setup, began_with_pole, .. }: &mut Solution) -> Result<()> {
        if !setup.smoothness.has_pole || *began_with_pole || setup.schedule().is_some() {
            return Ok(());
        }
        let error = failure!(
            NotConverged,
            "the fit did not converge: the search left the smooth part of the model for one where the score has a \
             pole, beside which the objective is too irregular to trust"
        );
        let advice =
            message!("Hold the shape with {}, or start it there with {}", Setting::Fix, Setting::Init);
        Err(error.advise([advice]))
    }

    /// With fewer rows it underestimates a scale by 7% or more, and its intervals make up for that only roughly.
    fn fewest_units(&self) -> f64 {
        50.0
    }
}

fn loss<'a>(
    setup: &mut Setup<'a>,
    space: &KernelSpace,
    derivatives: &Derivatives,
) -> Result<Box<dyn Loss + 'a>> {
    let mut loss = KernelDiscrepancy::new(&mut setup.form, space, derivatives, &setup.problem.rows)?;
    loss.hold(setup.held.clone());
    Ok(Box::new(loss))
}

/// The same model and rows, with the kernel that these options ask for.
pub(crate) fn with_kernel(problem: &Problem, options: &MethodOptions) -> Result<(Problem, Vec<Warning>)> {
    let mut problem = problem.with_method(Method::Ksd, options);
    let warnings = problem.set_kernel(options)?;
    Ok((problem, warnings))
}

pub(super) fn serve(task: &Task) -> Served {
    (task.serve::<FeatureSums>().or_else(|| task.serve::<Outermost>()))
        .or_else(|| task.serve::<OwnPairs>())
        .or_else(|| task.serve::<OuterProducts<LandmarkEquations>>())
}
