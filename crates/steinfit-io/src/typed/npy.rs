//! NumPy's `.npy`: a vector, a matrix in either order, or a vector of records.

use npyz::half::f16;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::{MISSING, Rows, SAMPLE_ROWS, Value, batch_rows};
use crate::error::{decode, quote};
use crate::labels::LabelCodes;
use crate::names::default_name;
use crate::source::Source;
use crate::table::{Format, Opened, Pass};
use crate::tally::Tally;
use crate::{Batch, Column, Error, Field, MAX_COLUMNS};

/// Room for about 10,000 named fields. The header's parser is slow.
const MAX_HEADER_BYTES: usize = 256 << 10;
/// The header's parser is recursive, and a table needs three levels.
const MAX_HEADER_DEPTH: usize = 5;
const MAX_ROW_BYTES: usize = 16 << 20;
const BLOCK_BYTES: usize = 4 << 20;

struct Npy {
    source: Source,
    data_start: u64,
    rows: u64,
    row_bytes: usize,
    by_columns: bool,
    elements: Vec<Element>,
}

/// How one column is stored.
#[derive(Clone, Copy)]
struct Element {
    kind: TypeChar,
    big_endian: bool,
    size: usize,
    /// The bytes of a row that earlier columns take.
    offset: usize,
}

pub(crate) fn open(source: &Source) -> Result<Opened, Error> {
    let name = &source.name;
    let (header, data_start) = read_header(source)?;
    let (rows, types): (u64, Vec<(String, DType)>) = match (header.dtype(), header.shape()) {
        (DType::Record(fields), &[rows]) => {
            (rows, fields.into_iter().map(|field| (field.name, field.dtype)).collect())
        }
        (plain @ DType::Plain(_), &[rows]) => (rows, vec![(default_name(0), plain)]),
        (DType::Plain(_), &[_, width]) if width > MAX_COLUMNS as u64 => return Err(Error::too_wide(name)),
        (plain @ DType::Plain(_), &[rows, width]) => {
            (rows, (0..width as usize).map(|at| (default_name(at), plain.clone())).collect())
        }
        (_, shape) => {
            return Err(Error::new(
                name,
                format!("the array's shape is {shape:?}; reshape it to a vector, or to rows by columns"),
            ));
        }
    };
    let (mut columns, mut elements, mut row_bytes) = (Vec::new(), Vec::new(), 0);
    for (column, dtype) in types {
        let unsupported = || {
            let (column, dtype) = (quote(&column), quote(dtype.descr().replace('\'', "")));
            Error::new(
                name,
                format!(
                    "column {column} has the type {dtype}, which is not read; convert it with astype(float)"
                ),
            )
        };
        let element = Element::new(&dtype, row_bytes).ok_or_else(unsupported)?;
        row_bytes = row_bytes.saturating_add(element.size);
        // An aligned record has unnamed fields of padding.
        if !column.is_empty() {
            let is_number =
                matches!(element.kind, TypeChar::Bool | TypeChar::Int | TypeChar::Uint | TypeChar::Float);
            columns.push(Column { name: column, is_number });
            elements.push(element);
        }
    }
    if rows == 0 || row_bytes == 0 {
        return Err(Error::no_rows(name));
    }
    if row_bytes > MAX_ROW_BYTES {
        return Err(Error::new(name, "a row is longer than 16 MiB; save only the columns you need"));
    }
    if rows.checked_mul(row_bytes as u64) != source.len.checked_sub(data_start) {
        return Err(Error::damaged(name, ".npy", "its length is not that of the one array it describes"));
    }
    let by_columns = header.order() == Order::Fortran && header.shape().len() == 2;
    let npy = Npy { source: source.clone(), data_start, rows, row_bytes, by_columns, elements };
    let (count, mut block) = (rows.min(SAMPLE_ROWS.min(npy.block_rows()) as u64) as usize, Vec::new());
    for (at, column) in columns.iter_mut().enumerate().filter(|(_, column)| !column.is_number) {
        let mut tally = Tally::default();
        npy.read(at, 0, count, &mut block, |value| value.count_in(&mut tally))?;
        column.is_number = tally.is_number();
    }
    Ok(Opened { columns, notes: Vec::new(), format: Box::new(npy) })
}

/// The header, and the offset of the data after it.
fn read_header(source: &Source) -> Result<(NpyHeader, u64), Error> {
    let damaged = |cause| Error::damaged(&source.name, ".npy", cause);
    let (text_start, length) = match source.range(6, 6)?[..] {
        [1, _, a, b, _, _] => (10, usize::from(u16::from_le_bytes([a, b]))),
        [_, _, a, b, c, d] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(damaged("it is cut short")),
    };
    if length > MAX_HEADER_BYTES {
        return Err(damaged("its header is over 256 KiB"));
    }
    let bytes = source.range(0, text_start + length)?;
    if nesting(&bytes[text_start..]) > MAX_HEADER_DEPTH {
        return Err(damaged("its type is nested too deeply"));
    }
    Ok((decode(&source.name, ".npy", || NpyHeader::from_reader(&bytes[..]))?, bytes.len() as u64))
}

/// The greatest depth of the brackets outside strings, in a Python literal.
fn nesting(literal: &[u8]) -> usize {
    let (mut bytes, mut open_quote, mut depth, mut deepest) = (literal.iter(), None, 0_usize, 0);
    while let Some(&byte) = bytes.next() {
        match (open_quote, byte) {
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            (None, b'\'' | b'"') => open_quote = Some(byte),
            // An escape is skipped. `\N{…}` runs on to its brace.
            (Some(_), b'\\') if bytes.next() == Some(&b'N') => _ = bytes.find(|&&byte| byte == b'}'),
            (Some(quote), _) if byte == quote => open_quote = None,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl Element {
    fn new(dtype: &DType, offset: usize) -> Option<Self> {
        let DType::Plain(plain) = dtype else { return None };
        let (kind, size) = (plain.type_char(), plain.num_bytes()?);
        let is_read = match kind {
            TypeChar::Bool | TypeChar::Int | TypeChar::Uint | TypeChar::DateTime | TypeChar::TimeDelta => {
                (1..=8).contains(&size)
            }
            TypeChar::Float => matches!(size, 2 | 4 | 8),
            TypeChar::ByteStr | TypeChar::UnicodeStr | TypeChar::RawData => size > 0,
            _ => false,
        };
        is_read.then_some(Self { kind, big_endian: plain.endianness() == Endianness::Big, size, offset })
    }

    #[inline]
    fn bits(self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        match bytes.try_into() {
            _ if self.big_endian => bytes.iter().fold(0, append),
            Ok(word) => u64::from_le_bytes(word),
            Err(_) => bytes.iter().rev().fold(0, append),
        }
    }

    #[inline]
    fn value<'a>(self, bytes: &'a [u8], text: &'a mut String) -> Value<'a> {
        let signed = || (self.bits(bytes) << (64 - 8 * self.size)).cast_signed() >> (64 - 8 * self.size);
        match (self.kind, self.size) {
            (TypeChar::Float, 8) => Value::Float(f64::from_bits(self.bits(bytes))),
            (TypeChar::Float, 4) => Value::Float(f32::from_bits(self.bits(bytes) as u32).into()),
            (TypeChar::Float, _) => Value::Float(f16::from_bits(self.bits(bytes) as u16).into()),
            (TypeChar::Bool, _) => Value::Integer((self.bits(bytes) != 0).into()),
            (TypeChar::Uint, _) => Value::Integer(self.bits(bytes).into()),
            (TypeChar::Int, _) => Value::Integer(signed().into()),
            (TypeChar::DateTime | TypeChar::TimeDelta, _) if signed() == i64::MIN => MISSING,
            (TypeChar::DateTime | TypeChar::TimeDelta, _) => Value::Time(signed().into()),
            (TypeChar::UnicodeStr, _) => {
                let character =
                    |bytes| char::from_u32(self.bits(bytes) as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
                text.clear();
                text.extend(bytes.chunks_exact(4).map(character));
                Value::Text(text.trim_end_matches('\0').as_bytes())
            }
            _ => Value::Text(&bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]),
        }
    }
}

impl Npy {
    fn block_rows(&self) -> usize {
        (BLOCK_BYTES / self.row_bytes).max(1)
    }

    /// Visits `count` values of a column. `block` keeps the same rows for the next column.
    fn read(
        &self,
        column: usize,
        first_row: u64,
        count: usize,
        block: &mut Vec<u8>,
        mut visit: impl FnMut(Value),
    ) -> Result<(), Error> {
        let element = self.elements[column];
        let (offset, stride) =
            if self.by_columns { (0, element.size) } else { (element.offset, self.row_bytes) };
        if self.by_columns || block.is_empty() {
            let column_start = if self.by_columns { element.offset as u64 * self.rows } else { 0 };
            *block = self
                .source
                .range(self.data_start + column_start + first_row * stride as u64, count * stride)?;
        }
        let mut text = String::new();
        block
            .chunks_exact(stride)
            .for_each(|row| visit(element.value(&row[offset..offset + element.size], &mut text)));
        Ok(())
    }
}

impl Format for Npy {
    fn start<'a>(&'a self, fields: &'a [Field], columns: &'a [Column]) -> Box<dyn Pass + 'a> {
        Box::new(NpyPass {
            npy: self,
            rows: Rows { name: &self.source.name, fields, columns, done: 0, total: self.rows },
        })
    }
}

struct NpyPass<'a> {
    npy: &'a Npy,
    rows: Rows<'a>,
}

impl Pass for NpyPass<'_> {
    fn next_batch(&mut self, labels: &mut [LabelCodes]) -> Result<Option<Batch>, Error> {
        let limit = batch_rows(self.rows.fields.len()).min(self.npy.block_rows());
        let Some(count) = self.rows.next_count(limit) else { return Ok(None) };
        let (first_row, mut block) = (self.rows.done, Vec::new());
        self.rows.batch(count, labels, |_, writer| {
            self.npy.read(writer.field.column(), first_row, count, &mut block, |value| writer.push(value))
        })
    }
}
