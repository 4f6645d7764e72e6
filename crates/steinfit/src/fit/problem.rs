//! A model together with its rows and settings: all that an estimator is built from.

use steinfit_expr::{Constants, Context};

use super::settings::{Settings, ties_warning};
use crate::error::{Error, Result, Warning};
use crate::estimator::{Diffusion, Estimator, Likelihood, ScoreMatching};
use crate::model::{Form, Model, ModelText};
use crate::options::{Method, Options};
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
        if !(0.0 < options.level && options.level < 1.0) {
            return Err(Error::Input(format!(
                "--level must lie between 0 and 1, as 0.95 does, but is {}",
                options.level
            )));
        }
        let text = ModelText::find(&options.model)?;
        let (names, mut warnings) = text.choose_columns(table, options)?;
        let program = text.program(&names)?;
        let own_method = program.method(Method::NAMES)?.map(str::parse).transpose()?;
        let method = options.method.or(own_method).unwrap_or(Method::Sm);

        let (rows, load_warnings) = load(table, &names, options.seed, &options.monitor)?;
        warnings.extend(load_warnings);
        let spreads = Spread::of_inputs(&rows.pilot());
        let settings = Settings::resolve(options, method, &names, &spreads, &mut warnings);

        let summarizer = Summarizer::new(&rows);
        let ColumnNames { columns, covariates, .. } = &names;
        let context = Context {
            columns,
            covariates,
            diffusion: None,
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

    pub fn diffusion(&self, model: &mut Model) -> Diffusion {
        Diffusion::unit_free(model.graph(), &self.settings.scales[..self.names.columns.len()])
    }

    pub fn estimator(
        &self,
        method: Method,
        model: &mut Model,
        form: &Form,
    ) -> Result<Box<dyn Estimator + '_>> {
        Ok(match method {
            Method::Sm => {
                let diffusion = self.diffusion(model);
                Box::new(ScoreMatching::new(model, form, &diffusion, &self.rows)?)
            }
            Method::Mle => Box::new(Likelihood::new(model, form, &self.rows)?),
        })
    }
}
