//! A model at given values as a distribution: its mass, and the choice of how to draw from it.
//!
//! Where the density can be integrated or summed the draws are independent, so that separated modes get their true
//! weights. Elsewhere they come from tempered particles.

use std::sync::Arc;

use faer::Mat;
use steinfit_expr::Tape;

use super::particles::{BUDGET, Bound, Charted, LOG_MASS_ERROR, PILOT_SIZE, Reference, Sampler, Survey};
use super::{Normalized, Normalizer, UNKNOWN_EXTENT, find_infinite_mass};
use crate::base::{
    Error, FastRandom, Monitor, ParallelMap, Random, Result, Setting, Stream, Warning, attempt, listed, spawn,
};
use crate::data::{ColumnNames, Columns, Decoder, Table, append_rows, transposed};
use crate::domain::{Domain, check_periodic};
use crate::mcmc::{ChainDiagnostics, Draws, LogIntegrand, check_draw_count};
use crate::model::{Density, Model};

pub(crate) struct Law {
    pub(super) model: Arc<Model>,
    names: ColumnNames,
    pub density: Density,
    /// A first guess at each coordinate's centre and scale.
    extent: Vec<[f64; 2]>,
    unsigned_angles: bool,
    /// Points near which there may be modes.
    pub centres: Vec<Vec<f64>>,
    pub monitor: Monitor,
}

/// A way to a law's mass and to its draws.
pub(crate) enum Means {
    Exact(Normalizer),
    Particles(Box<Charted>),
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
        let (centres, monitor) = Default::default();
        Ok(Self {
            density: Density::new(&model, params)?,
            model,
            names,
            extent,
            unsigned_angles,
            centres,
            monitor,
        })
    }

    /// `covariates` are those of one row that it will be used for.
    pub fn means(&self, covariates: &[f64]) -> Result<Means> {
        // Several wide counts have too many states to list.
        let may_be_too_wide = self.model.domain.is_counts() && self.model.dimension > 1;
        if let Some(normalizer) = Normalizer::new(&self.model.domain, &self.extent)
            && (!may_be_too_wide
                || attempt(self.search(&normalizer, &self.density.given(covariates), covariates))?.is_ok())
        {
            return Ok(Means::Exact(normalizer));
        }
        Ok(Means::Particles(
            Charted::new(&self.model.whole_form(), self.names.covariates.len(), &self.centres)?.into(),
        ))
    }

    /// The model's own log Z, as a function of columns of inputs.
    pub fn stated_log_mass(&self) -> Option<impl Fn(&[&[f64]]) -> Vec<f64> + Sync> {
        let tape = Tape::compile(&self.model.definition.graph, &[], &[self.model.definition.log_normalizer?]);
        Some(move |inputs: &[&[f64]]| tape.bind(&self.density.params).columns(inputs, inputs[0].len()))
    }

    pub fn log_mass(&self, means: &Means, covariates: &[f64]) -> Result<f64> {
        let charted = match means {
            Means::Exact(by) => {
                return Ok(self.search(by, &self.density.given(covariates), covariates)?.log_mass);
            }
            Means::Particles(charted) => charted,
        };
        let (target, mut random) =
            (charted.bind(&self.density.params, covariates), spawn(&mut Stream::Particles.generator(0, 0)));
        let sampler = self.sampler(charted, &target, covariates, &mut random)?;
        let found = sampler.log_mass(&target, [LOG_MASS_ERROR, BUDGET], &mut random, &self.monitor)?;
        found.map(|it| it.value).ok_or_else(|| self.no_mass(covariates))
    }

    /// For one column: the shares of the mass below each value, and above it.
    pub fn shares(&self, means: &Means, covariates: &[f64], values: &[f64]) -> Result<Vec<[f64; 2]>> {
        let (Means::Exact(by), log_density) = (means, self.density.given(covariates)) else {
            return Err(self.no_mass(covariates));
        };
        let found = self.search(by, &log_density, covariates)?;
        Ok(values.iter().map(|it| found.shares(*it)).collect())
    }

    pub(super) fn search<'a>(
        &self,
        by: &Normalizer,
        log_q: LogIntegrand<'a>,
        covariates: &[f64],
    ) -> Result<Normalized<'a>> {
        // One integral can afford a fine scan. A narrow mode often lies at the value of some parameter.
        let (points, hints) =
            if covariates.is_empty() { (1 << 16, &self.density.params[..]) } else { (1 << 10, &[][..]) };
        by.search(log_q, points, hints).ok_or_else(|| self.no_mass(covariates))
    }

    fn no_mass(&self, covariates: &[f64]) -> Error {
        failure!(
            NotADensity,
            "the model is not a density on {}{}: its total mass is infinite or zero, or too irregular to find. \
                 Check its {}, or fit by maximum likelihood, which always gives a density",
            self.model.domain,
            self.given(covariates),
            Setting::Domain
        )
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
        if self.model.domain.has_angles() {
            let point: Columns = (0..dimension)
                .map(|axis| vec![self.extent[axis][0].max(0.0) + (axis as f64 + 1.0).sin()])
                .collect();
            let each_alone = self.model.domain.angles(dimension).map(|axis| axis..axis + 1);
            check_periodic("log density", &point, each_alone, 1.0, self.density.given(&rows[0]))?;
        }
        let (inputs, diagnostics) = self.points(&rows, count, seed)?;
        let warnings = missing.into_iter().chain(diagnostics.and_then(|it| it.warning(count))).collect();
        Ok(Draws { diagnostics, warnings, ..Draws::of(&self.names, inputs, self.unsigned_angles) })
    }

    /// `count` draws for each row of covariates, as the columns of a model's inputs.
    pub fn points(&self, rows: &[Vec<f64>], count: usize, seed: u64) -> Result<Part> {
        let means = self.means(&rows[0])?;
        let draw = |(index, row): (usize, &Vec<f64>)| {
            self.draw(&means, row, count, Stream::Draws.generator(seed, index))
        };
        // Collected in order first, so that a failure is the same on any number of threads.
        let parts: Vec<Result<_>> = rows.iter().enumerate().par_map(draw).collect();
        let (mut columns, mut diagnostics) = (Vec::new(), None);
        for part in parts {
            let (draws, mixing) = part?;
            append_rows(&mut columns, draws);
            diagnostics = diagnostics.into_iter().chain(mixing).reduce(ChainDiagnostics::worse);
        }
        let repeated =
            |column: &Vec<f64>| column.iter().flat_map(|it| std::iter::repeat_n(*it, count)).collect();
        columns.extend(transposed(rows).iter().map(repeated));
        Ok((columns, diagnostics))
    }

    pub(super) fn draw(
        &self,
        means: &Means,
        covariates: &[f64],
        count: usize,
        mut random: Random,
    ) -> Result<Part> {
        let charted = match means {
            Means::Exact(by) => {
                let log_density = self.density.given(covariates);
                return Ok((self.search(by, &log_density, covariates)?.draw(count, &mut random), None));
            }
            Means::Particles(charted) => charted,
        };
        let (target, mut random) = (charted.bind(&self.density.params, covariates), spawn(&mut random));
        let sampler = self.sampler(charted, &target, covariates, &mut random)?;
        let (y, diagnostics) = sampler
            .draw(&target, count, &mut random, &self.monitor)?
            .ok_or_else(|| self.no_mass(covariates))?;
        Ok((charted.onto_domain(&y).0, Some(diagnostics)))
    }

    /// Tempers from a reference that is put on the modes.
    fn sampler(
        &self,
        charted: &Charted,
        target: &Bound,
        covariates: &[f64],
        random: &mut FastRandom,
    ) -> Result<Sampler> {
        /// The heaviest few modes are enough to look outwards from.
        const CHECKED: usize = 3;
        let (modes, is_identity) =
            (self.survey(charted, covariates).modes(target, random), charted.chart().is_identity());
        for mode in modes.iter().take(CHECKED) {
            let mut origin = charted
                .onto_domain(&Mat::from_fn(1, mode.point.len(), |_, axis| mode.point[axis]))
                .0
                .concat();
            let scale = |axis: usize| {
                self.extent[axis][1].max(if is_identity { mode.widths[axis] } else { origin[axis].abs() })
            };
            let scales: Vec<f64> = (0..origin.len()).map(scale).collect();
            if self.model.domain.is_counts() {
                origin.iter_mut().for_each(|it| *it = it.round().abs());
            }
            if let Some(fault) =
                find_infinite_mass(&self.density, &self.names, &[[&origin, covariates].concat()], &scales)
            {
                return Err(failure!(NotADensity, "the model{} is {}", self.given(covariates), fault));
            }
        }
        if modes.is_empty() {
            return Err(failure!(
                NotFinite,
                "the density is not finite{} at any point that was tried",
                self.given(covariates)
            ));
        }
        // A curved density needs many particles to show its shape, which only few coordinates can afford.
        let count = if covariates.is_empty() {
            (100 * PILOT_SIZE / charted.chart().size).clamp(PILOT_SIZE / 2, 2 * PILOT_SIZE)
        } else {
            PILOT_SIZE / 4
        };
        let found =
            Sampler::adapt(target, Reference::around(&modes, target, random), count, random, &self.monitor)?;
        found.map(|it| it.0).ok_or_else(|| self.no_mass(covariates))
    }

    fn survey(&self, charted: &Charted, covariates: &[f64]) -> Survey {
        let (chart, domain) = (charted.chart(), &self.model.domain);
        let (mut centre, scales): (Vec<f64>, Vec<f64>) =
            self.extent.iter().map(|[centre, scale]| (*centre, *scale)).unzip();
        if *domain == Domain::Sphere {
            centre.fill((chart.size as f64).sqrt().recip());
        } else if *domain == Domain::Binary {
            centre.fill(0.0);
        }
        let offsets = charted.offset_points(&[&self.density.params, covariates].concat(), &centre);
        let hints = self
            .centres
            .iter()
            .chain(offsets.iter().filter(|_| domain.is_flat()))
            .map(|x| charted.locate(x))
            .collect();
        let (scales, reaches): (_, &[f64]) = match domain {
            Domain::Sphere => (centre.clone(), &[3.0]),
            _ if chart.is_identity() => (scales, &[1.0, 10.0, 3.0, 100.0, 0.1, 1e3, 30.0, 1e5]),
            _ => (
                (0..chart.size).map(|it| if chart.keeps(it) { scales[it] } else { 1.0 }).collect(),
                &[1.0, 3.0, 2.0, 6.0],
            ),
        };
        Survey {
            origin: charted.locate(&centre),
            scales,
            reaches,
            starts: if covariates.is_empty() { 32 } else { 4 },
            hints,
        }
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
        let names = self.names.for_covariates();
        let (decoder, mut rows, mut total) = (Decoder::new(&names, table)?, Vec::new(), 0);
        table.0.scan(&decoder.fields, |mut batch| {
            decoder.decode(&mut batch)?;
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

/// Draws, and how well their sampler mixed.
type Part = (Columns, Option<ChainDiagnostics>);
