//! The page's parts, and their HTML. All text passes through [`escaped`], so it stays text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use steinfit::Warning;

use crate::Plot;

/// A longer table is cut short.
const MOST_TABLE_ROWS: usize = 200;
/// A longer one scrolls, which not every browser makes plain.
const ROWS_IN_VIEW: usize = 14;

#[derive(Clone, Debug)]
pub struct Section {
    /// One word, which is also its anchor.
    pub name: &'static str,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub enum Block {
    Text(String),
    /// Small print.
    Note(String),
    List(Vec<String>),
    /// Labels, and what they label.
    Facts(Vec<(String, String)>),
    /// A model's text, folded away.
    Source(String),
    /// The first `names` columns are names, and the rest are numbers. An empty column is left out.
    Table {
        titles: Vec<String>,
        rows: Vec<Vec<String>>,
        names: usize,
    },
    Plot(Plot),
}

impl Section {
    /// One without blocks is not shown.
    pub fn new(name: &'static str, blocks: impl IntoIterator<Item = Block>) -> Self {
        Self { name, blocks: blocks.into_iter().collect() }
    }

    pub fn of_plots(name: &'static str, plots: impl IntoIterator<Item = Plot>) -> Self {
        Self::new(name, plots.into_iter().map(Block::Plot))
    }

    pub fn of_warnings<'a>(warnings: impl IntoIterator<Item = &'a Warning>) -> Self {
        let mut messages: Vec<String> = Vec::new();
        for message in warnings.into_iter().map(|it| sentence(&it.message)) {
            if !messages.contains(&message) {
                messages.push(message);
            }
        }
        Self::new("Warnings", (!messages.is_empty()).then_some(Block::List(messages)))
    }
}

/// One of the library's messages, with a capital and a full stop.
pub fn sentence(message: &str) -> String {
    let mut text = message.trim_end_matches('.').to_string() + ".";
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

/// The labelled lines that a result prints before its first empty one.
pub fn printed_facts(printed: &str) -> Vec<(String, String)> {
    let lines = printed.lines().take_while(|line| !line.is_empty());
    let parts = lines.map(|line| line.split_once(' ').unwrap_or(("", line)));
    parts.map(|(label, text)| (label.into(), text.trim_start().into())).collect()
}

/// XML has no way to write most control characters, so they become spaces.
pub fn escaped(text: &str) -> String {
    let is_barred = |it: char| (it.is_control() && it != '\n') || matches!(it, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_quoted_attribute(&text.replace(is_barred, " ")).into_owned()
}

pub fn html(title: &str, sections: &[Section]) -> String {
    let (mut links, mut body) = (String::new(), String::new());
    for Section { name, blocks } in sections.iter().filter(|it| !it.blocks.is_empty()) {
        let (anchor, blocks) = (name.to_lowercase(), blocks.iter().map(block).collect::<String>());
        links += &format!("<a href=\"#{anchor}\">{name}</a>");
        body += &format!("<section id=\"{anchor}\">\n<h2>{name}</h2>\n{blocks}</section>\n");
    }
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:"/>
<link rel="icon" href="data:,"/>
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<main>
<h1>{title}</h1>
<nav>{links}</nav>
{body}<footer>Made by steinfit {version}</footer>
</main>
</body>
</html>
"#,
        title = escaped(title),
        style = include_str!("page.css"),
        version = env!("CARGO_PKG_VERSION"),
    )
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escaped(text))
}

fn block(block: &Block) -> String {
    match block {
        Block::Text(text) => element("p", text),
        Block::Note(text) => format!("<p class=\"note\">{}</p>\n", escaped(text)),
        Block::List(items) => {
            format!("<ul>\n{}</ul>\n", items.iter().map(|it| element("li", it)).collect::<String>())
        }
        Block::Facts(facts) => {
            let pairs = facts.iter().map(|(label, text)| element("dt", label) + &element("dd", text));
            format!("<dl>\n{}</dl>\n", pairs.collect::<String>())
        }
        Block::Source(text) => {
            format!("<details><summary>The model’s source</summary>{}</details>\n", element("pre", text))
        }
        Block::Table { titles, rows, names } => table(titles, rows, *names),
        Block::Plot(plot) => figure(plot),
    }
}

fn table(titles: &[String], rows: &[Vec<String>], names: usize) -> String {
    let (shown, hidden) = rows.split_at(rows.len().min(MOST_TABLE_ROWS));
    let line = |tag: &str, cells: &[String]| {
        let used =
            cells.iter().enumerate().filter(|(index, _)| shown.iter().any(|row| !row[*index].is_empty()));
        let cells = used.map(|(index, text)| {
            format!("<{tag}{}>{}</{tag}>", if index < names { " class=\"name\"" } else { "" }, escaped(text))
        });
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    let body: String = shown.iter().map(|row| line("td", row)).collect();
    let rest = match hidden.len() {
        0 if shown.len() <= ROWS_IN_VIEW => String::new(),
        0 => block(&Block::Note(format!("The table has {} rows; scroll it to see them all.", shown.len()))),
        count => block(&Block::Note(format!(
            "These are the first {MOST_TABLE_ROWS} rows. A saved file holds the other {count} too."
        ))),
    };
    format!("<div class=\"table\"><table>\n{}{body}</table></div>\n{rest}", line("th", titles))
}

fn figure(plot: &Plot) -> String {
    let (name, svg) = (plot.name, plot.svg());
    let link = |extension: &str, kind: &str, bytes: &[u8]| {
        let (data, label) = (STANDARD.encode(bytes), extension.to_uppercase());
        format!("<a download=\"{name}.{extension}\" href=\"data:image/{kind};base64,{data}\">{label}</a>")
    };
    format!(
        "<figure id=\"plot-{name}\">\n{svg}<figcaption><b>{}.</b> {}\n\
         <span class=\"save\">Save as {} or {}.</span></figcaption>\n</figure>\n",
        escaped(&plot.title),
        escaped(&plot.caption),
        link("svg", "svg+xml", svg.as_bytes()),
        link("png", "png", &plot.png()),
    )
}
