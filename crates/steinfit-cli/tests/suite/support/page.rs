//! Lays the outcomes out as Markdown tables, with the refusals as notes.

use super::METHODS;

const OPENING: &str = "\
# What works with what

✓ is a result. A number is a [refusal](#refusals), which gives the reason and an alternative.

<!-- Made by running every cell. To rewrite: STEINFIT_REWRITE=1 cargo test --release -p steinfit-cli support -->
";

/// How a clause that offers an alternative begins.
const OFFERS: [&str; 11] = [
    "use ",
    "give ",
    "try ",
    "leave ",
    "choose ",
    "correct ",
    "train ",
    "fit ",
    "list ",
    "write ",
    "the methods ",
];

#[derive(Debug, PartialEq)]
pub struct Refusal {
    message: String,
    /// The letters of its opening and of its alternative. Refusals that share them share a note.
    gist: String,
}

impl Refusal {
    /// Panics unless a reason is followed by an alternative.
    pub fn new(line: &str, status: i32, stderr: &str) -> Self {
        let message = stderr.trim().strip_prefix("error: ").unwrap_or_else(|| panic!("{line}\n{stderr}"));
        let text = message.to_lowercase().replace(". ", "; ");
        let mut rests = text.match_indices("; ").map(|(at, _)| &text[at + 2..]);
        let Some(offer) = rests.find(|rest| OFFERS.iter().any(|it| rest.starts_with(it))) else {
            panic!("`{line}` is refused with no alternative: {message}");
        };
        let opening = text.split(' ').filter(|word| !METHODS.contains(word)).take(2);
        let gist = opening.chain([offer]).flat_map(str::chars).filter(|it| it.is_alphabetic()).collect();
        Self { message: format!("(exit {status}) {message}"), gist }
    }
}

pub enum Cell {
    Refused(Refusal),
    /// With the titles of the commands that are refused.
    WorksBut(Vec<(&'static str, Refusal)>),
}

impl From<Option<Refusal>> for Cell {
    fn from(refusal: Option<Refusal>) -> Self {
        refusal.map_or(Self::WorksBut(Vec::new()), Self::Refused)
    }
}

pub type Row = (String, Vec<Cell>);

pub struct Page {
    text: String,
    notes: Vec<Refusal>,
}

impl Page {
    pub fn new() -> Self {
        Self { text: OPENING.into(), notes: Vec::new() }
    }

    pub fn table(&mut self, heading: &str, about: &str, (corner, columns): (&str, &[&str]), rows: Vec<Row>) {
        let (titles, rule) = (columns.join("` | `"), "---|".repeat(columns.len()));
        self.text += &format!("\n## {heading}\n\n{about}\n\n| {corner} | `{titles}` |\n|---|{rule}\n");
        for (title, cells) in rows {
            let cells: Vec<String> = cells.into_iter().map(|cell| self.cell(cell)).collect();
            self.text += &format!("| {title} | {} |\n", cells.join(" | "));
        }
    }

    pub fn finish(self) -> String {
        let notes = self.notes.iter().zip(1..).map(|(it, number)| format!("{number}. {}\n", it.message));
        let about = "Each is the message of the first cell with its number. Others name their own method, domain or row.";
        format!("{}\n## Refusals\n\n{about}\n\n{}", self.text, notes.collect::<String>())
    }

    fn cell(&mut self, cell: Cell) -> String {
        match cell {
            Cell::Refused(refusal) => self.note(refusal).to_string(),
            Cell::WorksBut(refusals) => refusals.into_iter().fold("✓".into(), |text, (title, refusal)| {
                format!("{text}, but `{}` {}", title.trim_start_matches("predict "), self.note(refusal))
            }),
        }
    }

    fn note(&mut self, refusal: Refusal) -> usize {
        let known = self.notes.iter().position(|it| it.gist == refusal.gist);
        1 + known.unwrap_or_else(|| {
            self.notes.push(refusal);
            self.notes.len() - 1
        })
    }
}

#[test]
#[should_panic(expected = "no alternative")]
fn a_reason_alone_is_not_enough() {
    Refusal::new("fit", 2, "error: it can do that in two dimensions; these are 3");
}
