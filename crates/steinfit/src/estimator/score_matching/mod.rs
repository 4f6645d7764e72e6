//! Score matching, and what it asks of a model.

mod loss;

use super::smoothness::{Descent, Verdict};
use super::starts::{self, Route};
use super::{
    Criterion, Derivatives, Diffusion, Estimator, Found, Loss, Method, MethodOptions, Problem, Settings,
    Setup, Solution,
};
use crate::base::{Message, Result, Setting, Warning};
use crate::domain::Domain;
use crate::model::Flaw;
use crate::solve::Objective;
pub(super) use loss::matching_loss;

pub(super) struct Unit;

impl Estimator for Unit {
    fn label(&self, _: &Settings) -> &'static str {
        "score matching"
    }

    fn works_on(&self, domain: &Domain) -> bool {
        !domain.parts().iter().any(Domain::is_discrete)
    }

    fn takes(&self) -> &'static [Setting] {
        &[Setting::Diffusion, Setting::Robust, Setting::Optimizer]
    }

    fn is_stein(&self) -> bool {
        true
    }

    fn configure(&self, problem: &mut Problem, options: &MethodOptions) -> Result<Vec<Warning>> {
        let weighs_columns = !options.own_units && problem.model.dimension > 1 && options.diffusion.is_none();
        Ok(problem.ties_warning().filter(|_| weighs_columns || options.robust).into_iter().collect())
    }

    fn judge(&self, flaw: &Flaw) -> Result<Verdict> {
        check_continuous(flaw)?;
        let (descent, reason) = match (flaw.order, flaw.unbounded) {
            (0 | 1, _) | (2, true) => {
                let error = failure!(
                    NotSmooth,
                    "the density is too rough for score matching: at the current parameters its score jumps or has an \
                     unbounded slope, as at the kink of abs(x), and the estimate would be wrong"
                );
                return Err(error.advise([kernel_advice()]));
            }
            _ if !flaw.moves => (Descent::Newton, None),
            (2, false) => {
                (Descent::Search, Some("the score's slope jumps at a place that moves with the parameters"))
            }
            _ => (
                Descent::GaussNewton,
                (!flaw.has_moment(3, 2.0)).then_some("the score bends too sharply for this estimator"),
            ),
        };
        let no_interval =
            reason.map(|it| message!("{it}; {} gives intervals", Setting::Method.to(Method::Ksd)));
        Ok(Verdict { descent, no_interval, avoids_rows: descent == Descent::GaussNewton })
    }

    fn fault_on_boundary(&self) -> Message {
        message!("the objective has no finite limit; use a {} that vanishes faster there", Setting::Diffusion)
    }

    fn routes(&self, problem: &Problem) -> Vec<Route> {
        if problem.settings.minibatches.is_some() {
            vec![starts::stated]
        } else {
            vec![starts::stated, starts::contrastive]
        }
    }

    fn criterion<'a>(&self, setup: &mut Setup<'a>, _: &[f64]) -> Result<Criterion<'a>> {
        let Setup { form, diffusion, smoothness, problem, held, .. } = setup;
        let mut loss = matching_loss(form, diffusion, &smoothness.derivatives(), &problem.rows)?;
        loss.hold(held.clone());
        Ok(Criterion::Loss(Box::new(loss)))
    }

    fn search<'a>(&self, setup: &mut Setup<'a>, start: &[f64]) -> Result<Found<'a>> {
        let criterion = self.criterion(setup, start)?;
        setup.solve(criterion, start).map_err(|error| {
            let may_have_kink = !setup.form.graph.switches(setup.form.log_density).is_empty();
            let advice = message!("If the density has a kink, use {}", Setting::Method.to(Method::Ksd));
            error.advise(may_have_kink.then_some(advice))
        })
    }

    fn has_information_criterion(&self) -> bool {
        true
    }

    /// It gains without limit from a sharp peak on one row, and its standard errors then collapse too.
    fn check(&self, Solution { setup, criterion, minimum, warnings, .. }: &mut Solution) -> Result<()> {
        const FEWEST_ROWS: usize = 20;
        let (pilot, form) = (setup.problem.rows.pilot(), &mut setup.form);
        if criterion.loss().is_some_and(|it| it.is_quadratic()) || pilot.len() < FEWEST_ROWS {
            return Ok(());
        }
        let score = form.score(form.log_density);
        let divergence = setup.diffusion.flux_divergence(&mut form.graph, &score);
        let terms =
            form.columns(&[divergence], &[&minimum.theta[..], &setup.held].concat(), &pilot).remove(0);
        let row = (0..pilot.len()).min_by(|a, b| terms[*a].total_cmp(&terms[*b])).unwrap_or(0);
        let share = |row: usize| terms[row] * pilot.weight(row).min(1.0);
        if -share(row) > 0.4 * (0..pilot.len()).map(|row| share(row).abs()).sum::<f64>() {
            let point = pilot.point(row);
            warnings.push(warning!(
                "dominant-row",
                "the row at {point:?} carries most of the objective, so neither the estimate nor its standard errors \
                 can be trusted. If the density has a sharp peak there, use {}; if the row is an outlier, {}",
                Setting::Method.to(Method::Ksd),
                Setting::Robust
            ));
        }
        Ok(())
    }
}

pub(super) fn kernel_advice() -> Message {
    message!("Use {}", Setting::Method.to(Method::Ksd))
}

/// Integration by parts needs this.
pub(super) fn check_continuous(flaw: &Flaw) -> Result<()> {
    if flaw.order > 0 || (flaw.unbounded && flaw.has_moment(1, 1.0)) {
        return Ok(());
    }
    let error = failure!(
        NotSmooth,
        "the density is not smooth: it jumps or has a sharp pole, which no Stein method can see"
    );
    Err(error.advise([message!(
        "If that is the edge of its support, state the edge with {}; otherwise fit by {}, for which there is then no test of fit",
        Setting::Domain,
        Setting::Method.to(Method::Mle)
    )]))
}

/// The objective at the model's stated values, with the default diffusion, which depends on the rows alone.
pub(crate) fn stated_loss(fitted: &Problem) -> Result<f64> {
    let problem = fitted.with_method(Method::Sm, &MethodOptions::default());
    let (Setup { form, .. }, theta) = Setup::as_stated(&problem)?;
    let mut form = form.fixed_at(&theta);
    let diffusion = Diffusion::default_on(&mut form, &problem.settings);
    matching_loss(&mut form, &diffusion, &Derivatives::First, &problem.rows)?.value(&[])
}
