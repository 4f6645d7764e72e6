//! The table that every format is read through.

use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use crate::error::quote;
use crate::format::{Opened, Part, Parts, Stored};
use crate::grid::Totals;
use crate::labels::LabelCodes;
use crate::source::Source;
use crate::typed::{memory, parquet};
use crate::writer::Writer;
use crate::{Column, Error, Numbers, Role, Values, columns, detect};

const READ_AHEAD_VALUES: usize = 1 << 19;

/// A table that can be scanned any number of times, from any thread.
pub struct Table {
    opened: Opened,
    source: Option<Source>,
    columns: Vec<Column>,
    skipped_line: OnceLock<u64>,
}

/// How to read a column, given by its index in [`Table::columns`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// Finite numbers; anything else that is not missing is an error.
    Number(usize),
    /// The same, but a cell such as `<0.5` gives its number, and a [`Limit`] in the batch.
    Limited(usize),
    /// Codes 0, 1, … in order of first appearance. A label that cannot be decoded is an error.
    Label(usize),
    /// The same codes, where it matters only which rows share one.
    Group(usize),
}

/// A cell whose value lies beyond its number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    /// Its place among the fields.
    pub field: usize,
    /// Its place in the batch.
    pub row: usize,
    /// Whether it has `>`, and not `<`.
    pub is_above: bool,
    /// Whether the value cannot equal the number.
    pub is_strict: bool,
}

/// Consecutive rows. There is at least one, and their number is bounded.
#[derive(Debug, Clone, PartialEq)]
pub struct Batch {
    /// Each row's 1-based line, sheet row or row number.
    pub lines: Vec<u64>,
    /// One vector for each field; NaN is missing.
    pub values: Vec<Vec<f64>>,
    /// The cells of [`Field::Limited`] that are limits.
    pub limits: Vec<Limit>,
    /// The share of the table read so far, from 0 to 1.
    pub progress: f64,
}

/// For each field, the label of each code; empty for numbers.
pub type Labels = Vec<Vec<String>>;

impl Field {
    fn column(self) -> usize {
        let (Self::Number(column) | Self::Limited(column) | Self::Label(column) | Self::Group(column)) = self;
        column
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Number(_) | Self::Limited(_))
    }
}

impl Table {
    /// Opens a file, pipe or device, whose first bytes decide its format, or a folder of Parquet files.
    pub fn open(path: &Path, encoding: Option<&str>) -> Result<Table, Error> {
        if path.is_dir() {
            return Self::new(parquet::open_folder(path)?, None);
        }
        let source = Source::open(path, encoding)?;
        Self::new(detect::open(&source)?, Some(source))
    }

    /// Copies a stream in any format to an anonymous temporary file. Messages call it `name`.
    pub fn from_reader(reader: impl Read, name: &str, encoding: Option<&str>) -> Result<Table, Error> {
        let source = Source::spool(reader, name, encoding)?;
        Self::new(detect::open(&source)?, Some(source))
    }

    /// Wraps named columns of equal length, without copying them.
    pub fn from_values(columns: Vec<(String, Values)>) -> Result<Table, Error> {
        Self::new(memory::open(columns)?, None)
    }

    fn new(mut opened: Opened, source: Option<Source>) -> Result<Table, Error> {
        Ok(Table { columns: columns::settle(&mut opened)?, opened, source, skipped_line: OnceLock::new() })
    }

    /// The field's values, if they already lie in memory as numbers.
    pub fn numbers(&self, field: Field) -> Option<Numbers> {
        self.opened.format.numbers(self.columns[field.column()].position).filter(|_| field.is_number())
    }

    /// The columns in file order, without any unnamed index.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Choices made in reading the table that the user should be warned of. A scan may add to them.
    pub fn notes(&self) -> Vec<String> {
        let skipped = self.skipped_line.get().map(|line| {
            format!("line {line} starts with # and was skipped, as are all such lines; if it is data, quote its first cell")
        });
        self.opened.notes.iter().chain(&skipped).map(|note| format!("{}: {note}", self.opened.name)).collect()
    }

    /// Passes every row to `sink`, in file order. Only the columns in `fields` are validated.
    ///
    /// An error can come after any batch, even the last, and voids what came before.
    pub fn scan<E: From<Error>>(
        &self,
        fields: &[Field],
        mut sink: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<Labels, E> {
        let blank = fields.iter().map(|field| self.writer(*field)).collect::<Result<_, _>>()?;
        let check_unchanged = || self.source.as_ref().map_or(Ok(()), Source::check_unchanged);
        check_unchanged()?;
        let (mut labels, mut totals) = (vec![LabelCodes::default(); fields.len()], Totals::new(fields));
        let (mut parts, mut has_rows) = (self.opened.format.clone().parts(blank), false);
        let mut ready = read_ahead(&mut parts);
        while !ready.is_empty() {
            let current = std::mem::take(&mut ready);
            let consume = || {
                current.into_iter().try_for_each(|part| {
                    let mut part = part?;
                    let footer = std::mem::take(&mut part.footer);
                    let batch = self.batch(part, &mut labels, has_rows)?;
                    has_rows |= !batch.lines.is_empty();
                    totals.add(&batch, footer);
                    if batch.lines.is_empty() { Ok(()) } else { sink(batch) }
                })
            };
            // The next parts of a file are decoded while the sink works; a copy from memory is not worth it.
            if self.source.is_some() {
                rayon::in_place_scope(|scope| {
                    scope.spawn(|_| ready = read_ahead(&mut parts));
                    consume()
                })?;
            } else {
                consume()?;
                ready = read_ahead(&mut parts);
            }
        }
        check_unchanged()?;
        if let Some((line, problem)) = self.opened.grid.and_then(|it| totals.fault(it.has_total_category)) {
            return Err(Error::new(self.place(line), problem).into());
        }
        let text = |label: Vec<u8>| String::from_utf8_lossy(&label).into_owned();
        Ok(labels.into_iter().map(|it| it.in_order().into_iter().map(text).collect()).collect())
    }

    fn writer(&self, field: Field) -> Result<Writer, Error> {
        let (name, index) = (&self.opened.name, field.column());
        let column = self
            .columns
            .get(index)
            .ok_or_else(|| Error::new(name, format!("no column has the index {index}")))?;
        if self.opened.found[column.position].stored == Stored::Other {
            let problem = "holds lists or complex numbers; give each real number a column of its own";
            return Err(Error::new(name, format!("column {} {problem}", quote(&column.name))));
        }
        Ok(Writer::new(column.position, field, column.mark, column.role == Role::Flag))
    }

    fn batch(&self, part: Part, labels: &mut [LabelCodes], follows_rows: bool) -> Result<Batch, Error> {
        let Part { lines, writers, progress, skipped_line, error, .. } = part;
        skipped_line.map(|line| self.skipped_line.set(line));
        let problems = writers.iter().filter_map(|it| Some((it.problem.clone()?, it.field)));
        if let Some(((row, mut problem), field)) = problems.min_by_key(|((row, _), _)| *row) {
            let is_under_header =
                !follows_rows && row == 0 && self.opened.grid.is_some_and(|it| it.has_header);
            if !self.columns[field.column()].is_number {
                problem += ". The column holds labels, which a regression can use as a factor";
            } else if is_under_header && problem.contains("is not a number") {
                problem += ". If this row holds units, or the row above is a title, start that row with #";
            }
            return Err(Error::new(self.cell(lines[row], field), problem));
        }
        let (mut values, mut limits) = (Vec::new(), Vec::new());
        for (field, (mut writer, labels)) in writers.into_iter().zip(labels).enumerate() {
            let own = writer.labels.in_order();
            let is_garbled =
                |label: &Vec<u8>| String::from_utf8_lossy(label).contains(char::REPLACEMENT_CHARACTER);
            if let (Field::Label(_), Some(code)) = (writer.field, own.iter().position(is_garbled)) {
                let row = writer.values.iter().position(|it| *it == code as f64).unwrap_or(0);
                return Err(Error::undecoded(self.cell(lines[row], writer.field), &own[code]));
            } else if !own.is_empty() {
                labels.merge(&own, &mut writer.values);
            }
            values.push(writer.values);
            limits.extend(writer.limits.into_iter().map(|it| Limit { field, ..it }));
        }
        error.map_or(Ok(Batch { lines, values, limits, progress }), Err)
    }

    fn place(&self, line: u64) -> String {
        format!("{}, {} {line}", self.opened.name, if self.opened.grid.is_some() { "line" } else { "row" })
    }

    fn cell(&self, line: u64, field: Field) -> String {
        format!("{}, column {}", self.place(line), quote(&self.columns[field.column()].name))
    }
}

/// Reads parts until they are worth a task, or one fails. There are none at the table's end.
fn read_ahead(parts: &mut Parts) -> Vec<Result<Part, Error>> {
    let (mut ready, mut values) = (Vec::new(), 0);
    while values < READ_AHEAD_VALUES
        && let Some(part) = parts.next()
    {
        values += part.as_ref().map_or(READ_AHEAD_VALUES, |it| (it.lines.len() + 1) * (it.writers.len() + 1));
        ready.push(part);
    }
    ready
}
