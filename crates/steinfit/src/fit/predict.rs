//! The fitted density and its score at given rows.

use steinfit_expr::BoundTape;

use super::{Fit, mixture};
use crate::base::linalg::add_scaled;
use crate::base::{ParallelMap, Result};
use crate::data::{Block, RowValues, Rows, Sink, Table, at_columns, collect, map_rows, members, titles};
use crate::normalize::{Completed, Law, Link, no_completion};

impl Fit {
    /// Each row's `log_density`, and its `score`: for several columns, `score_NAME` for each. A mixture adds
    /// each component's probability, as `probability_1` and so on.
    ///
    /// The log density is up to a constant, unless `normalize` is set. On a discrete domain the score is the
    /// change in log density from −1 to +1, or to the next count. After a fit to incomplete rows, such a row has the
    /// log of its mass, and no score.
    pub fn predict(&self, table: &Table, normalize: bool) -> Result<RowValues> {
        collect(|sink| self.predict_blocks(table, normalize, sink))
    }

    /// After a method that had no need of it. `None` if it would take particles.
    pub(super) fn log_likelihood_on(&self, rows: &Rows) -> Result<Option<f64>> {
        let (law, model) = (self.law()?, self.0.model()?);
        if !model.domain.is_small(model.dimension)
            || rows.layout().bounded
            || !rows.edge_rows.is_empty()
            || rows.check_here().is_err()
        {
            return Ok(None);
        }
        let all = rows.all()?;
        let (block, mut logs) = (all.block(), law.density.columns(&all.block().columns));
        add_scaled(&mut logs, -1.0, &own_log_masses(&law, &block)?);
        Ok(Some((0..block.len()).map(|row| block.weight(row) * logs[row]).sum())
            .filter(|it: &f64| it.is_finite()))
    }

    pub(crate) fn predict_blocks(&self, table: &Table, normalize: bool, sink: Sink) -> Result<()> {
        let (law, mut names) = (self.law()?, vec!["log_density".to_string()]);
        names.extend(titles("score", &self.0.names.coordinates()));
        let (components, probabilities) = mixture::probabilities(&self.0.model()?);
        names.extend(components);
        let stated = law.stated_log_mass().filter(|_| normalize);
        let is_computed = normalize && stated.is_none();
        // Particles would give another value than the fit's log-likelihood has.
        let shared =
            match (self.0.monte_carlo_error.and(self.0.log_normalizer), self.0.names.covariates.is_empty()) {
                (None, true) if is_computed => Some(law.log_mass(&law.means(&[])?, &[])?),
                (saved, _) => saved,
            };
        let incomplete = self.0.names.incomplete_in(table).map(|it| self.completer(Some(it))).transpose()?;
        let probabilities = probabilities.bind(&law.density.params);
        let compute = |block: &Block| {
            let mut columns = law.density.columns(&block.columns);
            columns.extend(probabilities.columns(&block.columns, block.len()));
            if let Some((_, completer, theta)) = &incomplete {
                let parts =
                    completer.map(theta, block, |it| of_sets(it, &probabilities, block.layout.dimension));
                for (row, values) in parts.ok_or_else(no_completion)?.into_iter().flatten() {
                    columns.chunks_mut(block.len()).zip(values).for_each(|(column, it)| column[row] = it);
                }
            }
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
            if is_computed {
                let log_masses =
                    shared.map_or_else(|| own_log_masses(&law, block), |it| Ok(vec![it; block.len()]))?;
                add_scaled(&mut columns, -1.0, &log_masses);
            }
            Ok(columns)
        };
        let used = incomplete.as_ref().map_or_else(|| self.0.names.for_points(), |it| it.0.clone());
        map_rows(table, &used, false, &names, &compute, sink)
    }
}

/// Incomplete rows, each with its log mass, blanks for its score, and its components' probabilities.
fn of_sets(completed: &Completed, probabilities: &BoundTape, dimension: usize) -> Vec<(usize, Vec<f64>)> {
    let at_points = at_columns(probabilities, &completed.points);
    let means: Vec<_> = at_points.chunks(completed.points[0].len()).map(|it| completed.means(it)).collect();
    let values = |(k, link): (usize, &Link)| {
        let own = [link.log_mass].into_iter().chain(vec![f64::NAN; dimension]);
        (link.row, own.chain(means.iter().map(|it| it[k])).collect())
    };
    completed.links.iter().enumerate().map(values).collect()
}

/// Each row's log Z, given its covariates.
fn own_log_masses(law: &Law, block: &Block) -> Result<Vec<f64>> {
    let covariates = |row: usize| block.point(row).split_off(block.layout.dimension);
    let (means, groups, mut log_masses) =
        (law.means(&covariates(0))?, members(block), vec![0.0; block.len()]);
    let found: Vec<Result<f64>> =
        groups.iter().par_map(|rows| law.log_mass(&means, &covariates(rows[0]))).collect();
    for (rows, log_mass) in groups.iter().zip(found) {
        let log_mass = log_mass?;
        rows.iter().for_each(|row| log_masses[*row] = log_mass);
    }
    Ok(log_masses)
}
