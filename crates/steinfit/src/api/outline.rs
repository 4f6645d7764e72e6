//! What a result prints, in parts.

use super::Variables;
use super::data::Imputer;
use crate::data::Table;
use crate::fit::Fit;
use crate::fit::display::{cells, header, titles};
use crate::graphical::{Edge, Graph};
use crate::model::ModelText;

/// A fit as it is printed, in parts.
pub struct Outline {
    /// The labelled lines above the table.
    pub facts: Vec<(String, String)>,
    /// The table's rows: the parameters, and then the derived quantities.
    pub cells: Vec<[String; 8]>,
    /// The titles of its columns, of which the first is empty.
    pub titles: [String; 8],
    /// The text of a model file.
    pub source: Option<String>,
    /// Of the rows that were fitted.
    pub fingerprint: String,
    /// The columns that it uses.
    pub variables: Variables,
}

impl Outline {
    /// What the fit prints.
    pub fn of(Fit(record): &Fit) -> Self {
        Self {
            facts: header(record).into_iter().map(|(label, text)| (label.into(), text)).collect(),
            cells: record.parameters.iter().chain(&record.derived).map(cells).collect(),
            titles: titles(&[&record.parameters[..], &record.derived].concat(), record.level),
            source: match &record.model {
                ModelText::File { source, .. } => Some(source.clone()),
                ModelText::Formula { .. } => None,
            },
            fingerprint: record.fingerprint.clone(),
            variables: Variables {
                names: record.names.clone(),
                unsigned_angles: record.settings.unsigned_angles,
                imputer: record.names.incomplete.is_some().then(|| {
                    let fit = Fit(record.clone());
                    Box::new(move |table: &Table, seed| fit.imputed(table, seed)) as Imputer
                }),
            },
        }
    }
}

/// The same for a graph.
pub struct GraphOutline {
    /// The labelled lines above the edges.
    pub facts: Vec<(String, String)>,
    /// The columns that it uses.
    pub variables: Variables,
}

impl GraphOutline {
    /// What the graph prints.
    pub fn of(graph: &Graph) -> Self {
        let (names, unsigned_angles) = graph.variables();
        let imputer = names.incomplete.is_some().then(|| {
            let graph = graph.clone();
            Box::new(move |table: &Table, seed| graph.imputed(table, seed)) as Imputer
        });
        Self { facts: graph.facts(), variables: Variables { names, unsigned_angles, imputer } }
    }

    /// The titles and cells of the list of its edges, and then of those that differ between groups.
    pub fn tables(graph: &Graph) -> [(Vec<String>, Vec<Vec<String>>); 2] {
        [graph.edge_table(&graph.strongest_edges()), graph.difference_table()]
    }

    /// The edges, from the strongest down to any without a weight.
    pub fn strongest_edges(graph: &Graph) -> Vec<&Edge> {
        graph.strongest_edges()
    }

    /// If the edges have tests: those that pass in the same order, and at which false discovery rate.
    pub fn discoveries(graph: &Graph) -> Option<(Vec<&Edge>, f64)> {
        graph.discoveries()
    }
}
