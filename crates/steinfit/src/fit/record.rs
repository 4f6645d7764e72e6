//! A fit as it is saved, and the checks that one from a file must pass.

use serde::{Deserialize, Serialize};
use steinfit_expr::{Constants, Graph, Parameter};

use crate::base::saved::{self, is_positive};
use crate::base::{Result, Warning};
use crate::data::{ColumnNames, RowValues};
use crate::estimator::{KernelSettings, Method, Settings};
use crate::inference::Estimate;
use crate::model::{Model, ModelText};

pub(super) const KIND: &str = "fit";

/// docs/formats.md describes each field.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub format: u32,
    pub kind: String,
    pub method: Method,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method_reason: Option<String>,
    #[serde(serialize_with = "crate::base::saved::whole_if_possible")]
    pub n: f64,
    pub rows: usize,
    /// The clusters, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub units: Option<f64>,
    pub fingerprint: String,
    #[serde(deserialize_with = "crate::base::saved::nan_for_null")]
    pub objective: f64,
    pub log_likelihood: Option<f64>,
    pub aic: Option<f64>,
    pub bic: Option<f64>,
    pub smic: Option<f64>,
    pub log_normalizer: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub monte_carlo_error: Option<f64>,
    pub iterations: usize,
    pub level: f64,
    pub se_method: Option<String>,
    pub parameters: Vec<Estimate>,
    pub derived: Vec<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covariance: Option<Vec<Vec<f64>>>,
    pub warnings: Vec<Warning>,
    pub model: ModelText,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub components: Option<usize>,
    pub constants: Constants,
    #[serde(flatten)]
    pub names: ColumnNames,
    pub settings: Settings,
    #[serde(skip)]
    pub trace: RowValues,
}

impl Record {
    /// The fitted model, with the estimates as its stated values. A parameter at a limit is held there.
    pub fn model(&self) -> Result<Model> {
        let Self { model: text, names, constants, parameters, settings, .. } = self;
        let diffusion = settings.diffusion_formula()?;
        let model = Model::new(&text.program(names)?, names, diffusion.as_ref(), constants, None)?
            .mixed(self.components, constants)?;
        let are_declared =
            model.parameters().iter().map(|it| &it.name).eq(parameters.iter().map(|it| &it.name));
        saved::check_fields(KIND, &[("parameters", are_declared)])?;
        Ok(model.restated(
            &parameters.iter().map(|it| (it.estimate, it.fixed || it.at_limit)).collect::<Vec<_>>(),
        ))
    }

    pub(super) fn check_fields(&self) -> Result<()> {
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
                ("method", *method != Method::Auto && method.estimator().works_on(domain)),
                ("n", is_positive(&self.n) && self.rows > 0),
                ("level", 0.0 < self.level && self.level < 1.0),
                ("covariance", self.covariance.as_ref().is_none_or(|rows| is_square(rows, free))),
                (
                    "scales",
                    settings.scales.len() == layout.inputs() && settings.scales.iter().all(is_positive),
                ),
                ("centres", settings.centres.iter().all(|it| it.len() == layout.dimension)),
                ("extent", are_spreads(&settings.extent, layout.dimension)),
                (
                    "edge_distances",
                    settings.edge_distances.len() == edges
                        && settings.edge_distances.iter().all(|it| *it >= 0.0),
                ),
                ("robust", settings.robust.as_ref().is_none_or(|spreads| are_spreads(spreads, axes))),
                ("kernel", settings.kernel.as_ref().is_none_or(kernel_suits)),
                ("settings", method.estimator().has_settings(settings)),
            ],
        )
    }

    pub(super) fn check_against(&self, model: &Model) -> Result<()> {
        let (definition, estimates) = (&model.definition, model.stated());
        let is_within_bounds =
            |it: &Parameter| it.start.is_finite() && (it.lower..=it.upper).contains(&it.start);
        let reported = definition.reports.iter().map(|(name, _)| name);
        saved::check_fields(
            KIND,
            &[
                ("estimate", definition.parameters.iter().all(is_within_bounds)),
                ("estimate", model.indefinite(&estimates).is_none()),
                ("estimate", model.mixture.iter().flat_map(|it| it.weights(&estimates)).all(|it| it > 0.0)),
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
