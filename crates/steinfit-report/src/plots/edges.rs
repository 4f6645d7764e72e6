//! A graph's columns, placed so that strong edges are short.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::f64::consts::TAU;

use steinfit::Edge;

use crate::Plot;
use crate::draw::{Anchor, DATA, Drawing, INK, Key, Label, MODEL, Point, RULE, SMALL_SIZE, polar, shortened};
use crate::summary::largest;

/// As many labels as can be read.
const MOST_NODES: usize = 100;
const MOST_EDGES: usize = 400;
const HEIGHT: f64 = 540.0;
const LABEL_ROOM: f64 = 110.0;
const ROUNDS: usize = 400;

/// Fruchterman and Reingold's (1991) forces, from a circle: nodes repel, and an edge pulls by its strength. A pull to the
/// middle keeps separate parts in sight. The places fill the unit square.
fn layout(count: usize, springs: &[([usize; 2], f64)]) -> Vec<Point> {
    let size = (count as f64).sqrt();
    let mut places: Vec<Point> =
        (0..count).map(|k| polar([0.0; 2], size, TAU * k as f64 / count as f64)).collect();
    for round in 0..ROUNDS {
        let mut forces: Vec<Point> = places.iter().map(|it| it.map(|x| -0.5 * x)).collect();
        let mut push = |[a, b]: [usize; 2], law: &dyn Fn(f64) -> f64| {
            let gap = [0, 1].map(|k| places[a][k] - places[b][k]);
            let factor = law(gap[0].hypot(gap[1]).max(1e-3));
            (0..2).for_each(|k| {
                (forces[a][k], forces[b][k]) =
                    (forces[a][k] + factor * gap[k], forces[b][k] - factor * gap[k])
            });
        };
        (0..count).for_each(|a| (0..a).for_each(|b| push([a, b], &|distance| distance.powi(-2))));
        springs.iter().for_each(|(pair, strength)| push(*pair, &|distance| -strength * distance));
        let stride = 0.05 * size * (1.0 - round as f64 / ROUNDS as f64);
        for (place, force) in places.iter_mut().zip(forces) {
            let factor = (stride / force[0].hypot(force[1])).min(0.2);
            *place = [0, 1].map(|k| place[k] + factor * force[k]);
        }
    }
    let ends = [0, 1]
        .map(|k| [f64::min, f64::max].map(|pick| places.iter().map(|it| it[k]).reduce(pick).unwrap_or(0.0)));
    let share = |x: f64, [low, high]: [f64; 2]| 0.5 + (x - low.midpoint(high)) / (high - low).max(1.0);
    places.iter().map(|it| [0, 1].map(|k| share(it[k], ends[k]))).collect()
}

/// The nodes that have edges, in the order of a walk that takes the strongest edge first, so that neighbours sit together.
fn walk(edges: &[&Edge]) -> Vec<String> {
    let mut pending: Vec<&String> = edges.iter().rev().flat_map(|it| [&it.to, &it.from]).collect();
    // A chain that is walked from one end starts with no crossing.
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

    let (is_crowded, (mut drawing, panel)) =
        (nodes.len() > 12, Drawing::single(if nodes.len() > 4 { HEIGHT } else { HEIGHT / 2.0 }));
    let indices: HashMap<&String, usize> = nodes.iter().zip(0..).collect();
    let strongest = largest(&shown.iter().map(|it| it.weight.abs()).collect::<Vec<_>>());
    let strength =
        |edge: &Edge| Some(edge.weight.abs() / strongest).filter(|it| it.is_finite()).unwrap_or(0.0);
    let springs: Vec<_> =
        shown.iter().map(|it| ([indices[&it.from], indices[&it.to]], strength(it))).collect();
    let places: Vec<Point> = layout(nodes.len(), &springs)
        .into_iter()
        .map(|[x, y]| panel.at([0.1 + 0.8 * x, 0.06 + 0.88 * y]))
        .collect();
    for (edge, (pair, strength)) in shown.iter().zip(springs).rev() {
        let colour = match edge.weight {
            weight if weight.is_nan() => RULE,
            weight if weight < 0.0 => MODEL,
            _ => DATA,
        };
        let width = 0.7 + strength * if is_crowded { 2.8 } else { 5.0 };
        drawing.lines([pair.map(|it| places[it]).into()], width, colour.faded(0.3 + 0.6 * strength));
    }
    for (index, (name, [x, y])) in nodes.iter().zip(places).enumerate() {
        let radius = if is_crowded { 3.6 } else { 6.0 };
        let label =
            Label::new(shortened(name, SMALL_SIZE, LABEL_ROOM), [x, y - radius - 8.0], Anchor::Middle);
        drawing.text(if is_crowded { label.small() } else { label }, INK);
        drawing.dots([([x, y], radius)], if index < joined { INK } else { RULE });
    }
    if shown.iter().any(|it| it.weight < 0.0) {
        drawing.legend(&[(Key::Line, DATA, "positive weight"), (Key::Line, MODEL, "negative weight")]);
    }
    let mut caption = String::from(match edges {
        [] => "No edge was found.",
        _ => {
            "An edge joins two columns that depend on each other, given all the rest. A stronger one is wider, and tends to be shorter."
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
