//! One variable of a term: what it reads from the table, and its columns of the design.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use steinfit_expr::{Binary, Formula, Graph, Node, Summarize, Summary};

use super::terms::{call, fault, outside_quotes};
use crate::base::Result;
use crate::data::{ColumnNames, MAX_LAG, Reading};

const MAX_SPLINE_DF: usize = 50;

/// A function of columns. Each stands in backticks, under the name of its covariate.
pub(super) struct Variable {
    pub name: String,
    formula: String,
    pub readings: Vec<Reading>,
    spline_df: Option<usize>,
}

/// A variable's columns, each with what it adds to the name of its coefficient.
pub(super) struct Basis {
    pub columns: Vec<(String, Node)>,
    pub is_factor: bool,
}

impl Variable {
    pub fn parse(text: &str) -> Result<Self> {
        let name = text.replace('`', "");
        let mut it = Self { name, formula: String::new(), readings: Vec::new(), spline_df: None };
        match call(text).as_ref().map(|(name, arguments)| (*name, &arguments[..])) {
            Some(("factor", [inner])) => {
                let inner = Self::parse(inner)?;
                let reading = inner.single().ok_or_else(|| fault(format!("in `{text}`, give one column")))?;
                it.read(Reading { is_factor: true, ..reading.clone() });
            }
            Some(("spline", [inner, df])) => {
                it.spline_df = Some(whole_number(df, "df", MAX_SPLINE_DF, text)?);
                it.rewrite(inner, 0)?;
            }
            Some(("spline", _)) => return Err(fault(format!("write `{text}` as spline(COLUMN, DF)"))),
            Some(("offset", _)) => return Err(fault(format!("`{text}` can only be added, with `+`"))),
            Some(_) => it.rewrite(text, 0)?,
            None if text.contains('`') || !text.contains(['(', '<', '>', '=']) => {
                it.read(Reading::plain(text.trim_matches('`')));
            }
            None => it.rewrite(text, 0)?,
        }
        Ok(it)
    }

    /// An offset, which is always arithmetic.
    pub fn arithmetic(text: &str) -> Result<Self> {
        Ok(Self { name: format!("offset({text})"), ..Self::parse(&format!("I({text})"))? })
    }

    /// What it reads, if it is that and no more.
    pub fn single(&self) -> Option<&Reading> {
        let is_whole = |it: &&Reading| self.formula.trim_matches(['(', ')']) == format!("`{}`", it.name());
        self.readings.first().filter(is_whole).filter(|_| self.spline_df.is_none())
    }

    fn read(&mut self, reading: Reading) {
        self.formula += &format!("`{}`", reading.name());
        self.readings.push(reading);
    }

    /// A lag of a function is that function of the lagged columns. Names may have dots, as in R.
    fn rewrite(&mut self, mut text: &str, lag: usize) -> Result<()> {
        let in_name = |it: char| it.is_alphanumeric() || "._".contains(it);
        while let Some(first) = text.chars().next() {
            let length = match first {
                '`' => text[1..].find('`').map_or(text.len(), |it| it + 2),
                _ => text.find(|it| !in_name(it)).unwrap_or(text.len()).max(first.len_utf8()),
            };
            let (word, mut rest) = text.split_at(length);
            let is_name = first == '`' || first == '_' || first.is_alphabetic();
            match (word, rest.trim_start().starts_with('(')) {
                ("I", true) => {}
                ("\"" | "'", _) => {
                    return Err(fault(format!(
                        "`{}` compares labels; give the column alone, as a factor",
                        self.name
                    )));
                }
                ("lag", true) => {
                    let end =
                        outside_quotes(text).find(|it| it.1 == ')' && it.2 == 0).map_or(0, |it| it.0 + 1);
                    let (inner, rows) = match call(&text[..end]).unwrap_or_default().1[..] {
                        [inner] => (inner, 1),
                        [inner, rows] => (inner, whole_number(rows, "k", MAX_LAG - lag, &text[..end])?),
                        _ => return Err(fault(format!("write `{text}` as lag(COLUMN, ROWS)"))),
                    };
                    self.formula.push('(');
                    self.rewrite(inner, lag + rows)?;
                    self.formula.push(')');
                    rest = &text[end..];
                }
                ("factor" | "spline" | "offset", true) => {
                    return Err(fault(format!(
                        "in `{}`, `{word}` cannot stand inside a function",
                        self.name
                    )));
                }
                (_, false) if is_name && word != "pi" => {
                    self.read(Reading { lag, ..Reading::plain(word.trim_matches('`')) });
                }
                _ => self.formula += word,
            }
            text = rest;
        }
        Ok(())
    }

    /// A factor has a column for each level.
    pub fn basis(&self, graph: &mut Graph, names: &ColumnNames, data: &dyn Summarize) -> Result<Basis> {
        let mut scope = Vec::new();
        for name in self.readings.iter().map(Reading::name) {
            let place = names.covariates.iter().position(|it| *it == name);
            let place = place.ok_or_else(|| fault(format!("the covariate `{name}` was not saved")))?;
            let input = graph.input(names.layout().dimension + place);
            match names.levels(&name) {
                [] => scope.push((name, input)),
                levels if self.single().is_some() => {
                    let dummy = |(code, level)| {
                        let code = graph.constant(code as f64);
                        (format!("[{level}]"), graph.binary(Binary::Equal, input, code))
                    };
                    return Ok(Basis {
                        columns: levels.iter().enumerate().map(dummy).collect(),
                        is_factor: true,
                    });
                }
                _ => return Err(fault(format!("`{}` needs numbers, but `{name}` holds labels", self.name))),
            }
        }
        let value = Formula::parse(&self.formula, &self.name)?.lower(graph, &scope, Some(data))?;
        let columns = match self.spline_df {
            None => vec![(String::new(), value)],
            Some(df) => {
                let knot =
                    |k: usize| data.summarize(Summary::Quantile(k as f64 / df as f64), graph, &[value]);
                let knots: Result<Vec<Vec<f64>>, String> = (0..=df).map(knot).collect();
                let knots = knots.map_err(|why| fault(format!("`{}`: {why}", self.name)))?.concat();
                if !knots.is_sorted_by(|a, b| a < b) {
                    return Err(fault(format!("`{}` has too few distinct values; lower its df", self.name)));
                }
                (1..).map(|k| format!("[{k}]")).zip(natural_spline(graph, value, &knots)).collect()
            }
        };
        Ok(Basis { columns, is_factor: false })
    }
}

/// It may be given by its `name`.
fn whole_number(text: &str, name: &str, most: usize, whole: &str) -> Result<usize> {
    let digits = text.split_once('=').filter(|it| it.0.trim() == name).map_or(text, |it| it.1.trim());
    let number = digits.parse().ok().filter(|it| (1..=most).contains(it));
    number.ok_or_else(|| fault(format!("in `{whole}`, `{text}` must be a whole number from 1 to {most}")))
}

/// The natural cubic splines that are 1 at one knot and 0 at the others, for each knot but the first. So a
/// coefficient is the rise from the first knot to its own.
fn natural_spline(graph: &mut Graph, x: Node, knots: &[f64]) -> Vec<Node> {
    let df = knots.len() - 1;
    let powers = |graph: &mut Graph, x: Node| -> Vec<Node> {
        let mut past = |knot: f64| {
            let distance = graph.shift(x, -knot);
            graph.scale((knots[df] - knots[0]).recip(), distance)
        };
        let distances: Vec<Node> = knots.iter().map(|it| past(*it)).collect();
        let mut cube = |distance: &Node| {
            let part = graph.max(*distance, Node::ZERO);
            let square = graph.square(part);
            graph.mul(square, part)
        };
        let cubes: Vec<Node> = distances.iter().map(&mut cube).collect();
        let mut divided = |k: usize| {
            let difference = graph.sub(cubes[k], cubes[df]);
            graph.scale((knots[df] - knots[0]) / (knots[df] - knots[k]), difference)
        };
        let divided: Vec<Node> = (0..df).map(&mut divided).collect();
        [distances[0]]
            .into_iter()
            .chain((0..df - 1).map(|k| graph.sub(divided[k], divided[df - 1])))
            .collect()
    };
    let mut at_knot = |knot: &f64| {
        let knot = graph.constant(*knot);
        let nodes = powers(graph, knot);
        graph.evaluate(&nodes, &[], &[])
    };
    let rows: Vec<Vec<f64>> = knots[1..].iter().map(&mut at_knot).collect();
    let (inverse, powers) =
        (Mat::from_fn(df, df, |i, j| rows[i][j]).full_piv_lu().inverse(), powers(graph, x));
    let combined = |k: usize| {
        let weights: Vec<Node> = inverse.col(k).iter().map(|it| graph.constant(*it)).collect();
        graph.dot(&weights, &powers)
    };
    (0..df).map(combined).collect()
}
