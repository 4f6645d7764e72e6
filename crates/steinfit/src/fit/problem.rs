//! A model together with its rows and settings: all that an estimator is built from.

use steinfit_expr::{Constants, Context};

use super::Record;
use super::settings::{Settings, ties_warning};
use crate::error::{Result, Warning};
use crate::model::{Model, ModelText};
use crate::options::{Method, Options};
use crate::progress::Monitor;
use crate::rows::{ColumnNames, Rows, Spread, Summarizer, load};
use crate::table::Table;

pub(crate) struct Problem {
    pub text: ModelText,
    pub names: ColumnNames,
    pub method: Method,
    pub settings: Settings,
    /// Of each modelled column and then each covariate.
    pub spreads: Vec<Spread>,
    pub rows: Rows,
}

impl Problem {
    pub fn new(table: &Table, options: &Options) -> Result<(Self, Model, Vec<Warning>)> {
        let text = ModelText::find(&options.model)?;
        let (names, mut warnings) = text.choose_columns(table, options)?;
        let program = text.program(&names)?;
        let own_method = program.method(Method::NAMES)?.map(str::parse).transpose()?;
        let method = options.method.or(own_method).unwrap_or(Method::Sm);
        options.check(method)?;

        let (rows, load_warnings) = load(table, &names, options.seed, &options.monitor)?;
        warnings.extend(load_warnings);
        let spreads = Spread::of_inputs(&rows.pilot());
        let settings = Settings::resolve(options, method, &names, &rows, &spreads, &mut warnings)?;

        let (summarizer, diffusion) = (Summarizer::new(&rows), settings.diffusion_formula()?);
        let ColumnNames { columns, covariates, .. } = &names;
        let context = Context {
            columns,
            covariates,
            diffusion: diffusion.as_ref(),
            constants: &Constants::new(),
            data: Some(&summarizer),
        };
        let mut model = Model::new(program.lower(&context)?, columns.len(), &options.init, &options.fix)?;
        if summarizer.met_ties() && warnings.iter().all(|warning| warning.code != "ties") {
            warnings.push(ties_warning("the argument of `mad`"));
        }
        model.check_structure(columns)?;
        Ok((Self { text, names, method, settings, spreads, rows }, model, warnings))
    }

    /// The problem that a saved fit solved, given its data again.
    pub(super) fn reopen(record: &Record, table: &Table) -> Result<Self> {
        let Record { model: text, names, method, settings, .. } = record.clone();
        let (rows, _) = load(table, &names, settings.seed, &Monitor::default())?;
        Ok(Self { text, names, method, settings, spreads: Spread::of_inputs(&rows.pilot()), rows })
    }
}
