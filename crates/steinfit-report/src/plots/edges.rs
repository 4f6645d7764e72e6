//! A graph's columns on a circle, with its edges as chords.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::f64::consts::{FRAC_PI_2, TAU};

use steinfit::Edge;

use crate::Plot;
use crate::draw::{
    Anchor, DATA, Drawing, INK, Key, Label, MODEL, Point, RULE, SMALL_SIZE, polar, shortened, text_width,
};
use crate::summary::{evenly, largest};

/// As many labels as fit round the circle.
const MOST_NODES: usize = 100;
const MOST_EDGES: usize = 400;
const RADIUS: f64 = 215.0;
const LABEL_ROOM: f64 = 125.0;

/// The nodes that have edges, in the order of a walk that takes the strongest edge first, so that neighbours sit together.
fn walk(edges: &[&Edge]) -> Vec<String> {
    let mut pending: Vec<&String> = edges.iter().rev().flat_map(|it| [&it.to, &it.from]).collect();
    // A chain that is walked from one end has no chord across the circle.
    let degree = |node: &String| edges.iter().filter(|it| it.from == *node || it.to == *node).count();
    pending.sort_by_cached_key(|node| Reverse(degree(node)));
    let mut order: Vec<String> = Vec::new();
    while let Some(node) = pending.pop() {
        if !order.contains(node) {
            order.push(node.clone());
            let ends = edges.iter().rev().flat_map(|it| [(&it.from, &it.to), (&it.to, &it.from)]);
            pending.extend(ends.filter(|(near, _)| *near == node).map(|(_, far)| far));
        }
    }
    order
}

/// The strongest of `edges` come first.
pub fn plot(columns: &[String], edges: &[&Edge]) -> Plot {
    let mut touched = HashSet::new();
    let fits = |edge: &&&Edge| {
        touched.extend([edge.from.clone(), edge.to.clone()]);
        touched.len() <= MOST_NODES
    };
    let shown = &edges[..edges.iter().take(MOST_EDGES).take_while(fits).count()];
    let mut nodes = walk(shown);
    let joined = nodes.len();
    if shown.len() == edges.len() {
        let alone: Vec<String> = columns.iter().filter(|it| !nodes.contains(it)).cloned().collect();
        nodes.extend(alone.into_iter().take(MOST_NODES - joined));
    }

    let names: Vec<String> = nodes.iter().map(|it| shortened(it, SMALL_SIZE, LABEL_ROOM)).collect();
    let is_crowded = nodes.len() > 12;
    let widest = names.iter().map(|it| text_width(it, SMALL_SIZE)).fold(0.0, f64::max);
    let (mut drawing, panel) =
        Drawing::single(2.0 * (RADIUS + 20.0 + if is_crowded { widest } else { 10.0 }));
    let centre = panel.at([0.5, 0.5]);
    let angle = |place: usize| FRAC_PI_2 - TAU * (place as f64 + 0.5) / nodes.len() as f64;
    let places: HashMap<&String, Point> =
        nodes.iter().zip(0..).map(|(it, k)| (it, polar(centre, RADIUS, angle(k)))).collect();
    let strongest = largest(&shown.iter().map(|it| it.weight.abs()).collect::<Vec<_>>());
    for edge in shown.iter().rev() {
        let (from, to) = (places[&edge.from], places[&edge.to]);
        // Bowed towards the centre, so that a short chord stays clear of the nodes between its ends.
        let pull = 0.04 + 0.27 * (from[0] - to[0]).hypot(from[1] - to[1]) / RADIUS;
        let bend = [0, 1].map(|k| pull * centre[k] + (1.0 - pull) * (from[k] + to[k]) / 2.0);
        let along = |t: f64| {
            [0, 1].map(|k| (1.0 - t).powi(2) * from[k] + 2.0 * t * (1.0 - t) * bend[k] + t * t * to[k])
        };
        let (colour, strength) = match edge.weight {
            weight if weight.is_nan() => (RULE, 0.0),
            weight => (if weight < 0.0 { MODEL } else { DATA }, weight.abs() / strongest),
        };
        let width = 0.7 + strength * if is_crowded { 2.8 } else { 5.0 };
        drawing.lines(
            [evenly([0.0, 1.0], 20).into_iter().map(along).collect()],
            width,
            colour.faded(0.3 + 0.6 * strength),
        );
    }
    for (place, name) in names.into_iter().enumerate() {
        let angle = angle(place);
        let (anchor, turn) = if angle.cos() < 0.0 { (Anchor::End, 180.0) } else { (Anchor::Start, 0.0) };
        let label = Label::new(name, polar(centre, RADIUS + 12.0, angle), anchor);
        drawing.text(if is_crowded { label.small().turned(turn - angle.to_degrees()) } else { label }, INK);
        let radius = if is_crowded { 3.6 } else { 6.0 };
        drawing.dots([(polar(centre, RADIUS, angle), radius)], if place < joined { INK } else { RULE });
    }
    if shown.iter().any(|it| it.weight < 0.0) {
        drawing.legend(&[(Key::Line, DATA, "positive weight"), (Key::Line, MODEL, "negative weight")]);
    }
    let mut caption = String::from(match edges {
        [] => "No edge was found.",
        _ => {
            "An edge joins two columns that depend on each other, given all the rest. Its width follows its weight."
        }
    });
    if shown.len() < edges.len() {
        caption += &format!(" The strongest {} of the {} edges are shown.", shown.len(), edges.len());
    }
    if nodes.len() < columns.len() {
        caption += &format!(" {} of the {} columns are shown.", nodes.len(), columns.len());
    }
    Plot::new("network", "The network", caption, drawing)
}
