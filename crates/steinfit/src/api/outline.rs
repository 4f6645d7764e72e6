//! What a result prints, in parts.

use super::Variables;

/// A fit as it is printed, in parts.
pub struct Outline {
    /// The labelled lines above the table.
    pub facts: Vec<(String, String)>,
    /// The table's rows: the parameters, and then the derived quantities.
    pub cells: Vec<[String; 7]>,
    /// The intervals' level.
    pub level: f64,
    /// The text of a model file.
    pub source: Option<String>,
    /// Of the rows that were fitted.
    pub fingerprint: String,
    /// The columns that it uses.
    pub variables: Variables,
}

/// The same for a graph.
pub struct GraphOutline {
    /// The labelled lines above the edges.
    pub facts: Vec<(String, String)>,
    /// The columns that it uses.
    pub variables: Variables,
}
