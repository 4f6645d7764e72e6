//! Graphs as JSON files.

use std::path::Path;

use super::density::Density;
use super::run::MAX_STATISTICS;
use super::{Graph, GraphModel, Record, tables};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::saved;

impl Graph {
    /// The graph as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("a graph holds only plain data")
    }

    /// Reads what [`Graph::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        let graph = Self(saved::parse(json, "graph")?);
        graph.density()?;
        Ok(graph)
    }

    /// Writes the JSON to a file. An earlier file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        saved::write(path.as_ref(), (self.to_json() + "\n").as_bytes())
    }

    /// Opens a saved graph.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        saved::read(path.as_ref(), Self::from_json)
    }

    pub(super) fn density(&self) -> Result<Density> {
        let Record { model, parameters, edges, path, names, settings, .. } = &self.0;
        let is_quadratic = matches!(model, GraphModel::Gaussian | GraphModel::TruncatedGaussian);
        let is_sound = (2..=MAX_STATISTICS).contains(&names.columns.len())
            && names.covariates.is_empty()
            && names.coding.domain == Domain::named(model.domain(), &[])?
            && names.coding.levels.len() == if *model == GraphModel::Ising { names.columns.len() } else { 0 }
            && names.coding.check(&names.columns).is_ok()
            && path.iter().filter(|step| step.chosen).map(|step| step.edges).eq([edges.len()])
            && settings
                .origin
                .as_ref()
                .is_none_or(|origin| is_quadratic && origin.len() == names.columns.len());
        let parameters = tables::read(*model, parameters, edges, &names.columns).filter(|_| is_sound);
        let damaged = || Error::Input("the saved graph is damaged: its parts do not belong together".into());
        Ok(Density::new(*model, &parameters.ok_or_else(damaged)?))
    }
}
