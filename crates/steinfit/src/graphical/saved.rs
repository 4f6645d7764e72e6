//! Graphs as JSON files.

use std::path::Path;

use super::density::Density;
use super::nodes::Nodes;
use super::run::MAX_STATISTICS;
use super::{Graph, GraphModel, Record, tables};
use crate::base::Result;
use crate::base::saved;
use crate::domain::Domain;

const KIND: &str = "graph";

impl Graph {
    /// The graph as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("a graph holds only plain data")
    }

    /// Reads what [`Graph::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        let graph = Self(saved::parse(json, KIND)?);
        graph.0.check_fields()?;
        graph.density()?;
        Ok(graph)
    }

    /// Writes the JSON to a file. An earlier file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        saved::write(path.as_ref(), (self.to_json() + "\n").as_bytes())
    }

    /// Opens a saved graph.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        saved::read(path.as_ref(), KIND, Self::from_json)
    }

    pub(super) fn density(&self) -> Result<Density> {
        let Record { model, parameters, edges, names, settings, .. } = &self.0;
        let nodes = Nodes::new(names, &settings.categorical);
        let parameters =
            tables::read(*model, &nodes, parameters, edges, &names.columns).ok_or_else(|| {
                saved::damaged(KIND, "its parameters, edges and columns do not belong together")
            })?;
        Ok(Density::new(*model, &nodes, &parameters))
    }
}

impl Record {
    fn check_fields(&self) -> Result<()> {
        let Self { model, edges, path, names, settings, .. } = self;
        crate::data::check_columns(KIND, names)?;
        let nodes = names.columns.len();
        let is_quadratic = matches!(model, GraphModel::Gaussian | GraphModel::TruncatedGaussian);
        let is_coded = |(column, name): (usize, &String)| {
            let (domain, last) = (names.coding.domain.axis(column), names.levels(name).len().checked_sub(1));
            match last {
                Some(last) => {
                    model.has_levels()
                        && last < super::columns::MAX_LEVELS
                        && *domain == Domain::Whole { lower: 0.0, upper: Some(last as f64) }
                }
                None => {
                    *model != GraphModel::Ordinal
                        && Domain::named(model.domain(), &[]).is_ok_and(|it| it == *domain)
                }
            }
        };
        saved::check_fields(
            KIND,
            &[
                ("columns", (2..=MAX_STATISTICS).contains(&nodes) && names.covariates.is_empty()),
                ("domain", names.columns.iter().enumerate().all(is_coded)),
                ("differences", self.differences.iter().all(|it| it.weights.len() == self.groups.len())),
                ("n", saved::is_positive(&self.n) && self.rows > 0),
                ("path", path.iter().filter(|step| step.chosen).map(|step| step.edges).eq([edges.len()])),
                ("origin", settings.origin.as_ref().is_none_or(|it| is_quadratic && it.len() == nodes)),
            ],
        )
    }
}
