//! The data against a model's draws, in any number of dimensions.

use steinfit::api::{Data, Space};

use super::histogram::Bins;
use super::{Cloud, MOST_DOTS, axis, columns_note, density_plot, mass_note, outside_note, sampling_note};
use crate::Plot;
use crate::draw::{
    Anchor, Axis, DATA, DATA_FILL, Drawing, Frame, INK, Key, Label, MODEL, RULE, Rect, SMALL_SIZE, shortened,
    text_width,
};
use crate::summary::{Column, largest};

const MOST_PANELS: usize = 12;
const MOST_COLUMNS: usize = 40;

/// Each column by itself, and then how pairs of them go together.
pub fn plots(data: &Data, draws: Option<Cloud>) -> Vec<Plot> {
    let first = if data.space == Space::Binary { spins(data, draws) } else { marginals(data, draws) };
    let pairs = draws.filter(|_| data.columns.len() > 2).map(|draws| correlations(data, draws));
    [first].into_iter().chain(pairs).collect()
}

fn marginals(data: &Data, draws: Option<Cloud>) -> Plot {
    let count = data.columns.len().min(MOST_PANELS);
    let ((mut drawing, panels), mut ranges) = (Drawing::panels(count), Vec::new());
    for (index, panel) in panels.into_iter().enumerate() {
        let bins = Bins::new(data, index, if count == 1 { 50.0 } else { 24.0 });
        let model = draws.map_or_else(Vec::new, |it| it.column(index).histogram(&bins.edges));
        let y = Axis::new("", [0.0, 1.05 * largest(bins.heights.iter().chain(&model))]);
        let frame = Frame::new(panel, bins.axis.clone(), y);
        frame.draw(&mut drawing);
        bins.draw(&mut drawing, &frame);
        let steps = bins.edges.windows(2).zip(&model).flat_map(|(ends, y)| [[ends[0], *y], [ends[1], *y]]);
        drawing.lines([frame.curve(steps)], 1.8, MODEL);
        ranges.push(bins.axis.range);
    }
    let mut caption = String::from("Bars are each column’s density in the data");
    if let Some(draws) = draws {
        drawing.legend(&[(Key::Patch, DATA_FILL, "data"), (Key::Line, MODEL, "draws from the model")]);
        caption += &format!(", and lines are the same for {} draws from the model", draws.weights.len());
    }
    let is_shown = |columns: &[Vec<f64>], row: usize| {
        ranges.iter().zip(columns).all(|([low, high], it)| (*low..=*high).contains(&it[row]))
    };
    caption += &[".".into(), columns_note(data, MOST_PANELS), sampling_note(data, usize::MAX)].concat();
    let mut outside = outside_note(data, |row| is_shown(&data.values, row));
    if let Some(Cloud { columns, weights }) = draws {
        let hidden = weights.iter().enumerate().filter(|(row, _)| !is_shown(columns, *row));
        outside += &mass_note(hidden.map(|it| it.1).sum::<f64>() / weights.iter().sum::<f64>());
    }
    density_plot(draws.is_some(), caption, drawing).noting(&outside)
}

fn spins(data: &Data, draws: Option<Cloud>) -> Plot {
    let count = data.columns.len().min(MOST_COLUMNS);
    let (mut drawing, panel) = Drawing::single(54.0 + (20.0 * count as f64).max(60.0));
    let label = |index: usize| {
        shortened(&format!("{} = {}", data.columns[index], data.spins_up[index].1), SMALL_SIZE, 220.0)
    };
    let left = (0..count).map(|index| text_width(&label(index), SMALL_SIZE)).fold(0.0, f64::max);
    let rows = Axis::new("", [0.0, count as f64]).without_ticks();
    let frame = Frame::new(
        Rect { left, width: panel.width - left, ..panel },
        Axis::new("share of rows", [0.0, 1.0]),
        rows,
    );
    for index in 0..count {
        let share = |cloud: Cloud| cloud.column(index).mean_of(|it| f64::from(it == data.spins_up[index].0));
        let (y, seen) = ((count - index) as f64 - 0.5, share(Cloud::of(data)));
        let corners = [[0.0, y - 0.38], [seen, y - 0.38], [seen, y + 0.38], [0.0, y + 0.38]];
        drawing.area([corners.map(|it| frame.at(it)).into()], DATA_FILL);
        drawing.dots(draws.map(|it| (frame.at([share(it), y]), 4.0)), MODEL);
        let [x, y] = frame.at([0.0, y]);
        drawing.text(Label::new(label(index), [x - 7.0, y], Anchor::End).small(), INK);
    }
    frame.draw_axes(&mut drawing);
    let mut caption = String::from("Bars show how often each column is at the spin +1 in the data");
    if let Some(draws) = draws {
        drawing.legend(&[(Key::Patch, DATA_FILL, "data"), (Key::Dot, MODEL, "draws from the model")]);
        caption += &format!(", and dots the same for {} draws from the model", draws.weights.len());
    }
    let notes = columns_note(data, MOST_COLUMNS) + &sampling_note(data, usize::MAX);
    density_plot(draws.is_some(), caption + "." + &notes, drawing)
}

/// Of each pair of the first columns. An angle counts by the sine of its distance from the data's mean direction.
fn correlations_in(data: &Data, cloud: Cloud) -> Vec<f64> {
    let standardized = |index: usize| -> Vec<f64> {
        let mut values = cloud.columns[index].clone();
        if *data.space.axis(index) == Space::Torus {
            let (seen, unit) = (Cloud::of(data).column(index), data.angle_unit());
            let centre = seen.mean_of(|it| (it * unit).sin()).atan2(seen.mean_of(|it| (it * unit).cos()));
            values.iter_mut().for_each(|it| *it = (*it * unit - centre).sin());
        }
        let column = Column { values: &values, weights: cloud.weights };
        let (mean, length) = (column.mean_of(|it| it), (column.variance() * column.total()).sqrt());
        values.iter().zip(cloud.weights).map(|(it, weight)| (it - mean) * weight.sqrt() / length).collect()
    };
    let columns: Vec<Vec<f64>> = (0..data.columns.len().min(MOST_COLUMNS)).map(standardized).collect();
    let pairs = columns.iter().enumerate().flat_map(|(j, a)| columns[..j].iter().map(move |b| (a, b)));
    pairs.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum()).collect()
}

fn correlations(data: &Data, draws: Cloud) -> Plot {
    let [seen, drawn] = [Cloud::of(data), draws].map(|cloud| correlations_in(data, cloud));
    // With a narrow range, the draws' own noise would look like a poor fit.
    let shared = |label| Axis::over(label, seen.iter().chain(&drawn).copied().chain([-0.2, 0.2]));
    let (mut drawing, panel) = Drawing::single(360.0);
    let panel = Rect { left: 170.0, width: 400.0, ..panel };
    let frame = Frame::new(panel, shared("correlation in the data"), shared("correlation in the draws"));
    frame.draw(&mut drawing);
    drawing.lines([frame.x.range.map(|it| frame.at([it, it])).into()], 1.0, RULE);
    let radius = if seen.len() > 100 { 2.2 } else { 3.6 };
    drawing.dots(seen.iter().zip(&drawn).map(|(x, y)| (frame.at([*x, *y]), radius)), DATA.faded(0.7));
    let kind = if data.space == Space::Torus { "circular correlation" } else { "correlation" };
    let caption = format!(
        "Each dot is a pair of columns. It lies near the diagonal if the model has their {kind} right.{}",
        columns_note(data, MOST_COLUMNS)
    );
    Plot::new("correlations", "Correlations in the data and in the model", caption, drawing)
}

/// The first two columns: the rows, and beside them as many draws.
pub fn side_by_side(data: &Data, draws: Cloud) -> Plot {
    let (mut drawing, panels) = Drawing::panels(2);
    let most = data.weights.len().min(draws.weights.len()).min(MOST_DOTS);
    for (panel, (cloud, colour)) in panels.into_iter().zip([(Cloud::of(data), DATA), (draws, MODEL)]) {
        let frame = Frame::new(panel, axis(data, 0, 0.1), axis(data, 1, 0.1));
        frame.draw(&mut drawing);
        cloud.scatter_some(&mut drawing, most, colour, |row| frame.inside(cloud.pair([0, 1], row)));
    }
    drawing.legend(&[(Key::Dot, DATA, "data"), (Key::Dot, MODEL, "draws from the model")]);
    let caption = format!("{most} rows and as many draws, on the same axes.{}", columns_note(data, 2));
    Plot::new("draws", "Draws beside the data", caption, drawing)
}
