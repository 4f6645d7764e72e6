//! Fits as JSON files.

use std::path::Path;

use super::Fit;
use super::record::KIND;
use crate::base::Result;
use crate::base::saved;

impl Fit {
    /// The fit as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("a fit holds only plain data")
    }

    /// Reads what [`Fit::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        let fit = Self(saved::parse(json, KIND)?);
        fit.0.check_fields()?;
        fit.0.check_against(&fit.0.model()?)?;
        Ok(fit)
    }

    /// Writes the JSON to a file. An earlier file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        saved::write(path.as_ref(), (self.to_json() + "\n").as_bytes())
    }

    /// Opens a saved fit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        saved::read(path.as_ref(), KIND, Self::from_json)
    }
}
