//! How strongly each node of a graph is tied to the rest, and how sure each edge's weight is.

use std::collections::HashMap;

use steinfit::Edge;

use crate::Plot;
use crate::draw::{
    Anchor, Axis, DATA, DATA_FILL, Drawing, Frame, INK, Label, RULE, Rect, SMALL_SIZE, shortened, text_width,
};

const MOST_LINES: usize = 40;

/// A line for each name, from the top down; the first is at the height `names.len() − ½`.
fn lines(names: &[String], axis: Axis) -> (Drawing, Frame) {
    let (mut drawing, panel) = Drawing::single(54.0 + (17.0 * names.len() as f64).max(60.0));
    let names: Vec<String> = names.iter().map(|it| shortened(it, SMALL_SIZE, 220.0)).collect();
    let left = names.iter().map(|it| text_width(it, SMALL_SIZE)).fold(0.0, f64::max);
    let (count, first) = (names.len() as f64, axis.range[0]);
    let frame = Frame::new(
        Rect { left, width: panel.width - left, ..panel },
        axis,
        Axis::new("", [0.0, count]).without_ticks(),
    );
    for (place, name) in names.into_iter().enumerate() {
        let [x, y] = frame.at([first, count - place as f64 - 0.5]);
        drawing.text(Label::new(name, [x - 7.0, y], Anchor::End).small(), INK);
    }
    frame.draw_axes(&mut drawing);
    (drawing, frame)
}

fn note(shown: usize, all: usize) -> String {
    if shown < all { format!(" The strongest {shown} of {all} are shown.") } else { String::new() }
}

pub fn of_nodes(columns: &[String], edges: &[&Edge]) -> Option<Plot> {
    let mut totals: HashMap<&String, f64> = HashMap::new();
    for edge in edges.iter().filter(|it| it.weight.is_finite()) {
        [&edge.from, &edge.to].into_iter().for_each(|it| *totals.entry(it).or_default() += edge.weight.abs());
    }
    let strength = |name: &String| totals.get(name).copied().unwrap_or(0.0);
    let mut names = columns.to_vec();
    names.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
    names.truncate(MOST_LINES);
    let most = Some(strength(&names[0])).filter(|it| *it > 0.0)?;
    let (mut drawing, frame) = lines(&names, Axis::new("strength", [0.0, 1.05 * most]));
    for (place, x) in names.iter().map(strength).enumerate() {
        let y = (names.len() - place) as f64 - 0.5;
        let corners = [[0.0, y - 0.38], [x, y - 0.38], [x, y + 0.38], [0.0, y + 0.38]];
        drawing.area([corners.map(|it| frame.at(it)).into()], DATA_FILL);
    }
    let caption = format!(
        "A column’s strength is the sum of the sizes of its edges’ weights.{}",
        note(names.len(), columns.len())
    );
    Some(Plot::new("strengths", "Each column’s strength", caption, drawing))
}

/// The strongest of `edges` come first.
pub fn of_edges(edges: &[&Edge]) -> Option<Plot> {
    let ends = |edge: &&Edge| {
        edge.ci.filter(|_| edge.weight.is_finite()).map(|[low, high]| [low, edge.weight, high])
    };
    let shown: Vec<(String, [f64; 3])> = edges
        .iter()
        .filter_map(|it| Some((format!("{} – {}", it.from, it.to), ends(it)?)))
        .take(MOST_LINES)
        .collect();
    shown.first()?;
    let (names, values): (Vec<String>, Vec<[f64; 3]>) = shown.into_iter().unzip();
    let (mut drawing, frame) =
        lines(&names, Axis::over("weight", values.iter().flatten().copied().chain([0.0])));
    drawing.lines([[0.0, names.len() as f64].map(|y| frame.at([0.0, y])).into()], 1.0, RULE);
    for (place, [low, weight, high]) in values.into_iter().enumerate() {
        let y = (names.len() - place) as f64 - 0.5;
        drawing.lines([[low, high].map(|x| frame.at([x, y])).into()], 1.8, DATA);
        drawing.dots([(frame.at([weight, y]), 3.2)], DATA);
    }
    let caption = format!(
        "Dots are the weights, and lines their intervals from the resamples.{}",
        note(names.len(), edges.len())
    );
    Some(Plot::new("intervals", "The edges’ intervals", caption, drawing))
}
