//! The page as HTML. All text passes through [`escaped`], so it stays text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::Plot;
use crate::page::{Block, Section};

/// A longer table is cut short.
const MOST_TABLE_ROWS: usize = 200;
/// A longer one scrolls, which not every browser makes plain.
const ROWS_IN_VIEW: usize = 14;

/// XML has no way to write most control characters, so they become spaces.
pub fn escaped(text: &str) -> String {
    let is_barred = |it: char| (it.is_control() && it != '\n') || matches!(it, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_quoted_attribute(&text.replace(is_barred, " ")).into_owned()
}

pub fn page(title: &str, sections: &[Section]) -> String {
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
