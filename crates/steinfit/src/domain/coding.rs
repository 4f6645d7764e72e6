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
    /// On spins, each column's values for −1 and +1.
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
            Domain::Torus => return Ok(()),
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

    /// An error names the column at fault, if it is a single one.
    fn decode_point(&self, point: &mut [f64]) -> Result<(), (Option<usize>, Message)> {
        let require = |point: &[f64], holds: &dyn Fn(usize, f64) -> bool, fault: &dyn Fn() -> Message| {
            let broken = (0..point.len()).find(|column| !holds(*column, point[*column]));
            broken.map_or(Ok(()), |column| Err((Some(column), message!("{} {}", point[column], fault()))))
        };
        match (&self.domain, self.domain.bounds()) {
            (domain, Some([lower, upper])) if point.iter().any(|value| !(lower..=upper).contains(value)) => {
                let is_above = point.iter().any(|it| *it > upper);
                let rescale = if is_above { " rescale the column (percentages by 100)," } else { "" };
                let fault = || {
                    message!(
                        "is outside {domain}; correct it, {SKIP},{rescale} or choose another model or domain"
                    )
                };
                require(point, &|_, value| (lower..=upper).contains(&value), &fault)?;
            }
            (Domain::Polygon(polygon), _) => {
                let (at, [low, high]) = ([point[0], point[1]], polygon.range());
                if !polygon.contains(at) && polygon.distance(at) > 1e-12 * low.abs().max(high.abs()) {
                    let fault = message!(
                        "{at:?} is outside the polygon; correct it, or check the polygon's units and the order of its columns"
                    );
                    return Err((None, fault));
                }
            }
            (Domain::Counts, _) => {
                let fault = || {
                    message!("is not a count, which is a whole number from 0 to 1e12; correct it, or {SKIP}")
                };
                require(point, &|_, count| (0.0..=1e12).contains(&count) && count.fract() == 0.0, &fault)?;
            }
            (Domain::Torus, _) => {
                // 2π may have been rounded up.
                require(point, &|_, angle| self.degrees || angle.abs() <= 6.3, &|| {
                    message!("is beyond ±2π, so it is not in radians; give {}", Setting::Degrees)
                })?;
                point.iter_mut().for_each(|angle| *angle *= self.angle_unit());
            }
            (Domain::Sphere, _) if self.lat_lon => {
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
            (Domain::Sphere, _) => {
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
            (Domain::Simplex, _) => {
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
    pub fn floors(&self) -> Vec<[f64; 2]> {
        let floors = match (&self.domain, self.domain.bounds()) {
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
        for [bound, floor] in self.floors() {
            coordinates.iter_mut().flatten().filter(|it| **it == bound).for_each(|it| *it = floor);
        }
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
            _ if self.domain == Domain::Torus => {
                coordinates.iter_mut().flatten().for_each(|it| *it = angle(*it))
            }
            _ => {}
        }
        for (spins, pair) in coordinates.iter_mut().zip(&self.levels) {
            let [low, high] =
                if let [Level::Number(low), Level::Number(high)] = pair { [*low, *high] } else { [0.0, 1.0] };
            spins.iter_mut().for_each(|it| *it = if *it < 0.0 { low } else { high });
        }
        coordinates
    }

    /// Which values are which spins, for a person to read.
    pub fn describe_levels(&self, columns: &[String]) -> Option<String> {
        let mut groups: Vec<(&[Level; 2], Vec<&String>)> = Vec::new();
        for (pair, column) in self.levels.iter().zip(columns) {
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
        self.levels.iter().map(|pair| matches!(pair[0], Level::Text(_)).then(|| texts(pair))).collect()
    }
}
