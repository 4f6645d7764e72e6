//! The fitted mean and quantiles at given covariates, with intervals.

use std::sync::OnceLock;

use steinfit_expr::Range;

use super::Fit;
use super::delta::Delta;
use crate::base::linalg::range;
use crate::base::{ParallelMap, Result, Setting, listed};
use crate::data::{Block, RowValues, Sink, Table, collect, map_rows, members};
use crate::domain::{Domain, Level};
use crate::normalize::{Marginal, Marginals, Quantile, Sloped};

const ANY: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
const BLANK: [f64; 3] = [f64::NAN; 3];
const MAX_QUANTILES: usize = 1000;
/// Nearer to 0 or 1, the error of an integral would show.
const SMALLEST_SHARE: f64 = 1e-8;

impl Fit {
    /// The model's `mean`, if that is asked for, and its quantiles, such as `q1` for the share 0.01. Each comes with
    /// the `_lower` and `_upper` ends of its own interval, and for several columns with `_NAME` before that.
    ///
    /// There is a row for each row of `at`, which needs only the covariates. Without covariates it may be left out.
    /// On a circle or a sphere the mean is the mean direction. A mean that does not exist is NaN.
    pub fn summarize(&self, at: Option<&Table>, mean: bool, quantiles: &[f64]) -> Result<RowValues> {
        collect(|sink| self.summarize_blocks(at, mean, quantiles, sink))
    }

    pub(crate) fn summarize_blocks(
        &self,
        at: Option<&Table>,
        mean: bool,
        shares: &[f64],
        sink: Sink,
    ) -> Result<()> {
        let (names, (fit, delta)) = (self.summary_names(mean, shares)?, self.with_runaways());
        let law = fit.law()?;
        let covariates = &self.0.names.covariates;
        let row = |marginals: &Marginals, covariates: &[f64]| -> Result<Vec<f64>> {
            let mut cells = Vec::new();
            if mean {
                cells.extend(self.means(&marginals.at(covariates, &[])?, &delta));
            }
            if !shares.is_empty() {
                cells.extend(self.quantiles(&marginals.at(covariates, shares)?, shares, &delta));
            }
            Ok(cells.concat())
        };
        let shared = covariates.is_empty().then(|| row(&Marginals::new(&law, &[])?, &[])).transpose()?;
        let repeated = |row: &[f64], lines: Vec<u64>| {
            let columns = row.iter().map(|it| vec![*it; lines.len()]).collect();
            RowValues { lines, names: names.clone(), columns }
        };
        let table = match (at, shared) {
            (Some(table), None) => table,
            (None, None) => {
                return Err(invalid!(
                    "the model is conditional on {}; give a table of them",
                    listed(covariates)
                ));
            }
            (_, Some(row)) => {
                let _ = sink(repeated(&row, at.map_or(Ok(vec![1]), Table::lines)?));
                return Ok(());
            }
        };
        let marginals = OnceLock::new();
        let compute = |block: &Block| {
            if marginals.get().is_none() {
                let _ = marginals.set(Marginals::new(&law, &block.point(0))?);
            }
            let (marginals, groups) = (marginals.get().expect("it has been set"), members(block));
            let found: Vec<Result<_>> =
                groups.iter().par_map(|rows| row(marginals, &block.point(rows[0]))).collect();
            let mut columns = vec![0.0; names.len() * block.len()];
            for (rows, cells) in groups.iter().zip(found) {
                for (column, cell) in columns.chunks_mut(block.len()).zip(cells?) {
                    rows.iter().for_each(|row| column[*row] = cell);
                }
            }
            Ok(columns)
        };
        map_rows(table, &self.0.names.for_covariates(), false, &names, &compute, sink)
    }

    fn summary_names(&self, mean: bool, shares: &[f64]) -> Result<Vec<String>> {
        let (columns, domain) = (&self.0.names.columns, &self.0.names.coding.domain);
        if !mean && shares.is_empty() {
            return Err(invalid!("ask for {} or {}", Setting::Mean, Setting::Quantile));
        } else if !shares.is_empty() && (*domain == Domain::Sphere || *domain == Domain::Torus) {
            return Err(invalid!("directions have no order, and so no quantiles; use {}", Setting::Mean));
        }
        Setting::Quantile.check_count(Some(shares.len()), 0, MAX_QUANTILES)?;
        let mut stems: Vec<String> = mean.then(|| "mean".into()).into_iter().collect();
        for share in shares {
            let rule =
                format!("lie between 0 and 1, as 0.05 does, and 1e-8 or more from both, but is {share}");
            Setting::Quantile.require((SMALLEST_SHARE..=1.0 - SMALLEST_SHARE).contains(share), &rule)?;
            let stem = format!("q{}", (share * 1e12).round() / 1e10);
            Setting::Quantile.require(!stems.contains(&stem), &format!("not list {share} twice"))?;
            stems.push(stem);
        }
        let titles = stems.iter().flat_map(|it| crate::data::titles(it, columns));
        Ok(titles.flat_map(|it| ["", "_lower", "_upper"].map(|end| format!("{it}{end}"))).collect())
    }

    /// What a column can be.
    fn column_bounds(&self, column: usize) -> [f64; 2] {
        let coding = &self.0.names.coding;
        match coding.pair(column) {
            Some([Level::Number(low), Level::Number(high)]) => range([*low, *high]),
            Some(_) => [0.0, 1.0],
            None => coding.domain.axis(column).range(),
        }
    }

    fn means(&self, marginal: &Marginal, delta: &Delta) -> Vec<[f64; 3]> {
        let (coding, unsigned) = (&self.0.names.coding, self.0.settings.unsigned_angles);
        let mean_of = |column: &[f64], part: fn(f64) -> f64| {
            marginal.mean(&column.iter().map(|it| part(*it)).collect::<Vec<_>>())
        };
        // The interval runs on past the seam, so that its ends stay in order.
        let angle = |rise: &Sloped, run: &Sloped| {
            let (square, unit) = (rise.value.powi(2) + run.value.powi(2), coding.angle_unit());
            let value = coding.wrap(rise.value.atan2(run.value) / unit, unsigned);
            let parts = [(run.value / square / unit, rise), (-rise.value / square / unit, run)];
            length(&[rise, run]).map_or(BLANK, |_| delta.ends(&Sloped::of(value, &parts), unbounded(ANY)))
        };
        match coding.domain {
            Domain::Sphere => {
                let means: Vec<Sloped> = marginal.points.iter().map(|it| marginal.mean(it)).collect();
                let Some(whole) = length(&means.iter().collect::<Vec<_>>()) else {
                    return vec![BLANK; self.columns().len()];
                };
                if let ([x, y, z], true) = (&means[..], coding.lat_lon) {
                    let across = length(&[x, y]).unwrap_or(Sloped::of(0.0, &[(0.0, x)]));
                    let (degrees, square) = (1f64.to_degrees(), whole.value.powi(2));
                    let parts =
                        [(degrees * across.value / square, z), (-degrees * z.value / square, &across)];
                    let latitude = Sloped::of(degrees * z.value.atan2(across.value), &parts);
                    return vec![delta.ends(&latitude, unbounded([-90.0, 90.0])), angle(y, x)];
                }
                let unit = |it: &Sloped| {
                    let value = it.value / whole.value;
                    let parts = [(whole.value.recip(), it), (-value / whole.value, &whole)];
                    delta.ends(&Sloped::of(value, &parts), unbounded([-1.0, 1.0]))
                };
                means.iter().map(unit).collect()
            }
            _ => {
                let mean = |(column, values): (usize, &Vec<f64>)| {
                    if *coding.domain.axis(column) == Domain::Torus {
                        let [sin, cos] =
                            [f64::sin, f64::cos].map(|part| mean_of(&marginal.points[column], part));
                        return angle(&sin, &cos);
                    }
                    let bounds = self.column_bounds(column);
                    let exists = bounds.iter().all(|it| it.is_finite()) || marginal.has_mean(values);
                    if exists {
                        delta.ends(&marginal.mean(values), Range { bounds, limits: bounds })
                    } else {
                        BLANK
                    }
                };
                coding.encode(marginal.points.clone(), unsigned).iter().enumerate().map(mean).collect()
            }
        }
    }

    fn quantiles(&self, marginal: &Marginal, shares: &[f64], delta: &Delta) -> Vec<[f64; 3]> {
        let columns = self.0.names.coding.encode(marginal.points.clone(), false);
        let quantile =
            |column: usize, place: usize| match marginal.quantile(&columns[column], (place, shares[place])) {
                Quantile::Smooth(it) => {
                    let bounds = self.column_bounds(column);
                    delta.ends(&it, Range { bounds, limits: bounds })
                }
                // The interval of the share below, turned into one of values (Woodruff, 1952).
                Quantile::Ranked(below, ranked) => {
                    let odds = |share: f64| share / (1.0 - share);
                    let [own, low, high] =
                        delta.ends(&below, Range { bounds: [0.0, 1.0], limits: [0.0, 1.0] }).map(odds);
                    [own, high, low].map(|end| {
                        let wanted = odds(shares[place]) * if end == own { 1.0 } else { own / end };
                        let reached =
                            ranked.partition_point(|it| it.1 < 1.0 && odds(it.1) < wanted * (1.0 - 1e-12));
                        if end.is_nan() { end } else { ranked[reached.min(ranked.len() - 1)].0 }
                    })
                }
            };
        let pairs = (0..shares.len()).flat_map(|place| (0..columns.len()).map(move |column| (column, place)));
        let is_angle = |column: usize| *self.0.names.coding.domain.axis(column) == Domain::Torus;
        pairs.map(|(column, place)| if is_angle(column) { BLANK } else { quantile(column, place) }).collect()
    }
}

/// An interval that is symmetric, and then cut at these bounds.
fn unbounded(bounds: [f64; 2]) -> Range {
    Range { bounds, limits: ANY }
}

/// Of a mean vector; `None` if it cannot be told from zero, and so has no direction.
fn length(parts: &[&Sloped]) -> Option<Sloped> {
    let length = parts.iter().map(|it| it.value.powi(2)).sum::<f64>().sqrt();
    let noise = parts.iter().map(|it| it.noise).sum::<f64>().sqrt();
    let partials: Vec<(f64, &Sloped)> = parts.iter().map(|it| (it.value / length, *it)).collect();
    (length > 1e-6 + 4.0 * noise).then(|| Sloped::of(length, &partials))
}
