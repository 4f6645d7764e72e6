//! Where things go: panels, a pair of axes, and the legend.

use super::{
    Anchor, Axis, Colour, Drawing, GRID, INK, Label, MUTED, Point, RULE, SMALL_SIZE, TEXT_SIZE, WIDTH,
    shortened, text_width,
};

/// The room above the panels.
const LEGEND_HEIGHT: f64 = 28.0;

#[derive(Clone, Copy)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn square(centre: Point, radius: f64) -> Self {
        Self { left: centre[0] - radius, top: centre[1] - radius, width: 2.0 * radius, height: 2.0 * radius }
    }

    /// The point that lies at these shares of the width and the height, from the bottom left.
    pub fn at(&self, [across, up]: Point) -> Point {
        [self.left + across * self.width, self.top + (1.0 - up) * self.height]
    }

    pub fn ring(&self) -> Vec<Point> {
        [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|it| self.at(it)).into()
    }
}

/// How a series is shown in the legend.
#[derive(Clone, Copy)]
pub enum Key {
    Patch,
    Line,
    Dot,
}

impl Drawing {
    /// A drawing with one panel of this height, under a legend.
    pub fn single(height: f64) -> (Self, Rect) {
        (Self::new(LEGEND_HEIGHT + height), Rect { left: 0.0, top: LEGEND_HEIGHT, width: WIDTH, height })
    }

    /// A drawing with `count` panels in rows of up to three, under a legend.
    pub fn panels(count: usize) -> (Self, Vec<Rect>) {
        let (across, height) = match count {
            0 | 1 => (1, 360.0),
            2 => (2, 320.0),
            4 => (2, 250.0),
            _ => (3, 200.0),
        };
        let width = WIDTH / across as f64;
        let panel = |index: usize| Rect {
            left: (index % across) as f64 * width,
            top: LEGEND_HEIGHT + (index / across) as f64 * height,
            width,
            height,
        };
        (Self::new(LEGEND_HEIGHT + count.div_ceil(across) as f64 * height), (0..count).map(panel).collect())
    }

    /// Adds a line of small print below all else.
    pub fn footnote(&mut self, text: &str) {
        self.text(Label::new(text, [WIDTH / 2.0, self.height + 8.0], Anchor::Middle).small(), INK);
        self.height += 22.0;
    }

    pub fn legend(&mut self, entries: &[(Key, Colour, &str)]) {
        let room = |text: &str| 42.0 + text_width(text, SMALL_SIZE);
        let (mut x, y) = ((WIDTH + 20.0 - entries.iter().map(|it| room(it.2)).sum::<f64>()) / 2.0, 14.0);
        for (key, colour, text) in entries {
            match key {
                Key::Patch => self.area([Rect::square([x + 10.0, y], 6.0).ring()], *colour),
                Key::Line => self.lines([vec![[x, y], [x + 16.0, y]]], 2.2, *colour),
                Key::Dot => self.dots([([x + 12.0, y], 3.2)], *colour),
            }
            self.text(Label::new(*text, [x + 22.0, y], Anchor::Start).small(), INK);
            x += room(text);
        }
    }
}

/// A pair of axes in a panel.
pub struct Frame {
    pub inner: Rect,
    pub x: Axis,
    pub y: Axis,
    panel: Rect,
}

impl Frame {
    pub fn new(panel: Rect, x: Axis, y: Axis) -> Self {
        let height = panel.height - 54.0;
        let widths = y.ticks(height / 36.0).into_iter().map(|(_, it)| text_width(&it, SMALL_SIZE));
        let margin = widths.fold(10.0, f64::max) + if y.label.is_empty() { 12.0 } else { 36.0 };
        let inner = Rect {
            left: panel.left + margin,
            top: panel.top + 8.0,
            width: panel.width - margin - 18.0,
            height,
        };
        Self { inner, x, y, panel }
    }

    /// A value beyond an axis is drawn at its end.
    pub fn at(&self, [x, y]: Point) -> Point {
        self.inner.at([self.x.share(x), self.y.share(y)].map(|it| it.clamp(0.0, 1.0)))
    }

    /// `None` for a point outside.
    pub fn inside(&self, [x, y]: Point) -> Option<Point> {
        let is_inside = [self.x.share(x), self.y.share(y)].iter().all(|it| (-1e-9..=1.0 + 1e-9).contains(it));
        is_inside.then(|| self.at([x, y]))
    }

    /// A line that stops where it leaves the frame at the top or the bottom.
    pub fn curve(&self, points: impl IntoIterator<Item = Point>) -> Vec<Point> {
        let (points, mut line): (Vec<Point>, _) = (points.into_iter().collect(), Vec::new());
        for (index, point) in points.iter().enumerate() {
            let crossing = |other: Option<&Point>| {
                let [x, y] = *other.filter(|it| self.inside(**it).is_some())?;
                let edge = point[1].clamp(self.y.range[0], self.y.range[1]);
                Some(self.at([x + (point[0] - x) * (edge - y) / (point[1] - y), edge]))
            };
            match self.inside(*point) {
                Some(place) => line.push(place),
                None => {
                    let (before, after) = (crossing(points[..index].last()), crossing(points.get(index + 1)));
                    line.extend(before.into_iter().chain([[f64::NAN; 2]]).chain(after));
                }
            }
        }
        line
    }

    pub fn bar(&self, [from, to]: [f64; 2], height: f64) -> Vec<Point> {
        [[from, 0.0], [to, 0.0], [to, height], [from, height]].map(|it| self.at(it)).into()
    }

    pub fn vertical(&self, x: f64) -> Vec<Point> {
        self.y.range.map(|y| self.at([x, y])).into()
    }

    fn y_ticks(&self) -> Vec<(f64, String)> {
        self.y.ticks(self.inner.height / 36.0)
    }

    /// The axes, over faint horizontal lines. What is drawn later lies on top.
    pub fn draw(&self, drawing: &mut Drawing) {
        let rules = self.y_ticks().into_iter().map(|(y, _)| self.x.range.map(|x| self.at([x, y])).into());
        drawing.lines(rules, 1.0, GRID);
        self.draw_axes(drawing);
    }

    pub fn draw_axes(&self, drawing: &mut Drawing) {
        let [left, bottom] = self.inner.at([0.0, 0.0]);
        let mut rules = vec![[[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]].map(|it| self.inner.at(it)).to_vec()];
        for (value, text) in self.x.ticks_across(self.inner.width) {
            let ([x, _], half) = (self.at([value, 0.0]), text_width(&text, SMALL_SIZE) / 2.0);
            rules.push(vec![[x, bottom], [x, bottom + 4.0]]);
            let x = x.min(self.panel.left + self.panel.width - half - 2.0).max(self.panel.left + half);
            drawing.text(Label::new(text, [x, bottom + 13.0], Anchor::Middle).small(), MUTED);
        }
        for (value, text) in self.y_ticks() {
            let [_, y] = self.at([0.0, value]);
            rules.push(vec![[left - 4.0, y], [left, y]]);
            drawing.text(Label::new(text, [left - 7.0, y], Anchor::End).small(), MUTED);
        }
        drawing.lines(rules, 1.0, RULE);
        let [x, y] = self.inner.at([0.5, 0.5]);
        let title =
            |axis: &Axis, room, at| Label::new(shortened(&axis.label, TEXT_SIZE, room), at, Anchor::Middle);
        drawing.text(title(&self.x, self.inner.width, [x, bottom + 32.0]), INK);
        drawing.text(title(&self.y, self.inner.height, [self.panel.left + 12.0, y]).turned(-90.0), INK);
    }
}
