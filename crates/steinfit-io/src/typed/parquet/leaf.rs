//! What the stored values of a Parquet column mean.

use npyz::half::f16;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::schema::types::ColumnDescriptor;

use crate::typed::{MISSING, Value};

/// Strings are decoded a few at a time, since each can repeat nearly all of its page.
const STRINGS_AT_A_TIME: usize = 8;

/// A column of the file's schema.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub index: usize,
    pub meaning: Meaning,
    /// The definition level of a value that is not null.
    present_level: i16,
}

/// What a column's stored integers or bytes stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    Decimal { scale: i32 },
    Half,
    Time,
    Text,
    List,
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
    pub fn new(index: usize, column: &ColumnDescriptor) -> Self {
        Self { index, meaning: Meaning::of(column), present_level: column.max_def_level() }
    }

    /// Visits the column's next `count` values.
    pub fn read(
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
                    visit(MISSING);
                } else {
                    convert(values.next().ok_or_else(cut_short)?, &mut visit);
                }
            }
        }
        Ok(())
    }
}
