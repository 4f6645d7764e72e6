//! A table of results, as plain text, Markdown or LaTeX.

use std::fmt;

use super::show::aligned;

/// A table of results, whose first column holds names. It prints in aligned columns.
#[derive(Clone, Debug)]
pub struct Tabular {
    titles: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Tabular {
    /// A column with nothing in it is left out.
    pub(crate) fn new(titles: Vec<String>, rows: Vec<Vec<String>>) -> Self {
        let used: Vec<usize> =
            (0..titles.len()).filter(|it| rows.iter().any(|row| !row[*it].is_empty())).collect();
        let kept = |cells: &Vec<String>| used.iter().map(|it| cells[*it].clone()).collect();
        Self { titles: kept(&titles), rows: rows.iter().map(kept).collect() }
    }

    /// The titles of the columns.
    pub fn titles(&self) -> &[String] {
        &self.titles
    }

    /// The cells, as they are printed.
    pub fn rows(&self) -> &[Vec<String>] {
        &self.rows
    }

    /// The titles, and then each row.
    pub(crate) fn lines(&self) -> Vec<String> {
        let column = |(index, title): (usize, &String)| {
            aligned(title.clone(), self.rows.iter().map(|row| row[index].as_str()).collect(), index == 0)
        };
        let columns: Vec<Vec<String>> = self.titles.iter().enumerate().map(column).collect();
        let line = |row: usize| columns.iter().map(|it| it[row].as_str()).collect::<Vec<_>>().join("   ");
        (0..=self.rows.len()).map(|row| line(row).trim_end().into()).collect()
    }

    /// As a pipe table.
    pub fn to_markdown(&self) -> String {
        let escape = |it: char| match it {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' | '^' | '@' => {
                format!("\\{it}")
            }
            _ => it.into(),
        };
        let line = |cells: &Vec<String>| format!("| {} |\n", joined(cells, " | ", escape));
        let rule = format!("|:--|{}\n", "--:|".repeat(self.titles.len().saturating_sub(1)));
        [line(&self.titles), rule].into_iter().chain(self.rows.iter().map(line)).collect()
    }

    /// As a `tabular` that needs no package.
    pub fn to_latex(&self) -> String {
        let escape = |it: char| match it {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{it}"),
            '[' | ']' | '*' => format!("{{{it}}}"),
            '<' | '>' | '|' => format!("${it}$"),
            '~' => "$\\sim$".into(),
            '^' => "\\^{}".into(),
            '\\' => "\\textbackslash{}".into(),
            'Δ' => "$\\Delta$".into(),
            '±' => "$\\pm$".into(),
            _ => it.into(),
        };
        let line =
            |cells: &Vec<String>| format!("{} \\\\\n", joined(cells, " & ", escape).replace("& -", "& $-$"));
        format!(
            "\\begin{{tabular}}{{l{}}}\n\\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\n",
            "r".repeat(self.titles.len().saturating_sub(1)),
            line(&self.titles),
            self.rows.iter().map(line).collect::<String>()
        )
    }
}

fn joined(cells: &[String], separator: &str, escape: impl Fn(char) -> String) -> String {
    let cell = |it: &String| it.replace(char::is_control, " ").chars().map(&escape).collect::<String>();
    cells.iter().map(cell).collect::<Vec<_>>().join(separator)
}

impl fmt::Display for Tabular {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.lines().join("\n"))
    }
}
