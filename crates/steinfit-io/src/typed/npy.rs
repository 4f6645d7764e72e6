//! NumPy's `.npy`: a vector, a matrix in either order, or a vector of records.

use std::sync::Arc;

use npyz::half::f16;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::in_parts;
use crate::Error;
use crate::columns::MAX_COLUMNS;
use crate::error::decode;
use crate::format::{Format, Found, Opened, Parts, Stored};
use crate::source::Source;
use crate::writer::{MISSING, Value, Writer};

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
    let (name, (header, data_start)) = (&source.name, read_header(source)?);
    let (rows, types): (u64, Vec<(String, DType)>) = match (header.dtype(), header.shape()) {
        // An aligned record has unnamed fields of padding.
        (DType::Record(fields), &[rows]) => {
            (rows, fields.into_iter().map(|it| (it.name, it.dtype)).collect())
        }
        (plain @ DType::Plain(_), &[rows]) => (rows, vec![(String::new(), plain)]),
        (DType::Plain(_), &[_, width]) if width > MAX_COLUMNS as u64 => return Err(Error::too_wide(name)),
        (plain @ DType::Plain(_), &[rows, width]) => (rows, vec![(String::new(), plain); width as usize]),
        (_, shape) => {
            let remedy = "reshape it to a vector, or to rows by columns";
            return Err(Error::new(name, format!("the array's shape is {shape:?}; {remedy}")));
        }
    };
    let (mut found, mut elements, mut row_bytes) = (Vec::new(), Vec::new(), 0);
    for (column, dtype) in types {
        let objects = || Error::new(name, "it holds Python objects, which are not read; use astype(float)");
        let (element, stored) = Element::new(&dtype, row_bytes).ok_or_else(objects)?;
        row_bytes = row_bytes.saturating_add(element.size);
        if !(column.is_empty() && element.kind == TypeChar::RawData) {
            found.push(Found::new(column, stored));
            elements.push(element);
        }
    }
    if rows == 0 || row_bytes == 0 {
        return Err(Error::no_rows(name));
    } else if row_bytes > MAX_ROW_BYTES {
        return Err(Error::new(name, "a row is longer than 16 MiB; save only the columns you need"));
    } else if rows.checked_mul(row_bytes as u64) != source.len.checked_sub(data_start) {
        return Err(Error::damaged(name, ".npy", "its length is not that of the one array it describes"));
    }
    let by_columns = header.order() == Order::Fortran && header.shape().len() == 2;
    Ok(Opened::new(
        name,
        found,
        Npy { source: source.clone(), data_start, rows, row_bytes, by_columns, elements },
    ))
}

/// The header, and the offset of the data after it.
fn read_header(source: &Source) -> Result<(NpyHeader, u64), Error> {
    let damaged = |cause| Error::damaged(&source.name, ".npy", cause);
    let (version, start, length) = match source.range(6, 6)?[..] {
        [1, _, a, b, _, _] => (1, 10, usize::from(u16::from_le_bytes([a, b]))),
        [version, _, a, b, c, d] => (version, 12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return Err(damaged("it is cut short")),
    };
    if length > MAX_HEADER_BYTES {
        return Err(damaged("its header is over 256 KiB"));
    }
    // Before version 3 the header is Latin-1, which its parser does not know.
    let text = source.range(start, length)?;
    let text = if version < 3 { encoding_rs::mem::decode_latin1(&text).as_bytes().to_vec() } else { text };
    if nesting(&text) > MAX_HEADER_DEPTH {
        return Err(damaged("its type is nested too deeply"));
    }
    let bytes = [&b"\x93NUMPY\x03\0"[..], &(text.len() as u32).to_le_bytes(), &text].concat();
    Ok((decode(&source.name, ".npy", || NpyHeader::from_reader(&bytes[..]))?, start + length as u64))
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
    fn new(dtype: &DType, offset: usize) -> Option<(Self, Stored)> {
        let (size, plain) = (dtype.num_bytes()?, if let DType::Plain(it) = dtype { Some(it) } else { None });
        let kind = plain.map_or(TypeChar::Complex, |it| it.type_char());
        let stored = match (kind, size) {
            (TypeChar::Bool, 1..=8) => Stored::Truths,
            (TypeChar::Int | TypeChar::Uint, 1..=8) | (TypeChar::Float, 2 | 4 | 8) => Stored::Numbers,
            (TypeChar::DateTime | TypeChar::TimeDelta, 1..=8) => Stored::Times,
            (TypeChar::ByteStr | TypeChar::UnicodeStr | TypeChar::RawData, 1..) => Stored::Text,
            _ => Stored::Other,
        };
        let big_endian = plain.is_some_and(|it| it.endianness() == Endianness::Big);
        Some((Self { kind, big_endian, size, offset }, stored))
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

impl Format for Npy {
    fn parts(self: Arc<Self>, blank: Vec<Writer>) -> Parts {
        in_parts(self.rows as usize, (BLOCK_BYTES / self.row_bytes).max(1), blank, move |rows, part| {
            let (mut block, mut text) = (Vec::new(), String::new());
            for writer in &mut part.writers {
                let element = self.elements[writer.position];
                let (column_start, offset, stride) = match self.by_columns {
                    true => (element.offset as u64 * self.rows, 0, element.size),
                    false => (0, element.offset, self.row_bytes),
                };
                if self.by_columns || block.is_empty() {
                    let start = self.data_start + column_start + (rows.start * stride) as u64;
                    block = self.source.range(start, rows.len() * stride)?;
                }
                let cells = block.chunks_exact(stride).map(|row| &row[offset..offset + element.size]);
                cells.for_each(|bytes| writer.push(element.value(bytes, &mut text)));
            }
            Ok(())
        })
    }
}
