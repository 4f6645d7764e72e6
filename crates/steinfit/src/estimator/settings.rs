//! The estimator's settings, with every default resolved from the data.

use faer::Mat;
use serde::{Deserialize, Serialize};
use steinfit_expr::{Formula, Graph, Node, Shape, Tape};

use crate::base::error::{Result, Warning, listed};
use crate::base::linalg::Factor;
use crate::base::setting::Setting;
use crate::data::{Block, ColumnNames, Rows, Spread};
use crate::domain::Domain;
use crate::estimator::{ChainSettings, spatial_extent};
use crate::kernel::median_distance;
use crate::options::{Kernel, Method, Optimizer, Options, Rank};
use crate::solve::Schedule;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub seed: u64,
    /// The unit of each modelled column and then each covariate.
    pub scales: Vec<f64>,
    /// The centre and the robust scale of each coordinate, which tell a sampler where to look.
    pub extent: Vec<[f64; 2]>,
    /// The rows' mean distance to each edge of the domain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edge_distances: Vec<f64>,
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
}

impl Settings {
    pub fn resolve(
        options: &Options,
        method: Method,
        names: &ColumnNames,
        rows: &Rows,
        spreads: &[Spread],
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let (pilot, domain, dimension) = (rows.pilot(), &names.coding.domain, rows.layout().dimension);
        let standardize = options.standardize && options.bandwidth.is_empty();
        let scale = |(input, spread): (usize, &Spread)| {
            if standardize && (domain.is_flat() || input >= dimension) { spread.scale } else { 1.0 }
        };
        let scales: Vec<f64> = spreads.iter().enumerate().map(scale).collect();
        let scales_matter = match method {
            Method::Sm | Method::Efficient => standardize && dimension > 1 && options.diffusion.is_none(),
            Method::Ksd => options.bandwidth.is_empty(),
            _ => false,
        };
        if domain.is_flat() && !domain.is_discrete() && (scales_matter || options.robust) {
            let tied: Vec<&String> =
                names.columns.iter().zip(spreads).filter(|(_, it)| it.tied).map(|(name, _)| name).collect();
            warnings.extend((!tied.is_empty()).then(|| ties_warning(&listed(tied))));
        }
        let mut graph = Graph::default();
        let edges: Vec<Node> =
            domain.edge_distances(&mut graph, &scales[..dimension]).into_iter().map(|it| it.1).collect();
        let embedded = domain.embed(&mut graph, dimension);
        let [edges, embedded] = [edges, embedded].map(|nodes| -> Vec<Vec<f64>> {
            let stored = Tape::compile(&graph, &[], &nodes).bind(&[]).columns(&pilot.columns, pilot.len());
            stored.chunks(pilot.len()).map(<[f64]>::to_vec).collect()
        });
        let mean = |column: &Vec<f64>| {
            column.iter().enumerate().map(|(row, it)| pilot.weight(row) * it).sum::<f64>()
                / pilot.total_weight()
        };
        let extent: Vec<[f64; 2]> = spreads.iter().map(|it| [it.centre, it.scale]).collect();
        let robust = options.robust.then(|| match domain.is_flat() {
            true => extent.clone(),
            false => [&spatial_extent(&embedded, pilot.weights()), &extent[dimension..]].concat(),
        });
        let minibatches = (options.optimizer != Optimizer::Auto).then(|| Schedule {
            optimizer: options.optimizer,
            batch: options.batch.unwrap_or(100).min(rows.len()),
            step: options.step.unwrap_or(0.02),
            steps: options.steps.unwrap_or(2000),
        });
        Ok(Self {
            seed: options.seed,
            diffusion: options.diffusion.clone(),
            joint: options.joint,
            robust,
            extent: extent[..dimension].to_vec(),
            edge_distances: edges.iter().map(mean).collect(),
            unsigned_angles: *domain == Domain::Torus
                && pilot.columns[..dimension].iter().copied().flatten().all(|it| *it >= 0.0),
            kernel: (method == Method::Ksd)
                .then(|| KernelSettings::resolve(options, domain, &pilot, &embedded, &scales, warnings))
                .transpose()?,
            minibatches,
            chains: (method == Method::Cd).then(|| ChainSettings {
                sweeps: options.sweeps.unwrap_or(1),
                persistent: options.persistent,
            }),
            scales,
        })
    }

    pub fn diffusion_formula(&self) -> Result<Option<Formula>> {
        Ok(self.diffusion.as_deref().map(|text| Formula::parse(text, "diffusion")).transpose()?)
    }
}

impl KernelSettings {
    fn resolve(
        options: &Options,
        domain: &Domain,
        pilot: &Block,
        embedded: &[Vec<f64>],
        scales: &[f64],
        warnings: &mut Vec<Warning>,
    ) -> Result<Self> {
        let dimension = pilot.layout.dimension;
        let (mut families, mut bandwidths) = (options.kernel.clone(), options.bandwidth.clone());
        for (flag, length) in [("--kernel", families.len()), ("--bandwidth", bandwidths.len())] {
            if length > 1 && length != dimension {
                return Err(invalid!(
                    "{flag} lists {length} values; give one, or one for each of the {dimension} modelled columns"
                ));
            }
        }
        let count = families.len().max(bandwidths.len()).max(1);
        // On spins, the default is exp(−Hamming distance/(d/2)).
        let is_binary = *domain == Domain::Binary;
        families.resize(
            count,
            families.first().copied().unwrap_or(if is_binary { Kernel::Gaussian } else { Kernel::Imq }),
        );
        // A torus has two axes for each column, and scales of 1.
        let axis_scales: Vec<f64> =
            scales[..dimension].iter().copied().cycle().take(embedded.len()).collect();
        // A stated bandwidth needs only a rough comparison.
        let rows = if bandwidths.is_empty() { pilot.len() } else { pilot.len().min(200) };
        let typical = median_distance(
            &embedded.iter().map(|it| &it[..rows]).collect::<Vec<_>>(),
            &axis_scales,
            pilot.weights(),
        );
        if let Some(odd) = bandwidths.iter().find(|it| !(typical / 100.0..typical * 100.0).contains(it)) {
            let message = format!(
                "the bandwidth {odd} is far from the typical distance between rows, {typical:.3e}, so the kernel sees little and the estimate may mean nothing"
            );
            warnings.push(Warning::new("bandwidth", message));
        }
        bandwidths.resize(
            count,
            bandwidths.first().copied().unwrap_or(if is_binary {
                (dimension as f64).sqrt()
            } else {
                typical
            }),
        );
        let covariates = dimension..scales.len();
        Ok(Self {
            families,
            bandwidths,
            covariate_bandwidth: if covariates.is_empty() {
                1.0
            } else {
                median_distance(&pilot.columns[covariates.clone()], &scales[covariates], pilot.weights())
            },
            matrix: options
                .kernel_matrix
                .as_deref()
                .map(|text| kernel_matrix(text, dimension))
                .transpose()?,
            rank: options.rank,
            reference: None,
        })
    }

    /// L, with B = LLᵀ.
    pub fn matrix_root(&self) -> Result<Option<Mat<f64>>> {
        let Some(rows) = &self.matrix else { return Ok(None) };
        let matrix = Mat::from_fn(rows.len(), rows.len(), |i, j| rows[i][j]);
        let is_symmetric = (&matrix - matrix.transpose()).norm_max() <= 1e-9 * matrix.norm_max();
        match Factor::new(&matrix).filter(|_| is_symmetric) {
            Some(factor) => Ok(Some(factor.root())),
            None => Err(invalid!(
                "{} must be symmetric and positive definite, or the discrepancy cannot tell \
                 distributions apart",
                Setting::KernelMatrix
            )),
        }
    }
}

fn kernel_matrix(text: &str, dimension: usize) -> Result<Vec<Vec<f64>>> {
    let (shape, values) = Formula::parse(text, "kernel-matrix")?.constant()?;
    let diagonal = |entry: &dyn Fn(usize) -> f64| {
        (0..dimension)
            .map(|i| (0..dimension).map(|j| if i == j { entry(i) } else { 0.0 }).collect())
            .collect()
    };
    let square = Shape::Matrix(dimension, dimension);
    match shape {
        Shape::Scalar => Ok(diagonal(&|_| values[0])),
        Shape::Vector(length) if length == dimension => Ok(diagonal(&|i| values[i])),
        _ if shape == square => Ok(values.chunks(dimension).map(<[f64]>::to_vec).collect()),
        _ => Err(invalid!("{} must be {square} or its diagonal, but is {shape}", Setting::KernelMatrix)),
    }
}

pub(super) fn ties_warning(place: &str) -> Warning {
    let message = format!(
        "half the values or more are equal in {place}, so the standard deviation stands in for a robust scale. \
         A continuous density describes such data poorly"
    );
    Warning::new("ties", message)
}
