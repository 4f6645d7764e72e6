//! Values along the steps of an optimiser, a penalty path or a training.

use steinfit::{PathStep, RowValues, Selection};

use crate::Plot;
use crate::draw::{Axis, Colour, DATA, Drawing, Frame, Key, MODEL, Point};

const MOST_PANELS: usize = 9;
const MOST_POINTS: usize = 400;

/// A line, with its points marked if they are few.
pub fn draw_series(drawing: &mut Drawing, frame: &Frame, points: &[Point], colour: Colour) {
    drawing.lines([frame.curve(points.iter().copied())], 1.6, colour);
    if points.len() <= 60 {
        drawing.dots(points.iter().filter_map(|it| Some((frame.inside(*it)?, 2.4))), colour);
    }
}

/// One column against the steps, thinned evenly but with both ends.
fn series(values: &RowValues, index: usize) -> Vec<Point> {
    let (length, count) = (values.lines.len(), values.lines.len().min(MOST_POINTS));
    let rows = (0..count).map(|point| point * (length - 1) / (count - 1).max(1));
    rows.map(|row| [values.lines[row] as f64, values.columns[index][row]]).collect()
}

/// `None` if no step was taken.
pub fn optimiser_path(trace: &RowValues) -> Option<Plot> {
    let has_values = |index: &usize| trace.columns[*index].iter().filter(|it| it.is_finite()).count() > 1;
    let columns: Vec<usize> = (0..trace.columns.len()).filter(has_values).collect();
    if columns.is_empty() {
        return None;
    }
    let (mut drawing, panels) = Drawing::panels(columns.len().min(MOST_PANELS));
    for (panel, index) in panels.into_iter().zip(&columns) {
        let points = series(trace, *index);
        let x = Axis::over("step", points.iter().map(|it| it[0])).whole();
        let frame = Frame::new(panel, x, Axis::over(&trace.names[*index], points.iter().map(|it| it[1])));
        frame.draw(&mut drawing);
        draw_series(&mut drawing, &frame, &points, DATA);
    }
    let mut caption = String::from("Each value should level off before the last step.");
    if columns.len() > MOST_PANELS {
        caption += &format!(" The first {MOST_PANELS} of {} are shown.", columns.len());
    }
    Some(Plot::new("path", "The optimiser’s path", caption, drawing))
}

/// `None` if the penalty was fixed.
pub fn penalty_path(path: &[PathStep], selection: Option<Selection>) -> Option<Plot> {
    let criterion = if selection? == Selection::Cv { "held-out loss" } else { "extended BIC" };
    let (mut drawing, panels) = Drawing::panels(2);
    let x = Axis::over("penalty λ", path.iter().map(|it| it.lambda.log10())).of_logarithms();
    let series = |value: fn(&PathStep) -> Option<f64>| -> Vec<Point> {
        path.iter().filter_map(|it| Some([it.lambda.log10(), value(it)?])).collect()
    };
    let (edges, criteria) = (series(|it| Some(it.edges as f64)), series(|it| it.criterion));
    let [counted, judged] = [("edges", &edges), (criterion, &criteria)]
        .map(|(label, points)| (Axis::over(label, points.iter().map(|it| it[1])), points));
    for (panel, (y, points)) in panels.into_iter().zip([(counted.0.whole(), counted.1), judged]) {
        let frame = Frame::new(panel, x.clone(), y);
        frame.draw(&mut drawing);
        drawing.lines(
            path.iter().filter(|it| it.chosen).map(|it| frame.vertical(it.lambda.log10())),
            1.6,
            MODEL,
        );
        draw_series(&mut drawing, &frame, points, DATA);
    }
    drawing.legend(&[(Key::Line, MODEL, "the chosen penalty")]);
    let caption =
        format!("A smaller penalty admits more edges. The graph is the one with the lowest {criterion}.");
    Some(Plot::new("path", "The penalty path", caption, drawing))
}

/// A network's `training` and `held_out` losses.
pub fn loss_curve(losses: &RowValues) -> Plot {
    let [training, held_out] = [0, 1].map(|index| series(losses, index));
    // The first losses can dwarf the rest.
    let skipped = training.len() / 10;
    let settled = training[skipped..].iter().chain(&held_out[skipped..]).map(|it| it[1]);
    let (mut drawing, panel) = Drawing::single(300.0);
    let x = Axis::over("step", training.iter().map(|it| it[0]).chain([0.0])).whole();
    let frame = Frame::new(panel, x, Axis::over("loss", settled));
    frame.draw(&mut drawing);
    draw_series(&mut drawing, &frame, &training, DATA);
    draw_series(&mut drawing, &frame, &held_out, MODEL);
    drawing.legend(&[(Key::Line, DATA, "training rows"), (Key::Line, MODEL, "held-out rows")]);
    let caption =
        "Lower is better. A held-out loss that rises while the training loss falls is a sign of overfitting.";
    Plot::new("loss", "The loss curve", caption, drawing)
}
