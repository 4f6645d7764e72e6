//! Each row's influence, as a spike at its line.

use crate::Plot;
use crate::draw::{Anchor, Axis, DATA, Drawing, Frame, INK, Label};

pub const PLOTTED: usize = 300;
const LABELLED: usize = 3;

pub struct Row {
    pub line: u64,
    /// The parameter that it moves most, and how far that moves without it, in standard errors.
    pub parameter: String,
    pub shift: f64,
}

/// The most influential of `rows` come first.
pub fn plot(rows: &[Row], last_line: u64) -> Plot {
    let (mut drawing, mut panel) = Drawing::single(220.0);
    (panel.top, panel.height) = (0.0, panel.top + panel.height);
    let x = Axis::new("line", [0.0, 1.02 * last_line as f64]).whole();
    let frame =
        Frame::new(panel, x, Axis::new("shift, in standard errors", [0.0, 1.15 * rows[0].shift.abs()]));
    frame.draw(&mut drawing);
    let tip = |row: &Row| frame.at([row.line as f64, row.shift.abs()]);
    drawing.lines(
        rows.iter().map(|row| vec![frame.at([row.line as f64, 0.0]), tip(row)]),
        1.0,
        DATA.faded(0.45),
    );
    drawing.dots(rows.iter().map(|row| (tip(row), 1.8)), DATA);
    for (index, row) in rows.iter().enumerate().take(LABELLED) {
        let [x, y] = tip(row);
        if rows[..index].iter().map(tip).all(|other| (other[0] - x).abs() > 45.0 || y - other[1] > 24.0) {
            drawing.text(Label::new(row.line.to_string(), [x, y - 11.0], Anchor::Middle).small(), INK);
        }
    }
    let mut caption =
        String::from("The most that any parameter moves when the row is left out, to first order.");
    if rows.len() == PLOTTED {
        caption += &format!(" The {PLOTTED} largest are shown.");
    }
    Plot::new("influence", "Each row’s influence", caption, drawing)
}
