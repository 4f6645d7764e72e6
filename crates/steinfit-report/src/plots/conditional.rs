//! A model with covariates: its first column against them.

use steinfit::api::Data;

use super::{Cloud, MOST_DOTS, axis, density_plot, outside_note, sampling_note};
use crate::Plot;
use crate::draw::{Colour, DATA, Drawing, Frame, Key, MODEL, Point};
use crate::summary::{Column, evenly};

const MOST_COVARIATES: usize = 6;
const DOTS_IN_A_PANEL: usize = 400;
/// Which of the quantiles bound each band.
const BANDS: [([usize; 2], Colour, &str); 2] =
    [([0, 4], Colour(0xfde8d0, 1.0), "central 90%"), ([1, 3], Colour(0xfbc48c, 1.0), "central 50%")];

/// Values of the only covariate that span the plot. Each occurs in the data, so the model is defined there.
pub fn stations(data: &Data) -> Vec<f64> {
    let index = data.columns.len();
    let nearest = |target: f64| {
        let values = data.values[index].iter().copied();
        values.min_by(|a, b| (a - target).abs().total_cmp(&(b - target).abs()))
    };
    let mut values: Vec<f64> =
        evenly(axis(data, index, 0.0).range, 30).into_iter().filter_map(nearest).collect();
    values.dedup();
    values
}

/// One column given one covariate. `draws` has equally many at each of the `stations` in turn.
pub fn quantiles(data: &Data, stations: &[f64], draws: &[f64]) -> Plot {
    let weights = vec![1.0; draws.len() / stations.len()];
    let quantiles: Vec<[f64; 5]> = (draws.chunks(weights.len()))
        .map(|values| Column { values, weights: &weights }.quantiles([0.05, 0.25, 0.5, 0.75, 0.95]))
        .collect();
    let ((mut drawing, panel), cloud) = (Drawing::single(440.0), Cloud::of(data));
    let frame = Frame::new(panel, axis(data, 1, 0.02), axis(data, 0, 0.1));
    let path = |which: usize| stations.iter().zip(&quantiles).map(move |(x, y)| [*x, y[which]]);
    frame.draw(&mut drawing);
    for ([lower, upper], colour, _) in BANDS {
        let ring: Vec<Point> = path(lower).chain(path(upper).rev()).map(|it| frame.at(it)).collect();
        drawing.area([ring], colour);
    }
    let place = |row| frame.inside(cloud.pair([1, 0], row));
    cloud.scatter(&mut drawing, DATA, place);
    drawing.lines([frame.curve(path(2))], 2.4, MODEL);
    let [wide, narrow] = BANDS.map(|(_, colour, text)| (Key::Patch, colour, text));
    drawing.legend(&[(Key::Dot, DATA, "data"), (Key::Line, MODEL, "the model’s median"), narrow, wide]);
    let caption = format!(
        "The model’s quantiles of {} given {}, from {} draws at each of {} values.{}",
        data.columns[0],
        data.covariates[0],
        weights.len(),
        stations.len(),
        sampling_note(data, MOST_DOTS),
    );
    density_plot(true, caption, drawing).noting(&outside_note(data, |row| place(row).is_some()))
}

/// The data alone, where the model cannot be drawn.
pub fn scatters(data: &Data) -> Plot {
    let (mut drawing, panels) = Drawing::panels(data.covariates.len().min(MOST_COVARIATES));
    let rows = Cloud::of(data);
    for (panel, index) in panels.into_iter().zip(data.columns.len()..) {
        let frame = Frame::new(panel, axis(data, index, 0.04), axis(data, 0, 0.1));
        frame.draw(&mut drawing);
        rows.scatter_some(&mut drawing, DOTS_IN_A_PANEL, DATA, |row| {
            frame.inside(rows.pair([index, 0], row))
        });
    }
    let mut caption = format!("The column {} against each covariate", data.columns[0]);
    if data.covariates.len() > MOST_COVARIATES {
        caption += &format!(", for the first {MOST_COVARIATES}");
    }
    density_plot(false, caption + "." + &sampling_note(data, DOTS_IN_A_PANEL), drawing)
}
