//! A table's rows, as a report shows them.

use std::f64::consts::{PI, TAU};

use steinfit_io::{Field, Values};

use crate::base::show::to_precision;
use crate::base::{Error, Monitor, Result, Warning};
use crate::data::{Chunk, ColumnNames, Table, load};
use crate::domain::{Domain, Level};

/// The columns that a result uses, and their domain.
pub struct Variables {
    pub(crate) names: ColumnNames,
    pub(crate) unsigned_angles: bool,
    pub(crate) imputer: Option<Imputer>,
}

/// From a table and a seed, it gives a random sample of the rows with their incomplete cells drawn.
pub(crate) type Imputer = Box<dyn Fn(&Table, u64) -> Result<Chunk> + Send + Sync>;

/// A domain, as a plot sees it.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Space {
    /// Every column lies between these ends.
    Flat([f64; 2]),
    Polygon(Vec<Vec<[f64; 2]>>),
    Sphere,
    Torus,
    Simplex,
    Binary,
    Counts,
    /// One for each column.
    Product(Vec<Space>),
}

impl Space {
    fn of(domain: &Domain) -> Self {
        match domain {
            Domain::Polygon(polygon) => Self::Polygon(polygon.rings.clone()),
            Domain::Sphere => Self::Sphere,
            Domain::Torus => Self::Torus,
            Domain::Simplex => Self::Simplex,
            Domain::Binary => Self::Binary,
            Domain::Counts | Domain::Whole { .. } => Self::Counts,
            Domain::Product(parts) => Self::Product(parts.iter().map(Self::of).collect()),
            flat => Self::Flat(flat.range()),
        }
    }

    /// That of one column.
    pub fn axis(&self, column: usize) -> &Self {
        if let Self::Product(parts) = self { parts.get(column).unwrap_or(self) } else { self }
    }
}

/// A table's complete rows in random order, or a bounded random sample of them.
pub struct Data {
    /// The domain.
    pub space: Space,
    /// The names of the modelled columns.
    pub columns: Vec<String>,
    /// The names of the covariates.
    pub covariates: Vec<String>,
    /// For each covariate, the levels whose places are its values; none unless it is a factor.
    pub levels: Vec<Vec<String>>,
    /// Those columns and then the covariates, in the units that draws have.
    pub values: Vec<Vec<f64>>,
    /// If some are censored or missing, the bounds of each row's first cell. Such cells' values are draws from the fit.
    pub bounds: Vec<[f64; 2]>,
    /// Each row's weight, which is positive.
    pub weights: Vec<f64>,
    /// How many rows there were to sample from.
    pub rows: usize,
    /// The range of an angle, in the data's unit.
    pub turn: [f64; 2],
    /// Whether the columns are latitude and longitude.
    pub lat_lon: bool,
    /// For each binary column, the value that stands for +1 and its label.
    pub spins_up: Vec<(f64, String)>,
    /// Tells these rows from others.
    pub fingerprint: String,
    /// From reading them.
    pub warnings: Vec<Warning>,
    names: ColumnNames,
}

impl Data {
    /// A table of these columns of covariates, which are coded as `values` are.
    pub fn table_of(&self, covariates: Vec<Vec<f64>>) -> Result<Table> {
        let column = |(name, values, labels): (String, Vec<f64>, Vec<String>)| match labels.is_empty() {
            true => (name, Values::Numbers(std::sync::Arc::new(values))),
            false => (name, Values::Text(values.iter().map(|it| *it as i64).collect(), labels)),
        };
        let columns = self.names.covariates_as_read(covariates).into_iter().map(column).collect();
        Ok(Table(steinfit_io::Table::from_values(columns)?, None))
    }

    /// The radians in the unit of the angles.
    pub fn angle_unit(&self) -> f64 {
        TAU / (self.turn[1] - self.turn[0])
    }
}

impl Variables {
    /// Those of a network.
    pub fn on_the_whole_space(columns: &[String]) -> Self {
        Self { names: ColumnNames::plain(columns), unsigned_angles: false, imputer: None }
    }

    /// With the covariates of another fit of the same rows.
    pub fn joined(mut self, Self { names: other, .. }: &Self) -> Self {
        let new: Vec<String> =
            other.covariates.iter().filter(|it| !self.names.covariates.contains(it)).cloned().collect();
        self.names.covariates.extend(new);
        self.names.sources.extend(other.sources.clone());
        self
    }

    /// Fails as a fit would on a table that does not suit the domain.
    pub fn read(&self, table: &Table, seed: u64) -> Result<Data> {
        let names = &ColumnNames { incomplete: self.names.incomplete_in(table), ..self.names.clone() };
        let (coding, (rows, warnings)) = (&names.coding, load(table, names, seed, &Monitor::default())?);
        let imputed =
            self.imputer.as_ref().filter(|_| rows.layout().bounded).map(|it| it(table, seed)).transpose()?;
        let (pilot, layout) = (imputed.as_ref().map_or_else(|| rows.pilot(), Chunk::block), rows.layout());
        let mut inputs = pilot.columns[..layout.inputs()].iter().map(|it| it.to_vec());
        let mut values =
            coding.encode(inputs.by_ref().take(layout.dimension).collect(), self.unsigned_angles);
        for (name, column) in names.columns.iter().zip(&mut values) {
            names.restore_levels(name, column);
        }
        values.extend(inputs);
        let half = if coding.angle_unit() == 1.0 { PI } else { 180.0 };
        let up = |[_, level]: &[Level; 2]| {
            (if let Level::Number(it) = level { *it } else { 1.0 }, level.to_string())
        };
        Ok(Data {
            space: Space::of(&coding.domain),
            columns: names.columns.clone(),
            covariates: names.covariates.clone(),
            levels: names
                .covariates
                .iter()
                .map(|it| names.levels(it).iter().map(Level::to_string).collect())
                .collect(),
            values,
            bounds: (0..pilot.len()).filter(|_| layout.bounded).map(|row| pilot.bounds(row)[0]).collect(),
            weights: (0..pilot.len()).map(|row| pilot.weight(row)).collect(),
            rows: rows.len(),
            turn: if self.unsigned_angles { [0.0, 2.0 * half] } else { [-half, half] },
            lat_lon: coding.lat_lon,
            spins_up: coding.levels.iter().map(up).collect(),
            fingerprint: rows.fingerprint.clone(),
            warnings,
            names: names.clone(),
        })
    }

    /// Whether a row may stand for several observations.
    pub fn is_weighted(&self) -> bool {
        self.names.weights.is_some()
    }

    /// The lines that a fit leaves out because their weight is zero, in order.
    pub fn unused_lines(&self, table: &Table) -> Result<Vec<u64>> {
        let mut lines = Vec::new();
        if let Some(name) = &self.names.weights {
            table.0.scan(&[Field::Number(table.find(name)?)], |batch| {
                let weights = batch.lines.iter().zip(&batch.values[0]);
                lines.extend(weights.filter(|(_, weight)| **weight == 0.0).map(|(line, _)| *line));
                Ok::<(), Error>(())
            })?;
        }
        Ok(lines)
    }

    /// The names of the `most` first columns, and what they hold on each of these lines.
    pub fn cells(
        &self,
        table: &Table,
        lines: &[u64],
        most: usize,
    ) -> Result<(Vec<String>, Vec<Vec<String>>)> {
        let is_own = |name: &&String| self.names.sources.get(*name).is_none_or(|it| it.lag == 0);
        let inputs: Vec<&String> = self.names.inputs().filter(is_own).take(most).collect();
        let names: Vec<String> = inputs.iter().map(|it| self.names.column_of(it).clone()).collect();
        let field = |(place, name): (usize, &String)| {
            let is_text = matches!(self.names.coding.pair(place), Some([Level::Text(_), _]))
                || matches!(self.names.levels(inputs[place]), [Level::Text(_), ..]);
            table.find(name).map(if is_text || self.names.is_censored() {
                Field::Label
            } else {
                Field::Number
            })
        };
        let fields: Vec<Field> = names.iter().enumerate().map(field).collect::<Result<_>>()?;
        let mut rows = vec![vec![f64::NAN; fields.len()]; lines.len()];
        let labels = table.0.scan(&fields, |batch| {
            for (row, line) in rows.iter_mut().zip(lines) {
                if let Ok(index) = batch.lines.binary_search(line) {
                    *row = batch.values.iter().map(|column| column[index]).collect();
                }
            }
            Ok::<(), Error>(())
        })?;
        let cell =
            |(value, labels): (&f64, &Vec<String>)| match (labels.get(*value as usize), value.to_string()) {
                (Some(label), _) if !value.is_nan() => label.clone(),
                _ if value.is_nan() => String::new(),
                (_, text) if text.len() <= 10 => text,
                _ => to_precision(*value, value / 1e3),
            };
        Ok((names, rows.iter().map(|row| row.iter().zip(&labels).map(cell).collect()).collect()))
    }
}
