//! Marks as PNG.

use tiny_skia::{Color, FillRule, LineJoin, Paint, Path, PathBuilder, Pixmap, Stroke, Transform};
use ttf_parser::OutlineBuilder;

use super::font::{FACE, glyph};
use super::{Anchor, Colour, Drawing, Label, Mark, Point, WIDTH, text_width};

const ZOOM: f32 = 2.0;

impl Drawing {
    pub fn png(&self) -> Vec<u8> {
        let [width, height] = [WIDTH, self.height].map(|it| (it as f32 * ZOOM) as u32);
        let mut pixmap = Pixmap::new(width, height).expect("a plot has an area");
        pixmap.fill(Color::WHITE);
        self.marks.iter().for_each(|(mark, colour)| paint(&mut pixmap, mark, *colour));
        lodepng::encode32(pixmap.data(), width as usize, height as usize).expect("the pixels fill the image")
    }
}

fn paint(pixmap: &mut Pixmap, mark: &Mark, colour: Colour) {
    let (mut paint, [red, green, blue]) = (Paint::default(), colour.channels());
    paint.set_color_rgba8(red, green, blue, (colour.1 * 255.0) as u8);
    let zoom = Transform::from_scale(ZOOM, ZOOM);
    let mut fill = |path: Option<Path>, rule| {
        path.iter().for_each(|path| pixmap.fill_path(path, &paint, rule, zoom, None));
    };
    match mark {
        Mark::Area(rings) => fill(joined(rings), FillRule::EvenOdd),
        Mark::Lines(lines, width) => {
            let stroke = Stroke { width: *width as f32, line_join: LineJoin::Round, ..Stroke::default() };
            fill(joined(lines).and_then(|path| path.stroke(&stroke, ZOOM)), FillRule::Winding);
        }
        Mark::Dots(dots) => {
            for ([x, y], radius) in dots {
                fill(PathBuilder::from_circle(*x as f32, *y as f32, *radius as f32), FillRule::Winding);
            }
        }
        Mark::Text(label) => fill(lettering(label), FillRule::Winding),
    }
}

fn joined(paths: &[Vec<Point>]) -> Option<Path> {
    let mut builder = PathBuilder::new();
    for points in paths {
        builder.move_to(points[0][0] as f32, points[0][1] as f32);
        points[1..].iter().for_each(|[x, y]| builder.line_to(*x as f32, *y as f32));
    }
    builder.finish()
}

fn lettering(label: &Label) -> Option<Path> {
    let mut pen = Pen { path: PathBuilder::new(), advance: 0.0 };
    for (glyph, advance) in label.text.chars().map(glyph) {
        FACE.outline_glyph(glyph, &mut pen);
        pen.advance += advance as f32;
    }
    let share = match label.anchor {
        Anchor::Start => 0.0,
        Anchor::Middle => 0.5,
        Anchor::End => 1.0,
    };
    let scale = label.size as f32 / f32::from(FACE.units_per_em());
    let placed = Transform::from_scale(scale, -scale)
        .post_translate((-share * text_width(&label.text, label.size)) as f32, label.drop() as f32)
        .post_rotate(label.angle as f32)
        .post_translate(label.at[0] as f32, label.at[1] as f32);
    pen.path.finish()?.transform(placed)
}

/// Gathers glyphs side by side, in the font's units.
struct Pen {
    path: PathBuilder,
    advance: f32,
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(x + self.advance, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(x + self.advance, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.path.quad_to(x1 + self.advance, y1, x + self.advance, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.path.cubic_to(x1 + self.advance, y1, x2 + self.advance, y2, x + self.advance, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}
