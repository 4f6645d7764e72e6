//! Parquet, a page of each wanted column at a time.

use std::io::BufReader;

use bytes::Bytes;
use npyz::half::f16;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::{MISSING, Rows, SAMPLE_ROWS, Value, batch_rows};
use crate::cell::Tally;
use crate::error::{decode, quote};
use crate::labels::LabelCodes;
use crate::names::is_index_name;
use crate::source::Source;
use crate::table::{Format, Opened, Pass};
use crate::{Batch, Column, Error, Field};

const FORMAT: &str = "Parquet";

struct Parquet {
    source: Source,
    reader: SerializedFileReader<Source>,
    group_rows: Vec<u64>,
    total_rows: u64,
    leaves: Vec<Leaf>,
}

/// A column of the file's schema.
#[derive(Clone, Copy)]
struct Leaf {
    index: usize,
    meaning: Meaning,
    /// The definition level of a value that is not null.
    present_level: i16,
}

/// What a column's stored integers or bytes stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Plain,
    Unsigned,
    Decimal { scale: i32 },
    Half,
    Time,
    Text,
    List,
}

pub(crate) fn open(source: &Source) -> Result<Opened, Error> {
    let name = &source.name;
    let reader = decode(name, FORMAT, || SerializedFileReader::new(source.clone()))?;
    let metadata = reader.metadata();
    let group_rows: Vec<u64> =
        metadata.row_groups().iter().map(|group| group.num_rows().cast_unsigned()).collect();
    let total_rows = group_rows.iter().try_fold(0, |total: u64, &rows| total.checked_add(rows));
    let total_rows = total_rows
        .filter(|&rows| i64::try_from(rows) == Ok(metadata.file_metadata().num_rows()))
        .ok_or_else(|| Error::damaged(name, FORMAT, "its row counts disagree"))?;
    let first_group = group_rows.iter().position(|&rows| rows > 0).ok_or_else(|| Error::no_rows(name))?;
    let schema = metadata.file_metadata().schema_descr_ptr();
    let mut file = Parquet { source: source.clone(), reader, group_rows, total_rows, leaves: Vec::new() };
    let mut columns = Vec::new();
    for (index, descriptor) in schema.columns().iter().enumerate() {
        let leaf =
            Leaf { index, meaning: Meaning::of(descriptor), present_level: descriptor.max_def_level() };
        let name = match leaf.meaning {
            Meaning::List => schema.get_column_root(index).name().to_owned(),
            _ => descriptor.path().string(),
        };
        if is_index_name(&name) || name.is_empty() {
            continue;
        }
        let is_number = match leaf.meaning {
            Meaning::Time | Meaning::List => false,
            Meaning::Text => file.holds_numbers(leaf, first_group),
            _ => descriptor.logical_type_ref() != Some(&LogicalType::Unknown),
        };
        file.leaves.push(leaf);
        columns.push(Column { name, is_number });
    }
    Ok(Opened { columns, notes: Vec::new(), format: Box::new(file) })
}

impl Parquet {
    /// Whether a column of strings starts with mostly numbers. Damage is left for a scan to report.
    fn holds_numbers(&self, leaf: Leaf, group: usize) -> bool {
        let mut tally = Tally::default();
        let count = self.group_rows[group].min(SAMPLE_ROWS as u64) as usize;
        let sampled = decode(&self.source.name, FORMAT, || {
            let mut reader = self.reader.get_row_group(group)?.get_column_reader(leaf.index)?;
            leaf.read(&mut reader, count, |value| value.count_in(&mut tally))
        });
        sampled.is_ok() && tally.is_number()
    }
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as C;
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            _ if column.max_rep_level() > 0 => Self::List,
            (_, C::DECIMAL, _) => Self::Decimal { scale: column.type_scale() },
            (_, C::UINT_8 | C::UINT_16 | C::UINT_32 | C::UINT_64, _) => Self::Unsigned,
            (Some(LogicalType::Float16), ..) => Self::Half,
            (Some(LogicalType::Time(_) | LogicalType::Timestamp(_)), ..)
            | (_, C::DATE | C::TIME_MILLIS | C::TIME_MICROS | C::TIMESTAMP_MILLIS | C::TIMESTAMP_MICROS, _)
            | (.., Type::INT96) => Self::Time,
            (.., Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Self::Text,
            _ => Self::Plain,
        }
    }

    #[inline]
    fn integer(self, signed: i128, unsigned: u64, visit: &mut impl FnMut(Value)) {
        match self {
            Self::Unsigned => visit(Value::Integer(unsigned.into())),
            Self::Time => visit(Value::Time(signed)),
            // Going through text rounds once, and keeps every digit of a label.
            Self::Decimal { scale: scale @ 1..=76 } => {
                let digits = format!("{:0>1$}", signed.unsigned_abs(), scale as usize + 1);
                let (whole, fraction) = digits.split_at(digits.len() - scale as usize);
                visit(Value::Text(
                    format!("{}{whole}.{fraction}", if signed < 0 { "-" } else { "" }).as_bytes(),
                ));
            }
            Self::Decimal { scale } if scale != 0 => {
                visit(Value::Text(format!("{signed}e{}", -i64::from(scale)).as_bytes()))
            }
            _ => visit(Value::Integer(signed)),
        }
    }

    fn bytes(self, bytes: &[u8], visit: &mut impl FnMut(Value)) {
        match (self, bytes) {
            (Self::Half, &[low, high]) => visit(Value::Float(f16::from_le_bytes([low, high]).into())),
            (Self::Decimal { .. }, [first, rest @ ..]) => {
                let append = |value: i128, &byte: &u8| value.checked_mul(256)?.checked_add(byte.into());
                match rest.iter().try_fold(first.cast_signed().into(), append) {
                    Some(unscaled) => self.integer(unscaled, 0, visit),
                    None => visit(Value::Text(b"a decimal of over 38 digits")),
                }
            }
            _ => visit(Value::Text(bytes)),
        }
    }
}

impl Leaf {
    /// Visits the column's next `count` values.
    fn read(
        self,
        reader: &mut ColumnReader,
        count: usize,
        visit: impl FnMut(Value),
    ) -> Result<(), ParquetError> {
        let meaning = self.meaning;
        match reader {
            ColumnReader::BoolColumnReader(reader) => {
                self.read_as(reader, count, visit, |&value, visit| visit(Value::Integer(value.into())))
            }
            ColumnReader::FloatColumnReader(reader) => {
                self.read_as(reader, count, visit, |&value, visit| visit(Value::Float(value.into())))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                self.read_as(reader, count, visit, |&value, visit| visit(Value::Float(value)))
            }
            ColumnReader::Int32ColumnReader(reader) => self.read_as(reader, count, visit, |&value, visit| {
                meaning.integer(value.into(), value.cast_unsigned().into(), visit)
            }),
            ColumnReader::Int64ColumnReader(reader) => self.read_as(reader, count, visit, |&value, visit| {
                meaning.integer(value.into(), value.cast_unsigned(), visit)
            }),
            ColumnReader::Int96ColumnReader(reader) => {
                self.read_as(reader, count, visit, |value, visit| visit(Value::Time(value.to_nanos().into())))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                self.read_as(reader, count, visit, |value, visit| meaning.bytes(value.data(), visit))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                self.read_as(reader, count, visit, |value, visit| meaning.bytes(value.data(), visit))
            }
        }
    }

    fn read_as<T: DataType, V: FnMut(Value)>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        count: usize,
        mut visit: V,
        convert: impl Fn(&T::T, &mut V),
    ) -> Result<(), ParquetError> {
        let cut_short = || ParquetError::General("a column is cut short".into());
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        if reader.read_records(count, Some(&mut levels), None, &mut values)?.0 != count {
            return Err(cut_short());
        }
        let mut values = values.iter();
        for row in 0..count {
            // A column that cannot be null has no levels.
            if levels.get(row).is_some_and(|&level| level != self.present_level) {
                visit(MISSING);
            } else {
                convert(values.next().ok_or_else(cut_short)?, &mut visit);
            }
        }
        Ok(())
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
        while self.left_in_group == 0 {
            self.readers = decode(name, FORMAT, || {
                let group = file.reader.get_row_group(self.next_group)?;
                fields.iter().map(|field| group.get_column_reader(leaf(field).index)).collect()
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

impl Length for Source {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Source {
    type T = BufReader<Source>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length as u64 > self.len.saturating_sub(start) {
            return Err(ParquetError::EOF("it is cut short".into()));
        }
        Ok(self.range(start, length).map_err(|error| ParquetError::External(error.into()))?.into())
    }
}
