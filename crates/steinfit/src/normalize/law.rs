//! A model at given values as a distribution: its mass, and the choice of how to draw from it.

use std::f64::consts::TAU;
use std::sync::Arc;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use steinfit_io::Field;

use crate::base::error::{Error, Result, Warning, listed};
use crate::base::setting::Setting;
use crate::data::{ColumnNames, Table, transposed};
use crate::domain::{Domain, not_periodic};
use crate::mcmc::chains::Chains;
use crate::mcmc::{ChainDiagnostics, Draws, Sweep, check_draw_count, gibbs};
use crate::model::{Density, Model};
use crate::normalize::{
    Columns, Lattice, Measure, Partition, Quadrature, States, TooManyDimensions, UNKNOWN_EXTENT,
};

pub(crate) struct Law {
    pub(crate) model: Arc<Model>,
    pub(crate) names: ColumnNames,
    pub density: Density,
    /// A first guess at each coordinate's centre and scale.
    pub(crate) extent: Vec<[f64; 2]>,
    unsigned_angles: bool,
}

impl Law {
    /// `extent` may be empty.
    pub fn new(
        model: Arc<Model>,
 params: &[f64],
        names: ColumnNames,
        extent: &[[f64; 2]],
        unsigned_angles: bool,
    ) -> Result<Self> {
        let mut extent = extent.to_vec();
        extent.resize(model.dimension, UNKNOWN_EXTENT);
        Ok(Self { density: Density::new(&model, params)?, model, names, extent, unsigned_angles })
    }

    pub fn measure(&self) -> Result<Measure, TooManyDimensions> {
        Measure::new(&self.model.domain, &self.extent)
    }

    pub fn log_mass(&self, measure: &Measure, covariates: &[f64]) -> Result<f64> {
        Ok(match measure {
            Measure::Integral(quadrature) => self.integrate(quadrature, covariates)?.1.log_mass,
            Measure::Sum(lattice) => self.states(*lattice, covariates)?.nodes.log_mass,
        })
    }

    fn states(&self, lattice: Lattice, covariates: &[f64]) -> Result<States> {
        let centre = self.extent.iter().map(|[centre, _]| centre.max(0.0).round()).collect();
        lattice.sum(&self.density.given(covariates), &[centre]).ok_or_else(|| self.no_mass(covariates))
    }

    fn no_mass(&self, covariates: &[f64]) -> Error {
        failure!(
            NotADensity,
            "the model is not a density on {}{}: its total mass is infinite or zero, or too irregular to find. Check its {}, or use {}, whose fit is always a density",
            self.model.domain,
            self.given(covariates),
            Setting::Domain,
            Setting::Method.to("mle")
        )
    }

    fn integrate(&self, quadrature: &Quadrature, covariates: &[f64]) -> Result<(Quadrature, Partition)> {
        // One integral can afford a fine scan. A narrow mode often lies at the value of some parameter.
        let (points, hints) =
            if covariates.is_empty() { (1 << 16, &self.density.params[..]) } else { (1 << 10, &[][..]) };
        let log_density = self.density.given(covariates);
        let (placed, modes) = quadrature.surveyed(&log_density, points, hints);
        let partition = placed.integrate(&log_density, &modes).ok_or_else(|| self.no_mass(covariates))?;
        Ok((placed, partition))
    }

    /// Names the covariates' values, for a message.
    pub(crate) fn given(&self, covariates: &[f64]) -> String {
        let values =
            self.names.covariates.iter().zip(covariates).map(|(name, value)| format!("{name} = {value}"));
        if covariates.is_empty() { String::new() } else { format!(" given {}", listed(values)) }
    }

    pub fn sample(self, count: usize, seed: u64, at: Option<&Table>) -> Result<Draws> {
        check_draw_count(count, self.names.layout().inputs())?;
        let (rows, mut warnings) = self.covariate_rows(at, count)?;
        self.check_periodic(&rows[0])?;
        let inputs = self.names.layout().inputs();
        // Several wide counts have too many states to list.
        let is_listable = |measure: &Measure| match measure {
            Measure::Sum(lattice) if self.model.domain == Domain::Counts && self.model.dimension > 1 => {
                self.states(*lattice, &rows[0]).is_ok()
            }
            _ => true,
        };
        let engine = match self.measure().ok().filter(is_listable) {
            Some(measure) => Engine::Independent(measure),
            None if self.model.domain.is_discrete() => {
                Engine::Gibbs(Sweep::new(&mut self.model.whole_form(), inputs, 0)?)
            }
            None => Engine::Chains(Chains::new(&self.model)?.into()),
        };
        let draw = |(index, covariates): (usize, &Vec<f64>)| -> Result<(Columns, Option<ChainDiagnostics>)> {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream(index as u64);
            match &engine {
                Engine::Chains(chains) => {
                    chains.run(&self, covariates, count, &mut random).map(|(draws, it)| (draws, Some(it)))
                }
                Engine::Gibbs(sweep) => gibbs::run(sweep, &self, covariates, count, &mut random)
                    .map(|(draws, it)| (draws, Some(it))),
                Engine::Independent(Measure::Sum(lattice)) => {
                    Ok((self.states(*lattice, covariates)?.draw(count, &mut random), None))
                }
                Engine::Independent(Measure::Integral(quadrature)) => {
                    let (placed, partition) = self.integrate(quadrature, covariates)?;
                    Ok((placed.draw(&self.density.given(covariates), &partition, count, &mut random), None))
                }
            }
        };
        // Collected in order first, so that a failure is the same on any number of threads.
        let parts: Vec<Result<_>> = rows.par_iter().enumerate().map(draw).collect();
        let (mut coordinates, mut diagnostics) = (vec![Vec::new(); self.model.dimension], None);
        for part in parts {
            let (draws, mixing) = part?;
            coordinates.iter_mut().zip(draws).for_each(|(all, more)| all.extend(more));
            diagnostics = diagnostics.into_iter().chain(mixing).reduce(ChainDiagnostics::worse);
        }
        warnings.extend(diagnostics.and_then(|it| it.warning(count)));
        let mut columns = self.names.coding.encode(coordinates, self.unsigned_angles);
        let repeated = |column: Vec<f64>| {
            column.into_iter().flat_map(|value| std::iter::repeat_n(value, count)).collect()
        };
        columns.extend(transposed(&rows).into_iter().map(repeated));
        Ok(Draws {
            names: self.names.inputs().cloned().collect(),
            columns,
            labels: self.names.coding.labels(),
            diagnostics,
            warnings,
        })
    }

    fn check_periodic(&self, covariates: &[f64]) -> Result<()> {
        let dimension = if self.model.domain == Domain::Torus { self.model.dimension } else { return Ok(()) };
        // The first point, and then that point with each angle turned.
        let column = |axis: usize| {
            (0..=dimension)
                .map(|point| (1.0 + axis as f64).sin() + TAU * f64::from(point == axis + 1))
                .collect()
        };
        let values = self.density.given(covariates)(&(0..dimension).map(column).collect::<Vec<_>>());
        if values.iter().any(|it| (it - values[0]).abs() > 1e-8 * (1.0 + it.abs())) {
            return Err(not_periodic("log density"));
        }
        Ok(())
    }

    /// Each complete row of covariates, or one empty row if the model has none.
    fn covariate_rows(&self, at: Option<&Table>, count: usize) -> Result<(Vec<Vec<f64>>, Vec<Warning>)> {
        let table = match (at, &self.names.covariates[..]) {
            (None, []) => return Ok((vec![Vec::new()], Vec::new())),
            (Some(_), []) => {
                return Err(invalid!(
                    "{} gives covariates, but the model has none; leave it out",
                    Setting::At
                ));
            }
            (None, names) => {
                return Err(invalid!(
                    "the model is conditional on {}; give a table of them with {}",
                    listed(names),
                    Setting::At
                ));
            }
            (Some(table), _) => table,
        };
        let fields: Result<Vec<Field>> =
            self.names.covariates.iter().map(|name| table.find(name).map(Field::Number)).collect();
        let (mut rows, mut total) = (Vec::new(), 0);
        table.0.scan(&fields?, |batch| {
            total += batch.lines.len();
            rows.extend(
                transposed(&batch.values).into_iter().filter(|row| !row.iter().any(|value| value.is_nan())),
            );
            check_draw_count(count.saturating_mul(rows.len().max(1)), self.names.layout().inputs())
        })?;
        if rows.is_empty() {
            return Err(invalid!("every row of {} has a missing covariate", Setting::At));
        }
        let missing = total - rows.len();
        let warning = (missing > 0).then(|| {
            Warning::new("missing", format!("rows with a missing covariate were left out: {missing}"))
        });
        Ok((rows, warning.into_iter().collect()))
    }
}

enum Engine {
    Independent(Measure),
    Chains(Box<Chains>),
    Gibbs(Sweep),
}
