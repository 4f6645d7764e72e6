//! A model together with its rows and settings: all that an estimator is built from.

use std::sync::Arc;

use steinfit_expr::{Constants, Node};

use super::Record;
use super::settings::{Settings, ties_warning};
use super::trend::Residuals;
use crate::base::error::{Result, Warning};
use crate::base::progress::Monitor;
use crate::data::{ColumnNames, Rows, Spread, Summarizer, Table, load};
use crate::model::{Model, ModelText};
use crate::options::{Method, Options};

pub(crate) struct Problem {
    pub text: ModelText,
    pub names: ColumnNames,
    pub method: Method,
    pub settings: Settings,
    /// Of each modelled column and then each covariate.
    pub spreads: Vec<Spread>,
    /// What stands for the modelled columns in a regression's kernel, in the model's graph.
    pub residuals: Option<Vec<Node>>,
    pub rows: Arc<Rows>,
}

impl Problem {
    pub fn new(table: &Table, options: &Options) -> Result<(Self, Model, Vec<Warning>)> {
        let text = ModelText::find(&options.spec.model)?;
        let (names, mut warnings) = text.choose_columns(table, &options.spec)?;
        let program = text.program(&names)?;
        let own_method = program.method(Method::NAMES)?.map(str::parse).transpose()?;
        let method = options.method.or(own_method).unwrap_or(Method::default_on(&names.coding.domain));
        options.check(method, &names.coding.domain)?;

        let (rows, load_warnings) = load(table, &names, options.seed, &options.observer.watch())?;
        warnings.extend(load_warnings);
        let spreads = Spread::of_inputs(&rows.pilot());
        if names.coding.degrees && !names.coding.lat_lon && matches!(&text, ModelText::Formula { .. }) {
            let message = "a formula sees its angles in radians, so parameters that are added to them are in radians too. \
                           A model file can declare one as an `angle`, in degrees";
            warnings.push(Warning::new("radians", message));
        }
        let settings = Settings::resolve(options, method, &names, &rows, &spreads, &mut warnings)?;

        let (summarizer, diffusion) = (Summarizer::new(&rows), settings.diffusion_formula()?);
        let model = Model::new(&program, &names, diffusion.as_ref(), &Constants::new(), Some(&summarizer));
        let mut model = summarizer.outcome(model)?.with_values(&options.spec.init, &options.spec.fix)?;
        if summarizer.met_ties() && warnings.iter().all(|warning| warning.code != "ties") {
            warnings.push(ties_warning("the argument of `mad`"));
        }
        model.check_structure(&names.columns)?;
        Ok((
            Self { text, names, method, settings, spreads, residuals: None, rows: rows.into() },
            model,
            warnings,
        ))
    }

    /// Each coordinate's robust scale. On a curved domain they share one.
    pub fn scales(&self) -> Vec<f64> {
        let (pilot, is_bounded) = (self.rows.pilot(), !self.names.coding.floors().is_empty());
        // Beside a pole, most rows can lie far closer together than the density's own scale.
        let widened = |(spread, column): (&Spread, &&[f64])| {
            let deviation =
                || column.iter().map(|it| (it - spread.centre).abs()).sum::<f64>() / column.len() as f64;
            if is_bounded { spread.scale.max(0.01 * deviation()) } else { spread.scale }
        };
        let scales = || self.spreads[..pilot.layout.dimension].iter().zip(&pilot.columns).map(widened);
        let shared = scales().fold(0.0, f64::max).min(1.0);
        scales().map(|scale| if self.names.coding.domain.is_flat() { scale } else { shared }).collect()
    }

    /// At most `count` rows that lie well inside the domain.
    pub fn inner_points(&self, count: usize) -> Vec<Vec<f64>> {
        let (pilot, scales) = (self.rows.pilot(), self.scales());
        let points = (0..pilot.len()).map(|row| pilot.point(row));
        points.filter(|point| self.names.coding.domain.is_inner(point, &scales)).take(count).collect()
    }

    /// The problem that a saved fit solved, on its own rows or on others.
    pub(super) fn reopen(
        record: &Record,
        model: &mut Model,
        table: &Table,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<Warning>)> {
        let Record { model: text, names, method, settings, .. } = record.clone();
        let (rows, warnings) = load(table, &names, settings.seed, monitor)?;
        let reference = settings.kernel.as_ref().and_then(|kernel| kernel.reference.as_ref());
        let (residuals, spreads) = (
            reference.map(|it| Residuals::new(model, it, &rows.pilot()).nodes),
            Spread::of_inputs(&rows.pilot()),
        );
        Ok((Self { text, names, method, settings, spreads, residuals, rows: rows.into() }, warnings))
    }

    /// The same model and rows, with the settings of a kernel discrepancy.
    pub(super) fn with_kernel(&self, options: &Options, warnings: &mut Vec<Warning>) -> Result<Self> {
        let Self { text, names, spreads, rows, .. } = self;
        let settings = Settings::resolve(options, Method::Ksd, names, rows, spreads, warnings)?;
        Ok(Self {
            text: text.clone(),
            names: names.clone(),
            method: Method::Ksd,
            settings,
            spreads: spreads.clone(),
            residuals: None,
            rows: rows.clone(),
        })
    }
}
