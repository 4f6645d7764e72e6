//! The ordinary sphere, in Lambert's equal-area projection about the rows' mean direction.

use std::f64::consts::FRAC_PI_2;

use steinfit::api::Data;

use super::regions::{Regions, finish};
use super::{Cloud, outside_note};
use crate::Plot;
use crate::draw::{Anchor, DATA, Drawing, INK, Label, MUTED, Point, RULE, Rect, circle, round_step};
use crate::summary::{Column, evenly};

type Vector = [f64; 3];

fn dot(a: Vector, b: Vector) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Both are in degrees.
fn direction(latitude: f64, longitude: f64) -> Vector {
    let [(sin_lat, cos_lat), (sin_lon, cos_lon)] = [latitude, longitude].map(|it| it.to_radians().sin_cos());
    [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
}

/// Columns in the data's units, as unit vectors.
pub fn coordinates(data: &Data, columns: &[Vec<f64>]) -> Vec<Vec<f64>> {
    if !data.lat_lon {
        return columns.to_vec();
    }
    let directions = || columns[0].iter().zip(&columns[1]).map(|(lat, lon)| direction(*lat, *lon));
    (0..3).map(|axis| directions().map(|it| it[axis]).collect()).collect()
}

/// A cap of the sphere, drawn as a disc with north at the top.
struct View {
    latitude: f64,
    longitude: f64,
    /// The angle from the middle to the rim, in radians.
    reach: f64,
    /// East, north and outwards, at the middle.
    basis: [Vector; 3],
    centre: Point,
    radius: f64,
}

impl View {
    fn new([latitude, longitude]: [f64; 2], reach: f64, centre: Point, radius: f64) -> Self {
        let basis = [
            direction(0.0, longitude + 90.0),
            direction(latitude + 90.0, longitude),
            direction(latitude, longitude),
        ];
        Self { latitude, longitude, reach, basis, centre, radius }
    }

    /// The rim's distance from the middle, in the projection of the unit sphere.
    fn rim(&self) -> f64 {
        2.0 * (self.reach / 2.0).sin()
    }

    fn project(&self, vector: Vector) -> Option<Point> {
        let [east, north, out] = self.basis.map(|it| dot(it, vector));
        let scale = (2.0 / (1.0 + out)).sqrt() * self.radius / self.rim();
        (out >= self.reach.cos()).then(|| [self.centre[0] + scale * east, self.centre[1] - scale * north])
    }

    /// From shares of the disc's square. Its corners reach no farther than the antipode.
    fn locate(&self, shares: Point) -> Vector {
        let [x, y] = shares.map(|it| (2.0 * it - 1.0) * self.rim());
        let squared = x * x + y * y;
        let shrink = (1.0 - squared / 4.0).max(0.0).sqrt();
        [0, 1, 2]
            .map(|axis| dot([shrink * x, shrink * y, 1.0 - squared / 2.0], self.basis.map(|it| it[axis])))
    }

    fn draw_graticule(&self, drawing: &mut Drawing) {
        let reach = self.reach.to_degrees();
        let step_over = |span: f64| if span > 30.0 { 30.0 } else { round_step(span / 3.0) };
        let sideways = match self.latitude.abs() + reach < 90.0 {
            true => (self.reach.sin() / self.latitude.to_radians().cos()).asin().to_degrees(),
            false => 180.0,
        };
        let latitudes = [(self.latitude - reach).max(-90.0), (self.latitude + reach).min(90.0)];
        let longitudes = [self.longitude - sideways, self.longitude + sideways];
        let multiples = |[low, high]: [f64; 2], step: f64| {
            ((low / step).ceil() as i64..(high / step).ceil() as i64).map(move |it| it as f64 * step)
        };
        let place = |lat: f64, lon: f64| self.project(direction(lat, lon)).unwrap_or([f64::NAN; 2]);
        let label = |drawing: &mut Drawing, degrees: f64, [below, above]: [&str; 2], [x, y]: Point| {
            if (x - self.centre[0]).hypot(y - self.centre[1]) < self.radius - 22.0 {
                let size = (degrees.abs() * 1e3).round() / 1e3;
                let side = if size % 180.0 == 0.0 {
                    ""
                } else if degrees < 0.0 {
                    below
                } else {
                    above
                };
                let text = format!("{size}°{side}");
                drawing.text(Label::new(text, [x, y], Anchor::Middle).small(), MUTED);
            }
        };
        let (step, side_step) = (step_over(reach), step_over(sideways));
        // Labels run between the lines and away from the middle, where most rows are.
        let nearer_equator = self.latitude - 0.55 * reach * self.latitude.signum();
        let label_latitude = ((nearer_equator / step).floor() + 0.5) * step;
        let label_longitude = (((self.longitude - 0.3 * sideways) / side_step).floor() + 0.5) * side_step;
        let mut lines: Vec<Vec<Point>> = Vec::new();
        for latitude in multiples(latitudes, step).filter(|it| it.abs() < 90.0) {
            lines.push(evenly(longitudes, 240).into_iter().map(|it| place(latitude, it)).collect());
            label(drawing, latitude, ["S", "N"], place(latitude, label_longitude));
        }
        for longitude in multiples(longitudes, side_step) {
            lines.push(evenly(latitudes, 120).into_iter().map(|it| place(it, longitude)).collect());
            label(
                drawing,
                (longitude + 180.0).rem_euclid(360.0) - 180.0,
                ["W", "E"],
                place(label_latitude, longitude),
            );
        }
        drawing.lines(lines, 0.8, RULE.faded(0.45));
    }
}

pub fn plot(data: &Data, model: Option<&Regions>) -> Plot {
    let columns = coordinates(data, &data.values);
    let vector = |row: usize| [0, 1, 2].map(|axis| columns[axis][row]);
    let [x, y, z] =
        [0, 1, 2].map(|axis| Column { values: &columns[axis], weights: &data.weights }.mean_of(|it| it));
    let middle = [z.atan2(x.hypot(y)), y.atan2(x)].map(f64::to_degrees);
    let from_middle = |row: usize| dot(vector(row), direction(middle[0], middle[1])).clamp(-1.0, 1.0).acos();
    let angles: Vec<f64> = (0..data.weights.len()).map(from_middle).collect();
    let reach = (1.3 * Column { values: &angles, weights: &data.weights }.window()[1]).max(1e-3);

    let is_cap = reach < FRAC_PI_2;
    let (mut drawing, panel) = Drawing::single(if is_cap { 490.0 } else { 395.0 });
    let views = if is_cap {
        vec![View::new(middle, reach, panel.at([0.5, 0.5]), 238.0)]
    } else {
        let sides = [(middle, 0.25), ([-middle[0], middle[1] + 180.0], 0.75)];
        sides.map(|(middle, across)| View::new(middle, FRAC_PI_2, panel.at([across, 0.52]), 180.0)).into()
    };
    for (view, model) in views.iter().filter_map(|view| Some((view, model?))) {
        model.draw(&mut drawing, Rect::square(view.centre, view.radius), |it| view.locate(it));
    }
    let rims: Vec<Vec<Point>> = views.iter().map(|view| circle(view.centre, view.radius)).collect();
    drawing.keep_inside(&rims);
    drawing.outline(&rims, MUTED);
    let project = |vector: Vector| views.iter().find_map(|view| view.project(vector));
    let place = |row: usize| project(vector(row));
    for (view, side) in views.iter().zip(["near side", "far side"]) {
        view.draw_graticule(&mut drawing);
        if !is_cap {
            drawing.text(Label::new(side, [view.centre[0], view.centre[1] + 195.0], Anchor::Middle), INK);
        }
    }
    Cloud::of(data).scatter(&mut drawing, DATA, place);
    let mut remarks =
        String::from(" The projection keeps areas, and is centred on the rows’ mean direction.");
    if let [x, y, z] = &data.columns[..] {
        remarks += &format!(" Latitude rises towards {z}, and longitude runs from {x} towards {y}.");
    }
    let mut outside = outside_note(data, |row| place(row).is_some());
    outside.extend(model.map(|it| it.outside_note(|vector| project(vector).is_some())));
    finish(drawing, data, model, &remarks).noting(&outside)
}
