//! The estimator's settings, with every default resolved from the data.

use serde::{Deserialize, Serialize};
use steinfit_expr::{Formula, Graph, Node, Tape};

use super::robust::spatial_extent;
use super::{Method, MethodOptions, Rank};
use crate::base::{Result, Warning};
use crate::data::{Block, Columns, Rows, Spread};
use crate::domain::Domain;
use crate::kernel::Kernel;
use crate::solve::Schedule;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub seed: u64,
    /// The unit of each modelled column and then each covariate.
    pub scales: Vec<f64>,
    /// The centre and the robust scale of each coordinate, which tell a sampler where to look.
    pub extent: Vec<[f64; 2]>,
    /// The means of clusters of rows, where a sampler looks for modes in many dimensions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub centres: Vec<Vec<f64>>,
    /// Whether the likelihood was asked for by name, which makes a long exact sum worth its time.
    #[serde(skip)]
    pub insists: bool,
    /// The rows' mean distance to each edge of the domain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edge_distances: Vec<f64>,
    /// On the simplex, whether the default diffusion is diag x − xxᵀ. Fits of format 1 have a = 1/√Σ(1/xⱼ).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub log_ratios: bool,
    /// Whether the data's angles run from zero to a full turn, so that the output's should too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unsigned_angles: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diffusion: Option<String>,
    pub joint: bool,
    /// The centre and the robust scale of each coordinate for distances, and then of each covariate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub robust: Option<Vec<[f64; 2]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<KernelSettings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minibatches: Option<Schedule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chains: Option<ChainSettings>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KernelSettings {
    /// These two are as long as each other: one kernel, or one for each modelled column.
    pub families: Vec<Kernel>,
    pub bandwidths: Vec<f64>,
    pub covariate_bandwidth: f64,
    /// B, by rows.
    pub matrix: Option<Vec<Vec<f64>>>,
    pub rank: Rank,
    /// In a regression, the first estimate of every parameter, from which the kernel takes its trend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<Vec<f64>>,
    /// Whether it sees the logarithm of the distance to each bound, as a test's does.
    #[serde(skip)]
    pub is_stretched: bool,
}

/// How the chains of contrastive divergence run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct ChainSettings {
    pub sweeps: usize,
    pub persistent: bool,
}

impl Settings {
    /// Those that estimators share.
    pub fn new(options: &MethodOptions, domain: &Domain, rows: &Rows, spreads: &[Spread]) -> Self {
        let (pilot, dimension) = (rows.pilot(), rows.layout().dimension);
        let standardize = !options.own_units && options.bandwidth.is_empty();
        let scale = |(input, spread): (usize, &Spread)| {
            if standardize && (domain.axis(input).is_flat() || input >= dimension) {
                spread.scale
            } else {
                1.0
            }
        };
        let scales: Vec<f64> = spreads.iter().enumerate().map(scale).collect();
        let edges = on_rows(&pilot, |graph| {
            domain.edge_distances(graph, &scales[..dimension]).into_iter().map(|it| it.1).collect()
        });
        let mean = |column: &Vec<f64>| {
            column.iter().enumerate().map(|(row, it)| pilot.weight(row) * it).sum::<f64>()
                / pilot.total_weight()
        };
        let extent: Vec<[f64; 2]> = spreads.iter().map(|it| [it.centre, it.scale]).collect();
        let robust = options.robust.then(|| match domain.is_flat() {
            true => extent.clone(),
            _ if domain.parts().len() > 1 => {
                [&domain.embedded_extent(&extent[..dimension]), &extent[dimension..]].concat()
            }
            false => {
                [&spatial_extent(&embedded(domain, &pilot), pilot.weights()), &extent[dimension..]].concat()
            }
        });
        let minibatches = options.optimizer.map(|optimizer| Schedule {
            optimizer,
            batch: options.batch.unwrap_or(100).min(rows.len()),
            step: options.step.unwrap_or(0.02),
            steps: options.steps.unwrap_or(2000),
        });
        Self {
            seed: options.seed,
            diffusion: options.diffusion.clone(),
            joint: options.joint,
            robust,
            extent: extent[..dimension].to_vec(),
            edge_distances: edges.iter().map(mean).collect(),
            unsigned_angles: domain.has_angles()
                && domain.angles(dimension).flat_map(|it| pilot.columns[it]).all(|it| *it >= 0.0),
            log_ratios: *domain == Domain::Simplex,
            centres: Vec::new(),
            insists: options.method == Some(Method::Mle),
            kernel: None,
            minibatches,
            chains: None,
            scales,
        }
    }

    pub fn diffusion_formula(&self) -> Result<Option<Formula>> {
        Ok(self.diffusion.as_deref().map(|text| Formula::parse(text, "diffusion")).transpose()?)
    }
}

/// The rows in the coordinates in which the domain measures distances.
pub(super) fn embedded(domain: &Domain, rows: &Block) -> Columns {
    on_rows(rows, |graph| domain.embed(graph, rows.layout.dimension))
}

fn on_rows(rows: &Block, build: impl FnOnce(&mut Graph) -> Vec<Node>) -> Columns {
    let mut graph = Graph::default();
    let nodes = build(&mut graph);
    let stored = Tape::compile(&graph, &[], &nodes).bind(&[]).columns(&rows.columns, rows.len());
    stored.chunks(rows.len()).map(<[f64]>::to_vec).collect()
}

pub(super) fn ties_warning(place: &str) -> Warning {
    warning!(
        "ties",
        "half the values or more are equal in {place}, so the standard deviation stands in for a robust scale. \
         A continuous density describes such data poorly"
    )
}
