//! Fits as JSON files.

use std::path::Path;

use steinfit_expr::{Graph, Parameter};

use super::settings::KernelSettings;
use super::{Fit, Record};
use crate::base::error::Result;
use crate::base::saved::{self, is_positive};
use crate::model::Model;
use crate::options::{MAX_SWEEPS, Method};

const KIND: &str = "fit";

impl Fit {
    /// The fit as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.0).expect("a fit holds only plain data")
    }

    /// Reads what [`Fit::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        let fit = Self(saved::parse(json, KIND)?);
        fit.0.check_fields()?;
        fit.0.check_against(&fit.model()?)?;
        Ok(fit)
    }

    /// Writes the JSON to a file. An earlier file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        saved::write(path.as_ref(), (self.to_json() + "\n").as_bytes())
    }

    /// Opens a saved fit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        saved::read(path.as_ref(), KIND, Self::from_json)
    }

    /// The fitted model, with the estimates as its starting values.
    pub(super) fn model(&self) -> Result<Model> {
        let Record { model, names, constants, parameters, settings, .. } = &self.0;
        let diffusion = settings.diffusion_formula()?;
        let mut model = Model::new(&model.program(names)?, names, diffusion.as_ref(), constants, None)?;
        let declared = &mut model.definition.parameters;
        let are_declared = declared.iter().map(|it| &it.name).eq(parameters.iter().map(|it| &it.name));
        saved::check_fields(KIND, &[("parameters", are_declared)])?;
        declared.iter_mut().zip(parameters).for_each(|(it, saved)| it.start = saved.estimate);
        model.free.retain(|index| !parameters[*index].fixed);
        Ok(model)
    }
}

impl Record {
    fn check_fields(&self) -> Result<()> {
        let Self { names, settings, method, .. } = self;
        crate::data::check_columns(KIND, names)?;
        let (layout, domain) = (names.layout(), &names.coding.domain);
        let are_spreads = |spreads: &Vec<[f64; 2]>, count| {
            spreads.len() == count && spreads.iter().all(|[_, scale]| is_positive(scale))
        };
        let axes = domain.embedded_dimension(layout.dimension) + layout.covariates;
        let edges = domain.edge_distances(&mut Graph::default(), &vec![1.0; layout.dimension]).len();
        let free = self.parameters.iter().filter(|it| !it.fixed).count();
        let kernel_suits = |kernel| kernel_suits(kernel, layout.dimension, self.parameters.len());
        saved::check_fields(
            KIND,
            &[
                ("method", method.works_on(domain)),
                ("n", is_positive(&self.n) && self.rows > 0),
                ("level", 0.0 < self.level && self.level < 1.0),
                ("covariance", self.covariance.as_ref().is_none_or(|rows| is_square(rows, free))),
                (
                    "scales",
                    settings.scales.len() == layout.inputs() && settings.scales.iter().all(is_positive),
                ),
                ("extent", are_spreads(&settings.extent, layout.dimension)),
                (
                    "edge_distances",
                    settings.edge_distances.len() == edges
                        && settings.edge_distances.iter().all(|it| *it >= 0.0),
                ),
                ("robust", settings.robust.as_ref().is_none_or(|spreads| are_spreads(spreads, axes))),
                ("kernel", settings.kernel.as_ref().map_or(*method != Method::Ksd, kernel_suits)),
                (
                    "chains",
                    settings.chains.map_or(*method != Method::Cd, |it| (1..=MAX_SWEEPS).contains(&it.sweeps)),
                ),
            ],
        )
    }

    fn check_against(&self, Model { definition, .. }: &Model) -> Result<()> {
        let is_within_bounds =
            |it: &Parameter| it.start.is_finite() && (it.lower..=it.upper).contains(&it.start);
        let reported = definition.reports.iter().map(|(name, _)| name);
        saved::check_fields(
            KIND,
            &[
                ("estimate", definition.parameters.iter().all(is_within_bounds)),
                ("derived", reported.eq(self.derived.iter().map(|it| &it.name))),
                ("constants", definition.constants.keys().eq(self.constants.keys())),
            ],
        )
    }
}

fn kernel_suits(kernel: &KernelSettings, dimension: usize, parameters: usize) -> bool {
    [1, dimension].contains(&kernel.families.len())
        && kernel.bandwidths.len() == kernel.families.len()
        && kernel.bandwidths.iter().chain([&kernel.covariate_bandwidth]).all(is_positive)
        && kernel.matrix.as_ref().is_none_or(|rows| is_square(rows, dimension))
        && kernel.rank.check().is_ok()
        && kernel.reference.as_ref().is_none_or(|it| it.len() == parameters)
}

fn is_square(rows: &[Vec<f64>], side: usize) -> bool {
    rows.len() == side && rows.iter().all(|row| row.len() == side)
}
