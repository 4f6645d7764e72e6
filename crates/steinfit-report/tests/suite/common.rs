//! Tables to fit, and a reader of plots that knows only SVG.

use roxmltree::{Document, Node, ParsingOptions};
use steinfit::{Options, Table};
use steinfit_report::Report;

pub const DATA_FILL: &str = "#a9c6e3";
pub const MODEL: &str = "#d9590f";

pub fn example(name: &str) -> Table {
    Table::open(format!("{}/../../examples/data/{name}.csv", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Draws of a formula with no parameters, under these names.
pub fn draws(formula: &str, names: &[&str], count: usize) -> Table {
    let columns = (1..=names.len()).map(|index| format!("x{index}"));
    let draws = steinfit::sample(&Options::formula(formula).columns(columns), count, None).unwrap();
    Table::from_columns(names.iter().copied().zip(draws.columns)).unwrap()
}

pub fn report(table: &Table, options: &Options) -> Report {
    Report::of_fit(&steinfit::fit(table, options).unwrap(), table, None, 0).unwrap()
}

pub fn names(report: &Report) -> Vec<&str> {
    report.plots().map(|plot| plot.name()).collect()
}

/// The page is well-formed XML too, so a strict parser can judge it.
pub fn parsed(markup: &str) -> Document<'_> {
    Document::parse_with_options(markup, ParsingOptions { allow_dtd: true, ..Default::default() }).unwrap()
}

/// The text of each element with this tag.
pub fn texts(within: Node, tag: &str) -> Vec<String> {
    let elements = within.descendants().filter(|it| it.tag_name().name() == tag);
    elements.map(|it| it.text().unwrap_or_default().to_string()).collect()
}

pub fn section<'a>(page: &'a Document, id: &str) -> Node<'a, 'a> {
    page.descendants().find(|it| it.attribute("id") == Some(id)).unwrap_or_else(|| panic!("no section {id}"))
}

/// The pieces of the first path that is filled or stroked with this colour, in pixels.
pub fn pieces(svg: &Document, colour: &str) -> Vec<Vec<[f64; 2]>> {
    let has_colour = |it: &Node| [it.attribute("fill"), it.attribute("stroke")].contains(&Some(colour));
    let path = svg.descendants().filter(has_colour).find_map(|it| it.attribute("d")).unwrap();
    let mut pieces: Vec<Vec<[f64; 2]>> = Vec::new();
    for (command, numbers) in path.matches(char::is_alphabetic).zip(path.split(char::is_alphabetic).skip(1)) {
        let numbers: Vec<f64> = numbers.split_whitespace().map(|it| it.parse().unwrap()).collect();
        let step = match (command, &numbers[..]) {
            ("M", &[x, y]) => {
                pieces.push(vec![[x, y]]);
                continue;
            }
            ("l", &[x, y]) => [x, y],
            ("h", &[x]) => [x, 0.0],
            ("v", &[y]) => [0.0, y],
            _ => continue,
        };
        let piece = pieces.last_mut().unwrap();
        piece.push([0, 1].map(|k| piece[piece.len() - 1][k] + step[k]));
    }
    pieces
}

/// Those pieces in the units of a plot's only axes, as a reader finds them from the ticks' labels.
pub fn in_units(svg: &str, colour: &str) -> Vec<Vec<[f64; 2]>> {
    let svg = parsed(svg);
    let scale = |anchor: &str, coordinate: &str, baseline: f64| {
        let tick = |node: Node| {
            let value: f64 = node.text()?.replace('−', "-").parse().ok()?;
            Some((node.attribute(coordinate)?.parse::<f64>().ok()? - baseline, value))
        };
        let ticks: Vec<_> = svg
            .descendants()
            .filter(|it| it.attribute("text-anchor") == Some(anchor))
            .filter_map(tick)
            .collect();
        let (first, last) = (ticks[0], ticks[ticks.len() - 1]);
        move |pixel: f64| first.1 + (pixel - first.0) * (last.1 - first.1) / (last.0 - first.0)
    };
    let (x, y) = (scale("middle", "x", 0.0), scale("end", "y", 4.0));
    let convert = |piece: Vec<[f64; 2]>| piece.into_iter().map(|it| [x(it[0]), y(it[1])]).collect();
    pieces(&svg, colour).into_iter().map(convert).collect()
}

/// By the shoelace formula.
pub fn area(ring: &[[f64; 2]]) -> f64 {
    let sides = ring.iter().zip(ring.iter().cycle().skip(1));
    sides.map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs() / 2.0
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
