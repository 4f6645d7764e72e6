//! One angle: its histogram and the fitted density, standing on a circle.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use steinfit::api::{Data, Space};

use super::{LogDensity, density_plot, sampling_note};
use crate::Plot;
use crate::draw::{
    Anchor, Axis, DATA_FILL, Drawing, GRID, INK, Key, Label, MODEL, MUTED, RULE, TEXT_SIZE, circle, polar,
    shortened,
};
use crate::summary::{Column, evenly, largest};

const INNER: f64 = 110.0;
const OUTER: f64 = 235.0;

/// For one column on the torus, or two on the sphere. `model` is normalised.
pub fn plot(data: &Data, model: Option<LogDensity>) -> Plot {
    let (is_vector, unit) = (data.space == Space::Sphere, data.angle_unit());
    let angle = |row: usize| match is_vector {
        true => data.values[1][row].atan2(data.values[0][row]),
        false => data.values[0][row] * unit,
    };
    let angles: Vec<f64> = (0..data.weights.len()).map(|row| angle(row).rem_euclid(TAU)).collect();
    let column = Column { values: &angles, weights: &data.weights };
    let edges = evenly([0.0, TAU], if column.total() < 150.0 { 25 } else { 37 });
    let (heights, grid) = (column.histogram(&edges), evenly([0.0, TAU], 721));
    let points = match is_vector {
        true => [f64::cos, f64::sin].map(|part| grid.iter().map(|it| part(*it)).collect()).to_vec(),
        false => vec![grid.clone()],
    };
    let curve: Vec<f64> = model.map_or_else(Vec::new, |it| it(&points).into_iter().map(f64::exp).collect());
    let top = largest(heights.iter().chain(&curve));

    let (mut drawing, panel) = Drawing::single(2.0 * OUTER + 20.0);
    let (centre, is_compass) = (panel.at([0.5, 0.5]), unit != 1.0);
    let bearing = |angle: f64| if is_compass { FRAC_PI_2 - angle } else { angle };
    let at = |angle: f64, height: f64| polar(centre, INNER + (OUTER - INNER) * height / top, bearing(angle));
    drawing.outline(&[circle(centre, OUTER), circle(centre, (INNER + OUTER) / 2.0)], GRID);
    drawing.lines(
        (0..8).map(|it| [0.0, top].map(|height| at(f64::from(it) * PI / 4.0, height)).into()),
        1.0,
        GRID,
    );
    let wedge = |(ends, height): (&[f64], &f64)| {
        let arc = evenly([ends[0] + 0.005, ends[1] - 0.005], 5);
        arc.iter().map(|it| at(*it, *height)).chain(arc.iter().rev().map(|it| at(*it, 0.0))).collect()
    };
    drawing.area(edges.windows(2).zip(&heights).map(wedge), DATA_FILL);
    drawing.outline(&[circle(centre, INNER)], RULE);
    drawing.lines([grid.iter().zip(&curve).map(|(angle, height)| at(*angle, *height)).collect()], 2.4, MODEL);
    for (value, text) in Axis::new("", data.turn).of_angles().ticks(4.0).into_iter().rev().skip(1) {
        let place = polar(centre, INNER - 20.0, bearing(value * unit));
        drawing.text(Label::new(text, place, Anchor::Middle).small(), MUTED);
    }
    drawing
        .text(Label::new(shortened(&data.columns.join(", "), TEXT_SIZE, 130.0), centre, Anchor::Middle), INK);
    let mut caption = String::from("Bars are the data");
    if model.is_some() {
        drawing.legend(&[(Key::Patch, DATA_FILL, "data"), (Key::Line, MODEL, "fitted model")]);
        caption += ", and the line is the model’s density";
    }
    let direction = if is_compass { "clockwise from the top" } else { "anticlockwise from the right" };
    caption += &format!(
        ". The height above the circle is the density, which is {top:.3} a radian at the outer ring."
    );
    density_plot(model.is_some(), caption + &sampling_note(data, usize::MAX), drawing)
        .noting(&format!(" Angles run {direction}."))
}
