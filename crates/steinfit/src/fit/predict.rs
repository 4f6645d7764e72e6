//! The fitted density and its score at given rows.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Fit, mixture};
use crate::base::Result;
use crate::base::linalg::add_scaled;
use crate::data::{Block, RowValues, Sink, Table, collect, map_rows, titles};

impl Fit {
    /// Each row's `log_density`, and its `score`: for several columns, `score_NAME` for each. A mixture adds
    /// each component's probability, as `probability_1` and so on.
    ///
    /// The log density is up to a constant, unless `normalize` is set, which needs a stated constant, one or two
    /// dimensions, or few states. On a discrete domain the score is the change in log density from −1 to +1, or to the next count.
    pub fn predict(&self, table: &Table, normalize: bool) -> Result<RowValues> {
        collect(|sink| self.predict_blocks(table, normalize, sink))
    }

    pub(crate) fn predict_blocks(&self, table: &Table, normalize: bool, sink: Sink) -> Result<()> {
        let (law, mut names) = (self.law()?, vec!["log_density".to_string()]);
        names.extend(titles("score", &self.0.names.coordinates()));
        let (components, probabilities) = mixture::probabilities(&self.0.model()?);
        names.extend(components);
        let stated = law.stated_log_mass().filter(|_| normalize);
        let measure = (normalize && stated.is_none()).then(|| law.normalizer());
        let measure = measure.transpose().map_err(|it| it.refusing_normalize())?;
        // By the bits of the covariates.
        let mut log_masses: HashMap<Vec<u64>, f64> = HashMap::new();
        if let Some(measure) = measure.as_ref().filter(|_| self.0.names.covariates.is_empty()) {
            log_masses.insert(Vec::new(), law.log_mass(measure, &[])?);
        }
        let compute = |block: &Block| {
            let (mut columns, mut log_masses) = (law.density.columns(&block.columns), log_masses.clone());
            columns.extend(probabilities.bind(&law.density.params).columns(&block.columns, block.len()));
            if let Some(stated) = &stated {
                let log_masses = stated(&block.columns);
                if log_masses.iter().any(|it| !it.is_finite()) {
                    return Err(failure!(
                        NotADensity,
                        "the model is not a density: its `log_normalizer` is not finite"
                    ));
                }
                add_scaled(&mut columns, -1.0, &log_masses);
            }
            let Some(measure) = &measure else { return Ok(columns) };
            for (row, log_density) in columns[..block.len()].iter_mut().enumerate() {
                let covariates = &block.point(row)[block.layout.dimension..];
                *log_density -= match log_masses.entry(covariates.iter().map(|it| it.to_bits()).collect()) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => *new.insert(law.log_mass(measure, covariates)?),
                };
            }
            Ok(columns)
        };
        map_rows(table, &self.0.names.for_points(), false, &names, &compute, sink)
    }
}
