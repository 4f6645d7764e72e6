//! Writes a graph in the format that a file's extension names.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use steinfit::{Edge, Error, Graph};

use crate::files::{extension, text_cells};

const NUMBERS: [&str; 6] = ["weight", "p_value", "adjusted_p_value", "stability", "lower", "upper"];

/// How a graph, or only its edges, is written.
pub struct GraphFormat(fn(&mut dyn Write, &Graph) -> io::Result<()>);

impl GraphFormat {
    /// The one that this file's extension names.
    pub fn of(path: &Path) -> Result<Self, Error> {
        match extension(path).as_str() {
            "json" => Ok(Self(|out, graph| writeln!(out, "{}", graph.to_json()))),
            "csv" => Ok(Self(write_csv)),
            "graphml" => Ok(Self(write_graphml)),
            _ => Err(Error::Input(format!(
                "{}: the name must end in .json, for the saved graph, or in .csv or .graphml, for its edges",
                path.display()
            ).into())),
        }
    }

    /// Writes a whole file.
    pub fn write(&self, out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
        self.0(out, graph)
    }
}

/// The places and names of the numbers that the edges have.
fn titles(graph: &Graph) -> Vec<(usize, &'static str)> {
    let has = |part: fn(&Edge) -> Option<f64>| graph.edges().iter().any(|edge| part(edge).is_some());
    let is_kept = [true, has(|it| it.p_value), has(|it| it.stability)];
    NUMBERS.into_iter().enumerate().filter(|(place, _)| is_kept[[0, 1, 1, 2, 2, 2][*place]]).collect()
}

fn numbers(edge: &Edge) -> [Option<String>; 6] {
    let [lower, upper] = [0, 1].map(|side| edge.ci.map(|it| it[side]));
    [Some(edge.weight), edge.p_value, edge.adjusted_p_value, edge.stability, lower, upper]
        .map(|it| it.filter(|it| it.is_finite()).map(|it| format!("{it:?}")))
}

fn write_csv(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    let titles = titles(graph);
    writeln!(out, "from,to,{}", titles.iter().map(|it| it.1).collect::<Vec<_>>().join(","))?;
    for edge in graph.edges() {
        let all = numbers(edge).map(Option::unwrap_or_default);
        let numbers = titles.iter().map(|it| all[it.0].as_str()).collect::<Vec<_>>().join(",");
        out.write_all(&text_cells([edge.from.as_str(), edge.to.as_str()])?)?;
        writeln!(out, ",{numbers}")?;
    }
    Ok(())
}

/// A column's name need not be a valid identifier, so it is an attribute of its node.
fn write_graphml(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">"#)?;
    writeln!(out, r#"  <key id="name" for="node" attr.name="name" attr.type="string"/>"#)?;
    for (_, title) in titles(graph) {
        writeln!(out, r#"  <key id="{title}" for="edge" attr.name="{title}" attr.type="double"/>"#)?;
    }
    writeln!(out, r#"  <graph edgedefault="undirected">"#)?;
    let ids: HashMap<&String, usize> = graph.columns().iter().zip(1..).collect();
    for name in graph.columns() {
        writeln!(out, r#"    <node id="n{}"><data key="name">{}</data></node>"#, ids[name], escaped(name))?;
    }
    for edge in graph.edges() {
        write!(out, r#"    <edge source="n{}" target="n{}">"#, ids[&edge.from], ids[&edge.to])?;
        for (title, number) in NUMBERS.iter().zip(numbers(edge)) {
            number.map_or(Ok(()), |number| write!(out, r#"<data key="{title}">{number}</data>"#))?;
        }
        writeln!(out, "</edge>")?;
    }
    writeln!(out, "  </graph>\n</graphml>")
}

fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '&' | '<' | '>' | '\t' | '\n' | '\r' => format!("&#{};", u32::from(character)),
        // XML cannot hold these in any form.
        '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ => character.into(),
    };
    text.chars().map(escape).collect()
}
