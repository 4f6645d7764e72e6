//! Fits as JSON files.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Deserializer, Serializer};
use steinfit_io::OutputFile;

use super::{Fit, Record};
use crate::error::{Error, Result};
use crate::model::Model;

pub(super) const FORMAT: u32 = 1;

/// What every saved file begins with, in any format.
#[derive(Deserialize)]
struct Header {
    format: u32,
    kind: String,
}

impl Fit {
    /// The fit as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("a fit holds only plain data")
    }

    /// Reads what [`Fit::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        let damaged = |error: serde_json::Error| Error::Input(format!("this is not a saved fit: {error}"));
        let Header { format, kind } = serde_json::from_str(json).map_err(damaged)?;
        if format > FORMAT {
            return Err(Error::Input(format!(
                "this fit has format {format}, from a newer steinfit; upgrade to open it"
            )));
        }
        if kind != "fit" {
            return Err(Error::Input(format!("this is a saved `{kind}`, not a fit")));
        }
        let fit = Self(serde_json::from_str(json).map_err(damaged)?);
        fit.model()?;
        Ok(fit)
    }

    /// Writes the JSON to a file. An earlier file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let write = || {
            let mut file = OutputFile::create(path.as_ref())?;
            writeln!(file, "{}", self.to_json())?;
            file.commit()
        };
        write().map_err(|error| Error::Input(format!("cannot write {}: {error}", path.as_ref().display())))
    }

    /// Opens a saved fit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_json(&steinfit_io::read_text(path)?)
            .map_err(|error| Error::Input(format!("{}: {error}", path.display())))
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

pub(super) fn nan_for_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

pub(super) fn whole_if_possible<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if *value == (*value as u64) as f64 {
        serializer.serialize_u64(*value as u64)
    } else {
        serializer.serialize_f64(*value)
    }
}
