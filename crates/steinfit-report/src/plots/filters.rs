//! The filters of a product of experts: as square patches if the columns could be pixels, or else as a table of shades.

use steinfit::api::Data;

use super::{Cloud, columns_note};
use crate::Plot;
use crate::draw::{
    Anchor, Colour, DATA, Drawing, INK, Key, Label, MODEL, MUTED, Point, Rect, SMALL_SIZE, WIDTH, shortened,
    text_width,
};
use crate::summary::largest;

/// On each side of zero.
const SHADES: usize = 12;
const MOST_PIXELS: usize = 13_000;
const MOST_ROWS: usize = 30;
const MOST_COLUMNS: usize = 40;

/// Paints cells with values from −1 to 1. Cells of one shade share a path, which keeps the file small.
fn shade(drawing: &mut Drawing, cells: impl Iterator<Item = (Rect, f64)>, [low, zero, high]: [Colour; 3]) {
    let mut groups: Vec<Vec<Vec<Point>>> = vec![Vec::new(); 2 * SHADES + 1];
    cells
        .for_each(|(cell, value)| groups[((value + 1.0) * SHADES as f64).round() as usize].push(cell.ring()));
    for (index, rings) in groups.into_iter().enumerate() {
        let value = index as f64 / SHADES as f64 - 1.0;
        drawing.area(rings, zero.towards(if value < 0.0 { low } else { high }, value.abs()));
    }
}

/// Each coefficient over the largest in size.
fn relative(filter: impl Iterator<Item = f64> + Clone) -> impl Iterator<Item = f64> {
    let size = largest(&filter.clone().map(f64::abs).collect::<Vec<_>>());
    filter.map(move |it| (it / size).clamp(-1.0, 1.0))
}

/// `None` if there are no filters.
pub fn plot(data: &Data, filters: &[Vec<f64>]) -> Option<Plot> {
    let (columns, side) = (filters.first()?.len(), data.columns.len().isqrt());
    let is_image = side >= 4 && side * side == columns;
    let shown =
        &filters[..filters.len().min(if is_image { (MOST_PIXELS / columns).max(1) } else { MOST_ROWS })];
    let (drawing, mut caption) = if is_image { patches(shown, side) } else { table(data, shown) };
    if shown.len() < filters.len() {
        caption += &format!(" The first {} of the {} experts are shown.", shown.len(), filters.len());
    }
    Some(Plot::new("filters", "The experts’ filters", caption, drawing))
}

fn patches(filters: &[Vec<f64>], side: usize) -> (Drawing, String) {
    let across = ((2.0 * filters.len() as f64).sqrt().ceil() as usize).max(8);
    // Whole pixels leave no seams.
    let pixel = ((WIDTH / across as f64 - 4.0) / side as f64).floor().max(1.0);
    let pitch = pixel * side as f64 + 4.0;
    let mut drawing = Drawing::new(pitch * filters.len().div_ceil(across) as f64 + 4.0);
    let margin = ((WIDTH - pitch * across as f64) / 2.0).floor() + 2.0;
    let cells = filters.iter().enumerate().flat_map(|(tile, filter)| {
        relative(filter.iter().copied()).enumerate().map(move |(index, value)| {
            let left = margin + pitch * (tile % across) as f64 + pixel * (index % side) as f64;
            let top = 4.0 + pitch * (tile / across) as f64 + pixel * (index / side) as f64;
            (Rect { left, top, width: pixel, height: pixel }, value)
        })
    });
    shade(&mut drawing, cells, [0x000000, 0x808080, 0xffffff].map(|it| Colour(it, 1.0)));
    let caption = format!(
        "Each square is a filter, the weightiest first, with the columns read as {side} rows of {side} pixels. \
         Black is negative and white is positive, on each filter’s own scale."
    );
    (drawing, caption)
}

fn table(data: &Data, filters: &[Vec<f64>]) -> (Drawing, String) {
    let names: Vec<String> =
        data.columns.iter().take(MOST_COLUMNS).map(|it| shortened(it, SMALL_SIZE, 130.0)).collect();
    let foot = names.iter().map(|it| text_width(it, SMALL_SIZE)).fold(0.0, f64::max) + 14.0;
    let (mut drawing, panel) = Drawing::single(22.0 * filters.len() as f64 + foot);
    let (count, width) = (names.len(), ((WIDTH - 100.0) / names.len() as f64).min(56.0).floor());
    let left = ((WIDTH - width * count as f64) / 2.0).floor() + 30.0;
    let cell = |row: usize, column: usize| Rect {
        left: left + width * column as f64,
        top: panel.top + 22.0 * row as f64,
        width: width - 1.0,
        height: 21.0,
    };
    let spreads: Vec<f64> =
        (0..data.columns.len()).map(|index| Cloud::of(data).column(index).variance().sqrt()).collect();
    let cells = filters.iter().enumerate().flat_map(|(row, filter)| {
        let values = relative(filter.iter().zip(&spreads).map(|(it, spread)| it * spread)).take(count);
        values.enumerate().map(move |(column, value)| (cell(row, column), value))
    });
    shade(&mut drawing, cells, [MODEL, Colour(0xf4f6f8, 1.0), DATA]);
    for row in 0..filters.len() {
        let [x, y] = cell(row, 0).at([0.0, 0.5]);
        drawing.text(Label::new(format!("expert {}", row + 1), [x - 7.0, y], Anchor::End).small(), MUTED);
    }
    for (column, name) in names.into_iter().enumerate() {
        let [x, y] = cell(filters.len() - 1, column).at([0.5, 0.0]);
        drawing.text(Label::new(name, [x, y + 6.0], Anchor::End).small().turned(-90.0), INK);
    }
    drawing.legend(&[(Key::Patch, DATA, "positive"), (Key::Patch, MODEL, "negative")]);
    let caption = "Each row is a filter, the weightiest first. A shade is a coefficient times its column’s standard \
                   deviation, over the row’s largest.";
    (drawing, caption.to_string() + &columns_note(data, MOST_COLUMNS))
}
