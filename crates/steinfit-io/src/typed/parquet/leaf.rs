//! What the stored values of a Parquet column mean.

use npyz::half::f16;
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use crate::format::Stored;
use crate::writer::{MISSING, Value, Writer};

/// Strings are decoded a few at a time, since each can repeat nearly all of its page.
const STRINGS_AT_A_TIME: usize = 8;
/// Those of a decimal256.
const MAX_DECIMAL_BYTES: usize = 32;

/// A column of the file's schema.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub stored: Stored,
    is_unsigned: bool,
    /// A decimal's digits after its point.
    scale: Option<usize>,
    /// Of a date or a timestamp.
    nanos_per_unit: Option<i128>,
    /// The definition level of a value that is not null.
    present_level: i16,
}

impl Leaf {
    pub fn new(column: &ColumnDescriptor) -> Self {
        use ConvertedType as C;
        let (converted, scale) = (column.converted_type(), column.type_scale().clamp(0, 400) as usize);
        let stored = match (column.logical_type_ref(), converted, column.physical_type()) {
            _ if column.max_rep_level() > 0 => Stored::Other,
            (Some(LogicalType::Unknown), ..) => Stored::Empty,
            (Some(LogicalType::Float16), ..) | (_, C::DECIMAL, _) => Stored::Numbers,
            (Some(LogicalType::Time(_) | LogicalType::Timestamp(_)), ..)
            | (_, C::DATE | C::TIME_MILLIS | C::TIME_MICROS | C::TIMESTAMP_MILLIS | C::TIMESTAMP_MICROS, _)
            | (.., Type::INT96) => Stored::Times,
            (.., Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Stored::Text,
            (.., Type::BOOLEAN) => Stored::Truths,
            _ => Stored::Numbers,
        };
        let is_unsigned = matches!(converted, C::UINT_8 | C::UINT_16 | C::UINT_32 | C::UINT_64);
        let scale = (converted == C::DECIMAL).then_some(scale);
        let nanos_per_unit = match (column.logical_type_ref(), converted) {
            (_, C::DATE) => Some(86_400_000_000_000),
            (_, C::TIMESTAMP_MILLIS) => Some(1_000_000),
            (_, C::TIMESTAMP_MICROS) => Some(1_000),
            (logical, _) => matches!(logical, Some(LogicalType::Timestamp(_))).then_some(1),
        };
        Self { stored, is_unsigned, scale, nanos_per_unit, present_level: column.max_def_level() }
    }

    /// Writes the column's next `count` values.
    pub fn read(self, reader: &mut ColumnReader, count: usize, out: &mut Writer) -> Result<()> {
        macro_rules! each {
            ($($kind:ident($it:ident) => $write:expr,)+) => {
                match reader {
                    $(ColumnReader::$kind(reader) => self.read_as(reader, count, out, |$it, out| $write(out)),)+
                }
            };
        }
        let push = |value| move |out: &mut Writer| out.push(value);
        each! {
            BoolColumnReader(it) => push(Value::Integer((*it).into())),
            FloatColumnReader(it) => push(Value::Float((*it).into())),
            DoubleColumnReader(it) => push(Value::Float(*it)),
            Int32ColumnReader(it) => self.integer((*it).into(), it.cast_unsigned().into()),
            Int64ColumnReader(it) => self.integer(*it, it.cast_unsigned()),
            Int96ColumnReader(it) => push(Value::Date(it.to_nanos().into())),
            ByteArrayColumnReader(it) => self.bytes(it.data()),
            FixedLenByteArrayColumnReader(it) => self.bytes(it.data()),
        }
    }

    fn integer(self, signed: i64, unsigned: u64) -> impl Fn(&mut Writer) {
        move |out| match self.scale {
            Some(scale) => out.push(Value::Text(decimal(&signed.to_string(), scale).as_bytes())),
            None if let Some(unit) = self.nanos_per_unit => out.push(Value::Date(unit * i128::from(signed))),
            None if self.stored == Stored::Times => out.push(Value::Time(signed.into())),
            None => out.push(Value::Integer(if self.is_unsigned { unsigned.into() } else { signed.into() })),
        }
    }

    fn bytes(self, bytes: &[u8]) -> impl Fn(&mut Writer) {
        move |out| match (self.scale, self.stored, bytes) {
            (Some(scale), ..) if bytes.len() <= MAX_DECIMAL_BYTES => {
                out.push(Value::Text(
                    decimal(&BigInt::from_signed_bytes_be(bytes).to_string(), scale).as_bytes(),
                ));
            }
            (Some(_), ..) => out.push(Value::Text(b"a decimal of over 76 digits")),
            (_, Stored::Numbers, &[low, high]) => {
                out.push(Value::Float(f16::from_le_bytes([low, high]).into()))
            }
            _ => out.push(Value::Text(bytes)),
        }
    }

    fn read_as<T: DataType>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        count: usize,
        out: &mut Writer,
        write: impl Fn(&T::T, &mut Writer),
    ) -> Result<()> {
        let cut_short = || ParquetError::General("a column is cut short".into());
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        let is_string = matches!(T::get_physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
        let step = if is_string { STRINGS_AT_A_TIME } else { count };
        for count in (0..count).step_by(step).map(|done| step.min(count - done)) {
            levels.clear();
            values.clear();
            if reader.read_records(count, Some(&mut levels), None, &mut values)?.0 != count {
                return Err(cut_short());
            }
            let mut values = values.iter();
            for row in 0..count {
                // A column that cannot be null has no levels.
                if levels.get(row).is_some_and(|&level| level != self.present_level) {
                    out.push(MISSING);
                } else {
                    write(values.next().ok_or_else(cut_short)?, out);
                }
            }
        }
        Ok(())
    }
}

/// Going through text rounds once, and keeps every digit of a label.
fn decimal(unscaled: &str, scale: usize) -> String {
    let (sign, digits) = unscaled.split_at(usize::from(unscaled.starts_with('-')));
    let digits = format!("{digits:0>0$}", scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
}
