//! From a fit and a table to a test.

use faer::{Mat, MatRef};
use steinfit_expr::Tape;

use super::disagreement::disagreements;
use super::features::{Part, p_value, parts, weigh};
use super::loss::comparable_loss;
use super::{Details, Test, TestOptions};
use crate::base::error::{Result, Warning};
use crate::base::linalg::Factor;
use crate::base::setting::Setting;
use crate::data::{Block, Table};
use crate::estimator::{Derivatives, Operator, Points, own_pairs};
use crate::fit::problem::Problem;
use crate::fit::reopened::Reopened;
use crate::fit::setup::Setup;
use crate::fit::start::centre_kernel;
use crate::fit::treatment::Descent;
use crate::fit::validity::check_validity;
use crate::fit::{Fit, Record};
use crate::inference::{Estimation, Multipliers, independent_sample};
use crate::options::{Method, Options, Rank};

pub(super) const MULTIPLES: [f64; 3] = [0.5, 1.0, 2.0];
/// Up to so many rows, or on a discrete domain rows times columns, all pairs cost less than the bootstrap.
pub(super) const EXACT_SIZE: usize = 5000;
const MAX_EXACT_VALUES: usize = 50_000_000;
/// In standard errors: about how far a stochastic solver may have stopped from the solution.
const SOLVER_ERROR: f64 = 0.15;
/// With fewer independent units, the bootstrap has too little to draw on.
const FEW_UNITS: f64 = 20.0;

impl Fit {
    /// Tests whether `data` could have come from the model, allowing for the error in the estimates.
    ///
    /// `data` may be the rows that were fitted, or new ones that are independent of them.
    pub fn test(&self, data: &Table, options: &TestOptions) -> Result<Test> {
        let (settings, mut model) = (&self.0.settings, self.model()?);
        let flags = &Options {
            diffusion: settings.diffusion.clone(),
            robust: settings.robust.is_some(),
            ..options.kernel.clone()
        };
        options.check(&self.0.names.coding.domain)?;
        let (fitted, mut warnings) =
            Problem::reopen(&self.with_roles(data, flags), &mut model, data, &flags.observer.watch())?;
        let is_new = !self.0.was_fitted_to(&fitted);
        warnings.retain(|_| is_new);
        let mut problem = fitted.with_kernel(flags, &mut warnings)?;
        let (rows, estimate) = (&fitted.rows, model.starts());
        centre_kernel(&mut problem, &mut model, flags, Some(estimate.clone()));
        let kernel = problem.settings.kernel.as_ref().expect("the problem has a kernel");

        let (form, theta) = (model.declared_form(), model.free_values(&estimate));
        let setup = Setup::new(&problem, Method::Ksd, &mut model, form)?;
        let held = setup.held_at(&model, &theta);
        warnings.extend(check_validity(&setup, &mut model, &theta, &held)?);
        let treatment = setup.treatment(&mut model, &theta, &held)?;
        if treatment.no_interval.is_some() {
            return Err(failure!(
                Unavailable,
                "there is no valid test: the score has a pole that is not square-integrable"
            ));
        }
        let is_smooth = treatment.descent <= Descent::GaussNewton || theta.is_empty();
        let derivatives = if is_smooth { Derivatives::First } else { setup.secants(&mut model, &theta)? };
        let (space, diffusion) = setup.kernel_space(&mut model, kernel, kernel.rank)?;
        let operator = Operator::new(&mut model, &setup.form, &diffusion, &space.coordinates);
        let multiples = if flags.bandwidth.is_empty() { &MULTIPLES[..] } else { &[1.0] };
        let parts = parts(&mut model, &operator, &space, &derivatives, multiples, rows)?;

        let sample =
            independent_sample(rows, &Tape::compile(model.graph(), &[], &space.coordinates), flags.seed)?;
        let (mut estimation, mut new_objective) = (Estimation::default(), None);
        if is_new {
            new_objective = Some(
                Reopened::new(&fitted, &mut model)
                    .and_then(|it| it.estimator.value(&theta))
                    .unwrap_or(f64::NAN),
            );
            estimation.independent = self.covariance_root();
            if estimation.independent.is_none() && !theta.is_empty() {
                let message = "the fit has no covariance, so the test takes its estimates as exact, and may reject the right family";
                warnings.push(Warning::new("no-interval", message));
            }
        } else if !theta.is_empty() {
            estimation.influence = Some(influence(&Reopened::new(&fitted, &mut model)?, &sample.block())?);
            let is_stochastic = settings.chains.is_some() || settings.minibatches.is_some();
            estimation.independent =
                self.covariance_root().filter(|_| is_stochastic).map(|root| SOLVER_ERROR * root);
        }
        let multipliers = Multipliers {
            sample: sample.block(),
            n: rows.n(),
            estimation: &estimation,
            draws: options.draws,
            seed: flags.seed,
        };
        warnings.extend(check_units(&multipliers)?);
        let params = [&theta[..], &held].concat();
        let evidence = weigh(&parts, &params, theta.len(), rows, &multipliers)?;
        if evidence.iter().any(|it| !(it.observed + it.replicated.iter().sum::<f64>()).is_finite()) {
            return Err(failure!(
                NotFinite,
                "there is no valid test: the model's score is not finite on every row"
            ));
        }
        let p_value = p_value(&evidence).unwrap_or_else(|| {
            warnings.push(Warning::new(
                "saturated",
                "the model can fit any data on these columns, so there is nothing to test",
            ));
            1.0
        });

        let central = || parts.iter().zip(&evidence).filter(|(part, _)| part.multiple == 1.0);
        let size = rows.len() * if model.domain.is_discrete() { model.dimension } else { 1 };
        let (sum, rank) = if kernel.rank == Rank::Exact || (kernel.rank == Rank::Auto && size <= EXACT_SIZE) {
            (sum_over_pairs(central().map(|(part, _)| part), &params, &problem)?, Rank::Exact)
        } else {
            let landmarks = central().map(|(part, _)| part.moments.landmark_rows().len()).max().unwrap_or(0);
            (central().map(|(_, it)| it.observed - it.own).sum(), Rank::Landmarks(landmarks))
        };
        warnings.retain(|it| is_new || !self.warnings().contains(it));
        Ok(Test {
            fit: self.clone(),
            ksd2: sum / (rows.n().powi(2) - own_pairs(rows)?),
            p_value,
            loss: comparable_loss(&fitted, &mut model, &theta).unwrap_or(f64::NAN),
            n: rows.n(),
            new_objective,
            disagreements: if p_value <= 0.1 {
                disagreements(&problem, &parts, &evidence)
            } else {
                Vec::new()
            },
            details: Details {
                kernels: kernel.families.clone(),
                bandwidths: kernel.bandwidths.clone(),
                multiples: multiples.to_vec(),
                scales: problem.settings.scales.clone(),
                rank,
                draws: options.draws,
                seed: flags.seed,
            },
            warnings,
        })
    }

    /// The fit with the weights and clusters that are asked for, or else its own if `data` has those columns.
    pub(super) fn with_roles(&self, data: &Table, flags: &Options) -> Record {
        let mut record = self.0.clone();
        for (own, asked) in [
            (&mut record.names.weights, &flags.spec.weights),
            (&mut record.names.cluster, &flags.spec.cluster),
        ] {
            *own = asked.clone().or(own.take().filter(|name| data.find(name).is_ok()));
        }
        record
    }

    fn covariance_root(&self) -> Option<Mat<f64>> {
        let count = self.parameters().iter().filter(|it| !it.fixed).count();
        let is_whole = |rows: &&[Vec<f64>]| rows.len() == count && rows.iter().all(|row| row.len() == count);
        let rows = self.covariance().filter(is_whole)?;
        Some(Factor::new(&Mat::from_fn(count, count, |i, j| rows[i][j]))?.root())
    }
}

fn influence(reopened: &Reopened, sample: &Block) -> Result<Mat<f64>> {
    let (hessian, count) = (reopened.hessian()?, reopened.theta.len());
    let (equations, mut influence) =
        (reopened.estimator.equations(&reopened.theta, Points::OfTheFit)?, Mat::zeros(sample.len(), count));
    const PIECE_ROWS: usize = 1024;
    for (index, piece) in sample.pieces(PIECE_ROWS).enumerate() {
        let psi = equations.psi(&piece)?;
        let solved =
            hessian.solve_columns(-MatRef::from_column_major_slice(&psi, piece.len(), count).transpose());
        influence.subrows_mut(index * PIECE_ROWS, piece.len()).copy_from(solved.transpose());
    }
    Ok(influence)
}

pub(super) fn check_units(multipliers: &Multipliers) -> Result<Option<Warning>> {
    let (code, noun) =
        if multipliers.sample.layout.clustered { ("few-clusters", "clusters") } else { ("few-rows", "rows") };
    match multipliers.units() {
        ..2.0 => Err(failure!(TooLittleData, "a test needs two {noun} or more")),
        units => Ok((units < FEW_UNITS)
            .then(|| Warning::new(code, format!("{units} {noun} are few for a test: its p-value is rough")))),
    }
}

fn sum_over_pairs<'a>(
    parts: impl Iterator<Item = &'a Part>,
    params: &[f64],
    problem: &Problem,
) -> Result<f64> {
    let (rows, dimension) = (&problem.rows, problem.rows.layout().dimension);
    if rows.len().saturating_mul(dimension * (dimension + 3)) > MAX_EXACT_VALUES {
        return Err(invalid!(
            "rows times features pass the limit of {MAX_EXACT_VALUES} for all pairs; give {} a number",
            Setting::Rank
        ));
    }
    let all = rows.all()?;
    parts.map(|part| part.moments.sum_over_pairs(params, &all.block(), rows.monitor())).sum()
}
