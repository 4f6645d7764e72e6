//! Each kind of plot. They share how rows become axes and dots.

pub mod circle;
pub mod conditional;
pub mod curves;
pub mod draws;
pub mod edges;
pub mod effects;
pub mod field;
pub mod filters;
pub mod histogram;
pub mod influence;
mod notes;
pub mod regions;
pub mod residuals;
pub mod sphere;
pub mod strengths;
pub mod survival;

use steinfit::api::{Data, Space};

use crate::draw::{Axis, Colour, Drawing, Point};
use crate::summary::Column;
pub use notes::imputed_note;
use notes::{columns_note, mass_note, outside_note, sampling_note};

/// The most rows that are drawn as dots.
pub const MOST_DOTS: usize = 1500;

/// Weighted rows, of the data or of draws: the modelled columns and then the covariates, in the data's units.
#[derive(Clone, Copy)]
pub struct Cloud<'a> {
    pub columns: &'a [Vec<f64>],
    pub weights: &'a [f64],
}

impl<'a> Cloud<'a> {
    pub fn of(data: &'a Data) -> Self {
        Self { columns: &data.values, weights: &data.weights }
    }

    pub fn column(&self, index: usize) -> Column<'a> {
        Column { values: &self.columns[index], weights: self.weights }
    }

    pub fn pair(&self, [x, y]: [usize; 2], row: usize) -> Point {
        [self.columns[x][row], self.columns[y][row]]
    }

    /// Draws rows, evenly spaced among them all, wherever `place` puts them. A dot's area follows its weight.
    pub fn scatter(&self, drawing: &mut Drawing, colour: Colour, place: impl Fn(usize) -> Option<Point>) {
        self.scatter_some(drawing, MOST_DOTS, colour, place);
    }

    pub fn scatter_some(
        &self,
        drawing: &mut Drawing,
        most: usize,
        colour: Colour,
        place: impl Fn(usize) -> Option<Point>,
    ) {
        let (rows, count) = (self.weights.len(), self.weights.len().min(most));
        let mean_weight = self.column(0).total() / rows as f64;
        let (radius, opacity) = if count > 400 { (1.7, 0.5) } else { (2.4, 0.7) };
        let dot = |row: usize| {
            Some((place(row)?, radius * (self.weights[row] / mean_weight).sqrt().clamp(0.4, 4.0)))
        };
        drawing.dots((0..count).filter_map(|index| dot(index * rows / count)), colour.faded(opacity));
    }
}

/// The ends of what a column or a covariate can be.
pub fn bounds(data: &Data, index: usize) -> [f64; 2] {
    match *data.space.axis(index) {
        _ if index >= data.columns.len() => [f64::NEG_INFINITY, f64::INFINITY],
        Space::Flat(bounds) => bounds,
        Space::Sphere if data.lat_lon && index == 0 => [-90.0, 90.0],
        Space::Sphere if !data.lat_lon => [-1.0, 1.0],
        Space::Sphere | Space::Torus => data.turn,
        Space::Simplex => [0.0, 1.0],
        _ => [f64::NEG_INFINITY, f64::INFINITY],
    }
}

/// The axis of a column or a covariate, which reaches `room` times the rows' range past them, within the domain.
pub fn axis(data: &Data, index: usize, room: f64) -> Axis {
    let name = data.columns.iter().chain(&data.covariates).nth(index).expect("the column exists");
    let is_modelled = index < data.columns.len();
    if is_modelled && *data.space.axis(index) == Space::Torus {
        return Axis::new(name, data.turn).of_angles();
    }
    if let Some(levels) =
        index.checked_sub(data.columns.len()).map(|it| &data.levels[it]).filter(|it| !it.is_empty())
    {
        return Axis::of_levels(name, levels);
    }
    let [low, high] = Axis::new(name, Cloud::of(data).column(index).window()).range;
    let ([lower, upper], room) = (bounds(data, index), room * (high - low));
    let axis = Axis::new(name, [(low - room).max(lower), (high + room).min(upper)]);
    if is_modelled && matches!(data.space.axis(index), Space::Counts | Space::Binary) {
        axis.whole()
    } else {
        axis
    }
}

/// The plot that every fit has. It shows the data alone if there is no model to show.
pub fn density_plot(has_model: bool, caption: String, drawing: Drawing) -> crate::Plot {
    let title = if has_model { "The fitted model over the data" } else { "The data" };
    crate::Plot::new("density", title, caption.trim_start(), drawing)
}

/// A log density, from columns of the domain's coordinates.
pub type LogDensity<'a> = &'a dyn Fn(&[Vec<f64>]) -> Vec<f64>;
