//! Fits as JSON files.

use std::path::Path;

use super::{Fit, Record};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::saved;

impl Fit {
    /// The fit as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("a fit holds only plain data")
    }

    /// Reads what [`Fit::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        let fit = Self(saved::parse(json, "fit")?);
        fit.model()?;
        Ok(fit)
    }

    /// Writes the JSON to a file. An earlier file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        saved::write(path.as_ref(), (self.to_json() + "\n").as_bytes())
    }

    /// Opens a saved fit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        saved::read(path.as_ref(), Self::from_json)
    }

    /// The fitted model, with the estimates as its starting values.
    pub(super) fn model(&self) -> Result<Model> {
        let Record { model, names, constants, parameters, settings, method, .. } = &self.0;
        let damaged = || Error::Input("the saved fit is damaged: its parts do not belong together".into());
        if names.columns.is_empty() || !settings.suit(names, *method) {
            return Err(damaged());
        }
        let reference = settings.kernel.as_ref().and_then(|kernel| kernel.reference.as_ref());
        if reference.is_some_and(|it| it.len() != parameters.len()) {
            return Err(damaged());
        }
        let mut model = Model::new(
            &model.program(names)?,
            names,
            settings.diffusion_formula()?.as_ref(),
            constants,
            None,
        )?;
        let definition = &mut model.definition;
        let reported = definition.reports.iter().map(|(name, _)| name);
        if !definition
            .parameters
            .iter()
            .map(|it| &it.name)
            .chain(reported)
            .eq(parameters.iter().chain(&self.0.derived).map(|it| &it.name))
        {
            return Err(damaged());
        }
        definition.parameters.iter_mut().zip(parameters).for_each(|(it, saved)| it.start = saved.estimate);
        model.free.retain(|index| !parameters[*index].fixed);
        Ok(model)
    }
}
