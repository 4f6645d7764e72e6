//! The kernel: its settings, with defaults from the rows, and the coordinates that it sees.

use faer::Mat;
use steinfit_expr::{Formula, Graph, Node, Shape, Unary, Wrt};

use super::trend::residuals;
use crate::base::linalg::Factor;
use crate::base::{Result, Setting, Warning};
use crate::data::Spread;
use crate::domain::Domain;
use crate::estimator::settings::embedded;
use crate::estimator::{Diffusion, KernelSettings, MethodOptions, Problem, Rank, Setup};
use crate::kernel::{Kernel, RadialKernel, median_distance};

/// The kernel, and where it lives.
pub(crate) struct KernelSpace {
    /// The axes, and then the covariates. They mention no parameter.
    pub coordinates: Vec<Node>,
    /// One for all columns of m, or one for each.
    pub kernels: Vec<RadialKernel>,
    /// With the kernel's matrix taken in.
    pub diffusion: Diffusion,
    pub rank: Rank,
    pub seed: u64,
}

impl KernelSpace {
    pub fn new(Setup { problem, form, diffusion, .. }: &mut Setup) -> Result<Self> {
        let Problem { rows, settings, spreads, .. } = problem;
        let (kernel, dimension) = (problem.kernel(), form.dimension);
        let (axes, covariates) = (form.domain.embedded_dimension(dimension), rows.layout().covariates);
        let unit = |input: usize| {
            settings.scales[input] * if input < dimension { 1.0 } else { kernel.covariate_bandwidth }
        };
        let mut extent: Vec<[f64; 2]> =
            spreads.iter().enumerate().map(|(input, it)| [it.centre, unit(input)]).collect();
        extent.splice(..dimension, form.domain.embedded_extent(&extent[..dimension]));
        let mut coordinates = form.standardized(&extent);
        for (axis, node) in problem.adapted_axes(&mut form.graph).into_iter().enumerate() {
            coordinates[axis] = form.graph.scale(unit(axis).recip(), node);
        }
        let radial = |(&family, &bandwidth)| RadialKernel { family, bandwidth, axes, covariates };
        let kernels = kernel.families.iter().zip(&kernel.bandwidths).map(radial).collect();
        let diffusion = match &kernel.matrix {
            Some(rows) => diffusion.clone().times(&mut form.graph, matrix_root(rows)?.as_ref()),
            None => diffusion.clone(),
        };
        Ok(Self { coordinates, kernels, diffusion, rank: kernel.rank, seed: settings.seed })
    }
}

impl Problem {
    pub fn kernel(&self) -> &KernelSettings {
        self.settings.kernel.as_ref().expect("the problem was given a kernel")
    }

    pub(super) fn set_kernel(&mut self, options: &MethodOptions) -> Result<Vec<Warning>> {
        let (pilot, scales, dimension) = (self.rows.pilot(), &self.settings.scales, self.model.dimension);
        let (mut families, mut bandwidths) = (options.kernel.clone(), options.bandwidth.clone());
        for (setting, length) in [(Setting::Kernel, families.len()), (Setting::Bandwidth, bandwidths.len())] {
            if length > 1 && length != dimension {
                return Err(invalid!(
                    "{} lists {length} values; give one, or one for each of the {dimension} modelled columns",
                    setting
                ));
            }
        }
        let mut warnings =
            Vec::from_iter(self.ties_warning().filter(|_| bandwidths.is_empty() || options.robust));
        // A stated bandwidth needs only a rough comparison.
        let sample = pilot.head(if bandwidths.is_empty() { pilot.len() } else { 200 });
        let axes = embedded(&self.model.domain, &sample);
        let extent = self
            .model
            .domain
            .embedded_extent(&Vec::from_iter(scales[..dimension].iter().map(|it| [0.0, *it])));
        let axis_scales: Vec<f64> = extent.iter().map(|it| it[1]).collect();
        let axes: Vec<&[f64]> = axes.iter().map(Vec::as_slice).collect();
        let typical = median_distance(&axes, &axis_scales, pilot.weights());
        if let Some(odd) = bandwidths.iter().find(|it| !(typical / 100.0..typical * 100.0).contains(it)) {
            warnings.push(warning!(
                "bandwidth",
                "the bandwidth {odd} is far from the typical distance between rows, {typical:.3e}, so the kernel \
                 sees little and the estimate may mean nothing"
            ));
        }
        // On spins, the default is exp(−Hamming distance/(d/2)).
        let (family, bandwidth) = match self.model.domain {
            Domain::Binary => (Kernel::Gaussian, (dimension as f64).sqrt()),
            _ => (Kernel::Imq, typical),
        };
        let count = families.len().max(bandwidths.len()).max(1);
        families.resize(count, families.first().copied().unwrap_or(family));
        bandwidths.resize(count, bandwidths.first().copied().unwrap_or(bandwidth));
        let covariate_bandwidth = match &scales[dimension..] {
            [] => 1.0,
            units => median_distance(&pilot.columns[dimension..scales.len()], units, pilot.weights()),
        };
        let matrix =
            options.kernel_matrix.as_deref().map(|text| kernel_matrix(text, dimension)).transpose()?;
        let rank = options.rank;
        self.settings.kernel = Some(KernelSettings {
            families,
            bandwidths,
            covariate_bandwidth,
            matrix,
            rank,
            reference: None,
            is_stretched: false,
        });
        Ok(warnings)
    }

    /// Gives a regression's default kernel the residuals as its coordinates, from a first `estimate`.
    pub fn centre_kernel(
        &mut self,
        options: &MethodOptions,
        estimate: impl FnOnce(&Self) -> Result<Vec<f64>>,
    ) -> Result<()> {
        if options.bandwidth.is_empty() && self.has_covariates() && self.model.domain.is_flat() {
            let reference = Some(estimate(self)?);
            self.adapt_kernel(options, |kernel| kernel.reference = reference);
        }
        Ok(())
    }

    /// Lets the default kernel see the coordinates in which the default diffusion is constant: x + mean δ·log δ, for
    /// the distance δ to each bound. Beside a strong pole it could not otherwise tell most rows apart.
    pub fn stretch_kernel(&mut self, options: &MethodOptions) {
        let is_default = options.bandwidth.is_empty() && self.model.definition.diffusion.is_none();
        if is_default && self.model.domain.has_edges() && self.model.domain.is_flat() {
            self.adapt_kernel(options, |kernel| kernel.is_stretched = true);
        }
    }

    fn adapt_kernel(&mut self, options: &MethodOptions, change: impl FnOnce(&mut KernelSettings)) {
        if let Some(kernel) = &mut self.settings.kernel {
            change(kernel);
        }
        let (mut form, pilot) = (self.model.form(), self.rows.pilot());
        let axes = self.adapted_axes(&mut form.graph);
        let (columns, scales) = (form.columns(&axes, &[], &pilot), &mut self.settings.scales);
        for (scale, column) in scales.iter_mut().zip(&columns).filter(|_| !options.own_units) {
            *scale = Spread::of(column, pilot.weights()).scale;
        }
        let bandwidth =
            median_distance(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), scales, pilot.weights());
        self.settings.kernel.iter_mut().for_each(|kernel| kernel.bandwidths.fill(bandwidth));
    }

    /// What the kernel sees in place of the modelled columns, near zero and in their units. Empty if it sees those.
    fn adapted_axes(&self, graph: &mut Graph) -> Vec<Node> {
        let (Self { model, settings, spreads, rows, .. }, kernel) = (self, self.kernel());
        let mut axes: Vec<Node> = (0..model.dimension).map(|axis| graph.input(axis)).collect();
        if kernel.is_stretched {
            let edges = model.domain.edge_distances(graph, &settings.scales[..model.dimension]);
            for ((_, distance), mean) in edges.into_iter().zip(&settings.edge_distances) {
                let log = graph.unary(Unary::Log, distance);
                for (axis, sign) in graph.gradient(distance, &Wrt::Inputs(0..model.dimension)) {
                    let factor = graph.scale(*mean, sign);
                    axes[axis] = graph.dot(&[Node::ONE, factor], &[axes[axis], log]);
                }
            }
            let centres = graph.evaluate(&axes, &spreads.iter().map(|it| it.centre).collect::<Vec<_>>(), &[]);
            axes.iter_mut().zip(centres).for_each(|(axis, centre)| *axis = graph.shift(*axis, -centre));
        }
        match &kernel.reference {
            Some(reference) => residuals(model, graph, reference, &axes, &rows.pilot()),
            None if kernel.is_stretched => axes,
            None => Vec::new(),
        }
    }
}

/// L, with B = LLᵀ.
fn matrix_root(rows: &[Vec<f64>]) -> Result<Mat<f64>> {
    let matrix = Mat::from_fn(rows.len(), rows.len(), |i, j| rows[i][j]);
    let is_symmetric = (&matrix - matrix.transpose()).norm_max() <= 1e-9 * matrix.norm_max();
    Factor::new(&matrix).filter(|_| is_symmetric).map(|it| it.root()).ok_or_else(|| {
        invalid!(
            "{} must be symmetric and positive definite, or the discrepancy cannot tell distributions apart",
            Setting::KernelMatrix
        )
    })
}

fn kernel_matrix(text: &str, dimension: usize) -> Result<Vec<Vec<f64>>> {
    let (shape, values) = Formula::parse(text, "kernel-matrix")?.constant()?;
    let diagonal = |entry: &dyn Fn(usize) -> f64| {
        let row = |i: usize| (0..dimension).map(|j| if i == j { entry(i) } else { 0.0 }).collect();
        (0..dimension).map(row).collect()
    };
    let square = Shape::Matrix(dimension, dimension);
    match shape {
        Shape::Scalar => Ok(diagonal(&|_| values[0])),
        Shape::Vector(length) if length == dimension => Ok(diagonal(&|i| values[i])),
        _ if shape == square => Ok(values.chunks(dimension).map(<[f64]>::to_vec).collect()),
        _ => Err(invalid!("{} must be {square} or its diagonal, but is {shape}", Setting::KernelMatrix)),
    }
}
