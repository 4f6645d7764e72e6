//! Reads a polygon's vertices from a table.

use std::path::Path;

use steinfit_io::Field;

use super::Table;
use crate::base::{Result, listed};
use crate::domain::Polygon;

/// Every row of the data is measured against every edge.
const MAX_VERTICES: usize = 5000;
const RING_NAMES: [&str; 8] = ["ring", "hole", "id", "group", "part", "piece", "polygon", "loop"];

struct Row {
    line: u64,
    /// NaN where it is missing.
    vertex: [f64; 2],
    label: u64,
}

/// `names` are the data's two columns.
pub(crate) fn read_polygon(path: &Path, names: &[String]) -> Result<Polygon> {
    let fail = |fault: String| invalid!("{}: {fault}", path.display());
    let table = Table::open(path)?;
    let mut rows = Vec::new();
    table.0.scan(&fields(&table, names).map_err(fail)?, |batch| {
        for (index, line) in batch.lines.iter().enumerate() {
            let label = batch.values.get(2).map_or(0, |labels| labels[index].to_bits());
            rows.push(Row { line: *line, vertex: [batch.values[0][index], batch.values[1][index]], label });
        }
        if rows.len() > MAX_VERTICES {
            return Err(fail(format!(
                "the polygon passes the limit of {MAX_VERTICES} vertices; simplify it"
            )));
        }
        Ok(())
    })?;
    // A label that changes on every line numbers the vertices, not the rings.
    if rows.windows(2).all(|pair| pair[0].label != pair[1].label) {
        rows.iter_mut().for_each(|row| row.label = 0);
    }
    // Empty lines part rings, unless they are only spacing.
    assemble(&rows, true).or_else(|_| assemble(&rows, false)).map_err(fail)
}

/// The two coordinates, and then any column that tells rings apart.
fn fields(table: &Table, names: &[String]) -> Result<Vec<Field>, String> {
    let columns = table.0.columns();
    let is_label = |index: &usize| {
        !columns[*index].is_number || RING_NAMES.contains(&columns[*index].name.to_lowercase().as_str())
    };
    let named: Result<Vec<usize>> = names.iter().map(|name| table.find(name)).collect();
    let unlabelled = || (0..columns.len()).filter(|it| !is_label(it)).collect();
    let axes = named.ok().filter(|it| it.len() == 2).unwrap_or_else(unlabelled);
    let others: Vec<usize> = (0..columns.len()).filter(|index| !axes.contains(index)).collect();
    match (&axes[..], &others[..]) {
        (&[x, y], []) => Ok(vec![Field::Number(x), Field::Number(y)]),
        (&[x, y], &[label]) => Ok(vec![Field::Number(x), Field::Number(y), Field::Label(label)]),
        _ => Err(format!(
            "a polygon needs two columns of coordinates and at most one more, named `ring`, but this has {}",
            listed(table.names())
        )),
    }
}

/// A ring ends where it returns to its first vertex, at a missing value, or where the label changes.
fn assemble(rows: &[Row], splits_at_gaps: bool) -> Result<Polygon, String> {
    let mut rings: Vec<Vec<[f64; 2]>> = Vec::new();
    for run in rows.chunk_by(|a, b| a.label == b.label && !(splits_at_gaps && b.line > a.line + 1)) {
        rings.push(Vec::new());
        for Row { vertex, line, .. } in run {
            let ring = rings.last_mut().expect("a ring was begun");
            match vertex.map(f64::is_nan) {
                [true, true] => rings.push(Vec::new()),
                [false, false] if ring.last() == Some(vertex) => {}
                [false, false] if ring.first() == Some(vertex) => rings.push(Vec::new()),
                [false, false] => ring.push(*vertex),
                _ => return Err(format!("line {line} has only one coordinate")),
            }
        }
    }
    rings.retain(|ring| !ring.is_empty());
    if let Some(ring) = rings.iter().find(|ring| ring.len() < 3) {
        return Err(format!("the ring that starts at {:?} has fewer than three vertices", ring[0]));
    }
    let polygon = Polygon { rings };
    match polygon.crossing() {
        Some(vertex) => Err(format!(
            "the edge from {vertex:?} crosses another. List the vertices in order around the boundary, and set a \
             hole apart with a column `ring`"
        )),
        None if polygon.trapezoids().is_empty() => Err("the polygon has no area".into()),
        None => Ok(polygon),
    }
}
