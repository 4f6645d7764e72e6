//! Parquet, a page of each wanted column at a time.

mod guard;
mod leaf;
mod thrift;

use std::collections::HashSet;

use parquet::basic::{Compression, LogicalType};
use parquet::column::reader::ColumnReader;
use parquet::file::metadata::ParquetMetaData;
use serde_json::Value;

use self::leaf::{Leaf, Meaning};
use super::{Rows, SAMPLE_ROWS, batch_rows};
use crate::error::{decode, quote};
use crate::labels::LabelCodes;
use crate::names::is_index_name;
use crate::source::Source;
use crate::table::{Format, Opened, Pass};
use crate::tally::Tally;
use crate::{Batch, Column, Error, Field, MAX_COLUMNS};

const FORMAT: &str = "Parquet";

struct Parquet {
    source: Source,
    metadata: ParquetMetaData,
    group_rows: Vec<u64>,
    total_rows: u64,
    leaves: Vec<Leaf>,
}

pub(crate) fn open(source: &Source) -> Result<Opened, Error> {
    let name = &source.name;
    let metadata = decode(name, FORMAT, || guard::metadata(source))?;
    let group_rows: Vec<u64> =
        metadata.row_groups().iter().map(|group| group.num_rows().cast_unsigned()).collect();
    let total_rows = group_rows.iter().try_fold(0, |total: u64, &rows| total.checked_add(rows));
    let total_rows = total_rows
        .filter(|&rows| i64::try_from(rows) == Ok(metadata.file_metadata().num_rows()))
        .ok_or_else(|| Error::damaged(name, FORMAT, "its row counts disagree"))?;
    let first_group = group_rows.iter().position(|&rows| rows > 0).ok_or_else(|| Error::no_rows(name))?;
    let schema = metadata.file_metadata().schema_descr_ptr();
    if schema.num_columns() > MAX_COLUMNS {
        return Err(Error::too_wide(name));
    }
    for column in metadata.row_group(first_group).columns() {
        let codec = match column.compression() {
            Compression::BROTLI(_) => "Brotli",
            Compression::LZO => "LZO",
            _ => continue,
        };
        let problem =
            format!("{codec} compression is not read; save the file with Snappy, Zstandard, gzip or LZ4");
        return Err(Error::new(name, problem));
    }
    let not_data = not_measurements(&metadata);
    let mut file = Parquet { source: source.clone(), metadata, group_rows, total_rows, leaves: Vec::new() };
    let mut columns = Vec::new();
    for (index, descriptor) in schema.columns().iter().enumerate() {
        let leaf = Leaf::new(index, descriptor);
        let name = match leaf.meaning {
            Meaning::List => schema.get_column_root(index).name().to_owned(),
            _ => descriptor.path().string(),
        };
        if is_index_name(&name) || name.is_empty() {
            continue;
        }
        let is_number = match leaf.meaning {
            _ if not_data.contains(&name) => false,
            Meaning::Time | Meaning::List => false,
            Meaning::Text => file.holds_numbers(leaf, first_group),
            _ => descriptor.logical_type_ref() != Some(&LogicalType::Unknown),
        };
        file.leaves.push(leaf);
        columns.push(Column { name, is_number });
    }
    Ok(Opened { columns, notes: Vec::new(), format: Box::new(file) })
}

/// The columns that pandas' part of the footer calls an index, a duration or a period. Parquet itself sees whole numbers there.
fn not_measurements(metadata: &ParquetMetaData) -> HashSet<String> {
    let entry =
        metadata.file_metadata().key_value_metadata().into_iter().flatten().find(|it| it.key == "pandas");
    let pandas: Value =
        entry.and_then(|it| serde_json::from_str(it.value.as_ref()?).ok()).unwrap_or_default();
    let list = |key: &str| pandas[key].as_array().into_iter().flatten();
    let is_time = |column: &&Value| {
        column["numpy_type"]
            .as_str()
            .is_some_and(|it| ["timedelta", "period", "duration"].iter().any(|kind| it.starts_with(kind)))
    };
    let times = list("columns").filter(is_time).map(|it| &it["field_name"]);
    list("index_columns").chain(times).filter_map(|it| it.as_str().map(String::from)).collect()
}

impl Parquet {
    /// Whether a column of strings starts with mostly numbers. Damage is left for a scan to report.
    fn holds_numbers(&self, leaf: Leaf, group: usize) -> bool {
        let mut tally = Tally::default();
        let count = self.group_rows[group].min(SAMPLE_ROWS as u64) as usize;
        let sampled = decode(&self.source.name, FORMAT, || {
            let mut reader =
                guard::column_reader(&self.source, self.metadata.row_group(group), leaf.index, 1)?;
            leaf.read(&mut reader, count, |value| value.count_in(&mut tally))
        });
        sampled.is_ok() && tally.is_number()
    }
}

impl Format for Parquet {
    fn start<'a>(&'a self, fields: &'a [Field], columns: &'a [Column]) -> Box<dyn Pass + 'a> {
        let rows = Rows { name: &self.source.name, fields, columns, done: 0, total: self.total_rows };
        Box::new(ParquetPass { file: self, rows, next_group: 0, left_in_group: 0, readers: Vec::new() })
    }
}

struct ParquetPass<'a> {
    file: &'a Parquet,
    rows: Rows<'a>,
    next_group: usize,
    left_in_group: u64,
    readers: Vec<ColumnReader>,
}

impl Pass for ParquetPass<'_> {
    fn next_batch(&mut self, labels: &mut [LabelCodes]) -> Result<Option<Batch>, Error> {
        let (file, name, fields) = (self.file, self.rows.name, self.rows.fields);
        let Some(count) = self.rows.next_count(batch_rows(fields.len())) else { return Ok(None) };
        let leaf = |field: &Field| file.leaves[field.column()];
        if let Some(field) = fields.iter().find(|field| leaf(field).meaning == Meaning::List) {
            let column = quote(&self.rows.columns[field.column()].name);
            return Err(Error::new(
                name,
                format!("column {column} holds lists; give each item a column of its own"),
            ));
        }
        if file.total_rows.saturating_mul(fields.len().max(1) as u64) > file.source.max_unpacked() {
            return Err(Error::unpacks_too_far(name));
        }
        while self.left_in_group == 0 {
            self.readers = decode(name, FORMAT, || {
                let group = file.metadata.row_group(self.next_group);
                let open = |field| guard::column_reader(&file.source, group, leaf(field).index, fields.len());
                fields.iter().map(open).collect()
            })?;
            self.left_in_group = file.group_rows[self.next_group];
            self.next_group += 1;
        }
        let count = self.left_in_group.min(count as u64);
        self.left_in_group -= count;
        self.rows.batch(count as usize, labels, |index, writer| {
            decode(name, FORMAT, || {
                leaf(&fields[index])
                    .read(&mut self.readers[index], count as usize, |value| writer.push(value))
            })
        })
    }
}
