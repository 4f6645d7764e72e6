//! The estimator's settings, with every default resolved from the data.

use serde::{Deserialize, Serialize};

use crate::error::{Warning, listed};
use crate::options::{Method, Options};
use crate::rows::{ColumnNames, Spread};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub seed: u64,
    /// The unit of each modelled column and then each covariate.
    pub scales: Vec<f64>,
}

impl Settings {
    pub fn resolve(
        options: &Options,
        method: Method,
        names: &ColumnNames,
        spreads: &[Spread],
        warnings: &mut Vec<Warning>,
    ) -> Self {
        let scales =
            spreads.iter().map(|spread| if options.standardize { spread.scale } else { 1.0 }).collect();
        if options.standardize && method == Method::Sm && names.columns.len() > 1 {
            let tied: Vec<&String> =
                names.columns.iter().zip(spreads).filter(|(_, it)| it.tied).map(|(name, _)| name).collect();
            warnings.extend((!tied.is_empty()).then(|| ties_warning(&listed(tied))));
        }
        Self { seed: options.seed, scales }
    }
}

pub(super) fn ties_warning(place: &str) -> Warning {
    let message = format!(
        "half the values or more are equal in {place}, so the standard deviation stands in for a robust scale. \
         A continuous density describes such data poorly"
    );
    Warning::new("ties", message)
}
