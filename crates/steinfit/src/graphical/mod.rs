//! Sparse pairwise graphical models. Their losses split into one Gram block for each node, which a scalar
//! expression graph would waste, so they have their own code.

mod basis;
mod cautions;
mod checks;
mod columns;
mod density;
mod display;
mod estimate;
mod family;
mod gibbs;
mod loss;
mod mass;
mod nodes;
mod options;
mod outer_products;
mod parameters;
mod penalty;
mod predict;
mod resample;
mod row_terms;
mod run;
mod sample;
mod saved;
mod select;
mod solve;
mod stack;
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
    /// As docs/graphs.md defines it for each model. NaN if it would need the root of a negative Kⱼⱼ.
    #[serde(deserialize_with = "crate::base::saved::nan_for_null")]
    pub weight: f64,
    /// At a penalty of 0, the Wald test of there being no edge.
    pub p_value: Option<f64>,
    /// That p-value, adjusted for the false discovery rate over all pairs.
    pub adjusted_p_value: Option<f64>,
    /// The share of the resamples that chose it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stability: Option<f64>,
    /// An interval for the weight, from those resamples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ci: Option<[f64; 2]>,
}

/// The test of whether an edge is the same in every group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// The column that comes first.
    pub from: String,
    /// The other column.
    pub to: String,
    /// Its weight in each of the [groups](Graph::groups), with no penalty.
    pub weights: Vec<Option<f64>>,
    /// Of there being no difference.
    pub p_value: Option<f64>,
    /// That p-value, adjusted for the false discovery rate over the pairs that were compared.
    pub adjusted_p_value: Option<f64>,
}

impl Difference {
    /// Whether it is a discovery, at a false discovery rate of 5%.
    pub fn is_found(&self) -> bool {
        self.adjusted_p_value.is_some_and(|it| it < Edge::DISCOVERY_RATE)
    }
}

impl Edge {
    fn new(columns: &[String], pair: parameters::Pair, weight: f64) -> Self {
        let ([from, to], (p_value, adjusted_p_value, stability, ci)) =
            (pair.map(|it| columns[it].clone()), Default::default());
        Self { from, to, weight, p_value, adjusted_p_value, stability, ci }
    }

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stability: Vec<Edge>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    groups: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    differences: Vec<Difference>,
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
    /// Whether the parameters are those of the chosen edges with no penalty and no multiplier.
    #[serde(default)]
    refitted: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    categorical: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    resamples: Option<usize>,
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

    /// With [resamples](GraphOptions::stability), every pair that some of them chose. One that is no edge has the weight 0.
    pub fn stability(&self) -> &[Edge] {
        &self.0.stability
    }

    /// The values of the [column of groups](GraphOptions::group), if there is one.
    pub fn groups(&self) -> &[String] {
        &self.0.groups
    }

    /// The pairs that were compared between those groups.
    pub fn differences(&self) -> &[Difference] {
        &self.0.differences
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
