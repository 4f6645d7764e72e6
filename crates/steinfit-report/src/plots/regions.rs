//! Two dimensions: the smallest regions that hold given shares of the model's mass, under the rows.

use contour::ContourBuilder;
use steinfit::api::{Data, Space};

use super::{Cloud, LogDensity, MOST_DOTS, axis, density_plot, mass_note, outside_note, sampling_note};
use crate::Plot;
use crate::draw::{
    Anchor, Axis, Colour, DATA, Drawing, Frame, INK, Key, Label, MUTED, Point, RULE, Rect, TEXT_SIZE,
    shortened,
};
use crate::summary::Column;

const BANDS: [(f64, Colour, &str); 4] = [
    (0.99, Colour(0xfef3e6, 1.0), "99%"),
    (0.9, Colour(0xfddfbd, 1.0), "90%"),
    (0.75, Colour(0xfbc48c, 1.0), "75%"),
    (0.5, Colour(0xf6a159, 1.0), "50% of the model’s mass"),
];
/// Along each side of the grid.
const CELLS: usize = 200;

pub struct Regions<'a> {
    log_density: LogDensity<'a>,
    draws: &'a [Vec<f64>],
    /// The log density at the edge of each band.
    levels: [f64; 4],
}

impl<'a> Regions<'a> {
    /// The region above a level holds the share of the `draws` that lie above it, whatever the plot leaves out.
    pub fn new(log_density: LogDensity<'a>, draws: &'a [Vec<f64>]) -> Self {
        let values = log_density(draws);
        let heights = Column { values: &values, weights: &vec![1.0; values.len()] };
        // A flat density must not be cut up by its rounding errors.
        let levels = heights.quantiles(BANDS.map(|band| 1.0 - band.0)).map(|it| it - 1e-9 * (1.0 + it.abs()));
        Self { log_density, draws, levels }
    }

    /// What a caption must add if many draws have coordinates that do not pass `is_shown`.
    pub fn outside_note<const D: usize>(&self, is_shown: impl Fn([f64; D]) -> bool) -> String {
        let count = self.draws[0].len();
        let hidden = (0..count).filter(|row| !is_shown(std::array::from_fn(|axis| self.draws[axis][*row])));
        mass_note(hidden.count() as f64 / count as f64)
    }

    /// Fills `rect`. `locate` takes shares of its width and height to the domain's coordinates.
    pub fn draw<const D: usize>(
        &self,
        drawing: &mut Drawing,
        rect: Rect,
        locate: impl Fn(Point) -> [f64; D],
    ) {
        let centre = |cell: usize| [cell % CELLS, cell / CELLS].map(|it| (it as f64 + 0.5) / CELLS as f64);
        let points: Vec<[f64; D]> = (0..CELLS * CELLS).map(|cell| locate(centre(cell))).collect();
        let columns: Vec<Vec<f64>> = (0..D).map(|axis| points.iter().map(|it| it[axis]).collect()).collect();
        let mut values = (self.log_density)(&columns);
        values.iter_mut().for_each(|it| *it = it.max(self.levels[0] - 50.0).min(self.levels[3] + 50.0));
        let contours = ContourBuilder::new(CELLS, CELLS, true).lines(&values, &self.levels);
        for (contour, (_, colour, _)) in contours.expect("the grid is whole").iter().zip(BANDS) {
            let rings = contour.geometry().0.iter();
            let place = |x: f64, y: f64| rect.at([x, y].map(|it| it / CELLS as f64));
            drawing.area(rings.map(|ring| ring.0.iter().map(|it| place(it.x, it.y)).collect()), colour);
        }
    }
}

/// Adds the legend and the caption that plots of regions share.
pub fn finish(mut drawing: Drawing, data: &Data, model: Option<&Regions>, remarks: &str) -> Plot {
    let mut caption = String::from("Dots are the rows.");
    if model.is_some() {
        let bands = BANDS.iter().rev().map(|(_, colour, text)| (Key::Patch, *colour, *text));
        drawing.legend(&[(Key::Dot, DATA, "data")].into_iter().chain(bands).collect::<Vec<_>>());
        caption += " Shades are the smallest regions that hold 50, 75, 90 and 99% of the model’s mass.";
    }
    density_plot(model.is_some(), caption + remarks + &sampling_note(data, MOST_DOTS), drawing)
}

/// The plane, a part of it, or the torus cut open.
pub fn plane(data: &Data, model: Option<&Regions>) -> Plot {
    let ((mut drawing, mut panel), cloud) = (Drawing::single(500.0), Cloud::of(data));
    let polygon = if let Space::Polygon(rings) = &data.space { &rings[..] } else { &[] };
    let [x, y] = [0, 1].map(|index| match polygon {
        [] => axis(data, index, 0.12),
        rings => Axis::over(&data.columns[index], rings.iter().flatten().map(|vertex| vertex[index])),
    });
    if data.space == Space::Torus || !polygon.is_empty() {
        // Both axes have one scale, if the shape allows it.
        let aspect = (x.range[1] - x.range[0]) / (y.range[1] - y.range[0]);
        let width = (80.0 + 446.0 * aspect).clamp(380.0, panel.width);
        (panel.left, panel.width) = ((panel.width - width) / 2.0, width);
    }
    let frame = Frame::new(panel, x, y);
    if let Some(model) = model {
        let locate = |[x, y]: Point| [frame.x.value(x), frame.y.value(y)].map(|it| it * data.angle_unit());
        model.draw(&mut drawing, frame.inner, locate);
    }
    if !polygon.is_empty() {
        let rings: Vec<Vec<Point>> =
            polygon.iter().map(|it| it.iter().map(|it| frame.at(*it)).collect()).collect();
        drawing.keep_inside(&rings);
        drawing.outline(&rings, INK);
    }
    frame.draw_axes(&mut drawing);
    let place = |row| frame.inside(cloud.pair([0, 1], row));
    cloud.scatter(&mut drawing, DATA, place);
    let remark = match data.space {
        Space::Torus => {
            drawing.outline(&[frame.inner.ring()], RULE);
            " Opposite sides of the square are joined."
        }
        Space::Polygon(_) => " The outline is the domain.",
        _ => "",
    };
    let mut outside = outside_note(data, |row| place(row).is_some());
    let is_shown = |point: Point| frame.inside(point.map(|it| it / data.angle_unit())).is_some();
    outside.extend(model.map(|it| it.outside_note(is_shown)));
    finish(drawing, data, model, remark).noting(&outside)
}

/// Compositions of three parts.
pub fn ternary(data: &Data, model: Option<&Regions>) -> Plot {
    let (mut drawing, panel) = Drawing::single(520.0);
    let rect = Rect { left: 125.0, top: panel.top + 30.0, width: 510.0, height: 510.0 * 0.75f64.sqrt() };
    let at = |[_, second, third]: [f64; 3]| rect.at([second + third / 2.0, third]);
    if let Some(model) = model {
        model.draw(&mut drawing, rect, |[across, up]| {
            let parts = [1.0 - across - up / 2.0, across - up / 2.0, up].map(|it| it.max(1e-4));
            parts.map(|it| it / parts.iter().sum::<f64>())
        });
    }
    let corners = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(at);
    drawing.keep_inside(&[corners.into()]);
    // Each part's ticks lie on the side that leads anticlockwise to its corner.
    let sides = [([-7.0, -3.0], Anchor::End), ([0.0, 12.0], Anchor::Middle), ([7.0, -3.0], Anchor::Start)];
    for (part, ([right, down], anchor)) in sides.into_iter().enumerate() {
        for share in [0.2, 0.4, 0.6, 0.8] {
            let [[x, y], other_end] = [2, 1].map(|offset| {
                let mut parts = [0.0; 3];
                (parts[part], parts[(part + offset) % 3]) = (share, 1.0 - share);
                at(parts)
            });
            drawing.lines([vec![[x, y], other_end]], 0.8, RULE.faded(0.4));
            drawing.text(Label::new(share.to_string(), [x + right, y + down], anchor).small(), MUTED);
        }
        let ([x, y], name) = (corners[part], shortened(&data.columns[part], TEXT_SIZE, 240.0));
        drawing.text(Label::new(name, [x, y + if part == 2 { -14.0 } else { 28.0 }], Anchor::Middle), INK);
    }
    drawing.outline(&[corners.into()], MUTED);
    Cloud::of(data).scatter(&mut drawing, DATA, |row| Some(at([0, 1, 2].map(|part| data.values[part][row]))));
    finish(drawing, data, model, " A part is 1 at its corner, and 0 on the opposite side.")
}
