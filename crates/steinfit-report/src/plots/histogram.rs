//! One column: its histogram, under the fitted density or probabilities.

use steinfit::api::{Data, Space};

use super::{Cloud, LogDensity, axis, bounds, density_plot, mass_note, outside_note, sampling_note};
use crate::Plot;
use crate::draw::{Axis, DATA, DATA_FILL, Drawing, Frame, Key, SERIES};
use crate::summary::{evenly, largest};

/// The bins of one column of the data.
pub struct Bins {
    pub axis: Axis,
    pub edges: Vec<f64>,
    pub heights: Vec<f64>,
}

impl Bins {
    /// About `most` of them, at most.
    pub fn new(data: &Data, index: usize, most: f64) -> Self {
        let (column, mut axis) = (Cloud::of(data).column(index), axis(data, index, 0.1));
        let edges = match data.space.axis(index) {
            Space::Torus => evenly(data.turn, 25),
            Space::Counts | Space::Binary => column.edges(
                [(axis.range[0] - 1.0).max(column.window()[0].min(0.0)).ceil(), axis.range[1].ceil()],
                true,
                most,
            ),
            _ => {
                let [lower, upper] = bounds(data, index);
                let is_whole = column.values.iter().all(|it| it.fract() == 0.0 && it.abs() < 1e15);
                let mut edges = column.edges(axis.range, is_whole, most);
                edges.iter_mut().for_each(|edge| *edge = edge.clamp(lower, upper));
                edges.dedup();
                if edges.len() < 2 { axis.range.into() } else { edges }
            }
        };
        axis.range = [edges[0], edges[edges.len() - 1]];
        Self { axis, heights: column.histogram(&edges), edges }
    }

    pub fn draw(&self, drawing: &mut Drawing, frame: &Frame) {
        // A pixel between bars.
        let gap = (frame.x.value(0.5 / frame.inner.width) - frame.x.range[0]).abs();
        let bars = self.edges.windows(2).zip(&self.heights).filter(|(_, height)| **height > 0.0);
        drawing
            .area(bars.map(|(ends, height)| frame.bar([ends[0] + gap, ends[1] - gap], *height)), DATA_FILL);
    }
}

/// `model` is normalised. On the simplex of two parts, the first is shown.
pub fn plot(data: &Data, model: Option<LogDensity>) -> Plot {
    overlay(data, model.map(|it| ("fitted model", it)).as_slice())
}

/// The same with any number of named models.
pub fn overlay(data: &Data, models: &[(&str, LogDensity)]) -> Plot {
    let (bins, is_count) = (Bins::new(data, 0, 60.0), data.space == Space::Counts);
    let [low, high] = bins.axis.range;
    let inset = if is_count { 0.5 } else { 1e-4 * (high - low) };
    let mut grid = evenly([low + inset, high - inset], 500);
    if is_count {
        grid.iter_mut().for_each(|it| *it = it.round());
        grid.dedup();
    }
    let mut points = vec![grid.clone()];
    if data.space == Space::Simplex {
        points.push(grid.iter().map(|it| 1.0 - it).collect());
    }
    let curves: Vec<Vec<f64>> =
        models.iter().map(|it| it.1(&points).into_iter().map(f64::exp).collect()).collect();
    // A pole must not flatten the histogram.
    let (tallest, skipped) = (largest(&bins.heights), if is_count { 0 } else { grid.len() / 100 });
    let inner = curves.iter().flat_map(|it| &it[skipped..grid.len() - skipped]);
    let top = 1.05 * largest(inner).clamp(tallest, 4.0 * tallest);

    let (mut drawing, panel) = Drawing::single(380.0);
    let y = Axis::new(if is_count { "probability" } else { "density" }, [0.0, top]);
    let frame = Frame::new(panel, bins.axis.clone(), y);
    frame.draw(&mut drawing);
    bins.draw(&mut drawing, &frame);
    let values = &data.values[0];
    if !is_count && values.len() <= 300 {
        let feet = values.iter().filter_map(|it| frame.inside([*it, 0.0]));
        drawing.lines(feet.map(|[x, y]| vec![[x, y], [x, y - 7.0]]), 0.8, DATA.faded(0.7));
    }
    let (has_dots, mut keys) = (is_count && grid.len() <= 80, vec![(Key::Patch, DATA_FILL, "data")]);
    for ((curve, (name, _)), colour) in curves.iter().zip(models).zip(SERIES) {
        let points = grid.iter().zip(curve).map(|(x, y)| [*x, *y]);
        drawing.lines([frame.curve(points.clone())], if has_dots { 1.0 } else { 2.4 }, colour);
        if has_dots {
            drawing.dots(points.filter_map(|it| Some((frame.inside(it)?, 3.6))), colour);
        }
        keys.push((if has_dots { Key::Dot } else { Key::Line }, colour, name));
    }
    let mut caption = String::from("Bars are the data");
    if !models.is_empty() {
        drawing.legend(&keys);
        caption += if is_count {
            ", and the line joins the model’s probabilities"
        } else {
            ", and the line is the model’s density, normalised by numerical integration"
        };
    }
    let mut outside = outside_note(data, |row| frame.inside([values[row], 0.0]).is_some());
    // At a bound there may be a pole, whose mass the grid would miss.
    let [lower, upper] = bounds(data, 0);
    if let [curve] = &curves[..]
        && !is_count
        && lower < low
        && high < upper
    {
        outside += &mass_note(1.0 - curve.iter().sum::<f64>() / curve.len() as f64 * (high - low));
    }
    density_plot(!models.is_empty(), caption + "." + &sampling_note(data, usize::MAX), drawing)
        .noting(&outside)
}
