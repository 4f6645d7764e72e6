//! Sparse pairwise graphical models. Their losses split into one Gram block for each node, which a scalar
//! expression graph would waste, so they have their own code.

mod basis;
mod cautions;
mod checks;
mod density;
mod display;
mod family;
mod gibbs;
mod loss;
mod mass;
mod options;
mod outer_products;
mod parameters;
mod penalty;
mod predict;
mod row_terms;
mod run;
mod sample;
mod saved;
mod select;
mod solve;
mod tables;
mod unpenalized;
mod wald;
mod weights;

use serde::{Deserialize, Serialize};

use crate::base::Warning;
use crate::data::{ColumnNames, Served, Task};
use crate::inference::Estimate;
pub use family::GraphModel;
pub use options::{GraphOptions, Selection};
pub use run::graph;

/// Two columns that depend on each other, given all the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edge {
    /// The column that comes first. An edge has no direction.
    pub from: String,
    /// The other column.
    pub to: String,
    /// −Kⱼₖ/√(KⱼⱼKₖₖ), J, or the norm of a torus edge's four parameters. NaN if such a diagonal is negative.
    #[serde(deserialize_with = "crate::base::saved::nan_for_null")]
    pub weight: f64,
    /// At a penalty of 0, the Wald test of there being no edge.
    pub p_value: Option<f64>,
    /// That p-value, adjusted for the false discovery rate over all pairs.
    pub adjusted_p_value: Option<f64>,
}

impl Edge {
    /// The false discovery rate at which tested edges are counted and drawn.
    const DISCOVERY_RATE: f64 = 0.05;

    /// Without a penalty every pair is listed, so only its test says whether it is an edge.
    fn is_found(&self, is_tested: bool) -> bool {
        !is_tested || self.adjusted_p_value.is_some_and(|it| it < Self::DISCOVERY_RATE)
    }
}

/// One penalty on the path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PathStep {
    /// The penalty.
    pub lambda: f64,
    /// How many edges the estimate has there.
    pub edges: usize,
    /// The extended BIC or the held-out loss; lower is better. Steps far past the best are not judged.
    pub criterion: Option<f64>,
    /// Whether this is the graph that is reported. Exactly one step is.
    pub chosen: bool,
}

/// A fitted graphical model. It prints as a list of edges, and holds all that is needed to use it again.
#[derive(Clone, Debug)]
pub struct Graph(Record);

/// A graph as it is saved. docs/graphs.md describes each field.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Record {
    format: u32,
    kind: String,
    model: GraphModel,
    method: String,
    #[serde(serialize_with = "crate::base::saved::whole_if_possible")]
    n: f64,
    rows: usize,
    objective: f64,
    lambda: f64,
    level: f64,
    se_method: Option<String>,
    parameters: Vec<Estimate>,
    edges: Vec<Edge>,
    path: Vec<PathStep>,
    warnings: Vec<Warning>,
    #[serde(flatten)]
    names: ColumnNames,
    settings: Settings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Settings {
    seed: u64,
    select: Option<Selection>,
    multiplier: f64,
    standardize: bool,
    diffusion: Option<String>,
    unsigned_angles: bool,
    /// Where `predict` puts the zero of the log density, for data far from the origin.
    origin: Option<Vec<f64>>,
}

impl Graph {
    /// The family that was fitted.
    pub fn model(&self) -> GraphModel {
        self.0.model
    }

    /// The names of the nodes, in the order of the parameters' indices.
    pub fn columns(&self) -> &[String] {
        &self.0.names.columns
    }

    /// The edges, in the order of their columns.
    pub fn edges(&self) -> &[Edge] {
        &self.0.edges
    }

    /// The parameters that are not zero, in the data's own units.
    pub fn parameters(&self) -> &[Estimate] {
        &self.0.parameters
    }

    /// The steps, from the largest penalty down. A fixed penalty gives one.
    pub fn path(&self) -> &[PathStep] {
        &self.0.path
    }

    /// How the step was chosen; `None` if the penalty was fixed.
    pub fn selection(&self) -> Option<Selection> {
        self.0.settings.select
    }

    /// The sample size: the number of rows used, or the sum of their weights.
    pub fn n(&self) -> f64 {
        self.0.n
    }

    /// What to know before relying on the graph.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }
}

pub(crate) fn serve(task: &Task) -> Served {
    task.serve::<basis::Moments>()
        .or_else(|| task.serve::<outer_products::Request>())
        .or_else(|| loss::serve(task))
}
