//! A model as the user asked for it, before it has met a table.

use crate::data::Incomplete;

#[derive(Clone, Debug)]
pub(crate) enum ModelChoice {
    NameOrFile(String),
    Text(String),
    Formula(String),
}

/// The model, the roles of the table's columns, and any stated values.
#[derive(Clone, Debug)]
pub(crate) struct Specification {
    pub model: ModelChoice,
    pub columns: Option<Vec<String>>,
    pub weights: Option<String>,
    pub cluster: Option<String>,
    /// A column by which a graph's edges are compared.
    pub group: Option<String>,
    /// With the number of lags, if that was given.
    pub serial: Option<Option<usize>>,
    pub regress: Vec<String>,
    pub incomplete: Incomplete,
    pub domain: Option<String>,
    pub degrees: bool,
    pub lat_lon: bool,
    pub components: Option<usize>,
    pub init: Vec<(String, f64)>,
    pub fix: Vec<(String, f64)>,
}

impl Specification {
    pub fn new(model: ModelChoice) -> Self {
        let (columns, weights, cluster, serial, regress) = Default::default();
        let (domain, degrees, lat_lon, components, init, fix) = Default::default();
        let incomplete = Incomplete { uses_missing: true, ..Default::default() };
        Self {
            model,
            incomplete,
            columns,
            weights,
            cluster,
            group: None,
            serial,
            regress,
            domain,
            degrees,
            lat_lon,
            components,
            init,
            fix,
        }
    }
}
