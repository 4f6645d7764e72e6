//! Writes a graph in the format that a file's extension names.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use steinfit::{Edge, Error, Graph};
use steinfit_io::OutputFile;

use crate::row_writer::as_text;

type Format = fn(&mut dyn Write, &Graph) -> io::Result<()>;

const NUMBERS: [&str; 3] = ["weight", "p_value", "adjusted_p_value"];

pub struct GraphFile {
    file: OutputFile,
    format: Format,
}

impl GraphFile {
    pub fn create(path: &Path) -> Result<Self, Error> {
        let format: Format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("json") => |out, graph| writeln!(out, "{}", graph.to_json()),
            Some("csv") => write_csv,
            Some("graphml") => write_graphml,
            _ => {
                return Err(Error::Input(format!(
                    "--out {}: the name must end in .json, for the saved graph, or in .csv or .graphml, for its edges",
                    path.display()
                )));
            }
        };
        let file = OutputFile::create(path)
            .map_err(|error| Error::Input(format!("cannot write {}: {error}", path.display())))?;
        Ok(Self { file, format })
    }

    pub fn write(&mut self, graph: &Graph) -> io::Result<()> {
        (self.format)(&mut self.file, graph)?;
        self.file.flush()
    }

    pub fn commit(self) -> io::Result<()> {
        self.file.commit()
    }
}

/// Writes the graph, or its edges, as the file's extension says.
pub fn save_graph(graph: &Graph, path: &Path) -> Result<(), Error> {
    let mut file = GraphFile::create(path)?;
    file.write(graph)
        .and_then(|()| file.commit())
        .map_err(|error| Error::Input(format!("cannot write {}: {error}", path.display())))
}

/// The names of the numbers that the edges have.
fn titles(graph: &Graph) -> &'static [&'static str] {
    &NUMBERS[..if graph.edges().iter().any(|edge| edge.p_value.is_some()) { 3 } else { 1 }]
}

fn numbers(edge: &Edge) -> [Option<String>; 3] {
    [Some(edge.weight), edge.p_value, edge.adjusted_p_value]
        .map(|it| it.filter(|it| it.is_finite()).map(|it| format!("{it:?}")))
}

fn write_csv(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    let (mut writer, titles) = (csv::Writer::from_writer(out), titles(graph));
    writer.write_record(["from", "to"].iter().chain(titles))?;
    for edge in graph.edges() {
        let numbers = numbers(edge).into_iter().take(titles.len()).map(Option::unwrap_or_default);
        writer.write_record([as_text(&edge.from), as_text(&edge.to)].into_iter().chain(numbers))?;
    }
    writer.flush()
}

/// A column's name need not be a valid identifier, so it is an attribute of its node.
fn write_graphml(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">"#)?;
    writeln!(out, r#"  <key id="name" for="node" attr.name="name" attr.type="string"/>"#)?;
    for title in titles(graph) {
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
