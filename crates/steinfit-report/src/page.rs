//! The page's parts, and their wording.

use steinfit::{Advice, Cause, Error, Failure, Message, Warning};

use crate::Plot;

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
        for message in warnings.into_iter().map(|it| worded(&it.parts)) {
            if !messages.contains(&message) {
                messages.push(message);
            }
        }
        Self::new("Warnings", (!messages.is_empty()).then_some(Block::List(messages)))
    }
}

/// Why a part of the page is left out.
pub fn unavailable(reason: impl Into<Message>) -> Error {
    Failure { cause: Cause::Unavailable, finding: reason.into(), advice: Vec::new() }.into()
}

/// The sentence that stands in for a part that is left out.
pub fn excuse(opening: &str, error: &Error) -> String {
    worded(&(Message::from(opening) + error.message()))
}

/// The page's reader may use any front, so its advice is in the words of none.
pub fn worded(message: &Message) -> String {
    sentence(&message.worded(Advice::in_files))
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

/// The columns, for a title.
pub fn subject(columns: &[String]) -> String {
    match columns {
        [only] => only.clone(),
        [others @ .., last] if columns.len() <= 4 => format!("{} and {last}", others.join(", ")),
        _ => format!("{} columns", columns.len()),
    }
}
