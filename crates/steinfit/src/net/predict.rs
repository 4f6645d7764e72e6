//! The learned density and its score at given rows, and the rows with noise taken out.

use super::Network;
use super::batch::Level;
use super::model::Field;
use super::real::converted;
use crate::base::{Result, Setting};
use crate::data::{Block, ColumnNames, RowValues, Sink, Table, collect, map_rows, titles, transposed};
use crate::domain::Domain;
use crate::normalize::Normalizer;

/// The most steps of the climb to a denoised row.
const CLIMB_STEPS: usize = 200;

impl Network {
    /// Each row's `log_density` (minus the energy; a score network has none) and its `score`: for several columns,
    /// `score_NAME` for each. A denoising network gives them at its lowest level of noise.
    ///
    /// The log density is up to a constant, unless `normalize` is set. `noise` says
    /// that the rows carry normal noise of so many of each column's standard deviations, and adds `denoised` or
    /// `denoised_NAME`.
    ///
    /// If the training columns were linearly dependent, a row that breaks their constraint has the log density −∞ and
    /// no score (NaN). It can still be denoised.
    pub fn predict(&self, table: &Table, normalize: bool, noise: Option<f64>) -> Result<RowValues> {
        collect(|sink| self.predict_blocks(table, normalize, noise, sink))
    }

    pub(crate) fn predict_blocks(
        &self,
        table: &Table,
        normalize: bool,
        noise: Option<f64>,
        sink: Sink,
    ) -> Result<()> {
        self.check_noise(noise)?;
        let params: Vec<f64> = converted(&self.params);
        let level = Level::new(self.record.settings.lowest_noise(), &self.frame.variances);
        let log_mass = if normalize { self.log_mass(&params, &level)? } else { 0.0 };
        let mut names: Vec<String> = self.has_density().then(|| "log_density".into()).into_iter().collect();
        for prefix in ["score"].into_iter().chain(noise.map(|_| "denoised")) {
            names.extend(titles(prefix, self.columns()));
        }
        let compute = |block: &Block| {
            let (mut field, rows) = (Field::new(&self.model, &params), self.frame.encode(&block.columns));
            let out = field.at(&level, &level.whitened(&rows));
            let mut values: Vec<f64> = out.log_densities.iter().map(|it| it - log_mass).collect();
            values.extend(self.frame.decode_gradients(&level.whitened(&out.scores)).concat());
            for row in self.frame.off_subspace(&block.columns, &rows) {
                values[row..].iter_mut().step_by(block.len()).for_each(|value| *value = f64::NAN);
                if self.has_density() {
                    values[row] = f64::NEG_INFINITY;
                }
            }
            if let Some(sigma) = noise {
                values.extend(self.frame.decode(&self.denoised(&mut field, rows, sigma)).concat());
            }
            Ok(values)
        };
        map_rows(table, &ColumnNames::plain(self.columns()), false, &names, &compute, sink)
    }

    fn check_noise(&self, noise: Option<f64>) -> Result<()> {
        Setting::Noise.check_positive(noise)?;
        match noise.zip(self.record.settings.noise_levels.first()) {
            Some((sigma, highest)) if sigma > *highest => Err(invalid!(
                "{} is in standard deviations of each column, and {sigma} is above the highest level that the \
                 network learned, {highest:.3}; divide the noise by the standard deviation",
                Setting::Noise
            )),
            _ => Ok(()),
        }
    }

    /// In the data's units.
    fn log_mass(&self, params: &[f64], level: &Level<f64>) -> Result<f64> {
        let d = self.frame.dimension();
        if !self.has_density() {
            return Err(invalid!(
                "a score network has no density to normalise; train with {}",
                Setting::Net.to("energy")
            ));
        } else if d < self.columns().len() {
            return Err(invalid!(
                "linearly dependent columns have no joint density to normalise; train without one of them"
            ));
        }
        let log_density = |columns: &[Vec<f64>]| -> Vec<f64> {
            let (mut field, points) = (Field::new(&self.model, params), transposed(columns).concat());
            points.chunks(256 * d).flat_map(|points| field.at(level, points).log_densities.clone()).collect()
        };
        let found = match Normalizer::new(&Domain::Real, &vec![[0.0, 1.0]; d]) {
            Some(normalizer) => normalizer.search(&log_density, 1 << 14, &[]).map(|it| it.log_mass),
            None => self.log_mass_by_particles(params, level)?,
        };
        let irregular =
            message!("the network's density is too irregular to integrate; leave out {}", Setting::Normalize);
        let found = found.ok_or_else(|| failure!(Unavailable, "{}", irregular))?;
        let log_volume: f64 =
            self.frame.scales.iter().zip(&level.whitening).map(|(scale, it)| scale.ln() - it.ln()).sum();
        Ok(found + log_volume)
    }

    /// For a denoising network, the mean of the clean row given the noisy one: y + σ²s(y, σ), by Tweedie's formula.
    /// Others do not know the smoothed score, and give the mode.
    fn denoised(&self, field: &mut Field<f64>, rows: Vec<f64>, sigma: f64) -> Vec<f64> {
        let lowest = self.record.settings.lowest_noise();
        if lowest == 0.0 {
            return self.likeliest(field, &rows, sigma);
        }
        let level = Level::new(sigma.max(lowest), &self.frame.variances);
        let scores = level.whitened(&field.at(&level, &level.whitened(&rows)).scores);
        rows.iter().zip(scores).map(|(y, score)| y + sigma * sigma * score).collect()
    }

    /// Climbs log q(x) − ‖x − y‖²/2σ² from y by proximal gradient steps, each row with a step size of its own.
    fn likeliest(&self, field: &mut Field<f64>, rows: &[f64], sigma: f64) -> Vec<f64> {
        let (level, d) = (Level::new(0.0, &self.frame.variances), self.frame.dimension());
        let stiffness: Vec<f64> =
            self.frame.variances.iter().map(|it| (it / (sigma * sigma)).min(1e100)).collect();
        let noisy = level.whitened(rows);
        let (mut best, mut trial, mut scores) = (noisy.clone(), noisy.clone(), vec![0.0; rows.len()]);
        // Each row's height so far, and its step size.
        let mut climbs = vec![(f64::NEG_INFINITY, 1.0 / self.record.information); rows.len() / d];
        for _ in 0..CLIMB_STEPS {
            let (out, mut is_moving) = (field.at(&level, &trial), false);
            for (row, (height, size)) in climbs.iter_mut().enumerate() {
                let span = row * d..(row + 1) * d;
                let axes = || span.clone().zip(&stiffness);
                let strain: f64 = axes().map(|(at, k)| k * (trial[at] - noisy[at]).powi(2)).sum();
                let reached = out.log_densities[row] - strain / 2.0;
                if reached > *height {
                    (*height, *size) = (reached, *size * 1.2);
                    best[span.clone()].copy_from_slice(&trial[span.clone()]);
                    scores[span.clone()].copy_from_slice(&out.scores[span.clone()]);
                } else {
                    *size /= 3.0;
                }
                for (at, k) in axes() {
                    trial[at] = (best[at] + *size * (scores[at] + k * noisy[at])) / (1.0 + *size * k);
                    is_moving |= (trial[at] - best[at]).abs() > 1e-7;
                }
            }
            if !is_moving {
                break;
            }
        }
        level.unwhitened(&best)
    }
}
