//! Between a table's columns and a domain's coordinates: checks, units and conventions.

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

use super::{Domain, Level, Surface};
use crate::base::{Message, Result, Setting, listed};

/// How far inside a row on the boundary is placed, so that the objective takes its limit there.
const SIMPLEX_FLOOR: f64 = 1e-30;
/// A column may have very small units.
const FLAT_FLOOR: f64 = 1e-60;
const SKIP: &str = "write NA to leave the row out";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Coding {
    pub domain: Domain,
    pub degrees: bool,
    /// Two columns, in degrees, stand for a point of the ordinary sphere.
    pub lat_lon: bool,
    /// Each binary column's values for −1 and +1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<[Level; 2]>,
}

impl Coding {
    pub fn dimension(&self, columns: usize) -> usize {
        if self.lat_lon { 3 } else { columns }
    }

    /// The radians in the unit of the data's angles.
    pub fn angle_unit(&self) -> f64 {
        if self.degrees || self.lat_lon { PI / 180.0 } else { 1.0 }
    }

    /// Fails unless the units and the number of columns suit the domain.
    pub fn check(&self, columns: &[String]) -> Result<()> {
        let (Self { domain, degrees, lat_lon, .. }, given) = (self, listed(columns));
        let choose = message!("choose with {}", Setting::Columns);
        Err(match domain {
            Domain::Sphere if *lat_lon && columns.len() != 2 => invalid!(
                "{} needs a latitude and a longitude, but the columns are {given}; {}",
                Setting::LatLon,
                choose
            ),
            Domain::Sphere if *lat_lon => return Ok(()),
            _ if *lat_lon => {
                invalid!("{} gives points on the sphere, but the model is on {domain}", Setting::LatLon)
            }
            Domain::Product(parts) if parts.len() != columns.len() => {
                invalid!(
                    "the domain has {} columns, but the model was given {given}; {}",
                    parts.len(),
                    choose
                )
            }
            _ if domain.has_angles() => return Ok(()),
            _ if *degrees => invalid!(
                "{} is for angles, on {}, but the model is on {domain}",
                Setting::Degrees,
                Setting::Domain.to("torus")
            ),
            Domain::Polygon(_) if columns.len() != 2 => {
                invalid!("a polygon needs two columns, but was given {given}; {}", choose)
            }
            Domain::Sphere | Domain::Simplex if columns.len() < 2 => invalid!(
                "{domain} needs two columns or more, but was given {given}; list them all with {}",
                Setting::Columns
            ),
            _ => return Ok(()),
        })
    }

    /// Turns the first of `values`, which are the columns `names`, into coordinates. NaN stays missing.
    pub fn decode(&self, names: &[String], lines: &[u64], values: &mut Vec<Vec<f64>>) -> Result<()> {
        if matches!(self.domain, Domain::Real | Domain::Binary) {
            return Ok(());
        }
        if self.lat_lon {
            values.insert(2, vec![0.0; lines.len()]);
        }
        let mut point = vec![0.0; self.dimension(names.len())];
        for (row, line) in lines.iter().enumerate() {
            point.iter_mut().zip(&*values).for_each(|(value, column)| *value = column[row]);
            if point.iter().any(|value| value.is_nan()) {
                continue;
            }
            self.decode_point(&mut point).map_err(|(column, fault)| {
                let one = |column: usize| format!("column `{}`", names[column]);
                let place = column.map_or_else(|| format!("columns {}", listed(names)), one);
                invalid!("line {line}, {place}: {}", fault)
            })?;
            point.iter().zip(&mut *values).for_each(|(value, column)| column[row] = *value);
        }
        Ok(())
    }

    fn decode_cell(&self, domain: &Domain, value: &mut f64) -> Result<(), Message> {
        let [lower, upper] = domain.range();
        match domain {
            // 2π may have been rounded up.
            Domain::Torus if !self.degrees && value.abs() > 6.3 => {
                return Err(message!("is beyond ±2π, so it is not in radians; give {}", Setting::Degrees));
            }
            Domain::Torus => *value *= self.angle_unit(),
            Domain::Counts if !(0.0..=1e12).contains(value) || value.fract() != 0.0 => {
                return Err(message!(
                    "is not a count, which is a whole number from 0 to 1e12; correct it, or {SKIP}"
                ));
            }
            Domain::Whole { .. } if !(lower..=upper.min(1e12)).contains(value) || value.fract() != 0.0 => {
                return Err(message!("is not among {domain}; correct it, or {SKIP}"));
            }
            _ if !(lower..=upper).contains(value) => {
                let rescale = if *value > upper { " rescale the column (percentages by 100)," } else { "" };
                return Err(message!(
                    "is outside {domain}; correct it, {SKIP},{rescale} or choose another model or domain"
                ));
            }
            _ => {}
        }
        Ok(())
    }

    /// An error names the column at fault, if it is a single one.
    fn decode_point(&self, point: &mut [f64]) -> Result<(), (Option<usize>, Message)> {
        let require = |point: &[f64], holds: &dyn Fn(usize, f64) -> bool, fault: &dyn Fn() -> Message| {
            let broken = (0..point.len()).find(|column| !holds(*column, point[*column]));
            broken.map_or(Ok(()), |column| Err((Some(column), message!("{} {}", point[column], fault()))))
        };
        if self.domain.is_box() {
            for (column, value) in point.iter_mut().enumerate() {
                self.decode_cell(self.domain.axis(column), value)
                    .map_err(|fault| (Some(column), message!("{value} {}", fault)))?;
            }
        }
        match &self.domain {
            Domain::Polygon(polygon) => {
                let (at, [low, high]) = ([point[0], point[1]], polygon.range());
                if !polygon.contains(at) && polygon.distance(at) > 1e-12 * low.abs().max(high.abs()) {
                    let fault = message!(
                        "{at:?} is outside the polygon; correct it, or check the polygon's units and the order of its columns"
                    );
                    return Err((None, fault));
                }
            }
            Domain::Sphere if self.lat_lon => {
                let fault = "is not a latitude, which lies within ±90";
                let fault = || message!("{fault}; {} takes the latitude first", Setting::Columns);
                require(&point[..1], &|_, latitude| latitude.abs() <= 90.0, &fault)?;
                require(&point[..2], &|_, longitude| longitude.abs() <= 360.0, &|| {
                    "is not a longitude, which lies within ±360".into()
                })?;
                let [(sin_lat, cos_lat), (sin_lon, cos_lon)] =
                    [point[0], point[1]].map(|it| it.to_radians().sin_cos());
                point.copy_from_slice(&[cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]);
            }
            Domain::Sphere => {
                // Twice what rounding to three decimals can do.
                let length = Surface::Sphere.length(point);
                if (length - 1.0).abs() > 1e-3 * (point.len() as f64).sqrt() {
                    let fault = message!(
                        "the vector has length {length:.4}, but the sphere needs unit length. Divide each row by its \
                         length, check {}, or give {} for latitude and longitude",
                        Setting::Columns,
                        Setting::LatLon
                    );
                    return Err((None, fault));
                }
                Surface::Sphere.retract(point);
            }
            Domain::Simplex => {
                let fault = || {
                    message!("is negative, which a part of a composition cannot be; correct it, or {SKIP}")
                };
                require(point, &|_, part| part >= 0.0, &fault)?;
                if !Surface::Simplex.length(point).is_normal() {
                    return Err((None, message!("the parts add up to zero or overflow; {SKIP}")));
                }
                Surface::Simplex.retract(point);
            }
            _ => {}
        }
        Ok(())
    }

    /// Each bound of a column, and the nearest value inside at which a formula can be evaluated.
    pub fn floors(&self, column: usize) -> Vec<[f64; 2]> {
        let floors = match (&self.domain, self.domain.axis(column).bounds()) {
            (Domain::Simplex, _) => vec![[0.0, SIMPLEX_FLOOR]],
            (_, Some([lower, upper])) => {
                vec![
                    [lower, lower.next_up().max(lower + FLAT_FLOOR)],
                    [upper, upper.next_down().min(upper - FLAT_FLOOR)],
                ]
            }
            _ => Vec::new(),
        };
        floors.into_iter().filter(|[bound, _]| bound.is_finite()).collect()
    }

    /// Moves coordinates that lie on the boundary to their floors.
    pub fn step_inside(&self, coordinates: &mut [Vec<f64>]) {
        for (column, values) in coordinates.iter_mut().enumerate() {
            for [bound, floor] in self.floors(column) {
                values.iter_mut().filter(|value| **value == bound).for_each(|value| *value = floor);
            }
        }
    }

    /// A binary column's values for −1 and +1.
    pub fn pair(&self, column: usize) -> Option<&[Level; 2]> {
        let is_spin = |it: &Domain| *it == Domain::Binary;
        match &self.domain {
            Domain::Product(parts) if parts.get(column).is_some_and(is_spin) => {
                self.levels.get(parts[..column].iter().filter(|it| is_spin(it)).count())
            }
            Domain::Product(_) => None,
            _ => self.levels.get(column),
        }
    }

    /// Those of these columns that are binary.
    pub fn spins<'a>(&self, columns: &'a [String]) -> Vec<&'a String> {
        columns
            .iter()
            .enumerate()
            .filter(|it| *self.domain.axis(it.0) == Domain::Binary)
            .map(|it| it.1)
            .collect()
    }

    /// An angle in the data's unit, within half a turn of zero or, if `unsigned`, from zero to a full turn.
    pub fn wrap(&self, angle: f64, unsigned: bool) -> f64 {
        let turn = if self.angle_unit() == 1.0 { TAU } else { 360.0 };
        angle - turn * if unsigned { (angle / turn).floor() } else { (angle / turn).round() }
    }

    /// The inverse of [`Self::decode`].
    pub fn encode(&self, mut coordinates: Vec<Vec<f64>>, unsigned: bool) -> Vec<Vec<f64>> {
        let angle = |radians: f64| self.wrap(radians / self.angle_unit(), unsigned);
        match &coordinates[..] {
            [x, y, z] if self.lat_lon => {
                let latitudes = (0..x.len()).map(|row| z[row].atan2(x[row].hypot(y[row])).to_degrees());
                return vec![latitudes.collect(), x.iter().zip(y).map(|(x, y)| angle(y.atan2(*x))).collect()];
            }
            _ => {}
        }
        for column in self.domain.angles(coordinates.len()) {
            coordinates[column].iter_mut().for_each(|it| *it = angle(*it));
        }
        for (spins, pair) in
            coordinates.iter_mut().enumerate().filter_map(|(k, it)| Some((it, self.pair(k)?)))
        {
            let [low, high] =
                if let [Level::Number(low), Level::Number(high)] = pair { [*low, *high] } else { [0.0, 1.0] };
            spins.iter_mut().for_each(|it| *it = if *it < 0.0 { low } else { high });
        }
        coordinates
    }

    /// Which values are which spins, for a person to read.
    pub fn describe_levels(&self, columns: &[String]) -> Option<String> {
        let mut groups: Vec<(&[Level; 2], Vec<&String>)> = Vec::new();
        for (pair, column) in self.levels.iter().zip(self.spins(columns)) {
            match groups.iter_mut().find(|(known, _)| *known == pair) {
                Some((_, members)) => members.push(column),
                None => groups.push((pair, vec![column])),
            }
        }
        let place = |members: &[&String]| {
            if groups.len() > 1 { format!(" in {}", listed(members)) } else { String::new() }
        };
        let parts = groups
            .iter()
            .map(|([low, high], members)| format!("{low} is −1 and {high} is +1{}", place(members)));
        parts.reduce(|all, next| format!("{all}; {next}"))
    }

    /// For each column of text that [`Self::encode`] gives as 0 and 1, what those stand for.
    pub fn labels(&self) -> Vec<Option<[String; 2]>> {
        let texts = |pair: &[Level; 2]| pair.each_ref().map(Level::to_string);
        let count = if self.levels.is_empty() { 0 } else { self.levels.len().max(self.domain.parts().len()) };
        (0..count)
            .map(|column| self.pair(column).filter(|it| matches!(it[0], Level::Text(_))).map(texts))
            .collect()
    }
}
