//! Marks as SVG.

use super::{Anchor, Colour, Drawing, Mark, Point, WIDTH};
use crate::html::escaped;

impl Drawing {
    pub fn svg(&self, title: &str) -> String {
        let height = self.height;
        let marks: String = self.marks.iter().map(|(mark, colour)| element(mark, *colour)).collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {WIDTH} {height}\" font-family=\"Helvetica, Arial, sans-serif\" fill-rule=\"evenodd\" \
             stroke-linejoin=\"round\">\n<title>{}</title>\n\
             <rect width=\"{WIDTH}\" height=\"{height}\" fill=\"#fff\"/>\n{marks}</svg>\n",
            escaped(title)
        )
    }
}

fn element(mark: &Mark, Colour(rgb, opacity): Colour) -> String {
    let paint = |kind: &str| match opacity {
        1.0 => format!("{kind}=\"#{rgb:06x}\""),
        _ => format!("{kind}=\"#{rgb:06x}\" {kind}-opacity=\"{opacity:.2}\""),
    };
    match mark {
        Mark::Area(paths) | Mark::Lines(paths, _) if paths.is_empty() => String::new(),
        Mark::Area(rings) => format!("<path {} d=\"{}\"/>\n", paint("fill"), path(rings, "z")),
        Mark::Lines(lines, width) => {
            let (stroke, path) = (paint("stroke"), path(lines, ""));
            format!("<path fill=\"none\" {stroke} stroke-width=\"{width:.1}\" d=\"{path}\"/>\n")
        }
        Mark::Dots(dots) => {
            let circle = |([x, y], radius): &(Point, f64)| {
                format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\"/>")
            };
            format!("<g {}>{}</g>\n", paint("fill"), dots.iter().map(circle).collect::<String>())
        }
        Mark::Text(label) => {
            let anchor = match label.anchor {
                Anchor::Start => "start",
                Anchor::Middle => "middle",
                Anchor::End => "end",
            };
            let [x, y] = label.at;
            let turn = match label.angle {
                0.0 => String::new(),
                angle => format!(" transform=\"rotate({angle:.1} {x:.1} {y:.1})\""),
            };
            format!(
                "<text x=\"{x:.1}\" y=\"{:.1}\" font-size=\"{}\" text-anchor=\"{anchor}\" {}{turn}>{}</text>\n",
                y + label.drop(),
                label.size,
                paint("fill"),
                escaped(&label.text)
            )
        }
    }
}

/// Steps are relative, which is shorter, and in whole tenths of a pixel, so that errors do not add up.
fn path(paths: &[Vec<Point>], end: &str) -> String {
    let mut text = String::new();
    for points in paths {
        let mut previous = [0.0; 2];
        for (index, point) in points.iter().enumerate() {
            let tenths = point.map(|it| (10.0 * it).round());
            let [x, y] = [0, 1].map(|k| (tenths[k] - previous[k]) / 10.0 + 0.0);
            text += &match (index, x, y) {
                (0, ..) => format!("M{x} {y}"),
                (_, _, 0.0) => format!("h{x}"),
                (_, 0.0, _) => format!("v{y}"),
                _ => format!("l{x} {y}"),
            };
            previous = tenths;
        }
        text += end;
    }
    text
}
