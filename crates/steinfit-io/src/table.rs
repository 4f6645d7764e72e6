//! The table that every format is read through.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::detect::{self, Kind};
use crate::labels::LabelCodes;
use crate::source::Source;
use crate::{Error, Numbers, Values, names, sheet, text, typed};

const READ_AHEAD_VALUES: usize = 1 << 19;

/// A table that can be scanned any number of times, from any thread.
pub struct Table {
    name: String,
    source: Option<Source>,
    columns: Vec<Column>,
    notes: Vec<String>,
    format: Box<dyn Format>,
}

/// One column of a [`Table`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// Unique within its table.
    pub name: String,
    /// Whether the values that are not missing are mostly numbers.
    pub is_number: bool,
}

/// How to read a column, given by its index in [`Table::columns`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// Finite numbers; anything else that is not missing is an error.
    Number(usize),
    /// The same, but a cell such as `<0.5` gives its number, and a [`Limit`] in the batch.
    Limited(usize),
    /// Codes 0, 1, … in order of first appearance.
    Label(usize),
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

/// For each field, the label of each code; empty for [`Field::Number`].
pub type Labels = Vec<Vec<String>>;

/// A format's way through its rows.
pub(crate) trait Format: Send + Sync {
    fn start<'a>(&'a self, fields: &'a [Field], columns: &'a [Column]) -> Box<dyn Pass + 'a>;

    /// A whole column, if it already lies in memory as numbers.
    fn numbers(&self, _column: usize) -> Option<Numbers> {
        None
    }

    fn categories(&self, _column: usize) -> Option<&[String]> {
        None
    }
}

/// One pass over the rows.
pub(crate) trait Pass: Send {
    fn next_batch(&mut self, labels: &mut [LabelCodes]) -> Result<Option<Batch>, Error>;
}

/// What opening a format yields.
pub(crate) struct Opened {
    pub columns: Vec<Column>,
    pub notes: Vec<String>,
    pub format: Box<dyn Format>,
}

impl Field {
    pub(crate) fn column(self) -> usize {
        let (Self::Number(column) | Self::Limited(column) | Self::Label(column)) = self;
        column
    }
}

impl Table {
    /// Opens a file, pipe or device. Its first bytes decide the format.
    pub fn open(path: &Path) -> Result<Table, Error> {
        Self::from_source(Source::open(path)?)
    }

    /// Copies a stream in any format to an anonymous temporary file. Messages call it `name`.
    pub fn from_reader(reader: impl Read, name: &str) -> Result<Table, Error> {
        Self::from_source(Source::spool(reader, name)?)
    }

    /// Wraps named columns of equal length, in which NaN is missing.
    pub fn from_columns(columns: Vec<(String, Vec<f64>)>) -> Result<Table, Error> {
        Self::from_values(
            columns.into_iter().map(|(name, values)| (name, Values::Numbers(Arc::new(values)))).collect(),
        )
    }

    /// Wraps named columns of equal length, without copying them.
    pub fn from_values(columns: Vec<(String, Values)>) -> Result<Table, Error> {
        let name = "the table";
        Self::new(name, None, typed::memory::open(name, columns)?)
    }

    /// The field's values, if they already lie in memory as numbers.
    pub fn numbers(&self, field: Field) -> Option<Numbers> {
        if let Field::Number(column) | Field::Limited(column) = field {
            self.format.numbers(column)
        } else {
            None
        }
    }

    /// The column's labels in their own order, if it has one, as a data frame's categories do.
    pub fn categories(&self, column: usize) -> Option<&[String]> {
        self.format.categories(column)
    }

    /// The columns in file order, without any unnamed index.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Choices made in reading the table that the user should be warned of.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Passes every row to `sink`, in file order. Only the columns in `fields` are validated.
    ///
    /// An error can come after any batch, even the last, and voids what came before.
    pub fn scan<E: From<Error>>(
        &self,
        fields: &[Field],
        mut sink: impl FnMut(Batch) -> Result<(), E>,
    ) -> Result<Labels, E> {
        if let Some(field) = fields.iter().find(|field| field.column() >= self.columns.len()) {
            return Err(Error::new(&self.name, format!("no column has the index {}", field.column())).into());
        }
        let check_unchanged = || self.source.as_ref().map_or(Ok(()), Source::check_unchanged);
        check_unchanged()?;
        let mut labels = vec![LabelCodes::default(); fields.len()];
        let mut pass = self.format.start(fields, &self.columns);
        let (mut ready, mut has_more) = (Vec::new(), Ok(true));
        // The next batches of a file are decoded while the sink works; a copy from memory is not worth it.
        while has_more? {
            let (current, mut outcome) = (std::mem::take(&mut ready), Ok(false));
            let mut read = || outcome = read_batches(&mut *pass, &mut labels, &mut ready);
            let consume = || current.into_iter().try_for_each(&mut sink);
            if self.source.is_some() {
                rayon::in_place_scope(|scope| {
                    scope.spawn(|_| read());
                    consume()
                })?;
            } else {
                consume()?;
                read();
            }
            has_more = outcome;
        }
        ready.into_iter().try_for_each(sink)?;
        check_unchanged()?;
        Ok(labels.into_iter().map(LabelCodes::into_labels).collect())
    }

    fn from_source(source: Source) -> Result<Table, Error> {
        let kind = |source: &Source| detect::kind(&source.range(0, detect::HEAD_BYTES)?, &source.name);
        let source = if matches!(kind(&source)?, Kind::Gzip) { source.gunzipped()? } else { source };
        let opened = match kind(&source)? {
            Kind::Gzip => {
                return Err(Error::new(&source.name, "the file is compressed twice; decompress it first"));
            }
            Kind::Npy => typed::npy::open(&source)?,
            Kind::Parquet => typed::parquet::open(&source)?,
            Kind::Zip => sheet::open(&source)?,
            Kind::Text => text::open(&source, None)?,
        };
        Self::new(&source.name.clone(), Some(source), opened)
    }

    fn new(name: &str, source: Option<Source>, opened: Opened) -> Result<Table, Error> {
        let Opened { mut columns, mut notes, format } = opened;
        if columns.is_empty() {
            return Err(Error::new(name, "there are no columns of data"));
        }
        if columns.len() > crate::MAX_COLUMNS {
            return Err(Error::too_wide(name));
        }
        columns.iter_mut().filter(|it| names::is_index_name(&it.name)).for_each(|it| it.is_number = false);
        names::check_lengths(name, &columns)?;
        notes.extend(names::rename_duplicates(&mut columns));
        let notes = notes.iter().map(|note| format!("{name}: {note}")).collect();
        Ok(Table { name: name.to_owned(), source, columns, notes, format })
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut table = formatter.debug_struct("Table");
        table.field("name", &self.name).field("columns", &self.columns).finish_non_exhaustive()
    }
}

/// Reads batches until they are worth a task, and says whether more may follow.
fn read_batches(
    pass: &mut dyn Pass,
    labels: &mut [LabelCodes],
    batches: &mut Vec<Batch>,
) -> Result<bool, Error> {
    let mut values = 0;
    while values < READ_AHEAD_VALUES {
        let Some(batch) = pass.next_batch(labels)? else { return Ok(false) };
        values += batch.lines.len() * (batch.values.len() + 1);
        batches.push(batch);
    }
    Ok(true)
}
