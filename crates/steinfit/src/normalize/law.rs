//! A model at given values as a distribution: its mass, and the choice of how to draw from it.
//!
//! Where the density can be integrated or summed the draws are independent, so that separated modes get their true
//! weights. Elsewhere they come from Markov chains.

use std::sync::Arc;

use rayon::prelude::*;
use steinfit_expr::Tape;
use steinfit_io::Field;

use super::{Normalized, Normalizer, TooManyDimensions, UNKNOWN_EXTENT, find_infinite_mass};
use crate::base::{Random, Result, Setting, Stream, Warning, attempt, listed};
use crate::data::{ColumnNames, Columns, Table, append_rows, transposed};
use crate::domain::{Domain, check_periodic};
use crate::mcmc::{ChainDiagnostics, Draws, LogIntegrand, Nuts, Sweep, Target, check_draw_count};
use crate::model::{Density, Model};

pub(crate) struct Law {
    model: Arc<Model>,
    names: ColumnNames,
    pub density: Density,
    /// A first guess at each coordinate's centre and scale.
    extent: Vec<[f64; 2]>,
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

    pub fn normalizer(&self) -> Result<Normalizer, TooManyDimensions> {
        Normalizer::new(&self.model.domain, &self.extent)
    }

    /// The model's own log Z, as a function of columns of inputs.
    pub fn stated_log_mass(&self) -> Option<impl Fn(&[&[f64]]) -> Vec<f64> + Sync> {
        let tape = Tape::compile(&self.model.definition.graph, &[], &[self.model.definition.log_normalizer?]);
        Some(move |inputs: &[&[f64]]| tape.bind(&self.density.params).columns(inputs, inputs[0].len()))
    }

    pub fn log_mass(&self, normalizer: &Normalizer, covariates: &[f64]) -> Result<f64> {
        Ok(self.search(normalizer, &self.density.given(covariates), covariates)?.log_mass)
    }

    fn search<'a>(
        &self,
        by: &Normalizer,
        log_q: LogIntegrand<'a>,
        covariates: &[f64],
    ) -> Result<Normalized<'a>> {
        // One integral can afford a fine scan. A narrow mode often lies at the value of some parameter.
        let (points, hints) =
            if covariates.is_empty() { (1 << 16, &self.density.params[..]) } else { (1 << 10, &[][..]) };
        by.search(log_q, points, hints).ok_or_else(|| {
            failure!(
                NotADensity,
                "the model is not a density on {}{}: its total mass is infinite or zero, or too irregular to find. \
                 Check its {}, or fit by maximum likelihood, which always gives a density",
                self.model.domain,
                self.given(covariates),
                Setting::Domain
            )
        })
    }

    /// Names the covariates' values, for a message.
    fn given(&self, covariates: &[f64]) -> String {
        let values =
            self.names.covariates.iter().zip(covariates).map(|(name, value)| format!("{name} = {value}"));
        if covariates.is_empty() { String::new() } else { format!(" given {}", listed(values)) }
    }

    pub fn sample(self, count: usize, seed: u64, at: Option<&Table>) -> Result<Draws> {
        check_draw_count(count, self.names.layout().inputs())?;
        let (rows, missing) = self.covariate_rows(at, count)?;
        let dimension = self.model.dimension;
        if self.model.domain == Domain::Torus {
            let point: Columns = (1..=dimension).map(|axis| vec![(axis as f64).sin()]).collect();
            let each_alone = (0..dimension).map(|axis| axis..axis + 1);
            check_periodic("log density", &point, each_alone, 1.0, self.density.given(&rows[0]))?;
        }
        let sampler = self.sampler(&rows[0])?;
        let draw = |(index, row): (usize, &Vec<f64>)| {
            self.draw(&sampler, row, count, Stream::Draws.generator(seed, index))
        };
        // Collected in order first, so that a failure is the same on any number of threads.
        let parts: Vec<Result<_>> = rows.par_iter().enumerate().map(draw).collect();
        let (mut coordinates, mut diagnostics) = (Vec::new(), None);
        for part in parts {
            let (draws, mixing) = part?;
            append_rows(&mut coordinates, draws);
            diagnostics = diagnostics.into_iter().chain(mixing).reduce(ChainDiagnostics::worse);
        }
        let warnings = missing.into_iter().chain(diagnostics.and_then(|it| it.warning(count))).collect();
        let mut columns = self.names.coding.encode(coordinates, self.unsigned_angles);
        let repeated =
            |column: &Vec<f64>| column.iter().flat_map(|it| std::iter::repeat_n(*it, count)).collect();
        columns.extend(transposed(&rows).iter().map(repeated));
        let (names, labels) = (self.names.inputs().cloned().collect(), self.names.coding.labels());
        Ok(Draws { names, columns, labels, diagnostics, warnings })
    }

    fn sampler(&self, covariates: &[f64]) -> Result<Sampler> {
        // Several wide counts have too many states to list.
        let may_be_too_wide = self.model.domain == Domain::Counts && self.model.dimension > 1;
        Ok(match self.normalizer() {
            Ok(it) if !may_be_too_wide || attempt(self.log_mass(&it, covariates))?.is_ok() => {
                Sampler::Independent(it)
            }
            _ if self.model.domain.is_discrete() => {
                Sampler::Gibbs(Sweep::new(&mut self.model.whole_form(), self.names.layout().inputs(), 0)?)
            }
            _ => Sampler::Nuts(Nuts::new(&self.model)?.into()),
        })
    }

    fn draw(&self, sampler: &Sampler, covariates: &[f64], count: usize, mut random: Random) -> Result<Part> {
        let (Self { names, density, extent, .. }, domain) = (self, &self.model.domain);
        let check_mass = &|origin: &[f64], scales: &[f64]| {
            let fault = find_infinite_mass(density, names, &[[origin, covariates].concat()], scales);
            fault.map_or(Ok(()), |it| {
                Err(failure!(NotADensity, "the model{} is {}", self.given(covariates), it))
            })
        };
        let target =
            || Target { density, domain, extent, covariates, given: self.given(covariates), check_mass };
        let (draws, diagnostics) = match sampler {
            Sampler::Nuts(nuts) => nuts.draw(&target(), count, &mut random)?,
            Sampler::Gibbs(sweep) => sweep.draw(&target(), count, &mut random)?,
            Sampler::Independent(normalizer) => {
                let log_density = density.given(covariates);
                let found = self.search(normalizer, &log_density, covariates)?;
                return Ok(((found.draw)(count, &mut random), None));
            }
        };
        Ok((draws, Some(diagnostics)))
    }

    /// Each complete row of covariates, or one empty row if the model has none.
    fn covariate_rows(&self, at: Option<&Table>, count: usize) -> Result<(Vec<Vec<f64>>, Option<Warning>)> {
        let table = match (at, &self.names.covariates[..]) {
            (None, []) => return Ok((vec![Vec::new()], None)),
            (Some(_), []) => {
                Err(invalid!("{} gives covariates, but the model has none; leave it out", Setting::At))
            }
            (None, names) => Err(invalid!(
                "the model is conditional on {}; give a table of them with {}",
                listed(names),
                Setting::At
            )),
            (Some(table), _) => Ok(table),
        }?;
        let fields: Result<Vec<Field>> =
            self.names.covariates.iter().map(|name| table.find(name).map(Field::Number)).collect();
        let (mut rows, mut total) = (Vec::new(), 0);
        table.0.scan(&fields?, |batch| {
            total += batch.lines.len();
            rows.extend(transposed(&batch.values).into_iter().filter(|row| !row.iter().any(|x| x.is_nan())));
            check_draw_count(count.saturating_mul(rows.len().max(1)), self.names.layout().inputs())
        })?;
        if rows.is_empty() {
            return Err(invalid!("every row of {} has a missing covariate", Setting::At));
        }
        let missing = total - rows.len();
        let message = format!("rows with a missing covariate were left out: {missing}");
        Ok((rows, (missing > 0).then(|| Warning::new("missing", message))))
    }
}

/// The draws at one row of covariates.
type Part = (Columns, Option<ChainDiagnostics>);

enum Sampler {
    Independent(Normalizer),
    Nuts(Box<Nuts>),
    Gibbs(Sweep),
}
