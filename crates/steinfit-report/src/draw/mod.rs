//! A picture as a list of marks, which become SVG or PNG. Places are in pixels from the top left.

mod axis;
mod font;
mod frame;
mod png;
mod svg;

pub use axis::{Axis, round_step};
pub use font::{shortened, text_width};
pub use frame::{Frame, Key, Rect};

pub type Point = [f64; 2];

/// The width of every plot.
pub const WIDTH: f64 = 760.0;
pub const TEXT_SIZE: f64 = 13.0;
pub const SMALL_SIZE: f64 = 11.5;

/// 0xRRGGBB, and an opacity.
#[derive(Clone, Copy, Debug)]
pub struct Colour(pub u32, pub f32);

pub const INK: Colour = Colour(0x1f2933, 1.0);
pub const MUTED: Colour = Colour(0x616e7c, 1.0);
pub const GRID: Colour = Colour(0xe9ecf0, 1.0);
pub const RULE: Colour = Colour(0x9aa5b1, 1.0);
pub const WHITE: Colour = Colour(0xffffff, 1.0);
/// Data is blue and a model is orange, which most colour-blind readers can tell apart.
pub const DATA: Colour = Colour(0x1c5a96, 1.0);
pub const DATA_FILL: Colour = Colour(0xa9c6e3, 1.0);
pub const MODEL: Colour = Colour(0xd9590f, 1.0);

/// For several models or groups: the model's orange, and then others that stay apart for most readers.
pub const SERIES: [Colour; 5] =
    [MODEL, Colour(0x009e73, 1.0), Colour(0x7b3294, 1.0), Colour(0x56b4e9, 1.0), Colour(0x1f2933, 1.0)];

impl Colour {
    pub fn faded(self, opacity: f64) -> Self {
        Self(self.0, opacity as f32)
    }

    fn channels(self) -> [u8; 3] {
        let [_, red, green, blue] = self.0.to_be_bytes();
        [red, green, blue]
    }

    /// The colour that lies `share` of the way to `other`.
    pub fn towards(self, other: Self, share: f64) -> Self {
        let [from, to] = [self, other].map(|it| it.channels().map(f64::from));
        let [red, green, blue] = [0, 1, 2].map(|k| (from[k] + share * (to[k] - from[k])).round() as u8);
        Self(u32::from_be_bytes([0, red, green, blue]), 1.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// One line of text. `at` is halfway up its letters.
#[derive(Clone, Debug)]
pub struct Label {
    pub text: String,
    pub at: Point,
    pub anchor: Anchor,
    pub size: f64,
    /// Clockwise, in degrees.
    pub angle: f64,
}

impl Label {
    pub fn new(text: impl Into<String>, at: Point, anchor: Anchor) -> Self {
        Self { text: text.into(), at, anchor, size: TEXT_SIZE, angle: 0.0 }
    }

    pub fn small(self) -> Self {
        Self { size: SMALL_SIZE, ..self }
    }

    pub fn turned(self, angle: f64) -> Self {
        Self { angle, ..self }
    }

    /// How far the baseline lies below `at`.
    fn drop(&self) -> f64 {
        0.35 * self.size
    }
}

#[derive(Clone, Debug)]
enum Mark {
    /// What lies inside an odd number of rings.
    Area(Vec<Vec<Point>>),
    Lines(Vec<Vec<Point>>, f64),
    /// Centres and radii.
    Dots(Vec<(Point, f64)>),
    Text(Label),
}

#[derive(Clone, Debug)]
pub struct Drawing {
    height: f64,
    marks: Vec<(Mark, Colour)>,
}

fn is_finite(point: &Point) -> bool {
    point.iter().all(|it| it.is_finite())
}

impl Drawing {
    pub fn new(height: f64) -> Self {
        Self { height: height.ceil(), marks: Vec::new() }
    }

    pub fn area(&mut self, rings: impl IntoIterator<Item = Vec<Point>>, colour: Colour) {
        let rings = rings.into_iter().filter(|ring| ring.len() > 2 && ring.iter().all(is_finite));
        self.marks.push((Mark::Area(rings.collect()), colour));
    }

    /// A point that is not finite leaves a gap.
    pub fn lines(&mut self, lines: impl IntoIterator<Item = Vec<Point>>, width: f64, colour: Colour) {
        let mut pieces = Vec::new();
        for line in lines {
            pieces.extend(line.split(|it| !is_finite(it)).filter(|it| it.len() > 1).map(<[Point]>::to_vec));
        }
        self.marks.push((Mark::Lines(pieces, width), colour));
    }

    pub fn outline(&mut self, rings: &[Vec<Point>], colour: Colour) {
        self.lines(rings.iter().map(|ring| ring.iter().chain(ring.first()).copied().collect()), 1.0, colour);
    }

    pub fn dots(&mut self, dots: impl IntoIterator<Item = (Point, f64)>, colour: Colour) {
        self.marks.push((Mark::Dots(dots.into_iter().filter(|(at, _)| is_finite(at)).collect()), colour));
    }

    pub fn text(&mut self, label: Label, colour: Colour) {
        if is_finite(&label.at) && !label.text.is_empty() {
            self.marks.push((Mark::Text(label), colour));
        }
    }

    /// Paints over whatever lies outside the rings.
    pub fn keep_inside(&mut self, rings: &[Vec<Point>]) {
        let whole = Rect { left: 0.0, top: 0.0, width: WIDTH, height: self.height };
        self.area(rings.iter().cloned().chain([whole.ring()]), WHITE);
    }
}

/// The point at this distance from `centre`, anticlockwise from the right.
pub fn polar(centre: Point, radius: f64, angle: f64) -> Point {
    [centre[0] + radius * angle.cos(), centre[1] - radius * angle.sin()]
}

pub fn circle(centre: Point, radius: f64) -> Vec<Point> {
    (0..180).map(|step| polar(centre, radius, f64::from(2 * step).to_radians())).collect()
}
